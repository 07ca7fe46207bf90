"""The rows of ``--actuals``."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, ramps
from seqcut.load.opened import OpenedDataset
from seqcut.make.apply import table_of_new_rows
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import captured, offering, repeat
from seqcut.messages.wording import listing, quote
from seqcut.recipe.trained import TrainedTimes, on_the_clock_of
from seqcut.scoring.request import READING_OF_ACTUALS, ScoreOptions
from seqcut.scoring.series_rows import Cells, SeriesRows, Times, id_columns, rows_at, static_values
from seqcut.scoring.table import Part
from seqcut.table.rows import LongTable
from seqcut.table.table import Table
from seqcut.table.versions import NEVER
from seqcut.time import zones


@dataclass(frozen=True)
class ActualRows:
    """The rows that have arrived, read with the settings of a dataset or a recipe."""

    opened: OpenedDataset
    table: Table
    cells: LongTable  # its rows, with the series numbered as in the recipe

    @classmethod
    def read(cls, opened: OpenedDataset, asked: ScoreOptions) -> "ActualRows":
        """Read the inputs of ``--actuals``. What cleaning did is told only where it calls for a warning."""
        if (zone := opened.manifest.axis.clock.zone) and asked.tz not in (None, zone):
            raise UsageError(
                f"the forecasts are on the clock of {zone}, so the actual rows cannot be on that of {asked.tz}",
                drop("tz").then("and write their times with their offset, such as +00:00"),
            )
        with offering(READING_OF_ACTUALS, "mend the rows of --actuals, or give their --time-format or --decimal"):
            with captured() as remarks:
                table = table_of_new_rows(opened, asked.actuals, asked.reading_of_actuals)
            repeat(remark for remark in remarks if remark.label == "warning")
        numbers = table.series.numbers
        return cls(
            opened, table, table.rows if numbers is None else replace(table.rows, series=numbers[table.rows.series])
        )

    def with_zeros_from(self, first_cutoffs: Array) -> "ActualRows":
        """Return these rows with the zeros of ``--zero-fill`` also before a series' first row, or where it has none.

        A series that was forecast from its first cutoff has existed since the first input of that window, although a
        recent extract may hold no sale of it. The zeros begin no sooner than the extract, and end with its last
        reading.
        """
        rows, design, cells = self.rows, self.opened.design, self.cells
        if not set(design.targets) <= set(design.roles.zeroed) or self.table.versions:
            return self
        longest = (rows.stops - rows.firsts).argmax()
        grid = cells.time[rows.firsts[longest] : rows.stops[longest]]
        first = np.maximum(np.searchsorted(grid, first_cutoffs, side="right") - design.steps + design.window.padding, 0)
        own_starts = np.where(rows.stops > rows.firsts, cells.time.take(rows.firsts, mode="clip"), NEVER)
        counts = np.maximum(np.searchsorted(grid, own_starts) - first, 0) * (first_cutoffs < NEVER)
        if not counts.any():
            return self
        models = rows.firsts[longest] + first.repeat(counts) + ramps(counts)
        zeros, has_passed = cells[models], self.clock[models] <= self.last_arrival
        values = np.where(np.isin(self.table.roles.values, design.roles.zeroed) & has_passed[:, None], 0, np.nan)
        added = replace(zeros, series=np.arange(len(counts)).repeat(counts), values=values).columns()
        places = rows.firsts.repeat(counts)
        columns = {name: np.insert(column, places, added[name], axis=0) for name, column in cells.columns().items()}
        return replace(self, cells=LongTable(**columns))

    @cached_property
    def rows(self) -> SeriesRows:
        """The rows of all series that the recipe or the new rows know. A series may have none."""
        table, design = self.table, self.opened.design
        names = table.series.every_id or table.series.ids
        firsts = np.searchsorted(self.cells.series, np.arange(len(names) or 1))
        places = table.roles.places(design.targets)
        static = {name: partial(self._static_column, name) for name in design.roles.static}
        return SeriesRows(
            axis=table.axis,
            ignores_gaps=design.ignores_gaps,
            season=self.opened.season,
            names=names,
            firsts=firsts,
            times=Times(self.cells.time, self.cells.offset),
            targets=lambda rows: self.cells.values[rows][:, places],
            quantity=self._quantity,
            per_series={**static, **id_columns(design.roles.ids, names)},
        )

    def _static_column(self, name: str) -> list[Any]:
        table, rows = self.table, self.rows
        cells = self.cells.values[rows.stops - 1, table.roles.values.index(name)]
        words = table.words[name].to_pylist() if name in table.words else None
        return static_values(np.where(rows.stops > rows.firsts, cells, np.nan), words)

    def _quantity(self, name: str) -> Cells:
        roles = self.table.roles
        numeric = [
            each for each in dict.fromkeys(roles.features + roles.targets + roles.known) if each not in roles.coded
        ]
        for column in numeric:
            if column.casefold() == name.casefold():
                return partial(self._cells, roles.values.index(column))
        hint = f"its columns of numbers are {listing(numeric)}"
        raise UsageError(f"--weight-by names no column of the dataset: {quote(name)}", hint)

    def _cells(self, place: int, rows: slice | Array) -> Array:
        return self.cells.values[rows, place]

    @cached_property
    def clock(self) -> Array:
        """The time of each row, as the numbers by which it is matched."""
        return self.rows.times.on_the_clock_of(self.rows.step)

    @cached_property
    def last_arrival(self) -> int:
        """The ``clock`` of the latest row that has a value of any target."""
        earliest = np.iinfo(np.int64).min
        return max(
            int(self.clock[block].max(where=~np.isnan(self.rows.targets(block)).all(axis=1), initial=earliest))
            for block in blocks(len(self.rows), self.cells.values.shape[1])
        )

    @cached_property
    def trained(self) -> TrainedTimes | None:
        """When the dataset was trained on each series, on the clock of these rows."""
        recipe = self.opened.recipe
        return on_the_clock_of(self.table, recipe.trained, recipe.settings)

    @cached_property
    def are_cut_off(self) -> Array:
        """Which series may have earlier rows: they begin with these rows, and those begin after training's."""
        rows, trained = self.rows, self.trained
        starts = rows.times.instants.take(rows.firsts, mode="clip")
        earliest = starts[rows.stops > rows.firsts].min()
        return (starts <= earliest + rows.step.slack) & bool(trained and min(trained.first) < earliest)

    @property
    def are_revised(self) -> bool:
        """Whether the values of some target come in versions, so that an earlier one may be in a log."""
        return not set(self.table.versions).isdisjoint(self.opened.design.targets)

    def rows_at(self, series: Array, times: Times) -> Array:
        """Return the row of each series and time, or -1."""
        rows = self.rows

        def of_block(block: slice) -> Array:
            own, wanted = series[block], times.of(block).on_the_clock_of(rows.step)
            return rows_at(self.clock, rows.firsts[own], rows.stops[own], wanted, rows.step)

        return np.concatenate(list(map(of_block, blocks(len(series)))))

    def inputs(self, part: Part) -> tuple[Array, Array]:
        """Return the inputs of some windows as ``SeriesRows.inputs`` does, with revised values as they were known."""
        design = self.opened.design
        values, observed = self.rows.inputs(design, part.rows, part.series)
        rows = (part.rows[:, None] + np.arange(design.steps)).clip(0, len(self.rows) - 1)
        for place, name in enumerate(design.targets):
            if name in self.table.versions:
                known = self.table.versions[name].known_at(rows, self._moments_after(rows[:, -1])[:, None])
                values[..., place] = np.where(observed[..., place], known, np.nan)
        return values, ~np.isnan(values)

    def _moments_after(self, cutoffs: Array) -> Array:
        """Return the time of the row after each of these, or one step later where a gap or no row follows."""
        assert self.cells.opens is not None
        following = np.minimum(cutoffs + 1, len(self.rows) - 1)
        is_followed = (following > cutoffs) & ~self.cells.opens[following]
        a_step_later, _ = zones.later(*self.rows.times.of(cutoffs), self.rows.axis, np.ones(len(cutoffs), np.int64))
        return np.where(is_followed, self.cells.time[following], a_step_later)
