"""Turning a table of predictions into models, after checking that the table belongs to the dataset."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from seqcut.arrays import Array, blocks
from seqcut.engine import threads
from seqcut.engine.executor import Executor
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, quote
from seqcut.scoring import arrays
from seqcut.scoring.keyed.by_window import WindowMatcher, how_to_forecast
from seqcut.scoring.keyed.columns import Expected, ModelColumns
from seqcut.scoring.keyed.matching import Matcher, cell_text, needs_cutoffs, other_stride
from seqcut.scoring.keyed.reading import read_table
from seqcut.scoring.keyed.rows import KeyedRows
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Task


class _ActualsMismatch(SeqcutError):
    """The column that is taken for the actual values differs from the dataset's values."""


def models_in(pieces: Sequence[Any], folds: Sequence[Task]) -> dict[str, list[Model]]:
    """Return the models of a table by name, each with an entry for each fold. An unnamed model has the name ""."""
    if folds[0].windows.by_group:
        raise SeqcutError(
            "the labels of groups cannot be scored from a table", "give an array in the order of the samples"
        )
    with ExitStack() as stack, threads.threads(None) as executor:
        rows = read_table(pieces, _expected_by(folds[0]), stack)
        try:
            sources = _matched_in_local_time_or_utc(rows, folds, executor)
        except _ActualsMismatch:
            if not _has_only_covariates(rows, folds[0]):
                raise
            rows = _with_target_column_as_forecast(rows)
            sources = _matched_in_local_time_or_utc(rows, folds, executor)
    _report_unused_rows(rows, sources, folds)
    rows = with_sorted_quantiles(rows)
    return {
        name: [_model(rows, columns, fold, fold_sources) for fold, fold_sources in zip(folds, sources, strict=True)]
        for name, columns in rows.meaning.models.items()
    }


def _expected_by(task: Task) -> Expected:
    clock, is_zoned = task.opened.manifest.axis.clock, "utc_offset" in task.windows.rows
    return Expected(task.design, task.columns, task.windows.names, clock, is_zoned, task.class_names)


def _has_only_covariates(rows: KeyedRows, task: Task) -> bool:
    """Return whether the column of actual values has a target's name, and the other columns look static.

    A column looks static if it has no more distinct values than there are series, like the covariates that Darts adds.
    """
    series = len(rows.series.words) if rows.series else 1
    others = (values for name, values in rows.values.items() if name != rows.meaning.actual)
    return rows.meaning.actual in task.columns and all(len(np.unique(values)) <= series for values in others)


def _with_target_column_as_forecast(rows: KeyedRows) -> KeyedRows:
    """Return the table with the column that was taken for actual values as its only model, and give a notice."""
    name = str(rows.meaning.actual)
    notice(f"{quote(name)} of {rows.name} is taken for the forecast, since its other columns never change in a series")
    return replace(rows, meaning=rows.meaning._replace(actual=None, models={"": ModelColumns([name])}))


def _report_unused_rows(rows: KeyedRows, sources: list[Array], folds: Sequence[Task]) -> None:
    """Give a notice of the rows that no window uses. Without cutoffs, a row that several folds use is refused."""
    used = np.zeros(len(rows) + 1, bool)  # The extra last entry is set by the cells that have no row (-1).
    for number, fold_sources in enumerate(sources):
        if number and not rows.names_its_windows and used[fold_sources[fold_sources >= 0]].any():
            raise needs_cutoffs(rows)
        for block in blocks(len(fold_sources), fold_sources[0].size):
            used[fold_sources[block]] = True
    for fold in folds:
        if rows.meaning.by_window and fold.design.lead:
            used[WindowMatcher(rows, fold).rows_in_a_lead()] = True
    if extra := len(rows) - int(np.count_nonzero(used[:-1])):
        notice(f"left out {counted(extra, 'row')} of {rows.name} that no window of {folds[0].windows.split} asks for")


def with_sorted_quantiles(rows: KeyedRows) -> KeyedRows:
    """Return the table with each model's quantiles in order."""
    values = dict(rows.values)
    for model, columns in rows.meaning.models.items():
        names = [columns.quantiles[level] for level in sorted(columns.quantiles)]
        described = f"{model} in {rows.name}" if model else rows.name
        if names and arrays.check_crossing([values[name] for name in names], described):
            values |= zip(names, np.sort([values[name] for name in names], axis=0), strict=True)
    return replace(rows, values=values)


def _matched_in_local_time_or_utc(rows: KeyedRows, folds: Sequence[Task], executor: Executor) -> list[Array]:
    """Return the table's row for each cell of each fold.

    If only one of the table and the dataset has a zone, the times without one are tried as local time, and then as UTC.
    The contexts are in local time, so a table with their ids is too.
    """
    if rows.meaning.by_window or (rows.times.offsets is None) == ("utc_offset" not in folds[0].windows.rows):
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


