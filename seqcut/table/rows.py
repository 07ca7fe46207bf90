"""The rows of a table as columns of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.arrays import Array, Arrays, blocks
from seqcut.engine import passes
from seqcut.engine.blocks import RowSelector, opens, rows_of, with_previous
from seqcut.time.step import Step, time_text, wall_clock


@dataclass(frozen=True)
class LongTable:
    """N rows. Its arrays are made read-only, so that no stage can edit what it was given."""

    origin: Array  # (N,): where in the inputs each row stood
    values: Array  # (N, columns), float64: numbers, or the codes of words; NaN where missing
    time: Array  # (N,): the instant, in microseconds; until the shape stage, what the cell said
    series: Array  # (N,)
    offset: Array | None = None  # (N,): the wall clock's lead over UTC, in seconds
    packed: Array | None = None  # (N,), until the shape stage: dates whose order of fields is still open
    keys: Array | None = None  # (N, columns), until the shape stage: the codes of ids
    side: Array | None = None  # (N,): 1 where --val-where holds, 2 where --test-where does, else 0
    trainable: Array | None = None  # (N,): --train-where holds
    as_of: Array | None = None  # (N,), until the clean stage: when the row became known
    opens: Array | None = None  # (N,), from the clean stage: the row does not follow the one before by a step
    future: Array | None = None  # (N,), from the clean stage: the row lies beyond the data, to be forecast

    def __post_init__(self) -> None:
        for column in self.columns().values():
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    @staticmethod
    def of_times(time: Array) -> "LongTable":
        """Return a table of one series that has times and no values."""
        return LongTable(
            passes.zeros(len(time), np.int64), np.empty((len(time), 0)), time, passes.zeros(len(time), np.int32)
        )

    def columns(self) -> Arrays:
        return {name: column for name, column in vars(self).items() if column is not None}

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, rows: RowSelector) -> "LongTable":
        return LongTable(**rows_of(self.columns(), rows))

    def where(self, keep: Callable[[slice], Array]) -> "LongTable":
        """Return the rows of each block for which ``keep`` is true."""
        return LongTable(**passes.gathered(lambda block: self[block][keep(block)].columns(), self.blocks()))

    def blocks(self) -> Sequence[slice]:
        """Return slices for a pass over the values."""
        return blocks(len(self), self.values.shape[1])

    def narrow_blocks(self) -> Sequence[slice]:
        """Return slices for a pass over single columns."""
        return blocks(len(self))

    def times(self, rows: RowSelector) -> tuple[Array, Array | None]:
        """Return the instants and the offsets of some rows."""
        return self.time[rows], None if self.offset is None else self.offset[rows]

    def wall(self, rows: RowSelector) -> Array:
        """Return what the local clock showed."""
        return wall_clock(*self.times(rows))

    def shown(self, row: int, step: Step) -> str:
        """Return a row's time, for a message."""
        return str(time_text(*self.times(slice(row, row + 1)), step)[0])

    def absent(self, block: slice) -> Array:
        """Return which values are missing. Rows beyond the end of the data lack none: they are to be forecast."""
        absent = np.isnan(self.values[block])
        if self.future is not None:
            absent[self.future[block]] = False
        return absent

    def series_edges(self) -> Array:
        """Return the first row of each series of a sorted table, and then the number of rows."""
        if isinstance(self.series, np.ndarray) and len(self) and self.series[0] == self.series[-1]:
            return np.array([0, len(self)])
        firsts = passes.each(
            lambda block: block.start + np.flatnonzero(opens(block, self.series)), self.narrow_blocks()
        )
        return np.concatenate([*firsts, [len(self)]])


def distances(table: LongTable, step: Step, block: slice) -> Array:
    """Return how far each row is from the one before, in the units of ``step.size``; -1 at a series' first row."""
    distance = np.empty(block.stop - block.start, np.int64)
    distance[int(block.start == 0) :] = step.distances(*table.times(with_previous(block)))
    distance[opens(block, table.series)] = -1
    return distance


def on_step(table: LongTable, step: Step) -> int:
    """Return how many rows are one step after the row before."""
    return passes.count(lambda block: distances(table, step, block) == step.size, table.narrow_blocks())
