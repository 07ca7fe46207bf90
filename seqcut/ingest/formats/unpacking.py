"""Unpacking xz and bz2 files, which may hold several streams one after the other.

Python's own readers take whatever they cannot unpack after the first stream for the end of the file, and so lose the
later rows in silence.
"""

import bz2
import io
import lzma
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
}
_PIECE_BYTES = 1 << 16


def unpacked(packed: BinaryIO, kind: str) -> BinaryIO:
    """Return the content of all streams as a file. Reading it raises ``ValueError`` at bytes that are no stream."""
    return io.BufferedReader(_Unpacked(packed, kind))


def _pieces(packed: BinaryIO, kind: str) -> Iterator[bytes]:
    """Yield the content of each stream in small pieces, however well it was packed."""
    waiting = b""
    while waiting := waiting or packed.read(_PIECE_BYTES):
        waiting = waiting.lstrip(b"\0")  # Zeros may pad the streams.
        if not waiting:
            continue
        stream = _DECOMPRESSORS[kind]()
        while not stream.eof:
            if stream.needs_input and not (waiting := waiting or packed.read(_PIECE_BYTES)):
                raise ValueError("it ends in the middle of a stream")
            try:
                piece = stream.decompress(waiting, _PIECE_BYTES)
            except (OSError, lzma.LZMAError) as error:
                raise ValueError(str(error)) from error
            waiting = b""
            if piece:
                yield piece
        waiting = stream.unused_data


class _Unpacked(io.RawIOBase):
    """The content as a file that is read from its start, as often as needed."""

    def __init__(self, packed: BinaryIO, kind: str) -> None:
        self._packed, self._kind = packed, kind
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (offset, whence) != (0, io.SEEK_SET):
            raise io.UnsupportedOperation("a packed file can be read only from its start")
        self._packed.seek(0)
        self._pieces, self._piece, self._position = _pieces(self._packed, self._kind), b"", 0
        return 0

    def readinto(self, buffer: Any) -> int:
        self._piece = self._piece or next(self._pieces, b"")
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        self._position += size
        return size
