"""Parquet shards: one row per window, or per member of a group's sample."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seqcut.core.arrays import Array, Arrays, spans
from seqcut.core.gather import Picked, per_member, per_sample, ranges
from seqcut.core.options import Options
from seqcut.store.arrow import to_arrow, to_numpy
from seqcut.store.files import Sink
from seqcut.store.folder import Buffer

_ROW_GROUP_BYTES = 1 << 22


def write(sink: Sink, arrays: Mapping[str, Array | Picked], options: Options) -> None:
    columns = per_member(arrays, options)
    first = {name: column[:1] for name, column in columns.items()}
    schema = pa.schema([pa.field(name, to_arrow(row).type, nullable=False) for name, row in first.items()])
    group_rows = max(1, _ROW_GROUP_BYTES // sum(row.nbytes for row in first.values()))
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd" if options.compress else "none",
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=1 << 14,
    ) as writer:
        for part in spans(len(columns["x"]), group_rows):
            writer.write_batch(pa.record_batch([to_arrow(column[part]) for column in columns.values()], schema))


def read(data: Buffer, options: Options) -> Arrays:
    table = pq.ParquetFile(pa.BufferReader(pa.py_buffer(data))).read()
    arrays = {name: to_numpy(table[name]) for name in table.column_names}
    if "sample" not in arrays:
        return arrays
    start_end = ranges(np.bincount(arrays.pop("sample")))
    arrays = {name: a[start_end[:, 0]] if per_sample(name, options) else a for name, a in arrays.items()}
    return arrays | {"start_end": start_end}
