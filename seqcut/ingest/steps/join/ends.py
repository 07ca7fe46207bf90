"""The steps in which a finer joined table begins or ends. The mean of six hours must not pass for that of a day."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.ingest.steps.join.lookup import KeyCombinations
from seqcut.time.step import Step, wall_clock
from seqcut.time.zones import Times


class Ends:
    """Where each key of a joined table begins, and where its columns end. The table has a row at every ``step``."""

    def __init__(self, keys: KeyCombinations, step: Step, are_intermittent: Sequence[bool]) -> None:
        """A column ends with its last value, since hours to come may be listed with empty cells.

        The columns that ``are_intermittent`` may be empty at any time, so they end with the table.
        """
        self._keys, self._step = keys, step
        rows = keys.in_order
        self._first_rows = rows[changes(keys.numbers[rows])]
        self._last_rows = [
            self._last_of_each_key(rows if is_intermittent else rows[~np.isnan(cells[rows])])
            for cells, is_intermittent in zip(keys.table.values.T, are_intermittent, strict=True)
        ]

    def _last_of_each_key(self, rows: Array) -> Array:
        return rows[np.roll(changes(self._keys.numbers[rows]), -1)]

    def lie_within(self, rows: Array, counts: Array, times: Times, stops: Times, as_instants: bool) -> Array:
        """Return in which steps a value is due before a column's first or after its last, as (steps, columns).

        The steps run from ``times`` to ``stops``. ``rows`` holds the joined rows of all steps, and ``counts`` says how
        many each has. The times are compared ``as_instants``, or else on the wall clock.
        """
        table, size = self._keys.table, self._step.size
        start, stop = (times[0], stops[0]) if as_instants else (wall_clock(*times), wall_clock(*stops))
        steps = np.repeat(np.arange(len(counts)), counts)

        def among(ends: Array) -> tuple[Array, Array]:
            """Return the steps that hold one of the rows ``ends``, and the time of that row."""
            is_end = np.isin(rows, ends, kind="table")
            return steps[is_end], table.time[rows[is_end]] if as_instants else table.wall(rows[is_end])

        is_partial = np.zeros((len(counts), len(self._last_rows)), bool)
        found, earliest = among(self._first_rows)
        is_partial[found[earliest - size >= start[found]]] = True
        for place, last_rows in enumerate(self._last_rows):
            found, latest = among(last_rows)
            is_partial[found[latest + size < stop[found]], place] = True
        return is_partial
