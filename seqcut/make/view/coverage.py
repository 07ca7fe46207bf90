"""Which rows the windows of a split forecast. Without a horizon, those are the rows that they read."""

import numpy as np

from seqcut.arrays import Array, offsets, ramps
from seqcut.windows.planner import Planner
from seqcut.windows.starts import by_run


def _tiles(planner: Planner, split: str) -> tuple[Array, Array, int]:
    """Return the first start and the number of starts of each stretch that has any, and the stride."""
    tiling = planner.plan(split).tiling
    return tiling.firsts[tiling.counts > 0], tiling.counts[tiling.counts > 0], tiling.stride


def same_forecasts(one: Planner, other: Planner, split: str) -> bool:
    """Return whether two views of one table forecast the same rows from the same moments."""
    return np.array_equal(_moments(one, split), _moments(other, split))


def _moments(planner: Planner, split: str) -> Array:
    """Return, for each stretch, the moments of its first and last window, their number, and what they forecast."""
    (first, count, stride), window = _tiles(planner, split), planner.design.window
    moment, rows = window.moment(first), window.forecast
    ahead = np.broadcast_to([[rows.start - window.steps], [rows.stop - window.steps]], (2, len(first)))
    return np.stack([moment, moment + (count - 1) * stride, count, *ahead])


def forecast_rows(planner: Planner, split: str) -> int:
    """Return how many rows some window of the split forecasts. For train, that is in any epoch."""
    (first, count, stride), window = _tiles(planner, split), planner.design.window
    width = window.horizon or window.steps
    if not planner.design.has_members:
        last = first + (count - 1) * stride
        between = np.minimum(first[1:] - last[:-1], width).sum()
        series = len(planner.index.series.first_row) if planner.design.has_series_axis else 1
        return series * int((count - 1).sum() * min(stride, width) + between + width)
    # Each member of a group is in those of its group's windows that lie within its own run.
    starts = np.repeat(first, count) + ramps(count) * stride
    reached = offsets(np.minimum(np.diff(starts), width))
    low, high = np.searchsorted(starts, by_run(planner.index, planner.design, split))
    low, high = low[low < high], high[low < high]
    return int((reached[high - 1] - reached[low] + width).sum())
