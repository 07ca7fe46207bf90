"""The naive forecasts, ``repeat`` and ``seasonal``. The baselines, the anchor and the table all take them from here."""

from collections.abc import Mapping

import numpy as np

from seqcut.arrays import Array
from seqcut.time.step import DAY, wall_clock
from seqcut.windows.spec import WindowSpec


def carried(inputs: Array, observed: Array | None, padding: Array | None) -> Array:
    """Return inputs (windows, S, T) with a value in every cell.

    A cell that was not observed takes the last one that was. Before that, it keeps what it was filled with, or else
    takes the first value that its window has, or else 0.
    """
    if observed is None or observed.all():
        return inputs
    steps = np.arange(inputs.shape[1])[:, None]
    if padding is not None:
        inputs = np.where(steps < padding[:, None, None], np.nan, inputs)
    latest = np.maximum.accumulate(np.where(observed, steps, -1), axis=1)
    inputs = np.take_along_axis(inputs, np.where(latest < 0, steps, latest), axis=1)
    holes = np.isnan(inputs)
    latest = np.maximum.accumulate(np.where(holes, 0, steps), axis=1)
    return np.nan_to_num(np.take_along_axis(inputs, np.maximum(latest, holes.argmin(axis=1, keepdims=True)), axis=1))


def seasonal_places(rows: Mapping[str, Array], starts: Array, window: WindowSpec, season: int) -> Array:
    """Return the input that lies whole seasons before each forecast row, as (windows, H) or, if alike, as (1, H).

    Where clocks change within a window, a season of days is counted on the wall clock.
    """
    ahead = np.arange(window.lead, window.lead + window.horizon)
    places = (window.steps - season + ahead % season)[None]
    if "utc_offset" not in rows or season == 1:
        return places
    offset = rows["utc_offset"]
    (changing,) = (offset.take(starts, mode="clip") != offset[window.stop(starts) - 1]).nonzero()
    if not len(changing):
        return places
    numbers = np.maximum(starts[changing, None] + np.arange(window.length), 0)
    time = rows["time"].take(numbers)
    wall = wall_clock(time, offset.take(numbers))
    period = season * np.median(np.diff(time), axis=1).astype(np.int64).clip(1)[:, None, None]
    alike = ((wall[:, window.forecast, None] - wall[:, None, window.inputs]) % period == 0) & (period % DAY == 0)
    places = places.repeat(len(starts), axis=0)
    places[changing] = np.where(alike.any(axis=2), window.steps - 1 - alike[..., ::-1].argmax(axis=2), places[changing])
    return places


def at_places(inputs: Array, places: Array) -> Array:
    """Return the rows of inputs (windows, S, T) that ``seasonal_places`` names, as (windows, H, T)."""
    if len(places) == 1:
        return inputs[:, places[0]]
    return np.take_along_axis(inputs, places[..., None], axis=1)
