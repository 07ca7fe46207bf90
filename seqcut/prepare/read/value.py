"""What the read stage is asked for, and what it returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, listing, quote, suggestion
from seqcut.prepare.spelling.numbers import Tally
from seqcut.prepare.table.blocks import Table

if TYPE_CHECKING:
    from seqcut.prepare.read.layout import Layout

Names = tuple[str, ...]
# A row's origin is its input's number in the high bits, and its line in the low ones.
LINE_BITS = 40


@dataclass(frozen=True)
class Column:
    """One column of one input, as its first rows show it."""

    position: int
    name: str
    unnamed: bool
    sample: list[str]
    tally: Tally
    type: Any = None  # where the source has types, and this one is not text

    @property
    def temporal(self) -> bool:
        return self.type is not None and (pa.types.is_timestamp(self.type) or pa.types.is_date(self.type))


@dataclass(frozen=True)
class Heading:
    """The columns of one input."""

    name: str  # of the input
    columns: list[Column]
    markers: tuple[str, ...]  # of missing cells

    @cached_property
    def _exact(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _loose(self) -> dict[str, Column | None]:
        loose: dict[str, Column | None] = {}
        for column in self.columns:
            loose[column.name.casefold()] = None if column.name.casefold() in loose else column
        return loose

    def find(self, name: str) -> Column | None:
        """Exactly, else ignoring case and outer spaces."""
        return self._exact.get(name) or self._exact.get(name.strip()) or self._loose.get(name.strip().casefold())

    def need(self, name: str, flag: str = "") -> Column:
        """As ``find``, but a column that is not there is refused."""
        if column := self.find(name):
            return column
        names = list(self._exact)
        raise SeqcutError(
            f"{self.name} has no column {quote(name)}" + (f", which {flag} names" if flag else ""),
            f"{suggestion(name, names)}its columns are {listing(names, 20)}",
        )

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """The columns that a flag lists. Its text was split at commas, which a name may hold."""
        names, first = [], 0
        while first < len(pieces):
            stops = range(min(len(pieces), first + 8), first, -1)
            stop = next((stop for stop in stops if self.find(",".join(pieces[first:stop]))), first + 1)
            names.append(self.need(",".join(pieces[first:stop]), flag).name)
            first = stop
        return tuple(dict.fromkeys(names))

    def date_cells(self, columns: Sequence[Column]) -> list[str]:
        """The first rows of some columns, joined as the parts of a date are."""
        rows = zip(*(column.sample for column in columns), strict=True)
        return [" ".join(cells) for cells in rows if cells[0] not in self.markers]


class Headings(NamedTuple):
    """The columns of every input."""

    data: list[Heading]
    labels: Heading | None


@dataclass(frozen=True)
class Wanted:
    """Which columns of a table to read, and as what."""

    time: Names = ()
    keys: Names = ()  # text, for Table.keys
    ids: Names = ()  # those keys that may not be blank
    values: Names = ()  # for Table.values
    coded: Names = ()  # those values that are text
    integers: Names = ()  # those values that must be whole
    watched: Names = ()  # left out for their first rows, though numbers may follow


class View(NamedTuple):
    """One table to read: the columns of each of its files, and what is wanted of them."""

    headings: list[Heading]
    wanted: Wanted


class Design(Protocol):
    """The answer to a set of ``Headings``: what to read."""

    @property
    def data(self) -> View: ...

    @property
    def labels(self) -> View | None: ...


@dataclass(frozen=True)
class Origins:
    """Leads from a row's ``origin`` back to its file, for messages."""

    layouts: list["Layout"]
    headings: list[Heading]

    def _locate(self, origin: int) -> tuple[int, int]:
        return int(origin) >> LINE_BITS, int(origin) & ((1 << LINE_BITS) - 1)

    def where(self, origin: int) -> str:
        """The file and the line."""
        number, line = self._locate(origin)
        return self.layouts[number].source.at(line)

    def cell(self, origin: int, names: Sequence[str]) -> str:
        """The row's text in these columns, read again."""
        heading, cells = self.cells(origin, [origin])
        return " ".join(cell for name in names for cell in cells[heading.need(name).name])

    def cells(self, first: int, origins: Array | Sequence[int]) -> tuple[Heading, dict[str, list[str]]]:
        """The heading of the file that holds ``first``, and by column the text of those rows that it holds."""
        number = self._locate(first)[0]
        lines = [line for found, line in map(self._locate, origins) if found == number]
        heading, cells = self.headings[number], self.layouts[number].cells_at(lines or [0])
        return heading, {column.name: cells[column.position] for column in heading.columns}


class Writing(NamedTuple):
    """How a table turned out to be written."""

    format: str
    encodings: list[str]  # of each text file
    sep: str | None
    decimal: str | None
    header: bool
    signed: Names  # columns whose numbers have a unit
    numeric_time: bool
    zone: str | None  # of a typed time column


@dataclass(frozen=True)
class Typed:
    """One table, in the order of its files."""

    table: Table
    wanted: Wanted
    words: dict[str, Any]  # for each coded value, what its codes stand for
    key_words: dict[str, Any]  # the same for each key
    texts: Names  # watched columns that hold text further down
    writing: Writing
    origins: Origins
    counts: Counter[str]  # of the lines left out, by reason


AnyDesign = TypeVar("AnyDesign", bound=Design)


@dataclass(frozen=True)
class Raw(Generic[AnyDesign]):
    """Every input as typed columns, and the design that they were read for."""

    design: AnyDesign
    data: Typed
    labels: Typed | None
