"""``apply --last`` and ``--at``: ending each series with the rows to forecast, and filling in their known values."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.engine.blocks import numbers
from seqcut.engine.spill import column_of
from seqcut.ingest.steps.clean import unserved
from seqcut.ingest.steps.clean.carried import with_changes_between_rows
from seqcut.ingest.steps.clean.cells import last_observed
from seqcut.ingest.steps.clean.gaps import with_opens, with_rows_inserted
from seqcut.ingest.steps.clean.moment import rows_at
from seqcut.ingest.steps.clean.open_times import later_for
from seqcut.ingest.steps.clean.static import spread_static_values
from seqcut.ingest.steps.draft import Draft, Find, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.time.axis import Axis


def note_last_listed_times(draft: Draft) -> Draft:
    """Note the last time for which the input lists each series.

    Under ``--panel`` or ``--zero-fill``, all series count as listed up to the table's last time.
    """
    if not draft.options.future:
        return draft
    times = draft.rows.time[draft.rows.series_edges()[1:] - 1]
    if draft.options.panel or draft.info.roles.zeroes_what_is_predicted:
        times = np.array([times.max()])
    return replace(draft, last_listed=times)


def add_rows_to_forecast(draft: Draft) -> Draft:
    """End each series with the rows to forecast, if the options ask for a forecast."""
    if not draft.options.future:
        return draft
    if absent := sorted(set(draft.settings.ids).difference(draft.info.series.ids)):
        notice(f"the file has no row of {counted(len(absent), 'series')} of the dataset: {listing(absent)}")
    # The rows that give a static value may be about to be cut off.
    return replace(draft, rows=_with_rows_to_forecast(spread_static_values(draft)))


def _with_rows_to_forecast(draft: Draft) -> LongTable:
    """Return the table in which each series ends with the rows to forecast, which are marked ``future``.

    These rows follow the series' last reading, or begin at the moment of ``--at``. Where the input has rows for those
    times, they are kept, since they hold the values of the known columns.
    """
    table, info, axis, options = draft.rows, draft.info, draft.axis, draft.options
    assert options.future and draft.last_listed is not None
    moment_rows = rows_at(table, draft.at[0]) if draft.at else None
    roles = info.roles
    edges = table.series_edges()
    horizon = options.future.rows
    if not horizon:
        return _without_a_horizon(draft, moment_rows)
    first = _rows_after_last_readings(draft) if moment_rows is None else moment_rows
    table = _with_horizon_from(first, draft)
    first_future = table.series_edges()[1:] - horizon
    rows = first_future[:, None] + np.arange(horizon)  # (series, horizon)
    is_listed = table.time[rows.reshape(-1)].reshape(rows.shape) <= draft.last_listed[:, None]
    table = _with_unpublished_carried(table, roles, first_future)
    if draft.joins:
        find = draft.joins.finder(table, axis, draft.combining, beyond=True)
        table = _with_joined_known_values(table, info, find, rows.reshape(-1), bool(options.resample))
        table = with_changes_between_rows(table, draft, roles.known)
    if roles.known:
        table = _with_known_filled(table, info, options, rows, is_listed)
    assert table.opens is not None
    # In a row that the input lists, an empty cell is an ordinary missing value, which some options allow.
    may_lack = is_listed & (options.panel or options.missing in ("mean", "keep"))
    is_dormant = unserved.dormant_series(table, info, first_future)
    may_lack |= is_dormant[:, None] & options.panel  # A panel keeps a place for every series.
    is_forecast = np.arange(horizon) >= options.future.lead
    known = table.values[rows.reshape(-1)][:, roles.places(roles.known)]
    lacks_known = np.isnan(known).any(axis=1).reshape(rows.shape) & is_forecast & ~may_lack
    # A series with too little history, or with a gap just before the rows to forecast, has no window anyway.
    has_a_window = (first - edges[:-1] >= options.future.least) & ~table.opens[first_future]
    is_new = unserved.series_without_readings(table, draft, first_future)
    has_ended = is_dormant | unserved.series_that_ended(table, first_future, is_new)
    if moment_rows is not None:
        last_readings = np.maximum(np.minimum(moment_rows, _rows_after_last_readings(draft)) - 1, edges[:-1])
        has_ended |= (draft.last_listed < table.time[first_future]) & unserved.series_that_ended(
            draft.rows, last_readings, is_new
        )
    left_out = is_new | (lacks_known.any(axis=1) & has_ended)
    if moment_rows is None:
        unserved.warn_of_stale_series(table, info, axis, first_future - 1, has_a_window & ~left_out)
    else:
        unserved.warn_of_old_inputs(draft, last_readings, has_a_window & ~left_out)
    _refuse_missing_known_values(table, info, axis, options, rows[(has_a_window & ~left_out)[:, None] & lacks_known])
    if left_out.any():
        table = unserved.without_windows(table, first_future, left_out)
    if is_new.any() and roles.grouped:
        table = unserved.with_new_members_in_step(table, info.series.group, first_future, is_new)
    return table


def _without_a_horizon(draft: Draft, moment_rows: Array | None) -> LongTable:
    """Return the table with each series cut off where its last window ends, for windows that forecast no rows.

    ``moment_rows`` holds each series' row at the moment of ``--at``, or is None without that flag.
    """
    table, info, axis = draft.rows, draft.info, draft.axis
    if moment_rows is not None:
        return _cut_before_the_moment(table, moment_rows, info.series.group)
    if set(info.readings) <= set(dict(info.roles.delayed)):
        # All readings arrive late, so the table's last rows are empty and may lie beyond the forecast's moment.
        table = _cut_at(table, _rows_after_last_readings(draft))
    unserved.warn_of_stale_series(table, info, axis, table.series_edges()[1:] - 1, np.ones(len(info.series), bool))
    return _with_unpublished_carried(table, info.roles, table.series_edges()[1:])


def _cut_before_the_moment(table: LongTable, moment_rows: Array, groups: Array) -> LongTable:
    """Return the rows that lie before the moment of ``--at``.

    ``moment_rows`` holds each series' row at the moment, and ``groups`` each series' group. If a series has a gap just
    before the moment, its empty row at the moment stays, so that older rows are not mistaken for the latest. That row
    is marked ``future``.
    """
    assert table.opens is not None
    has_a_gap = table.opens[moment_rows]
    last_of_group = np.full(groups.max() + 1, -1)
    last_of_group[groups[~has_a_gap]] = moment_rows[~has_a_gap] - 1
    # A group ends with its latest row, so the empty row must not stay if another series of the group has no gap.
    is_outlasted = has_a_gap & (last_of_group[groups] >= 0)
    has_begun = moment_rows > table.series_edges()[:-1]
    only_has_empty_row = is_outlasted & ~has_begun
    if only_has_empty_row.any():
        # Every series needs a row, so this one is kept and moved back to the last time of its group.
        times = column_of(table.time[block] for block in table.narrow_blocks())
        times[moment_rows[only_has_empty_row]] = times[last_of_group[groups[only_has_empty_row]]]
        table = replace(table, time=times)
    keeps_empty_row = has_a_gap & ~(is_outlasted & has_begun)
    is_empty_row = column_of(numbers(block) == moment_rows[table.series[block]] for block in table.narrow_blocks())
    return _cut_at(replace(table, future=is_empty_row), np.where(keeps_empty_row, moment_rows + 1, moment_rows))


def _cut_at(table: LongTable, stops: Array) -> LongTable:
    """Return the table in which each series ends just before its row in ``stops``."""
    if np.array_equal(stops, table.series_edges()[1:]):
        return table
    return table.where(lambda block: numbers(block) < stops[table.series[block]])


def _with_horizon_from(first: Array, draft: Draft) -> LongTable:
    """Return the table in which each series ends with the rows to forecast, starting at its row in ``first``.

    Existing rows are used up to the first gap. Empty rows, one step apart, are added for the rest of the horizon.
    """
    table, axis, options = draft.rows, draft.axis, draft.options
    assert table.opens is not None and options.future
    horizon = options.future.rows
    # The row at the moment of --at stays even if it follows a gap.
    may_cut_from = first if draft.at is None else first + 1
    ends = np.minimum(first + horizon, table.series_edges()[1:])
    for block in table.narrow_blocks():
        after_gaps = block.start + np.flatnonzero(table.opens[block])
        after_gaps = after_gaps[after_gaps >= may_cut_from[table.series[after_gaps]]]
        np.minimum.at(ends, table.series[after_gaps], after_gaps)
    cut = _cut_at(table, ends)
    stops = cut.series_edges()[1:]
    lacking = horizon - (ends - first)

    def rows_to_add(block: slice) -> Array:
        series = cut.series[block]
        return np.where(numbers(block) == stops[series] - 1, lacking[series], 0)

    later = later_for(draft)
    extended = with_opens(with_rows_inserted(cut, axis, rows_to_add, later), axis.step, options.gaps == "ignore")
    first_future = extended.series_edges()[1:] - horizon
    future = column_of(numbers(block) >= first_future[extended.series[block]] for block in extended.narrow_blocks())
    return replace(extended, future=future)


def _with_known_filled(
    table: LongTable, info: TableInfo, options: TableOptions, rows: Array, is_listed: Array
) -> LongTable:
    """Return the table with the empty known cells of the ``rows`` to forecast filled, where the options allow it.

    Columns of ``--zero-fill`` get 0, and others may get their last value. ``rows`` and ``is_listed`` have the shape
    (series, horizon), and ``is_listed`` marks the rows whose time the input covers.
    """
    assert options.future
    may_carry = options.future.carries | (is_listed & (options.missing == "ffill"))
    roles = info.roles
    values = column_of(table.values[block] for block in table.blocks())
    for name, place in zip(roles.known, roles.places(roles.known), strict=True):
        if name in roles.zeroed:
            values[rows, place] = np.nan_to_num(values[rows, place])
        elif may_carry.any() and np.isnan(values[rows, place]).any():
            row_numbers = np.arange(len(values))
            source = np.maximum.accumulate(np.where(np.isnan(values[:, place]), 0, row_numbers))[rows]
            is_carried = may_carry & (rows - source <= options.max_fill) & (table.series[source] == table.series[rows])
            if carried := int((is_carried & (source < rows)).sum()):
                notice(f"carried the known column {quote(name)} forward into {counted(carried, 'row')} to forecast")
            values[rows[is_carried], place] = values[source[is_carried], place]
    return replace(table, values=values)


def _with_joined_known_values(table: LongTable, info: TableInfo, find: Find, rows: Array, binned: bool) -> LongTable:
    """Return the table with the empty known cells of the ``rows`` to forecast filled from the joined tables.

    ``binned`` is true if ``--resample`` has gathered the rows into bins.
    """
    values = column_of(table.values[block] for block in table.blocks())
    for other, match in zip(info.joined, find(table.series[rows], table.times(rows)), strict=True):
        # A bin's value combines all its rows, so a value that is looked up for the bin's start cannot replace it.
        if not match or (binned and not other.timed):
            continue
        for name, joined_values in zip(other.columns, match.values.T, strict=True):
            if name in info.roles.known:
                place = info.roles.values.index(name)
                values[rows, place] = np.where(np.isnan(values[rows, place]), joined_values, values[rows, place])
    return replace(table, values=values)


def _rows_after_last_readings(draft: Draft) -> Array:
    """Return the row that follows each series' last reading. In a panel, the last reading of any series counts for all.

    A series with no reading keeps one row, and is then reported as too short.
    """
    table, info, roles = draft.rows, draft.info, draft.info.roles
    edges = table.series_edges()
    delays = dict(info.roles.delayed)
    # A feature of --zero-fill has values up to the table's end, so it does not show where its series ends.
    readings = [name for name in info.readings if name not in roles.zeroed]
    if not readings or set(roles.targets) & set(roles.zeroed):  # With such a target, no series ends early.
        readings = list(info.readings)
    last = last_observed(table, roles.places(readings))
    if set(readings) <= set(delays):
        # All readings are delayed, so each column's last reading arrived its delay after its own row.
        last = np.max([last_observed(table, roles.places([name])) + delays[name] for name in readings], axis=0)
    if draft.last_read is not None:
        # The series of a panel have been numbered anew, and go on together.
        last_read = draft.last_read.max() if draft.options.panel else draft.last_read
        last = np.maximum(last, bisect(table.time, edges[:-1], edges[1:], np.broadcast_to(last_read, len(last))))
    if draft.options.panel:
        last = edges[:-1] + (last - edges[:-1]).max()
    return np.minimum(last + 1, edges[1:])


def _with_unpublished_carried(table: LongTable, roles: Roles, stops: Array) -> LongTable:
    """Return the table with the last published value of each delayed column carried into its unpublished cells.

    Those are the cells just before each series' row in ``stops``. No window reads them, so they must not count as
    missing.
    """
    if not roles.delayed:
        return table
    values = column_of(table.values[block] for block in table.blocks())
    edges = table.series_edges()
    for name, delay in roles.delayed:
        (place,) = roles.places([name])
        published = (stops - delay - 1)[stops - delay > edges[:-1]]
        rows = published[:, None] + np.arange(1, delay + 1)
        values[rows, place] = np.where(
            np.isnan(values[rows, place]), values[published, place][:, None], values[rows, place]
        )
    return replace(table, values=values)


def _refuse_missing_known_values(
    table: LongTable, info: TableInfo, axis: Axis, options: TableOptions, rows: Array
) -> None:
    """Refuse the first of some ``rows`` to forecast, each of which lacks the value of a known column."""
    assert options.future
    roles, horizon = info.roles, options.future.rows
    if not len(rows):
        return
    column = roles.known[np.isnan(table.values[rows[0], roles.places(roles.known)]).argmax()]
    of_series = info.series.mention(table.series[rows[0]], "of")
    message = f"the known column {quote(column)}{of_series} has no value for {table.shown(rows[0], axis.step)}"
    hint = f"end each series with {horizon} rows that give the known columns and leave the targets empty"
    if other := next((other for other in info.joined if column in other.columns), None):
        hint = (
            f"{other.name} has to reach {horizon} rows past each series, and be matched on the time, "
            "ids or static columns"
        )
    way_out = "leave that series out of the input" if of_series else ""
    if options.future.carries:
        raise SeqcutError(message, hint, use("carry the last value further with a larger", "max_fill"), way_out)
    carry = use("carry the last value forward with", missing="ffill")
    if options.missing in ("mean", "keep"):
        carry = carry.then(f"(it replaces the dataset's {options.missing} in all columns, also for past rows)")
    raise SeqcutError(message, hint, carry, way_out)
