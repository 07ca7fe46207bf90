"""Batches for a PyTorch ``DataLoader``."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import distributed
from torch.utils.data import IterableDataset, get_worker_info

from seqcut.adapters import keys as choosing
from seqcut.load.batches import Batches
from seqcut.load.opened import Opened


class TorchBatches(IterableDataset):
    """Iterable, so that no trainer adds a sampler that would shuffle lanes or share out batches twice."""

    def __init__(
        self,
        opened: Opened,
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
        # Persistent workers hold their own copy of this object, and see a change only in shared memory.
        self._epoch = torch.tensor(epoch).share_memory_()
        len(self)  # A refusal is clearer here than from inside a worker.

    def set_epoch(self, epoch: int) -> None:
        self._epoch.fill_(epoch)

    def _ranks(self) -> tuple[int, int]:
        joined = distributed.is_available() and distributed.is_initialized()
        found = (distributed.get_rank(), distributed.get_world_size()) if joined else (0, 1)
        rank, world_size = self._given_ranks
        if world_size == 1:
            found = (0, 1)
        return found[0] if rank is None else rank, found[1] if world_size is None else world_size

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is not in the process group.
        return vars(self) | {"_given_ranks": self._ranks()}

    def _batches(self) -> Batches:
        epoch = int(self._epoch)
        start = self._resume[1] if epoch == self._resume[0] else 0
        return Batches(
            self._opened,
            self._split,
            epoch,
            *self._ranks(),
            start,
            self._batch_size,
            self._time_major,
            even=True,
        )

    def __len__(self) -> int:
        return len(self._batches())

    def __iter__(self) -> Iterator[Any]:
        batches, worker = self._batches(), get_worker_info()
        # The DataLoader takes from its workers in turn, which restores the order.
        for number in range(worker.id, len(batches), worker.num_workers) if worker else range(len(batches)):
            yield choosing.chosen({name: torch.from_numpy(a) for name, a in batches[number].items()}, self._keys)
