"""Empty cells: those at the ends of a wide series, those that mean 0, and those that are missing."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers
from seqcut.options.table import Names
from seqcut.table.reshape.value import TableInfo


def without_empty_ends(table: LongTable, info: TableInfo, counts: Counter[str], keep_trailing: bool) -> LongTable:
    """Return a wide table without the empty cells before each series' first value and after its last."""
    (name,), edges = info.schema.features, table.series_edges()
    if name not in info.roles.values:
        return table
    place = info.roles.values.index(name)
    if not np.isnan(table.values[np.concatenate([edges[:-1], edges[1:] - 1]), place]).any():
        return table

    def ends(block: slice) -> tuple[Array, Array, Array]:
        rows = np.flatnonzero(~np.isnan(table.values[block, place]))
        new = changes(series := table.series[block][rows])
        return series[new], block.start + rows[new], block.start + rows[np.roll(new, -1)]

    first, last = np.full(len(edges) - 1, len(table)), np.full(len(edges) - 1, -1)
    for series, low, high in passes.each(ends, table.blocks()):
        first[series], last[series] = np.minimum(first[series], low), high
    # A series with no value at all keeps one row, and is then reported as too short.
    first, last = (
        np.where(last < 0, edges[:-1], first),
        edges[1:] - 1 if keep_trailing else np.maximum(last, edges[:-1]),
    )

    def inner(block: slice) -> Array:
        rows, series = numbers(block), table.series[block]
        return (rows >= first[series]) & (rows <= last[series])

    kept = table.where(inner)
    counts["empty_cells"] += len(table) - len(kept)
    counts["melted_rows"] -= len(table) - len(kept)
    return kept


def last_row(table: LongTable, info: TableInfo, known_ahead: bool) -> int:
    """Return a row at the table's last moment. With ``known_ahead``, rows that have no reading do not count."""
    places = info.roles.places(info.readings)

    def latest(block: slice) -> tuple[int, int]:
        observed = ~np.isnan(table.values[block][:, places]).all(axis=1) if known_ahead else True
        time = np.where(observed, table.time[block], np.iinfo(np.int64).min)
        return int(time.max()), block.start + int(time.argmax())

    return passes.total(latest, table.blocks(), max)[1]


def with_zeros(table: LongTable, info: TableInfo, names: Names, counts: Counter[str], last: int) -> LongTable:
    """Return the table with 0 in the missing cells of these columns, up to the time of the ``last`` row."""
    places, end = info.roles.places(names), table.time[last]

    def empty(block: slice) -> Array:
        return np.isnan(table.values[block][:, places]) & (table.time[block] <= end)[:, None]

    def filled(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, places] = np.where(empty(block), 0, values[:, places])
        return values

    counts["zero_cells"] += passes.count(empty, table.blocks())
    return replace(table, values=passes.computed(filled, table.blocks()))


def missing_cells(table: LongTable, info: TableInfo) -> dict[str, int]:
    """Return the missing cells of each column that has any."""

    def counted(block: slice) -> Array:
        if np.isnan(table.values[block].min()):
            return table.absent(block).sum(axis=0)
        return np.zeros(len(info.roles.values), np.int64)

    counts = passes.total(counted, table.blocks()).tolist()
    return {name: count for name, count in zip(info.roles.values, counts, strict=True) if count}
