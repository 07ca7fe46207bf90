"""``score``: how good some predictions are, beside simple ones."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.notices import captured, notice, repeat
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.split import Options
from seqcut.scoring import against, groups
from seqcut.scoring.given import models_of
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.choice import task_of
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Model, Scores, Tallied, Tally, Task

_BESIDE_THE_METRICS = ("classes", "confusion")


class Scored(NamedTuple):
    """What ``score`` found."""

    report: dict[str, Scores]  # by model; this is the JSON
    metrics: list[str]
    asked: ScoreOptions
    by_column: dict[str, list[Scores]]  # by model, where the columns have different units; for the printed table


def score(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> Scored:
    """Return the scores of the ``given`` predictions and of the baselines, pooled over the windows of all datasets."""
    folds = _tasks(datasets, asked)
    task, windows = folds[0], [fold.windows for fold in folds]
    groupings = {}
    if asked.by and asked.by not in groups.WITHIN_WINDOWS:
        groupings["by"] = groups.asked_for(asked.by, windows)
    resampled = groups.for_resampling(windows, task.reach) if asked.against else {}
    models = _with_baselines(models_of(given, folds, asked), folds, asked)
    if asked.against and asked.against not in models:
        hint = f"{suggestion(asked.against, models)}the models are {listing(list(models))}"
        raise UsageError(f"--against names no model: {quote(asked.against)}", hint)

    if asked.scaled and task.options.predict:
        _tell_units(task.options)
    for model in itertools.chain(*models.values()):
        model.prepare()
    found = task.tallied(folds, models, groupings | resampled, asked)
    report = {name: _chosen(tally.scores(), found.metrics) for name, tally in found.tallies.items()}
    for name, entry in report.items():
        if asked.by:
            entry["by"] = _by_group(found.tallies[name], found.metrics, task, asked.by, groupings.get("by"))
        entry |= found.remarks
    if asked.against:
        _compare(report, found, asked.against, list(resampled))
    by_column = {}
    if len(task.columns) > 1 and isinstance(task, QuantityTask) and not (asked.scaled or asked.by):
        by_column = {name: _by_group(own, found.metrics, task, "column", None) for name, own in found.tallies.items()}
    return Scored(report, found.metrics, asked, by_column)


def _tasks(datasets: Sequence[OpenedDataset], asked: ScoreOptions) -> list[Task]:
    """Return what each dataset asks of a model. They have to ask the same, and to have use for the flags."""
    if not datasets:
        raise UsageError("there is no dataset to score on", "give a dataset, a folder of folds, or a list of datasets")
    for opened in datasets:
        opened.rows("score")
        if (opened.manifest.facts.forecast and opened.options.predict) or "y" not in opened.arrays:
            hint = "apply without --last, and with labels"
            raise SeqcutError(f"{opened.folder.name} has no true values to score against", hint)
    first, *others = folds = [task_of(opened, asked.split, "score") for opened in datasets]
    for fold in others:
        if fold.opened.manifest.sources != first.opened.manifest.sources:
            names = f"{first.opened.folder.name} and {fold.opened.folder.name}"
            raise SeqcutError(f"{names} are not folds of one job: their inputs differ", "score each by itself")
        if (type(fold), fold.columns, fold.length) != (type(first), first.columns, first.length):
            message = f"{fold.opened.folder.name} predicts other columns or rows than {first.opened.folder.name}"
            raise SeqcutError(message, "score each by itself")
    unused = [
        f"--{name}"
        for name in ("quantiles", "threshold", "plot")
        if getattr(asked, name) is not None and name not in first.flags
    ]
    if asked.by in groups.WITHIN_WINDOWS and asked.by not in first.divided_by:
        unused.append(f"--by {asked.by}")
    if unused:
        raise UsageError(f"{unused[0]} has no use here, where predictions are ({first.axes})", f"drop {unused[0]}")
    return folds


def _with_baselines(given: dict[str, list[Model]], folds: list[Task], asked: ScoreOptions) -> dict[str, list[Model]]:
    """Return the baselines that every fold has, and then the given models."""
    with captured() as remarks:
        each = [fold.baselines(asked) for fold in folds]
    repeat({remark.message: remark for remark in remarks}.values())
    names = [name for name in each[0] if all(name in own for own in each)]
    if taken := [name for name in names if name in given]:
        notice(f"a model is called {quote(taken[0])}, so the baseline of that name is left out")
    if not names and not given:
        message = f"{folds[0].opened.folder.name} has no train split to guess labels from"
        raise SeqcutError(message, "name a file of predictions")
    return {name: [own[name] for own in each] for name in names if name not in given} | given


def _tell_units(options: Options) -> None:
    """Say so if scaled errors are not in the units that the long-horizon papers report."""
    if options.scaler == "none" or (options.scaler == "standard" and options.scale_by == "all" and not options.log1p):
        return
    scope = "" if options.scale_by == "all" else f" by {options.scale_by}"
    notice(
        f"errors are in the units of the {options.scaler} scaler{scope}, so they do not compare with the papers', "
        "which use --scaler standard"
    )


def _chosen(scores: Scores, metrics: list[str]) -> Scores:
    return {name: scores.get(name) for name in metrics} | {
        name: scores[name] for name in _BESIDE_THE_METRICS if name in scores
    }


def _by_group(tally: Tally, metrics: list[str], task: Task, by: str, grouping: groups.Grouping | None) -> list[Scores]:
    if grouping:
        names, found = grouping.names, tally.within("by")
    elif by == "column":
        names, found = task.columns, tally.within(by)
    else:
        names, found = range(1, task.length + 1), tally.within(by)
    return [{by: names[number]} | _chosen(scores, metrics) for number, scores in found.items()]


def _compare(report: dict[str, Scores], found: Tallied, other: str, groupings: list[str]) -> None:
    """Add to every model but the ``other`` by how much it differs from that."""
    has_interval = len(report) == 1
    for name in (name for name in report if name != other):
        differences = against.differences(found.tallies[name], found.tallies[other], found.metrics, groupings)
        report[name]["against"] = {"name": other, **differences}
        has_interval |= any(each["low"] is not None for each in differences.values())
    if not has_interval:
        notice(
            f"the differences have no interval: it takes {groups.FEWEST_BLOCKS} blocks of time that are each twice "
            "as long as a forecast, or 10 series; score a longer split, or more folds"
        )
