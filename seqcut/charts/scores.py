"""Charts of predictions: forecasts beside their actual values, errors, confusion matrices and anomalies."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from seqcut.arrays import sample
from seqcut.charts.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SHADE,
    SKY,
    few_ticks,
    new_figure,
    on_the_axis,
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
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.label_rows import LabelRows
from seqcut.scoring.tasks.quantities import converted, in_original_units
from seqcut.scoring.tasks.task import Scores
from seqcut.scoring.windows import Part
from seqcut.store.output_file import SCORES_PICTURE, fingerprint
from seqcut.time.step import wall_clock

_BASELINES = {"seasonal": (ORANGE, "--"), "linear": (GREEN, "-.")}
_MODELS = (BLUE, RED, PURPLE, SKY)
_DRAWN_WINDOWS, _DRAWN_MODELS, _DRAWN_POINTS, _NUMBERED_CLASSES = 3, 4, 1500, 12


def scored_and_drawn(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> Scored:
    """Return what ``score`` finds, after saving any picture that ``--plot`` asks for."""
    if asked.plot is None:
        if asked.force:
            raise UsageError("--force replaces the file of --plot, and there is no --plot", drop("force"))
        return score(datasets, given, asked)
    dataset = fingerprint([opened.manifest for opened in datasets])
    output = picture_file(os.fspath(asked.plot), SCORES_PICTURE, dataset, asked.force)
    scored = score(datasets, given, asked, further=["step"])
    with new_figure() as figure:
        if isinstance(scored.folds[0], Forecast):
            _forecasts(figure, scored)
        else:
            _labels(figure, scored)
    save(figure, output)
    return scored


def styles(scored: Scored) -> dict[str, dict[str, Any]]:
    """Return how each model's line is drawn. Baselines are dashed, so that they stand apart without colour too."""
    own = [name for name in scored.models if name not in scored.baselines]
    found = {name: {"c": _MODELS[place % len(_MODELS)], "ls": "-", "lw": 1.8} for place, name in enumerate(own)}
    for name in scored.baselines:
        colour, dashes = _BASELINES.get(name, (GREY, ":"))
        found[name] = {"c": colour, "ls": dashes, "lw": 1.3}
    return found


def worth_drawing(scored: Scored) -> list[str]:
    """Return the first few models that were given, or else the baselines."""
    return [name for name in scored.models if name not in scored.baselines][:_DRAWN_MODELS] or scored.baselines


