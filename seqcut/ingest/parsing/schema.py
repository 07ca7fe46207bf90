"""The types that describe an input's columns, the choice of columns to read, and the typed tables that result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import pyarrow as pa

from seqcut.arrays import Array
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.side_tables import SideTable
from seqcut.messages.wording import quote
from seqcut.options.table import Names, TableOptions
from seqcut.table.names import NameFinder
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable
from seqcut.table.settings import Spelling

# Columns that are not in the file have negative positions. Melting a wide table adds a column of names and one of
# values. Columns made from the file's path count down from FROM_PATH.
MELTED_NAME, MELTED_VALUE, FROM_PATH = -1, -2, -3
UNNAMED_LEVEL = "__index_level_"  # how Arrow names a level of a frame's index that has no name


@dataclass(frozen=True)
class Column:
    """One column of one input, as its first rows show it."""

    position: int
    name: str
    unnamed: bool  # whether the file has a header that leaves this column blank
    sample: list[str]  # the first cells, as trimmed text
    tally: CellKinds
    type: Any = None  # the Arrow type; None for a column of text, and so for every column of a CSV
    constant: str | None = None  # the text of every row, for a column that is made from the file's path
    alias: str | None = None  # another name that finds the column
    # The parts of a date that a column without a name could hold. These find it too, since a few rows may not show it.
    possible_parts: Names = ()

    @property
    def temporal(self) -> bool:
        """Whether the column has an Arrow timestamp or date type."""
        return self.type is not None and (pa.types.is_timestamp(self.type) or pa.types.is_date(self.type))


class Melt(NamedTuple):
    """The columns of a wide table whose cells each become a row."""

    columns: list[Column]
    names: list[str]  # for each melted column, the text that its rows get in the column at MELTED_NAME
    trimmed: bool  # empty cells at either end of a line make no rows
    within_a_day: bool = False  # whether the names are times of day


@dataclass(frozen=True)
class Schema:
    """The columns of one input."""

    name: str  # of the input
    columns: list[Column]
    markers: tuple[str, ...]  # the texts that stand for a missing value
    levels: Names = ()  # the columns that were a frame's index
    path: str = ""  # with / between its parts; empty for stdin and frames
    partitions: tuple[tuple[str, str], ...] = ()  # the names and values of the folders, such as store=A, in the path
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
        aliases = {part: column.name for column in self.columns for part in column.possible_parts}
        aliases |= {column.alias: column.name for column in self.columns if column.alias}
        return NameFinder(self.name, [column.name for column in self.columns], aliases)

    @cached_property
    def _by_name(self) -> dict[str | None, Column]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> Column | None:
        """Return the column with exactly this name, else one that matches apart from case and outer spaces, or None."""
        return self._by_name.get(self._finder.find(name))

    def need(self, name: str, flag: str = "") -> Column:
        """Return a column as ``find`` does, but refuse one that is not there."""
        return self._by_name[self._finder.need(name, flag)]

    def named(self, pieces: Sequence[str], flag: str) -> Names:
        """Return the names of the columns that a flag lists. ``pieces`` is the flag's text, split at commas."""
        return self._finder.named(pieces, flag)

    def date_cells(self, columns: Sequence[Column]) -> list[str]:
        """Return the sample rows of some columns, each joined by spaces as the parts of a date are."""
        return list(map(" ".join, zip(*self.filled(columns), strict=True)))

    def filled(self, columns: Sequence[Column]) -> list[list[str]]:
        """Return the sample of each column, without the rows in which the first column is missing."""
        markers = set(self.markers)
        kept = [place for place, cell in enumerate(columns[0].sample) if cell not in markers]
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
    keys: Names = ()  # the columns that are read as text into LongTable.keys
    ids: Names = ()  # the leading keys, which name the series; a row must fill at least one
    values: Names = ()  # the columns that are read into LongTable.values
    coded: Names = ()  # the value columns that hold text, which is stored as codes
    integers: Names = ()  # the value columns that must hold integers; they are coded too, which keeps them exact
    spelling: Spelling | None = None  # how the input of a saved dataset wrote its numbers
    watched: Names = ()  # columns left out because their first rows hold no numbers, though later rows may


