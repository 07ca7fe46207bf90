"""An epoch read from its shards."""

from collections.abc import Mapping

import numpy as np

from seqcut.arrays import Arrays, offsets, stretch_of
from seqcut.files.folder import Folder
from seqcut.load.cache import ShardCache
from seqcut.options.window import Output
from seqcut.store.manifest import Entry
from seqcut.windows.array_specs import ArraySpec
from seqcut.windows.samples import some_samples, stacked


class ShardReader:
    """The windows of one written epoch, by position. It may be shared by threads, and inherited by a fork."""

    def __init__(self, folder: Folder, entries: list[Entry], output: Output, specs: Mapping[str, ArraySpec]) -> None:
        self._specs = specs
        self._cache = ShardCache(folder, entries, output, specs)
        self._edges = offsets(np.array([entry.windows for entry in entries]))
        self.windows = int(self._edges[-1])
        self._current: tuple[int, int, Arrays] = (0, 0, {})  # the last shard read: its positions and its arrays

    def take(self, first: int, stop: int) -> Arrays:
        parts = []
        while first < stop:
            shard_first, shard_stop, arrays = self._current
            if not shard_first <= first < shard_stop:
                number = int(stretch_of(self._edges, np.array(first)))
                shard_first, shard_stop = int(self._edges[number]), int(self._edges[number + 1])
                arrays = self._cache[number]
                self._current = shard_first, shard_stop, arrays
            parts.append(some_samples(arrays, first - shard_first, min(stop, shard_stop) - shard_first, self._specs))
            first = shard_stop
        return stacked(parts)
