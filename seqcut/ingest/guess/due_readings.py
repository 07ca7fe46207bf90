"""``--resample``: when readings are due, which tells a whole bin from a partial one.

A shop that closes at night has a whole day with eleven hourly rows. So a time of the week counts as a *pause* if a
series usually has no reading at it. One late evening changes nothing, and neither does one lost morning.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Literal

import numpy as np

from seqcut.arrays import Array, Arrays, stretch_of
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.ingest.guess import spacing
from seqcut.ingest.steps.clean.cells import missing_cells
from seqcut.ingest.steps.clean.repeats import summed_columns
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.hints import add
from seqcut.messages.notices import warn
from seqcut.options.table import Names
from seqcut.table.rows import LongTable, on_step
from seqcut.table.series import Series
from seqcut.table.settings import EVENTS, DueReadings, Schedule, Schedules
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_LEAST_REGULAR_SHARE = 0.8  # In a regular table, this share of the readings follows the one before by a step.
# It takes so many weeks to tell the weekdays apart. A shorter series is taken to keep the same hours on every day.
_FEWEST_WEEKS = 4
_LEAST_PAUSED_SHARE = 2 / 3  # A pause has no reading in this share of the weeks, or of the days.
# Events come by chance. Where so many are to be expected, fewer than one finished bin in a hundred has none.
_EXPECTED_EVENTS = 5


def reading_step(draft: Draft) -> Step | Literal["events"]:
    """Return the step that most readings keep to, or ``EVENTS`` if they come at no regular times."""
    step, fitting = spacing.infer_step(draft.rows, draft.clock.kind == "counter")
    if not step or fitting < _LEAST_REGULAR_SHARE * (len(draft.rows) - len(draft.info.series)):
        return EVENTS
    return step


def saved_reading_step(draft: Draft) -> Step | Literal["events"] | None:
    """Return the saved step, or that of the new rows if it is at most half as long. Warn if it is twice as long."""
    saved = draft.settings.reading_step
    if not isinstance(saved, Step) or not isinstance(own := reading_step(draft), Step):
        return saved
    if 2 * own.nominal <= saved.nominal:
        return own
    due = draft.settings.due_readings or DueReadings()
    has_slower_series = any(schedule.step for schedule, _ in due.rows.others)
    if own.nominal >= 2 * saved.nominal and not has_slower_series:
        warn(
            f"the readings have a step of {own}, and the dataset's had {saved}, so its bins lack readings here",
            add(resample=draft.options.resample).when("these are all that there are"),
        )
    return saved


def due_readings(draft: Draft) -> DueReadings:
    """Return the schedules of the rows, and of each column whose empty cells give it other ones."""
    with_readings = _times_with_a_value(draft, draft.info.readings)
    if not isinstance(step := draft.settings.reading_step, Step):
        return DueReadings(longest_silence=_tail_with_several_events(with_readings, draft.axis))
    rows = _by_ids(_schedule_of_each(with_readings, step), draft.info.series)
    return _with_new_columns(DueReadings(rows), draft, step, len(with_readings))


def completed_due_readings(draft: Draft) -> DueReadings | None:
    """Return the saved schedules, with those of new columns, and of new series that are long enough to show theirs."""
    saved, step = draft.settings.due_readings, draft.settings.reading_step
    if not saved or not isinstance(step, Step):
        return saved
    if not set(draft.info.series.ids) <= set(draft.settings.ids):
        present = {name: own for name, own in saved.columns.items() if name in draft.info.roles.values}
        columns = {name: _with_new_series(own, draft, (name,), step) for name, own in present.items()}
        rows = _with_new_series(saved.rows, draft, draft.info.readings, step)
        saved = replace(saved, rows=rows, columns=saved.columns | columns)
    if set(_scheduled_columns(draft)) <= set(saved.examined):
        return saved
    return _with_new_columns(saved, draft, step, len(_times_with_a_value(draft, draft.info.readings)))


def _scheduled_columns(draft: Draft) -> Names:
    """Return the input's columns whose bins may lack readings or be unfinished."""
    info = draft.info
    return info.from_input(tuple(dict.fromkeys(info.readings + info.roles.known + summed_columns(draft))))


