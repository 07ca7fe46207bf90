"""Deciding how each table of ``--join`` is matched, and which table gives the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqcut.ingest.guess import spacing
from seqcut.ingest.guess.roles import named_columns
from seqcut.ingest.guess.time_columns import Found, given_time, is_dated, is_timely, time_columns
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.ingest.steps.versions.columns import second_time_columns
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import captured, notice
from seqcut.messages.wording import listing
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable
from seqcut.table.settings import JoinSettings
from seqcut.time.step import DAY, WEEK, Step, months

_FEWEST_CHANCE_STEPS = 4  # Fewer rows than this may well lie equally far apart by chance.


class Link(NamedTuple):
    """How a joined table finds its row."""

    on: Names = ()  # keys
    time: Names = ()  # its own time, if it is matched by that too
    gives_time: bool = False


@dataclass(frozen=True)
class Linked:
    """The long table, with the columns of all joined ones."""

    schema: Schema
    time: Names
    links: list[Link]
    owners: dict[str, int]  # for each joined column, the number of its table, from 1
    second_times: list[Names]  # for the input and then each joined table, its columns of --as-of and --ahead

    @property
    def keys(self) -> list[str]:
        """The columns on which tables are matched."""
        return [name for link in self.links for name in link.on]

    def owner(self, name: str) -> int:
        """Return the number of the table that gives a column. The input is table 0."""
        return self.owners.get(self.schema.need(name).name, 0)


def _refuse_if_unlinked(link: Link, schema: Schema, other: Schema) -> None:
    if not link.on and not link.time:
        shown = listing([column.name for column in other.columns])
        raise SeqcutError(
            f"{other.name} shares no column with {schema.name}: it has {shown}",
            use("make two names the same with", rename="OLD=NEW"),
        )


def _new_columns(schema: Schema, other: Schema, times: Names) -> list[Column]:
    """Return the columns that a joined table adds, which are neither keys nor its ``times``."""
    return [c for c in other.columns if not c.unnamed and not schema.find(c.name) and c.name not in times]


def linked(schema: Schema, joined: list[Schema], options: TableOptions, saved: Sequence[JoinSettings]) -> Linked:
    """Return how each joined table is matched: on the names that it shares with the tables before it."""
    awaited = bool(joined) and _time_is_elsewhere(schema, options)
    time = Found() if awaited else _time_of(schema, options)
    second_times = [second_time_columns(schema, options)]
    links, owners = list[Link](), dict[str, int]()
    for number, other in enumerate(joined, 1):
        second_times.append(second_time_columns(other, options))
        shared = _shared_names(schema, other, options)
        if awaited and other.find(options.time[0]):
            names, awaited = given_time(other, options), False
            link, time = Link(shared, gives_time=True), Found(names, is_dated(other, names, options))
        else:
            own = _own_time(other, shared, options, settings_of(other, saved))
            link, time = _link(schema, time, other, own, options)
        _refuse_if_unlinked(link, schema, other)
        added = _new_columns(schema, other, link.time + second_times[-1])
        schema = replace(schema, columns=schema.columns + added)
        owners |= dict.fromkeys((column.name for column in added), number)
        links.append(link)
    if awaited:
        given_time(schema, options)  # No table had it, which this refuses.
    timed = [bool(time.names) and not any(link.gives_time for link in links), *(bool(link.time) for link in links)]
    second_times = [names if has_time else () for names, has_time in zip(second_times, timed, strict=True)]
    return Linked(schema, time.names, links, owners, second_times)


def _time_of(schema: Schema, options: TableOptions) -> Found:
    """Return the time of the input. With ``--ahead``, that is its time of issue until the lead has been added."""
    if len(names := second_time_columns(schema, options)) > 1:
        return Found(names[:1], is_dated(schema, names[:1], options))
    found = time_columns(schema, options, named_columns(schema, options, time=False))
    if names and options.ahead and not (found.names or options.time):  # It names a joined table's time of issue too.
        return Found(names, is_dated(schema, names, options))
    return found


def _time_is_elsewhere(schema: Schema, options: TableOptions) -> bool:
    """Return whether ``--time`` names a column that the input lacks, and so that is yet to be joined."""
    if [name.lower() for name in options.time] in ([], ["none"]):
        return False
    return not any(map(schema.find, (*options.time, ",".join(options.time))))


def _shared_names(schema: Schema, other: Schema, options: TableOptions) -> Names:
    """Return the names that both tables have, other than those of a time of issue and a lead."""
    named = (column.name for column in schema.columns if not column.unnamed)
    shared = ((name, found) for name in named if (found := other.find(name)) and not found.unnamed)
    return tuple(name for name, found in shared if found.name not in second_time_columns(other, options))


def settings_of(other: Schema, saved: Sequence[JoinSettings]) -> JoinSettings | None:
    """Return the saved settings of a joined table, which is known by its columns and not by its name."""
    return next((each for each in saved if all(map(other.find, each.columns))), None)


def _link(schema: Schema, time: Found, other: Schema, own: Found, options: TableOptions) -> tuple[Link, Found]:
    """Return how a table whose time is ``own`` is matched, and the time of the long table once it has been joined."""
    shared = _shared_names(schema, other, options)
    keys = tuple(name for name in shared if name not in time.names)
    if (time.dated and own.dated) or (time.names and len(second_time_columns(other, options)) > 1):
        return Link(tuple(name for name in keys if other.need(name).name not in own.names), own.names), time
    offers_dates = own.dated and not options.time
    if len(time.names) == 1 and time.names[0] in shared and not time.dated and not offers_dates:
        return Link(keys, time.names), time  # Both have the same counter.
    if offers_dates and not any(map(schema.find, own.names)) and set(time.names) <= set(shared):
        notice(f"the time is {listing(own.names)} of {other.name}", use("", "time").then("says otherwise"))
        return Link(shared, gives_time=True), own
    return Link(shared), time


def _own_time(other: Schema, shared: Names, options: TableOptions, saved: JoinSettings | None) -> Found:
    """Return the time of a joined table. Where it has one row for each key, a date such as an opening day is none."""
    if len(names := second_time_columns(other, options)) > 1:
        return Found(names[:1], is_dated(other, names[:1], replace(options, time_format=None)))
    if saved:
        names = tuple(other.need(name).name for name in saved.time)
        return Found(names, is_dated(other, names, replace(options, time_format=None)))
    with captured():
        taken = named_columns(other, options, time=False).difference(options.time)
        found = time_columns(
            other, replace(options, time=(), time_format=None, wide=None, independent_rows=False), taken
        )
    if not found.dated or len(found.names) > 1 or found.names[0] in shared:
        return found
    if found.names[0].casefold() in ("date", "time", "timestamp", "datetime", "week", "month", "day"):
        return found
    rows = list(zip(*(other.need(name).sample for name in shared), strict=True))
    ids = [name.casefold() for name in (*options.id, options.group or "")]
    by_ids = all(name.casefold() in ids for name in shared)
    one_row_each = bool(rows) and len(set(rows)) == len(rows)
    if one_row_each and (by_ids or not is_timely(found.names[0])):
        return Found()
    return found


def step_of_joined_rows(table: LongTable) -> Step | None:
    """Return for how long a row of a joined table holds: the time between most rows that share a key.

    ``table`` is sorted, and has each combination of keys as a series. A table of events has no such step. Each of its
    rows holds at its own moment, or on its own day.
    """
    pairs = int(((np.diff(table.time) > 0) & (np.diff(table.series) == 0)).sum())
    if not pairs:  # Each key has one moment, so the step is looked for across the keys.
        table = LongTable.of_times(np.unique(table.wall(slice(None))))
        pairs = len(table) - 1
    step, fitting = spacing.infer(table)
    if step and 2 * fitting >= pairs and _is_no_chance(step, fitting, table):
        return step
    if (table.wall(slice(None)) % DAY).any():
        return None
    return Step("wall", DAY)


def _is_no_chance(step: Step, fitting: int, table: LongTable) -> bool:
    """Return whether so many rows, one ``step`` apart, show that the table keeps to that step."""
    if step.unit != "month":
        usual = step.nominal <= DAY or (step.nominal == WEEK and fitting > 1)
        return usual or fitting >= _FEWEST_CHANCE_STEPS
    wall = table.wall(slice(None))
    at_edges = (months(wall + DAY) > months(wall - DAY)).all()
    # A feast on one date of each year does not last the year.
    return bool(at_edges and step.size in (1, 3, 6, 12)) or (step.size < 12 and fitting >= _FEWEST_CHANCE_STEPS)
