"""``apply --last`` and ``--at``: each series ends with the rows to forecast."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.blocks import numbers
from seqcut.engine.spill import column_of
from seqcut.ingest.steps.clean.gaps import with_opens, with_rows_inserted
from seqcut.ingest.steps.clean.moment import rows_at
from seqcut.ingest.steps.clean.static import spread_static_values
from seqcut.ingest.steps.draft import Draft, Find, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.settings import OpeningHours
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, MONDAY, WEEK, wall_clock


def note_last_listed_times(draft: Draft) -> Draft:
    """Note the time up to which the input speaks of each series. Some tables give all series the same end."""
    if not draft.options.future:
        return draft
    times = draft.rows.time[draft.rows.series_edges()[1:] - 1]
    if draft.options.panel or draft.info.roles.zeroed:
        times = np.array([times.max()])
    return replace(draft, last_listed=times)


def add_rows_to_forecast(draft: Draft) -> Draft:
    """End each series with the rows to forecast, if the options ask for a forecast."""
    if not draft.options.future:
        return draft
    # The rows that give a static value may be about to be cut off.
    return replace(draft, rows=_extended(spread_static_values(draft)))


def _extended(draft: Draft) -> LongTable:
    """Return the table in which each series ends with the rows to forecast, which are marked ``future``.

    They follow its last reading, or begin at the moment of ``--at``. The file's own rows serve as those
    where it has them, since they hold the known values.
    """
    table, info, axis, options = draft.rows, draft.info, draft.axis, draft.options
    assert options.future and draft.last_listed is not None
    at = rows_at(table, draft.at[0]) if draft.at else None
    roles, edges, horizon = info.roles, table.series_edges(), options.future.rows
    if not horizon:
        return _without_a_horizon(table, info, axis, at, options.panel)
    first = _moments(table, info, options.panel) if at is None else at
    table = _with_rows_from(first, draft)
    first_future = table.series_edges()[1:] - horizon
    rows = first_future[:, None] + np.arange(horizon)
    is_listed = table.time[rows.reshape(-1)].reshape(rows.shape) <= draft.last_listed[:, None]
    table = _with_unpublished_carried(table, roles, first_future)
    if draft.joins:
        ahead = draft.joins.finder(axis, draft.combined_by, beyond=True)
        table = _with_joined(table, info, ahead, rows.reshape(-1), bool(options.resample))
    if roles.known:
        table = _with_known_filled(table, info, options, rows, is_listed)
    if at is None:
        tell_stale(table, info, axis, first_future - 1)
    assert table.opens is not None
    # In a row that the input lists, an empty cell is a missing one like any other. Some policies put up with that.
    may_lack = is_listed & (options.panel or options.missing in ("mean", "keep"))
    # After a gap at its moment, a series has no window anyway.
    has_a_window = (first - edges[:-1] >= options.future.least) & ~table.opens[first_future]
    is_forecast = np.arange(horizon) >= options.future.lead
    _refuse_the_unknown(table, info, axis, horizon, rows[has_a_window[:, None] & is_forecast & ~may_lack])
    return table


def _without_a_horizon(table: LongTable, info: TableInfo, axis: Axis, at: Array | None, is_panel: bool) -> LongTable:
    """Return the table that ends where the one window of each series does."""
    assert table.opens is not None
    if at is not None:
        return _before(table, at, info.series.group)
    if set(info.readings) <= set(dict(info.roles.delayed)):  # Its last rows are empty, and may lie beyond the moment.
        table = _up_to(table, _moments(table, info, is_panel))
    tell_stale(table, info, axis, table.series_edges()[1:] - 1)
    return _with_unpublished_carried(table, info.roles, table.series_edges()[1:])


def _before(table: LongTable, at: Array, groups: Array) -> LongTable:
    """Return the rows that lie before each series' row ``at`` the moment.

    Where a gap lies before the moment, its empty row stays, and keeps earlier rows from passing for the last.
    """
    assert table.opens is not None
    has_a_gap = table.opens[at]
    last_of_group = np.full(groups.max() + 1, -1)
    last_of_group[groups[~has_a_gap]] = at[~has_a_gap] - 1
    # A group ends with its latest row, so an empty one must not follow those of a member that reaches the moment.
    is_outlasted = has_a_gap & (last_of_group[groups] >= 0)
    has_begun = at > table.series_edges()[:-1]
    if (waits := is_outlasted & ~has_begun).any():  # No series can be without a row.
        times = column_of(table.time[block] for block in table.narrow_blocks())
        times[at[waits]] = times[last_of_group[groups[waits]]]
        table = replace(table, time=times)
    return _up_to(table, at + (has_a_gap & ~(is_outlasted & has_begun)))


def _up_to(table: LongTable, stops: Array) -> LongTable:
    """Return the rows that lie before each series' stop."""
    return table.where(lambda block: numbers(block) < stops[table.series[block]])


