"""The table of runs: all that a plan knows about the rows.

Windows are planned on *timelines*. A timeline is one series or, with ``--group``, the distinct timestamps of
one group. Timelines lie end to end, and a *tick* is a position along them; without groups, a tick is a row.
"""

from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array, changes
from seqcut.core.options import SPLITS, Options


@dataclass(frozen=True)
class Index:
    runs: Array  # (runs, 4): series, first row, rows, first tick
    series: Array  # (series, 2): first row, timeline
    timelines: Array  # (timelines, 5): first tick, then the ticks where train, val, test and the timeline end

    @property
    def most_members(self) -> int:
        """The series of the largest group; 1 without groups."""
        return int(np.bincount(self.series[:, 1]).max())

    def span(self, split: str) -> tuple[Array, Array]:
        """The ticks ``[first, stop)`` of a split on every timeline."""
        column = SPLITS.index(split)
        return self.timelines[:, column], self.timelines[:, column + 1]

    def starts(self, split: str, options: Options) -> tuple[Array, Array]:
        """Every start that a window of the split may have, as ranges: their first ticks and their sizes."""
        timeline = self.series[self.runs[:, 0], 1]
        run_first, run_stop = self.runs[:, 3], self.runs[:, 3] + self.runs[:, 2]
        split_first, split_stop = (edge[timeline] for edge in self.span(split))
        if split != "train":
            split_first = split_first + options.embargo
        # Inputs may reach back into the previous split; forecast rows may not.
        first = np.maximum(run_first, split_first - (options.steps if options.predict else 0))
        stop = np.minimum(run_stop, split_stop) - options.length + 1
        fits = first < stop
        first, stop = first[fits], stop[fits]
        if options.group and len(first):
            first, stop = _union(first, stop, timeline[fits])
        return first, stop - first


def _union(first: Array, stop: Array, timeline: Array) -> tuple[Array, Array]:
    """A group has a sample wherever any of its members has a window."""
    order = np.argsort(first, kind="stable")
    first, reach = first[order], np.maximum.accumulate(stop[order])
    opens = changes(timeline[order])
    opens[1:] |= first[1:] > reach[:-1]
    return first[opens], reach[np.roll(opens, -1)]
