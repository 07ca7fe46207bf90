"""``--gaps ignore``: the times to come keep to the hours and weekdays that the data has, as those of a market do."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable
from seqcut.messages.errors import SeqcutError
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, WEEK, wall_clock

Later = Callable[[Array, Array | None, Axis, Array], tuple[Array, Array | None]]


def later_in(table: LongTable, axis: Axis) -> Later:
    """Return a function like ``zones.later`` that passes over the times at which the table never has a row."""
    step, slices = axis.step, table.narrow_blocks()
    if step.unit not in ("instant", "wall") or step.slack or DAY % step.size:
        return zones.later
    dates = passes.total(lambda block: np.unique(table.wall(block) // DAY), slices, np.union1d)
    hours = passes.total(lambda block: np.unique(table.wall(block) % DAY), slices, np.union1d)
    span, weekdays = dates[-1] - dates[0] + 1, np.unique(dates % 7)
    closes_daily = len(dates) > 2 and hours[-1] - hours[0] + step.size < DAY
    closes_weekly = span >= 7 and len(weekdays) < 7
    if not (closes_daily or closes_weekly) or ((hours - hours[0]) % step.size).any():
        return zones.later
    if not closes_daily:
        hours = np.arange(hours[0] % step.size, DAY, step.size)
    if span < 7:  # Days that the rows do not reach may be open or closed.
        weekdays = np.setdiff1d(np.arange(7), np.setdiff1d(np.arange(dates[0], dates[-1]) % 7, weekdays))
    return partial(_later, (weekdays[:, None] * DAY + hours).ravel(), np.unique(dates % 7))


def _later(
    slots: Array, seen_days: Array, time: Array, offset: Array | None, axis: Axis, steps: Array
) -> tuple[Array, Array | None]:
    """Return the times that lie so many of a week's open ``slots`` after these."""
    week, within = np.divmod(wall_clock(time, offset), WEEK)
    weeks_on, slot = np.divmod(np.searchsorted(slots, within, side="right") - 1 + steps, len(slots))
    wall = (week + weeks_on) * WEEK + slots[slot]
    if not np.isin(wall // DAY % 7, seen_days).all():
        message = "the rows stop every night, and are too few to show on which day they go on"
        raise SeqcutError(message, "give at least a week of rows")
    if offset is None:
        return wall, None
    return zones.from_wall_clock(wall, offset, axis.clock.zone)
