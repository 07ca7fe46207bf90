"""``score``: the scores of some predictions, side by side with those of the baselines."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import captured, notice, repeat
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.table import Scaling
from seqcut.scoring import against, bands, cases, groups
from seqcut.scoring.errors import Sums
from seqcut.scoring.given import models_of
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.choice import refuse_unused, task_of
from seqcut.scoring.tasks.task import Model, Scores, Tallied, Task
from seqcut.scoring.trained_rows import refuse_trained_rows

_EXTRA_KEYS = ("classes", "confusion")  # These are reported with the metrics, whichever were asked for.

_RANKING_METRICS = ("mase", "mae", "sql", "wql", "accuracy", "auc_pr")  # in order of preference
HIGHER_IS_BETTER = (*cases.OF_CLASSES, *cases.OF_RANKS, *cases.AT_A_THRESHOLD)


@dataclass(frozen=True)
class Scored:
    """The result of ``score``: the models, the folds on which they were scored, and their tallies."""

    asked: ScoreOptions
    folds: list[Task]
    models: dict[str, list[Model]]  # the baselines first; each has an entry for each fold
    baselines: list[str]
    groupings: dict[str, groups.Grouping]
    found: Tallied

    @property
    def metrics(self) -> list[str]:
        """The names of the scores that were asked for."""
        return self.found.metrics

    @cached_property
    def report(self) -> dict[str, Scores]:
        """The scores by model, as ``--json`` prints them."""
        report = {name: _only_metrics(tally.scores(), self.metrics) for name, tally in self.found.tallies.items()}
        for name, entry in report.items():
            if self.asked.keys:
                entry["by"] = self.lines(name, "by", self.asked.worst)
            entry |= self.found.remarks
            if self.asked.against not in (None, name):
                entry["against"] = {"name": self.asked.against, **self.differences(name, str(self.asked.against))}
        return report

    @property
    def by_column(self) -> dict[str, list[Scores]]:
        """Each model's scores for each predicted column, since the columns may have different units.

        The dict is empty for a single column, for scaled scores, and under ``--by`` or ``--worst``.
        """
        if len(self.folds[0].columns) == 1 or "column" not in self.groupings or self.asked.scaled or self.asked.keys:
            return {}
        return {name: self.lines(name, "column") for name in self.models}

    def lines(self, model: str, grouping: str, worst: int | None = None) -> list[Scores]:
        """Return a model's scores for each line of a grouping, or only for the ``worst`` lines, worst first."""
        by_line = self.found.tallies[model].within(grouping)
        if worst:
            metric = leading(next(iter(by_line.values())))
            sign = 1 if metric in HIGHER_IS_BETTER else -1

            def worst_first(line: int) -> float:
                value = by_line[line][metric]
                return math.inf if value is None else sign * value

            ranked = sorted(by_line, key=worst_first)
            by_line = {line: by_line[line] for line in ranked[:worst]}
        names = self.groupings[grouping].line_names(list(by_line))
        return [
            name | _only_metrics(scores, self.metrics) for name, scores in zip(names, by_line.values(), strict=True)
        ]

    def values(self, model: str, grouping: str, metric: str) -> Array:
        """Return one metric of a model for every line of a grouping, with NaN where it is undefined."""
        tally = self.found.tallies[model]
        if isinstance(tally, Sums):
            return tally.values(grouping, metric)
        values = np.full(math.prod(self.groupings[grouping].shape), np.nan)
        by_line = tally.within(grouping)
        values[list(by_line)] = np.array([scores.get(metric) for scores in by_line.values()], float)
        return values

    def differences(self, model: str, other: str) -> dict[str, Scores]:
        """Return by how much each score of a model differs from another's, with an interval."""
        resampled = [name for name, grouping in self.groupings.items() if not grouping.names]
        return against.differences(self.found.tallies[model], self.found.tallies[other], self.metrics, resampled)


