"""Counting and comparing the rows that the windows of a split forecast.

For windows without a horizon, the input rows are counted instead.
"""

import numpy as np

from seqcut.arrays import Array, offsets, ramps
from seqcut.windows.planner import Planner
from seqcut.windows.starts import by_run


def _window_starts(planner: Planner, split: str) -> tuple[Array, Array, int]:
    """Return the first start and the number of starts for each stretch of rows that has a window, and the stride."""
    tiling = planner.plan(split).tiling
    return tiling.firsts[tiling.counts > 0], tiling.counts[tiling.counts > 0], tiling.stride


def same_forecasts(one: Planner, other: Planner, split: str) -> bool:
    """Return whether two planners for the same table forecast the same rows of a split from the same moments."""
    return np.array_equal(_forecast_outline(one, split), _forecast_outline(other, split))


def _forecast_outline(planner: Planner, split: str) -> Array:
    """Return an array of shape (5, stretches) that determines what the windows of a split forecast.

    Its rows are the first window's moment, the last window's moment, the number of windows, and the start and stop of
    the forecast rows, counted from a window's moment.
    """
    first, count, stride = _window_starts(planner, split)
    window = planner.design.window
    moment = window.moment(first)
    rows = window.forecast
    ahead = np.broadcast_to([[rows.start - window.steps], [rows.stop - window.steps]], (2, len(first)))
    return np.stack([moment, moment + (count - 1) * stride, count, *ahead])


def forecast_rows(planner: Planner, split: str) -> int:
    """Return how many rows are forecast by at least one window of the split. For train, any epoch counts."""
    first, count, stride = _window_starts(planner, split)
    window = planner.design.window
    width = window.horizon or window.steps
    if not planner.design.has_members:
        last = first + (count - 1) * stride
        between = np.minimum(first[1:] - last[:-1], width).sum()
        series = len(planner.index.series.first_row) if planner.design.has_series_axis else 1
        return series * int((count - 1).sum() * min(stride, width) + between + width)
    # A member of a group takes part only in the group's windows that lie within the member's run.
    starts = np.repeat(first, count) + ramps(count) * stride
    reached = offsets(np.minimum(np.diff(starts), width))
    low, high = np.searchsorted(starts, by_run(planner.index, planner.design, split))
    low, high = low[low < high], high[low < high]
    return int((reached[high - 1] - reached[low] + width).sum())
