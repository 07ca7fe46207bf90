"""``inverse``: predictions as tidy CSV, with timestamps and in original units."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.core.step import time_text
from seqcut.jobs import texts
from seqcut.jobs.score.forecasts import Forecasts, Part
from seqcut.load.opened import Opened
from seqcut.load.units import shortest_inverse
from seqcut.store.arrow import to_arrow


def inverse(location: str, path: str, split: str, time_major: bool | None) -> Iterator[bytes]:
    """The lines of the CSV, a block of windows at a time."""
    opened = Opened.at(location)
    options, manifest = opened.options, opened.manifest
    forecasts = Forecasts(opened, split, "inverse")
    predictions = forecasts.predictions(path, time_major)
    ids, classes = manifest.ids, manifest.facts.classes
    if classes and not np.isin(predictions, range(len(classes))).all():
        hint = "give each window's class number, or its scores for all classes"
        raise SeqcutError(f"{path} holds values that are not class numbers below {len(classes)}", hint)
    center, scale = opened.scaler.table(forecasts.columns, ids)
    if options.group and not options.predict:
        ids = [re.split(r"(?<!\\)/", name)[0] for name in ids]  # A label belongs to the group.
    id_cells, column_cells = texts.csv_cells(ids), texts.csv_cells(forecasts.columns)

    def times(rows: Array) -> Any:
        distinct, which = np.unique(rows, return_inverse=True)
        text = time_text(forecasts.rows["time"][distinct], forecasts.rows.offsets(distinct), opened.step)
        return pa.array(text).take(to_arrow(which))

    def forecast_cells(part: Part) -> list[Any]:
        values, observed = (array[:, options.steps :] for array in forecasts.targets(part))
        own = part.series[:, None] if len(center) > 1 else 0
        predicted = predictions[part.place]
        predicted = predicted if predicted.dtype.kind == "f" else predicted.astype(np.float64)
        pair = predicted, np.where(observed, values, np.nan)
        return [texts.number_cells(shortest_inverse(array, center[own], scale[own])) for array in pair]

    def label_cells(part: Part) -> list[Any]:
        pair = [predictions[part.place], part.labels]
        if classes:
            return ["" if a is None else texts.csv_cells(classes).take(to_arrow(a.astype(int))) for a in pair]
        return ["" if array is None else texts.number_cells(array) for array in pair]

    yield texts.csv_line([*(["series"] if ids else []), "cutoff", "time", "column", "prediction", "actual"])
    for part in forecasts.parts():
        shape = len(part.rows), options.predict or 1, len(forecasts.columns)
        window, ahead, column = np.indices(shape).reshape(3, -1)
        cutoff = part.rows[window] + options.steps - 1
        cells = [id_cells.take(to_arrow(part.series[window]))] if ids else []
        cells += [
            times(cutoff),
            times(cutoff + ahead + bool(options.predict)),
            column_cells.take(to_arrow(column)),
        ]
        cells += forecast_cells(part) if options.predict else label_cells(part)
        yield texts.lines(texts.joined(cells, ","))
