"""The forecasts that the loader of a style gets from a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import UsageError


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Predictions that are scaled as ``y`` is, and know their quantile levels. NumPy takes them as ``values``."""

    values: Array  # (windows, forecast rows, targets), with a last axis of quantiles if there are levels
    levels: tuple[float, ...] = ()

    @property
    def median(self) -> "Forecasts":
        """The point forecasts alone, which can be added up to totals."""
        if not self.levels:
            return self
        if 0.5 not in self.levels:
            raise UsageError("these forecasts have no median", "predict with 0.5 among the quantiles")
        return Forecasts(np.sort(self.values, axis=3)[..., self.levels.index(0.5)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)
