"""Dates that are spread over columns, such as YEAR, MO, DY and HR."""

import re
from collections.abc import Sequence

from seqcut.time import time_of_day

# For each part of a date: its strptime directive, a pattern for the names of its column, and the range of its values.
# The parts are listed in the order in which their columns are joined.
_PARTS = {
    "year": ("%Y", "year|yr|yy|yyyy|isoyear|jahr|ann[eé]e|a[nñ]o", (0, 2200)),
    "quarter": ("%q", "quarter|qtr|q|quartal", (1, 4)),
    "month": ("%m", "month|mo|mon|mm|mnth|monat|mois|mes", (1, 12)),
    "week": ("%V", "week|wk|isoweek|weekofyear|weekno|weeknumber|woy|kw", (1, 53)),
    "dayofyear": ("%j", "doy|dayofyear|yday|jday|julian|julianday", (1, 366)),
    "day": ("%d", "day|dy|dd|da|dayofmonth|tag|jour|dia", (1, 31)),
    "hour": ("%H", "hour|hours|hr|hh|he|hourending|stunde|heure|hora", (0, 24)),
    "minute": ("%M", "minute|min|mi|mn|mm", (0, 59)),
    "second": ("%S", "second|sec|ss", (0, 60)),
}
_CLOCK_NAME = re.compile(
    r"(?i)(hhmm(ss)?|hrmn|hm|time|clock|zeit|uhrzeit|hour|hr|hh|hora|heure|ora|tijd)(utc|gmt|local)?"
)
_SLOT_NAME = re.compile(
    r"(?i)(time|settlement|trading|delivery)?(slot|period[eo]?|interval|block)(no|nr|num|number|id|index|ofday)?"
    r"|half(hour|hr)|quarterhour|viertelstunde|sp|tp|isp|ptu|(minute|second)ofday"
)
_TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?( ?(utc|gmt|z))?|\d{4} ?(utc|gmt|z)")


def is_time_of_day(cells: Sequence[str]) -> bool:
    """Return whether every cell is a time of day, such as 14:30 or 1430 UTC."""
    return all(map(_TIME_OF_DAY.fullmatch, cells))


def part_names(names: Sequence[str]) -> dict[str, str]:
    """Return the column name for each part of a date that ``names`` holds, in the order in which parts are joined.

    A column called mm is the month, unless an earlier column is the month. Then it is the minute.
    """
    columns: dict[str, str] = {}
    for name in names:
        for part, (_, pattern, _) in _PARTS.items():
            if part not in columns and re.fullmatch(pattern, _plain(name), re.I):
                columns[part] = name
                break
    return {part: columns[part] for part in _PARTS if part in columns}


def _as_integers(cells: Sequence[str]) -> list[int]:
    """Return the cells as integers, or an empty list if any cell is not an integer."""
    if all(re.fullmatch(r"[0-9]{1,9}(\.0)?", cell) for cell in cells):
        return [int(float(cell)) for cell in cells]
    return []


def fits(part: str, cells: Sequence[str]) -> bool:
    """Return whether these cells could be the given part of a date, such as "year" or "month"."""
    if part in ("month", "quarter"):
        as_word = r"(?i)q[1-4]" if part == "quarter" else r"[^\W\d]{3,}\.?"
        if all(re.fullmatch(as_word, cell) for cell in cells):
            return bool(cells)
    values = _as_integers(cells)
    low, high = _PARTS[part][2]
    if part == "year" and not (all(value > 1000 for value in values) or all(len(cell) == 2 for cell in cells)):
        return False
    return bool(values) and low <= min(values) and max(values) <= high


def _plain(name: str) -> str:
    """Return a name without its spaces, its punctuation and any remark in brackets."""
    return re.sub(r"[\s_#.<>-]|\(.*\)", "", name)


def names_an_hour(name: str) -> bool:
    """Return whether a name says that its column holds the hour, or a time of day."""
    return bool(_CLOCK_NAME.fullmatch(_plain(name))) or "hour" in part_names([name])


def names_a_slot(name: str) -> bool:
    """Return whether a name says that its column numbers the parts of a day, as "settlement period" does."""
    return bool(_SLOT_NAME.fullmatch(_plain(name)))


def are_whole_numbers(cells: Sequence[str]) -> bool:
    """Return whether most of the cells are whole numbers."""
    return 2 * sum(bool(_as_integers([cell])) for cell in cells) > len(cells)


def stated_meaning(name: str, cells: Sequence[str]) -> str:
    """Return how a column of numbers gives the time of day, if its name or its leading zeros say so, or else ""."""
    padded_widths = {len(cell) for cell in cells if cell.startswith("0")}
    if padded_widths == {6} or "mmss" in name.lower():
        return time_of_day.HHMMSS
    if padded_widths == {4} or "hhmm" in name.lower():
        return time_of_day.HHMM
    return ""


def clock_digits(name: str, cells: Sequence[str]) -> int:
    """Return 4 for a column of HHMM numbers, 6 for HHMMSS, and otherwise 0. Leading zeros may be missing."""
    if _CLOCK_NAME.fullmatch(_plain(name)):
        values = _as_integers(cells)
    else:
        values = []
    if not values or (max(values) <= 24 and "mm" not in name.lower()):
        return 0
    digits = 6 if max(values) > 2400 or "ss" in name.lower() else 4
    if max(values) <= 24 * 10 ** (digits - 2) and all(value % 100 < 60 for value in values):
        return digits
    return 0


def strptime(names: Sequence[str], samples: Sequence[Sequence[str]]) -> str | None:
    """Return the strptime format of these columns joined by spaces, or None unless they are a year and finer parts."""
    columns = part_names(names)
    if len(columns) < 2 or list(columns.values()) != list(names) or "year" not in columns:
        return None
    directives = []
    for part, cells in zip(columns, samples, strict=False):
        numbers = _as_integers(cells)
        if not numbers and part not in ("month", "quarter"):
            return None
        directives.append(_directive(part, numbers, has_month="month" in columns))
    return " ".join(directives)


def _directive(part: str, numbers: Sequence[int], has_month: bool) -> str:
    """Return the strptime directive for one part of a date. ``numbers`` are its cells, or empty if those are words."""
    if part == "year" and max(numbers, default=0) < 100:
        return "%y"
    if part == "month" and not numbers:
        return "%b"
    if part == "day" and not has_month:
        return "%j"
    return _PARTS[part][0]
