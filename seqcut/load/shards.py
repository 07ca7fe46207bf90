"""An epoch read from its shards."""

import numpy as np

from seqcut.arrays import Arrays, offsets, owner
from seqcut.files.folder import Folder
from seqcut.load.cache import ShardCache
from seqcut.options.split import Options
from seqcut.store.manifest import Entry
from seqcut.windows.gather import stacked


class ShardReader:
    """The windows of one written epoch, by position. It may be shared by threads, and inherited by a fork."""

    def __init__(self, folder: Folder, entries: list[Entry], options: Options) -> None:
        self._options, self._cache = options, ShardCache(folder, entries, options)
        self._edges = offsets(np.array([entry.windows for entry in entries]))
        self.windows = int(self._edges[-1])
        self._current: tuple[int, int, Arrays] = (0, 0, {})

    def take(self, first: int, stop: int) -> Arrays:
        parts = []
        while first < stop:
            shard_first, shard_stop, arrays = self._current
            if not shard_first <= first < shard_stop:
                number = int(owner(self._edges, np.array(first)))
                self._current = found = int(self._edges[number]), int(self._edges[number + 1]), self._cache[number]
                shard_first, shard_stop, arrays = found
            parts.append(self._part(arrays, first - shard_first, min(stop, shard_stop) - shard_first))
            first = shard_stop
        return stacked(parts)

    def _part(self, arrays: Arrays, first: int, stop: int) -> Arrays:
        if not self._options.group:
            return {name: array[first:stop] for name, array in arrays.items()}
        members = slice(arrays["start_end"][first, 0], arrays["start_end"][stop - 1, 1])
        return {n: a[slice(first, stop) if self._options.arrays[n].per_sample else members] for n, a in arrays.items()}
