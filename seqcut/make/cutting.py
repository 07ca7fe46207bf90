"""Writing one shard from the stored rows. These tasks run on threads or on Dask workers."""

import os
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from seqcut.files.folder import Folder
from seqcut.load.table import FlatTable
from seqcut.options.window import Output
from seqcut.store import rows, shards
from seqcut.store.files import write_file
from seqcut.store.manifest import Entry, Facts, Parted
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.planner import Planner


@dataclass(frozen=True)
class Stored:
    """The rows as a worker finds them. Copies are equal, so a worker opens them once for all its tasks."""

    folder: Folder = field(compare=False)
    files: list[Entry] = field(compare=False)
    parts: Parted | None = field(compare=False)
    output: Output = field(compare=False)
    design: WindowDesign = field(compare=False)
    about: str = field(compare=False)  # the metadata of a Parquet shard
    facts: Facts = field(compare=False)
    mark: bytes = field(default_factory=lambda: os.urandom(16))


class Shard(NamedTuple):
    """Some windows of one epoch, and their file."""

    split: str
    epoch: int
    windows: slice
    path: str


_opening = threading.Lock()


@lru_cache(maxsize=1)
def _opened(stored: Stored) -> tuple[rows.StoredRows, Planner]:
    mapped = rows.StoredRows(stored.folder, stored.files, stored.parts, None)
    return mapped, Planner.of(mapped, stored.design)


@lru_cache(maxsize=2)
def _cutter(stored: Stored, split: str, epoch: int) -> Cutter:
    mapped, planner = _opened(stored)
    cutter = planner.cutter(mapped, split, epoch)
    cutter.locate(0, 1)  # Draws the order while the lock is held.
    if not stored.parts:
        cutter.pick(0, 1)  # Maps the last files too.
    return cutter


def write(stored: Stored, shard: Shard) -> Entry:
    """Cut the shard's windows into its file."""
    with _opening:
        cutter = _cutter(stored, shard.split, shard.epoch)
    return shards.write(
        stored.folder,
        shard.path,
        cutter.pick(shard.windows.start, shard.windows.stop),
        stored.output,
        stored.design.arrays,
        stored.about,
    )


def write_table(stored: Stored, shard: Shard) -> Entry:
    """Write the rows of the flat table that the shard's windows give."""
    from seqcut.store import parquet

    with _opening:
        table = FlatTable(*_opened(stored), stored.facts, shard.split)
    frame = table.frame(shard.windows)
    return write_file(
        stored.folder, shard.path, lambda sink: parquet.write_frame(sink, frame, stored.output, stored.about)
    )


def let_go() -> None:
    """Close the mapped rows.

    Windows cannot move a mapped file, and a worker would hold the space of a replaced dataset.
    """
    _cutter.cache_clear()
    _opened.cache_clear()
