"""The center and scale of each kind of scaler."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array, Arrays, offsets
from seqcut.prepare.fit.training import Training
from seqcut.prepare.table import passes
from seqcut.prepare.table.sorting import sort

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


def _ranked(training: Training, ranks: Array) -> Array:
    """Return the observed cells of one column that have these ranks, in the order of their groups and values."""

    def observed(block: slice) -> Arrays:
        group, (cells,) = training.block(block)
        given = ~np.isnan(cells)
        # Adding 0 leaves no -0.0, whose place among the zeros would depend on the way of sorting.
        return ({"group": group[given]} if training.groups > 1 else {}) | {"cell": cells[given] + 0}

    table = passes.gathered(observed, training.table.blocks())
    if training.groups == 1 and isinstance(table["cell"], np.ndarray):
        table["cell"].partition(ranks.reshape(-1))
        return table["cell"][ranks]
    return sort(table, list(table))["cell"].take(ranks, mode="clip")


def _quartiles(training: Training, sizes: Array) -> Array:
    """Return the quartiles of one column as (3, groups), given how many cells each group has."""
    if not sizes.any():
        return np.full((3, training.groups), np.nan)
    below, weight = np.divmod(np.array([[0.25], [0.5], [0.75]]) * (sizes - 1), 1)
    rank = offsets(sizes)[:-1] + below.astype(int)
    low, high = _ranked(training, np.stack([rank, rank + (weight > 0)]))
    between = low + (high - low) * weight
    if training.groups == 1:  # It rounds as np.percentile does, which scikit-learn calls.
        between = np.where(weight < 0.5, between, high - (high - low) * (1 - weight))
    return np.where(sizes > 0, between, np.nan)


def _robust(training: Training) -> tuple[Array, Array]:
    sizes = training.reduce((np.add, lambda _, cells: ~np.isnan(cells)))[0].astype(np.int64)
    columns = (replace(training, places=[p]) for p in training.places)
    low, median, high = np.stack(list(map(_quartiles, columns, sizes.T)), axis=2)
    return median, high - low


def _none(training: Training) -> tuple[Array, Array]:
    shape = training.groups, len(training.places)
    return np.zeros(shape), np.ones(shape)


_SCALERS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs, "none": _none}


def statistics(training: Training, kind: str) -> tuple[Array, Array]:
    """Return centers and scales, each (groups, columns). They are NaN where there is no value to fit on."""
    with np.errstate(all="ignore"):
        center, scale = (_SCALERS[kind] if training.places else _none)(training)
    return center, scale if kind == "standard" else np.where(scale < 10 * _EPSILON, 1, scale)
