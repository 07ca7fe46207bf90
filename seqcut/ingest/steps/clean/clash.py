"""Finding rows that share a timestamp but differ, and explaining the likely cause.

The cause may be several series in one table, versions, a clock time in a column of its own, or clocks that went back.
An error suggests such a cause before it suggests dropping rows.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.guess.roles import names_subjects
from seqcut.ingest.guess.series_hints import may_hold_ids
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.ingest.parsing.schema import Column
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import ONE_SERIES, SERIES_BY_FILE, Fix, add, use
from seqcut.messages.wording import listing, quote
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.time import dates, parts, time_of_day, zones
from seqcut.time.axis import Clock
from seqcut.time.step import DAY, HOUR, Step, months, weekdays

_EXAMINED_ROWS = 300  # the most rows of one timestamp whose text is read again
_LONGEST_REACH = 1 << 18  # the most rows that are searched at once for the end of a timestamp
# One zone for each widely used rule of daylight saving time.
_ZONES = (
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Mexico_City", "America/Santiago",
    "America/Sao_Paulo", "Australia/Sydney", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip


def _stop_of_timestamp(table: LongTable, row: int) -> int:
    """Return the row just past the last one that has this row's series and time."""
    first = row + 1
    reach = 16
    while first < len(table):
        part = slice(first, min(first + reach, len(table)))
        if (new := opens(part, table.series, table.time)).any():
            return first + int(new.argmax())
        first = part.stop
        reach = min(4 * reach, _LONGEST_REACH)
    return len(table)


def clash(table: LongTable, info: TableInfo, clock: Clock, row: int, first: int, repeats: int) -> FixableError:
    """Return the error for a ``row`` that has the timestamp of the previous row but other values.

    ``first`` is the first row with that timestamp, and ``repeats`` counts the repeated rows of the whole table. If the
    row may lie on a change of the clocks but others do not, the error is about one of the others.
    """
    common = 5 * repeats >= len(table)
    causes = _fixes_from_columns(table, info, first, common) or _fixes_for_files(table, info, clock, row, common)
    if not causes and (possible_zones := _zones_that_repeat(table, clock, row)):
        unexplained = {zone: first_clash(table, zone) for zone in possible_zones}
        if zone := next((zone for zone, rows in unexplained.items() if not rows), None):
            causes = [use("name the zone with", tz=zone).when("clocks went back that night").then("or the like")]
        else:
            row, first = max(filter(None, unexplained.values()))
            causes = _fixes_from_columns(table, info, first, common)
    origins = info.origins
    origin = table.origin[row]
    written = origins.cell(origin, info.roles.time) or table.shown(row, Step("instant", 1))
    message = (
        f"{origins.where(origin)}: {quote(written)} is also the time of {origins.where(table.origin[row - 1])}, "
        f"with other values ({repeats:,} repeated in all)"
    )
    collapse = use("choose among them with", duplicates=["first", "last", "mean"])
    return FixableError(message, *causes, collapse, fix=next(iter(causes), None), last_resort=add(duplicates="last"))


def _fixes_for_files(table: LongTable, info: TableInfo, clock: Clock, row: int, common: bool) -> list[Fix]:
    """Return the fix for repeats that come from several files, if there is one.

    ``common`` is true if a large share of the table's rows are repeats.
    """
    files = {int(origin) >> LINE_BITS for origin in table.origin[[row - 1, row]]}
    if len(files) == 1 or not common:
        return []
    if info.schema.melt and clock.kind == "counter":
        return [add(time="none").when("each file goes on where the last one ended")]
    if info.roles.ids:
        return []
    one, other = (PurePosixPath(info.origins.schemas[file].path) for file in files)
    if one.name == other.name:  # Then only their folders tell them apart.
        return [add(from_path="{name}/{file}", id=("name",)).when("each folder is a series")]
    return [SERIES_BY_FILE]


def _clocks_may_go_back(table: LongTable, row: int) -> bool:
    """Return whether the row lies in a night late in the week, in a month in which some place changes its clocks."""
    moment = table.wall(slice(row, row + 1))
    month = months(moment)[0] % 12 + 1
    weekday = weekdays(moment)[0]
    hour = moment[0] % DAY // HOUR
    return bool(weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11))


