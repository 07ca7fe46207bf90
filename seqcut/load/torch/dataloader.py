"""``ds.dataloader``: a torch ``DataLoader`` that serves the right batches in a plain loop and under each trainer.

- A plain loop and Lightning iterate the loader. It yields its rank's batches, and then moves to the next epoch.
- Lightning adds a ``DistributedSampler`` unless the loader has one, and passes the epoch only to the sampler.
- Accelerate keeps only the dataset and the batch sampler, and distributes the batches among the ranks itself. So the
  batch sampler lists the batches of all ranks.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, SequentialSampler

from seqcut.load.torch.windows import EPOCH_BITS, EpochWindows, Fetched

# The DataLoader keywords that the dataset decides. Lightning passes them when it rebuilds the loader to predict.
FIXED_KEYWORDS = ("shuffle", "sampler", "batch_sampler", "drop_last")
# The keywords that are passed on to the inner DataLoader, which runs the workers.
_WORKER_KEYWORDS = (
    "num_workers", "collate_fn", "pin_memory", "timeout", "worker_init_fn", "multiprocessing_context", "generator",
    "prefetch_factor", "persistent_workers",
)  # fmt: skip


@dataclass
class _Cursor:
    """The loader's progress through one epoch."""

    epoch: int
    start: int = 0  # the batch at which a pass of this epoch begins
    served: int = 0  # how many of the epoch's batches this rank has had


class _Positions(DistributedSampler):
    """A sampler of every position of the epoch, for all ranks. It also keeps track of the current epoch."""

    shuffle = drop_last = False

    def __init__(self, dataset: EpochWindows) -> None:
        self.dataset = dataset
        self.cursor = _Cursor(dataset.first_epoch)
        self.pinned = False  # whether every pass is to be the same

    def set_epoch(self, epoch: int) -> None:
        """Go to an epoch as trainers count them, where 0 is the epoch that the loader began with."""
        if epoch == 0 and self.cursor.start:  # Fabric counts its passes from 0 again after a state has been loaded.
            self.dataset.first_epoch = self.cursor.epoch
        self.go_to(self.dataset.first_epoch + epoch)

    def go_to(self, epoch: int) -> None:
        """Go to an epoch as the dataset counts them, unless the sampler is pinned."""
        if self.pinned:
            return
        if epoch != self.cursor.epoch:
            self.cursor = _Cursor(epoch)
        self.dataset.go_to(epoch)

    def indices(self) -> range:
        """Return an index for each position of the epoch. The bits above ``EPOCH_BITS`` carry the epoch."""
        first = (self.cursor.epoch + 1) << EPOCH_BITS
        return range(first, first + self.dataset.batches(self.cursor.epoch, 0).windows)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices())

    def __len__(self) -> int:
        return len(self.indices())


class _AllBatches(BatchSampler):
    """A sampler of the batches of all ranks, in turn. If ranks divide the lanes, more ranks mean smaller batches."""

    def __init__(self, sampler: _Positions, batch_size: object = None, drop_last: object = None) -> None:
        self.sampler, self.drop_last = sampler, False

    @property
    def batch_size(self) -> int:
        return self.sampler.dataset.batches(self.sampler.cursor.epoch, 0).width

    def __iter__(self) -> Iterator[list[int]]:
        indices, size = self.sampler.indices(), self.batch_size
        return (list(indices[first : first + size]) for first in range(0, len(indices), size))


class _RankBatches:
    """A sampler of the batches that this rank has yet to take in the current epoch."""

    def __init__(self, all_batches: _AllBatches, predicts: bool) -> None:
        self._all_batches, self._predicts = all_batches, predicts

    @property
    def needs_equal_shares(self) -> bool:
        """Whether all ranks must get equally many windows, as they must when several ranks evaluate.

        Otherwise Lightning can hang, and means across the ranks are weighted wrongly.
        """
        dataset = self._all_batches.sampler.dataset
        return dataset.split != "train" and dataset.ranks()[1] > 1 and not self._predicts

    def __iter__(self) -> Iterator[list[int]]:
        sampler = self._all_batches.sampler
        rank, ranks = sampler.dataset.ranks()
        if self.needs_equal_shares:
            batches = self._equal_share(rank, ranks)
        else:
            batches = itertools.islice(self._all_batches, rank, None, ranks)
        return itertools.islice(batches, sampler.cursor.start, None)

    def _equal_share(self, rank: int, ranks: int) -> Iterator[list[int]]:
        """Yield this rank's part of each step. If the windows do not divide among the ranks, each takes them all."""
        indices = self._all_batches.sampler.indices()
        size = self._all_batches.batch_size
        has_lanes = self._all_batches.sampler.dataset.has_lanes
        if len(indices) % (size * ranks if has_lanes else ranks):
            if has_lanes:
                size *= ranks
            rank, ranks = 0, 1
        for first in range(0, len(indices), size * ranks):
            step = indices[first : first + size * ranks]
            per_rank = len(step) // ranks
            yield list(step[rank * per_rank : (rank + 1) * per_rank])


