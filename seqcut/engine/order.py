"""Seeded random orders. Datasets on disk depend on every value that this module returns, so none may change.

NumPy freezes ``RandomState`` and the raw stream of a bit generator (NEP 19), but no ``Generator`` method.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from seqcut.arrays import Array, changes, spans

Permutation = Callable[[Array], Array]
Fractions = Callable[[Array], Array]

_LARGEST_TABLE = 1 << 20
_DRAWS = 1 << 20


class Stream(IntEnum):
    """What a seed's random numbers are used for. Each use has an independent stream."""

    OFFSETS = 0
    SHUFFLE = 1
    SERIES = 2
    JITTER = 3
    DRAWS = 4
    HIDING = 5
    MIXING = 6


def random_state(seed: int, stream: Stream, epoch: int = 0) -> "np.random.RandomState":
    """Return the random number generator for one use of a seed in one epoch."""
    return np.random.RandomState(np.random.MT19937(np.random.SeedSequence(seed, spawn_key=(stream, epoch))))


def permutation(count: int, random: "np.random.RandomState") -> Permutation:
    """Return a function that maps the positions in ``[0, count)`` one to one onto the same range."""
    if count <= _LARGEST_TABLE:
        return random.permutation(count).__getitem__
    # A keyed Feistel network needs no table, so memory stays flat and a task computes only what it needs.
    half_bits = np.uint64(((count - 1).bit_length() + 1) // 2)
    keys = random.randint(0, 2**64, size=6, dtype=np.uint64)

    def encipher(values: Array) -> Array:
        left, right = values >> half_bits, values & ((np.uint64(1) << half_bits) - np.uint64(1))
        for key in keys:
            mixed = (right + key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            left, right = right, left ^ (mixed >> (np.uint64(64) - half_bits))
        return (left << half_bits) | right

    def lookup(positions: Array) -> Array:
        values = encipher(positions.astype(np.uint64))
        # The network permutes a range that may be larger, so a value outside [0, count) is enciphered again.
        outside = np.flatnonzero(values >= count)
        while len(outside):
            values[outside] = encipher(values[outside])
            outside = outside[values[outside] >= count]
        return values.astype(np.int64)

    return lookup


def fractions(random: "np.random.RandomState") -> Fractions:
    """Return a function that maps each integer to a fixed random fraction in ``[0, 1)``.

    The function is SplitMix64, and needs no table.
    """
    key = random.randint(0, 2**64, dtype=np.uint64)

    def lookup(numbers: Array) -> Array:
        mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) / 2.0**53

    return lookup


def buffered(count: int, size: int, random: "np.random.RandomState") -> Permutation:
    """Return the order of drawing from a buffer of ``size`` items that is refilled in order, as tf.data does."""
    if size >= count:
        return permutation(count, random)
    buffer = np.arange(size)
    order = np.empty(count, np.min_scalar_type(count))
    for span in spans(count - size, _DRAWS):
        slots = random.randint(0, size, size=span.stop - span.start, dtype=np.int64)
        draws = np.argsort(slots, kind="stable")
        slots = slots[draws]
        refills = size + span.start + draws
        # A draw takes what the previous draw of the same slot put there.
        first = changes(slots)
        order[span.start + draws] = np.where(first, buffer[slots], np.roll(refills, 1))
        last = np.roll(first, -1)
        buffer[slots[last]] = refills[last]
    order[count - size :] = buffer[random.permutation(size)]
    return lambda positions: order[positions].astype(np.int64)
