"""What one input holds, column by column, whether it is CSV, Parquet or a DataFrame."""

import copy
import itertools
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
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.numbers import CellKinds
from seqcut.ingest.parsing.schema import Column, Schema
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.options.table import TableOptions
from seqcut.time import dates, parts

MAX_COLUMNS = 100_000
_TYPED_CELLS = _BORROWING_BYTES = 1 << 20


class Layout:
    """One input: its ``schema``, and its rows in chunks."""

    def __init__(self, source: Source, options: TableOptions, numbered_header: bool = False) -> None:
        self.source, self.options = source, options
        self.surveyed = self.borrowed = False
        self.schema = Schema(
            source.name, [], numbers.missing_markers(options), ids=source.ids, features=source.features
        )
        self.schema = _named_after(replace(self.schema, ids_in_order=source.ids_in_order), source)
        self.dialect: Dialect | None = None
        if source.typed:
            columns = self._typed_columns()
        else:
            columns = self._text_columns(numbered_header)
        if not columns or not columns[0].sample:
            self._refuse_no_rows()
        columns = _with_distinct_names(_with_calendar_names(columns))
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
            columns.append(self._column(position, name, sample, None if pa.types.is_string(array.type) else array.type))
        return columns

    def _text_columns(self, numbered_header: bool) -> list[Column]:
        """Find the dialect of a CSV, and return its columns as its first rows show them."""
        self.dialect, rows = sniff(self.source, self.options, numbered_header)
        header, width = self.dialect.header, self.dialect.width
        self._check_width(width)
        names: Sequence[str | None] = [*header, *[""] * width] if header else [None] * width
        return [
            self._column(position, names[position], [row[position] for row in rows], None) for position in range(width)
        ]

    def _column(self, position: int, heading: str | None, sample: list[str], kind: Any) -> Column:
        """Return one column. Its ``heading`` is None where the file has no header, and ``kind`` where it is text."""
        if kind is not None and is_number(kind):
            cells = _cells_like("1" if pa.types.is_integer(kind) else "1.5")
        elif kind is not None and pa.types.is_duration(kind):
            cells = _cells_like("a duration")
        else:
            missing = set(self.schema.markers)
            cells = CellKinds(Counter(cell for cell in sample if cell not in missing))
        name = (heading or "").strip()
        return Column(position, name or f"c{position}", heading is not None and not name, sample, cells, kind)

    def _check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise SeqcutError(
                f"{self.source.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}",
                use("put many series in rows, one per timestamp and series, and use", "id"),
            )

    def of_another(self, source: Source) -> "Layout":
        """Return the layout of a further input. A small file that begins as this one does borrows this layout."""
        if self._head and source.kind == "plain" and source.shared and source.size < _BORROWING_BYTES:
            with source.raw() as file:
                alike = file.read(len(self._head)) == self._head
            if alike and source.size > len(self._head) + 2:
                layout = copy.copy(self)
                layout.source, layout.borrowed = source, True
                layout.schema = _named_after(self.schema, source)
                return layout
        return Layout(source, self.options)

    @cached_property
    def _head(self) -> bytes:
        """The lines above the data, if they can vouch for another file. They cannot if faults are skipped."""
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

    def _refuse_no_rows(self) -> None:
        # Rows that are all malformed have a cause of their own.
        for chunk in (chunks := self.chunks()):
            chunks.as_records(chunk)
        raise no_rows(self.source)

    def chunks(self) -> Chunks:
        """Return the input's rows in chunks."""
        columns = len(self.schema.columns)
        # Each column of each chunk has a fixed cost, so a wide file takes larger chunks.
        if self.dialect:
            size = text.CHUNK_BYTES * min(1 + columns // 2000, 8)
        else:
            size = _TYPED_CELLS // max(1, columns)
        return Chunks(self.source, self.dialect, size, self.options.skip_bad_rows)

    def place_of(self, line: int) -> str:
        """Return the file's name and this line, in the words of a message."""
        return self.source.at(line)

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """Return the cells of those of these lines that hold data."""
        find = partial(_cells_at, self.chunks(), lines)
        if self.source.shared:
            return passes.elsewhere(find)
        return find()

    def surveyor(self) -> "Surveyor":
        positions = [c.position for c in self.schema.columns if c.type is None and (c.tally.numeric or c.tally.empty)]
        return Surveyor(self.chunks(), positions, self.schema.markers)

    def take_survey(self, shapes: Iterable[dict[int, Counter[str]]]) -> None:
        """Judge the number columns by the shapes of all their cells, because the first rows misled."""
        merged: dict[int, Counter[str]] = {}
        for position, counts in (item for found in shapes for item in found.items()):
            merged.setdefault(position, Counter()).update(counts)
        tallies = {position: numbers.CellKinds(counts) for position, counts in merged.items()}
        for tally in tallies.values():
            tally.numeric = tally.numeric or not tally.empty
        self.retally(tallies)
        self.surveyed = True

    def retally(self, tallies: Mapping[int, numbers.CellKinds]) -> None:
        """Correct what is known of the columns at some positions."""
        columns = [replace(c, tally=tallies.get(c.position, c.tally)) for c in self.schema.columns]
        self.schema = replace(self.schema, columns=columns)


def _named_after(schema: Schema, source: Source) -> Schema:
    return replace(schema, name=source.name, path=source.path, partitions=source.partitions)


def _with_calendar_names(columns: list[Column]) -> list[Column]:
    """Return the columns with names for a year, its month and so on, where they lead the table without any."""
    nameless = list(itertools.takewhile(lambda column: column.name == f"c{column.position}", columns[:-1]))
    named: list[Column] = []
    for column, part in zip(nameless, ("year", "month", "day", "hour"), strict=False):
        rows = list(zip(*(each.sample for each in named), strict=True))
        is_complete = len(named) > 1 and 2 * len(set(rows)) > len(rows)
        if is_complete or not parts.fits(part, column.sample):
            break
        named.append(replace(column, name=part, alias=column.name, unnamed=False))
    if len(named) < 2 or not all(map(dates.is_year, named[0].sample)):
        return columns
    return named + columns[len(named) :]


def _with_distinct_names(columns: list[Column]) -> list[Column]:
    """Return the columns with a number after each name that an earlier one has: v, v.1, v.2."""
    seen, distinct = Counter[str](), []
    for column in columns:
        name = column.name
        while seen[name]:
            seen[name] += 1
            name = f"{name}.{seen[name] - 1}"
        seen[name] = 1
        distinct.append(column if name == column.name else replace(column, name=name))
    return distinct


def _with_subheader(columns: list[Column], dialect: Dialect) -> list[Column]:
    """Return the columns named by both rows of the header. Each is still found by the name that one row gives it."""
    names = map(" ".join, zip(dialect.header or (), dialect.subheader, strict=False))
    both = [replace(c, name=name.strip(), alias=c.name) for c, name in zip(columns, names, strict=False)]
    return both + columns[len(both) :]


class Surveyor(NamedTuple):
    """Counts the shapes of the cells of one input's number columns."""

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
    found: dict[int, tuple[str, ...]] = {}
    for chunk in chunks:
        if isinstance(chunk, TextChunk):
            first, count = (chunk.first_line, chunk.lines)
        else:
            first, count = (chunk.lines[0], len(chunk.lines))
        if first > max(lines):
            break
        if any(first <= line < first + count for line in lines) and (part := chunks.as_records(chunk)):
            part = part.select(np.isin(part.lines, lines))
            columns = ([(cell or "").strip() for cell in as_text(c).to_pylist()] for c in part.columns.values())
            found |= dict(zip(part.lines.tolist(), zip(*columns, strict=True), strict=True))
    return found


class NoRows(SeqcutError):
    """An input holds no data. Among others that do, it is passed over."""


def no_rows(source: Source) -> SeqcutError:
    """Return the refusal of a file that holds no data."""
    return NoRows(
        f"{source.name} has a header and no rows of data",
        "check the export that wrote it",
        add(no_header=True).when("its only line is data"),
    )


@cache
def _cells_like(example: str) -> CellKinds:
    """Return what a typed column holds, which its type tells without a look at its cells."""
    return CellKinds({example: 1})


def is_number(kind: Any) -> bool:
    """Return whether an Arrow type holds numbers."""
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def as_text(array: Any) -> Any:
    """Return an Arrow array of any type as text."""
    if getattr(array.type, "extension_name", None) == "arrow.uuid" or array.type == pa.binary(16):
        return _uuids(getattr(array, "storage", array))
    try:
        return array.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and blobs have no use here.
        return pa.nulls(len(array), pa.string())


def _uuids(array: Any) -> Any:
    """Return UUIDs as text. Each distinct one is written out once."""
    import uuid

    coded = array.dictionary_encode()
    return strings(str(uuid.UUID(bytes=value)) for value in coded.dictionary.to_pylist()).take(coded.indices)
