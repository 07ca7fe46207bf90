"""``apply --last``: each series ends with the rows to forecast."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.axis import Axis
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Cleaning
from seqcut.prepare.clean.gaps import with_opens, with_rows_inserted
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table.blocks import Table, numbers
from seqcut.prepare.table.spill import column_of


def extend(table: Table, legend: Legend, axis: Axis, options: Cleaning) -> Table:
    """Cut each series after its last observed targets, and follow it with H rows marked ``future``.

    The file's own trailing rows serve as those where it has them, since they hold the known values.
    """
    assert table.opens is not None
    roles, edges = legend.roles, table.series_edges()
    targets = roles.places(roles.targets)
    observed_targets = np.any if options.masked else np.all
    # A series with no observed target keeps one row, and is then reported as too short.
    last = edges[:-1].copy()
    for part in table.blocks():
        rows = part.start + np.flatnonzero(observed_targets(~np.isnan(table.values[part][:, targets]), axis=1))
        np.maximum.at(last, table.series[rows], rows)
    ends = np.minimum(last + 1 + options.predict, edges[1:])
    for part in table.narrow_blocks():
        rows = part.start + np.flatnonzero(table.opens[part])
        rows = rows[rows > last[table.series[rows]]]
        np.minimum.at(ends, table.series[rows], rows)

    cut = Table.collect(table[part][numbers(part) < ends[table.series[part]]] for part in table.blocks())
    stops, lacking = cut.series_edges()[1:], options.predict - (ends - last - 1)

    def after(part: slice) -> Array:
        own = cut.series[part]
        return np.where(numbers(part) == stops[own] - 1, lacking[own], 0)

    table = with_opens(Table.collect(with_rows_inserted(cut, axis, after)), axis.step, options.gaps == "ignore")
    first_future = table.series_edges()[1:] - options.predict
    future = column_of(numbers(part) >= first_future[table.series[part]] for part in table.narrow_blocks())
    long_enough = last + 1 - edges[:-1] >= options.steps
    for part in table.blocks():
        rows = part.start + np.flatnonzero(future[part] & long_enough[table.series[part]])
        lacks = np.argwhere(np.isnan(table.values[rows][:, roles.places(roles.known)]))
        if len(lacks):
            row, column = rows[lacks[0, 0]], roles.known[lacks[0, 1]]
            whose = legend.series.mention(table.series[row], "of")
            raise SeqcutError(
                f"the known column {quote(column)}{whose} has no value for {table.shown(row, axis.step)}",
                f"end each series with {options.predict} rows that give the known columns and leave the targets empty",
            )
    return replace(table, future=future)
