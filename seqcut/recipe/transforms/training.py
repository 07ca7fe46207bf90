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

    rows: LongTable
    stops: Array  # the row at which each series' training rows stop
    places: Sequence[int]  # the indices of the columns in the table's values
    by_series: bool = False

    @property
    def groups(self) -> int:
        """The number of groups that are reduced separately."""
        return len(self.stops) if self.by_series else 1

    def block(self, block: slice) -> tuple[Array, Array]:
        """Return the group of each training row in a block, and the cells of those rows.

        The cells are ``(columns, rows)``, the layout in which NumPy reduces quickly.
        """
        series = self.rows.series[block]
        if series[0] == series[-1]:
            rows: slice | Array = slice(max(0, self.stops[series[0]] - block.start))
        else:
            rows = np.flatnonzero(numbers(block) < self.stops[series])
        if (trainable := self.rows.trainable) is not None:
            rows = np.arange(len(series))[rows][trainable[block][rows]]
        series = series[rows]
        if not len(series):
            return series, np.empty((len(self.places), 0))
        values = rows_of({"values": self.rows.values[block]}, rows)["values"]
        group = series if self.by_series else np.broadcast_to(0, len(series))
        return group, np.ascontiguousarray(values.T[self.places])

    def reduce(self, *reductions: tuple[np.ufunc, Callable[[Array, Array], Array]]) -> list[Array]:
        """Reduce the training cells of each group, and return one array (groups, columns) for each reduction.

        A reduction is a ufunc and a function. The function takes the groups and the cells of a block, as ``block``
        returns them, and returns the terms that the ufunc reduces.
        """

        def reduced(block: slice) -> tuple[Array, list[Array]] | None:
            group, cells = self.block(block)
            if not len(group):
                return None
            if self.by_series:
                firsts = np.flatnonzero(changes(group))
            else:
                firsts = np.zeros(1, int)
            with np.errstate(all="ignore"):
                results = [
                    ufunc.reduceat(terms(group, cells), firsts, axis=1, dtype=np.float64).T
                    for ufunc, terms in reductions
                ]
            return group[firsts], results

        # The blocks are added here, in order, so that a sum is the same whichever thread or worker reduced them.
        totals = [
            np.full((self.groups, len(self.places)), 0.0 if ufunc is np.add else np.nan) for ufunc, _ in reductions
        ]
        for groups, partials in filter(None, passes.each(reduced, self.rows.blocks())):
            for total, partial, (ufunc, _) in zip(totals, partials, reductions, strict=True):
                total[groups] = ufunc(total[groups], partial)
        return totals
