"""``--total`` and ``--cumulative``: forecasts that are added up before any error is taken."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.wording import flag_name, quote
from seqcut.scoring.errors import OF_POINTS
from seqcut.scoring.request import ScoreOptions, names_in
from seqcut.scoring.summands import model_of_sums, summands
from seqcut.scoring.table import Actuals, ForecastTable, Model, Part


def summed(table: ForecastTable, asked: ScoreOptions) -> ForecastTable:
    """Return the table with its series and then its steps added up, as far as that is asked for."""
    if asked.total is None and not asked.cumulative:
        return table
    flag = "cumulative" if asked.total is None else "total"
    table = _without_quantiles(table, asked, flag)
    if asked.scaled:
        raise UsageError(f"{flag_name(flag)} adds up original units, and no scaled ones", drop("scaled"))
    if asked.total is not None:
        from seqcut.scoring.totals import totals_of

        table = totals_of(table, names_in(asked.total))
    return _cumulative(table) if asked.cumulative else table


def _without_quantiles(table: ForecastTable, asked: ScoreOptions, flag: str) -> ForecastTable:
    """Return the table without the bands that are not needed, and refuse any other quantiles, which do not add up."""
    only_points = asked.metrics is not None and {name.lower() for name in names_in(asked.metrics)} <= set(OF_POINTS)
    if only_points or (asked.bands is not None and table.task is None):  # Sums get bands of their own.
        table = replace(table, models={name: _without_bands(model) for name, model in table.models.items()})
    if with_quantiles := [name for name, model in table.models.items() if model.levels and not model.paths]:
        message = f"{quote(with_quantiles[0])} has quantiles, which cannot be added up"
        if table.models[with_quantiles[0]].has_bands and table.task is None:
            raise UsageError(message, "score its point forecasts alone, as with --metrics mae,mase", drop(flag))
        raise UsageError(message, "give its point forecasts alone, or its sample paths", drop(flag))
    return table


def _without_bands(model: Model) -> Model:
    """Return a model without the bands that ``inverse`` has put round its point forecasts, if it has any."""
    return model._replace(quantiles=None, levels=(), has_bands=False) if model.has_bands else model


def _cumulative(table: ForecastTable) -> ForecastTable:
    """Return the table in which each step is the sum of the steps up to it. A sum needs all of those steps."""

    def actuals(part: Part) -> Actuals:
        steps = table.actuals(part)
        sums = Actuals.unscaled(part, np.cumsum(steps.real, axis=1), np.logical_and.accumulate(steps.scored, axis=1))
        return replace(sums, summed_from=steps)

    def predicted_rows(part: Part) -> Array:
        rows = table.predicted_rows(part)
        return np.where(np.logical_and.accumulate(rows >= 0, axis=1), rows, -1)

    def cumulative(model: Model) -> Model:
        return model_of_sums(model, lambda sums: np.cumsum(summands(model, sums.summed_from or sums), axis=1))

    models = {name: cumulative(model) for name, model in table.models.items()}
    return replace(table, actuals=actuals, predicted_rows=predicted_rows, models=models, is_cumulative=True)
