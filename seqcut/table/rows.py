"""The rows of a table as columns of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.arrays import Array, Arrays, blocks
from seqcut.engine import passes
from seqcut.engine.blocks import RowSelector, opens, rows_of, with_previous
from seqcut.time.period_ends import are_period_ends
from seqcut.time.step import DAY, Step, time_text, wall_clock, weekdays


@dataclass(frozen=True)
class LongTable:
    """N rows, held as one array for each field. The arrays are made read-only, so that no step can edit its input."""

    origin: Array  # (N,): the input file and the line of each row; see ``provenance``
    values: Array  # (N, columns), float64: numbers, or the codes of words; NaN where missing
    time: Array  # (N,): the instant, in microseconds; until reshaping, the time as the file gives it
    series: Array  # (N,)
    offset: Array | None = None  # (N,): the UTC offset of the wall clock, in seconds
    packed: Array | None = None  # (N,), until reshaping: dates whose order of day, month and year is still unknown
    keys: Array | None = None  # (N, columns), until reshaping: the codes of ids
    side: Array | None = None  # (N,): 1 where --val-where holds, 2 where --test-where does, else 0
    trainable: Array | None = None  # (N,): true where --train-where holds
    as_of: Array | None = None  # (N,), until cleaning: when the row became known
    opens: Array | None = None  # (N,), after cleaning: the row is not one step after the previous row
    future: Array | None = None  # (N,), after cleaning: the row lies beyond the data, to be forecast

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

    @property
    def has_versions(self) -> bool:
        """Whether the rows of one time are versions of one row, which have not been collapsed yet."""
        return self.as_of is not None

    def columns(self) -> Arrays:
        """Return the arrays by field name, without the fields that are None."""
        return {name: column for name, column in vars(self).items() if column is not None}

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, rows: RowSelector) -> "LongTable":
        return LongTable(**rows_of(self.columns(), rows))

    def where(self, keep: Callable[[slice], Array]) -> "LongTable":
        """Return the rows that ``keep`` selects. It is called with each block, and returns a mask of its rows."""
        return LongTable(**passes.gathered(lambda block: self[block][keep(block)].columns(), self.blocks()))

    def blocks(self) -> Sequence[slice]:
        """Return slices that divide the rows into blocks, sized for a pass that reads ``values``."""
        return blocks(len(self), self.values.shape[1])

    def narrow_blocks(self) -> Sequence[slice]:
        """Return slices that divide the rows into longer blocks, sized for a pass that reads single columns."""
        return blocks(len(self))

    def times(self, rows: RowSelector) -> tuple[Array, Array | None]:
        """Return the instants and the offsets of some rows."""
        return self.time[rows], None if self.offset is None else self.offset[rows]

    def wall(self, rows: RowSelector) -> Array:
        """Return the local wall-clock times of some rows."""
        return wall_clock(*self.times(rows))

    def shown(self, row: int, step: Step) -> str:
        """Return a row's time, for a message."""
        return str(time_text(*self.times(slice(row, row + 1)), step)[0])

    def absent(self, block: slice) -> Array:
        """Return a mask of a block's missing values. Cells of the rows to be forecast do not count as missing."""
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


def distances(rows: LongTable, step: Step, block: slice) -> Array:
    """Return how far each row is from the one before, in the units of ``step.size``; -1 at a series' first row."""
    distance = np.empty(block.stop - block.start, np.int64)
    distance[int(block.start == 0) :] = step.distances(*rows.times(with_previous(block)))
    distance[opens(block, rows.series)] = -1
    return distance


def distances_to_the_next(rows: LongTable, step: Step, block: slice) -> Array:
    """Return how far each row is from the one after it, as ``distances`` does; -1 at a series' last row."""
    distance = distances(rows, step, slice(block.start, min(block.stop + 1, len(rows))))
    return np.append(distance, -1)[1 : block.stop - block.start + 1]


def on_step(rows: LongTable, step: Step) -> int:
    """Return how many rows are one step after the row before."""
    return passes.count(lambda block: distances(rows, step, block) == step.size, rows.narrow_blocks())


def rows_by_weekday(table: LongTable) -> Array:
    """Return how many rows lie on each day of the week, from Monday on."""
    return passes.total(lambda block: np.bincount(weekdays(table.wall(block)), minlength=7), table.narrow_blocks())


def is_dated_by_period_ends(table: LongTable, step: Step | None) -> bool:
    """Return whether each row is stamped at the end of its step, and not at its start."""
    if not step:
        return False
    return not passes.some(lambda block: ~are_period_ends(table.wall(block), step), table.narrow_blocks())


def has_plain_dates(table: LongTable, step: Step | None) -> bool:
    """Return whether the rows stand for whole days or longer: all begin at midnight, or all end their periods."""
    if not step or step.nominal < DAY or step.unit == "count":
        return False
    has_times_of_day = passes.some(lambda block: table.wall(block) % DAY != 0, table.narrow_blocks())
    return not has_times_of_day or is_dated_by_period_ends(table, step)
