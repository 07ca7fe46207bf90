"""The rows that forecasts are about: those of a dataset, of the files of ``--actuals``, or of totals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.table.series import id_cells
from seqcut.time.axis import Axis
from seqcut.time.season import period_on_the_clock
from seqcut.time.step import Step, wall_clock
from seqcut.windows.design import WindowDesign

Cells = Callable[[slice | Array], Array]  # gives the cells of some rows, with NaN for those that were not observed
PerSeries = Mapping[str, Callable[[], Sequence[Any]]]  # gives the value that an id or static column has in each series


class Times(NamedTuple):
    """A column of times."""

    instants: Array
    offsets: Array | None  # the UTC offsets, or None if the times have no zone

    def of(self, rows: slice | Array) -> "Times":
        """Return the times of some rows."""
        return Times(self.instants[rows], None if self.offsets is None else self.offsets[rows])

    @staticmethod
    def joined(columns: "Sequence[Times]") -> "Times":
        """Return several columns end to end."""
        offsets = [each.offsets for each in columns if each.offsets is not None]
        return Times(np.concatenate([each.instants for each in columns]), np.concatenate(offsets) if offsets else None)

    def on_the_clock_of(self, step: Step) -> Array:
        """Return the numbers by which two times are the same. A day is the same day whatever its offset."""
        return wall_clock(*self) if step.on_wall else self.instants


@dataclass(frozen=True)
class SeriesRows:
    """Rows in the order of their series and times."""

    axis: Axis
    ignores_gaps: bool
    season: int  # in rows
    names: list[str]  # of the series, by their numbers; empty if there are no ids
    firsts: Array  # the first row of each series
    times: Times
    targets: Cells  # as (rows, columns)
    quantity: Callable[[str], Cells]  # finds the column that --weight-by names
    per_series: PerSeries
    originals: Array | None = None  # for totals: one of the rows that were added up into each row

    def __len__(self) -> int:
        return len(self.times.instants)

    @property
    def step(self) -> Step:
        return self.axis.step

    @cached_property
    def stops(self) -> Array:
        """The row after the last of each series."""
        return np.append(self.firsts[1:], len(self))

    def season_period(self, season: int) -> int:
        """Return the microseconds in a season of so many rows, or 0 if its rows are counted."""
        return period_on_the_clock(self.axis, season, self.ignores_gaps)

    def column_called(self, name: str) -> str | None:
        """Return the id or static column that a flag names in any letter case, or None."""
        return next((column for column in self.per_series if column.casefold() == name.casefold()), None)

    def inputs(self, design: WindowDesign, starts: Array, series: Array) -> tuple[Array, Array]:
        """Return the targets of the input rows of some windows as (windows, S, T), and which cells were observed.

        Cells before the start of a series, and those that ``--delay`` declares late, are not.
        """
        rows = starts[:, None] + np.arange(design.steps)
        values = self.targets(rows.clip(0, len(self) - 1).ravel()).reshape(*rows.shape, -1)
        values[rows < self.firsts[series, None]] = np.nan
        for place, name in enumerate(design.targets):
            values[:, design.steps - design.delays.get(name, 0) :, place] = np.nan
        return values, ~np.isnan(values)


def id_columns(columns: Sequence[str], names: Sequence[str]) -> PerSeries:
    """Return the id ``columns`` of the series that have these ``names``."""

    def values(place: int) -> list[str]:
        return [id_cells(name, len(columns))[place] for name in names]

    return {column: partial(values, place) for place, column in enumerate(columns)}


def static_values(cells: Array, words: Sequence[str] | None) -> list[Any]:
    """Return the cells of a static column as numbers, or as the ``words`` that they count from 0. NaN becomes None."""
    if words is None:
        return np.where(np.isnan(cells), np.array(None), cells).tolist()
    return np.array([*words, None], object)[np.nan_to_num(cells, nan=-1).astype(int)].tolist()


def rows_at(clock: Array, first: Array, stop: Array, wanted: Array, step: Step) -> Array:
    """Return the row within each ``[first, stop)`` whose ``clock`` shows the ``wanted`` time, or -1."""
    # Guess each row by counting steps back from the end of its series. Where a gap spoils the guess, search.
    rows = np.clip(stop - 1 - (clock.take(stop - 1, mode="clip") - wanted) // step.nominal, first, stop - 1)
    (missed,) = ((clock.take(rows, mode="clip") != wanted) | (first == stop)).nonzero()
    if len(missed):
        found = bisect(clock, first[missed], stop[missed], wanted[missed] - step.slack)
        is_there = (found < stop[missed]) & (clock.take(found, mode="clip") <= wanted[missed] + step.slack)
        rows[missed] = np.where(is_there, found, -1)
    return rows
