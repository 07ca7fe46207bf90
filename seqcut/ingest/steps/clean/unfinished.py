"""Finding the bins at the ends of a series that its readings cover only in part. Six hours must not pass for a day.

The last bin is *unfinished* if it holds the last value of a column, and another reading is still due within it. The
first bin is *begun late* if a reading was due in it before the first one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.ingest.steps.clean.cells import first_rows_with_a_reading
from seqcut.ingest.steps.clean.timetable import Timetable, timetables_of
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.table.settings import EVENTS
from seqcut.time.step import weekdays

_NEVER = np.iinfo(np.int64).max
_MOST_HOLIDAYS_AT_AN_END = 2

# Maps values (rows, columns) to a mask (rows, k) of the rows that have a value in each of k groups of columns.
HasValue = Callable[[Array], Array]


class UnfinishedBins(NamedTuple):
    """The start of each series' unfinished bin on the wall clock, or ``_NEVER`` if the series has none."""

    of_series: Array  # (series,): the bin in which all readings of the series stop early
    of_columns: Array  # (series, columns): the first bin in which each column is to be emptied
    of_known: Array  # (series,): the bin in which the known columns stop early; without any, as ``of_series``


def unfinished_bins(draft: Draft, bins: LongTable) -> UnfinishedBins:
    """Return the unfinished bins, given the draft whose readings were gathered into them."""
    info, roles = draft.info, draft.info.roles
    of_series = _unfinished_by_columns(draft, info.readings, [None])
    if labels := info.from_input(roles.labels):  # A label alone may begin a bin, whose readings are then filled in.
        of_series = np.minimum(of_series, _unfinished_by_columns(draft, (*info.readings, *labels), [None]))
    of_known = of_series
    if known := info.from_input(roles.known):
        of_known = _unfinished_by_columns(draft, known, known)
    is_reading = ~np.isin(roles.values, roles.known + roles.static)
    of_columns = np.where(is_reading, of_series[:, None], _NEVER)
    # One column may stop while the others go on. Where an empty cell is 0, it never does.
    beside_others = info.from_input(info.readings if len(info.readings) > 1 else ()) + known
    names = [name for name in dict.fromkeys(beside_others) if name not in roles.zeroed]
    if draft.settings.reading_step != EVENTS and names:
        places = roles.places(names)
        last = _last_rows(draft.rows, lambda values: ~np.isnan(values[:, places]))
        for name, place, rows, timetable in zip(names, places, last.T, timetables_of(draft, names), strict=True):
            if name in known:
                rows = np.where(_stand_for_their_bins(draft, rows.clip(0)), -1, rows)
            of_columns[:, place] = np.minimum(of_columns[:, place], _unfinished_by_timetables(draft, rows, [timetable]))
    if roles.zeroes_what_is_predicted and (of_series != _NEVER).any():
        # If the table goes on past the bin, --zero-fill would put the bin back as 0. So its partial value stays.
        is_outlasted = bool(draft.at) | (of_series <= _last_finished_bin(bins, info, of_series))
        of_columns[np.ix_(is_outlasted, np.isin(roles.values, roles.zeroed))] = _NEVER
        of_series = np.where(is_outlasted, _NEVER, of_series)
    return UnfinishedBins(of_series, of_columns, of_known)


def series_that_begin_late(draft: Draft, bins: LongTable) -> Array:
    """Return which series have their first reading after one was due in their first bin."""
    table, info, first_bins = draft.rows, draft.info, bins.series_edges()[:-1]
    first, starts = first_rows_with_a_reading(table, info), bins.wall(first_bins)
    if draft.settings.reading_step == EVENTS:
        assert draft.settings.due_readings
        wait = (draft.settings.due_readings.longest_waits or (None,) * 7)[weekdays(starts.min())]
        is_late = np.full(len(first), wait is not None and table.wall(first).min() - starts.min() > wait)
    else:
        (timetable,) = timetables_of(draft, [None])
        due = timetable.readings_due(np.arange(len(first)), bins.times(first_bins), table.times(first))
        is_late = due > (1 if timetable.step.unit == "business" else 0)  # The first business day may be a holiday.
        is_late &= draft.axis.bin_around(table.wall(first))[0] == starts
    if draft.settings.reading_step == EVENTS or _has_zeros_for_absent_rows(info):
        is_late &= starts == starts.min()  # A series that begins later than the others was silent until then.
    return is_late


