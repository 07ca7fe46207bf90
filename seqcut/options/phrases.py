"""Parsing the options whose values are short phrases, such as ``COL=A,B`` or ``OLD=NEW``."""

import re
from typing import NamedTuple

from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Condition(NamedTuple):
    """``COL=A,B`` or ``COL!=A,B``."""

    flag: str
    column: str
    values: str
    negated: bool


def condition(text: str, flag: str) -> Condition:
    """Return the parts of a ``-where`` flag."""
    if not (match := re.fullmatch(r"(?s)(.+?)(!=|==?)(.*)", text)) or match[1].endswith(("<", ">")):
        raise UsageError(f"{flag} cannot be {quote(text)}", f"give {flag} COL=A,B, or COL!=A,B for all other rows")
    return Condition(flag, match[1].strip(), match[3], match[2] == "!=")


def origin(text: str) -> tuple[int | None, int | None]:
    """Return the weekday (Monday is 0) and the second of the day that a normalised ``--origin`` names.

    A part that the text does not give is None.
    """
    day = next((number for number, name in enumerate(WEEKDAYS) if text.startswith(name[:3])), None)
    clock = [int(part) for part in re.findall(r"\d\d", text)]
    if not clock:
        return day, None
    return day, sum(part * seconds for part, seconds in zip(clock, (3600, 60, 1), strict=False))


def renaming(text: str) -> tuple[str, str]:
    """Return the old and the new name of ``--rename``."""
    old, _, new = map(str.strip, text.rpartition("="))
    if not old or not new:
        raise UsageError(f"--rename cannot be {quote(text)}", "give --rename OLD=NEW")
    return old, new


def pivot(text: str | None) -> tuple[str, str]:
    """Return the column of names and the column of values of ``--pivot``. Without the flag, both are empty."""
    name, _, value = map(str.strip, (text or "").partition("="))
    if text is not None and not (name and value and name != value):
        raise UsageError(f"--pivot cannot be {quote(text)}", "give two columns, as in --pivot item=value")
    return name, value


def aggregate(text: str) -> tuple[str, str]:
    """Return the column of ``--agg``, which is empty for all columns, and how the readings of a bin are combined."""
    column, _, how = map(str.strip, text.rpartition("="))
    if how.lower() not in ("mean", "sum", "count", "min", "max", "first", "last"):
        raise UsageError(f"--agg cannot be {quote(text)}", "give mean, sum, count, min, max, first or last, or COL=HOW")
    return column, how.lower()


def path_pattern(text: str) -> tuple[re.Pattern[str], list[str]]:
    """Return ``--from-path`` as a regular expression, and the name of each of its groups."""
    pieces = re.split(r"\{([^{}/]+)\}", text.removeprefix("./"))
    names, literals = pieces[1::2], pieces[::2]
    if not names or len(set(names)) < len(names) or re.search("[{}]", "".join(literals)):
        hint = 'name each part once, in braces, as in --from-path "{subject}/{activity}.csv"'
        raise UsageError(f"--from-path cannot be {quote(text)}", hint)
    escaped = (re.escape(literal).replace(r"\*", "[^/]*") for literal in literals)
    return re.compile(f"(?:^|/){'([^/]+?)'.join(escaped)}$"), names


def delay(text: str) -> tuple[str, int]:
    """Return the column of ``--delay``, and by how many rows it is late."""
    column, _, rows = map(str.strip, text.rpartition("="))
    if not column or not re.fullmatch(r"[0-9]{1,9}", rows):
        raise UsageError(f"--delay cannot be {quote(text)}", "give --delay COL=N, where N is a number of rows")
    return column, int(rows)


def ahead(text: str | None) -> tuple[str, str]:
    """Return the column of ``--ahead``, and its step if one is given. Without the flag, both are empty."""
    column, _, step = map(str.strip, (text or "").partition("="))
    return column, step


def suffix(text: str) -> tuple[str, str]:
    """Return the column of ``--suffix``, and what the suffixes of its numbers are: "unit" or "multiplier"."""
    column, _, how = map(str.strip, text.rpartition("="))
    if not column or how.lower() not in ("unit", "multiplier"):
        raise UsageError(f"--suffix cannot be {quote(text)}", "give --suffix COL=unit or --suffix COL=multiplier")
    return column, how.lower()


def marker_of_a_column(text: str) -> tuple[str, float] | None:
    """Return the column and the number of ``--na COL=NUMBER``, or None for a marker that holds in every column."""
    match = re.fullmatch(r"(.+)= *([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)", text.strip())
    return (match[1].strip(), float(match[2])) if match else None
