"""Interpreting the time column as a whole: what its numbers mean, which field of a date is the day, and its zone.

Afterwards ``time`` is the instant in microseconds. ``offset``, if present, is how many seconds the wall clock is ahead
of UTC.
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

# For each unit of epoch time: the smallest typical value that suggests the unit, and its length in microseconds.
_EPOCHS = {
    "epoch-s": (1e8, SECOND),
    "epoch-ms": (1e11, 1000),
    "epoch-us": (1e14, 1),
    "epoch-ns": (1e17, 1e-3),
}
_COMPACT = "YYYYMMDDHHMMSS"
_EXCEL_1970 = 25569  # the spreadsheet serial number of 1 January 1970
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def with_instants(data: TypedTable, options: Reading, saved: Clock | None) -> tuple[TypedTable, Clock]:
    """Return the table with its times converted to instants, and the ``Clock`` that says how they were read.

    ``saved`` is the clock of an existing dataset. It decides what these rows leave ambiguous.
    """
    if not data.wanted.time:
        return data, Clock("none")
    column = _TimeColumn(data, options)
    saved_clock = saved or Clock("none")
    zone = options.tz or saved_clock.zone or data.writing.zone
    order, numbers = None, None
    if data.writing.numeric_time:
        numbers = _convert_numbers(column, saved_clock.numbers)
        if numbers == "counter":
            if options.tz:
                raise SeqcutError(
                    "the time column is a counter, which has no zone", drop("tz"), use("set", "time_format")
                )
            return column.result(), Clock("counter", numbers="counter")
    elif column.table.packed is not None:
        order = _resolve_dates(column, column.table.packed, saved_clock.order)
    closes_at_midnight = column.table.offset is None and _move_closing_midnights(column, saved_clock.closes_at_midnight)
    wall, offset = column.table.time, column.table.offset
    slices = column.table.narrow_blocks()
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
    """A table whose time column is being converted. Each step of the conversion replaces ``table``."""

    def __init__(self, data: TypedTable, options: Reading) -> None:
        self._data = data
        self.table = data.table
        self.names = data.wanted.time
        self.options = options
        # The number of leading key columns that identify a series. None stands for all of them.
        self.id_count = len(data.wanted.ids) or None

    def set(self, **columns: Any) -> None:
        """Replace some of the table's arrays."""
        self.table = replace(self.table, **columns)

    def cell(self, row: int) -> tuple[str, str]:
        """Return a row's file and line, and its time as written there."""
        origins, origin = self._data.origins, self.table.origin[row]
        return origins.where(origin), origins.cell(origin, self.names)

    def keep(self, good: Callable[[slice], Array], refusal: Callable[[str, str], SeqcutError] | None = None) -> None:
        """Refuse the first row that is not ``good``. Under ``--skip-bad-rows``, drop such rows if any others remain.

        ``refusal`` makes the error from the row's place and its time as written. By default the cell is called a bad
        date.
        """
        slices = self.table.narrow_blocks()
        if (row := passes.first_marked(lambda block: ~good(block), slices)) is None:
            return
        if not self.options.skip_bad_rows or not passes.some(good, slices):
            where, cell = self.cell(row)
            raise refusal(where, cell) if refusal else bad_cell(where, ",".join(self.names), cell, "date")
        self.table = self.table.where(good)

    def result(self) -> TypedTable:
        """Return the converted table, with the dropped rows counted as bad rows."""
        skipped = Counter(bad_rows=len(self._data.table) - len(self.table))
        return replace(self._data, table=self.table, counts=self._data.counts + skipped)


def _from_numbers(numbers: Array, meaning: str) -> tuple[Array, Array]:
    """Return the numbers as times in microseconds, and a mask of the valid ones.

    ``meaning`` is "counter", "excel", a key of ``_EPOCHS``, or a compact form such as YYYYMMDD.
    """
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


def _convert_numbers(column: _TimeColumn, saved: str | None) -> str:
    """Convert a numeric time column, and return what its numbers mean: ``--time-format``, or else a guess."""
    table = column.table
    numbers = table.time
    meaning = column.options.time_format or _guess_meaning(numbers, column.names[0], saved)
    converted = passes.gathered(
        lambda block: dict(zip(("time", "good"), _from_numbers(numbers[block], meaning), strict=True)),
        table.narrow_blocks(),
    )
    column.set(time=converted["time"])
    column.keep(converted["good"].__getitem__)
    return meaning


