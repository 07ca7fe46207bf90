"""The part of the report that answers where a model is wrong. Every figure is one that ``score`` gives."""

from dataclasses import replace
from typing import cast

import numpy as np

from seqcut.arrays import blocks
from seqcut.charts.canvas import BLUE, RED
from seqcut.charts.scores import (
    anomalies,
    confusion,
    differences,
    errors_by,
    forecast,
    metric_name,
    styles,
    worth_drawing,
)
from seqcut.messages.wording import counted
from seqcut.report.parts import Grid, Key, Section, chart
from seqcut.scoring import tables
from seqcut.scoring.errors import OF_QUANTILES
from seqcut.scoring.score import HIGHER_IS_BETTER, Scored, leading
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.quantities import in_original_units
from seqcut.scoring.windows import Part

KEYS = ("step", "hour", "weekday", "cutoff", "series", "fold")  # by which the scores are wanted
_WORST, _LISTED_LINES = 6, 200
_COVERAGE_SLACK = 0.06
_MEANINGS = {
    "mase": "MASE is the mean absolute error, divided by the usual change over a season. Lower is better.",
    "mae": "MAE is the mean absolute error. Lower is better.",
    "auc_pr": "AUC-PR is the mean precision over all thresholds. Higher is better.",
}


class Verdict:
    """The models in the order of one score, with the best of those that were given and the best baseline."""

    def __init__(self, scored: Scored) -> None:
        self.scored, report = scored, scored.report
        given = [name for name in scored.models if name not in scored.baselines]
        self.metric = leading({name: report[(given or scored.baselines)[0]][name] for name in scored.metrics})
        self.sign = -1 if self.metric in HIGHER_IS_BETTER else 1
        ranked = [name for name in report if report[name][self.metric] is not None]
        self.ranked = sorted(ranked, key=lambda name: self.sign * report[name][self.metric])
        self.model = next((name for name in self.ranked if name in given), (given or scored.baselines)[0])
        self.baseline = next((name for name in self.ranked if name in scored.baselines and name != self.model), None)
        self.other = scored.asked.against or self.baseline
        self.drawn = list(dict.fromkeys([self.model, *worth_drawing(scored), *filter(None, [self.baseline])]))

    def _shown(self, name: str) -> str:
        return tables.figure(self.scored.report[name][self.metric])

    def answer(self) -> list[str]:
        """Return which model is best, by how much, and whether that could be chance."""
        metric, model, baseline = metric_name(self.metric), self.model, self.baseline
        if model not in self.ranked or not baseline:
            best = next(iter(self.ranked), model)
            return [f"{best} has {metric} {self._shown(best)}, and no baseline has that score.", *self._coverage()]
        share, chance = self._compared(model, baseline)
        figures = f"its {metric} of {self._shown(model)} is {share} the {self._shown(baseline)} of"
        if self.ranked[0] == model:
            first = f"{model} is best: {figures} {baseline}, the best baseline, {chance}."
        else:
            first = f"No model beats the {baseline} baseline. {model} comes closest: {figures} that baseline, {chance}."
        second = next((name for name in self.ranked if name != model and name not in self.scored.baselines), None)
        if not second:
            return [first, *self._coverage()]
        share, chance = self._compared(model, second)
        return [
            first,
            f"It is {share} the {self._shown(second)} of {second}, the next model, {chance}.",
            *self._coverage(),
        ]

    def _compared(self, model: str, other: str) -> tuple[str, str]:
        found, base = self.scored.differences(model, other)[self.metric], self.scored.report[other][self.metric]
        share = f"{abs(found['difference']) / base:.0%} " if base else ""
        side = f"{share}{'below' if found['difference'] < 0 else 'above'}" if found["difference"] else "equal to"
        if found["low"] is None:
            return side, "but there are too few windows to tell that from chance"
        if found["low"] <= 0 <= found["high"]:
            return side, "but that could be chance"
        return side, "and that is unlikely to be chance"

    def _coverage(self) -> list[str]:
        sentences = []
        for name, scores in self.scored.report.items():
            for key in (key for key in scores if key.startswith("coverage_") and scores[key] is not None):
                percent = key.partition("_")[2]
                short = scores[key] < float(percent) / 100 - _COVERAGE_SLACK
                ending = ", so they are too narrow here" if short else ""
                sentences.append(
                    f"The {percent}% intervals of {name} held {scores[key]:.0%} of the actual values{ending}."
                )
        return sentences

    def sections(self) -> list[Section]:
        """Return the sections that the task has something to show in."""
        every = [self._scores(), self._labels(), self._errors(), self._series(), self._worst()]
        return [section for section in every if section.grids or section.charts]

    def _legend(self) -> list[Key]:
        style_of = styles(self.scored)
        return [Key(name, style_of[name]["c"], style_of[name]["ls"]) for name in self.drawn]

    def _scores(self) -> Section:
        scored, windows = self.scored, sum(fold.windows.count for fold in self.scored.folds)
        of_quantiles = [
            name for name in scored.metrics if name in OF_QUANTILES or name.startswith(("coverage", "width"))
        ]
        metrics = [self.metric, *(name for name in scored.metrics if name not in (self.metric, *of_quantiles))]
        shown = replace(
            scored, asked=replace(scored.asked, against=self.other), found=scored.found._replace(metrics=metrics)
        )
        rows, names = tables.table(shown)
        compared = len(rows[0]) - names - len(metrics)
        # The difference and its interval stand beside the leading score, where a narrow screen shows them.
        rows = [[*row[: names + 1], *row[len(row) - compared :], *row[names + 1 : len(row) - compared]] for row in rows]
        for row in rows[1:]:
            row[0] += " (baseline)" * (row[0] in scored.baselines)
        meaning = _MEANINGS.get(self.metric, "")
        texts = [f"The scores are over {counted(windows, 'window')} of {scored.asked.split}. {meaning}"]
        if rows[_LISTED_LINES + 1 :]:
            texts.append(f"These are the first {_LISTED_LINES} of {len(rows) - 1:,} lines. --worst keeps the worst.")
        grids, drawn = [Grid(rows[: _LISTED_LINES + 1], names)], []
        if of_quantiles:
            own = {name: scored.report[name] for name, each in scored.models.items() if each[0].levels}
            lines = [[name, *(tables.figure(scores[key]) for key in of_quantiles)] for name, scores in own.items()]
            grids.append(Grid([["model", *of_quantiles], *lines]))
        if self.other in self.ranked and self.ranked[1:]:
            title = f"Difference from {self.other}, with 95% intervals"
            drawn.append(chart(title, differences, scored, self.other, self.metric))
        return Section("How do the models compare?", texts, grids=grids, charts=drawn)

    def _labels(self) -> Section:
        scored, names = self.scored, worth_drawing(self.scored)
        if scored.found.anomalies:
            legend = [Key("score", BLUE), Key("labelled as an anomaly", f"{RED}4d", "")]
            drawn = [chart(name, anomalies, scored, name) for name in names]
            return Section("Do the scores rise where the anomalies are?", legend=legend, charts=drawn)
        names = [name for name in names if scored.report[name].get("confusion")]
        return Section(
            "Which classes are confused?", charts=[chart(name, confusion, scored.report[name]) for name in names]
        )

    def _errors(self) -> Section:
        scored, groupings = self.scored, self.scored.groupings
        in_units = "mae" in scored.metrics and len(scored.folds[0].columns) == 1 and self.metric == "mase"
        metric = "mae" if in_units else self.metric
        keys = [key for key in KEYS if key != "series" and key in groupings and len(groupings[key].names[key]) > 1]
        titles = {
            "step": "By step",
            "hour": "By hour",
            "weekday": "By weekday",
            "cutoff": "Over time",
            "fold": "By fold",
        }
        drawn = [chart(titles[key], errors_by, scored, self.drawn, key, metric) for key in keys]
        return Section("When is the error large?", legend=self._legend(), charts=drawn)

    def _series(self) -> Section:
        scored, baseline = self.scored, self.baseline
        if not baseline or "series" not in scored.groupings or scored.groupings["series"].size < 2:
            return Section("")
        theirs, rows = scored.values(baseline, "series", self.metric), [["model", "loses on", "of series", "share"]]
        for name in (name for name in self.ranked if name not in scored.baselines):
            behind = self.sign * (scored.values(name, "series", self.metric) - theirs)
            lost, count = int((behind > 0).sum()), int((~np.isnan(behind)).sum())
            rows.append([name, f"{lost:,}", f"{count:,}", f"{lost / max(count, 1):.0%}"])
        return Section(f"On how many series does a model lose to {baseline}?", grids=[Grid(rows)] if rows[1:] else [])

    def _worst(self) -> Section:
        scored, task = self.scored, self.scored.folds[0]
        key = "series" if "series" in scored.groupings and scored.groupings["series"].size > 1 else "cutoff"
        if not isinstance(task, Forecast) or self.model not in self.ranked:
            return Section("")
        values = scored.values(self.model, key, self.metric)
        lines = [line for line in np.argsort(-values, kind="stable")[:_WORST].tolist() if not np.isnan(values[line])]
        column = int(np.nan_to_num(scored.values(self.model, "column", self.metric)).argmax())
        drawn = []
        for line in lines:
            picture = chart("", forecast, scored, self.drawn, *self._worst_window(key, line, column), column)
            score = f"{metric_name(self.metric)} {tables.figure(values[line])}"
            name = scored.groupings[key].names[key][line]
            title = f"{picture.title.capitalize()}: {score}"
            if key == "series":
                title = f"{name}: {score}, and worst {picture.title.removeprefix(f'{name} ')}"
            drawn.append(picture._replace(title=title))
        question = f"Which {'series' if key == 'series' else 'forecasts'} of {self.model} are the worst?"
        return Section(question, legend=[Key("actual", "black"), *self._legend()], charts=drawn)

    def _worst_window(self, key: str, line: int, column: int) -> tuple[int, int]:
        """Return the fold and the position of that window of a line in which the best model errs most."""
        worst = (-1.0, 0, 0)
        for number, (task, model) in enumerate(zip(self.scored.folds, self.scored.models[self.model], strict=True)):
            positions, whole = np.flatnonzero(self.scored.groupings[key].numbers[number] == line), task.windows.whole
            for block in blocks(len(positions), task.design.window.length * len(task.columns)):
                own = positions[block]
                actuals = task.actuals(Part(cast(slice, own), whole.rows[own], whole.series[own]))
                predicted = in_original_units(model, actuals) if model.point else actuals.real
                errors = np.where(actuals.scored, np.abs(predicted - actuals.real), 0)[..., column].sum(axis=1)
                worst = max(worst, (float(errors.max()), number, int(own[errors.argmax()])))
        return worst[1:]
