"""Dates that are spread over columns, such as YEAR, MO, DY and HR."""

import re
from collections.abc import Sequence
from typing import Any

from seqcut.arrow import pc

# In the order in which they are joined: the strptime directive, the names of such a column, and its range.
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


_TIME_OF_DAY = re.compile(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?( ?(utc|gmt|z))?|\d{4} ?(utc|gmt|z)")


def is_time_of_day(cells: Sequence[str]) -> bool:
    """Return whether all cells are written as 14:30 or as 1430 UTC is."""
    return all(map(_TIME_OF_DAY.fullmatch, cells))


def part_names(names: Sequence[str]) -> dict[str, str]:
    """Return the column for each part of a date that a name stands for, in the order of joining.

    A second mm is the minute.
    """
    found: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[\s_#.<>-]|\(.*\)", "", name)
        if part := next(
            (p for p, (_, known, _) in _PARTS.items() if p not in found and re.fullmatch(known, plain, re.I)), None
        ):
            found[part] = name
    return {part: found[part] for part in _PARTS if part in found}


def _integers(cells: Sequence[str]) -> list[int]:
    """Return the cells as integers, or nothing unless all of them are."""
    if all(re.fullmatch(r"[0-9]{1,9}(\.0)?", cell) for cell in cells):
        return [int(float(cell)) for cell in cells]
    return []


def fits(part: str, cells: Sequence[str]) -> bool:
    """Return whether these cells could be that part of a date."""
    if part in ("month", "quarter") and all(
        re.fullmatch(r"(?i)q[1-4]" if part == "quarter" else r"[^\W\d]{3,}\.?", c) for c in cells
    ):
        return bool(cells)
    values, (low, high) = _integers(cells), _PARTS[part][2]
    if part == "year" and not (all(value > 1000 for value in values) or all(len(cell) == 2 for cell in cells)):
        return False
    return bool(values) and low <= min(values) and max(values) <= high


def clock_digits(name: str, cells: Sequence[str]) -> int:
    """4 for a column of HHMM numbers, 6 for HHMMSS, else 0. Their leading zeros may have been lost."""
    if _CLOCK_NAME.fullmatch(re.sub(r"[\s_<>]|\(.*\)", "", name)):
        values = _integers(cells)
    else:
        values = []
    if not values or (max(values) <= 24 and "mm" not in name.lower()):
        return 0
    digits = 6 if max(values) > 2400 or "ss" in name.lower() else 4
    if max(values) <= 24 * 10 ** (digits - 2) and all(value % 100 < 60 for value in values):
        return digits
    return 0


def as_clock(cells: Any, digits: int) -> Any:
    """Return an Arrow array of such numbers as HH:MM:SS."""
    padded = pc.utf8_rpad(pc.utf8_lpad(cells, digits, "0"), 6, "0")
    return pc.replace_substring_regex(padded, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")


def strptime(names: Sequence[str], samples: Sequence[Sequence[str]]) -> str | None:
    """Return the format of these columns joined by spaces, if they are a year and its finer parts."""
    digits = clock_digits(names[-1], samples[-1])
    named = names[:-1] if digits else names
    found = part_names(named)
    if len(found) < 2 or list(found.values()) != list(named) or "year" not in found:
        return None
    directives = []
    for part, cells in zip(found, samples, strict=False):
        numbers = _integers(cells)
        if not numbers and part not in ("month", "quarter"):
            return None
        special = {
            "year": "%y" if max(numbers, default=0) < 100 else "",
            "month": "" if numbers else "%b",
            "day": "" if "month" in found else "%j",
        }
        directives.append(special.get(part) or _PARTS[part][0])
    return " ".join([*directives, "%T"] if digits else directives)
