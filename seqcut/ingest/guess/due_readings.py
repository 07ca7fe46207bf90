"""``--resample``: when readings are due, which tells a whole bin from a partial one.

A shop that closes at night has a whole day with eleven hourly rows. So each series has a schedule, which is made of
its step and its pauses. Events keep to no schedule, and are judged by how long they usually fall silent.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from seqcut.arrays import Array, changes, stretch_of
from seqcut.engine import passes
from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.pauses import FEWEST_WEEKS, pauses_of_each
from seqcut.ingest.steps.clean.empty_rows import rows_with_readings, times_with_a_value
from seqcut.ingest.steps.clean.repeats import summed_columns
from seqcut.ingest.steps.draft import Draft
from seqcut.options.table import Names
from seqcut.table.rows import LongTable, distances, on_step
from seqcut.table.series import Series
from seqcut.table.settings import EVENTS, DueReadings, Pauses, Schedule, Schedules
from seqcut.time.axis import Axis
from seqcut.time.step import DAY, MONDAY, WEEK, Step

_LEAST_REGULAR_SHARE = 0.8  # In a regular table, this share of the readings follows the one before by a step.
_LEAST_PRESENT_SHARE = 0.95  # A table with many pauses is regular if it has this share of the readings that are due.
_SHORTEST_SPAN = 2 * DAY  # A longer series has two nights, which can show its hours.
# Events come by chance. Where so many are to be expected, fewer than one finished bin in a hundred has none.
_EXPECTED_EVENTS = 5


def reading_step(draft: Draft) -> Step | Literal["events"]:
    """Return the step that most readings keep to, or ``EVENTS`` if they come at no regular times."""
    table, series = draft.rows, len(draft.info.series)
    needed = _LEAST_REGULAR_SHARE * (len(table) - series)
    step, fitting = spacing.infer_step(table, draft.clock.kind == "counter")
    if step and step.nominal == DAY and (business_days := _business_days_among_empty_rows(draft)):
        return business_days
    if not step or fitting >= needed:
        return step or EVENTS
    if series > 1:  # Some series may keep to a step of their own.
        with_own_steps = [n for numbers in spacing.other_steps(table, step, series).values() for n in numbers]
        if fitting + (np.diff(table.series_edges())[with_own_steps] - 1).sum() >= needed:
            return step
    if 2 * fitting >= len(table) - series and _pauses_explain_the_gaps(table, step):
        return step
    if step.unit == "instant" and (slower := _slower_of_two_rates(table, needed)):
        return slower
    return _wavering_step(table, needed) if draft.clock.kind == "dates" else EVENTS


def _wavering_step(table: LongTable, needed: float) -> Step | Literal["events"]:
    """Return the step of stamps that scatter, so that no two spacings are quite alike, if so many rows keep to one."""
    size = spacing.round_step(spacing.typical(table)[0] or 1, False).size
    for slack in (size // 20, size // 4):
        if on_step(table, step := Step("instant", size, float(size), slack)) >= needed:
            return step
    return EVENTS


def _business_days_among_empty_rows(draft: Draft) -> Step | None:
    """Return the step of business days, if the rows of the other days are there but empty."""
    read = rows_with_readings(draft)
    if read is draft.rows or not len(read):
        return None
    step, fitting = spacing.infer_step(read, draft.clock.kind == "counter")
    is_regular = fitting >= _LEAST_REGULAR_SHARE * len(read)
    return step if step and step.unit == "business" and is_regular else None


def _slower_of_two_rates(table: LongTable, needed: float) -> Step | None:
    """Return the longest step of meters that have changed their rate, if so many rows keep to one rate or another."""

    def steady_spacings(block: slice) -> Counter[int]:
        spacings = distances(table, Step("instant", 1), block)
        sizes, counts = np.unique(spacings[1:][(np.diff(spacings) == 0) & (spacings[1:] > 0)], return_counts=True)
        return Counter(dict(zip(sizes.tolist(), counts.tolist(), strict=True)))

    steady = passes.total(steady_spacings, table.narrow_blocks())
    if not steady or steady.total() < needed:
        return None
    time_at = {size: size * count for size, count in steady.items()}
    return Step("instant", max(size for size, time in time_at.items() if 4 * time >= max(time_at.values())))


def _pauses_explain_the_gaps(table: LongTable, step: Step) -> bool:
    """Return whether nearly all readings are there that are due between the pauses, as in a short day with a break."""
    if step.unit not in ("instant", "wall") or step.size >= DAY:
        return False
    spans = _spans(table)
    pauses = pauses_of_each(table, np.full(len(spans), step.size), spans)
    paused = np.array([sum(stop - start for start, stop in pauses.get(number, ())) for number in range(len(spans))])
    due = (spans * (1 - paused / WEEK) / step.size).sum()
    return bool(_LEAST_PRESENT_SHARE * due <= len(table) <= due / _LEAST_PRESENT_SHARE + len(spans) * DAY // step.size)


def due_readings(draft: Draft) -> DueReadings:
    """Return the schedules of the rows, and of each column whose empty cells give it other ones."""
    with_readings = times_with_a_value(draft, draft.info.readings)
    if not isinstance(step := draft.settings.reading_step, Step):
        silences, waits = (_longest_silences(with_readings, draft.axis, at_the_end) for at_the_end in (True, False))
        return DueReadings(longest_silences=silences, longest_waits=waits)
    rows = _by_ids(_schedule_of_each(with_readings, step), draft.info.series)
    return _with_new_columns(DueReadings(rows, young=_young_series(draft)), draft, step)


def completed_due_readings(draft: Draft) -> DueReadings | None:
    """Return the saved schedules, with those of new columns, and of new series that are long enough to show theirs."""
    saved, step = draft.settings.due_readings, draft.settings.reading_step
    assert saved
    if not isinstance(step, Step):
        return _for_fewer_series(saved, draft)
    known = set(draft.settings.ids or [""]).difference(() if draft.is_applied else saved.young)
    known -= _measured_more_often(saved.rows, draft, step)
    if new := set(draft.info.series.ids or [""]) - known:
        present = {name: own for name, own in saved.columns.items() if name in draft.info.roles.values}
        columns = {name: _with_new_series(own, new, draft, (name,), step) for name, own in present.items()}
        rows = _with_new_series(saved.rows, new, draft, draft.info.readings, step)
        young = (*(name for name in saved.young if name not in new), *sorted(new.intersection(_young_series(draft))))
        saved = structs.replace(saved, rows=rows, columns=saved.columns | columns, young=young)
    if set(_scheduled_columns(draft)) <= set(saved.examined):
        return saved
    return _with_new_columns(saved, draft, step)


def _scheduled_columns(draft: Draft) -> Names:
    """Return the input's columns whose bins may lack readings or be unfinished."""
    info = draft.info
    return info.from_input(tuple(dict.fromkeys(info.readings + info.roles.known + summed_columns(draft))))


