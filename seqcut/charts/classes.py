"""Charts of predicted classes and anomalies."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import cast

import numpy as np

from seqcut.arrays import Array, sample
from seqcut.charts.lines import Line, Spans, lines_data, lines_over_time, peaks, rounded, stretches
from seqcut.charts.look import BLACK, RED, Chart, Style, line_layers, name_of, plain, tip, value_axis, wrapped
from seqcut.charts.models import styles_of
from seqcut.scoring.cases import Cases, alarm_counts
from seqcut.scoring.score import Scored
from seqcut.scoring.tasks.label_rows import LabelRows, threshold_of_rows
from seqcut.time.step import wall_clock

DRAWN_SCORES = 1500  # A series' anomaly scores are thinned to so many.
_MOST_CLASSES = 20
_CURVE_POINTS = 200


def confusion(model: str, scored: Scored) -> Chart:
    """Return a model's confusion matrix. Of many classes, it has those that take part in the most mistakes."""
    counts, classes = np.array(scored.report[model]["confusion"]), scored.report[model]["classes"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES]).tolist()
    title = (
        model if len(kept) == len(classes) else f"{model}: the {len(kept)} most confused of {len(classes):,} classes"
    )
    names = [plain(classes[number]) for number in kept]
    data = [
        {"row": row, "column": column, "actual": names[row], "predicted": names[column]}
        | {"count": int(counts[actual, predicted]), "share": round(float(shares[actual, predicted]), 4)}
        for row, actual in enumerate(kept)
        for column, predicted in enumerate(kept)
    ]
    row_labels, lie_flat = [wrapped(name, 18) for name in names], len(kept) * max(map(len, names)) <= 20
    column_labels = [_on_one_line(name) for name in names]
    column_axis = {
        "labelExpr": name_of("value", column_labels),
        "labelAngle": 0 if lie_flat else -90,
        "labelOverlap": False,
    }
    encoding = {
        "x": {"field": "column", "type": "ordinal", "title": "predicted", "axis": column_axis},
        "y": {
            "field": "row",
            "type": "ordinal",
            "title": "actual",
            "axis": {"labelExpr": name_of("value", row_labels)},
        },
        "tooltip": [
            {"field": "actual"},
            {"field": "predicted"},
            tip("count"),
            tip("share", "share of the actual class", ".1%"),
        ],
    }
    shade = {"field": "share", "type": "quantitative", "scale": {"domain": [0, 1], "range": ["#f7fbff", "#08519c"]}}
    widest_count = 7 * len(f"{counts.max():,}") + 2  # in pixels
    layers = [
        {"mark": {"type": "rect", "stroke": "white"}, "encoding": {"fill": shade | {"legend": None}}},
        {
            "transform": [{"filter": f"datum.count > 0 && (room - 170) / {len(kept)} >= {widest_count}"}],
            "mark": {"type": "text", "fontSize": 12, "color": {"expr": f"datum.share > 0.5 ? 'white' : '{BLACK}'"}},
            "encoding": {"text": {"field": "count", "type": "quantitative", "format": ","}},
        },
    ]
    height = len(kept) * max(8 + 14 * max(map(len, row_labels)), 150 // len(kept))
    return Chart(title, {"height": height, "encoding": encoding, "layer": layers}, data)


def _on_one_line(name: str) -> str:
    """Return a name for a narrow column of the matrix. A long one loses its middle, since the rows spell it out."""
    return name if len(name) <= 32 else f"{name[:20]}…{name[-11:]}"


def alarm_curves(scored: Scored, models: Sequence[str]) -> Chart:
    """Return the chart of how many of each model's alarms are true, as a lower threshold catches more faulty rows."""
    assert scored.found.anomalies
    is_faulty, scores_by_model = scored.found.anomalies
    all_styles, data = styles_of(scored.models), []
    for number, model in enumerate(models):
        of_faults = np.unique(scores_by_model[model][is_faulty])[::-1]
        thresholds = of_faults[sample(len(of_faults), _CURVE_POINTS)]
        caught, false = alarm_counts(is_faulty, scores_by_model[model], thresholds)
        columns = rounded(thresholds), rounded(caught / is_faulty.sum()), rounded(caught / (caught + false))
        data += [
            {"line": number, "threshold": threshold, "caught": recall, "value": precision}
            for threshold, recall, precision in zip(*columns, strict=True)
        ]
    of_shares = {"scale": {"domain": [0, 1]}, "axis": {"format": "%", "tickCount": 5}}
    encoding = {
        "x": {"field": "caught", "type": "quantitative", "title": "faulty rows that are caught"} | of_shares,
        "y": value_axis(title="alarms that are true") | of_shares,
    }
    tips = [tip("threshold"), tip("caught", "faulty rows caught", ".1%"), tip("value", "alarms that are true", ".1%")]
    layers = line_layers([all_styles[model] for model in models], tips)
    return Chart("What each threshold gives", {"height": 220, "encoding": encoding, "layer": layers}, data)


class AnomalyCharts:
    """Makes the charts of some models' anomaly scores over time, in which the faulty rows are shaded."""

    def __init__(self, scored: Scored, models: Sequence[str]) -> None:
        assert scored.found.anomalies
        self._scored, self._models = scored, models
        self._is_faulty, self._scores = scored.found.anomalies
        tally = cast(Cases, scored.found.tallies[models[0]])
        self.series = tally.groups.get("series", np.zeros(len(self._is_faulty), np.int64))  # of each scored row
        self.names = scored.groupings["series"].names["series"] if "series" in scored.groupings else [""]
        self._spec_of = cache(self._spec)

    @cached_property
    def _wall(self) -> Array:
        """The time of each scored row."""
        folds = self._scored.folds
        return np.concatenate(
            [wall_clock(*fold.rows.times.of(cast(LabelRows, fold.task).covered.rows)) for fold in folds]
        )

    def _spec(self, model: str) -> dict[str, object]:
        style, threshold = styles_of(self._scored.models)[model], threshold_of_rows(self._scored.asked)
        step = self._scored.folds[0].rows.step
        return lines_over_time(step, [style], [Style("faulty rows", RED)], title="score", threshold=threshold)

    def of_series(self, number: int) -> list[Chart]:
        """Return a chart for each model."""
        rows = np.flatnonzero(self.series == number)
        rows = rows[np.argsort(self._wall[rows], kind="stable")]
        wall, step = self._wall[rows], self._scored.folds[0].rows.step
        faults = [Spans(0, *(wall[ends] for ends in stretches(self._is_faulty[rows])))]
        charts = []
        for model in self._models if len(rows) else ():
            scores = self._scores[model][rows].astype(np.float64)
            kept = peaks(scores, DRAWN_SCORES)
            title = f"Scores of {model}" + (f" for series {self.names[number]}" if self.names[number] else "")
            charts.append(
                Chart(title, self._spec_of(model), lines_data(step, [Line(0, wall[kept], scores[kept])], faults))
            )
        return charts
