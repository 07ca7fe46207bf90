"""Finding the runs: the stretches of a series with no gap and no unusable row."""

import numpy as np

from seqcut.core.arrays import Array, owner
from seqcut.core.index import Runs
from seqcut.prepare.place.value import SplitBorders
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, with_previous


def unbroken(placed: SplitBorders) -> Runs:
    """The runs as they would be if each timeline were one."""
    timelines = placed.timelines
    series = np.searchsorted(placed.series.timeline, np.arange(len(timelines.first)))
    return Runs(series, placed.edges[series], timelines.stop - timelines.first, timelines.first)


def find(table: LongTable, placed: SplitBorders, shortest: int, usable: Array | None) -> Runs:
    """The runs of at least ``shortest`` rows, as broken by gaps and by rows that are not ``usable`` (N,)."""
    tick = placed.tick

    def within(block: slice) -> tuple[Array, Array, Array]:
        """The block's first start; and those of its runs that may be long enough, with their ends or else -1."""
        starts = _starts(table, tick, usable, block)
        stops = np.append(starts[1:], -1)[: len(starts)]
        keep = ((stops - starts >= shortest) | (stops < 0)) & (usable is None or usable[block][starts - block.start])
        return starts[:1], starts[keep], stops[keep]

    heads, firsts, stops = map(np.concatenate, zip(*passes.each(within, table.narrow_blocks()), strict=True))
    # The last run of a block ends at the first start of a later one.
    stops[stops < 0] = np.append(heads, len(table))[np.searchsorted(heads, firsts[stops < 0], side="right")]
    long = stops - firsts >= shortest
    firsts, sizes = firsts[long], (stops - firsts)[long]
    return Runs(owner(placed.edges, firsts), firsts, sizes, firsts if tick is None else tick[firsts])


def _starts(table: LongTable, tick: Array | None, usable: Array | None, block: slice) -> Array:
    assert table.opens is not None
    rows, skip = with_previous(block), int(block.start == 0)
    opens = table.opens[block].copy()
    if tick is not None:  # Another member has a row here that this one lacks.
        opens[skip:] |= np.diff(tick[rows]) != 1
    if usable is not None:
        opens[skip:] |= np.diff(usable[rows])
    return block.start + np.flatnonzero(opens)