class Selection(NamedTuple):
    """One table to read: the schema of each of its files, and the columns that are wanted."""

    schemas: list[Schema]
    wanted: WantedColumns


class ReadPlan(Protocol):
    """What to read from the data, the joined tables and the labels, as decided from their ``Schemas``."""

    @property
    def data(self) -> Selection: ...

    @property
    def joined(self) -> list[Selection]: ...

    @property
    def labels(self) -> Selection | None: ...


class InputFile(Protocol):
    """What later steps may ask of an input once it has been read."""

    @property
    def source(self) -> Source:
        """Where its rows come from."""

    @property
    def options(self) -> TableOptions:
        """The options with which the input was read."""

    @property
    def side(self) -> SideTable | None:
        """What kind of table it is, unless it is one of the main inputs."""

    def place_of(self, line: int) -> str:
        """Return the file's name and this line, in the words of a message."""

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """Read these lines again, and return the cells of each by its number."""


@dataclass(frozen=True)
class Origins:
    """Traces a row's ``origin`` back to its file and line, for messages. A melted row is traced to its column too."""

    files: Sequence[InputFile]
    schemas: list[Schema]

    def _locate(self, origin: int) -> tuple[int, int, int]:
        """Return a row's file number, its line, and its position among the melted columns (0 if there are none)."""
        number = max(int(origin) >> LINE_BITS, 0)
        melt = self.schemas[number].melt
        rows_per_line = len(melt.columns) if melt else 1
        line, place = divmod(int(origin) & ((1 << LINE_BITS) - 1), rows_per_line)
        return number, line, place

    def where(self, origin: int) -> str:
        """Return the file and the line of a row."""
        number, line, place = self._locate(origin)
        melt = self.schemas[number].melt
        where = self.files[number].place_of(line)
        if melt:
            return f"{where}, under {quote(melt.columns[place].name)}"
        return where

    def cell(self, origin: int, names: Sequence[str]) -> str:
        """Read a row again, and return its cells in the named columns, joined by spaces. Absent columns are skipped."""
        schema, cells = self.cells([origin])
        return " ".join(cell for column in map(schema.find, names) if column for cell in cells[column.name])

    def cells(self, origins: Array | Sequence[int]) -> tuple[Schema, dict[str, list[str]]]:
        """Read some rows again, and return the schema of the first row's file and the rows' cells by column name.

        The rows may come from several files, and are then grouped by file. A file that lacks a column gives "" for it.
        """
        located = list(map(self._locate, origins))
        first = self.schemas[located[0][0]]
        texts: dict[str, list[str]] = {column.name: [] for column in first.columns}
        for number in dict.fromkeys(number for number, _, _ in located):
            schema = self.schemas[number]
            wanted = [(line, place) for n, line, place in located if n == number]
            lines = self.files[number].cells_at([line for line, _ in wanted])
            for name, cells in texts.items():
                column = schema.find(name)
                cells += [
                    _cell_text(schema, column, lines[line], place) if column else ""
                    for line, place in wanted
                    if line in lines
                ]
        return first, texts


def _cell_text(schema: Schema, column: Column, line: Sequence[str], place: int) -> str:
    """Return a row's text in one column. ``line`` holds its line's cells, and ``place`` picks its melted column."""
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
    signs: dict[str, str]  # by column, the currency or percent sign of its numbers; see Style.unit
    suffixes: dict[str, str]  # by column, the suffix of its numbers; see Style.suffix
    units: dict[str, str]  # those of the signs and suffixes that are units
    marks: dict[str, str]  # the decimal mark and any thousands mark of each column of numbers that was text
    numeric_time: bool
    zone: str | None  # of a typed time column
    elapsed_clock: bool = False  # whether the time is written like 47:30:00
    number_of_day: str | None = None  # see TimeReader
    has_rows: bool = True


@dataclass(frozen=True)
class TypedTable:
    """One table as typed columns, with its rows in the order of its files."""

    table: LongTable
    wanted: WantedColumns
    words: dict[str, Any]  # for each coded value column, the text of each code
    key_words: dict[str, Any]  # for each key column, the text of each code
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
