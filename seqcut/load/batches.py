"""An epoch as batches for one rank, or as single windows."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Arrays
from seqcut.load.opened import Servable
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import counted
from seqcut.options.table import SPLITS
from seqcut.windows.design import WindowDesign
from seqcut.windows.plan import batch_count
from seqcut.windows.samples import stacked


class TimeMajor(dict[str, Any]):
    """A batch whose arrays have their time axis first. It has a type because shapes alone can be ambiguous."""


def _time_major(batch: Arrays, design: WindowDesign) -> Arrays:
    """Return the batch with the time axis first in every array that has one."""
    swapped = {
        name: np.ascontiguousarray(array.swapaxes(0, 1))
        for name, array in batch.items()
        if design.arrays[name].has_steps
    }
    return TimeMajor(batch | swapped)


Transform = Callable[[Arrays, np.random.Generator], Any]


class Seeded:
    """A user's transform, with a generator that depends only on the seed, the split, the epoch and the batch."""

    def __init__(self, transform: Transform, seed: int, split: str, epoch: int) -> None:
        seeds = np.random.SeedSequence(seed, spawn_key=(SPLITS.index(split), epoch))
        self._transform = transform
        self._first_state = np.random.Philox(seeds).state
        self._idle: list[Any] = []  # generators that no thread is using

    def __call__(self, batch: Arrays, number: int) -> Any:
        # Making a generator costs more than cutting a batch, so generators are reset and reused.
        bits, generator, state = self._idle.pop() if self._idle else self._new_generator()
        state["state"]["counter"][3] = number
        bits.state = state
        result = self._transform(batch, generator)
        self._idle.append((bits, generator, state))
        if result is None:
            raise UsageError("the transform returned nothing", "end it with: return batch")
        return result

    def _new_generator(self) -> tuple[Any, np.random.Generator, Any]:
        """Return a bit generator, a generator that draws from it, and the state to which it is reset."""
        bits = np.random.Philox(0)
        key = self._first_state["state"]["key"].tolist()
        state = self._first_state | {"state": {"counter": [0] * 4, "key": key}, "buffer": [0] * 4}
        return bits, np.random.Generator(bits), state


