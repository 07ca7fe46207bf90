"""Deciding how each table of ``--join`` is matched, and which table gives the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.pauses import pauses_of_each
from seqcut.ingest.guess.roles import is_named_like_an_id, named_columns
from seqcut.ingest.guess.time_columns import TimeColumns, given_time, hints_at_time, is_dated, time_columns
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.ingest.steps.versions.columns import issue_columns
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import captured, notice
from seqcut.messages.wording import listing, quote
from seqcut.options.phrases import WEEKDAYS
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable, has_plain_dates, is_dated_by_period_ends, on_step
from seqcut.table.settings import JoinSettings
from seqcut.time.axis import Clock
from seqcut.time.period_ends import period_starts
from seqcut.time.step import DAY, WEEK, Step, month_start, months, weekdays

_FEWEST_STEPS_BEYOND_CHANCE = 4  # Fewer rows than this may well lie equally far apart by chance.

_FEWEST_ROWS_OF_ANOTHER_STEP = 10


class Link(NamedTuple):
    """How the rows of a joined table are matched to the rows of the input."""

    on: Names = ()  # the key columns
    time: Names = ()  # the joined table's time columns, if rows are matched by time too
    gives_time: bool = False  # whether the input takes its time from this table, as from a calendar
    by_wall_clock: bool = False  # whether the times are matched without their offsets, although both tables have some


@dataclass(frozen=True)
class Linked:
    """The columns of the input and of all joined tables together, and how each joined table is matched."""

    schema: Schema
    time: Names
    links: list[Link]
    table_numbers: dict[str, int]  # for each joined column, the number of its table, from 1
    issue_column_names: list[Names]  # the --as-of and --ahead columns of the input, and then of each joined table

    @property
    def keys(self) -> list[str]:
        """The columns on which tables are matched."""
        return [name for link in self.links for name in link.on]

    def table_number(self, name: str) -> int:
        """Return the number of the table that gives a column. The input is table 0."""
        return self.table_numbers.get(self.schema.need(name).name, 0)


def _refuse_if_unlinked(link: Link, schema: Schema, other: Schema) -> None:
    """Refuse the joined table ``other`` if neither a key nor a time matches its rows to the input."""
    if not link.on and not link.time:
        shown = listing([column.name for column in other.columns])
        raise SeqcutError(
            f"{other.name} shares no column with {schema.name}: it has {shown}",
            use("make two names the same with", rename="OLD=NEW"),
        )


def _refuse_unread_dates(other: Schema, other_time: TimeColumns, time: TimeColumns, saved: JoinSettings | None) -> None:
    """Refuse a joined table without dates that can be read, if it has its saved time columns or those of the input.

    Its cells would be matched as plain words, which neither the rows to forecast nor the days within a week have.
    """
    if other_time.dated or not time.dated:
        return
    names = saved.time if saved and saved.time else time.names
    columns = [column for column in map(other.find, names) if column]
    if len(columns) == len(names) and (cells := other.date_cells(columns)):
        raise SeqcutError(
            f"{other.name}: {listing(names)} holds no dates that can be read, such as {quote(cells[0])}",
            "write the dates of a joined table in a usual way, such as 2024-05-01",
        )


def _new_columns(schema: Schema, other: Schema, times: Names) -> list[Column]:
    """Return the named columns of the joined table ``other`` that ``schema`` lacks, apart from the ``times``."""
    return [c for c in other.columns if not c.unnamed and not schema.find(c.name) and c.name not in times]


def linked(schema: Schema, joined: list[Schema], options: TableOptions, saved: Sequence[JoinSettings]) -> Linked:
    """Return how each joined table is matched: on the column names that it shares with the tables before it.

    ``schema`` describes the input, and ``saved`` holds the join settings of an existing dataset.
    """
    awaits_time = bool(joined) and _time_is_elsewhere(schema, options)
    time = TimeColumns() if awaits_time else _time_of_input(schema, options)
    issue_column_names = [issue_columns(schema, options)]
    links: list[Link] = []
    table_numbers: dict[str, int] = {}
    for number, other in enumerate(joined, 1):
        issue_column_names.append(issue_columns(other, options))
        settings = saved_join_settings(other, saved)
        if settings and settings.keys is not None:
            matched_on = (*settings.keys, *settings.time, *time.names, *issue_column_names[0])
            other = _as_first_joined(other, settings, schema, time.names)
            schema = _without_columns_of(other, schema, matched_on)
        shared = _shared_names(schema, other, options)
        if awaits_time and other.find(options.time[0]):
            names = given_time(other, options)
            time = TimeColumns(names, is_dated(other, names, options))
            link = Link(shared, gives_time=True)
            awaits_time = False
        else:
            other_time = _time_of_joined_table(other, shared, options, settings)
            _refuse_unread_dates(other, other_time, time, settings)
            link, time = _link_of(schema, time, other, other_time, options)
        _refuse_if_unlinked(link, schema, other)
        added = _new_columns(schema, other, link.time + issue_column_names[-1])
        schema = replace(schema, columns=schema.columns + added)
        table_numbers |= dict.fromkeys((column.name for column in added), number)
        links.append(link)
    if awaits_time:
        given_time(schema, options)  # No table has the column of --time, so this call raises the refusal.
    input_has_time = bool(time.names) and not any(link.gives_time for link in links)
    is_timed = [input_has_time, *(bool(link.time) for link in links)]
    issue_column_names = [
        names if has_time else () for names, has_time in zip(issue_column_names, is_timed, strict=True)
    ]
    return Linked(schema, time.names, links, table_numbers, issue_column_names)


def _as_first_joined(other: Schema, settings: JoinSettings, schema: Schema, times: Names) -> Schema:
    """Return a joined table without the columns that it has come to share with ``schema`` since it was first joined.

    They would become further keys. A key that ``schema`` has lost is refused.
    """
    for name in settings.keys or ():
        schema.need(name)
    known = {column.name for column in map(other.find, (*settings.columns, *times)) if column}
    return replace(other, columns=[each for each in other.columns if each.name in known or not schema.find(each.name)])


def _without_columns_of(other: Schema, schema: Schema, matched_on: Names) -> Schema:
    """Return ``schema`` without the new columns whose names those of the joined table ``other`` already have."""
    kept = {column.name for column in map(schema.find, matched_on) if column}
    doubled = [each.name for each in schema.columns if each.name not in kept and other.find(each.name)]
    if doubled:
        notice(f"took {listing(doubled)} from {other.name}, as the dataset did, and not from {schema.name}")
    return replace(schema, columns=[each for each in schema.columns if each.name not in doubled])


def _time_of_input(schema: Schema, options: TableOptions) -> TimeColumns:
    """Return the input's time columns. With ``--ahead``, the time of issue stands in until the lead has been added."""
    names = issue_columns(schema, options)
    if len(names) > 1:
        return TimeColumns(names[:1], is_dated(schema, names[:1], options))
    time = time_columns(schema, options, named_columns(schema, options, time=False))
    if names and options.ahead and not (time.names or options.time):
        # The input's only time column has the same name as a joined table's time of issue.
        return TimeColumns(names, is_dated(schema, names, options))
    return time


