"""The columns of an input, what is to be read of them, and the typed table that comes of that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from seqcut.arrays import Array
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.messages.wording import quote
from seqcut.options.table import Names, Reading
from seqcut.table.names import NameFinder
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.table.settings import Spelling

# The positions of the columns that a wide table gains; those from a path follow them downward.
MELTED_NAME, MELTED_VALUE, FROM_PATH = -1, -2, -3
UNNAMED_LEVEL = "__index_level_"  # how Arrow names a level of a frame's index that has no name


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
    def _finder(self) -> NameFinder:
        aliases = {column.alias: column.name for column in self.columns if column.alias}
        return NameFinder(self.name, [column.name for column in self.columns], aliases)

    @cached_property
    def _by_name(self) -> dict[str | None, Column]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> Column | None:
        """Return the column that has this name exactly, or else but for case and outer spaces."""
        return self._by_name.get(self._finder.find(name))

    def need(self, name: str, flag: str = "") -> Column:
        """Return a column as ``find`` does, but refuse one that is not there."""
        return self._by_name[self._finder.need(name, flag)]

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """Return the columns that a flag lists."""
        return self._finder.named(pieces, flag)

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


AnyDesign = TypeVar("AnyDesign", bound=ReadPlan)


@dataclass(frozen=True)
class RawTables(Generic[AnyDesign]):
    """Every input as typed columns, and the design that they were read for."""

    design: AnyDesign
    data: TypedTable
    joined: list[TypedTable]
    labels: TypedTable | None
