"""Reading the stored table: the cleaned rows in original units, in Arrow files that are mapped."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, grouped, offsets, spans
from seqcut.arrow import to_numpy, whole
from seqcut.files.maps import Buffer
from seqcut.files.names import TABLE, VERSIONS, header
from seqcut.store.manifest import Parted
from seqcut.store.rows import StoredRows
from seqcut.table.versions import Versions
from seqcut.time.step import COUNT

Rows = slice | Array


class _File:
    """One Arrow file. All its batches but the last are equally long."""

    def __init__(self, data: Buffer) -> None:
        reader = pa.ipc.open_file(pa.py_buffer(data))
        self.batches = [reader.get_batch(number) for number in range(reader.num_record_batches)]

    def cells(self, names: Sequence[str], rows: Rows) -> Array:
        """Return some rows of some columns, as numbers."""

        def read_batch(number: int, within: Rows) -> Array:
            count = within.stop - within.start if isinstance(within, slice) else len(within)
            result = np.empty((count, len(names)))
            for place, name in enumerate(names):
                result[:, place] = _numbers(self.batches[number][name])[within]
            return result

        return _gathered(read_batch, rows, len(self.batches[0]), len(names))

    def columns(self, names: Sequence[str], rows: slice) -> Array:
        """Return some rows that lie in one batch, as (columns, rows). The columns must all hold floats."""
        number, first = divmod(rows.start, len(self.batches[0]))
        batch = self.batches[number].slice(first, rows.stop - rows.start).select(names)
        return batch.to_tensor(row_major=False).to_numpy().T


def _gathered(read: Callable[[int, Rows], Array], rows: Rows, size: int, width: int, dtype: type = np.float64) -> Array:
    """Return ``rows`` of a table that is stored in numbered chunks of ``size`` rows, as (rows, width).

    ``read(number, rows)`` returns rows of one chunk, counted from that chunk's start. It is called once for each chunk
    that is needed.
    """
    if isinstance(rows, slice):
        pieces = [
            read(first // size, slice(max(rows.start - first, 0), min(rows.stop - first, size)))
            for first in range(rows.start - rows.start % size, rows.stop, size)
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty((0, width), dtype), *pieces])
    numbers = rows // size
    if len(rows) and numbers.min() == numbers.max():
        return read(int(numbers[0]), rows - numbers[0] * size)
    result: Array = np.empty((len(rows), width), dtype)
    small_type = np.min_scalar_type(numbers.max(initial=0))
    for number, places in grouped(numbers.astype(small_type)):  # Small numbers are quicker to sort.
        result[places] = read(number, rows[places] - number * size)
    return result


def _numbers(column: Any) -> Array:
    """Return a column of the table as numbers. Words are their codes, and what is missing is NaN."""
    if not pa.types.is_dictionary(column.type):
        return to_numpy(column)
    codes = to_numpy(column.indices, -1)
    return np.where(codes < 0, np.nan, codes)


class StoredTable:
    """The table of one dataset. Its files are opened when they are first read."""

    def __init__(self, stored: StoredRows, parts: Parted | None, rows: int) -> None:
        self._rows = stored
        self._count = rows
        self._part_rows = parts.rows if parts else self._count
        self._files: dict[int, _File] = {}

    def _file(self, number: int) -> _File:
        if number not in self._files:
            self._files[number] = _File(self._rows.loaded(self._rows.arrow_files[TABLE][number]))
        return self._files[number]

    @property
    def names(self) -> list[str]:
        """The names of the table's columns, as they are written in its files."""
        return self._file(0).batches[0].schema.names

    def cells(self, names: Sequence[str], rows: Rows) -> Array:
        """Return some rows of some columns as float64 (rows, columns). ``names`` are as written in the files."""
        return _gathered(
            lambda number, within: self._file(number).cells(names, within), rows, self._part_rows, len(names)
        )

    def batch_rows(self) -> Sequence[slice]:
        """Return the rows of each batch, for a table that is not divided into parts."""
        return spans(self._count, len(self._file(0).batches[0]))

    def columns(self, names: Sequence[str], rows: Rows) -> Array:
        """Return what ``cells`` does, but as (columns, rows). A slice has to lie within one of the ``batch_rows``."""
        return self._file(0).columns(names, rows) if isinstance(rows, slice) else self.cells(names, rows).T

    def times(self, rows: Rows) -> Array:
        """Return the instants of some rows, in microseconds, for a table that is not divided into parts."""
        batches = self._file(0).batches

        def read_batch(number: int, within: Rows) -> Array:
            return to_numpy(batches[number]["time"])[within, None]

        return _gathered(read_batch, rows, len(batches[0]), 1, np.int64)[:, 0]

    def length(self, name: str) -> int:
        """Return the number of rows in the table if ``name`` is ``TABLE``, and otherwise in the file of versions."""
        return self._count if name == TABLE else len(self._versions)

    def batch(self, name: str, rows: slice) -> Any:
        """Return some rows of the table, or of its versions, as one batch of Arrow columns."""
        if name == VERSIONS:
            return self._versions[rows].combine_chunks().to_batches()[0]
        first, last = rows.start // self._part_rows, (rows.stop - 1) // self._part_rows
        table = pa.Table.from_batches(
            [each for number in range(first, last + 1) for each in self._file(number).batches]
        )
        wanted = table.slice(rows.start - first * self._part_rows, rows.stop - rows.start)
        return wanted.combine_chunks().to_batches()[0]

    @cached_property
    def _versions(self) -> Any:
        return pa.Table.from_batches(_File(self._rows.loaded(self._rows.arrow_files[VERSIONS][0])).batches)

    def words(self, name: str) -> Any:
        """Return the words that a column's codes stand for, as Arrow strings, or None if the column holds numbers."""
        column = self._file(0).batches[0][header(name)]
        return column.dictionary.cast(pa.string()) if pa.types.is_dictionary(column.type) else None

    @cached_property
    def versions(self) -> dict[str, Versions]:
        """The versions of each column that has any."""
        if VERSIONS not in self._rows.arrow_files:
            return {}
        table = self._versions
        column = whole(table["column"])
        rows, times, values = (to_numpy(table[name]) for name in ("row", "as_of", "value"))
        if times.dtype.kind == "f":  # The time is a counter, not a date.
            times = np.round(times * COUNT).astype(np.int64)
        edges = np.searchsorted(to_numpy(column.indices), np.arange(len(column.dictionary) + 1))
        return {
            name: Versions(offsets(np.bincount(rows[span], minlength=self._count)), times[span], values[span])
            for name, span in zip(column.dictionary.to_pylist(), map(slice, edges, edges[1:]), strict=True)
        }
