"""An array that is computed, or read, only a block of rows at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcut.core.arrays import Array


@dataclass(frozen=True)
class LazyArray:
    """An array that is computed a block of rows at a time, as it is written."""

    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    block: Callable[[Any], Array]
    width: int = 1  # the cells that it takes to compute a row
    unfitted: bool = False  # the same wherever the borders lie, and so in every fold
    stored_as: str | None = None  # its name among the rows of an existing dataset, if it is read from there

    is_arrow: bool = False  # whether a block is a batch of Arrow columns, which together are so many cells wide

    @classmethod
    def of(cls, array: Array, unfitted: bool = False) -> "LazyArray":
        """Return a lazy array over one that exists. It may be indexed with row numbers as well as with slices."""
        return cls(array.shape, array.dtype, lambda rows: array[rows], math.prod(array.shape[1:]), unfitted)

    @property
    def item_bytes(self) -> int:
        """The bytes of one row."""
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def __getitem__(self, rows: Any) -> Array:
        return self.block(rows)

    def __len__(self) -> int:
        return self.shape[0]
