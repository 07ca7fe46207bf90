"""The cleaned rows in original units, as the Arrow tables that a dataset stores. docs/format.md describes them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, strings, to_arrow
from seqcut.engine import passes
from seqcut.engine.lazy import LazyArray
from seqcut.files.names import MARK, TABLE, VERSIONS, header
from seqcut.table.table import Table
from seqcut.time import zones
from seqcut.time.step import COUNT


def real_tables(table: Table) -> dict[str, LazyArray]:
    """Return the Arrow tables by file name: the rows, and the versions of the cells if there are any.

    The values are in original units, so the tables do not depend on the borders, the scaler or the windows.
    """
    # A row takes 8 bytes for its time and for each value, and about as much again for its series and its marks.
    width = len(table.roles.values) + 1
    if table.series.ids:
        width += 1
    ids = strings(table.series.every_id or table.series.ids)
    zone = _zone(table)
    tables = {TABLE: _lazy_table(len(table.rows), width, partial(_batch_of_rows, table, ids, zone))}
    if count := sum(len(each.times) for each in table.versions.values()):
        tables[VERSIONS] = _lazy_table(count, 4, partial(_slice, _batch_of_versions(table, zone)))
    return tables


def _lazy_table(rows: int, width: int, block: Callable[[slice], Any]) -> LazyArray:
    """Return an Arrow table whose record batches are made by ``block`` only when they are written."""
    return LazyArray((rows, width), np.dtype(np.float64), block, width, same_in_every_fold=True, is_arrow=True)


def _slice(batch: Any, rows: slice) -> Any:
    return batch[rows]


def _zone(table: Table) -> str | None:
    """Return the zone of the stored times, or None if the rows have no offsets from UTC."""
    if table.rows.offset is None:
        return None
    return passes.call_near_the_rows(partial(zones.of_column, table.axis.clock.zone, table.rows.offset))


def _time_column(table: Table, time: Array, zone: str | None) -> Any:
    """Return times as an Arrow array: timestamps if the table has dates, and plain numbers otherwise."""
    if table.axis.clock.kind != "dates":
        return to_arrow(time / COUNT)
    return to_arrow(time).view(pa.timestamp("us", zone))


def _batch_of_rows(table: Table, ids: Any, zone: str | None, block: slice) -> Any:
    """Return a block of rows as a record batch. ``ids`` is an Arrow array of the ids of the series."""
    rows = table.rows[block]
    assert rows.opens is not None
    columns = {"time": _time_column(table, rows.time, zone)}
    if table.series.ids:
        numbers = rows.series if table.series.numbers is None else table.series.numbers[rows.series]
        columns = {"series": pa.DictionaryArray.from_arrays(to_arrow(numbers.astype(np.int32)), ids)} | columns
    for name, cells in zip(table.roles.values, np.ascontiguousarray(rows.values.T), strict=True):
        if name in table.words:
            codes = to_arrow(np.nan_to_num(cells).astype(np.int32))
            codes = pc.if_else(to_arrow(~np.isnan(cells)), codes, pa.nulls(len(cells), pa.int32()))
            words = table.words[name] if name in table.roles.coded else table.words[name].cast(pa.int64())
            columns[header(name)] = pa.DictionaryArray.from_arrays(codes, words)
        else:
            columns[header(name)] = to_arrow(cells)
    marks = {"opens": rows.opens, "side": rows.side, "trainable": rows.trainable}
    columns |= {MARK + name: to_arrow(cells) for name, cells in marks.items() if cells is not None}
    return pa.record_batch(list(columns.values()), names=list(columns))


def _batch_of_versions(table: Table, zone: str | None) -> Any:
    """Return a record batch that has one row for each version of each cell."""
    by_column = list(table.versions.values())
    column = np.repeat(np.arange(len(by_column), dtype=np.int32), [len(each.times) for each in by_column])
    columns = {
        "column": pa.DictionaryArray.from_arrays(to_arrow(column), strings(table.versions)),
        "row": to_arrow(
            np.concatenate([np.repeat(np.arange(len(table.rows)), np.diff(each.edges)) for each in by_column])
        ),
        "as_of": _time_column(table, np.concatenate([each.times[:] for each in by_column]), zone),
        "value": to_arrow(np.concatenate([each.values[:] for each in by_column])),
    }
    return pa.record_batch(list(columns.values()), names=list(columns))
