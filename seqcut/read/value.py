"""What the read stage is asked for, and what it returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from seqcut.arrays import Array
from seqcut.engine.blocks import LongTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.table import Names, Reading
from seqcut.read.numbers import CellKinds

# A row's origin is its input's number in the high bits, and its line in the low ones.
LINE_BITS = 40
# The positions of the columns that a wide table gains; those from a path follow them downward.
MELTED_NAME, MELTED_VALUE, FROM_PATH = -1, -2, -3
UNNAMED_LEVEL = "__index_level_"  # how Arrow names a level of a frame's index that has no name


class Spelling(NamedTuple):
    """How a dataset's input was written, where a few of its rows might not show it."""

    sep: str | None
    marks: dict[str, str]  # by column: the decimal mark, and then any thousands mark
    local_offsets: bool  # whether times had offsets, and never that of UTC
    multiplied: Sequence[str] = ()  # the columns in which K, M and B multiply


@dataclass(frozen=True)
class Column:
    """One column of one input, as its first rows show it."""

    position: int
    name: str
    unnamed: bool
    sample: list[str]
    tally: CellKinds
    type: Any = None  # where the source has types, and this one is not text
    constant: str | None = None  # where it is made of the file's path
    alias: str | None = None  # another name by which it is found

    @property
    def temporal(self) -> bool:
        return self.type is not None and (pa.types.is_timestamp(self.type) or pa.types.is_date(self.type))


class Melt(NamedTuple):
    """The columns of a wide table whose cells each become a row."""

    columns: list[Column]
    names: list[str]  # what each puts in the column at MELTED_NAME
    trimmed: bool  # empty cells at either end of a line make no rows


@dataclass(frozen=True)
class Schema:
    """The columns of one input."""

    name: str  # of the input
    columns: list[Column]
    markers: tuple[str, ...]  # of missing cells
    levels: Names = ()  # the columns that were a frame's index
    path: str = ""  # with / between its parts; empty for stdin and frames
    partitions: tuple[tuple[str, str], ...] = ()  # see Source
    melt: Melt | None = None
    # The roles that the kind of table implies, unless flags say otherwise.
    ids: Names = ()
    features: Names = ()
    ids_in_order: bool = False  # whether its series keep the order of the file
    unlabelled: bool = False  # whether its label column was made up, and says that all rows are normal
    pivoted: Names = ()  # the columns that --pivot made
    row_id: str | None = None  # the column that numbers the rows of a wide table

    @cached_property
    def _exact(self) -> dict[str, Column]:
        return {c.alias: c for c in self.columns if c.alias} | {column.name: column for column in self.columns}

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
        """Return a column as ``find`` does, but refuse one that is not there."""
        if column := self.find(name):
            return column
        names = [column.name for column in self.columns]
        raise SeqcutError(
            f"{self.name} has no column {quote(name)}" + (f", which {flag} names" if flag else ""),
            f"{suggestion(name, names)}its columns are {listing(names, 20)}",
        )

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """Return the columns that a flag lists. Its text was split at commas, which a name may hold."""
        names, first = [], 0
        while first < len(pieces):
            stops = range(min(len(pieces), first + 8), first, -1)
            stop = next((stop for stop in stops if self.find(",".join(pieces[first:stop]))), first + 1)
            names.append(self.need(",".join(pieces[first:stop]), flag).name)
            first = stop
        return tuple(dict.fromkeys(names))

    def date_cells(self, columns: Sequence[Column]) -> list[str]:
        """Return the first rows of some columns, joined as the parts of a date are."""
        return list(map(" ".join, zip(*self.filled(columns), strict=True)))

    def filled(self, columns: Sequence[Column]) -> list[list[str]]:
        """Return the samples of some columns, less the rows in which the first is missing."""
        kept = [place for place, cell in enumerate(columns[0].sample) if cell not in self.markers]
        return [[column.sample[place % len(column.sample)] for place in kept] for column in columns]


class Schemas(NamedTuple):
    """The columns of every input."""

    data: list[Schema]
    joined: list[Schema]
    labels: Schema | None


@dataclass(frozen=True)
class WantedColumns:
    """Which columns of a table to read, and as what."""

    time: Names = ()
    keys: Names = ()  # text, for LongTable.keys
    ids: Names = ()  # the first of the keys, which may not all be blank
    values: Names = ()  # for LongTable.values
    coded: Names = ()  # those values that are text
    integers: Names = ()  # those values that must be whole; they are coded too, which keeps them exact
    as_of: Names = ()  # the key that says when each row became known, and then any that holds its lead
    spelling: Spelling | None = None  # how an earlier file of this kind wrote its numbers
    watched: Names = ()  # left out for their first rows, though numbers may follow


