"""The part of the report for forecasts that have no actual values yet: what comes next?"""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.window_values import SeriesWindows, WindowValues
from seqcut.messages.wording import counted
from seqcut.report import glossary
from seqcut.report.comparison import counts_of_logs
from seqcut.report.drawn_series import MOST_COLUMNS, asked_series, drawn_forecasts
from seqcut.report.parts import LISTED_LINES, Explorer, Grid, Section, Topic, in_prose
from seqcut.report.verdict import what_is_summed, what_totals_omit
from seqcut.scoring.table import ForecastTable
from seqcut.scoring.tables import figure
from seqcut.time.step import time_text


def about_coming_rows(tables: Sequence[ForecastTable], asked_names: Sequence[str]) -> Topic:
    """Return what the page says of the forecasts of the given models, or else of the baselines."""
    table, windows = tables[0], SeriesWindows(tables)
    models = [name for name, model in table.models.items() if not model.is_baseline] or list(table.models)
    columns = list(range(len(table.columns)))
    latest = windows.values(windows.latest, models, columns[:MOST_COLUMNS])
    means = _means(table, latest)
    sizes = np.nan_to_num(np.abs(next(iter(means.values()), np.zeros(len(windows.names)))))
    largest_first = np.lexsort([-sizes, _begins_early(latest)])
    asked = asked_series(asked_names, windows.names, _without_forecast(windows))
    drawn = drawn_forecasts(windows, models[::-1], columns, asked, {"the largest": largest_first})
    row_of = np.argsort(largest_first).tolist()
    drawings = {row_of[number]: drawing for number, drawing in drawn.drawings.items()}
    if len(windows.names) > 1:
        cells = [time_text(latest.wall[largest_first, 0], None, table.rows.step).tolist()]
        cells += [_figures(own[largest_first]) for own in means.values()]
        lines = zip(np.array(windows.names, object)[largest_first].tolist(), *cells, strict=True)
        what = (
            "latest forecast, summed over all steps"
            if table.is_cumulative
            else "mean over the steps of its latest forecast"
        )
        texts = [f"The table gives each {windows.noun}'s {what}.".replace("series's", "series'"), *drawn.texts]
        grid = Grid([[windows.noun, "forecast from", *means], *lines], names=2)
        sections = [Section("What comes next?", texts, explorer=Explorer(grid, drawings))]
    else:
        sections = [
            Section("What comes next?", drawn.texts, explorer=Explorer(None, drawings)),
            _steps_section(windows, latest),
        ]
    return Topic(_answer(windows, latest, models) + counts_of_logs(table), sections, glossary.of_task(table))


def _begins_early(latest: WindowValues) -> Array:
    """Return which series' forecasts begin before the latest that any has, as that of a closed shop does."""
    return latest.wall[:, 0] < latest.wall[:, 0].max()


def _without_forecast(windows: SeriesWindows) -> list[str]:
    """Return the series that have rows, and no forecast."""
    rows = windows.tables[0].rows
    return sorted(
        {name for name, count in zip(rows.names, rows.stops - rows.firsts, strict=False) if count} - set(windows.names)
    )


def _figures(values: Array) -> list[str]:
    return [figure(None if np.isnan(value) else value) for value in values.tolist()]


def _header(table: ForecastTable, column: int, model: str) -> str:
    return f"{table.columns[column]} by {model}"


def _means(table: ForecastTable, latest: WindowValues) -> dict[str, Array]:
    """Return, for each model and target, one figure for each series: the mean forecast, or the last sum."""
    means: dict[str, Array] = {}
    for model, values in latest.points.items():
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        by_series = (
            values[:, -1] if table.is_cumulative else np.nansum(values, axis=1) / np.where(counts, counts, np.nan)
        )
        mean = "" if table.is_cumulative or table.length == 1 else "mean "
        means |= {mean + _header(table, column, model): own for column, own in enumerate(by_series.T)}
    return means


def _answer(windows: SeriesWindows, latest: WindowValues, models: Sequence[str]) -> list[str]:
    """Return sentences on what is forecast, and for when."""
    table = windows.tables[0]
    is_early = _begins_early(latest)
    first, last = time_text(np.array([latest.wall[~is_early].min(), latest.wall.max()]), None, table.rows.step)
    when = f"for {first}" if first == last else f"from {first} to {last}"
    of_series = f" in {counted(int(np.count_nonzero(~is_early)), windows.noun)}" if len(windows.names) > 1 else ""
    verb = "forecasts" if len(models) == 1 else "forecast"
    sentences = [f"{in_prose(models)} {verb} {in_prose(table.columns, 4)}{of_series} {when}."]
    if sums := what_is_summed(table):
        sentences.append(f"The figures are {sums}.")
    if early := [windows.names[number] for number in np.flatnonzero(is_early).tolist()]:
        sentences.append(
            f"The forecast begins before {first} for {counted(len(early), windows.noun)} "
            f"whose data stops sooner: {in_prose(early)}."
        )
    if lacking := _without_forecast(windows):
        sentences.append(f"There is no forecast for {in_prose(lacking)}.")
    unscored = "No actual value is known for any of these forecasts, so nothing is scored."
    return [*sentences, *what_totals_omit(windows.tables), unscored]


def _steps_section(windows: SeriesWindows, latest: WindowValues) -> Section:
    """Return the section with the latest forecast of the only series, step by step."""
    table = windows.tables[0]
    columns = {}
    for column in range(latest.actual.shape[2]):
        for model in dict.fromkeys([*latest.points, *latest.quantiles]):
            if model in latest.points:
                columns[_header(table, column, model)] = _figures(latest.points[model][0, :, column])
            for band, ends in windows.bands_of(model).items():
                low, high = (_figures(latest.quantiles[model][0, :, column, end]) for end in ends)
                columns[f"{_header(table, column, model)}, {band}"] = list(map("{} to {}".format, low, high))
    lines = list(zip(time_text(latest.wall[0], None, table.rows.step).tolist(), *columns.values(), strict=True))
    texts = [f"These are the first {LISTED_LINES} of {len(lines):,} steps."] if len(lines) > LISTED_LINES else []
    return Section(
        "What is the forecast for each step?", texts, grids=[Grid([["time", *columns], *lines[:LISTED_LINES]])]
    )
