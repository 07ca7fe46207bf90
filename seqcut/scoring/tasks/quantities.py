"""The common code of the tasks that predict quantities: forecasting, imputation and regression."""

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
    """A task that predicts numbers, and is scored by error metrics."""

    metrics: tuple[str, ...] = tuple(errors.OF_POINTS)

    def for_output(self, actuals: Actuals, values: Array) -> Array:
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

    def by_series(self, predicted: Array, count: int) -> Array:
        """Return the predictions for ``count`` windows as (windows, rows, columns).

        Each series of a panel becomes a separate window.
        """
        series = self.windows.panel_width
        width = len(self.columns)
        return predicted.reshape(count, -1, series, width).swapaxes(1, 2).reshape(count * series, -1, width)

    @staticmethod
    def baseline(predict: Callable[[Array], Array]) -> Model:
        """Wrap a function as a ``Model``. It maps ``Actuals.shown`` to scaled predictions (windows, columns, rows)."""

        def point(actuals: Actuals) -> Array:
            assert actuals.shown
            return unscale(predict(actuals.shown()).swapaxes(1, 2), actuals.shown_in or actuals.units, np.float64)

        return Model(point, real=True)

    def error_scales(self, asked: ScoreOptions) -> Callable[[Actuals], tuple[Array, Array]] | None:
        """Return a function that gives ``Truth.per_absolute`` and ``Truth.per_squared`` for some windows.

        MASE and its relatives multiply the errors by these. A task that has no history returns None.
        """
        return None

    def weights(self, asked: ScoreOptions) -> Array | None:
        """Return the weight of each series' scaled errors under ``--weight-by``, or None if all weigh the same."""
        return None

    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        levels = [by_fold[0].levels for by_fold in models.values() if by_fold[0].levels]
        metrics = asked.chosen(self._offered_metrics(levels))
        computed = list(dict.fromkeys(metrics + self._ranking_metrics(asked)))
        needs_history = not set(computed).isdisjoint(errors.NEED_HISTORY)
        shared_levels = _shared_levels(levels)
        shapes = {by: grouping.shape for by, grouping in groupings.items()}
        sums = {name: Sums(computed, shapes) for name in models}
        for number, fold in enumerate(folds):
            fold_errors = _FoldErrors(
                task=fold,
                models={name: by_fold[number] for name, by_fold in models.items()},
                groups={by: grouping.numbers[number] for by, grouping in groupings.items()},
                scaled=asked.scaled,
                error_scales=fold.error_scales(asked) if needs_history else None,
                weights=fold.weights(asked),
                shared_levels=shared_levels,
            )
            cells_before = _cell_counts(sums)
            fold_errors.add_to(sums)
            if _cell_counts(sums) == cells_before:
                message = (
                    f"no cell of {asked.split} in {fold.opened.folder.name} can be scored, since none was observed"
                )
                raise SeqcutError(message, "choose another --split")
        for name, model_sums in sums.items():
            _refuse_overflow(name, model_sums)
        return Tallied(sums, metrics, {})

    def _offered_metrics(self, levels: list[Levels]) -> list[str]:
        """Return all metrics that can be computed, given the ``levels`` of each model that has quantiles."""
        if not levels:
            return list(self.metrics)
        percents = sorted({percent for of_model in levels for percent in errors.intervals(of_model)}, key=float)
        of_intervals = [f"{metric}_{percent}" for percent in percents for metric in ("coverage", "width")]
        return [*self.metrics, *errors.QUANTILE_METRICS, *of_intervals]

    def _ranking_metrics(self, asked: ScoreOptions) -> list[str]:
        """Return the metrics that ``--worst`` ranks by and ``--plot`` draws, whichever metrics are printed."""
        if not (asked.worst or asked.plot):
            return []
        return [name for name in ("mae", "mase") if name in self.metrics]


def _cell_counts(sums: dict[str, Sums]) -> list[int]:
    """Return how many cells have been scored for each model."""
    return [model_sums.cells for model_sums in sums.values()]


def _shared_levels(levels: list[Levels]) -> Levels:
    """Return the levels that all models with quantiles have, since scores are comparable only on equal levels.

    A notice is given if the models differ in their levels.
    """
    shared = tuple(sorted(set.intersection(*map(set, levels)))) if levels else ()
    if len(set(levels)) > 1 and shared:
        notice(f"wql, sql and coverage use the quantile levels that all models have: {', '.join(map(str, shared))}")
    elif len(set(levels)) > 1:
        notice("the models share no quantile level, so their wql, sql and coverage do not compare")
    return shared


