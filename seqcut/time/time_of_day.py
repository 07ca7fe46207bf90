"""Times of day that are written as whole numbers: hours, HHMM, HHMMSS, or the number of a slot of the day.

A *meaning* says which of these it is. It is "hours", "HHMM", "HHMMSS", or a text such as "48 slots from 1".
"""

import re
from collections.abc import Collection

import numpy as np

from seqcut.arrays import Array
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND

HOURS, HHMM, HHMMSS = "hours", "HHMM", "HHMMSS"
_SLOTS = re.compile(r"(\d+) slots from ([01])")
# The numbers of slots into which days are divided, from half days to seconds.
_SLOT_COUNTS = (2, 3, 4, 6, 8, 12, 24, 48, 72, 96, 144, 240, 288, 480, 720, 1440, 86400)


def is_meaning(text: str | None) -> bool:
    """Return whether a text is one of the meanings of this module."""
    return text in (HOURS, HHMM, HHMMSS) or counts_slots(text or "")


def slots(count: int, first: int) -> str:
    """Return the meaning of numbers that divide a day into ``count`` slots, of which ``first`` begins at midnight."""
    return f"{count} slots from {first}"


def counts_slots(meaning: str) -> bool:
    """Return whether numbers of this meaning count the slots since midnight, and do not show what a clock does."""
    return bool(_SLOTS.fullmatch(meaning))


def slots_that_fill_a_day(numbers: Collection[int]) -> str | None:
    """Return the meaning under which the numbers count off a whole day in even steps, or None if they do not.

    They may go on for one more hour, as they do on the day when the clocks go back.
    """
    distinct = np.unique(np.array(list(numbers), np.int64))
    steps = np.unique(np.diff(distinct))
    if len(steps) != 1 or distinct[0] not in (0, steps[0]):
        return None
    step, length = int(steps[0]), len(distinct) * int(steps[0])
    # Numbers such as 15, 30 and 45 are minutes since midnight, and need no shift.
    first = int(distinct[0]) if step == 1 else 0
    for count in _SLOT_COUNTS:
        fills_it = length == count or 24 * length == 25 * count
        if fills_it and (step == 1 or count in (24, 1440, 86400)):
            return slots(count, first)
    return None


def fills_a_day_as_hhmm(numbers: Collection[int]) -> bool:
    """Return whether the numbers are HHMM times that divide a whole day evenly."""
    distinct = np.unique(np.array(list(numbers), np.int64))
    times, good = since_midnight(distinct, HHMM)
    return len(distinct) > 2 and bool(good.all() and (np.diff(times) * len(times) == DAY).all())


def lies_within_a_day(numbers: Array, meaning: str) -> Array:
    """Return a mask of the numbers that a day of 24 hours has. A time may be 24:00, but no slot from 1 begins then."""
    times = since_midnight(numbers, meaning)[0]
    return times < DAY if meaning.endswith("from 1") else times <= DAY


def since_midnight(numbers: Array, meaning: str) -> tuple[Array, Array]:
    """Return the microseconds since midnight that the numbers stand for, and a mask of the valid numbers."""
    if match := _SLOTS.fullmatch(meaning):
        times = (numbers - int(match[2])) * (DAY // int(match[1]))
        return times, (times >= 0) & (times <= DAY + HOUR)
    digits = numbers * {HOURS: 10_000, HHMM: 100, HHMMSS: 1}[meaning]
    hour, minute, second = digits // 10_000, digits // 100 % 100, digits % 100
    times = hour * HOUR + minute * MINUTE + second * SECOND
    return times, (minute < 60) & (second < 61) & (times <= DAY)


def are_decimal_hours(cells: Collection[str]) -> bool:
    """Return whether some cells are hours whose fractions divide the hour evenly, as 9, 9.25, 9.5 and 9.75 do.

    Those of 9.15, 9.30 and 9.45 do not, since they are minutes.
    """
    if not all(re.fullmatch(r"\d\d?([.,]\d+)?", cell) for cell in cells):
        return False
    fractions = np.unique([round(float(cell.replace(",", ".")) % 1, 2) for cell in cells])
    return len(fractions) > 1 and bool(np.abs(np.diff(fractions) - 1 / len(fractions)).max() < 0.015)
