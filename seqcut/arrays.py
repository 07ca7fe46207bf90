"""Small array idioms that keep loops out of Python."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

# Sums depend on where blocks end, so this is a constant and never follows the machine or the file.
BLOCK_CELLS = 1 << 18
_NARROW_COLUMNS = 64
_MOST_BLOCKS_IN_A_LONG_ONE = 8


class _Spans(Sequence[slice]):
    """A sequence of slices that are computed on demand, so that a million are as small to send to a worker as one."""

    def __init__(self, firsts: range, size: int, count: int) -> None:
        self._firsts = firsts
        self._size = size
        self._count = count

    def __len__(self) -> int:
        return len(self._firsts)

    def __iter__(self) -> Iterator[slice]:
        for first in self._firsts:
            yield slice(first, min(first + self._size, self._count))

    def __getitem__(self, key: Any) -> Any:
        first = self._firsts[key]
        if isinstance(first, range):
            return _Spans(first, self._size, self._count)
        return slice(first, min(first + self._size, self._count))


def spans(count: int, size: int) -> Sequence[slice]:
    """Return consecutive slices of length ``size`` that cover ``[0, count)``. The last may be shorter."""
    return _Spans(range(0, count, size), size, count)


def blocks(rows: int, width: int = 1) -> Sequence[slice]:
    """Return slices small enough that a pass over rows of ``width`` cells needs little memory."""
    return spans(rows, max(1, BLOCK_CELLS // max(1, width)))


def long_blocks(rows: int, width: int) -> Sequence[slice]:
    """Return blocks for a pass that has a cost for each column of each block. A wide table gets longer ones."""
    return blocks(rows, max(min(width, _NARROW_COLUMNS), width // _MOST_BLOCKS_IN_A_LONG_ONE))


def count_by_column(mask: Array) -> Array:
    """Count the true cells in each column of a mask. Where they are few, this is far quicker than a sum."""
    return np.bincount(np.flatnonzero(mask) % max(mask.shape[1], 1), minlength=mask.shape[1])


def offsets(counts: Array) -> Array:
    """Return the edges of consecutive stretches with the given lengths: ``[2, 3]`` gives ``[0, 2, 5]``."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ramps(counts: Array) -> Array:
    """Return ``range(count)`` for each count, end to end: ``[2, 3]`` gives ``[0, 1, 0, 1, 2]``."""
    edges = offsets(counts)
    return np.arange(edges[-1]) - np.repeat(edges[:-1], counts)


def stretch_of(firsts: Array, positions: Array) -> Array:
    """Return the index of the stretch that holds each position. ``firsts`` says where each stretch begins."""
    return np.searchsorted(firsts, positions, side="right") - 1


def stretch_of_each(firsts: Array, block: slice) -> Array:
    """Return what ``stretch_of`` does for all positions of a block, without searching for each of them."""
    low, high = stretch_of(firsts, np.array([block.start, max(block.stop - 1, block.start)]))
    return np.arange(low, high + 1).repeat(np.diff(firsts[low + 1 : high + 1], prepend=block.start, append=block.stop))


def changes(*columns: Array) -> Array:
    """Return a mask that is true at the first row, and wherever any column differs from the previous row."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def grouped(keys: Array) -> Iterator[tuple[int, Array]]:
    """Yield each distinct integer in ``keys``, in ascending order, with the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    (firsts,) = changes(ordered).nonzero()
    places = [order[first:stop] for first, stop in pairwise([*firsts.tolist(), len(keys)])]
    return zip(ordered[firsts].tolist(), places, strict=True)


def bisect(values: Array, low: Array, high: Array, wanted: Array | int) -> Array:
    """Run ``searchsorted`` within many sorted stretches ``[low, high)`` of ``values`` at once.

    Return for each stretch the index in ``values`` of its first value that is not less than ``wanted``, or ``high``.
    """
    low, high = low.copy(), high.copy()
    while (searching := low < high).any():
        middle = (low + high) // 2
        before = values[np.minimum(middle, len(values) - 1)] < wanted
        low = np.where(searching & before, middle + 1, low)
        high = np.where(searching & ~before, middle, high)
    return low


def sample(rows: int, most: int) -> Array:
    """Return evenly spaced numbers in ``[0, rows)``. ``most`` limits how many there are."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.int64)


def first_series_rows(firsts: Array, rows: int) -> int:
    """Return the row at which the first non-empty series stops, given each series' first row and the total rows."""
    return int(firsts[firsts > firsts[0]].min(initial=rows))
