"""The times to forecast. They pass over closed hours under ``--gaps ignore``, and follow a clock that has changed."""

import itertools
from functools import partial

import numpy as np

from seqcut.arrays import Array, grouped
from seqcut.ingest.guess.opening_hours import step_of_open_times
from seqcut.ingest.steps.clean.panel import series_share_their_times
from seqcut.ingest.steps.draft import Draft, Later
from seqcut.messages.errors import SeqcutError
from seqcut.table.series import Series
from seqcut.table.settings import OpeningHours, Pauses
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import MONDAY, SECOND, WEEK, Step, wall_clock, weekdays
from seqcut.time.zones import Times


def later_while_open(
    opening: OpeningHours, series: Series, axis: Axis, numbers: Array, times: Times, steps: Array
) -> Times:
    """Return the open times that lie so many ``steps`` after these ``times`` of the series with these ``numbers``.

    With 0 steps, a time stays as it is if its series is open then, and otherwise becomes the next open time.
    """
    every = [opening.pauses, *(pauses for pauses, _ in opening.others)]
    place_of = {name: place for place, (_, ids) in enumerate(opening.others, 1) for name in ids}
    places = np.array([place_of.get(name, 0) for name in series.ids] or [0])[numbers]
    time, offset = zones.later(*times, axis, steps)
    time, step = time.copy(), step_of_open_times(axis.step)
    for place, rows in grouped(places):
        if not (step and every[place]):
            continue
        own_offset = None if times[1] is None else times[1][rows]
        wall = _later_on_the_wall(every[place], step, wall_clock(times[0][rows], own_offset), steps[rows])
        if np.isin(weekdays(wall), opening.unseen_weekdays).any():
            message = "the rows stop every night, and are too few to show on which day they go on"
            raise SeqcutError(message, "give at least a week of rows")
        if offset is None or own_offset is None:
            time[rows] = wall
        else:
            offset = offset.copy()
            time[rows], offset[rows] = zones.from_wall_clock(wall, own_offset, axis.clock.zone)
    return time, offset


def later_for(draft: Draft) -> Later:
    """Return the function that gives the coming times of a draft."""
    opening, axis = draft.settings.opening_hours, draft.axis
    later: Later = partial(_later_by_steps, axis)
    if draft.options.gaps == "ignore" and opening and (opening.pauses or opening.others):
        later = partial(later_while_open, opening, draft.info.series, axis)
    if draft.last_stamps is None or draft.last_stamps[1] is None or axis.clock.zone or not axis.step.on_wall:
        return later
    time, offset = draft.last_stamps[0], draft.last_stamps[1]
    if series_share_their_times(draft):
        time, offset = (np.full(len(draft.info.series), each[time.argmax()]) for each in (time, offset))
    return partial(_with_latest_offsets, later, wall_clock(time, offset), offset)


def _later_by_steps(axis: Axis, series: Array, times: Times, steps: Array) -> Times:
    return zones.later(*times, axis, steps)


def _with_latest_offsets(
    later: Later, walls: Array, offsets: Array, series: Array, times: Times, steps: Array
) -> Times:
    """Return what ``later`` does, but with the offset of each series' last reading for the bins that follow it.

    A bin has the offset of its start. Without a zone, only its last reading shows that the clocks have changed since.
    """
    time, offset = later(series, times, steps)
    assert offset is not None
    wall = wall_clock(time, offset)
    offset = np.where((wall > walls[series]) & (steps > 0), offsets[series], offset)
    return wall - offset.astype(np.int64) * SECOND, offset


def _later_on_the_wall(pauses: Pauses, step: Step, wall: Array, steps: Array) -> Array:
    """Return the times on the wall clock that lie so many open ``steps`` after these."""
    edges = np.array([0, *itertools.chain.from_iterable(pauses), WEEK]).reshape(-1, 2)
    open_times = np.concatenate([np.arange(start, stop, step.size) for start, stop in edges])
    week, within = np.divmod(wall - MONDAY, WEEK)
    latest, coming = np.searchsorted(open_times, within, side="right") - 1, np.searchsorted(open_times, within)
    weeks_on, place = np.divmod(np.where(steps, latest + steps, coming), len(open_times))
    return MONDAY + (week + weeks_on) * WEEK + open_times[place]
