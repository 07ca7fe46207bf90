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
    """A batch whose arrays have their time axis first. Their shapes alone do not always show that."""


def _time_major(batch: Arrays, design: WindowDesign) -> Arrays:
    swapped = {n: np.ascontiguousarray(a.swapaxes(0, 1)) for n, a in batch.items() if design.arrays[n].has_steps}
    return TimeMajor(batch | swapped)


Transform = Callable[[Arrays, np.random.Generator], Any]


class Seeded:
    """A user's transform, with a generator that depends only on the seed, the split, the epoch and the batch."""

    def __init__(self, transform: Transform, seed: int, split: str, epoch: int) -> None:
        seeds = np.random.SeedSequence(seed, spawn_key=(SPLITS.index(split), epoch))
        self._transform, self._first_state, self._idle = transform, np.random.Philox(seeds).state, list[Any]()

    def __call__(self, batch: Arrays, number: int) -> Any:
        # Making a generator costs more than cutting a batch, so they are set back and used again.
        bits, generator, state = self._idle.pop() if self._idle else self._new_generator()
        state["state"]["counter"][3] = number
        bits.state = state
        result = self._transform(batch, generator)
        self._idle.append((bits, generator, state))
        if result is None:
            raise UsageError("the transform returned nothing", "end it with: return batch")
        return result

    def _new_generator(self) -> tuple[Any, np.random.Generator, Any]:
        bits, key = np.random.Philox(0), self._first_state["state"]["key"].tolist()
        state = self._first_state | {"state": {"counter": [0] * 4, "key": key}, "buffer": [0] * 4}
        return bits, np.random.Generator(bits), state


class Batches:
    """``even`` gives every training epoch the smallest batch count of any offset, for trainers that cache it.

    ``full`` also keeps several ranks to steps of full batches, where there is one such step.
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
        _check_sharing(design, size, rank, world_size)
        self._epoch = opened.epoch(split, epoch)
        self._time_major = time_major or bool(design.has_members)
        train = split == "train"
        self._transform = Seeded(transform, design.seed, split, epoch if train else 0) if transform else None
        if even and train:
            windows = opened.fewest_windows(split)
        else:
            windows = self._epoch.windows
        if train and design.drop_last:
            windows -= windows % size
        if train and full and world_size > 1 and design.mode != "sequential" and windows >= size * world_size:
            windows -= windows % (size * world_size)

        # Each batch is positions [first, first + width), for first in this range.
        if design.mode == "sequential":
            self.width = size // world_size
            stop = windows - windows % size if train and world_size > 1 else windows
            firsts = range(rank * self.width, stop, size)
        else:
            self.width, count = size, batch_count(windows, size)
            count -= count % world_size if train else 0
            firsts = range(rank * size, count * size, world_size * size)
        if train and not firsts:
            raise SeqcutError(
                f"{counted(windows, 'training window')} make no batch of {size} for {counted(world_size, 'rank')}",
                "lower the batch size or world_size",
            )
        if not 0 <= start_batch <= len(firsts):
            message = f"start_batch is {start_batch}, and this rank has {counted(len(firsts), 'batch')}"
            raise SeqcutError(message, "start_batch counts the batches of one rank in one epoch")
        self._firsts = firsts[start_batch:]
        # The positions that all ranks together take: in every epoch at least, and in this one.
        covered = len(firsts) * self.width * world_size if train else windows
        self.fewest, self.windows = min(covered, windows), min(covered, self._epoch.windows)

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, number: int) -> Arrays:
        first = self._firsts[operator.index(number)]
        return self.between(first, min(first + self.width, self._epoch.windows))

    def between(self, first: int, stop: int) -> Arrays:
        """Return the windows at positions ``[first, stop)`` of the epoch, as a batch."""
        return self._laid_out(self._epoch.take(first, stop), first)

    def at(self, positions: Sequence[int]) -> Arrays:
        """Return the windows at any positions of the epoch, as a batch."""
        if list(positions) == list(range(positions[0], positions[0] + len(positions))):
            return self.between(positions[0], positions[-1] + 1)
        return self._laid_out(
            stacked([self._epoch.take(position, position + 1) for position in positions]), positions[0]
        )

    def _laid_out(self, batch: Arrays, first: int) -> Arrays:
        if self._time_major:
            batch = _time_major(batch, self._design)
        if self._transform:
            return self._transform(batch, first // self._size)
        return batch

    def holding(self, position: int) -> tuple[int, Arrays]:
        """Return the first position of the whole batch that holds a window, and that batch."""
        first = position - position % self._size
        return first, self.between(first, min(first + self._size, self._epoch.windows))

    def __iter__(self) -> Iterator[Arrays]:
        stops = (min(first + self.width, self._epoch.windows) for first in self._firsts)
        return map(self.between if self._time_major or self._transform else self._epoch.take, self._firsts, stops)


def _check_sharing(design: WindowDesign, size: int, rank: int, world_size: int) -> None:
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
        self._design, self._epoch = opened.design, opened.epoch(split, epoch)

    def __reduce__(self) -> tuple[type, tuple[Servable, str, int]]:
        return WindowList, self._arguments

    def __len__(self) -> int:
        return self._epoch.windows

    def __getitem__(self, number: int) -> Arrays:
        first, design = range(len(self))[operator.index(number)], self._design
        batch = self._take(first, first + 1)
        return {
            name: a[0] if design.arrays[name].per_sample or not design.has_members else a for name, a in batch.items()
        }

    def together(self) -> Arrays:
        return self._take(0, len(self))

    def _take(self, first: int, stop: int) -> Arrays:
        batch = self._epoch.take(first, stop)
        if self._design.has_members:
            return _time_major(batch, self._design)
        return batch
