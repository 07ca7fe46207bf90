"""``loader.dataset``: an epoch's windows by position, for trainers that build their own loader around a dataset."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch.utils.data import Dataset, get_worker_info

from seqcut.arrays import Arrays
from seqcut.load.batches import Batches, Transform, WindowList
from seqcut.load.keys import Keys, check, chosen, with_masks
from seqcut.load.opened import Servable
from seqcut.load.torch.processes import Ranks, SharedCounts, accelerated_loader
from seqcut.messages.errors import UsageError

# An index may carry its epoch, plus one, above these bits. A worker that runs ahead then uses the right epoch.
EPOCH_BITS = 44
# The places in the shared counts: the epoch that was set, the largest batch size seen, and from _SERVED on the number
# of batches that each worker has served since the epoch was set.
_EPOCH, _BATCH_SIZE, _SERVED = 0, 1, 2
_MOST_WORKERS = 256


def as_tensors(batch: Arrays, keys: Keys) -> Any:
    """Return the arrays that ``keys`` chooses, as tensors over the same memory."""
    if keys is not None and not isinstance(batch, Mapping):
        raise UsageError("keys= chooses from a dict, and the transform returns none", "drop keys=")
    return chosen(_mapped(torch.as_tensor, with_masks(batch, keys)), keys)


def _mapped(change: Callable[[Any], Any], nested: Any) -> Any:
    """Return any nesting of dicts, tuples and lists with each of its arrays and numbers changed."""
    if isinstance(nested, np.ndarray | np.generic | torch.Tensor | int | float):
        return change(nested)
    if isinstance(nested, dict):
        return type(nested)({name: _mapped(change, part) for name, part in nested.items()})
    if isinstance(nested, tuple | list):
        parts = [_mapped(change, part) for part in nested]
        return getattr(type(nested), "_make", type(nested))(parts)  # A named tuple is made by _make.
    return nested


class EpochWindows(Dataset):
    """A torch dataset whose items are single windows. An index that carries no epoch refers to the current epoch."""

    def __init__(
        self,
        opened: Servable,
        split: str,
        keys: Keys,
        epoch: int,
        batch_size: int | None,
        time_major: bool,
        transform: Transform | None = None,
    ) -> None:
        if not transform:  # A transform may add arrays.
            check(opened, keys)
        self._opened, self.split, self.keys, self.first_epoch = opened, split, keys, epoch
        self._batch_size, self._time_major, self._transform = batch_size, time_major, transform
        self.has_lanes = opened.design.mode == "sequential"
        self.ranks = Ranks()
        self._state = SharedCounts(epoch, 0, *[0] * _MOST_WORKERS)
        self._held: dict[str, tuple[Any, Any]] = {}  # for each kind of request, the last arguments and their result
        self.batches(epoch, 0)  # A refusal is clearer here than from inside a worker.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": {}}

    def batches(self, epoch: int, rank: int) -> Batches:
        """Return one rank's share of an epoch, at the length that every epoch has."""
        asked = (epoch, rank, self.ranks()[1])
        held = self._held.get("batches")
        if held is None or held[0] != asked:
            batches = Batches(
                self._opened,
                self.split,
                *asked,
                0,
                self._batch_size,
                self._time_major,
                even=True,
                full=True,
                transform=self._transform,
            )
            held = self._held["batches"] = asked, batches
        return held[1]

    def whole_epoch(self) -> Batches:
        """Return every batch of the first epoch, whatever the rank is."""
        return Batches(
            self._opened, self.split, self.first_epoch, batch_size=self._batch_size, transform=self._transform
        )

    def finished(self, batch: Arrays) -> Any:
        """Return a batch as the model gets it."""
        return as_tensors(batch, self.keys)

    def for_prediction(self) -> Self:
        """Return the windows to serve where a model predicts, and does not learn."""
        return self

    def window(self, epoch: int, position: int) -> Any:
        """Return one window of an epoch, with no batch axis."""
        if self._transform:
            return self._transformed_window(epoch, position)
        held = self._held.get("windows")
        if held is None or held[0] != epoch:
            held = self._held["windows"] = epoch, WindowList(self._opened, self.split, epoch)
        return as_tensors({name: np.asarray(array) for name, array in held[1][position].items()}, self.keys)

    def _transformed_window(self, epoch: int, position: int) -> Any:
        """Return one window, taken from its whole batch after the user's transform.

        The window is then the same however a trainer groups the windows into batches.
        """
        if self._time_major or self._opened.design.has_members:
            raise UsageError("single windows of a transform need the window axis first", "iterate the loader itself")
        held = self._held.get("transformed")
        if held is None or held[0] != epoch or position not in held[1][0]:
            held = self._held["transformed"] = epoch, self.batches(epoch, 0).holding(position)
        positions, batch = held[1]
        return as_tensors(_mapped(lambda array: np.array(array[position - positions[0]]), batch), self.keys)

    def set_epoch(self, epoch: int) -> None:
        """Go to an epoch as trainers count them, where 0 is the epoch that the loader began with."""
        self.go_to(self.first_epoch + epoch)

    def go_to(self, epoch: int) -> None:
        """Go to an epoch as the dataset counts them, and reset the counts of served batches."""
        state = self._state()
        state[_EPOCH] = epoch
        state[_BATCH_SIZE:] = 0

    def _current_epoch(self) -> int:
        """Return the epoch that was last set, plus the number of whole passes served since then.

        Passes are counted because Accelerate does not always call ``set_epoch`` on the dataset.
        """
        state = self._state()
        if state[_BATCH_SIZE]:
            steps = -(-len(self) // (state[_BATCH_SIZE] * self.ranks()[1]))
        else:
            steps = 1
        loader = accelerated_loader()
        if loader is not None and loader.dataset is self:
            steps = max(len(loader), 1)  # Accelerate's loader may drop a short last step.
        return int(state[_EPOCH] + state[_SERVED:].sum() // steps)

    def __len__(self) -> int:
        held = self._held.get("batches")
        return self.batches(held[0][0] if held else 0, 0).fewest

    def __getitem__(self, index: int) -> Any:
        epoch_plus_one, position = divmod(index, 1 << EPOCH_BITS)
        if epoch_plus_one > 0:
            return self.window(epoch_plus_one - 1, position)
        return self.window(self._current_epoch(), range(len(self))[index])

    def __getitems__(self, indices: Sequence[int]) -> Sequence[Any]:
        epoch = (indices[0] >> EPOCH_BITS) - 1
        positions = [index & ((1 << EPOCH_BITS) - 1) for index in indices]
        if epoch >= 0:
            return Fetched(self, epoch, positions)
        epoch = self._current_epoch()
        state = self._state()
        worker = get_worker_info()
        state[_BATCH_SIZE] = max(state[_BATCH_SIZE], len(indices))
        state[_SERVED + (worker.id % _MOST_WORKERS if worker else 0)] += 1
        return [self.window(epoch, position) for position in positions]


class Fetched(Sequence[Any]):
    """The windows of one batch, not yet cut.

    The default collate function, ``whole``, cuts them all at once. Any other sees a sequence of single windows.
    """

    def __init__(self, dataset: EpochWindows, epoch: int, positions: list[int]) -> None:
        self._dataset, self._epoch, self._positions = dataset, epoch, positions

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, number: Any) -> Any:
        return self._dataset.window(self._epoch, self._positions[number])

    def whole(self) -> Any:
        """Return the windows as one batch of tensors."""
        return self._dataset.finished(self._dataset.batches(self._epoch, 0).at(self._positions))
