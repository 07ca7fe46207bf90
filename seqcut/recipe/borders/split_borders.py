"""``SplitBorders``, which says where the splits of each series begin and end."""

from dataclasses import dataclass

from seqcut.arrays import Array, bisect
from seqcut.recipe.index import SeriesTable, Timelines


@dataclass(frozen=True)
class SplitBorders:
    """The rows on their timelines, with the borders of the splits. See ``seqcut.recipe.index``."""

    splits: tuple[str, ...]  # the splits that were asked for
    series: SeriesTable
    timelines: Timelines
    edges: Array  # (series + 1,): the first row of each series, and the number of rows
    tick: Array | None  # (rows,); None without groups, where a tick is a row
    train_ends: Array  # (series,): the time at which the training of each series ends

    def rows(self, split: str) -> tuple[Array, Array]:
        """Return the rows ``[first, stop)`` that each series has in a split."""
        first, stop = self.timelines.span(split)
        if self.tick is None:
            return first, stop
        first_row = bisect(self.tick, self.edges[:-1], self.edges[1:], first[self.series.timeline])
        stop_row = bisect(self.tick, self.edges[:-1], self.edges[1:], stop[self.series.timeline])
        return first_row, stop_row
