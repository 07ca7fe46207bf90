"""Time zones, and the offsets and abbreviations that follow a time of day. pandas is imported only for a named zone."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from seqcut.arrays import Array, blocks
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, SECOND, month_start, months, on_anchor, wall_clock

# The offset from UTC, in hours, of each well-known abbreviation.
HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2,
    "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6,
    "pst": -8, "pdt": -7,
}  # fmt: skip
# Other places use these abbreviations too: China and Cuba, the Philippines, Bangladesh.
SHARED = ("cst", "cdt", "pst", "bst")
# These two values stand in for an offset in seconds.
IMPOSSIBLE = 10**6  # an offset that no place has
UNKNOWN = 10**6 + 1  # an abbreviation that is neither well known nor used by the given zone
_MAX_OFFSET = 14 * 3600

Times = tuple[Array, Array | None]  # instants, and the wall clock's offsets


def seconds(text: str, zone: str | None, month: int) -> int:
    """Return the offset from UTC, in seconds, of a text such as +05:30 or CET; or ``IMPOSSIBLE`` or ``UNKNOWN``.

    If ``zone`` uses the abbreviation in the year of ``month``, which is counted from January 1970, the zone's offset
    takes precedence over the well-known one.
    """
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?(?!\d)", text):
        minutes = int(match[3] or 0)
        size = int(match[2]) * 3600 + minutes * 60
        if size > _MAX_OFFSET or minutes >= 60:
            return IMPOSSIBLE
        return -size if match[1] == "-" else size
    name = text.lower().partition("[")[0]
    if zone:
        year = 1970 + month // 12
        # January and July supply the abbreviations of both winter and summer time.
        for month_of_year in (month % 12 + 1, 1, 7):
            in_use = _abbreviations(zone, year, month_of_year)
            if name in in_use:
                return in_use[name]
    if name in HOURS:
        return HOURS[name] * 3600
    return UNKNOWN


@cache
def _abbreviations(zone: str, year: int, month: int) -> dict[str, int]:
    """Return the offset in seconds of each abbreviation that a zone uses in one month, by its lower-case name."""
    known = {}
    with suppress(KeyError, ValueError, OSError):  # A zone that does not exist is refused later.
        for day in (1, 28):
            moment = datetime(year, month, day, 12, tzinfo=ZoneInfo(zone))
            known[(moment.tzname() or "").lower()] = int(moment.utcoffset().total_seconds())  # type: ignore[union-attr]
    return known


NO_SUCH_TIME = np.iinfo(np.int64).min


def _datetime_index(time: Array) -> Any:
    import pandas as pd

    return pd.DatetimeIndex(np.ascontiguousarray(time).view("datetime64[us]"))


def _shift_to_known_year(time: Array) -> Array | int:
    """Return how much to subtract from each time after 2037 to reach the same date in a year with the same calendar.

    Some zone databases end in 2037, while the rules for daylight saving go on. Times up to 2037 get a shift of 0.
    """
    if not len(time) or time.max() < month_start(np.array((2038 - 1970) * 12)):
        return 0
    year = np.maximum(months(time) // 12, 0)
    new_year = month_start(12 * np.arange(year.max() + 2)) // DAY
    # A year has one of 14 calendars, by its first weekday and by whether it is a leap year.
    calendars = 2 * (new_year[:-1] % 7) + np.diff(new_year) - 365
    latest = np.zeros(14, np.int64)
    latest[calendars[: 2038 - 1970]] = np.arange(2038 - 1970)
    return np.where(year < 2038 - 1970, 0, new_year[year] - new_year[latest[calendars[year]]]) * DAY


def check(zone: str) -> None:
    """Refuse a zone that does not exist."""
    try:
        offsets(np.zeros(1, np.int64), zone)
    except (KeyError, ValueError, OSError, IndexError):
        raise UsageError(
            f"there is no time zone {quote(zone)}", use("give a name such as", tz="Europe/Berlin")
        ) from None


def offsets(time: Array, zone: str) -> Array:
    """Return the seconds that the zone's clock is ahead of UTC at each instant."""
    time = time - _shift_to_known_year(time)
    wall = _datetime_index(time).tz_localize("UTC").tz_convert(zone).tz_localize(None).asi8
    return ((wall - time) // SECOND).astype(np.int32)


def instants(wall: Array, zone: str, later: bool = False, skipped: str = "NaT") -> Array:
    """Return the instant at which the zone's clock shows each wall time.

    A time that the clock shows twice gives the earlier instant, unless ``later`` is set. A time that the clock skips
    gives ``NO_SUCH_TIME``, unless ``skipped`` is another value of pandas' ``nonexistent``, such as "shift_forward".
    """
    shift = _shift_to_known_year(wall)
    both = [
        _datetime_index(wall - shift)
        .tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent=skipped)
        .as_unit("us")
        .asi8
        for summer in (True, False)
    ]
    chosen = np.maximum(*both) if later else np.minimum(*both)
    return np.where(chosen == NO_SUCH_TIME, chosen, chosen + shift)


def of_column(zone: str | None, offset: Array) -> str:
    """Return the zone for a typed column of times: the named ``zone``, or the offset that all rows share, or UTC."""
    if zone:
        return zone
    first = int(offset[:1][0])
    if not first or any((offset[block] != first).any() for block in blocks(len(offset))):
        return "UTC"
    return str(timezone(timedelta(seconds=first))).removeprefix("UTC")


def from_wall_clock(wall: Array, offset: Array, zone: str | None) -> tuple[Array, Array]:
    """Return the instants of wall times, and their offsets. A ``zone`` takes precedence over the given ``offset``."""
    if not zone:
        return wall - offset.astype(np.int64) * SECOND, offset
    # A time that the clocks skip becomes the instant of that change. It keeps its place on the wall clock's grid.
    time = instants(wall, zone, skipped="shift_forward")
    return time, ((wall - time) // SECOND).astype(np.int32)


def later(time: Array, offset: Array | None, axis: Axis, steps: Array) -> tuple[Array, Array | None]:
    """Return the instants and offsets that lie ``steps`` steps of the axis after the given times."""
    step = axis.step
    zone = axis.clock.zone
    if step.on_wall:
        wall = on_anchor(step.advance(wall_clock(time, offset), steps), axis.anchor)
        if offset is None:
            return wall, None
        return from_wall_clock(wall, offset, zone)
    time = step.advance(time, steps)
    if zone and offset is not None:
        return time, offsets(time, zone)
    return time, offset
