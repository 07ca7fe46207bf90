"""``calibrate``: finding from a model's errors on val how wide its intervals have to be. ``bands.py`` applies them."""

import json
import math
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from seqcut.arrays import Array, blocks, stretch_of
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import lower
from seqcut.messages.wording import quote
from seqcut.scoring import bands
from seqcut.scoring.given import one_model
from seqcut.scoring.request import Levels, ScoreOptions
from seqcut.scoring.seasonal_errors import weights_of_places
from seqcut.scoring.split_table import table_of_split
from seqcut.scoring.sums import summed
from seqcut.scoring.table import Actuals, ForecastTable
from seqcut.scoring.tasks.choice import task_of
from seqcut.store.output_file import BANDS, OutputFile, fingerprint

# A model may dip below 0 where the values never do. A forecast so many times as low as any on val is meant.
_TIMES_THE_LOWEST_FORECAST = 2
_ENOUGH_CHANGES = 7  # The mean of fewer changes may be tiny by chance.


def calibrate(opened: OpenedDataset, given: Any, levels: Any, asked: ScoreOptions) -> dict[str, Any]:
    """Return the conformal bands of one model as plain data.

    ``given`` holds the model's predictions for val, and ``levels`` the percentages that the intervals should cover.
    """
    task = task_of(opened, "val", "calibrate")
    percents = _parse_percents(levels)
    if not task.design.predict:
        raise UsageError(f"calibrate is for forecasts, and {opened.folder.name} has none", "split with --predict")
    name, model = one_model(given, task, asked)
    table = summed(table_of_split(task, {name: model}), asked)
    model, season = table.models[name], asked.season_of(opened.season)
    lag = season if 2 * season <= task.design.steps else 1
    all_actuals = list(map(table.actuals, table.parts()))

    def joined(of_part: Callable[[Actuals], Any], axis: int = 0) -> Array:
        return np.concatenate(list(map(of_part, all_actuals)), axis)

    def base(around: tuple[float, float] | None) -> Array:
        return joined(lambda actuals: bands.base_of(model, actuals, around), axis=1)

    actual = joined(lambda actuals: np.where(actuals.scored, actuals.real, np.nan))
    changes = bands.Changes(
        *joined(lambda actuals: bands.Changes.of(*table.inputs_of_forecasts(actuals.part), lag), axis=1)
    )
    enough_changes, usual_shares = int(np.clip(changes.counts.max(), 1, _ENOUGH_CHANGES)), _usual_shares(changes)
    scale = changes.scales(usual_shares, enough_changes)
    least_scales = np.array([_least_scale(of_target) for of_target in scale[:, 0].T])
    low, high = base(widest := _nearest_interval(model.levels, percents[-1]))
    scale = bands.unit_before_weights(np.where(scale > 0, scale, least_scales), low, high, bool(widest))
    forecast = (low + high) / 2
    by_place, places = weights_of_places(table, np.abs(actual - forecast) / scale, season)
    # Where a model never errs, as with solar power at night, no width is needed, and none can be learnt.
    weight = np.where(by_place > 0, by_place, np.nan)[places]
    unit = scale * weight
    intervals = {}
    for percent in percents:
        low, high = base(around := _nearest_interval(model.levels, percent))
        low, high = bands.stretched(low, high, weight)
        below, above = _factors((low - actual) / unit, (actual - high) / unit, percent)
        intervals[f"{percent:g}"] = bands.Interval(around, below.tolist(), above.tolist())
    found = bands.Bands(
        format=bands.FORMAT,
        dataset=fingerprint([opened.manifest]),
        recipe=bands.recipe_hash(opened),
        model=name,
        is_baseline=model.is_baseline,
        had_bands=model.has_bands,
        total=table.total,
        cumulative=table.is_cumulative,
        windows=table.count,
        lag=lag,
        enough_changes=enough_changes,
        usual_shares=usual_shares.tolist(),
        least_scales=least_scales.tolist(),
        by_place=by_place.tolist(),
        floored_from=_floored_from(table, actual, forecast),
        intervals=intervals,
    )
    return json.loads(msgspec.json.encode(found))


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


def _usual_shares(changes: bands.Changes) -> Array:
    """Return, for each target, the median ratio of a window's mean change to its mean size, or 1 if none shows it."""
    shares = []
    for total, weight in zip(changes.total[:, 0].T, (changes.counts * changes.size)[:, 0].T, strict=True):
        shares.append(np.median(total[total > 0] / weight[total > 0]) if total.any() else 1)
    return np.array(shares, np.float64)


def _least_scale(scales: Array) -> float:
    """Return the scale for windows whose inputs do not change: the 1% quantile of the positive ``scales``, or 1."""
    return np.quantile(scales[scales > 0], 0.01) if scales.any() else 1


def _nearest_interval(levels: Levels, percent: float) -> tuple[float, float] | None:
    """Return the two of a model's own levels that lie nearest to the ends of an interval, or None if it has no two."""
    if len(levels) < 2:
        return None
    low = min(levels[:-1], key=lambda level: abs(level - (0.5 - percent / 200)))
    return low, min((level for level in levels if level > low), key=lambda level: abs(level - (0.5 + percent / 200)))


def _factors(below: Array, above: Array, percent: float) -> tuple[Array, Array]:
    """Return how many units each end of an interval has to move, as (steps, targets).

    ``below`` and ``above`` are (windows, steps, targets), and say by how many units each actual value lies beyond
    that end. Each side takes half of the misses. If the windows are too few for that, both move alike.
    """
    counts = np.count_nonzero(~np.isnan(below), axis=0)
    if counts.min() < (needed := _needed_windows(percent)):
        raise SeqcutError(
            f"a level of {percent:g}% needs {needed:,} windows, and val has {counts.min():,} with an actual value",
            "give val more windows, with seqcut recut DIR --eval-stride 1, or split again with a longer val",
            lower("level"),
        )
    of_one_side = 50 + percent / 2
    if counts.min() < _needed_windows(of_one_side):
        both = _conformal_quantile(np.maximum(below, above), counts, percent)
        return both, both
    return _conformal_quantile(below, counts, of_one_side), _conformal_quantile(above, counts, of_one_side)


def _needed_windows(percent: float) -> int:
    return math.ceil(round(percent / (100 - percent), 9))


def _conformal_quantile(errors: Array, counts: Array, percent: float) -> Array:
    """Return, for each step and target, that of its n errors whose rank is (n + 1) times the level, rounded up."""
    ranks = np.ceil(((counts + 1) * percent / 100).round(9)).astype(np.int64)
    return np.take_along_axis(np.sort(errors, axis=0), ranks[None] - 1, axis=0)[0]


def _floored_from(table: ForecastTable, actual: Array, forecast: Array) -> list[float | None]:
    """Return ``Bands.floored_from``, given the actual values and the forecasts of val."""
    rows, is_negative = table.rows, (actual < 0).any(axis=(0, 1))
    stops = table.history_stops.copy()
    np.maximum.at(stops, table.windows.series, table.design.window.stop(table.windows.rows))
    for block in blocks(len(rows), len(table.columns)):
        numbers = np.arange(block.start, block.stop)
        is_negative |= (rows.targets(block)[numbers < stops[stretch_of(rows.firsts, numbers)]] < 0).any(axis=0)
    lowest = _TIMES_THE_LOWEST_FORECAST * np.fmin.reduce(forecast, axis=(0, 1), initial=0)
    return np.where(is_negative, np.array(None), lowest).tolist()
