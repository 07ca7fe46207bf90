"""Parquet shards: one row per window, or per member of a group's sample."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from seqcut.arrays import Array, Arrays, spans
from seqcut.arrow import to_arrow, to_lists, to_numpy
from seqcut.files.maps import Buffer
from seqcut.options.window import Output
from seqcut.store.files import Sink
from seqcut.windows.array_specs import ArraySpec
from seqcut.windows.samples import from_members, per_member
from seqcut.windows.views import Picked

_ROW_GROUP_BYTES = 1 << 22


def write(
    sink: Sink, arrays: Mapping[str, Array | Picked], output: Output, specs: Mapping[str, ArraySpec], about: str
) -> None:
    """Write a shard with a column for each array, cutting a row group at a time. ``about`` becomes its metadata."""
    columns = per_member(arrays, specs)
    convert = to_lists if output.format == "parquet-lists" else to_arrow
    first = {name: column[:1] for name, column in columns.items()}
    schema = pa.schema(
        [pa.field(name, convert(row).type, nullable=False) for name, row in first.items()], {"seqcut": about}
    )
    # Dictionaries and statistics are of no use to tensors, and would halve the speed.
    quick = {"use_dictionary": False, "write_statistics": False, "write_batch_size": 1 << 16}
    with pq.ParquetWriter(sink, schema, compression="zstd" if output.compress else "none", **quick) as writer:
        for rows in spans(len(columns["x"]), max(1, _ROW_GROUP_BYTES // sum(row.nbytes for row in first.values()))):
            writer.write_batch(pa.record_batch([convert(column[rows]) for column in columns.values()], schema=schema))


def write_frame(sink: Sink, frame: Any, output: Output, about: str) -> None:
    """Write a shard of the flat table."""
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    table = table.replace_schema_metadata({"seqcut": about})
    pq.write_table(table, sink, compression="zstd" if output.compress else "snappy")


def read_frame(data: Buffer) -> Any:
    """Return a shard of the flat table."""
    return _table(data).to_pandas(use_threads=False)


def _table(data: Buffer) -> Any:
    """Return the bytes of a Parquet file as an Arrow table, read without threads."""
    # A thread of Arrow's that still held this Python buffer at exit would abort the process.
    return pq.ParquetFile(pa.BufferReader(pa.py_buffer(data)), pre_buffer=False).read(use_threads=False)


def read(data: Buffer, specs: Mapping[str, ArraySpec]) -> Arrays:
    """Return the shard's arrays, as an NPZ shard would hold them."""
    table = _table(data)
    return from_members({name: to_numpy(table[name]) for name in table.column_names}, specs)