def _time_is_elsewhere(schema: Schema, options: TableOptions) -> bool:
    """Return whether ``--time`` names only columns that the input lacks, so that a joined table must give the time."""
    if [name.lower() for name in options.time] in ([], ["none"]):
        return False
    return not any(map(schema.find, (*options.time, ",".join(options.time))))


def _shared_names(schema: Schema, other: Schema, options: TableOptions) -> Names:
    """Return the names that both tables have, other than those of a time of issue and a lead."""
    named = (column.name for column in schema.columns if not column.unnamed)
    shared = ((name, match) for name in named if (match := other.find(name)) and not match.unnamed)
    return tuple(name for name, match in shared if match.name not in issue_columns(other, options))


def saved_join_settings(other: Schema, saved: Sequence[JoinSettings]) -> JoinSettings | None:
    """Return the saved settings of the joined table ``other``. A table is recognised by its columns, not its name."""
    return next((each for each in saved if all(map(other.find, each.columns))), None)


def _link_of(
    schema: Schema, time: TimeColumns, other: Schema, other_time: TimeColumns, options: TableOptions
) -> tuple[Link, TimeColumns]:
    """Return how the joined table ``other`` is matched, and the time columns of the result of the join.

    ``schema`` and ``time`` describe the tables that have been joined so far. ``other_time`` is the time of ``other``.
    """
    shared = _shared_names(schema, other, options)
    keys = tuple(name for name in shared if name not in time.names)
    if (time.dated and other_time.dated) or (time.names and len(issue_columns(other, options)) > 1):
        return Link(
            tuple(name for name in keys if other.need(name).name not in other_time.names), other_time.names
        ), time
    offers_dates = other_time.dated and not options.time
    if len(time.names) == 1 and time.names[0] in shared and not time.dated and not offers_dates:
        return Link(keys, time.names), time  # Both have the same counter.
    if offers_dates and not any(map(schema.find, other_time.names)) and set(time.names) <= set(shared):
        notice(f"the time is {listing(other_time.names)} of {other.name}", use("", "time").then("says otherwise"))
        return Link(shared, gives_time=True), other_time
    return Link(shared), time


