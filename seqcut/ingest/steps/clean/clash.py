"""Explaining rows that share a timestamp and differ. The hint offers a cause before it offers to throw rows away."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.ingest.parsing.schema import Column
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import FixableError, SeqcutError
from seqcut.messages.hints import ONE_SERIES, SERIES_BY_FILE, Fix, add, use
from seqcut.messages.wording import listing, quote
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.time import dates, parts
from seqcut.time.axis import Clock
from seqcut.time.step import DAY, HOUR, Step, months

_EXAMINED_ROWS, _LONGEST_REACH = 200, 1 << 18
# One for each rule by which many people's clocks go back.
_ZONES = (
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Mexico_City", "America/Santiago",
    "America/Sao_Paulo", "Australia/Sydney", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip


def stop_of_moment(table: LongTable, row: int) -> int:
    """Return the row just past the last one that has this row's series and time."""
    first, reach = row + 1, 16
    while first < len(table):
        part = slice(first, min(first + reach, len(table)))
        if (new := opens(part, table.series, table.time)).any():
            return first + int(new.argmax())
        first, reach = part.stop, min(4 * reach, _LONGEST_REACH)
    return len(table)


def clash(table: LongTable, info: TableInfo, clock: Clock, row: int, first: int, repeats: int) -> FixableError:
    """Return the refusal of ``row``, which has the same timestamp as row ``first`` and other values."""
    origins, origin = info.origins, table.origin[row]
    written = origins.cell(origin, info.roles.time) or table.shown(row, Step("instant", 1))
    message = (
        f"{origins.where(origin)}: {quote(written)} is also the time of {origins.where(table.origin[row - 1])}, "
        f"with other values ({repeats:,} repeated in all)"
    )
    common = 5 * repeats >= len(table)
    explained = _explaining_columns(table, info, first, common)
    cause = explained or _other_cause(table, info, clock, row, common)
    collapse = use("choose among them with", duplicates=["first", "last", "mean"])
    return FixableError(message, cause or "", collapse, fix=cause, last_resort=add(duplicates="last"))


def _other_cause(table: LongTable, info: TableInfo, clock: Clock, row: int, common: bool) -> Fix | None:
    """Return the fix of a cause that no column shows: several files, or clocks that went back."""
    files = {int(origin) >> LINE_BITS for origin in table.origin[[row - 1, row]]}
    if len(files) > 1 and common:
        if info.schema.melt and clock.kind == "counter":
            return add(time="none").when("each file goes on where the last one ended")
        return None if info.roles.ids else SERIES_BY_FILE
    if clock.kind == "dates" and table.offset is None and (zone := _zone_that_repeats(table, row)):
        return use("name the zone with", tz=zone).when("clocks went back that night").then("or the like")
    return None


def _clocks_may_go_back(table: LongTable, row: int) -> bool:
    """Return whether the row lies in a night late in the week, in a month in which some place changes its clocks."""
    moment = table.wall(slice(row, row + 1))
    month, weekday, hour = months(moment)[0] % 12 + 1, (moment[0] // DAY + 3) % 7, moment[0] % DAY // HOUR
    return bool(weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11))


def _zone_that_repeats(table: LongTable, row: int) -> str | None:
    """Return a zone whose clocks showed the row's time twice, if a well-known one did."""
    if not _clocks_may_go_back(table, row) or not passes.some(lambda b: table.time[b] % DAY, table.narrow_blocks()):
        return None
    # Only its own offsets are needed of each, which spares importing pandas.
    wall = datetime(1970, 1, 1) + timedelta(microseconds=int(table.time[row]))
    for zone in _ZONES:
        before, after = (wall.replace(tzinfo=ZoneInfo(zone), fold=fold).utcoffset() for fold in (0, 1))
        if (before or timedelta()) > (after or timedelta()):
            return zone
    return None


