"""The cleaned rows in original units, as the Arrow tables that a dataset stores. docs/format.md describes them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_arrow
from seqcut.engine.lazy import LazyArray
from seqcut.files.names import MARK, TABLE, VERSIONS, header
from seqcut.table.table import Table
from seqcut.time.step import COUNT


def real_tables(cleaned: Table) -> dict[str, LazyArray]:
    """Return the table, and the versions of its cells if it has any. Neither knows a border, a scaler or a window."""
    # A row takes 8 bytes for its time and for each value, and about as much again for its series and its marks.
    width = len(cleaned.roles.values) + 1 + bool(cleaned.series.ids)
    ids = strings(cleaned.series.every_id or cleaned.series.ids)
    tables = {TABLE: _lazy(len(cleaned.rows), width, partial(_rows, cleaned, ids))}
    if count := sum(len(each.times) for each in cleaned.versions.values()):
        tables[VERSIONS] = _lazy(count, 4, partial(_slice, _versions(cleaned)))
    return tables


def _lazy(rows: int, width: int, block: Callable[[slice], Any]) -> LazyArray:
    return LazyArray((rows, width), np.dtype(np.float64), block, width, unfitted=True, is_arrow=True)


def _slice(batch: Any, rows: slice) -> Any:
    return batch[rows]


def _times(cleaned: Table, time: Array) -> Any:
    if cleaned.axis.clock.kind != "dates":
        return to_arrow(time / COUNT)
    return to_arrow(time).view(pa.timestamp("us", None if cleaned.rows.offset is None else "UTC"))


def _rows(cleaned: Table, ids: Any, block: slice) -> Any:
    table = cleaned.rows[block]
    assert table.opens is not None
    columns = {"time": _times(cleaned, table.time)}
    if cleaned.series.ids:
        numbers = table.series if cleaned.series.numbers is None else cleaned.series.numbers[table.series]
        columns = {"series": pa.DictionaryArray.from_arrays(to_arrow(numbers.astype(np.int32)), ids)} | columns
    for name, cells in zip(cleaned.roles.values, np.ascontiguousarray(table.values.T), strict=True):
        if name in cleaned.words:
            codes = to_arrow(np.nan_to_num(cells).astype(np.int32))
            codes = pc.if_else(to_arrow(~np.isnan(cells)), codes, pa.nulls(len(cells), pa.int32()))
            words = cleaned.words[name] if name in cleaned.roles.coded else cleaned.words[name].cast(pa.int64())
            columns[header(name)] = pa.DictionaryArray.from_arrays(codes, words)
        else:
            columns[header(name)] = to_arrow(cells)
    marks = {"opens": table.opens, "side": table.side, "trainable": table.trainable}
    columns |= {MARK + name: to_arrow(cells) for name, cells in marks.items() if cells is not None}
    return pa.record_batch(list(columns.values()), names=list(columns))


def _versions(cleaned: Table) -> Any:
    every = list(cleaned.versions.values())
    column = np.repeat(np.arange(len(every), dtype=np.int32), [len(each.times) for each in every])
    columns = {
        "column": pa.DictionaryArray.from_arrays(to_arrow(column), strings(cleaned.versions)),
        "row": to_arrow(
            np.concatenate([np.repeat(np.arange(len(cleaned.rows)), np.diff(each.edges)) for each in every])
        ),
        "as_of": _times(cleaned, np.concatenate([each.times[:] for each in every])),
        "value": to_arrow(np.concatenate([each.values[:] for each in every])),
    }
    return pa.record_batch(list(columns.values()), names=list(columns))
