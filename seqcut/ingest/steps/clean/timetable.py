"""Working out from the saved schedules which readings are due in a stretch of time."""

from collections.abc import Callable, Sequence

import numpy as np

from seqcut.arrays import Array, offsets, stretch_of
from seqcut.ingest.steps.draft import Draft
from seqcut.table.series import Series
from seqcut.table.settings import Schedule, Schedules
from seqcut.time.step import DAY, HOUR, MONDAY, WEEK, Step, wall_clock
from seqcut.time.zones import Times

_CLOCKS_CHANGE_AT = MONDAY + 6 * DAY + 5 * HOUR // 2  # In most places that is on a Sunday, at about half past two.

_LEAST_WHOLE_SHARE = 0.75  # of a step. A row that follows so long after another is a reading of its own.


class Timetable:
    """The schedules of a table's series, in a form that answers for many times at once."""

    def __init__(self, schedules: Schedules, series: Series, step: Step) -> None:
        """``step`` is the time between the readings of most series."""
        self.step = step
        distinct = [schedules.usual, *(schedule for schedule, _ in schedules.others)]
        number_of = {name: number for number, (_, ids) in enumerate(schedules.others, 1) for name in ids}
        self._schedule = np.array([number_of.get(name, 0) for name in series.ids] or [0])
        self._steps = [each.step or step for each in distinct]
        self._interval = np.array([round(each.nominal) for each in self._steps])
        self._phase = np.array(list(map(_time_on_the_grid, distinct)))
        self._paused_in_a_week = np.array([sum(stop - start for start, stop in each.pauses) for each in distinct])
        # The pauses of all schedules lie end to end, a week for each, after one that is empty.
        pauses = [np.add(pause, number * WEEK) for number, each in enumerate(distinct) for pause in each.pauses]
        self._starts, stops = np.array([(-1, -1), *pauses]).T
        self._lengths = stops - self._starts
        self._paused_before = offsets(self._lengths)

    def _by_step(self, series: Array, function: Callable[[Step], Array]) -> Array:
        """Return, for each of some series, its entry of what a function gives for that series' step."""
        result = function(self.step)
        for step in set(self._steps) - {self.step}:
            has_it = np.array([each == step for each in self._steps])[self._schedule[series]]
            result = np.where(has_it, function(step), result)
        return result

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

    def shares_of_a_reading(self, series: Array, time: Array) -> Array:
        """Return how much each of some sorted readings counts: 1, or less if it closely follows the one before.

        So neither a reading that is sent again nor a faster rate makes up for the readings of a hole.
        """
        shares = np.ones(len(time))
        spacings = np.diff(time)
        close = np.flatnonzero(spacings < _LEAST_WHOLE_SHARE * self._interval.max())
        close = close[series[close] == series[close + 1]]
        share = spacings[close] / self._interval[self._schedule[series[close]]]
        shares[close + 1] = np.where(share < _LEAST_WHOLE_SHARE, share, 1)
        return shares

    def readings_due(self, series: Array, start: Times, stop: Times) -> Array:
        """Return how many readings each series is due in ``[start, stop)``, rounded down."""
        interval = self._interval[self._schedule[series]]
        due = self._by_step(
            series, lambda step: (step.positions(*stop) - step.positions(*start)) / (step.period or step.size)
        )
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
        interval = self._interval[self._schedule[series]]

        def following_by(step: Step) -> Array:
            is_early = (2 * (last - before) > interval) & (step.unit in ("instant", "wall"))
            on_time = np.where(is_early, np.maximum(last, before + interval), last)
            return step.advance(on_time, np.ones_like(last))

        following = self._by_step(series, following_by)
        left = stop - following
        open_time = left - self._paused(series, following, stop)
        # Stamps waver, and so do the edges of pauses. So a sliver of open time holds no reading, unless it is most of
        # what is left of the bin.
        sliver = np.minimum(interval // 4, left // 2)
        return (left > self.step.slack) & (open_time > sliver)


def _time_on_the_grid(schedule: Schedule) -> int:
    """Return a time of the week on the grid of a schedule's readings: an edge of a pause, other than the week's own."""
    edges = (edge for pause in schedule.pauses for edge in pause)
    return next((edge for edge in edges if edge % WEEK), 0)


def timetables_of(draft: Draft, columns: Sequence[str | None]) -> list[Timetable]:
    """Return the timetable of each column of a regular table. None stands for the rows as a whole."""
    due, step = draft.settings.due_readings, draft.settings.reading_step
    assert due and isinstance(step, Step)
    schedules = [due.columns.get(name or "", due.rows) for name in columns]
    built = {each: Timetable(each, draft.info.series, step) for each in set(schedules)}
    return [built[each] for each in schedules]
