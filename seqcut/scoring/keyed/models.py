"""From a table of predictions to models, once it has proved to belong to the dataset."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks
from seqcut.engine import threads
from seqcut.engine.executor import Executor
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, quote
from seqcut.scoring import arrays
from seqcut.scoring.keyed.columns import ModelColumns
from seqcut.scoring.keyed.matching import Matcher, cell_text, needs_cutoffs, other_stride
from seqcut.scoring.keyed.reading import read_table
from seqcut.scoring.keyed.rows import KeyedRows
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Actuals, Model, Task
from seqcut.scoring.windows import Part


class _OtherActuals(SeqcutError):
    """The column that is taken for the actual values is not the dataset's."""


def models_in(pieces: Sequence[Any], folds: Sequence[Task]) -> dict[str, list[Model]]:
    """Return the models of a table, each with an entry for each fold. One that has no name is under an empty one."""
    if folds[0].windows.by_group:
        raise SeqcutError(
            "the labels of groups cannot be scored from a table", "give an array in the order of the samples"
        )
    with ExitStack() as stack, threads.threads(None) as executor:
        rows = read_table(pieces, folds[0], stack)
        try:
            sources = _matched_on_some_clock(rows, folds, executor)
        except _OtherActuals:
            if not _has_only_covariates(rows, folds[0]):
                raise
            rows = _with_forecasts_as_target(rows)
            sources = _matched_on_some_clock(rows, folds, executor)
    _tell_unused(rows, sources, folds[0])
    rows = _uncrossed(rows)
    return {
        name: [_model(rows, columns, fold, own) for fold, own in zip(folds, sources, strict=True)]
        for name, columns in rows.meaning.models.items()
    }


def _has_only_covariates(rows: KeyedRows, task: Task) -> bool:
    """Return whether all columns beside the target's stand still in each series, as those that Darts adds do."""
    series = len(rows.series.words) if rows.series else 1
    others = (values for name, values in rows.values.items() if name != rows.meaning.actual)
    return rows.meaning.actual in task.columns and all(len(np.unique(values)) <= series for values in others)


def _with_forecasts_as_target(rows: KeyedRows) -> KeyedRows:
    name = str(rows.meaning.actual)
    notice(f"{quote(name)} of {rows.name} is taken for the forecast, since its other columns never change in a series")
    return replace(rows, meaning=rows.meaning._replace(actual=None, models={"": ModelColumns([name])}))


def _tell_unused(rows: KeyedRows, sources: list[Array], task: Task) -> None:
    """Count the rows that no window asks for. Refuse rows that several folds ask for, if they have no cutoffs."""
    used = np.zeros(len(rows) + 1, bool)  # The last entry takes the cells that have no row.
    for number, own in enumerate(sources):
        if number and not rows.names_its_windows and used[own[own >= 0]].any():
            raise needs_cutoffs(rows)
        for block in blocks(len(own), own[0].size):
            used[own[block]] = True
    extra = len(rows) - int(np.count_nonzero(used[:-1]))
    if extra and not (rows.meaning.by_window and task.design.lead):  # A library forecasts the rows of a lead too.
        notice(f"left out {counted(extra, 'row')} of {rows.name} that no window of {task.windows.split} asks for")


def _uncrossed(rows: KeyedRows) -> KeyedRows:
    """Return the table with each model's quantiles in order."""
    values = dict(rows.values)
    for model, columns in rows.meaning.models.items():
        names = [columns.quantiles[level] for level in sorted(columns.quantiles)]
        if names and arrays.cross([values[name] for name in names], f"{model} in {rows.name}" if model else rows.name):
            values |= zip(names, np.sort([values[name] for name in names], axis=0), strict=True)
    return replace(rows, values=values)


def _matched_on_some_clock(rows: KeyedRows, folds: Sequence[Task], executor: Executor) -> list[Array]:
    """Return the table's row for each cell of each fold. Times that lack a zone are local, or failing that UTC."""
    if (rows.times.offsets is None) == ("utc_offset" not in folds[0].windows.rows):
        return _matched(rows, folds, False, executor)
    try:
        sources, clock = _matched(rows, folds, True, executor), "local time"
    except SeqcutError as error:
        try:
            sources, clock = _matched(rows, folds, False, executor), "UTC"
        except SeqcutError:
            raise error from None
    notice(
        f"the times of {rows.name if rows.times.offsets is None else 'the dataset'} have no zone, and are read "
        f"as {clock}"
    )
    return sources


