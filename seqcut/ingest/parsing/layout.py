"""Finding the columns of one input and the kinds of cell that they hold, for a CSV, a Parquet file or a DataFrame."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.ingest.formats import frames
from seqcut.ingest.formats.chunks import Chunk, Chunks, batches, plain
from seqcut.ingest.formats.csv import text
from seqcut.ingest.formats.csv.dialect import SAMPLE_ROWS, Dialect, sniff
from seqcut.ingest.formats.csv.header import spread_names
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.nameless import with_calendar_names
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.ingest.parsing.side_tables import SideTable
from seqcut.messages.errors import NoRows, SeqcutError
from seqcut.messages.hints import add, use
from seqcut.options.table import TableOptions

MAX_COLUMNS = 100_000
_TYPED_CELLS = 1 << 20  # cells in a chunk of a frame or a Parquet file
_BORROWING_BYTES = 1 << 20  # Only a file smaller than this may borrow the layout of another.


class Layout:
    """Describes one input: ``schema`` lists its columns, and ``chunks`` gives access to its rows."""

    def __init__(
        self, source: Source, options: TableOptions, numbered_header: bool = False, side: SideTable | None = None
    ) -> None:
        self.source = source
        self.options = options
        self.side = side
        self.surveyed = False  # whether the number columns were judged by all rows, and not only by the first
        self.borrowed = False  # whether this layout was copied from another input that has the same header
        self.schema = Schema(
            source.name, [], numbers.missing_markers(options), ids=source.ids, features=source.features
        )
        self.schema = _with_source_names(replace(self.schema, ids_in_order=source.ids_in_order), source)
        self.dialect: Dialect | None = None
        if source.typed:
            columns = self._typed_columns()
        else:
            columns = self._text_columns(numbered_header)
        self.has_rows = bool(columns and columns[0].sample)
        if not self.has_rows:
            self._refuse_no_rows(may_have_none=bool(columns and side and side.optional))
        columns = _with_distinct_names(with_calendar_names(columns))
        if self.dialect and self.dialect.header_split_otherwise:
            columns = _also_found_by_position(columns)
        if self.dialect and self.dialect.subheader:
            columns = _with_subheader(columns, self.dialect)
        self.schema = replace(self.schema, columns=columns)

    def _typed_columns(self) -> list[Column]:
        """Return the columns of a frame or a Parquet file, as its first rows show them."""
        head = next(batches(self.source, SAMPLE_ROWS), None)
        if not head:
            return []
        self._check_width(head.num_columns)
        head = head[: max(30, _TYPED_CELLS // max(1, head.num_columns))]
        self.schema = replace(self.schema, levels=self.source.levels or frames.saved_levels(head.schema))
        columns = []
        for position, (name, array) in enumerate(zip(head.schema.names, map(plain, head.columns), strict=True)):
            sample = [(cell or "").strip() for cell in as_text(array).to_pylist()]
            arrow_type = None if pa.types.is_string(array.type) else array.type
            columns.append(self._make_column(position, name, sample, arrow_type))
        return columns

    def _text_columns(self, numbered_header: bool) -> list[Column]:
        """Find the dialect of a CSV, and return its columns as its first rows show them."""
        self.dialect, rows = sniff(self.source, self.options, numbered_header)
        header, width = self.dialect.header, self.dialect.width
        self._check_width(width)
        names: Sequence[str | None] = [*header, *[""] * width] if header else [None] * width
        return [
            self._make_column(position, names[position], [row[position] for row in rows], None)
            for position in range(width)
        ]

    def _make_column(self, position: int, heading: str | None, sample: list[str], arrow_type: Any) -> Column:
        """Return the description of one column, from the ``sample`` of its first cells.

        ``heading`` is None if the file has no header, and ``arrow_type`` is None if the column holds text.
        """
        if arrow_type is not None and is_number(arrow_type):
            tally = _tally_of_example("1" if pa.types.is_integer(arrow_type) else "1.5")
        elif arrow_type is not None and pa.types.is_duration(arrow_type):
            tally = _tally_of_example("a duration")
        else:
            missing = set(self.schema.markers)
            tally = CellKinds(Counter(cell for cell in sample if cell not in missing))
        name = (heading or "").strip()
        unnamed = heading is not None and not name
        return Column(position, name or f"c{position}", unnamed, sample, tally, arrow_type)

    def _check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise SeqcutError(
                f"{self.source.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}",
                use("put many series in rows, one per timestamp and series, and use", "id"),
            )

    def fits(self, source: Source) -> bool:
        """Return whether another input is a small file with the same header bytes, which may borrow this layout."""
        header = self._header_bytes
        is_small_text = source.kind == "plain" and source.shared and len(header) + 2 < source.size < _BORROWING_BYTES
        return bool(header) and is_small_text and source.start(len(header)) == header

    def lent_to(self, source: Source) -> "Layout":
        """Return a copy of this layout for an input that it ``fits``."""
        layout = copy.copy(self)
        layout.source = source
        layout.borrowed = True
        layout.schema = _with_source_names(self.schema, source)
        return layout

    @cached_property
    def _header_bytes(self) -> bytes:
        """The lines above the data, with which another file must begin to borrow this layout.

        Empty if the layout cannot be borrowed. That includes ``--skip-bad-rows``, which would hide the errors that show
        a borrowed layout not to fit.
        """
        dialect = self.dialect
        if not dialect or not dialect.header or self.source.kind != "plain" or self.options.skip_bad_rows:
            return b""
        if dialect.encoding != "utf-8":
            return b""
        with self.source.raw() as file:
            *head, _ = file.read(_BORROWING_BYTES).split(b"\n", dialect.skip)
        if len(head) == dialect.skip:
            return b"\n".join([*head, b""])
        return b""

    def _refuse_no_rows(self, may_have_none: bool) -> None:
        # If there are rows and all are malformed, parsing them raises a more exact error.
        chunks = self.chunks()
        for chunk in chunks:
            chunks.as_records(chunk)
        if not may_have_none:
            raise no_rows(self.source)

    def chunks(self) -> Chunks:
        """Return the input's rows in chunks."""
        columns = len(self.schema.columns)
        # Each column of each chunk has a fixed cost, so a wide file takes larger chunks.
        if self.dialect:
            size = text.CHUNK_BYTES * min(1 + columns // 500, 8)
        else:
            size = _TYPED_CELLS // max(1, columns)
        return Chunks(self.source, self.dialect, size, self.options.skip_bad_rows)

    def place_of(self, line: int) -> str:
        """Return the file's name and this line, in the words of a message."""
        return self.source.at(line)

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """Read these lines again, and return the cells of each by its number. Lines without data are left out."""
        find = partial(_cells_at, self.chunks(), lines)
        if self.source.shared:
            return passes.call_near_the_rows(find)
        return find()

    def surveyor(self) -> "Surveyor":
        """Return a ``Surveyor`` for the untyped columns whose first rows are numbers or are all missing."""
        positions = [c.position for c in self.schema.columns if c.type is None and (c.tally.numeric or c.tally.empty)]
        return Surveyor(self.chunks(), positions, self.schema.markers)

    def take_survey(self, shapes: Iterable[dict[int, Counter[str]]]) -> None:
        """Update the tallies of the number columns from a survey of all their cells, because the first rows misled.

        ``shapes`` holds the results of this input's ``Surveyor``.
        """
        merged: dict[int, Counter[str]] = {}
        for by_position in shapes:
            for position, counts in by_position.items():
                merged.setdefault(position, Counter()).update(counts)
        tallies = {position: numbers.CellKinds(counts) for position, counts in merged.items()}
        for tally in tallies.values():
            tally.numeric = tally.numeric or not tally.empty
        self.retally(tallies)
        self.surveyed = True

    def retally(self, tallies: Mapping[int, numbers.CellKinds]) -> None:
        """Replace the tallies of some columns. ``tallies`` is keyed by column position."""
        columns = [replace(c, tally=tallies.get(c.position, c.tally)) for c in self.schema.columns]
        self.schema = replace(self.schema, columns=columns)


def _with_source_names(schema: Schema, source: Source) -> Schema:
    """Return the schema with the name, the path and the partitions of ``source``."""
    return replace(schema, name=source.name, path=source.path, partitions=source.partitions)


def _with_distinct_names(columns: list[Column]) -> list[Column]:
    """Return the columns with a number added to each repeated name: v, v.1, v.2."""
    seen = Counter[str]()
    distinct = []
    for column in columns:
        name = column.name
        while seen[name]:
            seen[name] += 1
            name = f"{name}.{seen[name] - 1}"
        seen[name] = 1
        distinct.append(column if name == column.name else replace(column, name=name))
    return distinct


def _also_found_by_position(columns: list[Column]) -> list[Column]:
    """Return the columns, which are also found by the names that they have in a file without a header."""
    nameless = with_calendar_names([replace(column, name=f"c{column.position}") for column in columns])
    pairs = zip(columns, nameless, strict=True)
    return [replace(c, alias=f"c{c.position}", possible_parts=other.possible_parts) for c, other in pairs]


def _with_subheader(columns: list[Column], dialect: Dialect) -> list[Column]:
    """Return the columns named by all rows of the header. The name that each had before is kept as its alias."""
    first_words = spread_names(dialect.header or (), dialect.subheader)
    names = (" ".join(pair).strip() for pair in zip(first_words, dialect.subheader, strict=False))
    renamed = [
        replace(column, name=name, alias=column.name, unnamed=False) if name else column
        for column, name in zip(columns, names, strict=False)
    ]
    return _with_distinct_names(renamed + columns[len(renamed) :])


class Surveyor(NamedTuple):
    """Counts the shapes of all cells in one input's number columns, by column position. See ``numbers.shapes``."""

    chunks: Chunks
    positions: list[int]
    markers: tuple[str, ...]

    def __call__(self, chunks: Iterable[Chunk]) -> dict[int, Counter[str]]:
        shapes = {position: Counter[str]() for position in self.positions}
        for part in filter(None, map(self.chunks.as_records, chunks)):
            for position, counts in shapes.items():
                counts.update(numbers.shapes(numbers.without_missing(part.columns[position], self.markers)))
        return shapes


def _cells_at(chunks: Chunks, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
    """Return the trimmed cells of each of these lines that holds data, by line number."""
    cells_by_line: dict[int, tuple[str, ...]] = {}
    for chunk in chunks:
        if isinstance(chunk, TextChunk):
            first, count = chunk.first_line, chunk.lines
        else:
            first, count = chunk.lines[0], len(chunk.lines)
        if first > max(lines):
            break
        wanted = sorted({line for line in lines if first <= line < first + count})
        numbers_in_file = np.arange(first, first + count)
        # Without quotes, each line is a row, and the other lines need not be parsed.
        if wanted and isinstance(chunk, TextChunk) and b'"' not in chunk.data:
            chunk, numbers_in_file = text.only_lines(chunk, wanted), np.array(wanted)
        if wanted and (part := chunks.as_records(chunk)):
            part = replace(part, lines=numbers_in_file[part.lines - first])
            part = part.select(np.isin(part.lines, wanted))
            columns = ([(cell or "").strip() for cell in as_text(c).to_pylist()] for c in part.columns.values())
            cells_by_line |= dict(zip(part.lines.tolist(), zip(*columns, strict=True), strict=True))
    return cells_by_line


def no_rows(source: Source) -> SeqcutError:
    """Return the refusal of a file that holds no data."""
    return NoRows(
        f"{source.name} has a header and no rows of data",
        "check the export that wrote it",
        add(no_header=True).when("its only line is data"),
    )


@cache
def _tally_of_example(example: str) -> CellKinds:
    """Return the tally of a single example cell. It stands in for a typed column, whose cells need no inspection."""
    return CellKinds({example: 1})


def is_number(arrow_type: Any) -> bool:
    """Return whether an Arrow type holds numbers."""
    return bool(pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type))


def as_text(array: Any) -> Any:
    """Return an Arrow array of any type as text."""
    if getattr(array.type, "extension_name", None) == "arrow.uuid" or array.type == pa.binary(16):
        return _uuids(getattr(array, "storage", array))
    try:
        return array.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and blobs have no use here.
        return pa.nulls(len(array), pa.string())


def _uuids(array: Any) -> Any:
    """Return UUIDs as text. Each distinct UUID is formatted once."""
    import uuid

    coded = array.dictionary_encode()
    return strings(str(uuid.UUID(bytes=value)) for value in coded.dictionary.to_pylist()).take(coded.indices)
