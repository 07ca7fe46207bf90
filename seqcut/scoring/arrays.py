"""Predictions that are arrays in the order of the windows: reading them, and refusing those of the wrong shape."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, offsets
from seqcut.load.units import as_array
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.notices import notice
from seqcut.scoring.request import ScoreOptions, are_original, levels_of
from seqcut.scoring.table import Model, Predict
from seqcut.scoring.tasks.task import Shape, Task


def name_of(given: Any) -> str:
    """Return the name that messages use for an array of predictions: its path, or else a description."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    return "the array of predictions"


def read(given: Any) -> Array:
    """Return the numbers in a ``.npy`` file, an array or a tensor."""
    name = name_of(given)
    with refusing_os_errors(f"read {name}", "check the path of the predictions"):
        try:
            numbers = np.lib.format.open_memmap(name, "r") if isinstance(given, str | os.PathLike) else as_array(given)
        except (ValueError, EOFError) as error:
            raise SeqcutError(f"{name} is not a .npy array of numbers: {error}", "write it with np.save") from None
    if numbers.dtype.kind not in "fiub":
        raise SeqcutError(f"{name} holds {numbers.dtype}, not numbers", "save the model's output with np.save")
    return np.asarray(numbers)


def by_fold(predicted: Array, folds: Sequence[Task], name: str) -> list[Array]:
    """Split an array that holds the predictions of all folds, one after the other, into an array for each fold."""
    if len(folds) == 1:
        return [predicted]
    edges = offsets(np.array([fold.windows.array_length for fold in folds]))
    if predicted.shape[:1] == (edges[-1] * folds[0].length,):  # in the order of ds.table
        edges *= folds[0].length
    if predicted.shape[:1] != (edges[-1],):
        raise SeqcutError(
            f"{name} has shape {predicted.shape}, and the {len(folds)} folds have {edges[-1]:,} windows in all",
            "join the predictions of all folds in their order, or score one fold's own folder",
        )
    return np.split(predicted, edges[1:-1])


def _arranged(
    task: Task, predicted: Array, name: str, time_major: bool | None, last_axis: Shape, finite: bool
) -> Array:
    """Check the shape of predictions, and return them as (windows, rows, columns) plus any last axis.

    ``last_axis`` holds the length of the axis of quantiles or sample paths, and is empty for point forecasts. With
    ``finite``, NaN and infinity are refused.
    """
    predicted = task.with_series_as_windows(predicted)
    split = task.windows.split
    shapes = _shapes(task, predicted, time_major, last_axis)
    if predicted.shape not in shapes:
        hint = f'predict every window in the order of ds.arrays("{split}"), or choose another --split'
        if "quantiles" in task.flags and not last_axis and predicted.shape[:-1] in shapes:
            hint = (
                "if its last axis holds quantiles, give their levels with --quantiles; if sample paths, add --samples"
            )
        if last_axis and predicted.shape in [shape[:-1] for shape in shapes]:
            hint = "it holds point forecasts, so drop --quantiles or --samples"
        needs = f"{split} needs {shapes[0]}: ({task.axes}{', quantiles or samples' if last_axis else ''})"
        raise SeqcutError(f"{name} has shape {predicted.shape}, and {needs}", hint)
    if finite:
        _refuse_non_finite(name, predicted)
    if last_axis:
        return np.stack([task.arranged(level, time_major, name) for level in np.moveaxis(predicted, -1, 0)], axis=3)
    return task.arranged(predicted, time_major, name)


def _last_axis(array: Array, asked: ScoreOptions) -> Shape:
    """Return the length of the axis of quantiles or sample paths that the options announce, if they do."""
    if asked.samples:
        return array.shape[-1:]
    return (len(levels),) if (levels := levels_of(asked.quantiles)) else ()


def _shapes(task: Task, predicted: Array, time_major: bool | None, last_axis: Shape) -> list[Shape]:
    """Return the shapes that predictions may have."""
    given = predicted.shape[: predicted.ndim - len(last_axis)]
    return [(*shape, *last_axis) for shape in task.shapes(given, time_major)]


def lacks_last_axis(task: Task, array: Array, asked: ScoreOptions) -> bool:
    """Return whether an array holds point forecasts, although the options announce quantiles or sample paths."""
    if not (last_axis := _last_axis(array, asked)):
        return False
    array = task.with_series_as_windows(array)
    as_announced, as_points = (_shapes(task, array, asked.time_major, axis) for axis in (last_axis, ()))
    return array.shape not in as_announced and array.shape in as_points


def as_model(
    task: Task, array: Array, name: str, asked: ScoreOptions, finite: bool = True, may_all_cross: bool = False
) -> Model:
    """Wrap an array of predictions as a ``Model``. The median of any quantiles or sample paths is the point forecast.

    ``name`` is for messages. With ``finite``, NaN and infinity are refused. ``may_all_cross`` says that the last axis
    surely holds these quantiles, however many are out of order.
    """
    real = are_original(asked.units)
    levels = levels_of(asked.quantiles)
    last_axis = _last_axis(array, asked)
    predicted = _arranged(task, array, name, asked.time_major, last_axis, finite)
    if asked.units is None:
        task.check_scaled(predicted, () if asked.samples else levels, name)
    if not last_axis:
        return Model(_part_of(predicted), real=real)
    median: Array | None
    paths = _part_of(predicted) if asked.samples else None
    if asked.samples:
        median = np.median(predicted, axis=3)
        predicted = np.moveaxis(np.quantile(predicted, levels or [0.5], axis=3), 0, 3)
    else:
        if check_crossing(np.moveaxis(predicted, 3, 0), name, may_all_cross):
            predicted = np.sort(predicted, axis=3)
        median = predicted[..., levels.index(0.5)] if 0.5 in levels else None
    point = None if median is None else _part_of(median)
    return Model(point, _part_of(predicted) if levels else None, levels, real, paths)


def _part_of(predicted: Array) -> Predict:
    return lambda actuals: predicted[actuals.part.place]


def check_crossing(quantiles: Sequence[Array] | Array, name: str, may_all_cross: bool = False) -> bool:
    """Return whether some forecasts have quantiles out of order, which the caller must then sort.

    ``quantiles`` has an entry for each level, lowest first. A notice reports the sorting. The predictions are refused
    if most forecasts are out of order, unless that is only among a few of many levels, which lie close together.
    """
    crossing, crossed_pairs = np.zeros(quantiles[0].shape, bool), 0
    for low, high in itertools.pairwise(quantiles):
        is_crossed = high < low
        crossing |= is_crossed
        crossed_pairs += int(np.count_nonzero(is_crossed))
    count, pairs = int(np.count_nonzero(crossing)), crossing.size * (len(quantiles) - 1)
    if 2 * count > crossing.size and 3 * crossed_pairs > pairs and not may_all_cross:
        message = f"the quantiles of {name} cross in {count:,} of {crossing.size:,} forecasts, so they are out of order"
        hint = "check whether they are swapped: the lowest level has the lowest value, once a model has learned enough"
        raise SeqcutError(message, hint)
    if count:
        notice(f"sorted the quantiles of {name}, which cross in {count:,} of {crossing.size:,} forecasts")
    return count > 0


def _refuse_non_finite(name: str, predicted: Array) -> None:
    for part in blocks(len(predicted), predicted[:1].size):
        if (bad := ~np.isfinite(predicted[part])).any():
            at = np.argwhere(bad)[0]
            index = [part.start + int(at[0]), *at[1:].tolist()]
            message = f"{name} holds {predicted[part][tuple(at)]} at {index}, where a finite number is expected"
            raise SeqcutError(message, "look for NaN or infinity in the model's output")
