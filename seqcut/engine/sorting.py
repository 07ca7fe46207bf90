"""Stable sorting and distinct values, for columns of any length."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, changes, offsets, owner, spans
from seqcut.engine import passes
from seqcut.engine.blocks import length, opens, row_blocks, rows_of, with_previous
from seqcut.engine.lazy import Parts
from seqcut.engine.passes import computed, total

LARGEST_LOOKUP = 1 << 24


class Numbering:
    """``found`` holds the distinct ``values`` of some blocks, sorted. All lie from 0 to below ``bound``."""

    def __init__(self, values: Callable[[slice], Array], slices: Sequence[slice], bound: int) -> None:
        def used(block: slice) -> Array:
            marks = np.zeros(bound, bool)
            marks[values(block)] = True
            return np.packbits(marks)

        self._table = None
        if bound > LARGEST_LOOKUP:
            self.found = distinct({"value": computed(values, slices)})["value"][:]
            return
        self.found = np.flatnonzero(np.unpackbits(total(used, slices, np.bitwise_or)))
        self._table = np.full(bound, -1, np.int32)
        self._table[self.found] = np.arange(len(self.found))

    def __call__(self, values: Array) -> Array:
        """Return the place of each among those found, or -1."""
        if self._table is not None:
            return self._table.take(values)
        places = np.searchsorted(self.found, values).astype(np.int32)
        return np.where(self.found.take(places, mode="clip") == values, places, -1)


SORT_ROWS, SORT_BYTES = 1 << 20, 1 << 26  # of one piece
_MOST_PIECES, _SAMPLES_PER_BUCKET = 2048, 32
# On average. Workers would fetch far more than they need for short ones.
_SHORTEST_STRETCH, _SHORTEST_FETCHED = 32, 1 << 16


def _in_order(keys: Sequence[Array]) -> bool:
    falls = np.zeros(max(len(keys[0]) - 1, 0), bool)
    for key in reversed(keys):
        falls = (key[1:] < key[:-1]) | (falls & (key[1:] == key[:-1]))
    return not falls.any()


def _order(keys: Sequence[Array]) -> Array:
    """Return a stable order by one or two keys. Series that are interleaved but each in order need only the first."""
    first = keys[0]
    if len(keys) == 1 or first.min() == first.max():
        return np.argsort(keys[-1], kind="stable")
    # NumPy sorts 16-bit keys by radix.
    small = first.astype(np.uint16) if first.max() < 1 << 16 else first
    order = np.argsort(small, kind="stable")
    neighbours = (order[with_previous(block)] for block in blocks(len(order)))
    if all(_in_order([key[rows] for key in keys]) for rows in neighbours):
        return order
    order = np.argsort(keys[1], kind="stable")
    return order[np.argsort(small[order], kind="stable")]


def _sorted(keys: Sequence[str], table: Arrays) -> Arrays:
    return rows_of(table, _order([table[key] for key in keys]))


def sort(table: Arrays, keys: Sequence[str]) -> Arrays:
    """Return the table in stable order; the same object if it is in order already."""
    count, columns = length(table), [table[key] for key in keys]
    if not passes.first(lambda block: not _in_order([c[with_previous(block)] for c in columns]) or None, blocks(count)):
        return table
    if (stretches := _stretches_in_order(columns)) is not None:
        firsts, edges = stretches[0], offsets(stretches[1])
        return passes.gathered(partial(_reordered, table, edges, firsts - edges[:-1]), row_blocks(table))
    row_bytes = sum(column.dtype.itemsize * int(np.prod(column.shape[1:])) for column in table.values())
    pieces = spans(count, max(min(SORT_ROWS, SORT_BYTES // row_bytes), -(-count // _MOST_PIECES)))
    if len(pieces) == 1:
        return passes.gathered(lambda piece: _sorted(keys, rows_of(table, piece)), pieces)
    divide = partial(_divided, table, keys, _splitters(columns, len(pieces)))
    return passes.exchanged(divide, pieces, partial(_sorted, keys), len(pieces))


def _stretches_in_order(keys: Sequence[Array]) -> tuple[Array, Array] | None:
    """Return the first rows and sizes of long sorted stretches, such as stacked series, that need only change
    places.
    """

    def breaks(block: slice) -> Array:
        *others, last = (key[with_previous(block)] for key in keys)
        found = last[1:] < last[:-1]
        for key in others or [last]:
            found |= key[1:] != key[:-1]
        return found

    count = len(keys[0])
    if passes.count(breaks, blocks(count)) > count // (
        _SHORTEST_FETCHED if isinstance(keys[0], Parts) else _SHORTEST_STRETCH
    ):
        return None
    found = passes.each(lambda block: max(block.start, 1) + np.flatnonzero(breaks(block)), blocks(count))
    firsts = np.concatenate([[0], *found])
    sizes = np.diff(firsts, append=count)
    order = np.lexsort([key[firsts] for key in reversed(keys)])
    firsts, sizes = firsts[order], sizes[order]
    # Position comes last among the keys, which keeps the sort stable.
    ends = np.stack([firsts, firsts + sizes - 1], axis=1).reshape(-1)
    if _in_order([*(key[ends] for key in keys), ends]):
        return (firsts, sizes)
    return None


def _reordered(table: Arrays, edges: Array, moves: Array, block: slice) -> Arrays:
    low, high = owner(edges, np.array([block.start, block.stop - 1]))
    counts = np.diff(edges[low : high + 2].clip(block.start, block.stop))
    return rows_of(table, np.arange(block.start, block.stop) + moves[low : high + 1].repeat(counts))


def _splitters(keys: Sequence[Array], buckets: int) -> list[Array]:
    """Return the keys and the position of the rows with which buckets of about equal size begin."""
    # Drawn at random, since evenly spaced rows may all be of one series. The sorted result does not depend on them.
    rows = np.random.default_rng(0).integers(0, len(keys[0]), _SAMPLES_PER_BUCKET * buckets)
    sample = [*(key[rows] for key in keys), rows]
    chosen = np.lexsort(sample[::-1])[_SAMPLES_PER_BUCKET::_SAMPLES_PER_BUCKET]
    return [column[chosen] for column in sample]


def _divided(table: Arrays, keys: Sequence[str], splitters: list[Array], piece: slice) -> tuple[Arrays, Array]:
    """Return a piece in order, and where the splitters fall in it."""
    table = rows_of(table, piece)
    order = _order([table[key] for key in keys])
    table = rows_of(table, order)
    low, high = np.zeros(len(splitters[0]), np.int64), np.full(len(splitters[0]), len(order))
    while (unsettled := low < high).any():
        middle = np.minimum((low + high) // 2, len(order) - 1)
        # Position breaks ties, which keeps the buckets small when keys repeat.
        before = piece.start + order[middle] < splitters[-1]
        for key, splitter in zip(reversed(keys), reversed(splitters[:-1]), strict=True):
            before = (table[key][middle] < splitter) | (before & (table[key][middle] == splitter))
        low, high = np.where(unsettled & before, middle + 1, low), np.where(unsettled & ~before, middle, high)
    return table, np.concatenate([[0], low, [len(order)]])


def distinct(table: Arrays) -> Arrays:
    """Return the distinct rows of one or two columns, sorted."""

    def unique(rows: slice) -> Arrays:
        block = rows_of(table, rows)
        if len(block) == 1:
            # The stable sort merges stretches that are in order already, as the times of stacked series are.
            block = {name: np.sort(column, kind="stable") for name, column in block.items()}
        else:
            block = _sorted(list(block), block)
        return rows_of(block, changes(*block.values()))

    fewer = sort(passes.gathered(unique, row_blocks(table)), list(table))
    return passes.gathered(
        lambda block: rows_of(rows_of(fewer, block), opens(block, *fewer.values())), row_blocks(fewer)
    )
