"""Deciding how each table of ``--join`` is matched, and which table gives the time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import captured, notice
from seqcut.messages.wording import listing
from seqcut.options.table import Names, TableOptions
from seqcut.read.value import Column, Schema
from seqcut.table.reshape.roles import named_columns, version_columns
from seqcut.table.reshape.time_columns import Found, given_time, is_dated, is_timely, time_columns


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
    versions: list[Names]  # for the input and then each joined table, its columns of --as-of and --ahead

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


def linked(schema: Schema, joined: list[Schema], options: TableOptions) -> Linked:
    """Return how each joined table is matched: on the names that it shares with the tables before it."""
    awaited = bool(joined) and _time_is_elsewhere(schema, options)
    time = Found() if awaited else _time_of(schema, options)
    versions = [version_columns(schema, options)]
    links, owners = list[Link](), dict[str, int]()
    for number, other in enumerate(joined, 1):
        versions.append(version_columns(other, options))
        shared = tuple(name for name in _shared_names(schema, other) if other.need(name).name not in versions[-1])
        if awaited and other.find(options.time[0]):
            names, awaited = given_time(other, options), False
            link, time = Link(shared, gives_time=True), Found(names, is_dated(other, names, options))
        else:
            link, time = _link(schema, time, other, shared, options)
        _refuse_if_unlinked(link, schema, other)
        added = _new_columns(schema, other, link.time + versions[-1])
        schema = replace(schema, columns=schema.columns + added)
        owners |= dict.fromkeys((column.name for column in added), number)
        links.append(link)
    if awaited:
        given_time(schema, options)  # No table had it, which this refuses.
    timed = [bool(time.names) and not any(link.gives_time for link in links), *(bool(link.time) for link in links)]
    versions = [names if has_time else () for names, has_time in zip(versions, timed, strict=True)]
    return Linked(schema, time.names, links, owners, versions)


def _time_of(schema: Schema, options: TableOptions) -> Found:
    """Return the time of the input. With ``--ahead``, that is its time of issue until the lead has been added."""
    if len(names := version_columns(schema, options)) > 1:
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


def _shared_names(schema: Schema, other: Schema) -> Names:
    named = (column.name for column in schema.columns if not column.unnamed)
    return tuple(name for name in named if (found := other.find(name)) and not found.unnamed)


def _link(schema: Schema, time: Found, other: Schema, shared: Names, options: TableOptions) -> tuple[Link, Found]:
    """Return how one table is matched, and the time of the long table once it has been joined."""
    own, keys = _own_time(other, shared, options), tuple(name for name in shared if name not in time.names)
    if (time.dated and own.dated) or (time.names and len(version_columns(other, options)) > 1):
        return Link(tuple(name for name in keys if other.need(name).name not in own.names), own.names), time
    offers_dates = own.dated and not options.time
    if len(time.names) == 1 and time.names[0] in shared and not time.dated and not offers_dates:
        return Link(keys, time.names), time  # Both have the same counter.
    if offers_dates and not any(map(schema.find, own.names)) and set(time.names) <= set(shared):
        notice(f"the time is {listing(own.names)} of {other.name}", use("", "time").then("says otherwise"))
        return Link(shared, gives_time=True), own
    return Link(shared), time


def _own_time(other: Schema, shared: Names, options: TableOptions) -> Found:
    """Return the time of a joined table. Where it has one row for each key, a date such as an opening day is none."""
    if len(names := version_columns(other, options)) > 1:
        return Found(names[:1], is_dated(other, names[:1], replace(options, time_format=None)))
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