def _time_of_joined_table(
    other: Schema, shared: Names, options: TableOptions, saved: JoinSettings | None
) -> TimeColumns:
    """Return the time columns of the joined table ``other``. ``shared`` names the columns that it is matched on."""
    names = issue_columns(other, options)
    if len(names) > 1:
        return TimeColumns(names[:1], is_dated(other, names[:1], replace(options, time_format=None)))
    if saved:
        names = tuple(other.need(name).name for name in saved.time)
        return TimeColumns(names, is_dated(other, names, replace(options, time_format=None)))
    with captured():
        taken = named_columns(other, options, time=False).difference(options.time)
        time = time_columns(
            other, replace(options, time=(), time_format=None, wide=None, independent_rows=False), taken
        )
    if time.dated and len(time.names) == 1 and _date_describes_key(other, time.names[0], shared, options):
        return TimeColumns()
    return time


def _date_describes_key(other: Schema, date_name: str, shared: Names, options: TableOptions) -> bool:
    """Return whether a joined table's column of dates is a fact about each key, such as a store's opening day.

    Such a column is not the table's time. The sign of it is that the table has one row for each key.
    """
    if date_name in shared:
        return False
    if date_name.casefold() in ("date", "time", "timestamp", "datetime", "week", "month", "day"):
        return False
    keys = list(zip(*(other.need(name).sample for name in shared), strict=True))
    ids = [name.casefold() for name in (*options.id, options.group or "")]
    keys_are_ids = all(name.casefold() in ids or is_named_like_an_id(name) for name in shared)
    one_row_each = bool(keys) and len(set(keys)) == len(keys)
    has_empty_cells = not set(other.need(date_name).sample).isdisjoint(other.markers)
    return one_row_each and (keys_are_ids or has_empty_cells or not hints_at_time(date_name))


def join_settings(columns: Names, time: Names, clock: Clock, table: LongTable | None) -> JoinSettings:
    """Return how a joined table is to be understood. ``table`` holds its rows as sorted series, if they have dates."""
    if table is None or not (step := _step_of_joined_rows(table)):
        return JoinSettings(columns, time, None, clock)
    wall, edges = table.wall(slice(None)), table.series_edges()
    never_pauses = False
    if step.unit in ("instant", "wall") and 5 * on_step(table, step) >= 4 * (len(table) - len(edges) + 1):
        series = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        spans, intervals = wall[edges[1:] - 1] - wall[edges[:-1]], np.full(len(edges) - 1, step.size)
        never_pauses = step.size < DAY and not pauses_of_each(replace(table, series=series), intervals, spans)
    return JoinSettings(
        columns,
        time,
        step,
        clock,
        never_pauses,
        has_plain_dates=has_plain_dates(table, step),
        weekday=_weekday(table, step),
    )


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
    if step.unit != "month":
        is_usual = step.nominal <= DAY or (step.nominal == WEEK and rows_on_step > 1)
        return is_usual or rows_on_step >= _FEWEST_STEPS_BEYOND_CHANCE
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
