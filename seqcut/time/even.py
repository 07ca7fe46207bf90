"""An even clock for forecasting libraries, which date their forecasts by adding one pandas frequency to the last time.

It has no zone, no holidays and no gaps. Where the real local times have none either, it shows those times.
"""

from dataclasses import dataclass
from typing import Self

from seqcut.arrays import Array
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, HOUR, MINUTE, SECOND, Step, month_start, months, on_anchor

_FIXED_UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000, "us": 1}


@dataclass(frozen=True)
class EvenClock:
    """A spacing that pandas has a name for."""

    step: Step
    unit: str  # as pandas names it

    @classmethod
    def nearest(cls, axis: Axis, wall: Array) -> Self:
        """Return the clock that is most like an axis around the local times ``wall``. A counter counts seconds."""
        step = axis.step
        if step.unit == "month":
            if axis.anchor:
                return cls(step, {"first": "BMS", "last": "BME"}[axis.anchor])
            are_last_days = (months(wall + DAY) > months(wall)).all()
            return cls(step, "ME" if are_last_days else "MS")
        if step.unit == "business" and not step.days:
            return cls(step, "B")
        unit = next(unit for unit, size in _FIXED_UNITS.items() if step.nominal % size == 0)
        return cls(Step("wall", step.nominal), unit)

    @property
    def freq(self) -> str:
        """The frequency as pandas writes it, such as h, 15min or 3MS."""
        count = self.step.size // _FIXED_UNITS.get(self.unit, 1)
        return self.unit if count == 1 else f"{count}{self.unit}"

    def around(self, wall: Array, steps: Array) -> Array:
        """Return the times that lie some ``steps`` after each of the times ``wall``, as (times, steps).

        A time that this clock lacks, such as the 15th of a month, is first moved to the clock's day of that month.
        """
        wall = wall[:, None]
        if self.step.unit != "month":
            return self.step.advance(wall, steps)
        month = months(wall) + steps * self.step.size
        if self.unit == "ME":
            return month_start(month + 1) - DAY + wall % DAY
        anchor = {"BMS": "first", "BME": "last"}.get(self.unit)
        return on_anchor(month_start(month) + wall % DAY, anchor)
