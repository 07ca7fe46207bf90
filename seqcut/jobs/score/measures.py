"""The scores, as ratios of sums that grow a block of windows at a time. docs/scoring.md defines them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seqcut.core.arrays import Array, Arrays

# Each score is one sum over another, and some are then the root of that.
POINT = {
    "mae": ("absolute", "cells"),
    "rmse": ("squared", "cells"),
    "smape": ("relative", "cells"),
    "wape": ("absolute", "actual"),
    "mase": ("scaled absolute", "scalable"),
    "rmsse": ("scaled squared", "scalable"),
}
QUANTILE = {"wql": ("loss", "actual"), "sql": ("scaled loss", "scalable"), "coverage": ("covered", "cells")}
_ROOTS = ("rmse", "rmsse")
_LARGEST_CONFUSION = 1000


class Truth(NamedTuple):
    """Some windows in original units."""

    actual: Array  # (windows, T, H); 0 where it is not scored
    scored: Array  # the same
    series: Array  # (windows,)
    # (windows, T, 1): 1 over the series' mean absolute and mean squared change; 0 where that is 0 or unknown
    per_absolute: Array
    per_squared: Array


class Sums:
    """One model's sums: by column, and by step or series if ``sizes`` lists those too."""

    def __init__(self, sizes: dict[str, int], levels: Sequence[float]) -> None:
        self._sizes, self._levels = sizes, np.array(levels)
        self._sums: dict[str, Arrays] = {by: {} for by in sizes}

    def add(self, truth: Truth, point: Array | None, quantiles: Array | None = None) -> None:
        """``point`` is (windows, T, H), and ``quantiles`` (windows, T, H, Q)."""
        size, scalable = np.abs(truth.actual), truth.per_absolute > 0
        self._add(truth, truth.scored, {"cells": 1, "scalable": scalable})
        self._add(truth, size, {"actual": 1})
        if point is not None:
            absolute, both = np.where(truth.scored, np.abs(truth.actual - point), 0), size + np.abs(point)
            self._add(truth, absolute, {"absolute": 1, "scaled absolute": truth.per_absolute})
            self._add(truth, np.square(absolute), {"squared": 1, "scaled squared": truth.per_squared})
            self._add(truth, np.divide(absolute, both, out=np.zeros_like(both), where=both > 0), {"relative": 2})
        if quantiles is not None:
            over = truth.actual[..., None] - quantiles
            loss = 2 * np.abs(over * ((over <= 0) - self._levels)).mean(axis=3)
            self._add(truth, np.where(truth.scored, loss, 0), {"loss": 1, "scaled loss": truth.per_absolute})
            self._add(truth, truth.scored & (over[..., 0] >= 0) & (over[..., -1] <= 0), {"covered": 1})

    def _add(self, truth: Truth, cells: Array, factors: dict[str, Array | int]) -> None:
        """Add the cells to each named sum, times its factor, which is the same for all steps."""
        summed = cells.sum(axis=2, keepdims=True, dtype=np.float64)
        for name, factor in factors.items():
            for by, sums in self._sums.items():
                if by == "series":
                    found = np.bincount(truth.series, (summed * factor).sum(axis=(1, 2)), self._sizes[by])
                else:
                    found = (cells * factor).sum(axis=(0, 1)) if by == "step" else (summed * factor).sum(axis=(0, 2))
                sums[name] = sums.get(name, 0) + found

    @property
    def finite(self) -> bool:
        return all(np.isfinite(sums).all() for sums in self._sums["column"].values())

    def cells(self, by: str) -> Array:
        """How many were scored in each group."""
        return self._sums[by]["cells"]

    def scores(self, keys: Sequence[str], by: str | None = None) -> list[dict[str, float | None]]:
        """For each group; without ``by``, for the one group of all."""
        sums = self._sums[by] if by else {name: s.sum(keepdims=True) for name, s in self._sums["column"].items()}
        columns = []
        for key in keys:
            over, under = (POINT | QUANTILE)[key]
            with np.errstate(invalid="ignore", divide="ignore"):
                ratio = sums.get(over, np.nan) / sums[under]
            ratio = np.sqrt(ratio) if key in _ROOTS else ratio
            columns.append(np.where(np.isfinite(ratio), ratio.astype(object), np.array(None)))
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def of_classes(pairs: Counter[tuple[int, int]], names: Sequence[str] | None) -> dict[str, Any]:
    """From the counts of (actual, predicted). ``confusion`` has a row for each of the actual ``classes``."""
    labels, places = np.unique(np.array([*pairs, *((n, n) for n in range(len(names or ())))]), return_inverse=True)
    (actual, predicted), counts = places.reshape(-1, 2)[: len(pairs)].T, np.array(list(pairs.values()))
    right, held, said = (
        np.bincount(which, weights, len(labels))
        for which, weights in ((actual, counts * (actual == predicted)), (actual, counts), (predicted, counts))
    )
    confusion = np.zeros((len(labels),) * 2, int) if len(labels) <= _LARGEST_CONFUSION else None
    if confusion is not None:
        confusion[actual, predicted] = counts
    return {
        "accuracy": float(right.sum() / held.sum()),
        "balanced_accuracy": float((right[held > 0] / held[held > 0]).mean()),
        "macro_f1": float((2 * right[held + said > 0] / (held + said)[held + said > 0]).mean()),
        "classes": list(names or labels.tolist()),
        "confusion": None if confusion is None else confusion.tolist(),
    }