def _forecasts(figure: Any, scored: Scored) -> None:
    count, names = scored.folds[-1].windows.count, list(scored.models)
    positions = np.unique((np.arange(_DRAWN_WINDOWS) * 2 + 1) * count // (2 * _DRAWN_WINDOWS)).tolist()
    keys = "abc"[: len(positions)]
    axes = figure.subplot_mosaic([list(keys), ["e"] * len(keys)])
    for key, position in zip(keys, positions, strict=True):
        axes[key].set_title(forecast(axes[key], scored, names, -1, position, 0))
    lines = errors_by(axes["e"], scored, names, "step", "mae")
    axes["e"].set_title(f"mean absolute error on {scored.asked.split}")
    figure.legend([axes["a"].lines[0], *lines], ["actual", *names], loc="outside upper center", ncols=8)


def _labels(figure: Any, scored: Scored) -> None:
    names = worth_drawing(scored)
    across = 1 if scored.found.anomalies else min(len(names), 2)
    panels = figure.subplots(-(-len(names) // across), across, squeeze=False).ravel()
    for axes, name in zip(panels, names, strict=False):
        if scored.found.anomalies:
            anomalies(axes, scored, name)
        elif scored.report[name]["confusion"] is None:
            raise UsageError("there are too many classes to draw a confusion matrix", "drop --plot")
        else:
            confusion(axes, scored.report[name])
        axes.set_title(name)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    if scored.found.anomalies:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)


def forecast(axes: Any, scored: Scored, names: Sequence[str], fold: int, position: int, column: int) -> str:
    """Draw one target of one window with some models' forecasts, and return words that name the window."""
    task, place = scored.folds[fold], slice(position, position + 1)
    assert isinstance(task, Forecast)
    windows, window = task.windows, task.design.window
    actuals = task.actuals(Part(place, windows.whole.rows[place], windows.whole.series[place]))
    inputs, observed = task.inputs(actuals.part)
    values = np.full(window.length, np.nan)
    values[window.inputs] = np.where(observed, inputs, np.nan)[0, :, column]
    values[window.forecast] = np.where(actuals.scored, actuals.real, np.nan)[0, :, column]
    rows = np.maximum(actuals.part.rows + np.arange(window.length), windows.cutter.layout.run_start(actuals.part.rows))
    times, shown = times_of(task.opened, rows), slice(max(window.steps - 2 * max(window.horizon, 7), 0), None)
    axes.plot(times[shown], values[shown], ".-", c="black", ms=3, lw=1)
    axes.axvline(times[window.last_input(0)], c=SHADE, zorder=0)
    for name in names:
        model, style = scored.models[name][fold], styles(scored)[name]
        if model.quantiles:
            band = converted(model.quantiles(actuals), model.real, actuals, scaled=False)[0, column]
            for low, high in intervals(model.levels).values() or [(0, -1)]:
                axes.fill_between(
                    times[window.forecast], band[:, low], band[:, high], color=style["c"], alpha=0.15, lw=0
                )
        if model.point:
            predicted = in_original_units(model, actuals)[0, :, column]
            axes.plot(times[window.forecast], predicted, marker="o" if window.horizon == 1 else "", **style)
    axes.set_ylabel(shortened(task.columns[column]))
    few_ticks(axes, task.opened.step)
    return windows.id_of(position)


def errors_by(axes: Any, scored: Scored, names: Sequence[str], key: str, metric: str) -> list[Any]:
    """Draw a score of some models over the lines of a grouping, and return what was drawn for each."""
    task, drawn = scored.folds[0], []
    labels = np.array(scored.groupings[key].names[key])
    if key == "cutoff":
        wall = wall_clock(*cutoff_times([fold.windows for fold in scored.folds]))
        labels = on_the_axis(
            wall[np.unique(np.concatenate(scored.groupings[key].numbers), return_index=True)[1]], task.opened.step
        )
    elif key == "weekday":
        labels = np.array([day[:3] for day in labels])
    for name in names:
        values = scored.values(name, key, metric)
        kept = peaks(values, _DRAWN_POINTS // 3)
        style = styles(scored)[name] | ({"lw": 0.9} if len(kept) > 60 else {"marker": "o", "ms": 2.5})
        drawn += axes.plot(labels[kept], values[kept], **style)
    titles = {"step": "steps ahead", "hour": "hour of the cutoff", "weekday": "weekday of the cutoff"}
    axes.set(xlabel=titles.get(key, key), ylabel=unit_of(scored, metric), ylim=(0, None))
    if key == "cutoff":
        few_ticks(axes, task.opened.step)
    elif key != "weekday":
        axes.xaxis.get_major_locator().set_params(integer=True)
    return drawn


def unit_of(scored: Scored, metric: str) -> str:
    """Return the label of an axis that shows a score."""
    columns = scored.folds[0].columns
    if metric == "mae" and len(columns) == 1 and not scored.asked.scaled:
        return f"MAE of {shortened(columns[0], 20)}"
    return metric_name(metric)


def metric_name(metric: str) -> str:
    """Return a score's name as it stands in a sentence."""
    return metric if metric == "accuracy" else metric.upper().replace("_", "-")


def differences(axes: Any, scored: Scored, other: str, metric: str) -> None:
    """Draw by how much each model's score differs from the ``other``'s, with its interval."""
    found = {name: scored.differences(name, other)[metric] for name in scored.models if name != other}
    found = {name: own for name, own in found.items() if own["difference"] is not None}
    for place, (name, own) in enumerate(found.items()):
        half = None if own["low"] is None else own["high"] - own["difference"]
        axes.errorbar(own["difference"], place, xerr=half, fmt="o", c=styles(scored)[name]["c"], capsize=3)
    axes.axvline(0, c="black", lw=1)
    axes.set_yticks(range(len(found)), [shortened(name, 11) for name in found])
    better = "right" if metric in HIGHER_IS_BETTER else "left"
    axes.set(
        ylim=(-0.6, len(found) - 0.4),
        xlabel=f"{metric_name(metric)} less that of {shortened(other, 14)}; {better} is better",
    )


def confusion(axes: Any, scores: Scores) -> None:
    """Draw a confusion matrix. A cell is the darker, the larger its share of its row."""
    counts, classes = np.array(scores["confusion"]), [shortened(name, 10) for name in scores["classes"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set(xlabel="predicted", ylabel="actual")
    if len(classes) <= _NUMBERED_CLASSES:
        axes.set_xticks(range(len(classes)), classes, rotation=0 if len(classes) < 6 else 30)
        axes.set_yticks(range(len(classes)), classes)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)


def anomalies(axes: Any, scored: Scored, name: str) -> None:
    """Draw a model's number for every scored row, over the rows that are labelled as anomalies."""
    assert scored.found.anomalies
    (anomalous, numbers), step = scored.found.anomalies, scored.folds[0].opened.step
    times = np.concatenate([times_of(fold.opened, cast(LabelRows, fold).covered.rows) for fold in scored.folds])
    if (times[1:] < times[:-1]).any():  # Several series lie one after the other.
        times = np.arange(len(times))
        axes.set_xlabel("scored row")
    else:
        few_ticks(axes, step)
    # Each point stands for a stretch of rows, by their highest number, so that no peak is lost.
    firsts = sample(len(anomalous), _DRAWN_POINTS)
    marked = np.logical_or.reduceat(anomalous, firsts)
    axes.plot(times[firsts], np.maximum.reduceat(numbers[name], firsts), c=BLUE, lw=0.7, label="score")
    shading = {"transform": axes.get_xaxis_transform(), "color": RED, "alpha": 0.3, "label": "anomaly"}
    axes.fill_between(times[firsts], 0, 1, where=marked, **shading)
    if scored.asked.threshold is not None:
        axes.axhline(float(scored.asked.threshold), c="black", ls="--", lw=0.8, label="threshold")
    axes.set_ylabel("score")
