"""What is known of a table's time: how it was written, and its step."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.time.step import COUNT, Step


@dataclass(frozen=True)
class Clock:
    """How the time column was read."""

    kind: str  # dates, counter or none
    zone: str | None = None
    order: str | None = None  # of the fields of a date such as 01/02/03
    numbers: str | None = None  # how a numeric column was read
    closes_at_midnight: bool = False  # whether 00:00 was written for the end of its date


@dataclass(frozen=True)
class Axis:
    """The manifest's ``time``."""

    clock: Clock
    step: Step
    regular: bool  # most rows keep to the step
    origin: int | None  # of the bins of --resample
    anchor: str | None = None  # first or last, where months are dated by that business day

    def bin_of(self, snapped: bool) -> Callable[[Array], Array] | None:
        """Return the function from a wall time to the point of the grid that it was moved to, if rows were moved."""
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
        saved = asdict(self.clock) | {"step": step, "regular": self.regular, "origin": self.origin}
        saved["anchor"] = self.anchor
        return {name: value for name, value in saved.items() if value or name not in ("anchor", "closes_at_midnight")}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        clock = Clock(
            saved["kind"], saved["zone"], saved["order"], saved["numbers"], saved.get("closes_at_midnight", False)
        )
        return cls(clock, Step(**saved["step"]), saved["regular"], saved["origin"], saved.get("anchor"))


def read_moment(text: str, flag: str, clock: Clock, zoned: bool) -> tuple[int, bool]:
    """Return the time that a flag gives, and whether that is an instant. Otherwise it is on the wall clock."""
    if (":" in text) != (clock.kind == "dates"):
        given, has = ("a date", "none") if ":" in text else ("a number", "dates")
        hint = (
            "give --split fractions or row counts" if flag == "--split" else f"give {flag} a time as the rows write it"
        )
        raise SeqcutError(f"{flag} gives {given}, and the rows have {has}", hint)
    if clock.kind != "dates":
        return round(float(text) * COUNT), True
    moment = datetime.fromisoformat(text)
    absolute = moment.tzinfo is not None and (zoned or clock.numbers is not None)
    naive = (moment.astimezone(UTC) if absolute else moment).replace(tzinfo=None)
    return int(np.datetime64(naive, "us").astype(np.int64)), absolute


@dataclass(frozen=True)
class Gaps:
    """The gaps in the time axis, before any were filled."""

    count: int = 0
    off_grid: int = 0
    widest: str = ""  # between which times
    scatter: bool = False  # the spacings scatter round one step
