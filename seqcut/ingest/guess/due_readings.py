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
from seqcut.table.rows import LongTable, on_step
from seqcut.table.series import Series
from seqcut.table.settings import EVENTS, DueReadings, Schedule, Schedules
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_LEAST_REGULAR_SHARE = 0.8  # of the readings, which have to follow the one before by a step
_FEWEST_WEEKS = 4  # that show how the weekdays differ. A shorter series is taken to have the same hours on every day.
_LEAST_PAUSED_SHARE = 2 / 3  # of those weeks or days
# Events come by chance. Where so many are to be expected, fewer than one finished bin in a hundred has none.
_EXPECTED_EVENTS = 5


def reading_step(draft: Draft) -> Step | Literal["events"]:
    """Return the step that most readings keep to, or ``EVENTS`` if they come at no regular times."""
    step, fitting = spacing.infer_step(draft.rows, draft.clock.kind == "counter")
    if not step or fitting < _LEAST_REGULAR_SHARE * (len(draft.rows) - len(draft.info.series)):
        return EVENTS
    return step


def saved_reading_step(draft: Draft) -> Step | Literal["events"] | None:
    """Return the saved step, unless the new readings come more often. Readings that come less often lack some."""
    saved = draft.settings.reading_step
    if not isinstance(saved, Step) or not isinstance(own := reading_step(draft), Step):
        return saved
    if 2 * own.nominal <= saved.nominal:
        return own
    due = draft.settings.due_readings or DueReadings()
    has_slower_series = any(schedule.interval for schedule, _ in due.rows.others)
    if own.nominal >= 2 * saved.nominal and not has_slower_series:
        warn(
            f"the readings have a step of {own}, and the dataset's had {saved}, so its bins lack readings here",
            add(resample=draft.options.resample).when("these are all that there are"),
        )
    return saved


def due_readings(draft: Draft) -> DueReadings:
    """Return the schedules of the rows, and of each column whose empty cells give it other ones."""
    table, info, step = draft.rows, draft.info, draft.settings.reading_step
    with_readings = _times_with_a_value(table, info.roles.places(info.readings))
    if not isinstance(step, Step):
        return DueReadings(longest_silence=_longest_silence(with_readings, draft.axis))
    rows = _by_ids(_schedule_of_each(with_readings, step), info.series)
    names = info.from_input(tuple(dict.fromkeys(info.readings + info.roles.known + summed_columns(draft))))
    missing, columns = missing_cells(table, info), {}
    for name in (name for name in names if missing.get(name, 0) != len(table) - len(with_readings)):
        with_values = _times_with_a_value(table, info.roles.places([name]))
        columns[name] = _by_ids(_schedule_of_each(with_values, step), info.series)
    return DueReadings(rows, {name: own for name, own in columns.items() if own != rows})


def with_new_series(draft: Draft) -> DueReadings | None:
    """Return the saved schedules, and those of any new series that is long enough to show its own."""
    saved, step, series = draft.settings.due_readings, draft.settings.reading_step, draft.info.series
    if not saved or not isinstance(step, Step) or not (new := set(series.ids).difference(draft.settings.ids)):
        return saved
    times = _times_with_a_value(draft.rows, draft.info.roles.places(draft.info.readings))
    found = _schedule_of_each(times, step, shortest_span=_FEWEST_WEEKS * WEEK)
    of_new = {number: schedule for number, schedule in found.items() if series.ids[number] in new}
    others = _by_ids(of_new, series, saved.rows.usual).others
    return replace(saved, rows=Schedules(saved.rows.usual, saved.rows.others + others))


def _times_with_a_value(table: LongTable, places: list[int]) -> LongTable:
    """Return the rows that have a value in any of some columns. Only their series and times are to be read."""

    def has_a_value(block: slice) -> Array:
        return ~np.all(np.isnan(table.values[block][:, places]), axis=1)

    def lacks_all(block: slice) -> Array:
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
    intervals = np.zeros(len(present), np.int64)
    if on_step(table, step) == len(table) - len(present):
        return dict.fromkeys(present[spans > 0].tolist(), Schedule())
    for own, series in spacing.other_steps(table, step, len(present)).items():
        intervals[series] = round(own.nominal)
    pauses: dict[int, tuple[tuple[int, int], ...]] = {}
    if step.unit in ("instant", "wall") and step.nominal <= DAY:
        pauses = _pauses(table, np.where(intervals, intervals, round(step.nominal)), spans)
    is_long = spans >= (shortest_span or min(_FEWEST_WEEKS * WEEK, spans.max() // 2))
    shown = np.flatnonzero(is_long | (intervals > 0)).tolist()
    return {int(present[n]): Schedule(pauses.get(n, ()), int(intervals[n]) or None) for n in shown}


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


def _longest_silence(events: LongTable, axis: Axis) -> int | None:
    """Return how long a stretch at the end of a bin usually holds several events, or None if no bin holds so many."""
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
