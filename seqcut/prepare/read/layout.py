"""What one input holds, column by column, whether it is CSV, Parquet or a DataFrame."""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import spans
from seqcut.core.errors import SeqcutError
from seqcut.core.options import Reading
from seqcut.prepare.read import frames, records, text
from seqcut.prepare.read.dialect import SAMPLE_ROWS, Dialect, sniff
from seqcut.prepare.read.records import Records
from seqcut.prepare.read.sources import Source
from seqcut.prepare.read.text import Chunk, Text
from seqcut.prepare.read.value import Column, Heading
from seqcut.prepare.spelling import numbers
from seqcut.store.arrow import whole

MAX_COLUMNS = 100_000
_TYPED_CELLS = _BORROWING_BYTES = 1 << 20


class Layout:
    """One input: its ``heading``, and its rows in pieces."""

    def __init__(self, source: Source, options: Reading, numbered_header: bool = False) -> None:
        self.source, self.options = source, options
        self.surveyed = self.borrowed = False
        self.heading = Heading(source.name, [], numbers.missing_markers(options), path=source.path)
        if source.kind == "tsf":
            self.heading = replace(self.heading, ids=tuple(source.frame.column_names[:1]), features=("value",))
        self.dialect: Dialect | None = None
        header: Sequence[str] | None
        if source.typed:
            head = next(self._batches(SAMPLE_ROWS), None)
            head = head and head[: max(30, _TYPED_CELLS // max(1, head.num_columns))]
            header, width = (head.schema.names, head.num_columns) if head else ([], 0)
            levels = source.levels or (frames.saved_levels(head.schema) if head else ())
            self.heading = replace(self.heading, levels=levels)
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

    def of_another(self, source: Source) -> "Layout":
        """The layout of a further input. A small file that begins as this one does borrows it, to be spared a look."""
        if self._head and source.kind == "plain" and source.shared and source.size < _BORROWING_BYTES:
            with source.raw() as file:
                alike = file.read(len(self._head)) == self._head
            if alike and source.size > len(self._head) + 2:
                assert self.dialect
                layout = copy.copy(self)
                layout.source, layout.borrowed = source, True
                layout.heading = replace(self.heading, name=source.name, path=source.path)
                layout.dialect = replace(self.dialect, encoding=self.dialect.encoding or "ascii")
                return layout
        return Layout(source, self.options)

    @cached_property
    def _head(self) -> bytes:
        """The lines above the data, if they can vouch for another file. They cannot if faults are skipped."""
        dialect = self.dialect
        if not dialect or not dialect.header or self.source.kind != "plain" or self.options.skip_bad_rows:
            return b""
        if dialect.encoding not in (None, "utf_8"):
            return b""
        with self.source.raw() as file:
            *head, _ = file.read(_BORROWING_BYTES).split(b"\n", dialect.skip)
        return b"\n".join([*head, b""]) if len(head) == dialect.skip else b""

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

    def cells_at(self, lines: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """The cells of those of these lines that hold data."""
        found: dict[int, tuple[str, ...]] = {}
        for part in self.all_records(lines):
            part = part.select(np.isin(part.lines, lines))
            columns = ([(cell or "").strip() for cell in as_text(c).to_pylist()] for c in part.columns.values())
            found |= dict(zip(part.lines.tolist(), zip(*columns, strict=True), strict=True))
        return found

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
                batches = pq.ParquetFile(file, pre_buffer=False).iter_batches(rows, use_threads=False)
                yield from map(frames.with_periods_as_dates, batches)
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
