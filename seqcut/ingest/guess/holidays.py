"""Holidays among business days. A holiday is a day that no series has; a day that only some series lack is a gap."""

from dataclasses import replace
from typing import Literal

import numpy as np

from seqcut.arrays import Array, ramps
from seqcut.engine import passes
from seqcut.ingest.steps.clean.empty_rows import rows_with_readings
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable, distances_to_the_next
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, SECOND, Step

_MOST_CLOSED_DAYS = 5  # A longer run of absent business days is a gap, and not a holiday.
_LARGEST_SHARE = 0.08  # Holidays make up less than this share of all business days.
# A short file may happen to hold the holidays at the turn of the year.
_SPARE_HOLIDAYS = 2 * _MOST_CLOSED_DAYS


def with_holidays(draft: Draft, table: LongTable, step: Step) -> Step:
    """Return the step that passes over holidays, if the table's short holes are as rare as holidays are.

    Only the default of ``--gaps`` allows that. New rows for a dataset have holidays only if the dataset had.
    """
    options = draft.options
    is_default = (step.unit, step.size) == ("business", 1) and "gaps" not in options.given and _may_be_closed(draft)
    may_have_holidays = step.closed or not draft.settings.axis
    if not may_have_holidays or not (step.closed if draft.is_applied else is_default):
        return replace(step, closed=0, open_days=())
    step = replace(step, closed=_MOST_CLOSED_DAYS)
    if draft.settings.empty_days == "holidays":
        table = rows_with_readings(draft)
    return step if _has_few_holidays(table, step, bool(draft.settings.axis)) else replace(step, closed=0, open_days=())


def _may_be_closed(draft: Draft) -> bool:
    """Return whether an absent day may be a holiday. It is not if ``--zero-fill`` makes it a day without sales."""
    roles = draft.info.roles
    if draft.options.gaps == "fill" and roles.zeroed:
        return not set(roles.targets or draft.info.readings) <= set(roles.zeroed)
    return draft.options.gaps == "break"


def _has_few_holidays(table: LongTable, step: Step, are_expected: bool) -> bool:
    """Return whether the table's holidays are rare. A few more are allowed if they ``are_expected`` from a dataset."""
    dates = dates_with_rows(table)
    closed_days = len(_holidays_between(dates, step))
    return closed_days < _LARGEST_SHARE * (len(dates) + closed_days) + (_SPARE_HOLIDAYS if are_expected else 0)


def empty_days(draft: Draft) -> Literal["holidays", "missing"] | None:
    """Return what a business day is on which all rows are empty. It is a holiday, unless empty cells are to be kept."""
    step = draft.axis.step
    if not step.closed:
        return None
    if draft.options.missing != "drop":
        return "missing"
    read = rows_with_readings(draft)
    return "holidays" if read is draft.rows or _has_few_holidays(read, step, draft.is_applied) else "missing"


def holidays_of(table: LongTable, step: Step, until: tuple[int, int | None] | None = None) -> Array:
    """Return the business days that the step takes for holidays in a table, numbered as by ``Step.positions``.

    ``until`` is the moment of ``--at``, which shows that the days just before it are over.
    """
    dates = dates_with_rows(table)
    if until and len(dates) and (moment := until[0] + (until[1] or 0) * SECOND) > dates[-1] + DAY:
        dates = np.append(dates, step.advance(np.array([moment - moment % DAY - DAY]), np.ones(1, np.int64)))
    return _holidays_between(dates, step)


def dates_with_rows(table: LongTable) -> Array:
    """Return the midnights of the days on which any series has a row, in order."""

    def of_block(block: slice) -> Array:
        day = table.wall(block) // DAY
        first = day.min()
        return (first + np.flatnonzero(np.bincount(day - first))) * DAY

    return passes.total(of_block, table.narrow_blocks(), np.union1d) if len(table) else np.empty(0, np.int64)


def _holidays_between(dates: Array, step: Step) -> Array:
    present = np.union1d(step.positions(dates[step.is_usual_day(dates)]), np.array(step.open_days, np.int64))
    if len(dates):
        first, last = step.positions(dates[[0, -1]])
        present = present[(present >= first) & (present <= last)]
    holes = np.diff(present) - 1
    holes[holes > step.closed] = 0
    return present[:-1].repeat(holes) + 1 + ramps(holes)


def axis_with_open_days(draft: Draft) -> Axis:
    """Return the axis that knows the days which one series lacks and another has, and which are thus no holidays."""
    table, step = draft.rows, draft.axis.step
    if not step.closed or len(draft.info.series) == 1:
        return draft.axis
    exact = replace(step, closed=0)

    def lacked_in(block: slice) -> Array:
        """Return the first days of each hole, and those after the end of each series."""
        following = distances_to_the_next(table, exact, block)
        rows = np.flatnonzero(following != 1)
        lacked = np.where(following[rows] < 0, step.closed, np.clip(following[rows] - 1, 0, step.closed))
        return np.unique(step.positions(table.wall(block)[rows]).repeat(lacked) + 1 + ramps(lacked))

    dates = dates_with_rows(table)
    lacked = passes.total(lacked_in, table.narrow_blocks(), np.union1d)
    open_days = np.intersect1d(lacked, step.positions(dates[step.is_usual_day(dates)]))
    return replace(draft.axis, step=replace(step, open_days=tuple(sorted({*step.open_days, *open_days.tolist()}))))
