"""Which windows may be used: stretches of allowed starts."""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.recipe.index import Index
from seqcut.windows.design import WindowDesign


class Stretches(NamedTuple):
    """Ranges of ticks at which a window may start, in order. Each field is ``(stretches,)``."""

    first: Array
    size: Array

    @property
    def windows(self) -> int:
        return int(self.size.sum())


def by_run(index: Index, design: WindowDesign, split: str) -> tuple[Array, Array]:
    """Return, for each run, the starts ``[first, stop)`` of the windows that fit the run and belong to the split."""
    runs = index.runs
    split_first, split_stop = (edge[index.series.timeline[runs.series]] for edge in index.timelines.span(split))
    if split != "train":
        split_first = split_first + design.embargo
    first = runs.first_tick - design.window.padding
    if split == "train":
        first = np.where(runs.first_tick < split_first, split_first, first)
    elif design.predict:
        # Inputs may reach back into the previous split; forecast rows may not.
        first = np.maximum(first, design.window.start_with_first_forecast(split_first))
    elif design.reaches_back:
        first = np.maximum(first, design.window.start_with_stop(split_first))
    else:
        first = np.where(runs.first_tick < split_first, split_first, first)
    last = design.window.start_with_stop(np.minimum(runs.first_tick + runs.rows, split_stop))
    return first, last + 1


def within_runs(index: Index, design: WindowDesign, split: str) -> Stretches:
    """Return every start from which a window stays in its run and belongs to the split."""
    first, stop = by_run(index, design, split)
    timeline = index.series.timeline[index.runs.series]
    fits = first < stop
    if design.has_series_axis:  # All series have the same runs, so the first stands for the panel.
        fits &= timeline == 0
    first, stop = first[fits], stop[fits]
    if design.has_members and len(first):
        first, stop = _union(first, stop, timeline[fits])
    return Stretches(first, stop - first)


def _union(first: Array, stop: Array, timeline: Array) -> tuple[Array, Array]:
    """Merge overlapping ranges of starts, since a group has a sample wherever any of its members has a window."""
    order = np.argsort(first, kind="stable")
    first = first[order]
    reach = np.maximum.accumulate(stop[order])
    opens = changes(timeline[order])
    opens[1:] |= first[1:] > reach[:-1]
    return first[opens], reach[np.roll(opens, -1)]


def distinct_windows(*stretches: Stretches) -> int:
    """Return how many windows lie in at least one of several sets of stretches."""
    first, size = map(np.concatenate, zip(*stretches, strict=True))
    if not len(first):
        return 0
    first, stop = _union(first, first + size, np.zeros_like(first))
    return int((stop - first).sum())
