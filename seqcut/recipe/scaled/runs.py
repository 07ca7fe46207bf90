"""Finding the runs: the stretches of a series that have no gap and no unusable row."""

import numpy as np

from seqcut.arrays import Array, stretch_of
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.index import Runs
from seqcut.table.rows import LongTable


def find_runs(rows: LongTable, borders: SplitBorders, usable: Array | None) -> Runs:
    """Return all runs, however short. Gaps break a run, and so do rows that are not ``usable``.

    ``usable`` is a mask of the rows, or None if every row is usable.
    """
    tick = borders.tick

    def beginning_in(block: slice) -> tuple[Array, Array]:
        """Return the rows of a block at which a stretch begins, and whether each of those stretches is usable."""
        starts = _starts(rows, tick, usable, block)
        if usable is None:
            return starts, np.ones(len(starts), bool)
        return starts, usable[block][starts - block.start]

    starts, kept = map(np.concatenate, zip(*passes.each(beginning_in, rows.narrow_blocks()), strict=True))
    firsts = starts[kept]
    sizes = np.diff(starts, append=len(rows))[kept]
    return Runs(stretch_of(borders.edges, firsts), firsts, sizes, firsts if tick is None else tick[firsts])


def runs_reaching_the_end(runs: Runs, borders: SplitBorders) -> Runs:
    """Return the runs that end where their timeline ends. Only these can hold a window that forecasts beyond it."""
    timeline_stops = borders.timelines.stop[borders.series.timeline[runs.series]]
    return runs.where(runs.first_tick + runs.rows == timeline_stops)


def _starts(long_table: LongTable, tick: Array | None, usable: Array | None, block: slice) -> Array:
    """Return the rows of the block at which a run, or a stretch of unusable rows, begins."""
    assert long_table.opens is not None
    rows = with_previous(block)
    skip = int(block.start == 0)  # Row 0 has no previous row to compare with.
    opens = long_table.opens[block].copy()
    if tick is not None:  # A series also breaks where it lacks a time that another member of its group has.
        opens[skip:] |= np.diff(tick[rows]) != 1
    if usable is not None:
        opens[skip:] |= np.diff(usable[rows])
    return block.start + np.flatnonzero(opens)
