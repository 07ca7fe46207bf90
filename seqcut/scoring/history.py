"""The scale of MASE: how much each series changed from one season to the next, before the scored split."""

import numpy as np

from seqcut.arrays import Array, bisect, blocks, stretch_of
from seqcut.engine import threads
from seqcut.scoring.windows import ScoredWindows


def error_scales(windows: ScoredWindows, stored: str, scaled: bool, season: int) -> tuple[Array, Array, Array]:
    """Return the reciprocals of the mean absolute and the mean squared change over a season.

    Each is (series, targets), with 0 where a series never changes before the split. Where no two values lie a season
    apart, the change from row to row is used, and the third array marks those series.
    """
    sums = _changes(windows, stored, scaled, season)
    is_short = (sums[0] == 0) & (season > 1)
    if is_short.any():
        sums = np.where(is_short, _changes(windows, stored, scaled, 1), sums)
    count, absolute, squared = sums
    per_absolute, per_squared = (np.divide(count, s, out=np.zeros_like(s), where=s > 0) for s in (absolute, squared))
    return per_absolute, per_squared, (is_short & (count > 0)).any(axis=1)


def _changes(windows: ScoredWindows, stored: str, scaled: bool, season: int) -> Array:
    """Return the count, the sum and the sum of squares of the absolute changes over ``season`` rows.

    The shape is (3, series, targets). The values come from the stored array named ``stored``, and are in original
    units unless ``scaled`` is true.
    """
    rows = windows.rows
    width = rows[stored].shape[1]
    firsts = np.ascontiguousarray(windows.index.series.first_row)
    stops = windows.opened.split_rows(windows.split)[0]  # A series' history stops where the scored split begins.
    sums = np.zeros((3, len(firsts), width))

    def of_block(block: slice) -> tuple[Array, Array]:
        """Return the series that have changes in a block, and the count, sum and sum of squares of the changes."""
        around = slice(max(block.start - season, 0), block.stop)
        row = np.arange(around.start, around.stop)
        series = stretch_of(firsts, row)
        values = (rows if scaled else windows.opened.real("score"))[stored][around].astype(np.float64)
        if windows.design.masked:
            values[~rows[f"{stored}_mask"][around]] = np.nan
        (later,) = ((row >= block.start) & (row < stops[series])).nonzero()
        earlier = _a_season_before(windows, around, later, np.maximum(firsts[series[later]] - around.start, 0), season)
        later, earlier = later[earlier >= 0], earlier[earlier >= 0]
        change = np.abs(values[later] - values[earlier]).T.copy()
        change_series = series[later]
        edges = np.flatnonzero(np.diff(change_series, prepend=-1))
        known = ~np.isnan(change)
        change[~known] = 0
        return change_series[edges], np.stack(
            [np.add.reduceat(terms, edges, axis=1, dtype=np.float64).T for terms in (known, change, change**2)]
        )

    with threads.threads(None) as executor:
        for series, block_sums in executor.map(of_block, blocks(int(stops.max()), width)):
            sums[:, series] += block_sums
    return sums


def _a_season_before(windows: ScoredWindows, around: slice, later: Array, first: Array, season: int) -> Array:
    """Return, for each row in ``later``, the row that lies one season before it in time, or -1 if there is none.

    ``first`` holds the first row of the series of each. All rows are counted from the start of ``around``.
    """
    axis, step = windows.opened.manifest.axis, windows.opened.step
    has_no_period = step.unit in ("instant", "wall") and season > 1 and not windows.opened.season_period(season)
    if windows.opened.manifest.options.gaps == "ignore" and (has_no_period or not axis.regular):
        # The rows lie on no regular grid, or the season is a number of open hours, so only their order counts.
        return np.where(later - season >= first, later - season, -1)
    positions = step.positions(windows.rows["time"][around], windows.rows.offsets(around))
    wanted = positions[later] - round(season * (step.period or step.size))
    earlier = np.maximum(later - season, first)
    (missed,) = (np.abs(positions[earlier] - wanted) > step.slack).nonzero()
    earlier[missed] = bisect(positions, earlier[missed], later[missed], wanted[missed] - step.slack)
    earlier[missed[np.abs(positions[earlier[missed]] - wanted[missed]) > step.slack]] = -1
    return earlier
