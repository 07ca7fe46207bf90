"""Finding the hours and weekdays at which a table has rows, such as a market's trading hours, for ``--gaps ignore``."""

import numpy as np

from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import on_step
from seqcut.table.settings import OpeningHours
from seqcut.time.step import DAY, MONDAY, WEEK


def opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the hours and weekdays at which the table has rows. They are empty if the table never closes.

    The result is None if the options or the step leave no use for opening hours, or if the table covers less than a
    week and shows none.
    """
    table, step, options = draft.rows, draft.axis.step, draft.options
    if options.gaps != "ignore" or options.independent_rows:
        return None
    if step.unit not in ("instant", "wall") or step.slack or DAY % step.size:
        return None
    series_count = len(draft.info.series)
    exceeds_a_week = len(table) * step.size > WEEK * series_count
    if exceeds_a_week and on_step(table, step) == len(table) - series_count:
        return OpeningHours()  # No series has a gap.
    slices = table.narrow_blocks()
    dates = passes.total(lambda block: np.unique((table.wall(block) - MONDAY) // DAY), slices, np.union1d)
    hours = passes.total(lambda block: np.unique(table.wall(block) % DAY), slices, np.union1d)
    weekdays = np.unique(dates % 7)
    spanned_weekdays = np.arange(dates[0], min(dates[-1] + 1, dates[0] + 7)) % 7
    closes_daily = len(dates) > 2 and hours[-1] - hours[0] + step.size < DAY
    closes_weekly = len(spanned_weekdays) == 7 and len(weekdays) < 7
    if not (closes_daily or closes_weekly) or ((hours - hours[0]) % step.size).any():
        return OpeningHours() if len(spanned_weekdays) == 7 else None
    if not closes_daily:
        hours = np.arange(hours[0] % step.size, DAY, step.size)
    unseen = np.setdiff1d(np.arange(7), spanned_weekdays)
    return OpeningHours(tuple(hours.tolist()), tuple(weekdays.tolist()), tuple(unseen.tolist()))


def saved_opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the saved opening hours. If they came from less than a week, prefer those that the new rows show."""
    saved = draft.settings.opening_hours
    if saved and saved.unseen_weekdays:
        return opening_hours(draft) or saved
    return saved
