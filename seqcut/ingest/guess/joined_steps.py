"""Guessing for how long a row of a joined table holds, and comparing a later export of that table with the guess."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.pauses import pauses_of_each
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.options.phrases import WEEKDAYS
from seqcut.options.table import Names
from seqcut.table.rows import LongTable, distances, has_plain_dates, is_dated_by_period_ends, on_step
from seqcut.table.settings import JoinSettings
from seqcut.time.axis import Clock
from seqcut.time.period_ends import period_starts
from seqcut.time.step import DAY, WEEK, Step, month_start, months, weekdays

_FEWEST_STEPS_BEYOND_CHANCE = 4  # Fewer rows than this may well lie equally far apart by chance.

_FEWEST_ROWS_OF_ANOTHER_STEP = 10


def join_settings(columns: Names, time: Names, values: Names, clock: Clock, table: LongTable | None) -> JoinSettings:
    """Return how a joined table is to be understood.

    ``table`` holds its rows as sorted series, if they have dates. ``values`` names the columns of its values.
    """
    if table is None or not (step := _step_of_joined_rows(table)):
        return JoinSettings(columns, time, None, clock, is_sparse=table is not None and _is_sparse(table, DAY // 3))
    never_pauses = _never_pauses(table, step)
    cells_by_name = zip(values, table.values.T, strict=True) if never_pauses else ()
    return JoinSettings(
        columns,
        time,
        step,
        clock,
        never_pauses,
        has_plain_dates=has_plain_dates(table, step),
        weekday=_weekday(table, step),
        is_sparse=_is_sparse(table, max(step.nominal, DAY)),
        intermittent=tuple(name for name, cells in cells_by_name if _is_intermittent(cells, table, step)),
    )


def _is_sparse(table: LongTable, period: int) -> bool:
    """Return whether sorted series have fewer than one row for every two stretches of ``period`` microseconds."""
    wall, edges = table.wall(slice(None)), table.series_edges()
    span = np.sum(wall[edges[1:] - 1] - wall[edges[:-1]], dtype=np.float64)
    return bool(2 * (len(table) - len(edges) + 1) < span / period)


def _is_intermittent(cells: Array, table: LongTable, step: Step) -> bool:
    """Return whether a column is often or regularly empty between its first and its last value."""
    has_value = ~np.isnan(cells)
    if has_value.all() or not has_value.any():
        return False
    are_too_few_to_tell = bool(has_value.sum() * step.size < 2 * DAY)
    filled = table[has_value]
    return are_too_few_to_tell or _is_sparse(filled, step.size) or not _never_pauses(filled, step)


def _never_pauses(table: LongTable, step: Step) -> bool:
    """Return whether sorted series have a row at nearly every ``step`` of under a day, also at night."""
    wall, edges = table.wall(slice(None)), table.series_edges()
    if step.unit not in ("instant", "wall") or step.size >= DAY:
        return False
    if 5 * on_step(table, step) < 4 * (len(table) - len(edges) + 1):
        return False
    series = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    spans, intervals = wall[edges[1:] - 1] - wall[edges[:-1]], np.full(len(edges) - 1, step.size)
    return not pauses_of_each(replace(table, series=series), intervals, spans)


def _weekday(table: LongTable, step: Step | None) -> int | None:
    """Return the weekday on which the periods of a weekly table all begin, or None for any other table."""
    if not (step and step.counts_weeks):
        return None
    wall = table.wall(slice(None))
    if is_dated_by_period_ends(table, step):
        wall = period_starts(wall, step)
    found = np.unique(weekdays(wall))
    return int(found[0]) if len(found) == 1 else None


def refuse_another_joined_step(name: str, saved: JoinSettings, table: LongTable | None) -> None:
    """Refuse a joined table that plainly has another step than the saved one, under which it would be misread."""
    if table is None or not saved.step:
        return
    step, rows_on_step = spacing.infer_step(table)
    if not step:
        return
    is_plain = rows_on_step >= _FEWEST_ROWS_OF_ANOTHER_STEP and 5 * rows_on_step >= 4 * np.sum(
        np.diff(table.series) == 0
    )
    is_finer, is_coarser = 2 * step.nominal <= saved.step.nominal, step.nominal >= 2 * saved.step.nominal
    if is_plain and (is_finer or (is_coarser and saved.never_pauses)):
        raise SeqcutError(
            f"the rows of {name} have a step of {step}, and in the dataset's joined table it was {saved.step}",
            use("add", "dayfirst", "monthfirst").when("day and month have changed places") if saved.clock.order else "",
            f"give that table a step of {saved.step}",
            "run seqcut split again, without --like, if it has changed for good",
        )


def refuse_other_joined_stamps(name: str, saved: JoinSettings, table: LongTable | None) -> None:
    """Refuse a joined table whose rows are now stamped later or earlier in their periods, and so would be shifted."""
    if table is None:
        return
    if saved.has_plain_dates and not has_plain_dates(table, saved.step):
        raise SeqcutError(
            f"the rows of {name} have times of day, and in the dataset's joined table they had only dates",
            "write the dates without their time",
            ""
            if table.offset is None
            else use("name their zone, as in", tz="Europe/Berlin").when("they are midnights"),
        )
    weekday = _weekday(table, saved.step)
    if weekday is not None and saved.weekday not in (None, weekday):
        raise SeqcutError(
            f"the weeks of {name} are dated on a {WEEKDAYS[weekday]}, and in the dataset's joined table they were "
            f"dated on a {WEEKDAYS[saved.weekday or 0]}",
            "date each week by its first day, as before",
            "run seqcut split again, without --like, if the weeks now begin on another day",
        )


def _step_of_joined_rows(table: LongTable) -> Step | None:
    """Return for how long a row of a joined table is valid: the commonest time between rows that share a key.

    ``table`` is sorted, and has each combination of keys as a series. A table of events has no such step. If all the
    events have plain dates, each is valid for a day. Otherwise the result is None, and each is valid only at its time.
    """
    pairs = int(((np.diff(table.time) > 0) & (np.diff(table.series) == 0)).sum())
    if not pairs:  # Each key has one moment, so the step is looked for across the keys.
        table = LongTable.of_times(np.unique(table.wall(slice(None))))
        pairs = len(table) - 1
    step, rows_on_step = spacing.infer_step(table)
    # Of a few holidays, two may well fall on the first days of successive months.
    may_skip_steps = step and (step.unit != "month" or rows_on_step >= _FEWEST_STEPS_BEYOND_CHANCE)
    needed = pairs / 2 if may_skip_steps else pairs
    if step and rows_on_step >= needed and _is_convincing_step(step, rows_on_step, table):
        return step
    day = Step("wall", DAY)
    return day if has_plain_dates(table, day) else None


def _is_convincing_step(step: Step, rows_on_step: int, table: LongTable) -> bool:
    """Return whether the table really has this ``step``, given that ``rows_on_step`` rows follow it."""
    if step.unit == "business":  # A few events may well leave out the same weekdays.
        return len(np.unique(table.time)) >= _FEWEST_ROWS_OF_ANOTHER_STEP
    if step.unit != "month":
        is_usual = step.nominal <= DAY or (step.nominal == WEEK and rows_on_step > 1)
        return is_usual or _is_beyond_chance(step, table)
    wall = table.wall(slice(None))
    at_month_edges = (months(wall + DAY) > months(wall - DAY)).all()
    days_into_the_month = (wall - month_start(months(wall))) // DAY
    at_either_edge = np.minimum(days_into_the_month, (month_start(months(wall) + 1) - wall) // DAY).max() <= 7
    if np.ptp(days_into_the_month) > 7 and not at_either_edge:  # Such rows only happen to fall in successive months.
        return False
    # A feast on one date of each year does not last the year.
    return bool(at_month_edges and step.size in (1, 3, 6, 12)) or (
        step.size < 12 and rows_on_step >= _FEWEST_STEPS_BEYOND_CHANCE
    )


def _is_beyond_chance(step: Step, table: LongTable) -> bool:
    """Return whether an unusual step, such as three days, recurs more regularly than it would among events."""
    spacings = distances(table, step, slice(0, len(table)))
    moments = len(np.unique(table.time[spacings == step.size]))  # Several keys may share the same few events.
    unit = WEEK if step.counts_weeks else step.size  # A retail calendar has periods of four and of five weeks.
    skips_whole_steps = not (spacings[spacings > 0] % unit).any()
    return moments >= (_FEWEST_STEPS_BEYOND_CHANCE if skips_whole_steps else _FEWEST_ROWS_OF_ANOTHER_STEP)
