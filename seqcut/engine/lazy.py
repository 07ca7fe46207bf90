"""Long arrays that are computed, or read, only a block or a part at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from seqcut.arrays import Array, grouped, owner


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


class Parts(ABC):
    """Read-only. It is indexed as a NumPy array is, and gives NumPy arrays."""

    mapped = True  # whether reading a whole part costs nothing

    def __init__(self, edges: Array, dtype: "np.dtype[Any]", item: tuple[int, ...]) -> None:
        """``edges`` holds the first row of each part, and the number of rows. ``item`` is the shape of a row."""
        self.edges, self.dtype, self.shape = edges, dtype, (int(edges[-1]), *item)

    @abstractmethod
    def read(self, number: int, rows: slice) -> Array:
        """Return some rows of one part, counted from its first."""

    def picked(self, rows: Array) -> Array:
        """Return the rows that have these numbers, which are given as (n,)."""
        found = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for number, places in grouped(owner(self.edges, rows)):
            found[places] = self.read(number, slice(None)).take(rows[places] - self.edges[number], axis=0)
        return found

    def between(self, first: int, stop: int) -> Array:
        """Return the rows ``[first, stop)``, of which there is at least one."""
        found = list(self._pieces(first, stop))
        if len(found) == 1:
            return found[0]
        return np.concatenate(found)

    def _pieces(self, first: int, stop: int) -> Iterator[Array]:
        low, high = owner(self.edges, np.array([first, stop - 1])).tolist()
        for number in range(low, high + 1):
            begins, ends = self.edges[number : number + 2].tolist()
            yield self.read(number, slice(max(first, begins) - begins, min(stop, ends) - begins))

    def take(self, rows: Array, axis: int = 0, mode: str = "raise") -> Array:
        rows = np.asarray(rows)
        if mode == "clip":
            rows = rows.clip(0, len(self) - 1)
        else:
            rows = np.where(rows < 0, rows + len(self), rows)
        if axis or ((rows < 0) | (rows >= len(self))).any():
            raise IndexError(f"there are {len(self):,} rows")
        return self.picked(rows.reshape(-1)).reshape(rows.shape + self.shape[1:])

    def __getitem__(self, key: Any) -> Any:
        rows, *rest = key if isinstance(key, tuple) else (key,)
        if isinstance(rows, slice):
            first, stop, step = rows.indices(len(self))
            if step == 1 and first < stop:
                return self.between(first, stop)[:, *rest]
            rows = np.arange(first, stop, step)
        return self.take(rows)[*[slice(None)] * np.ndim(rows), *rest]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError("an array in parts may be larger than memory, so it is read a block at a time")

    def as_array(self) -> Array:
        """Return this object typed as an array, for code that only indexes it."""
        return cast(Array, self)
