"""The scores of predicted quantities. Each is a ratio of two sums, which grow a part of the windows at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.scoring.tasks.task import Scores

# For each score, the sum above and the sum below the line. docs/scoring.md gives the formulas.
OF_POINTS = {
    "mae": ("absolute", "cells"),
    "rmse": ("squared", "cells"),
    "smape": ("relative to both", "cells"),
    "wape": ("absolute", "actual"),
    "mase": ("scaled absolute", "scalable"),
    "rmsse": ("scaled squared", "scalable"),
    "mse": ("squared", "cells"),
    "bias": ("error", "cells"),
    "mape": ("relative", "nonzero"),
}
OF_QUANTILES = {"wql": ("loss", "actual"), "sql": ("scaled loss", "scalable"), "coverage": ("covered", "cells")}
NEED_HISTORY = ("mase", "rmsse", "sql")
_RATIOS, _ROOTS = OF_POINTS | OF_QUANTILES, ("rmse", "rmsse")


@dataclass(frozen=True)
class Truth:
    """Some windows in the units of the scores. Rows come last, since NumPy is slow along a short last axis."""

    actual: Array  # (windows, columns, rows)
    scored: Array  # the same
    # (windows, columns, 1): 1 over the series' mean absolute and mean squared change; 0 where that is 0 or unknown
    per_absolute: Array
    per_squared: Array

    @cached_property
    def all_scored(self) -> bool:
        """Whether no cell is left out."""
        return bool(self.scored.all())

    def counted(self, cells: Array) -> Array:
        """Return the cells with 0 for those that are not scored."""
        if self.all_scored:
            return cells
        return np.where(self.scored, cells, 0)

    @cached_property
    def size(self) -> Array:
        """The absolute actual values."""
        return self.counted(np.abs(self.actual))

    @cached_property
    def cells(self) -> Array:
        """1 for each cell that is scored."""
        if self.all_scored:
            return np.broadcast_to(1.0, self.scored.shape)
        return self.scored.astype(np.float64)


class _Terms:
    """What each cell adds to each sum, for one model and some windows. Only those that are asked for are computed."""

    def __init__(self, truth: Truth, point: Array | None, quantiles: Array | None, levels: Sequence[float]) -> None:
        self._truth, self._point, self._quantiles, self._levels = truth, point, quantiles, np.array(levels)

    @cached_property
    def _error(self) -> Array:
        return self._truth.counted(self._point - self._truth.actual)

    @cached_property
    def _absolute(self) -> Array:
        return np.abs(self._error)

    @cached_property
    def _squared(self) -> Array:
        return np.square(self._error)

    def _relative(self) -> Array:
        size = self._truth.size
        return np.divide(self._absolute, size, out=np.zeros_like(size), where=size > 0)

    def _relative_to_both(self) -> Array:
        both = np.abs(cast(Array, self._point)) + self._truth.size
        # Where both are 0, or NaN in a cell that is not scored, the error is 0.
        np.fmax(both, np.finfo(np.float64).tiny, out=both)
        return np.divide(self._absolute, both, out=both)

    @cached_property
    def _loss(self) -> Array:
        over = self._truth.actual[..., None] - self._quantiles
        return self._truth.counted(2 * np.abs(over * ((over <= 0) - self._levels)).mean(axis=3))

    def of(self, name: str) -> tuple[Array, Array | None] | None:
        """Return a sum's cells and any factor that is the same for all rows, or None if the model has no such sum."""
        truth, point, quantiles = self._truth, self._point, self._quantiles
        terms = {
            "cells": lambda: (truth.cells, None),
            "scalable": lambda: (truth.cells, truth.per_absolute > 0),
            "actual": lambda: (truth.size, None),
            "nonzero": lambda: (truth.size > 0, None),
        }
        if point is not None:
            terms |= {
                "error": lambda: (self._error, None),
                "absolute": lambda: (self._absolute, None),
                "squared": lambda: (self._squared, None),
                "scaled absolute": lambda: (self._absolute, truth.per_absolute),
                "scaled squared": lambda: (self._squared, truth.per_squared),
                "relative": lambda: (self._relative(), None),
                "relative to both": lambda: (self._relative_to_both(), np.full((1, 1, 1), 2)),
            }
        if quantiles is not None:
            terms |= {
                "loss": lambda: (self._loss, None),
                "scaled loss": lambda: (self._loss, truth.per_absolute),
                "covered": lambda: (
                    truth.scored & (quantiles[..., 0] <= truth.actual) & (truth.actual <= quantiles[..., -1]),
                    None,
                ),
            }
        return terms[name]() if name in terms else None


