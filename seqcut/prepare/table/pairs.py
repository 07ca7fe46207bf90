"""Numbering the distinct values of a column of integers, such as pairs of codes."""

from collections.abc import Iterable

import numpy as np

from seqcut.core.arrays import Array
from seqcut.prepare.table.sorting import distinct
from seqcut.prepare.table.spill import column_of

LARGEST_LOOKUP = 1 << 24


class Numbering:
    """``found`` holds the distinct values of some blocks, sorted. All lie from 0 to below ``bound``."""

    def __init__(self, blocks: Iterable[Array], bound: int) -> None:
        self._table = None
        if bound > LARGEST_LOOKUP:
            self.found = distinct({"value": column_of(blocks)})["value"]
            return
        used = np.zeros(bound, bool)
        for block in blocks:
            used[block] = True
        self.found, self._table = np.flatnonzero(used), np.full(bound, -1, np.int32)
        self._table[self.found] = np.arange(len(self.found))

    def __call__(self, values: Array) -> Array:
        """The place of each among those found, or -1."""
        if self._table is not None:
            return self._table.take(values)
        places = np.searchsorted(self.found, values).astype(np.int32)
        return np.where(self.found.take(places, mode="clip") == values, places, -1)
