"""The forecasts that the loader of a style gets from a model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.load.opened import OpenedDataset, Servable
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing


class Origin(NamedTuple):
    """The windows that some forecasts were made for."""

    split: str
    is_in_order: bool  # whether each dataset's windows stand together, in the order of its ``ds.arrays``
    names: list[str]  # of the datasets, of which a mix has several
    checksums: list[str]
    edges: Array  # the window at which each dataset begins, and then the number of windows

    @classmethod
    def of(cls, opened: Servable, split: str, epoch: int) -> "Origin":
        """Return the origin of the forecasts for one epoch of a dataset or a mix."""
        datasets = opened.datasets
        is_in_order = split != "train" or (isinstance(opened, OpenedDataset) and opened.epoch_number(split, epoch) == 0)
        counts = np.array([dataset.split(split).epochs[0].windows for dataset in datasets])
        names = [dataset.folder.name for dataset in datasets]
        return cls(split, is_in_order, names, [dataset.manifest.checksum for dataset in datasets], offsets(counts))

    def places_of(self, opened: OpenedDataset, split: str) -> slice:
        """Return where the windows of a dataset's split lie among the forecasts. Refuse others' forecasts."""
        if opened.manifest.checksum not in self.checksums:
            message = f"these forecasts were made for other windows than those of {opened.folder.name} as it is now"
            hint = "predict with this dataset's loader"
            if others := [name for name in self.names if name != opened.folder.name]:
                hint += f"; these came from that of {listing(others)}"
            raise UsageError(message, hint)
        if split != self.split:
            raise UsageError(
                f"these forecasts are of {self.split}, and not of {split}",
                f'add split="{self.split}", or predict with the loader of {split}',
            )
        if not self.is_in_order:
            raise UsageError(
                "these forecasts are of train in another order than the dataset's first epoch has",
                "predict with the dataset's own loader, and without epoch=",
            )
        number = self.checksums.index(opened.manifest.checksum)
        return slice(*self.edges[number : number + 2].tolist())


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Predictions that are scaled as ``y`` is, and know their quantile levels. NumPy takes them as ``values``."""

    values: Array  # (windows, forecast rows, targets), with a last axis of quantiles if there are levels
    levels: tuple[float, ...] = ()
    origin: Origin | None = None

    def values_for(self, opened: OpenedDataset, split: str) -> Array:
        """Return the forecasts of one split of a dataset, which may be one of a mix."""
        return self.values[self.origin.places_of(opened, split)] if self.origin else self.values

    @property
    def median(self) -> "Forecasts":
        """The point forecasts alone, which can be added up to totals."""
        if not self.levels:
            return self
        if 0.5 not in self.levels:
            raise UsageError("these forecasts have no median", "predict with 0.5 among the quantiles")
        return replace(self, values=np.sort(self.values, axis=3)[..., self.levels.index(0.5)], levels=())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)
