"""Finding the column, or the columns, that hold the time."""

import itertools
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from seqcut.core.hints import use
from seqcut.core.report import notice
from seqcut.core.roles import Names
from seqcut.core.table_options import TableOptions
from seqcut.core.wording import listing, quote
from seqcut.prepare.read.value import MELTED_NAME, Column, Schema
from seqcut.prepare.spelling import dates, parts
from seqcut.prepare.spelling.numbers import Kind, kind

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
    """Whether a column is named as times are."""
    return name.casefold() in _TIME_NAMES


def is_timely(name: str) -> bool:
    """Whether its name so much as hints at time."""
    return bool(_TIMELY.search(name))


def holds_dates(schema: Schema, column: Column, strptime: str | None = None) -> bool:
    """Whether a column is typed or written as dates."""
    if column.temporal or (column.tally.numeric and not strptime):
        return column.temporal
    share = dates.detect(schema.date_cells([column]), strptime)[1]
    return share >= 0.5 or bool(share and has_time_name(column.name))


def _all(schema: Schema, column: Column, pattern: re.Pattern[str]) -> bool:
    cells = schema.filled([column])[0] if column.tally.numeric else []
    return bool(cells) and all(map(pattern.fullmatch, cells))


def holds_epochs(schema: Schema, column: Column) -> bool:
    """Seconds to nanoseconds since 1970, under a name that hints at time."""
    return is_timely(column.name) and _all(schema, column, _EPOCH)


def _share_in_order(cells: Sequence[str]) -> float:
    """Of the changes from each number to the next, the share that go the commoner way."""
    values = [float(cell) for cell in cells if re.fullmatch(r"[+-]?\d*\.?\d+([eE][+-]?\d+)?", cell)]
    rises = [b > a for a, b in itertools.pairwise(values) if a != b]
    return max(sum(rises), len(rises) - sum(rises)) / len(rises) if rises else 0


def is_dated(schema: Schema, names: Names, options: TableOptions) -> bool:
    """Whether a time is made of dates, and not a counter, by its first rows."""
    if len(names) != 1 or options.time_format:
        return bool(names)
    column = schema.need(names[0])
    years = column.position == MELTED_NAME and _all(schema, column, re.compile(r"(1[89]|2[01])\d\d"))
    return years or holds_dates(schema, column) or _all(schema, column, _COMPACT) or _all(schema, column, _EPOCH)


def time_columns(schema: Schema, options: TableOptions, taken: Collection[str]) -> Found:
    """Those of ``--time``, or else the likeliest that no other flag has ``taken``."""
    if [name.lower() for name in options.time] == ["none"]:
        return Found()
    names = given_time(schema, options) if options.time else _unasked(schema, options, taken)
    return Found(names, is_dated(schema, names, options))


def given_time(schema: Schema, options: TableOptions) -> Names:
    """The columns of ``--time``; the parts of a date in their order."""
    names = schema.named(options.time, "--time")
    ordered = tuple(parts.part_names(names).values())
    return ordered if len(ordered) == len(names) and not options.time_format else names


def _unasked(schema: Schema, options: TableOptions, taken: Collection[str]) -> Names:
    free = [column for column in schema.columns if column.name not in taken and column.constant is None]
    if header := next((c for c in free if c.position == MELTED_NAME and options.wide == "rows"), None):
        return _of_header(schema, header, free)
    guess, column = not options.independent_rows, _named_or_dates(schema, free, options)
    dated = column and is_dated(schema, (column.name,), options)
    if guess and not dated:
        if names := _in_parts(schema, free, options):
            notice(f"the time is read from {listing(names)}", _WAY_BACK)
            return names
        # A numeric "time" may be the hour of a date that is a number too.
        found = _numeric_dates(schema, free)
        if found and (not column or _with_clock(schema, found, free, options) == (found.name, column.name)):
            column, dated = found, True
        elif not column and (column := next((c for c in free if _is_elapsed(c)), None)):
            notice(f"{quote(column.name)} is read as elapsed time", _WAY_BACK)
    if not column:
        return ()
    if guess and dated and len(names := _with_clock(schema, column, free, options)) > 1:
        notice(f"the time is read from {listing(names)}", use("", time=(column.name,)).then("reads the date alone"))
        return names
    if (
        dated
        and not column.tally.numeric
        and not column.temporal
        and getattr(dates.detect(schema.date_cells([column]))[0], "interval", False)
    ):
        notice(f"{quote(column.name)} holds intervals, each of which is read as its start")
    return (column.name,)


