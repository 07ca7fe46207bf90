"""What one input holds, column by column, whether it is CSV, Parquet or a DataFrame."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import spans
from seqcut.core.errors import SeqcutError, listing, quote, suggestion
from seqcut.core.options import Options
from seqcut.prepare import numbers, records, text
from seqcut.prepare.dialect import SAMPLE_ROWS, Dialect, sniff
from seqcut.prepare.records import Records
from seqcut.prepare.sources import Source
from seqcut.prepare.text import Chunk, Text
from seqcut.store.arrow import whole

MAX_COLUMNS = 100_000
_TYPED_CELLS = 1 << 20


@dataclass
class Column:
    position: int
    name: str
    unnamed: bool
    sample: list[str]  # the first rows
    tally: numbers.Tally
    type: Any = None  # where the source has types, and this one is not text


class Layout:
    def __init__(self, source: Source, options: Options, numbered_header: bool = False) -> None:
        self.source, self._options = source, options
        self.markers = numbers.missing_markers(options)
        self.surveyed = False
        self.columns: list[Column] = []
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

        missing, seen = set(self.markers), Counter[str]()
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
            self.columns.append(Column(position, name, bool(header) and not given, sample, numbers.Tally(cells), kind))
        self._exact = {column.name: column for column in self.columns}
        self._loose: dict[str, list[Column]] = {}
        for column in self.columns:
            self._loose.setdefault(column.name.casefold(), []).append(column)

    def _refuse_no_rows(self) -> None:
        # Rows that are all malformed have a cause of their own.
        for _ in self.all_records():
            pass
        raise no_rows(self.source)

    def find(self, name: str) -> Column | None:
        """Exactly, else ignoring case and outer spaces."""
        loose = self._loose.get(name.strip().casefold(), [])
        return self._exact.get(name) or self._exact.get(name.strip()) or (loose[0] if len(loose) == 1 else None)

    def need(self, name: str, flag: str = "") -> Column:
        if column := self.find(name):
            return column
        names = list(self._exact)
        raise SeqcutError(
            f"{self.source.name} has no column {quote(name)}" + (f", which {flag} names" if flag else ""),
            f"{suggestion(name, names)}its columns are {listing(names, 20)}",
        )

    def pieces(self) -> Iterator[Chunk | Records]:
        """The rows in parts that can be converted independently."""
        if self.dialect:
            # Each column of each chunk has a fixed cost, so a wide file takes larger chunks.
            wide = min(1 + len(self.columns) // 2000, 8)
            yield from Text(self.source, self.dialect.encoding).chunks(self.dialect.skip, text.CHUNK_BYTES * wide)
            return
        first = 1
        for batch in self._batches(max(1, _TYPED_CELLS // max(1, len(self.columns)))):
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
                yield records.careful(chunk, self.dialect, self.source, self._options.skip_bad_rows, ())

    def cells_at(self, lines: Sequence[int]) -> list[list[str]]:
        """For each column, its text on these lines."""
        cells: list[list[str]] = [[] for _ in self.columns]
        for part in self.all_records(lines):
            for position, column in part.select(np.isin(part.lines, lines)).columns.items():
                cells[position] += [cell or "" for cell in as_text(column).to_pylist()]
        return cells

    def survey(self) -> None:
        """Judge the number columns by all their cells, because the first rows misled."""
        shapes = {c.position: Counter[str]() for c in self.columns if c.type is None and c.tally.numeric}
        for part in self.all_records():
            for position, counts in shapes.items():
                counts.update(numbers.shapes(numbers.without_missing(part.columns[position], self.markers)))
        for position, counts in shapes.items():
            self.columns[position].tally = numbers.Tally(counts)
            self.columns[position].tally.numeric = True
        self.surveyed = True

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
    return SeqcutError(
        f"{source.name} has a header and no rows of data",
        "check the export that wrote it; if its only line is data, add --no-header",
    )


def is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _plain(array: Any) -> Any:
    array = whole(array)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.string())
    return array


def as_text(array: Any) -> Any:
    try:
        return array.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and blobs have no use here.
        return pa.nulls(len(array), pa.string())
