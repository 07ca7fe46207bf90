"""Finding the column, or the columns, that hold the time."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrow import strings
from seqcut.ingest.parsing import elapsed
from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.ingest.parsing.schema import MELTED_NAME, Column, Schema
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names, TableOptions
from seqcut.time import dates, parts
from seqcut.time.parts import is_time_of_day

_TIME_NAMES = ("time", "timestamp", "date", "datetime")
_HINT_OF_TIME = re.compile(
    r"(?i)time(?!s$)|date|datum|zeit|fecha|epoch|unix|yyyymm|ymd|(?<![a-z])(day|week|month|period|ds|ts|dt|utc)(?![a-z])"
)
_HINT_OF_DATE = re.compile(r"(?i)date|datum|fecha")
_UNIT = r"(s|secs?|seconds?|ms|msec|millis(econds)?|[uµ]s|ns|min|minutes|h|hours)"
_ELAPSED = re.compile(rf"(?i)(time|timestamp|t|zeit)[ _/]*[(\[ _/]{_UNIT}[)\]]?|.*elapsed.*|t|seconds|millis")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-4])([0-5]\d){0,2})?)?")
_EPOCH = re.compile(r"(9\d{8}|1\d{9}|2[01]\d{8})(\d{3}){0,3}(\.\d+)?")
_ROW_ORDER_HINT = use("", time="none").then("reads the rows in their order instead")


class TimeColumns(NamedTuple):
    """The columns that hold a table's time. A table without a time has no names."""

    names: Names = ()
    dated: bool = False  # whether the time is made of dates, as opposed to a counter


def has_time_name(name: str) -> bool:
    """Return whether a name is time, timestamp, date or datetime, in any case."""
    return name.casefold() in _TIME_NAMES


def hints_at_time(name: str) -> bool:
    """Return whether a name contains a word that suggests a time, such as date, epoch or week."""
    return bool(_HINT_OF_TIME.search(name))


def holds_dates(schema: Schema, column: Column, strptime: str | None = None) -> bool:
    """Return whether a column is typed or written as dates."""
    if column.temporal or (column.tally.numeric and not strptime):
        return column.temporal
    share = dates.detect(schema.date_cells([column]), strptime)[1]
    return share >= 0.5 or bool(share and has_time_name(column.name))


def _all_numbers_match(schema: Schema, column: Column, pattern: re.Pattern[str]) -> bool:
    """Return whether a column is numeric, and all its sampled cells match ``pattern``. Missing cells are skipped."""
    cells = schema.filled([column])[0] if column.tally.numeric else []
    return bool(cells) and all(map(pattern.fullmatch, cells))


def holds_epochs(schema: Schema, column: Column) -> bool:
    """Return whether a column holds seconds to nanoseconds since 1970, under a name that hints at time."""
    return hints_at_time(column.name) and _all_numbers_match(schema, column, _EPOCH)


