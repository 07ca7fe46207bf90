"""Batches for a PyTorch ``DataLoader``."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from seqcut.adapters import keys as choosing
from seqcut.adapters.callers import accelerate_loader
from seqcut.adapters.processes import Ranks, SharedCounts
from seqcut.core.arrays import Arrays
from seqcut.core.report import warn
from seqcut.load.batches import Batches
from seqcut.load.opened import OpenedDataset

_EPOCH, _SERVED, _WARNED = range(3)


def as_tensors(batch: Arrays, keys: choosing.Keys) -> Any:
    """Return the arrays that ``keys`` chooses, as tensors over the same memory."""
    return choosing.chosen({name: torch.from_numpy(array) for name, array in batch.items()}, keys)


class TorchBatches(IterableDataset):
    """Iterable, so that no trainer adds a sampler that would shuffle lanes or share out batches twice."""

    def __init__(
        self,
        opened: OpenedDataset,
        split: str,
        keys: choosing.Keys,
        epoch: int,
        start_batch: int,
        rank: int | None,
        world_size: int | None,
        batch_size: int | None,
        time_major: bool,
    ) -> None:
        choosing.check(opened, keys)
        self._opened, self._split, self._keys = opened, split, keys
        self._resume, self._given_ranks = (epoch, start_batch), (rank, world_size)
        self._batch_size, self._time_major = batch_size, time_major
        self._state, self._found_ranks = SharedCounts(epoch, False, False), Ranks()
        self._dealt = False
        len(self)  # A refusal is clearer here than from inside a worker.

    def set_epoch(self, epoch: int) -> None:
        self._state()[[_EPOCH, _SERVED]] = epoch, False

    def _ranks(self) -> tuple[int, int]:
        found = self._found_ranks()
        rank, world_size = self._given_ranks
        if world_size == 1:
            found = (0, 1)
        return found[0] if rank is None else rank, found[1] if world_size is None else world_size

    def _shares(self) -> list[Batches]:
        """Return this rank's batches. Accelerate deals batches out itself, so it is given those of every rank."""
        epoch, (rank, world_size) = int(self._state()[_EPOCH]), self._ranks()
        start = self._resume[1] if epoch == self._resume[0] else 0
        dealt = world_size > 1 and self._given_ranks[0] is None and (self._dealt or accelerate_loader() is not None)
        settings = world_size, start, self._batch_size, self._time_major
        ranks = range(world_size) if dealt else [rank]
        return [Batches(self._opened, self._split, epoch, each, *settings, even=True, full=dealt) for each in ranks]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_dealt": accelerate_loader() is not None}  # A spawned worker cannot see who started it.

    def __len__(self) -> int:
        return sum(map(len, self._shares()))

    def __iter__(self) -> Iterator[Any]:
        shares, worker = self._shares(), get_worker_info()
        state, (first, apart) = self._state(), (worker.id, worker.num_workers) if worker else (0, 1)
        if (
            first == 0
            and state[_SERVED]
            and not state[_WARNED]
            and self._split == "train"
            and self._opened.options.reshuffle
        ):
            state[_WARNED] = True
            warn(
                f"training epoch {state[_EPOCH]} is being served again; call set_epoch, or use ds.dataloader, "
                "which moves on"
            )
        # The DataLoader takes from its workers in turn, which restores the order.
        numbers = range(first, sum(map(len, shares)), apart)
        for number in numbers:
            if first == 0 and number == numbers[-1]:
                state[_SERVED] = True
            yield as_tensors(shares[number % len(shares)][number // len(shares)], self._keys)
