"""The questions about a classifier, which classes it confuses, and about a detector, what it catches."""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.classes import alarm_curves, confusion
from seqcut.charts.models import metric_name
from seqcut.messages.wording import counted, number_as_written
from seqcut.report.parts import LISTED_LINES, Grid, Section, as_percentage
from seqcut.report.quantities import charts_by
from seqcut.report.ranking import Ranking
from seqcut.scoring.cases import alarm_counts
from seqcut.scoring.groups import PERIOD
from seqcut.scoring.tasks.label_rows import LabelRows, threshold_of_rows

_SHOWN_MODELS = 4
_SHARES_TO_CATCH = (0.5, 0.8, 0.9, 1)


def shown_models(ranking: Ranking) -> list[str]:
    """Return the best few models that were given, or else the baselines."""
    return [name for name in ranking.in_order if name in ranking.scored.given][:_SHOWN_MODELS] or ranking.in_order


def classifier_sections(ranking: Ranking) -> list[Section]:
    """Return the sections on the classes that are confused, and on whether that changes with the time or the fold."""
    scored, sections = ranking.scored, []
    if models := [name for name in shown_models(ranking) if scored.report[name].get("confusion")]:
        cases = "rows" if isinstance(scored.folds[0].task, LabelRows) else "windows"
        text = (
            f"The table is for {models[0]}, and begins with the class that it knows least. In a chart, each row is an "
            f"actual class, each number counts {cases}, and a darker cell holds more of its row."
        )
        charts = [confusion(name, scored) for name in models]
        grid = _classes_grid(
            np.array(scored.report[models[0]]["confusion"]), scored.report[models[0]]["classes"], cases
        )
        sections.append(Section("Which classes are confused?", [text], grids=[grid], charts=charts))
    return sections + _changes_sections(ranking, (PERIOD, "fold"))


def _classes_grid(counts: Array, classes: list[object], cases: str) -> Grid:
    """Return a line for each class that occurs, with how often it is recognised, and what else it is taken for."""
    totals, mistakes = counts.sum(axis=1), counts - np.diag(counts.diagonal())
    right = counts.diagonal() / np.maximum(totals, 1)
    rows = [["class", "most often mistaken for", cases, "recognised"]]
    for number in sorted(np.flatnonzero(totals), key=right.__getitem__)[:LISTED_LINES]:
        other = mistakes[number].argmax()
        mistaken = f"{classes[other]} ({mistakes[number, other]:,})" if mistakes[number, other] else ""
        rows.append([str(classes[number]), mistaken, f"{totals[number]:,}", as_percentage(right[number])])
    return Grid(rows, names=2)


def _changes_sections(ranking: Ranking, keys: tuple[str, ...]) -> list[Section]:
    charts = charts_by(ranking, keys, ranking.drawn, ranking.metric)
    return [Section(f"Does the {metric_name(ranking.metric)} stay the same?", charts=charts)] if charts else []


class _Alarms(NamedTuple):
    """What one model's alarms amount to at one threshold."""

    threshold: float
    caught: int
    false: int


def _alarms(ranking: Ranking, model: str) -> list[_Alarms]:
    """Return the alarms at ``--threshold``, or else at those thresholds that catch a few shares of the faulty rows."""
    assert ranking.scored.found.anomalies
    is_faulty, scores = ranking.scored.found.anomalies[0], ranking.scored.found.anomalies[1][model]
    if (threshold := threshold_of_rows(ranking.scored.asked)) is not None:
        thresholds, shown = np.array([threshold]), [float(ranking.scored.asked.threshold or 0)]
    else:
        of_faults = np.sort(scores[is_faulty])[::-1].astype(np.float64)
        needed = (
            of_faults[np.ceil(np.multiply(_SHARES_TO_CATCH, len(of_faults))).astype(int) - 1] if len(of_faults) else []
        )
        shown = list(dict.fromkeys(map(_rounded_down, needed)))
        thresholds = np.array(shown)
    return [_Alarms(*each) for each in zip(shown, *alarm_counts(is_faulty, scores, thresholds), strict=True)]


def _rounded_down(value: float) -> float:
    """Return the largest number of four digits that is not above a value, so that a reader can use it as it is."""
    nearest = float(f"{value:.4g}")
    if nearest <= value:
        return nearest
    return float(f"{nearest - 10 ** (np.floor(np.log10(abs(value))) - 3):.4g}")


def what_was_caught(ranking: Ranking) -> list[str]:
    """Return the sentence on what the best detector catches at ``--threshold``, if that was given."""
    assert ranking.scored.found.anomalies
    if ranking.scored.asked.threshold is None:
        return []
    ((threshold, caught, false),) = _alarms(ranking, ranking.model)
    faulty = counted(int(ranking.scored.found.anomalies[0].sum()), "faulty row")
    alarms = f"{false:,} of its {counted(caught + false, 'alarm')} {'was' if false == 1 else 'were'} false"
    return [
        f"At the threshold {number_as_written(threshold)}, {ranking.model} caught {caught:,} of {faulty}, "
        f"and {alarms if caught + false else 'it raised no alarm'}."
    ]


def detector_sections(ranking: Ranking) -> list[Section]:
    """Return the sections on the faulty rows that are caught and the alarms that are false."""
    scored, models = ranking.scored, shown_models(ranking)
    assert scored.found.anomalies
    is_faulty = scored.found.anomalies[0]
    faulty = int(is_faulty.sum())
    texts = [
        f"Of the {len(is_faulty):,} rows that are scored, {faulty:,} are labelled as faulty. A model gives each row a "
        "score, and a row whose score reaches the threshold is an alarm."
    ]
    if scored.asked.threshold is None and faulty:
        texts.append(
            "No threshold was given. These are the highest that catch half, 80%, 90% and all of the faulty rows. "
            "They were chosen on these same rows, so they will do less well on others."
        )
    rows = [["model", "threshold", "faulty rows caught", "faulty rows missed", "false alarms", "alarms that are true"]]
    for model in models:
        for threshold, caught, false in _alarms(ranking, model):
            true_share = as_percentage(caught / (caught + false)) if caught + false else "-"
            rows.append(
                [model, number_as_written(threshold), f"{caught:,}", f"{faulty - caught:,}", f"{false:,}", true_share]
            )
    question = "How many faulty rows are caught, and how many alarms are false?"
    charts = [alarm_curves(scored, models[::-1])] if faulty else []
    return [
        Section(question, texts, grids=[Grid(rows)] * (len(rows) > 1), charts=charts),
        *_changes_sections(ranking, ("fold",)),
    ]