def _matched(rows: KeyedRows, folds: Sequence[Task], as_local_time: bool, executor: Executor) -> list[Array]:
    """Return the table's row for each cell of each fold. Wrong actual values and missing forecasts are refused."""
    if rows.meaning.by_window:
        sources = [WindowMatcher(rows, fold).sources() for fold in folds]
    else:
        sources = [Matcher(rows, fold, as_local_time).sources(executor) for fold in folds]
    for fold, fold_sources in zip(folds, sources, strict=True):
        if rows.meaning.actual:
            list(executor.map(partial(_check_actuals, rows, fold, fold_sources), fold.windows.parts()))
    has_holes = not all(np.isfinite(values.sum()) for values in rows.values.values())
    if has_holes or any(fold_sources.min() < 0 for fold_sources in sources):
        for columns in rows.meaning.models.values():
            for names in filter(None, [columns.point, *([name] for name in columns.quantiles.values())]):
                _check_complete(rows, names, folds, sources)
    return sources


def _gathered(rows: KeyedRows, names: Sequence[str], sources: Array) -> Array:
    """Return the values in the table's rows ``sources``, as (windows, rows, columns).

    ``names`` is one column of the table, or one column for each target.
    """
    values = [rows.values[name][sources] for name in names]
    if len(values) > 1:
        return np.concatenate(values, axis=2)
    return values[0]


def _check_actuals(rows: KeyedRows, task: Task, sources: Array, part: Part) -> None:
    """Refuse a table whose actual values differ from the dataset's in a part of the windows."""
    assert rows.meaning.actual
    actuals = task.actuals(part)
    table_rows = sources[part.place]
    given, expected = rows.values[rows.meaning.actual][table_rows], actuals.real
    with np.errstate(invalid="ignore"):
        error = np.abs(given - expected)
        # Both sides may have been rounded to float32: the table in original units, and the dataset once scaled.
        tolerance = 1e-5 * np.abs(expected) + 1e-6 * np.abs(actuals.units.scale)
        differs = (error > tolerance) & actuals.scored & (table_rows >= 0)
    if differs.any():
        cell = np.argwhere(differs)[0]
        window, ahead, column = cell
        raise _ActualsMismatch(
            f"{rows.where(table_rows[*cell])}: {quote(rows.meaning.actual)} is {given[*cell]:.7g}, and the dataset has "
            f"{expected[*cell]:.7g}, in {cell_text(task, cast(slice, part.place).start + window, ahead, column)}",
            "the predictions belong to other data, other units or another fold; score them on the dataset "
            "that they are for",
        )


def _check_complete(rows: KeyedRows, names: Sequence[str], folds: Sequence[Task], sources: list[Array]) -> None:
    """Refuse a column that lacks a prediction for any cell that is scored."""
    first = ""  # the text that names the first cell without a prediction
    lacking = total = 0
    for number, (fold, fold_sources) in enumerate(zip(folds, sources, strict=True)):
        for actuals in map(fold.actuals, fold.windows.parts()):
            place = cast(slice, actuals.part.place)
            table_rows = fold_sources[place]
            absent = ((table_rows < 0) | ~np.isfinite(_gathered(rows, names, table_rows))) & actuals.scored
            lacking += int(absent.sum())
            total += int(actuals.scored.sum())
            if absent.any() and not first:
                window, ahead, column = np.argwhere(absent)[0]
                first = cell_text(fold, place.start + window, ahead, column)
                if len(folds) > 1:
                    first += f" in fold {number}"
    if lacking:
        split = folds[0].windows.split
        if rows.meaning.by_window:
            hint = f'{how_to_forecast(folds[0])}, for every target and every window of ds.contexts("{split}")'
        else:
            hint = f'forecast from every cutoff of ds.cutoffs("{split}"), over the whole horizon'
        raise SeqcutError(
            f"{rows.name} lacks {first}: {lacking:,} of {total:,} forecasts of {quote(names[0])} are missing",
            other_stride(rows, folds[0]) or "",
            f"{hint}; or check that they are of this fold and split" if 2 * lacking >= total else hint,
        )


def _model(rows: KeyedRows, columns: ModelColumns, task: Task, sources: Array) -> Model:
    """Return the model that some columns of a table hold, for one fold."""
    if isinstance(task, QuantityTask):
        return model_in_columns(rows, columns, sources)
    # Labels from a table get the same checks as labels from an array.
    predicted = task.arranged(np.nan_to_num(_gathered(rows, columns.point_or_median, sources)), False, rows.name)
    return Model(lambda actuals: predicted[actuals.part.place])


def model_in_columns(rows: KeyedRows, columns: ModelColumns, sources: Array) -> Model:
    """Return the model whose quantities some columns of a table hold.

    ``sources`` holds the table's row for each cell. Without a point forecast, any median serves as one.
    """
    levels = tuple(sorted(columns.quantiles))
    names = columns.point_or_median
    has_all = sources.min() >= 0

    def values_of(columns: Sequence[str], actuals: Actuals) -> Array:
        table_rows = sources[actuals.part.place]
        values = _gathered(rows, columns, table_rows)
        return values if has_all else np.where(table_rows < 0, np.nan, values)

    def point(actuals: Actuals) -> Array:
        return values_of(names, actuals)

    def quantiles(actuals: Actuals) -> Array:
        return np.stack([values_of([columns.quantiles[level]], actuals) for level in levels], axis=3)

    has_bands = any(header.startswith("prediction-lo-") for header in columns.quantiles.values())
    return Model(point if names else None, quantiles if levels else None, levels, real=True, has_bands=has_bands)
