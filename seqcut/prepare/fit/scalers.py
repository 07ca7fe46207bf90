"""The center and scale of each kind of scaler."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.prepare.fit.training import Training
from seqcut.prepare.table.sorting import sort
from seqcut.prepare.table.spill import collect

_EPSILON = np.finfo(np.float64).eps


def _extremes(training: Training) -> list[Array]:
    return training.reduce((np.fmin, lambda _, cells: cells), (np.fmax, lambda _, cells: cells))


def _minmax(training: Training) -> tuple[Array, Array]:
    low, high = _extremes(training)
    return low, high - low


def _maxabs(training: Training) -> tuple[Array, Array]:
    largest = np.abs(_extremes(training)).max(axis=0)
    return largest * 0, largest


def _standard(training: Training) -> tuple[Array, Array]:
    def observed(cells: Array) -> Array:
        return np.where(np.isnan(cells), 0, cells)

    count, total = training.reduce((np.add, lambda _, c: ~np.isnan(c)), (np.add, lambda _, c: observed(c)))
    mean = total / count

    def squares(group: Array, cells: Array) -> Array:
        return observed(cells - (mean[group] if training.by_series else mean).T) ** 2

    variance = training.reduce((np.add, squares))[0] / count
    # scikit-learn's bound on the variance that rounding alone gives a constant column.
    constant = variance <= count * _EPSILON * variance + (count * mean * _EPSILON) ** 2
    return mean, np.where(constant & np.isfinite(variance), 1, np.sqrt(variance))


def _quartiles(training: Training) -> Array:
    """Of one column, as ``(3, groups)``."""
    parts = ({"group": g[ok], "cell": c[0, ok]} for g, c in training.blocks() if (ok := ~np.isnan(c[0])).any())
    table = collect(parts if training.groups > 1 else ({"cell": part["cell"]} for part in parts))
    if not table:
        return np.full((3, training.groups), np.nan)
    if training.groups == 1:
        return np.percentile(table["cell"], [25, 50, 75], overwrite_input=True)[:, None]
    table = sort(table, ["group", "cell"])
    edges = np.searchsorted(table["group"], np.arange(training.groups + 1, dtype=table["group"].dtype))
    sizes = np.diff(edges)
    below, weight = np.divmod(np.array([[0.25], [0.5], [0.75]]) * (sizes - 1), 1)
    low, high = (table["cell"].take(edges[:-1] + below.astype(int) + up, mode="clip") for up in (0, weight > 0))
    return np.where(sizes > 0, low + (high - low) * weight, np.nan)


def _robust(training: Training) -> tuple[Array, Array]:
    columns = (replace(training, places=[p]) for p in training.places)
    low, median, high = np.stack(list(map(_quartiles, columns)), axis=2)
    return median, high - low


def _none(training: Training) -> tuple[Array, Array]:
    shape = training.groups, len(training.places)
    return np.zeros(shape), np.ones(shape)


_SCALERS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs, "none": _none}


def statistics(training: Training, kind: str) -> tuple[Array, Array]:
    """Centers and scales, ``(groups, columns)``; NaN where there is no value to fit on."""
    with np.errstate(all="ignore"):
        center, scale = (_SCALERS[kind] if training.places else _none)(training)
    return center, scale if kind == "standard" else np.where(scale < 10 * _EPSILON, 1, scale)
