"""The spacing of a time axis, and arithmetic on times.

Times are int64 microseconds. A parameter called ``wall`` holds times as a local clock shows them.
"""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import counted, quote
from seqcut.options.phrases import WEEKDAYS

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
WEEK = 7 * DAY
MONDAY = 4 * DAY  # 5 January 1970, from which the times of a week are counted
# A counter is stored in millionths, so that 0.1, 0.2, ... is a regular axis too.
COUNT = 1_000_000

_FIXED = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000}
# The ways to write a step: a pattern, and the unit and size of the Step that it stands for.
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
    """Return what the local clock shows at some instants. ``offset`` is how many seconds it is ahead of UTC."""
    if offset is None:
        return time
    return time + offset.astype(np.int64) * SECOND


def days(wall: Array) -> Array:
    """Return the date of each time."""
    return (wall // DAY).view("datetime64[D]")


def weekdays(wall: Array) -> Array:
    """Return the weekday of each time. Monday is 0."""
    return (wall - MONDAY) // DAY % 7


def months(wall: Array) -> Array:
    """Return the month of each time, counted from January 1970."""
    return days(wall).astype("datetime64[M]").view(np.int64)


def month_start(month: Array) -> Array:
    """Return the first midnight of each month, counted as ``months`` does."""
    return month.view("datetime64[M]").astype("datetime64[D]").view(np.int64) * DAY


def on_anchor(wall: Array, anchor: str | None) -> Array:
    """Return the times moved to the "first" or "last" business day of their months. With no anchor they stay."""
    if anchor is None:
        return wall
    if anchor == "first":
        day = np.busday_offset(days(month_start(months(wall))), 0, roll="forward")
    else:
        day = np.busday_offset(days(month_start(months(wall) + 1) - DAY), 0, roll="backward")
    return day.view(np.int64) * DAY + wall % DAY


def end_their_months(wall: Array) -> Array:
    """Return which dates stand for the end of a month: its last day, its last business day, or the one before that."""
    return days(wall) >= np.busday_offset(days(on_anchor(wall, "last")), -1)


def _business_days_before(day: Array, weekmask: str) -> Array:
    """Return how many business days lie from 1 January 1970 up to each day. For many rows, each day is counted once."""

    def counted(numbers: Array) -> Array:
        return np.busday_count(np.datetime64(0, "D"), numbers.view("datetime64[D]"), weekmask=weekmask)

    first = np.min(day, initial=0)
    span = np.max(day, initial=0) - first + 1
    if 2 * span > np.size(day):
        return counted(day)
    return counted(first + np.arange(span))[day - first]


@dataclass(frozen=True)
class Step:
    """The spacing of a time axis: ``size`` times a ``unit``.

    The unit is "instant" (microseconds of elapsed time), "wall" (microseconds on the local clock), "business" (business
    days), "month", "half" (half months) or "count" (millionths of a counter).
    """

    unit: str
    size: int
    # Timestamps may be too coarse for their rate, as microseconds are for 256 Hz. Then period is the exact step, and
    # slack is how far a spacing may differ from a multiple of it. Otherwise both are 0.
    period: float = 0
    slack: int = 0
    # For business days other than Monday to Friday: a 0 or 1 for each weekday. For half months: the two days, as 1,15.
    days: str = ""
    # For business days: up to this many absent days in a row are holidays, and do not make a gap.
    closed: int = 0
    # The business days that are no holidays although a series lacks them, numbered as by ``positions``.
    open_days: tuple[int, ...] = field(default=(), compare=False, repr=False)

    @property
    def counts_weeks(self) -> bool:
        """Whether the step is a week, or several."""
        return self.unit == "wall" and self.size % WEEK == 0

    @property
    def _weekmask(self) -> str:
        return self.days or "1111100"

    @property
    def _units_per_cycle(self) -> int:
        """The number of business days in a week, or of months or half months in a year."""
        return {"business": self._weekmask.count("1"), "half": 24}.get(self.unit, 12)

    def _half_dates(self, half: Array) -> Array:
        """Return the midnight of each half month, counted from 1970. Day 31 stands for a month's last day."""
        date = np.array([int(day) for day in self.days.split(",")])[half % 2]
        return np.minimum(month_start(half // 2) + (date - 1) * DAY, month_start(half // 2 + 1) - DAY)

    @classmethod
    def parse(cls, text: str, flag: str) -> "Step":
        """Return the step that a text such as 15min, B or 0.5 stands for. ``flag`` is the option that gave the text."""
        without_thousands = re.sub(r",(?=\d{3} )|,(?=\d{3},)", "", text.strip())
        if match := re.fullmatch(r"(\d{0,9}(?:\.\d+)?) *(.*)", without_thousands):
            factor = float(match[1] or 1)
            for pattern, unit, size in (*_SPELLINGS, ("", "count", COUNT)):
                total = factor * size
                if re.fullmatch(pattern, match[2]) and 1 <= total < 2**60:
                    if abs(total - round(total)) < 1e-3:
                        return cls(unit, round(total))
                    if flag == "--freq" and unit in ("instant", "count"):
                        return cls(unit, round(total), period=total, slack=1)
        hint = f"give {flag} a step such as 30s, 15min, h, D, B (business days), W, M, Q or Y"
        raise UsageError(f"{flag} cannot be {quote(text)}", hint)

    @property
    def nominal(self) -> int:
        """The approximate length of the step, in microseconds."""
        return self.size * {"business": DAY, "month": 31 * DAY, "half": 15 * DAY}.get(self.unit, 1)

    @property
    def on_wall(self) -> bool:
        """Whether the step is counted on the local clock, where a day is a day in spite of daylight saving."""
        return self.unit in ("wall", "business", "month", "half")

    def positions(self, time: Array, offset: Array | None = None) -> Array:
        """Return times as numbers that rise by ``size`` with each step."""
        clock = wall_clock(time, offset) if self.on_wall else time
        if self.unit == "month":
            return months(clock)
        if self.unit == "business":
            return _business_days_before(clock // DAY, self._weekmask)
        if self.unit == "half":
            first = 2 * months(clock)
            return first + (clock >= self._half_dates(first + 1)) - (clock < self._half_dates(first))
        return clock

    def is_usual_day(self, wall: Array) -> Array:
        """Return which times fall on a weekday that the step has. Only business days leave any out."""
        if self.unit != "business":
            return np.ones(len(wall), bool)
        return np.is_busday(days(wall), weekmask=self._weekmask)

    def distances(self, time: Array, offset: Array | None = None) -> Array:
        """Return the distance from each time to the next, in the units of ``size``."""
        positions = self.positions(time, offset)
        distance = np.diff(positions)
        if self.unit != "business":
            return self.in_steps(distance)
        spans_holidays = (distance > 1) & (distance <= 1 + self.closed)
        if self.open_days:
            open_before = np.searchsorted(self.open_days, positions[1:])
            spans_holidays &= open_before == np.searchsorted(self.open_days, positions[:-1], side="right")
        # A day that is open by exception, such as one Sunday, has the position of the next usual day.
        follows_an_exception = (distance == 0) & (np.diff(wall_clock(time, offset) // DAY) > 0)
        return np.where(spans_holidays | follows_an_exception, 1, distance)

    def in_steps(self, distance: Array) -> Array:
        """Return the distances with those that are within the slack of a whole number of steps made exact."""
        if not self.slack:
            return distance
        steps = np.round(distance / self.period).astype(np.int64)
        on_grid = (np.abs(distance - steps * self.period) <= self.slack) & (steps > 0)
        return np.where(on_grid, steps * self.size, distance)

    def advance(self, clock: Array, count: Array) -> Array:
        """Return the times ``count`` steps later. With a step of months, a month's last day leads to a last day.

        ``clock`` and the result are wall times if ``on_wall``, and instants otherwise.
        """
        if self.unit == "business":
            later = np.busday_offset(days(clock), count * self.size, roll="backward", weekmask=self._weekmask)
            return later.view(np.int64) * DAY + clock % DAY
        if self.unit == "half":
            return self._half_dates(self.positions(clock) + count * self.size) + clock % DAY
        if self.unit != "month":
            if self.slack:
                return clock + np.round(count * self.period).astype(np.int64)
            return clock + count * self.size
        month = months(clock)
        later = month + count * self.size
        last_day = month_start(later + 1) - DAY + clock % DAY
        same_day = month_start(later) + clock - month_start(month)
        return np.where(months(clock + DAY) > month, last_day, np.minimum(same_day, last_day))

    def floor(self, wall: Array, origin: int) -> Array:
        """Return the start of the bin that holds each time, where bins of a fixed length count from ``origin``."""
        if self.unit == "month":
            return month_start(months(wall) // self.size * self.size)
        if self.unit == "business":
            day = np.busday_offset(days(wall), 0, roll="backward", weekmask=self._weekmask)
            days_into_bin = self.positions(day.view(np.int64) * DAY) % self.size
            return np.busday_offset(day, -days_into_bin, weekmask=self._weekmask).view(np.int64) * DAY
        return wall - (wall - origin) % self.size

    def nearest(self, wall: Array, origin: int) -> Array:
        """Return the nearest point to each time on the grid through ``origin``. A tie goes to the later point."""
        if not self.slack:
            return wall + self.size // 2 - (wall + self.size // 2 - origin) % self.size
        return origin + np.round(np.floor((wall - origin) / self.period + 0.5) * self.period).astype(np.int64)

    @property
    def season(self) -> int:
        """The number of steps in the season that data with this step usually has: a day, a week or a year."""
        if self.unit in ("business", "month", "half"):
            return max(1, self._units_per_cycle // self.size)
        if self.unit == "count":
            return 1
        period = next((period for period in (DAY, WEEK) if self.size < period), 52 * WEEK)
        return max(1, period // self.size)

    @property
    def cycle(self) -> int:
        """The number of steps until the calendar repeats: the week, or the year for steps of a week or longer."""
        if self.unit in ("business", "month", "half"):
            period = self._units_per_cycle
        elif self.size < WEEK:
            period = WEEK
        else:
            period = 52 * WEEK
        return period // math.gcd(period, self.size)

    def __str__(self) -> str:
        if self.unit == "count":
            return f"{self.size / COUNT:g}"
        if self.unit == "half":
            return f"half a month (days {self.days.replace(',', ' and ').replace('31', 'last')})"
        if self.days:
            closed = (name for name, is_open in zip(WEEKDAYS, self.days, strict=True) if is_open == "0")
            return f"1 day, but no {' or '.join(closed)}"
        if self.unit in ("business", "month"):
            return counted(self.size, "business day" if self.unit == "business" else "month")
        name = next((name for name, size in _FIXED.items() if self.size % size == 0), "microsecond")
        return counted(self.size // _FIXED.get(name, 1), name)


def time_text(time: Array, offset: Array | None, step: Step) -> Array:
    """Return times as people write them: ISO dates with no needless digits, or the counter's numbers."""
    if step.unit == "count":
        return (time / COUNT if (time % COUNT).any() else time // COUNT).astype(str)
    wall = wall_clock(time, offset)
    unit = next(unit for unit, size in (("s", SECOND), ("ms", 1000), ("us", 1)) if not (wall % size).any())
    if offset is None and step.nominal >= DAY and not (wall % DAY).any():
        unit = "D"
    text = np.strings.replace(wall.view("datetime64[us]").astype(f"datetime64[{unit}]").astype(str), "T", " ")
    if offset is None:
        return text
    distinct, which = np.unique(offset // 60, return_inverse=True)
    zones = [f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" for minutes in distinct]
    return np.strings.add(text, np.array(zones)[which])
