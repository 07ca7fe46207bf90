"""Tables whose rows stand for periods, such as hours or months, and the ways in which exports stamp those."""

from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd

from tests.laws.calendars import DAY

_PANDAS_STEPS = {"15min": "15min", "h": "h", "D": "D", "B": "D", "W": "W-MON", "M": "MS", "Q": "QS"}
STEPS = list(_PANDAS_STEPS)  # from the finest to the coarsest


class Period(NamedTuple):
    """A stretch of time, between two local times with their offsets."""

    start: datetime
    stop: datetime
    zone: str

    @property
    def last_day(self):
        return self.stop.replace(tzinfo=None) - DAY


def periods(step, first_day, last_day, zone):
    """Return the periods of a step that lie between two local midnights."""
    edges = pd.date_range(first_day, last_day, freq=_PANDAS_STEPS[step], tz=zone).to_pydatetime()
    # Python compares the times of one zone by their wall clock, and those with fixed offsets as instants.
    edges = [edge.replace(tzinfo=timezone(edge.utcoffset()), fold=0) for edge in edges]
    found = [Period(start, stop, zone) for start, stop in pairwise(edges)]
    return [period for period in found if step != "B" or period.start.weekday() < 5]


def _start_as(form):
    return lambda period: {"time": period.start.strftime(form)}


def _last_second(period):
    return (period.last_day + DAY - timedelta(seconds=1)).replace(tzinfo=ZoneInfo(period.zone))


def _last_business_day(period):
    return {"time": f"{pd.offsets.BDay().rollback(period.last_day):%Y-%m-%d}"}


# Each stamp gives the cells that say a period's time.
_LOCAL = {
    "local time": _start_as("%Y-%m-%d %H:%M:%S"),
    "with its offset": lambda period: {"time": period.start.isoformat()},
}
_IN_UTC = {
    "in UTC": lambda period: {"time": f"{period.start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"},
    "epoch seconds": lambda period: {"time": int(period.start.timestamp())},
    "epoch milliseconds": lambda period: {"time": int(period.start.timestamp()) * 1000},
}
_OF_HOURS = {
    "American time": _start_as("%m/%d/%Y %I:%M %p"),
    "German time": _start_as("%d.%m.%Y %H:%M"),
    "date and time apart": lambda period: {"date": f"{period.start:%Y-%m-%d}", "time": f"{period.start:%H:%M}"},
}
_OF_DAYS = {
    "date": _start_as("%Y-%m-%d"),
    "German date": _start_as("%d.%m.%Y"),
    "American date": _start_as("%m/%d/%Y"),
    "date in words": _start_as("%d %b %Y"),
    "compact date": _start_as("%Y%m%d"),
    "date as a midnight in UTC": _start_as("%Y-%m-%dT00:00:00Z"),
    "date as an epoch": lambda period: {"time": int(period.start.replace(tzinfo=UTC).timestamp()) * 1000},
    "last second": lambda period: {"time": f"{_last_second(period):%Y-%m-%d %H:%M:%S}"},
    "last second with its offset": lambda period: {"time": _last_second(period).isoformat()},
}
_OF_MONTHS = {
    "last business day": _last_business_day,
    "month": _start_as("%Y-%m"),
    "month in words": _start_as("%b %Y"),
}
_OF_INPUT_MONTHS = {"middle of the month": _start_as("%Y-%m-15")}
_LAST_DAY = {"last day": lambda period: {"time": f"{period.last_day:%Y-%m-%d}"}}
STAMPS = _LOCAL | _IN_UTC | _OF_HOURS | _OF_DAYS | _OF_MONTHS | _OF_INPUT_MONTHS | _LAST_DAY
NEED_A_ZONE = set(_IN_UTC)  # Without --tz, nothing says on which clock their days begin.


def stamps_for(step, is_input):
    """Return the names of the stamps that periods of this step may have. A joined week begins with its date."""
    if step in ("15min", "h"):
        return [*_LOCAL, *_IN_UTC, *_OF_HOURS]
    names = [*_OF_DAYS, *_LOCAL, *_IN_UTC]
    if step == "W" and is_input:
        names += _LAST_DAY
    if step == "M" and is_input:
        names += _OF_INPUT_MONTHS
    return [*names, *_OF_MONTHS, *_LAST_DAY] if step in ("M", "Q") else names
