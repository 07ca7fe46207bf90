"""Views that present an array of rows as an array of overlapping windows, and copy only the windows asked for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.engine.lazy import Parts

_CLOSE_TOGETHER = 4  # Windows count as close if they span fewer than this many rows for each row that they need.


class WindowView:
    """Item j is rows ``[j + first, j + first + length)``. Indexing it with starts copies only those windows."""

    def __init__(self, rows: Array, first: int, length: int) -> None:
        self._rows, self._first, self.dtype = rows, first, rows.dtype
        self.shape = len(rows) - first - length + 1, length, *rows.shape[1:]

    @cached_property
    def _window_dtype(self) -> "np.dtype[Any]":
        """The NumPy type whose one item has the shape of a whole window."""
        return np.dtype((self.dtype, self.shape[1:]))

    @cached_property
    def _items(self) -> Array:
        # Each window is one opaque item that overlaps the next, so NumPy copies it with a single memcpy.
        rows = self._rows[self._first :]
        row_bytes = self._window_dtype.itemsize // self.shape[1]  # The stride of a single row may be any number.
        return np.ndarray(self.shape[0], f"V{row_bytes * self.shape[1]}", rows, strides=(row_bytes,))

    def __getitem__(self, starts: Array) -> Array:
        return np.ndarray(len(starts), self._window_dtype, self._items[starts])


class _PartedView(WindowView):
    """A view of stored rows in parts. The few windows that cross from one part to the next are gathered singly."""

    def __init__(self, rows: Parts, first: int, length: int) -> None:
        super().__init__(rows.as_array(), first, length)
        self._parts = rows
        self._part_items: dict[int, Array] = {}

    def __getitem__(self, starts: Array) -> Array:
        starts = starts + self._first
        edges, length = self._parts.edges, self.shape[1]
        items = np.empty(len(starts), f"V{self._window_dtype.itemsize}")
        windows = np.ndarray(len(starts), self._window_dtype, items)
        # All parts but the last are equally long. Small numbers are quicker to sort.
        numbers = starts // edges[1]
        within = starts - numbers * edges[1]
        is_crossing = within > edges[1] - length
        for place in np.flatnonzero(is_crossing).tolist():
            windows[place] = self._parts.between(int(starts[place]), int(starts[place]) + length)
        numbers[is_crossing] = len(edges)
        order = np.argsort(numbers.astype(np.min_scalar_type(len(edges))), kind="stable")
        within = within[order]
        counts = np.bincount(numbers)[: len(edges)]
        present = np.flatnonzero(counts)
        for number, (first, stop) in zip(present.tolist(), pairwise(offsets(counts[present]).tolist()), strict=True):
            items[order[first:stop]] = self._items_of(number)[within[first:stop]]
        return windows

    def _items_of(self, number: int) -> Array:
        if number not in self._part_items:
            self._part_items[number] = WindowView(self._parts.read(number, slice(None)), 0, self.shape[1])._items
        return self._part_items[number]


class _ComputedView(WindowView):
    """A view of rows that are not stored, but computed on request."""

    def __getitem__(self, starts: Array) -> Array:
        starts = starts + self._first
        length = self.shape[1]
        low, high = (int(starts.min()), int(starts.max()) + length) if len(starts) else (0, 0)
        # Where the windows lie close together, it is quicker to compute all rows between them, each once.
        if 0 < high - low < _CLOSE_TOGETHER * len(starts) * length:
            return WindowView(np.ascontiguousarray(self._rows[low:high]), 0, length)[starts - low]
        return self._rows.take(starts[:, None] + np.arange(length), axis=0)


def window_view(rows: Array | Parts, first: int, length: int) -> WindowView:
    """Return the kind of ``WindowView`` that suits the way in which the rows are stored."""
    if isinstance(rows, Parts) and not rows.mapped:
        return _ComputedView(rows.as_array(), first, length)
    if isinstance(rows, Parts):
        return _PartedView(rows, first, length)
    return WindowView(rows, first, length)


class OverhangingView(WindowView):
    """A view whose windows may begin before row 0. Copies of row 0 take the place of the rows that do not exist."""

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
    """A view that joins the windows of several views along the time axis."""

    def __init__(self, views: list[WindowView]) -> None:
        self._views, self.dtype = views, views[0].dtype
        self.shape = views[-1].shape[0], sum(view.shape[1] for view in views), *views[0].shape[2:]

    def __getitem__(self, starts: Array) -> Array:
        return np.concatenate([view[starts] for view in self._views], axis=1)
