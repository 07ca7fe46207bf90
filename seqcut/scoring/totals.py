"""``--total``: the forecasts of several series, added up.

A total has a window at each cutoff of any of its series. For each time of that window it adds each series' latest
forecast from that cutoff or before, so series whose windows lie a little apart can still be added. A time at which
some series has a row but no such forecast is left out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect, blocks, changes, offsets, ramps
from seqcut.engine import threads
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted, listing
from seqcut.scoring.series_rows import rows_at
from seqcut.scoring.summands import add_at, model_of_sums, summands
from seqcut.scoring.table import Actuals, ForecastTable, Model, Part
from seqcut.scoring.total_rows import TotalRows, total_rows
from seqcut.time.step import time_text
from seqcut.windows import naive

_NO_ROW = np.iinfo(np.int64).max


class _Terms(NamedTuple):
    """The cells of a block of the series' windows that go into totals. A cell may go into several."""

    windows: Array  # within the block
    steps: Array
    cells: Array  # of the totals, numbered as in an array of (windows, steps)


class _TotalWindows:
    """The windows of the totals, in the order of the totals and their cutoffs, and what is added to each."""

    def __init__(self, table: ForecastTable, totals: TotalRows, is_forecast: bool) -> None:
        """If the table ``is_forecast`` beyond the data, only the latest cutoff of each total counts."""
        self._table, self._totals = table, totals
        rows, series = totals.rows, table.windows.series
        cutoffs, rank = np.unique(table.cutoffs.on_the_clock_of(rows.step), return_inverse=True)
        own_keys = totals.of_series[series] * len(cutoffs) + rank
        keys, self.leaders = np.unique(own_keys, return_index=True)
        if is_forecast:
            is_latest = np.roll(changes(keys // len(cutoffs)), -1)
            keys, self.leaders = keys[is_latest], self.leaders[is_latest]
        self.series = keys // len(cutoffs)
        clock = rows.times.on_the_clock_of(rows.step)
        self.moments = bisect(
            clock, rows.firsts[self.series], rows.stops[self.series], cutoffs[keys % len(cutoffs)] + 1
        )
        # A window of a series serves the windows of its total from its own cutoff up to that of its successor.
        self._first = np.searchsorted(keys, own_keys)
        self._stop = np.searchsorted(self.series, totals.of_series[series], side="right")
        order = np.lexsort([rank, series])
        has_successor = series[order[:-1]] == series[order[1:]]
        self._stop[order[:-1][has_successor]] = self._first[order[1:][has_successor]]
        self.rows = self._predicted_rows(keys.take(self._first, mode="clip") == own_keys)
        self._cell_keys = (np.arange(len(keys))[:, None] * (len(rows) + 1) + np.minimum(self.rows, len(rows))).ravel()
        self._cells_in_order = np.argsort(self._cell_keys, kind="stable")

    def _total_rows_of(self, positions: slice) -> Array:
        """Return the total's row for each step of some of the series' windows, or -1."""
        rows = self._table.predicted_rows(self._table.windows[positions])
        return np.where(rows < 0, -1, self._totals.of_row[rows])

    def _predicted_rows(self, has_the_cutoff: Array) -> Array:
        """Return each step's row: the earliest that any series of the total forecasts at that step from there."""
        earliest = np.full((len(self.series), self._table.length), _NO_ROW)
        for positions in self._table.positions():
            own = has_the_cutoff[positions]
            rows = self._total_rows_of(positions)[own]
            cells = self._first[positions][own, None] * self._table.length + np.arange(self._table.length)
            np.minimum.at(earliest.reshape(-1), cells.ravel(), np.where(rows < 0, _NO_ROW, rows).ravel())
        return earliest

    def terms(self, positions: slice) -> _Terms:
        """Return what some windows of the series add to the totals."""
        rows, first = self._total_rows_of(positions), self._first[positions]
        stop = np.minimum(self._stop[positions], np.searchsorted(self.moments, rows.max(axis=1), side="right"))
        served = np.maximum(stop - first, 0)
        windows = np.arange(len(rows)).repeat(served)
        wanted = (first[windows] + ramps(served))[:, None] * (len(self._totals.rows) + 1) + rows[windows]
        places = np.searchsorted(self._cell_keys, wanted, sorter=self._cells_in_order)
        cells = self._cells_in_order.take(places, mode="clip")
        pairs, steps = ((self._cell_keys[cells] == wanted) & (rows[windows] >= 0)).nonzero()
        return _Terms(windows[pairs], steps, cells[pairs, steps])


class _Sums(NamedTuple):
    """The sums for each cell of the totals. The first axis of each array is that of the cells."""

    terms: Array  # how many series were added
    actual: Array  # NaN where one of them is not scored
    models: dict[str, Array]
    by_series: Array  # (series,): to how many cells each series was added


def totals_of(table: ForecastTable, names: Sequence[str]) -> ForecastTable:
    """Return the table of the totals of the series that agree in the columns ``names``."""
    manifest = table.task.opened.manifest if table.task else None
    if manifest and manifest.options.splits_whole_series:
        raise UsageError("--total needs all series in each split, and these were dealt to the splits", drop("total"))
    totals, is_forecast = total_rows(table.rows, names), bool(manifest and manifest.facts.forecast)
    windows = _TotalWindows(table, totals, is_forecast)
    sums, shape = _added_up(table, windows), windows.rows.shape
    exists = windows.rows != _NO_ROW
    if is_forecast:
        is_whole = exists
        omission = _warn_of_absent_series(table, sums.by_series)
        totals = _without_ended_forecasts(table, totals, _reaches_the_forecast(table, totals, windows))
    else:
        is_whole = exists & (sums.terms.reshape(shape) == totals.members.take(windows.rows, mode="clip"))
        omission = _report_incomplete(table, totals, windows, is_whole, sums.by_series)
    rows = np.where(is_whole, windows.rows, -1)
    has_arrived = is_whole & ~np.isin(rows, _rows_that_lack_a_series(table, totals))
    actual = np.where(has_arrived[..., None], sums.actual.reshape(*shape, -1), np.nan)

    inputs = cache(partial(_summed_inputs, table, windows))

    def actuals(part: Part) -> Actuals:
        return Actuals.unscaled(part, actual[part.place], ~np.isnan(actual[part.place]))

    def total_of(model: Model, cells: Array) -> Model:
        by_window = cells.reshape(*shape, *cells.shape[1:])
        return model_of_sums(model, lambda actuals: by_window[actuals.part.place])

    result = replace(
        table,
        rows=totals.rows,
        windows=Part(slice(0, len(rows)), windows.moments - table.design.steps, windows.series),
        cutoffs=table.cutoffs.of(windows.leaders),
        windows_at_a_time=blocks(len(rows) or 1, table.design.window.length * len(table.columns))[0].stop,
        actuals=actuals,
        predicted_rows=lambda part: rows[part.place],
        inputs=lambda part: totals.rows.inputs(table.design, part.rows, part.series),
        summed_inputs=lambda part: (inputs()[0][part.place], inputs()[1][part.place]),
        history_stops=_history_stops(table, totals),
        models={name: total_of(table.models[name], cells) for name, cells in sums.models.items()},
        total=totals.columns,
        omission=omission,
    )
    return result.only(np.flatnonzero(is_whole.any(axis=1))) if is_whole.any() else result


def _added_up(table: ForecastTable, windows: _TotalWindows) -> _Sums:
    """Add up the actual values and each model's forecasts, a block of the series' windows at a time."""
    count, width = windows.rows.size, len(table.columns)
    sums = _Sums(np.zeros(count, np.int64), np.zeros((count, width)), {}, np.zeros(len(table.rows.firsts), np.int64))

    def of_block(positions: slice) -> tuple[Array, Array, Array, dict[str, Array]]:
        actuals, (own, steps, cells) = table.actuals(table.windows[positions]), windows.terms(positions)
        actual = np.where(actuals.scored, actuals.real, np.nan)[own, steps]
        predicted = {name: summands(model, actuals)[own, steps] for name, model in table.models.items()}
        return cells, actuals.part.series[own], actual, predicted

    for model in table.models.values():
        model.prepare()
    with threads.threads(None) as executor:
        for cells, series, actual, predicted in executor.map(of_block, table.positions()):
            np.add.at(sums.terms, cells, 1)
            np.add.at(sums.by_series, series, 1)
            add_at(sums.actual, cells, actual)
            for name, terms in predicted.items():
                if name not in sums.models:
                    sums.models[name] = np.zeros((count, *terms.shape[1:]))
                add_at(sums.models[name], cells, terms)
    return sums


def _summed_inputs(table: ForecastTable, windows: _TotalWindows) -> tuple[Array, Array]:
    """Return, for each window of a total, the sum of the inputs of the windows that are added to it.

    A missing input counts as the one before it, or else as the first of its window, whatever it was filled with. The
    second array marks the cells that any of those windows observed.
    """
    count = len(windows.rows)
    sums, observations = np.zeros((2, count, table.design.steps, len(table.columns)))
    for positions in table.positions():
        terms = windows.terms(positions)
        own, totals = np.divmod(np.unique(terms.windows * count + terms.cells // table.length), count)
        values, observed = table.inputs(table.windows[positions])
        add_at(sums, totals, naive.carried(np.where(observed, values, np.nan), observed, None)[own])
        add_at(observations, totals, observed[own].astype(np.float64))
    return sums, observations > 0


def _rows_that_lack_a_series(table: ForecastTable, totals: TotalRows) -> Array:
    """Return the rows of totals for which a log forecasts a series that has no row then, as when its feed is late."""
    if table.without_rows is None:
        return np.zeros(0, np.int64)
    (series, times), rows = table.without_rows, totals.rows
    own, clock = totals.of_series[series], rows.times.on_the_clock_of(rows.step)
    found = rows_at(clock, rows.firsts[own], rows.stops[own], times.on_the_clock_of(rows.step), rows.step)
    if absent := [table.rows.names[number] for number in np.unique(series[found >= 0])]:
        notice(f"totals are not scored at the times for which the actual rows lack {listing(absent)}")
    return found[found >= 0]


def _report_incomplete(
    table: ForecastTable, totals: TotalRows, windows: _TotalWindows, is_whole: Array, added: Array
) -> str:
    """Tell which forecasts of totals are left out, and return the notice. Refuse a split that has no other.

    ``added`` says to how many steps of totals each series was added.
    """
    exists = windows.rows != _NO_ROW
    if not is_whole.any() and table.task:
        message = f"at no time do all series of a total have a forecast in {table.name}"
        raise SeqcutError(message, "recut with --min-steps if a series begins late, or else with --eval-stride 1")
    if not (lacking := windows.rows[exists & ~is_whole]).size:
        return ""
    steps_of_row = np.bincount(windows.rows[exists], minlength=len(totals.rows))
    steps_before = offsets(steps_of_row[totals.of_row])
    needed = steps_before[table.rows.stops] - steps_before[table.rows.firsts]
    names = list(compress(table.rows.names, added < needed))
    cause = f"one of these series has no forecast: {listing(names)}" if names else "some row has no forecast"
    times = totals.rows.times.of(lacking)
    first, last = time_text(*times.of(np.array([times.instants.argmin(), times.instants.argmax()])), totals.rows.step)
    message = (
        f"left out {len(lacking):,} of {counted(int(exists.sum()), 'step')} of totals, between {first} and {last}, "
        f"for which {cause}"
    )
    notice(message)
    return message


def _reaches_the_forecast(table: ForecastTable, totals: TotalRows, windows: _TotalWindows) -> Array:
    """Return whether each series has a row at the times that its total forecasts beyond the data."""
    moments = np.full(len(totals.rows.firsts), _NO_ROW)
    moments[windows.series] = windows.moments
    rows = table.rows
    return (rows.stops > rows.firsts) & (totals.of_row[rows.stops - 1] >= moments[totals.of_series])


def _warn_of_absent_series(table: ForecastTable, steps: Array) -> str:
    """Warn of the series that have rows, but are not added to all ``steps``. Return the warning."""
    has_rows = table.rows.stops > table.rows.firsts
    if not (absent := list(compress(table.rows.names, has_rows & (steps < table.length)))):
        return ""
    series = f"{counted(len(absent), 'series')} with no forecast for them"
    warn(message := f"some or all steps of the totals lack {series}: {listing(absent)}")
    return message


def _without_ended_forecasts(table: ForecastTable, totals: TotalRows, goes_on: Array) -> TotalRows:
    """Return the totals without the empty rows that were added to forecast a series which has ended since."""
    rows, window = table.rows, table.design.window
    ends = rows.stops[~goes_on & (rows.stops > rows.firsts)]
    if not len(ends):
        return totals
    is_absent = np.zeros(len(rows), bool)
    is_absent[ends[:, None] + np.arange(window.steps - window.length, 0)] = True
    return total_rows(table.rows, totals.columns, is_absent)


def _history_stops(table: ForecastTable, totals: TotalRows) -> Array:
    """Return the row at which each total's history stops: the first at which that of any of its series does."""
    stops, goes_on = totals.rows.stops.copy(), table.history_stops < table.rows.stops
    np.minimum.at(stops, totals.of_series[goes_on], totals.of_row[table.history_stops[goes_on]])
    return stops
