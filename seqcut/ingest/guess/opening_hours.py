"""``--gaps ignore``: the hours and weekdays at which a table has rows, as those of a market are."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import on_step
from seqcut.table.settings import OpeningHours
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_FEWEST_WEEKS = 4  # that show how the hours differ from one weekday to another


def opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the times at which the table has rows, or None if they are of no use or the rows cannot show them."""
    table, step, options = draft.rows, draft.axis.step, draft.options
    divides_the_day = step.unit in ("instant", "wall") and not step.slack and DAY % step.size == 0
    if options.gaps != "ignore" or options.independent_rows or not divides_the_day:
        return None
    series = len(draft.info.series)
    if len(table) * step.size > WEEK * series and on_step(table, step) == len(table) - series:
        return OpeningHours()
    slices = table.narrow_blocks()
    dates = passes.total(lambda block: np.unique((table.wall(block) - MONDAY) // DAY), slices, np.union1d)
    seen = passes.total(lambda block: np.unique((table.wall(block) - MONDAY) % WEEK), slices, np.union1d)
    days = dates[-1] - dates[0] + 1
    unseen_weekdays = np.setdiff1d(np.arange(7), (dates[0] + np.arange(min(days, 7))) % 7)
    grid = np.arange(seen[0] % step.size, WEEK, step.size)
    is_open = _open_times(grid, seen, dates, unseen_weekdays, step)
    if is_open.all() or not np.isin(seen, grid).all():
        return None if len(unseen_weekdays) else OpeningHours()
    turns = np.append(grid, WEEK)[np.diff(is_open, prepend=True, append=True)]
    pauses = tuple((start, stop) for start, stop in turns.reshape(-1, 2).tolist())
    return OpeningHours(pauses, int(grid[0]), tuple(unseen_weekdays.tolist()))


def _open_times(grid: Array, seen: Array, dates: Array, unseen_weekdays: Array, step: Step) -> Array:
    """Return which times of a week's ``grid`` are open, given the times of the week and the dates that have rows."""
    hours = np.unique(seen % DAY)
    closes_daily = len(dates) > 2 and hours[-1] - hours[0] + step.size < DAY
    is_open_day = np.isin(grid // DAY, [*dates % 7, *unseen_weekdays])
    if dates[-1] - dates[0] >= 7 * _FEWEST_WEEKS and (closes_daily or not is_open_day.all()):
        return np.isin(grid, seen)
    if closes_daily:
        return is_open_day & np.isin(grid % DAY, hours)
    return is_open_day | bool(len(unseen_weekdays))


def saved_opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the saved opening hours. If those come from less than a week, the new rows may show the other days."""
    saved = draft.settings.opening_hours
    if saved and saved.unseen_weekdays:
        return opening_hours(draft) or saved
    return saved