def _share_in_order(cells: Sequence[str]) -> float:
    """Return the share of the changes between successive numbers that go in the commoner direction, up or down."""
    values = [float(cell) for cell in cells if re.fullmatch(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?", cell)]
    rises = [b > a for a, b in itertools.pairwise(values) if a != b]
    if rises:
        return max(sum(rises), len(rises) - sum(rises)) / len(rises)
    return 0


def is_dated(schema: Schema, names: Names, options: TableOptions) -> bool:
    """Return whether the time columns ``names`` hold dates and not a counter, judging by their first rows."""
    if len(names) != 1 or options.time_format:
        return bool(names)
    column = schema.need(names[0])
    if not column.sample:  # Only a joined table may have no rows, and it then matches nothing either way.
        return True
    years = column.position == MELTED_NAME and _all_numbers_match(schema, column, re.compile(r"(1[89]|2[01])\d\d"))
    return (
        years
        or holds_dates(schema, column)
        or _all_numbers_match(schema, column, _COMPACT)
        or _all_numbers_match(schema, column, _EPOCH)
    )


def time_columns(schema: Schema, options: TableOptions, taken: Collection[str]) -> TimeColumns:
    """Return the columns of ``--time``, or else the likeliest time columns that no other flag has ``taken``."""
    if [name.lower() for name in options.time] == ["none"]:
        return TimeColumns()
    if options.time:
        names = given_time(schema, options)
    else:
        names = _guessed_time(schema, options, taken)
    return TimeColumns(names, is_dated(schema, names, options))


def given_time(schema: Schema, options: TableOptions) -> Names:
    """Return the columns of ``--time``, with the parts of a date in their order."""
    names = schema.named(options.time, "--time")
    ordered = tuple(parts.part_names(names).values())
    if len(ordered) == len(names) and not options.time_format:
        return ordered
    return names


def _guessed_time(schema: Schema, options: TableOptions, taken: Collection[str]) -> Names:
    """Return the columns that most likely hold the time, where ``--time`` names none."""
    free = [column for column in schema.columns if column.name not in taken and column.constant is None]
    if options.wide == "rows" and (header := next((c for c in free if c.position == MELTED_NAME), None)):
        return _time_of_wide_table(schema, header, free)
    column = _likeliest_column(schema, free, options)
    if column and is_dated(schema, (column.name,), options):
        return _dates_with_clock(schema, column, free, options)
    if not options.independent_rows and (names := _numeric_time(schema, column, free, options)):
        return names
    return (column.name,) if column else ()


def _numeric_time(schema: Schema, named: Column | None, free: list[Column], options: TableOptions) -> Names:
    """Return the ``free`` columns that hold the time as numbers: parts of a date, numeric dates, or elapsed time.

    ``named`` is a column that is called time or the like but holds no dates, if the table has one.
    """
    if names := _time_in_parts(schema, free, options):
        notice(f"the time is read from {listing(names)}", _ROW_ORDER_HINT)
        return names
    # A numeric "time" may be the hour of a date that is a number too.
    date = _numeric_dates(schema, free)
    if date and (not named or _with_clock(schema, date, free, options) == (date.name, named.name)):
        return _dates_with_clock(schema, date, free, options)
    if not named and (column := next(filter(is_elapsed, free), None) or _elapsed_clock(schema, free)):
        notice(f"{quote(column.name)} is read as elapsed time", _ROW_ORDER_HINT)
        return (column.name,)
    return ()


def _elapsed_clock(schema: Schema, free: list[Column]) -> Column | None:
    """Return a column that is named as a time and holds rising cells such as 47:30, or None.

    If another column may hold the date, these are times of day, and the result is None.
    """
    for column in free:
        cells = schema.filled([column])[0] if has_time_name(column.name) or _ELAPSED.fullmatch(column.name) else []
        if not elapsed.are_elapsed(cells):
            continue
        others = [other.name for other in free if other is not column]
        may_have_a_date = any(map(_HINT_OF_DATE.search, others)) or parts.part_names(others).keys() & {"year", "day"}
        changes = np.diff(elapsed.as_seconds(strings(cells)))
        if not may_have_a_date and (changes > 0).sum() > 4 * (changes < 0).sum():
            return column
    return None


def _dates_with_clock(schema: Schema, date: Column, free: list[Column], options: TableOptions) -> Names:
    """Return the names of the ``date`` column and of any columns with its time of day, and report how they are read."""
    if not options.independent_rows:
        names = _with_clock(schema, date, free, options)
        if len(names) > 1:
            notice(f"the time is read from {listing(names)}", use("", time=(date.name,)).then("reads the date alone"))
            return names
    is_text = not date.tally.numeric and not date.temporal
    if is_text:
        date_format, _ = dates.detect(schema.date_cells([date]))
        if date_format and date_format.interval:
            notice(f"{quote(date.name)} holds intervals, each of which is read as its start")
    return (date.name,)


def _time_of_wide_table(schema: Schema, header: Column, free: list[Column]) -> Names:
    """Return the time columns of a wide table, where the column ``header`` holds the melted column names.

    If those names are months, a column of years is added. If they are times of day, the columns of the date are added.
    """
    others = [column for column in free if column is not header]
    if dates.is_month(header.sample[0]):
        years = [c.name for c in others if len(c.sample[0]) == 4 and parts.fits("year", c.sample)]
        return (*years[:1], header.name)
    if schema.melt and schema.melt.within_a_day:
        return (*columns_of_day(schema, others), header.name)
    return (header.name,)


def columns_of_day(schema: Schema, free: list[Column]) -> Names:
    """Return the ``free`` columns that give each row a date, as one column or in parts. There may be none."""
    if date := next((column for column in free if holds_dates(schema, column)), None) or _numeric_dates(schema, free):
        return (date.name,)
    by_part = _date_part_columns(schema, free)
    for needed in (("year", "month", "day"), ("year", "dayofyear")):
        if by_part.keys() >= set(needed):
            return tuple(by_part[part].name for part in needed)
    return ()


def _likeliest_column(schema: Schema, free: list[Column], options: TableOptions) -> Column | None:
    """Return the ``free`` column of dates that is most likely the time, or else a column that is named as a time.

    A column that is only named as a time must hold numbers, or mostly texts with a year in them.
    """
    strptime = dates.strptime_format(options.time_format)
    # Among several columns of dates, the one named as such wins wherever it stands.
    free = sorted(free, key=lambda column: not has_time_name(column.name))
    dated = (column for column in free if holds_dates(schema, column, strptime))
    if first := next(dated, None):
        if len(set(first.sample)) == 1 and not hints_at_time(first.name) and not options.independent_rows:
            # A constant date is the start or the end of the whole export, if another column moves steadily.
            return next(
                (c for c in dated if len(set(c.sample)) > 1 and hints_at_time(c.name) and c.sample == sorted(c.sample)),
                first,
            )
        return first
    for column in filter(lambda c: has_time_name(c.name), free):
        cells = schema.date_cells([column])
        with_year = [c for c in cells if kind(c) is Kind.WORD and re.search(r"(?<![\d.])(19|20)\d\d(?!\d)", c)]
        if column.tally.numeric or 2 * len(with_year) > len(cells):
            return column
    return None


def _distinct_share(schema: Schema, columns: Sequence[Column], options: TableOptions, text: bool = False) -> float:
    """Return the number of distinct combinations of ``columns`` and ids in the sample, as a share of its rows.

    With ``text``, each column of text whose values repeat counts as an id too.
    """
    ids = set(schema.named([name for name in options.id if schema.find(name)], "--id"))
    id_columns = [
        c
        for c in schema.columns
        if c.name in ids or (text and not c.tally.numeric and 2 * len(set(c.sample)) <= len(c.sample))
    ]
    rows = list(zip(*schema.filled([*columns, *id_columns]), strict=True))
    return len(set(rows)) / max(len(rows), 1)


def _time_in_parts(schema: Schema, free: list[Column], options: TableOptions) -> Names:
    """Return the columns that hold the time as a year and its finer parts, such as a month and a day.

    No columns are returned if the parts merely describe rows that are in no order of time.
    """
    by_part = _date_part_columns(schema, free)
    for date_parts in (("month", "day"), ("dayofyear",), ("week",), ("month",), ("quarter",)):
        if by_part.keys() >= {"year", *date_parts}:
            columns = [by_part[part] for part in ("year", *date_parts)]
            if date_parts[-1] in ("day", "dayofyear"):
                columns += _time_of_day_columns(by_part, free)
            years = schema.filled(columns[:1])[0]
            in_order = 3 * sum(a != b for a, b in itertools.pairwise(years)) <= len(years)
            # Slots are no part of the time until --time names them, but they explain why a date repeats.
            slots = [column for column in free if parts.names_a_slot(column.name)]
            if in_order and _distinct_share(schema, columns + slots, options, text=not options.id) >= 0.9:
                return tuple(column.name for column in columns)
    return ()


def _date_part_columns(schema: Schema, free: list[Column]) -> dict[str, Column]:
    """Return, for each part of a date, the column whose name and values fit it. Without a year there are none."""
    named = parts.part_names([column.name for column in free])
    if "year" not in named:
        return {}
    if "day" in named and "month" not in named:
        named.setdefault("dayofyear", named.pop("day"))
    columns = {part: schema.need(name) for part, name in named.items()}
    return {part: column for part, column in columns.items() if parts.fits(part, schema.filled([column])[0])}


def _time_of_day_columns(by_part: dict[str, Column], free: list[Column]) -> list[Column]:
    """Return the hour, minute and second columns up to the first that is absent, or else a column such as HHMM."""
    clock = [by_part[part] for part in itertools.takewhile(by_part.__contains__, ("hour", "minute", "second"))]
    if clock:
        return clock
    return [column for column in free if parts.clock_digits(column.name, column.sample)][:1]


def _numeric_dates(schema: Schema, free: list[Column]) -> Column | None:
    """Return a column of epoch times, or of numbers such as 20210309."""
    for column in free:
        if _all_numbers_match(schema, column, _COMPACT):
            cells = schema.filled([column])[0]
            # A few numbers of six digits may look like months by chance.
            fewest = 2 if len(cells[0]) >= 8 or column.unnamed else 12
            if hints_at_time(column.name) or (len(set(cells)) > fewest and _share_in_order(cells) == 1):
                return column
    return next(
        (c for c in free if holds_epochs(schema, c) and (len(set(c.sample)) == 1 or _share_in_order(c.sample) >= 0.9)),
        None,
    )


def is_elapsed(column: Column) -> bool:
    """Return whether a column has a name for elapsed time, such as t or seconds, and its numbers rise steadily."""
    return (
        bool(_ELAPSED.fullmatch(column.name))
        and column.tally.numeric
        and len(column.sample) > 3
        and _share_in_order(column.sample) >= 0.95
        and _rises_evenly(column)
    )


def _rises_evenly(column: Column) -> bool:
    """Return whether most of the numbers rise from row to row, unlike a temperature T or lap times.

    A name of one letter says little, so that column must be called t, come first, and rise in even steps.
    """
    try:
        steps = sorted(b - a for a, b in itertools.pairwise(map(float, column.sample)))
    except ValueError:
        return False
    lower_quartile, median = steps[len(steps) // 4], steps[len(steps) // 2]
    return lower_quartile > 0 and (
        len(column.name) > 1 or (column.name == "t" and median < 1.001 * lower_quartile and column.position == 0)
    )


def _with_clock(schema: Schema, date: Column, free: list[Column], options: TableOptions) -> Names:
    """Return the name of the ``date`` column, and of any time-of-day columns that distinguish the rows of one date."""
    has_clock = any(":" in cell for cell in date.sample) or (date.tally.numeric and len(date.sample[0]) != 8)
    if not (options.time_format or has_clock):
        for clock in _clock_candidates(schema, [column for column in free if column is not date], options):
            if _distinct_share(schema, [date], options) <= 0.7 * _distinct_share(schema, [date, *clock], options):
                return (date.name, *(column.name for column in clock))
    return (date.name,)


def _clock_candidates(schema: Schema, free: list[Column], options: TableOptions) -> Iterator[list[Column]]:
    """Yield the columns that could give a time of day, the likeliest first."""
    yield from ([column] for column in free if parts.clock_digits(column.name, column.sample))
    named = {part: schema.need(name) for part, name in parts.part_names([column.name for column in free]).items()}
    if "hour" in named and parts.fits("hour", named["hour"].sample):
        if "minute" in named and parts.fits("minute", named["minute"].sample):
            yield [named["hour"], named["minute"]]
        yield [named["hour"]]
    yield from ([column] for column in free if is_time_of_day(column.sample))
