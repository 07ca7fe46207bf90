"""Settling the time column as a whole: what its numbers mean, which field is the day, and its zone.

Afterwards ``time`` is the instant in microseconds and ``offset``, if present, the wall clock's lead in seconds.
"""

from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array, changes, ramps
from seqcut.core.errors import SeqcutError, quote
from seqcut.core.options import Options
from seqcut.core.report import notice
from seqcut.core.step import COUNT, DAY, HOUR, MINUTE, SECOND
from seqcut.prepare import dates, spacing, zones
from seqcut.prepare.convert import bad_cell
from seqcut.prepare.read import Reading
from seqcut.prepare.table import (
    Table,
    collect,
    column_of,
    distinct,
    length,
    row_blocks,
    rows_of,
    with_previous,
)

_EPOCHS = {
    "epoch-s": (1e8, SECOND),
    "epoch-ms": (1e11, 1000),
    "epoch-us": (1e14, 1),
    "epoch-ns": (1e17, 1e-3),
}
_COMPACT = "YYYYMMDDHHMMSS"
_EXCEL_1970 = 25569
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Clock:
    kind: str  # dates, counter or none
    zone: str | None = None
    order: str | None = None  # of the fields of a date such as 01/02/03
    numbers: str | None = None  # how a numeric column was read


def settle(reading: Reading, options: Options, saved: Clock | None = None) -> Clock:
    if not reading.roles.time:
        return Clock("none")
    converter = reading.converters[0]
    clock = Clock("dates", options.tz or converter.zone or (saved.zone if saved else None))
    if converter.numeric_time:
        clock.numbers = _settle_numbers(reading, options, saved.numbers if saved else None)
        if clock.numbers == "counter":
            if options.tz:
                raise SeqcutError("the time column is a counter, which has no zone", "drop --tz, or set --time-format")
            return Clock("counter", numbers="counter")
    elif "packed" in reading.table:
        clock.order = _settle_dates(reading, options, saved.order if saved else None)
    table = reading.table
    absolute = "offset" in table or clock.numbers in _EPOCHS
    if "offset" in table:
        for part in row_blocks(table):
            zones.from_wall_clock(table, part, None)
    if clock.zone and clock.zone != converter.zone:
        zones.check(clock.zone)
        if not absolute:
            _localise(reading, clock.zone, options)
        table = reading.table
        table["offset"] = column_of(zones.offsets(table["time"][part], clock.zone) for part in row_blocks(table))
    return clock


def _refuse_or_skip(reading: Reading, good: Array, options: Options, error: SeqcutError | None = None) -> None:
    table = reading.table
    count = sum(int(good[part].sum()) for part in row_blocks(table))
    if count == len(good):
        return
    if not options.skip_bad_rows or not count:
        row, names = int(good.argmin()), reading.roles.time
        raise error or bad_cell(reading.where(row), ",".join(names), reading.cell(row, names), "date")
    reading.changes["bad_rows"] += len(good) - count
    reading.table = collect(rows_of(rows_of(table, part), good[part]) for part in row_blocks(table))


