"""Charts of predictions: forecasts beside their actual values, errors, confusion matrices and anomalies."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from seqcut.arrays import Array, sample
from seqcut.charts.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SHADE,
    SKY,
    axis_times,
    few_ticks,
    new_figure,
    peaks,
    picture_file,
    save,
    shortened,
    times_of,
)
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import drop
from seqcut.scoring.errors import intervals
from seqcut.scoring.groups import cutoff_times
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.score import HIGHER_IS_BETTER, Scored, score
from seqcut.scoring.table import ForecastTable, converted, in_original_units
from seqcut.scoring.tallies import Scores
from seqcut.scoring.tasks.label_rows import LabelRows
from seqcut.store.output_file import SCORES_PICTURE, fingerprint
from seqcut.time.step import wall_clock

_BASELINE_STYLES = {"seasonal": (ORANGE, "--"), "linear": (GREEN, "-.")}
_MODEL_COLOURS = (BLUE, RED, PURPLE, SKY)
_DRAWN_WINDOWS = 3
_DRAWN_MODELS = 4
_DRAWN_POINTS = 1500
_NUMBERED_CLASSES = 12  # A confusion matrix of more classes shows neither counts nor names.


def score_and_plot(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> Scored:
    """Score the ``given`` predictions and return the result. If ``--plot`` is set, also save a picture of it."""
    if asked.plot is None:
        if asked.force:
            raise UsageError("--force replaces the file of --plot, and there is no --plot", drop("force"))
        return score(datasets, given, asked)
    dataset = fingerprint([opened.manifest for opened in datasets])
    output = picture_file(os.fspath(asked.plot), SCORES_PICTURE, dataset, asked.force)
    scored = score(datasets, given, asked, further=["step"])
    with new_figure() as figure:
        if scored.folds[0].design.predict:
            _draw_forecast_figure(figure, scored)
        else:
            _draw_label_figure(figure, scored)
    save(figure, output)
    return scored


def line_styles(scored: Scored) -> dict[str, dict[str, Any]]:
    """Return matplotlib's line options for each model. Baselines are dashed, so they stand out without colour."""
    styles = {
        name: {"c": _MODEL_COLOURS[place % len(_MODEL_COLOURS)], "ls": "-", "lw": 1.8}
        for place, name in enumerate(scored.given)
    }
    for name in scored.baselines:
        colour, dashes = _BASELINE_STYLES.get(name, (GREY, ":"))
        styles[name] = {"c": colour, "ls": dashes, "lw": 1.3}
    return styles


def models_to_draw(scored: Scored) -> list[str]:
    """Return the first few models that the user gave, or the baselines if the user gave none."""
    return scored.given[:_DRAWN_MODELS] or scored.baselines


