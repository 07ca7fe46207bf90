"""Combining the rows of a bin into one."""

import numpy as np

from seqcut.core.arrays import Array


def combined(values: Array, firsts: Array, how: str) -> Array:
    """Return ``how`` of the observed cells of each bin, or NaN where it has none. The bins begin at ``firsts``."""
    observed = ~np.isnan(values)
    if how in ("min", "max"):
        return (np.fmin if how == "min" else np.fmax).reduceat(values, firsts)
    counts = np.add.reduceat(observed, firsts, dtype=np.int64)
    if how in ("first", "last"):
        rows = np.where(observed, np.arange(len(values))[:, None], len(values) - 1 if how == "first" else 0)
        found = np.take_along_axis(values, (np.minimum if how == "first" else np.maximum).reduceat(rows, firsts), 0)
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            found = np.add.reduceat(np.where(observed, values, 0), firsts) / (counts if how == "mean" else 1)
    return np.where(counts > 0, found, np.nan)
