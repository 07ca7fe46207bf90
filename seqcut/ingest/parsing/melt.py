"""Turning the rows of a wide table into long rows, one chunk at a time."""

from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.ingest.formats.csv.records import Records, Repeated
from seqcut.ingest.parsing.schema import MELTED_NAME, MELTED_VALUE


def melt_records(wide: Records, values: Array, names: Any, trimmed: bool) -> Records:
    """Return a long row for each cell of ``values``, which has the shape (lines, melted columns).

    ``wide`` holds the other columns, and ``names`` has the name of each melted column. With ``trimmed``, the empty
    cells at either end of a line make no rows.

    The line number of a long row also encodes its melted column, as line * width + the column's position.
    """
    count, width = values.shape
    flat = values.reshape(-1)
    rows = np.arange(count).repeat(width)
    places = np.tile(np.arange(width), count)
    lines = (wide.lines[:, None] * width + np.arange(width)).reshape(-1)
    present = ~np.isnan(values)
    if trimmed and not (present[:, 0] & present[:, -1]).all():
        from_first_value = np.logical_or.accumulate(present, axis=1)
        to_last_value = np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
        keep = (from_first_value & to_last_value).reshape(-1)
        rows, places, lines, flat, present = (array.reshape(-1)[keep] for array in (rows, places, lines, flat, present))
        wide.left_out["empty_cells"] += values.size - len(flat)
    wide.left_out["melted_rows"] += len(flat)
    if present.all():
        validity = None
    else:
        validity = pa.py_buffer(np.packbits(present.reshape(-1), bitorder="little"))
    columns: dict[int, Any] = {position: Repeated(cells, rows) for position, cells in wide.columns.items()}
    columns[MELTED_NAME] = Repeated(names, places)
    columns[MELTED_VALUE] = pa.Array.from_buffers(pa.float64(), len(flat), [validity, pa.py_buffer(flat)])
    return Records(columns, lines, wide.left_out)
