"""Stable sorting and distinct values, for columns of any length."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, changes, offsets, spans, stretch_of
from seqcut.engine import passes
from seqcut.engine.blocks import length, opens, row_blocks, rows_of, with_previous
from seqcut.engine.lazy import Parts
from seqcut.engine.passes import computed, total

_LARGEST_LOOKUP_TABLE = 1 << 24

# The most rows and bytes of a piece, which is sorted in memory. Pieces grow beyond these rather than become too many.
SORT_ROWS = 1 << 20
SORT_BYTES = 1 << 26
_MOST_PIECES = 2048
_SAMPLES_PER_BUCKET = 32
_MOST_PIECES_SORTED_AS_ONE = 4  # Up to here it is quicker to sort the keys alone, and to move each row once.

# Sorted stretches are moved whole only if they have this many rows on average. The limit is higher for columns in
# parts, since a cluster's workers would fetch far more than they need for short stretches.
_SHORTEST_STRETCH = 32
_SHORTEST_FETCHED_STRETCH = 1 << 16


class Numbering:
    """Numbers the distinct integers of a column 0, 1, 2, ... in ascending order. ``found`` lists those integers."""

    def __init__(self, values: Callable[[slice], Array], slices: Sequence[slice], bound: int) -> None:
        """``values`` returns the integers of each of the blocks in ``slices``. All must lie in ``[0, bound)``."""

        def bitmap_of_block(block: slice) -> Array:
            is_used = np.zeros(bound, bool)
            is_used[values(block)] = True
            return np.packbits(is_used)

        self._table = None
        if bound > _LARGEST_LOOKUP_TABLE:
            self.found = distinct({"value": computed(values, slices)})["value"][:]
            return
        self.found = np.flatnonzero(np.unpackbits(total(bitmap_of_block, slices, np.bitwise_or)))
        self._table = np.full(bound, -1, np.int32)
        self._table[self.found] = np.arange(len(self.found))

    def __call__(self, values: Array) -> Array:
        """Return the index of each value in ``found``, or -1 for a value that is not there."""
        if self._table is not None:
            return self._table.take(values)
        places = np.searchsorted(self.found, values).astype(np.int32)
        return np.where(self.found.take(places, mode="clip") == values, places, -1)


def _is_sorted(keys: Sequence[Array]) -> bool:
    """Return whether the rows are in ascending order by the keys, of which the first is the most significant."""
    falls = np.zeros(max(len(keys[0]) - 1, 0), bool)
    for key in reversed(keys):
        falls = (key[1:] < key[:-1]) | (falls & (key[1:] == key[:-1]))
    return not falls.any()


def _stable_order(keys: Sequence[Array]) -> Array:
    """Return the row numbers in stable order by one or two keys."""
    first = keys[0]
    if len(keys) == 1 or first.min() == first.max():
        return np.argsort(keys[-1], kind="stable")
    # NumPy sorts 16-bit keys by radix.
    narrowed = first.astype(np.uint16) if first.max() < 1 << 16 else first
    # Sorting by the first key is enough for series that are interleaved but each in order.
    order = np.argsort(narrowed, kind="stable")
    neighbours = (order[with_previous(block)] for block in blocks(len(order)))
    if all(_is_sorted([key[rows] for key in keys]) for rows in neighbours):
        return order
    order = np.argsort(keys[1], kind="stable")
    return order[np.argsort(narrowed[order], kind="stable")]


def _sort_in_memory(keys: Sequence[str], table: Arrays) -> Arrays:
    return rows_of(table, _stable_order([table[key] for key in keys]))


def sort(table: Arrays, keys: Sequence[str]) -> Arrays:
    """Return the table in stable order by one or two columns. A table that is already in order is returned itself."""
    count = length(table)
    columns = [table[key] for key in keys]

    def true_if_unsorted(block: slice) -> bool | None:
        return None if _is_sorted([column[with_previous(block)] for column in columns]) else True

    if not passes.first(true_if_unsorted, blocks(count)):
        return table
    stretches = _movable_stretches(columns)
    if stretches is not None:
        firsts, sizes = stretches
        edges = offsets(sizes)
        return passes.gathered(partial(_block_of_moved_stretches, table, edges, firsts - edges[:-1]), row_blocks(table))
    pieces = _pieces(table)
    if len(pieces) <= _MOST_PIECES_SORTED_AS_ONE and not any(isinstance(column, Parts) for column in table.values()):
        order = _stable_order(columns)
        return passes.gathered(lambda block: rows_of(table, order[block]), row_blocks(table))
    if len(pieces) == 1:
        return passes.gathered(lambda piece: _sort_in_memory(keys, rows_of(table, piece)), pieces)
    divide = partial(_divide_into_buckets, table, keys, _splitters(columns, len(pieces)))
    return passes.exchanged(divide, pieces, partial(_sort_in_memory, keys), len(pieces))


def _pieces(table: Arrays) -> Sequence[slice]:
    """Return slices that divide the table into pieces, each of which is sorted in memory."""
    count = length(table)
    row_bytes = sum(column.dtype.itemsize * int(np.prod(column.shape[1:])) for column in table.values())
    preferred_rows = min(SORT_ROWS, SORT_BYTES // row_bytes)
    fewest_rows = -(-count // _MOST_PIECES)
    return spans(count, max(preferred_rows, fewest_rows))


def _movable_stretches(keys: Sequence[Array]) -> tuple[Array, Array] | None:
    """Find long sorted stretches, such as stacked series, that only need to change places to sort the table.

    Return the first row and the size of each stretch, in their new order. Return None if the stretches are too short,
    or if their keys overlap.
    """

    def breaks(block: slice) -> Array:
        """Return a mask of the block's rows that begin a new stretch. Row 0 of the table has no entry."""
        *leading, last = (key[with_previous(block)] for key in keys)
        is_break = last[1:] < last[:-1]
        for key in leading or [last]:
            is_break |= key[1:] != key[:-1]
        return is_break

    count = len(keys[0])
    shortest = _SHORTEST_FETCHED_STRETCH if isinstance(keys[0], Parts) else _SHORTEST_STRETCH
    if passes.count(breaks, blocks(count)) > count // shortest:
        return None
    firsts_by_block = passes.each(lambda block: max(block.start, 1) + np.flatnonzero(breaks(block)), blocks(count))
    firsts = np.concatenate([[0], *firsts_by_block])
    sizes = np.diff(firsts, append=count)
    order = np.lexsort([key[firsts] for key in reversed(keys)])
    firsts, sizes = firsts[order], sizes[order]
    # Position comes last among the keys, which keeps the sort stable.
    ends = np.stack([firsts, firsts + sizes - 1], axis=1).reshape(-1)
    if _is_sorted([*(key[ends] for key in keys), ends]):
        return (firsts, sizes)
    return None


