"""The tables of scores. Every figure in them is one that ``score`` gives."""

import math
from collections.abc import Sequence
from typing import cast

from seqcut.charts.errors import differences
from seqcut.charts.models import metric_name
from seqcut.charts.window_values import SeriesWindows
from seqcut.messages.wording import counted
from seqcut.report.glossary import meaning_of
from seqcut.report.parts import LISTED_LINES, Grid, Section, in_prose
from seqcut.report.ranking import Ranking
from seqcut.scoring.errors import QUANTILE_METRICS
from seqcut.scoring.score import HIGHER_IS_BETTER, Scored
from seqcut.scoring.table import ForecastTable
from seqcut.scoring.tables import difference_text, figure, is_unitless
from seqcut.scoring.tallies import Scores
from seqcut.scoring.tasks.label_rows import LabelRows


def scores_sections(ranking: Ranking) -> list[Section]:
    """Return the section with the leading score, and then those with the others, by column and by ``--by``."""
    scored = ranking.scored
    sections = [_leading_section(ranking), *_other_scores_sections(ranking)]
    if len(scored.folds) > 1 and "fold" in scored.groupings:
        sections.append(_folds_section(ranking))
    if scored.by_column:
        sections.append(_lines_section(ranking, ("column",), scored.by_column))
    if keys := scored.asked.keys:
        sections.append(_lines_section(ranking, keys, {name: scores["by"] for name, scores in scored.report.items()}))
    return sections


def called(scored: Scored, model: str) -> str:
    """Return a model's name for a table."""
    return f"{model} (baseline)" if scored.models[model].is_baseline else model


def _is_of_bands(metric: str) -> bool:
    return metric in QUANTILE_METRICS or metric.startswith(("coverage", "width"))


def _pooled_rows(ranking: Ranking, models: Sequence[str], metrics: Sequence[str]) -> list[list[str]]:
    """Return a header, and a line for each model with its scores over all windows."""
    scored = ranking.scored
    lines = [[called(scored, name), *(figure(scored.report[name][metric]) for metric in metrics)] for name in models]
    return [["model", *map(metric_name, metrics)], *lines]


def _leading_section(ranking: Ranking) -> Section:
    """Return the section with each model's leading score, less that of the best baseline or of ``--against``."""
    scored, metric, charts = ranking.scored, ranking.metric, []
    rows, reference = _pooled_rows(ranking, ranking.in_order, [metric]), scored.asked.against or ranking.baseline
    if reference in ranking.ranked and len(ranking.ranked) > 1:
        compared = [name for name in ranking.in_order if name in ranking.ranked and name != reference]
        found = {name: ranking.difference(name, reference) for name in compared}
        has_intervals = any(entry["low"] is not None for entry in found.values())
        subject = f"size of {metric_name(metric)}" if metric == "bias" else metric_name(metric)
        header = f"{subject} minus that of {reference}" + (" [95% interval]" if has_intervals else "")
        cells = [header, *(difference_text(found.get(name)) for name in ranking.in_order)]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        if has_intervals:
            title = f"{header}: {'right' if metric in HIGHER_IS_BETTER else 'left'} of 0 is better"
            charts.append(differences(title, scored, found, metric))
    meaning = f"{metric_name(metric)}: {meaning_of(metric)} The last section explains the other words."
    return Section(
        "How do the models compare?", [" ".join(_what_was_scored(scored)), meaning], grids=[Grid(rows)], charts=charts
    )


def _other_scores_sections(ranking: Ranking) -> list[Section]:
    """Return the section with any other scores. By default, several columns are pooled only in those with no unit."""
    scored, others = ranking.scored, ranking.scored.metrics[1:]
    if not scored.asked.metrics:
        others = [name for name in others if _is_worth_a_column(scored, name)]
    with_bands = [name for name in ranking.in_order if scored.models[name].levels]
    of_points = ranking.in_order, [name for name in others if not _is_of_bands(name)]
    of_bands = with_bands, list(filter(_is_of_bands, others))
    grids = [Grid(_pooled_rows(ranking, models, metrics)) for models, metrics in (of_points, of_bands) if metrics]
    return [Section("What do the other scores say?", grids=grids)] if grids else []