def moment_of_forecast(draft: Draft, bins: LongTable, ends: UnfinishedBins) -> tuple[int, int | None] | None:
    """Return the moment of ``--at``, or else the start of an unfinished bin up to which absent rows are zeros.

    ``--last`` forecasts that bin. Without this, the zeros of a closed day just before it would be taken as yet to come.
    """
    start = ends.of_series.min()
    is_last = draft.options.future and not draft.at
    if not is_last or start == _NEVER or draft.info.roles.delayed or not _has_zeros_for_absent_rows(draft.info):
        return draft.at
    row = passes.first_marked(lambda block: bins.wall(block) == start, bins.narrow_blocks()) or 0
    return int(bins.time[row]), None if bins.offset is None else int(bins.offset[row])


def _stand_for_their_bins(draft: Draft, rows: Array) -> Array:
    """Return which of some rows are the one row that is given for a coming bin, as for each of the next days.

    Such a row lies at the start of its bin, and follows either a reading or another row of its kind.
    """
    table, previous = draft.rows, np.maximum(rows - 1, 0)
    is_at_start, follows_its_kind = (
        draft.axis.bin_around(wall)[0] == wall for wall in (table.wall(rows), table.wall(previous))
    )
    readings = table.values[previous][:, draft.info.roles.places(draft.info.readings)]
    return is_at_start & (follows_its_kind | ~np.isnan(readings).all(axis=1))


def _has_zeros_for_absent_rows(info: TableInfo) -> bool:
    return set(info.readings) <= set(info.roles.zeroed)


def _last_finished_bin(bins: LongTable, info: TableInfo, unfinished: Array) -> int:
    """Return the start of the latest bin with a reading that precedes its series' ``unfinished`` one."""
    places = info.roles.places(info.readings)

    def latest(block: slice) -> int:
        wall, has_reading = bins.wall(block), ~np.isnan(bins.values[block][:, places]).all(axis=1)
        return int(wall[has_reading & (wall < unfinished[bins.series[block]])].max(initial=-_NEVER))

    return passes.total(latest, bins.blocks(), max)


def _unfinished_by_columns(draft: Draft, names: Names, scheduled_as: Sequence[str | None]) -> Array:
    """Return the unfinished bin of each series, judged by the last value that any of these columns has.

    ``scheduled_as`` names the columns whose schedules say if another reading is due.
    """
    table, info, due = draft.rows, draft.info, draft.settings.due_readings
    places = info.roles.places(names)
    last = _last_rows(table, lambda values: ~np.all(np.isnan(values[:, places]), axis=1, keepdims=True))[:, 0]
    if (last < 0).all():
        return np.full(len(last), _NEVER)
    are_events = draft.settings.reading_step == EVENTS
    absent_rows_are_zeros = _has_zeros_for_absent_rows(info)
    if absent_rows_are_zeros and draft.at:  # Then the zeros go on up to that moment.
        return np.full(len(last), _NEVER)
    if not are_events and not absent_rows_are_zeros:
        return _unfinished_by_timetables(draft, last, timetables_of(draft, scheduled_as))
    if absent_rows_are_zeros and not are_events and not info.roles.known:
        last = table.series_edges()[1:] - 1  # An empty row is a zero too, since it gives no known value in advance.
    # Where an absent row is 0, as it is among events, a series that falls silent goes on with the others.
    walls = np.where(last < 0, -_NEVER, table.wall(last.clip(0)))
    latest = np.full_like(last, last[walls.argmax()])
    start, stop = draft.axis.bin_around(table.wall(latest))
    if are_events:
        assert due
        silence = due.longest_silences[weekdays(start)[0]]
        is_unfinished = silence is not None and stop[0] - walls.max() > silence
    else:
        # Only the series that have a reading in the last bin are open then.
        is_due = _unfinished_by_timetables(draft, latest, timetables_of(draft, scheduled_as)) != _NEVER
        is_unfinished = bool(is_due[walls >= start].any())
    return np.where(is_unfinished, start, _NEVER)


