"""Rows seen as windows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqcut.arrays import Array, grouped
from seqcut.engine.lazy import Parts

_CLOSE_TOGETHER = 4  # rows spanned for each row that is wanted


class WindowView:
    """Item j is rows ``[j + first, j + first + length)``. Indexing it with starts copies only those windows."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        self._rows, self._first, self.dtype = rows, first, rows.dtype
        self.shape = len(rows) - first - length + 1, length, *rows.shape[1:]

    @cached_property
    def _window(self) -> "np.dtype[Any]":
        return np.dtype((self.dtype, self.shape[1:]))

    @cached_property
    def _items(self) -> Array:
        # Each window is one opaque item that overlaps the next, so NumPy copies it with a single memcpy.
        rows, row_bytes = self._rows[self._first :], self._rows.strides[0]
        return np.ndarray(self.shape[0], f"V{row_bytes * self.shape[1]}", rows, strides=(row_bytes,))

    def __getitem__(self, starts: Array) -> Array:
        return np.ndarray(len(starts), self._window, self._items[starts])


class _PartedView(WindowView):
    """A view of stored rows in parts. The few windows that cross from one part to the next are gathered row by row."""

    def __init__(self, rows: Parts, first: int, length: int) -> None:
        super().__init__(rows.as_array(), first, length)
        self._parts, self._part_items = rows, dict[int, Array]()

    def __getitem__(self, starts: Array) -> Array:
        starts, edges, length = starts + self._first, self._parts.edges, self.shape[1]
        # All parts but the last are equally long. Small numbers are quicker to sort.
        numbers = (starts // edges[1]).astype(np.min_scalar_type(-len(edges)))
        items = np.empty(len(starts), f"V{self._window.itemsize}")
        windows, within = np.ndarray(len(starts), self._window, items), starts - edges[numbers]
        numbers[starts + length > edges[numbers + 1]] = -1
        for number, places in grouped(numbers):
            if number < 0:
                windows[places] = self._parts.take(starts[places, None] + np.arange(length))
                continue
            if number not in self._part_items:
                self._part_items[number] = WindowView(self._parts.read(number, slice(None)), 0, length)._items
            items[places] = self._part_items[number][within[places]]
        return windows


class _TakenView(WindowView):
    """A view of rows that are worked out when they are asked for."""

    def __getitem__(self, starts: Array) -> Array:
        starts, length = starts + self._first, self.shape[1]
        low, high = (int(starts.min()), int(starts.max()) + length) if len(starts) else (0, 0)
        # Where the windows lie close together, it is quicker to work out all rows between them, each once.
        if 0 < high - low < _CLOSE_TOGETHER * len(starts) * length:
            return WindowView(np.ascontiguousarray(self._rows[low:high]), 0, length)[starts - low]
        return self._rows.take(starts[:, None] + np.arange(length), axis=0)


def window_view(rows: Array | Parts, first: int, length: int) -> WindowView:
    """Return a ``WindowView``, however the rows are stored."""
    if isinstance(rows, Parts) and not rows.mapped:
        return _TakenView(rows.as_array(), first, length)
    if isinstance(rows, Parts):
        return _PartedView(rows, first, length)
    return WindowView(rows, first, length)


class OverhangingView(WindowView):
    """Its windows may begin before the first row, which then stands in for those that there are not."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        super().__init__(rows, first, length)
        self._whole = window_view(rows, 0, length)

    def __getitem__(self, starts: Array) -> Array:
        starts = starts + self._first
        (early,) = (starts < 0).nonzero()
        if not len(early):
            return self._whole[starts]
        overhanging = self._rows.take(starts[early, None] + np.arange(self.shape[1]), axis=0, mode="clip")
        if len(early) == len(starts):
            return overhanging
        windows = self._whole[np.maximum(starts, 0)]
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


class JoinedView(WindowView):
    """Its windows are those of several views, one after the other along the time axis."""

    def __init__(self, views: list[WindowView]) -> None:
        self._views, self.dtype = views, views[0].dtype
        self.shape = views[-1].shape[0], sum(view.shape[1] for view in views), *views[0].shape[2:]

    def __getitem__(self, starts: Array) -> Array:
        return np.concatenate([view[starts] for view in self._views], axis=1)
