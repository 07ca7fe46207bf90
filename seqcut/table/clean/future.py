"""``apply --last`` and ``--at``: each series ends with the rows to forecast."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.blocks import LongTable, numbers
from seqcut.engine.spill import column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import Extension, TableOptions
from seqcut.table.clean import opening_hours
from seqcut.table.clean.gaps import with_opens, with_rows_inserted
from seqcut.table.reshape.value import Find, TableInfo
from seqcut.table.roles import Roles
from seqcut.time import zones
from seqcut.time.axis import Axis


def extend(
    table: LongTable, info: TableInfo, axis: Axis, options: TableOptions, ahead: Find | None, at: Array | None
) -> LongTable:
    """Return the table in which each series ends with the rows to forecast, which are marked ``future``.

    They follow its last reading, or begin ``at`` a given row of each. The file's own rows serve as those
    where it has them, since they hold the known values.
    """
    assert table.opens is not None and options.future
    roles, edges, horizon = info.roles, table.series_edges(), options.future.rows
    if not horizon:
        return _without_a_horizon(table, info, axis, at)
    if at is None and options.panel:  # All series go on together, from the last time at which any has a target.
        observed = _last_observed(table, roles.places(roles.targets))
        first = edges[:-1] + (observed - edges[:-1]).max() + 1
    elif at is None:
        # A series with no reading keeps one row, and is then reported as too short.
        first = _moments(table, roles)
    else:
        first = at
    table = _with_rows_from(first, table, axis, options, keep_first=at is not None)
    first_future = table.series_edges()[1:] - horizon
    rows = (first_future[:, None] + np.arange(horizon)).reshape(-1)
    if roles.delayed:
        table = _with_unpublished_carried(table, roles, first_future)
    if ahead:
        table = _with_joined(table, info, ahead, rows, bool(options.resample))
    if roles.known:
        table = _with_known_filled(table, info, options, rows.reshape(-1, horizon))
    if at is None:
        tell_stale(table, info, axis, first_future - 1)
    _refuse_the_unknown(table, info, axis, options.future, long_enough=first - edges[:-1] >= options.future.least)
    return table


def _without_a_horizon(table: LongTable, info: TableInfo, axis: Axis, at: Array | None) -> LongTable:
    """Return the table that ends where the one window of each series does."""
    assert table.opens is not None
    if at is None:
        tell_stale(table, info, axis, table.series_edges()[1:] - 1)
        return table
    # Where a gap lies before the moment, its empty row stays, and keeps earlier rows from passing for the last.
    stops = at + table.opens[at]
    return table.where(lambda block: numbers(block) < stops[table.series[block]])


def _with_rows_from(first: Array, table: LongTable, axis: Axis, options: TableOptions, keep_first: bool) -> LongTable:
    """Return the table with as many rows from each series' ``first`` on as are to be forecast, one step apart."""
    assert table.opens is not None and options.future
    horizon = options.future.rows
    ends = np.minimum(first + horizon, table.series_edges()[1:])
    for block in table.narrow_blocks():
        after_gaps = block.start + np.flatnonzero(table.opens[block])
        after_gaps = after_gaps[after_gaps >= first[table.series[after_gaps]] + keep_first]
        np.minimum.at(ends, table.series[after_gaps], after_gaps)
    cut = table.where(lambda block: numbers(block) < ends[table.series[block]])
    stops, lacking = cut.series_edges()[1:], horizon - (ends - first)

    def after(block: slice) -> Array:
        own = cut.series[block]
        return np.where(numbers(block) == stops[own] - 1, lacking[own], 0)

    later = opening_hours.later_in(table, axis) if options.gaps == "ignore" else zones.later
    whole = with_opens(with_rows_inserted(cut, axis, after, later), axis.step, options.gaps == "ignore")
    first_future = whole.series_edges()[1:] - horizon
    future = column_of(numbers(block) >= first_future[whole.series[block]] for block in whole.narrow_blocks())
    return replace(whole, future=future)


