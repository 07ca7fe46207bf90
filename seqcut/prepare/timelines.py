"""Placing the rows on timelines, with their borders, and finding the runs."""

from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array, bisect, blocks
from seqcut.core.borders import borders
from seqcut.core.errors import SeqcutError
from seqcut.core.options import Options
from seqcut.prepare import spacing
from seqcut.prepare.axis import Axis, Series, series_edges
from seqcut.prepare.table import Table, column_of, distinct, length, with_previous


class Timelines:
    """See ``seqcut.core.index``. ``last`` asks for a test split of only each timeline's last window."""

    def __init__(self, table: Table, series: Series, axis: Axis, options: Options, last: bool) -> None:
        self._table, self._options, self._group = table, options, series.group
        self._edges = series_edges(table)
        self.series = np.stack([self._edges[:-1], series.group], axis=1)
        self._times, self._firsts = table["time"], self._edges
        if options.group:
            self._align_groups()
        firsts, sizes = self._firsts[:-1], np.diff(self._firsts)
        if last:
            start = np.maximum(sizes - (options.predict or options.steps), 0)
            cuts = np.stack([start, start, sizes], axis=1)
        else:
            cuts = self._borders(sizes, axis)
        self.ticks = np.column_stack([firsts, firsts[:, None] + cuts, self._firsts[1:]])

    def _align_groups(self) -> None:
        table = self._table
        group = column_of(self._group[table["series"][part]] for part in blocks(length(table)))
        moments = distinct({"group": group, "time": table["time"]})
        self._times = moments["time"]
        self._firsts = np.searchsorted(moments["group"], np.arange(self._group[-1] + 2))
        table["tick"] = column_of(
            bisect(self._times, self._firsts[group[part]], self._firsts[group[part] + 1], table["time"][part])
            for part in blocks(length(table))
        )

    def _borders(self, sizes: Array, axis: Axis) -> Array:
        options = self._options
        if options.split_by == "series":
            dealt = order.random_state(options.seed, order.Stream.SERIES).permutation(len(sizes))
            cuts = borders(np.array([len(sizes)]), options.split, "groups" if options.group else "series")
            return (dealt[:, None] < cuts) * sizes[:, None]
        if isinstance(options.split[0], str):
            moments = [self._moment(text, axis) for text in options.split]
        elif options.split_by == "each" or len(sizes) == 1:
            return borders(sizes, options.split)
        else:
            times = distinct({"time": self._times})["time"]
            cuts = borders(np.array([len(times)]), options.split, "timestamps")[0]
            moments = [int(times[cut]) for cut in cuts if cut < len(times)]
        firsts, stops = self._firsts[:-1], self._firsts[1:]
        found = [bisect(self._times, firsts, stops, moment) - firsts for moment in moments]
        return np.stack(found + [sizes] * (3 - len(found)), axis=1)

    def _moment(self, text: str, axis: Axis) -> int:
        """The first instant of the data at or after a moment, which is on the wall clock unless it has an offset."""
        table, moment = self._table, datetime.fromisoformat(text)
        if axis.clock.kind != "dates":
            raise SeqcutError("--split gives a date, and the rows have none", "give --split fractions or row counts")
        absolute = moment.tzinfo is not None and ("offset" in table or axis.clock.numbers is not None)
        naive = (moment.astimezone(UTC) if absolute else moment).replace(tzinfo=None)
        wanted, never = np.datetime64(naive, "us").astype(np.int64), np.iinfo(np.int64).max
        if absolute:
            return int(wanted)
        return min(
            int(table["time"][part].min(initial=never, where=spacing.wall(table, part) >= wanted))
            for part in blocks(length(table))
        )

    def tick(self, rows: slice | Array) -> Array:
        if "tick" in self._table:
            return self._table["tick"][rows]
        return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows

    def rows_within(self, first: Array, stop: Array) -> tuple[Array, Array]:
        """The rows ``[first, stop)`` of each series, for ticks ``[first, stop)`` of each timeline."""
        if "tick" not in self._table:
            return first, stop
        low, high = (
            bisect(self._table["tick"], self._edges[:-1], self._edges[1:], t[self._group]) for t in (first, stop)
        )
        return low, high

    def training(self) -> Array:
        """Where the training rows of each series stop."""
        return self.rows_within(self.ticks[:, 0], self.ticks[:, 1])[1]

    def unbroken(self) -> Array:
        """The table of runs as it would be if each timeline were one."""
        series = np.searchsorted(self._group, np.arange(len(self.ticks)))
        return np.stack([series, self._edges[series], np.diff(self._firsts), self._firsts[:-1]], axis=1)

    def runs(self, missing: bool = True) -> Array:
        """The table of runs, as broken by gaps and perhaps by missing cells, less those too short for a window."""
        table, shortest = self._table, self._options.length
        usable = table.get("usable") if missing else None
        found, carried = [np.empty((0, 2), np.int64)], np.empty(0, np.int64)
        for firsts in self._run_starts(usable):
            firsts = np.concatenate([carried, firsts])
            sizes, carried, firsts = np.diff(firsts), firsts[-1:], firsts[:-1]
            keep = (sizes >= shortest) & (True if usable is None else usable[firsts])
            found.append(np.stack([firsts[keep], sizes[keep]], axis=1))
        firsts, sizes = np.concatenate(found).T
        return np.stack([table["series"][firsts], firsts, sizes, self.tick(firsts)], axis=1)

    def _run_starts(self, usable: Array | None) -> Iterator[Array]:
        table = self._table
        for part in blocks(length(table)):
            rows, skip = with_previous(part), int(part.start == 0)
            opens = table["opens"][part].copy()
            if "tick" in table:  # Another member has a row here that this one lacks.
                opens[skip:] |= np.diff(table["tick"][rows]) != 1
            if usable is not None:
                opens[skip:] |= np.diff(usable[rows])
            yield part.start + np.flatnonzero(opens)
        yield self._edges[-1:]
