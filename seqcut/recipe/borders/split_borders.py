"""What the place stage returns."""

from dataclasses import dataclass

from seqcut.arrays import Array, bisect
from seqcut.recipe.index import SeriesTable, Timelines


@dataclass(frozen=True)
class SplitBorders:
    """The rows on their timelines, with the borders of the splits. See ``seqcut.recipe.index``."""

    splits: tuple[str, ...]  # those that were asked for
    series: SeriesTable
    timelines: Timelines
    edges: Array  # (series + 1,): the first row of each series, and the number of rows
    tick: Array | None  # (rows,); None without groups, where a tick is a row
    train_ends: Array  # (series,): the time at which each one's training ends

    def rows(self, split: str) -> tuple[Array, Array]:
        """Return the rows ``[first, stop)`` that each series has in a split."""
        first, stop = self.timelines.span(split)
        if self.tick is None:
            return first, stop
        low, high = (bisect(self.tick, self.edges[:-1], self.edges[1:], t[self.series.timeline]) for t in (first, stop))
        return low, high
