"""An input's rows in chunks that can be converted independently."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import spans
from seqcut.arrow import whole
from seqcut.ingest.formats import frames
from seqcut.ingest.formats.csv import records
from seqcut.ingest.formats.csv.dialect import Dialect
from seqcut.ingest.formats.csv.records import Records
from seqcut.ingest.formats.csv.text import Text, TextChunk
from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError

Chunk = TextChunk | Records


@dataclass(frozen=True)
class Chunks:
    """The chunks of one input. It holds only what is needed to read them, since workers are sent a copy."""

    source: Source
    dialect: Dialect | None  # None for a frame or a Parquet file
    size: int  # of one chunk: in bytes for a text file, and otherwise in rows
    skip_bad: bool  # whether malformed rows are left out instead of refused

    def __iter__(self) -> Iterator[Chunk]:
        if self.dialect:
            return Text(self.source, self.dialect.encoding).chunks(self.dialect.skip, self.size)
        return self.typed(None, 1)

    def typed(self, groups: Sequence[int] | None, first: int) -> Iterator[Records]:
        """Yield the chunks of a frame or a Parquet file.

        ``groups`` chooses row groups of a Parquet file, or all if it is None. The rows are numbered from ``first``.
        """
        for batch in batches(self.source, self.size, groups):
            yield Records(dict(enumerate(map(plain, batch.columns))), np.arange(first, first + len(batch)))
            first += len(batch)

    def as_records(self, chunk: Chunk) -> Records | None:
        """Return all columns of a chunk, those of a CSV as text. Return None if the chunk holds only a footer."""
        if isinstance(chunk, Records):
            return chunk
        assert self.dialect
        text_chunk = records.tidy(chunk, self.dialect)[0]
        if text_chunk.lines:
            return records.careful(text_chunk, self.dialect, self.source, self.skip_bad, ())
        return None


def batches(source: Source, rows: int, groups: Sequence[int] | None = None) -> Iterator[Any]:
    """Yield a frame, or the row ``groups`` of a Parquet file, as Arrow batches of at most ``rows`` rows."""
    if (frame := source.frame) is not None:
        yield from (frame[part] for part in spans(len(frame), rows))
        return
    import pyarrow.parquet as pq

    with source.raw() as file:
        try:
            file_batches = pq.ParquetFile(file, pre_buffer=False).iter_batches(rows, groups, use_threads=True)
            yield from map(frames.with_periods_as_dates, file_batches)
        except pa.ArrowException as error:
            message = f"{source.name} is a truncated or damaged Parquet file: {error}"
            raise SeqcutError(message, "download or export it again") from error


def plain(array: Any) -> Any:
    """Return an Arrow column as one array, with any dictionary decoded and any kind of text as plain strings."""
    array = whole(array)
    if pa.types.is_dictionary(array.type):
        array = plain(array.dictionary).take(array.indices)  # Arrow's take fails on Polars' string views.
    if pa.types.is_large_string(array.type) or pa.types.is_string_view(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.string())
    return array
