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


def seasonal_places(rows: Mapping[str, Array], starts: Array, window: WindowSpec, season: int, period: int) -> Array:
    """Return, for each forecast row, the index of the last input row that lies whole seasons before it.

    A season has ``season`` rows. They are counted, unless it has a ``period`` on the wall clock, or is one of whole
    days in which the clocks change. The shape is (windows, horizon), or (1, horizon) if all windows are alike.
    """
    ahead = np.arange(window.lead, window.lead + window.horizon)
    counted = (window.steps - season + ahead % season)[None]
    offset = rows.get("utc_offset")
    if season == 1 or not len(starts) or (offset is None and not period):
        return counted
    uneven = np.arange(len(starts))
    if offset is not None and not period:
        uneven = uneven[offset.take(starts, mode="clip") != offset[window.stop(starts) - 1]]
        if not len(uneven):
            return counted
    row_numbers = np.maximum(starts[uneven, None] + np.arange(window.length), 0)
    time = rows["time"].take(row_numbers)
    wall = wall_clock(time, None if offset is None else offset.take(row_numbers))
    if not period:
        spacing = max(int(np.median(np.diff(time))), 1)
        period = season * spacing
        if spacing > DAY // 2 or period % DAY:  # Days and longer steps lose no row when the clocks change.
            return counted
    by_clock = _latest_of_the_same_phase(wall, window, period, tick=min(period // season, DAY))
    places = counted.repeat(len(starts), axis=0)
    places[uneven] = np.where(by_clock < 0, counted, by_clock)
    return places


def _latest_of_the_same_phase(wall: Array, window: WindowSpec, period: int, tick: int) -> Array:
    """Return, for each forecast row, the last input row that has the same place in the ``period``, or -1.

    ``wall`` has the times of each window's rows. Times are compared to the nearest ``tick``.
    """
    ticks = period // tick
    phase = (wall - wall[:, window.steps - 1, None] + tick // 2) // tick % ticks
    latest = np.full((len(wall), ticks), -1)
    np.maximum.at(latest, (np.arange(len(wall))[:, None], phase[:, window.inputs]), np.arange(window.steps))
    return np.take_along_axis(latest, phase[:, window.forecast], axis=1)


def at_places(inputs: Array, places: Array) -> Array:
    """Return the rows of ``inputs`` (windows, steps, targets) at the indices from ``seasonal_places``.

    The shape is (windows, horizon, targets).
    """
    if len(places) == 1:
        return inputs[:, places[0]]
    return np.take_along_axis(inputs, places[..., None], axis=1)
