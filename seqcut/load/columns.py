"""The columns of an opened dataset in original units, and where its rows lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, blocks, owner
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import listing, quote
from seqcut.time.step import time_text


class ColumnBlock(NamedTuple):
    """Some rows of one column."""

    first: int
    cells: Array  # in original units; NaN where not observed
    edges: Array  # where each series among them begins
    series: Array  # which those are

    def reduced(self, ufunc: np.ufunc, terms: Array) -> Array:
        """Return the terms reduced by ``ufunc`` within each of the block's series."""
        return ufunc.reduceat(terms, self.edges, dtype=np.float64)

    def spread(self, by_series: Array) -> Array:
        """Return a figure that each series has, repeated for each of the block's rows."""
        if len(self.series) == 1:
            return by_series[self.series]
        return by_series[self.series].repeat(np.diff(self.edges, append=len(self.cells)))


class DatasetRows:
    """Where the rows of a dataset lie: in which series and split."""

    def __init__(self, opened: OpenedDataset, purpose: str = "check") -> None:
        self.opened, self.rows = opened, opened.rows(purpose)
        self.firsts = np.ascontiguousarray(opened.planner(purpose).index.series.first_row)
        self.spans = {split: opened.split_rows(split) for split in opened.manifest.splits}

    def columns(self) -> list["StoredColumn"]:
        """Return the features, the targets and the known columns."""
        names, known = self.opened.manifest.columns, self.opened.design.roles.known
        places = {name: ("marks", len(names.marks) - len(known) + place) for place, name in enumerate(known)}
        places |= {name: ("targets", place) for place, name in enumerate(names.targets) if "targets" in self.rows}
        places |= {name: ("features", place) for place, name in enumerate(names.features)}
        ordered = dict.fromkeys([*names.features, *names.targets, *known])
        return [StoredColumn(self, name, *places[name]) for name in ordered]

    def quantity(self, name: str, flag: str) -> "StoredColumn":
        """Return the column of numbers that a flag names. It may be that of ``--weight``."""
        columns = [column for column in self.columns() if not column.coded]
        if self.opened.design.is_weighted and self.opened.real(flag).table:
            columns.append(StoredColumn(self, self.opened.design.roles.weight[0], "weight", 0))
        if found := next((column for column in columns if column.name.casefold() == name.casefold()), None):
            return found
        hint = f"its columns of numbers are {listing([column.name for column in columns])}"
        raise UsageError(f"{flag} names no column of the dataset: {quote(name)}", hint)

    def split_of(self, row: int) -> str:
        """Return the split of a row. One that no split holds counts with the next split, or else with the last."""
        series = owner(self.firsts, np.array(row))
        return next((split for split, (_, stop) in self.spans.items() if row < stop[series]), list(self.spans)[-1])

    def within(self, split: str, block: ColumnBlock) -> Array:
        """Return which of the block's rows the split holds."""
        first, stop = self.spans[split]
        rows = np.arange(block.first, block.first + len(block.cells))
        return (rows >= block.spread(first)) & (rows < block.spread(stop))

    def at(self, row: int) -> str:
        """Return a row's time and series, for a message."""
        part, ids = slice(row, row + 1), self.opened.manifest.ids
        time = time_text(self.rows["time"][part], self.rows.offsets(part), self.opened.step)[0]
        if ids:
            return f"{time} in series {quote(ids[owner(self.firsts, np.array(row))])}"
        return str(time)


@dataclass(frozen=True)
class StoredColumn:
    """One stored column."""

    dataset: DatasetRows
    name: str
    array: str
    place: int

    @property
    def coded(self) -> bool:
        return self.name in self.dataset.opened.design.roles.categorical

    def cells(self, rows: slice | Array) -> Array:
        """Return cells in original units, with NaN for what was missing, filled or is yet to come."""
        stored, opened = self.dataset.rows, self.dataset.opened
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
            cells[
                numbers >= stops[owner(self.dataset.firsts, numbers)] - opened.design.lead - opened.design.predict
            ] = np.nan
        return cells

    def blocks(self) -> Iterator[ColumnBlock]:
        firsts = self.dataset.firsts
        for part in blocks(len(self.dataset.rows["time"])):
            low, high = owner(firsts, np.array([part.start, part.stop - 1]))
            series = low + np.flatnonzero(np.diff(firsts[low : high + 1], append=part.stop))  # Some may have no rows.
            yield ColumnBlock(part.start, self.cells(part), np.maximum(firsts[series] - part.start, 0), series)
