"""A source as chunks of UTF-8 that hold whole rows and can be parsed independently."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from seqcut.ingest.formats.sources import Source
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.wording import size_text

CHUNK_BYTES = 1 << 22
MAX_LINE_BYTES = 1 << 24
_LOOK_BACK_BYTES = 1 << 21  # how far ``guess_row_start`` searches for a line end
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# The encodings in which Windows saves text. Most bytes are valid in several, so only the user can choose.
_LANGUAGES = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1254": "Turkish",
    "gb18030": "simplified Chinese",
    "cp950": "traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}


@dataclass(frozen=True)
class TextChunk:
    """Whole rows of UTF-8."""

    data: bytes  # ends with a newline
    first_line: int
    lines: int  # how many lines the chunk holds
    last: bool  # whether the chunk ends the file


def only_lines(chunk: TextChunk, lines: Sequence[int]) -> TextChunk:
    """Return a chunk of just the lines with these numbers, which it counts on from the same first line."""
    edges = np.append(0, np.flatnonzero(np.frombuffer(chunk.data, np.uint8) == ord("\n")) + 1)
    places = (line - chunk.first_line for line in lines)
    data = b"".join(chunk.data[edges[place] : edges[place + 1]] for place in places)
    return TextChunk(data, chunk.first_line, len(lines), last=False)


class Place(NamedTuple):
    """Where a row begins."""

    byte: int
    line: int


def encoding_of(source: Source, given: str | None) -> str:
    """Return the encoding that a byte-order mark declares, or else the ``given`` one, or else UTF-8."""
    if source.text is not None:
        return "utf-8"
    return codecs.lookup(_declared_encoding(source) or given or "utf-8").name.removesuffix("-sig")


def _declared_encoding(source: Source) -> str | None:
    """Return the encoding that the file's byte-order mark declares, or None if it has no such mark."""
    start = source.start(4)
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)


