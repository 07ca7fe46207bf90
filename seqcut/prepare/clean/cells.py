"""Empty cells: those at the ends of a wide series, those that mean 0, and those that are missing or disguised."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.core import sentinels
from seqcut.core.arrays import Array
from seqcut.core.errors import listing
from seqcut.core.report import warn
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table.blocks import Table, numbers
from seqcut.prepare.table.spill import column_of


def without_empty_ends(table: Table, legend: Legend, counts: Counter[str], keep_trailing: bool) -> Table:
    """A series of a wide table begins with its first value and ends with its last."""
    (name,), edges = legend.heading.features, table.series_edges()
    if name not in legend.roles.values:
        return table
    cells = table.values[:, legend.roles.values.index(name)]
    if not (np.isnan(cells[edges[:-1]]) | np.isnan(cells[edges[1:] - 1])).any():
        return table
    first, last = np.full(len(edges) - 1, len(table)), np.full(len(edges) - 1, -1)
    for part in table.blocks():
        rows = part.start + np.flatnonzero(~np.isnan(cells[part]))
        np.minimum.at(first, table.series[rows], rows)
        np.maximum.at(last, table.series[rows], rows)
    # A series with no value at all keeps one row, and is then reported as too short.
    first, last = (
        np.where(last < 0, edges[:-1], first),
        edges[1:] - 1 if keep_trailing else np.maximum(last, edges[:-1]),
    )
    own = ((numbers(part), table.series[part]) for part in table.narrow_blocks())
    kept = table.where(column_of((rows >= first[series]) & (rows <= last[series]) for rows, series in own))
    counts["empty_cells"] += len(table) - len(kept)
    counts["melted_rows"] -= len(table) - len(kept)
    return kept


def last_row(table: Table, legend: Legend, last: bool) -> int:
    """A row at the table's last moment. Under ``apply --last``, rows that only give known values lie beyond it."""
    places, found = legend.roles.places(legend.roles.targets or legend.roles.zeroed), []
    for part in table.blocks():
        observed = ~np.isnan(table.values[part][:, places]).all(axis=1) if last and legend.roles.known else True
        time = np.where(observed, table.time[part], np.iinfo(np.int64).min)
        found.append((time.max(), part.start + int(time.argmax())))
    return max(found)[1]


def with_zeros(table: Table, legend: Legend, counts: Counter[str], last: bool) -> Table:
    """``--zero-fill``, up to the table's last moment."""
    places, end = legend.roles.places(legend.roles.zeroed), table.time[last_row(table, legend, last)]

    def filled(part: slice) -> Array:
        values = table.values[part].copy()
        empty = np.isnan(values[:, places]) & (table.time[part] <= end)[:, None]
        values[:, places] = np.where(empty, 0, values[:, places])
        counts["zero_cells"] += int(empty.sum())
        return values

    return replace(table, values=column_of(map(filled, table.blocks())))


def survey(table: Table, legend: Legend) -> tuple[dict[str, int], list[float]]:
    """The missing cells of each column that has any, and the likely sentinels, which bring a warning."""
    names = legend.roles.values
    missing, low_blocks = np.zeros(len(names), np.int64), False
    for part in table.blocks():
        # One pass tells of both, since the minimum is NaN if any cell is.
        if np.isnan(lowest := table.values[part].min()):
            missing += table.absent(part).sum(axis=0)
            lowest = np.fmin.reduce(table.values[part], axis=None)
        low_blocks |= bool(lowest <= -99)
    found = _sentinels(table, names) if low_blocks else {}
    for value, columns in found.items():
        warn(f"{value:.10g} in {listing(columns)} looks like a missing reading; if it is one, add --na {value:.10g}")
    return {name: count for name, count in zip(names, missing.tolist(), strict=True) if count}, list(found)


def _sentinels(table: Table, names: tuple[str, ...]) -> dict[float, list[str]]:
    """A column's lowest value, where that is all nines and none of the others comes halfway to it."""
    lowest, others = np.full((2, len(names)), np.nan)
    for part in table.blocks():
        lowest = np.fmin(lowest, np.fmin.reduce(np.ascontiguousarray(table.values[part].T), axis=1))
    places = np.flatnonzero(np.isin(lowest, sentinels.NEGATIVE))
    for part in table.blocks() if len(places) else ():
        cells = table.values[part].T[places]
        others[places] = np.fmin(
            others[places], np.fmin.reduce(np.where(np.isin(cells, sentinels.NEGATIVE), np.nan, cells), axis=1)
        )
    found: dict[float, list[str]] = {}
    for place in places[~(others[places] < lowest[places] / 2)]:
        found.setdefault(float(lowest[place]), []).append(names[place])
    return found
