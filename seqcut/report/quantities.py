"""The questions about predicted numbers: when the error is large, and whether the bands hold."""

import numpy as np

from seqcut.charts.errors import predicted_and_actual, scores_by
from seqcut.charts.look import Chart
from seqcut.charts.models import metric_name
from seqcut.report.parts import Section, as_percentage
from seqcut.report.ranking import UNSCALED_ERRORS, Ranking
from seqcut.scoring.groups import PERIOD
from seqcut.scoring.score import Scored
from seqcut.scoring.tasks.regress import Regress

# For each key, the title of its chart, and the fewest values that are worth one.
_KEYS = {
    "step": ("By step", 2),
    "hour": ("By hour", 3),
    "weekday": ("By weekday", 5),
    PERIOD: ("Over time", 3),
    "fold": ("By fold", 2),
}
_COVERAGE_SLACK = 0.06  # A band is called too narrow or too wide if its coverage is off by more than this.
_SCATTERED_CHARTS = 6


def charts_by(ranking: Ranking, keys: tuple[str, ...], models: list[str], metric: str) -> list[Chart]:
    """Return a chart of a ``metric`` for each of the ``keys`` that takes enough values.

    Recordings that each count their own time have no moments in common, and so get no chart over time.
    """
    scored, table = ranking.scored, ranking.scored.folds[0]
    share_a_clock = table.rows.axis.clock.kind == "dates" or len(table.rows.firsts) == 1
    charts = []
    for key in keys:
        title, fewest = _KEYS[key]
        if key not in scored.groupings or (key == PERIOD and not share_a_clock):
            continue
        if np.count_nonzero(~np.isnan(scored.values(models[-1], key, metric))) >= fewest:
            charts.append(scores_by(title, scored, models, key, metric))
    return charts


def sections(ranking: Ranking) -> list[Section]:
    """Return the sections for forecasts, hidden cells or predicted numbers that have something to show."""
    scored, table = ranking.scored, ranking.scored.folds[0]
    found = [_errors_section(ranking), _bands_section(ranking)]
    if isinstance(table.task, Regress):
        pairs = [(name, column) for name in reversed(ranking.drawn) for column in range(len(table.columns))]
        given_pairs = [pair for pair in pairs if pair[0] in scored.given] or pairs
        charts = [predicted_and_actual(scored, *pair) for pair in given_pairs[:_SCATTERED_CHARTS]]
        text = "Each dot is a window, or one of a sample of them. A perfect prediction would lie on the line."
        found.insert(0, Section("How near are the predictions to the actual values?", [text], charts=charts))
    return [section for section in found if section.charts]


def _errors_section(ranking: Ranking) -> Section:
    scored, metric = ranking.scored, ranking.metric
    if not ranking.ranked:
        return Section("")
    # The errors of one column of one series are easiest to read in that column's units.
    if len(scored.folds[0].columns) == 1 and len(scored.folds[0].rows.firsts) == 1:
        metric = UNSCALED_ERRORS.get(metric, metric)
    models = [name for name in ranking.drawn if name in ranking.ranked]
    charts = charts_by(ranking, tuple(_KEYS), models, metric)
    texts = [
        "In the chart over time, each point pools the windows whose last input lies between its time and that of the "
        "next point."
    ]
    return Section(
        "When is the error large?", texts * any(chart.title == "Over time" for chart in charts), charts=charts
    )


def _coverages(scored: Scored) -> list[tuple[str, str, float]]:
    """Return each model that has bands, with the name and the value of each of its coverages."""
    return [
        (name, metric, share)
        for name, scores in scored.report.items()
        for metric, share in scores.items()
        if metric.startswith("coverage_") and share is not None
    ]


def what_bands_held(scored: Scored) -> list[str]:
    """Return a paragraph with the share of the actual values that each band of each model held, if there are bands."""
    sentences = []
    for name, metric, share in _coverages(scored):
        percent = metric.partition("_")[2]
        ending, excess = "", share - float(percent) / 100
        if abs(excess) > _COVERAGE_SLACK:
            ending = f", so it is too {'wide' if excess > 0 else 'narrow'} here"
        sentences.append(f"The {percent}% band of {name} held {as_percentage(share)} of the actual values{ending}.")
    return [" ".join(sentences)] if sentences else []


def _bands_section(ranking: Ranking) -> Section:
    """Return the section with the coverage of each band by step and over time."""
    coverages, charts = _coverages(ranking.scored), []
    for metric in dict.fromkeys(metric for _, metric, _ in coverages):
        models = [name for name, own, _ in coverages if own == metric]
        for chart in charts_by(ranking, ("step", PERIOD), models, metric):
            charts.append(chart._replace(title=f"{chart.title}: {metric_name(metric)}"))
    text = "Coverage is the share of the actual values that lie inside a band. It should stay near the dashed line."
    return Section("Do the bands hold what they promise?", [text], charts=charts)
