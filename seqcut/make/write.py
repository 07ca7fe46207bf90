"""Dividing a view into the files of a dataset, and writing those files."""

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
from seqcut.options.split import Options
from seqcut.store import rows
from seqcut.store.derived import Derivation, derivable
from seqcut.store.describing import facts_of, listed_options
from seqcut.store.files import write_file
from seqcut.store.manifest import Entry, Epoch, Spec, Split
from seqcut.store.manifest_file import shard_path
from seqcut.store.memory import MemoryFolder

MAX_BATCH_BYTES = 2 << 30
_HEADER_BYTES = 1000  # a generous estimate for the header of one array in a shard
_BEST_COMPRESSION = 20  # the largest factor by which compression is assumed to shrink a shard


def _write_or_copy(
    folder: Folder,
    arrays: dict[str, LazyArray],
    abandoned: threading.Event | None,
    wanted: tuple[rows.File, tuple[Folder, Entry] | None],
) -> Entry:
    """Write one file of ``rows/``, or copy an identical file, and return its manifest entry.

    ``wanted`` holds the file, and the folder and entry of an identical file if there is one. The ``abandoned`` event
    stops the writing.
    """
    file, identical = wanted
    array = arrays[file.array]
    if identical is None:
        return rows.write(folder, file, array, abandoned)
    source, entry = identical
    if entry.hash_name != HASH and not isinstance(folder, MemoryFolder):  # The new manifest needs another kind of hash.
        return rows.write(folder, file, array, abandoned)
    folder.copy_from(source, file.path, link=not array.stored_as)
    return entry


