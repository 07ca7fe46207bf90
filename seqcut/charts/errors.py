"""Charts of scores: by step, hour, weekday, fold and period, and the differences between models."""

from collections.abc import Mapping, Sequence

import numpy as np

from seqcut.arrays import sample
from seqcut.charts.lines import Line, lines_data, lines_over_time, rounded, rule_at
from seqcut.charts.look import (
    BLACK,
    DOT,
    NUMBER,
    Chart,
    Spec,
    colour_by,
    line_layers,
    name_of,
    plain,
    tip,
    value_axis,
    wrapped,
)
from seqcut.charts.models import metric_name, styles_of
from seqcut.charts.window_values import SeriesWindows
from seqcut.scoring.groups import PERIOD
from seqcut.scoring.score import Scored
from seqcut.scoring.tallies import Scores

_AXIS_TITLES = {"hour": "hour of the last input", "weekday": "weekday of the last input", "fold": "fold"}
_NAME_LETTERS = 20
_MOST_TICKS = 12
_SCATTERED_WINDOWS = 1500


def scores_by(title: str, scored: Scored, models: Sequence[str], key: str, metric: str) -> Chart:
    """Return the chart of some models' ``metric`` for each value of a ``key``. Later models are drawn on top."""
    table, labels = scored.folds[0], scored.groupings[key].names[key]
    all_styles = styles_of(scored.models)
    styles, values = [all_styles[model] for model in models], [scored.values(model, key, metric) for model in models]
    word, _, percent = metric.partition("_")
    promised = float(percent) / 100 if word == "coverage" and percent else None
    name = "coverage" if promised else metric_name(metric)
    if key == PERIOD:
        spec = lines_over_time(table.rows.step, styles, title=name, from_zero=True, is_dense=False, threshold=promised)
        lines = [Line(number, np.array(labels), own) for number, own in enumerate(values)]
        return Chart(title, spec, lines_data(table.rows.step, lines))
    axis_title = _AXIS_TITLES.get(key, "steps ahead" if table.design.predict else "row of the window")
    across: Spec = {
        "field": "key",
        "type": "quantitative",
        "title": axis_title,
        "scale": {"zero": False, "nice": False},
    }
    across["axis"] = {"values": list(labels[:: -(-len(labels) // _MOST_TICKS)]), "format": "d"}
    if key == "weekday":
        across = {"field": "key", "type": "ordinal", "title": axis_title, "sort": None, "axis": {"labelAngle": 0}}
        labels = [day[:3].capitalize() for day in labels]
    data = [
        {"line": number, "key": label, "value": value}
        for number, own in enumerate(values)
        for label, value in zip(labels, rounded(own), strict=True)
    ]
    drawn = {
        "encoding": {"x": across, "y": value_axis(title=name, from_zero=True)},
        "layer": line_layers(
            styles, [{"field": "key", "title": axis_title}, tip("value", name)], dots=len(labels) <= 60
        ),
    }
    return Chart(title, {"height": 170, "layer": [drawn, rule_at(promised)] if promised else [drawn]}, data)


def differences(title: str, scored: Scored, by_model: Mapping[str, Scores], metric: str) -> Chart:
    """Return the chart of how much each model's ``metric`` differs from that of some other, with any interval."""
    all_styles = styles_of(scored.models)
    styles = [all_styles[name] for name in by_model]
    labels = [wrapped(style.name, _NAME_LETTERS) for style in styles]
    data = [
        {"line": number, "name": plain(style.name)} | {end: entry[end] for end in ("difference", "low", "high")}
        for number, (style, entry) in enumerate(zip(styles, by_model.values(), strict=True))
    ]
    across = {"type": "quantitative", "title": f"difference in {metric_name(metric)}", "axis": {"tickCount": 5}}
    of_models = {
        "y": {"field": "line", "type": "ordinal", "title": None, "axis": {"labelExpr": name_of("value", labels)}},
        "color": colour_by("line", styles),
        "tooltip": [
            {"field": "name", "title": "model"},
            *(tip(end, spelling=",.4~r") for end in ("difference", "low", "high")),
        ],
    }
    layers = [
        {"mark": {"type": "rule", "color": BLACK}, "encoding": {"x": {"datum": 0}}},
        {
            "mark": {"type": "rule", "strokeWidth": 2.5},
            "encoding": of_models | {"x": across | {"field": "low"}, "x2": {"field": "high"}},
        },
        {"mark": DOT | {"size": 70, "opacity": 1}, "encoding": of_models | {"x": across | {"field": "difference"}}},
    ]
    return Chart(title, {"height": len(styles) * (14 + 14 * max(map(len, labels))), "layer": layers}, data)


def predicted_and_actual(scored: Scored, model: str, column: int) -> Chart:
    """Return the chart of a model's predictions of one number against its actual values, for a sample of windows."""
    windows = SeriesWindows(scored.folds)
    values = windows.values(sample(len(windows.series), _SCATTERED_WINDOWS), [model], [column])
    actual, predicted = rounded(values.actual.ravel()), rounded(values.points[model].ravel())
    data = [{"actual": one, "predicted": other} for one, other in zip(actual, predicted, strict=True)]
    across = {"field": "actual", "type": "quantitative", "scale": {"zero": False}, "axis": {"tickCount": 5}}
    dots = {"type": "circle", "size": 25, "opacity": 0.5, "color": styles_of(scored.models)[model].colour}
    tips = [tip("actual", spelling=NUMBER), tip("predicted")]
    layers = [
        {
            "mark": {"type": "line", "color": BLACK, "strokeWidth": 1},
            "encoding": {"x": across, "y": value_axis("actual", "predicted")},
        },
        {"mark": dots, "encoding": {"x": across, "y": value_axis("predicted", "predicted"), "tooltip": tips}},
    ]
    title = f"{scored.folds[0].columns[column]} as {model} predicts it"
    return Chart(title, {"height": 250, "layer": layers}, data)