def leading(scores: Scores) -> str:
    """Return the metric by which lines and models are ranked."""
    return next((name for name in _RANKING_METRICS if scores.get(name) is not None), next(iter(scores)))


def score(
    datasets: Sequence[OpenedDataset],
    given: Any,
    asked: ScoreOptions,
    further: Sequence[str] = (),
    compare: bool = False,
) -> Scored:
    """Return the scores of the ``given`` predictions and of the baselines, pooled over the windows of all datasets.

    Charts and reports use the last two parameters. ``further`` names more keys to break the scores down by, of which
    any that the windows lack is skipped. ``compare`` makes the groupings that ``Scored.differences`` needs for its
    intervals.
    """
    if asked.worst is not None and asked.worst < 1:
        raise UsageError(f"--worst cannot be {asked.worst}", "give the number of lines to keep")
    folds = _tasks(datasets, asked)
    given_models = models_of(given, folds, asked)
    if asked.total is not None:
        folds, given_models = _totals(folds, given_models, asked)
    models = _with_baselines(given_models, folds, asked)
    if asked.bands is not None:
        models |= _with_bands(models, list(given_models), folds, asked)
    if asked.against and asked.against not in models:
        hint = f"{suggestion(asked.against, models)}the models are {listing(list(models))}"
        raise UsageError(f"--against names no model: {quote(asked.against)}", hint)
    if asked.scaled and folds[0].design.predict:
        _report_unusual_units(folds[0].opened.manifest.options)
    groupings = _groupings(folds, asked, further, compare or bool(asked.against))
    for model in itertools.chain(*models.values()):
        model.prepare()
    tallied = folds[0].tallied(folds, models, groupings, asked)
    scored = Scored(asked, folds, models, [name for name in models if name not in given_models], groupings, tallied)
    if asked.against:
        _report_missing_intervals(scored)
    return scored


def _groupings(
    folds: list[Task], asked: ScoreOptions, further: Sequence[str], resampled: bool
) -> dict[str, groups.Grouping]:
    """Return the groupings to tally by: that of ``--by``, the columns, and the ``further`` keys.

    With ``resampled``, the groupings for the jackknife are added.
    """
    task = folds[0]
    windows = [fold.windows for fold in folds]
    by_keys = partial(groups.by_keys, folds=windows, columns=task.columns, steps=task.length)
    groupings = {"by": by_keys(asked.keys)} if asked.keys else {}
    for key in ("column", *further):
        if key in task.divided_by or key not in groups.WITHIN_WINDOWS:
            with suppress(UsageError):  # The windows have no such key.
                groupings[key] = by_keys([key])
    return groupings | (groups.for_resampling(windows, task.reach) if resampled else {})


def _totals(
    folds: list[Task], models: dict[str, list[Model]], asked: ScoreOptions
) -> tuple[list[Task], dict[str, list[Model]]]:
    """Return the folds and the models with their series added up, as ``--total`` asks."""
    from seqcut.scoring.totals import totals_of

    if asked.bands is not None:
        raise UsageError("the ends of intervals are quantiles, which cannot be added up", drop("bands", "total"))
    totals = [
        totals_of(fold, {name: by_fold[number] for name, by_fold in models.items()}, asked)
        for number, fold in enumerate(folds)
    ]
    return [task for task, _ in totals], {name: [summed[name] for _, summed in totals] for name in models}


def _with_bands(
    models: dict[str, list[Model]], given: list[str], folds: list[Task], asked: ScoreOptions
) -> dict[str, list[Model]]:
    """Return the one model that the bands are for, by name, with the bands as its quantiles.

    That is the model whose name the bands hold, or else the first of the models named in ``given``.
    """
    calibrated = bands.read(asked.bands)
    name = calibrated.model if calibrated.model in models else next(iter(given), "")
    if not name:
        raise UsageError("--bands needs the predictions that they are for", "name a file of predictions")
    if name != calibrated.model and len(given) > 1:
        notice(f"the bands are taken to be those of the first model, {quote(name)}")
    return {name: [bands.banded(model, fold, calibrated) for model, fold in zip(models[name], folds, strict=True)]}


