"""Reading the columns of an opened dataset in original units, and finding the series and split of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, blocks, stretch_of
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote
from seqcut.time.step import time_text


class ColumnBlock(NamedTuple):
    """Some rows of one column."""

    first: int  # the number of the block's first row
    cells: Array  # in original units; NaN where not observed
    edges: Array  # the index in ``cells`` at which each of the block's series begins
    series: Array  # the numbers of those series

    def reduced(self, ufunc: np.ufunc, terms: Array) -> Array:
        """Return the terms reduced by ``ufunc`` within each of the block's series."""
        return ufunc.reduceat(terms, self.edges, dtype=np.float64)

    def spread(self, by_series: Array) -> Array:
        """Return the value of ``by_series`` for each row of the block, or only once if the block has one series."""
        if len(self.series) == 1:
            return by_series[self.series]
        return by_series[self.series].repeat(np.diff(self.edges, append=len(self.cells)))


class DatasetRows:
    """The rows of a dataset: which columns they have, and in which series and split each row lies."""

    def __init__(self, opened: OpenedDataset, purpose: str = "check") -> None:
        """``purpose`` names what needs the rows, for the error message if they are missing."""
        self.opened = opened
        self.rows = opened.rows(purpose)
        self.firsts = np.ascontiguousarray(opened.planner(purpose).index.series.first_row)
        self.spans = {split: opened.split_rows(split) for split in opened.manifest.splits}

    def columns(self) -> list["StoredColumn"]:
        """Return the features, the targets and the known columns."""
        names = self.opened.manifest.columns
        known = self.opened.design.roles.known
        places = {name: ("marks", len(names.marks) - len(known) + place) for place, name in enumerate(known)}
        places |= {name: ("targets", place) for place, name in enumerate(names.targets) if "targets" in self.rows}
        places |= {name: ("features", place) for place, name in enumerate(names.features)}
        ordered = dict.fromkeys([*names.features, *names.targets, *known])
        return [StoredColumn(self, name, *places[name]) for name in ordered]

    def quantity(self, name: str, flag: str) -> "StoredColumn":
        """Return the numeric column called ``name``, in any letter case. The column of ``--weight`` counts too.

        ``flag`` is the option that named the column, for the error message.
        """
        columns = [column for column in self.columns() if not column.coded]
        if self.opened.design.is_weighted and self.opened.real(flag).table:
            columns.append(StoredColumn(self, self.opened.design.roles.weight[0], "weight", 0))
        for column in columns:
            if column.name.casefold() == name.casefold():
                return column
        hint = f"its columns of numbers are {listing([column.name for column in columns])}"
        raise UsageError(f"{flag} names no column of the dataset: {quote(name)}", hint)

    def split_of(self, row: int) -> str:
        """Return the split of a row. A row outside all splits counts with the next split, or else with the last."""
        series = stretch_of(self.firsts, np.array(row))
        return next((split for split, (_, stop) in self.spans.items() if row < stop[series]), list(self.spans)[-1])

    def within(self, split: str, block: ColumnBlock) -> Array:
        """Return which of the block's rows the split holds."""
        first, stop = self.spans[split]
        rows = np.arange(block.first, block.first + len(block.cells))
        return (rows >= block.spread(first)) & (rows < block.spread(stop))

    def at(self, row: int) -> str:
        """Return a row's time and series, for a message."""
        part = slice(row, row + 1)
        ids = self.opened.manifest.ids
        time = time_text(self.rows["time"][part], self.rows.offsets(part), self.opened.step)[0]
        if ids:
            return f"{time} in series {quote(ids[stretch_of(self.firsts, np.array(row))])}"
        return str(time)


@dataclass(frozen=True)
class StoredColumn:
    """One stored column."""

    dataset: DatasetRows
    name: str
    array: str  # the array of rows/ that holds the column
    place: int  # the column's index in that array

    @property
    def coded(self) -> bool:
        """Whether the column is categorical, so that its cells are codes."""
        return self.name in self.dataset.opened.design.roles.categorical

    def cells(self, rows: slice | Array) -> Array:
        """Return cells in original units, with NaN for what was missing, filled or is yet to come."""
        stored = self.dataset.rows
        opened = self.dataset.opened
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        real = opened.real("check")
        if real.table and not self.coded:
            cells = real.cells([self.name], rows)[:, 0]
        else:
            cells = np.array(real[self.array][numbers, self.place], np.float64)
        if f"{self.array}_mask" in stored:
            cells[~stored[f"{self.array}_mask"][rows, self.place]] = np.nan
        if opened.manifest.facts.forecast and opened.design.predict and self.array != "marks":
            stops = np.append(self.dataset.firsts[1:], len(stored["time"]))
            series_stops = stops[stretch_of(self.dataset.firsts, numbers)]
            cells[numbers >= series_stops - opened.design.lead - opened.design.predict] = np.nan
        return cells

    def blocks(self) -> Iterator[ColumnBlock]:
        """Yield the whole column, a block of rows at a time."""
        firsts = self.dataset.firsts
        for part in blocks(len(self.dataset.rows["time"])):
            low, high = stretch_of(firsts, np.array([part.start, part.stop - 1]))
            series = low + np.flatnonzero(np.diff(firsts[low : high + 1], append=part.stop))  # Skips empty series.
            yield ColumnBlock(part.start, self.cells(part), np.maximum(firsts[series] - part.start, 0), series)
