"""Columns as lines of CSV or JSON, built by Arrow a block at a time."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_arrow


def csv_cell(text: str) -> str:
    """Return text as a CSV cell, quoted where needed and escaped so that no spreadsheet runs it as a formula.

    A plain number with a sign is not escaped.
    """
    if re.match(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])", text) and not re.fullmatch(r"[+-]\d+(\.\d+)?", text):
        text = "'" + text
    if re.search(r'[",;\t\r\n]', text):
        return '"' + text.replace('"', '""') + '"'
    return text


def csv_line(cells: Iterable[str]) -> bytes:
    """Return one row of text cells as a line of CSV."""
    return (",".join(map(csv_cell, cells)) + "\n").encode()


def csv_cells(texts: Iterable[str]) -> Any:
    """Return texts as an Arrow array of CSV cells."""
    return strings(map(csv_cell, texts))


def _scalar(text: str) -> Any:
    return strings([text])[0]


def number_cells(array: Array, absent: str = "") -> Any:
    """Return an array's numbers as text, in the fewest digits that give them back.

    ``absent`` stands for NaN and infinity.
    """
    cells = to_arrow(array.reshape(-1)).cast(pa.string())
    finite = np.isfinite(array.reshape(-1))
    if finite.all():
        return cells
    return pc.if_else(to_arrow(finite), cells, _scalar(absent))


def in_rows_of(cells: Any, size: int) -> Any:
    """Return the cells joined by commas, ``size`` of them at a time."""
    edges = to_arrow(np.arange(0, len(cells) + 1, size, dtype=np.int32))
    return pc.binary_join(pa.ListArray.from_arrays(edges, cells), _scalar(","))


def joined(parts: Sequence[Any], joint: str = "") -> Any:
    """Return the parts joined row by row. A part that is a ``str`` is the same in every row."""
    return pc.binary_join_element_wise(*(_scalar(p) if isinstance(p, str) else p for p in parts), _scalar(joint))


def lines(cells: Any) -> bytes:
    """Return the bytes of an Arrow array of text, a line for each cell."""
    cells = joined([cells, "\n"])
    edges = np.frombuffer(cells.buffers()[1], np.int32)
    return cells.buffers()[2][edges[0] : edges[len(cells)]].to_pybytes()


def arrow_stream(blocks: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Yield an Arrow IPC stream, with a record batch for each dict of Arrow arrays."""
    sink = io.BytesIO()
    writer = None
    for columns in blocks:
        batch = pa.record_batch(list(columns.values()), names=list(columns))
        writer = writer or pa.ipc.new_stream(sink, batch.schema)
        writer.write_batch(batch)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()
