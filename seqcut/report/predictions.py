"""The part of the report that is about predictions. Each task has its own questions."""

from collections.abc import Sequence
from typing import Any

from seqcut.load.opened import OpenedDataset
from seqcut.report import glossary, labels, quantities, series_scores
from seqcut.report.coming import about_coming_rows
from seqcut.report.comparison import scores_sections
from seqcut.report.parts import Topic
from seqcut.report.ranking import Ranking
from seqcut.report.verdict import verdict
from seqcut.scoring.errors import Sums
from seqcut.scoring.groups import PERIOD
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.score import is_yet_to_come, score, unscored_tables

_GROUPING_KEYS = ("step", "hour", "weekday", PERIOD, "series", "fold")


def about_predictions(
    datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions, series: Sequence[str]
) -> Topic:
    """Return what the page says of the ``given`` predictions. ``series`` names some that have to be drawn."""
    if is_yet_to_come(datasets, asked):
        return about_coming_rows(unscored_tables(datasets, given, asked), series)
    scored = score(datasets, given, asked, _GROUPING_KEYS, compare=True)
    if any(scores.get("scored") == 0 for scores in scored.report.values()):
        return about_coming_rows(scored.folds, series)
    ranking = Ranking.of(scored)
    answer = verdict(ranking)
    if scored.found.anomalies:
        answer = labels.what_was_caught(ranking) + answer
        own_sections = labels.detector_sections(ranking)
    elif isinstance(scored.found.tallies[ranking.model], Sums):
        answer += quantities.what_bands_held(scored)
        own_sections = quantities.sections(ranking)
    else:
        own_sections = labels.classifier_sections(ranking)
    pooled, *in_detail = scores_sections(ranking)
    by_series = series_scores.sections(ranking, series)
    # How a forecast does on their own series is what most readers ask first.
    middle = [*by_series, *own_sections] if scored.folds[0].design.predict else [*own_sections, *by_series]
    terms = glossary.of_task(scored.folds[0]) | glossary.of_scores(ranking.scored)
    return Topic(answer, [pooled, *middle, *in_detail], terms)
