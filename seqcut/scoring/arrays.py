"""Predictions that are arrays in the order of the windows: reading them, and refusing those of the wrong shape."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, offsets
from seqcut.load.units import as_array
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.scoring.request import Levels, are_original
from seqcut.scoring.tasks.task import Model, Task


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


def arranged(
    task: Task, found: Array, name: str, time_major: bool | None, levels: Levels, finite: bool = True
) -> Array:
    """Return predictions as (windows, rows, columns), with one more axis for any ``levels``."""
    found = task.by_member(found)
    last, split = (len(levels),) if levels else (), task.windows.split
    shapes = [(*shape, *last) for shape in task.shapes(found.shape[: found.ndim - len(last)], time_major)]
    if found.shape not in shapes:
        hint = f'predict every window in the order of ds.arrays("{split}"), or choose another --split'
        if "quantiles" in task.flags and not levels and found.shape[:-1] in shapes:
            hint = "if its last axis holds quantiles, give their levels with --quantiles"
        needs = f"{split} needs {shapes[0]}: ({task.axes}{', quantiles' if levels else ''})"
        raise SeqcutError(f"{name} has shape {found.shape}, and {needs}", hint)
    _check_values(name, found, finite, bool(levels))
    if levels:
        return np.stack([task.arranged(level, time_major, name) for level in np.moveaxis(found, -1, 0)], axis=3)
    return task.arranged(found, time_major, name)


def as_model(task: Task, predicted: Array, levels: Levels, units: str | None, name: str) -> Model:
    """Return the model of predictions that have been arranged. The median of any quantiles is its point forecast."""
    real = are_original(units)
    if units is None:
        task.check_scaled(predicted, name)
    if not levels:
        return Model(lambda actuals: predicted[actuals.part.place], real=real)
    median = (lambda actuals: predicted[actuals.part.place, ..., levels.index(0.5)]) if 0.5 in levels else None
    return Model(median, lambda actuals: predicted[actuals.part.place], levels, real)


def _check_values(name: str, found: Array, finite: bool, rising: bool) -> None:
    for part in blocks(len(found), found[:1].size):
        if finite and (bad := ~np.isfinite(found[part])).any():
            at = np.argwhere(bad)[0]
            message = f"{name} holds {found[part][tuple(at)]} at {_index(at, part)}, where a finite number is expected"
            raise SeqcutError(message, "look for NaN or infinity in the model's output")
        if rising and (bad := found[part][..., 1:] < found[part][..., :-1]).any():
            message = f"{name} has quantiles out of order at {_index(np.argwhere(bad)[0][:-1], part)}"
            raise SeqcutError(
                f"{message}: each is expected to be at least the one before", "sort them with np.sort(p, axis=-1)"
            )


def _index(at: Array, part: slice) -> list[int]:
    return [part.start + int(at[0]), *at[1:].tolist()]
