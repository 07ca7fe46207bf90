"""Passes that a cluster's workers run, on columns that only they read and write."""

import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import numpy as np

from seqcut import arrays
from seqcut.arrays import Array, Arrays, spans
from seqcut.cluster.client import Cluster
from seqcut.cluster.scratch import ScratchFile, ScratchFolder, Zeros
from seqcut.engine.passes import Divide, Made, PassRunner, flattened
from seqcut.files import npy
from seqcut.files.folder import Folder


class ClusterPassRunner(PassRunner):
    """Runs passes on a cluster. A task takes about ``part_size`` bytes, or fewer if threads would stand idle."""

    def __init__(self, cluster: Cluster, folder: Folder, part_size: int) -> None:
        super().__init__(cluster)
        self._cluster, self._folder, self.part_size = cluster, folder, part_size
        self._numbers = itertools.count()
        self._kept: set[str] = set()
        self._unused: list[str] = []

    def _batches(self, slices: Sequence[Any]) -> list[Sequence[Any]]:
        most = min(self.part_size // (8 * arrays.BLOCK_CELLS), -(-len(slices) // self.executor.threads()))
        tasks = -(-len(slices) // max(1, most))
        if tasks:
            return [slices[span] for span in spans(len(slices), -(-len(slices) // tasks))]
        return []

    def each(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.executor.map(partial(_each, function), self._batches(slices)))

    def total(self, function: Callable[[Any], Any], slices: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
        return reduce(
            combine, self.executor.map(partial(PassRunner().total, function, combine=combine), self._batches(slices))
        )

    def first(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Any:
        results = self.executor.map(partial(PassRunner().first, function), self._batches(slices))
        return next((found for found in results if found is not None), None)

    def gathered(self, make: Callable[[Any], Made], slices: Sequence[Any]) -> Arrays:
        return self.one_by_one(lambda batch: flattened(map(make, batch)), self._batches(slices))

    def one_by_one(self, make: Callable[[Any], Iterable[Arrays]], items: Sequence[Any]) -> Arrays:
        """Return new columns as ``gathered`` does, with a task for each item."""
        shelf = self.shelf()
        return self.columns(
            shelf, self.executor.map(lambda task: shelf.put(str(task[0]), make(task[1])), enumerate(items))
        )

    def exchanged(
        self, divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int
    ) -> Arrays:
        shelf = self.shelf()
        return self.columns(
            shelf, self._cluster.shuffle(partial(_sent, divide), pieces, partial(_received, shelf, finish), count)
        )

    def zeros(self, rows: int, dtype: type) -> Array:
        return Zeros(rows, dtype).as_array()

    def shelf(self) -> ScratchFolder:
        """Return a place for new columns, after clearing those that no table holds any more."""
        self._remove([self._unused.pop() for _ in range(len(self._unused))])
        return ScratchFolder(self._folder, f"scratch/{next(self._numbers)}")

    def columns(self, shelf: ScratchFolder, shelved: Iterable[ScratchFile]) -> Arrays:
        columns = shelf.columns(shelved)
        for name, column in columns.items():
            self._kept.add(path := f"{shelf.prefix}/{name}")
            weakref.finalize(column, self._unused.append, path)
        return {name: column.as_array() for name, column in columns.items()}

    def _remove(self, paths: list[str]) -> None:
        self._kept.difference_update(paths)
        self._cluster.wait_for_unread()
        list(self.executor.map(self._folder.remove_tree, paths))

    @contextmanager
    def clearing(self) -> Iterator[None]:
        """Have the workers remove their columns at the end. What a failure leaves goes with the staging folder."""
        yield
        self._remove(sorted(self._kept))


def _each(function: Callable[[Any], Any], slices: Sequence[Any]) -> list[Any]:
    return list(map(function, slices))


def _sent(divide: Divide, piece: slice) -> dict[int, bytes]:
    """Return columns as a parcel, which is a ``.npy`` of one record whose fields are the columns."""
    (columns, edges), parcels = divide(piece), {}
    for bucket in np.flatnonzero(np.diff(edges)).tolist():
        own = {name: column[edges[bucket] : edges[bucket + 1]] for name, column in columns.items()}
        record = np.dtype([(name, cells.dtype, cells.shape) for name, cells in own.items()])
        parcels[bucket] = b"".join([npy.header((), record), *(npy.raw(cells).data for cells in own.values())])
    return parcels


def _received(
    shelf: ScratchFolder, finish: Callable[[Arrays], Arrays], bucket: int, parcels: list[bytes]
) -> ScratchFile:
    records = list(map(npy.view, parcels))
    if not records:
        return shelf.put(str(bucket), [])
    names = records[0].dtype.names or ()
    return shelf.put(str(bucket), [finish({name: np.concatenate([r[name] for r in records]) for name in names})])
