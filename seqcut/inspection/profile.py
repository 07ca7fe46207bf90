"""Reducing the first series to the means of a few bins, for the chart that ``inspect`` prints in the terminal."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array, first_series_rows, sample
from seqcut.load.opened import OpenedDataset

_COLUMNS = 8
_SAMPLED_ROWS = 1 << 16


def of_rows(values: Array, rows: int, names: Sequence[str], bins: int) -> dict[str, Array]:
    """Return the means in up to ``bins`` bins, by name, for the first few columns of ``values``.

    The bins cover the first ``rows`` rows, of which a sample is read. A bin that has no value is NaN.
    """
    cells = values[sample(rows, _SAMPLED_ROWS), : min(len(names), _COLUMNS)].astype(np.float64)
    firsts = np.unique(np.arange(bins) * len(cells) // bins)
    with np.errstate(invalid="ignore", over="ignore"):
        means = np.add.reduceat(np.nan_to_num(cells), firsts) / np.add.reduceat(~np.isnan(cells), firsts, dtype=int)
    return dict(zip(names, means.T, strict=False))


def of_dataset(opened: OpenedDataset, bins: int) -> dict[str, Array]:
    """Return the bin means of a dataset's first series in original units, or nothing if its rows are not local."""
    if opened.folder.remote or not opened.has_rows:
        return {}
    rows = opened.real("inspect")
    firsts = opened.planner("inspect").index.series.first_row
    count = first_series_rows(firsts, len(rows["features"]))
    return of_rows(rows["features"], count, opened.manifest.columns.features, bins)
