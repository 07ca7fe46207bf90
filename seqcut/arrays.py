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


class _Spans(Sequence[slice]):
    """Computed when they are asked for, so that a million are as small to send as one."""

    def __init__(self, firsts: range, size: int, count: int) -> None:
        self._firsts, self._size, self._count = firsts, size, count

    def __len__(self) -> int:
        return len(self._firsts)

    def __iter__(self) -> Iterator[slice]:
        for first in self._firsts:
            yield slice(first, min(first + self._size, self._count))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(first := self._firsts[key], range):
            return _Spans(first, self._size, self._count)
        return slice(first, min(first + self._size, self._count))


def spans(count: int, size: int) -> Sequence[slice]:
    """Return ``count`` positions in slices of ``size``."""
    return _Spans(range(0, count, size), size, count)


def blocks(rows: int, width: int = 1) -> Sequence[slice]:
    """Return slices small enough that a pass over rows of ``width`` cells needs little memory."""
    return spans(rows, max(1, BLOCK_CELLS // max(1, width)))


def offsets(counts: Array) -> Array:
    """Return where each of several stacked lengths begins, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def ramps(counts: Array) -> Array:
    """0, 1, ... up to each count, one after the other."""
    edges = offsets(counts)
    return np.arange(edges[-1]) - np.repeat(edges[:-1], counts)


def owner(firsts: Array, positions: Array) -> Array:
    """Return the stretch that holds each position, given where the stretches begin."""
    return np.searchsorted(firsts, positions, side="right") - 1


def changes(*columns: Array) -> Array:
    """True at the first row and wherever any column differs from the row before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def grouped(keys: Array) -> Iterator[tuple[int, Array]]:
    """Return each distinct integer, with the places at which it stands."""
    order = np.argsort(keys, kind="stable")
    (firsts,) = changes(ordered := keys[order]).nonzero()
    places = [order[first:stop] for first, stop in pairwise([*firsts.tolist(), len(keys)])]
    return zip(ordered[firsts].tolist(), places, strict=True)


def bisect(values: Array, low: Array, high: Array, wanted: Array | int) -> Array:
    """Return what ``searchsorted`` does, within many sorted stretches ``[low, high)`` of ``values`` at once."""
    low, high = low.copy(), high.copy()
    while (unsettled := low < high).any():
        middle = (low + high) // 2
        before = values[np.minimum(middle, len(values) - 1)] < wanted
        low = np.where(unsettled & before, middle + 1, low)
        high = np.where(unsettled & ~before, middle, high)
    return low


def sample(rows: int, most: int) -> Array:
    """Return at most ``most`` evenly spaced row numbers."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.int64)


def first_series_rows(firsts: Array, rows: int) -> int:
    """Return where the first series that has rows stops, given the first row of each."""
    return int(firsts[firsts > firsts[0]].min(initial=rows))
