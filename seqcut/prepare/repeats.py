"""Rows that share a timestamp: ``--duplicates``, and the bins of ``--resample``."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, bisect, blocks, changes
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Options
from seqcut.core.step import DAY, HOUR, Step, days, month_start, months
from seqcut.prepare import spacing, zones
from seqcut.prepare.clock import Clock
from seqcut.prepare.layout import Column
from seqcut.prepare.read import Reading
from seqcut.prepare.table import Table, collect, length, opens, row_blocks, rows_of, sort

_KEYS = ["series", "time"]
_EXAMINED_ROWS = 200


class Clash(SeqcutError):
    """Rows of one timestamp differ. ``fix`` holds the options that would explain it, if any do."""

    fix: dict[str, Any]


def _repeats(table: Table) -> int:
    return sum(int((~opens(table, _KEYS, part)).sum()) for part in blocks(length(table)))


def _stop_of_moment(table: Table, row: int) -> int:
    """Just past the last row that has this row's series and time."""
    low, high = np.array([row]), np.array([length(table)])
    high = bisect(table["series"], low, high, int(table["series"][row]) + 1)
    return int(bisect(table["time"], low, high, int(table["time"][row]) + 1)[0])


def _whole_moments(table: Table) -> Iterator[slice]:
    """Blocks that never part the rows of one timestamp."""
    first = 0
    for part in row_blocks(table):
        if part.stop > first:
            stop = _stop_of_moment(table, part.stop - 1)
            yield slice(first, stop)
            first = stop


def _collapse(reading: Reading, how: str, clock: Clock) -> Iterator[Table]:
    roles = reading.roles
    # Codes and whole-number labels have no mean.
    exact = [
        i
        for i, n in enumerate(roles.values)
        if n in roles.coded + roles.static or (n in roles.labels and roles.integer_label)
    ]
    for part in _whole_moments(reading.table):
        block = rows_of(reading.table, part)
        values, new = block["values"], changes(block["series"], block["time"])
        firsts = np.flatnonzero(new)
        if how == "error":
            same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
            if (clash := ~same & ~new[1:]).any():
                row = int(clash.argmax()) + 1
                raise _clash(reading, clock, part.start + row, part.start + int(firsts[firsts < row][-1]))
        kept = rows_of(block, np.flatnonzero(np.roll(new, -1)) if how == "last" else firsts)
        if how == "mean":
            observed = ~np.isnan(values)
            with np.errstate(invalid="ignore", over="ignore"):
                kept["values"] = np.add.reduceat(np.where(observed, values, 0), firsts)
                kept["values"] /= np.add.reduceat(observed, firsts, dtype=np.int64)
            latest = np.maximum.reduceat(np.where(observed[:, exact], np.arange(len(new))[:, None], -1), firsts)
            kept["values"][:, exact] = np.where(latest < 0, np.nan, np.take_along_axis(values[:, exact], latest, 0))
        yield kept


def drop_duplicates(reading: Reading, options: Options, clock: Clock) -> None:
    if options.duplicates != "keep" and (count := _repeats(reading.table)):
        reading.table = collect(_collapse(reading, options.duplicates, clock))
        reading.changes["identical_rows" if options.duplicates == "error" else "duplicate_rows"] += count


def resample(reading: Reading, step: Step, clock: Clock, origin: int | None) -> tuple[Step, int]:
    """Average the rows into bins counted from ``origin``, by default the first midnight. Returns both."""
    table = reading.table
    if origin is None:
        first = min(int(spacing.wall(table, part).min()) for part in blocks(length(table)))
        origin = 0 if clock.kind == "counter" else first - first % DAY
    # Short bins keep the two halves of a repeated hour apart; longer ones follow the wall clock.
    if step.unit == "instant" and step.size > HOUR:
        step = Step("wall", step.size)
    for part in blocks(length(table)):
        wall = spacing.wall(table, part)
        start = _bin_starts(wall, step, origin)
        if step.on_wall:
            table["time"][part] = start
        else:
            table["time"][part] -= wall - start
    reading.changes["resampled_rows"] += length(table)
    reading.table = sort(table, _KEYS)
    table = reading.table = collect(_collapse(reading, "mean", clock))
    for part in blocks(length(table)) if step.on_wall and "offset" in table else ():
        zones.from_wall_clock(table, part, clock.zone)
    return step, origin


