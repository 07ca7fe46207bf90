"""The marks: calendar features of each row's wall-clock time, and holidays."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import Advice, drop, use
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.table.rows import LongTable
from seqcut.table.table import Table
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, WEEK, Step, months

_YEARS_AHEAD = 2  # A recipe saves the holidays of this many years beyond the end of its table.


def _within(day: Array, unit: str) -> tuple[Array, Array]:
    """Return each day's index in its month (``unit`` "M") or year ("Y"), and the number of days in that period."""
    period = day.view("datetime64[D]").astype(f"datetime64[{unit}]")
    first, following = (p.astype("datetime64[D]").view(np.int64) for p in (period, period + np.timedelta64(1, unit)))  # type: ignore[call-overload]
    return day - first, following - first


def _weekday(day: Array) -> tuple[Array, int]:
    """Return the weekday of each day since 1970, with Monday as 0, and the length of a week."""
    return (day + 3) % 7, 7


def _week(day: Array) -> tuple[Array, Array]:
    """Return each day's ISO week from 0, and the weeks of its year. A week belongs to the year of its Thursday."""
    place, year = _within(day - _weekday(day)[0] + 3, "Y")
    return place // 7, (year - place % 7 + 6) // 7


def _month(day: Array) -> tuple[Array, int]:
    """Return the month of each day since 1970, with January as 0, and the number of months in a year."""
    return day.view("datetime64[D]").astype("datetime64[M]").view(np.int64) % 12, 12


@dataclass(frozen=True)
class _Field:
    """One calendar field, such as the hour or the weekday."""

    unit: int  # in microseconds; the field is constant within one unit
    count: Callable[[Array], tuple[Array, Array | int]]  # maps units since 1970 to the 0-based value and the period
    top: int  # --marks timef divides the value by this
    first: int = 0  # --marks int counts from this


_FIELDS = {
    "second": _Field(SECOND, lambda second: (second % 60, 60), 59),
    "minute": _Field(MINUTE, lambda minute: (minute % 60, 60), 59),
    "quarter_hour": _Field(15 * MINUTE, lambda quarter: (quarter % 4, 4), 3),
    "hour": _Field(HOUR, lambda hour: (hour % 24, 24), 23),
    "weekday": _Field(DAY, _weekday, 6),
    "day": _Field(DAY, lambda day: _within(day, "M"), 30, 1),
    "dayofyear": _Field(DAY, lambda day: _within(day, "Y"), 365),
    "week": _Field(DAY, _week, 52),
    "month": _Field(DAY, _month, 11, 1),
}


def _fields(kind: str, step: Step) -> list[str]:
    """Return the names of the calendar fields that one ``kind`` of ``--marks`` has for data with this step."""
    if kind == "none":
        return []
    if kind == "int":
        if step.nominal < HOUR:
            return ["month", "day", "weekday", "hour", "quarter_hour"]
        return ["month", "day", "weekday", "hour"]
    if step.unit in ("instant", "wall") and step.size % WEEK == 0:
        return ["day", "week"]
    if step.unit != "business" and step.nominal >= 30 * DAY:
        return ["month"]
    clock = [name for name, under in (("second", MINUTE), ("minute", HOUR), ("hour", DAY)) if step.nominal < under]
    return [*clock, "weekday", "day", "dayofyear"]


def _encoded(field: _Field, kind: str, units: Array) -> list[Array]:
    """Return the columns that encode a field at times given in its ``units``: two if cyclic, and otherwise one."""
    value, period = field.count(units)
    if kind == "cyclic":
        angle = 2 * np.pi * value / period
        return [np.sin(angle), np.cos(angle)]
    if kind == "timef":
        return [value / field.top - 0.5]
    return [value + field.first]


@dataclass(frozen=True)
class Marks(Transform):
    """Adds the calendar marks. It saves the holidays, since releases of the ``holidays`` package may change them."""

    kind = "marks"
    place: str | None  # the value of --holidays
    holidays: dict[str, list[int]]  # by year: the days since 1970 that --holidays marks

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self:
        if not options.holidays or staged.table.axis.clock.kind != "dates":
            return cls(None, {})
        old = earlier.find(cls)
        kept = old.holidays if old and old.place == options.holidays else {}
        return cls(options.holidays, _holidays_to_save(options.holidays, staged.table.rows) | kept)

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        return replace(staged, calendar=Calendar.of(staged.table, self.holidays, options))


