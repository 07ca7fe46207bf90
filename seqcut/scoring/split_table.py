"""The table of forecasts for one split of a dataset."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, stretch_of
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset
from seqcut.scoring.series_rows import SeriesRows, Times, id_columns, static_values
from seqcut.scoring.table import ForecastTable, Model, Part
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.windows import ScoredWindows


def table_of_split(task: Task, models: Mapping[str, Model], scaled: bool = False) -> ForecastTable:
    """Return the table of some models' predictions. Its history is in original units, unless ``scaled``."""
    windows, window = task.windows, task.design.window
    rows = stored_rows(windows, scaled)

    def predicted_rows(part: Part) -> Array:
        numbers = part.rows[:, None] + np.arange(task.span.start, task.span.stop)
        if window.padding:  # The rows before a window's run do not exist.
            numbers[numbers < windows.cutter.layout.run_start(part.rows)[:, None]] = -1
        return numbers

    return ForecastTable(
        name=task.opened.folder.name,
        design=task.design,
        rows=rows,
        columns=task.columns,
        length=task.length,
        windows=windows.whole,
        cutoffs=rows.times.of(window.last_input(windows.whole.rows)),
        windows_at_a_time=windows.at_a_time,
        actuals=task.actuals,
        predicted_rows=predicted_rows,
        inputs=task.inputs,
        history_stops=task.opened.split_rows(windows.split)[0],
        models=models,
        task=task,
    )


def stored_rows(windows: ScoredWindows, scaled: bool) -> SeriesRows:
    """Return the rows of a dataset."""
    opened, design, stored = windows.opened, windows.design, windows.rows
    firsts = np.ascontiguousarray(windows.index.series.first_row)
    stops_of_data = np.append(firsts[1:], len(stored["time"])) - design.lead - design.predict

    def targets(rows: slice | Array) -> Array:
        values = (stored if scaled else opened.real(windows.purpose))[windows.stored_targets][rows].astype(np.float64)
        if design.masked:
            values[~stored[f"{windows.stored_targets}_mask"][rows]] = np.nan
        if opened.manifest.facts.forecast:  # The rows to forecast hold placeholders.
            numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
            values[numbers >= stops_of_data[stretch_of(firsts, numbers)]] = np.nan
        return values

    static = {name: partial(_static_column, opened, name) for name in design.roles.static}
    return SeriesRows(
        axis=opened.manifest.axis,
        ignores_gaps=design.ignores_gaps,
        season=opened.season,
        names=windows.names,
        firsts=firsts,
        times=Times(stored["time"], stored.get("utc_offset")),
        targets=targets,
        quantity=lambda name: DatasetRows(opened, "score").quantity(name, "--weight-by").cells,
        per_series={**static, **id_columns(design.roles.ids, opened.manifest.ids)},
    )


def _static_column(opened: OpenedDataset, name: str) -> list[Any]:
    """Return the value that a static column has in each series. A word that training did not see is kept."""
    real = opened.real("score").with_new_words()
    cells = real["static"][:, opened.manifest.columns.static.index(name)]
    words = real.vocabularies.get(name)
    return static_values(cells, None if words is None else ["not in training", *words])
