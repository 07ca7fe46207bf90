"""Dividing a prepared dataset into files, and writing them."""

import json
import math
import threading
from collections.abc import Iterator
from functools import cached_property, partial

import msgspec
import numpy as np
from msgspec import structs

from seqcut.arrays import spans
from seqcut.engine.executor import Executor
from seqcut.engine.lazy import LazyArray
from seqcut.files.folder import Folder
from seqcut.files.hashes import HASH
from seqcut.files.names import SCALER
from seqcut.load import table
from seqcut.make import cutting
from seqcut.make.view.view import View
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import lower, use
from seqcut.messages.notices import progress
from seqcut.messages.wording import size_text
from seqcut.store import rows
from seqcut.store.describing import facts_of, listed_options
from seqcut.store.files import write_file
from seqcut.store.manifest import Entry, Epoch, Spec, Split
from seqcut.store.manifest_file import shard_path
from seqcut.store.memory import MemoryFolder

MAX_BATCH_BYTES = 2 << 30
_HEADER_BYTES = 1000  # of one array in a shard, generously
_BEST_COMPRESSION = 20


def _write_rows(
    folder: Folder,
    arrays: dict[str, LazyArray],
    abandoned: threading.Event | None,
    wanted: tuple[rows.File, tuple[Folder, Entry] | None],
) -> Entry:
    file, twin = wanted
    if twin is None or (twin[1].hash_name != HASH and not isinstance(folder, MemoryFolder)):
        return rows.write(folder, file, arrays[file.array], abandoned)
    folder.copy_from(twin[0], file.path, link=not arrays[file.array].stored_as)
    return twin[1]


