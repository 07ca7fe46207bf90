"""Dates as people write them. One pattern serves a whole column.

Where a cell cannot say which field is the day, or which century it is in, its fields are kept *packed* into one
number, and ``settle`` reads them once the whole column is known.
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

# English, German, French, Spanish, Italian, Portuguese and Dutch, by their first letters.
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
_ZONE = rf"(?:utc|gmt)? ?{_OFFSET}(?: ?[a-z]{{3,4}})?|{'|'.join(zones.HOURS)}|(?-i:[A-Z]{{3,4}})"
_GAP = "[ \u202f\xa0]"
_CLOCK = (
    r"(?P<H>\d\d?)(?:-(?P<M2>\d\d)(?:-(?P<S2>\d\d))?|"  # After 10:00, a dash begins an offset and not the seconds.
    r"(?:[:.h ]?(?P<M>\d\d)|[: ](?P<M1>\d))?(?:[:. ]?(?P<S>\d\d)|[: ](?P<S1>\d))?)"
    rf"(?:[.,:](?P<f>\d+))?(?:{_GAP}?(?P<p>[ap])\.?m\.?)?(?: ?(?P<z>{_ZONE}))?"
)
_THEN_CLOCK = rf"(?:(?:[t_:]|,?{_GAP}+(?:at |- )?|[,-]){_CLOCK})?"
_YEAR, _ANY_YEAR, _DAY = r"(?P<y>\d{4})", r"(?P<y>\d{4}|\d\d)", r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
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
DOTTED_MONTH = re.compile(r"(?:19|20)\d\d\.(?:0?[1-9]|1[0-2])")  # Only a header shows that it is no number.
_SHORT_YEAR, MANY_CELLS = 10**8, 2000


@dataclass(frozen=True)
class Format:
    """How the dates of a column are written."""

    pattern: str
    zoned: bool  # cells carry an offset
    iso_suffix: int | None = None  # length of the offset, where Arrow's own ISO parser will do
    interval: bool = False  # cells give a start and an end

    @property
    def open_order(self) -> bool:
        return "<a>" in self.pattern

    @property
    def may_pack(self) -> bool:
        return self.open_order or _ANY_YEAR in self.pattern or _DIRECTIVES["y"] in self.pattern


YEAR_FIRST = Format(_PATTERNS[0], zoned=False)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?i)^{pattern}$")


def is_date(cell: str) -> bool:
    """Return whether a cell has any of the known forms."""
    # The cheap tests spare a clean file the compiling of every pattern.
    return bool(
        _ISO.fullmatch(cell)
        or (5 < len(cell) < 60 and re.search(r"\d\d", cell) and any(_compiled(p).match(cell) for p in _PATTERNS))
        or (15 < len(cell) < 120 and (start := _start(cell)) != cell and is_date(start))
    )


def _start(cell: str) -> str:
    return re.sub(_INTERVAL_END, r"\1\2", cell, count=1)


def _are_intervals(cells: Sequence[str]) -> bool:
    if not cells or len(cells[0]) <= 15 or (start := _start(cells[0])) == cells[0]:
        return False
    # 10:00-11:00 could be a time and its offset, but a column has few offsets.
    return cells[0][len(start)] != "-" or len({cell[-5:] for cell in cells}) > 4


def is_year(cell: str) -> bool:
    """Return whether a cell is a year from 1800 to 2199."""
    return bool(re.fullmatch(r"(1[89]|2[01])\d\d", cell))


def is_month(cell: str) -> bool:
    """Return whether a cell is the name of a month, whole or short."""
    return bool(re.fullmatch(rf"(?i)(?:{'|'.join(_MONTHS)}|sept|{_WHOLE_MONTHS})\.?", cell))


def detect(cells: Sequence[str], strptime: str | None = None) -> tuple[Format | None, float]:
    """Return the format that most of these cells have, and the share that it reads."""
    return _detect(tuple(cells), strptime)


@lru_cache(maxsize=8)
def _detect(cells: tuple[str, ...], strptime: str | None) -> tuple[Format | None, float]:
    if not strptime and _are_intervals(cells) and (starts := _detect(tuple(map(_start, cells)), None))[0]:
        return replace(starts[0], interval=True, iso_suffix=None), starts[1]
    if not strptime and cells and (iso := _ISO.fullmatch(cells[0])) and all(map(_ISO.fullmatch, cells)):
        zoned = sum(bool(re.search(r":.*[Z+-]", cell)) for cell in cells)
        return Format(_PATTERNS[0], 2 * zoned > len(cells), len(iso[1] or "")), 1.0
    form = _commonest_format(cells, strptime)
    return form, float((~parse(strings(cells), form)[1]).mean()) if form and cells else 0.0


def _commonest_format(cells: tuple[str, ...], strptime: str | None) -> Format | None:
    best: list[re.Match[str]] = []
    patterns = [_translated(strptime)] if strptime else _PATTERNS
    found = patterns[0] if strptime else None
    for pattern in patterns if any(re.search(r"\d\d", cell) for cell in cells) else ():
        matches = [match for cell in cells if (match := _compiled(pattern).match(cell))]
        if len(matches) > len(best):
            best, found = matches, pattern
        if len(best) == len(cells):
            break
    if found is None:
        return None
    return Format(found, 2 * sum(bool(match.groupdict().get("z")) for match in best) > len(best))


def strptime_of(time_format: str | None) -> str | None:
    """Return the format of ``--time-format``, unless that says what numbers mean."""
    if time_format in ("epoch-s", "epoch-ms", "excel"):
        return None
    return time_format


def _translated(strptime: str) -> str:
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


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return next((n for n, names in enumerate(_MONTHS, 1) if re.match(names, text.lower())), 0)


def _offsets(cells: Any, wall: Array, zone: str | None) -> Array:
    """Return each cell's offset from UTC. Each distinct text is read once, or under ``--tz`` once for each month."""
    coded = pc.fill_null(cells, strings([""])[0]).dictionary_encode()
    texts, codes = coded.dictionary.to_pylist(), to_numpy(coded.indices).astype(np.int64)
    pairs, which = (
        np.unique(months(wall) * len(texts) + codes, return_inverse=True) if zone else (range(len(texts)), codes)
    )
    found = (divmod(int(pair), len(texts)) for pair in pairs)
    return np.array([zones.seconds(texts[code] or "z", zone, month) for month, code in found], np.int32)[which]


