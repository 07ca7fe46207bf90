"""What the tasks share that predict quantities: forecasting, imputation and regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import threads
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice, progress
from seqcut.recipe.scaler import Units, shortest_inverse
from seqcut.scoring import errors
from seqcut.scoring.errors import Sums, Truth
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import Levels, ScoreOptions
from seqcut.scoring.tasks.task import Actuals, Model, Tallied, Task
from seqcut.scoring.unit_check import look_original
from seqcut.scoring.windows import Part


class QuantityTask(Task):
    """A task whose scores are errors."""

    metrics: tuple[str, ...] = tuple(errors.OF_POINTS)

    def written(self, actuals: Actuals, values: Array) -> Array:
        return shortest_inverse(values if values.dtype.kind == "f" else values.astype(np.float64), actuals.units)

    def check_scaled(self, predicted: Array, levels: Levels, name: str) -> None:
        parts = list(self.windows.parts())
        sampled = [self.actuals(parts[number]) for number in {0, len(parts) // 2, len(parts) - 1}]
        ranges = self.opened.manifest.facts.recipe.get("ranges") or {}
        bounds = np.array([ranges.get(column, [np.nan, np.nan]) for column in self.columns], np.float64).T
        if look_original(predicted, levels, sampled, bounds):
            raise SeqcutError(
                f"{name} lies far nearer to the data if it is in original units, and predictions are expected scaled",
                add(units="original").when("it is"),
                add(units="scaled").when("it is not"),
            )

    def by_series(self, found: Array, count: int) -> Array:
        """Return the predictions for ``count`` windows as (windows, rows, columns), with a panel's series apart."""
        series, width = self.windows.panel_width, len(self.columns)
        return found.reshape(count, -1, series, width).swapaxes(1, 2).reshape(count * series, -1, width)

    @staticmethod
    def baseline(predict: Callable[[Array], Array]) -> Model:
        """Return the model of a function from what a baseline is shown to (windows, columns, rows)."""

        def point(actuals: Actuals) -> Array:
            assert actuals.shown
            return original(predict(actuals.shown()).swapaxes(1, 2), actuals.shown_in or actuals.units, np.float64)

        return Model(point, real=True)

    def changes(self, asked: ScoreOptions) -> Callable[[Actuals], tuple[Array, Array]] | None:
        """Return the function that gives the last two fields of a ``Truth``, if the task has a history."""
        return None

    def weights(self, asked: ScoreOptions) -> Array | None:
        """Return the weight of each series' scaled errors, if they are to be weighed."""
        return None

    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        levels = [own[0].levels for own in models.values() if own[0].levels]
        percents = sorted({percent for own in levels for percent in errors.intervals(own)}, key=float)
        of_intervals = [f"{metric}_{percent}" for percent in percents for metric in ("coverage", "width")]
        metrics = asked.chosen([*self.metrics, *(errors.OF_QUANTILES if levels else ()), *of_intervals])
        # Lines are ranked and drawn by these, whatever is printed.
        needed = [name for name in ("mae", "mase") if name in self.metrics and (asked.worst or asked.plot)]
        computed, shared = list(dict.fromkeys(metrics + needed)), _shared_levels(levels)
        sums = {name: Sums(computed, {by: own.shape for by, own in groupings.items()}) for name in models}
        for number, fold in enumerate(folds):
            own = {name: each[number] for name, each in models.items()}
            if set(computed) & set(errors.NEED_HISTORY):
                changes = fold.changes(asked)
            else:
                changes = None
            before = [each.cells for each in sums.values()]
            groups = {by: grouping.numbers[number] for by, grouping in groupings.items()}
            _Adding(fold, own, groups, asked.scaled, changes, fold.weights(asked), shared).add_to(sums)
            if before == [each.cells for each in sums.values()]:
                message = (
                    f"no cell of {asked.split} in {fold.opened.folder.name} can be scored, since none was observed"
                )
                raise SeqcutError(message, "choose another --split")
        for name, found in sums.items():
            _check(name, found)
        return Tallied(sums, metrics, {})