def _explaining_columns(table: LongTable, info: TableInfo, first: int, common: bool) -> Fix | None:
    """Return the fix that names the columns which tell the rows of one timestamp apart, if there are any.

    Unless repeats are ``common``, a column of integers may do so by chance, and only text counts.
    """
    roles, repeat = info.roles, _Repeat(table, info, first, common)
    if issued := _second_time(repeat, info):
        return add(as_of=issued).when("the rows are versions, and that column says when each became known")
    columns = [c for c in repeat.schema.columns if c.name not in roles.time + roles.ids and repeat.varies(c)]
    if common and (clock := next(filter(repeat.is_clock, columns), None)):
        return use("join the clock time to the date with", time=(*roles.time, clock.name))
    if ids := _likely_ids(repeat, columns, common):
        return add(id=(*roles.ids, *(column.name for column in ids))).when("these are many series")
    return None


def _second_time(repeat: "_Repeat", info: TableInfo, excluded: Sequence[str] = ()) -> str | None:
    """Return a further column of dates in which the rows of one timestamp differ."""
    others = (c for c in repeat.schema.columns if c.name not in (*info.roles.time, *info.roles.ids, *excluded))
    return next((column.name for column in others if repeat.varies(column) and repeat.is_dated(column)), None)


def refuse_mixed_rows(draft: Draft) -> Draft:
    """Refuse sorted rows that belong to several series, or are versions, before anything makes one row of them."""
    table, info, options = draft.rows, draft.info, draft.options
    is_taken_as_it_is = draft.is_applied or options.independent_rows or options.counts or "preset" in options.said
    if is_taken_as_it_is or draft.has_partial_rows or not info.roles.time:
        return draft
    may_be_several = not info.roles.ids and "id" not in options.said
    if may_be_several:
        _refuse_interleaved_files(table, info)
    if (options.duplicates != "error" or options.resample) and (rows := first_clash(table)):
        repeat = _Repeat(table, info, rows[1], common=True)
        excluded = [column.name for name in options.exclude if (column := repeat.schema.find(name))]
        _refuse_merging_versions(draft, rows[0], _second_time(repeat, info, excluded))
        if may_be_several:
            _refuse_merging_series(draft, rows[0], repeat, excluded)
    return draft


def _refuse_interleaved_files(table: LongTable, info: TableInfo) -> None:
    """Refuse files whose rows take turns in time, since each is likely a series of its own."""
    files = len(info.origins.schemas)
    if files > 1 and 10 * passes.count(partial(_takes_turns, table), table.narrow_blocks()) > len(table):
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


def _refuse_merging_series(draft: Draft, row: int, repeat: "_Repeat", excluded: list[str]) -> None:
    """Refuse a table in which most times are repeated, if a column or the file tells the rows of one time apart."""
    table, info = draft.rows, draft.info
    repeats = passes.count(lambda block: ~opens(block, table.series, table.time), table.narrow_blocks())
    if 2 * repeats < len(table) - 1:
        return
    taken = {*info.roles.time, *info.roles.values, *excluded}
    columns = [column for column in repeat.schema.columns if column.name not in taken and repeat.varies(column)]
    columns += [c for c in repeat.schema.columns if c.name in info.roles.features and _is_key(c, repeat)]
    if (ids := _likely_ids(repeat, columns, common=True)) and repeat.told_apart_by(ids):
        names = tuple(column.name for column in ids)
        fix, where = add(id=names).when("these are many series"), info.origins.where(table.origin[row])
        message = f"{where}: rows of one time differ in {listing(names)}, so several series would be made one"
        raise FixableError(message, fix, add(id="none").when("that is meant"), fix=fix)
    if draft.options.resample and len(set(table.origin[row - 1 : row + 1] >> LINE_BITS)) > 1:
        files = len(info.origins.schemas)
        message = f"{files:,} files have the same times, so their rows would be averaged into one series"
        raise FixableError(message, SERIES_BY_FILE, ONE_SERIES, fix=SERIES_BY_FILE)


def _is_key(column: Column, repeat: "_Repeat") -> bool:
    """Return whether a column of whole numbers has the same few values at this time and at the next."""
    return column.tally.integers and repeat.told_apart_by([column]) and repeat.comes_again(column)


