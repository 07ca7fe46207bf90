"""The tasks that each write one shard from the stored rows. They run on threads or on Dask workers."""

import os
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from seqcut.files.folder import Folder
from seqcut.load.table import FlatTable
from seqcut.options.window import Output
from seqcut.store import rows, shards
from seqcut.store.derived import Derivation, DerivedRows
from seqcut.store.files import write_file
from seqcut.store.manifest import Entry, Parted
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.planner import Planner


@dataclass(frozen=True)
class Stored:
    """All that a worker needs to open a dataset's stored rows and to cut windows from them.

    Only the random ``identity`` is compared. So the copies that are sent with the tasks are equal, and a worker opens
    the rows once for all of its tasks.
    """

    folder: Folder = field(compare=False)
    files: list[Entry] = field(compare=False)
    parts: Parted | None = field(compare=False)
    output: Output = field(compare=False)
    design: WindowDesign = field(compare=False)
    metadata: str = field(compare=False)  # the metadata of a Parquet shard
    derivation: Derivation = field(compare=False)
    threads: int = field(compare=False)  # how many may compute a derived array
    identity: bytes = field(default_factory=lambda: os.urandom(16))


class Shard(NamedTuple):
    """A range of the windows of one epoch, and the path of the file that will hold them."""

    split: str
    epoch: int
    windows: slice
    path: str


_opening_lock = threading.Lock()


@lru_cache(maxsize=1)
def _open_rows(stored: Stored) -> tuple[rows.StoredRows, Planner]:
    """Return the memory-mapped rows and their planner."""
    mapped = rows.StoredRows(stored.folder, stored.files, stored.parts, None)
    if stored.derivation.arrays:
        mapped = DerivedRows(stored.folder, stored.files, stored.derivation, None, jobs=stored.threads)
    return mapped, Planner.of(mapped, stored.design)


@lru_cache(maxsize=2)
def _cutter(stored: Stored, split: str, epoch: int) -> Cutter:
    """Return the cutter for one epoch of a split, with its lazy setup done. The caller holds ``_opening_lock``."""
    mapped, planner = _open_rows(stored)
    cutter = planner.cutter(mapped, split, epoch)
    cutter.locate(0, 1)  # This draws the order of the windows while the lock is held.
    if not stored.parts:
        cutter.pick(0, 1)  # This maps the files that are not mapped yet.
    return cutter


def write(stored: Stored, shard: Shard) -> Entry:
    """Cut the shard's windows, write them to its file, and return the file's manifest entry."""
    with _opening_lock:
        cutter = _cutter(stored, shard.split, shard.epoch)
    return shards.write(
        stored.folder,
        shard.path,
        cutter.pick(shard.windows.start, shard.windows.stop),
        stored.output,
        stored.design.arrays,
        stored.metadata,
    )


def write_table(stored: Stored, shard: Shard) -> Entry:
    """Write the shard's windows as rows of the flat table, and return the file's manifest entry."""
    from seqcut.store import parquet

    with _opening_lock:
        flat_table = FlatTable(*_open_rows(stored), stored.derivation.facts, shard.split)
    frame = flat_table.frame(shard.windows)
    return write_file(
        stored.folder, shard.path, lambda sink: parquet.write_frame(sink, frame, stored.output, stored.metadata)
    )


def close_rows() -> None:
    """Close the memory-mapped rows.

    Microsoft Windows cannot move a mapped file, and a worker would keep the disk space of a replaced dataset in use.
    """
    _cutter.cache_clear()
    _open_rows.cache_clear()
