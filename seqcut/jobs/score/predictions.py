"""A user's predictions: reading them, and refusing those of the wrong shape."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, blocks
from seqcut.core.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.core.wording import quote
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.load.units import as_array

Levels = tuple[float, ...]


def levels_of(quantiles: str | Sequence[float] | None) -> Levels:
    """``--quantiles``."""
    if quantiles is None:
        return ()
    try:
        levels = tuple(map(float, quantiles.split(",") if isinstance(quantiles, str) else quantiles))
    except (TypeError, ValueError):
        levels = ()
    if not levels or not (np.diff([0, *levels, 1]) > 0).all():
        hint = "give levels between 0 and 1 in rising order, as in --quantiles 0.1,0.5,0.9"
        raise UsageError(f"--quantiles cannot be {quote(quantiles)}", hint)
    return levels


def load(forecasts: Forecasts, given: Any, time_major: bool | None, levels: Levels = (), finite: bool = True) -> Array:
    """Forecasts are (n, H, T), or (n, H, T, Q) with ``levels``; classes are (n,), and other labels (n, k)."""
    name, found = _read(given)
    options, count, width = forecasts.options, forecasts.count(), len(forecasts.columns)
    if levels and not options.predict:
        raise UsageError("--quantiles is for forecasts, and this dataset has labels", "drop --quantiles")
    last = (len(levels),) if levels else ()
    shapes = [(*shape, *last) for shape in _shapes(forecasts, found.shape[: found.ndim - len(last)], count, time_major)]
    if found.shape not in shapes:
        axes = "windows, forecast rows, targets" if options.predict else "windows, labels"
        hint = f'predict every window in the order of ds.arrays("{forecasts.split}"), or choose another --split'
        if options.predict and not levels and found.shape[:-1] in shapes:
            hint = "if its last axis holds quantiles, give their levels with --quantiles"
        needs = f"{forecasts.split} needs {shapes[0]}: ({axes}{', quantiles' if levels else ''})"
        raise SeqcutError(f"{name} has shape {found.shape}, and {needs}", hint)
    _check_values(name, found, finite, bool(levels))
    if not options.predict:
        if forecasts.opened.manifest.facts.integer_label:
            return found.argmax(axis=1) if found.shape[1:] > (1,) else found.reshape(count)
        return found.reshape(count, -1)
    found = found.swapaxes(0, 1) if time_major or found.shape[0] != count else found
    return found.reshape(count, -1, width, *last)[:, -options.predict :]


def name_of(given: Any) -> str:
    """For messages."""
    return os.fspath(given) if isinstance(given, str | os.PathLike) else "the array of predictions"


def _read(given: Any) -> tuple[str, Array]:
    name = name_of(given)
    with refusing_os_errors(f"read {name}", "check the path of the predictions"):
        try:
            found = np.lib.format.open_memmap(name, "r") if isinstance(given, str | os.PathLike) else as_array(given)
        except (ValueError, EOFError) as error:
            raise SeqcutError(f"{name} is not a .npy array of numbers: {error}", "write it with np.save") from None
    if found.dtype.kind not in "fiub":
        raise SeqcutError(f"{name} holds {found.dtype}, not numbers", "save the model's output with np.save")
    return name, np.asarray(found)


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


def _shapes(forecasts: Forecasts, found: tuple[int, ...], count: int, time_major: bool | None) -> list[tuple[int, ...]]:
    options, facts, width = forecasts.options, forecasts.opened.manifest.facts, len(forecasts.columns)
    if not options.predict:
        if facts.integer_label:
            return [(count,), (count, 1), (count, len(facts.classes)) if facts.classes else (count, *found[1:2])]
        return [(count, 1), (count,)] if width == 1 else [(count, width)]
    lengths = (options.predict, options.window.overlap + options.window.horizon)
    by_window: list[tuple[int, ...]] = [(count, length, width) for length in lengths]
    by_time: list[tuple[int, ...]] = [(length, count, width) for length in lengths]
    if time_major is None and options.group:
        if found in by_window and found in by_time and count > 1:
            message = f"shape {found} could have the members first or the forecast rows"
            raise SeqcutError(message, "add --time-major or --batch-major")
        return by_window + by_time
    if time_major:
        return by_time
    if width == 1:
        by_window.append((count, options.predict))
    if options.predict == 1:
        by_window.append((count, width))
    return by_window


def check_classes(forecasts: Forecasts, predictions: Array, given: Any) -> None:
    """Refuse predictions that are not classes of the dataset."""
    classes = forecasts.opened.manifest.facts.classes
    if classes and not np.isin(predictions, range(len(classes))).all():
        hint = "give each window's class number, or its scores for all classes"
        raise SeqcutError(f"{name_of(given)} holds values that are not class numbers below {len(classes)}", hint)
