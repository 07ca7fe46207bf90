"""A source as chunks of UTF-8 that hold whole rows and can be parsed independently."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import use
from seqcut.core.wording import size_text
from seqcut.prepare.read.sources import Source

CHUNK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24
_LOOKED_BACK = 1 << 21
# Those that are found unasked, and their names in reports.
_ENCODINGS = {"utf-8": "utf_8", "utf-8-sig": "utf_8", "utf-16": "utf_16", "cp1252": "cp1252"}
_ENCODING_HINT = use("name its encoding with", "encoding").when("it is text").then("(such as shift_jis or utf-16-le)")


@dataclass(frozen=True)
class TextChunk:
    """Whole rows of UTF-8."""

    data: bytes  # ends with a newline
    first_line: int
    lines: int
    last: bool


class Place(NamedTuple):
    """Where a row begins, and what is known by then."""

    byte: int
    line: int
    encoding: str | None


def is_divisible(source: Source, encoding: str | None) -> bool:
    """Return whether reading can begin at any row: the file is not packed, and a line end's byte means nothing else."""
    return source.kind == "plain" and bool(
        re.match("utf-8|ascii|cp125|iso8859", codecs.lookup(encoding or "ascii").name)
    )


def likely_row(source: Source, before: int) -> int:
    """Return the byte at which a reader of the file's start leaves off, unless the last line end there lies within
    quotes.
    """
    with source.raw() as file:
        first = file.seek(max(0, before - _LOOKED_BACK))
        return first + _line_end(file.read(before - first))


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


class Text:
    """One source, decoded."""

    def __init__(self, source: Source, encoding: str | None, byte: int = 0, line: int = 1) -> None:
        self._source, self._byte, self._line = source, byte, line
        self.encoding = encoding  # None for as long as all is ASCII
        self._decoder: codecs.IncrementalDecoder | None = None

    @property
    def place(self) -> Place:
        """Where it begins; after ``chunks`` with a ``stop``, where the rest does."""
        return Place(self._byte, self._line, self.encoding)

    def chunks(self, skip: int, size: int, begins: int = 0, stop: int | None = None) -> Iterator[TextChunk]:
        """Yield the text after the first ``skip`` lines in chunks.

        The last is never a sliver, so it holds any footer. Given multiples of ``size``, only those chunks of the whole
        file that end in the bytes ``[begins, stop)``.
        """
        line, held = self._line, b""

        def chunk(data: bytes, last: bool) -> Iterator[TextChunk]:
            nonlocal line
            if b"\r" in data and _count(data, "\r") != data.count(b"\r\n"):
                data = re.sub(rb"\r+\n|\r", b"\n", data)
            if (nul := data.find(b"\0")) >= 0:
                where = self._source.at(line + data.count(b"\n", 0, nul))
                raise SeqcutError(f"{where}: a zero byte, so this is binary data, not a CSV", _ENCODING_HINT)
            first, line = line, line + _count(data, "\n")
            if line > skip + 1:
                if first <= skip:
                    data, first = data.split(b"\n", skip + 1 - first)[-1], skip + 1
                yield TextChunk(data, first, line - first, last)

        try:
            for block in islice(self._decoded(size, begins), None if stop is None else (stop - begins) // size):
                if len(block) >= size // 4 and (cut := _row_end(held)):
                    yield from chunk(held[:cut], last=False)
                    held = held[cut:]
                held += block
                if len(held) > MAX_LINE_BYTES and not re.search(rb"[\r\n]", held[-MAX_LINE_BYTES:]):
                    raise SeqcutError(
                        f"{self._source.at(line)} is longer than the limit of {size_text(MAX_LINE_BYTES)}",
                        "a CSV has one row per line; for a very wide table, use Parquet",
                    )
        except UnicodeError as error:
            line += _count(held, "\n")
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise SeqcutError(f"{self._source.at(line)} is not {self.encoding} text", _ENCODING_HINT) from None
        if stop is not None:
            if cut := _row_end(held):
                yield from chunk(held[:cut], last=False)
            self._byte, self._line = stop - self._bytes_read_for(held[cut:]), line
        elif held:
            yield from chunk(held if held.endswith(b"\n") else held + b"\n", last=True)

    def _bytes_read_for(self, rest: bytes) -> int:
        if not self._decoder or not self.encoding:
            return len(rest)
        return len(rest.decode().encode(_unmarked(self.encoding))) + len(self._decoder.getstate()[0])

    def _decoded(self, size: int, begins: int) -> Iterator[bytes]:
        blocks, carried, at_start = self._source.blocks(size, begins), b"", not self._byte
        if self._byte < begins:
            with self._source.raw() as file:
                carried = file.read(begins - file.seek(self._byte))
        ahead = b""
        while block := carried + (ahead or next(blocks, b"")):
            ahead = b""
            if self._decoder is None and (self.encoding or not block.isascii()):
                if not self.encoding:
                    ahead = next(blocks, b"")
                    self.encoding = self._detect(block[len(carried) :] + ahead)
                self._decoder = codecs.getincrementaldecoder(self.encoding if at_start else _unmarked(self.encoding))()
            decoded = self._decoder.decode(block).encode() if self._decoder else block
            yield decoded.removeprefix(codecs.BOM_UTF8) if at_start else decoded
            carried, at_start = b"", False
        if self._decoder:
            self._decoder.decode(b"", final=True)

    def _detect(self, sample: bytes) -> str:
        import chardet

        # Left to choose among all encodings, it misreads tables that are mostly numbers.
        found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise SeqcutError(f"{self._source.name} is binary data, or text in another encoding", _ENCODING_HINT)
        return _ENCODINGS[codecs.lookup(found).name]


def _unmarked(encoding: str) -> str:
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _line_end(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -2) + 1


def _row_end(data: bytes) -> int:
    """Just past the last line end outside quotes. A stray quote, as in 5" pipe, must not hold it back."""
    last = _line_end(data)
    if b'"' not in data:
        return last
    end, quotes = last, _count(data[:last], '"')
    for _ in range(1000):
        if not end:
            break
        if quotes % 2 == 0:
            return end
        previous = data.rfind(b"\n", 0, end - 1) + 1
        end, quotes = previous, quotes - data.count(b'"', previous, end)
    return last
