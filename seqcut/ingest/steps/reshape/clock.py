"""Turning the time column into instants, as ``guess/clock.py`` and ``guess/date_order.py`` say.

Afterwards ``time`` is the instant in microseconds. ``offset``, if present, is how many seconds the wall clock is ahead
of UTC.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, changes, ramps
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.ingest.guess.clock import (
    closing_midnights,
    has_closing_midnights,
    keeps_closing_midnights,
    meaning_of_numbers,
    meaning_of_times_of_day,
    stamps_end_of_repeated_hour,
)
from seqcut.ingest.guess.date_order import (
    AmbiguousDates,
    order_of_fields,
    refuse_a_file_in_another_order,
    refuse_a_swapped_order,
)
from seqcut.ingest.parsing.faults import bad_cell
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.parsing.side_tables import hints_for
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.options.table import Reading
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.time import time_of_day, zones
from seqcut.time.axis import Clock
from seqcut.time.numbers import EPOCHS, from_numbers
from seqcut.time.step import DAY, Step, wall_clock

_SHORT_FIELDS = re.compile(r"(?<!\d)\d\d?([./-])\d\d?\1\d")


def with_instants(
    data: TypedTable, options: Reading, saved: Clock | None, step: Step | None = None
) -> tuple[TypedTable, Clock]:
    """Return the table with its times converted to instants, and the ``Clock`` that says how they were read.

    ``saved`` is the clock of an existing dataset. It decides what these rows leave ambiguous, unless they would
    then fit its ``step`` badly.
    """
    if not data.wanted.time:
        if options.tz:  # It may be meant for a joined table, but it has to exist.
            zones.check(options.tz)
        return data, Clock("none")
    if saved and not data.writing.has_rows:
        return data, saved
    with hints_for(data.origins.files[0].side):
        return _converted(data, options, saved, step)


def _converted(data: TypedTable, options: Reading, saved: Clock | None, step: Step | None) -> tuple[TypedTable, Clock]:
    """Do the work of ``with_instants``, for a table that has a time."""
    column = _TimeColumn(data, options)
    saved_clock = saved or Clock("none")
    zone = options.tz or saved_clock.zone or data.writing.zone
    order, numbers = None, None
    if data.writing.numeric_time:
        numbers = _convert_numbers(column, saved_clock.numbers, data.writing.elapsed_clock)
        if numbers == "counter":
            if options.tz:
                raise SeqcutError(
                    "the time column is a counter, which has no zone", drop("tz"), use("set", "time_format")
                )
            return column.result(), Clock("counter", numbers="counter")
    elif data.writing.number_of_day is not None:
        numbers = _check_numbers_of_day(column, data.writing.number_of_day, saved)
        order = _resolve_dates(column, _with_times_of_day(column.table, numbers), saved_clock, step)
        _convert_numbers_of_day(column, numbers, zone)
    else:
        order = _resolve_dates(column, column.table, saved_clock, step)
    closes_at_midnight = _closes_at_midnight(column, saved_clock)
    if closes_at_midnight:
        _move_closing_midnights(column)
    wall, offset = column.table.time, column.table.offset
    slices = column.table.narrow_blocks()
    if offset is not None:
        column.set(
            time=passes.computed(lambda block: zones.from_wall_clock(wall[block], offset[block], None)[0], slices)
        )
    if zone and zone != data.writing.zone:
        zones.check(zone)
        if offset is None and numbers not in EPOCHS:
            _localise(column, zone)
        time = column.table.time
        column.set(offset=passes.computed(lambda block: zones.offsets(time[block], zone), column.table.narrow_blocks()))
    separator = column.date_separator if order else None
    return column.result(), Clock("dates", zone, order, numbers, closes_at_midnight, separator)


def _closes_at_midnight(column: "_TimeColumn", saved: Clock) -> bool:
    """Return whether 00:00 stands for the end of its date. It never does in times that have offsets."""
    if column.table.offset is not None:
        return False
    if saved.closes_at_midnight:
        return keeps_closing_midnights(column.table, column.cell)
    return has_closing_midnights(column.table)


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

    @property
    def date_separator(self) -> str | None:
        """What stands between the fields of the first date that is written like 01/02/03."""
        columns = (schema.find(name) for schema in self._data.origins.schemas for name in self.names)
        cells = (cell for column in columns if column for cell in column.sample)
        return next((found[1] for cell in cells if (found := _SHORT_FIELDS.search(cell))), None)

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


def _convert_numbers(column: _TimeColumn, saved: str | None, are_seconds: bool) -> str:
    """Convert a numeric time column, and return what its numbers mean: ``--time-format``, or else a guess."""
    table = column.table
    numbers = table.time
    if are_seconds:
        notice(f"{quote(column.names[0])} is read as a count of seconds, which has no marks")
        meaning = "counter"
    else:
        meaning = column.options.time_format or meaning_of_numbers(numbers, column.names[0], saved)
    converted = passes.gathered(
        lambda block: dict(zip(("time", "good"), from_numbers(numbers[block], meaning), strict=True)),
        table.narrow_blocks(),
    )
    column.set(time=converted["time"])
    column.keep(converted["good"].__getitem__)
    return meaning


def _check_numbers_of_day(column: _TimeColumn, stated: str, saved: Clock | None) -> str:
    """Return the meaning of the numbers that give the times of day, and refuse a number that is no such time."""
    time, name = column.table.time, column.names[-1]
    numbers = passes.total(lambda block: np.unique(time[block] % DAY), column.table.narrow_blocks(), np.union1d)
    meaning = meaning_of_times_of_day(numbers, name, stated, saved)
    if not meaning:
        raise SeqcutError(
            f"{column.cell(0)[0]}: the numbers in column {quote(name)} run from {numbers[0]} to {numbers[-1]}, "
            "so they are neither times of day nor slots that fill a day",
            "write them as times such as 14:30",
        )
    if time_of_day.counts_slots(meaning):
        notice(f"{quote(name)} is read as {meaning}, counted from midnight")
    column.keep(lambda block: time_of_day.since_midnight(time[block] % DAY, meaning)[1])
    return meaning


def _with_times_of_day(table: LongTable, meaning: str) -> LongTable:
    """Return the table in which the number that follows each midnight is replaced by the time that it stands for."""

    def times(block: slice) -> Array:
        numbers = table.time[block] % DAY
        return table.time[block] - numbers + time_of_day.since_midnight(numbers, meaning)[0]

    return replace(table, time=passes.computed(times, table.narrow_blocks()))


def _convert_numbers_of_day(column: _TimeColumn, meaning: str, zone: str | None) -> None:
    """Replace the number that follows each midnight by the time that it stands for.

    Slots count the time since midnight, so a day on which the clocks of ``zone`` change has more or fewer of them.
    """
    time, slices = column.table.time, column.table.narrow_blocks()
    if not (zone and time_of_day.counts_slots(meaning)):
        column.keep(
            lambda block: time_of_day.lies_within_a_day(time[block] % DAY, meaning),
            lambda where, cell: SeqcutError(
                f"{where}: {quote(cell)} lies beyond the end of its day",
                use("name the zone, as in", tz="Europe/London").when("clocks went back that day"),
            ),
        )
        column.table = _with_times_of_day(column.table, meaning)
        return
    zones.check(zone)

    def on_the_clock(block: slice) -> Arrays:
        numbers = time[block] % DAY
        midnights = zones.instants(time[block] - numbers, zone, skipped="shift_forward")
        instants = midnights + time_of_day.since_midnight(numbers, meaning)[0]
        offsets = zones.offsets(instants, zone)
        return {"time": wall_clock(instants, offsets), "offset": offsets}

    column.set(**passes.gathered(on_the_clock, slices))


def _resolve_dates(column: _TimeColumn, with_times: LongTable, saved: Clock, step: Step | None) -> str | None:
    """Add each row's date to its time, if the fields of the dates are still packed.

    Return the order of the fields, or None if it made no difference. ``saved`` and ``step`` are those of an existing
    dataset. ``with_times`` holds the same rows with their true times of day, by which the orders are compared.
    """
    if with_times.packed is None:
        return None
    ambiguous = AmbiguousDates(with_times, with_times.packed)
    if column.options.dayfirst is None:
        looks_otherwise = len({saved.date_separator, column.date_separator} - {None}) == 2
        refuse_a_swapped_order(ambiguous, saved.order, step, looks_otherwise, column.cell)
    order = order_of_fields(ambiguous, column.options.dayfirst, saved.order, column.cell)
    if order and column.options.dayfirst is None:
        refuse_a_file_in_another_order(ambiguous, order, column.cell)
    exists = ambiguous.exists[order or "dmy"]
    column.set(time=ambiguous.times(order or "dmy", column.table), packed=None)
    if not exists.all():
        column.keep(partial(ambiguous.per_row, exists))
    return order if (ambiguous.packed > 0).any() else None


def _move_closing_midnights(column: _TimeColumn) -> None:
    """Read each 00:00 that follows the other rows of its date as 24:00."""
    table = column.table

    def moved(block: slice) -> Array:
        return table.time[block] + DAY * closing_midnights(table, block)

    notice("00:00 is read as the end of its date")
    column.set(time=passes.computed(moved, column.table.narrow_blocks()))


def _exports(table: LongTable, rows: Array, keys: list[Array]) -> Array:
    """Return a number for the export that each row of a repeated hour is from. ``keys`` are their times and ids.

    Exports may overlap, and each shows by itself which row is which. One is a file, or an unbroken stretch of these
    rows that has a time twice. The files that begin or end within such an hour count as one.
    """
    before, file, after = (table.origin[np.clip(rows + shift, 0, len(table) - 1)] >> LINE_BITS for shift in (-1, 0, 1))
    is_at_an_end = (before != file) | (after != file) | (rows == 0) | (rows == len(table) - 1)
    stretch = np.cumsum(np.abs(np.diff(rows, prepend=rows[:1])) > 1)
    has_it_twice = _places_among_equals([*keys, stretch])[1] % 2 == 0
    return np.where(np.isin(file, file[is_at_an_end]), -1, np.where(has_it_twice, -2 - stretch, file))


def _places_among_equals(keys: list[Array]) -> tuple[Array, Array]:
    """Return, for each row, how many earlier rows have the same keys, and how many rows have them in all."""
    order = np.lexsort(keys)
    sizes = np.diff(np.flatnonzero(changes(*(key[order] for key in keys))), append=len(order))
    back = np.argsort(order)
    return ramps(sizes)[back], np.repeat(sizes, sizes)[back]


def _localise(column: _TimeColumn, zone: str) -> None:
    """Convert wall times in ``zone`` to instants, and refuse times that the clocks skipped."""
    table = column.table
    wall = table.time
    slices = table.narrow_blocks()
    stamps_end = stamps_end_of_repeated_hour(table, zone)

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
    ids = [] if table.keys is None else list(table.keys[rows].T[: column.id_count])
    keys = [wall[rows], *ids]
    # Of the rows of a series that show one time of the repeated hour, the later half have the later instant.
    place, count = _places_among_equals([*keys, _exports(table, rows, keys)])
    second_rows = np.sort(rows[2 * place >= count])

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
