"""Deciding how each table of ``--join`` is matched, and which table gives the time."""

from dataclasses import replace
from typing import NamedTuple

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import use
from seqcut.core.record import record
from seqcut.core.report import captured, notice
from seqcut.core.roles import Names
from seqcut.core.table_options import TableOptions
from seqcut.core.wording import listing
from seqcut.prepare.read.value import Schema
from seqcut.prepare.shape.roles import named_columns
from seqcut.prepare.shape.time_columns import Found, given_time, is_dated, is_timely, time_columns


class Link(NamedTuple):
    """How a joined table finds its row."""

    on: Names = ()  # keys
    time: Names = ()  # its own time, if it is matched by that too
    gives_time: bool = False


@record
class Linked:
    """The long table, with the columns of all joined ones."""

    schema: Schema
    time: Names
    links: list[Link]
    owners: dict[str, int]  # for each joined column, the number of its table, from 1

    def owner(self, name: str) -> int:
        return self.owners.get(self.schema.need(name).name, 0)


def linked(schema: Schema, joined: list[Schema], options: TableOptions) -> Linked:
    """Each table is matched on the names that it shares with those before it."""
    given = bool(options.time) and [name.lower() for name in options.time] != ["none"]
    # --time may name a column that is yet to be joined.
    later = given and bool(joined) and not any(map(schema.find, (*options.time, ",".join(options.time))))
    time = Found() if later else time_columns(schema, options, named_columns(schema, options, time=False))
    links: list[Link] = []
    owners: dict[str, int] = {}
    for number, other in enumerate(joined, 1):
        shared = tuple(
            c.name for c in schema.columns if not c.unnamed and (found := other.find(c.name)) and not found.unnamed
        )
        own, link = _own_time(other, shared, options), Link(shared)
        if later and other.find(options.time[0]):
            time, later = Found(names := given_time(other, options), is_dated(other, names, options)), False
            link = Link(shared, gives_time=True)
        elif time.dated and own.dated:
            link = Link(
                tuple(name for name in shared if name not in time.names and other.need(name).name not in own.names),
                own.names,
            )
        elif (
            len(time.names) == 1 and time.names[0] in shared and not time.dated and not (own.dated and not options.time)
        ):
            link = Link(tuple(name for name in shared if name not in time.names), time.names)
        elif own.dated and not options.time and not any(map(schema.find, own.names)) and set(time.names) <= set(shared):
            notice(f"the time is {listing(own.names)} of {other.name}", use("", "time").then("says otherwise"))
            time, link = own, Link(shared, gives_time=True)
        if not link.on and not link.time:
            shown = listing([column.name for column in other.columns])
            raise SeqcutError(
                f"{other.name} shares no column with {schema.name}: it has {shown}",
                use("make two names the same with", rename="OLD=NEW"),
            )
        added = [c for c in other.columns if not c.unnamed and not schema.find(c.name) and c.name not in link.time]
        schema = replace(schema, columns=schema.columns + added)
        owners |= dict.fromkeys((column.name for column in added), number)
        links.append(link)
    if later:
        given_time(schema, options)
    return Linked(schema, time.names, links, owners)


def _own_time(other: Schema, shared: Names, options: TableOptions) -> Found:
    """A table that has a row for each key holds facts, and its dates, such as a shop's opening, are no time."""
    with captured():
        taken = named_columns(other, options, time=False).difference(options.time)
        found = time_columns(
            other, replace(options, time=(), time_format=None, wide=None, independent_rows=False), taken
        )
    if not found.dated or len(found.names) > 1 or found.names[0] in shared:
        return found
    rows = list(zip(*(other.need(name).sample for name in shared), strict=True))
    by_ids = bool(shared) and all(
        name.casefold() in map(str.casefold, (*options.id, options.group or "")) for name in shared
    )
    facts = bool(rows) and len(set(rows)) == len(rows) and (by_ids or not is_timely(found.names[0]))
    return (
        Found()
        if facts and found.names[0].casefold() not in ("date", "time", "timestamp", "datetime", "week", "month", "day")
        else found
    )