@dataclass(frozen=True)
class Calendar:
    """The time marks of one dataset."""

    kind: str  # the value of --marks
    step: Step  # the step that decides which fields there are
    holidays: Array | None  # as days since 1970

    @classmethod
    def of(cls, table: Table, saved: Mapping[str, list[int]], options: TableOptions) -> Self:
        """Return the marks that the options ask for. ``saved`` holds the recipe's holidays, by year."""
        axis = table.axis
        if options.mark_freq:
            step = Step.parse(options.mark_freq, "--mark-freq")
        else:
            step = axis.step
        if options.holidays and axis.clock.kind != "dates":
            raise SeqcutError(
                "--holidays needs dates, and the rows have none", use("name them with", "time"), drop("holidays")
            )
        if options.holidays:
            days = _holidays_of(options.holidays, table.rows, saved)
        else:
            days = None
        return cls(options.marks if axis.clock.kind == "dates" else "none", step, days)

    def names(self) -> list[str]:
        """Return the name of each column of the marks."""
        suffixes = ("_sin", "_cos") if self.kind == "cyclic" else ("",)
        names = [name + suffix for name in _fields(self.kind, self.step) for suffix in suffixes]
        if self.holidays is not None:
            return [*names, "holiday"]
        return names

    def marks(self, wall: Array, dtype: "np.dtype[Any]") -> Array:
        """Return the marks of some wall times, as (rows, marks)."""
        result = np.empty((len(wall), len(self.names())), dtype)
        columns = iter(result.T)
        spread: dict[int, tuple[Array, Array | slice]] = {}
        for field in (_FIELDS[name] for name in _fields(self.kind, self.step)):
            if field.unit not in spread:
                spread[field.unit] = _spread(wall // field.unit)
            units, rows = spread[field.unit]
            for encoded in _encoded(field, self.kind, units):
                next(columns)[:] = encoded.astype(dtype)[rows]
        if self.holidays is not None:
            result[:, -1] = np.isin(wall // DAY, self.holidays)
        return result


def _spread(units: Array) -> tuple[Array, Array | slice]:
    """Return the units to compute marks for, and the index among them of each row's unit.

    A block often has far fewer days or hours than rows. The marks of each unit are then computed only once.
    """
    low, high = units.min(), units.max()
    if high - low < len(units) // 2:
        return np.arange(low, high + 1), units - low
    return units, slice(None)


def _years_of(rows: LongTable) -> range:
    """Return the years from the earliest row to the latest."""

    def ends(block: slice) -> list[int]:
        wall = rows.wall(block)
        return [int(wall.min()), int(wall.max())]

    years = 1970 + months(np.array(passes.total(ends, rows.narrow_blocks()))) // 12
    return range(years.min(), years.max() + 1)


def _holidays_to_save(place: str, rows: LongTable) -> dict[str, list[int]]:
    """Return the holidays of the rows' years and of the next few, by year. Years without any are left out."""
    years = _years_of(rows)
    by_year = {str(year): _holidays(place, year) for year in range(years.start, years.stop + _YEARS_AHEAD)}
    return {year: days for year, days in by_year.items() if days}


def _holidays_of(place: str, rows: LongTable, saved: Mapping[str, list[int]]) -> Array:
    """Return the holidays of the rows' years as days since 1970. Years that were ``saved`` are not looked up."""
    by_year = {year: saved.get(str(year)) or _holidays(place, year) for year in _years_of(rows)}
    if lacking := [year for year, days in by_year.items() if not days]:
        years = f"{lacking[0]} to {lacking[-1]}" if lacking[1:] else lacking[0]
        raise SeqcutError(
            f"no holidays of {quote(place)} are known for {years}",
            drop("holidays"),
            use("give the days in a table with", "join"),
        )
    return np.array([day for days in by_year.values() for day in days], np.int64)


@lru_cache(maxsize=1000)
def _holidays(place: str, year: int) -> list[int]:
    """Return the holidays of a place in one year, as days since 1970."""
    return np.array(sorted(_calendar(place, year)), "datetime64[D]").view(np.int64).tolist()


def _calendar(place: str, year: int) -> Any:
    """Return the ``holidays`` package's calendar of one year for a place such as US or DE-BY."""
    import holidays

    country, _, region = place.upper().partition("-")
    # The package looks a code up among all its names, and some of those, such as MAR for March, are plain constants.
    if callable(getattr(holidays, country, None)):
        with suppress(NotImplementedError):
            return holidays.country_holidays(country, subdiv=region or None, years=year)
    # Some regions have names, and not codes in capitals.
    regions = holidays.list_supported_countries().get(country) or []
    if named := next((name for name in regions if name.upper() == region), None):
        return holidays.country_holidays(country, subdiv=named, years=year)
    hint: Advice = use("give an ISO 3166 code of two letters, as in", holidays="US")
    if regions:
        hint = f"the regions of {country} are {listing(regions, 30)}"
    raise UsageError(f"no holidays are known for {quote(place)}", hint)
