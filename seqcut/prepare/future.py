"""``apply --last``: each series ends with the rows to forecast."""

import numpy as np

from seqcut.core.arrays import Array, blocks
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Options
from seqcut.prepare import spacing
from seqcut.prepare.axis import Axis, Series, mark_stretches, series_edges, with_rows_inserted
from seqcut.prepare.read import Reading
from seqcut.prepare.table import Table, collect, column_of, length, row_blocks, rows_of


def extend(reading: Reading, options: Options, axis: Axis, series: Series) -> None:
    """Cut each series after its last observed targets, and follow it with H rows marked ``future``.

    The file's own trailing rows serve as those where it has them, since they hold the known values.
    """
    table, roles = reading.table, reading.roles
    edges = series_edges(table)
    targets = roles.places(roles.targets)
    observed_targets = np.any if options.masked else np.all
    # A series with no observed target keeps one row, and is then reported as too short.
    last = edges[:-1].copy()
    for part in row_blocks(table):
        rows = part.start + np.flatnonzero(observed_targets(~np.isnan(table["values"][part][:, targets]), axis=1))
        np.maximum.at(last, table["series"][rows], rows)
    ends = np.minimum(last + 1 + options.predict, edges[1:])
    for part in blocks(length(table)):
        rows = part.start + np.flatnonzero(table["opens"][part])
        rows = rows[rows > last[table["series"][rows]]]
        np.minimum.at(ends, table["series"][rows], rows)

    def kept(part: slice) -> Table:
        return rows_of(rows_of(table, part), np.arange(part.start, part.stop) < ends[table["series"][part]])

    cut = collect(map(kept, row_blocks(table)))
    stops, lacking = series_edges(cut)[1:], options.predict - (ends - last - 1)

    def after(part: slice) -> Array:
        own = cut["series"][part]
        return np.where(np.arange(part.start, part.stop) == stops[own] - 1, lacking[own], 0)

    table = reading.table = collect(with_rows_inserted(cut, axis, after))
    mark_stretches(table, options, axis.step)
    first_future = series_edges(table)[1:] - options.predict
    table["future"] = column_of(
        np.arange(part.start, part.stop) >= first_future[table["series"][part]] for part in blocks(length(table))
    )
    long_enough = last + 1 - edges[:-1] >= options.steps
    for part in row_blocks(table):
        rows = part.start + np.flatnonzero(table["future"][part] & long_enough[table["series"][part]])
        lacks = np.argwhere(np.isnan(table["values"][rows][:, roles.places(roles.known)]))
        if len(lacks):
            row, column = rows[lacks[0, 0]], roles.known[lacks[0, 1]]
            whose = f" of series {quote(series.name(table['series'][row]))}" if series.ids else ""
            raise SeqcutError(
                f"the known column {quote(column)}{whose} has no value for {spacing.shown(table, row, axis.step)}",
                f"end each series with {options.predict} rows that give the known columns and leave the targets empty",
            )