class Selection(NamedTuple):
    """One table to read: the columns of each of its files, and what is wanted of them."""

    schemas: list[Schema]
    wanted: WantedColumns


class ReadPlan(Protocol):
    """The answer to a set of ``Schemas``: what to read."""

    @property
    def data(self) -> Selection: ...

    @property
    def joined(self) -> list[Selection]: ...

    @property
    def labels(self) -> Selection | None: ...


class InputFile(Protocol):
    """What later stages may ask of an input once it has been read."""

    @property
    def options(self) -> Reading:
        """The options that it was read with."""

    def place_of(self, line: int) -> str:
        """Return the file's name and this line, in the words of a message."""

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """Read these lines again, and return the cells of each by its number."""


@dataclass(frozen=True)
class Origins:
    """Leads from a row's ``origin`` back to its file, for messages. A melted row has a place on its line too."""

    files: Sequence[InputFile]
    schemas: list[Schema]

    def _locate(self, origin: int) -> tuple[int, int, int]:
        number = max(int(origin) >> LINE_BITS, 0)
        melt = self.schemas[number].melt
        return number, *divmod(int(origin) & ((1 << LINE_BITS) - 1), len(melt.columns) if melt else 1)

    def where(self, origin: int) -> str:
        """Return the file and the line of a row."""
        number, line, place = self._locate(origin)
        melt, where = self.schemas[number].melt, self.files[number].place_of(line)
        if melt:
            return f"{where}, under {quote(melt.columns[place].name)}"
        return where

    def cell(self, origin: int, names: Sequence[str]) -> str:
        """Return the row's text in those of these columns that its file has, read again."""
        schema, cells = self.cells([origin])
        return " ".join(cell for column in map(schema.find, names) if column for cell in cells[column.name])

    def cells(self, origins: Array | Sequence[int]) -> tuple[Schema, dict[str, list[str]]]:
        """Return the schema of the first row's file, and by its columns the text of the rows, whichever file holds
        each.
        """
        located = list(map(self._locate, origins))
        first = self.schemas[located[0][0]]
        found: dict[str, list[str]] = {column.name: [] for column in first.columns}
        for number in dict.fromkeys(number for number, _, _ in located):
            schema, own = self.schemas[number], [(line, place) for n, line, place in located if n == number]
            lines = self.files[number].cells_at([line for line, _ in own])
            for name, cells in found.items():
                column = schema.find(name)
                cells += [
                    _text(schema, column, lines[line], place) if column else "" for line, place in own if line in lines
                ]
        return first, found


def _text(schema: Schema, column: Column, line: Sequence[str], place: int) -> str:
    if schema.melt and column.position in (MELTED_NAME, MELTED_VALUE):
        if column.position == MELTED_NAME:
            return schema.melt.names[place]
        return line[schema.melt.columns[place].position]
    if column.constant is None:
        return line[column.position]
    return column.constant


class FileFormat(NamedTuple):
    """How a table turned out to be written."""

    format: str
    encoding: str | None  # of a text file
    sep: str | None
    decimal: str | None
    header: bool
    signed: Names  # columns whose numbers have a currency or percent sign
    suffixes: dict[str, str]  # the unit that follows the numbers of a column, or KMB
    marks: dict[str, str]  # the decimal mark and any thousands mark of each column of numbers that was text
    numeric_time: bool
    zone: str | None  # of a typed time column


@dataclass(frozen=True)
class TypedTable:
    """One table, in the order of its files."""

    table: LongTable
    wanted: WantedColumns
    words: dict[str, Any]  # for each coded value, what its codes stand for
    key_words: dict[str, Any]  # the same for each key
    texts: Names  # watched columns that hold text further down
    writing: FileFormat
    origins: Origins
    counts: Counter[str]  # of the lines left out, by reason
    issues: "TypedTable | None" = None  # under --as-of, a row for each word of that key, which is its time


AnyDesign = TypeVar("AnyDesign", bound=ReadPlan)


@dataclass(frozen=True)
class RawTables(Generic[AnyDesign]):
    """Every input as typed columns, and the design that they were read for."""

    design: AnyDesign
    data: TypedTable
    joined: list[TypedTable]
    labels: TypedTable | None