class Writer:
    """Knows the arrays, sizes and paths of a dataset before any of it is written."""

    def __init__(self, view: View) -> None:
        options, planner, design = view.options, view.planner, view.planner.design
        self.options, self.design = listed_options(options, view.table, view.recipe, design), design
        self._planner, self._rows, self._splits = planner, view.arrays, view.splits
        self.facts, self._scaler = facts_of(view.table, view.recipe, design, view.changes), view.recipe.scaler
        self._first = {split: planner.plan(split).windows for split in view.splits}
        self.parts = rows.parted(view.arrays, options.part_size) if options.part_size else None
        self._files = [file for name, a in view.arrays.items() for file in rows.files(name, a.shape[0], self.parts)]

        # Cutting from rows that take no memory shows the arrays before anything is written.
        stand_ins = {name: np.broadcast_to(np.zeros((), a.dtype), a.shape) for name, a in view.arrays.items()}
        cutter = planner.cutter(stand_ins, next(iter(self._first)))
        sampled = min(cutter.windows, 1000)
        items = cutter.items()
        self.arrays = {name: Spec(dtype.name, list(shape)) for name, (dtype, shape) in items.items()}
        sizes = {name: dtype.itemsize * math.prod(shape) for name, (dtype, shape) in items.items()}
        shared = sum(size for name, size in sizes.items() if design.arrays[name].per_sample)
        member = sum(sizes.values()) - shared
        self._window_bytes = shared + member * len(cutter.locate(0, sampled)[0]) / (
            sampled * cutter.layout.series_apart
        )
        largest = (shared + member) * cutter.layout.most_members // cutter.layout.series_apart

        batch = largest * min(options.batch_size, max(self._first.values()))
        if batch > MAX_BATCH_BYTES:
            raise SeqcutError(
                f"one batch would take {size_text(batch)}, over the limit of {size_text(MAX_BATCH_BYTES)}",
                lower("batch_size", "steps", "predict"),
                use("choose fewer", "features"),
            )
        # Parquet spends a few bytes on each row of each column, and both formats on each page or header.
        if options.format != "npz":
            largest += sum(5 * (1 if options.format == "parquet" else math.prod(s[:-1])) for _, s in items.values())
        room = options.shard_size * 9999 // 10_000 - _HEADER_BYTES * len(items)
        if options.format != "npz":  # Parquet holds its metadata twice, and once of those in Base64.
            room -= 3 * len(self._about)
        self._shard_windows = max(1, room // (largest * options.batch_size)) * options.batch_size

    @cached_property
    def _about(self) -> str:
        """What a Parquet shard says of itself: the columns of its arrays, and the scaler."""
        if self.options.format == "npz":
            return ""
        return json.dumps({"columns": msgspec.to_builtins(self.facts.columns), "scaler": self._scaler.to_json()})

    def _epoch_count(self, split: str) -> int:
        if split == "train":
            return self.options.epochs
        return 1

    @cached_property
    def splits(self) -> dict[str, Split]:
        """The splits with their epochs counted. ``write_shards`` adds the shards."""

        def epochs(split: str) -> list[Epoch]:
            plans = (self._planner.plan(split, epoch) for epoch in range(self._epoch_count(split)))
            return [Epoch(plan.offset, plan.windows, plan.batches, plan.dropped, []) for plan in plans]

        return {name: structs.replace(split, epochs=epochs(name)) for name, split in self._splits.items()}

    def _shards(self) -> Iterator[cutting.Shard]:
        for split, about in self.splits.items() if self.options.has_window_shards else ():
            for epoch, counts in enumerate(about.epochs):
                for number, windows in enumerate(spans(counts.windows, self._shard_windows)):
                    yield cutting.Shard(split, epoch, windows, shard_path(split, epoch, number, self.options.format))

    @cached_property
    def _table_shards(self) -> list[cutting.Shard]:
        """The shards of ``--format table``. No loader reads them, so the manifest lists them among its ``files``."""
        if not self.options.shards or self.options.format != "table":
            return []
        return [
            cutting.Shard(split, 0, windows, f"{split}/shard-{number:05}.parquet")
            for split in self._splits
            for number, windows in enumerate(
                table.shard_windows(self._planner, self.facts, split, self.options.shard_size)
            )
        ]

    def _bytes(self) -> tuple[int, int]:
        """Return the bytes of the rows, and of the shards before any compression."""
        windows = sum(count * self._epoch_count(split) for split, count in self._first.items())
        stored = sum(array.shape[0] * array.item_bytes for array in self._rows.values())
        if self._table_shards:
            windows = sum(shard.windows.stop - shard.windows.start for shard in self._table_shards)
            return stored, windows * table.window_bytes(self.design, self.facts)
        return stored, int(windows * self._window_bytes) if self.options.shards else 0

    def least_bytes(self) -> int:
        """Return the fewest bytes that the dataset could take."""
        stored, cut = self._bytes()
        return stored + cut // (_BEST_COMPRESSION if self.options.compress or self._table_shards else 1)

    def paths(self) -> list[str]:
        """Return the path of every file that will be written."""
        shards = [*self._shards(), *self._table_shards]
        return [SCALER, *(file.path for file in self._files), *(shard.path for shard in shards)]

    def estimated_bytes(self) -> int:
        """Return about how many bytes the dataset takes before compression."""
        return sum(self._bytes())

    def write_rows(self, folder: Folder, executor: Executor, twins: dict[str, tuple[Folder, Entry]]) -> list[Entry]:
        """Write the scaler and the rows, let go of the table, and return the manifest's ``files``.

        ``twins`` holds the files that an earlier fold has written, some of which are the same in this one.
        """
        arrays, scaler = self._rows, self._scaler
        done, total = 0, self._bytes()[0]
        progress("storing rows", done, total)
        copied = {name for name, array in arrays.items() if array.unfitted or array.stored_as == name}
        wanted = [(file, twins.get(file.path) if file.array in copied else None) for file in self._files]
        entries = []
        with executor.abandoning() as abandoned:
            for entry in executor.map(partial(_write_rows, folder, arrays, abandoned), wanted):
                entries.append(entry)
                if arrays[rows.array_of(entry)].unfitted:
                    twins[entry.path] = folder, entry
                progress("storing rows", done := done + entry.bytes, total)
        arrays.clear()
        # Indenting would switch off the JSON encoder's C code, which thousands of series need.
        text = json.dumps(scaler.to_json(), indent=None if scaler.ids else 1, allow_nan=False)
        return [write_file(folder, SCALER, lambda sink: sink.write(text.encode() + b"\n")), *entries]

    def write_shards(self, folder: Folder, executor: Executor, files: list[Entry]) -> None:
        """Write the shards from the rows that lie in ``files``, and list them in ``splits``."""
        stored = cutting.Stored(folder, list(files), self.parts, self.options, self.design, self._about, self.facts)
        planned = list(self._shards())
        done, total = 0, sum(shard.windows.stop - shard.windows.start for shard in planned)
        progress("writing shards", done, total)
        try:
            files += executor.map(partial(cutting.write_table, stored), self._table_shards)
            for shard, entry in zip(planned, executor.map(partial(cutting.write, stored), planned), strict=True):
                self.splits[shard.split].epochs[shard.epoch].shards.append(entry)
                progress("writing shards", done := done + entry.windows, total)
        finally:
            executor.everywhere(cutting.let_go)
