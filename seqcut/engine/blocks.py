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
    """Return slices that divide the rows into blocks. The wider the column ``values``, the fewer rows a block has."""
    width = columns["values"].shape[1] if "values" in columns else 1
    return blocks(length(columns), width)


def rows_of(columns: Arrays, rows: RowSelector) -> Arrays:
    """Return the same rows of every column."""
    if isinstance(rows, slice) or rows.dtype == bool:
        return {name: column[rows] for name, column in columns.items()}
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def with_previous(block: slice) -> slice:
    """Return the block and the row before it, for comparing neighbours."""
    return slice(max(block.start - 1, 0), block.stop)


def opens(block: slice, *columns: Array) -> Array:
    """Return a mask of the block's rows that differ from the previous row in any column. Row 0 always counts."""
    return changes(*(column[with_previous(block)] for column in columns))[block.start - block.stop :]


def numbers(block: slice) -> Array:
    """Return the numbers of the block's rows."""
    return np.arange(block.start, block.stop)


def rows_before(values: Array, edges: Array, wanted: Sequence[int]) -> Array:
    """Count, in each stretch of ``values``, the values that are less than each of the ``wanted`` ones.

    Stretch ``i`` is ``values[edges[i] : edges[i + 1]]``, and must be sorted. The result has the shape
    ``(stretches, len(wanted))``.
    """

    def count_in_block(block: slice) -> tuple[int, Array]:
        """Return the first stretch that overlaps the block, and the counts of all stretches that overlap it."""
        first = np.searchsorted(edges[1:], block.start, side="right")
        stop = np.searchsorted(edges[:-1], block.stop)
        edges_in_block = edges[first : stop + 1].clip(block.start, block.stop) - block.start
        low = edges_in_block[:-1, None].repeat(len(wanted), axis=1)
        high = edges_in_block[1:, None].repeat(len(wanted), axis=1)
        return int(first), bisect(values[block], low, high, np.array(wanted, np.int64)) - low

    totals = np.zeros((len(edges) - 1, len(wanted)), np.int64)
    for first, counts in each(count_in_block, blocks(len(values))):
        totals[first : first + len(counts)] += counts
    return totals
