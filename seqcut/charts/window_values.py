"""The windows of some tables of forecasts, arranged by series, and the values that a chart shows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcut.arrays import Array, Arrays, grouped, offsets, spans, stretch_of
from seqcut.scoring import groups
from seqcut.scoring.errors import intervals
from seqcut.scoring.series_rows import SeriesRows
from seqcut.scoring.split_table import stored_rows
from seqcut.scoring.table import ForecastTable, converted, in_original_units
from seqcut.time.step import wall_clock


@dataclass(frozen=True)
class WindowValues:
    """The values of some windows in original units, as (windows, rows, columns). What does not exist is NaN."""

    wall: Array  # (windows, rows): the time of each row
    actual: Array
    points: Arrays  # by model
    quantiles: Arrays  # by model, with one more axis for the levels

    def __getitem__(self, chosen: slice | Array) -> "WindowValues":
        points, quantiles = (
            {name: values[chosen] for name, values in each.items()} for each in (self.points, self.quantiles)
        )
        return WindowValues(self.wall[chosen], self.actual[chosen], points, quantiles)

    @staticmethod
    def joined(parts: "Sequence[WindowValues]") -> "WindowValues":
        """Return the windows of several parts end to end."""
        return WindowValues(
            np.concatenate([part.wall for part in parts]),
            np.concatenate([part.actual for part in parts]),
            {name: np.concatenate([part.points[name] for part in parts]) for name in parts[0].points},
            {name: np.concatenate([part.quantiles[name] for part in parts]) for name in parts[0].quantiles},
        )


class SeriesWindows:
    """The windows of all folds, numbered end to end. Series are numbered as the scores by series are."""

    def __init__(self, tables: Sequence[ForecastTable]) -> None:
        self.tables = tables
        self._edges = offsets(np.array([table.count for table in tables]))
        self.cutoffs = groups.cutoff_times(tables)
        self.names: Sequence[str] = [""]
        self.series = np.zeros(self._edges[-1], np.int64)  # of each window
        if tables[0].rows.names:
            by_series = groups.by_keys(["series"], tables)
            self.names, self.series = by_series.names["series"], np.concatenate(by_series.numbers)
        self.noun = "total" if tables[0].total else "series"
        self.counts = np.bincount(self.series)  # the windows of each series
        self._in_order, self._series_edges = np.lexsort([self.cutoffs.instants, self.series]), offsets(self.counts)
        self.latest = self._in_order[self._series_edges[1:] - 1]  # the last window of each series

    def of_series(self, series: int) -> Array:
        """Return the windows of one series, in the order of their cutoffs."""
        return self._in_order[self._series_edges[series] : self._series_edges[series + 1]]

    @cached_property
    def _rows(self) -> list[SeriesRows]:
        """The rows of each fold in original units, even if the scores are scaled."""
        return [
            stored_rows(table.task.windows, scaled=False) if table.task and not table.total else table.rows
            for table in self.tables
        ]

    @cached_property
    def row_counts(self) -> Array:
        """How many rows each series has."""
        by_window = [
            (rows.stops - rows.firsts)[table.windows.series]
            for table, rows in zip(self.tables, self._rows, strict=True)
        ]
        return np.concatenate(by_window)[self.latest]

    def rows_of(self, window: int) -> tuple[SeriesRows, int, int]:
        """Return the rows of a window's fold, and where its series begins and stops in them."""
        fold = int(stretch_of(self._edges, np.array(window)))
        rows, series = self._rows[fold], self.tables[fold].windows.series[window - self._edges[fold]]
        return rows, int(rows.firsts[series]), int(rows.stops[series])

    def bands_of(self, model: str) -> dict[str, tuple[int, int]]:
        """Return the name of each band of a model, with the places of its ends among the model's levels."""
        levels = self.tables[0].models[model].levels
        if central := intervals(levels):
            return {f"{percent}% band": ends for percent, ends in central.items()}
        return {f"quantiles {levels[0]:g} to {levels[-1]:g}": (0, len(levels) - 1)} if levels else {}

    def values(self, windows: Array, models: Sequence[str], columns: Sequence[int]) -> WindowValues:
        """Return the values of some windows, for some models and the targets whose numbers are in ``columns``."""
        parts, places = [], []
        for fold, own in grouped(stretch_of(self._edges, windows)):
            table = self.tables[fold]
            for block in spans(len(own), table.windows_at_a_time):
                parts.append(_values(table, windows[own[block]] - self._edges[fold], models, list(columns)))
            places.append(own)
        return WindowValues.joined(parts)[np.argsort(np.concatenate(places))]

    def errors(self, windows: Array, model: str, column: int) -> Array:
        """Return the mean absolute error of a model in each of some windows, or 0 where it has none."""
        errors = []
        for block in spans(len(windows), self.tables[0].windows_at_a_time):
            values = self.values(windows[block], [model], [column])
            predicted = values.points[model] if model in values.points else values.quantiles[model].mean(axis=3)
            absolute = np.abs(predicted - values.actual)[..., 0]
            errors.append(np.nansum(absolute, axis=1) / np.maximum(np.count_nonzero(~np.isnan(absolute), axis=1), 1))
        return np.concatenate(errors)


def _values(table: ForecastTable, positions: Array, models: Sequence[str], columns: list[int]) -> WindowValues:
    """Return the values of some windows of one table."""
    part, step = table.windows[positions], table.rows.step
    actuals, rows = table.actuals(part), table.predicted_rows(part)
    # The steps of a log that have no row yet go on from the cutoff, unless closed times may lie between.
    is_counted = table.task is None and not (table.total or table.rows.ignores_gaps or step.closed)
    is_shown = ((rows >= 0) | is_counted)[..., None]
    actual = np.where(actuals.scored, actuals.real, np.nan)
    if not table.design.predict:  # All cells are actual values, and only the hidden ones are predicted.
        actual, is_shown = np.where(is_shown, actuals.real, np.nan), actuals.scored
    ahead = np.arange(table.length) + table.design.lead + 1 if table.design.predict else np.arange(1 - table.length, 1)
    cutoffs = wall_clock(*table.cutoffs.of(positions.repeat(table.length)))
    counted = step.advance(cutoffs, np.tile(ahead, len(positions)))
    wall = np.where(rows.ravel() < 0, counted, wall_clock(*table.rows.times.of(rows.ravel().clip(0))))
    points, quantiles = {}, {}
    with np.errstate(over="ignore", invalid="ignore"):
        for name in models:
            model = table.models[name]
            if model.point:
                points[name] = np.where(is_shown, in_original_units(model, actuals), np.nan)[:, :, columns]
            if model.quantiles:
                ends = converted(model.quantiles(actuals), model.real, actuals)
                quantiles[name] = np.where(is_shown[..., None], ends, np.nan)[:, :, columns]
    return WindowValues(wall.reshape(rows.shape), actual[:, :, columns], points, quantiles)
