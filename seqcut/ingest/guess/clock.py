"""Guessing how a time column is meant: what its numbers count, and what 00:00 stands for."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.table.rows import LongTable
from seqcut.time import parts, time_of_day, zones
from seqcut.time.axis import Clock
from seqcut.time.numbers import COMPACT, EPOCHS, from_numbers
from seqcut.time.step import DAY, WEEK


def meaning_of_numbers(numbers: Array, name: str, saved: str | None) -> str:
    """Return and report whether the ``numbers`` of the column ``name`` are compact dates, epoch times or a counter.

    ``saved`` is the meaning that an existing dataset gave them. A counter stays a counter however large it has grown.
    """
    sample = numbers[:: max(1, len(numbers) // 10_000)]
    typical = float(np.median(sample))
    compact = COMPACT[: len(str(int(typical)))]
    meaning = None
    if len(compact) in (6, 8, 10, 12, 14) and from_numbers(sample, compact)[1].mean() > 0.8:
        meaning = compact
    # A count of milliseconds from 0 grows as large as an epoch time, but does not start there.
    elif np.quantile(sample, 0.01) > typical / 10:
        meaning = next((unit for unit, (least, _) in reversed(EPOCHS.items()) if typical >= least), None)
    if meaning and saved != "counter":
        notice(f"{quote(name)} is read as {meaning} times")
        return meaning
    advice = []
    if 10_000 < typical < 80_000:
        advice.append(add(time_format="excel").when("they are spreadsheet dates"))
    notice(f"{quote(name)} is read as a plain counter, which has no marks", *advice)
    return "counter"


def meaning_of_times_of_day(numbers: Array, name: str, stated: str, saved: Clock | None) -> str | None:
    """Return what the distinct ``numbers`` of the column ``name`` mean as times of day, or None if that is unclear.

    ``stated`` is the meaning that the column's name or its leading zeros give. ``saved`` is a dataset's clock.
    """
    if saved and time_of_day.is_meaning(saved.numbers):
        return saved.numbers
    if stated:
        return stated

    def share_valid(meaning: str) -> float:
        return float(time_of_day.since_midnight(numbers, meaning)[1].mean())

    # A dataset that saved no meaning had hours or HHMM.
    is_clock = bool(saved) or parts.names_an_hour(name)
    slots = time_of_day.slots_that_fill_a_day(numbers.tolist())
    if slots and is_clock and numbers.max() == 25:  # Hour 1 is 01:00, as it is where no day has 25 of them.
        return time_of_day.slots(24, first=0)
    if slots and not (is_clock and numbers.max() <= 24):
        return slots
    # A few numbers may be bad cells.
    if share_valid(time_of_day.HOURS) >= 0.9:
        return time_of_day.HOURS
    if parts.names_a_slot(name) or (numbers.max() < 100 and (len(numbers) > 24 or not is_clock)):
        return None
    return next((each for each in (time_of_day.HHMM, time_of_day.HHMMSS) if share_valid(each) >= 0.9), None)


def closing_midnights(table: LongTable, block: slice) -> Array:
    """Return a mask of the rows of a block whose time is a midnight that ends its date."""
    with_next_row = slice(block.start, min(block.stop + 1, len(table)))
    return _ends_its_date(_with_series_apart(table, with_next_row))[: block.stop - block.start]


def _ends_its_date(times: Array) -> Array:
    """Return a mask of the midnights whose next different time is not a later time on the same date."""
    differs = changes(times)
    next_step = np.append(np.diff(times[differs]), 0)[np.cumsum(differs) - 1]
    return (times % DAY == 0) & ~((next_step > 0) & (next_step < DAY))


def has_closing_midnights(table: LongTable) -> bool:
    """Return whether 00:00 stands for 24:00, which shows as rising rows in which midnight comes last in its date."""

    def are_closing(blocks: Sequence[slice]) -> bool:
        closing, opening, every, trend = passes.total(partial(_midnights, table), blocks)
        # In a shuffled file, a few midnights follow a row of their date by chance.
        return bool(closing > 1 and 2 * closing > every and not opening and trend > 0)

    return are_closing(table.narrow_blocks()[:1]) and are_closing(table.narrow_blocks())


def keeps_closing_midnights(table: LongTable, cell_of: Callable[[int], tuple[str, str]]) -> bool:
    """Return whether 00:00 stands for 24:00 in a new file, given that it did in the dataset's.

    A file that writes 24:00 needs no such reading. One whose order of rows speaks against it is refused.
    """
    row = passes.first_marked(lambda block: table.time[block] % DAY == 0, table.narrow_blocks())
    if row is None:
        return True
    where, cell = cell_of(row)
    if re.search(r"(?<![\d:])24(:?00|$)(?!\d*-)", cell.partition(" ")[2] or cell.partition("T")[2]):
        return False

    def begins_its_date(block: slice) -> Array:
        return (table.time[block] % DAY == 0) & ~closing_midnights(table, block)

    _, opening, _, trend = passes.total(partial(_midnights, table), table.narrow_blocks())
    if opening or passes.some(begins_its_date, table.narrow_blocks()) or (trend <= 0 and len(table) > 3):
        raise SeqcutError(
            f"{where}: in the dataset's file a time such as {quote(cell)} ended its date, and here it does not follow "
            "the other rows of that date",
            "keep the rows in the order of the export, or write those times as 24:00",
            "run seqcut split again if 00:00 now begins its date",
        )
    return True


def _with_series_apart(table: LongTable, rows: slice) -> Array:
    """Return the times of some rows. Where the file gives one series after the other, each is moved a week further."""
    times = table.time[rows]
    if table.keys is None or not table.keys.shape[1]:
        return times
    stretch = np.cumsum(changes(*table.keys[rows].T))
    return times + stretch * WEEK if 2 * stretch[-1] < len(times) else times


def _midnights(table: LongTable, block: slice) -> Array:
    """Count the midnights that end a date, those that begin one and all midnights, and say how the times trend.

    The trend is above 0 only if the times rise far more often than they fall, which those of a shuffled file do not.
    """
    times = _with_series_apart(table, with_previous(block))
    steps = np.diff(times)
    is_midnight = (times[1:] % DAY == 0) & (steps != 0)
    near = is_midnight & (np.abs(steps) < DAY)
    closing = near & (steps < 0)
    if closing.any():
        closing &= _ends_its_date(times)[1:]
    other_falls = (steps < 0) & ~closing
    trend = np.sign(steps).sum() - 3 * other_falls.sum()
    return np.array([closing.sum(), (near & ~closing).sum(), is_midnight.sum(), trend])


def stamps_end_of_repeated_hour(table: LongTable, zone: str) -> bool:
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
