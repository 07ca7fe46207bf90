"""The description of a table's time axis: how its times were written, its step and its gaps."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.time.step import COUNT, Step


@dataclass(frozen=True)
class Clock:
    """How the time column was read."""

    kind: str  # dates, counter or none
    zone: str | None = None
    order: str | None = None  # dmy, mdy or ymd: the order of the fields of a date such as 01/02/03
    numbers: str | None = None  # how a numeric column was read, such as counter, epoch-s or excel
    closes_at_midnight: bool = False  # whether 00:00 was written for the end of its date
    date_separator: str | None = None  # what stood between the fields that have an ``order``


@dataclass(frozen=True)
class Axis:
    """A table's time axis, as the manifest stores it under ``time``."""

    clock: Clock
    step: Step
    regular: bool  # whether most rows are one step apart
    origin: int | None  # the wall time from which the grid of --resample or --snap counts, if there is one
    anchor: str | None = None  # first or last, where months are dated by that business day

    def bin_of(self, snapped: bool) -> Callable[[Array], Array] | None:
        """Return a function that maps wall times to their grid points, or None if rows were not moved to a grid.

        If ``snapped``, a time goes to the nearest point. Otherwise it goes to the start of its bin.
        """
        if self.origin is None:
            return None
        return partial(self.step.nearest if snapped else self.step.floor, origin=self.origin)

    def bin_around(self, wall: Array) -> tuple[Array, Array]:
        """Return the start and the stop of the bin that holds each time, on the wall clock."""
        assert self.origin is not None
        start = self.step.floor(wall, self.origin)
        return start, self.step.advance(start, np.ones_like(wall))

    def to_json(self) -> Any:
        step = {name: value for name, value in asdict(self.step).items() if value}
        if self.step.open_days:
            step["open_days"] = list(self.step.open_days)
        saved = asdict(self.clock) | {"step": step, "regular": self.regular, "origin": self.origin}
        saved["anchor"] = self.anchor
        optional = ("anchor", "closes_at_midnight", "date_separator")
        return {name: value for name, value in saved.items() if value or name not in optional}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        clock = msgspec.convert(saved, Clock)
        return cls(clock, msgspec.convert(saved["step"], Step), saved["regular"], saved["origin"], saved.get("anchor"))


def read_moment(text: str, flag: str, clock: Clock, zoned: bool) -> tuple[int, bool]:
    """Return the time that a flag gives, and whether it is absolute (an instant or a counter) and not a wall time.

    ``text`` is a number, or an ISO date with a time of day. ``zoned`` says whether the rows have offsets from UTC.
    """
    is_date = ":" in text
    if is_date != (clock.kind == "dates"):
        given, has = ("a date", "none") if is_date else ("a number", "dates")
        hint = (
            "give --split fractions or row counts" if flag == "--split" else f"give {flag} a time as the rows write it"
        )
        raise SeqcutError(f"{flag} gives {given}, and the rows have {has}", hint)
    if clock.kind != "dates":
        return round(float(text) * COUNT), True
    moment = datetime.fromisoformat(text)
    absolute = moment.tzinfo is not None and (zoned or (clock.numbers or "").startswith("epoch"))
    if absolute:
        moment = moment.astimezone(UTC)
    naive = moment.replace(tzinfo=None)
    return int(np.datetime64(naive, "us").astype(np.int64)), absolute


@dataclass(frozen=True)
class Gaps:
    """The gaps in the time axis, before any were filled."""

    count: int = 0
    off_grid: int = 0  # how many spacings are zero, or not a whole number of steps
    widest: str = ""  # the times on either side of the widest gap, in the words of a message
    scatter: bool = False  # whether the spacings only jitter around one step
