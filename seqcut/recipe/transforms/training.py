"""The training rows, and reductions over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, rows_of
from seqcut.table.rows import LongTable


@dataclass(frozen=True)
class Training:
    """The training rows of some columns, as one group or as a group per series."""

    table: LongTable
    stops: Array  # the row at which each series' training rows stop
    places: Sequence[int]
    by_series: bool = False

    @property
    def groups(self) -> int:
        return len(self.stops) if self.by_series else 1

    def block(self, block: slice) -> tuple[Array, Array]:
        """Return each row's group, and the cells as ``(columns, rows)``, the layout in which NumPy reduces quickly."""
        series = self.table.series[block]
        if series[0] == series[-1]:
            rows: slice | Array = slice(max(0, self.stops[series[0]] - block.start))
        else:
            rows = np.flatnonzero(numbers(block) < self.stops[series])
        if (trainable := self.table.trainable) is not None:
            rows = np.arange(len(series))[rows][trainable[block][rows]]
        if not len(series := series[rows]):
            return series, np.empty((len(self.places), 0))
        values = rows_of({"values": self.table.values[block]}, rows)["values"]
        group = series if self.by_series else np.broadcast_to(0, len(series))
        return group, np.ascontiguousarray(values.T[self.places])

    def reduce(self, *reductions: tuple[np.ufunc, Callable[[Array, Array], Array]]) -> list[Array]:
        """Return each ufunc reduced over what its function makes of the groups and cells, as (groups, columns)."""

        def reduced(block: slice) -> tuple[Array, list[Array]] | None:
            group, cells = self.block(block)
            if not len(group):
                return None
            if self.by_series:
                firsts = np.flatnonzero(changes(group))
            else:
                firsts = np.zeros(1, int)
            with np.errstate(all="ignore"):
                found = [f.reduceat(terms(group, cells), firsts, axis=1, dtype=np.float64).T for f, terms in reductions]
            return group[firsts], found

        # The blocks are added here, in order, so that a sum is the same whoever worked them out.
        totals = [np.full((self.groups, len(self.places)), 0.0 if f is np.add else np.nan) for f, _ in reductions]
        for groups, partials in filter(None, passes.each(reduced, self.table.blocks())):
            for total, partial, (ufunc, _) in zip(totals, partials, reductions, strict=True):
                total[groups] = ufunc(total[groups], partial)
        return totals
