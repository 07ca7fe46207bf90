"""Columns that a cluster's workers keep in the staging folder. A column has one file for each task that made rows."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, grouped, offsets, stretch_of
from seqcut.engine import passes
from seqcut.engine.lazy import Parts
from seqcut.files.folder import Folder
from seqcut.files.npy import raw
from seqcut.messages.errors import refusing_os_errors

_HINT = "give --out a place that all workers share, with room for the dataset and as much again"
# Each request to an object store is slow to answer, so a request for a block also fetches some bytes before the block
# and many after it. A read of less than ``_NEAR_BYTES`` fetches only what it needs.
_NEAR_BYTES = 1 << 16
_AHEAD_BYTES = 1 << 24


class ScratchFile(NamedTuple):
    """Describes the rows that one task has written. Each column has a file of this ``name``."""

    name: str
    rows: int
    templates: Arrays  # an array with no rows for each column; empty if the task wrote no column


@dataclass(frozen=True)
class ScratchFolder:
    """The subfolder ``prefix`` of the staging folder, which holds the columns that one pass makes."""

    folder: Folder
    prefix: str

    def path(self, column: str, name: str) -> str:
        """Return the path of one of a column's files, within ``folder``."""
        return f"{self.prefix}/{column}/{name}"

    def write(self, name: str, blocks: Iterable[Arrays]) -> ScratchFile:
        """Write the blocks end to end as raw bytes, to a file called ``name`` for each column."""
        files: dict[str, Any] = {}
        templates: Arrays = {}
        rows = 0
        with refusing_os_errors(f"write scratch files in {self.folder.name}", _HINT), ExitStack() as stack:
            for block in blocks:
                for column, cells in block.items():
                    if column not in files:
                        files[column] = stack.enter_context(self.folder.writing(self.path(column, name), lasting=False))
                        templates[column] = cells[:0].copy()
                    files[column].write(raw(cells.astype(templates[column].dtype, casting="no", copy=False)))
                rows += len(next(iter(block.values()), ()))
        return ScratchFile(name, rows, templates)

    def columns(self, files: Iterable[ScratchFile]) -> "dict[str, ScratchColumn]":
        """Return the columns that the files make up, with the rows in the order of the files."""
        written = [file for file in files if file.templates]
        if not written:
            return {}
        schemas = {tuple(sorted((column, cells.dtype) for column, cells in file.templates.items())) for file in written}
        assert len(schemas) == 1
        names = [file.name for file in written]
        edges = offsets(np.array([file.rows for file in written], np.int64))
        return {
            column: ScratchColumn(self, column, names, edges, template)
            for column, template in written[0].templates.items()
        }


class ScratchColumn(Parts):
    """One column in a scratch folder. Each of its files is a part."""

    def __init__(
        self, scratch: ScratchFolder, column: str, names: Sequence[str], edges: Array, template: Array
    ) -> None:
        """``names`` lists the files in order. ``template`` has the column's type and row shape, and no rows."""
        super().__init__(edges, template.dtype, template.shape[1:])
        self.scratch = scratch
        self.column = column
        self.names = names
        self.shifts: Array | None = None  # for each part, a number that is added to its cells when they are read
        self._row_bytes = template.itemsize * int(np.prod(template.shape[1:]))
        self._cache: tuple[int, int, Array] = (-1, 0, template)  # the last read-ahead: its part, first row and cells

    def read(self, number: int, rows: slice) -> Array:
        size = int(self.edges[number + 1] - self.edges[number])
        first, stop, _ = rows.indices(size)
        cached_part, cache_start, cells = self._cache
        if cached_part != number or first < cache_start or stop > cache_start + len(cells):
            if not self.scratch.folder.remote or (stop - first) * self._row_bytes < _NEAR_BYTES:
                return self._fetch(number, first, stop)
            cache_start = max(0, first - _NEAR_BYTES // self._row_bytes)
            cells = self._fetch(number, cache_start, min(size, stop + _AHEAD_BYTES // self._row_bytes))
            self._cache = number, cache_start, cells
        return cells[first - cache_start : stop - cache_start]

    def _fetch(self, number: int, first: int, stop: int) -> Array:
        """Read the rows ``[first, stop)`` of one part from its file."""
        folder = self.scratch.folder
        path = self.scratch.path(self.column, self.names[number])
        low, high = first * self._row_bytes, stop * self._row_bytes
        with refusing_os_errors(f"read {folder.shown(path)}", _HINT):
            data = folder.read_range(path, low, high) if low < high else b""
        cells = np.frombuffer(data, self.dtype).reshape(stop - first, *self.shape[1:])
        if self.shifts is None:
            return cells
        return cells + self.shifts[number]

    def picked(self, rows: Array) -> Array:
        result = np.empty((len(rows), *self.shape[1:]), self.dtype)
        groups = list(grouped(stretch_of(self.edges, rows)))
        wanted = [(number, rows[places] - self.edges[number]) for number, places in groups]
        for (_, places), cells in zip(groups, passes.each(self._picked_in_part, wanted), strict=True):
            result[places] = cells
        return result

    def _picked_in_part(self, wanted: tuple[int, Array]) -> Array:
        """Return some rows of one part, given the part's number and the rows. Nearby rows are fetched together."""
        number, rows = wanted
        result = np.empty((len(rows), *self.shape[1:]), self.dtype)
        bytes_per_fetch = _AHEAD_BYTES if self.scratch.folder.remote else _AHEAD_BYTES // 16
        rows_per_fetch = max(1, bytes_per_fetch // max(1, self._row_bytes))
        for _, places in grouped(rows // rows_per_fetch):
            low, high = int(rows[places].min()), int(rows[places].max())
            result[places] = self._fetch(number, low, high + 1).take(rows[places] - low, axis=0)
        return result


class Zeros(Parts):
    """A column of zeros that stores no cells, so it stays small when it is pickled for a worker."""

    def __init__(self, rows: int, dtype: type) -> None:
        super().__init__(np.array([0, rows]), np.dtype(dtype), ())

    def read(self, number: int, rows: slice) -> Array:
        return np.broadcast_to(self.dtype.type(0), len(self))[rows]

    def picked(self, rows: Array) -> Array:
        return np.zeros(len(rows), self.dtype)
