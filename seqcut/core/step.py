"""The spacing of a time axis. Times are int64 microseconds; ``wall`` is what a local clock shows."""

import re
from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import UsageError, counted, quote

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
WEEK = 7 * DAY
# A counter is stored in millionths, so that 0.1, 0.2, ... is a regular axis too.
COUNT = 1_000_000

_FIXED = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000}
_SPELLINGS = (
    (r"us|(?i:microseconds?)", "instant", 1),
    (r"ms|L|(?i:milliseconds?)", "instant", 1000),
    (r"(?i:s|secs?|seconds?)", "instant", SECOND),
    (r"m|(?i:t|mins?|minutes?)", "instant", MINUTE),
    (r"(?i:h|hrs?|hours?|hourly)", "instant", HOUR),
    (r"(?i:d|days?|daily)", "wall", DAY),
    (r"(?i:b|business ?days?)", "business", 1),
    (r"(?i:w(-[a-z]{3})?|weeks?|weekly)", "wall", WEEK),
    (r"M|MS|(?i:me|mo|months?|monthly)", "month", 1),
    (r"(?i:q[se]?(-[a-z]{3})?|quarters?|quarterly)", "month", 3),
    (r"(?i:[ya][se]?(-[a-z]{3})?|years?|yearly)", "month", 12),
)


def wall_clock(time: Array, offset: Array | None) -> Array:
    """``offset`` is the clock's lead over UTC, in seconds."""
    return time if offset is None else time + offset.astype(np.int64) * SECOND


def days(wall: Array) -> Array:
    """The date of each time."""
    return (wall // DAY).view("datetime64[D]")


def months(wall: Array) -> Array:
    """Months since January 1970."""
    return days(wall).astype("datetime64[M]").view(np.int64)


def month_start(month: Array) -> Array:
    """The first midnight of each month, counted as ``months`` does."""
    return month.view("datetime64[M]").astype("datetime64[D]").view(np.int64) * DAY


@dataclass(frozen=True)
class Step:
    """``size`` counts microseconds (``instant``, ``wall``), ``business`` days, ``month``s or a ``count``."""

    unit: str
    size: int

    @classmethod
    def parse(cls, text: str, flag: str) -> "Step":
        if match := re.fullmatch(r"(\d{0,9}(?:\.\d+)?) *(.*)", text.strip()):
            factor = float(match[1] or 1)
            for pattern, unit, size in (*_SPELLINGS, ("", "count", COUNT)):
                total = factor * size
                if re.fullmatch(pattern, match[2]) and 1 <= total < 2**60 and abs(total - round(total)) < 1e-3:
                    return cls(unit, round(total))
        hint = f"give {flag} a step such as 30s, 15min, h, D, B (business days), W, M, Q or Y"
        raise UsageError(f"{flag} cannot be {quote(text)}", hint)

    @property
    def nominal(self) -> int:
        """About how many microseconds it lasts."""
        return self.size * {"business": DAY, "month": 31 * DAY}.get(self.unit, 1)

    @property
    def on_wall(self) -> bool:
        """Whether it is counted on the local clock, where a day is a day in spite of daylight saving."""
        return self.unit in ("wall", "business", "month")

    def positions(self, time: Array, offset: Array | None = None) -> Array:
        """Times as numbers that rise by ``size`` with each step."""
        clock = wall_clock(time, offset) if self.on_wall else time
        if self.unit == "month":
            return months(clock)
        if self.unit == "business":
            return np.busday_count(np.datetime64(0, "D"), days(clock), holidays=[])
        return clock

    def advance(self, clock: Array, count: Array) -> Array:
        """The times ``count`` steps later, on the wall clock if ``on_wall``. A month's end stays one."""
        if self.unit == "business":
            later = np.busday_offset(days(clock), count * self.size, roll="backward")
            return later.view(np.int64) * DAY + clock % DAY
        if self.unit != "month":
            return clock + count * self.size
        month = months(clock)
        later = month + count * self.size
        last_day = month_start(later + 1) - DAY + clock % DAY
        same_day = month_start(later) + clock - month_start(month)
        return np.where(months(clock + DAY) > month, last_day, np.minimum(same_day, last_day))

    def floor(self, wall: Array, origin: int) -> Array:
        """The start of the bin that holds each time, where bins of a fixed length count from ``origin``."""
        if self.unit == "month":
            return month_start(months(wall) // self.size * self.size)
        if self.unit == "business":
            day = np.busday_offset(days(wall), 0, roll="backward")
            late = self.positions(day.view(np.int64) * DAY) % self.size
            return np.busday_offset(day, -late).view(np.int64) * DAY
        return wall - (wall - origin) % self.size

    @property
    def season(self) -> int:
        """Steps in the cycle that such data usually has: a day, a week or a year."""
        if self.unit in ("business", "month"):
            return max(1, (5 if self.unit == "business" else 12) // self.size)
        if self.unit == "count":
            return 1
        return max(1, (DAY if self.size < DAY else WEEK if self.size < WEEK else 52 * WEEK) // self.size)

    def __str__(self) -> str:
        if self.unit == "count":
            return f"{self.size / COUNT:g}"
        if self.unit in ("business", "month"):
            return counted(self.size, "business day" if self.unit == "business" else "month")
        name = next((name for name, size in _FIXED.items() if self.size % size == 0), "microsecond")
        return counted(self.size // _FIXED.get(name, 1), name)


def time_text(time: Array, offset: Array | None, step: Step) -> Array:
    """Times as people write them: ISO dates with no needless digits, or the counter's numbers."""
    if step.unit == "count":
        return (time / COUNT if (time % COUNT).any() else time // COUNT).astype(str)
    wall = wall_clock(time, offset)
    unit = "us" if (wall % 1000).any() else "ms" if (wall % SECOND).any() else "s"
    if offset is None and step.nominal >= DAY and not (wall % DAY).any():
        unit = "D"
    text = np.strings.replace(wall.view("datetime64[us]").astype(f"datetime64[{unit}]").astype(str), "T", " ")
    if offset is None:
        return text
    distinct, which = np.unique(offset // 60, return_inverse=True)
    zones = [f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" for minutes in distinct]
    return np.strings.add(text, np.array(zones)[which])
