"""The options of ``score``, and the parsing of their values."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np

from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.wording import flag_name, quote, suggestion
from seqcut.options.arguments import check_type

Levels = tuple[float, ...]
READING_OF_ACTUALS = (
    "join", "duplicates", "na", "not_na", "rename", "encoding", "decimal", "thousands", "time_format", "tz",
)  # fmt: skip


@dataclass(frozen=True)
class ScoreOptions:
    """The flags of ``score``. ``report``, ``inverse`` and ``calibrate`` use some of them too."""

    split: str = "test"
    _: KW_ONLY
    season: int | None = None
    time_major: bool | None = None
    units: str | None = None  # of arrays of predictions: scaled or original
    quantiles: str | Sequence[float] | None = None
    samples: bool = False  # whether the last axis of arrays holds sample paths
    bands: Any = None  # the result of ``calibrate``, or the path of its file
    total: str | Sequence[str] | None = None
    cumulative: bool = False
    from_: Any = None  # the moment of the first cutoff to score
    actuals: Any = None  # the rows that logs of forecasts are scored against
    # The fields up to ``tz`` say how to read those rows, as they do for ``apply``.
    join: Any = None
    duplicates: str | None = None
    na: str | Sequence[str] | None = None
    not_na: str | Sequence[str] | None = None
    rename: str | Sequence[str] | None = None
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    time_format: str | None = None
    tz: str | None = None
    metrics: str | Sequence[str] | None = None
    scaled: bool = False  # whether the scores are to be in scaled units
    by: str | Sequence[str] | None = None
    worst: int | None = None
    weight_by: str | None = None
    against: str | None = None
    threshold: float | str | None = None
    fail_above: str | Sequence[str] | Mapping[str, float | str] | None = None
    fail_below: str | Sequence[str] | Mapping[str, float | str] | None = None
    plot: str | os.PathLike[str] | None = None
    force: bool = False  # whether the plot may overwrite any existing file

    def __post_init__(self) -> None:
        for field in fields(self):
            check_type(field.name, field.type, getattr(self, field.name))
        are_original(self.units)
        levels_of(self.quantiles)
        if self.season is not None and self.season < 1:
            raise UsageError(f"--season cannot be {self.season}", "give the rows in a season, or 1 if there is none")
        if self.actuals is None and (unused := list(self.reading_of_actuals)):
            message = f"{flag_name(unused[0])} says how to read the rows of --actuals, and there are none"
            raise UsageError(message, drop(unused[0]))

    @property
    def reading_of_actuals(self) -> dict[str, Any]:
        """The options of ``apply`` that were given for the rows of ``--actuals``."""
        return {name: getattr(self, name) for name in READING_OF_ACTUALS if getattr(self, name) is not None}

    @property
    def scored_rows(self) -> str:
        """The words for what is scored, in messages."""
        return self.split if self.actuals is None else "the logged forecasts"

    def season_of(self, usual: int) -> int:
        """Return the number of rows in a season: that of ``--season``, or else the ``usual`` one of the data."""
        return self.season or usual

    def refuse_array_options(self) -> None:
        """Refuse the options that say how arrays are read. Call this when none of the predictions is an array."""
        given = {
            "units": self.units == "scaled",
            "quantiles": self.quantiles is not None,
            "samples": self.samples,
            "time_major": self.time_major,
        }
        for name, is_given in given.items():
            if is_given:
                message = f"{flag_name(name)} says how to read an array of predictions, and there is none"
                raise UsageError(
                    message, drop(name).then("(tables and a loader's forecasts know their units and quantiles)")
                )

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys by which the scores are broken down: those of ``--by``, or series for ``--worst`` alone."""
        if keys := names_in(self.by):
            return keys
        return ("series",) if self.worst is not None else ()

    def chosen(self, offered: Sequence[str]) -> list[str]:
        """Return the metrics of ``--metrics``, or by default all that are ``offered``. Any other is refused."""
        if self.metrics is None:
            return list(offered)
        names = [name.lower() for name in names_in(self.metrics)] or [""]
        if unknown := [name for name in names if name not in offered]:
            hint = f"{suggestion(unknown[0], offered)}these predictions have {', '.join(offered)}"
            raise UsageError(f"--metrics cannot hold {quote(unknown[0])}", hint)
        return list(dict.fromkeys(names))


def names_in(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the distinct names in the value of a flag: a comma-separated text, or a sequence of such texts."""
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


def finite_number(given: float | str) -> float | None:
    """Return the value of a flag as a number, or None if it is none or is not finite."""
    try:
        number = float(given)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def threshold_of(threshold: float | str | None) -> float | None:
    """Return ``--threshold`` as a number, or None if it was not given."""
    if threshold is None:
        return None
    if (number := finite_number(threshold)) is None:
        hint = "give the number from which a prediction counts as positive, as in --threshold 0.5"
        raise UsageError(f"--threshold cannot be {quote(threshold)}", hint)
    return number


def are_original(units: str | None) -> bool:
    """Return whether ``--units`` says that arrays of predictions are in original units."""
    if units not in (None, "scaled", "original"):
        raise UsageError(f"--units cannot be {quote(units)}", "give --units scaled or --units original")
    return units == "original"
