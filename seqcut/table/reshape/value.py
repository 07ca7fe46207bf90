"""What the shape stage returns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from seqcut.arrays import Array
from seqcut.engine.blocks import LongTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.read.value import FileFormat, Origins, Schema
from seqcut.table.roles import Roles
from seqcut.table.versions.history import History, TwoValues, history_of
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import Step


@dataclass(frozen=True)
class Series:
    """What the numbers in ``LongTable.series`` stand for."""

    ids: list[str]  # empty without --id
    group: Array  # (series,); without --group, each one's own number
    # Where an earlier dataset has numbered series: all its ids and then the new ones, and the places of ``ids`` there.
    every_id: list[str] | None = None
    numbers: Array | None = None
    known: int = 0  # how many ids that dataset had

    def __len__(self) -> int:
        return len(self.group)

    def mention(self, number: int, preposition: str) -> str:
        """Return words that name a series in a message, if the series have names."""
        if self.ids:
            return f" {preposition} series {quote(self.ids[number])}"
        return ""


class Joined(NamedTuple):
    """What later stages know of a joined table."""

    name: str
    columns: Names  # the values that it gives
    keys: Names  # the columns on which it is matched
    step: Step | None  # for how long a row holds, if it has dates and is no table of events
    timed: bool  # whether it is matched by its time
    gives_time: bool
    unmatched: tuple[int, int]  # how many rows had no match as they were read, and how many there were
    table: LongTable
    origins: Origins
    history: History | None  # under --as-of


class Match(NamedTuple):
    """What one joined table gives some rows."""

    values: Array  # (rows, its columns)
    found: Array  # (rows,)
    rows: Array | None = None  # of the joined table, unless several were combined


# From the series and times of some rows to a match in each joined table, or None where it cannot be reached.
Find = Callable[[Array, tuple[Array, Array | None]], list[Match | None]]


class Finders(Protocol):
    """See ``Rejoiner.finder``."""

    def finder(self, axis: Axis, hows: Mapping[str, str], beyond: bool = False) -> Find: ...


@dataclass(frozen=True)
class TableInfo:
    """What a table's numbers stand for. It holds through all later stages."""

    roles: Roles
    series: Series
    words: dict[str, Any]  # for each coded column, an Arrow array of what its codes stand for
    left_out: dict[str, str]  # column: text, empty or index
    origins: Origins
    writing: FileFormat
    schema: Schema  # all the columns, with those that were joined
    joined: list[Joined]
    unlabelled: Sequence[int] = ()  # the numbers of the files whose rows count as normal for want of labels

    def own(self, names: Names) -> Names:
        """Return those of these columns that come from the input, and not from a joined table."""
        return tuple(name for name in names if not any(name in other.columns for other in self.joined))

    @property
    def readings(self) -> Names:
        """The features and targets whose values show that a row has happened.

        A word may be set in advance, and a joined table may reach further than the input, so those count last.
        """
        roles = self.roles
        measured = tuple(dict.fromkeys([*(name for name in roles.features if name not in roles.coded), *roles.targets]))
        return self.own(measured) or measured or roles.features

    def where(self, origin: int, column: str, value: float) -> str:
        """Return the file and line of a value. That of a joined column is the first that holds it."""
        for other in (other for other in self.joined if column in other.columns):
            if (same := other.table.values[:, other.columns.index(column)] == value).any():
                return other.origins.where(other.table.origin[same.argmax()])
        return self.origins.where(origin)


@dataclass(frozen=True)
class ShapedTable:
    """One long table in the order of the files, with each row's series and instant."""

    table: LongTable
    info: TableInfo
    clock: Clock
    counts: Counter[str]  # of all changes so far, by reason
    joins: Finders | None


def told_history(table: LongTable, origins: Origins, names: Names, duplicates: str) -> History:
    """Return the history of a table whose values are the columns ``names``. Two values of one version are refused."""
    try:
        history = history_of(table, duplicates)
    except TwoValues as clash:
        one, other, name = *clash.args[:2], names[clash.args[2]]
        raise SeqcutError(
            f"{origins.where(other)}: {quote(origins.cell(other, [name]))} in column {quote(name)} is the same version "
            f"as {quote(origins.cell(one, [name]))} in {origins.where(one)}",
            "leave one value for each time and time of issue",
            use("tell their series apart with", "id"),
            use("choose between them with", duplicates=["first", "last"]),
        ) from None
    return history
