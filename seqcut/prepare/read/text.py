"""A source as chunks of UTF-8 that hold whole rows and can be parsed independently."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqcut.core.errors import SeqcutError, size_text
from seqcut.prepare.read.sources import Source

CHUNK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24
# Those that are found unasked, and their names in reports.
_ENCODINGS = {"utf-8": "utf_8", "utf-8-sig": "utf_8", "utf-16": "utf_16", "cp1252": "cp1252"}
_ENCODING_HINT = "if it is text, name its encoding with --encoding, such as shift_jis or utf-16-le"


@dataclass(frozen=True)
class Chunk:
    """Whole rows of UTF-8."""

    data: bytes  # ends with a newline
    first_line: int
    lines: int
    last: bool


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


class Text:
    """One source, decoded."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self._source = source
        self.encoding = encoding  # None for as long as all is ASCII

    def chunks(self, skip: int, size: int) -> Iterator[Chunk]:
        """All but the first ``skip`` lines. The last chunk is never a sliver, so it holds any footer."""
        line, held = 1, b""

        def chunk(data: bytes, last: bool) -> Iterator[Chunk]:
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
                yield Chunk(data, first, line - first, last)

        try:
            for block in self._decoded(size):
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
        if held:
            yield from chunk(held if held.endswith(b"\n") else held + b"\n", last=True)

    def _decoded(self, size: int) -> Iterator[bytes]:
        decoder = None
        blocks = self._source.blocks(size)
        for number, block in enumerate(blocks):
            if decoder is None and (self.encoding or not block.isascii()):
                if not self.encoding:
                    block += next(blocks, b"")
                    self.encoding = self._detect(block)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            decoded = decoder.decode(block).encode() if decoder else block
            yield decoded if number else decoded.removeprefix(codecs.BOM_UTF8)
        if decoder:
            decoder.decode(b"", final=True)

    def _detect(self, sample: bytes) -> str:
        import chardet

        # Left to choose among all encodings, it misreads tables that are mostly numbers.
        found = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise SeqcutError(f"{self._source.name} is binary data, or text in another encoding", _ENCODING_HINT)
        return _ENCODINGS[codecs.lookup(found).name]


def _row_end(data: bytes) -> int:
    """Just past the last line end outside quotes. A stray quote, as in 5" pipe, must not hold it back."""
    last = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -2) + 1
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