def _zones_that_repeat(table: LongTable, clock: Clock, row: int) -> list[str]:
    """Return the well-known zones whose clocks showed the row's time twice, and skipped no time that the table has."""
    if clock.kind != "dates" or table.offset is not None or not _clocks_may_go_back(table, row):
        return []
    has_times_of_day = passes.some(lambda block: table.time[block] % DAY, table.narrow_blocks())
    if not has_times_of_day:
        return []

    def skips_a_time(zone: str) -> bool:
        slices = table.narrow_blocks()
        return passes.some(lambda block: zones.instants(table.time[block], zone) == zones.NO_SUCH_TIME, slices)

    return [zone for zone in _ZONES if _are_shown_twice(table.time[row : row + 1], zone)[0] and not skips_a_time(zone)]


def _are_shown_twice(wall: Array, zone: str) -> Array:
    """Return a mask of the wall times that the clocks of a zone showed twice, because they went back."""
    return zones.instants(wall, zone) != zones.instants(wall, zone, later=True)


def _fixes_from_columns(table: LongTable, info: TableInfo, first: int, common: bool) -> list[Fix]:
    """Return the fixes that name columns which distinguish the rows of one timestamp, the likeliest first.

    ``first`` is the first of those rows. Unless repeats are ``common``, a column of integers may distinguish them by
    chance, so only text counts.
    """
    roles = info.roles
    repeat = _RepeatedRows(table, info, first, common)
    if issued := _column_of_issue(repeat, info):
        return [add(as_of=issued).when("the rows are versions, and that column says when each became known")]
    columns = [c for c in repeat.schema.columns if c.name not in roles.time + roles.ids and repeat.varies(c)]
    clock = next(filter(repeat.is_clock, columns), None) if common else None
    if clock:
        return [use("join the clock time to the date with", time=(*roles.time, clock.name))]
    if roles.labels and (subject := _subject_among(repeat, columns)):
        return [add(id=(*roles.ids, subject)).when("these are many series")]
    fixes = []
    if ids := _likely_ids(repeat, columns, common):
        fixes.append(add(id=(*roles.ids, *(column.name for column in ids))).when("these are many series"))
    if slots := next(filter(repeat.may_count_slots, columns), None):
        fixes.append(add(time=(*roles.time, slots.name)).when("it numbers the parts of each day"))
    return fixes


def _subject_among(repeat: "_RepeatedRows", columns: list[Column]) -> str | None:
    """Return a column that is named like a subject and tells the rows apart. Its values may recur only months later."""
    named = (column for column in columns if names_subjects(column.name) and may_hold_ids(column))
    return next((column.name for column in named if repeat.are_distinct_in([column])), None)


def _column_of_issue(repeat: "_RepeatedRows", info: TableInfo, excluded: Sequence[str] = ()) -> str | None:
    """Return the name of a second column of dates in which the rows of one timestamp differ, if there is one."""
    others = (c for c in repeat.schema.columns if c.name not in (*info.roles.time, *info.roles.ids, *excluded))
    return next((column.name for column in others if repeat.varies(column) and repeat.is_dated(column)), None)


def refuse_mixed_rows(draft: Draft) -> Draft:
    """Refuse sorted rows that seem to be several series or versions, before a later step merges them."""
    table, info, options = draft.rows, draft.info, draft.options
    is_taken_as_it_is = draft.is_applied or options.independent_rows or options.counts or "preset" in options.given
    if is_taken_as_it_is or draft.has_partial_rows or not info.roles.time:
        return draft
    may_be_several = not info.roles.ids and "id" not in options.given
    if may_be_several:
        _refuse_interleaved_files(table, info)
    if options.duplicates != "error" or options.resample:
        _refuse_merging(draft, may_be_several)
    return draft


def _refuse_merging(draft: Draft, may_be_several: bool) -> None:
    """Refuse to merge rows of one time that seem to be versions or, if ``may_be_several``, of different series."""
    rows = first_clash(draft.rows)
    if not rows:
        return
    row, first = rows
    repeat = _RepeatedRows(draft.rows, draft.info, first, common=True)
    excluded = [column.name for column in map(repeat.schema.find, draft.options.exclude) if column]
    _refuse_merging_versions(draft, row, _column_of_issue(repeat, draft.info, excluded))
    if may_be_several:
        _refuse_merging_series(draft, row, repeat, excluded)


def _refuse_interleaved_files(table: LongTable, info: TableInfo) -> None:
    """Refuse files whose rows alternate in time, since each file is likely a series of its own."""
    files = len(info.origins.schemas)
    if files > 1 and 10 * passes.count(partial(_switches_file, table), table.narrow_blocks()) > len(table):
        message = f"the times of {files:,} files interleave, so their rows would be shuffled into one series"
        raise FixableError(message, SERIES_BY_FILE, ONE_SERIES, fix=SERIES_BY_FILE)


