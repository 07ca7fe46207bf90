"""Finding the runs: the stretches of a series with no gap and no unusable row."""

from collections.abc import Iterator

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.index import Runs
from seqcut.prepare.place.value import Placed
from seqcut.prepare.table.blocks import Table, with_previous


def unbroken(placed: Placed) -> Runs:
    """The runs as they would be if each timeline were one."""
    timelines = placed.timelines
    series = np.searchsorted(placed.series.timeline, np.arange(len(timelines.first)))
    return Runs(series, placed.edges[series], timelines.stop - timelines.first, timelines.first)


def find(table: Table, placed: Placed, shortest: int, usable: Array | None) -> Runs:
    """The runs of at least ``shortest`` rows, as broken by gaps and by rows that are not ``usable`` (N,)."""
    found, carried = [np.empty((0, 2), np.int64)], np.empty(0, np.int64)
    for firsts in _starts(table, placed.tick, usable):
        firsts = np.concatenate([carried, firsts])
        sizes, carried, firsts = np.diff(firsts), firsts[-1:], firsts[:-1]
        keep = (sizes >= shortest) & (True if usable is None else usable[firsts])
        found.append(np.stack([firsts[keep], sizes[keep]], axis=1))
    firsts, sizes = np.concatenate(found).T
    return Runs(
        table.series[firsts].astype(np.int64), firsts, sizes, firsts if placed.tick is None else placed.tick[firsts]
    )


def _starts(table: Table, tick: Array | None, usable: Array | None) -> Iterator[Array]:
    assert table.opens is not None
    for part in table.narrow_blocks():
        rows, skip = with_previous(part), int(part.start == 0)
        opens = table.opens[part].copy()
        if tick is not None:  # Another member has a row here that this one lacks.
            opens[skip:] |= np.diff(tick[rows]) != 1
        if usable is not None:
            opens[skip:] |= np.diff(usable[rows])
        yield part.start + np.flatnonzero(opens)
    yield np.array([len(table)])
