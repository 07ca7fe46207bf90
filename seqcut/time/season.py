"""Seasons on the clock, for rows that skip time, as they do over holidays and closed hours."""

from seqcut.time.axis import Axis
from seqcut.time.step import DAY, WEEK


def period_on_the_clock(axis: Axis, season: int, ignores_gaps: bool) -> int:
    """Return the length in microseconds of a season of so many rows, or 0 if the rows can simply be counted.

    They can be counted where none is ever skipped. They have to be counted where the season is no unit of the calendar,
    such as the nine hours of a shop's day.
    """
    step = axis.step
    if not axis.regular or season == 1:
        return 0
    if step.unit == "business" and step.size == 1 and season % step.season == 0:  # A closed day may be open for once.
        return season // step.season * WEEK
    if not (step.closed or ignores_gaps):
        return 0
    period = season * step.size
    if step.unit in ("instant", "wall") and (period in (DAY, WEEK) or step.size % DAY == 0):
        return period
    return 0
