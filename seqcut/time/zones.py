"""Time zones, and the offsets and abbreviations that follow a time of day. pandas is imported only for a named zone."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, SECOND, month_start, months, on_anchor, wall_clock

HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2,
    "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6,
    "pst": -8, "pdt": -7,
}  # fmt: skip
# Other places use these too: China and Cuba, the Philippines, Bangladesh.
SHARED = ("cst", "cdt", "pst", "bst")
# In place of seconds: an offset that no place has, and an abbreviation that nothing explains.
IMPOSSIBLE, UNKNOWN = 10**6, 10**6 + 1
_WIDEST = 14 * 3600


def seconds(text: str, zone: str | None, month: int) -> int:
    """Return the lead over UTC.

    An abbreviation that ``zone`` itself uses in that ``month`` since 1970 means that zone.
    """
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?(?!\d)", text):
        size = int(match[2]) * 3600 + int(match[3] or 0) * 60
        if size <= _WIDEST and int(match[3] or 0) < 60:
            return int(match[1] + "1") * size
        return IMPOSSIBLE
    year, name = 1970 + month // 12, text.lower()
    for when in (month % 12 + 1, 1, 7) if zone else ():
        if name in (own := _abbreviations(zone, year, when)):
            return own[name]
    if name in HOURS:
        return HOURS[name] * 3600
    return UNKNOWN


@cache
def _abbreviations(zone: str, year: int, month: int) -> dict[str, int]:
    found = {}
    with suppress(KeyError, ValueError, OSError):  # A zone that does not exist is refused later.
        for day in (1, 28):
            moment = datetime(year, month, day, 12, tzinfo=ZoneInfo(zone))
            found[(moment.tzname() or "").lower()] = int(moment.utcoffset().total_seconds())  # type: ignore[union-attr]
    return found


NO_SUCH_TIME = np.iinfo(np.int64).min


def _index(time: Array) -> Any:
    import pandas as pd

    return pd.DatetimeIndex(np.ascontiguousarray(time).view("datetime64[us]"))


def _beyond_the_rules(time: Array) -> Array | int:
    """Return how far each time lies after the same date in a year up to 2037 that has the same calendar.

    Some zone databases end in 2037, while the rules for daylight saving go on.
    """
    if not len(time) or time.max() < month_start(np.array((2038 - 1970) * 12)):
        return 0
    year = np.maximum(months(time) // 12, 0)
    new_year = month_start(12 * np.arange(year.max() + 2)) // DAY
    calendars = 2 * (new_year[:-1] % 7) + np.diff(new_year) - 365  # by the first weekday, and whether it is a leap year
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
    time = time - _beyond_the_rules(time)
    wall = _index(time).tz_localize("UTC").tz_convert(zone).tz_localize(None).asi8
    return ((wall - time) // SECOND).astype(np.int32)


def instants(wall: Array, zone: str, later: bool = False, skipped: str = "NaT") -> Array:
    """Return the earlier or later instant at which the clock shows each time; ``NO_SUCH_TIME`` if it never does."""
    shift = _beyond_the_rules(wall)
    both = [
        _index(wall - shift)
        .tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent=skipped)
        .as_unit("us")
        .asi8
        for summer in (True, False)
    ]
    found = np.maximum(*both) if later else np.minimum(*both)
    return np.where(found == NO_SUCH_TIME, found, found + shift)


def from_wall_clock(wall: Array, offset: Array, zone: str | None) -> tuple[Array, Array]:
    """Return instants and their offsets, by the zone or else by the offsets that the wall times came with."""
    if not zone:
        return wall - offset.astype(np.int64) * SECOND, offset
    time = instants(wall, zone, skipped="shift_forward")
    return time, offsets(time, zone)


def later(time: Array, offset: Array | None, axis: Axis, steps: Array) -> tuple[Array, Array | None]:
    """Return the instants and offsets that lie some steps after these."""
    step, zone = axis.step, axis.clock.zone
    if step.on_wall:
        wall = on_anchor(step.advance(wall_clock(time, offset), steps), axis.anchor)
        if offset is None:
            return (wall, None)
        return from_wall_clock(wall, offset, zone)
    time = step.advance(time, steps)
    return time, offsets(time, zone) if zone and offset is not None else offset
