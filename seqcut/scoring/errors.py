"""The error metrics of predicted quantities.

Each metric is a ratio of two sums, or the root of one, so the sums can be accumulated a part of the windows at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.scoring.tallies import Scores

# For each metric, the sums that are its numerator and its denominator. docs/scoring.md gives the formulas.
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
QUANTILE_METRICS = {"wql": ("loss", "actual"), "sql": ("scaled loss", "scalable"), "coverage": ("covered", "cells")}
NEED_HISTORY = ("mase", "rmsse", "sql")
_ROOTS = ("rmse", "rmsse")


def intervals(levels: Sequence[float]) -> dict[str, tuple[int, int]]:
    """Return the central intervals that some quantile levels bound, by percentage, as the indices of both ends.

    For example, the levels (0.1, 0.5, 0.9) give ``{"80": (0, 2)}``.
    """
    places = {round(level, 6): place for place, level in enumerate(levels)}
    lows = sorted((level for level in places if level < 0.5 and round(1 - level, 6) in places), reverse=True)
    return {f"{100 - 200 * level:g}": (places[level], places[round(1 - level, 6)]) for level in lows}


def _ratio(metric: str) -> tuple[str, str]:
    """Return the names of a metric's numerator and denominator. One such as width_80 is a mean over the cells."""
    return (OF_POINTS | QUANTILE_METRICS).get(metric, (metric, "cells"))


@dataclass(frozen=True)
class Truth:
    """The actual values of some windows in the units of the scores, with all else that every model's errors need.

    Rows come last, since NumPy is slow along a short last axis.
    """

    actual: Array  # (windows, columns, rows)
    scored: Array  # in the same shape: whether each cell counts
    # 1 over the series' mean absolute and mean squared change, or 0 if it has none. Both are (windows, columns, 1), or
    # (windows, columns, rows) for cumulative sums.
    per_absolute: Array
    per_squared: Array
    weight: Array | float = 1  # (windows, 1, 1): the weight of each window's scaled errors
    shared_levels: Sequence[float] = ()  # the quantile levels on which all models are compared

    @cached_property
    def all_scored(self) -> bool:
        """Whether no cell is left out."""
        return bool(self.scored.all())

    def masked(self, cells: Array) -> Array:
        """Return the cells with 0 for those that are not scored."""
        if self.all_scored:
            return cells
        return np.where(self.scored, cells, 0)

    @cached_property
    def magnitude(self) -> Array:
        """The absolute actual values, with 0 for the cells that are not scored."""
        return self.masked(np.abs(self.actual))

    @cached_property
    def cells(self) -> Array:
        """1 for each cell that is scored."""
        if self.all_scored:
            return np.broadcast_to(1.0, self.scored.shape)
        return self.scored.astype(np.float64)


