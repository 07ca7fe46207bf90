"""Rows on the days that a step of business days skips. They list a closed day, or a day that is open by exception."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.guess.holidays import dates_with_rows
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import counted

_LARGEST_SHARE = 0.08  # of all days, for those that are open by exception
_SPARE_OPEN_DAYS = 2  # A short file may happen to hold more.


def _skips_weekends(draft: Draft) -> bool:
    return draft.axis.step.unit == "business" and draft.options.gaps != "ignore"


def empty_closed_days(draft: Draft) -> Draft:
    """Empty the rows of a weekend whose targets are all 0, which is how some exports list a closed day."""
    table, roles, step = draft.rows, draft.info.roles, draft.axis.step
    if not (_skips_weekends(draft) and roles.targets):
        return draft

    def are_closed(block: slice) -> Array:
        marks = ~step.is_usual_day(table.wall(block))
        marks[marks] = (table.values[block][marks][:, roles.places(roles.targets)] == 0).all(axis=1)
        return marks

    if not (count := passes.count(are_closed, table.blocks())):
        return draft
    notice(f"{counted(count, 'row')} of zeros on days that the step skips count as empty")
    values = passes.computed(
        lambda block: np.where(are_closed(block)[:, None], np.nan, table.values[block]), table.blocks()
    )
    return replace(draft, rows=replace(table, values=values))


def check_open_days(draft: Draft) -> Draft:
    """Refuse rows that often fall on a weekend. In new data, which may be too short to show that, warn of a few."""
    if not _skips_weekends(draft):
        return draft
    step, dates = draft.axis.step, dates_with_rows(draft.rows)
    opened = np.count_nonzero(~step.is_usual_day(dates))
    name = draft.info.origins.schemas[0].name
    message = f"{name} has rows on {counted(int(opened), 'day')} that a step of {step} skips"
    in_their_zone = use("name their zone, as in", tz="Europe/Berlin").when("the times are local midnights in UTC")
    advice = in_their_zone if draft.settings.is_utc else "", "check that the dates are read rightly"
    if opened > _LARGEST_SHARE * len(dates) + _SPARE_OPEN_DAYS:
        raise SeqcutError(
            message, *advice, use("take every day for a step with", freq="D"), "leave out the rows of closed days"
        )
    if draft.is_applied and opened > _LARGEST_SHARE * len(dates):
        warn(f"{message}, and each counts as a step", *advice)
    return draft
