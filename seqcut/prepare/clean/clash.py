"""Explaining rows that share a timestamp and differ. The hint offers a cause before it offers to throw rows away."""

import re
from collections import defaultdict

import numpy as np

from seqcut.core.axis import Clock
from seqcut.core.errors import FixableError, argument, quote
from seqcut.core.step import DAY, HOUR, Step, months
from seqcut.prepare.read.value import LINE_BITS, Column
from seqcut.prepare.shape.value import TableInfo
from seqcut.prepare.spelling.numbers import Kind, kind
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, opens

_EXAMINED_ROWS, _LONGEST_REACH = 200, 1 << 18


def stop_of_moment(table: LongTable, row: int) -> int:
    """Just past the last row that has this row's series and time."""
    first, reach = row + 1, 16
    while first < len(table):
        part = slice(first, min(first + reach, len(table)))
        if (new := opens(part, table.series, table.time)).any():
            return first + int(new.argmax())
        first, reach = part.stop, min(4 * reach, _LONGEST_REACH)
    return len(table)


def clash(table: LongTable, info: TableInfo, clock: Clock, row: int, first: int, repeats: int) -> FixableError:
    """The refusal of ``row``, whose timestamp begins at row ``first``."""
    fixes, origins = ["choose among them with --duplicates first, last or mean"], info.origins
    moment = table.wall(slice(row, row + 1))
    month, weekday, hour = months(moment)[0] % 12 + 1, (moment[0] // DAY + 3) % 7, moment[0] % DAY // HOUR
    at_night = weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11)
    fix = _explaining_columns(table, info, first, common=5 * repeats >= len(table))
    files = {int(origin) >> LINE_BITS for origin in table.origin[[row - 1, row]]}
    if not fix and len(files) > 1 and 5 * repeats >= len(table):
        if info.schema.melt and clock.kind == "counter":
            fixes.insert(0, "if each file goes on where the last one ended, add --time none")
        elif not info.roles.ids:
            fixes.insert(0, 'if each file is a series, add --from-path "{name}" --id name')
    elif "time" in fix:
        fixes.insert(0, f"join the clock time to the date with --time {argument(fix['time'])}")
    elif fix:
        fixes.insert(0, f"if these are many series, add --id {argument(fix['id'])}")
    elif clock.kind == "dates" and table.offset is None and at_night and _has_clock_times(table):
        fixes.insert(0, "if clocks went back that night, name the zone with --tz, such as --tz Europe/Berlin")
    origin = table.origin[row]
    return FixableError(
        f"{origins.where(origin)}: "
        f"{quote(origins.cell(origin, info.roles.time) or table.shown(row, Step('instant', 1)))} is also the time of "
        f"{origins.where(table.origin[row - 1])}, with other values ({repeats:,} repeated in all)",
        "; or ".join(fixes),
        fix or {"duplicates": "last"},
    )


def _has_clock_times(table: LongTable) -> bool:
    return passes.some(lambda block: table.time[block] % DAY, table.narrow_blocks())


def _explaining_columns(table: LongTable, info: TableInfo, first: int, common: bool) -> dict[str, tuple[str, ...]]:
    """A column that tells the rows of one timestamp apart, and has the same values at another or on the next lines.

    Unless repeats are ``common``, a column of integers may do so by chance, and only text counts.
    """
    roles, origins, stop = info.roles, info.origins, stop_of_moment(table, first)
    rows = table.origin[first : min(stop, first + _EXAMINED_ROWS)]
    schema, now = origins.cells(rows)
    following = (
        table.origin[stop : min(stop_of_moment(table, stop), stop + _EXAMINED_ROWS)] if stop < len(table) else rows
    )
    then = defaultdict(list, origins.cells(following)[1])
    around = defaultdict(list, origins.cells(np.setdiff1d(np.concatenate([rows - 1, rows + 1]), rows))[1])

    def is_text(column: Column) -> bool:
        cells = set(now[column.name]).difference(schema.markers)
        return not column.tally.numeric or any(kind(cell) is Kind.WORD or re.match(r"0\d+$", cell) for cell in cells)

    def recurs(column: Column) -> bool:
        own, later = set(now[column.name]), set(then[column.name])
        stacked = own <= set(around[column.name])
        return stacked or (common and 2 * len(later - own) <= len(later))

    def tells_apart(columns: list[Column]) -> bool:
        rows = list(zip(*(now[column.name] for column in columns), strict=True))
        return len(set(rows)) == len(rows)

    columns = [c for c in schema.columns if c.name not in roles.time + roles.ids and len(set(now[c.name])) > 1]
    for column in columns if common else ():
        clock_time = all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in now[column.name])
        if clock_time or (column.tally.integers and re.fullmatch(r"(?i)hours?|hr|time", column.name)):
            return {"time": (*roles.time, column.name)}
    texts = [column for column in columns if is_text(column) and recurs(column)]
    recurring = texts + [c for c in columns if common and c not in texts and c.tally.integers and recurs(c)]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in recurring)]
    ids = next(filter(tells_apart, filter(None, choices)), recurring[:3])
    return {"id": (*roles.ids, *(column.name for column in ids))} if ids else {}