def _with_new_columns(due: DueReadings, draft: Draft, step: Step, rows_with_readings: int) -> DueReadings:
    """Return the schedules together with those of the columns that have not been examined yet."""
    new = [name for name in _scheduled_columns(draft) if name not in due.examined]
    missing, columns = missing_cells(draft.rows, draft.info), dict(due.columns)
    for name in new:
        follows_the_rows = missing.get(name, 0) == len(draft.rows) - rows_with_readings
        if not follows_the_rows:
            columns[name] = _by_ids(_schedule_of_each(_times_with_a_value(draft, (name,)), step), draft.info.series)
    differing = {name: own for name, own in columns.items() if own != due.rows}
    return replace(due, columns=differing, examined=(*due.examined, *new))


def _with_new_series(saved: Schedules, draft: Draft, columns: Names, step: Step) -> Schedules:
    """Return saved schedules together with those that some columns show in the series that the settings lack."""
    series, known = draft.info.series, set(draft.settings.ids)
    found = _schedule_of_each(_times_with_a_value(draft, columns), step, shortest_span=_FEWEST_WEEKS * WEEK)
    of_new = {number: schedule for number, schedule in found.items() if series.ids[number] not in known}
    return Schedules(saved.usual, saved.others + _by_ids(of_new, series, saved.usual).others)


def _times_with_a_value(draft: Draft, columns: Names) -> LongTable:
    """Return the rows that have a value in any of some columns. Only their series and times are to be read."""
    table, places = draft.rows, draft.info.roles.places(columns)

    def has_a_value(block: slice) -> Array:
        return ~np.all(np.isnan(table.values[block][:, places]), axis=1)

    def lacks_all(block: slice) -> Array:
        # Where the first column is full, no row is empty, and the other columns need not be read.
        first_is_empty = np.isnan(table.values[block, places[0]])
        return ~has_a_value(block) if first_is_empty.any() else first_is_empty

    if not passes.some(lacks_all, table.blocks()):
        return table

    def times(block: slice) -> Arrays:
        rows = table[block]
        return replace(rows, values=rows.values[:, :1])[has_a_value(block)].columns()

    return LongTable(**passes.gathered(times, table.blocks()))


def _by_ids(of_each: dict[int, Schedule], series: Series, usual: Schedule | None = None) -> Schedules:
    """Return the schedules of some series, given by their numbers. Unless it is given, the commonest is the usual."""
    usual = usual or next(iter(Counter(of_each.values()).most_common(1)), [Schedule()])[0]
    others = defaultdict[Schedule, list[str]](list)
    for number, schedule in of_each.items():
        if schedule != usual:
            others[schedule].append(series.ids[number])
    return Schedules(usual, tuple((schedule, tuple(ids)) for schedule, ids in others.items()))