def _collate_as_list(collate: Callable[[list[Any]], Any], windows: Iterable[Any]) -> Any:
    """Call a user's collate function with the windows as a real list."""
    return collate(list(windows))


class Loader(DataLoader):
    """What ``ds.dataloader`` returns: a torch ``DataLoader`` that knows its epoch."""

    def __init__(self, dataset: EpochWindows, **keywords: Any) -> None:
        given_batch_sampler = keywords.get("batch_sampler")
        plain_sampler = keywords.get("sampler")
        # To predict, Lightning passes its own batch sampler, and later reads from it which windows each batch held.
        self._reports_positions = type(given_batch_sampler).__name__ == "_IndexBatchSamplerWrapper"
        if self._reports_positions:
            dataset = dataset.for_prediction()
        keywords = {name: value for name, value in keywords.items() if name not in (*FIXED_KEYWORDS, "batch_size")}
        collate: Any = keywords.get("collate_fn") or Fetched.whole
        if collate is Fetched.whole:
            keywords["collate_fn"] = collate
        else:
            keywords["collate_fn"] = partial(_collate_as_list, collate)
        super().__init__(dataset, batch_sampler=_AllBatches(_Positions(dataset)), **keywords)
        # DataLoader takes a sampler or a batch sampler, but Lightning needs the first and Accelerate the second.
        object.__setattr__(self, "sampler", self.batch_sampler.sampler)
        # For overfit_batches, Lightning asks for the same batches every time with a sampler that does not shuffle.
        samplers = getattr(given_batch_sampler, "sampler", None), plain_sampler
        self.sampler.pinned = any(isinstance(sampler, SequentialSampler) for sampler in samplers)
        self._rank_batches = _RankBatches(self.batch_sampler, predicts=self._reports_positions)
        if self._reports_positions:
            object.__setattr__(self, "batch_sampler", given_batch_sampler)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_workers"}

    def __len__(self) -> int:
        if self._rank_batches.needs_equal_shares:
            return self.sampler.cursor.start + sum(1 for _ in self._rank_batches)
        return len(self.dataset.batches(self.sampler.cursor.epoch, self.dataset.ranks()[0]))

    @cached_property
    def _workers(self) -> Any:
        """The inner ``DataLoader``, which is needed for workers, pinned memory, a collate function or equal shares."""
        keywords = {name: getattr(self, name) for name in _WORKER_KEYWORDS}
        return DataLoader(self.dataset, batch_sampler=self._rank_batches, **keywords)

    def __iter__(self) -> Iterator[Any]:
        # This generator does nothing until the first batch is requested, and Lightning sets the epoch before that.
        dataset, cursor = self.dataset, self.sampler.cursor
        batches = dataset.batches(cursor.epoch, dataset.ranks()[0])
        cursor.served = cursor.start
        count = len(batches)
        train = dataset.split == "train"
        source = (dataset.finished(batches[number]) for number in range(cursor.start, count))
        if (
            self.num_workers
            or self.pin_memory
            or self.collate_fn is not Fetched.whole
            or self._rank_batches.needs_equal_shares
        ):
            source = self._workers
        if self._reports_positions:
            self.batch_sampler.seen_batch_indices = [
                [index % 2**EPOCH_BITS for index in indices_of_batch] for indices_of_batch in self._rank_batches
            ]
        for batch in source:
            cursor.served += 1
            # Lightning never exhausts the iterator, so the epoch advances with the last batch. An epoch of one batch
            # is the exception, since the caller may only be peeking at that batch.
            if train and cursor.served == count > 1 and self.sampler.cursor is cursor:
                self.sampler.go_to(cursor.epoch + 1)
            yield batch
        if self.sampler.cursor is cursor:
            cursor.start = cursor.served = 0
            self.set_epoch(cursor.epoch + 1 if train else cursor.epoch)

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass serve ``epoch``. Naming the epoch of ``load_state_dict`` does not undo that call."""
        self.sampler.go_to(epoch)

    def state_dict(self) -> dict[str, int]:
        """Return the epoch, and how many of its batches this rank has had."""
        cursor = self.sampler.cursor
        return {"epoch": cursor.epoch, "batch": cursor.served}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Resume from the ``state`` of ``state_dict``. The ranks and the batch size must be as they were."""
        self.sampler.cursor = _Cursor(state["epoch"], state["batch"], state["batch"])
        self.set_epoch(state["epoch"])
