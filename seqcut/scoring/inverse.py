"""``inverse``: predictions as a long table, with timestamps and in original units."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.scoring import bands
from seqcut.scoring.given import is_baseline, one_model
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.split_table import table_of_split
from seqcut.scoring.sums import summed
from seqcut.scoring.table import SINCE, Actuals, ForecastTable, Model
from seqcut.scoring.tasks.choice import refuse_unused, task_of
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Task


def inverse(opened: OpenedDataset, given: Any, asked: ScoreOptions) -> Listing:
    """Return a table with a row for each window, predicted row and column. ``given`` may name a baseline."""
    task = task_of(opened, asked.split, "inverse")
    refuse_unused(task, asked)
    if asked.season is not None and not (is_baseline(given) and given == "seasonal"):
        raise UsageError("--season has no use here, since it only shapes the baseline seasonal", drop("season"))
    name, model = one_model(given, task, asked, finite=False)
    table = summed(table_of_split(task, {name: model}), asked)
    quantile_headers = [f"q{level:g}" for level in model.levels]
    if asked.bands is not None:
        calibrated = bands.read(asked.bands, [opened])
        table = bands.with_bands(table, bands.model_for(calibrated, table.models), calibrated)
        levels = table.models[name].levels
        quantile_headers = [
            f"prediction-{'lo' if level < 0.5 else 'hi'}-{abs(200 * level - 100):g}" for level in levels
        ]
    model, first = table.models[name], table.actuals(next(table.parts()))
    class_names = {
        "prediction": task.class_names(model.point(first) if model.point else None),
        "actual": task.class_names(None),
    }
    words = {"series": table.rows.names, "column": task.columns}
    words |= {header: classes for header, classes in class_names.items() if classes}
    return Listing(opened, lambda: _blocks(table, task, model, quantile_headers), words, ("cutoff", "time", SINCE))


def _blocks(table: ForecastTable, task: Task, model: Model, quantile_headers: list[str]) -> Iterator[Arrays]:
    """Yield the columns of the long table, a part of the windows at a time. Times are given as row numbers."""
    originals = table.rows.originals
    for part in table.parts():
        window, ahead, column = np.indices((len(part.rows), table.length, len(table.columns))).reshape(3, -1)
        rows = table.predicted_rows(part)
        block = {"series": part.series[window]} if table.rows.names else {}
        block |= {
            "cutoff": task.design.window.last_input(part.rows)[window],
            "time": rows[window, ahead],
            "column": column,
        }
        block |= _values(task, table.actuals(part), model, quantile_headers)
        if table.is_cumulative:
            block[SINCE] = rows[window, 0]
        if not (exists := block["time"] >= 0).all():
            block = {name: array.ravel()[exists] for name, array in block.items()}
        if originals is not None:
            block |= {name: originals[block[name]] for name in ("cutoff", "time", SINCE) if name in block}
        if exists.any():
            yield block


def _values(task: Task, actuals: Actuals, model: Model, quantile_headers: list[str]) -> Arrays:
    """Return the predictions, the actual values and the model's quantiles in original units, by their headers."""

    def for_output(values: Array) -> Array:
        if not (model.real and isinstance(task, QuantityTask)):
            values = task.for_output(actuals, values)
        return np.broadcast_to(values, actuals.real.shape)

    actual = actuals.real if actuals.scored.all() else np.where(actuals.scored, actuals.real, np.nan)
    point = for_output(model.point(actuals)) if model.point else np.full(actual.shape, np.nan)
    quantiles = np.moveaxis(model.quantiles(actuals), 3, 0) if model.quantiles else ()
    by_header = dict(zip(quantile_headers, map(for_output, quantiles), strict=True))
    return {"prediction": point, "actual": actual} | by_header
