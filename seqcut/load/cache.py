"""A cache of shards. It fetches ahead while they are read in order, and keeps them on disk once a reader goes back."""

import mmap
import os
import tempfile
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from seqcut.arrays import Arrays
from seqcut.files import npy
from seqcut.files.folder import Folder
from seqcut.messages.errors import refusing_os_errors
from seqcut.options.window import Output
from seqcut.store import shards
from seqcut.store.manifest import Entry
from seqcut.windows.array_specs import ArraySpec

# How many shards are held at once. Mapped shards are limited too, since each takes a file descriptor.
_HELD_MAPPED, _HELD_IN_MEMORY = 8, 2


class ShardCache:
    """The arrays of each shard of one epoch, indexed by the shard's number."""

    def __init__(self, folder: Folder, entries: list[Entry], output: Output, specs: Mapping[str, ArraySpec]) -> None:
        self._folder, self._entries, self._output, self._specs = folder, entries, output, specs
        self._mapped = output.format == "npz" and not output.compress and not folder.remote
        self._reset()

    def _reset(self) -> None:
        """Empty the cache, and tie it to the current process."""
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._furthest = -1  # the highest shard number that was requested
        self._held: dict[int, Future[Arrays]] = {}
        self._spool: _ShardFile | None = None

    def __getitem__(self, number: int) -> Arrays:
        if self._process != os.getpid():
            self._reset()  # The threads that were fetching do not exist in a forked process.
        with self._lock:
            if number < self._furthest and number not in self._held and not self._mapped:
                self._spool = self._spool or _ShardFile()
            self._furthest = max(self._furthest, number)
            if self._spool:
                return self._spooled(self._spool, number)
            wanted = self._fetch(number)
        return wanted.result()

    def _read(self, number: int) -> Arrays:
        return shards.read(self._folder, self._entries[number], self._output, self._specs)

    def _fetch(self, number: int) -> "Future[Arrays]":
        """Return a future for the arrays of a shard, and begin to fetch and check the next shard too."""
        pool = ThreadPoolExecutor(1)
        for wanted in range(number, min(number + 2, len(self._entries))):
            held = self._held.pop(wanted, None)
            failed = held is not None and held.done() and held.exception() is not None
            self._held[wanted] = held if held and not failed else pool.submit(self._read, wanted)
        pool.shutdown(wait=False)
        for old in list(self._held)[: -(_HELD_MAPPED if self._mapped else _HELD_IN_MEMORY)]:
            if self._held[old].done():  # Otherwise the shard might be fetched a second time meanwhile.
                del self._held[old]
        return self._held[number]

    def _spooled(self, spool: "_ShardFile", number: int) -> Arrays:
        """Return the arrays of a shard from the scratch file, after adding the shard if it is not there yet."""
        if number not in spool.places:
            held = self._held.pop(number, None)
            spool.add(number, held.result() if held and not held.exception() else self._read(number))
        return spool.arrays(number)


class _ShardFile:
    """Decoded shards, end to end in one scratch file, so that none is fetched or unpacked again."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # For each shard, the shape, type and byte offset of each array.
        self.places: dict[int, dict[str, tuple[Any, ...]]] = {}

    def add(self, number: int, arrays: Arrays) -> None:
        """Append the arrays of a shard, each aligned to 64 bytes, and map the longer file."""
        places = {}
        with refusing_os_errors(
            f"keep shards in {tempfile.gettempdir()}", "set TMPDIR to a disk with room for an epoch"
        ):
            for name, array in arrays.items():
                self._file.write(bytes(-self._file.tell() % 64))
                places[name] = array.shape, array.dtype, self._file.tell()
                self._file.write(npy.raw(array).data)
            self._file.flush()
        self._map = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        self.places[number] = places

    def arrays(self, number: int) -> Arrays:
        """Return the arrays of a shard that was added, as read-only views of the file."""
        return {
            name: np.ndarray(shape, dtype, self._map, offset)
            for name, (shape, dtype, offset) in self.places[number].items()
        }
