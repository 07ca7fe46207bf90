"""Dividing a prepared dataset into files, and writing them."""

import itertools
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from seqcut.core.arrays import spans
from seqcut.core.errors import SeqcutError, size_text
from seqcut.core.gather import Cutter, per_sample
from seqcut.core.options import Options
from seqcut.core.planner import Planner
from seqcut.core.report import progress
from seqcut.core.tasks import Run
from seqcut.prepare.describe import Prepared
from seqcut.store import rows, shards
from seqcut.store.files import write_file
from seqcut.store.folder import Folder
from seqcut.store.manifest import SCALER, Entry, Epoch, Spec, Split
from seqcut.store.manifest_file import shard_path

MAX_BATCH_BYTES = 2 << 30
_HEADER_BYTES = 1000  # of one array in a shard, generously
_BEST_COMPRESSION = 20


@dataclass(frozen=True, eq=False)
class _Stored:
    """The rows as a worker finds them. Equal content is equal, so a worker opens it once for all its tasks."""

    folder: Folder
    files: list[Entry]
    options: Options

    def __hash__(self) -> int:
        return hash((self.options, *(entry.sha256 for entry in self.files)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Stored) and (self.files, self.options) == (other.files, other.options)


_opening = threading.Lock()


@lru_cache(maxsize=1)
def _opened(stored: _Stored) -> tuple[rows.Rows, Planner]:
    mapped = rows.Rows(stored.folder, stored.files, None)
    return mapped, Planner.of(mapped, stored.options)


@lru_cache(maxsize=2)
def _cutter(stored: _Stored, split: str, epoch: int) -> Cutter:
    mapped, planner = _opened(stored)
    cutter = planner.cutter(mapped, split, epoch)
    cutter.pick(0, 1)  # Draws the order and maps the last files while the lock is held.
    return cutter


def _let_go() -> None:
    _cutter.cache_clear()
    _opened.cache_clear()


def _write_shard(stored: _Stored, split: str, epoch: int, windows: slice, path: str) -> Entry:
    with _opening:
        cutter = _cutter(stored, split, epoch)
    return shards.write(stored.folder, path, cutter.pick(windows.start, windows.stop), stored.options)


class Writer:
    """Knows the arrays, sizes and paths of a dataset before any of it is written."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self._options = prepared, prepared.options
        options, planner = prepared.options, prepared.planner
        self._first = {split: planner.plan(split).windows for split in prepared.splits}

        # Cutting from rows that take no memory shows the arrays before anything is written.
        stand_ins = {name: np.broadcast_to(np.zeros((), a.dtype), a.shape) for name, a in prepared.rows.items()}
        cutter = planner.cutter(stand_ins, next(iter(self._first)))
        sampled = min(cutter.windows, 1000)
        items = cutter.items()
        self.arrays = {name: Spec(dtype.name, list(shape)) for name, (dtype, shape) in items.items()}
        sizes = {name: dtype.itemsize * math.prod(shape) for name, (dtype, shape) in items.items()}
        shared = sum(size for name, size in sizes.items() if per_sample(name, options))
        member = sum(sizes.values()) - shared
        self._window_bytes = shared + member * len(cutter.locate(0, sampled)[0]) / sampled
        largest = (shared + member) * planner.index.most_members

        batch = largest * min(options.batch_size, max(self._first.values()))
        if batch > MAX_BATCH_BYTES:
            raise SeqcutError(
                f"one batch would take {size_text(batch)}, over the limit of {size_text(MAX_BATCH_BYTES)}",
                "lower --batch-size, --steps or --predict, or choose fewer --features",
            )
        # Parquet spends a few bytes on each row of each column, and both formats on each page or header.
        if options.format != "npz":
            largest += sum(5 * (1 if options.format == "parquet" else math.prod(s[:-1])) for _, s in items.values())
        room = options.shard_size * 9999 // 10_000 - _HEADER_BYTES * len(items)
        self._shard_windows = max(1, room // (largest * options.batch_size)) * options.batch_size

    def _epoch_count(self, split: str) -> int:
        return self._options.epochs if split == "train" else 1

    @cached_property
    def splits(self) -> dict[str, Split]:
        """With their epochs counted. ``write`` adds the shards."""

        def epochs(split: str) -> list[Epoch]:
            plans = (self._prepared.planner.plan(split, epoch) for epoch in range(self._epoch_count(split)))
            return [Epoch(plan.offset, plan.windows, plan.batches, plan.dropped, []) for plan in plans]

        return {name: split._replace(epochs=epochs(name)) for name, split in self._prepared.splits.items()}

    def _shards(self) -> Iterator[tuple[str, int, slice, str]]:
        for split, about in self.splits.items() if self._options.shards else ():
            for epoch, counts in enumerate(about.epochs):
                for number, windows in enumerate(spans(counts.windows, self._shard_windows)):
                    yield split, epoch, windows, shard_path(split, epoch, number, self._options.format)

    def _bytes(self) -> tuple[int, int]:
        """Of the rows, and of the shards before any compression."""
        windows = sum(count * self._epoch_count(split) for split, count in self._first.items())
        stored = sum(array.shape[0] * array.item_bytes for array in self._prepared.rows.values())
        return stored, int(windows * self._window_bytes) if self._options.shards else 0

    def least_bytes(self) -> int:
        stored, cut = self._bytes()
        return stored + cut // (_BEST_COMPRESSION if self._options.compress else 1)

    def paths(self) -> list[str]:
        return [SCALER, *map(rows.path, self._prepared.rows), *(shard[-1] for shard in self._shards())]

    def estimated_bytes(self) -> int:
        return sum(self._bytes())

    def write(
        self, folder: Folder, local: Run, run: Run, twins: dict[str, tuple[Folder, Entry]]
    ) -> tuple[list[Entry], dict[str, Split]]:
        """The manifest's ``files`` and ``splits``. The table is let go once the rows are stored.

        ``twins`` holds the arrays that an earlier fold has written, some of which are the same in this one.
        """
        prepared = self._prepared
        done, total = 0, self._bytes()[0]
        progress("storing rows", done, total)

        def write_scaler() -> Entry:
            # Indenting would switch off the JSON encoder's C code, which thousands of series need.
            text = json.dumps(prepared.scaler.to_json(), indent=None if prepared.scaler.ids else 1, allow_nan=False)
            return write_file(folder, SCALER, lambda sink: sink.write(text.encode() + b"\n"))

        def write_array(name: str, array: rows.Streamed) -> Entry:
            if array.unfitted and name in twins:
                folder.copy_from(twins[name][0], rows.path(name))
            else:
                twins[name] = folder, rows.write(folder, name, array, abandoned)
            return twins[name][1]

        files, abandoned = [], threading.Event()
        try:
            arrays = (partial(write_array, name, array) for name, array in prepared.rows.items())
            for entry in local(itertools.chain([write_scaler], arrays)):
                files.append(entry)
                progress("storing rows", done := done + entry.bytes, total)
        finally:
            abandoned.set()
        prepared.rows.clear()

        stored, planned = _Stored(folder, files, self._options), list(self._shards())
        done, total = 0, sum(windows.stop - windows.start for _, _, windows, _ in planned)
        progress("writing shards", done, total)
        try:
            entries = run(partial(_write_shard, stored, *shard) for shard in planned)
            for (split, epoch, _, _), entry in zip(planned, entries, strict=True):
                self.splits[split].epochs[epoch].shards.append(entry)
                progress("writing shards", done := done + entry.windows, total)
        finally:
            # Windows moves no file that is mapped, and a worker would hold the disk space of a replaced dataset.
            run.everywhere(_let_go)
        return files, self.splits
