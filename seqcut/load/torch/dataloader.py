"""``ds.dataloader``: a torch ``DataLoader`` that is right by itself, and in each trainer's hands.

- A plain loop and Lightning iterate the loader, which takes its own rank's batches and moves on after the last.
- Lightning adds a ``DistributedSampler`` unless there is one, and tells only the sampler the epoch.
- Accelerate keeps just the dataset and the batch sampler, and deals the batches out. So that lists those of all ranks.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, SequentialSampler

from seqcut.load.torch.windows import EPOCH_BITS, EpochWindows, Fetched, as_tensors

# What the dataset has settled already. Lightning passes them when it builds the class again to predict.
SETTLED = ("shuffle", "sampler", "batch_sampler", "drop_last")
_OF_WORKERS = (
    "num_workers", "collate_fn", "pin_memory", "timeout", "worker_init_fn", "multiprocessing_context", "generator",
    "prefetch_factor", "persistent_workers",
)  # fmt: skip


@dataclass
class _Cursor:
    epoch: int
    start: int = 0  # the batch at which a pass of this epoch begins
    served: int = 0


class _Positions(DistributedSampler):
    """Every position of the epoch, for all ranks."""

    shuffle = drop_last = False

    def __init__(self, dataset: EpochWindows) -> None:
        self.dataset, self.cursor = dataset, _Cursor(dataset.first_epoch)
        self.pinned = False  # whether every pass is to be the same

    def set_epoch(self, epoch: int) -> None:
        """Go to an epoch that is counted as trainers count, from the one that the loader began with."""
        if epoch == 0 and self.cursor.start:  # Fabric counts its passes from 0 again after a state has been loaded.
            self.dataset.first_epoch = self.cursor.epoch
        self.go_to(self.dataset.first_epoch + epoch)

    def go_to(self, epoch: int) -> None:
        if self.pinned:
            return
        if epoch != self.cursor.epoch:
            self.cursor = _Cursor(epoch)
        self.dataset.go_to(epoch)

    def indices(self) -> range:
        first = (self.cursor.epoch + 1) << EPOCH_BITS
        return range(first, first + self.dataset.batches(self.cursor.epoch, 0).windows)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices())

    def __len__(self) -> int:
        return len(self.indices())


class _AllBatches(BatchSampler):
    """The batches of all ranks, in turn. Where ranks share lanes, the size depends on how many they are."""

    def __init__(self, sampler: _Positions, batch_size: object = None, drop_last: object = None) -> None:
        self.sampler, self.drop_last = sampler, False

    @property
    def batch_size(self) -> int:
        return self.sampler.dataset.batches(self.sampler.cursor.epoch, 0).width

    def __iter__(self) -> Iterator[list[int]]:
        indices, size = self.sampler.indices(), self.batch_size
        return (list(indices[first : first + size]) for first in range(0, len(indices), size))


class _OwnBatches:
    """What this rank has still to take of them."""

    def __init__(self, every: _AllBatches, predicts: bool) -> None:
        self._every, self._predicts = every, predicts

    @property
    def evened(self) -> bool:
        """Whether all ranks need equally many windows. Otherwise Lightning can hang, and means are wrongly weighed."""
        dataset = self._every.sampler.dataset
        return dataset.split != "train" and dataset.ranks()[1] > 1 and not self._predicts

    def __iter__(self) -> Iterator[list[int]]:
        sampler = self._every.sampler
        rank, ranks = sampler.dataset.ranks()
        batches = self._equal_share(rank, ranks) if self.evened else itertools.islice(self._every, rank, None, ranks)
        return itertools.islice(batches, sampler.cursor.start, None)

    def _equal_share(self, rank: int, ranks: int) -> Iterator[list[int]]:
        """Yield this rank's part of each step. If the windows do not divide among the ranks, each takes them all."""
        indices, size = self._every.sampler.indices(), self._every.batch_size
        has_lanes = self._every.sampler.dataset.has_lanes
        if len(indices) % (size * ranks if has_lanes else ranks):
            size, rank, ranks = size * ranks if has_lanes else size, 0, 1
        for first in range(0, len(indices), size * ranks):
            step = indices[first : first + size * ranks]
            each = len(step) // ranks
            yield list(step[rank * each : (rank + 1) * each])


