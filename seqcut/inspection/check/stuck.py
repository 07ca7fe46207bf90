"""Finding stuck readings: stretches of one repeated value in a series that otherwise moves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, offsets, stretch_of
from seqcut.inspection.check.faults import FEWEST_ROWS, Finding, extremes
from seqcut.load.columns import StoredColumn
from seqcut.messages.wording import quote

_SHORTEST_STUCK = 12  # A stretch of fewer rows is never reported.
_SHORTEST_NOTED = 4  # A stretch of fewer rows is not even recorded for comparison.


class _Frozen(NamedTuple):
    """A summary of the frozen stretches. Each array has one entry for each series that has such stretches."""

    series: Array
    first: Array  # the first row of the stretch of median length
    size: Array  # the length of that stretch
    stretches: Array  # the number of frozen stretches
    rows: Array  # the number of rows in all of them
    longest: Array  # the first row of the longest frozen stretch
    second: Array  # the first row of the second longest, or of the longest if there is only one
    usual: Array  # the length of the longest stretch of one value among the series' other rows


def _constant_stretches(column: StoredColumn) -> tuple[Array, Array, Array]:
    """Return the first rows and the lengths of the stretches of one value, and how often each series changes value.

    Stretches shorter than ``_SHORTEST_NOTED`` are left out, except for the last stretch of the column.
    """
    firsts = []
    sizes = []
    moves = np.zeros(len(column.dataset.firsts))
    open_since = 0  # the first row of the stretch that may go on in the next block
    previous_cell = np.full(1, np.nan)
    for block in column.blocks():
        opens = block.cells != np.concatenate([previous_cell.astype(block.cells.dtype), block.cells[:-1]])
        opens[block.edges[column.dataset.firsts[block.series] >= block.first]] = True  # A new series opens a stretch.
        moves[block.series] += block.reduced(np.add, opens & ~np.isnan(block.cells))
        starts = np.append(open_since, block.first + np.flatnonzero(opens))
        size = np.diff(starts)
        firsts.append(starts[:-1][size >= _SHORTEST_NOTED])
        sizes.append(size[size >= _SHORTEST_NOTED])
        open_since = starts[-1]
        previous_cell = block.cells[-1:]
        end = block.first + len(block.cells)
    return np.concatenate([*firsts, [open_since]]), np.concatenate([*sizes, [end - open_since]]), moves


def _find_frozen(column: StoredColumn, lengths: Array) -> _Frozen:
    """Return the stretches that are much longer than the other constant stretches of their series.

    One or two stretches must be three times as long as the next longest, and more than two must be twice as long.
    ``lengths`` gives the number of rows in each series.
    """
    first, size, moves = _constant_stretches(column)
    series = stretch_of(column.dataset.firsts, first)
    # Sort each series' stretches from the longest down. Each then stands for itself and all the longer ones.
    order = np.lexsort([-size, series])
    first, size, series = first[order], size[order], series[order]
    opens = changes(series)
    longest = np.flatnonzero(opens)[np.cumsum(opens) - 1]
    count = np.arange(len(size)) - longest + 1
    before = offsets(size)
    rows = before[1:] - before[longest]
    usual = np.where(np.roll(opens, -1), 0, np.roll(size, -1)).clip(_SHORTEST_NOTED)

    alone = (count == 1) & (size >= 3 * usual)
    # Stretches that fill much of a series are normal for that series, like the nights in readings of sunshine.
    recurring = (count > 1) & (size >= np.where(count > 2, 2, 3) * usual) & (20 * rows <= lengths[series])
    moving = moves[series] >= np.maximum(0.3 * (lengths[series] - rows), FEWEST_ROWS)
    (ends,) = ((alone | recurring) & moving & (size >= _SHORTEST_STUCK)).nonzero()
    ends = ends[np.roll(changes(series[ends]), -1)]  # the shortest qualifying stretch of each series
    middle = (longest[ends] + ends) // 2
    second = np.minimum(longest[ends] + 1, ends)
    return _Frozen(
        series[ends],
        first[middle],
        size[middle],
        count[ends],
        rows[ends],
        first[longest[ends]],
        first[second],
        usual[ends],
    )


def _harmless(column: StoredColumn, frozen: _Frozen, value: Array, lengths: Array) -> Array:
    """Return which series are frozen for an ordinary reason. ``value`` is the value of each median stretch."""
    # A gauge may well rest at its ceiling for a while, as humidity does at 100.
    at_ceiling = column.cells(frozen.first) == extremes(column)[1][frozen.series]
    harmless = at_ceiling & (frozen.size < 10 * frozen.usual)
    if not (value == 0).any():
        return harmless
    # Zero sales are no fault before a product's launch, after its end, or in a series that is often zero.
    zeros = np.zeros(len(lengths))
    for block in column.blocks():
        zeros[block.series] += block.reduced(np.add, block.cells == 0)
    within = frozen.first - column.dataset.firsts[frozen.series]
    at_an_end = (within == 0) | (within + frozen.size == lengths[frozen.series])
    often = 100 * (zeros[frozen.series] - frozen.size) > lengths[frozen.series]
    only_zeros = (value == 0) & (column.cells(frozen.longest) == 0) & (column.cells(frozen.second) == 0)
    return harmless | (only_zeros & (at_an_end | often))


def stuck(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding for the series with the longest frozen stretches, if any series of the column is stuck."""
    dataset = column.dataset
    lengths = np.diff(dataset.firsts, append=len(dataset.rows["time"]))
    frozen = _find_frozen(column, lengths)
    if not len(frozen.first):
        return
    value = column.cells(frozen.first)
    size = np.where(_harmless(column, frozen, value, lengths), 0, frozen.size)
    if not size.any():
        return
    worst = int(size.argmax())
    message = (
        f"{quote(column.name)} stays at {value[worst]:.6g} for {size[worst]:,} rows from "
        f"{dataset.at(frozen.first[worst])}, "
    )
    if frozen.stretches[worst] > 1:
        message += f"stands still {frozen.stretches[worst]:,} times for {frozen.rows[worst]:,} rows in all, "
    message += f"and elsewhere for at most {frozen.usual[worst]:,}"
    if other_series := np.count_nonzero(size) - 1:
        message += f"; so {'does' if other_series == 1 else 'do'} {other_series:,} more series"
    hint = "blank those cells if the sensor was frozen, or leave the column out with --exclude"
    yield Finding("stuck", column.name, dataset.split_of(frozen.first[worst]), message, hint)
