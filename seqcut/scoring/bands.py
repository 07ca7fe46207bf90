"""``--bands``: the conformal intervals that ``calibrate`` has found, put around a model's forecasts.

Each end of an interval lies a factor times a *unit* beyond the forecast, or beyond one of the model's own quantiles.
The unit is the mean absolute change among the window's inputs, or the width of those quantiles, times a weight for the
place in the season. So an interval is wide where its series moves much, and at the hours at which the model errs most.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from seqcut.arrays import Array
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice
from seqcut.messages.wording import argument, listing, quote
from seqcut.scoring.request import Levels
from seqcut.scoring.seasonal_errors import places_in_season
from seqcut.scoring.table import Actuals, ForecastTable, Model, converted, in_original_units
from seqcut.store.manifest import checksum

FORMAT = "seqcut-bands"
_SHARE_BESIDE_QUANTILES = 0.1
_NAME_OF_A_SPLIT = re.compile(r"(?i)(^|[-_. ])(val|valid|validation|test)(?=$|[-_. ])")


class Interval(msgspec.Struct, frozen=True):
    """How many units the ends of one interval lie below and above, each as (steps, targets)."""

    around: tuple[float, float] | None  # the model's own levels that are widened, or None for its point forecast
    below: list[list[float]]
    above: list[list[float]]


class Bands(msgspec.Struct, frozen=True, kw_only=True):
    """The result of ``calibrate``."""

    format: str
    dataset: str  # the fingerprint of the calibration dataset
    recipe: str  # the bands are valid for any dataset with this ``recipe_hash``
    model: str
    is_baseline: bool
    had_bands: bool  # see ``Model.has_bands``
    total: tuple[str, ...]  # as the table has it whose errors were calibrated
    cumulative: bool
    windows: int
    lag: int  # in rows: a window's scale is the mean absolute difference between inputs this far apart
    enough_changes: int  # A window that shows fewer, as that of a new series does, is taken to move as others do:
    usual_shares: list[float]  # for each target, the usual ratio of a window's mean change to its mean size
    least_scales: list[float]  # for each target, the scale to use for a window whose inputs do not change
    by_place: list[list[float]]  # (places in the season, targets): the weight of each
    # For each target, the least forecast for which the intervals stop at 0, or None if it has negative values.
    floored_from: list[float | None]
    intervals: dict[str, Interval]  # by level


class Changes(NamedTuple):
    """How much the observed inputs of some windows move. Each array is (windows, 1, targets)."""

    total: Array  # the sum of the absolute changes over the lag
    counts: Array  # how many such changes there are
    size: Array  # the mean absolute input

    @classmethod
    def of(cls, values: Array, observed: Array, lag: int) -> Self:
        """Return the changes over ``lag`` rows, given the inputs as (windows, S, T) and which were observed."""
        both = observed[:, lag:] & observed[:, :-lag]
        total = np.where(both, np.abs(values[:, lag:] - values[:, :-lag]), 0).sum(axis=1, keepdims=True)
        sizes = np.where(observed, np.abs(values), 0).sum(axis=1, keepdims=True)
        return cls(total, both.sum(axis=1, keepdims=True), sizes / np.maximum(observed.sum(axis=1, keepdims=True), 1))

    def scales(self, usual_shares: Array, enough: int) -> Array:
        """Return each window's mean change. Each that it lacks of ``enough`` is the usual share of its size."""
        lacking = np.maximum(enough - self.counts, 0)
        return (self.total + lacking * usual_shares * self.size) / (self.counts + lacking)


def unit_before_weights(scale: Array, low: Array, high: Array, has_quantiles: bool) -> Array:
    """Return the unit of an interval that is put around ``low`` and ``high``, but for the weight of its place.

    A model's own quantiles say better than its inputs how uncertain it is. But they may have no width to multiply.
    """
    return high - low + _SHARE_BESIDE_QUANTILES * scale if has_quantiles else scale


def base_of(model: Model, actuals: Actuals, around: tuple[float, float] | None) -> tuple[Array, Array]:
    """Return what an interval is put around, in original units: two of a model's quantiles, or its point forecast."""
    if around is None or model.quantiles is None:
        point = in_original_units(model, actuals)
        return point, point
    low, high = (model.quantiles(actuals)[..., model.levels.index(level)] for level in around)
    return converted(low, model.real, actuals), converted(high, model.real, actuals)


def stretched(low: Array, high: Array, weight: Array) -> tuple[Array, Array]:
    """Return the ends of an interval moved so that its width is ``weight`` times as large.

    The weight of a place has to scale a band's whole width. On the correction alone, it would narrow a model's wide
    quantiles most where the errors are largest.
    """
    further = (high - low) / 2 * (weight - 1)
    return low - further, high + further


def recipe_hash(opened: OpenedDataset) -> str:
    """Return a hash of the settings that a model's errors depend on. ``apply`` leaves the hash unchanged."""
    names = ("features", "target", "known", "steps", "predict", "lead", "anchor", "delay")
    shape = {name: getattr(opened.manifest.options, name) for name in names}
    return checksum(shape | {"scaler": opened.scaler.to_json(), "ranges": opened.manifest.facts.recipe.get("ranges")})