def abbreviation(cell: str, form: Format) -> str:
    """Return the name of the zone that a cell ends with, if it does."""
    match = _compiled(form.pattern).match(cell)
    found = match.groupdict().get("z") if match else None
    return found if found and found.isalpha() else ""


def _by_value(cells: Any, read: Callable[[str], int], absent: int) -> Array:
    """Return a field of every cell. It has few distinct values, so each of those is read once."""
    coded = cells.dictionary_encode()
    table = [read(text) if text else absent for text in coded.dictionary.to_pylist()]
    return np.array([*table, absent])[to_numpy(coded.indices, -1)]


def calendar_days(year: Array, month: Array, day: Array) -> tuple[Array, Array]:
    """Midnight of each date, and whether there is such a date."""
    count = (year.astype(np.int64) - 1970) * 12 + month - 1
    midnight = month_start(count) + (day - 1) * DAY
    return midnight, (month >= 1) & (month <= 12) & (day >= 1) & (midnight < month_start(count + 1))


def parse(cells: Any, form: Format, zone: str | None = None) -> tuple[Arrays, Array]:
    """Return the columns ``time``, on the wall clock, and perhaps ``offset`` and ``packed``; and which cells are
    bad.
    """
    if form.interval:
        cells = pc.replace_substring_regex(cells, _INTERVAL_END, r"\1\2", max_replacements=1)
    if form.iso_suffix is not None and not cells.null_count and form.zoned == bool(form.iso_suffix):
        with suppress(pa.ArrowInvalid):
            return _parse_iso(cells, form.iso_suffix), np.zeros(len(cells), bool)
    if len(cells) >= MANY_CELLS and (columns := _parse_halves(cells, form)):
        return columns, np.zeros(len(cells), bool)
    return _parse_each(cells, form, zone)


