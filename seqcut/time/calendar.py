"""The time marks: fields of the calendar, such as the hour and the weekday, as numbers for a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.options.table import TableOptions
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, WEEK, Step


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
class Calendar:
    """The time marks of one dataset."""

    kind: str  # the value of --marks
    step: Step  # the step that decides which fields there are
    holidays: Array | None  # as days since 1970

    @classmethod
    def of(cls, axis: Axis, options: TableOptions, holidays: Array | None = None) -> Self:
        """Return the marks that the options ask for. Rows without dates have none."""
        step = Step.parse(options.mark_freq, "--mark-freq") if options.mark_freq else axis.step
        return cls(options.marks if axis.clock.kind == "dates" else "none", step, holidays)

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
