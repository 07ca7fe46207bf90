"""``inverse``: predictions as a long table, with timestamps and in original units."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.load.long_table import Listing
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.scoring import arrays
from seqcut.scoring.request import Levels, are_original, levels_of
from seqcut.scoring.tasks.choice import task_of
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Actuals, Task


def inverse(
    opened: OpenedDataset,
    given: Any,
    split: str,
    time_major: bool | None,
    quantiles: str | Sequence[float] | None,
    units: str | None,
) -> Listing:
    """Return a table with a row for each window, predicted row and column."""
    task, levels = task_of(opened, split, "inverse"), levels_of(quantiles)
    if levels and "quantiles" not in task.flags:
        raise UsageError("--quantiles is for forecasts, and this dataset has labels", "drop --quantiles")
    predicted = arrays.arranged(task, arrays.read(given), arrays.name_of(given), time_major, levels, finite=False)
    if units is None:
        task.check_scaled(predicted, arrays.name_of(given))
    real = are_original(units) and isinstance(task, QuantityTask)
    words = {"series": task.windows.names, "column": task.columns}
    classes = {"prediction": task.words(predicted), "actual": task.words(None)}
    words |= {name: own for name, own in classes.items() if own}
    return Listing(opened, lambda: _blocks(task, predicted, levels, real), words, ("cutoff", "time"))


def _blocks(task: Task, predicted: Array, levels: Levels, real: bool) -> Iterator[Arrays]:
    for part in task.windows.parts():
        window, ahead, column = np.indices((len(part.rows), task.length, len(task.columns))).reshape(3, -1)
        starts = part.rows[window]
        block = {"series": part.series[window]} if task.windows.names else {}
        block |= {
            "cutoff": task.options.window.last_input(starts),
            "time": starts + task.span.start + ahead,
            "column": column,
        }
        block |= _values(task, task.actuals(part), predicted[part.place], levels, real)
        if task.options.window.padding:  # The rows before a window's run have no time.
            exists = block["time"] >= task.windows.cutter.layout.run_start(starts)
            block = {name: array.ravel()[exists] for name, array in block.items()}
        yield block


def _values(task: Task, actuals: Actuals, predicted: Array, levels: Levels, real: bool) -> Arrays:
    def written(values: Array) -> Array:
        return values if real else task.written(actuals, values)

    actual = actuals.real
    if not actuals.scored.all():
        actual = np.where(actuals.scored, actual, np.nan)
    if not levels:
        return {"prediction": written(predicted), "actual": actual}
    quantiles = {f"q{level:g}": written(predicted[..., place]) for place, level in enumerate(levels)}
    return {"prediction": quantiles.get("q0.5", np.full(actual.shape, np.nan)), "actual": actual, **quantiles}
