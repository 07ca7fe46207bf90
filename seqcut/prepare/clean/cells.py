"""Empty cells: those at the ends of a wide series, those that mean 0, and those that are missing or disguised."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.core import sentinels
from seqcut.core.arrays import Array, changes
from seqcut.core.hints import add, use
from seqcut.core.report import notice, warn
from seqcut.core.roles import Names
from seqcut.core.wording import listing
from seqcut.prepare.shape.value import TableInfo
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, numbers

_GLANCED_ROWS = 256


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
    """Return a row at the table's last moment. With ``known_ahead``, rows that have no target do not count."""
    places = info.roles.places(info.roles.targets or info.roles.zeroed)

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


def survey(table: LongTable, info: TableInfo) -> tuple[dict[str, int], list[float]]:
    """Return the missing cells of each column that has any, and the likely sentinels, which bring a warning."""
    names = info.roles.values

    def counted(block: slice) -> Array:
        """Return the missing cells of each column, and last whether any cell is low."""
        values, counts = table.values[block], np.zeros(len(names) + 1, np.int64)
        # One pass tells of both, since the minimum is NaN if any cell is.
        if np.isnan(lowest := values.min()):
            counts[:-1], lowest = table.absent(block).sum(axis=0), np.fmin.reduce(values, axis=None)
        counts[-1] = lowest <= -99
        return counts

    *missing, low_blocks = passes.total(counted, table.blocks()).tolist()
    found = _sentinels(table, names) if low_blocks else {}
    for value, columns in found.items():
        warn(
            f"{value:.10g} in {listing(columns)} looks like a missing reading",
            add(na=f"{value:.10g}").when("it is one"),
        )
    return {name: count for name, count in zip(names, missing, strict=True) if count}, list(found)


def _sentinels(table: LongTable, names: tuple[str, ...]) -> dict[float, list[str]]:
    """Return a column's lowest value, where that is all nines and none of the others comes halfway to it."""

    def lowest_other(block: slice) -> Array:
        cells = table.values[block].T[places]
        return np.fmin.reduce(np.where(np.isin(cells, sentinels.NEGATIVE), np.nan, cells), axis=1)

    slices = table.blocks()
    lowest = passes.total(lambda p: np.fmin.reduce(np.ascontiguousarray(table.values[p].T), axis=1), slices, np.fmin)
    if not len(places := np.flatnonzero(np.isin(lowest, sentinels.NEGATIVE))):
        return {}
    found: dict[float, list[str]] = {}
    for place in places[~(passes.total(lowest_other, slices, np.fmin) < lowest[places] / 2)]:
        found.setdefault(float(lowest[place]), []).append(names[place])
    return found


def constant_features(table: LongTable, info: TableInfo) -> Names:
    """Return the features that hold one number in every row, such as the id of a meter."""
    names = [name for name in info.roles.features if name not in info.roles.coded]
    head = table.values[:_GLANCED_ROWS][:, info.roles.places(names)]
    found = []
    for column in np.flatnonzero((head == head[0]).all(axis=0)) if len(table) > 1 else ():
        (place,) = info.roles.places([names[column]])
        if not passes.some(partial(_differs, table.values, place, head[0, column]), table.blocks()):
            found.append(names[column])
    return tuple(found)


def _differs(values: Array, place: int, value: float, block: slice) -> Array:
    return np.abs(values[block, place] - value) > 0


def tell_constant(table: LongTable, info: TableInfo) -> None:
    """Name the default features that never change, where others do."""
    if (names := constant_features(table, info)) and len(names) < len(info.roles.features):
        notice(
            f"among the features, but the same in every row: {listing(names)}",
            use("", "exclude").then("leaves them out"),
        )
