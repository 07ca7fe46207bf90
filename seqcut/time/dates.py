"""Detecting and parsing dates as people write them. One pattern serves a whole column.

A cell such as 01/02/03 does not show which field is the day, or which century is meant. Its fields are *packed* into
one integer, and ``unpack`` turns that into a date once the whole column has shown the order and the century.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import pc, strings, to_numpy
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote
from seqcut.time import zones
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, month_start, months

# The first letters of each month in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|maa|mrt", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu",
    "jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic",
)  # fmt: skip

_WHOLE_MONTHS = (
    "january|february|march|april|june|july|august|september|october|november|december|januar|februar|märz|juni|juli"
    "|oktober|dezember"
)
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-zà-ü]{{0,7}}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_OFFSET = r"[+-]\d\d?(?::?\d\d)?"
# Java adds the zone's name to an offset in brackets, and JavaScript in parentheses.
_ZONE_NAME = r" ?[a-z]{3,4}|\[[a-z_/]+\]| \([a-z ]+\)"
_ZONE = rf"(?:utc|gmt)? ?{_OFFSET}(?:{_ZONE_NAME})?|z\[[a-z_/]+\]|{'|'.join(zones.HOURS)}|(?-i:[A-Z]{{3,4}})"
_GAP = "[ \u202f\xa0]"
# The named groups of the patterns: y year, q quarter, m month, w ISO week, d day, j day of the year; a and b, a day and
# a month in either order; H hour, M minute, S second, f fraction of a second, p AM or PM, z zone.
_CLOCK = (
    r"(?P<H>\d\d?)(?:-(?P<M2>\d\d)(?:-(?P<S2>\d\d))?|"  # After 10:00, a dash begins an offset and not the seconds.
    r"(?:[:.h ]?(?P<M>\d\d)|[: ](?P<M1>\d))?(?:[:. ]?(?P<S>\d\d)|[: ](?P<S1>\d))?)"
    rf"(?:[.,:](?P<f>\d+))?(?:{_GAP}?(?P<p>[ap])\.?m\.?)?(?: ?(?P<z>{_ZONE}))?"
)
_THEN_CLOCK = rf"(?:(?:[t_:]|,?{_GAP}+(?:at |- )?|[,-]){_CLOCK})?"
_YEAR = r"(?P<y>\d{4})"
_ANY_YEAR = r"(?P<y>\d{4}|\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_PATTERNS = (
    rf"{_YEAR}[-/. 年] ?(?P<m>\d\d?|{_NAME})[-/. 月] ?(?P<d>\d\d?)[.日]?{_THEN_CLOCK}",
    rf"{_WEEKDAY}(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?{_ANY_YEAR}\.?{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_DAY}[-/.]? ?(?:de |of )?(?P<m>{_NAME})[-/,]? ?(?:de )?{_ANY_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}(?P<m>{_NAME})[-/ ] ?{_DAY}[-/, ] ?{_ANY_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}(?P<m>{_NAME}) +{_DAY} {_CLOCK} {_YEAR}",
    rf"(?P<y>[12]\d{{3}})(?P<m>\d\d)(?P<d>\d\d)[t_ :-]{_CLOCK}",
    rf"(?P<a>\d\d?) (?P<b>\d\d?) {_YEAR}{_THEN_CLOCK}",
    rf"(?P<y>[12]\d{{3}})[-/ m年](?P<m>0?[1-9]|1[0-2]|{_NAME})月?",
    r"(?P<m>0?[1-9]|1[0-2])[-/](?P<y>[12]\d{3})",
    rf"(?P<m>{_NAME})[-/ ,']{{0,2}}{_ANY_YEAR}",
    rf"{_YEAR}[- ]?q(?P<q>[1-4])",
    rf"q(?P<q>[1-4])[-/ ]?{_YEAR}",
    rf"{_YEAR}-?w(?P<w>\d\d)",
)
_DIRECTIVES = {
    "Y": _YEAR, "y": r"(?P<y>\d\d)", "m": r"(?P<m>\d\d?)", "b": f"(?P<m>{_NAME})", "B": f"(?P<m>{_NAME})",
    "d": r"(?P<d>\d\d?)", "e": r" ?(?P<d>\d\d?)", "j": r"(?P<j>\d{1,3})", "H": r"(?P<H>\d\d?)", "I": r"(?P<H>\d\d?)",
    "M": r"(?P<M>\d\d?)", "S": r"(?P<S>\d\d?)", "f": r"(?P<f>\d+)", "p": r"(?P<p>[ap])m", "z": f"(?P<z>{_ZONE})",
    "Z": f"(?P<z>{_ZONE})", "a": r"[a-z]+", "A": r"[a-z]+", "%": "%",
    "q": r"q?(?P<q>[1-4])", "V": r"(?P<w>\d\d?)",
}  # fmt: skip
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[+-]\d\d:?\d\d)?)?")
# What follows the start of an interval: a second date, or a second time of day. Python and Arrow read it alike.
_INTERVAL_END = (
    r"(\d:\d\d(?: ?[aApP][mM])?|\dZ?)(?: (?:-|–|to) |–|/)\d+[./-]\d+[./-]\d+.*$"
    r"|(\d:\d\d) ?(?:-|–|to) ?\d\d?:\d\d(?::\d\d)?$"
)
DOTTED_MONTH = re.compile(r"(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])")  # 2020.01 is a month only in a header.
_SHORT_YEAR = 10**8  # added to a packed date whose year has two digits
MANY_CELLS = 2000  # From this many cells on, each distinct day and time of day is parsed only once.


@dataclass(frozen=True)
class Format:
    """How the dates of a column are written."""

    pattern: str
    zoned: bool  # cells carry an offset
    iso_suffix: int | None = None  # the length of the offset's text, if Arrow's ISO parser can read the cells
    interval: bool = False  # cells give a start and an end

    @property
    def ambiguous_order(self) -> bool:
        """Whether the pattern leaves open which field is the day, as in 01/02/2003."""
        return "<a>" in self.pattern

    @property
    def may_pack(self) -> bool:
        """Whether ``parse`` may return packed dates, because the field order or the century can be unknown."""
        return self.ambiguous_order or _ANY_YEAR in self.pattern or _DIRECTIVES["y"] in self.pattern


YEAR_FIRST = Format(_PATTERNS[0], zoned=False)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?i)^{pattern}$")


def is_date(cell: str) -> bool:
    """Return whether a cell is a date, or an interval that starts with one, in any of the known formats."""
    # The cheap tests come first, so that a clean file does not pay for compiling every pattern.
    if _ISO.fullmatch(cell):
        return True
    if 5 < len(cell) < 90 and re.search(r"\d\d", cell) and any(_compiled(p).match(cell) for p in _PATTERNS):
        return True
    if not 15 < len(cell) < 120:
        return False
    start = _interval_start(cell)
    return start != cell and is_date(start)


def _interval_start(cell: str) -> str:
    """Return the start of an interval such as "2020-01-01 10:00 - 11:00". Any other cell is returned unchanged."""
    return re.sub(_INTERVAL_END, r"\1\2", cell, count=1)


def _are_intervals(cells: Sequence[str]) -> bool:
    """Return whether the cells give a start and an end, judging mainly by the first cell."""
    if not cells or len(cells[0]) <= 15:
        return False
    start = _interval_start(cells[0])
    if start == cells[0]:
        return False
    # 10:00-11:00 could be a time and its offset, but a column has few offsets.
    return cells[0][len(start)] != "-" or len({cell[-5:] for cell in cells}) > 4


def is_year(cell: str) -> bool:
    """Return whether a cell is a year from 1800 to 2199."""
    return bool(re.fullmatch(r"(1[89]|2[01])\d\d", cell))


def is_month(cell: str) -> bool:
    """Return whether a cell is the name of a month, in full or abbreviated."""
    return bool(re.fullmatch(rf"(?i)(?:{'|'.join(_MONTHS)}|sept|{_WHOLE_MONTHS})\.?", cell))


def detect(cells: Sequence[str], strptime: str | None = None) -> tuple[Format | None, float]:
    """Return the format that most of these cells have, or None, and the fraction of the cells that it can parse.

    If ``strptime`` is given, only that format is tried.
    """
    return _detect(tuple(cells), strptime)


@lru_cache(maxsize=8)
def _detect(cells: tuple[str, ...], strptime: str | None) -> tuple[Format | None, float]:
    if not strptime and _are_intervals(cells):
        start_format, share = _detect(tuple(map(_interval_start, cells)), None)
        if start_format:
            return replace(start_format, interval=True, iso_suffix=None), share
    iso = _ISO.fullmatch(cells[0]) if cells and not strptime else None
    if iso and all(map(_ISO.fullmatch, cells)):
        zoned = sum(bool(re.search(r":.*[Z+-]", cell)) for cell in cells)
        return Format(_PATTERNS[0], 2 * zoned > len(cells), len(iso[1] or "")), 1.0
    form = _commonest_format(cells, strptime)
    if not form or not cells:
        return form, 0.0
    _, bad = parse(strings(cells), form)
    return form, float((~bad).mean())


def _commonest_format(cells: tuple[str, ...], strptime: str | None) -> Format | None:
    """Return the format whose pattern matches the most cells, or None. A ``strptime`` format is always chosen."""
    best_matches: list[re.Match[str]] = []
    patterns = [_strptime_pattern(strptime)] if strptime else _PATTERNS
    best_pattern = patterns[0] if strptime else None
    if any(re.search(r"\d\d", cell) for cell in cells):
        for pattern in patterns:
            matches = [match for cell in cells if (match := _compiled(pattern).match(cell))]
            if len(matches) > len(best_matches):
                best_matches, best_pattern = matches, pattern
            if len(best_matches) == len(cells):
                break
    if best_pattern is None:
        return None
    zoned = sum(bool(match.groupdict().get("z")) for match in best_matches)
    return Format(best_pattern, 2 * zoned > len(best_matches))


def strptime_format(time_format: str | None) -> str | None:
    """Return ``--time-format`` if it is a strptime format, and None if it is absent or names a kind of number."""
    if time_format in ("epoch-s", "epoch-ms", "excel"):
        return None
    return time_format


def _strptime_pattern(strptime: str) -> str:
    """Return the regular expression for a strptime format. Refuse a format with no year or an unknown directive."""
    text = strptime.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S").replace("%-", "%")
    parts = re.findall(r"%.?|[^%]", text)
    with suppress(KeyError, re.error):
        pattern = "".join(map(_pattern_of, parts))
        if "y" in re.compile(pattern).groupindex:
            return pattern
    known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
    raise UsageError(
        f"--time-format cannot be {quote(strptime)}",
        f"give epoch-s, epoch-ms, excel, or a format with a year, made of {known}",
    )


def _month_number(text: str) -> int:
    """Return the number of a month that is written in digits or by name, or 0 for an unknown name."""
    if text.isdigit():
        return int(text)
    return next((n for n, names in enumerate(_MONTHS, 1) if re.match(names, text.lower())), 0)


def _offsets(cells: Any, wall: Array, zone: str | None) -> Array:
    """Return the offset from UTC, in seconds, that each cell's zone text stands for.

    Each distinct text is read once. With a ``zone`` it is read once for each month of ``wall``, because the meaning of
    an abbreviation can change over time.
    """
    coded = pc.fill_null(cells, strings([""])[0]).dictionary_encode()
    texts = coded.dictionary.to_pylist()
    codes = to_numpy(coded.indices).astype(np.int64)
    # A pair is a month and the code of a text, as one number. Without a zone the month does not matter.
    pairs: Array | range
    if zone:
        pairs, pair_of_cell = np.unique(months(wall) * len(texts) + codes, return_inverse=True)
    else:
        pairs, pair_of_cell = range(len(texts)), codes
    months_and_codes = (divmod(int(pair), len(texts)) for pair in pairs)
    offsets = [zones.seconds(texts[code] or "z", zone, month) for month, code in months_and_codes]
    return np.array(offsets, np.int32)[pair_of_cell]


def abbreviation(cell: str, form: Format) -> str:
    """Return the zone abbreviation in a cell, such as CET, or "" if the cell has none."""
    match = _compiled(form.pattern).match(cell)
    zone = match.groupdict().get("z") if match else None
    return zone if zone and zone.isalpha() else ""


def _read_field(cells: Any, read: Callable[[str], int], absent: int) -> Array:
    """Return one date field of every cell as an integer, or ``absent`` where its text is empty.

    A field has few distinct texts, so ``read`` is called once for each of them.
    """
    coded = cells.dictionary_encode()
    table = [read(text) if text else absent for text in coded.dictionary.to_pylist()]
    return np.array([*table, absent])[to_numpy(coded.indices, -1)]


def calendar_days(year: Array, month: Array, day: Array) -> tuple[Array, Array]:
    """Return the midnight of each date, and whether that date exists."""
    count = (year.astype(np.int64) - 1970) * 12 + month - 1
    midnight = month_start(count) + (day - 1) * DAY
    return midnight, (month >= 1) & (month <= 12) & (day >= 1) & (midnight < month_start(count + 1))


def parse(cells: Any, form: Format, zone: str | None = None) -> tuple[Arrays, Array]:
    """Return the column ``time``, with ``offset`` and ``packed`` where they apply, and a mask of the bad cells.

    ``time`` is on the wall clock. For a packed date it holds only the time of day. ``zone`` decides what a zone
    abbreviation means.
    """
    if form.interval:
        cells = pc.replace_substring_regex(cells, _INTERVAL_END, r"\1\2", max_replacements=1)
    if form.iso_suffix is not None and not cells.null_count and form.zoned == bool(form.iso_suffix):
        with suppress(pa.ArrowInvalid):
            return _parse_iso(cells, form.iso_suffix), np.zeros(len(cells), bool)
    if len(cells) >= MANY_CELLS:
        columns = _parse_days_and_clocks(cells, form)
        if columns:
            return columns, np.zeros(len(cells), bool)
    return _parse_each(cells, form, zone)


def _parse_days_and_clocks(cells: Any, form: Format) -> Arrays | None:
    """Parse each distinct day and each distinct time of day once, which is quicker for many cells.

    Return None unless every cell is a valid numeric date, a space and a time of day without a zone.
    """
    if form.zoned or form.pattern not in _PATTERNS[:2] or cells.null_count:
        return None
    halves = pc.split_pattern(cells, " ", max_splits=1).flatten()
    if len(halves) != 2 * len(cells):
        return None
    coded = halves.dictionary_encode()
    codes = to_numpy(coded.indices)
    is_day = pc.match_substring_regex(coded.dictionary, r"^\d+[-/.]\d+[-/.]\d+,?$")
    day_of, clock_of = codes[::2], codes[1::2]
    if not to_numpy(is_day).take(day_of).all() or to_numpy(is_day).take(clock_of).any():
        return None
    # Each day is read at midnight, and each time of day on the first cell's day.
    midnight, space = strings(["00:00", " "])
    days = pc.if_else(is_day, coded.dictionary, halves[0])
    clocks = pc.if_else(is_day, midnight, coded.dictionary)
    columns, bad = _parse_each(pc.binary_join_element_wise(days, clocks, space), form, None)
    if bad.any():
        return None
    since_midnight = columns["time"] - columns["time"][day_of[0]]
    columns = {name: column.take(day_of) for name, column in columns.items()}
    columns["time"] += since_midnight.take(clock_of)
    return columns


def _parse_each(cells: Any, form: Format, zone: str | None) -> tuple[Arrays, Array]:
    """Match every cell against the format's pattern, and return what ``parse`` does."""
    matches = pc.extract_regex(pc.utf8_trim_whitespace(cells), f"(?i)^{form.pattern}$")
    texts = dict(zip((field.name for field in matches.type), matches.flatten(), strict=True))

    def field(name: str, absent: int = 0, read: Callable[[str], int] = int) -> Array:
        if name in texts:
            return _read_field(texts[name], read, absent)
        return np.full(len(cells), absent)

    time, good = _time_of_day(texts, field)
    good &= to_numpy(matches.is_valid())
    columns = {}
    # A cell must have a zone exactly if the format has. "DST" is no zone: it only marks the hour that a clock repeats.
    good &= (field("z", 0, lambda text: text != "DST") > 0) == form.zoned

    year = field("y")
    short = field("y", 0, len) == 2
    month = field("q") * 3 - 2 if "q" in texts else field("m", 1, _month_number)
    if form.ambiguous_order:
        first, second = field("a"), field("b")
    else:
        first, second = field("d", 1), month
    midnight, exists = calendar_days(year + 2000 * short, second, first)
    if form.zoned:
        columns["offset"] = _offsets(texts["z"], midnight, zone)
        good &= columns["offset"] != zones.IMPOSSIBLE
    if form.ambiguous_order or short.any():
        packed = short * _SHORT_YEAR + first * 10**6 + second * 10**4 + year
        if form.ambiguous_order:
            for order in ("mdy", "ymd"):
                exists |= unpack(packed, order, 100)[1]
        else:
            packed = -packed  # A negative number says that the day comes first, and only the century is unknown.
        columns["packed"] = packed.astype(np.int32)
        midnight = np.zeros_like(midnight)
    if "j" in texts:
        day = field("j")
        time += (day - 1) * DAY
        good &= (day >= 1) & (day <= _days_in(year + 2000 * short))
    if "w" in texts:
        week = field("w")
        # Week 1 holds 4 January, and day 0 was a Thursday.
        time += (3 - (midnight // DAY + 6) % 7 + (week - 1) * 7) * DAY
        # A week belongs to the year of its Thursday.
        good &= (week >= 1) & (time // DAY + 3 < _days_in(year))
    return columns | {"time": midnight + time}, ~(good & exists)


def _days_in(year: Array) -> Array:
    """Return the number of days in each year."""
    return 365 + ((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)))


def _time_of_day(texts: dict[str, Any], field: Callable[..., Array]) -> tuple[Array, Array]:
    """Return each cell's microseconds since midnight, and whether its time of day is valid.

    ``texts`` holds the text of each group of the pattern, and ``field`` returns a group as integers.
    """
    # A field may have several groups, such as M, M1 and M2, of which one matches. field("") is an array of zeros.
    hour, minute, second = (sum(field(name) for name in texts if name[0] == letter) + field("") for letter in "HMS")
    half = field("p", -1, lambda text: text.lower() == "p")  # 0 for AM, 1 for PM and -1 for a 24-hour clock
    good = (minute < 60) & (second < 61) & ((half < 0) | (hour <= 12))
    hour = np.where(half < 0, hour, hour % 12 + 12 * half)
    time = hour * HOUR + minute * MINUTE + second * SECOND
    if "f" in texts:
        digits = pc.utf8_rpad(pc.utf8_slice_codeunits(texts["f"], 0, 6), 6, "0")
        time += to_numpy(digits.cast(pa.int64()))
    return time, good & (time <= DAY)


def _parse_iso(cells: Any, suffix: int) -> Arrays:
    """Parse ISO dates with Arrow. ``suffix`` is the length of the offset that ends each cell, or 0.

    Raise ``ArrowInvalid`` if the cells are not regular enough for this parser.
    """
    if not suffix:
        return {"time": to_numpy(cells.cast(pa.timestamp("us")))}
    # Arrow's result is the instant, and marks need the wall clock too.
    instant = to_numpy(cells.cast(pa.timestamp("us", "UTC")))
    wall = to_numpy(pc.utf8_slice_codeunits(cells, 0, -suffix).cast(pa.timestamp("us")))
    impossible_offset = ((wall - instant) % (15 * MINUTE) != 0) | (np.abs(wall - instant) > 14 * HOUR)
    if impossible_offset.any() or len(pc.unique(pc.binary_length(cells))) > 1:
        raise pa.ArrowInvalid("offsets of several lengths")
    return {"time": wall, "offset": ((wall - instant) // SECOND).astype(np.int32)}


def _unpack(packed: Array, order: str) -> tuple[Array, Array, Array, Array]:
    """Return the year, month and day of packed dates in this field order, and whether each year has two digits."""
    number = np.abs(packed).astype(np.int64)
    short = number >= _SHORT_YEAR
    first = number // 10**6 % 100
    second = number // 10**4 % 100
    third = number % 10**4
    year, month, day = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
        "ymd": (first, second, np.where(short, third, 0)),
    }[order]
    day_first = packed < 0
    return np.where(day_first, third, year), np.where(day_first, second, month), np.where(day_first, first, day), short


def unpack(packed: Array, order: str, pivot: int) -> tuple[Array, Array]:
    """Return the midnight of each packed date, and whether that date exists. A 0 means "not packed" and stays 0.

    ``order`` is "dmy", "mdy" or "ymd". Two-digit years from ``pivot`` on are 19xx, and the others are 20xx.
    """
    year, month, day, short = _unpack(packed, order)
    midnight, exists = calendar_days(year + short * np.where(year < pivot, 2000, 1900), month, day)
    return np.where(packed == 0, 0, midnight), exists | (packed == 0)


def century_pivot(packed: Array, order: str) -> int:
    """Return the first two-digit year to read as 19xx, so that the years span the shortest time.

    The result is 100, which makes every year 20xx, if all two-digit years are under 50.
    """
    year, _, _, short = _unpack(packed, order)
    years = np.unique(year[short])
    if not len(years):
        return 100
    # The years begin after the widest gap between them, counted round the century.
    first = int(years[np.argmax(np.diff(years, prepend=years[-1] - 100))])
    return 100 if years[-1] < 50 else first


def _pattern_of(part: str) -> str:
    """Return the pattern for one directive or one character of a strptime format."""
    if part.startswith("%"):
        return _DIRECTIVES[part[1:]]
    return " +" if part == " " else re.escape(part)