def _unfinished_by_timetables(draft: Draft, last: Array, timetables: list[Timetable]) -> Array:
    """Return the bin of each series' ``last`` row, if any of the timetables expects another reading within it."""
    table, rows = draft.rows, last.clip(0)
    wall, previous = table.wall(rows), np.maximum(rows - 1, 0)
    before = np.where(table.series[previous] == table.series[rows], table.wall(previous), wall)
    start, stop = draft.axis.bin_around(wall)
    if timetables[0].step.unit == "business":
        # The last days of the bin may be holidays, if the input lists a later time but not them.
        following = np.minimum(rows + 1, len(table) - 1)
        goes_on = (table.series[following] == table.series[rows]) & (table.wall(following) >= stop)
        wall = timetables[0].step.advance(wall, np.where(goes_on, _MOST_HOLIDAYS_AT_AN_END, 0))
    is_due = [each.is_another_due(np.arange(len(last)), wall, before, stop) for each in set(timetables)]
    return np.where(np.any(is_due, axis=0) & (last >= 0), start, _NEVER)


def _last_rows(table: LongTable, has_value: HasValue) -> Array:
    """Return each series' last row with a value, or -1 if none has, as (series, k)."""
    edges = table.series_edges()
    has_last = has_value(table.values[edges[1:] - 1])
    if has_last.all():
        return np.broadcast_to(edges[1:, None] - 1, has_last.shape)

    def of_block(block: slice) -> tuple[Array, Array]:
        firsts = np.flatnonzero(changes(series := table.series[block]))
        rows = np.where(has_value(table.values[block]), numbers(block)[:, None], -1)
        return series[firsts], np.maximum.reduceat(rows, firsts)

    last = np.full(has_last.shape, -1)
    for series, found in passes.each(of_block, table.blocks()):
        last[series] = np.maximum(last[series], found)
    return last


def without_partial_ends(bins: LongTable, info: TableInfo, is_partial_first: Array, ends: UnfinishedBins) -> LongTable:
    """Return the bins without the unfinished ones, and without the first bin of each series that ``is_partial_first``.

    A partial bin stays, without its readings, if it is the only one or if rows to forecast complete or follow it.
    """
    if not is_partial_first.any() and (ends.of_columns == _NEVER).all():
        return bins
    edges, is_reading = bins.series_edges(), np.isin(info.roles.values, info.readings)
    fewest_bins = np.where(ends.of_series == _NEVER, 1, 2)  # No series may lose all its bins.

    def begins_late(block: slice) -> Array:
        series = bins.series[block]
        return is_partial_first[series] & (numbers(block) == edges[series])

    def blanked(block: slice) -> Array:
        is_unfinished = bins.wall(block)[:, None] >= ends.of_columns[bins.series[block]]
        return np.where(is_unfinished | (begins_late(block)[:, None] & is_reading), np.nan, bins.values[block])

    def stays(block: slice) -> Array:
        rows, series, wall = numbers(block), bins.series[block], bins.wall(block)
        stops_early = (wall == ends.of_series[series]) & (wall == ends.of_known[series])
        first_stays = ~begins_late(block) | (np.diff(edges)[series] <= fewest_bins[series])
        return np.where(rows == edges[series], first_stays, ~(stops_early & (rows == edges[series + 1] - 1)))

    return replace(bins, values=passes.computed(blanked, bins.blocks())).where(stays)
