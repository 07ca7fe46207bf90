"""Deciding which period the date of an input row stands for, and whether new rows are still dated so."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import warn
from seqcut.options.phrases import WEEKDAYS
from seqcut.options.table import Names
from seqcut.table.rows import LongTable, has_plain_dates, is_dated_by_period_ends, rows_by_weekday
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import DAY, WEEK, Step, month_start, months

_FIRST_DAYS_OF_A_MONTH = 7  # Its first business day is among them.


def weekdays_of_weeks(draft: Draft) -> Names:
    """Return the weekdays on which the rows are dated, if they are weeks that are matched with a table by time."""
    is_matched = any(other.timed for other in draft.info.joined)
    if not (is_matched and draft.axis.step.counts_weeks) or draft.options.resample:
        return ()
    counts = rows_by_weekday(draft.rows)
    found = tuple(WEEKDAYS[day] for day in np.argsort(-counts, kind="stable") if counts[day])
    saved = draft.settings.weekdays
    if saved and set(saved).isdisjoint(found):
        raise SeqcutError(
            f"the weeks of {draft.info.origins.schemas[0].name} are dated on a {found[0]}, and the dataset's were "
            f"dated on a {saved[0]}, so they would get other joined rows",
            f"date each week by its {saved[0]}, as before",
            "run seqcut split again, without --like, if the weeks have changed for good",
        )
    return saved or found


def are_dated_by_their_ends(draft: Draft, joined: str) -> bool:
    """Return whether each row stands for the period that ends with its date, and so gets those rows of ``joined``.

    A week that is not dated on a Monday may begin or end with its date. It is taken to end, since that cannot show it
    its future. A month that is dated in its middle stands for the calendar's month.
    """
    table, step, settings = draft.rows, draft.axis.step, draft.settings
    if is_dated_by_period_ends(table, step):
        return True
    if draft.options.resample or settings.is_of_an_early_release:
        return False
    if step.unit == "month":
        return not passes.some(lambda block: _are_early_in_their_months(table.wall(block)), table.narrow_blocks())
    if settings.weekdays[:1] in ((), ("Monday",)):
        return False
    if not draft.is_applied:
        warn(
            f"the weeks are dated on a {settings.weekdays[0]}, so each gets the rows of {joined} up to that day",
            add(resample=f"{step.size // WEEK}W").when("it is the first day of the week"),
        )
    return True


def _are_early_in_their_months(wall: Array) -> Array:
    return wall - month_start(months(wall)) < _FIRST_DAYS_OF_A_MONTH * DAY


def check_dates_in_utc(draft: Draft) -> Draft:
    """Note if dates are written as midnights in UTC, and refuse new rows that lie in the evening of that clock instead.

    Those are local midnights, and would count for the day before.
    """
    table, clock = draft.rows, draft.clock
    step = draft.settings.reading_step if draft.options.resample else draft.axis.step
    is_in_utc = clock.zone == "UTC" if clock.zone else draft.settings.is_utc or clock.numbers in EPOCHS
    if not is_in_utc or draft.options.tz or not isinstance(step, Step) or step.nominal < DAY:
        return draft
    if has_plain_dates(table, step):
        return draft.with_settings(has_plain_dates=True)
    if draft.settings.has_plain_dates and (row := _first_of_mostly_late_rows(table, DAY // 2)) is not None:
        raise SeqcutError(
            f"{draft.info.origins.where(table.origin[row])}: the row is stamped {table.shown(row, step)} in UTC, and "
            "the dataset's rows were plain dates",
            use("name their zone, as in", tz="Europe/Berlin").when("they are midnights"),
            "write the dates without a time of day",
        )
    return draft


def _first_of_mostly_late_rows(table: LongTable, earliest: int) -> int | None:
    """Return the first row that is stamped at the time of day ``earliest`` or later, if most rows are."""

    def are_late(block: slice) -> Array:
        return table.wall(block) % DAY >= earliest

    if 2 * passes.count(are_late, table.narrow_blocks()) <= len(table):
        return None
    return passes.first_marked(are_late, table.narrow_blocks())


def with_stamps_checked(draft: Draft, joined: str) -> Draft:
    """Note whether the rows have plain dates, and refuse stamps that leave open which hours of ``joined`` they get.

    A stamp such as 18:00 is more often a closing time than the start of a step, and the rows after it would be the next
    day's. Where the dataset had plain dates, any time of day would shift the hours.
    """
    table, step = draft.rows, draft.axis.step
    if draft.clock.kind != "dates" or step.nominal < DAY or draft.options.resample:
        return draft
    if has_plain_dates(table, step):
        return draft.with_settings(has_plain_dates=True)
    if (row := _first_of_mostly_late_rows(table, 1 if draft.settings.has_plain_dates else DAY // 2)) is None:
        return draft
    raise SeqcutError(
        f"{draft.info.origins.where(table.origin[row])}: the row is stamped {table.shown(row, step)}, so it is unclear "
        f"whether the rows of {joined} before or after that time belong to it",
        use("name their zone, as in", tz="Europe/Berlin").when("they are midnights") if draft.settings.is_utc else "",
        "write the dates without a time of day" if step.days else add(resample=str(step)).then("to go by the calendar"),
    )
