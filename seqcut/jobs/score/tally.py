"""What is kept of one model's predictions while they are scored."""

from typing import Any, Protocol

Scores = dict[str, Any]


class Tally(Protocol):
    """It gives a model's scores on all windows, and on parts of them. Groupings are known by their names."""

    def scores(self) -> Scores:
        """Return the scores on all windows. A score that is not defined is None."""

    def within(self, grouping: str) -> dict[int, Scores]:
        """Return the scores within each group that has anything to score, by the group's number."""

    def without(self, grouping: str) -> list[Scores]:
        """Return, for each such group, the scores on all the others."""
