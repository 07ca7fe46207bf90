"""Matching a table that has the window ids of ``ds.contexts``.

Its times may go on from the even clock of the contexts, as a library's do, or be the rows' real times. The two differ
after a holiday, a gap or a change of the clocks. The whole table has to follow one of them, and to show which.
"""

from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, bisect, blocks
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import counted, quote
from seqcut.scoring.contexts import ContextKeys, context_header
from seqcut.scoring.keyed.matching import doubled_key_error
from seqcut.scoring.keyed.rows import KeyedRows
from seqcut.scoring.tasks.task import Task
from seqcut.time.step import wall_clock

# These stand in for the step of a row that is at none of its window's times.
_OUTSIDE = -1  # It lies at or before the cutoff, or after the last forecast.
_BETWEEN = -2


class _Clock(NamedTuple):
    """The times of the windows and those of the table, in the same terms."""

    of_windows: Array  # (windows, 1 + steps): the cutoff, and then each step of the lead and of the forecast
    of_table: Array


class WindowMatcher:
    """Matches the rows of one table with the cells of one fold."""

    def __init__(self, rows: KeyedRows, task: Task) -> None:
        assert rows.series
        self._rows = rows
        self._task = task
        self._keys = ContextKeys(task.windows)
        self._reach = task.design.lead + task.length  # how many steps follow the inputs
        windows = rows.series.places(self._keys.ids)[rows.series.codes]
        (self._own,) = (windows >= 0).nonzero()  # the table's rows that are of this fold's windows
        self._windows = windows[self._own]
        self._steps = self._steps_on_the_tables_clock()

    def sources(self) -> Array:
        """Return the table's row for each cell, or -1, as (windows, rows, columns). A duplicate key is refused."""
        keyed, task = self._rows, self._task
        columns = np.zeros(len(self._own), np.int64)
        if keyed.column:
            places = keyed.column.places(list(map(context_header, task.columns)))
            columns = np.where(places < 0, keyed.column.places(task.columns), places)[keyed.column.codes[self._own]]
        ahead = self._steps - task.design.lead
        kept = (ahead >= 0) & (columns >= 0)
        rows, cells = self._own[kept], (self._windows[kept], ahead[kept], columns[kept])
        sources = np.full((task.windows.count, task.length, len(task.columns) if keyed.column else 1), -1)
        sources[cells] = rows
        if (sources[cells] != rows).any():
            raise doubled_key_error(keyed, task, sources, rows, np.ravel_multi_index(cells, sources.shape))
        return sources[self._keys.first_copy]

    def rows_in_a_lead(self) -> Array:
        """Return the table's rows that forecast a lead. A library has to forecast those too, and none is scored."""
        return self._own[(self._steps >= 0) & (self._steps < self._task.design.lead)]

    def _clocks(self) -> list[_Clock]:
        """Return the clock of the contexts, and then the real one if it is another."""
        windows, window = self._task.windows, self._task.design.window
        span = slice(window.last_input(0), window.length)
        times = self._rows.times.of(self._own)
        even = _Clock(self._keys.times(slice(None), span), wall_clock(*times))
        rows = windows.whole.rows[:, None] + np.arange(span.start, span.stop)
        instants, offsets = windows.rows["time"][rows], windows.rows.offsets(rows)
        if offsets is not None and times.offsets is not None:
            return [even, _Clock(instants, times.instants)]
        real = wall_clock(instants, offsets)
        return [even] if np.array_equal(real, even.of_windows) else [even, _Clock(real, even.of_table)]

    def _steps_on(self, clock: _Clock) -> Array:
        """Return each row's step on one clock, counted from 0 after the cutoff, or ``_OUTSIDE`` or ``_BETWEEN``."""
        times = clock.of_windows.ravel()
        steps = np.empty(len(self._own), np.int64)
        for block in blocks(len(steps)):
            wanted = clock.of_table[block]
            cutoff = self._windows[block] * (1 + self._reach)
            last = cutoff + self._reach
            found = bisect(times, cutoff + 1, last, wanted)
            is_inside = (wanted > times[cutoff]) & (wanted < times[last])
            steps[block] = np.where(times[found] == wanted, found - cutoff - 1, np.where(is_inside, _BETWEEN, _OUTSIDE))
        return steps

    def _steps_on_the_tables_clock(self) -> Array:
        """Return the step of each row. A table that follows neither clock, or that could follow either, is refused."""
        readings = [self._steps_on(clock) for clock in self._clocks()]
        if self._rows.times.offsets is not None and (readings[-1] >= 0).all():
            return readings[-1]  # The contexts have no zone, so times that have one are the real ones if they can be.
        possible = [steps for steps in readings if not (steps == _BETWEEN).any()]
        if not possible:
            raise self._error(readings[0] == _BETWEEN, "is at none of the times of its window {window}")
        exact = [steps for steps in possible if not (steps == _OUTSIDE).any()]
        chosen, *others = exact or possible
        if others and (differs := chosen != others[0]).any():
            raise self._error(differs, "is another step of {window} by the clock of ds.contexts than by the real times")
        return chosen

    def _error(self, is_wrong: Array, fault: str) -> SeqcutError:
        """Return the error that names the first wrong row. ``fault`` has a place for the id of the row's window."""
        place = int(is_wrong.argmax())
        fault = fault.format(window=quote(self._keys.ids[self._windows[place]]))
        return SeqcutError(
            f"{self._rows.where(self._own[place])}: the time in {quote(self._rows.meaning.time)} {fault}",
            how_to_forecast(self._task),
        )


def how_to_forecast(task: Task) -> str:
    """Return the hint that names the horizon and the frequency which a library needs for the contexts."""
    steps = counted(task.design.lead + task.length, "step")
    return f'forecast exactly {steps} with freq="{ContextKeys(task.windows).clock.freq}"'
