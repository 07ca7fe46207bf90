"""The tables of forecasts that ``score`` makes of a dataset or of its folds, with the baselines as models."""

from collections.abc import Sequence
from typing import Any

from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.notices import captured, notice, repeat
from seqcut.messages.wording import quote
from seqcut.scoring.given import models_of
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.split_table import table_of_split
from seqcut.scoring.table import ForecastTable, Model
from seqcut.scoring.tasks.choice import refuse_unused, task_of
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.trained_rows import refuse_trained_rows


def tables_of_folds(datasets: Sequence[OpenedDataset], given: Any, asked: ScoreOptions) -> list[ForecastTable]:
    """Return, for each dataset, the table of the baselines and of the ``given`` predictions."""
    tasks = _tasks(datasets, asked)
    models = _with_baselines(models_of(given, tasks, asked), tasks, asked)
    return [
        table_of_split(task, {name: by_fold[number] for name, by_fold in models.items()}, asked.scaled)
        for number, task in enumerate(tasks)
    ]


def no_true_values(opened: OpenedDataset) -> SeqcutError:
    """Return the error for a dataset whose predictions cannot be scored."""
    return SeqcutError(
        f"{opened.folder.name} has no true values to score against",
        "apply it to rows that have their labels"
        if opened.manifest.options.labelled
        else "apply without --last or --at; or score what inverse prints, with --actuals",
    )


def _tasks(datasets: Sequence[OpenedDataset], asked: ScoreOptions) -> list[Task]:
    """Return the task of each dataset. Datasets that are not folds of one job, and unused flags, are refused."""
    if not datasets:
        raise UsageError("there is no dataset to score on", "give a dataset, a folder of folds, or a list of datasets")
    for opened in datasets:
        opened.rows("score")
        if "y" not in opened.arrays and not opened.design.predict:
            raise no_true_values(opened)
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
    kept = [name for name in names if name not in given]
    return {name: [baselines[name]._replace(is_baseline=True) for baselines in by_fold] for name in kept} | given
