"""Rows seen as windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcut.core.arrays import Array


class WindowView:
    """Item j is rows ``[j + first, j + first + length)``. Indexing it with starts copies only those windows."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        self._rows, self.dtype = rows[first:], rows.dtype
        self.shape = len(rows) - first - length + 1, length, rows.shape[1]

    @cached_property
    def _items(self) -> Array:
        # Each window is one opaque item that overlaps the next, so NumPy copies it with a single memcpy.
        row_bytes = self._rows.strides[0]
        return np.ndarray(self.shape[0], f"V{row_bytes * self.shape[1]}", self._rows, strides=(row_bytes,))

    def __getitem__(self, starts: Array) -> Array:
        return np.ndarray((len(starts), *self.shape[1:]), self.dtype, self._items[starts])


class OverhangingView(WindowView):
    """Its windows may begin before the first row, which then stands in for those that there are not."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        super().__init__(rows, 0, length)
        self._first = first

    def __getitem__(self, starts: Array) -> Array:
        starts = starts + self._first
        (early,) = (starts < 0).nonzero()
        if not len(early):
            return super().__getitem__(starts)
        overhanging = self._rows.take(starts[early, None] + np.arange(self.shape[1]), axis=0, mode="clip")
        if len(early) == len(starts):
            return overhanging
        windows = super().__getitem__(np.maximum(starts, 0))
        windows[early] = overhanging
        return windows


@dataclass(frozen=True)
class Picked:
    """Windows that are chosen but not yet copied, so that a writer can take them a piece at a time."""

    source: Array | WindowView
    picks: Array

    def __len__(self) -> int:
        return len(self.picks)

    def __getitem__(self, part: slice) -> Array:
        return self.source[self.picks[part]]
