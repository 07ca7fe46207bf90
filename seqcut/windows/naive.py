"""The naive forecasts, ``repeat`` and ``seasonal``, as used by the baselines, ``--anchor`` and the flat table."""

from collections.abc import Mapping

import numpy as np

from seqcut.arrays import Array
from seqcut.time.step import DAY, wall_clock
from seqcut.windows.spec import WindowSpec


def carried(inputs: Array, observed: Array | None, padding: Array | None) -> Array:
    """Return ``inputs`` (windows, steps, targets) with a value in every cell.

    A cell that was not observed takes the last observed value before it. If there is none, the cell keeps the value
    that it was filled with. A cell that is still empty takes the last value before it, or else the first value in its
    window, or else 0. ``padding`` (windows,) counts the rows at the start of each window that are not data.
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
    """Return, for each forecast row, the index of the last input row that lies whole seasons before it.

    The shape is (windows, horizon), or (1, horizon) if the indices are the same for all windows. Where clocks change
    within a window, a season of whole days is counted on the wall clock.
    """
    ahead = np.arange(window.lead, window.lead + window.horizon)
    places = (window.steps - season + ahead % season)[None]
    if "utc_offset" not in rows or season == 1:
        return places
    offset = rows["utc_offset"]
    (changing,) = (offset.take(starts, mode="clip") != offset[window.stop(starts) - 1]).nonzero()
    if not len(changing):
        return places
    row_numbers = np.maximum(starts[changing, None] + np.arange(window.length), 0)
    time = rows["time"].take(row_numbers)
    wall = wall_clock(time, offset.take(row_numbers))
    period = season * np.median(np.diff(time), axis=1).astype(np.int64).clip(1)[:, None, None]
    same_phase = ((wall[:, window.forecast, None] - wall[:, None, window.inputs]) % period == 0) & (period % DAY == 0)
    places = places.repeat(len(starts), axis=0)
    places[changing] = np.where(
        same_phase.any(axis=2), window.steps - 1 - same_phase[..., ::-1].argmax(axis=2), places[changing]
    )
    return places


def at_places(inputs: Array, places: Array) -> Array:
    """Return the rows of ``inputs`` (windows, steps, targets) at the indices from ``seasonal_places``.

    The shape is (windows, horizon, targets).
    """
    if len(places) == 1:
        return inputs[:, places[0]]
    return np.take_along_axis(inputs, places[..., None], axis=1)