def _takes_turns(table: LongTable, block: slice) -> Array:
    """Return which rows have a time of their own, and follow a row of another file."""
    rows = slice(max(block.start - 1, 0), min(block.stop + 1, len(table)))
    later, other_file = np.diff(table.time[rows]) > 0, np.diff(table.origin[rows] >> LINE_BITS) != 0
    return other_file[:-1] & later[:-1] & later[1:]


def whole_moments(table: LongTable, block: slice) -> slice | None:
    """Return all the rows of the timestamps that begin in the block, or None if none does."""
    new = opens(block, table.series, table.time)
    if new.any():
        return slice(block.start + int(new.argmax()), stop_of_moment(table, block.stop - 1))
    return None


def first_clash(table: LongTable) -> tuple[int, int] | None:
    """Return a row that has the time of the one before and other values, and the first row of that time."""

    def within(block: slice) -> tuple[int, int] | None:
        part = whole_moments(table, block)
        if not part or (new := changes(table.series[part], table.time[part])).all():
            return None
        values = table.values[part]
        same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
        if not (differs := ~same & ~new[1:]).any():
            return None
        row = int(differs.argmax()) + 1
        return part.start + row, part.start + int(np.flatnonzero(new[:row])[-1])

    return passes.first(within, table.blocks())


class _Repeat:
    """The text of the rows that share one timestamp, beside that of the next timestamp and of the lines around."""

    def __init__(self, table: LongTable, info: TableInfo, first: int, common: bool) -> None:
        stop = stop_of_moment(table, first)
        rows = following = table.origin[first : min(stop, first + _EXAMINED_ROWS)]
        if stop < len(table):
            following = table.origin[stop : min(stop_of_moment(table, stop), stop + _EXAMINED_ROWS)]
        neighbours = np.setdiff1d(np.concatenate([rows - 1, rows + 1]), rows)
        self.schema, self._now = info.origins.cells(rows)
        self._next = defaultdict(list, info.origins.cells(following)[1])
        self._around = defaultdict(list, info.origins.cells(neighbours)[1])
        self._common = common

    def varies(self, column: Column) -> bool:
        return len(set(self._now[column.name])) > 1

    def has_several_values(self, column: Column) -> bool:
        """Return whether the cells differ in more than that some are missing."""
        return len(set(self._now[column.name]).difference(self.schema.markers)) > 1

    def is_clock(self, column: Column) -> bool:
        if column.tally.integers and re.fullmatch(r"(?i)hours?|hr|time", column.name):
            return True
        if parts.clock_digits(column.name, column.sample) or parts.is_time_of_day(self._now[column.name]):
            return True
        return all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in self._now[column.name])

    def is_dated(self, column: Column) -> bool:
        return all(map(dates.is_date, self._now[column.name]))

    def is_text(self, column: Column) -> bool:
        cells = set(self._now[column.name]).difference(self.schema.markers)
        return not column.tally.numeric or any(kind(cell) is Kind.WORD or re.match(r"0\d+$", cell) for cell in cells)

    def recurs(self, column: Column) -> bool:
        """Return whether the column has the same values on the lines around, or at the next timestamp."""
        own, later = set(self._now[column.name]), set(self._next[column.name])
        stacked = own <= set(self._around[column.name])
        return stacked or (self._common and 2 * len(later - own) <= len(later))

    def comes_again(self, column: Column) -> bool:
        """Return whether the column has just the same values at the next timestamp."""
        return set(self._now[column.name]) == set(self._next[column.name])

    def told_apart_by(self, columns: list[Column]) -> bool:
        rows = list(zip(*(self._now[column.name] for column in columns), strict=True))
        return len(set(rows)) == len(rows)


def _likely_ids(repeat: _Repeat, columns: list[Column], common: bool) -> list[Column]:
    """Return the fewest recurring columns that tell the rows apart. Text is preferred to integers."""
    recurring = [column for column in columns if repeat.recurs(column) and repeat.has_several_values(column)]
    texts = list(filter(repeat.is_text, recurring))
    integers = [column for column in recurring if common and column not in texts and column.tally.integers]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in integers)]
    return next(filter(repeat.told_apart_by, filter(None, choices)), (texts + integers)[:3])
