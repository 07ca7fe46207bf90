"""``check``: a reading that stands still, in a series that otherwise moves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, offsets, owner
from seqcut.inspection.check.faults import FEWEST_ROWS, Finding, extremes
from seqcut.load.columns import StoredColumn
from seqcut.messages.wording import quote

_SHORTEST_STUCK, _SHORTEST_NOTED = 12, 4


class _Frozen(NamedTuple):
    """For each series that has frozen stretches, the one of middling length."""

    series: Array
    first: Array
    size: Array
    stretches: Array  # of the series' frozen stretches
    rows: Array  # in all of those
    longest: Array  # the first row of the longest of those
    second: Array  # and of the next, where there is one
    usual: Array  # the longest stretch of one value among the series' other rows


def _repeats(column: StoredColumn) -> tuple[Array, Array, Array]:
    """Return the first rows and the sizes of the longer stretches of one value, and how often each series changes."""
    firsts, sizes, moves, begun = [], [], np.zeros(len(column.dataset.firsts)), 0
    last = np.full(1, np.nan)
    for block in column.blocks():
        opens = block.cells != np.concatenate([last.astype(block.cells.dtype), block.cells[:-1]])
        opens[block.edges[column.dataset.firsts[block.series] >= block.first]] = True
        moves[block.series] += block.reduced(np.add, opens & ~np.isnan(block.cells))
        starts = np.append(begun, block.first + np.flatnonzero(opens))
        size, begun, last, end = np.diff(starts), starts[-1], block.cells[-1:], block.first + len(block.cells)
        firsts.append(starts[:-1][size >= _SHORTEST_NOTED])
        sizes.append(size[size >= _SHORTEST_NOTED])
    return np.concatenate([*firsts, [begun]]), np.concatenate([*sizes, [end - begun]]), moves


def _frozen(column: StoredColumn, lengths: Array) -> _Frozen:
    """Return the stretches that stand out: one that is three times the next longest, or a few that are twice it."""
    first, size, moves = _repeats(column)
    series = owner(column.dataset.firsts, first)
    order = np.lexsort([-size, series])
    first, size, series = first[order], size[order], series[order]
    opens = changes(series)
    longest = np.flatnonzero(opens)[np.cumsum(opens) - 1]
    count, before = np.arange(len(size)) - longest + 1, offsets(size)
    rows = before[1:] - before[longest]
    usual = np.where(np.roll(opens, -1), 0, np.roll(size, -1)).clip(_SHORTEST_NOTED)

    alone = (count == 1) & (size >= 3 * usual)
    # What recurs in much of a series is its nature, as night is for sunshine.
    recurring = (count > 1) & (size >= np.where(count > 2, 2, 3) * usual) & (20 * rows <= lengths[series])
    moving = moves[series] >= np.maximum(0.3 * (lengths[series] - rows), FEWEST_ROWS)
    (ends,) = ((alone | recurring) & moving & (size >= _SHORTEST_STUCK)).nonzero()
    ends = ends[np.roll(changes(series[ends]), -1)]
    middle, second = (longest[ends] + ends) // 2, np.minimum(longest[ends] + 1, ends)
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


def _harmless(column: StoredColumn, found: _Frozen, value: Array, lengths: Array) -> Array:
    """Return which of the stretches have an ordinary cause."""
    # A gauge may well rest at its ceiling for a while, as humidity does at 100.
    at_ceiling = column.cells(found.first) == extremes(column)[1][found.series]
    harmless = at_ceiling & (found.size < 10 * found.usual)
    if not (value == 0).any():
        return harmless
    # Nothing sold before a launch or after the end, or for a while among other zeros, is no fault.
    zeros = np.zeros(len(lengths))
    for block in column.blocks():
        zeros[block.series] += block.reduced(np.add, block.cells == 0)
    within = found.first - column.dataset.firsts[found.series]
    at_an_end = (within == 0) | (within + found.size == lengths[found.series])
    often = 100 * (zeros[found.series] - found.size) > lengths[found.series]
    only_zeros = (value == 0) & (column.cells(found.longest) == 0) & (column.cells(found.second) == 0)
    return harmless | (only_zeros & (at_an_end | often))


def stuck(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding for the column's worst series, if any has frozen stretches."""
    dataset = column.dataset
    lengths = np.diff(dataset.firsts, append=len(dataset.rows["time"]))
    found = _frozen(column, lengths)
    if not len(found.first):
        return
    value = column.cells(found.first)
    size = np.where(_harmless(column, found, value, lengths), 0, found.size)
    if not size.any():
        return
    worst = int(size.argmax())
    message = (
        f"{quote(column.name)} stays at {value[worst]:.6g} for {size[worst]:,} rows from "
        f"{dataset.at(found.first[worst])}, "
    )
    if found.stretches[worst] > 1:
        message += f"stands still {found.stretches[worst]:,} times for {found.rows[worst]:,} rows in all, "
    message += f"and elsewhere for at most {found.usual[worst]:,}"
    if more := np.count_nonzero(size) - 1:
        message += f"; so do {more:,} more series"
    hint = "blank those cells if the sensor was frozen, or leave the column out with --exclude"
    yield Finding("stuck", column.name, dataset.split_of(found.first[worst]), message, hint)
