"""What one input holds, column by column, whether it is CSV, Parquet or a DataFrame."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import spans
from seqcut.core.errors import SeqcutError
from seqcut.core.options import Reading
from seqcut.prepare.read import records, text
from seqcut.prepare.read.dialect import SAMPLE_ROWS, Dialect, sniff
from seqcut.prepare.read.records import Records
from seqcut.prepare.read.sources import Source
from seqcut.prepare.read.text import Chunk, Text
from seqcut.prepare.read.value import Column, Heading
from seqcut.prepare.spelling import numbers
from seqcut.store.arrow import whole

MAX_COLUMNS = 100_000
_TYPED_CELLS = 1 << 20


class Layout:
    """One input: its ``heading``, and its rows in pieces."""

    def __init__(self, source: Source, options: Reading, numbered_header: bool = False) -> None:
        self.source, self.options = source, options
        self.surveyed = False
        self.heading = Heading(source.name, [], numbers.missing_markers(options))
        self.dialect: Dialect | None = None
        header: Sequence[str] | None
        if source.typed:
            head = next(self._batches(SAMPLE_ROWS), None)
            header, width = (head.schema.names, head.num_columns) if head else ([], 0)
        else:
            self.dialect, rows = sniff(source, options, numbered_header)
            header, width = self.dialect.header, self.dialect.width
        if width > MAX_COLUMNS:
            raise SeqcutError(
                f"{source.name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}",
                "put many series in rows, one per timestamp and series, and use --id",
            )
        if source.typed:
            arrays = [_plain(array) for array in head.columns] if head else []
            samples = [[(cell or "").strip() for cell in as_text(array).to_pylist()] for array in arrays]
            types = [None if pa.types.is_string(array.type) else array.type for array in arrays]
        else:
            samples = [list(cells) for cells in zip(*rows, strict=True)] or [[] for _ in range(width)]
            types = [None] * width
        if not samples or not samples[0]:
            self._refuse_no_rows()

        missing, seen, columns = set(self.heading.markers), Counter[str](), []
        for position, (sample, kind) in enumerate(zip(samples, types, strict=True)):
            given = header[position].strip() if header and position < len(header) else ""
            name = given or f"c{position}"
            while seen[name]:
                seen[name] += 1
                name = f"{name}.{seen[name] - 1}"
            seen[name] = 1
            cells = Counter(cell for cell in sample if cell not in missing)
            if kind is not None and is_number(kind):
                cells = Counter(["1" if pa.types.is_integer(kind) else "1.5"])
            elif kind is not None and pa.types.is_duration(kind):
                cells = Counter(["a duration"])
            columns.append(Column(position, name, bool(header) and not given, sample, numbers.Tally(cells), kind))
        self.heading = replace(self.heading, columns=columns)

    def _refuse_no_rows(self) -> None:
        # Rows that are all malformed have a cause of their own.
        for _ in self.all_records():
            pass
        raise no_rows(self.source)

    def pieces(self) -> Iterator[Chunk | Records]:
        """The rows in parts that can be converted independently."""
        if self.dialect:
            # Each column of each chunk has a fixed cost, so a wide file takes larger chunks.
            wide = min(1 + len(self.heading.columns) // 2000, 8)
            yield from Text(self.source, self.dialect.encoding).chunks(self.dialect.skip, text.CHUNK_BYTES * wide)
            return
        first = 1
        for batch in self._batches(max(1, _TYPED_CELLS // max(1, len(self.heading.columns)))):
            yield Records(dict(enumerate(map(_plain, batch.columns))), np.arange(first, first + len(batch)))
            first += len(batch)

    def all_records(self, lines: Sequence[int] | None = None) -> Iterator[Records]:
        """Every column, for a second look; only the parts that hold ``lines``, if they are given."""
        for piece in self.pieces():
            first = piece.first_line if isinstance(piece, Chunk) else piece.lines[0]
            count = piece.lines if isinstance(piece, Chunk) else len(piece.lines)
            if lines is not None and not any(first <= line < first + count for line in lines):
                if first > max(lines):
                    return
            elif isinstance(piece, Records):
                yield piece
            elif self.dialect and (chunk := records.tidy(piece, self.dialect)[0]).lines:
                yield records.careful(chunk, self.dialect, self.source, self.options.skip_bad_rows, ())

    def cells_at(self, lines: Sequence[int]) -> list[list[str]]:
        """For each column, its text on these lines."""
        cells: list[list[str]] = [[] for _ in self.heading.columns]
        for part in self.all_records(lines):
            for position, column in part.select(np.isin(part.lines, lines)).columns.items():
                cells[position] += [cell or "" for cell in as_text(column).to_pylist()]
        return cells

    def survey(self) -> None:
        """Judge the number columns by all their cells, because the first rows misled."""
        shapes = {c.position: Counter[str]() for c in self.heading.columns if c.type is None and c.tally.numeric}
        for part in self.all_records():
            for position, counts in shapes.items():
                counts.update(numbers.shapes(numbers.without_missing(part.columns[position], self.heading.markers)))
        tallies = {position: numbers.Tally(counts) for position, counts in shapes.items()}
        for tally in tallies.values():
            tally.numeric = True
        self.retally(tallies)
        self.surveyed = True

    def retally(self, tallies: Mapping[int, numbers.Tally]) -> None:
        """Correct what is known of the columns at some positions."""
        columns = [replace(c, tally=tallies.get(c.position, c.tally)) for c in self.heading.columns]
        self.heading = replace(self.heading, columns=columns)

    def _batches(self, rows: int) -> Iterator[Any]:
        if (frame := self.source.frame) is not None:
            yield from (frame[part] for part in spans(len(frame), rows))
            return
        import pyarrow.parquet as pq

        with self.source.raw() as file:
            try:
                yield from pq.ParquetFile(file, pre_buffer=False).iter_batches(rows, use_threads=False)
            except pa.ArrowException as error:
                message = f"{self.source.name} is a truncated or damaged Parquet file: {error}"
                raise SeqcutError(message, "download or export it again") from error


def no_rows(source: Source) -> SeqcutError:
    """The refusal of a file that holds no data."""
    return SeqcutError(
        f"{source.name} has a header and no rows of data",
        "check the export that wrote it; if its only line is data, add --no-header",
    )


def is_number(kind: Any) -> bool:
    """Whether an Arrow type holds numbers."""
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _plain(array: Any) -> Any:
    array = whole(array)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.string())
    return array


def as_text(array: Any) -> Any:
    """An Arrow array of any type as text."""
    try:
        return array.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and blobs have no use here.
        return pa.nulls(len(array), pa.string())
