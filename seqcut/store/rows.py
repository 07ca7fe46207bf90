"""``rows/``: the scaled rows and the table of runs, one ``.npy`` file per array."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from threading import Event
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, Arrays, blocks
from seqcut.core.errors import SeqcutError, refusing_os_errors
from seqcut.store import npy
from seqcut.store.files import Sink, damaged, load_file, write_file
from seqcut.store.folder import Folder
from seqcut.store.manifest import NAME, Entry

# Checking reads the whole file, which each worker would repeat. Past this size it is left to `verify`.
_LARGEST_CHECKED = 1 << 28
_REPLACED_HINT = "open the dataset again; give each version its own --out while others read it"


@dataclass(frozen=True)
class Streamed:
    """An array that is computed a block of rows at a time, as it is written."""

    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    blocks: Iterable[Array]
    unfitted: bool = False  # the same wherever the borders lie, and so in every fold

    @classmethod
    def of(cls, array: Array) -> "Streamed":
        return cls(array.shape, array.dtype, [array[part] for part in blocks(len(array))])

    @property
    def item_bytes(self) -> int:
        return int(np.prod(self.shape[1:])) * self.dtype.itemsize


def path(name: str) -> str:
    """Of an array, within the dataset."""
    return f"rows/{name}.npy"


def write(folder: Folder, name: str, array: Streamed, abandoned: Event) -> Entry:
    """One file may take hours, so it stops early once the job is ``abandoned``."""

    def content(sink: Sink) -> None:
        sink.write(npy.header(array.shape, array.dtype))
        for block in takewhile(lambda _: not abandoned.is_set(), array.blocks):
            sink.write(npy.raw(block.astype(array.dtype, copy=False)))

    return write_file(folder, path(name), content)


class Rows(Mapping[str, Array]):
    """The stored arrays by name, each mapped read-only when it is first used."""

    def __init__(self, folder: Folder, files: list[Entry], checksum: str | None) -> None:
        """``checksum`` is that of the manifest that lists the files; None while they are being written."""
        self._folder, self._checksum = folder, checksum
        self._entries = {PurePosixPath(f.path).stem: f for f in files if f.path.startswith("rows/")}
        self._mapped: Arrays = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._mapped:
            entry = self._entries[name]
            large = entry.bytes > _LARGEST_CHECKED
            data = load_file(self._folder, entry, check=bool(self._checksum) and not large)
            if self._checksum and large:
                self._check_not_replaced(self._checksum)
            try:
                self._mapped[name] = npy.view(data)
            except ValueError as error:
                raise damaged(self._folder, entry.path, f"is damaged: {error}") from error
        return self._mapped[name]

    def _check_not_replaced(self, checksum: str) -> None:
        """A manifest goes before any of its files does, so a file that was mapped while it stood is its own."""
        with refusing_os_errors(f"read {self._folder.shown(NAME)}", _REPLACED_HINT):
            if checksum.encode() not in self._folder.read(NAME):
                raise SeqcutError(f"{self._folder.name} was replaced after it was opened", _REPLACED_HINT)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def left_behind(self) -> bool:
        """Whether the dataset was copied without its rows."""
        return not any(self._folder.is_file(entry.path) for entry in self._entries.values())

    def offsets(self, rows: slice | Array) -> Array | None:
        return self["utc_offset"][rows] if "utc_offset" in self else None