def _parse_halves(cells: Any, form: Format) -> Arrays | None:
    """Many cells share few days and few times of day, so each is read once. None unless all cells are that regular."""
    if form.zoned or form.pattern not in _PATTERNS[:2] or cells.null_count:
        return None
    halves = pc.split_pattern(cells, " ", max_splits=1).flatten()
    if len(halves) != 2 * len(cells):
        return None
    coded = halves.dictionary_encode()
    codes, is_day = to_numpy(coded.indices), pc.match_substring_regex(coded.dictionary, r"^\d+[-/.]\d+[-/.]\d+,?$")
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
    found = pc.extract_regex(pc.utf8_trim_whitespace(cells), f"(?i)^{form.pattern}$")
    texts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def field(name: str, absent: int = 0, read: Callable[[str], int] = int) -> Array:
        if name in texts:
            return _by_value(texts[name], read, absent)
        return np.full(len(cells), absent)

    time, good = _clock(texts, field)
    good &= to_numpy(found.is_valid())
    columns = {}
    # DST only marks the hour that a clock repeats.
    good &= (field("z", 0, lambda text: text != "DST") > 0) == form.zoned

    year, short = field("y"), field("y", 0, len) == 2
    month = field("q") * 3 - 2 if "q" in texts else field("m", 1, _month)
    if form.open_order:
        first, second = (field("a"), field("b"))
    else:
        first, second = (field("d", 1), month)
    midnight, exists = calendar_days(year + 2000 * short, second, first)
    if form.zoned:
        columns["offset"] = _offsets(texts["z"], midnight, zone)
        good &= columns["offset"] != zones.IMPOSSIBLE
    if form.open_order or short.any():
        packed = short * _SHORT_YEAR + first * 10**6 + second * 10**4 + year
        for order in ("mdy", "ymd") if form.open_order else ():
            exists |= settle(packed, order, 100)[1]
        # A negative number says that the day comes first, and only the century is open.
        columns["packed"] = (packed if form.open_order else -packed).astype(np.int32)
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
    return 365 + ((year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0)))


def _clock(texts: dict[str, Any], field: Callable[..., Array]) -> tuple[Array, Array]:
    hour, minute, second = (sum(field(name) for name in texts if name[0] == letter) + field("") for letter in "HMS")
    half = field("p", -1, lambda text: text.lower() == "p")
    good = (minute < 60) & (second < 61) & ((half < 0) | (hour <= 12))
    hour = np.where(half < 0, hour, hour % 12 + 12 * half)
    time = hour * HOUR + minute * MINUTE + second * SECOND
    if "f" in texts:
        digits = pc.utf8_rpad(pc.utf8_slice_codeunits(texts["f"], 0, 6), 6, "0")
        time += to_numpy(digits.cast(pa.int64()))
    return time, good & (time <= DAY)


def _parse_iso(cells: Any, suffix: int) -> Arrays:
    if not suffix:
        return {"time": to_numpy(cells.cast(pa.timestamp("us")))}
    # Arrow's result is the instant, and marks need the wall clock too.
    instant = to_numpy(cells.cast(pa.timestamp("us", "UTC")))
    wall = to_numpy(pc.utf8_slice_codeunits(cells, 0, -suffix).cast(pa.timestamp("us")))
    odd = ((wall - instant) % (15 * MINUTE) != 0) | (np.abs(wall - instant) > 14 * HOUR)
    if odd.any() or len(pc.unique(pc.binary_length(cells))) > 1:
        raise pa.ArrowInvalid("offsets of several lengths")
    return {"time": wall, "offset": ((wall - instant) // SECOND).astype(np.int32)}


def _fields(packed: Array, order: str) -> tuple[Array, Array, Array, Array]:
    number = np.abs(packed).astype(np.int64)
    short, a, b, c = number >= _SHORT_YEAR, number // 10**6 % 100, number // 10**4 % 100, number % 10**4
    year, month, day = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, np.where(short, c, 0))}[order]
    known = packed < 0
    return np.where(known, c, year), np.where(known, b, month), np.where(known, a, day), short


def settle(packed: Array, order: str, pivot: int) -> tuple[Array, Array]:
    """Midnight of each packed date, and whether it exists. Two-digit years from ``pivot`` on are 19xx."""
    year, month, day, short = _fields(packed, order)
    midnight, exists = calendar_days(year + short * np.where(year < pivot, 2000, 1900), month, day)
    return np.where(packed == 0, 0, midnight), exists | (packed == 0)


def century_pivot(packed: Array, order: str) -> int:
    """Return the pivot that keeps two-digit years together; years that all lie under 50 are 20xx."""
    year, _, _, short = _fields(packed, order)
    years = np.unique(year[short])
    if not len(years):
        return 100
    first = int(years[np.argmax(np.diff(years, prepend=years[-1] - 100))])
    return 100 if years[-1] < 50 else first


def _pattern_of(part: str) -> str:
    """Return the pattern for one directive or one character of a strptime format."""
    if part.startswith("%"):
        return _DIRECTIVES[part[1:]]
    return " +" if part == " " else re.escape(part)