def _shared_levels(levels: list[Levels]) -> Levels:
    """Return the levels that all models with quantiles have. Only on those do their scores compare."""
    shared = tuple(sorted(set.intersection(*map(set, levels)))) if levels else ()
    if len(set(levels)) > 1 and shared:
        notice(f"wql, sql and coverage use the quantile levels that all models have: {', '.join(map(str, shared))}")
    elif len(set(levels)) > 1:
        notice("the models share no quantile level, so their wql, sql and coverage do not compare")
    return shared


def _check(name: str, found: Sums) -> None:
    if not found.finite:
        hint = "predictions are expected scaled, as y is; add --units original if they are in original units"
        raise SeqcutError(f"the errors of {name} are too large to add up", hint)


def original(scaled: Array, units: Units, stored: Any) -> Array:
    """Return (windows, rows, columns) in original units. A 0 that was rounded to ``stored`` is 0 again."""
    zero = units.forth(np.zeros(len(units.logged))).astype(stored)
    values = units.back(scaled)
    values[np.broadcast_to(scaled.astype(stored, copy=False) == zero, values.shape)] = 0
    return values


def in_original_units(model: Model, actuals: Actuals) -> Array:
    """Return a model's point predictions for some windows, shaped as their actual values."""
    if model.point is None:
        raise SeqcutError("these predictions have quantiles, but no median", "add the level 0.5, or a point forecast")
    predicted = converted(model.point(actuals), model.real, actuals, scaled=False).swapaxes(1, 2)
    return np.broadcast_to(predicted, actuals.real.shape)


def converted(predicted: Array, real: bool, actuals: Actuals, scaled: bool) -> Array:
    """Return (windows, rows, columns) as (windows, columns, rows), in original units or else ``scaled``."""
    if predicted.ndim == 4:
        return np.stack([converted(level, real, actuals, scaled) for level in np.moveaxis(predicted, 3, 0)], axis=3)
    if real and scaled:
        # The actual values were rounded so too, and a true prediction has to equal them.
        predicted = actuals.units.forth(predicted).astype(actuals.values.dtype)
    elif not real and not scaled:
        predicted = original(predicted, actuals.units, actuals.values.dtype)
    return np.ascontiguousarray(predicted.swapaxes(1, 2), np.float64)


@dataclass(frozen=True)
class _Adding:
    """Adds up the errors of all models on one fold."""

    task: QuantityTask
    models: dict[str, Model]
    groups: Arrays  # for each grouping, the group of each window
    scaled: bool
    changes: Callable[[Actuals], tuple[Array, Array]] | None
    weights: Array | None  # by series
    shared_levels: Levels

    def add_to(self, sums: dict[str, Sums]) -> None:
        windows = self.task.windows
        with threads.threads(None) as executor:
            for stop, found in executor.map(partial(self._of_part, sums), windows.parts()):
                progress("scoring", stop, windows.count)
                for name, more in found.items():
                    sums[name].add(more)

    def _of_part(self, sums: dict[str, Sums], part: Part) -> tuple[int, dict[str, dict[str, Arrays]]]:
        actuals, found = self.task.actuals(part), {}
        groups = {by: numbers[part.place] for by, numbers in self.groups.items()}
        unknown = np.zeros((len(part.rows), len(self.task.columns), 1))
        weight = 1 if self.weights is None else self.weights[part.series, None, None]
        with np.errstate(over="ignore", invalid="ignore"):
            actual = converted(actuals.values if self.scaled else actuals.real, not self.scaled, actuals, self.scaled)
            per_absolute, per_squared = self.changes(actuals) if self.changes else (unknown, unknown)
            truth = Truth(actual, actuals.scored.swapaxes(1, 2), per_absolute, per_squared, weight, self.shared_levels)
            for name, model in self.models.items():
                point, quantiles = (
                    None if predict is None else converted(predict(actuals), model.real, actuals, self.scaled)
                    for predict in (model.point, model.quantiles)
                )
                found[name] = sums[name].of_part(truth, groups, point, quantiles, model.levels)
        return part.place.stop, found
