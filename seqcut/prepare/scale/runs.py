"""Finding the runs: the stretches of a series with no gap and no unusable row."""

import numpy as np

from seqcut.core.arrays import Array, owner
from seqcut.core.index import Runs
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, with_previous


def find(table: LongTable, placed: SplitBorders, usable: Array | None) -> Runs:
    """Return the runs, however short, as they are broken by gaps and by rows that are not ``usable`` (N,)."""
    tick = placed.tick

    def beginning_in(block: slice) -> tuple[Array, Array]:
        starts = _starts(table, tick, usable, block)
        return starts, np.ones(len(starts), bool) if usable is None else usable[block][starts - block.start]

    starts, kept = map(np.concatenate, zip(*passes.each(beginning_in, table.narrow_blocks()), strict=True))
    firsts, sizes = starts[kept], np.diff(starts, append=len(table))[kept]
    return Runs(owner(placed.edges, firsts), firsts, sizes, firsts if tick is None else tick[firsts])


def _starts(table: LongTable, tick: Array | None, usable: Array | None, block: slice) -> Array:
    """Return the rows of the block at which a run, or a stretch of unusable rows, begins."""
    assert table.opens is not None
    rows, skip = with_previous(block), int(block.start == 0)
    opens = table.opens[block].copy()
    if tick is not None:  # Another member has a row here that this one lacks.
        opens[skip:] |= np.diff(tick[rows]) != 1
    if usable is not None:
        opens[skip:] |= np.diff(usable[rows])
    return block.start + np.flatnonzero(opens)
