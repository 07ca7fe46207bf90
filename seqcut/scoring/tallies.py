"""The results of scoring, from which the scores of all windows or of groups of them are computed."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from seqcut.arrays import Array, Arrays

Scores = dict[str, Any]


class Tally(Protocol):
    """One model's results, from which its scores on all windows or on groups of them are computed.

    The methods take a grouping by its name.
    """

    def scores(self) -> Scores:
        """Return the scores on all windows. A score that is not defined is None."""

    def within(self, grouping: str) -> dict[int, Scores]:
        """Return the scores within each group that has anything to score, by the group's number."""

    def without(self, grouping: str) -> list[Scores]:
        """Return, for each group that has anything to score, the scores on all the other groups."""


class Tallied(NamedTuple):
    """The tallies of all models by name, and the metrics to report."""

    tallies: Mapping[str, Tally]
    metrics: list[str]
    remarks: Scores  # further keys of every model's entry
    # For anomaly detection: whether each scored row is an anomaly, and each model's anomaly score for each row.
    anomalies: tuple[Array, Arrays] | None = None
