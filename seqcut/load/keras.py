"""Batches for Keras 3, on any backend."""

from typing import Any

from keras.utils import PyDataset

from seqcut.load import keys
from seqcut.load.batches import Batches
from seqcut.load.opened import OpenedDataset

# Before training, Keras looks at up to this many batches to build the model, and then calls on_epoch_end.
_PEEKED = 3


class KerasBatches(PyDataset):
    """``ds.keras``."""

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
        self._lanes = opened.design.mode == "sequential"
        self._in_epoch = self._has_ended = self._goes_on = False
        self._served = 0
        self._go_to(epoch)

    def _go_to(self, epoch: int) -> None:
        self._epoch = epoch
        self._batches = Batches(self._opened, self._split, epoch, batch_size=self._batch_size, even=True)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> Any:
        # fit() asks in a shuffled order by default. Lanes need their own.
        if self._in_epoch and self._lanes:
            number = self._served % len(self)
        self._served += 1
        return keys.pair(keys.with_masks(self._batches[number], *self._keys), *self._keys)

    def on_epoch_begin(self) -> None:
        self._in_epoch = True
        if not self._goes_on:
            self._served = 0

    def on_epoch_end(self) -> None:
        only_looked = self._served <= _PEEKED and not self._has_ended
        # Under steps_per_epoch, Keras ends an epoch in the middle of the lanes and then asks for their next batch.
        in_the_middle = self._in_epoch and self._lanes and self._split == "train" and 0 < self._served < len(self)
        self._goes_on = in_the_middle and not only_looked
        if not self._goes_on:
            has_trained = self._in_epoch and (self._served >= len(self) or (self._served and not only_looked))
            if self._served > _PEEKED or has_trained:
                self._go_to(self._epoch + 1)
            self._served = 0
        self._in_epoch, self._has_ended = False, True