def _schedule_of_each(table: LongTable, step: Step, shortest_span: int | None = None) -> dict[int, Schedule]:
    """Return, by their numbers, the schedules of those series that are long enough to show one.

    By default that is half as long as the longest, or a few weeks.
    """
    if not len(table):
        return {}
    edges = table.series_edges()
    present, spans = table.series[edges[:-1]], table.wall(edges[1:] - 1) - table.wall(edges[:-1])
    if present[-1] >= len(present):  # The steps below need series that are numbered without a hole.
        numbered = table.series
        table = replace(
            table, series=passes.computed(lambda rows: stretch_of(present, numbered[rows]), table.narrow_blocks())
        )
    if on_step(table, step) == len(table) - len(present):
        return dict.fromkeys(present[spans > 0].tolist(), Schedule())
    own_steps = {
        number: own for own, series in spacing.other_steps(table, step, len(present)).items() for number in series
    }
    pauses: dict[int, tuple[tuple[int, int], ...]] = {}
    if step.unit in ("instant", "wall") and step.nominal <= DAY:
        intervals = np.array([round(own_steps.get(number, step).nominal) for number in range(len(present))])
        pauses = _pauses(table, intervals, spans)
    is_long = spans >= (shortest_span or min(_FEWEST_WEEKS * WEEK, spans.max() // 2))
    shown = sorted({*np.flatnonzero(is_long).tolist(), *own_steps})
    return {int(present[number]): _schedule(pauses.get(number, ()), own_steps.get(number)) for number in shown}


def _schedule(pauses: tuple[tuple[int, int], ...], own_step: Step | None) -> Schedule:
    """Return a schedule. A step that follows the calendar, such as business days, needs no pauses."""
    follows_the_calendar = own_step and own_step.unit not in ("instant", "wall")
    return Schedule(() if follows_the_calendar else pauses, own_step)


def _gaps(table: LongTable, intervals: Array) -> tuple[Array, Array, Array]:
    """Return the series of each gap, the time at which its first absent reading was due, and its length."""

    def of_block(block: slice) -> Array:
        series, wall = table.series[with_previous(block)], table.wall(with_previous(block))
        interval = intervals[series[1:]]
        lengths = np.diff(wall) - interval
        is_gap = (np.diff(series) == 0) & (2 * lengths > interval)
        return np.stack([series[1:][is_gap], (wall[:-1] + interval)[is_gap], lengths[is_gap]])

    series, starts, lengths = np.concatenate(list(passes.each(of_block, table.narrow_blocks())), axis=1)
    return series, starts, lengths


def _pauses(table: LongTable, intervals: Array, spans: Array) -> dict[int, tuple[tuple[int, int], ...]]:
    """Return the pauses of each series that has any: the times of the week that its gaps cover again and again."""
    series, starts, lengths = _gaps(table, intervals)
    cycles = np.where(spans >= _FEWEST_WEEKS * WEEK, WEEK, DAY)
    # The whole cycles within a long outage say nothing about the usual hours.
    lost, lengths = np.divmod(lengths, cycles[series])
    seen = spans // cycles - np.bincount(series, lost, len(spans))
    fewest = np.maximum(np.ceil(_LEAST_PAUSED_SHARE * seen), 2)

    # Each series has a stretch of its own on one line. A gap that runs past the end of its cycle goes on at the start.
    base, first = series * 2 * WEEK, (starts - MONDAY) % cycles[series]
    overhang = np.maximum(first + lengths - cycles[series], 0)
    ends = np.concatenate([base + first, base, base + first + lengths - overhang, base + overhang])
    points, which = np.unique(ends, return_inverse=True)
    covering = np.cumsum(np.bincount(which, np.repeat([1, -1], 2 * len(series)), len(points)))
    is_paused = covering >= fewest[points // (2 * WEEK)]

    found = defaultdict[int, list[tuple[int, int]]](list)
    for start, stop in points[np.diff(is_paused, prepend=False)].reshape(-1, 2).tolist():
        number, start_in_week = divmod(start, 2 * WEEK)
        for day in range(0, WEEK, cycles[number]):
            found[number].append((day + start_in_week, day + start_in_week + stop - start))
    return {number: _joined(sorted(own)) for number, own in found.items()}


def _joined(pauses: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Return sorted pauses in which one that begins where another stops, as at midnight, has become part of that."""
    joined = pauses[:1]
    for start, stop in pauses[1:]:
        if start == joined[-1][1]:
            start = joined.pop()[0]
        joined.append((start, stop))
    return tuple(joined)


def _tail_with_several_events(events: LongTable, axis: Axis) -> int | None:
    """Return the length of the shortest end of a bin that holds five events on average, or None if none does."""
    if not len(events):
        return None
    slices = events.narrow_blocks()
    starts = passes.total(lambda block: np.unique(axis.bin_around(events.wall(block))[0]), slices, np.union1d)
    enough, last_bin = _EXPECTED_EVENTS * max(len(starts) - 1, 1), starts[-1]

    def time_left(wall: Array) -> Array:
        return axis.bin_around(wall)[1] - wall

    def latest(*walls: Array) -> Array:
        """Return the times that lie latest in their bins. The items of one receipt share a time, and count once."""
        wall = np.unique(np.concatenate(walls))
        wall = wall[wall < last_bin]
        return wall[np.argsort(time_left(wall), kind="stable")[:enough]]

    found = passes.total(lambda block: latest(events.wall(block)), slices, latest)
    return int(time_left(found).max()) if len(found) == enough else None