class _Terms:
    """What each cell adds to each sum, for one model and some windows. A term is computed only when it is needed."""

    def __init__(self, truth: Truth, point: Array | None, quantiles: Array | None, levels: Sequence[float]) -> None:
        self._truth = truth
        self._point = point
        self._quantiles = quantiles
        self._levels = levels
        # The indices of the levels on which this model is compared with the others.
        self._shared = [levels.index(level) for level in truth.shared_levels or levels] if levels else []

    @cached_property
    def _error(self) -> Array:
        return self._truth.masked(self._point - self._truth.actual)

    @cached_property
    def _absolute(self) -> Array:
        return np.abs(self._error)

    @cached_property
    def _squared(self) -> Array:
        return np.square(self._error)

    def _relative(self) -> Array:
        """Return the terms of MAPE: the absolute error over the absolute actual value, or 0 where that is 0."""
        magnitude = self._truth.magnitude
        return np.divide(self._absolute, magnitude, out=np.zeros_like(magnitude), where=magnitude > 0)

    def _relative_to_both(self) -> Array:
        """Return half the terms of sMAPE: the absolute error over the sum of absolute prediction and actual value."""
        both = np.abs(cast(Array, self._point)) + self._truth.magnitude
        # Where both are 0, or NaN in a cell that is not scored, the error is 0.
        np.fmax(both, np.finfo(np.float64).tiny, out=both)
        return np.divide(self._absolute, both, out=both)

    @cached_property
    def _loss(self) -> Array:
        """Twice the pinball loss of each cell, averaged over the shared levels."""
        over = self._truth.actual[..., None] - cast(Array, self._quantiles)[..., self._shared]
        return self._truth.masked(2 * np.abs(over * ((over <= 0) - np.take(self._levels, self._shared))).mean(axis=3))

    def _covered(self, low: int, high: int) -> tuple[Array, None]:
        """Return whether each actual value lies between the quantiles at two indices, and no factor."""
        actual, quantiles = self._truth.actual, cast(Array, self._quantiles)
        return self._truth.scored & (quantiles[..., low] <= actual) & (actual <= quantiles[..., high]), None

    def _width(self, low: int, high: int) -> tuple[Array, None]:
        """Return the distance between the quantiles at two indices, and no factor."""
        quantiles = cast(Array, self._quantiles)
        return self._truth.masked(quantiles[..., high] - quantiles[..., low]), None

    def for_sum(self, name: str) -> tuple[Array, Array | None] | None:
        """Return the terms of the sum ``name`` and any factor to multiply them by, or None if the model lacks it.

        A factor that is the same for all rows of a window can be applied after the rows are summed.
        """
        truth, point, quantiles = self._truth, self._point, self._quantiles
        terms: dict[str, Callable[[], tuple[Array, Array | None]]] = {
            "cells": lambda: (truth.cells, None),
            "scalable": lambda: (truth.cells, (truth.per_absolute > 0) * truth.weight),
            "actual": lambda: (truth.magnitude, None),
            "nonzero": lambda: (truth.magnitude > 0, None),
        }
        if point is not None:
            terms |= {
                "error": lambda: (self._error, None),
                "absolute": lambda: (self._absolute, None),
                "squared": lambda: (self._squared, None),
                "scaled absolute": lambda: (self._absolute, truth.per_absolute * truth.weight),
                "scaled squared": lambda: (self._squared, truth.per_squared * truth.weight),
                "relative": lambda: (self._relative(), None),
                "relative to both": lambda: (self._relative_to_both(), np.full((1, 1, 1), 2)),
            }
        if quantiles is not None:
            terms |= {
                "loss": lambda: (self._loss, None),
                "scaled loss": lambda: (self._loss, truth.per_absolute * truth.weight),
                "covered": lambda: self._covered(self._shared[0], self._shared[-1]),
            }
            for percent, ends in intervals(self._levels).items():
                terms |= {
                    f"coverage_{percent}": partial(self._covered, *ends),
                    f"width_{percent}": partial(self._width, *ends),
                }
        return terms[name]() if name in terms else None


def _by_line(cells: Array, groups: Array, shape: tuple[int, int, int]) -> Array:
    """Sum (windows, columns, rows) into the lines of a grouping.

    ``groups`` holds the group of each window, and ``shape`` is the ``Grouping.shape``.
    """
    if shape[0] == 1:
        return cells.sum(axis=(0, 1) if shape[1] == 1 else 0, dtype=np.float64).ravel()
    if cells.shape[1] > shape[1]:
        cells = cells.sum(axis=1, dtype=np.float64)
    width = shape[1] * shape[2]
    return np.bincount((groups[:, None] * width + np.arange(width)).ravel(), cells.ravel(), shape[0] * width)