def _guess_meaning(numbers: Array, name: str, saved: str | None) -> str:
    """Return and report whether the ``numbers`` of the column ``name`` are compact dates, epoch times or a counter.

    ``saved`` is the meaning that an existing dataset gave them. A counter stays a counter however large it has grown.
    """
    sample = numbers[:: max(1, len(numbers) // 10_000)]
    typical = float(np.median(sample))
    compact = _COMPACT[: len(str(int(typical)))]
    meaning = None
    if len(compact) in (6, 8, 10, 12, 14) and _from_numbers(sample, compact)[1].mean() > 0.8:
        meaning = compact
    # A count of milliseconds from 0 grows as large as an epoch time, but does not start there.
    elif np.quantile(sample, 0.01) > typical / 10:
        meaning = next((unit for unit, (least, _) in reversed(_EPOCHS.items()) if typical >= least), None)
    if meaning and saved != "counter":
        notice(f"{quote(name)} is read as {meaning} times")
        return meaning
    advice = []
    if 10_000 < typical < 80_000:
        advice.append(add(time_format="excel").when("they are spreadsheet dates"))
    notice(f"{quote(name)} is read as a plain counter, which has no marks", *advice)
    return "counter"


class _AmbiguousDates:
    """A table's dates such as 01/02/03, read in each possible order of their fields."""

    def __init__(self, table: LongTable, fields: Array) -> None:
        self._table = table
        self._fields = fields
        self.packed = distinct({"packed": fields})["packed"][:]
        by_order = {
            order: dates.settle(self.packed, order, dates.century_pivot(self.packed, order)) for order in _ORDERS
        }
        # Each of these arrays has an entry for each distinct date in ``packed``.
        self.midnights = {order: midnights for order, (midnights, _) in by_order.items()}
        self.exists = {order: exists for order, (_, exists) in by_order.items()}

    def per_row(self, values: Array, block: slice) -> Array:
        """Return the entry of ``values`` for each row of the block. ``values`` has an entry for each distinct date."""
        return values[np.searchsorted(self.packed, self._fields[block])]

    def times(self, order: str) -> Array:
        """Return the wall time of every row, with the fields of its date read in this ``order``."""
        table, midnights = self._table, self.midnights[order]
        return passes.computed(lambda block: table.time[block] + self.per_row(midnights, block), table.narrow_blocks())

    def gaps(self, order: str) -> tuple[int, int]:
        """Return how many gaps this order leaves among the distinct times, and the time from the first to the last."""
        axis = LongTable.of_times(distinct({"time": self.times(order)})["time"])
        return len(axis) - 1 - spacing.infer(axis)[1], int(axis.time[-1] - axis.time[0])


def _resolve_dates(column: _TimeColumn, fields: Array, saved: str | None) -> str | None:
    """Choose the order of the packed date ``fields``, and add each row's date to its time.

    Return the order, or None if it made no difference. ``saved`` is the order of an existing dataset.
    """
    ambiguous = _AmbiguousDates(column.table, fields)
    orders = _possible_orders(ambiguous, column.options.dayfirst, saved)
    if len(orders) > 1 and not np.array_equal(ambiguous.midnights["dmy"], ambiguous.midnights["mdy"]):
        orders = [_order_with_fewer_gaps(ambiguous, column)]
    exists = ambiguous.exists[orders[0]]
    column.set(time=ambiguous.times(orders[0]), packed=None)
    if not exists.all():
        column.keep(partial(ambiguous.per_row, exists))
    if (ambiguous.packed > 0).any() and len(orders) == 1:
        return orders[0]
    return None


def _possible_orders(ambiguous: _AmbiguousDates, dayfirst: bool | None, saved: str | None) -> list[str]:
    """Return the orders in which the most dates are valid: a single order, or else both day first and month first.

    ``dayfirst`` overrules the dates. A tie goes to the ``saved`` order, if that is among the best.
    """
    if dayfirst is not None:
        return ["dmy" if dayfirst else "mdy"]
    most = max(exists.sum() for exists in ambiguous.exists.values())
    orders = [order for order in _ORDERS if ambiguous.exists[order].sum() == most]
    if saved in orders:
        return [saved]
    if len(orders) > 1 and "ymd" in orders:
        # Two-digit years seldom come first, so that reading has to be strictly the better.
        others = orders[:-1]
        if ambiguous.gaps("ymd") < min(map(ambiguous.gaps, others)):
            orders = ["ymd"]
        else:
            orders = others
        if len(orders) == 1:
            notice(f"dates are read {_ORDERS[orders[0]]}", use("", "time_format").then("says otherwise"))
    return orders


def _order_with_fewer_gaps(ambiguous: _AmbiguousDates, column: _TimeColumn) -> str:
    """Return and report "dmy" or "mdy", whichever leaves fewer gaps. Refuse the dates if both leave as many."""
    counts = {order: ambiguous.gaps(order)[0] for order in ("dmy", "mdy")}
    if counts["dmy"] == counts["mdy"]:
        differs = partial(ambiguous.per_row, ambiguous.midnights["dmy"] != ambiguous.midnights["mdy"])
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


def _move_closing_midnights(column: _TimeColumn, saved_as_closing: bool) -> bool:
    """Read 00:00 as 24:00 if the rows rise and midnight follows the other rows of its date. Return whether it does.

    This takes two such midnights, or only one if the file of an existing dataset was written so (``saved_as_closing``).
    """
    wall = column.table.time
    slices = column.table.narrow_blocks()

    def ends_its_date(times: Array) -> Array:
        """Return a mask of the midnights whose next different time is not a later time on the same date."""
        differs = changes(times)
        next_step = np.append(np.diff(times[differs]), 0)[np.cumsum(differs) - 1]
        return (times % DAY == 0) & ~((next_step > 0) & (next_step < DAY))

    def midnights(block: slice) -> Array:
        """Count the midnights that end a date, those that begin one, all midnights, and the rises less the falls."""
        times = wall[with_previous(block)]
        steps = np.diff(times)
        is_midnight = (times[1:] % DAY == 0) & (steps != 0)
        near = is_midnight & (np.abs(steps) < DAY)
        closing = near & (steps < 0)
        if closing.any():
            closing &= ends_its_date(times)[1:]
        return np.array([closing.sum(), (near & ~closing).sum(), is_midnight.sum(), np.sign(steps).sum()])

    def are_closing(blocks: Sequence[slice]) -> bool:
        closing, opening, all_midnights, trend = passes.total(midnights, blocks)
        # In a shuffled file, a few midnights follow a row of their date by chance.
        fewest = 1 if saved_as_closing else 2
        return bool(closing >= fewest and 2 * closing > all_midnights and not opening and trend > 0)

    def moved(block: slice) -> Array:
        times = wall[block.start : block.stop + 1]
        return (times + DAY * ends_its_date(times))[: block.stop - block.start]

    if not (are_closing(slices[:1]) and are_closing(slices)):
        return False
    notice("00:00 is read as the end of its date, since it stands after that date's other rows")
    column.set(time=passes.computed(moved, slices))
    return True


def _stamps_end_of_repeated_hour(table: LongTable, zone: str) -> bool:
    """Return whether, when the clocks go back, the series repeat the time at the end of that hour and not its start.

    Loggers that stamp each reading with the end of its interval write their times so.
    """

    def repeats(block: slice) -> Array:
        rows = with_previous(block)
        wall = table.time[rows]
        twice = np.unique(wall[~changes(wall, *([] if table.keys is None else table.keys[rows].T))])
        repeats_just_before, repeats_at = (
            zones.instants(shown, zone) != zones.instants(shown, zone, later=True) for shown in (twice - 1, twice)
        )
        return np.array([(repeats_just_before & ~repeats_at).sum(), repeats_at.sum()])

    ends, starts = passes.total(repeats, table.narrow_blocks())
    return bool(ends and not starts)


def _localise(column: _TimeColumn, zone: str) -> None:
    """Convert wall times in ``zone`` to instants, and refuse times that the clocks skipped."""
    table = column.table
    wall = table.time
    slices = table.narrow_blocks()
    stamps_end = _stamps_end_of_repeated_hour(table, zone)

    def instants_of(shown: Array, later: bool = False) -> Array:
        plain = zones.instants(shown, zone, later)
        if not stamps_end:
            return plain
        just_before = zones.instants(shown - 1, zone, later)
        return np.where(just_before == zones.NO_SUCH_TIME, plain, just_before + 1)

    first_instants = passes.computed(lambda block: instants_of(wall[block]), slices)

    def repeated(block: slice) -> tuple[Array, int]:
        """Return the block's rows whose wall time occurs twice in the zone, and its rises in time less its falls."""
        rows = block.start + np.flatnonzero(instants_of(wall[block], later=True) != first_instants[block])
        return rows, int(np.sign(np.diff(wall[with_previous(block)])).sum())

    repeated_rows, directions = zip(*passes.each(repeated, slices), strict=True)
    rows = np.concatenate(repeated_rows)
    if sum(directions) < 0:  # The file has its newest rows first.
        rows = rows[::-1]
    # Of the rows of a series that show one time of the repeated hour, the later half have the later instant.
    shown = wall[rows]
    ids = [] if table.keys is None else list(table.keys[rows].T[: column.id_count])
    order = np.lexsort([shown, *ids])
    sizes = np.diff(np.flatnonzero(changes(shown[order], *(key[order] for key in ids))), append=len(rows))
    second_rows = np.sort(rows[order][2 * ramps(sizes) >= np.repeat(sizes, sizes)])

    def instants(block: slice) -> Array:
        time = first_instants[block].copy()
        first, stop = np.searchsorted(second_rows, [block.start, block.stop])
        in_block = second_rows[first:stop] - block.start
        time[in_block] = instants_of(wall[block][in_block], later=True)
        return time

    column.set(time=passes.computed(instants, slices) if len(second_rows) else first_instants)
    column.keep(
        lambda block: first_instants[block] != zones.NO_SUCH_TIME,
        lambda where, cell: SeqcutError(
            f"{where}: {quote(cell)} does not exist in {zone}, where clocks went forward",
            use("check", "tz").then("(a logger that ignores daylight saving needs none)"),
            add(skip_bad_rows=True),
        ),
    )
