"""``--gaps ignore``: the hours and weekdays at which a table has rows, as those of a market are."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable, on_step
from seqcut.table.settings import OpeningHours
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_FEWEST_WEEKS = 4  # It takes so many weeks to tell the hours of one weekday from those of another.
_LEAST_OPEN_SHARE = 0.25  # An open time has more than this share of the rows that the commonest time has.


def opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the weekly pauses of the table, which has none if it is always open. None means unknown, or not needed."""
    table, step, options = draft.rows, draft.axis.step, draft.options
    divides_the_day = step.unit in ("instant", "wall") and not step.slack and DAY % step.size == 0
    if options.gaps != "ignore" or options.independent_rows or not divides_the_day:
        return None
    series = len(draft.info.series)
    if len(table) * step.size > WEEK * series and on_step(table, step) == len(table) - series:
        return OpeningHours()
    dates = passes.total(
        lambda block: np.unique((table.wall(block) - MONDAY) // DAY), table.narrow_blocks(), np.union1d
    )
    days = dates[-1] - dates[0] + 1
    unseen_weekdays = np.setdiff1d(np.arange(7), (dates[0] + np.arange(min(days, 7))) % 7)
    open_times = _open_times(table, step, dates, unseen_weekdays)
    if open_times is None:
        return None if len(unseen_weekdays) else OpeningHours()
    starts = np.minimum(np.append(0, open_times + step.size), stops := np.append(open_times, WEEK))
    is_pause = np.append(True, np.diff(stops) != step.size) | (starts < stops)
    pauses = tuple(zip(starts[is_pause].tolist(), stops[is_pause].tolist(), strict=True))
    return OpeningHours(pauses, tuple(unseen_weekdays.tolist()))


def _open_times(table: LongTable, step: Step, dates: Array, unseen_weekdays: Array) -> Array | None:
    """Return the times of the week at which rows come, or None if the table closes neither at night nor on any day."""
    hours, most_rows = _usual_times(table, DAY)
    if 2 * most_rows < len(dates):  # The rows keep to no times of the day.
        return None
    weekdays = np.union1d(dates % 7, unseen_weekdays)
    closes_daily = len(dates) > 2 and hours[-1] - hours[0] + step.size < DAY
    closes_weekly = len(weekdays) < 7 and not len(unseen_weekdays)
    if not (closes_daily or closes_weekly):
        return None
    if dates[-1] - dates[0] >= 7 * _FEWEST_WEEKS:
        return _usual_times(table, WEEK)[0]
    if not closes_daily:
        hours = np.arange(hours[0] % step.size, DAY, step.size)
    return (weekdays[:, None] * DAY + hours).ravel()


def _usual_times(table: LongTable, cycle: int) -> tuple[Array, int]:
    """Return the times of the day or the week that often have a row, and how many rows the commonest of them has."""

    def counted(block: slice) -> tuple[Array, Array]:
        return np.unique((table.wall(block) - MONDAY) % cycle, return_counts=True)

    def added(one: tuple[Array, Array], other: tuple[Array, Array]) -> tuple[Array, Array]:
        times, which = np.unique(np.append(one[0], other[0]), return_inverse=True)
        return times, np.bincount(which, np.append(one[1], other[1]))

    times, rows = passes.total(counted, table.narrow_blocks(), added)
    return times[rows > _LEAST_OPEN_SHARE * rows.max()], int(rows.max())


def saved_opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the saved opening hours. If those cover less than a week and the new rows do not, use the new rows'."""
    saved = draft.settings.opening_hours
    if saved and saved.unseen_weekdays and (own := opening_hours(draft)) and not own.unseen_weekdays:
        return own
    return saved