def _of_header(schema: Schema, header: Column, free: list[Column]) -> Names:
    """Months need the year of their row, and times of day its date."""
    if dates.is_month(header.sample[0]):
        other = next(
            (c for c in free if c is not header and len(c.sample[0]) == 4 and parts.fits("year", c.sample)), None
        )
    else:
        other = next(
            (c for c in free if c is not header and ":" in header.sample[0][:3] and holds_dates(schema, c)), None
        )
    return (other.name, header.name) if other else (header.name,)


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
    """The share of the first rows that these columns tell apart, with the ids and perhaps any ``text`` like ids."""
    ids = set(schema.named([name for name in options.id if schema.find(name)], "--id"))
    texts = [
        c
        for c in schema.columns
        if c.name in ids or (text and not c.tally.numeric and 2 * len(set(c.sample)) <= len(c.sample))
    ]
    rows = list(zip(*schema.filled([*columns, *texts]), strict=True))
    return len(set(rows)) / max(len(rows), 1)


def _in_parts(schema: Schema, free: list[Column], options: TableOptions) -> Names:
    """A year and its finer parts, unless they are only facts about rows that come in no order of time."""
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
    """Epochs, or numbers such as 20210309."""
    for column in free:
        if _all(schema, column, _COMPACT):
            cells = schema.filled([column])[0]
            if is_timely(column.name) or (len(cells[0]) >= 8 and len(set(cells)) > 2 and _share_in_order(cells) == 1):
                return column
    return next(
        (c for c in free if holds_epochs(schema, c) and (len(set(c.sample)) == 1 or _share_in_order(c.sample) >= 0.9)),
        None,
    )


def _is_elapsed(column: Column) -> bool:
    return (
        bool(_ELAPSED.fullmatch(column.name))
        and column.tally.numeric
        and len(column.sample) > 3
        and _share_in_order(column.sample) >= 0.95
        and _rises_evenly(column)
    )


def _rises_evenly(column: Column) -> bool:
    """Unlike a temperature T, or lap times."""
    try:
        steps = sorted(b - a for a, b in itertools.pairwise(map(float, column.sample)))
    except ValueError:
        return False
    low, high = steps[len(steps) // 4], steps[len(steps) // 2]
    return low > 0 and (len(column.name) > 1 or (column.name == "t" and high < 1.001 * low and column.position == 0))


def _with_clock(schema: Schema, date: Column, free: list[Column], options: TableOptions) -> Names:
    """The date, and a column of its hours if the rows of one day differ in that."""
    if (
        options.time_format
        or any(":" in cell for cell in date.sample)
        or (date.tally.numeric and len(date.sample[0]) != 8)
    ):
        return (date.name,)
    named = parts.part_names([column.name for column in free])
    hours = [schema.need(named[part]) for part in itertools.takewhile(named.__contains__, ("hour", "minute"))]
    choices = [[c] for c in free if c is not date and parts.clock_digits(c.name, c.sample)]
    choices += [
        hours[:count]
        for count in (2, 1)
        if len(hours) >= count
        and parts.fits("hour", hours[0].sample)
        and (count == 1 or parts.fits("minute", hours[1].sample))
    ]
    if options.duplicates == "error" and not options.resample:
        choices += [
            [c]
            for c in free
            if all(re.fullmatch(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", cell) for cell in c.sample)
        ]
    if choices:
        alone = _distinct_share(schema, [date], options)
        for clock in choices:
            if alone <= 0.7 * _distinct_share(schema, [date, *clock], options):
                return (date.name, *(column.name for column in clock))
    return (date.name,)
