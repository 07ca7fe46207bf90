"""``score --plot``: a picture for forecasts, one for classes, and one for anomalies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.messages.errors import UsageError
from seqcut.scoring.pictures import saved_figure
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.quantities import converted
from seqcut.scoring.tasks.task import Model, Scores, Tally, Task
from seqcut.scoring.windows import Part
from seqcut.time.step import time_text

_SIMPLE = {"repeat": "#b0b0b0", "seasonal": "#e39a2d", "linear": "#519e3e"}
_MODELS = ("#d1495b", "#3b75af", "#8d69b8", "#84584e", "#17becf")
_DRAWN_WINDOWS, _DRAWN_MODELS, _DRAWN_POINTS, _NUMBERED_CLASSES = 3, 4, 4000, 20


def forecasts(task: Task, models: dict[str, Model], tallies: Mapping[str, Tally], asked: ScoreOptions) -> None:
    """Save a few forecasts of the first target over its actual values, and the error by step."""
    own = [name for name in models if name not in _SIMPLE]
    styles: dict[str, dict[str, Any]] = {
        name: {"c": colour, "lw": 1.2, "ls": "--", "zorder": 3} for name, colour in _SIMPLE.items()
    }
    styles |= {name: {"c": _MODELS[place % len(_MODELS)], "lw": 1.8} for place, name in enumerate(own)}
    styles = {name: style | {"marker": "o" if task.length == 1 else ""} for name, style in styles.items()}
    ahead = np.arange(task.span.start, task.span.stop) - task.options.window.last_input(0)
    positions = np.unique((np.arange(_DRAWN_WINDOWS) * 2 + 1) * task.windows.count // (2 * _DRAWN_WINDOWS))
    with saved_figure(asked.plot or "") as figure:
        keys = "abc"[: len(positions)]
        axes = figure.subplot_mosaic([list(keys), ["e"] * len(keys)])
        for key, position in zip(keys, positions.tolist(), strict=True):
            actual = _one_forecast(axes[key], task, position, ahead, models, styles)
        axes["a"].set_ylabel(task.columns[0])
        lines = []
        for name, tally in tallies.items():
            errors = np.array([scores["mae"] for scores in tally.within("step").values()], float)
            lines += axes["e"].plot(ahead, errors, **styles[name])
        axes["e"].set(xlabel="rows ahead", ylim=(0, None))
        axes["e"].set_title(f"mean absolute error on {asked.split}", loc="left")
        axes["e"].xaxis.get_major_locator().set_params(integer=True)
        figure.legend([actual, *lines], ["actual", *tallies], loc="outside upper center", ncols=8, frameon=False)


def _one_forecast(
    axes: Any, task: Task, position: int, ahead: Array, models: dict[str, Model], styles: dict[str, dict[str, Any]]
) -> Any:
    """Draw one window, and return the line of its actual values."""
    windows, place = task.windows, slice(position, position + 1)
    actuals = task.actuals(Part(place, windows.whole.rows[place], windows.whole.series[place]))
    assert actuals.shown

    def first_target(values: Array, real: bool = False) -> Array:
        return converted(values, real, actuals, scaled=False)[0, 0]

    inputs = first_target(actuals.shown().swapaxes(1, 2))[-3 * max(len(ahead), 8) :]
    outputs = np.where(actuals.scored[0, :, 0], first_target(actuals.values), np.nan)
    rows = np.arange(1 - len(inputs), ahead[-1] + 1)
    values = np.concatenate([inputs, np.full(task.options.lead, np.nan), outputs])
    (actual,) = axes.plot(rows, values, ".-", c="black", ms=3, lw=1)
    axes.axvline(0.5, c="#d9d9d9", zorder=0)
    for name, model in models.items():
        if model.quantiles:
            band = first_target(model.quantiles(actuals), model.real)
            axes.fill_between(ahead, band[:, 0], band[:, -1], color=styles[name]["c"], alpha=0.2, lw=0)
        if model.point:
            axes.plot(
                ahead, np.broadcast_to(first_target(model.point(actuals), model.real), ahead.shape), **styles[name]
            )
    cutoff = task.options.window.last_input(actuals.part.rows)
    time = time_text(windows.rows["time"][cutoff], windows.rows.offsets(cutoff), task.opened.step)[0]
    if windows.names:
        series = f"{windows.names[actuals.part.series[0]][:24]}, "
    else:
        series = ""
    axes.set_title(f"{series}after {time}", loc="left")
    axes.set_xlabel("rows ahead")
    return actual


def _worth_drawing(models: Mapping[str, Any]) -> list[str]:
    """Return the first few models. The baseline is drawn only where it is alone."""
    return [name for name in models if name != "majority"][:_DRAWN_MODELS] or list(models)


def confusions(scores: dict[str, Scores], path: str) -> None:
    """Save the confusion matrix of each model. A cell is the darker, the larger its share of its row."""
    names = _worth_drawing(scores)
    if any(scores[name]["confusion"] is None for name in names):
        raise UsageError("there are too many classes to draw a confusion matrix", "drop --plot")
    with saved_figure(path) as figure:
        panels = figure.subplots(-(-len(names) // 2), min(len(names), 2), squeeze=False).ravel()
        for axes, name in zip(panels, names, strict=False):
            counts, classes = np.array(scores[name]["confusion"]), list(map(str, scores[name]["classes"]))
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            axes.set(xlabel="predicted", ylabel="actual")
            axes.set_title(f"{name}: accuracy {scores[name]['accuracy']:.3f}", loc="left")
            if len(classes) <= _NUMBERED_CLASSES:
                axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right")
                axes.set_yticks(range(len(classes)), classes)
                for (row, column), count in np.ndenumerate(counts):
                    colour = "white" if shares[row, column] > 0.5 else "black"
                    axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        for axes in panels[len(names) :]:
            axes.set_axis_off()


def anomalies(anomalous: Array, scores: Arrays, threshold: float | None, path: str) -> None:
    """Save each model's number for every scored row, over the rows that are labelled as anomalies."""
    names = _worth_drawing(scores)
    # Each point stands for a stretch of rows, by their highest number, so that no peak is lost.
    firsts = np.unique(np.linspace(0, len(anomalous) - 1, _DRAWN_POINTS).astype(int))
    marked = np.logical_or.reduceat(anomalous, firsts)
    edges = np.append(firsts, len(anomalous))[np.append(np.flatnonzero(changes(marked)), len(firsts))]
    spans = np.stack([edges[:-1], np.diff(edges)], axis=1)[int(not marked[0]) :: 2]
    with saved_figure(path) as figure:
        for axes, name in zip(figure.subplots(len(names), squeeze=False, sharex=True)[:, 0], names, strict=True):
            axes.plot(firsts, np.maximum.reduceat(scores[name], firsts), c=_MODELS[1], lw=0.7, label="score")
            axes.broken_barh(
                spans, (0, 1), transform=axes.get_xaxis_transform(), color=_MODELS[0], alpha=0.3, label="anomaly"
            )
            if threshold is not None:
                axes.axhline(threshold, c="black", ls="--", lw=0.8, label="threshold")
            axes.set_title(name, loc="left")
        axes.set_xlabel("scored row")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
