"""The scale of MASE: how much each series changed from one season to the next, before the scored split."""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect, blocks, changes, offsets, stretch_of
from seqcut.engine import threads
from seqcut.scoring.series_rows import SeriesRows, Times
from seqcut.scoring.table import ForecastTable


class Scales(NamedTuple):
    """The reciprocals of the mean absolute and the mean squared change over a season, or 0 where there is no change.

    Both are (series, targets, 1). For cumulative sums the last axis has an entry for the sums of each length.
    """

    per_absolute: Array
    per_squared: Array
    short: Array  # the scored series in which no two values lie a season apart, so that they go from row to row
    unscalable: Array  # the scored series that never change


def error_scales(table: ForecastTable, season: int) -> Scales:
    """Return the scales of a table's series, from the rows of their history."""
    lengths = table.length if table.is_cumulative else 1
    sums = _changes(table.rows, table.history_stops, season, lengths)
    is_short = (sums[0] == 0) & (season > 1)
    if is_short.any():
        sums = np.where(is_short, _changes(table.rows, table.history_stops, 1, lengths), sums)
    count, absolute, squared = sums
    per_absolute, per_squared = (np.divide(count, s, out=np.zeros_like(s), where=s > 0) for s in (absolute, squared))
    has_rows = table.rows.stops > table.rows.firsts
    is_scored = has_rows & (np.bincount(table.windows.series, minlength=len(count)) > 0)
    short, unscalable = (
        np.flatnonzero(is_scored & marks.any(axis=(1, 2))) for marks in (is_short & (count > 0), per_absolute == 0)
    )
    return Scales(per_absolute, per_squared, short, unscalable)


def _changes(rows: SeriesRows, stops: Array, season: int, lengths: int) -> Array:
    """Return the count, the sum and the sum of squares of the absolute changes over ``season`` rows, before ``stops``.

    The shape is (3, series, targets, lengths). Along the last axis, the changes are those of sums of 1, 2 or more rows.
    """
    edges = offsets(stops - rows.firsts)  # of the series' histories, laid end to end
    width = rows.targets(slice(0, 1)).shape[1]
    sums = np.zeros((3, len(stops), width, lengths))

    def of_block(block: slice) -> tuple[Array, Array]:
        """Return the series that have changes in a block, and the count, sum and sum of squares of the changes."""
        start = max(block.start - season - lengths + 1, 0)
        places = np.arange(start, block.stop)
        series = stretch_of(edges, places)
        numbers = places + (rows.firsts - edges[:-1])[series]
        is_unbroken = numbers[-1] - numbers[0] == len(numbers) - 1
        chosen = slice(numbers[0], numbers[-1] + 1) if is_unbroken else numbers
        values = rows.targets(chosen).T.copy()
        earlier = _a_season_before(rows, rows.times.of(chosen), np.maximum(edges[series] - start, 0), season)
        change = values - values.take(earlier, axis=1)
        change[:, earlier < 0] = np.nan
        own, running, found = slice(block.start - start, None), change, []
        (firsts,) = changes(series[own]).nonzero()
        for length in range(lengths):
            if length:
                running = change + np.pad(running[:, :-1], [(0, 0), (1, 0)], constant_values=np.nan)
            size = np.abs(running[:, own])
            is_known = ~np.isnan(size)
            size[~is_known] = 0
            found.append(
                [np.add.reduceat(terms, firsts, axis=1, dtype=np.float64).T for terms in (is_known, size, size**2)]
            )
        return series[own][firsts], np.moveaxis(np.array(found), 0, 3)

    with threads.threads(None) as executor:
        for series, block_sums in executor.map(of_block, blocks(int(edges[-1]), width)):
            sums[:, series] += block_sums
    return sums


def _a_season_before(rows: SeriesRows, times: Times, first: Array, season: int) -> Array:
    """Return, for each of some sorted ``times``, the place of the one that lies a season before it, or -1.

    ``first`` holds the place at which the series of each begins.
    """
    step, later = rows.step, np.arange(len(first))
    has_no_period = step.unit in ("instant", "wall") and season > 1 and not rows.season_period(season)
    if rows.ignores_gaps and (has_no_period or not rows.axis.regular):
        # The rows lie on no regular grid, or the season is a number of open hours, so only their order counts.
        return np.where(later - season >= first, later - season, -1)
    positions = step.positions(*times)
    wanted = positions - round(season * (step.period or step.size))
    earlier = np.maximum(later - season, first)
    (missed,) = (positions[earlier] < wanted - step.slack).nonzero()
    earlier[missed] = bisect(positions, earlier[missed], missed, wanted[missed] - step.slack)
    return np.where(np.abs(positions[earlier] - wanted) > step.slack, -1, earlier)