def _refuse_merging_versions(draft: Draft, row: int, issued: str | None) -> None:
    """Refuse to merge the rows of one time if they differ in a second column of dates, which is named ``issued``."""
    options = draft.options
    if issued and (options.resample or options.duplicates in ("last", "mean")):
        raise SeqcutError(
            f"{draft.info.origins.where(draft.rows.origin[row])}: rows of one time differ in {quote(issued)}, "
            "so making one row of them would leak versions that were not yet known",
            add(as_of=issued).when("that column says when each became known"),
            add(exclude=(*options.exclude, issued)).when("it does not"),
        )


def _refuse_merging_series(draft: Draft, row: int, repeat: "_RepeatedRows", excluded: list[str]) -> None:
    """Refuse a table in which most rows repeat a time, if a column or the file distinguishes the rows of one time."""
    table, info = draft.rows, draft.info
    repeats = passes.count(lambda block: ~opens(block, table.series, table.time), table.narrow_blocks())
    if 2 * repeats < len(table) - 1:
        return
    taken = {*info.roles.time, *info.roles.values, *excluded}
    columns = [column for column in repeat.schema.columns if column.name not in taken and repeat.varies(column)]
    columns += [c for c in repeat.schema.columns if c.name in info.roles.features and _is_key(c, repeat)]
    ids = _likely_ids(repeat, columns, common=True)
    if ids and repeat.are_distinct_in(ids):
        names = tuple(column.name for column in ids)
        fix = add(id=names).when("these are many series")
        if clock := next(filter(repeat.is_clock, ids), None):
            fix = use("join the clock time to the date with", time=(*info.roles.time, clock.name))
        where = info.origins.where(table.origin[row])
        message = f"{where}: rows of one time differ in {listing(names)}, so several series would be made one"
        raise FixableError(message, fix, add(id="none").when("that is meant"), fix=fix)
    if draft.options.resample and len(set(table.origin[row - 1 : row + 1] >> LINE_BITS)) > 1:
        files = len(info.origins.schemas)
        message = f"{files:,} files have the same times, so their rows would be averaged into one series"
        raise FixableError(message, SERIES_BY_FILE, ONE_SERIES, fix=SERIES_BY_FILE)


def _is_key(column: Column, repeat: "_RepeatedRows") -> bool:
    """Return whether a column of integers distinguishes the repeated rows, and has the same values at the next time."""
    return column.tally.integers and repeat.are_distinct_in([column]) and repeat.is_same_at_next_time(column)


def _switches_file(table: LongTable, block: slice) -> Array:
    """Return a mask of the rows that share their time with no neighbour, and follow a row of another file."""
    rows = slice(max(block.start - 1, 0), min(block.stop + 1, len(table)))
    later = np.diff(table.time[rows]) > 0
    other_file = np.diff(table.origin[rows] >> LINE_BITS) != 0
    return other_file[:-1] & later[:-1] & later[1:]


def rows_of_whole_timestamps(table: LongTable, block: slice) -> slice | None:
    """Return all the rows of the timestamps that begin in the block, or None if no timestamp begins there.

    The rows of one series and time thus stay together, even where they cross the edge of a block.
    """
    new = opens(block, table.series, table.time)
    if new.any():
        return slice(block.start + int(new.argmax()), _stop_of_timestamp(table, block.stop - 1))
    return None


def first_clash(table: LongTable, zone: str | None = None) -> tuple[int, int] | None:
    """Find the first row that has the time of the previous row but other values.

    Return that row and the first row of its time, or None if there is no such row. A time that the clocks of ``zone``
    showed twice may have two different rows.
    """

    def within(block: slice) -> tuple[int, int] | None:
        part = rows_of_whole_timestamps(table, block)
        if not part:
            return None
        new = changes(table.series[part], table.time[part])
        if new.all():
            return None
        values = table.values[part]
        same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
        differs = ~same & ~new[1:]
        if zone:
            rows = np.flatnonzero(differs)
            is_first_change = changes(np.cumsum(new)[rows])
            differs[rows] = ~(is_first_change & _are_shown_twice(table.time[part][rows], zone))
        if not differs.any():
            return None
        row = int(differs.argmax()) + 1
        return part.start + row, part.start + int(np.flatnonzero(new[:row])[-1])

    return passes.first(within, table.blocks())


