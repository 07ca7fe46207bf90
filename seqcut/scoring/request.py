"""What ``score`` is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote, suggestion

Levels = tuple[float, ...]


@dataclass(frozen=True)
class ScoreOptions:
    """The flags of ``score``."""

    split: str = "test"
    season: int | None = None
    time_major: bool | None = None
    units: str | None = None  # of arrays of predictions: scaled or original
    by: str | None = None
    quantiles: str | Sequence[float] | None = None
    plot: str | None = None
    against: str | None = None
    metrics: str | Sequence[str] | None = None
    scaled: bool = False  # whether the scores are to be in scaled units
    threshold: float | str | None = None

    def chosen(self, offered: Sequence[str]) -> list[str]:
        """Return the metrics that are asked for, which are by default all that are ``offered``."""
        if self.metrics is None:
            return list(offered)
        words = self.metrics.split(",") if isinstance(self.metrics, str) else self.metrics
        names = list(dict.fromkeys(str(word).strip().lower() for word in words)) or [""]
        if unknown := [name for name in names if name not in offered]:
            hint = f"{suggestion(unknown[0], offered)}these predictions have {', '.join(offered)}"
            raise UsageError(f"--metrics cannot hold {quote(unknown[0])}", hint)
        return names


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
