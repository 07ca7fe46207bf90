"""Working out from the saved schedules which readings are due in a stretch of time."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array, offsets, stretch_of
from seqcut.ingest.steps.draft import Draft
from seqcut.ingest.steps.join.lookup import Times
from seqcut.table.series import Series
from seqcut.table.settings import Schedules
from seqcut.time.step import DAY, HOUR, MONDAY, WEEK, Step, wall_clock

_CLOCKS_CHANGE_AT = MONDAY + 6 * DAY + 5 * HOUR // 2  # In most places that is on a Sunday, at about half past two.


class Timetable:
    """The schedules of a table's series, in a form that answers for many times at once."""

    def __init__(self, schedules: Schedules, series: Series, step: Step) -> None:
        """``step`` is the time between the readings of most series."""
        self.step = step
        distinct = [schedules.usual, *(schedule for schedule, _ in schedules.others)]
        number_of = {name: number for number, (_, ids) in enumerate(schedules.others, 1) for name in ids}
        self._schedule = np.array([number_of.get(name, 0) for name in series.ids] or [0])
        self._has_own_interval = np.array([each.interval is not None for each in distinct])
        self._interval = np.array([each.interval or round(step.nominal) for each in distinct])
        self._phase = np.array([each.pauses[-1][0] or each.pauses[0][1] if each.pauses else 0 for each in distinct])
        self._paused_in_a_week = np.array([sum(stop - start for start, stop in each.pauses) for each in distinct])
        # The pauses of all schedules lie end to end, a week for each, after one that is empty.
        pauses = [np.add(pause, number * WEEK) for number, each in enumerate(distinct) for pause in each.pauses]
        self._starts, stops = np.array([(-1, -1), *pauses]).T
        self._lengths = stops - self._starts
        self._paused_before = offsets(self._lengths)

    def _paused(self, series: Array, start: Array, stop: Array) -> Array:
        """Return for how many microseconds each series pauses between two times on the wall clock."""
        schedule = self._schedule[series]

        def paused_until(wall: Array) -> Array:
            weeks, within = np.divmod(wall - MONDAY, WEEK)
            at = schedule * WEEK + within
            pause = stretch_of(self._starts, at)
            of_this_pause = np.minimum(at - self._starts[pause], self._lengths[pause])
            return weeks * self._paused_in_a_week[schedule] + self._paused_before[pause] + of_this_pause

        return paused_until(stop) - paused_until(start)

    def readings_due(self, series: Array, start: Times, stop: Times) -> Array:
        """Return the fewest readings that each series has from a ``start`` up to a ``stop`` if none is lacking."""
        step, interval = self.step, self._interval[self._schedule[series]]
        due = (step.positions(*stop) - step.positions(*start)) / (step.period or step.size)
        due = np.where(self._has_own_interval[self._schedule[series]], due * step.nominal / interval, due)
        if self._paused_in_a_week.any():
            walls, phase = (wall_clock(*start), wall_clock(*stop)), self._phase[self._schedule[series]]
            # A series that pauses while the clocks change neither gains nor loses a reading by that.
            changes_at = np.full(len(series), _CLOCKS_CHANGE_AT)
            due = np.where(self._paused(series, changes_at, changes_at + 1), (walls[1] - walls[0]) / interval, due)
            next_readings = (wall + (phase + MONDAY - wall) % interval for wall in walls)
            due -= np.round(self._paused(series, *next_readings) / interval)
        return np.floor(due + 1e-6)

    def is_another_due(self, series: Array, last: Array, before: Array, stop: Array) -> Array:
        """Return whether each series is due another reading after its ``last`` and before ``stop``, on the wall clock.

        ``before`` is the time of the reading before the last, which shows whether the last came a little early.
        """
        schedule = self._schedule[series]
        interval = self._interval[schedule]
        if self.step.unit in ("instant", "wall"):
            last = np.where(2 * (last - before) > interval, np.maximum(last, before + interval), last)
        following = np.where(
            self._has_own_interval[schedule], last + interval, self.step.advance(last, np.ones_like(last))
        )
        left = stop - following
        open_time = left - self._paused(series, following, stop)
        return (left > self.step.slack) & (open_time > np.minimum(interval // 4, left // 2))


def timetables_of(draft: Draft, columns: Sequence[str | None]) -> list[Timetable]:
    """Return the timetable of each column of a regular table. None stands for the rows as a whole."""
    due, step = draft.settings.due_readings, draft.settings.reading_step
    assert due and isinstance(step, Step)
    schedules = [due.columns.get(name or "", due.rows) for name in columns]
    built = {each: Timetable(each, draft.info.series, step) for each in set(schedules)}
    return [built[each] for each in schedules]