class Sums:
    """The ``Tally`` of one model's errors: its running sums by column and by each further grouping."""

    def __init__(self, metrics: Sequence[str], shapes: Mapping[str, tuple[int, int, int]]) -> None:
        """``shapes`` gives the ``Grouping.shape`` of each grouping. The one called column must be among them."""
        self._metrics = metrics
        self._shapes = shapes
        self._names = list(dict.fromkeys(["cells", *(name for metric in metrics for name in _ratio(metric))]))
        self._sums: dict[str, Arrays] = {by: {} for by in shapes}

    def of_part(
        self, truth: Truth, groups: Arrays, point: Array | None, quantiles: Array | None, levels: Sequence[float]
    ) -> dict[str, Arrays]:
        """Return the sums of some windows, by grouping and by name, without adding them to the running sums.

        ``groups`` holds the group of each window in each grouping. ``point`` has the shape of ``truth.actual``, and
        ``quantiles`` has one more axis, for the ``levels``.
        """
        terms = _Terms(truth, point, quantiles, levels)
        sums = {by: Arrays() for by in self._shapes}
        window_totals: dict[int, tuple[Array, Array]] = {}
        for name in self._names:
            if (term := terms.for_sum(name)) is None:
                continue
            cells, factor = term
            if factor is not None and factor.shape[2] > 1:
                cells, factor = cells * factor, None
            if id(cells) not in window_totals:  # Several sums have the same terms and differ only in their factor.
                window_totals[id(cells)] = cells, np.einsum("ijk->ij", cells, dtype=np.float64)
            for by, shape in self._shapes.items():
                values = cells if shape[2] > 1 else window_totals[id(cells)][1][..., None]
                sums[by][name] = _by_line(values if factor is None else values * factor, groups[by], shape)
        return sums

    def add(self, more: dict[str, Arrays]) -> None:
        """Add what ``of_part`` returned."""
        for by, sums in self._sums.items():
            sums |= {name: sums.get(name, 0) + part_sums for name, part_sums in more[by].items()}

    @property
    def finite(self) -> bool:
        """Whether no sum has overflowed or met a NaN."""
        return all(np.isfinite(sums).all() for sums in self._sums["column"].values())

    @property
    def cells(self) -> int:
        """How many cells were scored."""
        return int(np.sum(self._sums["column"].get("cells", 0)))

    @property
    def are_mostly_zero(self) -> bool:
        """Whether most actual values are 0. That is known only if MAPE has been computed."""
        return bool(2 * np.sum(self._sums["column"].get("nonzero", self.cells)) < self.cells)

    def scores(self) -> Scores:
        return self._ratios({name: sums.sum(keepdims=True) for name, sums in self._sums["column"].items()})[0]

    def within(self, grouping: str) -> dict[int, Scores]:
        sums = self._sums[grouping]
        # A step or a column is listed even where none of its cells was observed.
        by_group = sums["cells"].reshape(self._shapes[grouping][0], -1)
        listed = np.flatnonzero(by_group.any(axis=1).repeat(by_group.shape[1]))
        return dict(
            zip(listed.tolist(), self._ratios({name: by_line[listed] for name, by_line in sums.items()}), strict=True)
        )

    def without(self, grouping: str) -> list[Scores]:
        sums = self._sums[grouping]
        return self._ratios({name: (by_group.sum() - by_group)[sums["cells"] > 0] for name, by_group in sums.items()})

    def values(self, grouping: str, metric: str) -> Array:
        """Return one metric for every line of a grouping, with NaN where it is undefined."""
        return _score(self._sums[grouping], metric)

    def sizes(self, grouping: str) -> Array:
        """Return the mean absolute actual value of every line of a grouping, or NaN. WAPE must have been computed."""
        cells = self._sums[grouping]["cells"]
        return self._sums[grouping]["actual"] / np.where(cells, cells, np.nan)

    def _ratios(self, sums: Arrays) -> list[Scores]:
        """Return the scores of each line that the sums have, with None for a score that is undefined."""
        scores = (_score(sums, metric) for metric in self._metrics)
        columns = [np.where(np.isnan(values), np.array(None), values.astype(object)) for values in scores]
        return [dict(zip(self._metrics, row, strict=True)) for row in zip(*columns, strict=True)]


def _score(sums: Arrays, metric: str) -> Array:
    """Return one metric for each line that the sums have, with NaN where it is undefined."""
    numerator, denominator = _ratio(metric)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = sums.get(numerator, np.nan) / sums[denominator]
        if metric in _ROOTS:
            ratio = np.sqrt(ratio)
    return np.where(np.isfinite(ratio), ratio, np.nan)
