"""Naming the columns of a file without a header that hold the parts of a date, such as a year and a month."""

import itertools
from dataclasses import replace

from seqcut.ingest.parsing.schema import Column
from seqcut.time import dates, parts

_BY_MONTH = ("year", "month", "day", "hour")
_CLOCKS = ("hour", "hhmm")
# What each of the columns after the year may hold.
_POSSIBLE_PARTS = (("year",), ("month", "dayofyear"), ("day", *_CLOCKS), ("hour",))
_MOST_COLUMNS_BEFORE_THE_YEAR = 2  # A logger may write its own number and that of its table first.


def with_calendar_names(columns: list[Column]) -> list[Column]:
    """Return the columns, with nameless ones near the start called year, month, day and so on if their cells fit."""
    nameless = list(itertools.takewhile(lambda column: column.name == f"c{column.position}", columns[:-1]))
    candidates = nameless[: _MOST_COLUMNS_BEFORE_THE_YEAR + 1]
    start = next((column.position for column in candidates if _holds_years(column)), None)
    if start is None:
        return columns
    from_the_year = nameless[start:]
    names = _names_by_day_of_year(from_the_year) or _names_by_month(from_the_year, is_first=start == 0)
    named = list(columns)
    for column, possible in zip(from_the_year, _POSSIBLE_PARTS, strict=False):
        named[column.position] = replace(column, possible_parts=tuple(p for p in possible if _fits(p, column)))
    for column, name in zip(named[start:], names, strict=False):
        named[column.position] = replace(column, name=name, alias=column.name, unnamed=False)
    return named


def _holds_years(column: Column) -> bool:
    """Return whether all of the column's first cells are years, and it has some."""
    return bool(column.sample) and all(map(dates.is_year, column.sample))


def _fits(part: str, column: Column) -> bool:
    """Return whether the column's first cells could be this part of a date."""
    if part == "hhmm":
        return parts.clock_digits(part, column.sample) == 4
    return parts.fits(part, column.sample)


def _names_by_month(columns: list[Column], is_first: bool) -> tuple[str, ...]:
    """Return the names of a year, a month, and any day and hour, or no names if the columns do not begin so.

    Unless the year ``is_first`` in the file, the columns must give a whole date that moves forward.
    """
    count = 0
    for column, part in zip(columns, _BY_MONTH, strict=False):
        # Once the parts so far give most rows a date of their own, the next column holds values.
        is_complete = count > 1 and 2 * len(set(_rows(columns[:count]))) > len(column.sample)
        if is_complete or not _fits(part, column):
            break
        count += 1
    if count < 2 or not (is_first or (count > 2 and _rise(columns[:count]))):
        return ()
    return _BY_MONTH[:count]


def _names_by_day_of_year(columns: list[Column]) -> tuple[str, ...]:
    """Return the names of a year, a day of the year and any clock, or no names if the columns do not begin so."""
    if len(columns) < 2 or not _fits("dayofyear", columns[1]):
        return ()
    day, *later = columns[1:]
    if _fits("month", day) and later and _fits("day", later[0]):
        return ()
    if 2 * len(set(_rows(columns[:2]))) > len(day.sample):
        may_be_weeks = _fits("week", day)
        return ("year", "dayofyear") if _rise(columns[:2]) and not may_be_weeks else ()
    clock = next((part for part in _CLOCKS if later and _fits(part, later[0])), None)
    return ("year", "dayofyear", clock) if clock and _rise(columns[:3]) else ()


def _rows(columns: list[Column]) -> list[tuple[str, ...]]:
    """Return the first rows of some columns."""
    return list(zip(*(column.sample for column in columns), strict=True))


def _rise(columns: list[Column]) -> bool:
    """Return whether nearly every row of these columns of numbers comes after the row before it."""
    if not all(column.tally.numeric for column in columns):
        return False
    rows = [tuple(map(float, row)) for row in _rows(columns)]
    return len(rows) > 2 and sum(a < b for a, b in itertools.pairwise(rows)) >= 0.9 * (len(rows) - 1)