class Batches:
    """The batches that one rank takes from one epoch of a split.

    With ``even``, every training epoch has as many batches as the shortest one, for trainers that cache the length.
    With ``full``, training on several ranks also stops at the last step in which every rank has a full batch, if there
    is such a step.
    """

    def __init__(
        self,
        opened: Servable,
        split: str,
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        start_batch: int = 0,
        batch_size: int | None = None,
        time_major: bool = False,
        even: bool = False,
        full: bool = False,
        transform: Transform | None = None,
    ) -> None:
        design = self._design = opened.design
        size = self._size = design.batch_size if batch_size is None else operator.index(batch_size)
        _check_size_and_rank(design, size, rank, world_size)
        self._epoch = opened.epoch(split, epoch)
        self._time_major = time_major or bool(design.has_members)
        train = split == "train"
        self._transform = Seeded(transform, design.seed, split, epoch if train else 0) if transform else None
        if even and train:
            windows = opened.fewest_windows(split)
        else:
            windows = self._epoch.windows
        if train:
            windows = _trimmed_for_training(windows, design, size, world_size, full)
        # Each batch holds the positions [first, first + width), for a first in this range.
        self.width, firsts = _batch_positions(windows, design, size, rank, world_size, train)
        if train and not firsts:
            raise SeqcutError(
                f"{counted(windows, 'training window')} make no batch of {size} for {counted(world_size, 'rank')}",
                "lower the batch size or world_size",
            )
        if not 0 <= start_batch <= len(firsts):
            message = f"start_batch is {start_batch}, and this rank has {counted(len(firsts), 'batch')}"
            raise SeqcutError(message, "start_batch counts the batches of one rank in one epoch")
        self._firsts = firsts[start_batch:]
        covered = len(firsts) * self.width * world_size if train else windows
        self.fewest = min(covered, windows)  # how many windows all ranks together take at least, in any epoch
        self.windows = min(covered, self._epoch.windows)  # how many they take in this epoch

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, number: int) -> Arrays:
        first = self._firsts[operator.index(number)]
        return self.between(first, min(first + self.width, self._epoch.windows))

    def between(self, first: int, stop: int) -> Arrays:
        """Return the windows at positions ``[first, stop)`` of the epoch, as a batch."""
        return self._finished(self._epoch.take(first, stop), first)

    def at(self, positions: Sequence[int]) -> Arrays:
        """Return the windows at any positions of the epoch, as a batch."""
        if list(positions) == list(range(positions[0], positions[0] + len(positions))):
            return self.between(positions[0], positions[-1] + 1)
        return self._finished(
            stacked([self._epoch.take(position, position + 1) for position in positions]), positions[0]
        )

    def _finished(self, batch: Arrays, first: int) -> Arrays:
        """Apply the axis order and the user's transform to the batch that begins at position ``first``."""
        if self._time_major:
            batch = _time_major(batch, self._design)
        if self._transform:
            return self._transform(batch, first // self._size)
        return batch

    def holding(self, position: int) -> tuple[range, Arrays]:
        """Return the positions of the batch that holds the window at ``position``, and that whole batch."""
        first = position - position % self._size
        stop = min(first + self._size, self._epoch.windows)
        return range(first, stop), self.between(first, stop)

    def __iter__(self) -> Iterator[Arrays]:
        stops = (min(first + self.width, self._epoch.windows) for first in self._firsts)
        return map(self.between if self._time_major or self._transform else self._epoch.take, self._firsts, stops)


def _trimmed_for_training(windows: int, design: WindowDesign, size: int, world_size: int, full: bool) -> int:
    """Return how many training windows remain after ``--drop-last``, and after ``full`` drops a short last step."""
    if design.drop_last:
        windows -= windows % size
    if full and world_size > 1 and design.mode != "sequential" and windows >= size * world_size:
        windows -= windows % (size * world_size)
    return windows


def _batch_positions(
    windows: int, design: WindowDesign, size: int, rank: int, world_size: int, train: bool
) -> tuple[int, range]:
    """Return how many windows one of a rank's batches holds, and the position at which each of its batches begins.

    In sequential mode the ranks divide the lanes of every batch. Otherwise they take whole batches in turn. In
    training, all ranks get the same number of batches.
    """
    if design.mode == "sequential":
        width = size // world_size
        stop = windows - windows % size if train and world_size > 1 else windows
        return width, range(rank * width, stop, size)
    count = batch_count(windows, size)
    if train:
        count -= count % world_size
    return size, range(rank * size, count * size, world_size * size)


def _check_size_and_rank(design: WindowDesign, size: int, rank: int, world_size: int) -> None:
    """Refuse an invalid batch size or rank, and a batch size or number of ranks that does not fit the lanes."""
    if size < 1:
        raise SeqcutError(f"batch_size cannot be {size}", "give 1 or more")
    if not 0 <= rank < world_size:
        raise SeqcutError(f"there is no rank {rank} in a world_size of {world_size}", "ranks count from 0")
    if design.mode == "sequential" and size != design.batch_size:
        raise SeqcutError(
            f"a sequential dataset has {design.batch_size} lanes, so batch_size cannot be {size}",
            f"split again with --batch-size {size}",
        )
    if design.mode == "sequential" and size % world_size:
        raise SeqcutError(
            f"{size} lanes cannot be shared equally by a world_size of {world_size}",
            f"split again with a --batch-size that is a multiple of {world_size}",
        )


class WindowList:
    """``ds.windows``: an epoch's windows one at a time."""

    def __init__(self, opened: Servable, split: str, epoch: int) -> None:
        self._arguments = opened, split, epoch
        self._design = opened.design
        self._epoch = opened.epoch(split, epoch)

    def __reduce__(self) -> tuple[type, tuple[Servable, str, int]]:
        return WindowList, self._arguments

    def __len__(self) -> int:
        return self._epoch.windows

    def __getitem__(self, number: int) -> Arrays:
        first = range(len(self))[operator.index(number)]
        design = self._design
        batch = self._take(first, first + 1)
        return {
            name: array[0] if design.arrays[name].per_sample or not design.has_members else array
            for name, array in batch.items()
        }

    def together(self) -> Arrays:
        """Return all windows of the epoch as one batch."""
        return self._take(0, len(self))

    def _take(self, first: int, stop: int) -> Arrays:
        batch = self._epoch.take(first, stop)
        if self._design.has_members:
            return _time_major(batch, self._design)
        return batch
