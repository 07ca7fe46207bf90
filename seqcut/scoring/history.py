"""The scale of MASE: how much each series changed from one season to the next, before the scored split."""

import numpy as np

from seqcut.arrays import Array, bisect, blocks, owner
from seqcut.engine import threads
from seqcut.scoring.windows import ScoredWindows


def seasonal_changes(windows: ScoredWindows, stored: str, scaled: bool, season: int) -> tuple[Array, Array]:
    """Return 1 over the mean absolute and the mean squared change, each (series, targets), or 0 where there is none.

    The values are those of the array ``stored``: in original units, unless they are to be ``scaled``.
    """
    rows, width = windows.rows, windows.rows[stored].shape[1]
    firsts, stops = np.ascontiguousarray(windows.index.series.first_row), windows.opened.split_rows(windows.split)[0]
    sums = np.zeros((3, len(firsts), width))

    def of_block(block: slice) -> tuple[Array, Array]:
        """Return the series that have a change in a block, and their sums there."""
        around = slice(max(block.start - season, 0), block.stop)
        row = np.arange(around.start, around.stop)
        series = owner(firsts, row)
        values = (rows if scaled else windows.opened.real("score"))[stored][around].astype(np.float64)
        if windows.design.masked:
            values[~rows[f"{stored}_mask"][around]] = np.nan
        (later,) = ((row >= block.start) & (row < stops[series])).nonzero()
        earlier = _a_season_before(windows, around, later, np.maximum(firsts[series[later]] - around.start, 0), season)
        later, earlier = later[earlier >= 0], earlier[earlier >= 0]
        change, own = np.abs(values[later] - values[earlier]).T.copy(), series[later]
        edges, known = np.flatnonzero(np.diff(own, prepend=-1)), ~np.isnan(change)
        change[~known] = 0
        return own[edges], np.stack(
            [np.add.reduceat(terms, edges, axis=1, dtype=np.float64).T for terms in (known, change, change**2)]
        )

    with threads.threads(None) as executor:
        for series, found in executor.map(of_block, blocks(int(stops.max()), width)):
            sums[:, series] += found
    count, absolute, squared = sums
    per_absolute, per_squared = (np.divide(count, s, out=np.zeros_like(s), where=s > 0) for s in (absolute, squared))
    return per_absolute, per_squared


def _a_season_before(windows: ScoredWindows, around: slice, later: Array, first: Array, season: int) -> Array:
    """Return the row that lies a season before each ``later`` one in time, or -1. Their series begin at ``first``.

    All rows are counted from the start of ``around``.
    """
    axis, step = windows.opened.manifest.axis, windows.opened.step
    if (
        windows.opened.manifest.options.gaps == "ignore" and not axis.regular
    ):  # The rows keep to no grid, so only their order counts.
        return np.where(later - season >= first, later - season, -1)
    positions = step.positions(windows.rows["time"][around], windows.rows.offsets(around))
    wanted = positions[later] - round(season * (step.period or step.size))
    earlier = np.maximum(later - season, first)
    (missed,) = (np.abs(positions[earlier] - wanted) > step.slack).nonzero()
    earlier[missed] = bisect(positions, earlier[missed], later[missed], wanted[missed] - step.slack)
    earlier[missed[np.abs(positions[earlier[missed]] - wanted[missed]) > step.slack]] = -1
    return earlier
