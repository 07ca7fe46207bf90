"""Explaining rows that share a timestamp and differ. The hint offers a cause before it offers to throw rows away."""

import re

import numpy as np

from seqcut.core.arrays import bisect
from seqcut.core.axis import Clock
from seqcut.core.errors import FixableError, quote
from seqcut.core.step import DAY, HOUR, months
from seqcut.prepare.read.value import Column
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table.blocks import Table

_EXAMINED_ROWS = 200


def stop_of_moment(table: Table, row: int) -> int:
    """Just past the last row that has this row's series and time."""
    low, high = np.array([row]), np.array([len(table)])
    high = bisect(table.series, low, high, int(table.series[row]) + 1)
    return int(bisect(table.time, low, high, int(table.time[row]) + 1)[0])


def clash(table: Table, legend: Legend, clock: Clock, row: int, first: int, repeats: int) -> FixableError:
    """The refusal of ``row``, whose timestamp begins at row ``first``."""
    fixes, origins = ["choose among them with --duplicates first, last or mean"], legend.origins
    moment = table.wall(slice(row, row + 1))
    month, weekday, hour = months(moment)[0] % 12 + 1, (moment[0] // DAY + 3) % 7, moment[0] % DAY // HOUR
    at_night = weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11)
    fix = _explaining_columns(table, legend, first) if 5 * repeats >= len(table) else {}
    if "time" in fix:
        fixes.insert(0, f"join the clock time to the date with --time {_argument(fix['time'])}")
    elif fix:
        fixes.insert(0, f"if these are many series, add --id {_argument(fix['id'])}")
    elif clock.kind == "dates" and table.offset is None and at_night and _has_clock_times(table):
        fixes.insert(0, "if clocks went back that night, name the zone with --tz, such as --tz Europe/Berlin")
    origin = table.origin[row]
    return FixableError(
        f"{origins.where(origin)}: {quote(origins.cell(origin, legend.roles.time))} is also the time of "
        f"{origins.where(table.origin[row - 1])}, with other values ({repeats:,} repeated in all)",
        "; or ".join(fixes),
        fix or {"duplicates": "last"},
    )


def _has_clock_times(table: Table) -> bool:
    return any((table.time[part] % DAY).any() for part in table.narrow_blocks())


def _explaining_columns(table: Table, legend: Legend, first: int) -> dict[str, tuple[str, ...]]:
    """A column that tells the rows of one timestamp apart, and has the same values at the next."""
    roles, origin, moments = legend.roles, table.origin[first], list[dict[str, list[str]]]()
    while len(moments) < 2 and first < len(table):
        stop = stop_of_moment(table, first)
        heading, cells = legend.origins.cells(origin, table.origin[first : min(stop, first + _EXAMINED_ROWS)])
        moments.append(cells)
        first = stop
    now, then = moments[0], moments[-1]

    def tells_apart(columns: list[Column]) -> bool:
        rows = list(zip(*(now[column.name] for column in columns), strict=True))
        return len(set(rows)) == len(rows)

    columns = [c for c in heading.columns if c.name not in roles.time + roles.ids and len(set(now[c.name])) > 1]
    for column in columns:
        clock_time = all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in now[column.name])
        if clock_time or (column.tally.integers and re.fullmatch(r"(?i)hours?|hr|time", column.name)):
            return {"time": (*roles.time, column.name)}
    recurring = [
        column
        for column in sorted(columns, key=lambda column: column.tally.numeric)
        if (column.tally.integers or not column.tally.numeric)
        and 2 * len(set(then[column.name]) - set(now[column.name])) <= len(set(then[column.name]))
    ]
    texts = [column for column in recurring if not column.tally.numeric]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in recurring)]
    ids = next(filter(tells_apart, filter(None, choices)), recurring[:3])
    return {"id": (*roles.ids, *(column.name for column in ids))} if ids else {}


def _argument(names: tuple[str, ...]) -> str:
    text = ",".join(names)
    return text if re.fullmatch(r"[\w,.-]+", text) else quote(text)
