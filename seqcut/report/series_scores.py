"""The section in which any series can be looked up, with its scores and its charts."""

import math
from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array
from seqcut.charts.classes import DRAWN_SCORES, AnomalyCharts
from seqcut.charts.forecasts import Drawing
from seqcut.charts.models import metric_name
from seqcut.charts.window_values import SeriesWindows
from seqcut.messages.wording import counted
from seqcut.report.comparison import called
from seqcut.report.drawn_series import DrawnForecasts, asked_series, drawn_forecasts, which_are_drawn, within_the_page
from seqcut.report.labels import shown_models
from seqcut.report.parts import Explorer, Grid, Section, in_prose
from seqcut.report.ranking import Ranking
from seqcut.scoring.errors import Sums
from seqcut.scoring.tables import figure
from seqcut.windows.array_specs import IMPUTE


def sections(ranking: Ranking, asked_names: Sequence[str]) -> list[Section]:
    """Return the section about single series, unless there is neither a chart nor a table of them to show."""
    scored, table = ranking.scored, ranking.scored.folds[0]
    names = scored.groupings["series"].names["series"] if "series" in scored.groupings else [""]
    scores = {name: _by_series(ranking, name) for name in reversed(ranking.drawn)}
    worst_first = np.argsort(-np.nan_to_num(ranking.badness(scores[ranking.model]), nan=-np.inf), kind="stable")
    absent = _without_scores(ranking, names)
    drawn = _drawn(ranking, asked_series(asked_names, names, absent), names, worst_first)
    # Where each series is one case, its score says no more than whether that case was right.
    has_table = len(names) > 1 and bool(drawn.drawings or len(names) < sum(fold.count for fold in scored.folds))
    if not has_table and not drawn.drawings:
        return []
    row_of = np.argsort(worst_first).tolist()
    explorer = Explorer(
        _grid(ranking, names, scores, worst_first) if has_table else None,
        {row_of[number]: drawing for number, drawing in drawn.drawings.items()},
        "Forecast made after" if table.design.predict else "Window that ends at",
    )
    texts = _about_the_table(ranking, names, scores, absent) if has_table else []
    if drawn.drawings and ranking.ranked and not scored.found.anomalies:
        texts.append(f"A series opens at the window where the mean absolute error of {ranking.model} is largest.")
    return [Section(_question(ranking, has_table), texts + drawn.texts, explorer=explorer)]


def _without_scores(ranking: Ranking, scored_names: Sequence[str]) -> list[str]:
    """Return the series that have rows, but are not among the ``scored_names``."""
    return sorted({name for fold in ranking.scored.folds for name in fold.rows.names} - set(scored_names))


def _question(ranking: Ranking, has_table: bool) -> str:
    table = ranking.scored.folds[0]
    if has_table:
        return f"How does it do on each {'total' if table.total else 'series'}?"
    if ranking.scored.found.anomalies:
        return "Do the scores rise where the faults are?"
    return "What do the forecasts look like?" if table.design.predict else "How are the hidden cells filled in?"


def _by_series(ranking: Ranking, model: str) -> Array:
    """Return a model's leading score on each series, with NaN where it has none."""
    if "series" in ranking.scored.groupings:
        return ranking.scored.values(model, "series", ranking.metric)
    return np.array([ranking.score(model)], np.float64)


def _sizes(ranking: Ranking) -> Array | None:
    """Return the mean size of each series' actual values, if they are numbers."""
    tally = ranking.scored.found.tallies[ranking.model]
    return tally.sizes("series") if isinstance(tally, Sums) and "series" in ranking.scored.groupings else None


