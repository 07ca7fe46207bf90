"""``--gaps ignore``: the hours and weekdays at which a table has rows, as those of a market are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from seqcut.arrays import Array, changes, grouped
from seqcut.engine import passes
from seqcut.ingest.guess.pauses import FEWEST_WEEKS
from seqcut.ingest.steps.clean.panel import series_share_their_times
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable, on_step
from seqcut.table.settings import OpeningHours, Pauses
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_LEAST_OPEN_SHARE = 0.25  # An open time has more than this share of the rows that the commonest time has.
_LEAST_KEPT_SHARE = 0.8  # A series has hours of its own only if it has a row at this share of its open times.


class _Tally(NamedTuple):
    """How many rows lie at each time of the week. Series n has its times in the week that begins at n * WEEK."""

    times: Array
    rows: Array


def opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the weekly pauses of the table, which has none if it is always open. None means unknown, or not needed."""
    table, options = draft.rows, draft.options
    if options.gaps != "ignore" or options.independent_rows or not (step := step_of_open_times(draft.axis.step)):
        return None
    series = len(draft.info.series)
    if len(table) * step.size > WEEK * series and on_step(table, step) == len(table) - series:
        return OpeningHours()
    dates, tally = _dates(table), _rows_by_series_and_time(table)
    days = dates[-1] - dates[0] + 1
    unseen_weekdays = np.setdiff1d(np.arange(7), (dates[0] + np.arange(min(days, 7))) % 7)
    # Business days pass over the closed weekdays by themselves.
    open_times = None if draft.axis.step.unit == "business" else _open_times(tally, step, dates, unseen_weekdays)
    if open_times is None and len(unseen_weekdays):
        return None
    pauses = () if open_times is None else _pauses_between(open_times, step)
    others = defaultdict[Pauses, list[str]](list)
    for number, own in _of_each_series(tally, step) if series > 1 and not series_share_their_times(draft) else ():
        if own != pauses:
            others[own].append(draft.info.series.ids[number])
    return OpeningHours(
        pauses, tuple(unseen_weekdays.tolist()), tuple((own, tuple(ids)) for own, ids in others.items())
    )


def step_of_open_times(step: Step) -> Step | None:
    """Return the time between two open times of a week, or None if rows of this step keep to no times of the week."""
    if (step.unit, step.size) == ("business", 1):
        return Step("wall", DAY)
    return step if step.unit in ("instant", "wall") and not step.slack and DAY % step.size == 0 else None


def _pauses_between(open_times: Array, step: Step) -> Pauses:
    """Return the pauses of a week that has rows at these times. Where the rows leave their grid, a pause is empty."""
    stops = np.append(open_times, WEEK)
    starts = np.minimum(np.append(0, open_times + step.size), stops)
    is_pause = np.append(True, np.diff(stops) != step.size) | (starts < stops)
    return tuple(zip(starts[is_pause].tolist(), stops[is_pause].tolist(), strict=True))


def _of_each_series(tally: _Tally, step: Step) -> Iterator[tuple[int, Pauses]]:
    """Yield the number and the pauses of each series that has kept to its open times for some weeks."""
    times, rows = tally
    for series, places in grouped(times // WEEK):
        own = rows[places]
        is_open = own > _LEAST_OPEN_SHARE * own.max()
        if own.max() >= FEWEST_WEEKS and own[is_open].mean() >= _LEAST_KEPT_SHARE * own.max():
            open_times = times[places][is_open] % WEEK
            yield series, () if len(open_times) * step.size == WEEK else _pauses_between(open_times, step)


def _open_times(tally: _Tally, step: Step, dates: Array, unseen_weekdays: Array) -> Array | None:
    """Return the times of the week at which rows come, or None if the table closes neither at night nor on any day."""
    hours, most_rows = _usual_times(tally, DAY)
    if 2 * most_rows < len(dates):  # The rows keep to no times of the day.
        return None
    weekdays = np.union1d(dates % 7, unseen_weekdays)
    closes_daily = len(dates) > 2 and hours[-1] - hours[0] + step.size < DAY
    closes_weekly = len(weekdays) < 7 and not len(unseen_weekdays)
    if not (closes_daily or closes_weekly):
        return None
    if dates[-1] - dates[0] >= 7 * FEWEST_WEEKS:
        return _usual_times(tally, WEEK)[0]
    if not closes_daily:
        hours = np.arange(hours[0] % step.size, DAY, step.size)
    return (weekdays[:, None] * DAY + hours).ravel()


def _usual_times(tally: _Tally, cycle: int) -> tuple[Array, int]:
    """Return the times of the day or the week that often have a row, and how many rows the commonest of them has."""
    times, rows = _added_up(tally.times % cycle, tally.rows)
    return times[rows > _LEAST_OPEN_SHARE * rows.max()], int(rows.max())


def _dates(table: LongTable) -> Array:
    """Return the dates that have rows, as days since a Monday."""

    def of_block(block: slice) -> Array:
        dates = (table.wall(block) - MONDAY) // DAY
        return np.unique(dates[changes(dates)])

    return passes.total(of_block, table.narrow_blocks(), np.union1d)


def _rows_by_series_and_time(table: LongTable) -> _Tally:
    def of_block(block: slice) -> tuple[Array, Array]:
        times = table.series[block].astype(np.int64) * WEEK + (table.wall(block) - MONDAY) % WEEK
        return np.unique(times, return_counts=True)

    times, rows = zip(*passes.each(of_block, table.narrow_blocks()), strict=True)
    return _added_up(np.concatenate(times), np.concatenate(rows))


def _added_up(times: Array, rows: Array) -> _Tally:
    distinct, which = np.unique(times, return_inverse=True)
    return _Tally(distinct, np.bincount(which, rows))


def saved_opening_hours(draft: Draft) -> OpeningHours | None:
    """Return the saved opening hours, with those that new series show.

    If the saved ones cover less than a week and the new rows do not, the new rows' take their place.
    """
    saved, new = draft.settings.opening_hours, set(draft.info.series.ids).difference(draft.settings.ids)
    if not saved or not (new or saved.unseen_weekdays) or not (own := opening_hours(draft)):
        return saved
    if saved.unseen_weekdays and not own.unseen_weekdays:
        return own
    step = step_of_open_times(draft.axis.step)
    if not (new and step) or series_share_their_times(draft):
        return saved
    others = defaultdict[Pauses, list[str]](list)
    for number, pauses in _of_each_series(_rows_by_series_and_time(draft.rows), step):
        if pauses != saved.pauses and (name := draft.info.series.ids[number]) in new:
            others[pauses].append(name)
    return structs.replace(saved, others=(*saved.others, *((pauses, tuple(ids)) for pauses, ids in others.items())))
