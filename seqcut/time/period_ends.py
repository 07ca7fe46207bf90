"""Rows that are stamped at the end of the period that they stand for, such as 31 March, or 23:59 of a day."""

from seqcut.arrays import Array
from seqcut.time.step import DAY, MINUTE, Step, end_their_months, month_start, months


def are_period_ends(wall: Array, step: Step) -> Array:
    """Return which times end a period: a month's last days for a step of months, and 23:59 for one of days or weeks."""
    if step.unit == "month":
        return end_their_months(wall)
    counts_days = step.nominal >= DAY and step.unit not in ("half", "count")
    return (wall % DAY >= DAY - MINUTE) & counts_days


def period_starts(ends: Array, step: Step) -> Array:
    """Return the first midnight of each period of one step. ``ends`` has a time in its last month, or its last day."""
    if step.unit == "month":
        return month_start(months(ends) + 1 - step.size)
    return ends - ends % DAY + DAY - step.nominal