def _with_rows_from(first: Array, draft: Draft) -> LongTable:
    """Return the table with as many rows from each series' ``first`` on as are to be forecast, one step apart."""
    table, axis, options = draft.rows, draft.axis, draft.options
    assert table.opens is not None and options.future
    horizon, keep_first = options.future.rows, draft.at is not None
    ends = np.minimum(first + horizon, table.series_edges()[1:])
    for block in table.narrow_blocks():
        after_gaps = block.start + np.flatnonzero(table.opens[block])
        after_gaps = after_gaps[after_gaps >= first[table.series[after_gaps]] + keep_first]
        np.minimum.at(ends, table.series[after_gaps], after_gaps)
    cut = _up_to(table, ends)
    stops, lacking = cut.series_edges()[1:], horizon - (ends - first)

    def after(block: slice) -> Array:
        own = cut.series[block]
        return np.where(numbers(block) == stops[own] - 1, lacking[own], 0)

    opening = draft.settings.opening_hours
    later = (
        partial(_later_while_open, opening) if options.gaps == "ignore" and opening and opening.hours else zones.later
    )
    whole = with_opens(with_rows_inserted(cut, axis, after, later), axis.step, options.gaps == "ignore")
    first_future = whole.series_edges()[1:] - horizon
    future = column_of(numbers(block) >= first_future[whole.series[block]] for block in whole.narrow_blocks())
    return replace(whole, future=future)


def _with_known_filled(
    table: LongTable, info: TableInfo, options: TableOptions, rows: Array, is_listed: Array
) -> LongTable:
    """Return the table in which the ``rows`` (series, H) to forecast have zeros, or carried values, as was asked."""
    assert options.future
    may_carry = options.future.carries | (is_listed & (options.missing == "ffill"))
    roles, values = info.roles, column_of(table.values[block] for block in table.blocks())
    for name, place in zip(roles.known, roles.places(roles.known), strict=True):
        if name in roles.zeroed:
            values[rows, place] = np.nan_to_num(values[rows, place])
        elif may_carry.any() and np.isnan(values[rows, place]).any():
            every = np.arange(len(values))
            source = np.maximum.accumulate(np.where(np.isnan(values[:, place]), 0, every))[rows]
            near = may_carry & (rows - source <= options.max_fill) & (table.series[source] == table.series[rows])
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


def _moments(table: LongTable, info: TableInfo, is_panel: bool) -> Array:
    """Return the row of each series that follows its last reading. The series of a panel go on together.

    A series with no reading keeps one row, and is then reported as too short.
    """
    roles, edges, delays = info.roles, table.series_edges(), dict(info.roles.delayed)
    # A feature that is 0 wherever it is absent goes on to the table's end, and says nothing of its series.
    readings = [name for name in info.readings if name not in roles.zeroed]
    if not readings or set(roles.targets) & set(roles.zeroed):  # With such a target, every series goes on.
        readings = list(info.readings)
    last = _last_observed(table, roles.places(readings))
    if set(readings) <= set(delays):  # Then the last reading has arrived so many rows after its time.
        last = np.max([_last_observed(table, roles.places([name])) + delays[name] for name in readings], axis=0)
    if is_panel:
        last = edges[:-1] + (last - edges[:-1]).max()
    return np.minimum(last + 1, edges[1:])


def _with_unpublished_carried(table: LongTable, roles: Roles, moments: Array) -> LongTable:
    """Return the table with a value in the last cells of each late column. No window reads them, so none is missing."""
    if not roles.delayed:
        return table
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


def _refuse_the_unknown(table: LongTable, info: TableInfo, axis: Axis, horizon: int, rows: Array) -> None:
    """Refuse a series that lacks a known value in one of these rows to forecast."""
    roles = info.roles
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


def _later_while_open(
    opening: OpeningHours, time: Array, offset: Array | None, axis: Axis, steps: Array
) -> tuple[Array, Array | None]:
    """Return the times that lie so many ``steps`` after these, passing over the hours and days that are closed."""
    weekdays = np.sort([*opening.weekdays, *opening.unseen_weekdays])
    slots = (weekdays[:, None] * DAY + opening.hours).ravel()
    week, within = np.divmod(wall_clock(time, offset) - MONDAY, WEEK)
    weeks_on, slot = np.divmod(np.searchsorted(slots, within, side="right") - 1 + steps, len(slots))
    if np.isin(slots[slot] // DAY, opening.unseen_weekdays).any():
        message = "the rows stop every night, and are too few to show on which day they go on"
        raise SeqcutError(message, "give at least a week of rows")
    wall = MONDAY + (week + weeks_on) * WEEK + slots[slot]
    if offset is None:
        return wall, None
    return zones.from_wall_clock(wall, offset, axis.clock.zone)
