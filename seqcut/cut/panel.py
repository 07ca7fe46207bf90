"""The rows of a panel in the order of time, so that a window of all series is one stretch of memory."""

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.lazy import LazyArray

_BY_SERIES = ("features", "features_mask", "targets", "targets_mask")


def with_panel_arrays(arrays: dict[str, LazyArray], series: int) -> dict[str, LazyArray]:
    """Return the arrays of ``rows/`` with a twin of shape (times, series, columns) for each that a window shows."""
    twins = {
        f"panel_{name}": arrays.get(f"panel_{name}") or _by_time(arrays[name], series)
        for name in _BY_SERIES
        if name in arrays
    }
    return {name: array for name, array in arrays.items() if not name.startswith("panel_")} | twins


def _by_time(array: LazyArray, series: int) -> LazyArray:
    times = len(array) // series

    def block(ticks: slice) -> Array:
        rows = np.arange(*ticks.indices(times))[:, None] + times * np.arange(series)
        return array[rows.reshape(-1)].reshape(-1, series, array.shape[1])

    return LazyArray((times, series, array.shape[1]), array.dtype, block, series * array.width)
