"""Deciding how each table of ``--join`` is matched, and which table gives the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from seqcut.ingest.guess.roles import is_named_like_an_id, may_name_series, named_columns
from seqcut.ingest.guess.time_columns import TimeColumns, given_time, hints_at_time, is_dated, time_columns
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.ingest.steps.versions.columns import issue_columns
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import captured, notice
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names, TableOptions
from seqcut.table.settings import JoinSettings, Settings

_NAMES_OF_THE_TIME_ITSELF = "date", "time", "timestamp", "datetime", "week", "month", "day"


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


def linked(schema: Schema, joined: list[Schema], options: TableOptions, saved: Settings) -> Linked:
    """Return how each joined table is matched: on the column names that it shares with the tables before it.

    ``schema`` describes the input, and ``saved`` holds the settings of an existing dataset.
    """
    awaits_time = bool(joined) and _time_is_elsewhere(schema, options)
    time = TimeColumns() if awaits_time else _time_of_input(schema, options)
    issue_column_names = [issue_columns(schema, options)]
    links: list[Link] = []
    table_numbers: dict[str, int] = {}
    for number, other in enumerate(joined, 1):
        issue_column_names.append(issue_columns(other, options))
        settings = saved_join_settings(other, saved.joins)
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
            if _dates_outcomes(other, other_time, shared, time, options, is_applied=bool(saved.roles)):
                other_time = TimeColumns()
            _refuse_unread_dates(other, other_time, time, settings)
            link, time = _link_of(schema, time, other, other_time, options)
        _refuse_if_unlinked(link, schema, other)
        added = _new_columns(schema, other, link.time + issue_column_names[-1])
        schema = replace(schema, columns=schema.columns + added)
        table_numbers |= dict.fromkeys((column.name for column in added), number)
        links.append(link)
    if awaits_time:
        given_time(schema, options)  # No table has the column of --time, so this call raises the refusal.
    return Linked(schema, time.names, links, table_numbers, _of_timed_tables(issue_column_names, time, links))


def _of_timed_tables(issue_column_names: list[Names], time: TimeColumns, links: list[Link]) -> list[Names]:
    """Return the names of each table's columns of issue, or none for a table whose rows have no time of their own."""
    input_has_time = bool(time.names) and not any(link.gives_time for link in links)
    is_timed = [input_has_time, *(bool(link.time) for link in links)]
    return [names if has_time else () for names, has_time in zip(issue_column_names, is_timed, strict=True)]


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
        notice(f"took {listing(doubled)} from {other.name}, as the dataset did, and not from another table")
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
    if date_name in shared or date_name.casefold() in _NAMES_OF_THE_TIME_ITSELF:
        return False
    ids = [name.casefold() for name in (*options.id, options.group or "")]
    keys_are_ids = all(name.casefold() in ids or is_named_like_an_id(name) for name in shared)
    has_empty_cells = not set(other.need(date_name).sample).isdisjoint(other.markers)
    return _has_one_row_each(other, shared) and (keys_are_ids or has_empty_cells or not hints_at_time(date_name))


def _dates_outcomes(
    other: Schema, other_time: TimeColumns, shared: Names, time: TimeColumns, options: TableOptions, is_applied: bool
) -> bool:
    """Return whether a table's dates are those of each subject's outcome. As the time, they would give the label away.

    ``time`` is that of the input. If it has none, the keys are subjects only where each is a sample or a series.
    Otherwise they stand for the steps of a series, to which the table gives their times.
    """
    if is_applied or not (other_time.dated and any(map(other.find, options.label_column))):
        return False
    if not _has_a_date_for_each_subject(other, other_time, shared, options):
        return False
    names_an_event = other_time.names[0].casefold() not in _NAMES_OF_THE_TIME_ITSELF
    if time.dated:
        return names_an_event
    is_of_subjects = names_an_event or any(may_name_series(name) and not hints_at_time(name) for name in shared)
    are_samples = options.independent_rows or (options.window_rows == 1 and is_of_subjects)
    if are_samples and not options.time:
        notice(
            f"{listing(other_time.names)} of {other.name} is not the time, since it may give the label away",
            use("", time=other_time.names).then("says otherwise"),
        )
    return are_samples or set(map(str.casefold, shared)) <= set(map(str.casefold, options.id))


def _has_a_date_for_each_subject(other: Schema, other_time: TimeColumns, shared: Names, options: TableOptions) -> bool:
    """Return whether a table has one row for each key, and its time is not among those keys."""
    # The subject may have another name here. The table then shares no column, and is refused for that.
    keys = shared or tuple(column.name for column in other.columns if options.id and may_name_series(column.name))
    return _has_one_row_each(other, keys) and all(other.need(name).name not in other_time.names for name in keys)


def _has_one_row_each(other: Schema, keys: Names) -> bool:
    """Return whether the first rows of a table all differ in their ``keys``. A row that repeats another counts once."""
    cells = set(zip(*(other.need(name).sample for name in keys), strict=True))
    return bool(cells) and len(cells) == len(set(zip(*(column.sample for column in other.columns), strict=False)))
