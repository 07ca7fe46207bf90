"""The time axes of the generated tables."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from itertools import count, islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

MONDAY = datetime(2021, 3, 1)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ZONE = "Europe/Berlin"


class Calendar(NamedTuple):
    every_time: Callable  # yields the times in order, without end
    step: str | None  # as --freq takes it; events have none
    bin: str  # a longer step, as --resample takes it
    rows_in_a_bin: int
    origins: tuple[str, ...] = ("end",)  # the values of --origin that its rows meet

    def times(self, length):
        return list(islice(self.every_time(), length))


def every(step):
    return (MONDAY + number * step for number in count())


def with_offset(moment):
    """Return the moment with a fixed offset, since Python compares the times of one zone by their wall clock."""
    local = moment.astimezone(ZoneInfo(ZONE))
    return local.replace(tzinfo=timezone(local.utcoffset()), fold=0)


def hours_from(start):
    return (with_offset(start + number * HOUR) for number in count())


def local_midnights():
    first = datetime(2021, 3, 15, tzinfo=ZoneInfo(ZONE))
    return (with_offset((first + number * DAY).astimezone(UTC)) for number in count())


def trading_days():
    weekdays = (day for day in every(DAY) if day.weekday() < 5)
    return (day for number, day in enumerate(weekdays) if number % 17 != 12)


def uneven_opening_hours():
    """Yield the hours of a shop that stays open late on Thursdays, and closes early at the weekend."""
    closing = (17, 17, 17, 20, 17, 14, 14)
    return (time for time in every(HOUR) if 9 <= time.hour < closing[time.weekday()])


def month_starts():
    return (datetime(2001 + number // 12, 1 + number % 12, 1) for number in count())


def events():
    pauses, moment = random.Random(0), MONDAY
    while True:
        moment += timedelta(seconds=pauses.randrange(300, 1500))
        yield moment


CALENDARS = {
    "hours": Calendar(lambda: every(HOUR), "h", "3h", 3),
    "quarter days": Calendar(lambda: every(6 * HOUR), "6h", "D", 4, ("end", "00:00")),
    "days": Calendar(lambda: every(DAY), "D", "2D", 2, ("end", "Mon")),
    "trading days": Calendar(trading_days, "B", "W", 5, ("end", "Mon")),
    "opening hours": Calendar(lambda: (time for time in every(HOUR) if 9 <= time.hour < 17), "h", "D", 8),
    "uneven opening hours": Calendar(uneven_opening_hours, "h", "D", 11),
    "clocks go back": Calendar(lambda: hours_from(datetime(2021, 10, 29, 22, tzinfo=UTC)), "h", "3h", 3),
    "clocks go forward": Calendar(lambda: hours_from(datetime(2021, 3, 26, 23, tzinfo=UTC)), "h", "3h", 3),
    "local days": Calendar(local_midnights, "D", "2D", 2, ("end", "Mon")),
    "months": Calendar(month_starts, "M", "Q", 3),
    "counter": Calendar(count, "1", "2", 2),
    "events": Calendar(events, None, "h", 4),
}
