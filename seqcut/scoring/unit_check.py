"""Detecting predictions that should be scaled, but look as if they were in original units."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array
from seqcut.scoring.request import Levels
from seqcut.scoring.table import Actuals

_FAR_NEARER = 3  # by this factor the loss must be smaller in original units than in scaled ones
_ROUNDING = 1e-6  # in scaled units: how far float32 may move a true value
_STRAYING = 0.1  # in scaled units: how much further from the last input a sound forecast may lie than the inputs do


def look_original(predicted: Array, levels: Levels, sampled: Sequence[Actuals], bounds: Array) -> bool:
    """Return whether predictions fit some ``sampled`` windows far better in original units than as scaled values.

    ``predicted`` is (windows, rows, columns), and may have a last axis of quantiles at ``levels`` or of sample paths.
    ``bounds`` holds the lowest and the highest value that each column had, as (2, columns).
    """
    as_scaled = as_original = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for actuals in sampled:
            of_part = predicted[actuals.part.place]
            if of_part.ndim == 3:
                forecasts = {0.5: of_part}
            elif levels:
                forecasts = dict(zip(levels, np.moveaxis(of_part, 3, 0), strict=True))
            else:
                forecasts = {0.5: of_part.mean(axis=3)}
            for level, forecast in forecasts.items():
                if actuals.scored.any() or not actuals.shown:
                    losses = _losses(forecast, level, actuals)
                else:
                    losses = _losses_without_actuals(forecast, level, actuals, bounds)
                as_scaled += np.nansum(losses[0])
                as_original += np.nansum(losses[1])
    return as_original < as_scaled / _FAR_NEARER


def _loss(error: Array, level: float) -> Array:
    """Return twice the pinball loss, which a true quantile minimises. At the level 0.5 it is the absolute error."""
    return 2 * np.where(error > 0, (1 - level) * error, -level * error)


def _original_length(length: float, actuals: Actuals) -> Array:
    """Return how long a ``length`` of scaled units is in original units, for each predicted cell."""
    zeros = np.zeros(actuals.real.shape)
    return actuals.units.to_original(zeros + length) - actuals.units.to_original(zeros)


def _losses(forecast: Array, level: float, actuals: Actuals) -> tuple[Array, Array]:
    """Return the losses of the scored cells if the forecast is scaled, and if it is in original units."""
    as_scaled = _loss(actuals.units.to_original(forecast) - actuals.real, level)
    as_original = _loss(forecast - actuals.real, level) + _original_length(_ROUNDING, actuals)
    return as_scaled[actuals.scored], as_original[actuals.scored]


def _losses_without_actuals(forecast: Array, level: float, actuals: Actuals, bounds: Array) -> tuple[Array, Array]:
    """Return the losses if the forecast is scaled, and if it is in original units, for a forecast beyond the data.

    There are no actual values, so the last input stands in for them.
    """
    assert actuals.shown
    inputs = (actuals.shown_in or actuals.units).to_original(actuals.shown().swapaxes(1, 2))
    last = inputs[:, -1:]
    unscaled = actuals.units.to_original(forecast)
    leeway = np.nan_to_num(np.abs(inputs - last)).mean(axis=1, keepdims=True) + _original_length(_STRAYING, actuals)
    as_original = _loss(forecast - last, level) + leeway
    as_scaled = _loss(unscaled - last, level)
    # Where scaling shrinks the values, any scaled forecast lies near an input that happens to be small, as solar power
    # is at dawn. So only the distance by which the forecast would leave the column's range counts against it.
    shrinks = _original_length(1, actuals) > 1
    beyond = np.abs(unscaled - np.clip(unscaled, *bounds))
    return np.where(shrinks, np.fmin(as_scaled, beyond), as_scaled), as_original
