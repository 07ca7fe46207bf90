"""The zones that follow a time of day: offsets such as +01:00, and abbreviations such as CET."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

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