def read(given: Any, datasets: Sequence[OpenedDataset]) -> Bands:
    """Return the bands in a dict that ``calibrate`` returned, or in the file at a path, if they suit the datasets."""
    name = "bands=" if isinstance(given, Mapping) else os.fspath(given)
    with refusing_os_errors(f"read {name}", "check the path given to --bands"):
        try:
            bands = msgspec.convert(given if isinstance(given, Mapping) else json.loads(Path(name).read_bytes()), Bands)
        except ValueError as error:
            raise SeqcutError(
                f"{name} holds no bands of this release: {error}", "write them with seqcut calibrate"
            ) from None
    for opened in datasets:
        if bands.recipe != recipe_hash(opened):
            message = f"the bands are of another recipe than that of {opened.folder.name}"
            raise SeqcutError(message, "calibrate on this dataset, or on the one that it was applied from")
    return bands


def model_for(bands: Bands, models: Mapping[str, Model]) -> str:
    """Return the name of the model that the bands were made for. A name's word for its split does not count."""

    def plain(name: str) -> str:
        return _NAME_OF_A_SPLIT.sub("", name).strip("-_. ")

    candidates = [name for name, model in models.items() if model.is_baseline == bands.is_baseline]
    if bands.model in candidates:
        return bands.model
    named_alike = [name for name in candidates if plain(name) == plain(bands.model)]
    if len(named_alike) == 1:
        return named_alike[0]
    if len(candidates) == 1 and not bands.is_baseline:
        notice(f"the bands were made for {quote(bands.model)}, and {quote(candidates[0])} is taken to be that model")
        return candidates[0]
    message = f"the bands were made for {quote(bands.model)}, which is not among {listing(list(models))}"
    if bands.is_baseline or not candidates:
        raise UsageError(message, "calibrate the model that they are to go round, or give the predictions of that one")
    raise UsageError(message, f"calibrate a file that is named after its model, such as {candidates[0]}_val.npy")


def with_bands(table: ForecastTable, name: str, bands: Bands) -> ForecastTable:
    """Return the table in which the model ``name`` has the ends of the intervals as its quantiles."""
    model = table.models[name]
    _refuse_another_sum(table, bands)
    if model.has_bands and not bands.had_bands:
        raise UsageError(f"{quote(name)} has its bands already", drop("bands"))
    _refuse_other_quantiles(model.levels, bands)
    levels = tuple(
        sorted(round(0.5 + side * float(percent) / 200, 6) for percent in bands.intervals for side in (-1, 1))
    )
    intervals = [bands.intervals[percent] for percent in sorted(bands.intervals, key=float)]
    by_place, floored_from = np.array(bands.by_place), np.array(bands.floored_from, np.float64)

    def quantiles(actuals: Actuals) -> Array:
        inputs, observed = table.inputs_of_forecasts(actuals.part)
        scale = Changes.of(inputs, observed, bands.lag).scales(np.array(bands.usual_shares), bands.enough_changes)
        bases = [base_of(model, actuals, interval.around) for interval in intervals]
        low, high = bases[-1]
        unit = unit_before_weights(
            np.where(scale > 0, scale, bands.least_scales), low, high, bool(intervals[-1].around)
        )
        weight = by_place[places_in_season(table, actuals.part, len(by_place))]
        unit, bases = unit * weight, [stretched(*base, weight) for base in bases]
        ends = [base[0] - unit * interval.below for base, interval in zip(bases, intervals, strict=True)]
        ends += [base[1] + unit * interval.above for base, interval in zip(bases, intervals, strict=True)]
        stops_at_zero = ((low + high) / 2 >= floored_from) & ~(observed & (inputs < 0)).any(axis=1, keepdims=True)
        return np.maximum(np.sort(np.stack(ends, axis=3), axis=3), np.where(stops_at_zero, 0, -np.inf)[..., None])

    def point(actuals: Actuals) -> Array:
        return in_original_units(model, actuals)

    banded = model._replace(
        point=point if model.point else None, quantiles=quantiles, levels=levels, paths=None, real=True
    )
    return replace(table, models={**table.models, name: banded})


def _refuse_another_sum(table: ForecastTable, bands: Bands) -> None:
    """Refuse bands that were calibrated on other sums than the table's, since the errors of a sum are its own."""
    if (set(table.total), table.is_cumulative) == (set(bands.total), bands.cumulative):
        return
    flags = " ".join([f"--total {argument(bands.total)}"] * bool(bands.total) + ["--cumulative"] * bands.cumulative)
    made_with = flags or "neither --total nor --cumulative"
    raise UsageError(
        f"the bands were calibrated with {made_with}, and hold for no other forecasts",
        f"give {made_with} here too",
        "calibrate again with the flags that are given here",
    )


def _refuse_other_quantiles(levels: Levels, bands: Bands) -> None:
    """Refuse a model that lacks the quantiles which the bands widen, or has some where they go round a point."""
    needed = sorted({level for interval in bands.intervals.values() for level in interval.around or ()})
    if not needed and len(levels) > 1:
        message = "the bands are for point forecasts, and these have quantiles"
        raise UsageError(message, "calibrate the model's quantiles for val", drop("bands"))
    if not set(needed) <= set(levels):
        message = f"the bands widen the model's own quantiles {', '.join(map(str, needed))}, which these forecasts lack"
        raise UsageError(message, "give the quantiles that were calibrated, or calibrate the point forecasts")