def _is_worth_a_column(scored: Scored, metric: str) -> bool:
    """Return whether some model has a score that nobody asked for, and whether it says something of its own."""
    if scored.by_column and not is_unitless(metric):
        return False
    if metric == "coverage" and any(name.startswith("coverage_") for name in scored.metrics):
        return False
    return any(scores[metric] is not None for scores in scored.report.values())


def _folds_section(ranking: Ranking) -> Section:
    """Return the section with each model's leading score in each fold."""
    scored, metric = ranking.scored, ranking.metric
    by_model = [scored.values(name, "fold", metric).tolist() for name in ranking.in_order]
    rows = [["fold", *(called(scored, name) for name in ranking.in_order)]]
    for fold, *scores in zip(scored.groupings["fold"].names["fold"], *by_model, strict=True):
        rows.append([str(fold), *(figure(None if math.isnan(score) else score) for score in scores)])
    return Section(f"What is the {metric_name(metric)} in each fold?", grids=[Grid(rows)])


def _what_was_scored(scored: Scored) -> list[str]:
    """Return sentences on which windows the scores are of, and on what became of the forecasts of each log."""
    asked, table = scored.asked, scored.folds[0]
    windows = sum(map(_scored_windows, scored.folds))
    width = table.task.windows.panel_width if table.task and not table.total else 1
    count = counted(windows // width, "window") + (f", each with {width:,} series," if width > 1 else "")
    if isinstance(table.task, LabelRows):
        count = counted(sum(len(cast(LabelRows, fold.task).covered.rows) for fold in scored.folds), "row")
    if table.total:
        count = f"{count} of {counted(len(SeriesWindows(scored.folds).names), 'total')}"
    sentences = [f"The scores are over {count} of {asked.scored_rows}"]
    sentences[0] += f", pooled over {len(scored.folds)} folds." if len(scored.folds) > 1 else "."
    if asked.from_ is not None:
        sentences.append(f"Only the forecasts that were made from {asked.from_} on count.")
    if asked.scaled:
        sentences.append(
            "The errors are in the units of the scaler, and the charts of the series in the original ones."
        )
    if asked.weight_by:
        sentences.append(
            f"In MASE, RMSSE and SQL, each series counts in proportion to its recent {asked.weight_by}, "
            "and one that had none has no such score."
        )
    if positive := scored.found.remarks.get("positive"):
        sentences.append(
            f"An alarm means that a model gives the class {positive}, and cases of that class are the faulty ones."
        )
    return sentences + counts_of_logs(table)


def _scored_windows(table: ForecastTable) -> int:
    """Return the windows of a split, as its summary counts them, or those of a log that have an actual value."""
    if table.task:
        return table.count
    return sum(int(table.actuals(part).scored.any(axis=(1, 2)).sum()) for part in table.parts())


def counts_of_logs(table: ForecastTable) -> list[str]:
    """Return a sentence for each log, on what became of its forecasts."""
    single = "single " if table.total or table.is_cumulative else ""
    return [
        f"Of the {single}forecasts of {name}, {counts['scored']:,} are scored, {counts['pending']:,} are for times "
        f"that are still to come, and {counts['unobserved']:,} have no actual value."
        for name, model in table.models.items()
        if (counts := model.counts)
    ]


def _lines_section(ranking: Ranking, keys: Sequence[str], by_model: dict[str, list[Scores]]) -> Section:
    """Return the section with some lines of scores for each model. The given models come first."""
    scored = ranking.scored
    lines = [(name, line) for name in ranking.in_order for line in by_model[name]]
    rows = [["model", *keys, *map(metric_name, scored.metrics)]]
    for name, line in lines[:LISTED_LINES]:
        figures = (figure(line[metric]) for metric in scored.metrics)
        rows.append([called(scored, name), *(str(line[key]) for key in keys), *figures])
    texts = [f"These are the first {LISTED_LINES} of {len(lines):,} lines."] if len(lines) > LISTED_LINES else []
    if scored.asked.worst:
        texts.append(f"Each model has only its {counted(scored.asked.worst, 'worst line')} here.")
    return Section(f"What are the scores by {in_prose(keys)}?", texts, grids=[Grid(rows, 1 + len(keys))])
