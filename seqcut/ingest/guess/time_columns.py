"""Finding the column, or the columns, that hold the time."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from seqcut.ingest.parsing.numbers import Kind, kind
from seqcut.ingest.parsing.schema import MELTED_NAME, Column, Schema
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names, TableOptions
from seqcut.time import dates, parts
from seqcut.time.parts import is_time_of_day

_TIME_NAMES = ("time", "timestamp", "date", "datetime")
_TIMELY = re.compile(
    r"(?i)time(?!s$)|date|datum|zeit|fecha|epoch|unix|yyyymm|ymd|(?<![a-z])(day|week|month|period|ds|ts|dt|utc)(?![a-z])"
)
_UNIT = r"(s|secs?|seconds?|ms|msec|millis(econds)?|[uµ]s|ns|min|minutes|h|hours)"
_ELAPSED = re.compile(rf"(?i)(time|timestamp|t|zeit)[ _/]*[(\[ _/]{_UNIT}[)\]]?|.*elapsed.*|t|seconds|millis")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-4])([0-5]\d){0,2})?)?")
_EPOCH = re.compile(r"(9\d{8}|1\d{9}|2[01]\d{8})(\d{3}){0,3}(\.\d+)?")
_WAY_BACK = use("", time="none").then("reads the rows in their order instead")


class Found(NamedTuple):
    """The time of a table."""

    names: Names = ()
    dated: bool = False  # and not a counter


def has_time_name(name: str) -> bool:
    """Return whether a column is named as times are."""
    return name.casefold() in _TIME_NAMES


def is_timely(name: str) -> bool:
    """Return whether a name so much as hints at time."""
    return bool(_TIMELY.search(name))


def holds_dates(schema: Schema, column: Column, strptime: str | None = None) -> bool:
    """Return whether a column is typed or written as dates."""
    if column.temporal or (column.tally.numeric and not strptime):
        return column.temporal
    share = dates.detect(schema.date_cells([column]), strptime)[1]
    return share >= 0.5 or bool(share and has_time_name(column.name))


def _all(schema: Schema, column: Column, pattern: re.Pattern[str]) -> bool:
    cells = schema.filled([column])[0] if column.tally.numeric else []
    return bool(cells) and all(map(pattern.fullmatch, cells))


def holds_epochs(schema: Schema, column: Column) -> bool:
    """Return whether a column holds seconds to nanoseconds since 1970, under a name that hints at time."""
    return is_timely(column.name) and _all(schema, column, _EPOCH)


def _share_in_order(cells: Sequence[str]) -> float:
    """Return the share of the changes from each number to the next that go the commoner way."""
    values = [float(cell) for cell in cells if re.fullmatch(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?", cell)]
    rises = [b > a for a, b in itertools.pairwise(values) if a != b]
    if rises:
        return max(sum(rises), len(rises) - sum(rises)) / len(rises)
    return 0


def is_dated(schema: Schema, names: Names, options: TableOptions) -> bool:
    """Return whether a time is made of dates, and is not a counter, by its first rows."""
    if len(names) != 1 or options.time_format:
        return bool(names)
    column = schema.need(names[0])
    years = column.position == MELTED_NAME and _all(schema, column, re.compile(r"(1[89]|2[01])\d\d"))
    return years or holds_dates(schema, column) or _all(schema, column, _COMPACT) or _all(schema, column, _EPOCH)


def time_columns(schema: Schema, options: TableOptions, taken: Collection[str]) -> Found:
    """Return the columns of ``--time``, or else the likeliest that no other flag has ``taken``."""
    if [name.lower() for name in options.time] == ["none"]:
        return Found()
    if options.time:
        names = given_time(schema, options)
    else:
        names = _unasked(schema, options, taken)
    return Found(names, is_dated(schema, names, options))


def given_time(schema: Schema, options: TableOptions) -> Names:
    """Return the columns of ``--time``, with the parts of a date in their order."""
    names = schema.named(options.time, "--time")
    ordered = tuple(parts.part_names(names).values())
    if len(ordered) == len(names) and not options.time_format:
        return ordered
    return names


def _unasked(schema: Schema, options: TableOptions, taken: Collection[str]) -> Names:
    """Return the columns that most likely hold the time, where ``--time`` names none."""
    free = [column for column in schema.columns if column.name not in taken and column.constant is None]
    if options.wide == "rows" and (header := next((c for c in free if c.position == MELTED_NAME), None)):
        return _of_header(schema, header, free)
    column = _named_or_dates(schema, free, options)
    if column and is_dated(schema, (column.name,), options):
        return _dates_with_clock(schema, column, free, options)
    if not options.independent_rows and (names := _among_numbers(schema, column, free, options)):
        return names
    return (column.name,) if column else ()


def _among_numbers(schema: Schema, named: Column | None, free: list[Column], options: TableOptions) -> Names:
    """Return a time that is written as numbers. ``named`` is a column of numbers that is called time or the like."""
    if names := _in_parts(schema, free, options):
        notice(f"the time is read from {listing(names)}", _WAY_BACK)
        return names
    # A numeric "time" may be the hour of a date that is a number too.
    date = _numeric_dates(schema, free)
    if date and (not named or _with_clock(schema, date, free, options) == (date.name, named.name)):
        return _dates_with_clock(schema, date, free, options)
    if not named and (elapsed := next(filter(is_elapsed, free), None)):
        notice(f"{quote(elapsed.name)} is read as elapsed time", _WAY_BACK)
        return (elapsed.name,)
    return ()


def _dates_with_clock(schema: Schema, date: Column, free: list[Column], options: TableOptions) -> Names:
    """Return a column of dates with any columns of its clock, and say how it is read."""
    if not options.independent_rows and len(names := _with_clock(schema, date, free, options)) > 1:
        notice(f"the time is read from {listing(names)}", use("", time=(date.name,)).then("reads the date alone"))
        return names
    is_text = not date.tally.numeric and not date.temporal
    if is_text and (form := dates.detect(schema.date_cells([date]))[0]) and form.interval:
        notice(f"{quote(date.name)} holds intervals, each of which is read as its start")
    return (date.name,)


def _of_header(schema: Schema, header: Column, free: list[Column]) -> Names:
    """Return the time of a wide table. Months need the year of their row, and times of day its date."""
    if dates.is_month(header.sample[0]):
        other = next(
            (c for c in free if c is not header and len(c.sample[0]) == 4 and parts.fits("year", c.sample)), None
        )
    else:
        other = next(
            (c for c in free if c is not header and ":" in header.sample[0][:3] and holds_dates(schema, c)), None
        )
    if other:
        return (other.name, header.name)
    return (header.name,)


def _named_or_dates(schema: Schema, free: list[Column], options: TableOptions) -> Column | None:
    strptime = dates.strptime_of(options.time_format)
    # Among several columns of dates, the one named as such wins wherever it stands.
    free = sorted(free, key=lambda column: not has_time_name(column.name))
    dated = (column for column in free if holds_dates(schema, column, strptime))
    if first := next(dated, None):
        if len(set(first.sample)) == 1 and not is_timely(first.name) and not options.independent_rows:
            # It is the start or the end of the whole export, if another column moves steadily.
            return next(
                (c for c in dated if len(set(c.sample)) > 1 and is_timely(c.name) and c.sample == sorted(c.sample)),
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
    """Return the share of the first rows that these columns and the ids tell apart. ``text`` counts as ids."""
    ids = set(schema.named([name for name in options.id if schema.find(name)], "--id"))
    texts = [
        c
        for c in schema.columns
        if c.name in ids or (text and not c.tally.numeric and 2 * len(set(c.sample)) <= len(c.sample))
    ]
    rows = list(zip(*schema.filled([*columns, *texts]), strict=True))
    return len(set(rows)) / max(len(rows), 1)


def _in_parts(schema: Schema, free: list[Column], options: TableOptions) -> Names:
    """Return a year and its finer parts, unless they are only facts about rows that come in no order of time."""
    named = parts.part_names([column.name for column in free])
    if "year" not in named:
        return ()
    if "day" in named and "month" not in named:
        named.setdefault("dayofyear", named.pop("day"))
    found = {
        part: column
        for part, name in named.items()
        if parts.fits(part, schema.filled([column := schema.need(name)])[0])
    }
    for date in (("month", "day"), ("dayofyear",), ("week",), ("month",), ("quarter",)):
        if found.keys() >= {"year", *date}:
            columns = [found[part] for part in ("year", *date)]
            if date[-1] in ("day", "dayofyear"):
                clock = list(itertools.takewhile(bool, map(found.get, ("hour", "minute", "second"))))
                columns += [c for c in clock if c] or [c for c in free if parts.clock_digits(c.name, c.sample)][:1]
            years = schema.filled(columns[:1])[0]
            in_order = 3 * sum(a != b for a, b in itertools.pairwise(years)) <= len(years)
            if in_order and _distinct_share(schema, columns, options, text=not options.id) >= 0.9:
                return tuple(column.name for column in columns)
    return ()


def _numeric_dates(schema: Schema, free: list[Column]) -> Column | None:
    """Return a column of epoch times, or of numbers such as 20210309."""
    for column in free:
        if _all(schema, column, _COMPACT):
            cells = schema.filled([column])[0]
            # A few numbers of six digits may look like months by chance.
            fewest = 2 if len(cells[0]) >= 8 or column.unnamed else 12
            if is_timely(column.name) or (len(set(cells)) > fewest and _share_in_order(cells) == 1):
                return column
    return next(
        (c for c in free if holds_epochs(schema, c) and (len(set(c.sample)) == 1 or _share_in_order(c.sample) >= 0.9)),
        None,
    )


def is_elapsed(column: Column) -> bool:
    """Return whether a column is named as elapsed time is, and rises as that does."""
    return (
        bool(_ELAPSED.fullmatch(column.name))
        and column.tally.numeric
        and len(column.sample) > 3
        and _share_in_order(column.sample) >= 0.95
        and _rises_evenly(column)
    )


def _rises_evenly(column: Column) -> bool:
    """Return whether the numbers rise in even steps, unlike a temperature T or lap times."""
    try:
        steps = sorted(b - a for a, b in itertools.pairwise(map(float, column.sample)))
    except ValueError:
        return False
    low, high = steps[len(steps) // 4], steps[len(steps) // 2]
    return low > 0 and (len(column.name) > 1 or (column.name == "t" and high < 1.001 * low and column.position == 0))


def _with_clock(schema: Schema, date: Column, free: list[Column], options: TableOptions) -> Names:
    """Return the date, and the columns of its time of day if the rows of one day differ in those."""
    has_clock = any(":" in cell for cell in date.sample) or (date.tally.numeric and len(date.sample[0]) != 8)
    if not (options.time_format or has_clock):
        for clock in _clocks(schema, [column for column in free if column is not date], options):
            if _distinct_share(schema, [date], options) <= 0.7 * _distinct_share(schema, [date, *clock], options):
                return (date.name, *(column.name for column in clock))
    return (date.name,)


def _clocks(schema: Schema, free: list[Column], options: TableOptions) -> Iterator[list[Column]]:
    """Yield the columns that could give a time of day, the likeliest first."""
    yield from ([column] for column in free if parts.clock_digits(column.name, column.sample))
    named = {part: schema.need(name) for part, name in parts.part_names([column.name for column in free]).items()}
    if "hour" in named and parts.fits("hour", named["hour"].sample):
        if "minute" in named and parts.fits("minute", named["minute"].sample):
            yield [named["hour"], named["minute"]]
        yield [named["hour"]]
    yield from ([column] for column in free if is_time_of_day(column.sample))