def _drawn(ranking: Ranking, asked: list[int], names: Sequence[str], worst_first: Array) -> DrawnForecasts:
    """Return the charts of the series, if the task has any."""
    scored, table = ranking.scored, ranking.scored.folds[0]
    if scored.found.anomalies:
        models = shown_models(ranking)
        charts = AnomalyCharts(scored, models)
        rows = np.bincount(charts.series, minlength=len(names))
        costs = len(models) * (2 * np.minimum(rows, DRAWN_SCORES) + 100)
        numbers = within_the_page(costs, asked, worst_first, np.argsort(-rows, kind="stable"))
        texts = which_are_drawn(len(numbers), len(names), "the worst and the longest", asked)
        return DrawnForecasts({number: Drawing(charts.of_series(number)) for number in numbers}, texts)
    if not table.design.predict and table.design.task != IMPUTE:
        return DrawnForecasts({}, [])
    sizes = _sizes(ranking)
    orders = {"the worst": worst_first} | ({} if sizes is None else {"the largest": np.argsort(-sizes, kind="stable")})
    by_column = np.nan_to_num(ranking.badness(scored.values(ranking.model, "column", ranking.metric)))
    columns = np.argsort(-by_column, kind="stable").tolist()
    return drawn_forecasts(SeriesWindows(scored.folds), ranking.drawn, columns, asked, orders)


def _grid(ranking: Ranking, names: Sequence[str], scores: dict[str, Array], order: Array) -> Grid:
    """Return a line for each series, with each model's score and how the best compares with the best baseline."""
    scored, table = ranking.scored, ranking.scored.folds[0]
    columns = {f"{metric_name(ranking.metric)} of {called(scored, name)}": own for name, own in scores.items()}
    if ranking.baseline:
        own, others = scores[ranking.model], scores[ranking.baseline]
        if ranking.metric == "bias":
            columns[f"{ranking.model} minus {ranking.baseline}, in size"] = np.abs(own) - np.abs(others)
        else:
            columns[f"{ranking.model} minus {ranking.baseline}"] = own - others
    if (sizes := _sizes(ranking)) is not None and len(table.columns) == 1 and not scored.asked.scaled:
        columns["mean size of the actual values"] = np.abs(sizes)
    cells = [
        [figure(None if math.isnan(value) else value) for value in own[order].tolist()] for own in columns.values()
    ]
    lines = zip(np.array(names, object)[order].tolist(), *cells, strict=True)
    return Grid([["total" if table.total else "series", *columns], *lines])


def _about_the_table(ranking: Ranking, names: Sequence[str], scores: dict[str, Array], absent: list[str]) -> list[str]:
    """Return sentences that name the series on which each model loses, and those that the table lacks."""
    scored, baseline, texts = ranking.scored, ranking.baseline, []
    noun = "total" if scored.folds[0].total else "series"
    for model in (name for name in scores if baseline and name in scored.given and name in ranking.ranked):
        behind = ranking.badness(scores[model]) - ranking.badness(scores[str(baseline)])
        lost = [names[number] for number in np.argsort(-np.nan_to_num(behind), kind="stable")[: np.sum(behind > 0)]]
        among = counted(int(np.count_nonzero(~np.isnan(behind))), noun)
        if lost:
            texts.append(
                f"{model} does worse than the {baseline} baseline on {len(lost):,} of {among}: {in_prose(lost)}."
            )
        else:
            texts.append(f"{model} does at least as well as the {baseline} baseline on each of {among}.")
    if unscored := [names[number] for number in np.flatnonzero(np.isnan(scores[ranking.model])).tolist()]:
        texts.append(f"There is no {metric_name(ranking.metric)} of {ranking.model} for {in_prose(unscored)}.")
    if len(scored.given) > (shown := len(set(scores) & set(scored.given))):
        texts.append(f"The table and the charts have the best {shown} of the {len(scored.given)} models.")
    # Where whole series are dealt to the splits, most of them are in another split.
    task = scored.folds[0].task
    if absent and not (task and task.opened.manifest.options.splits_whole_series):
        verb = "has" if len(absent) == 1 else "have"
        lacked = "no step that all its series forecast" if scored.folds[0].total else "no window"
        where = scored.asked.scored_rows + ("" if scored.asked.from_ is None else f" from {scored.asked.from_} on")
        texts.append(f"{counted(len(absent), noun)} {verb} {lacked} in {where}: {in_prose(absent)}.")
    return texts