def _draw_forecast_figure(figure: Any, scored: Scored) -> None:
    """Draw a few evenly spaced windows of the last fold, and below them the error by forecast step."""
    count = scored.folds[-1].count
    names = list(scored.models)
    positions = np.unique((np.arange(_DRAWN_WINDOWS) * 2 + 1) * count // (2 * _DRAWN_WINDOWS)).tolist()
    keys = "abc"[: len(positions)]
    axes = figure.subplot_mosaic([list(keys), ["e"] * len(keys)])
    for key, position in zip(keys, positions, strict=True):
        axes[key].set_title(draw_forecast(axes[key], scored, names, -1, position, 0))
    lines = draw_errors_by(axes["e"], scored, names, "step", "mae")
    axes["e"].set_title(f"mean absolute error on {scored.asked.scored_rows}")
    figure.legend([axes["a"].lines[0], *lines], ["actual", *names], loc="outside upper center", ncols=8)


def _draw_label_figure(figure: Any, scored: Scored) -> None:
    """Draw a chart for each model: its anomaly scores, or else its confusion matrix."""
    names = models_to_draw(scored)
    across = 1 if scored.found.anomalies else min(len(names), 2)
    panels = figure.subplots(-(-len(names) // across), across, squeeze=False).ravel()
    for axes, name in zip(panels, names, strict=False):
        if scored.found.anomalies:
            draw_anomalies(axes, scored, name)
        elif scored.report[name]["confusion"] is None:
            raise UsageError("there are too many classes to draw a confusion matrix", "drop --plot")
        else:
            draw_confusion(axes, scored.report[name])
        axes.set_title(name)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    if scored.found.anomalies:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)


def draw_forecast(axes: Any, scored: Scored, names: Sequence[str], fold: int, position: int, column: int) -> str:
    """Draw one target of one window with the forecasts of the models ``names``, and return a title for the window.

    The window is number ``position`` of the fold number ``fold``, and ``column`` is the index of the target.
    """
    table = scored.folds[fold]
    window, part = table.design.window, table.windows[slice(position, position + 1)]
    actuals = table.actuals(part)
    inputs, observed = table.inputs(part)
    values = np.full(window.length, np.nan)
    values[window.inputs] = np.where(observed, inputs, np.nan)[0, :, column]
    values[window.forecast] = np.where(actuals.scored, actuals.real, np.nan)[0, :, column]
    times = _times_of_window(table, position)
    shown = slice(max(window.steps - 2 * max(window.horizon, 7), 0), None)
    axes.plot(times[shown], values[shown], ".-", c="black", ms=3, lw=1)
    axes.axvline(times[window.last_input(0)], c=SHADE, zorder=0)
    for name in names:
        model = table.models[name]
        style = line_styles(scored)[name]
        if model.quantiles:
            band = converted(model.quantiles(actuals), model.real, actuals)[0, :, column]
            # If the levels form no central interval, the band runs from the first level to the last.
            for low, high in intervals(model.levels).values() or [(0, -1)]:
                axes.fill_between(
                    times[window.forecast], band[:, low], band[:, high], color=style["c"], alpha=0.15, lw=0
                )
        if model.point:
            predicted = in_original_units(model, actuals)[0, :, column]
            axes.plot(times[window.forecast], predicted, marker="o" if window.horizon == 1 else "", **style)
    axes.set_ylabel(shortened(table.columns[column]))
    few_ticks(axes, table.rows.step)
    return table.title_of(position)


def _times_of_window(table: ForecastTable, position: int) -> Array:
    """Return the time of each row of a window as a value for an axis. Steps that have no row go on from the cutoff."""
    window, part, step = table.design.window, table.windows[slice(position, position + 1)], table.rows.step
    rows = part.rows[0] + np.arange(window.length)
    rows[window.steps :] = -1
    rows[window.forecast] = table.predicted_rows(part)[0]
    cutoff = wall_clock(*table.cutoffs.of(np.full(window.length, position)))
    counted = step.advance(cutoff, np.arange(window.length) - window.last_input(0))
    has_a_row = rows >= table.rows.firsts[part.series[0]]
    return axis_times(np.where(has_a_row, wall_clock(*table.rows.times.of(rows.clip(0))), counted), step)


def draw_errors_by(axes: Any, scored: Scored, names: Sequence[str], key: str, metric: str) -> list[Any]:
    """Draw ``metric`` against the values of ``key``, such as the step, and return the line of each model."""
    step = scored.folds[0].rows.step
    lines = []
    labels = np.array(scored.groupings[key].names[key])
    if key == "cutoff":
        wall = wall_clock(*cutoff_times(scored.folds))
        first_of_each_cutoff = np.unique(np.concatenate(scored.groupings[key].numbers), return_index=True)[1]
        labels = axis_times(wall[first_of_each_cutoff], step)
    elif key == "weekday":
        labels = np.array([day[:3] for day in labels])
    for name in names:
        values = scored.values(name, key, metric)
        kept = peaks(values, _DRAWN_POINTS // 3)
        style = line_styles(scored)[name] | ({"lw": 0.9} if len(kept) > 60 else {"marker": "o", "ms": 2.5})
        lines += axes.plot(labels[kept], values[kept], **style)
    titles = {"step": "steps ahead", "hour": "hour of the cutoff", "weekday": "weekday of the cutoff"}
    axes.set(xlabel=titles.get(key, key), ylabel=_metric_label(scored, metric), ylim=(0, None))
    if key == "cutoff":
        few_ticks(axes, step)
    elif key != "weekday":
        axes.xaxis.get_major_locator().set_params(integer=True)
    return lines


def _metric_label(scored: Scored, metric: str) -> str:
    """Return the label of an axis that shows a score."""
    columns = scored.folds[0].columns
    if metric == "mae" and len(columns) == 1 and not scored.asked.scaled:
        return f"MAE of {shortened(columns[0], 20)}"
    return metric_name(metric)


def metric_name(metric: str) -> str:
    """Return a score's name as it stands in a sentence."""
    return metric if metric == "accuracy" else metric.upper().replace("_", "-")


def draw_differences(axes: Any, scored: Scored, other: str, metric: str) -> None:
    """Draw how much each model's score differs from that of the model ``other``, with an interval."""
    by_model = {name: scored.differences(name, other)[metric] for name in scored.models if name != other}
    by_model = {name: entry for name, entry in by_model.items() if entry["difference"] is not None}
    for place, (name, entry) in enumerate(by_model.items()):
        half_width = None if entry["low"] is None else entry["high"] - entry["difference"]
        axes.errorbar(entry["difference"], place, xerr=half_width, fmt="o", c=line_styles(scored)[name]["c"], capsize=3)
    axes.axvline(0, c="black", lw=1)
    axes.set_yticks(range(len(by_model)), [shortened(name, 11) for name in by_model])
    better = "right" if metric in HIGHER_IS_BETTER else "left"
    axes.set(
        ylim=(-0.6, len(by_model) - 0.4),
        xlabel=f"{metric_name(metric)} less that of {shortened(other, 14)}; {better} is better",
    )


def draw_confusion(axes: Any, scores: Scores) -> None:
    """Draw a confusion matrix. Darker cells hold a larger share of their row."""
    counts = np.array(scores["confusion"])
    classes = [shortened(name, 10) for name in scores["classes"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set(xlabel="predicted", ylabel="actual")
    if len(classes) <= _NUMBERED_CLASSES:
        axes.set_xticks(range(len(classes)), classes, rotation=0 if len(classes) < 6 else 30)
        axes.set_yticks(range(len(classes)), classes)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)


def draw_anomalies(axes: Any, scored: Scored, name: str) -> None:
    """Draw a model's anomaly score for every scored row, and shade the rows that are labelled as anomalies."""
    assert scored.found.anomalies
    anomalous, scores_by_model = scored.found.anomalies
    step = scored.folds[0].rows.step
    tasks = [cast(LabelRows, fold.task) for fold in scored.folds]
    times = np.concatenate([times_of(task.opened, task.covered.rows) for task in tasks])
    if (times[1:] < times[:-1]).any():  # Several series lie one after the other.
        times = np.arange(len(times))
        axes.set_xlabel("scored row")
    else:
        few_ticks(axes, step)
    # Each point shows the highest score in a stretch of rows, so that no peak is lost.
    firsts = sample(len(anomalous), _DRAWN_POINTS)
    marked = np.logical_or.reduceat(anomalous, firsts)
    axes.plot(times[firsts], np.maximum.reduceat(scores_by_model[name], firsts), c=BLUE, lw=0.7, label="score")
    shading = {"transform": axes.get_xaxis_transform(), "color": RED, "alpha": 0.3, "label": "anomaly"}
    axes.fill_between(times[firsts], 0, 1, where=marked, **shading)
    if scored.asked.threshold is not None:
        axes.axhline(float(scored.asked.threshold), c="black", ls="--", lw=0.8, label="threshold")
    axes.set_ylabel("score")
