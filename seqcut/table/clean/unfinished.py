"""The bins at the ends of a series, which its readings may cover only in part. Six hours must not pass for a day.

The last value of a column is *early* if earlier bins mostly have a value later in the bin. Its bin is then unfinished.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers
from seqcut.options.table import Names
from seqcut.table.reshape.value import TableInfo
from seqcut.time.axis import Axis
from seqcut.time.step import Step

_NEVER = np.iinfo(np.int64).max
# Events come by chance. Where so many are to be expected, fewer than one finished bin in a hundred has none.
_EXPECTED_EVENTS = 5

# From the values of some rows to which rows have one, as (rows, sets): for each column, or for any of several.
HasValue = Callable[[Array], Array]


class Ends(NamedTuple):
    """The start, on the wall clock, of the unfinished bin of each series. Where there is none, it is never."""

    of_series: Array  # (series,): in which all its readings stop early
    of_columns: Array  # (series, columns): from which on each column is to be empty
    of_known: Array  # (series,): in which its known columns stop early. Without any, it is that of the series.


@dataclass(frozen=True)
class Readings:
    """The readings of a table, and the bins that they were gathered into."""

    table: LongTable
    bins: LongTable
    info: TableInfo
    axis: Axis
    grid: Step | None  # The readings of a regular table keep to it, and events have none.

    def ends(self, goes_on: bool) -> Ends:
        """Return the unfinished bins. If the table ``goes_on``, it is about to be carried on to a given moment."""
        info, roles = self.info, self.info.roles
        of_series = of_known = self._of_any(info.readings)
        if known := info.own(roles.known):
            of_known = self._of_any(known)
        is_reading = ~np.isin(roles.values, roles.known + roles.static)
        of_columns = np.where(is_reading, of_series[:, None], _NEVER)
        # One column may stop while the others go on. Where an empty cell is 0, it never does.
        places = roles.places([name for name in info.own(info.readings) if name not in roles.zeroed])
        if self.grid and len(info.readings) > 1 and places:
            of_each = self._unfinished(lambda values: ~np.isnan(values[:, places]), together=False)
            of_columns[:, places] = np.minimum(of_columns[:, places], of_each)
        if roles.zeroed and (of_series != _NEVER).any():
            # A bin that the table outlasts would come back with a 0, so it stays with the readings that it has.
            is_outlasted = goes_on | (of_series <= self._last_finished_bin(of_series))
            of_columns[np.ix_(is_outlasted, np.isin(roles.values, roles.zeroed))] = _NEVER
            of_series = np.where(is_outlasted, _NEVER, of_series)
        return Ends(of_series, of_columns, of_known)

    def _last_finished_bin(self, unfinished: Array) -> int:
        """Return the start of the latest bin with a reading that precedes its series' ``unfinished`` one."""
        bins, places = self.bins, self.info.roles.places(self.info.readings)

        def latest(block: slice) -> int:
            wall, has_reading = bins.wall(block), ~np.isnan(bins.values[block][:, places]).all(axis=1)
            return int(wall[has_reading & (wall < unfinished[bins.series[block]])].max(initial=-_NEVER))

        return passes.total(latest, bins.blocks(), max)

    def _of_any(self, names: Names) -> Array:
        """Return the bin of each series in which the last value of any of these columns is early."""
        places = self.info.roles.places(names)
        # Where an absent row is 0, as it is among events, a series that falls silent goes on with the others.
        together = self.grid is None or set(self.info.readings) <= set(self.info.roles.zeroed)
        found = self._unfinished(lambda values: ~np.all(np.isnan(values[:, places]), axis=1, keepdims=True), together)
        return found[:, 0]

    def _unfinished(self, has_value: HasValue, together: bool) -> Array:
        """Return the start of the bin of each early last value, as (series, sets). Series may end ``together``."""
        last = self._last_rows(has_value)
        if (last < 0).all():
            return np.full(last.shape, _NEVER)
        wall = self.table.wall(last.reshape(-1).clip(0)).reshape(last.shape)
        if together:
            wall = np.full_like(wall, wall[last >= 0].max())
        start, time_left = self._bin_and_time_left(wall)
        if not self.grid:
            return np.where(self._are_events_to_come(has_value, start, time_left), start, _NEVER)
        is_open = (self.grid.advance(wall, np.ones_like(wall)) < wall + time_left) & (together | (last >= 0))
        if is_open.any():
            # A stamp may be a little early or late.
            later = self._later_values(has_value, start, time_left - self.grid.nominal // 4)
            earlier = self._earlier_bins(start)
            is_open &= 2 * later.sum() >= earlier.sum() if together else 2 * later >= earlier
        return np.where(is_open, start, _NEVER)

    def _bin_and_time_left(self, wall: Array) -> tuple[Array, Array]:
        """Return the start of each time's bin, and how long after that time the bin ends."""
        assert self.axis.origin is not None
        start = self.axis.step.floor(wall, self.axis.origin)
        return start, self.axis.step.advance(start, np.ones_like(wall)) - wall

    def _last_rows(self, has_value: HasValue) -> Array:
        """Return each series' last row with a value, or -1 if none has, as (series, sets)."""
        table, edges = self.table, self.table.series_edges()
        has_last = has_value(table.values[edges[1:] - 1])
        if has_last.all():
            return np.broadcast_to(edges[1:, None] - 1, has_last.shape)
        none = np.full(has_last.shape, -1)
        return _by_series(
            table, np.maximum, none, lambda block: np.where(has_value(table.values[block]), numbers(block)[:, None], -1)
        )

    def _is_later(self, has_value: HasValue, start: Array, time_left: Array, block: slice) -> Array:
        """Return which values lie in an earlier bin than the last one does, and later within their bin."""
        wall, series = self.table.wall(block), self.table.series[block]
        is_later = self._bin_and_time_left(wall)[1][:, None] < time_left[series]
        return is_later & (wall[:, None] < start[series]) & has_value(self.table.values[block])

    def _later_values(self, has_value: HasValue, start: Array, time_left: Array) -> Array:
        none = np.zeros_like(start)
        return _by_series(self.table, np.add, none, lambda block: self._is_later(has_value, start, time_left, block))

    def _earlier_bins(self, start: Array) -> Array:
        bins, none = self.bins, np.zeros_like(start)
        return _by_series(bins, np.add, none, lambda block: bins.wall(block)[:, None] < start[bins.series[block]])

    def _are_events_to_come(self, has_value: HasValue, start: Array, time_left: Array) -> bool:
        """Return whether a bin usually has several events in the time that is left of the last one."""
        enough = _EXPECTED_EVENTS * max(int(self._earlier_bins(start).max()), 1)

        def moments(block: slice) -> Array:
            """Return distinct times, since the items of one receipt came together and count as one event."""
            is_later = self._is_later(has_value, start, time_left, block)[:, 0]
            return np.unique(self.table.time[block][is_later])[:enough]

        found = passes.total(moments, self.table.blocks(), lambda one, other: np.union1d(one, other)[:enough])
        return len(found) >= enough


def _by_series(table: LongTable, ufunc: np.ufunc, initial: Array, terms: Callable[[slice], Array]) -> Array:
    """Return the ``initial`` numbers (series, sets), each reduced together with the terms of its series' rows."""

    def of_block(block: slice) -> tuple[Array, Array]:
        firsts = np.flatnonzero(changes(series := table.series[block]))
        return series[firsts], ufunc.reduceat(terms(block), firsts, dtype=np.int64)

    result = initial.copy()
    for series, found in passes.each(of_block, table.blocks()):
        result[series] = ufunc(result[series], found)
    return result


def without_partial_ends(bins: LongTable, is_partial_first: Array, ends: Ends) -> LongTable:
    """Return the bins without the unfinished ones, and without the first bin of some series.

    An unfinished bin stays, without its readings, if it is the only one or if rows to forecast complete or follow it.
    """
    if not is_partial_first.any() and (ends.of_columns == _NEVER).all():
        return bins
    edges = bins.series_edges()

    def blanked(block: slice) -> Array:
        return np.where(bins.wall(block)[:, None] >= ends.of_columns[bins.series[block]], np.nan, bins.values[block])

    def stays(block: slice) -> Array:
        rows, series, wall = numbers(block), bins.series[block], bins.wall(block)
        stops_early = (wall == ends.of_series[series]) & (wall == ends.of_known[series])
        begins_late = is_partial_first[series] & (np.diff(edges)[series] > 2)
        return np.where(rows == edges[series], ~begins_late, ~(stops_early & (rows == edges[series + 1] - 1)))

    return replace(bins, values=passes.computed(blanked, bins.blocks())).where(stays)
