"""Tables of any size: a dict of arrays with one row each per row, in memory if small and mapped if not.

Every pass over a table goes block by block, so that no array of its full length is ever held in memory.
"""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, Arrays, blocks, changes, spans
from seqcut.core.errors import refusing_os_errors
from seqcut.store.npy import raw

Table = Arrays

SPILL_BYTES = 1 << 24
SORT_ROWS, SORT_BYTES = 1 << 23, 1 << 29


def length(table: Table) -> int:
    return len(next(iter(table.values())))


def row_blocks(table: Table) -> Iterator[slice]:
    return blocks(length(table), table["values"].shape[1] if "values" in table else 1)


def rows_of(table: Table, rows: slice | Array) -> Table:
    if isinstance(rows, slice) or rows.dtype == bool:
        return {name: column[rows] for name, column in table.items()}
    return {name: column.take(rows, axis=0) for name, column in table.items()}


class _Spool:
    """One column, appended to in memory at first and then in a file that has no name, so none is left."""

    def __init__(self, files: ExitStack) -> None:
        self._files = files
        self._parts: list[Array] = []
        self._bytes = 0
        self._file: Any = None

    def append(self, part: Array) -> None:
        self._parts.append(part)
        self._bytes += part.nbytes
        self._like = part[:0].copy()
        if self._bytes > SPILL_BYTES:
            hint = "set TMPDIR to a folder on a disk with room for about three times the input"
            with refusing_os_errors(f"write scratch files in {tempfile.gettempdir()}", hint):
                self._file = self._file or self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._file.writelines(map(raw, self._parts))
                self._file.flush()
            self._parts.clear()

    def finish(self) -> Array:
        if self._file is None:
            return np.concatenate(self._parts)
        flat = np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._like.dtype)
        return flat.reshape(-1, *self._like.shape[1:])


def collect(parts: Iterable[Table]) -> Table:
    """Blocks of rows as one writable table."""
    spools: dict[str, _Spool] = {}
    with ExitStack() as files:
        for part in parts:
            for name, column in part.items():
                spools.setdefault(name, _Spool(files)).append(column)
        return {name: spool.finish() for name, spool in spools.items()}


def column_of(parts: Iterable[Array]) -> Array:
    return collect({"column": part} for part in parts)["column"]


def with_previous(part: slice) -> slice:
    """The block and the row before it, for comparing neighbours."""
    return slice(max(part.start - 1, 0), part.stop)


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


def _sorted_blocks(table: Table, keys: Sequence[str]) -> Iterator[Table]:
    order = _order([table[key] for key in keys])
    return (rows_of(table, order[part]) for part in row_blocks(table))


def sort(table: Table, keys: Sequence[str]) -> Table:
    """The table in stable order; the same object if it is in order already."""
    count = length(table)
    if all(_in_order([table[key][with_previous(part)] for key in keys]) for part in blocks(count)):
        return table
    size = max(1, min(SORT_ROWS, SORT_BYTES // sum(column[:1].nbytes for column in table.values())))
    pieces = list(spans(count, size))
    table = collect(block for piece in pieces for block in _sorted_blocks(rows_of(table, piece), keys))
    return collect(_merged(table, keys, pieces, max(1, size // 4))) if len(pieces) > 1 else table


def _merged(table: Table, keys: Sequence[str], pieces: list[slice], size: int) -> Iterator[Table]:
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


def distinct(table: Table) -> Table:
    """The distinct rows of one or two columns, sorted."""

    def unique(part: Table) -> Table:
        part = {n: np.sort(c) for n, c in part.items()} if len(part) == 1 else rows_of(part, _order([*part.values()]))
        return rows_of(part, changes(*part.values()))

    table = sort(collect(unique(rows_of(table, part)) for part in row_blocks(table)), list(table))
    return collect(rows_of(rows_of(table, part), opens(table, list(table), part)) for part in row_blocks(table))


def opens(table: Table, keys: Sequence[str], part: slice) -> Array:
    """Which rows of the block differ from the row before in some key."""
    return changes(*(table[key][with_previous(part)] for key in keys))[part.start - part.stop :]
