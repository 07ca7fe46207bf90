"""``calibrate`` and ``--bands``: conformal intervals for a point forecaster, from its errors on val.

Each error is divided by its window's scale, which is the mean absolute change among the window's inputs. So an interval
is wide where its series moves much, and narrow where the series is calm.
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
    """The result of ``calibrate``. Half the width of an interval is a factor times the scale of the window."""

    format: str
    dataset: str = ""  # the fingerprint of the calibration dataset; files of the first releases lack it
    recipe: str  # the bands are valid for any dataset with this ``_recipe_hash``
    model: str
    windows: int
    lag: int  # in rows: a window's scale is the mean absolute difference between inputs this far apart
    least_scales: list[float]  # for each target, the scale to use for a window whose inputs do not change
    never_negative: list[bool]  # for each target, whether its intervals stop at 0
    factors: dict[str, list[list[float]]]  # by level, as (steps, targets)


def calibrate(opened: OpenedDataset, given: Any, levels: Any, asked: ScoreOptions) -> dict[str, Any]:
    """Return the conformal bands of one model as plain data.

    ``given`` holds the model's predictions for val, and ``levels`` the percentages that the intervals should cover.
    """
    task = task_of(opened, "val", "calibrate")
    percents = _parse_percents(levels)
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
        scales.append(_input_scales(task, actuals.part, lag))
    scale = np.concatenate(scales)
    least_scales = np.array([_least_scale(of_target) for of_target in scale[:, 0].T])
    ordered = np.sort(np.concatenate(errors) / np.where(scale > 0, scale, least_scales), axis=0)
    factors = {f"{percent:g}": _conformal_quantile(ordered, percent).tolist() for percent in percents}
    bands = Bands(
        format=_FORMAT,
        dataset=fingerprint([opened.manifest]),
        recipe=_recipe_hash(opened),
        model=name,
        windows=len(ordered),
        lag=lag,
        least_scales=least_scales.tolist(),
        never_negative=_never_negative(task),
        factors=factors,
    )
    return msgspec.to_builtins(bands)


def write_bands(opened: OpenedDataset, given: Any, levels: Any, asked: ScoreOptions, path: str, force: bool) -> None:
    """Write what ``calibrate`` returns as a JSON file."""
    output = OutputFile(path, BANDS, fingerprint([opened.manifest]), force)
    output.check()
    output.write(json.dumps(calibrate(opened, given, levels, asked), allow_nan=False).encode() + b"\n")


def _parse_percents(levels: Any) -> list[float]:
    """Return the distinct percentages of ``--level`` in rising order, from a number, a text or a sequence."""
    try:
        percents = sorted(set(map(float, str(levels).split(",") if np.ndim(levels) == 0 else levels)))
    except (TypeError, ValueError):
        percents = []
    if not percents or not all(1 <= percent < 100 for percent in percents):
        raise UsageError(f"--level cannot be {quote(levels)}", "give percentages under 100, as in --level 80,95")
    return percents


def _input_scales(task: Forecast, part: Part, lag: int) -> Array:
    """Return the mean absolute change over ``lag`` rows among each window's observed inputs, as (windows, 1, T)."""
    values, observed = task.inputs(part)
    both = observed[:, lag:] & observed[:, :-lag]
    changes = np.where(both, np.abs(values[:, lag:] - values[:, :-lag]), 0)
    return changes.sum(axis=1, keepdims=True) / np.maximum(both.sum(axis=1, keepdims=True), 1)


def _least_scale(scales: Array) -> float:
    """Return the scale for windows whose inputs do not change: the 1% quantile of the positive ``scales``, or 1."""
    return np.quantile(scales[scales > 0], 0.01) if scales.any() else 1


def _conformal_quantile(ordered: Array, percent: float) -> Array:
    """Return, for each step and target, the error at rank (n + 1) times the level, rounded up.

    ``ordered`` is (windows, steps, targets). Along its first axis it holds n sorted errors, and then any NaN. A level
    that needs more errors than there are is refused.
    """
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
    """Return, for each target, whether no training value is negative. Without a train split all are False."""
    dataset = DatasetRows(task.opened, "calibrate")
    columns = {column.name: column for column in dataset.columns()}
    return [
        "train" in dataset.spans
        and not any(((block.cells < 0) & dataset.within("train", block)).any() for block in columns[name].blocks())
        for name in task.columns
    ]


def _recipe_hash(opened: OpenedDataset) -> str:
    """Return a hash of the settings that a model's errors depend on. ``apply`` leaves the hash unchanged."""
    names = ("features", "target", "known", "steps", "predict", "lead", "anchor", "delay")
    shape = {name: getattr(opened.manifest.options, name) for name in names}
    return checksum(shape | {"scaler": opened.scaler.to_json(), "ranges": opened.manifest.facts.recipe.get("ranges")})


def read(given: Any) -> Bands:
    """Return the bands in a dict that ``calibrate`` returned, or in the file at a path."""
    name = "bands=" if isinstance(given, Mapping) else os.fspath(given)
    with refusing_os_errors(f"read {name}", "check the path given to --bands"):
        try:
            return msgspec.convert(given if isinstance(given, Mapping) else json.loads(Path(name).read_bytes()), Bands)
        except ValueError as error:
            raise SeqcutError(f"{name} holds no bands: {error}", "write them with seqcut calibrate") from None


def banded(model: Model, task: Any, bands: Bands) -> Model:
    """Return the model with the ends of the intervals as its quantiles."""
    if bands.recipe != _recipe_hash(task.opened):
        message = f"the bands are of another recipe than that of {task.opened.folder.name}"
        raise SeqcutError(message, "calibrate on this dataset, or on the one that it was applied from")
    if model.levels:
        raise UsageError("--bands is for point forecasts, and these have quantiles", drop("bands"))
    ends = {
        round(0.5 + side * float(percent) / 200, 6): side * np.array(factor)
        for percent, factor in bands.factors.items()
        for side in (-1, 1)
    }
    levels = tuple(sorted(ends))
    lowest = np.where(bands.never_negative, 0, -np.inf)[:, None]

    def point(actuals: Actuals) -> Array:
        return in_original_units(model, actuals)

    def quantiles(actuals: Actuals) -> Array:
        scale = _input_scales(task, actuals.part, bands.lag)
        scale = np.where(scale > 0, scale, bands.least_scales)
        factors = np.stack([ends[level] for level in levels], axis=-1)
        return np.maximum(point(actuals)[..., None] + scale[..., None] * factors, lowest)

    return model._replace(point=point, quantiles=quantiles, levels=levels, real=True)
