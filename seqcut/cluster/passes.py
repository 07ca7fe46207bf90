"""Passes that a cluster's workers run, on columns that only the workers read and write."""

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
from seqcut.engine.passes import BlockOrBlocks, Divide, PassRunner, flattened
from seqcut.files import npy
from seqcut.files.folder import Folder


class ClusterPassRunner(PassRunner):
    """Runs passes on a cluster. A task takes about ``part_size`` bytes, or fewer if threads would stand idle."""

    def __init__(self, cluster: Cluster, folder: Folder, part_size: int) -> None:
        """``folder`` is the staging folder, in which the workers keep their columns."""
        super().__init__(cluster)
        self._cluster = cluster
        self._folder = folder
        self.part_size = part_size
        self._folder_numbers = itertools.count()
        self._stored_paths: set[str] = set()  # of all columns that have not been removed
        self._unused_paths: list[str] = []  # of the stored columns that have been garbage-collected

    def _batches(self, slices: Sequence[Any]) -> list[Sequence[Any]]:
        """Divide the blocks into consecutive batches of about equal length, one for each task."""
        blocks_per_part = self.part_size // (8 * arrays.BLOCK_CELLS)
        blocks_per_thread = -(-len(slices) // self.executor.threads())
        most_blocks = max(1, min(blocks_per_part, blocks_per_thread))
        tasks = -(-len(slices) // most_blocks)
        if not tasks:
            return []
        blocks_per_task = -(-len(slices) // tasks)
        return [slices[span] for span in spans(len(slices), blocks_per_task)]

    def each(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.executor.map(partial(_map_batch, function), self._batches(slices)))

    def total(self, function: Callable[[Any], Any], slices: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
        total_of_batch = partial(PassRunner().total, function, combine=combine)
        return reduce(combine, self.executor.map(total_of_batch, self._batches(slices)))

    def first(self, function: Callable[[Any], Any], slices: Sequence[Any]) -> Any:
        results = self.executor.map(partial(PassRunner().first, function), self._batches(slices))
        return next((result for result in results if result is not None), None)

    def gathered(self, make: Callable[[Any], BlockOrBlocks], slices: Sequence[Any]) -> Arrays:
        return self.gather_by_task(lambda batch: flattened(map(make, batch)), self._batches(slices))

    def gather_by_task(self, make: Callable[[Any], Iterable[Arrays]], items: Sequence[Any]) -> Arrays:
        """Return new columns as ``gathered`` does, with one task for each item."""
        scratch = self.new_scratch_folder()

        def write_item(task: tuple[int, Any]) -> ScratchFile:
            number, item = task
            return scratch.write(str(number), make(item))

        return self.columns(scratch, self.executor.map(write_item, enumerate(items)))

    def exchanged(
        self, divide: Divide, pieces: Sequence[slice], finish: Callable[[Arrays], Arrays], count: int
    ) -> Arrays:
        scratch = self.new_scratch_folder()
        send = partial(_encode_buckets, divide)
        receive = partial(_write_bucket, scratch, finish)
        return self.columns(scratch, self._cluster.shuffle(send, pieces, receive, count))

    def zeros(self, rows: int, dtype: type) -> Array:
        return Zeros(rows, dtype).as_array()

    def new_scratch_folder(self) -> ScratchFolder:
        """Return a folder for new columns, after removing the files of the columns that are not used any more."""
        # The paths are popped one at a time, since the garbage collector may append to the list at any moment.
        self._remove([self._unused_paths.pop() for _ in range(len(self._unused_paths))])
        return ScratchFolder(self._folder, f"scratch/{next(self._folder_numbers)}")

    def columns(self, scratch: ScratchFolder, files: Iterable[ScratchFile]) -> Arrays:
        """Return the columns that the files make up. A column's files are marked for removal once it is unused."""
        columns = scratch.columns(files)
        for name, column in columns.items():
            path = f"{scratch.prefix}/{name}"
            self._stored_paths.add(path)
            weakref.finalize(column, self._unused_paths.append, path)
        return {name: column.as_array() for name, column in columns.items()}

    def _remove(self, paths: list[str]) -> None:
        """Have the workers remove some columns, once no task that might read them is running."""
        self._stored_paths.difference_update(paths)
        self._cluster.wait_for_unread()
        list(self.executor.map(self._folder.remove_tree, paths))

    @contextmanager
    def clearing(self) -> Iterator[None]:
        """Have the workers remove all columns on exit. After a failure they are removed with the staging folder."""
        yield
        self._remove(sorted(self._stored_paths))


def _map_batch(function: Callable[[Any], Any], slices: Sequence[Any]) -> list[Any]:
    return list(map(function, slices))


def _encode_buckets(divide: Divide, piece: slice) -> dict[int, bytes]:
    """Divide a piece into buckets, and return a message for each bucket that has rows, by the bucket's number.

    A message is a ``.npy`` file of one record, whose fields are the columns.
    """
    columns, edges = divide(piece)
    messages = {}
    for bucket in np.flatnonzero(np.diff(edges)).tolist():
        rows = {name: column[edges[bucket] : edges[bucket + 1]] for name, column in columns.items()}
        record = np.dtype([(name, cells.dtype, cells.shape) for name, cells in rows.items()])
        messages[bucket] = b"".join([npy.header((), record), *(npy.raw(cells).data for cells in rows.values())])
    return messages


def _write_bucket(
    scratch: ScratchFolder, finish: Callable[[Arrays], Arrays], bucket: int, messages: list[bytes]
) -> ScratchFile:
    """Join the rows of a bucket's messages, and write the columns that ``finish`` makes of them."""
    records = list(map(npy.view, messages))
    if not records:
        return scratch.write(str(bucket), [])
    names = records[0].dtype.names or ()
    finished = finish({name: np.concatenate([record[name] for record in records]) for name in names})
    return scratch.write(str(bucket), [finished])
