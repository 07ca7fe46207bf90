"""Long arrays that are computed, or read, only a block or a part at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from seqcut.arrays import Array, grouped, stretch_of


@dataclass(frozen=True)
class LazyArray:
    """An array that is computed a block of rows at a time, as it is written."""

    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    block: Callable[[Any], Array]  # computes the given rows
    width: int = 1  # the number of cells that computing one row takes
    same_in_every_fold: bool = (
        False  # whether the values are independent of the splits' borders, and so equal in every fold
    )
    stored_as: str | None = None  # the name of the array in an existing dataset, if the values are read from there
    is_arrow: bool = False  # whether a block is a batch of Arrow columns, which together are ``width`` cells wide
    check: Callable[[], None] | None = None  # raises the error that computing all rows would raise, but sooner

    @classmethod
    def of(cls, array: Array, same_in_every_fold: bool = False) -> "LazyArray":
        """Wrap an existing array. The result may be indexed with row numbers as well as with slices."""
        return cls(array.shape, array.dtype, lambda rows: array[rows], math.prod(array.shape[1:]), same_in_every_fold)

    @property
    def item_bytes(self) -> int:
        """The bytes of one row."""
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def __getitem__(self, rows: Any) -> Array:
        return self.block(rows)

    def __len__(self) -> int:
        return self.shape[0]


class Parts(ABC):
    """A read-only array whose rows are stored in consecutive parts, such as files.

    It is indexed like a NumPy array, and indexing returns NumPy arrays.
    """

    mapped = True  # whether reading a whole part costs nothing, as with a memory-mapped file

    def __init__(self, edges: Array, dtype: "np.dtype[Any]", item: tuple[int, ...]) -> None:
        """``edges`` holds the first row of each part, then the number of rows. ``item`` is the shape of a row."""
        self.edges = edges
        self.dtype = dtype
        self.shape = (int(edges[-1]), *item)

    @abstractmethod
    def read(self, number: int, rows: slice) -> Array:
        """Return some rows of part ``number``. ``rows`` counts from the start of that part."""

    def picked(self, rows: Array) -> Array:
        """Return the rows with the given numbers. ``rows`` has one axis, and its numbers are all in range."""
        result = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for number, places in grouped(stretch_of(self.edges, rows)):
            result[places] = self.read(number, slice(None)).take(rows[places] - self.edges[number], axis=0)
        return result

    def between(self, first: int, stop: int) -> Array:
        """Return the rows ``[first, stop)``, of which there is at least one."""
        pieces = list(self._pieces(first, stop))
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate(pieces)

    def _pieces(self, first: int, stop: int) -> Iterator[Array]:
        """Yield the rows ``[first, stop)``, as one array for each part that they span."""
        first_part, last_part = stretch_of(self.edges, np.array([first, stop - 1])).tolist()
        for number in range(first_part, last_part + 1):
            part_start, part_stop = self.edges[number : number + 2].tolist()
            yield self.read(number, slice(max(first, part_start) - part_start, min(stop, part_stop) - part_start))

    def take(self, rows: Array, axis: int = 0, mode: str = "raise") -> Array:
        """Return rows by number, as ``numpy.take`` does. Only axis 0 is supported, with mode "raise" or "clip"."""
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
        row_axes = [slice(None)] * np.ndim(rows)
        return self.take(rows)[*row_axes, *rest]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError("an array in parts may be larger than memory, so it is read a block at a time")

    def as_array(self) -> Array:
        """Return this object typed as an array, for code that only indexes it."""
        return cast(Array, self)