def _with_new_columns(due: DueReadings, draft: Draft, step: Step) -> DueReadings:
    """Return the schedules together with those of the columns that have not been examined yet."""
    new = [name for name in _scheduled_columns(draft) if name not in due.examined]
    columns = dict(due.columns)
    for name in itertools.compress(new, _may_have_other_times(draft, new)):
        columns[name] = _by_ids(_schedule_of_each(times_with_a_value(draft, (name,)), step), draft.info.series)
    differing = {name: own for name, own in columns.items() if own != due.rows}
    return structs.replace(due, columns=differing, examined=(*due.examined, *new))


def _may_have_other_times(draft: Draft, names: list[str]) -> Array:
    """Return which columns are empty where other readings are not, or the reverse, often enough to show a pause."""
    table, roles = draft.rows, draft.info.roles
    places, readings = roles.places(names), roles.places(draft.info.readings)
    shape = len(draft.info.series), len(names)

    def differences(block: slice) -> tuple[Array, Array]:
        is_empty = np.isnan(table.values[block])
        rows = np.unique(np.flatnonzero(is_empty) // is_empty.shape[1])
        is_empty = is_empty[rows]
        row, column = np.nonzero(is_empty[:, places] != is_empty[:, readings].all(axis=1, keepdims=True))
        return np.unique(np.ravel_multi_index((table.series[block][rows[row]], column), shape), return_counts=True)

    counts = np.zeros(shape, np.int64)
    for cells, found in passes.each(differences, table.blocks()):
        counts.reshape(-1)[cells] += found
    fewest = np.maximum(_spans(table) // WEEK // 3, 2)
    return np.any(counts >= fewest[:, None], axis=0)


def _measured_more_often(saved: Schedules, draft: Draft, step: Step) -> set[str]:
    """Return the series whose readings come at least twice as often as their saved schedule says."""
    table, ids = draft.rows, draft.info.series.ids or [""]
    saved_steps = {name: schedule.step for schedule, names in saved.others for name in names}
    if on_step(table, step) == len(table) - len(ids):
        return set()
    finer = set()
    for own, numbers in spacing.other_steps(table, step, len(ids)).items():
        for name in (ids[number] for number in numbers):
            if 2 * own.nominal <= (saved_steps.get(name, saved.usual.step) or step).nominal:
                finer.add(name)
    return finer


def _young_series(draft: Draft) -> Names:
    """Return the ids of the series that span fewer weeks than it takes to tell the weekdays apart."""
    is_young = _spans(draft.rows) < FEWEST_WEEKS * WEEK
    return tuple(itertools.compress(draft.info.series.ids or [""], is_young))


def _spans(table: LongTable) -> Array:
    """Return the time from the first row of each series to its last."""
    edges = table.series_edges()
    return table.wall(edges[1:] - 1) - table.wall(edges[:-1])


def _with_new_series(saved: Schedules, new: set[str], draft: Draft, columns: Names, step: Step) -> Schedules:
    """Return saved schedules in which the ``new`` series have those that some columns show."""
    series, found = draft.info.series, _schedule_of_each(times_with_a_value(draft, columns), step)
    if not series.ids:
        return _by_ids(found, series)
    of_new = {number: each for number, each in found.items() if series.ids[number] in new}
    others = ((schedule, tuple(name for name in ids if name not in new)) for schedule, ids in saved.others)
    kept = tuple((schedule, ids) for schedule, ids in others if ids)
    return Schedules(saved.usual, kept + _by_ids(of_new, series, saved.usual).others)


def _for_fewer_series(saved: DueReadings, draft: Draft) -> DueReadings:
    """Return the saved silences of events, or longer ones if the table lacks some series and its own rows show that."""
    if set(draft.settings.ids) <= set(draft.info.series.ids):
        return saved
    own = due_readings(draft)

    def longer(old: tuple[int | None, ...], new: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return tuple(one and max(one, other or 0) for one, other in zip(old, new, strict=True))

    silences, waits = (
        longer(saved.longest_silences, own.longest_silences),
        longer(saved.longest_waits, own.longest_waits),
    )
    return structs.replace(saved, longest_silences=silences, longest_waits=waits)


class _Found(NamedTuple):
    """The schedule that one series shows."""

    schedule: Schedule
    is_young: bool  # whether the series spans too few weeks to show how all its weekdays differ


def _by_ids(of_each: dict[int, _Found], series: Series, usual: Schedule | None = None) -> Schedules:
    """Return the schedules of some series, given by their numbers. Unless it is given, the commonest is the usual.

    A young series that keeps the usual hours on most days is taken to keep them on all.
    """
    old_ones = [found.schedule for found in of_each.values() if not found.is_young]
    votes = Counter(old_ones or [found.schedule for found in of_each.values()] or [Schedule()])
    usual = usual or votes.most_common(1)[0][0]
    others = defaultdict[Schedule, list[str]](list)
    for number, (schedule, is_young) in of_each.items():
        if schedule != usual and not (is_young and _agree_on_most_days(schedule, usual)):
            others[schedule].append(series.ids[number])
    return Schedules(usual, tuple((schedule, tuple(ids)) for schedule, ids in others.items()))


def _agree_on_most_days(one: Schedule, other: Schedule) -> bool:
    """Return whether two schedules have the same step, and the same pauses on at least three weekdays."""

    def on_day(schedule: Schedule, start: int) -> list[tuple[int, int]]:
        within = ((max(first, start), min(stop, start + DAY)) for first, stop in schedule.pauses)
        return [(first, stop) for first, stop in within if first < stop]

    return one.step == other.step and sum(on_day(one, day) == on_day(other, day) for day in range(0, WEEK, DAY)) >= 3


def _schedule_of_each(table: LongTable, step: Step) -> dict[int, _Found]:
    """Return, by their numbers, the schedules of those series that are long enough to show one."""
    if not len(table):
        return {}
    present, spans = table.series[table.series_edges()[:-1]], _spans(table)
    if present[-1] >= len(present):  # The steps below need series that are numbered without a hole.
        numbered = table.series
        series = passes.computed(lambda rows: stretch_of(present, numbered[rows]), table.narrow_blocks())
        table = replace(table, series=series)
    own_steps: dict[int, Step] = {}
    pauses: dict[int, Pauses] = {}
    if on_step(table, step) < len(table) - len(present):
        others = spacing.other_steps(table, step, len(present))
        own_steps = {number: own for own, series in others.items() for number in series}
        if step.unit in ("instant", "wall") and step.nominal <= DAY:
            intervals = np.array([round(own_steps.get(number, step).nominal) for number in range(len(present))])
            pauses = pauses_of_each(table, intervals, spans)
    return {
        int(present[number]): _Found(
            _schedule(pauses.get(number, ()), own_steps.get(number)), bool(spans[number] < FEWEST_WEEKS * WEEK)
        )
        for number in sorted({*np.flatnonzero(spans > _SHORTEST_SPAN).tolist(), *own_steps})
    }


def _schedule(pauses: Pauses, own_step: Step | None) -> Schedule:
    """Return a schedule. A step that follows the calendar, such as business days, needs no pauses."""
    follows_the_calendar = own_step and own_step.unit not in ("instant", "wall")
    return Schedule(() if follows_the_calendar else pauses, own_step)


def _longest_silences(events: LongTable, axis: Axis, at_the_end: bool) -> tuple[int | None, ...]:
    """Return, for a bin on each weekday, the length of the shortest end that holds five events on average.

    Unless ``at_the_end``, it is the shortest start. It is None where none holds so many.
    Only daily bins of several weeks are told apart by their weekday.
    """
    if not len(events):
        return (None,) * 7
    slices = events.narrow_blocks()

    def starts_in(block: slice) -> Array:
        start = axis.bin_around(events.wall(block))[0]
        return np.unique(start[changes(start)])

    starts = passes.total(starts_in, slices, np.union1d)
    # The last bin may be unfinished, and the first begun late.
    whole, left_out = (starts[:-1], starts[-1]) if at_the_end else (starts[1:], starts[0])
    kinds = 7 if axis.step.nominal == DAY and starts[-1] - starts[0] >= FEWEST_WEEKS * WEEK else 1

    enough = _EXPECTED_EVENTS * np.maximum(np.bincount((whole - MONDAY) // DAY % kinds, minlength=kinds), 1)

    def by_kind(wall: Array) -> Iterator[tuple[Array, Array, int]]:
        """Yield the times of each kind of bin, how far from their bin's edge they lie, and how many are enough."""
        start, stop = axis.bin_around(wall)
        kind = np.where(start == left_out, -1, (start - MONDAY) // DAY % kinds)
        distance = stop - wall if at_the_end else wall - start
        for each in range(kinds):
            own = np.flatnonzero(kind == each)
            yield wall[own], distance[own], enough[each]

    def nearest(*walls: Array) -> Array:
        """Return the times that lie nearest to that edge. The items of one receipt share a time, and count once."""
        wall = np.sort(np.concatenate(walls), kind="stable")
        wall = wall[changes(wall)]
        return np.concatenate([own[_smallest(left, most)] for own, left, most in by_kind(wall)])

    found = passes.total(lambda block: nearest(events.wall(block)), slices, nearest)
    silences = tuple(int(left.max()) if len(left) >= most else None for _, left, most in by_kind(found))
    return silences * (7 // kinds)


def _smallest(values: Array, count: int) -> Array:
    """Return a mask of the ``count`` smallest values, and of any that equal the last of those."""
    if len(values) <= count:
        return np.ones(len(values), bool)
    return values <= np.partition(values, count - 1)[count - 1]