class _RepeatedRows:
    """The text of the rows that share one timestamp, read again from the files, with tests of what a column may mean.

    ``first`` is the first of those rows, and ``common`` is true if a large share of the table's rows are repeats. For
    comparison, the rows of the next timestamp and the neighbouring lines of the files are read too.
    """

    def __init__(self, table: LongTable, info: TableInfo, first: int, common: bool) -> None:
        stop = _stop_of_timestamp(table, first)
        rows = following = table.origin[first : min(stop, first + _EXAMINED_ROWS)]
        if stop < len(table):
            following = table.origin[stop : min(_stop_of_timestamp(table, stop), stop + _EXAMINED_ROWS)]
        neighbours = np.setdiff1d(np.concatenate([rows - 1, rows + 1]), rows)
        self.schema, self._cells = info.origins.cells(rows)
        self._next_cells = defaultdict(list, info.origins.cells(following)[1])
        self._nearby_cells = defaultdict(list, info.origins.cells(neighbours)[1])
        self._repeats_are_common = common
        self._is_midnight = not info.writing.numeric_time and not table.wall(slice(first, first + 1))[0] % DAY

    def varies(self, column: Column) -> bool:
        """Return whether the column's cells differ among the repeated rows."""
        return len(set(self._cells[column.name])) > 1

    def has_several_values(self, column: Column) -> bool:
        """Return whether the column has several values among the repeated rows, not counting missing ones."""
        return len(set(self._cells[column.name]).difference(self.schema.markers)) > 1

    def is_clock(self, column: Column) -> bool:
        """Return whether the column seems to hold a time of day, by its name or by its cells."""
        if column.tally.integers and (parts.names_an_hour(column.name) or parts.names_a_slot(column.name)):
            return True
        if parts.clock_digits(column.name, column.sample) or parts.is_time_of_day(self._cells[column.name]):
            return True
        return all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in self._cells[column.name])

    def may_count_slots(self, column: Column) -> bool:
        """Return whether the column's numbers divide a day into hours or less, as 1 to 48 do."""
        numbers = {int(cell) for cell in self._cells[column.name] if re.fullmatch("[0-9]{1,6}", cell)}
        divide_it = time_of_day.slots_that_fill_a_day(numbers) or time_of_day.fills_a_day_as_hhmm(numbers)
        return self._is_midnight and len(numbers) >= 24 and bool(divide_it)

    def is_dated(self, column: Column) -> bool:
        """Return whether the column holds a date in each of the repeated rows."""
        return all(map(dates.is_date, self._cells[column.name]))

    def is_text(self, column: Column) -> bool:
        """Return whether the column holds text. Digits with a leading zero count as text."""
        cells = set(self._cells[column.name]).difference(self.schema.markers)
        return not column.tally.numeric or any(kind(cell) is Kind.WORD or re.match(r"0\d+$", cell) for cell in cells)

    def recurs(self, column: Column) -> bool:
        """Return whether the column's values occur again, as those of an id would.

        Either all of them are on the neighbouring lines, or repeats are common and at least half of the values at the
        next timestamp are among them.
        """
        values = set(self._cells[column.name])
        next_values = set(self._next_cells[column.name])
        stacked = values <= set(self._nearby_cells[column.name])
        return stacked or (self._repeats_are_common and 2 * len(next_values - values) <= len(next_values))

    def is_same_at_next_time(self, column: Column) -> bool:
        """Return whether the column has exactly the same set of values at the next timestamp."""
        return set(self._cells[column.name]) == set(self._next_cells[column.name])

    def are_distinct_in(self, columns: list[Column]) -> bool:
        """Return whether no two of the repeated rows agree in all these columns."""
        rows = list(zip(*(self._cells[column.name] for column in columns), strict=True))
        return len(set(rows)) == len(rows)


def _likely_ids(repeat: _RepeatedRows, columns: list[Column], common: bool) -> list[Column]:
    """Return the recurring columns that most likely name the series of the repeated rows.

    The first choice that distinguishes the rows is taken: one column of text, three of them, one column of integers, or
    all the texts. If none does, up to three candidates are returned. Integers count only if repeats are ``common``.
    """
    recurring = [column for column in columns if repeat.recurs(column) and repeat.has_several_values(column)]
    texts = list(filter(repeat.is_text, recurring))
    integers = [column for column in recurring if common and column not in texts and column.tally.integers]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in integers), texts]
    return next(filter(repeat.are_distinct_in, filter(None, choices)), (texts + integers)[:3])