class Writer:
    """Writes the files of one dataset. The arrays, sizes and paths are known before anything is written."""

    def __init__(self, view: View) -> None:
        options = view.options
        planner = view.planner
        design = planner.design
        self.options = listed_options(options, view.scaled, view.recipe, design)
        self.design = design
        self.facts = facts_of(view.scaled, view.recipe, design, view.changes)
        self._planner = planner
        derived = derivable(view.arrays, self.facts, self.options, design.roles)
        self.derivation = Derivation(derived, self.facts, self.options, design.roles)
        for name in derived:
            if check := view.arrays[name].check:
                check()
        self._row_arrays = view.arrays
        self._splits = view.splits
        self._scaler = view.recipe.scaler
        self._first_epoch_windows = {split: planner.plan(split).windows for split in view.splits}
        self.parts = rows.parted(view.arrays, options.part_size) if options.part_size else None
        self._files = [
            file
            for name, array in view.arrays.items()
            if name not in derived
            for file in rows.files(name, array.shape[0], self.parts)
        ]

        # Cutting from placeholder rows, which take no memory, gives the types and shapes of a window's arrays.
        stand_ins = {
            name: np.broadcast_to(np.zeros((), array.dtype), array.shape) for name, array in view.arrays.items()
        }
        cutter = planner.cutter(stand_ins, next(iter(self._first_epoch_windows)))
        sampled = min(cutter.windows, 1000)
        items = cutter.items()
        self.arrays = {name: Spec(dtype.name, list(shape)) for name, (dtype, shape) in items.items()}
        sizes = {name: dtype.itemsize * math.prod(shape) for name, (dtype, shape) in items.items()}
        shared_bytes = sum(size for name, size in sizes.items() if design.arrays[name].per_sample)
        member_bytes = sum(sizes.values()) - shared_bytes
        sampled_members = len(cutter.locate(0, sampled)[0])
        self._window_bytes = shared_bytes + member_bytes * sampled_members / (
            sampled * cutter.layout.series_axis_length
        )
        largest_window_bytes = (
            (shared_bytes + member_bytes) * cutter.layout.most_members // cutter.layout.series_axis_length
        )

        batch_bytes = largest_window_bytes * min(options.batch_size, max(self._first_epoch_windows.values()))
        if batch_bytes > MAX_BATCH_BYTES:
            raise SeqcutError(
                f"one batch would take {size_text(batch_bytes)}, over the limit of {size_text(MAX_BATCH_BYTES)}",
                lower("batch_size", "steps", "predict"),
                use("choose fewer", "features"),
            )
        self._shard_windows = self._windows_in_a_shard(options, largest_window_bytes, [s for _, s in items.values()])

    def _windows_in_a_shard(self, options: Options, window_bytes: int, shapes: list[tuple[int, ...]]) -> int:
        """Return how many windows fit a shard, in whole batches. ``shapes`` has that of each array of a window."""
        # Parquet spends a few bytes on each row of each column, and both formats on each page or header.
        if options.format == "parquet":
            window_bytes += 5 * len(shapes)
        elif options.format != "npz":
            window_bytes += sum(5 * math.prod(shape[:-1]) for shape in shapes)
        room = options.shard_size * 9999 // 10_000 - _HEADER_BYTES * len(shapes)
        if options.format != "npz":  # Parquet holds its metadata twice, and one copy is in Base64.
            room -= 3 * len(self._parquet_metadata)
        return max(1, room // (window_bytes * options.batch_size)) * options.batch_size

    @cached_property
    def _parquet_metadata(self) -> str:
        """The metadata of a Parquet shard, as JSON: the columns of its arrays, and the scaler."""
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
        """Yield the shards of windows to write, for every epoch of every split."""
        if not self.options.has_window_shards:
            return
        for split, record in self.splits.items():
            for epoch, counts in enumerate(record.epochs):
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

    def _row_and_shard_bytes(self) -> tuple[int, int]:
        """Return the bytes of the rows, and of the shards before any compression."""
        windows = sum(count * self._epoch_count(split) for split, count in self._first_epoch_windows.items())
        stored = (array for name, array in self._row_arrays.items() if name not in self.derivation.arrays)
        row_bytes = sum(array.shape[0] * array.item_bytes for array in stored)
        if self._table_shards:
            windows = sum(shard.windows.stop - shard.windows.start for shard in self._table_shards)
            return row_bytes, windows * table.window_bytes(self.design, self.facts)
        if not self.options.shards:
            return row_bytes, 0
        return row_bytes, int(windows * self._window_bytes)

    def least_bytes(self) -> int:
        """Return the fewest bytes that the dataset could take."""
        row_bytes, shard_bytes = self._row_and_shard_bytes()
        if self.options.compress or self._table_shards:
            shard_bytes //= _BEST_COMPRESSION
        return row_bytes + shard_bytes

    def paths(self) -> list[str]:
        """Return the path of every file that will be written."""
        shards = [*self._shards(), *self._table_shards]
        return [SCALER, *(file.path for file in self._files), *(shard.path for shard in shards)]

    def estimated_bytes(self) -> int:
        """Return about how many bytes the dataset takes before compression."""
        return sum(self._row_and_shard_bytes())

    def write_rows(self, folder: Folder, executor: Executor, reusable: dict[str, tuple[Folder, Entry]]) -> list[Entry]:
        """Write the scaler and the rows, release the row arrays, and return the manifest's ``files``.

        ``reusable`` holds, by path, the files of a previous fold or of the parent dataset. Those that are the same in
        this dataset are copied. Files that do not depend on the fit are added to ``reusable`` for the next fold.
        """
        arrays = self._row_arrays
        scaler = self._scaler
        done, total = 0, self._row_and_shard_bytes()[0]
        progress("storing rows", done, total)
        copied = {name for name, array in arrays.items() if array.same_in_every_fold or array.stored_as == name}
        wanted = [(file, reusable.get(file.path) if file.array in copied else None) for file in self._files]
        entries = []
        with executor.abandoning() as abandoned:
            for entry in executor.map(partial(_write_or_copy, folder, arrays, abandoned), wanted):
                entries.append(entry)
                if arrays[rows.array_of(entry)].same_in_every_fold:
                    reusable[entry.path] = folder, entry
                done += entry.bytes
                progress("storing rows", done, total)
        arrays.clear()
        # Indenting would switch off the JSON encoder's C code, which thousands of series need.
        text = json.dumps(scaler.to_json(), indent=None if scaler.ids else 1, allow_nan=False)
        return [write_file(folder, SCALER, lambda sink: sink.write(text.encode() + b"\n")), *entries]

    def write_shards(self, folder: Folder, executor: Executor, files: list[Entry]) -> None:
        """Cut the shards from the stored rows that ``files`` lists, and write them.

        Shards of windows are recorded in ``splits``. Shards of ``--format table`` are appended to ``files``.
        """
        stored = cutting.Stored(
            folder,
            list(files),
            self.parts,
            self.options,
            self.design,
            self._parquet_metadata,
            self.derivation,
            executor.threads(),
        )
        planned = list(self._shards())
        done, total = 0, sum(shard.windows.stop - shard.windows.start for shard in planned)
        progress("writing shards", done, total)
        try:
            files += executor.map(partial(cutting.write_table, stored), self._table_shards)
            for shard, entry in zip(planned, executor.map(partial(cutting.write, stored), planned), strict=True):
                self.splits[shard.split].epochs[shard.epoch].shards.append(entry)
                done += entry.windows
                progress("writing shards", done, total)
        finally:
            executor.everywhere(cutting.close_rows)