class Sums:
    """One model's sums, by column and by each further grouping. It is a ``Tally``."""

    def __init__(self, metrics: Sequence[str], sizes: Mapping[str, int]) -> None:
        """``sizes`` gives the number of groups of each grouping."""
        self._metrics, self._sizes = metrics, sizes
        self._names = list(dict.fromkeys(["cells", *(name for metric in metrics for name in _RATIOS[metric])]))
        self._sums: dict[str, Arrays] = {by: {} for by in sizes}

    def of_part(
        self, truth: Truth, groups: Arrays, point: Array | None, quantiles: Array | None, levels: Sequence[float]
    ) -> dict[str, Arrays]:
        """Return what some windows add. ``point`` is shaped as the truth, and ``quantiles`` have one more axis."""
        terms, found = _Terms(truth, point, quantiles, levels), {by: Arrays() for by in self._sizes}
        totals: dict[int, tuple[Array, Array]] = {}
        for name in self._names:
            if (term := terms.of(name)) is None:
                continue
            cells, factor = term
            if id(cells) not in totals:  # Several sums weigh the same cells.
                totals[id(cells)] = cells, np.einsum("ijk->ij", cells, dtype=np.float64)
            summed = totals[id(cells)][1] * (1 if factor is None else factor[..., 0])
            for by, sums in found.items():
                if by == "column":
                    sums[name] = summed.sum(axis=0)
                elif by == "step":
                    sums[name] = (cells if factor is None else cells * factor).sum(axis=(0, 1), dtype=np.float64)
                else:
                    sums[name] = np.bincount(groups[by], summed.sum(axis=1), self._sizes[by])
        return found

    def add(self, more: dict[str, Arrays]) -> None:
        """Add what ``of_part`` returned."""
        for by, sums in self._sums.items():
            sums |= {name: sums.get(name, 0) + found for name, found in more[by].items()}

    @property
    def finite(self) -> bool:
        """Whether no sum has overflowed or met a NaN."""
        return all(np.isfinite(sums).all() for sums in self._sums["column"].values())

    @property
    def cells(self) -> int:
        """How many cells were scored."""
        return int(np.sum(self._sums["column"].get("cells", 0)))

    def scores(self) -> Scores:
        return self._ratios({name: sums.sum(keepdims=True) for name, sums in self._sums["column"].items()})[0]

    def within(self, grouping: str) -> dict[int, Scores]:
        sums = self._sums[grouping]
        # A step or a column is listed even where none of its cells was observed.
        listed = np.flatnonzero((sums["cells"] > 0) | (grouping in ("step", "column")))
        return dict(zip(listed.tolist(), self._ratios({name: own[listed] for name, own in sums.items()}), strict=True))

    def without(self, grouping: str) -> list[Scores]:
        sums = self._sums[grouping]
        return self._ratios({name: (own.sum() - own)[sums["cells"] > 0] for name, own in sums.items()})

    def _ratios(self, sums: Arrays) -> list[Scores]:
        columns = []
        for metric in self._metrics:
            above, below = _RATIOS[metric]
            with np.errstate(invalid="ignore", divide="ignore"):
                ratio = sums.get(above, np.nan) / sums[below]
                if metric in _ROOTS:
                    ratio = np.sqrt(ratio)
            columns.append(np.where(np.isfinite(ratio), ratio.astype(object), np.array(None)))
        return [dict(zip(self._metrics, row, strict=True)) for row in zip(*columns, strict=True)]
