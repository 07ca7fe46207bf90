"""``apply --last``: each series ends with the rows to forecast."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.axis import Axis
from seqcut.core.errors import SeqcutError
from seqcut.core.report import warn
from seqcut.core.table_options import TableOptions
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.clean.gaps import with_opens, with_rows_inserted
from seqcut.prepare.clean.repeats import aggregates
from seqcut.prepare.shape.value import Ahead, TableInfo
from seqcut.prepare.table.blocks import LongTable, numbers
from seqcut.prepare.table.spill import column_of


def extend(table: LongTable, info: TableInfo, axis: Axis, options: TableOptions, ahead: Ahead | None) -> LongTable:
    """Cut each series after its last observed targets, and follow it with H rows marked ``future``.

    The file's own trailing rows serve as those where it has them, since they hold the known values.
    """
    assert table.opens is not None and options.future
    roles, edges, (horizon, history) = info.roles, table.series_edges(), options.future
    if not horizon:
        tell_stale(table, info, axis, edges[1:] - 1)
        return table
    targets = roles.places(roles.targets)
    observed_targets = np.any if options.keeps_holes else np.all
    # A series with no observed target keeps one row, and is then reported as too short.
    last = edges[:-1].copy()
    for block in table.blocks():
        rows = block.start + np.flatnonzero(observed_targets(~np.isnan(table.values[block][:, targets]), axis=1))
        np.maximum.at(last, table.series[rows], rows)
    ends = np.minimum(last + 1 + horizon, edges[1:])
    for block in table.narrow_blocks():
        rows = block.start + np.flatnonzero(table.opens[block])
        rows = rows[rows > last[table.series[rows]]]
        np.minimum.at(ends, table.series[rows], rows)

    cut = table.where(lambda block: numbers(block) < ends[table.series[block]])
    stops, lacking = cut.series_edges()[1:], horizon - (ends - last - 1)

    def after(block: slice) -> Array:
        own = cut.series[block]
        return np.where(numbers(block) == stops[own] - 1, lacking[own], 0)

    table = with_opens(with_rows_inserted(cut, axis, after), axis.step, options.gaps == "ignore")
    first_future = table.series_edges()[1:] - horizon
    future = column_of(numbers(block) >= first_future[table.series[block]] for block in table.narrow_blocks())
    table = replace(table, future=future)
    if ahead:
        table = _with_joined(
            table, info, axis, options, ahead, (first_future[:, None] + np.arange(horizon)).reshape(-1)
        )
    tell_stale(table, info, axis, first_future - 1)
    return _without_the_unknown(table, info, axis, horizon, long_enough=last + 1 - edges[:-1] >= history)


def _with_joined(
    table: LongTable, info: TableInfo, axis: Axis, options: TableOptions, ahead: Ahead, rows: Array
) -> LongTable:
    """The ``rows`` to forecast take the known values that they lack from the joined tables."""
    found, values = (
        ahead(table.series[rows], table.times(rows)),
        column_of(table.values[block] for block in table.blocks()),
    )
    for other in info.joined:
        # A bin's value is made of all its rows, so the one at its start stands for it only if none is finer.
        coarse = bool(other.step and other.step.nominal >= axis.step.nominal)
        for name in set(other.columns).intersection(info.roles.known):
            place = info.roles.values.index(name)
            if options.resample and not (coarse and aggregates(table, info, options.agg)[place] != "sum"):
                continue
            values[rows, place] = np.where(np.isnan(values[rows, place]), found[name], values[rows, place])
    return replace(table, values=values)


def tell_stale(table: LongTable, info: TableInfo, axis: Axis, last: Array) -> None:
    """Name the series whose ``last`` (series,) row of data is earlier than another's."""
    ends = table.time[last]
    if axis.clock.kind != "none" and len(stale := np.flatnonzero(ends < ends.max())):
        stale = stale[np.argsort(ends[stale], kind="stable")]
        names = [info.series.ids[number] for number in stale]
        warn(
            f"the table runs to {table.shown(last[ends.argmax()], axis.step)}, but {counted(len(names), 'series')} "
            f"end earlier, from {table.shown(last[stale[0]], axis.step)} on, and their windows with them: "
            f"{listing(names)}"
        )


def _without_the_unknown(table: LongTable, info: TableInfo, axis: Axis, horizon: int, long_enough: Array) -> LongTable:
    """Break the last run of each series that lacks a known value for a row to forecast, so that it has no window."""
    assert table.future is not None and table.opens is not None
    roles, found = info.roles, []
    for block in table.blocks():
        rows = block.start + np.flatnonzero(table.future[block] & long_enough[table.series[block]])
        found.append(rows[np.isnan(table.values[rows][:, roles.places(roles.known)]).any(axis=1)])
    if not len(rows := np.concatenate(found)):
        return table
    column = roles.known[np.isnan(table.values[rows[0], roles.places(roles.known)]).argmax()]
    whose, lacking = info.series.mention(table.series[rows[0]], "of"), np.unique(table.series[rows])
    message = f"the known column {quote(column)}{whose} has no value for {table.shown(rows[0], axis.step)}"
    hint = f"end each series with {horizon} rows that give the known columns and leave the targets empty"
    if other := next((other for other in info.joined if column in other.columns), None):
        hint = (
            f"{other.name} has to reach {horizon} rows past each series, and be matched on the time, "
            "ids or static columns"
        )
    if len(lacking) == long_enough.sum():
        raise SeqcutError(message, hint)
    names = [info.series.ids[number] for number in lacking]
    warn(f"left out {counted(len(names), 'series')} with known values lacking: {listing(names)}; {message}; {hint}")
    opens = column_of(table.opens[block] for block in table.narrow_blocks())
    opens[rows] = True
    return replace(table, opens=opens)
