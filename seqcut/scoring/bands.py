"""``calibrate`` and ``--bands``: conformal intervals for a point forecaster, from its errors on val.

Each error is divided by how much its window's inputs changed. So an interval grows and shrinks with its series.
"""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from seqcut.arrays import Array
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.hints import drop, lower
from seqcut.messages.wording import quote
from seqcut.scoring.given import one_model
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.choice import task_of
from seqcut.scoring.tasks.forecast import Forecast
from seqcut.scoring.tasks.quantities import in_original_units
from seqcut.scoring.tasks.task import Actuals, Model
from seqcut.scoring.windows import Part
from seqcut.store.manifest import checksum
from seqcut.store.output_file import BANDS, OutputFile, fingerprint

_FORMAT = "seqcut-bands"


class Bands(msgspec.Struct, frozen=True, kw_only=True):
    """What ``calibrate`` finds."""

    format: str
    dataset: str = ""  # the fingerprint of the one that they were made on, which the first releases did not write
    recipe: str  # tells the datasets that they hold for
    model: str
    windows: int
    lag: int  # over which the changes of the inputs are taken
    least_scales: list[float]  # for each target, the scale of a window that is flat
    never_negative: list[bool]
    factors: dict[str, list[list[float]]]  # by level, as (steps, targets)


def calibrate(opened: OpenedDataset, given: Any, levels: Any, asked: ScoreOptions) -> dict[str, Any]:
    """Return the bands of one model, whose predictions for val are ``given``."""
    task, percents = task_of(opened, "val", "calibrate"), _percents(levels)
    if not isinstance(task, Forecast):
        raise UsageError(f"calibrate is for forecasts, and {opened.folder.name} has none", "split with --predict")
    name, model = one_model(given, task, asked)
    if asked.quantiles is not None or model.point is None:
        message = "calibrate is for point forecasts, and these are quantiles"
        raise UsageError(message, "give a point forecast, such as their median, with no --quantiles")
    lag = task.season(asked) if 2 * task.season(asked) <= task.design.steps else 1
    errors, scales = [], []
    for actuals in map(task.actuals, task.windows.parts()):
        errors.append(np.where(actuals.scored, np.abs(in_original_units(model, actuals) - actuals.real), np.nan))
        scales.append(_changes(task, actuals.part, lag))
    scale = np.concatenate(scales)
    least = np.array([np.quantile(own[own > 0], 0.01) if own.any() else 1 for own in scale[:, 0].T])
    ordered = np.sort(np.concatenate(errors) / np.where(scale > 0, scale, least), axis=0)
    factors = {f"{percent:g}": _at_rank(ordered, percent).tolist() for percent in percents}
    bands = Bands(
        format=_FORMAT,
        dataset=fingerprint([opened.manifest]),
        recipe=_recipe_of(opened),
        model=name,
        windows=len(ordered),
        lag=lag,
        least_scales=least.tolist(),
        never_negative=_never_negative(task),
        factors=factors,
    )
    return msgspec.to_builtins(bands)


def write_bands(opened: OpenedDataset, given: Any, levels: Any, asked: ScoreOptions, path: str, force: bool) -> None:
    """Write what ``calibrate`` returns as a JSON file."""
    output = OutputFile(path, BANDS, fingerprint([opened.manifest]), force)
    output.check()
    output.write(json.dumps(calibrate(opened, given, levels, asked), allow_nan=False).encode() + b"\n")


def _percents(levels: Any) -> list[float]:
    try:
        percents = sorted(set(map(float, str(levels).split(",") if np.ndim(levels) == 0 else levels)))
    except (TypeError, ValueError):
        percents = []
    if not percents or not all(1 <= percent < 100 for percent in percents):
        raise UsageError(f"--level cannot be {quote(levels)}", "give percentages under 100, as in --level 80,95")
    return percents


def _changes(task: Forecast, part: Part, lag: int) -> Array:
    """Return the mean absolute change over ``lag`` rows among each window's observed inputs, as (windows, 1, T)."""
    values, observed = task.inputs(part)
    both = observed[:, lag:] & observed[:, :-lag]
    changes = np.where(both, np.abs(values[:, lag:] - values[:, :-lag]), 0)
    return changes.sum(axis=1, keepdims=True) / np.maximum(both.sum(axis=1, keepdims=True), 1)


def _at_rank(ordered: Array, percent: float) -> Array:
    """Return, of n sorted errors and any NaN after them, the one at rank (n + 1) times the level, rounded up."""
    counts = (~np.isnan(ordered)).sum(axis=0)
    needed = math.ceil(round(percent / (100 - percent), 9))
    if counts.min() < needed:
        raise SeqcutError(
            f"a level of {percent:g}% needs {needed:,} windows, and val has {counts.min():,} with an actual value",
            "give val more windows, with seqcut recut --eval-stride 1 or a longer --split",
            lower("level"),
        )
    ranks = np.ceil(((counts + 1) * percent / 100).round(9)).astype(np.int64)
    return np.take_along_axis(ordered, ranks[None] - 1, axis=0)[0]


def _never_negative(task: Forecast) -> list[bool]:
    dataset = DatasetRows(task.opened, "calibrate")
    columns = {column.name: column for column in dataset.columns()}
    return [
        "train" in dataset.spans
        and not any(((block.cells < 0) & dataset.within("train", block)).any() for block in columns[name].blocks())
        for name in task.columns
    ]


def _recipe_of(opened: OpenedDataset) -> str:
    """Return a hash of all that a model's errors depend on. It is the same in what ``apply`` makes of a dataset."""
    names = ("features", "target", "known", "steps", "predict", "lead", "anchor", "delay")
    shape = {name: getattr(opened.manifest.options, name) for name in names}
    return checksum(shape | {"scaler": opened.scaler.to_json(), "ranges": opened.manifest.facts.recipe.get("ranges")})


def read(given: Any) -> Bands:
    """Return the bands that ``calibrate`` gave, or those of its file."""
    name = "bands=" if isinstance(given, Mapping) else os.fspath(given)
    with refusing_os_errors(f"read {name}", "check the path given to --bands"):
        try:
            return msgspec.convert(given if isinstance(given, Mapping) else json.loads(Path(name).read_bytes()), Bands)
        except ValueError as error:
            raise SeqcutError(f"{name} holds no bands: {error}", "write them with seqcut calibrate") from None


def banded(model: Model, task: Any, bands: Bands) -> Model:
    """Return the model with the ends of the intervals as its quantiles."""
    if bands.recipe != _recipe_of(task.opened):
        message = f"the bands are of another recipe than that of {task.opened.folder.name}"
        raise SeqcutError(message, "calibrate on this dataset, or on the one that it was applied from")
    if model.levels:
        raise UsageError("--bands is for point forecasts, and these have quantiles", drop("bands"))
    ends = {
        round(0.5 + side * float(percent) / 200, 6): side * np.array(factor)
        for percent, factor in bands.factors.items()
        for side in (-1, 1)
    }
    levels, lowest = tuple(sorted(ends)), np.where(bands.never_negative, 0, -np.inf)[:, None]

    def point(actuals: Actuals) -> Array:
        return in_original_units(model, actuals)

    def quantiles(actuals: Actuals) -> Array:
        scale = _changes(task, actuals.part, bands.lag)
        scale = np.where(scale > 0, scale, bands.least_scales)
        factors = np.stack([ends[level] for level in levels], axis=-1)
        return np.maximum(point(actuals)[..., None] + scale[..., None] * factors, lowest)

    return model._replace(point=point, quantiles=quantiles, levels=levels, real=True)
