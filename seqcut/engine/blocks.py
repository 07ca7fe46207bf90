"""Walking through columns a block of rows at a time."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, changes
from seqcut.engine.passes import each

RowSelector = slice | Array


def length(columns: Arrays) -> int:
    """Return the number of rows."""
    return len(next(iter(columns.values())))


def row_blocks(columns: Arrays) -> Sequence[slice]:
    """Return slices that suit the width of ``values``, if there is such a column."""
    return blocks(length(columns), columns["values"].shape[1] if "values" in columns else 1)


def rows_of(columns: Arrays, rows: RowSelector) -> Arrays:
    """Return the same rows of every column."""
    if isinstance(rows, slice) or rows.dtype == bool:
        return {name: column[rows] for name, column in columns.items()}
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def with_previous(block: slice) -> slice:
    """Return the block and the row before it, for comparing neighbours."""
    return slice(max(block.start - 1, 0), block.stop)


def opens(block: slice, *columns: Array) -> Array:
    """Return which rows of the block differ from the row before in some column."""
    return changes(*(column[with_previous(block)] for column in columns))[block.start - block.stop :]


def numbers(block: slice) -> Array:
    """Return the numbers of the block's rows."""
    return np.arange(block.start, block.stop)


def rows_before(values: Array, edges: Array, wanted: Sequence[int]) -> Array:
    """Return how many values of each sorted stretch between ``edges`` are less than each of these: ``(stretches,
    wanted)``.
    """

    def within(block: slice) -> tuple[int, Array]:
        first, stop = np.searchsorted(edges[1:], block.start, side="right"), np.searchsorted(edges[:-1], block.stop)
        own = edges[first : stop + 1].clip(block.start, block.stop) - block.start
        low, high = (edge[:, None].repeat(len(wanted), axis=1) for edge in (own[:-1], own[1:]))
        return int(first), bisect(values[block], low, high, np.array(wanted, np.int64)) - low

    found = np.zeros((len(edges) - 1, len(wanted)), np.int64)
    for first, counts in each(within, blocks(len(values))):
        found[first : first + len(counts)] += counts
    return found