def _bin_starts(wall: Array, step: Step, origin: int) -> Array:
    if step.unit == "month":
        return month_start(months(wall) // step.size * step.size)
    if step.unit == "business":
        day = np.busday_offset(days(wall), 0, roll="backward")
        late = step.positions(day.view(np.int64) * DAY) % step.size
        return np.busday_offset(day, -late).view(np.int64) * DAY
    return wall - (wall - origin) % step.size


def _clash(reading: Reading, clock: Clock, row: int, first: int) -> SeqcutError:
    """The hint offers a cause before it offers to throw rows away."""
    table = reading.table
    fixes = ["choose among them with --duplicates first, last or mean"]
    repeats, moment = _repeats(table), spacing.wall(table, slice(row, row + 1))
    month, weekday, hour = months(moment)[0] % 12 + 1, (moment[0] // DAY + 3) % 7, moment[0] % DAY // HOUR
    at_night = weekday >= 3 and (hour <= 3 or hour == 23) and month in (2, 3, 4, 9, 10, 11)
    fix = _explaining_columns(reading, first, repeats)
    if "time" in fix:
        fixes.insert(0, f"join the clock time to the date with --time {_argument(fix['time'])}")
    elif fix:
        fixes.insert(0, f"if these are many series, add --id {_argument(fix['id'])}")
    elif clock.kind == "dates" and "offset" not in table and at_night and _has_clock_times(table):
        fixes.insert(0, "if clocks went back that night, name the zone with --tz, such as --tz Europe/Berlin")
    clash = Clash(
        f"{reading.where(row)}: {quote(reading.cell(row, reading.roles.time))} is also the time of "
        f"{reading.where(row - 1)}, with other values ({repeats:,} repeated in all)",
        "; or ".join(fixes),
    )
    clash.fix = fix
    return clash


def _has_clock_times(table: Table) -> bool:
    return any((table["time"][part] % DAY).any() for part in blocks(length(table)))


def _explaining_columns(reading: Reading, first: int, repeats: int) -> dict[str, tuple[str, ...]]:
    """A column that tells the rows of one timestamp apart, and has the same values at the next."""
    table, roles = reading.table, reading.roles
    if 5 * repeats < length(table):
        return {}
    layout = reading.locate(table["origin"][first])[0]
    moments: list[list[list[str]]] = []
    while len(moments) < 2 and first < length(table):
        stop = _stop_of_moment(table, first)
        places = map(reading.locate, table["origin"][first : min(stop, first + _EXAMINED_ROWS)])
        moments.append(layout.cells_at([line for found, line in places if found is layout] or [0]))
        first = stop

    def varies(column: Column) -> bool:
        return column.name not in roles.time + roles.ids and len(set(moments[0][column.position])) > 1

    def tells_apart(columns: list[Column]) -> bool:
        rows = list(zip(*(moments[0][column.position] for column in columns), strict=True))
        return len(set(rows)) == len(rows)

    columns = list(filter(varies, layout.columns))
    for column in columns:
        clock_time = all(re.match(r"\d\d?(:\d\d|\.\d\d\.\d\d)", cell) for cell in moments[0][column.position])
        if clock_time or (column.tally.integers and re.fullmatch(r"(?i)hours?|hr|time", column.name)):
            return {"time": (*roles.time, column.name)}
    recurring = [
        column
        for column in sorted(columns, key=lambda column: column.tally.numeric)
        if (column.tally.integers or not column.tally.numeric)
        and 2 * len(set(moments[-1][column.position]) - set(moments[0][column.position]))
        <= len(set(moments[-1][column.position]))
    ]
    texts = [column for column in recurring if not column.tally.numeric]
    choices = [*([column] for column in texts), texts[:3], *([column] for column in recurring)]
    ids = next(filter(tells_apart, filter(None, choices)), recurring[:3])
    return {"id": (*roles.ids, *(column.name for column in ids))} if ids else {}


def _argument(names: tuple[str, ...]) -> str:
    text = ",".join(names)
    return text if re.fullmatch(r"[\w,.-]+", text) else quote(text)
