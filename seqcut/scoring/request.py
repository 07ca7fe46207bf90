"""What ``score`` is asked."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.wording import quote, spelled, suggestion
from seqcut.options.arguments import check_type

Levels = tuple[float, ...]


@dataclass(frozen=True)
class ScoreOptions:
    """The flags of ``score``."""

    split: str = "test"
    _: KW_ONLY
    season: int | None = None
    time_major: bool | None = None
    units: str | None = None  # of arrays of predictions: scaled or original
    quantiles: str | Sequence[float] | None = None
    samples: bool = False  # whether the last axis of arrays holds sample paths
    bands: Any = None  # what ``calibrate`` gave, or its file
    metrics: str | Sequence[str] | None = None
    scaled: bool = False  # whether the scores are to be in scaled units
    by: str | Sequence[str] | None = None
    worst: int | None = None
    total: str | Sequence[str] | None = None
    weight_by: str | None = None
    against: str | None = None
    threshold: float | str | None = None
    plot: str | os.PathLike[str] | None = None
    force: bool = False  # whether the picture may replace any file

    def __post_init__(self) -> None:
        for each in fields(self):
            check_type(each.name, each.type, getattr(self, each.name))
        are_original(self.units)
        levels_of(self.quantiles)

    def refuse_those_of_arrays(self) -> None:
        """Refuse the options that say how arrays are read. It is for predictions that hold no array."""
        given = {
            "units": self.units == "scaled",
            "quantiles": self.quantiles is not None,
            "samples": self.samples,
            "time_major": self.time_major,
        }
        for name, is_given in given.items():
            if is_given:
                message = f"{spelled(name)} says how to read an array of predictions, and there is none"
                raise UsageError(message, drop(name).then("(a table is in original units, and names its quantiles)"))

    @property
    def keys(self) -> tuple[str, ...]:
        """What tells the lines of ``--by`` apart. ``--worst`` alone means series."""
        return names_in(self.by) or (("series",) if self.worst is not None else ())

    def chosen(self, offered: Sequence[str]) -> list[str]:
        """Return the metrics that are asked for, which are by default all that are ``offered``."""
        if self.metrics is None:
            return list(offered)
        names = [name.lower() for name in names_in(self.metrics)] or [""]
        if unknown := [name for name in names if name not in offered]:
            hint = f"{suggestion(unknown[0], offered)}these predictions have {', '.join(offered)}"
            raise UsageError(f"--metrics cannot hold {quote(unknown[0])}", hint)
        return list(dict.fromkeys(names))


def names_in(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the distinct names of a flag that takes several, with commas between them or one by one."""
    texts = [given] if isinstance(given, str) else given or ()
    return tuple(dict.fromkeys(name.strip() for text in texts for name in str(text).split(",") if name.strip()))


def levels_of(quantiles: str | Sequence[float] | None) -> Levels:
    """Return the levels of ``--quantiles``."""
    if quantiles is None:
        return ()
    try:
        levels = tuple(map(float, quantiles.split(",") if isinstance(quantiles, str) else quantiles))
    except (TypeError, ValueError):
        levels = ()
    if not levels or not (np.diff([0, *levels, 1]) > 0).all():
        hint = "give levels between 0 and 1 in rising order, as in --quantiles 0.1,0.5,0.9"
        raise UsageError(f"--quantiles cannot be {quote(quantiles)}", hint)
    return levels


def are_original(units: str | None) -> bool:
    """Return whether ``--units`` says that arrays of predictions are in original units."""
    if units not in (None, "scaled", "original"):
        raise UsageError(f"--units cannot be {quote(units)}", "give --units scaled or --units original")
    return units == "original"
