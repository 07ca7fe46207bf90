"""The bins at the ends of a series, which its readings may cover only in part. Six hours must not pass for a day."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers
from seqcut.table.clean.cells import last_observed
from seqcut.table.reshape.value import TableInfo
from seqcut.time.axis import Axis
from seqcut.time.step import Step

_NEVER = np.iinfo(np.int64).max
# Events come by chance. Where so many are to be expected, fewer than one finished bin in a hundred has none.
_EXPECTED_EVENTS = 5


class Ends(NamedTuple):
    """For each series, the start on the wall clock of the bin in which some columns stop early. It may be never."""

    of_readings: Array
    of_known: Array  # Without known columns, it is that of the readings.


def ends_of(table: LongTable, bins: LongTable, info: TableInfo, axis: Axis, grid: Step | None) -> Ends:
    """Return the unfinished bins of a table whose readings keep to a ``grid``, or else are events."""
    # Where an absent row is 0, as it is among events, a series that falls silent goes on with the others.
    end_together = grid is None or set(info.readings) <= set(info.roles.zeroed)
    unfinished = partial(_unfinished_bins, table, bins, axis, grid, end_together)
    of_readings = unfinished(info.roles.places(info.readings))
    if known := info.own(info.roles.known):
        return Ends(of_readings, unfinished(info.roles.places(known)))
    return Ends(of_readings, of_readings)


def _unfinished_bins(
    table: LongTable, bins: LongTable, axis: Axis, grid: Step | None, end_together: bool, places: list[int]
) -> Array:
    """Return the start of the bin of each series' last value in some columns, if earlier bins mostly went on longer."""
    assert axis.origin is not None
    step, origin, wall = axis.step, axis.origin, table.wall(last_observed(table, places))
    if end_together:
        wall = np.full_like(wall, wall.max())
    start, time_left = step.floor(wall, origin), _time_left(step, origin, wall)
    if grid:
        is_open = grid.advance(wall, np.ones_like(wall)) < wall + time_left
        if not is_open.any():
            return np.full(len(wall), _NEVER)
        time_left = time_left - grid.nominal // 4  # A stamp may be a little early or late.

    def later_readings(block: slice) -> tuple[Array, Array]:
        """Return the series and the time of the readings of earlier bins that came later in their bin."""
        own, series = table.wall(block), table.series[block]
        is_later = (_time_left(step, origin, own) < time_left[series]) & (own < start[series])
        is_later &= ~np.isnan(table.values[block][:, places]).all(axis=1)
        return series[is_later], table.time[block][is_later]

    def later_times(block: slice) -> Array:
        series, time = later_readings(block)
        return np.bincount(series[changes(series, time)], minlength=len(wall))

    def earlier_bins(block: slice) -> Array:
        series = bins.series[block]
        return np.bincount(series[bins.wall(block) < start[series]], minlength=len(wall))

    earlier = passes.total(earlier_bins, bins.narrow_blocks())
    if grid is None:  # Events of one moment, such as the items of a receipt, came together and count as one.
        enough = _EXPECTED_EVENTS * max(int(earlier.max()), 1)
        moments = passes.total(
            lambda block: np.unique(later_readings(block)[1])[:enough],
            table.blocks(),
            lambda one, other: np.union1d(one, other)[:enough],
        )
        return np.where(len(moments) >= enough, start, _NEVER)
    later = passes.total(later_times, table.blocks())
    if end_together:
        later, earlier = later.sum(), earlier.sum()
    return np.where(is_open & (2 * later >= earlier), start, _NEVER)


def _time_left(step: Step, origin: int, wall: Array) -> Array:
    """Return how long after each time its bin ends."""
    return step.advance(step.floor(wall, origin), np.ones_like(wall)) - wall


def without_partial_ends(bins: LongTable, info: TableInfo, is_partial_first: Array, ends: Ends) -> LongTable:
    """Return the bins without the unfinished ones, and without the first bin of some series.

    A bin whose later rows give the known columns stays, and loses only its readings.
    """
    if not is_partial_first.any() and (np.array(ends) == _NEVER).all():
        return bins
    edges, roles = bins.series_edges(), info.roles
    is_reading = ~np.isin(roles.values, roles.known + roles.static)

    def blanked(block: slice) -> Array:
        is_unfinished = bins.wall(block) >= ends.of_readings[bins.series[block]]
        return np.where(is_unfinished[:, None] & is_reading, np.nan, bins.values[block])

    kept = replace(bins, values=passes.computed(blanked, bins.blocks()))

    def stays(block: slice) -> Array:
        """Return which bins stay. A series of one or two keeps its first, so that it is reported as too short."""
        rows, series = numbers(block), kept.series[block]
        is_empty = np.isnan(kept.values[block][:, roles.places(info.readings)]).all(axis=1)
        ends_early = (rows == edges[series + 1] - 1) & is_empty & (kept.wall(block) == ends.of_known[series])
        begins_late = is_partial_first[series] & (np.diff(edges)[series] > 2)
        return np.where(rows == edges[series], ~begins_late, ~ends_early)

    return kept.where(stays)
