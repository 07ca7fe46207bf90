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
from seqcut.scoring.tasks.task import Model, Shape, Task


def name_of(given: Any) -> str:
    """Return what messages call some predictions."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    return "the array of predictions"


def read(given: Any) -> Array:
    """Return the numbers in a ``.npy`` file, an array or a tensor."""
    name = name_of(given)
    with refusing_os_errors(f"read {name}", "check the path of the predictions"):
        try:
            found = np.lib.format.open_memmap(name, "r") if isinstance(given, str | os.PathLike) else as_array(given)
        except (ValueError, EOFError) as error:
            raise SeqcutError(f"{name} is not a .npy array of numbers: {error}", "write it with np.save") from None
    if found.dtype.kind not in "fiub":
        raise SeqcutError(f"{name} holds {found.dtype}, not numbers", "save the model's output with np.save")
    return np.asarray(found)


def by_fold(found: Array, folds: Sequence[Task], name: str) -> list[Array]:
    """Return an array that holds the predictions of all folds, one after the other, as one for each."""
    if len(folds) == 1:
        return [found]
    edges = offsets(np.array([fold.windows.array_length for fold in folds]))
    if found.shape[:1] == (edges[-1] * folds[0].length,):  # in the order of ds.table
        edges *= folds[0].length
    if found.shape[:1] != (edges[-1],):
        raise SeqcutError(
            f"{name} has shape {found.shape}, and the {len(folds)} folds have {edges[-1]:,} windows in all",
            "join the predictions of all folds in their order, or score one fold's own folder",
        )
    return np.split(found, edges[1:-1])


def _arranged(task: Task, found: Array, name: str, time_major: bool | None, last: Shape, finite: bool) -> Array:
    """Return predictions as (windows, rows, columns), and then any ``last`` axis of quantiles or samples."""
    found, split = task.by_member(found), task.windows.split
    shapes = [(*shape, *last) for shape in task.shapes(found.shape[: found.ndim - len(last)], time_major)]
    if found.shape not in shapes:
        hint = f'predict every window in the order of ds.arrays("{split}"), or choose another --split'
        if "quantiles" in task.flags and not last and found.shape[:-1] in shapes:
            hint = (
                "if its last axis holds quantiles, give their levels with --quantiles; if sample paths, add --samples"
            )
        needs = f"{split} needs {shapes[0]}: ({task.axes}{', quantiles or samples' if last else ''})"
        raise SeqcutError(f"{name} has shape {found.shape}, and {needs}", hint)
    if finite:
        _refuse_the_infinite(name, found)
    if last:
        return np.stack([task.arranged(level, time_major, name) for level in np.moveaxis(found, -1, 0)], axis=3)
    return task.arranged(found, time_major, name)


def as_model(task: Task, found: Array, name: str, asked: ScoreOptions, finite: bool = True) -> Model:
    """Return the model of an array. The median of any quantiles or sample paths is its point forecast."""
    real, levels = are_original(asked.units), levels_of(asked.quantiles)
    last = found.shape[-1:] if asked.samples else (len(levels),) if levels else ()
    predicted = _arranged(task, found, name, asked.time_major, last, finite)
    if asked.units is None:
        task.check_scaled(predicted, () if asked.samples else levels, name)
    if not last:
        return Model(lambda actuals: predicted[actuals.part.place], real=real)
    middle: Array | None
    if asked.samples:
        middle = np.median(predicted, axis=3)
        predicted = np.moveaxis(np.quantile(predicted, levels or [0.5], axis=3), 0, 3)
    else:
        predicted = np.sort(predicted, axis=3) if cross(np.moveaxis(predicted, 3, 0), name) else predicted
        middle = predicted[..., levels.index(0.5)] if 0.5 in levels else None
    point = None if middle is None else lambda actuals: middle[actuals.part.place]
    return Model(point, (lambda actuals: predicted[actuals.part.place]) if levels else None, levels, real)


def cross(quantiles: Sequence[Array] | Array, name: str) -> bool:
    """Return whether some forecasts have quantiles out of order, and say so. Where most have, they are refused."""
    crossing = np.zeros(quantiles[0].shape, bool)
    for low, high in itertools.pairwise(quantiles):
        crossing |= high < low
    count = int(np.count_nonzero(crossing))
    if 2 * count > crossing.size:
        message = f"the quantiles of {name} cross in {count:,} of {crossing.size:,} forecasts, so they are out of order"
        raise SeqcutError(message, "check whether they are swapped: the lowest level has the lowest value")
    if count:
        notice(f"sorted the quantiles of {name}, which cross in {count:,} of {crossing.size:,} forecasts")
    return count > 0


def _refuse_the_infinite(name: str, found: Array) -> None:
    for part in blocks(len(found), found[:1].size):
        if (bad := ~np.isfinite(found[part])).any():
            at = np.argwhere(bad)[0]
            index = [part.start + int(at[0]), *at[1:].tolist()]
            message = f"{name} holds {found[part][tuple(at)]} at {index}, where a finite number is expected"
            raise SeqcutError(message, "look for NaN or infinity in the model's output")