def _tasks(datasets: Sequence[OpenedDataset], asked: ScoreOptions) -> list[Task]:
    """Return the task of each dataset. Datasets that are not folds of one job, and unused flags, are refused."""
    if not datasets:
        raise UsageError("there is no dataset to score on", "give a dataset, a folder of folds, or a list of datasets")
    for opened in datasets:
        opened.rows("score")
        if (opened.manifest.facts.forecast and opened.design.predict) or "y" not in opened.arrays:
            hint = "apply without --last, and with labels"
            raise SeqcutError(f"{opened.folder.name} has no true values to score against", hint)
    folds = [task_of(opened, asked.split, "score") for opened in datasets]
    first, *others = folds
    for fold in others:
        if fold.opened.manifest.sources != first.opened.manifest.sources:
            names = f"{first.opened.folder.name} and {fold.opened.folder.name}"
            raise SeqcutError(f"{names} are not folds of one job: their inputs differ", "score each by itself")
        if (type(fold), fold.columns, fold.length) != (type(first), first.columns, first.length):
            message = f"{fold.opened.folder.name} predicts other columns or rows than {first.opened.folder.name}"
            raise SeqcutError(message, "score each by itself")
    refuse_unused(first, asked)
    for fold in folds:
        refuse_trained_rows(fold.windows)
    return folds


def _with_baselines(given: dict[str, list[Model]], folds: list[Task], asked: ScoreOptions) -> dict[str, list[Model]]:
    """Return the baselines that every fold has, and then the given models."""
    with captured() as remarks:
        by_fold = [fold.baselines(asked) for fold in folds]
    repeat({remark.message: remark for remark in remarks}.values())
    names = [name for name in by_fold[0] if all(name in baselines for baselines in by_fold)]
    if taken := [name for name in names if name in given]:
        notice(f"a model is called {quote(taken[0])}, so the baseline of that name is left out")
    if not names and not given:
        message = f"{folds[0].opened.folder.name} has no train split to guess labels from"
        raise SeqcutError(message, "name a file of predictions")
    return {name: [baselines[name] for baselines in by_fold] for name in names if name not in given} | given


def _only_metrics(scores: Scores, metrics: list[str]) -> Scores:
    """Return the scores named in ``metrics``, followed by any classes and confusion matrix."""
    return {name: scores.get(name) for name in metrics} | {name: scores[name] for name in _EXTRA_KEYS if name in scores}


def _report_missing_intervals(scored: Scored) -> None:
    """Give a notice if ``--against`` yields no differences at all, or no intervals."""
    compared = [entry["against"] for entry in scored.report.values() if "against" in entry]
    differences = [entry[metric] for entry in compared for metric in scored.metrics]
    if differences and all(each["difference"] is None for each in differences):
        notice(
            f"there are no differences, since {scored.asked.against} or the others have no {', '.join(scored.metrics)}"
        )
    elif differences and all(each["low"] is None for each in differences):
        notice(
            f"the differences have no interval: it takes {groups.FEWEST_BLOCKS} blocks of time that are each twice "
            "as long as a forecast, or 10 series; score a longer split, or more folds"
        )


def _report_unusual_units(scaling: Scaling) -> None:
    """Give a notice if scaled errors are not in the units that the long-horizon papers report."""
    if scaling.scaler == "none" or (scaling.scaler == "standard" and scaling.scale_by == "all" and not scaling.log1p):
        return
    scope = "" if scaling.scale_by == "all" else f" by {scaling.scale_by}"
    notice(
        f"errors are in the units of the {scaling.scaler} scaler{scope}, so they do not compare with the papers', "
        "which use --scaler standard"
    )
