"""Turning the rows of a wide table into long ones, a chunk at a time, as the shape stage has designed."""

from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.ingest.formats.csv.records import Records, Repeated
from seqcut.ingest.parsing.schema import MELTED_NAME, MELTED_VALUE


def melted(wide: Records, values: Array, names: Any, trimmed: bool) -> Records:
    """Return a row for each of the ``values`` (lines, melted columns).

    Its line also holds its place: line * width + place.
    """
    (count, width), flat = values.shape, values.reshape(-1)
    rows, places = np.arange(count).repeat(width), np.tile(np.arange(width), count)
    lines, given = (wide.lines[:, None] * width + np.arange(width)).reshape(-1), ~np.isnan(values)
    if trimmed and not (given[:, 0] & given[:, -1]).all():
        inner = np.logical_or.accumulate(given, axis=1) & np.logical_or.accumulate(given[:, ::-1], axis=1)[:, ::-1]
        rows, places, lines, flat, given = (
            a.reshape(-1)[inner.reshape(-1)] for a in (rows, places, lines, flat, given)
        )
        wide.left_out["empty_cells"] += values.size - len(flat)
    wide.left_out["melted_rows"] += len(flat)
    if given.all():
        validity = None
    else:
        validity = pa.py_buffer(np.packbits(given.reshape(-1), bitorder="little"))
    columns: dict[int, Any] = {position: Repeated(cells, rows) for position, cells in wide.columns.items()}
    columns[MELTED_NAME] = Repeated(names, places)
    columns[MELTED_VALUE] = pa.Array.from_buffers(pa.float64(), len(flat), [validity, pa.py_buffer(flat)])
    return Records(columns, lines, wide.left_out)
