"""What the tasks share that predict quantities: forecasting, imputation and regression."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import threads as running
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.notices import progress
from seqcut.recipe.scaler import Units, shortest_inverse
from seqcut.scoring import errors
from seqcut.scoring.errors import Sums, Truth
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.task import Actuals, Model, Tallied, Task
from seqcut.scoring.windows import Part

_FAR_NEARER = 3


class QuantityTask(Task):
    """A task whose scores are errors."""

    metrics: tuple[str, ...] = tuple(errors.OF_POINTS)

    def written(self, actuals: Actuals, values: Array) -> Array:
        return shortest_inverse(values if values.dtype.kind == "f" else values.astype(np.float64), actuals.units)

    def check_scaled(self, predicted: Array, name: str) -> None:
        actuals = self.actuals(next(self.windows.parts()))
        own, known, counted = predicted[actuals.part.place], actuals.real, actuals.scored
        if not counted.any() and actuals.shown:  # With no actual values, the last inputs stand in for them.
            known, counted = (actuals.shown_in or actuals.units).back(actuals.shown().swapaxes(1, 2)[:, -1:]), ~counted
        with np.errstate(over="ignore", invalid="ignore"):
            own = own.mean(axis=3) if own.ndim == 4 else own
            as_scaled, as_original = (
                np.nansum(np.abs(each - known)[counted]) for each in (actuals.units.back(own), own)
            )
        if as_original < as_scaled / _FAR_NEARER:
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

    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        has_quantiles = any(own[0].levels for own in models.values())
        metrics = asked.chosen([*self.metrics, *(errors.OF_QUANTILES if has_quantiles else ())])
        sizes = {"column": len(self.columns)} | {by: len(grouping.names) for by, grouping in groupings.items()}
        if asked.by == "step" or asked.plot:
            sizes["step"] = self.length
        computed = list(dict.fromkeys([*metrics, "mae"])) if asked.plot else metrics
        sums = {name: Sums(computed, sizes) for name in models}
        for number, fold in enumerate(folds):
            own = {name: each[number] for name, each in models.items()}
            if set(metrics) & set(errors.NEED_HISTORY):
                changes = fold.changes(asked)
            else:
                changes = None
            before = [each.cells for each in sums.values()]
            _Adding(fold, number, own, groupings, asked.scaled, changes).add_to(sums)
            if before == [each.cells for each in sums.values()]:
                message = (
                    f"no cell of {asked.split} in {fold.opened.folder.name} can be scored, since none was observed"
                )
                raise SeqcutError(message, "choose another --split")
        for name, found in sums.items():
            _check(name, found)
        return Tallied(sums, metrics, {})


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


def converted(predicted: Array, real: bool, actuals: Actuals, scaled: bool) -> Array:
    """Return (windows, rows, columns) as (windows, columns, rows), in original units or else ``scaled``."""
    if predicted.ndim == 4:
        return np.stack([converted(level, real, actuals, scaled) for level in np.moveaxis(predicted, 3, 0)], axis=3)
    if real and scaled:
        predicted = actuals.units.forth(predicted)
    elif not real and not scaled:
        predicted = original(predicted, actuals.units, actuals.values.dtype)
    return np.ascontiguousarray(predicted.swapaxes(1, 2), np.float64)


class _Adding:
    """Adds up the errors of all models on one fold."""

    def __init__(
        self,
        task: QuantityTask,
        number: int,
        models: dict[str, Model],
        groupings: dict[str, Grouping],
        scaled: bool,
        changes: Callable[[Actuals], tuple[Array, Array]] | None,
    ) -> None:
        self._task, self._number, self._models = task, number, models
        self._groupings, self._scaled, self._changes = groupings, scaled, changes

    def add_to(self, sums: dict[str, Sums]) -> None:
        windows = self._task.windows
        with running.threads(None) as executor:
            for stop, found in executor.map(partial(self._of_part, sums), windows.parts()):
                progress("scoring", stop, windows.count)
                for name, more in found.items():
                    sums[name].add(more)

    def _of_part(self, sums: dict[str, Sums], part: Part) -> tuple[int, dict[str, dict[str, Arrays]]]:
        actuals, found = self._task.actuals(part), {}
        groups = {by: grouping.of(self._number, part) for by, grouping in self._groupings.items()}
        unknown = np.zeros((len(part.rows), len(self._task.columns), 1))
        with np.errstate(over="ignore", invalid="ignore"):
            actual = converted(
                actuals.values if self._scaled else actuals.real, not self._scaled, actuals, self._scaled
            )
            changes = self._changes(actuals) if self._changes else (unknown, unknown)
            truth = Truth(actual, actuals.scored.swapaxes(1, 2), *changes)
            for name, model in self._models.items():
                point, quantiles = (
                    None if predict is None else converted(predict(actuals), model.real, actuals, self._scaled)
                    for predict in (model.point, model.quantiles)
                )
                found[name] = sums[name].of_part(truth, groups, point, quantiles, model.levels)
        return part.place.stop, found
