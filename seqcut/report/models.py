"""The part of the report that shows where a model is wrong. Every number in it comes from ``score``."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import blocks
from seqcut.charts.canvas import BLUE, RED
from seqcut.charts.scores import (
    draw_anomalies,
    draw_confusion,
    draw_differences,
    draw_errors_by,
    draw_forecast,
    line_styles,
    metric_name,
    models_to_draw,
)
from seqcut.messages.wording import counted
from seqcut.report.parts import Grid, LegendEntry, Section, chart
from seqcut.scoring import tables
from seqcut.scoring.errors import QUANTILE_METRICS, Sums
from seqcut.scoring.score import HIGHER_IS_BETTER, Scored, leading
from seqcut.scoring.table import in_original_units

GROUPING_KEYS = ("step", "hour", "weekday", "cutoff", "series", "fold")  # The report needs the scores by these.
_WORST_CHARTS = 6
_LISTED_LINES = 200
_COVERAGE_SLACK = 0.06  # An interval is called too narrow if its coverage falls short by more than this.
_MEANINGS = {
    "mase": "MASE is the mean absolute error, divided by the usual change over a season. Lower is better.",
    "rmsse": "RMSSE is the root of the mean squared error, divided by the usual seasonal change. Lower is better.",
    "mae": "MAE is the mean absolute error. Lower is better.",
    "auc_pr": "AUC-PR is the mean precision over all thresholds. Higher is better.",
}


class ModelReport:
    """Ranks the models by the leading score, and writes the sentences and the sections that compare them."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        report = scored.report
        given = scored.given
        first_model = (given or scored.baselines)[0]
        self.metric = leading({name: report[first_model][name] for name in scored.metrics})
        tally = scored.found.tallies[first_model]
        if isinstance(tally, Sums) and tally.are_mostly_zero and report[first_model].get("rmsse") is not None:
            self.metric = "rmsse"  # By absolute errors, a forecast of nothing at all would be best.
        # Multiplied by this sign, a lower score is always better.
        self.sign = -1 if self.metric in HIGHER_IS_BETTER else 1
        with_score = [name for name in report if report[name][self.metric] is not None]
        self.ranked = sorted(with_score, key=lambda name: self._badness(report[name][self.metric]))
        # The report is about the best model that the user gave, and compares it with the best baseline.
        self.model = next((name for name in self.ranked if name in given), first_model)
        self.baseline = next((name for name in self.ranked if name in scored.baselines and name != self.model), None)
        self.reference = scored.asked.against or self.baseline  # the model from which differences are measured
        self.drawn = list(dict.fromkeys([self.model, *models_to_draw(scored), *filter(None, [self.baseline])]))

    def _badness(self, score: Any) -> Any:
        """Return scores as numbers of which the lower is the better. A bias is better the nearer it is to 0."""
        return abs(score) if self.metric == "bias" else self.sign * score

    def _score_text(self, name: str) -> str:
        return tables.figure(self.scored.report[name][self.metric])

    def answer(self) -> list[str]:
        """Return sentences that say which model is best, by how much, and whether that could be chance."""
        metric = metric_name(self.metric)
        model, baseline = self.model, self.baseline
        if model not in self.ranked or not baseline:
            best = next(iter(self.ranked), model)
            first = f"{best} has {metric} {self._score_text(best)}, and no baseline has that score."
            return [first, *self._coverage_sentences()]
        margin, chance = self._comparison(model, baseline)
        figures = f"its {metric} of {self._score_text(model)} is {margin} the {self._score_text(baseline)} of"
        if self.ranked[0] == model:
            first = f"{model} is best: {figures} {baseline}, the best baseline, {chance}."
        else:
            first = f"No model beats the {baseline} baseline. {model} comes closest: {figures} that baseline, {chance}."
        runner_up = next((name for name in self.ranked if name != model and name not in self.scored.baselines), None)
        if not runner_up:
            return [first, *self._coverage_sentences()]
        margin, chance = self._comparison(model, runner_up)
        return [
            first,
            f"It is {margin} the {self._score_text(runner_up)} of {runner_up}, the next model, {chance}.",
            *self._coverage_sentences(),
        ]

    def _comparison(self, model: str, other: str) -> tuple[str, str]:
        """Return two phrases: how ``model`` scores against ``other``, as in "12% below", and whether by chance."""
        entry = self.scored.differences(model, other)[self.metric]
        difference = entry["difference"]
        base = self.scored.report[other][self.metric]
        share = f"{abs(difference) / base:.0%} " if base and self.metric != "bias" else ""
        if not difference:
            margin = "equal to"
        elif difference < 0:
            margin = f"{share}below"
        else:
            margin = f"{share}above"
        if entry["low"] is None:
            return margin, "but there are too few windows to tell that from chance"
        if entry["low"] <= 0 <= entry["high"]:
            return margin, "but that could be chance"
        return margin, "and that is unlikely to be chance"

    def _coverage_sentences(self) -> list[str]:
        """Return a sentence for each model and interval, with the share of the actual values that it held."""
        sentences = []
        for name, scores in self.scored.report.items():
            for key in scores:
                if not key.startswith("coverage_") or scores[key] is None:
                    continue
                percent = key.partition("_")[2]
                short = scores[key] < float(percent) / 100 - _COVERAGE_SLACK
                ending = ", so they are too narrow here" if short else ""
                sentences.append(
                    f"The {percent}% intervals of {name} held {scores[key]:.0%} of the actual values{ending}."
                )
        return sentences

    def sections(self) -> list[Section]:
        """Return the sections about the models, except those that have no table or chart for this task."""
        sections = [
            self._scores_section(),
            self._labels_section(),
            self._errors_section(),
            self._series_section(),
            self._worst_section(),
        ]
        return [section for section in sections if section.grids or section.charts]

    def _legend(self) -> list[LegendEntry]:
        style_of = line_styles(self.scored)
        return [LegendEntry(name, style_of[name]["c"], style_of[name]["ls"]) for name in self.drawn]

    def _scores_section(self) -> Section:
        """Return the section with the tables of scores, and a chart of the differences between the models."""
        scored = self.scored
        windows = sum(fold.count for fold in scored.folds)
        quantile_metrics = [
            name for name in scored.metrics if name in QUANTILE_METRICS or name.startswith(("coverage", "width"))
        ]
        rows, names = self._score_table(quantile_metrics)
        meaning = _MEANINGS.get(self.metric, "")
        texts = [
            f"The scores are over {counted(windows, 'window')} of {scored.asked.scored_rows}. {meaning}",
            *self._about_the_forecasts(),
        ]
        if len(rows) - 1 > _LISTED_LINES:
            texts.append(f"These are the first {_LISTED_LINES} of {len(rows) - 1:,} lines. --worst keeps the worst.")
        grids = [Grid(rows[: _LISTED_LINES + 1], names)]
        if quantile_metrics:
            grids.append(self._quantile_table(quantile_metrics))
        charts = []
        if self.reference in self.ranked and len(self.ranked) > 1:
            title = f"Difference from {self.reference}, with 95% intervals"
            charts.append(chart(title, draw_differences, scored, self.reference, self.metric))
        return Section("How do the models compare?", texts, grids=grids, charts=charts)

    def _about_the_forecasts(self) -> list[str]:
        """Return sentences on how the forecasts were added up, and on what became of those of each log."""
        table, sentences = self.scored.folds[0], []
        if table.total:
            which = "all series" if table.total == ("all",) else f"the series of each {' and '.join(table.total)}"
            sentences.append(f"The forecasts are totals of {which}.")
        if table.is_cumulative:
            sentences.append("Each step is the sum of the steps up to it.")
        for name, model in table.models.items():
            if counts := model.counts:
                sentences.append(
                    f"Of the forecasts of {name}, {counts['scored']:,} are scored, {counts['pending']:,} are for times "
                    f"that are still to come, and {counts['unobserved']:,} have no actual value."
                )
        return sentences

    def _score_table(self, left_out: list[str]) -> Grid:
        """Return the table of the leading score and of all other scores that are not ``left_out``."""
        scored = self.scored
        metrics = [self.metric, *(name for name in scored.metrics if name not in (self.metric, *left_out))]
        shown = replace(
            scored, asked=replace(scored.asked, against=self.reference), found=scored.found._replace(metrics=metrics)
        )
        rows, names = tables.table(shown)
        # The differences move from the end to stand beside the leading score, where a narrow screen shows them.
        scores_end = names + len(metrics)
        rows = [[*row[: names + 1], *row[scores_end:], *row[names + 1 : scores_end]] for row in rows]
        for row in rows[1:]:
            if row[0] in scored.baselines:
                row[0] += " (baseline)"
        return Grid(rows, names)

    def _quantile_table(self, metrics: list[str]) -> Grid:
        """Return a table of ``metrics`` for the models that forecast quantiles."""
        rows = [["model", *metrics]]
        for name, model in self.scored.models.items():
            if model.levels:
                rows.append([name, *(tables.figure(self.scored.report[name][metric]) for metric in metrics)])
        return Grid(rows)

    def _labels_section(self) -> Section:
        """Return the section with each model's anomaly scores, or else with its confusion matrix."""
        scored = self.scored
        names = models_to_draw(self.scored)
        if scored.found.anomalies:
            legend = [LegendEntry("score", BLUE), LegendEntry("labelled as an anomaly", f"{RED}4d", "")]
            charts = [chart(name, draw_anomalies, scored, name) for name in names]
            return Section("Do the scores rise where the anomalies are?", legend=legend, charts=charts)
        names = [name for name in names if scored.report[name].get("confusion")]
        return Section(
            "Which classes are confused?", charts=[chart(name, draw_confusion, scored.report[name]) for name in names]
        )

    def _errors_section(self) -> Section:
        """Return the section with charts of the error by step, hour, weekday, cutoff and fold."""
        scored, groupings = self.scored, self.scored.groupings
        # With a single target, MAE is shown in place of MASE, because MAE is in the target's units.
        in_units = "mae" in scored.metrics and len(scored.folds[0].columns) == 1 and self.metric == "mase"
        metric = "mae" if in_units else self.metric
        keys = [
            key for key in GROUPING_KEYS if key != "series" and key in groupings and len(groupings[key].names[key]) > 1
        ]
        titles = {
            "step": "By step",
            "hour": "By hour",
            "weekday": "By weekday",
            "cutoff": "Over time",
            "fold": "By fold",
        }
        charts = [chart(titles[key], draw_errors_by, scored, self.drawn, key, metric) for key in keys]
        return Section("When is the error large?", legend=self._legend(), charts=charts)

    def _series_section(self) -> Section:
        """Return the section that counts the series on which each model loses to the best baseline."""
        scored, baseline = self.scored, self.baseline
        if not baseline or "series" not in scored.groupings or scored.groupings["series"].size < 2:
            return Section("")
        baseline_scores = scored.values(baseline, "series", self.metric)
        rows = [["model", "loses on", "of series", "share"]]
        for name in self.ranked:
            if name in scored.baselines:
                continue
            behind = self._badness(scored.values(name, "series", self.metric)) - self._badness(baseline_scores)
            lost = int((behind > 0).sum())
            count = int((~np.isnan(behind)).sum())
            rows.append([name, f"{lost:,}", f"{count:,}", f"{lost / max(count, 1):.0%}"])
        grids = [Grid(rows)] if len(rows) > 1 else []
        return Section(f"On how many series does a model lose to {baseline}?", grids=grids)

    def _worst_section(self) -> Section:
        """Return the section with the best model's worst forecasts, on the target that it forecasts worst.

        With several series, each chart shows one of the worst series. Otherwise it shows one of the worst cutoffs.
        """
        scored = self.scored
        key = "series" if "series" in scored.groupings and scored.groupings["series"].size > 1 else "cutoff"
        if not scored.folds[0].design.predict or self.model not in self.ranked:
            return Section("")
        values = scored.values(self.model, key, self.metric)
        highest = np.argsort(-values, kind="stable")[:_WORST_CHARTS].tolist()
        groups = [group for group in highest if not np.isnan(values[group])]
        column = int(np.nan_to_num(scored.values(self.model, "column", self.metric)).argmax())
        charts = []
        for group in groups:
            picture = chart("", draw_forecast, scored, self.drawn, *self._worst_window(key, group, column), column)
            score = f"{metric_name(self.metric)} {tables.figure(values[group])}"
            name = scored.groupings[key].names[key][group]
            title = f"{picture.title.capitalize()}: {score}"
            if key == "series":
                title = f"{name}: {score}, and worst {picture.title.removeprefix(f'{name} ')}"
            charts.append(picture._replace(title=title))
        question = f"Which {'series' if key == 'series' else 'forecasts'} of {self.model} are the worst?"
        return Section(question, legend=[LegendEntry("actual", "black"), *self._legend()], charts=charts)

    def _worst_window(self, key: str, group: int, column: int) -> tuple[int, int]:
        """Return the fold and the position of the window with the best model's largest error in ``column``.

        Only the windows of the series or cutoff number ``group`` are searched. ``key`` says which of the two it is.
        """
        worst = (-1.0, 0, 0)
        for fold, table in enumerate(self.scored.folds):
            positions = np.flatnonzero(self.scored.groupings[key].numbers[fold] == group)
            model = table.models[self.model]
            for block in blocks(len(positions), table.design.window.length * len(table.columns)):
                chosen = positions[block]
                actuals = table.actuals(table.windows[chosen])
                predicted = in_original_units(model, actuals) if model.point else actuals.real
                errors = np.where(actuals.scored, np.abs(predicted - actuals.real), 0)[..., column].sum(axis=1)
                worst = max(worst, (float(errors.max()), fold, int(chosen[errors.argmax()])))
        return worst[1:]
