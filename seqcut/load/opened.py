"""An opened dataset, and the choice between cutting its rows and reading its shards."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.files.folder import Folder
from seqcut.files.names import NAME, SCALER, TABLE
from seqcut.load.panel import TurnedPanel
from seqcut.load.real import RealRows
from seqcut.load.shards import ShardReader
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote
from seqcut.recipe.scaler import Scaler
from seqcut.store import manifest_file
from seqcut.store.derived import Derivation, DerivedRows
from seqcut.store.files import load_scaler
from seqcut.store.manifest import Entry, Manifest, Spec, Split
from seqcut.store.rows import StoredRows
from seqcut.time.season import period_on_the_clock
from seqcut.time.step import Step
from seqcut.windows.design import WindowDesign
from seqcut.windows.gather import Cutter
from seqcut.windows.planner import Planner
from seqcut.windows.sources import EpochSource, TakenAhead

if TYPE_CHECKING:
    from seqcut.recipe.recipe import Recipe

# How many bytes of windows are taken ahead at once. The usual amount fits the CPU's cache.
CACHED_BYTES = 1 << 19
# When the rows are stored in parts, each part that is read costs a call, so it pays to take more than the cache holds.
_FROM_PARTS_BYTES = 1 << 22


def window_bytes(arrays: dict[str, Spec]) -> int:
    """Return the number of bytes in one window of these arrays."""
    return sum(np.dtype(spec.dtype).itemsize * math.prod(spec.shape) for spec in arrays.values())


class Servable(Protocol):
    """What batches are served from: one dataset, or a mixture."""

    design: WindowDesign

    @property
    def datasets(self) -> "Sequence[OpenedDataset]": ...

    @property
    def arrays(self) -> dict[str, Spec]: ...

    def fewest_windows(self, split: str) -> int: ...

    def epoch(self, split: str, epoch: int) -> EpochSource: ...


class OpenedDataset:
    """A folder and its manifest. Other files are opened when they are first needed."""

    def __init__(self, folder: Folder, manifest: Manifest, parent: "OpenedDataset | None" = None) -> None:
        """A dataset that was recut in memory shares the rows of its ``parent``."""
        self.folder = folder
        self.manifest = manifest
        self._parent = parent
        self.design = manifest.design
        self._turned: TurnedPanel | None = None

    @classmethod
    def at(cls, location: "str | os.PathLike[str]") -> Self:
        """Open the dataset in a folder. Refuse it if its manifest was edited."""
        folder = Folder.at(location)
        manifest = manifest_file.read(folder)
        if manifest.edited:
            raise SeqcutError(
                f"{folder.shown(NAME)} was changed after it was written: its checksum is wrong",
                "undo the edit or copy the dataset again; seqcut recut changes the options of a dataset",
            )
        return cls(folder, manifest)

    def __reduce__(self) -> tuple[Any, ...]:
        # A spawned worker maps the files again: sending the maps would copy all their data.
        return OpenedDataset, (self.folder, self.manifest, self._parent)

    @property
    def datasets(self) -> "Sequence[OpenedDataset]":
        """The datasets whose windows are served, which is this one alone."""
        return [self]

    @property
    def step(self) -> Step:
        return self.manifest.axis.step

    def season_period(self, season: int) -> int:
        """Return the microseconds in a season of so many rows, or 0 if its rows are counted."""
        return period_on_the_clock(self.manifest.axis, season, self.design.ignores_gaps)

    @property
    def season(self) -> int:
        """The number of rows in a season."""
        return self.design.season or self.step.season

    @property
    def arrays(self) -> dict[str, Spec]:
        """The type and shape of one window of each array."""
        return self.manifest.arrays

    def fewest_windows(self, split: str) -> int:
        """Return the length of the split's shortest epoch."""
        return self.split(split).fewest_windows

    @property
    def _files(self) -> list[Entry]:
        if self.manifest.dry_run:
            raise SeqcutError("a dry run writes nothing to load", "drop dry_run")
        return self.manifest.files

    @cached_property
    def _stored(self) -> StoredRows:
        shared = self._parent._stored if self._parent else None
        manifest = self.manifest
        if manifest.derived:
            derivation = Derivation(manifest.derived, manifest.facts, manifest.options, self.design.roles)
            return DerivedRows(self.folder, self._files, derivation, manifest.checksum, shared)
        return StoredRows(self.folder, self._files, manifest.parts, manifest.checksum, shared)

    @cached_property
    def has_rows(self) -> bool:
        """Whether ``rows/`` is present. A dataset may have been copied with only its shards."""
        return not self._stored.are_missing()

    def rows(self, purpose: str) -> StoredRows:
        """Return the stored rows. ``purpose`` names what needs them, for the error message if they are missing."""
        if not self.has_rows:
            message = f"{purpose} needs {self.folder.shown('rows')}, which is missing"
            raise SeqcutError(message, "copy the whole dataset, or rerun seqcut split")
        return self._stored

    @cached_property
    def scaler(self) -> Scaler:
        return load_scaler(self.folder, next(entry for entry in self._files if entry.path == SCALER))

    @cached_property
    def recipe(self) -> "Recipe":
        """The recipe that turns new rows into this dataset's inputs."""
        from seqcut.recipe.recipe import Recipe

        facts = self.manifest.facts
        return Recipe.from_json(facts.recipe, self.manifest.axis, facts.ids, self.scaler, facts.label_values)

    def real(self, purpose: str) -> RealRows:
        """Return the rows in original units."""
        self.rows(purpose)
        return self._real

    @cached_property
    def _real(self) -> RealRows:
        from seqcut.recipe.transforms.fill import Fill
        from seqcut.store.table import StoredTable

        table = None
        if TABLE in self._stored.arrow_files:
            table = StoredTable(self._stored, self.manifest.parts, len(self._stored.lazy("time")))
        fill = self.recipe.find(Fill) if self.design.missing == "mean" else None
        return RealRows(self._stored, table, self.manifest, self.scaler, fill.means if fill else None)

    def real_cutter(self, split: str, epoch: int, purpose: str) -> Cutter:
        """Return a cutter of an epoch in original units, with cells as known but no window scaled or anchored."""
        self.split(split)
        return self.planner(purpose).with_design(self.design.unscaled()).cutter(self.real(purpose), split, epoch)

    def split(self, split: str) -> Split:
        """Return the manifest's record of a split, and refuse a split that the dataset does not have."""
        splits = self.manifest.splits
        if split not in splits:
            message = f"{self.folder.name} has no split {quote(split)}"
            raise SeqcutError(message, f"it has {listing(list(splits))}; --split chooses")
        return splits[split]

    def planner(self, purpose: str) -> Planner:
        """Return the planner of the dataset's epochs. ``purpose`` is as for ``rows``."""
        self.rows(purpose)
        return self._planner

    @cached_property
    def _planner(self) -> Planner:
        return Planner.of(self._stored, self.design)

    def split_rows(self, split: str) -> tuple[Array, Array]:
        """Return the rows ``[first, stop)`` that each series has in a split."""
        index = self.planner(split).index
        time = self.rows(split)["time"]
        if not self.design.has_members:
            return index.timelines.span(split)
        # A group's ticks are its distinct times, so each member's row at a border is found from the border's time.
        firsts = index.series.first_row
        stops = np.append(firsts[1:], len(time))
        group = np.repeat(index.series.timeline, stops - firsts)
        times = np.append(np.unique(np.stack([group, time[:]], axis=1), axis=0)[:, 1], 0)
        ends = index.timelines.stop[index.series.timeline]
        ticks = (edge[index.series.timeline] for edge in index.timelines.span(split))
        first, stop = (np.where(tick < ends, bisect(time, firsts, stops, times[tick]), stops) for tick in ticks)
        return first, stop

    def cutter(self, split: str, epoch: int, purpose: str) -> Cutter:
        """Return a cutter that takes an epoch's windows from the stored rows."""
        self.split(split)
        return self.planner(purpose).cutter(self._stored, split, epoch)

    def epoch_number(self, split: str, epoch: int) -> int:
        """Return the number of the epoch to serve for ``epoch``: 0 unless the split is train and is reshuffled."""
        if not hasattr(epoch, "__index__") or epoch < 0:
            raise SeqcutError(f"there is no epoch {epoch}", "epochs count 0, 1, 2 and so on")
        return int(epoch) if split == "train" and self.design.reshuffle else 0

    def epoch(self, split: str, epoch: int) -> EpochSource:
        """Return the source of an epoch's windows.

        The windows are cut from the rows. Shards are read instead if the epoch has any and the rows are remote or
        missing.
        """
        written = self.split(split).epochs
        epoch = self.epoch_number(split, epoch)
        shards = written[epoch].shards if epoch < len(written) else []
        if shards and (self.folder.remote or not self.has_rows):
            return ShardReader(self.folder, shards, self.manifest.options, self.design.arrays)
        cutter = self.cutter(split, epoch, f"epoch {epoch} of {split} was not written as shards, so it")
        if self.design.has_members:
            return cutter
        if not self.manifest.parts and TurnedPanel.suits(self._stored, self.design, cutter):
            self._turned = self._turned or TurnedPanel(self._stored, self.design, cutter)
            return self._turned.epoch(cutter)
        # A remote dataset must not fetch parts that nobody has asked for.
        if self.manifest.parts and not self.folder.remote:
            return TakenAhead(cutter, _FROM_PARTS_BYTES // window_bytes(self.arrays))
        if cutter.transforms:
            return TakenAhead(cutter, 2 * CACHED_BYTES // window_bytes(self.arrays))
        return cutter