def _matched(rows: KeyedRows, folds: Sequence[Task], on_the_wall: bool, executor: Executor) -> list[Array]:
    sources = [Matcher(rows, fold, on_the_wall).sources(executor) for fold in folds]
    for fold, own in zip(folds, sources, strict=True):
        if rows.meaning.actual:
            list(executor.map(partial(_check_actuals, rows, fold, own), fold.windows.parts()))
    has_holes = not all(np.isfinite(values.sum()) for values in rows.values.values())
    if has_holes or any(own.min() < 0 for own in sources):
        for columns in rows.meaning.models.values():
            for names in filter(None, [columns.point, *([name] for name in columns.quantiles.values())]):
                _check_complete(rows, names, folds, sources)
    return sources


def _gathered(rows: KeyedRows, names: Sequence[str], sources: Array) -> Array:
    """Return one column's values for some cells, or those of a column for each target side by side."""
    values = [rows.values[name][sources] for name in names]
    if values[1:]:
        return np.concatenate(values, axis=2)
    return values[0]


def _check_actuals(rows: KeyedRows, task: Task, sources: Array, part: Part) -> None:
    assert rows.meaning.actual
    actuals, own = task.actuals(part), sources[part.place]
    given, expected = rows.values[rows.meaning.actual][own], actuals.real
    with np.errstate(invalid="ignore"):
        error = np.abs(given - expected)
        # Both sides may have been rounded to float32: the table in original units, and the dataset once scaled.
        differs = (error > 1e-5 * np.abs(expected) + 1e-6 * np.abs(actuals.units.scale)) & actuals.scored & (own >= 0)
    if differs.any():
        window, ahead, column = cell = np.argwhere(differs)[0]
        raise _OtherActuals(
            f"{rows.where(own[*cell])}: {quote(rows.meaning.actual)} is {given[*cell]:.7g}, and the dataset has "
            f"{expected[*cell]:.7g}, in {cell_text(task, part.place.start + window, ahead, column)}",
            "the predictions belong to other data, other units or another fold; score them on the dataset "
            "that they are for",
        )


def _check_complete(rows: KeyedRows, names: Sequence[str], folds: Sequence[Task], sources: list[Array]) -> None:
    """Refuse a column that lacks a prediction for any cell that is scored."""
    first, lacking, total = "", 0, 0
    for number, (fold, own) in enumerate(zip(folds, sources, strict=True)):
        for actuals in map(fold.actuals, fold.windows.parts()):
            place = actuals.part.place
            absent = ((own[place] < 0) | ~np.isfinite(_gathered(rows, names, own[place]))) & actuals.scored
            lacking, total = lacking + int(absent.sum()), total + int(actuals.scored.sum())
            if absent.any() and not first:
                window, ahead, column = np.argwhere(absent)[0]
                first = cell_text(fold, place.start + window, ahead, column) + (
                    f" in fold {number}" if folds[1:] else ""
                )
    if lacking:
        hint = f'forecast from every cutoff of ds.cutoffs("{folds[0].windows.split}"), over the whole horizon'
        raise SeqcutError(
            f"{rows.name} lacks {first}: {lacking:,} of {total:,} forecasts of {quote(names[0])} are missing",
            other_stride(rows, folds[0]) or "",
            f"{hint}; or check that they are of this fold and split" if 2 * lacking >= total else hint,
        )


def _model(rows: KeyedRows, columns: ModelColumns, task: Task, sources: Array) -> Model:
    levels = tuple(sorted(columns.quantiles))
    names = columns.point or ([columns.quantiles[0.5]] if 0.5 in levels else [])

    has_all = sources.min() >= 0

    def given(columns: Sequence[str], actuals: Actuals) -> Array:
        own = sources[actuals.part.place]
        return _gathered(rows, columns, own) if has_all else np.where(own < 0, np.nan, _gathered(rows, columns, own))

    def point(actuals: Actuals) -> Array:
        return given(names, actuals)

    def quantiles(actuals: Actuals) -> Array:
        return np.stack([given([columns.quantiles[level]], actuals) for level in levels], axis=3)

    if not isinstance(task, QuantityTask):  # Labels are checked as those of an array are.
        predicted = task.arranged(np.nan_to_num(_gathered(rows, names, sources)), False, rows.name)
        return Model(lambda actuals: predicted[actuals.part.place])
    return Model(point if names else None, quantiles if levels else None, levels, real=True)
