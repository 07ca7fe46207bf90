"""Settling the time column as a whole: what its numbers mean, which field is the day, and its zone.

Afterwards ``time`` is the instant in microseconds and ``offset``, if present, the wall clock's lead in seconds.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, changes, ramps
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.engine.sorting import distinct
from seqcut.ingest.guess import spacing
from seqcut.ingest.parsing.faults import bad_cell
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.options.table import Reading
from seqcut.table.rows import LongTable
from seqcut.time import dates, zones
from seqcut.time.axis import Clock
from seqcut.time.step import COUNT, DAY, HOUR, MINUTE, SECOND

_EPOCHS = {
    "epoch-s": (1e8, SECOND),
    "epoch-ms": (1e11, 1000),
    "epoch-us": (1e14, 1),
    "epoch-ns": (1e17, 1e-3),
}
_COMPACT = "YYYYMMDDHHMMSS"
_EXCEL_1970 = 25569
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def with_instants(data: TypedTable, options: Reading, saved: Clock | None) -> tuple[TypedTable, Clock]:
    """Return the table with instants as its time, and how they were read."""
    if not data.wanted.time:
        return data, Clock("none")
    column, before = _TimeColumn(data, options), saved or Clock("none")
    zone, order, numbers = options.tz or before.zone or data.writing.zone, None, None
    if data.writing.numeric_time:
        numbers = _settle_numbers(column, before.numbers)
        if numbers == "counter":
            if options.tz:
                raise SeqcutError(
                    "the time column is a counter, which has no zone", drop("tz"), use("set", "time_format")
                )
            return column.result(), Clock("counter", numbers="counter")
    elif column.table.packed is not None:
        order = _settle_dates(column, column.table.packed, before.order)
    closes_at_midnight = column.table.offset is None and _move_closing_midnights(column, before.closes_at_midnight)
    wall, offset, slices = column.table.time, column.table.offset, column.table.narrow_blocks()
    if offset is not None:
        column.set(
            time=passes.computed(lambda block: zones.from_wall_clock(wall[block], offset[block], None)[0], slices)
        )
    if zone and zone != data.writing.zone:
        zones.check(zone)
        if offset is None and numbers not in _EPOCHS:
            _localise(column, zone)
        time = column.table.time
        column.set(offset=passes.computed(lambda block: zones.offsets(time[block], zone), column.table.narrow_blocks()))
    return column.result(), Clock("dates", zone, order, numbers, closes_at_midnight)


class _TimeColumn:
    """The table while its time is being settled."""

    def __init__(self, data: TypedTable, options: Reading) -> None:
        self._data, self.table, self.names, self.options = data, data.table, data.wanted.time, options
        self.ids = len(data.wanted.ids) or None  # How many of the keys tell the series apart: without ids, all.

    def set(self, **columns: Any) -> None:
        self.table = replace(self.table, **columns)

    def cell(self, row: int) -> tuple[str, str]:
        """Return where a row stands, and its time as written."""
        origins, origin = self._data.origins, self.table.origin[row]
        return origins.where(origin), origins.cell(origin, self.names)

    def keep(self, good: Callable[[slice], Array], refusal: Callable[[str, str], SeqcutError] | None = None) -> None:
        """Refuse the first row that is not ``good``, unless such rows may be skipped."""
        slices = self.table.narrow_blocks()
        if (row := passes.first_marked(lambda block: ~good(block), slices)) is None:
            return
        if not self.options.skip_bad_rows or not passes.some(good, slices):
            where, cell = self.cell(row)
            raise refusal(where, cell) if refusal else bad_cell(where, ",".join(self.names), cell, "date")
        self.table = self.table.where(good)

    def result(self) -> TypedTable:
        skipped = Counter(bad_rows=len(self._data.table) - len(self.table))
        return replace(self._data, table=self.table, counts=self._data.counts + skipped)


def _from_numbers(numbers: Array, meaning: str) -> tuple[Array, Array]:
    """Return numbers as times in microseconds, and which of them are valid as such."""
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


def _settle_numbers(column: _TimeColumn, saved: str | None) -> str:
    table, name = column.table, quote(column.names[0])
    numbers, meaning = table.time, column.options.time_format
    if not meaning:
        sample = numbers[:: max(1, len(numbers) // 10_000)]
        typical = float(np.median(sample))
        compact = _COMPACT[: len(str(int(typical)))]
        if len(compact) in (6, 8, 10, 12, 14) and _from_numbers(sample, compact)[1].mean() > 0.8:
            meaning = compact
        # A count of milliseconds from 0 grows as large as an epoch time, but does not start there.
        elif np.quantile(sample, 0.01) > typical / 10:
            meaning = next((m for m, (least, _) in reversed(_EPOCHS.items()) if typical >= least), None)
        if saved == "counter" or not meaning:
            meaning = "counter"
        if meaning == "counter":
            reads = "a plain counter, which has no marks"
        else:
            reads = f"{meaning} times"
        serials = meaning == "counter" and 10_000 < typical < 80_000
        if serials:
            advice = [add(time_format="excel").when("they are spreadsheet dates")]
        else:
            advice = []
        notice(f"{name} is read as {reads}", *advice)
    converted = passes.gathered(
        lambda block: dict(zip(("time", "good"), _from_numbers(numbers[block], meaning), strict=True)),
        table.narrow_blocks(),
    )
    column.set(time=converted["time"])
    column.keep(converted["good"].__getitem__)
    return meaning


class _OpenDates:
    """Dates such as 01/02/03, as each order of their fields would read them."""

    def __init__(self, table: LongTable, fields: Array) -> None:
        self._table, self._fields, self.packed = table, fields, distinct({"packed": fields})["packed"][:]
        settled = {
            order: dates.settle(self.packed, order, dates.century_pivot(self.packed, order)) for order in _ORDERS
        }
        # Each has an entry for each distinct date.
        self.midnights = {order: found[0] for order, found in settled.items()}
        self.exists = {order: found[1] for order, found in settled.items()}

    def per_row(self, values: Array, block: slice) -> Array:
        """Return, for each row of the block, the one of the ``values`` that belongs to its date."""
        return values[np.searchsorted(self.packed, self._fields[block])]

    def times(self, order: str) -> Array:
        """Return the wall time of every row."""
        table, midnights = self._table, self.midnights[order]
        return passes.computed(lambda block: table.time[block] + self.per_row(midnights, block), table.narrow_blocks())

    def gaps(self, order: str) -> tuple[int, int]:
        """Return how many gaps this order leaves among the distinct times, and how far those reach."""
        axis = LongTable.of_times(distinct({"time": self.times(order)})["time"])
        return len(axis) - 1 - spacing.infer(axis)[1], int(axis.time[-1] - axis.time[0])


def _settle_dates(column: _TimeColumn, fields: Array, saved: str | None) -> str | None:
    """Give each row its date, and return the order of the fields unless it made no difference."""
    found = _OpenDates(column.table, fields)
    orders = _possible_orders(found, column.options.dayfirst, saved)
    if len(orders) > 1 and not np.array_equal(found.midnights["dmy"], found.midnights["mdy"]):
        orders = [_order_with_fewer_gaps(found, column)]
    exists = found.exists[orders[0]]
    column.set(time=found.times(orders[0]), packed=None)
    if not exists.all():
        column.keep(partial(found.per_row, exists))
    if (found.packed > 0).any() and len(orders) == 1:
        return orders[0]
    return None


def _possible_orders(found: _OpenDates, dayfirst: bool | None, saved: str | None) -> list[str]:
    """Return the orders under which the most dates exist: one, or else day first and month first."""
    if dayfirst is not None:
        return ["dmy" if dayfirst else "mdy"]
    most = max(exists.sum() for exists in found.exists.values())
    orders = [order for order in _ORDERS if found.exists[order].sum() == most]
    if saved in orders:
        return [saved]
    if len(orders) > 1 and "ymd" in orders:
        # Two-digit years seldom come first, so that reading has to be strictly the better.
        others = orders[:-1]
        if found.gaps("ymd") < min(map(found.gaps, others)):
            orders = ["ymd"]
        else:
            orders = others
        if len(orders) == 1:
            notice(f"dates are read {_ORDERS[orders[0]]}", use("", "time_format").then("says otherwise"))
    return orders


def _order_with_fewer_gaps(found: _OpenDates, column: _TimeColumn) -> str:
    counts = {order: found.gaps(order)[0] for order in ("dmy", "mdy")}
    if counts["dmy"] == counts["mdy"]:
        differs = partial(found.per_row, found.midnights["dmy"] != found.midnights["mdy"])
        where, cell = column.cell(passes.first_marked(differs, column.table.narrow_blocks()) or 0)
        raise SeqcutError(
            f"{where}: {quote(cell)} could be day first or month first, and no other row settles it",
            use("add", "dayfirst", "monthfirst"),
        )
    order = min(counts, key=counts.__getitem__)
    notice(
        f"dates are read {_ORDERS[order]}, which leaves fewer gaps", use("", "dayfirst", "monthfirst").then("decides")
    )
    return order


def _move_closing_midnights(column: _TimeColumn, was_so: bool) -> bool:
    """Read 00:00 as 24:00 if the rows rise and every date ends with its own, and return whether they do.

    If it ``was_so`` in an earlier file, one such midnight is enough to show it.
    """
    wall, slices = column.table.time, column.table.narrow_blocks()

    def ends_its_date(times: Array) -> Array:
        """Return which times are a midnight whose next other time is no later one of its date."""
        differs = changes(times)
        next_step = np.append(np.diff(times[differs]), 0)[np.cumsum(differs) - 1]
        return (times % DAY == 0) & ~((next_step > 0) & (next_step < DAY))

    def midnights(block: slice) -> Array:
        """Count the midnights that end their date, those that begin it, and all of them. Then comes the trend."""
        times = wall[with_previous(block)]
        steps = np.diff(times)
        is_midnight = (times[1:] % DAY == 0) & (steps != 0)
        near = is_midnight & (np.abs(steps) < DAY)
        closing = near & (steps < 0)
        if closing.any():
            closing &= ends_its_date(times)[1:]
        return np.array([closing.sum(), (near & ~closing).sum(), is_midnight.sum(), np.sign(steps).sum()])

    def are_closing(blocks: Sequence[slice]) -> bool:
        closing, opening, every, trend = passes.total(midnights, blocks)
        # In a shuffled file, a few midnights follow a row of their date by chance.
        return bool(closing > (0 if was_so else 1) and 2 * closing > every and not opening and trend > 0)

    def moved(block: slice) -> Array:
        times = wall[block.start : block.stop + 1]
        return (times + DAY * ends_its_date(times))[: block.stop - block.start]

    if not (are_closing(slices[:1]) and are_closing(slices)):
        return False
    notice("00:00 is read as the end of its date, since it stands after that date's other rows")
    column.set(time=passes.computed(moved, slices))
    return True


def _ends_its_hour(table: LongTable, zone: str) -> bool:
    """Return whether the stamp that a series has twice is the end of the hour that clocks repeat, and not its start."""

    def repeats(block: slice) -> Array:
        rows = with_previous(block)
        wall = table.time[rows]
        twice = np.unique(wall[~changes(wall, *([] if table.keys is None else table.keys[rows].T))])
        before, at = (zones.instants(own, zone) != zones.instants(own, zone, later=True) for own in (twice - 1, twice))
        return np.array([(before & ~at).sum(), at.sum()])

    ends, starts = passes.total(repeats, table.narrow_blocks())
    return bool(ends and not starts)


def _localise(column: _TimeColumn, zone: str) -> None:
    table = column.table
    wall, slices = table.time, table.narrow_blocks()
    ends_its_hour = _ends_its_hour(table, zone)

    def instants_of(shown: Array, later: bool = False) -> Array:
        plain = zones.instants(shown, zone, later)
        if not ends_its_hour:
            return plain
        just_before = zones.instants(shown - 1, zone, later)
        return np.where(just_before == zones.NO_SUCH_TIME, plain, just_before + 1)

    earlier = passes.computed(lambda block: instants_of(wall[block]), slices)

    def repeated(block: slice) -> tuple[Array, int]:
        rows = block.start + np.flatnonzero(instants_of(wall[block], later=True) != earlier[block])
        return rows, int(np.sign(np.diff(wall[with_previous(block)])).sum())

    found, directions = zip(*passes.each(repeated, slices), strict=True)
    # Of the rows of a series that show one time of the repeated hour, the later half have the later instant.
    rows = np.concatenate(found)[:: -1 if sum(directions) < 0 else 1]
    shown, ids = wall[rows], [] if table.keys is None else list(table.keys[rows].T[: column.ids])
    order = np.lexsort([shown, *ids])
    sizes = np.diff(np.flatnonzero(changes(shown[order], *(key[order] for key in ids))), append=len(rows))
    second = np.sort(rows[order][2 * ramps(sizes) >= np.repeat(sizes, sizes)])

    def instants(block: slice) -> Array:
        time, own = (
            earlier[block].copy(),
            second[slice(*np.searchsorted(second, [block.start, block.stop]))] - block.start,
        )
        time[own] = instants_of(wall[block][own], later=True)
        return time

    column.set(time=passes.computed(instants, slices) if len(second) else earlier)
    column.keep(
        lambda block: earlier[block] != zones.NO_SUCH_TIME,
        lambda where, cell: SeqcutError(
            f"{where}: {quote(cell)} does not exist in {zone}, where clocks went forward",
            use("check", "tz").then("(a logger that ignores daylight saving needs none)"),
            add(skip_bad_rows=True),
        ),
    )
