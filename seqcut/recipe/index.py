"""The tables of runs, series and timelines: all that planning the windows needs to know about the rows.

Windows are planned on *timelines*. A timeline is one series or, with ``--group``, the distinct timestamps of
one group. Timelines lie end to end, and a *tick* is a position along them; without groups, a tick is a row.
Each table is stored as one array, with its fields as the columns.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from seqcut.arrays import Array, Arrays


class Runs(NamedTuple):
    """The stretches of a series with no gap and no unusable row. Each field is ``(runs,)``."""

    series: Array
    first_row: Array
    rows: Array
    first_tick: Array

    def where(self, chosen: Array) -> "Runs":
        """Return the runs that ``chosen`` selects, as a mask or by their indices."""
        return Runs(*(field[chosen] for field in self))


class SeriesTable(NamedTuple):
    """Where each series begins, and on which timeline it lies. Each field is ``(series,)``."""

    first_row: Array
    timeline: Array


class Timelines(NamedTuple):
    """The ticks at which the splits of each timeline begin and end. Each field is ``(timelines,)``."""

    first: Array
    train_stop: Array
    val_stop: Array
    test_stop: Array
    stop: Array
    train_first: Array  # later than ``first`` only in a fold whose training span has a fixed length

    def span(self, split: str) -> tuple[Array, Array]:
        """Return the ticks ``[first, stop)`` of a split."""
        if split == "train":
            return self.train_first, self.train_stop
        if split == "val":
            return self.train_stop, self.val_stop
        return self.val_stop, self.test_stop


@dataclass(frozen=True)
class Index:
    """The runs, the series and the timelines of one dataset."""

    runs: Runs
    series: SeriesTable
    timelines: Timelines

    def unbroken_runs(self) -> Runs:
        """Return one run for each timeline, as if no gap or unusable row broke it."""
        timelines = self.timelines
        series = np.unique(self.series.timeline, return_index=True)[1]
        return Runs(series, self.series.first_row[series], timelines.stop - timelines.first, timelines.first)

    def among(self, numbers: Array, count: int, rows: int, grouped: bool) -> "Index":
        """Return the index with its series renumbered to ``numbers``, which ascend, out of ``count`` series in all.

        The series with other numbers get no rows. ``rows`` is the number of rows in the table, and ``grouped`` says
        whether the timelines are groups.
        """
        following = np.searchsorted(numbers, np.arange(count))  # for each series, the next one that has rows
        first_row = np.append(self.series.first_row, rows)[following]
        runs = self.runs._replace(series=numbers[self.runs.series])
        if grouped:
            return Index(
                runs, SeriesTable(first_row, self.series.timeline.take(following, mode="clip")), self.timelines
            )
        ticks = np.tile(first_row, (len(Timelines._fields), 1))
        ticks[:, numbers] = self.timelines
        return Index(runs, SeriesTable(first_row, np.arange(count)), Timelines(*ticks))

    def with_runs_of(self, rows: int) -> "Index":
        """Return the index without the runs that are shorter than ``rows``."""
        return replace(self, runs=self.runs.where(self.runs.rows >= rows))

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> Self:
        """Return the index that a dataset's stored arrays hold."""
        ticks = list(stored["timelines"].T)
        ticks.append(ticks[0])  # ``train_first`` equals ``first`` unless it is stored.
        timelines = Timelines(*ticks[: len(Timelines._fields)])
        return cls(Runs(*stored["runs"].T), SeriesTable(*stored["series"].T), timelines)

    def to_arrays(self) -> Arrays:
        """Return the three tables as they are stored. ``train_first`` is left out if it equals ``first``."""
        begins_late = (self.timelines.train_first != self.timelines.first).any()
        timelines = self.timelines if begins_late else self.timelines[:-1]
        tables = {"runs": self.runs, "series": self.series, "timelines": timelines}
        return {name: np.stack(table, axis=1) for name, table in tables.items()}
