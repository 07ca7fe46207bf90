"""Explaining rows that share a timestamp and differ. The hint offers a cause before it offers to throw rows away."""

import re
from collections import defaultdict

import numpy as np

from seqcut.core.axis import Clock
from seqcut.core.errors import FixableError
from seqcut.core.hints import SERIES_BY_FILE, Fix, add, use
from seqcut.core.step import DAY, HOUR, Step, months
from seqcut.core.wording import quote
from seqcut.prepare.read.value import LINE_BITS, Column
from seqcut.prepare.shape.value import TableInfo
from seqcut.prepare.spelling.numbers import Kind, kind
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, opens

_EXAMINED_ROWS, _LONGEST_REACH = 200, 1 << 18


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
    by_column = _explaining_columns(table, info, first, common)
    cause = by_column or _other_cause(table, info, clock, row, common)
    collapse = use("choose among them with", duplicates=["first", "last", "mean"])
    return FixableError(message, cause or "", collapse, fix=by_column or add(duplicates="last"))


def _other_cause(table: LongTable, info: TableInfo, clock: Clock, row: int, common: bool) -> Fix | None:
    """Return the fix of a cause that no column shows: several files, or clocks that went back."""
    files = {int(origin) >> LINE_BITS for origin in table.origin[[row - 1, row]]}
    if len(files) > 1 and common:
        if info.schema.melt and clock.kind == "counter":
            return add(time="none").when("each file goes on where the last one ended")
        return None if info.roles.ids else SERIES_BY_FILE
    if clock.kind == "dates" and table.offset is None and _clocks_may_go_back(table, row) and _has_clock_times(table):
        return use("name the zone with", tz="Europe/Berlin").when("clocks went back that night").then("or the like")
    return None


def _clocks_may_go_back(table: LongTable, row: int) -> bool:
    """Return whether the row lies in a night late in the week, in a month in which some place changes its clocks."""
    moment = table.wall(slice(row, row + 1))
    month, weekday, hour = months(moment)[0] % 12 + 1, (moment[0] // DAY + 3) % 7, moment[0] % DAY // HOUR
    return bool(weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11))


def _has_clock_times(table: LongTable) -> bool:
    return passes.some(lambda block: table.time[block] % DAY, table.narrow_blocks())


def _explaining_columns(table: LongTable, info: TableInfo, first: int, common: bool) -> Fix | None:
    """Return the fix that names the columns which tell the rows of one timestamp apart, if there are any.

    Unless repeats are ``common``, a column of integers may do so by chance, and only text counts.
    """
    roles, repeat = info.roles, _Repeat(table, info, first, common)
    columns = [c for c in repeat.schema.columns if c.name not in roles.time + roles.ids and repeat.varies(c)]
    if common and (clock := next(filter(repeat.is_clock, columns), None)):
        return use("join the clock time to the date with", time=(*roles.time, clock.name))
    if ids := _likely_ids(repeat, columns, common):
        return add(id=(*roles.ids, *(column.name for column in ids))).when("these are many series")
    return None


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
        return all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in self._now[column.name])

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
