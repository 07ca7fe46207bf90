"""From the tick at which a window starts to its rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqcut.core.arrays import Array, offsets, owner, ramps
from seqcut.core.index import Index
from seqcut.core.options import Options


def ranges(counts: Array) -> Array:
    """Return ``start_end`` for samples that have these numbers of members."""
    edges = offsets(counts)
    return np.stack([edges[:-1], edges[1:]], axis=1)


class Located(NamedTuple):
    """Where some windows lie. Without groups, each has one member."""

    timeline: Array  # (windows,)
    start: Array  # (windows,): within the timeline
    rows: Array  # (members,): the first row, which lies before the run where a window is padded
    series: Array  # (members,)
    start_end: Array | None  # (windows, 2), for groups: the range of each one's members

    @property
    def leaders(self) -> Array:
        """The first row of each window's first member."""
        if self.start_end is None:
            return self.rows
        return self.rows[self.start_end[:, 0]]

    def in_all_members(self, holds: Array) -> Array:
        """Turn a truth value for each member into one for each window, which is true if it holds for all members."""
        if self.start_end is None:
            return holds
        return np.logical_and.reduceat(holds, self.start_end[:, 0])


class Locator:
    """Finds the rows of a window, given the tick at which it starts."""

    def __init__(self, index: Index, options: Options) -> None:
        self.index, self._options = index, options
        # Searched on every call, so they must not be strided views.
        self._timeline_first = np.ascontiguousarray(index.timelines.first)
        self._series_first = np.ascontiguousarray(index.series.first_row)
        self._run_first = np.ascontiguousarray(index.runs.first_row)

    def __call__(self, ticks: Array) -> Located:
        timeline = owner(self._timeline_first, self._options.window.last_input(ticks))
        start = ticks - self._timeline_first[timeline]
        if self._options.group:
            return Located(timeline, start, *self._members(timeline, start))
        return Located(timeline, start, ticks, timeline, None)

    def padding(self, rows: Array) -> Array:
        """Return how many rows of the windows that begin at ``rows`` lie before their run."""
        return np.maximum(self.run_start(rows) - rows, 0)

    def run_start(self, rows: Array) -> Array:
        """Return the first row of the run of each window that begins at ``rows``."""
        return self._run_first[owner(self._run_first, self._options.window.last_input(rows))]

    def series_of(self, rows: Array) -> Array:
        """Return the series of each window that begins at ``rows``."""
        return owner(self._series_first, self._options.window.last_input(rows))

    @cached_property
    def _run_keys(self) -> tuple[int, Array, Array, Array]:
        """A width, the runs as the rising numbers series * width + start, the series by group, and each group's
        first.
        """
        runs, series, timelines = self.index.runs, self.index.series, self.index.timelines
        width = int((timelines.stop - timelines.first).max()) + 1
        keys = runs.series * width + runs.first_tick - timelines.first[series.timeline[runs.series]]
        return width, keys, np.argsort(series.timeline, kind="stable"), offsets(np.bincount(series.timeline))

    def _members(self, group: Array, start: Array) -> tuple[Array, Array, Array]:
        """Return the first row and series of each member whose run covers the whole window, and ``start_end``."""
        width, keys, members, first_series = self._run_keys
        sizes = np.diff(first_series)[group]
        sample = np.repeat(np.arange(len(group)), sizes)
        series = members[first_series[group][sample] + ramps(sizes)]
        wanted = series * width + start[sample]
        run = owner(keys, wanted)
        within, runs = wanted - keys[run], self.index.runs.where(run)
        whole = (run >= 0) & (runs.series == series) & (self._options.window.stop(within) <= runs.rows)
        counts = np.bincount(sample[whole], minlength=len(group))
        return (runs.first_row + within)[whole], series[whole], ranges(counts)