def _refuse_overflow(name: str, sums: Sums) -> None:
    if not sums.finite:
        hint = "predictions are expected scaled, as y is; add --units original if they are in original units"
        raise SeqcutError(f"the errors of {name} are too large to add up", hint)


def unscale(scaled: Array, units: Units, dtype: Any) -> Array:
    """Return scaled values (windows, rows, columns) in original units.

    A value that equals the scaled 0, once both are rounded to ``dtype``, becomes exactly 0.
    """
    zero = units.to_scaled(np.zeros(len(units.logged))).astype(dtype)
    values = units.to_original(scaled)
    values[np.broadcast_to(scaled.astype(dtype, copy=False) == zero, values.shape)] = 0
    return values


def in_original_units(model: Model, actuals: Actuals) -> Array:
    """Return a model's point predictions for some windows in original units, shaped as the actual values."""
    if model.point is None:
        raise SeqcutError("these predictions have quantiles, but no median", "add the level 0.5, or a point forecast")
    predicted = converted(model.point(actuals), model.real, actuals, scaled=False).swapaxes(1, 2)
    return np.broadcast_to(predicted, actuals.real.shape)


def converted(predicted: Array, real: bool, actuals: Actuals, scaled: bool) -> Array:
    """Return predictions (windows, rows, columns) as (windows, columns, rows), in the units of the scores.

    ``real`` says that the predictions are in original units, and ``scaled`` that the result is to be in scaled units.
    Any last axis of quantiles is kept.
    """
    if predicted.ndim == 4:
        return np.stack([converted(level, real, actuals, scaled) for level in np.moveaxis(predicted, 3, 0)], axis=3)
    if real and scaled:
        # The actual values were rounded to this type too, and a perfect prediction has to equal them.
        predicted = actuals.units.to_scaled(predicted).astype(actuals.values.dtype)
    elif not real and not scaled:
        predicted = unscale(predicted, actuals.units, actuals.values.dtype)
    return np.ascontiguousarray(predicted.swapaxes(1, 2), np.float64)


@dataclass(frozen=True)
class _FoldErrors:
    """The errors of all models on one fold, which ``add_to`` computes."""

    task: QuantityTask
    models: dict[str, Model]
    groups: Arrays  # for each grouping, the group of each window
    scaled: bool  # whether the errors are taken in scaled units
    error_scales: Callable[[Actuals], tuple[Array, Array]] | None
    weights: Array | None  # by series
    shared_levels: Levels

    def add_to(self, sums: dict[str, Sums]) -> None:
        """Add the errors of the fold's windows to each model's running sums."""
        windows = self.task.windows
        with threads.threads(None) as executor:
            for stop, by_model in executor.map(partial(self._of_part, sums), windows.parts()):
                progress("scoring", stop, windows.count)
                for name, part_sums in by_model.items():
                    sums[name].add(part_sums)

    def _of_part(self, sums: dict[str, Sums], part: Part) -> tuple[int, dict[str, dict[str, Arrays]]]:
        """Return the index at which a part of the windows stops, and each model's sums over that part."""
        actuals = self.task.actuals(part)
        by_model = {}
        groups = {by: numbers[part.place] for by, numbers in self.groups.items()}
        unknown = np.zeros((len(part.rows), len(self.task.columns), 1))
        weight = 1 if self.weights is None else self.weights[part.series, None, None]
        with np.errstate(over="ignore", invalid="ignore"):
            actual = converted(actuals.values if self.scaled else actuals.real, not self.scaled, actuals, self.scaled)
            per_absolute, per_squared = self.error_scales(actuals) if self.error_scales else (unknown, unknown)
            truth = Truth(actual, actuals.scored.swapaxes(1, 2), per_absolute, per_squared, weight, self.shared_levels)
            for name, model in self.models.items():
                point, quantiles = (
                    None if predict is None else converted(predict(actuals), model.real, actuals, self.scaled)
                    for predict in (model.point, model.quantiles)
                )
                by_model[name] = sums[name].of_part(truth, groups, point, quantiles, model.levels)
        return part.place.stop, by_model