def _decodes(data: bytes, encoding: str) -> bool:
    """Return whether the bytes are valid in an encoding. They may end in the middle of a character."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        return False
    return True


def is_splittable(source: Source, encoding: str) -> bool:
    """Return whether reading can begin at any row of a file.

    The file must be uncompressed, and in an encoding in which the byte of a line end is never part of another
    character.
    """
    return source.kind == "plain" and bool(re.match("utf-8|ascii|cp125|iso8859", encoding))


def guess_row_start(source: Source, before: int) -> int:
    """Return the byte just past the last line end that precedes the byte ``before``.

    A row begins there, unless that line end lies within quotes. So this is where a reader of the preceding bytes most
    likely stops.
    """
    with source.raw() as file:
        first = file.seek(max(0, before - _LOOK_BACK_BYTES))
        return first + _last_line_end(file.read(before - first))


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


class Text:
    """A reader that decodes one source. It starts at the row that has the given ``byte`` offset and ``line`` number."""

    def __init__(self, source: Source, encoding: str | None, byte: int = 0, line: int = 1) -> None:
        self._source = source
        self._byte = byte
        self._line = line
        self.encoding = encoding_of(source, encoding)
        self._decoder = codecs.getincrementaldecoder(self.encoding)()

    @property
    def place(self) -> Place:
        """Where reading starts. After ``chunks`` has run with a ``stop``, it is where the unread rows start."""
        return Place(self._byte, self._line)

    def chunks(self, skip: int, size: int, begins: int = 0, stop: int | None = None) -> Iterator[TextChunk]:
        """Yield the text after the first ``skip`` lines, in chunks of about ``size`` bytes.

        The last chunk is never tiny, so it holds the whole of any footer. ``begins`` and ``stop`` must be multiples of
        ``size``. They select those chunks of the whole file that end in the bytes ``[begins, stop)``.
        """
        line = self._line
        pending = b""
        block_count = None if stop is None else (stop - begins) // size

        def chunk(data: bytes, last: bool) -> Iterator[TextChunk]:
            """Yield ``data`` as one chunk, less any lines to be skipped, and advance ``line`` past it."""
            nonlocal line
            data = _without_lone_returns(data)
            zero_byte = data.find(b"\0")
            if zero_byte >= 0:
                raise self._binary_error(line + data.count(b"\n", 0, zero_byte))
            first = line
            line += _count(data, "\n")
            if line > skip + 1:
                if first <= skip:
                    data = data.split(b"\n", skip + 1 - first)[-1]
                    first = skip + 1
                yield TextChunk(data, first, line - first, last)

        try:
            for block in islice(self._utf8_blocks(size, begins), block_count):
                # A short block ends the file. It joins the text before it, so that the last chunk is not tiny.
                is_short = len(block) < size // 4
                cut = 0 if is_short else _last_row_end(pending)
                if cut:
                    yield from chunk(pending[:cut], last=False)
                    pending = pending[cut:]
                pending += block
                self._refuse_long_line(pending, line)
        except UnicodeError as error:
            raise self._decoding_error(error, line + _count(pending, "\n")) from None
        if stop is not None:
            if cut := _last_row_end(pending):
                yield from chunk(pending[:cut], last=False)
            self._byte = stop - self._bytes_read_for(pending[cut:])
            self._line = line
        elif pending:
            yield from chunk(pending if pending.endswith(b"\n") else pending + b"\n", last=True)

    def _refuse_long_line(self, data: bytes, line: int) -> None:
        """Refuse text whose last ``MAX_LINE_BYTES`` bytes hold no line end. ``line`` is where the text begins."""
        if len(data) > MAX_LINE_BYTES and all(data.find(end, -MAX_LINE_BYTES) < 0 for end in b"\n\r"):
            raise SeqcutError(
                f"{self._source.at(line)} is longer than the limit of {size_text(MAX_LINE_BYTES)}",
                "a CSV has one row per line; for a very wide table, use Parquet",
            )

    def _decoding_error(self, error: UnicodeError, line: int) -> SeqcutError:
        """Return the refusal of a block that cannot be decoded. ``line`` is where the block begins."""
        from_that_line = b""
        if isinstance(error, UnicodeDecodeError):
            if b"\0" in error.object and self.encoding == "utf-8":
                return self._binary_error(line)
            line += error.object.count(b"\n", 0, error.start)
            from_that_line = error.object[error.object.rfind(b"\n", 0, error.start) + 1 :]
        message = f"{self._source.at(line)} is not {self.encoding} text"
        if _declared_encoding(self._source):
            return SeqcutError(message, "mend that line, since the file's byte-order mark declares this encoding")
        others = [name for name in _LANGUAGES if name != self.encoding and _decodes(from_that_line, name)]
        choices = [f"{name} ({_LANGUAGES[name]})" for name in others]
        by_language = use("go by the language of the file, and add", encoding=choices) if choices else ""
        if self.encoding != "utf-8" and _decodes(from_that_line, "utf-8"):
            return SeqcutError(message, drop("encoding").when("it is UTF-8"), by_language)
        return SeqcutError(message, by_language, "save it as UTF-8")

    def _binary_error(self, line: int) -> SeqcutError:
        """Return the refusal of a file that has a zero byte on this line."""
        message = f"{self._source.at(line)}: a zero byte, so this is binary data, not a CSV"
        return SeqcutError(message, "export the table as CSV or Parquet", add(encoding="utf-16-le").when("it is text"))

    def _bytes_read_for(self, rest: bytes) -> int:
        """Return how many bytes of the file the decoded text ``rest`` and the decoder's pending bytes came from."""
        return len(rest.decode().encode(self.encoding)) + len(self._decoder.getstate()[0])

    def _utf8_blocks(self, size: int, begins: int) -> Iterator[bytes]:
        """Yield the file's blocks from the byte ``begins`` on, as UTF-8.

        If the reader starts at a row before ``begins``, the bytes in between are put in front of the first block.
        """
        carried = b""
        at_start = not self._byte
        if self._byte < begins:
            with self._source.raw() as file:
                carried = file.read(begins - file.seek(self._byte))
        for block in self._source.blocks(size, begins):
            decoded = self._decoder.decode(carried + block).encode()
            yield decoded.removeprefix(codecs.BOM_UTF8) if at_start else decoded
            carried = b""
            at_start = False
        self._decoder.decode(b"", final=True)


def _without_lone_returns(data: bytes) -> bytes:
    """Return the text with all line ends as LF if it has a CR that no LF follows, and otherwise unchanged."""
    if b"\r" in data and _count(data, "\r") != data.count(b"\r\n"):
        return re.sub(rb"\r+\n|\r", b"\n", data)
    return data


def _last_line_end(data: bytes) -> int:
    """Return the offset just past the last line end, or 0 if there is none.

    A CR counts only if there is no LF, and not in the last two bytes, where an LF may still follow it.
    """
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -2) + 1


def _last_row_end(data: bytes) -> int:
    """Return the offset just past the last line end that lies outside quotes.

    If none of the last 1,000 line ends does, the very last is used. A stray quote, as in 5" pipe, must not keep the
    text from being cut.
    """
    last = _last_line_end(data)
    if b'"' not in data:
        return last
    end = last
    quotes = _count(data[:last], '"')
    for _ in range(1000):
        if not end:
            break
        if quotes % 2 == 0:
            return end
        previous = data.rfind(b"\n", 0, end - 1) + 1
        quotes -= data.count(b'"', previous, end)
        end = previous
    return last
