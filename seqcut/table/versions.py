"""The versions of the cells of some columns, and looking up which of them was known at a time."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from seqcut.arrays import Array, bisect

NEVER = np.iinfo(np.int64).max


class Versions(NamedTuple):
    """Every value that some cells have had, with the time at which each value became known.

    In a table of N rows, cell number ``column * N + row`` has the versions ``[edges[cell], edges[cell + 1])``, the
    oldest first.
    """

    edges: Array  # (columns * N + 1,)
    times: Array  # (versions,): when each version became known
    values: Array  # (versions,)

    @classmethod
    def from_arrays(cls, rows: Mapping[str, Array]) -> Self:
        """Return the versions among a dataset's stored arrays."""
        return cls(*(rows[f"version_{name}"] for name in cls._fields))

    def first_known(self, cells: Array) -> Array:
        """Return when each cell got its first version, or ``NEVER``."""
        first = self.edges[cells]
        return np.where(first < self.edges[cells + 1], self.times.take(first, mode="clip"), NEVER)

    def latest_before(self, cells: Array, times: Array) -> Array:
        """Return the index of each cell's latest version strictly before the matching time, or -1 if it had none."""
        first, stop = self.edges[cells], self.edges[cells + 1]
        times = np.broadcast_to(times, cells.shape)
        # Most cells are past their last revision, and need no search.
        revised = (self.times.take(stop - 1, mode="clip") >= times) & (first < stop)
        stop[revised] = bisect(self.times, first[revised], stop[revised], times[revised])
        return np.where(first < stop, stop - 1, -1)

    def known_at(self, cells: Array, times: Array) -> Array:
        """Return the value that each cell had just before the matching time, or NaN if it had none yet."""
        version = self.latest_before(cells, times)
        return np.where(version < 0, self.values.dtype.type(np.nan), self.values.take(version, mode="clip"))
