"""Adding up the errors of all models in some tables of forecasts, a block of windows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from seqcut.arrays import Array, Arrays
from seqcut.engine import threads
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import counted, quote
from seqcut.scoring import errors, history
from seqcut.scoring.errors import Sums, Truth
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import Levels, ScoreOptions
from seqcut.scoring.table import Actuals, ForecastTable, converted
from seqcut.scoring.tallies import Scores, Tallied
from seqcut.windows.array_specs import IMPUTE


def tallied_errors(
    folds: Sequence[ForecastTable], groupings: dict[str, Grouping], asked: ScoreOptions, is_drawn: bool
) -> Tallied:
    """Score the models of all ``folds``, which predict quantities. ``is_drawn`` adds what charts and reports need."""
    first = folds[0]
    levels = [model.levels for model in first.models.values() if model.levels]
    offered = _offered_metrics(first, levels)
    metrics = asked.chosen(offered)
    computed = list(dict.fromkeys(metrics + _further_metrics(offered, asked, is_drawn)))
    needs_history = first.design.predict and not set(computed).isdisjoint(errors.NEED_HISTORY)
    scales = [
        history.error_scales(fold, asked.season_of(fold.rows.season)) if needs_history else None for fold in folds
    ]
    shared_levels = _shared_levels(levels)
    sums = {name: Sums(computed, {by: each.shape for by, each in groupings.items()}) for name in first.models}
    for number, fold in enumerate(folds):
        groups = {by: grouping.numbers[number] for by, grouping in groupings.items()}
        cells_before = [each.cells for each in sums.values()]
        _FoldErrors(fold, groups, asked.scaled, scales[number], _weights(fold, asked), shared_levels).add_to(sums)
        if fold.task and fold.count and [each.cells for each in sums.values()] == cells_before:
            message = f"no cell of {asked.split} in {fold.name} can be scored, since none was observed"
            raise SeqcutError(message, "choose another --split")
    for name, model_sums in sums.items():
        _refuse_overflow(name, model_sums)
    return Tallied(sums, metrics, _report_scales(list(filter(None, scales)), first, asked))


def _offered_metrics(table: ForecastTable, levels: list[Levels]) -> list[str]:
    """Return all metrics that can be computed, given the ``levels`` of each model that has quantiles."""
    of_points = [name for name in errors.OF_POINTS if table.design.task != IMPUTE or name not in errors.NEED_HISTORY]
    if not levels:
        return of_points
    percents = sorted({percent for of_model in levels for percent in errors.intervals(of_model)}, key=float)
    of_intervals = [f"{metric}_{percent}" for percent in percents for metric in ("coverage", "width")]
    return [*of_points, *errors.QUANTILE_METRICS, *of_intervals]


def _further_metrics(offered: list[str], asked: ScoreOptions, is_drawn: bool) -> list[str]:
    """Return the metrics that ``--worst``, the charts and the report go by, whichever metrics are printed."""
    wanted: tuple[str, ...] = ("mae", "mase") if asked.worst else ()
    if is_drawn:
        wanted = ("mae", "mase", "rmse", "rmsse", "wape", "mape")
    return [name for name in wanted if name in offered]


def _weights(table: ForecastTable, asked: ScoreOptions) -> Array | None:
    """Return the weight of each series' scaled errors under ``--weight-by``, or None if all weigh the same."""
    if not asked.weight_by:
        return None
    rows = table.history_stops[:, None] + np.arange(-table.length, 0)
    cells = table.rows.quantity(asked.weight_by)(rows.clip(0).ravel()).reshape(rows.shape)
    weights = np.nansum(np.where(rows >= table.rows.firsts[:, None], cells, 0), axis=1)
    if (weights < 0).any() or not weights.any():
        message = f"{quote(asked.weight_by)} is negative, or always 0, over the last rows before {asked.scored_rows}"
        raise SeqcutError(message, use("give", "weight_by").then("a column such as the revenue"))
    return weights


def _report_scales(scales: list[history.Scales], table: ForecastTable, asked: ScoreOptions) -> Scores:
    """Give a notice of the series whose history is too short or too flat for MASE, and count the flat ones."""
    if not scales:
        return {}
    season = asked.season_of(table.rows.season)
    if short := len(np.unique(np.concatenate([each.short for each in scales]))):
        notice(
            f"mase and rmsse use the change from row to row for {counted(short, 'series')} with less than "
            f"a season of {season:,} rows before {asked.scored_rows}"
        )
    if not (count := len(np.unique(np.concatenate([each.unscalable for each in scales])))):
        return {}
    notice(
        f"mase and rmsse leave out {counted(count, 'series')} with no rows, or no change over {season:,} rows, "
        f"before {asked.scored_rows}",
        "the rows of --actuals should begin well before the first cutoff" if asked.actuals is not None else "",
    )
    return {"series_left_out": count}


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


@dataclass(frozen=True)
class _FoldErrors:
    """The errors of all models on one fold, which ``add_to`` computes."""

    table: ForecastTable
    groups: Arrays  # for each grouping, the group of each window
    scaled: bool  # whether the errors are taken in scaled units
    scales: history.Scales | None
    weights: Array | None  # by series
    shared_levels: Levels

    def add_to(self, sums: dict[str, Sums]) -> None:
        """Add the errors of the fold's windows to each model's running sums."""
        # The blocks take up all cores, so threads of BLAS would only wait for each other.
        with threadpool_limits(1, "blas"), threads.threads(None) as executor:
            for stop, by_model in executor.map(partial(self._of_block, sums), self.table.positions()):
                progress("scoring", stop, self.table.count)
                for name, part_sums in by_model.items():
                    sums[name].add(part_sums)

    def _of_block(self, sums: dict[str, Sums], positions: slice) -> tuple[int, dict[str, dict[str, Arrays]]]:
        """Return the position at which a block of the windows stops, and each model's sums over that block."""
        actuals = self.table.actuals(self.table.windows[positions])
        by_model = {}
        groups = {by: numbers[positions] for by, numbers in self.groups.items()}
        with np.errstate(over="ignore", invalid="ignore"):
            truth = self._truth(actuals)
            for name, model in self.table.models.items():
                point, quantiles = (
                    None
                    if predict is None
                    else _rows_last(converted(predict(actuals), model.real, actuals, self.scaled))
                    for predict in (model.point, model.quantiles)
                )
                by_model[name] = sums[name].of_part(truth, groups, point, quantiles, model.levels)
        return positions.stop, by_model

    def _truth(self, actuals: Actuals) -> Truth:
        """Return the actual values in the units of the scores, with the scales and the weights of their series."""
        series = actuals.part.series
        per_absolute = per_squared = np.zeros((len(series), len(self.table.columns), 1))
        if self.scales:
            # If each window has a separate scaler, the stored rows are unscaled, so that scaler is applied here.
            is_by_window = self.scaled and self.table.design.window_scaler is not None
            scale = actuals.units.scale.swapaxes(1, 2) if is_by_window else 1
            per_absolute, per_squared = (
                self.scales.per_absolute[series] * scale,
                self.scales.per_squared[series] * scale**2,
            )
        weight = 1 if self.weights is None else self.weights[series, None, None]
        actual = _rows_last(actuals.values if self.scaled else actuals.real)
        return Truth(actual, actuals.scored.swapaxes(1, 2), per_absolute, per_squared, weight, self.shared_levels)


def _rows_last(values: Array) -> Array:
    """Return (windows, rows, columns) as (windows, columns, rows). Any further axis stays behind those."""
    return np.ascontiguousarray(values.swapaxes(1, 2), np.float64)
