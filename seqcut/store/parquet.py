"""Parquet shards: one row per window, or per member of a group's sample.

Parquet stores a tensor as a list, with two *levels* beside each value. pyarrow works them out value by value,
which takes most of its time. All tensors of a column have one size, so here the levels are a short constant and
the values are written as they lie in memory. The numbered fields are those of the format's ``parquet.thrift``.
"""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array, Arrays, spans
from seqcut.core.gather import Picked, per_member, per_sample, ranges
from seqcut.core.options import Options
from seqcut.store import npy
from seqcut.store.arrow import to_arrow, to_numpy
from seqcut.store.files import Sink
from seqcut.store.folder import Buffer
from seqcut.store.thrift import I32, struct, varint

_ROW_GROUP_BYTES, _PAGE_BYTES = 1 << 25, 1 << 19
_TYPES = {"bool": I32(0), "int64": I32(2), "float32": I32(4), "float64": I32(5)}
_REQUIRED, _OPTIONAL, _REPEATED = I32(0), I32(1), I32(2)
_PLAIN, _RLE, _DATA_PAGE, _LIST, _UNCOMPRESSED, _ZSTD = I32(0), I32(3), I32(0), I32(3), I32(0), I32(6)

Struct = dict[int, Any]


def write(sink: Sink, arrays: Mapping[str, Array | Picked], options: Options) -> None:
    columns = per_member(arrays, options)
    first = {name: column[:1] for name, column in columns.items()}
    count, groups = len(columns["x"]), []
    sink.write(b"PAR1")
    for rows in spans(count, max(1, _ROW_GROUP_BYTES // sum(row.nbytes for row in first.values()))):
        chunks = [_chunk(sink, name, column, rows, options.compress) for name, column in columns.items()]
        groups.append({1: chunks, 2: sum(chunk[3][6] for chunk in chunks), 3: rows.stop - rows.start})

    elements = [{4: "schema", 5: I32(len(first))}, *(e for name, row in first.items() for e in _elements(name, row))]
    # Arrow's own schema is what gives the tensors their shapes back.
    schema = pa.schema([pa.field(name, to_arrow(row).type, nullable=False) for name, row in first.items()])
    shapes = {1: "ARROW:schema", 2: base64.b64encode(schema.serialize()).decode()}
    footer = struct({1: I32(1), 2: elements, 3: count, 4: groups, 5: [shapes], 6: "seqcut"})
    sink.write(footer + len(footer).to_bytes(4, "little") + b"PAR1")


def _elements(name: str, row: Array) -> list[Struct]:
    if row.ndim == 1:
        return [{1: _TYPES[row.dtype.name], 3: _REQUIRED, 4: name}]
    return [
        {3: _REQUIRED, 4: name, 5: I32(1), 6: _LIST, 10: {3: {}}},
        {3: _REPEATED, 4: "list", 5: I32(1)},
        {1: _TYPES[row.dtype.name], 3: _OPTIONAL, 4: "element"},
    ]


def _levels(rows: int, size: int) -> bytes:
    """Run-length coded: each row opens a list and continues it, and every value is present."""

    def run(length: int, level: int) -> bytes:
        return varint(length << 1) + bytes([level]) if length else b""

    parts = (run(1, 0) + run(size - 1, 1)) * rows, run(rows * size, 2)
    return b"".join(len(part).to_bytes(4, "little") + part for part in parts)


def _chunk(sink: Sink, name: str, column: Array | Picked, rows: slice, compress: bool) -> Struct:
    """Write one column of one row group, and describe it."""
    start, row, unpacked = sink.tell(), column[:1], 0
    for part in spans(rows.stop - rows.start, max(1, _PAGE_BYTES // row.nbytes)):
        values = column[rows.start + part.start : rows.start + part.stop]
        levels = _levels(len(values), row.size) if row.ndim > 1 else b""
        body: list[Any] = [levels, np.packbits(values, bitorder="little") if row.dtype == bool else npy.raw(values)]
        size = sum(map(len, body))
        body = [pa.compress(b"".join(body), "zstd")] if compress else body
        about = {1: I32(values.size), 2: _PLAIN, 3: _RLE, 4: _RLE}
        header = struct({1: _DATA_PAGE, 2: I32(size), 3: I32(sum(map(len, body))), 5: about})
        for piece in (header, *body):
            sink.write(piece)
        unpacked += len(header) + size
    path = [name, "list", "element"] if row.ndim > 1 else [name]
    codec, values_count = _ZSTD if compress else _UNCOMPRESSED, (rows.stop - rows.start) * row.size
    kind = _TYPES[row.dtype.name]
    return {
        2: 0,
        3: {
            1: kind,
            2: [_PLAIN, _RLE],
            3: path,
            4: codec,
            5: values_count,
            6: unpacked,
            7: sink.tell() - start,
            9: start,
        },
    }


def read(data: Buffer, options: Options) -> Arrays:
    import pyarrow.parquet as pq

    table = pq.ParquetFile(pa.BufferReader(pa.py_buffer(data))).read()
    arrays = {name: to_numpy(table[name]) for name in table.column_names}
    if "sample" not in arrays:
        return arrays
    start_end = ranges(np.bincount(arrays.pop("sample")))
    arrays = {name: a[start_end[:, 0]] if per_sample(name, options) else a for name, a in arrays.items()}
    return arrays | {"start_end": start_end}