def _block_of_moved_stretches(table: Arrays, edges: Array, shifts: Array, block: slice) -> Arrays:
    """Return one block of the sorted table.

    ``edges`` says where the stretches lie in the sorted table. A row's new number plus the ``shifts`` entry of its
    stretch is the row's number in ``table``.
    """
    first, last = stretch_of(edges, np.array([block.start, block.stop - 1]))
    counts = np.diff(edges[first : last + 2].clip(block.start, block.stop))
    return rows_of(table, np.arange(block.start, block.stop) + shifts[first : last + 1].repeat(counts))


def _splitters(keys: Sequence[Array], buckets: int) -> list[Array]:
    """Choose the rows at which to divide the sorted table into buckets of about equal size.

    Return an array of those rows' values for each key, followed by an array of their row numbers.
    """
    # Drawn at random, since evenly spaced rows may all be of one series. The sorted result does not depend on them.
    rows = np.random.default_rng(0).integers(0, len(keys[0]), _SAMPLES_PER_BUCKET * buckets)
    sample = [*(key[rows] for key in keys), rows]
    chosen = np.lexsort(sample[::-1])[_SAMPLES_PER_BUCKET::_SAMPLES_PER_BUCKET]
    return [column[chosen] for column in sample]


def _divide_into_buckets(
    table: Arrays, keys: Sequence[str], splitters: list[Array], piece: slice
) -> tuple[Arrays, Array]:
    """Return the sorted rows of one piece, and the edges of the buckets within those rows."""
    table = rows_of(table, piece)
    order = _stable_order([table[key] for key in keys])
    table = rows_of(table, order)
    # A binary search for all splitters at once.
    low = np.zeros(len(splitters[0]), np.int64)
    high = np.full(len(splitters[0]), len(order))
    while (searching := low < high).any():
        middle = np.minimum((low + high) // 2, len(order) - 1)
        # Position breaks ties, which keeps the buckets small when keys repeat.
        before = piece.start + order[middle] < splitters[-1]
        for key, splitter in zip(reversed(keys), reversed(splitters[:-1]), strict=True):
            before = (table[key][middle] < splitter) | (before & (table[key][middle] == splitter))
        low = np.where(searching & before, middle + 1, low)
        high = np.where(searching & ~before, middle, high)
    return table, np.concatenate([[0], low, [len(order)]])


def distinct(table: Arrays) -> Arrays:
    """Return the distinct rows of one or two columns, sorted."""

    def distinct_in_block(rows: slice) -> Arrays:
        block = rows_of(table, rows)
        if len(block) == 1:
            # The stable sort merges stretches that are in order already, as the times of stacked series are.
            block = {name: np.sort(column, kind="stable") for name, column in block.items()}
        else:
            block = _sort_in_memory(list(block), block)
        return rows_of(block, changes(*block.values()))

    # A row may still be repeated here, once for each block that holds it.
    candidates = sort(passes.gathered(distinct_in_block, row_blocks(table)), list(table))

    def without_repeats(block: slice) -> Arrays:
        return rows_of(rows_of(candidates, block), opens(block, *candidates.values()))

    return passes.gathered(without_repeats, row_blocks(candidates))
