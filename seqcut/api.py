"""The public API. Everything heavy is imported when it is first used."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from seqcut import keywords
from seqcut.core.errors import SeqcutError, import_extra

if TYPE_CHECKING:
    from seqcut.core.arrays import Array, Arrays
    from seqcut.load.batches import Batches, Windows
    from seqcut.load.opened import Opened
    from seqcut.load.units import FittedScaler


@keywords.taking(keywords.Split)
def split(inputs: Any, **options: Any) -> Dataset:
    """Cut a path, a list of paths or a DataFrame into a dataset, and open it.

    The keywords are the flags of ``seqcut split`` with ``_`` for ``-``, such as ``steps=24, out="farm.seqcut"``.
    """
    from seqcut.jobs.make.split import split
    from seqcut.load.opened import Opened

    built = split(inputs, options)
    return Dataset(Opened(built.folder, built.manifest))


def open(path: str | PathLike[str]) -> Dataset:
    """Open the dataset in a local folder or at an fsspec URL."""
    from seqcut.load.opened import Opened

    return Dataset(Opened.at(path))


def decoder_input(y: Any, label_len: int) -> Any:
    """``y`` (..., L + H, T) with zeros after its first ``label_len`` rows, as a new NumPy array or torch tensor."""
    if y.ndim < 2 or not 0 <= label_len <= y.shape[-2]:
        message = f"y of shape {tuple(y.shape)} has no first {label_len} rows to keep"
        raise SeqcutError(message, 'pass a batch\'s y and ds.manifest["options"]["label_len"]')
    result = y.clone() if hasattr(y, "clone") else y.copy()
    result[..., label_len:, :] = 0
    return result


class Dataset:
    """What ``seqcut.split`` and ``seqcut.open`` return. Val and test have one epoch, whatever ``epoch`` is."""

    def __init__(self, opened: Opened) -> None:
        self._opened = opened

    def __repr__(self) -> str:
        splits = self._opened.manifest.splits
        counts = ", ".join(f"{name} {about.epochs[0].windows:,}" for name, about in splits.items())
        return f"<seqcut.Dataset {self.path}: {counts} windows>"

    @property
    def path(self) -> str:
        return self._opened.folder.name

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return copy.deepcopy(self._opened.manifest.json)

    @property
    def scaler(self) -> FittedScaler:
        from seqcut.load.units import FittedScaler

        return FittedScaler(self._opened)

    def batches(
        self,
        split: str = "train",
        epoch: int = 0,
        rank: int = 0,
        world_size: int = 1,
        start_batch: int = 0,
        batch_size: int | None = None,
        time_major: bool = False,
    ) -> Batches:
        """A sized iterable of dicts of arrays, such as ``x`` (batch, steps, features). They are safe to modify."""
        from seqcut.load.batches import Batches

        return Batches(self._opened, split, epoch, rank, world_size, start_batch, batch_size, time_major)

    def arrays(self, split: str = "train", epoch: int = 0) -> Arrays:
        """The whole split as one batch, in memory."""
        from seqcut.load.batches import Windows

        return Windows(self._opened, split, epoch).together()

    def windows(self, split: str = "train", epoch: int = 0) -> Windows:
        """``len()`` and ``[i]``: single windows in the epoch's order, with no batch axis."""
        from seqcut.load.batches import Windows

        return Windows(self._opened, split, epoch)

    def inverse(self, y: Any, series: Any = None, columns: Sequence[str] | str | None = None) -> Array:
        """``y`` (..., columns) in original units, as float64. ``columns`` defaults to the targets.

        A dataset scaled by series needs ``series``: the batch's array of that name, or one id.
        """
        from seqcut.load.units import inverse

        return inverse(self._opened, y, series, columns)

    def torch(
        self,
        split: str = "train",
        keys: Sequence[str] | str | None = None,
        *,
        epoch: int = 0,
        start_batch: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        batch_size: int | None = None,
        time_major: bool = False,
    ) -> Any:
        """Batches for ``DataLoader(batch_size=None)``: dicts, or tuples of ``keys``. Call its ``set_epoch``.

        Ranks default to those of ``torch.distributed``. ``start_batch`` applies to ``epoch`` alone.
        """
        import_extra("torch", "torch")
        from seqcut.adapters.torch import TorchBatches

        return TorchBatches(self._opened, split, keys, epoch, start_batch, rank, world_size, batch_size, time_major)

    def keras(
        self,
        split: str = "train",
        inputs: Sequence[str] | Mapping[str, str] | str = "x",
        target: Sequence[str] | Mapping[str, str] | str | None = "y",
        *,
        epoch: int = 0,
        batch_size: int | None = None,
    ) -> Any:
        """A ``keras.utils.PyDataset`` that moves on to the next epoch as ``fit`` does."""
        import_extra("keras", "keras")
        from seqcut.adapters.keras import KerasBatches

        return KerasBatches(self._opened, split, inputs, target, epoch, batch_size)

    def tensorflow(
        self,
        split: str = "train",
        inputs: Sequence[str] | Mapping[str, str] | str = "x",
        target: Sequence[str] | Mapping[str, str] | str | None = "y",
        *,
        epoch: int = 0,
        batch_size: int | None = None,
    ) -> Any:
        """A ``tf.data.Dataset`` that yields the next epoch on each iteration."""
        import_extra("tensorflow", "tensorflow")
        from seqcut.adapters.tensorflow import tensorflow_batches

        return tensorflow_batches(self._opened, split, inputs, target, epoch, batch_size)
