"""What the shape stage returns."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from seqcut.core.arrays import Array, Arrays
from seqcut.core.axis import Clock
from seqcut.core.record import record
from seqcut.core.roles import Names, Roles
from seqcut.core.step import Step
from seqcut.core.wording import quote
from seqcut.prepare.read.value import FileFormat, Origins, Schema
from seqcut.prepare.table.blocks import LongTable


@record
class Series:
    """What the numbers in ``LongTable.series`` stand for."""

    ids: list[str]  # sorted; empty without --id
    group: Array  # (series,); without --group, each one's own number

    def __len__(self) -> int:
        return len(self.group)

    def mention(self, number: int, preposition: str) -> str:
        """Words that name a series in a message, if the series have names."""
        return f" {preposition} series {quote(self.ids[number])}" if self.ids else ""


class Joined(NamedTuple):
    """What later stages know of a joined table."""

    name: str
    columns: Names  # the values that it gives
    step: Step | None  # if it was matched by its dates
    table: LongTable
    origins: Origins


# From the series and times of rows beyond the input to their joined values, by column.
Ahead = Callable[[Array, tuple[Array, Array | None]], Arrays]


@record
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

    def where(self, origin: int, column: str, value: float) -> str:
        """The file and line of a value. That of a joined column is the first that holds it."""
        for other in (other for other in self.joined if column in other.columns):
            if (same := other.table.values[:, other.columns.index(column)] == value).any():
                return other.origins.where(other.table.origin[same.argmax()])
        return self.origins.where(origin)


@record
class ShapedTable:
    """One long table in the order of the files, with each row's series and instant."""

    table: LongTable
    info: TableInfo
    clock: Clock
    counts: Counter[str]  # of all changes so far, by reason
    ahead: Ahead | None  # for apply --last
