"""Stable sorting and distinct rows, for columns of any length."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqcut.core.arrays import Array, Arrays, blocks, changes, offsets, owner, spans
from seqcut.prepare.table.blocks import length, opens, row_blocks, rows_of, with_previous
from seqcut.prepare.table.spill import collect

SORT_ROWS, SORT_BYTES = 1 << 23, 1 << 29
_SHORTEST_STRETCH = 32  # on average


def _in_order(keys: Sequence[Array]) -> bool:
    falls = np.zeros(max(len(keys[0]) - 1, 0), bool)
    for key in reversed(keys):
        falls = (key[1:] < key[:-1]) | (falls & (key[1:] == key[:-1]))
    return not falls.any()


def _order(keys: Sequence[Array]) -> Array:
    """A stable order by one or two keys. Series that are interleaved but each in order need only the first."""
    first = keys[0]
    if len(keys) == 1 or first.min() == first.max():
        return np.argsort(keys[-1], kind="stable")
    # NumPy sorts 16-bit keys by radix.
    small = first.astype(np.uint16) if first.max() < 1 << 16 else first
    order = np.argsort(small, kind="stable")
    neighbours = (order[with_previous(part)] for part in blocks(len(order)))
    if all(_in_order([key[rows] for key in keys]) for rows in neighbours):
        return order
    order = np.argsort(keys[1], kind="stable")
    return order[np.argsort(small[order], kind="stable")]


def _sorted_blocks(table: Arrays, keys: Sequence[str]) -> Iterator[Arrays]:
    order = _order([table[key] for key in keys])
    return (rows_of(table, order[part]) for part in row_blocks(table))


def sort(table: Arrays, keys: Sequence[str]) -> Arrays:
    """The table in stable order; the same object if it is in order already."""
    count = length(table)
    if all(_in_order([table[key][with_previous(part)] for key in keys]) for part in blocks(count)):
        return table
    if (stretches := _stretches_in_order([table[key] for key in keys])) is not None:
        return collect(_reordered(table, *stretches))
    size = max(1, min(SORT_ROWS, SORT_BYTES // sum(column[:1].nbytes for column in table.values())))
    pieces = list(spans(count, size))
    table = collect(block for piece in pieces for block in _sorted_blocks(rows_of(table, piece), keys))
    return collect(_merged(table, keys, pieces, max(1, size // 4))) if len(pieces) > 1 else table


def _stretches_in_order(keys: Sequence[Array]) -> tuple[Array, Array] | None:
    """The first rows and sizes of long sorted stretches, such as stacked series, that need only change places."""
    count, found = len(keys[0]), []
    for part in blocks(count):
        rows = with_previous(part)
        breaks = keys[-1][rows][1:] < keys[-1][rows][:-1]
        for key in keys[:-1] or keys:
            breaks |= key[rows][1:] != key[rows][:-1]
        found.append(rows.start + 1 + np.flatnonzero(breaks))
        if sum(map(len, found)) > count // _SHORTEST_STRETCH:
            return None
    firsts = np.concatenate([[0], *found])
    sizes = np.diff(firsts, append=count)
    order = np.lexsort([key[firsts] for key in reversed(keys)])
    firsts, sizes = firsts[order], sizes[order]
    # Position comes last among the keys, which keeps the sort stable.
    ends = np.stack([firsts, firsts + sizes - 1], axis=1).reshape(-1)
    return (firsts, sizes) if _in_order([*(key[ends] for key in keys), ends]) else None


def _reordered(table: Arrays, firsts: Array, sizes: Array) -> Iterator[Arrays]:
    edges = offsets(sizes)
    moves = firsts - edges[:-1]
    for part in row_blocks(table):
        low, high = owner(edges, np.array([part.start, part.stop - 1]))
        counts = np.diff(edges[low : high + 2].clip(part.start, part.stop))
        yield rows_of(table, np.arange(part.start, part.stop) + moves[low : high + 1].repeat(counts))


def _merged(table: Arrays, keys: Sequence[str], pieces: list[slice], size: int) -> Iterator[Arrays]:
    """Merge sorted pieces a bucket at a time, reading and writing only in order."""
    sample = np.arange(0, length(table), max(1, size // (4 * len(pieces))))
    sample = sample[np.lexsort([table[key][sample] for key in reversed(keys)])]
    splitters = sample[4 * len(pieces) :: 4 * len(pieces)]
    firsts, stops = (np.array([getattr(piece, end) for piece in pieces]) for end in ("start", "stop"))
    done = firsts
    for splitter in (*splitters, None):
        low, high = (stops, stops) if splitter is None else (done, stops)
        while (unsettled := low < high).any():
            middle = np.minimum((low + high) // 2, stops - 1)
            # Position breaks ties, which keeps the sort stable and the buckets small when keys repeat.
            before = middle < splitter
            for column in (table[key] for key in reversed(keys)):
                before = (column[middle] < column[splitter]) | (before & (column[middle] == column[splitter]))
            low, high = (
                np.where(unsettled & before, middle + 1, low),
                np.where(unsettled & ~before, middle, high),
            )
        if (low > done).any():
            parts = [slice(first, stop) for first, stop in zip(done, low, strict=True)]
            bucket = {name: np.concatenate([column[part] for part in parts]) for name, column in table.items()}
            yield from _sorted_blocks(bucket, keys)
        done = low


def distinct(table: Arrays) -> Arrays:
    """The distinct rows of one or two columns, sorted."""

    def unique(part: Arrays) -> Arrays:
        part = {n: np.sort(c) for n, c in part.items()} if len(part) == 1 else rows_of(part, _order([*part.values()]))
        return rows_of(part, changes(*part.values()))

    table = sort(collect(unique(rows_of(table, part)) for part in row_blocks(table)), list(table))
    return collect(rows_of(rows_of(table, part), opens(part, *table.values())) for part in row_blocks(table))
