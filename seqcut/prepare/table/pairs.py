"""Numbering the distinct values of a column of integers, such as pairs of codes."""

from collections.abc import Callable, Sequence

import numpy as np

from seqcut.core.arrays import Array
from seqcut.prepare.table.passes import computed, total
from seqcut.prepare.table.sorting import distinct

LARGEST_LOOKUP = 1 << 24


class Numbering:
    """``found`` holds the distinct ``values`` of some blocks, sorted. All lie from 0 to below ``bound``."""

    def __init__(self, values: Callable[[slice], Array], slices: Sequence[slice], bound: int) -> None:
        def used(block: slice) -> Array:
            marks = np.zeros(bound, bool)
            marks[values(block)] = True
            return np.packbits(marks)

        self._table = None
        if bound > LARGEST_LOOKUP:
            self.found = distinct({"value": computed(values, slices)})["value"][:]
            return
        self.found = np.flatnonzero(np.unpackbits(total(used, slices, np.bitwise_or)))
        self._table = np.full(bound, -1, np.int32)
        self._table[self.found] = np.arange(len(self.found))

    def __call__(self, values: Array) -> Array:
        """Return the place of each among those found, or -1."""
        if self._table is not None:
            return self._table.take(values)
        places = np.searchsorted(self.found, values).astype(np.int32)
        return np.where(self.found.take(places, mode="clip") == values, places, -1)