def _given_a_list(collate: Callable[[list[Any]], Any], windows: Iterable[Any]) -> Any:
    return collate(list(windows))


class Loader(DataLoader):
    """See ``Dataset.dataloader``."""

    def __init__(self, dataset: EpochWindows, **keywords: Any) -> None:
        given_sampler, plain_sampler = keywords.get("batch_sampler"), keywords.get("sampler")
        keywords = {name: value for name, value in keywords.items() if name not in (*SETTLED, "batch_size")}
        collate: Any = keywords.get("collate_fn") or Fetched.whole
        if collate is Fetched.whole:
            keywords["collate_fn"] = collate
        else:
            keywords["collate_fn"] = partial(_given_a_list, collate)
        super().__init__(dataset, batch_sampler=_AllBatches(_Positions(dataset)), **keywords)
        # DataLoader takes a sampler or a batch sampler, and the trainers look for one each.
        object.__setattr__(self, "sampler", self.batch_sampler.sampler)
        # For overfit_batches, Lightning asks for the same batches every time with a sampler that does not shuffle.
        samplers = getattr(given_sampler, "sampler", None), plain_sampler
        self.sampler.pinned = any(isinstance(sampler, SequentialSampler) for sampler in samplers)
        # To predict, Lightning gives a sampler of its own, and reads from that which windows each batch held.
        self._tells_positions = type(given_sampler).__name__ == "_IndexBatchSamplerWrapper"
        self._own = _OwnBatches(self.batch_sampler, predicts=self._tells_positions)
        if self._tells_positions:
            object.__setattr__(self, "batch_sampler", given_sampler)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_workers"}

    def __len__(self) -> int:
        if self._own.evened:
            return self.sampler.cursor.start + sum(1 for _ in self._own)
        return len(self.dataset.batches(self.sampler.cursor.epoch, self.dataset.ranks()[0]))

    @cached_property
    def _workers(self) -> Any:
        keywords = {name: getattr(self, name) for name in _OF_WORKERS}
        return DataLoader(self.dataset, batch_sampler=self._own, **keywords)

    def __iter__(self) -> Iterator[Any]:
        # As a generator it does nothing until the first batch is asked for. Lightning sets the epoch before that.
        dataset, cursor = self.dataset, self.sampler.cursor
        batches, cursor.served = dataset.batches(cursor.epoch, dataset.ranks()[0]), cursor.start
        count, train = len(batches), dataset.split == "train"
        source = (as_tensors(batches[number], dataset.keys) for number in range(cursor.start, count))
        if self.num_workers or self.pin_memory or self.collate_fn is not Fetched.whole or self._own.evened:
            source = self._workers
        if self._tells_positions:
            self.batch_sampler.seen_batch_indices = [[index % 2**EPOCH_BITS for index in own] for own in self._own]
        for batch in source:
            cursor.served += 1
            # Lightning never asks for the batch after the last. But a lone batch may be only a look.
            if train and cursor.served == count > 1 and self.sampler.cursor is cursor:
                self.sampler.go_to(cursor.epoch + 1)
            yield batch
        if self.sampler.cursor is cursor:
            cursor.start = cursor.served = 0
            self.set_epoch(cursor.epoch + 1 if train else cursor.epoch)

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that of ``epoch``. A pass of it that was resumed still goes on where it stopped."""
        self.sampler.go_to(epoch)

    def state_dict(self) -> dict[str, int]:
        """Return the epoch, and how many of its batches this rank has had."""
        cursor = self.sampler.cursor
        return {"epoch": cursor.epoch, "batch": cursor.served}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Make the next pass go on from a ``state_dict``, on as many ranks and with the same batch size."""
        self.sampler.cursor = _Cursor(state["epoch"], state["batch"], state["batch"])
        self.set_epoch(state["epoch"])
