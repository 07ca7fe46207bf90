"""A source as chunks of UTF-8 that hold whole rows and can be parsed independently."""

import codecs
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import size_text

CHUNK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24
_LOOKED_BACK = 1 << 21
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ENCODING_HINTS = (
    add(encoding="cp1252").when("Excel saved it in Western Europe or the Americas"),
    use("name another with", "encoding").then("(such as cp1251, shift_jis or utf-16-le)"),
)


@dataclass(frozen=True)
class TextChunk:
    """Whole rows of UTF-8."""

    data: bytes  # ends with a newline
    first_line: int
    lines: int
    last: bool


class Place(NamedTuple):
    """Where a row begins."""

    byte: int
    line: int


def encoding_of(source: Source, given: str | None) -> str:
    """Return the encoding that a byte-order mark declares, or else the ``given`` one, or else UTF-8."""
    if source.text is not None:
        return "utf-8"
    with closing(source.blocks(4)) as blocks:
        start = next(blocks, b"")
    declared = next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)
    return codecs.lookup(declared or given or "utf-8").name.removesuffix("-sig")


def is_divisible(source: Source, encoding: str) -> bool:
    """Return whether reading can begin at any row: the file is not packed, and a line end's byte means nothing else."""
    return source.kind == "plain" and bool(re.match("utf-8|ascii|cp125|iso8859", encoding))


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
        self.encoding = encoding_of(source, encoding)
        self._decoder = codecs.getincrementaldecoder(self.encoding)()

    @property
    def place(self) -> Place:
        """Where it begins; after ``chunks`` with a ``stop``, where the rest does."""
        return Place(self._byte, self._line)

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
                raise self._binary(line + data.count(b"\n", 0, nul))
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
                if b"\0" in error.object and self.encoding == "utf-8":
                    raise self._binary(line) from None
                line += error.object.count(b"\n", 0, error.start)
            raise SeqcutError(f"{self._source.at(line)} is not {self.encoding} text", *_ENCODING_HINTS) from None
        if stop is not None:
            if cut := _row_end(held):
                yield from chunk(held[:cut], last=False)
            self._byte, self._line = stop - self._bytes_read_for(held[cut:]), line
        elif held:
            yield from chunk(held if held.endswith(b"\n") else held + b"\n", last=True)

    def _binary(self, line: int) -> SeqcutError:
        message = f"{self._source.at(line)}: a zero byte, so this is binary data, not a CSV"
        return SeqcutError(message, "export the table as CSV or Parquet", add(encoding="utf-16-le").when("it is text"))

    def _bytes_read_for(self, rest: bytes) -> int:
        return len(rest.decode().encode(self.encoding)) + len(self._decoder.getstate()[0])

    def _decoded(self, size: int, begins: int) -> Iterator[bytes]:
        """Yield the blocks from byte ``begins`` on as UTF-8. The first is led by any bytes of the row before it."""
        carried, at_start = b"", not self._byte
        if self._byte < begins:
            with self._source.raw() as file:
                carried = file.read(begins - file.seek(self._byte))
        for block in self._source.blocks(size, begins):
            decoded = self._decoder.decode(carried + block).encode()
            yield decoded.removeprefix(codecs.BOM_UTF8) if at_start else decoded
            carried, at_start = b"", False
        self._decoder.decode(b"", final=True)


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
