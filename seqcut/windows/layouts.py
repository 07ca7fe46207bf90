"""Layouts, which find the rows of the window that starts at a tick, and arrange those rows as a batch holds them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, offsets, ramps, stretch_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop
from seqcut.recipe.index import Index
from seqcut.windows.array_specs import GROUP, PANEL, SERIES, SINGLE, ArraySpec
from seqcut.windows.design import WindowDesign
from seqcut.windows.samples import ranges


class Located(NamedTuple):
    """The places of some windows in the rows. A window has one member for each series that it holds."""

    timeline: Array  # (windows,)
    start: Array  # (windows,): within the timeline
    rows: Array  # (members,): the first row, which lies before the run where a window is padded
    series: Array  # (members,)
    start_end: Array | None  # (windows, 2): the range of each window's members; None in the single-series layout

    @property
    def leaders(self) -> Array:
        """The first row of each window's first member."""
        if self.start_end is None:
            return self.rows
        return self.rows[self.start_end[:, 0]]

    def in_all_members(self, holds: Array) -> Array:
        """Return whether ``holds``, which has a truth value for each member, is true throughout each window."""
        if self.start_end is None:
            return holds
        return np.logical_and.reduceat(holds, self.start_end[:, 0])


class Layout:
    """The plain layout, in which a window is some rows of one series. Subclasses put several series into a window."""

    series_axis_length = 1  # how many series a window holds along a separate axis
    single = True  # whether each window has exactly one member

    def __init__(self, index: Index, design: WindowDesign) -> None:
        self.index, self._design = index, design
        # Searched on every call, so they must not be strided views.
        self._timeline_first = np.ascontiguousarray(index.timelines.first)
        self._series_first = np.ascontiguousarray(index.series.first_row)
        self._run_first = np.ascontiguousarray(index.runs.first_row)

    def __call__(self, ticks: Array) -> Located:
        """Return the places of the windows that start at these ticks."""
        timeline = stretch_of(self._timeline_first, self._design.window.last_input(ticks))
        return self._located(timeline, ticks - self._timeline_first[timeline], ticks)

    def _located(self, timeline: Array, start: Array, ticks: Array) -> Located:
        """Find the members of some windows. ``start`` counts within each timeline, and ``ticks`` across all."""
        return Located(timeline, start, ticks, timeline, None)

    @property
    def most_members(self) -> int:
        """The most series that a window holds."""
        return self.series_axis_length

    def labelled(self, located: Located) -> Array:
        """Return the first row of each member that carries a label. In a group, only the first member does."""
        return located.rows

    def extra_arrays(self, located: Located) -> Arrays:
        """Return the arrays that only this layout adds to a batch."""
        return {}

    def check_borders(self) -> None:
        """Refuse borders between the splits that this layout cannot hold."""

    def starts_of(self, name: str, rows: Array) -> Array:
        """Return those of the members' first ``rows`` at which the array ``name`` has an item.

        An array that all series of a panel share has one item for each window, not one for each member.
        """
        return rows

    def assembled(self, arrays: Arrays) -> Arrays:
        """Return the arrays, which have an item for each member, in the shapes that a batch has."""
        return arrays

    def padding(self, rows: Array) -> Array:
        """Return how many rows of the windows that begin at ``rows`` lie before their run."""
        return np.maximum(self.run_start(rows) - rows, 0)

    def run_start(self, rows: Array) -> Array:
        """Return the first row of the run of each window that begins at ``rows``."""
        return self._run_first[stretch_of(self._run_first, self._design.window.last_input(rows))]

    def series_of(self, rows: Array) -> Array:
        """Return the series of each window that begins at ``rows``."""
        return stretch_of(self._series_first, self._design.window.last_input(rows))


class _Group(Layout):
    """A window holds each series of one group that has a run covering it. The members are consecutive in a batch."""

    single = False

    @property
    def most_members(self) -> int:
        return int(np.bincount(self.index.series.timeline).max())

    def labelled(self, located: Located) -> Array:
        return located.leaders

    def extra_arrays(self, located: Located) -> Arrays:
        assert located.start_end is not None
        return {"start_end": located.start_end}

    @cached_property
    def _run_keys(self) -> tuple[int, Array, Array, Array]:
        """The tables for finding a window's members: ``(width, keys, members, first_series)``.

        ``keys`` gives each run the sortable number ``series * width + start``, where ``width`` exceeds the length of
        every timeline. ``members`` lists the series group by group, and ``first_series`` says where each group begins
        in that list.
        """
        runs, series, timelines = self.index.runs, self.index.series, self.index.timelines
        width = int((timelines.stop - timelines.first).max()) + 1
        keys = runs.series * width + runs.first_tick - timelines.first[series.timeline[runs.series]]
        return width, keys, np.argsort(series.timeline, kind="stable"), offsets(np.bincount(series.timeline))

    def _located(self, timeline: Array, start: Array, ticks: Array) -> Located:
        width, keys, members, first_series = self._run_keys
        sizes = np.diff(first_series)[timeline]
        sample = np.repeat(np.arange(len(timeline)), sizes)
        series = members[first_series[timeline][sample] + ramps(sizes)]
        wanted = series * width + start[sample]
        run = stretch_of(keys, wanted)
        within = wanted - keys[run]
        runs = self.index.runs.where(run)
        covers = (run >= 0) & (runs.series == series) & (self._design.window.stop(within) <= runs.rows)
        counts = np.bincount(sample[covers], minlength=len(timeline))
        return Located(timeline, start, (runs.first_row + within)[covers], series[covers], ranges(counts))


class _Panel(Layout):
    """A window holds every series, along an axis before the columns. All series have the same times."""

    single = False

    def __init__(self, index: Index, design: WindowDesign) -> None:
        super().__init__(index, design)
        self.series_axis_length = len(self._series_first)

    def _located(self, timeline: Array, start: Array, ticks: Array) -> Located:
        rows = (start[:, None] + self._series_first).ravel()
        count = self.series_axis_length
        return Located(timeline, start, rows, np.tile(np.arange(count), len(start)), ranges(np.full(len(start), count)))

    def check_borders(self) -> None:
        borders = np.array(self.index.timelines) - self._timeline_first
        if (borders != borders[:, :1]).any():
            message = "the series of a panel share their borders, and these series would have different ones"
            hint = "choose the borders by time, with --split or a -where flag on the time, and drop --split-by each"
            raise SeqcutError(message, hint, drop("panel"))

    def starts_of(self, name: str, rows: Array) -> Array:
        return rows if SERIES in self._design.arrays[name].axes else rows[:: self.series_axis_length]

    def assembled(self, arrays: Arrays) -> Arrays:
        return {name: self._side_by_side(array, self._design.arrays[name]) for name, array in arrays.items()}

    def _side_by_side(self, array: Array, spec: ArraySpec) -> Array:
        """Return an array that has an item for each member with its series on a separate axis, after the steps."""
        if SERIES not in spec.axes:
            return array
        array = array.reshape(len(array) // self.series_axis_length, self.series_axis_length, *array.shape[1:])
        if spec.has_steps:
            array = np.ascontiguousarray(array.swapaxes(1, 2))
        # A missing cell in one series must not drop the window for all series. The cell is 0, and the masks show it.
        if self._design.zeroes_holes and self._design.missing != "keep" and spec.columns != "labels":
            return np.nan_to_num(array, copy=False)
        return array


def layout_of(index: Index, design: WindowDesign) -> Layout:
    """Return the layout that the design names."""
    return {SINGLE: Layout, GROUP: _Group, PANEL: _Panel}[design.layout](index, design)