def _with_known_filled(table: LongTable, info: TableInfo, options: TableOptions, rows: Array) -> LongTable:
    """Return the table in which the ``rows`` (series, H) to forecast have zeros, or carried values, as was asked."""
    assert options.future
    roles, values = info.roles, column_of(table.values[block] for block in table.blocks())
    for name, place in zip(roles.known, roles.places(roles.known), strict=True):
        if name in roles.zeroed:
            values[rows, place] = np.nan_to_num(values[rows, place])
        elif options.future.carries and np.isnan(values[rows, place]).any():
            every = np.arange(len(values))
            source = np.maximum.accumulate(np.where(np.isnan(values[:, place]), 0, every))[rows]
            near = (rows - source <= options.max_fill) & (table.series[source] == table.series[rows])
            if carried := int((near & (source < rows)).sum()):
                notice(f"carried the known column {quote(name)} forward into {counted(carried, 'row')} to forecast")
            values[rows[near], place] = values[source[near], place]
    return replace(table, values=values)


def _with_joined(table: LongTable, info: TableInfo, ahead: Find, rows: Array, binned: bool) -> LongTable:
    """Return the table in which the ``rows`` to forecast have the known values that the joined tables give."""
    values = column_of(table.values[block] for block in table.blocks())
    for other, match in zip(info.joined, ahead(table.series[rows], table.times(rows)), strict=True):
        # A bin's value is made of all its rows, so one that is looked up at its start cannot stand for it.
        if not match or (binned and not other.timed):
            continue
        for name, found in zip(other.columns, match.values.T, strict=True):
            if name in info.roles.known:
                place = info.roles.values.index(name)
                values[rows, place] = np.where(np.isnan(values[rows, place]), found, values[rows, place])
    return replace(table, values=values)


def _last_observed(table: LongTable, places: list[int]) -> Array:
    """Return each series' last row that has a value in any of some columns, or its first row if none has."""
    last = table.series_edges()[:-1]
    for block in table.blocks():
        rows = block.start + np.flatnonzero(~np.isnan(table.values[block][:, places]).all(axis=1))
        np.maximum.at(last, table.series[rows], rows)
    return last


def _moments(table: LongTable, roles: Roles) -> Array:
    """Return the row of each series that follows its last reading. A late column's reading arrives so many rows on."""
    readings = [name for name in roles.features if name not in roles.coded + roles.zeroed] + list(roles.targets)
    last = _last_observed(table, roles.places(readings))
    for name, late in roles.delayed:
        last = np.maximum(last, _last_observed(table, roles.places([name])) + late)
    return np.minimum(last + 1, table.series_edges()[1:])


def _with_unpublished_carried(table: LongTable, roles: Roles, moments: Array) -> LongTable:
    """Return the table with a value in the last cells of each late column. No window reads them, so none is missing."""
    values, edges = column_of(table.values[block] for block in table.blocks()), table.series_edges()
    for name, late in roles.delayed:
        (place,), published = roles.places([name]), (moments - late - 1)[moments - late > edges[:-1]]
        rows = published[:, None] + np.arange(1, late + 1)
        values[rows, place] = np.where(
            np.isnan(values[rows, place]), values[published, place][:, None], values[rows, place]
        )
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


def _refuse_the_unknown(table: LongTable, info: TableInfo, axis: Axis, future: Extension, long_enough: Array) -> None:
    """Refuse a series that lacks a known value for a row to forecast."""
    assert table.opens is not None
    roles, horizon, stops = info.roles, future.rows, table.series_edges()[1:]
    forecast = long_enough & ~table.opens[stops - horizon]  # After a gap at its moment, a series has no window anyway.
    rows = (stops[forecast, None] + np.arange(future.lead - horizon, 0)).reshape(-1)
    if not len(rows := rows[np.isnan(table.values[rows][:, roles.places(roles.known)]).any(axis=1)]):
        return
    column = roles.known[np.isnan(table.values[rows[0], roles.places(roles.known)]).argmax()]
    whose = info.series.mention(table.series[rows[0]], "of")
    message = f"the known column {quote(column)}{whose} has no value for {table.shown(rows[0], axis.step)}"
    hint = f"end each series with {horizon} rows that give the known columns and leave the targets empty"
    if other := next((other for other in info.joined if column in other.columns), None):
        hint = (
            f"{other.name} has to reach {horizon} rows past each series, and be matched on the time, "
            "ids or static columns"
        )
    way_out = "leave that series out of the input" if whose else ""
    raise SeqcutError(message, hint, use("carry the last value forward with", missing="ffill"), way_out)
