"""The table that the stages hand on, and walking its columns a block at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, changes
from seqcut.engine.passes import each, gathered, zeros
from seqcut.time.step import Step, time_text, wall_clock

RowSelector = slice | Array


def length(columns: Arrays) -> int:
    """Return the number of rows."""
    return len(next(iter(columns.values())))


def row_blocks(columns: Arrays) -> Sequence[slice]:
    """Return slices that suit the width of ``values``, if there is such a column."""
    return blocks(length(columns), columns["values"].shape[1] if "values" in columns else 1)


def rows_of(columns: Arrays, rows: RowSelector) -> Arrays:
    """Return the same rows of every column."""
    if isinstance(rows, slice) or rows.dtype == bool:
        return {name: column[rows] for name, column in columns.items()}
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def with_previous(block: slice) -> slice:
    """Return the block and the row before it, for comparing neighbours."""
    return slice(max(block.start - 1, 0), block.stop)


def opens(block: slice, *columns: Array) -> Array:
    """Return which rows of the block differ from the row before in some column."""
    return changes(*(column[with_previous(block)] for column in columns))[block.start - block.stop :]


def numbers(block: slice) -> Array:
    """Return the numbers of the block's rows."""
    return np.arange(block.start, block.stop)


def rows_before(values: Array, edges: Array, wanted: Sequence[int]) -> Array:
    """Return how many values of each sorted stretch between ``edges`` are less than each of these: ``(stretches,
    wanted)``.
    """

    def within(block: slice) -> tuple[int, Array]:
        first, stop = np.searchsorted(edges[1:], block.start, side="right"), np.searchsorted(edges[:-1], block.stop)
        own = edges[first : stop + 1].clip(block.start, block.stop) - block.start
        low, high = (edge[:, None].repeat(len(wanted), axis=1) for edge in (own[:-1], own[1:]))
        return int(first), bisect(values[block], low, high, np.array(wanted, np.int64)) - low

    found = np.zeros((len(edges) - 1, len(wanted)), np.int64)
    for first, counts in each(within, blocks(len(values))):
        found[first : first + len(counts)] += counts
    return found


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
        return LongTable(zeros(len(time), np.int64), np.empty((len(time), 0)), time, zeros(len(time), np.int32))

    def columns(self) -> Arrays:
        return {name: column for name, column in vars(self).items() if column is not None}

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, rows: RowSelector) -> "LongTable":
        return LongTable(**rows_of(self.columns(), rows))

    def where(self, keep: Callable[[slice], Array]) -> "LongTable":
        """Return the rows of each block for which ``keep`` is true."""
        return LongTable(**gathered(lambda block: self[block][keep(block)].columns(), self.blocks()))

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
        firsts = each(lambda block: block.start + np.flatnonzero(opens(block, self.series)), self.narrow_blocks())
        return np.concatenate([*firsts, [len(self)]])
