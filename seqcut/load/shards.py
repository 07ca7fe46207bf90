"""An epoch read from its shards."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from seqcut.core.arrays import Arrays, offsets, owner
from seqcut.core.gather import per_sample, ranges
from seqcut.core.options import Options
from seqcut.store import shards
from seqcut.store.folder import Folder
from seqcut.store.manifest import Entry

_HELD_MAPPED, _HELD_IN_MEMORY = 64, 2


class ShardReader:
    """The windows of one written epoch, by position."""

    def __init__(self, folder: Folder, entries: list[Entry], options: Options) -> None:
        self._folder, self._entries, self._options = folder, entries, options
        self._edges = offsets(np.array([entry.windows for entry in entries]))
        self.windows = int(self._edges[-1])
        mapped = options.format == "npz" and not options.compress and not folder.remote
        self._most_held = _HELD_MAPPED if mapped else _HELD_IN_MEMORY
        self._held: dict[int, Future[Arrays]] = {}
        self._current: tuple[int, int, Arrays] = (0, 0, {})

    def take(self, first: int, stop: int) -> Arrays:
        parts = []
        while first < stop:
            if not self._current[0] <= first < self._current[1]:
                self._current = self._shard(int(owner(self._edges, np.array(first))))
            shard_first, shard_stop, arrays = self._current
            parts.append(self._part(arrays, first - shard_first, min(stop, shard_stop) - shard_first))
            first = shard_stop
        if len(parts) == 1:
            batch = {name: array.copy() for name, array in parts[0].items()}
        else:
            batch = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if self._options.group:
            batch["start_end"] = ranges(np.diff(batch["start_end"])[:, 0])
        return batch

    def _part(self, arrays: Arrays, first: int, stop: int) -> Arrays:
        if not self._options.group:
            return {name: array[first:stop] for name, array in arrays.items()}
        members = slice(arrays["start_end"][first, 0], arrays["start_end"][stop - 1, 1])
        return {n: a[slice(first, stop) if per_sample(n, self._options) else members] for n, a in arrays.items()}

    def _shard(self, number: int) -> tuple[int, int, Arrays]:
        """The shard's range and arrays. The next one is fetched and checked meanwhile."""
        pool = ThreadPoolExecutor(1)
        for wanted in range(number, min(number + 2, len(self._entries))):
            held = self._held.pop(wanted, None)
            self._held[wanted] = held or pool.submit(shards.read, self._folder, self._entries[wanted], self._options)
        pool.shutdown(wait=False)
        for old in list(self._held)[: -self._most_held]:
            del self._held[old]
        return int(self._edges[number]), int(self._edges[number + 1]), self._held[number].result()