def _from_numbers(numbers: Array, meaning: str) -> tuple[Array, Array]:
    """Microseconds, and which numbers are such times."""
    if _COMPACT.startswith(meaning):
        digits = len(meaning)
        good = (numbers >= 1.5 * 10 ** (digits - 1)) & (numbers < 2.5 * 10 ** (digits - 1)) & (numbers % 1 == 0)
        full = np.where(good, numbers, 0).astype(np.int64) * 10 ** (14 - digits) + (digits == 6) * 10**6
        day, month, hour, minute, second = (full // 10**power % 100 for power in (6, 8, 4, 2, 0))
        midnight, exists = dates.calendar_days(full // 10**10, month, day)
        time = hour * HOUR + minute * MINUTE + second * SECOND
        return midnight + time, good & exists & (time <= DAY) & (minute < 60) & (second < 60)
    with np.errstate(over="ignore"):
        if meaning == "excel":
            time = np.round((numbers - _EXCEL_1970) * 86400) * SECOND
        else:
            time = np.round(numbers * (COUNT if meaning == "counter" else _EPOCHS[meaning][1]))
    good = np.abs(time) < 2.5e17  # the year 9892
    return np.where(good, time, 0).astype(np.int64), good


def _settle_numbers(reading: Reading, options: Options, saved: str | None) -> str:
    table, name = reading.table, quote(reading.roles.time[0])
    numbers = table["time"]
    meaning = options.time_format
    if not meaning:
        sample = numbers[:: max(1, len(numbers) // 10_000)]
        typical = float(np.median(sample))
        compact = _COMPACT[: len(str(int(typical)))]
        if len(compact) in (6, 8, 10, 12, 14) and _from_numbers(sample, compact)[1].mean() > 0.8:
            meaning = compact
        # A count of milliseconds from 0 grows as large as an epoch time, but does not start there.
        elif np.quantile(sample, 0.01) > typical / 10:
            meaning = next((m for m, (least, _) in reversed(_EPOCHS.items()) if typical >= least), None)
        meaning = "counter" if saved == "counter" or not meaning else meaning
        excel = meaning == "counter" and 10_000 < typical < 80_000
        reads = "a plain counter, which has no marks" if meaning == "counter" else f"{meaning} times"
        notice(f"{name} is read as {reads}" + "; if they are spreadsheet dates, add --time-format excel" * excel)
    converted = collect(
        dict(zip(("time", "good"), _from_numbers(numbers[p], meaning), strict=True)) for p in row_blocks(table)
    )
    table["time"] = converted["time"]
    _refuse_or_skip(reading, converted["good"], options)
    return meaning


def _settle_dates(reading: Reading, options: Options, saved: str | None) -> str | None:
    table = reading.table
    packed = distinct({"packed": table["packed"]})["packed"]
    pivots = {order: dates.century_pivot(packed, order) for order in _ORDERS}
    settled = {order: dates.settle(packed, order, pivots[order]) for order in _ORDERS}

    def per_row(values: Array, part: slice) -> Array:
        return values[np.searchsorted(packed, table["packed"][part])]

    def gaps(order: str) -> tuple[int, int]:
        times = column_of(table["time"][part] + per_row(settled[order][0], part) for part in row_blocks(table))
        axis: Table = distinct({"time": times})
        axis["series"] = np.broadcast_to(np.int32(0), length(axis))
        return length(axis) - 1 - spacing.infer(axis)[1], int(axis["time"][-1] - axis["time"][0])

    orders = list(_ORDERS) if options.dayfirst is None else ["dmy" if options.dayfirst else "mdy"]
    most = max(settled[order][1].sum() for order in orders)
    orders = [order for order in orders if settled[order][1].sum() == most]
    if saved in orders:
        orders = [saved]
    if len(orders) > 1 and "ymd" in orders:
        # Two-digit years seldom come first, so that reading has to be strictly the better.
        others = orders[:-1]
        orders = ["ymd"] if gaps("ymd") < min(map(gaps, others)) else others
        if len(orders) == 1:
            notice(f"dates are read {_ORDERS[orders[0]]}; --time-format says otherwise")
    if len(orders) > 1 and not np.array_equal(settled["dmy"][0], settled["mdy"][0]):
        counts = {order: gaps(order)[0] for order in orders}
        if counts["dmy"] == counts["mdy"]:
            differs = settled["dmy"][0] != settled["mdy"][0]
            row = next(p.start + int(d.argmax()) for p in row_blocks(table) if (d := per_row(differs, p)).any())
            raise SeqcutError(
                f"{reading.where(row)}: {quote(reading.cell(row, reading.roles.time))} could be day first or "
                "month first, and no other row settles it",
                "add --dayfirst or --monthfirst",
            )
        orders = [min(counts, key=counts.__getitem__)]
        notice(f"dates are read {_ORDERS[orders[0]]}, which leaves fewer gaps; --dayfirst or --monthfirst decides")

    midnight, exists = settled[orders[0]]
    good = column_of(per_row(exists, part) for part in row_blocks(table))
    for part in row_blocks(table):
        table["time"][part] += per_row(midnight, part)
    is_open = bool((packed > 0).any()) and len(orders) == 1
    del table["packed"]
    _refuse_or_skip(reading, good, options)
    return orders[0] if is_open else None


def _localise(reading: Reading, zone: str, options: Options) -> None:
    table = reading.table
    wall = table["time"]
    earlier = column_of(zones.instants(wall[part], zone) for part in row_blocks(table))
    repeated, direction = [], 0
    for part in row_blocks(table):
        repeated.append(part.start + np.flatnonzero(zones.instants(wall[part], zone, later=True) != earlier[part]))
        direction += int(np.sign(np.diff(wall[with_previous(part)])).sum())

    # Of the rows of a series that show one time of the repeated hour, the later half have the later instant.
    rows = np.concatenate(repeated)[:: -1 if direction < 0 else 1]
    series = table["series"][rows] if "series" in table else np.zeros(len(rows), int)
    order = np.lexsort([wall[rows], series])
    rows = rows[order]
    sizes = np.diff(np.flatnonzero(changes(series[order], wall[rows])), append=len(rows))
    second = rows[2 * ramps(sizes) >= np.repeat(sizes, sizes)]
    earlier[second] = zones.instants(wall[second], zone, later=True)

    table["time"] = earlier
    good = column_of(earlier[part] != zones.NO_SUCH_TIME for part in row_blocks(table))
    if not good[row := int(good.argmin())]:
        error = SeqcutError(
            f"{reading.where(row)}: {quote(reading.cell(row, reading.roles.time))} does not exist in {zone}, "
            "where clocks went forward",
            "check --tz: a logger that ignores daylight saving needs none; or add --skip-bad-rows",
        )
        _refuse_or_skip(reading, good, options, error)
