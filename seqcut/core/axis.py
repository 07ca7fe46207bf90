"""What is known of a table's time: how it was written, and its step."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from seqcut.core.step import Step


@dataclass(frozen=True)
class Clock:
    """How the time column was read."""

    kind: str  # dates, counter or none
    zone: str | None = None
    order: str | None = None  # of the fields of a date such as 01/02/03
    numbers: str | None = None  # how a numeric column was read


@dataclass(frozen=True)
class Axis:
    """The manifest's ``time``."""

    clock: Clock
    step: Step
    regular: bool  # most rows keep to the step
    origin: int | None  # of the bins of --resample
    anchor: str | None = None  # first or last, where months are dated by that business day

    def to_json(self) -> Any:
        step = {name: value for name, value in asdict(self.step).items() if value}
        saved = asdict(self.clock) | {"step": step, "regular": self.regular, "origin": self.origin}
        if self.anchor:
            return saved | {"anchor": self.anchor}
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        clock = Clock(saved["kind"], saved["zone"], saved["order"], saved["numbers"])
        return cls(clock, Step(**saved["step"]), saved["regular"], saved["origin"], saved.get("anchor"))
