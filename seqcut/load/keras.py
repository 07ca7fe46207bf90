"""Batches for Keras 3, on any backend."""

from typing import Any

from keras.utils import PyDataset

from seqcut.load import keys
from seqcut.load.batches import Batches
from seqcut.load.opened import OpenedDataset

# Before training, Keras looks at up to this many batches to build the model, and then calls on_epoch_end.
_PEEKED = 3


class KerasBatches(PyDataset):
    """The ``PyDataset`` that ``ds.keras`` returns. It moves to the next epoch when Keras has trained on one."""

    def __init__(
        self,
        opened: OpenedDataset,
        split: str,
        inputs: keys.Keys,
        target: keys.Keys,
        epoch: int,
        batch_size: int | None,
    ) -> None:
        super().__init__()
        self._opened, self._split, self._batch_size = opened, split, batch_size
        self._keys = inputs, keys.available_target(opened, target)
        keys.check(opened, *self._keys)
        self._has_lanes = opened.design.mode == "sequential"
        self._in_epoch = False  # between on_epoch_begin and on_epoch_end
        self._has_ended = False  # whether on_epoch_end has been called before
        self._continues_lanes = False  # whether Keras's next epoch continues the lanes where they stopped
        self._served = 0  # how many batches Keras has taken from this epoch
        self._go_to(epoch)

    def _go_to(self, epoch: int) -> None:
        self._epoch = epoch
        self._batches = Batches(self._opened, self._split, epoch, batch_size=self._batch_size, even=True)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> Any:
        # By default fit() requests the batches in a shuffled order, but lanes must be served in sequence.
        if self._in_epoch and self._has_lanes:
            number = self._served % len(self)
        self._served += 1
        return keys.pair(keys.with_masks(self._batches[number], *self._keys), *self._keys)

    def on_epoch_begin(self) -> None:
        self._in_epoch = True
        if not self._continues_lanes:
            self._served = 0

    def on_epoch_end(self) -> None:
        """Move to the next epoch, unless Keras only peeked at a few batches or stopped in the middle of the lanes."""
        only_peeked = self._served <= _PEEKED and not self._has_ended
        # Under steps_per_epoch, Keras ends an epoch in the middle of the lanes and then asks for their next batch.
        in_the_middle = self._in_epoch and self._has_lanes and self._split == "train" and 0 < self._served < len(self)
        self._continues_lanes = in_the_middle and not only_peeked
        if not self._continues_lanes:
            has_trained = self._in_epoch and (self._served >= len(self) or (self._served and not only_peeked))
            if self._served > _PEEKED or has_trained:
                self._go_to(self._epoch + 1)
            self._served = 0
        self._in_epoch = False
        self._has_ended = True
