"""``score --plot``: the picture of some forecasts, classes or anomalies."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.charts.classes import AnomalyCharts, confusion
from seqcut.charts.errors import scores_by
from seqcut.charts.forecasts import ForecastCharts
from seqcut.charts.look import Chart
from seqcut.charts.picture import Picture, picture_file
from seqcut.charts.window_values import SeriesWindows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.score import Scored, is_yet_to_come, score, unscored_tables
from seqcut.scoring.table import ForecastTable
from seqcut.store.output_file import SCORES_PICTURE, fingerprint

_DRAWN_WINDOWS = 3
_DRAWN_MODELS = 4


def score_and_plot(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> Scored | None:
    """Score the ``given`` predictions and return the result. If ``--plot`` is set, also save a picture of it.

    Forecasts of rows that are yet to come have a picture, but no scores. Then None is returned.
    """
    if asked.plot is None:
        if asked.force:
            raise UsageError("--force replaces the file of --plot, and there is no --plot", drop("force"))
        return score(datasets, given, asked)
    path, dataset = os.fspath(asked.plot), fingerprint([opened.manifest for opened in datasets])
    picture_file(path, SCORES_PICTURE, dataset, asked.force)
    if is_yet_to_come(datasets, asked):
        scored, tables = None, unscored_tables(datasets, given, asked)
        rows = [[chart] for chart in _some_windows(tables)]
        notice(f"{datasets[0].folder.name} has no actual values yet, so its forecasts are drawn but not scored")
    else:
        scored = score(datasets, given, asked, further=["step", "series"])
        rows = _of_forecasts(scored) if scored.folds[0].design.predict else _of_labels(scored)
    Picture(rows, SCORES_PICTURE, dataset).save(path, asked.force)
    return scored


def _some_windows(tables: Sequence[ForecastTable]) -> list[Chart]:
    """Return the close views of a few evenly spaced windows, for the first target."""
    windows = SeriesWindows(tables)
    count = len(windows.series)
    chosen = np.unique((np.arange(_DRAWN_WINDOWS) * 2 + 1) * count // (2 * _DRAWN_WINDOWS))
    drawings = ForecastCharts(windows, list(tables[0].models), [0]).drawings(list(chosen[:, None]))
    return [each.charts[0]._replace(title=f"{each.charts[0].title} after {each.windows[0]}") for each in drawings]


def _of_forecasts(scored: Scored) -> list[list[Chart]]:
    """Return a few windows, and below them the error by forecast step."""
    title = f"Mean absolute error on {scored.asked.scored_rows}"
    if (columns := len(scored.folds[0].columns)) > 1:
        title += f", pooled over {columns:,} columns"
    by_step = scores_by(title, scored, list(scored.models), "step", "mae")
    return [_some_windows(scored.folds), [by_step]]


def _of_labels(scored: Scored) -> list[list[Chart]]:
    """Return a chart for each model: its anomaly scores in the series with the most faults, or its confusion matrix."""
    models = scored.given[:_DRAWN_MODELS] or scored.baselines
    if scored.found.anomalies:
        charts = AnomalyCharts(scored, models)
        faults = np.bincount(charts.series, scored.found.anomalies[0] + 1e-9)  # Without any, the longest is drawn.
        return [[chart] for chart in charts.of_series(int(faults.argmax()))]
    if any(scored.report[name]["confusion"] is None for name in models):
        raise UsageError("there are too many classes to draw a confusion matrix", "drop --plot")
    matrices = [confusion(name, scored) for name in models]
    return [matrices[first : first + 2] for first in range(0, len(matrices), 2)]
