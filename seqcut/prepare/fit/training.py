"""The training rows, and reductions over them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array, changes
from seqcut.prepare.table.blocks import Table, numbers, rows_of


@dataclass(frozen=True)
class Training:
    """The training rows of some columns, as one group or as a group per series."""

    table: Table
    stops: Array  # the row at which each series' training rows stop
    places: Sequence[int]
    by_series: bool = False

    @property
    def groups(self) -> int:
        return len(self.stops) if self.by_series else 1

    def blocks(self) -> Iterator[tuple[Array, Array]]:
        """Each row's group, and the cells as ``(columns, rows)``, the layout in which NumPy reduces quickly."""
        for part in self.table.blocks():
            series, values = self.table.series[part], self.table.values[part]
            if series[0] == series[-1]:
                rows: slice | Array = slice(max(0, self.stops[series[0]] - part.start))
            else:
                rows = np.flatnonzero(numbers(part) < self.stops[series])
            if (trainable := self.table.trainable) is not None:
                rows = np.arange(len(series))[rows][trainable[part][rows]]
            block = rows_of({"series": series, "values": values}, rows)
            if count := len(block["series"]):
                group = block["series"] if self.by_series else np.broadcast_to(0, count)
                yield group, np.ascontiguousarray(block["values"].T[self.places])

    def reduce(self, *reductions: tuple[np.ufunc, Callable[[Array, Array], Array]]) -> list[Array]:
        """Each ufunc over its function of (groups, cells), as ``(groups, columns)``."""
        totals = [np.full((self.groups, len(self.places)), 0.0 if f is np.add else np.nan) for f, _ in reductions]
        for group, cells in self.blocks():
            firsts = np.flatnonzero(changes(group)) if self.by_series else np.zeros(1, int)
            for total, (ufunc, terms) in zip(totals, reductions, strict=True):
                partial = ufunc.reduceat(terms(group, cells), firsts, axis=1, dtype=np.float64).T
                total[group[firsts]] = ufunc(total[group[firsts]], partial)
        return totals
