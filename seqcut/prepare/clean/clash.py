"""Explaining rows that share a timestamp and differ. The hint offers a cause before it offers to throw rows away."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from seqcut.core.axis import Clock
from seqcut.core.errors import FixableError
from seqcut.core.hints import SERIES_BY_FILE, Fix, add, use
from seqcut.core.report import warn
from seqcut.core.step import DAY, HOUR, Step, months
from seqcut.core.wording import quote
from seqcut.prepare.read.value import LINE_BITS, Column
from seqcut.prepare.shape.value import TableInfo
from seqcut.prepare.spelling import dates, parts
from seqcut.prepare.spelling.numbers import Kind, kind
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, opens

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
    # A clock column is guessed only as long as repeats are refused, so the fix has to name it.
    time = {"time": info.roles.time} if len(info.roles.time) > 1 else {}
    collapse = use("choose among them with", **time, duplicates=["first", "last", "mean"])
    return FixableError(message, cause or "", collapse, fix=cause, last_resort=add(**time, duplicates="last"))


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


def _second_time(repeat: "_Repeat", info: TableInfo) -> str | None:
    """Return a further column of dates in which the rows of one timestamp differ."""
    others = (c for c in repeat.schema.columns if c.name not in info.roles.time + info.roles.ids)
    return next((column.name for column in others if repeat.varies(column) and repeat.is_dated(column)), None)


def tell_leak(table: LongTable, info: TableInfo, first: int) -> None:
    """Warn if the rows from ``first`` on, which are about to become one, are versions that were issued at other
    times.
    """
    has_dates = (c for c in info.origins.schemas[0].columns if c.name not in info.roles.time and c.sample)
    if not any(column.temporal or dates.is_date(column.sample[0]) for column in has_dates):
        return
    if issued := _second_time(_Repeat(table, info, first, True), info):
        warn(
            f"rows of one time differ in {quote(issued)}, so --duplicates leaks versions that were not yet known",
            add(as_of=issued).then("to cut each window as it was known"),
        )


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

    def told_apart_by(self, columns: list[Column]) -> bool:
        rows = list(zip(*(self._now[column.name] for column in columns), strict=True))
        return len(set(rows)) == len(rows)


def _likely_ids(repeat: _Repeat, columns: list[Column], common: bool) -> list[Column]:
    """Return the fewest recurring columns that tell the rows apart. Text is preferred to integers."""
    recurring = list(filter(repeat.recurs, columns))
    texts = list(filter(repeat.is_text, recurring))
    integers = [column for column in recurring if common and column not in texts and column.tally.integers]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in integers)]
    return next(filter(repeat.told_apart_by, filter(None, choices)), (texts + integers)[:3])
