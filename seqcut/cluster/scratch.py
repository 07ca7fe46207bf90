"""Columns that a cluster's workers keep in the staging folder, a file for each task that made some rows."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, grouped, offsets, owner
from seqcut.engine import passes
from seqcut.engine.lazy import Parts
from seqcut.files.folder import Folder
from seqcut.files.npy import raw
from seqcut.messages.errors import refusing_os_errors

_HINT = "give --out a place that all workers share, with room for the dataset and as much again"
# Each request to an object store is slow to answer, so one that asks for a block fetches the next blocks too.
_NEAR_BYTES, _AHEAD_BYTES = 1 << 16, 1 << 24


class ScratchFile(NamedTuple):
    """The rows that one task has written."""

    name: str
    rows: int
    like: Arrays  # each column, with no rows


@dataclass(frozen=True)
class ScratchFolder:
    """The place of the columns that one pass makes."""

    folder: Folder
    prefix: str

    def path(self, column: str, name: str) -> str:
        return f"{self.prefix}/{column}/{name}"

    def put(self, name: str, blocks: Iterable[Arrays]) -> ScratchFile:
        files, like, rows = dict[str, Any](), dict[str, Array](), 0
        with refusing_os_errors(f"write scratch files in {self.folder.name}", _HINT), ExitStack() as stack:
            for block in blocks:
                for column, cells in block.items():
                    if column not in files:
                        files[column] = stack.enter_context(self.folder.writing(self.path(column, name), lasting=False))
                        like[column] = cells[:0].copy()
                    files[column].write(raw(cells.astype(like[column].dtype, casting="no", copy=False)))
                rows += len(next(iter(block.values()), ()))
        return ScratchFile(name, rows, like)

    def columns(self, shelved: Iterable[ScratchFile]) -> "dict[str, Scratch]":
        written = [each for each in shelved if each.like]
        assert len({tuple(sorted((c, like.dtype) for c, like in each.like.items())) for each in written}) <= 1
        names, edges = [each.name for each in written], offsets(np.array([each.rows for each in written], np.int64))
        return {c: Scratch(self, c, names, edges, like) for c, like in (written[0].like if written else {}).items()}


class Scratch(Parts):
    """One column."""

    def __init__(self, shelf: ScratchFolder, column: str, names: Sequence[str], edges: Array, like: Array) -> None:
        super().__init__(edges, like.dtype, like.shape[1:])
        self.shelf, self.column, self.names = shelf, column, names
        self.shifts: Array | None = None  # what is to be added to the cells of each part
        self._row_bytes = like.itemsize * int(np.prod(like.shape[1:]))
        self._held: tuple[int, int, Array] = (-1, 0, like)

    def read(self, number: int, rows: slice) -> Array:
        size = int(self.edges[number + 1] - self.edges[number])
        first, stop, _ = rows.indices(size)
        held, begins, cells = self._held
        if held != number or first < begins or stop > begins + len(cells):
            if not self.shelf.folder.remote or (stop - first) * self._row_bytes < _NEAR_BYTES:
                return self._fetched(number, first, stop)
            begins = max(0, first - _NEAR_BYTES // self._row_bytes)
            cells = self._fetched(number, begins, min(size, stop + _AHEAD_BYTES // self._row_bytes))
            self._held = number, begins, cells
        return cells[first - begins : stop - begins]

    def _fetched(self, number: int, first: int, stop: int) -> Array:
        folder, path = self.shelf.folder, self.shelf.path(self.column, self.names[number])
        low, high = first * self._row_bytes, stop * self._row_bytes
        with refusing_os_errors(f"read {folder.shown(path)}", _HINT):
            data = folder.read_range(path, low, high) if low < high else b""
        cells = np.frombuffer(data, self.dtype).reshape(stop - first, *self.shape[1:])
        if self.shifts is None:
            return cells
        return cells + self.shifts[number]

    def picked(self, rows: Array) -> Array:
        found, groups = np.empty((len(rows), *self.shape[1:]), self.dtype), list(grouped(owner(self.edges, rows)))
        wanted = [(number, rows[places] - self.edges[number]) for number, places in groups]
        for (_, places), cells in zip(groups, passes.each(self._picked_in_part, wanted), strict=True):
            found[places] = cells
        return found

    def _picked_in_part(self, wanted: tuple[int, Array]) -> Array:
        """Return some rows of one part. Those that lie near each other are fetched together."""
        number, rows = wanted
        found = np.empty((len(rows), *self.shape[1:]), self.dtype)
        reach = (_AHEAD_BYTES if self.shelf.folder.remote else _AHEAD_BYTES // 16) // max(1, self._row_bytes)
        for _, places in grouped(rows // max(1, reach)):
            low, high = int(rows[places].min()), int(rows[places].max())
            found[places] = self._fetched(number, low, high + 1).take(rows[places] - low, axis=0)
        return found


class Zeros(Parts):
    """A column of zeros that is as small to send as it is to hold."""

    def __init__(self, rows: int, dtype: type) -> None:
        super().__init__(np.array([0, rows]), np.dtype(dtype), ())

    def read(self, number: int, rows: slice) -> Array:
        return np.broadcast_to(self.dtype.type(0), len(self))[rows]

    def picked(self, rows: Array) -> Array:
        return np.zeros(len(rows), self.dtype)
