"""Unpacking xz, bz2 and zstd files, which may hold several streams one after the other.

If Python's readers of xz and bz2 cannot unpack the bytes after the first stream, they treat that as the end of the
file, and so lose the later rows silently.
"""

import bz2
import io
import lzma
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "xz": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
}
_PIECE_BYTES = 1 << 16


def unpacked(packed: BinaryIO, kind: str) -> BinaryIO:
    """Return the content of all streams as a file. Reading it raises an error at a damaged or partial stream."""
    if kind == "zstd":
        return _unpacked_zstd(packed)
    return io.BufferedReader(_Unpacked(packed, kind))


def _unpacked_zstd(packed: BinaryIO) -> Any:
    """Return the content of a zstd file. By default the library would refuse the long windows of ``zstd --long``."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    window = zstd.DecompressionParameter.window_log_max
    _, longest = window.bounds()
    return zstd.ZstdFile(packed, options={window: longest})


def _pieces(packed: BinaryIO, kind: str) -> Iterator[bytes]:
    """Yield the content of each stream in pieces of a bounded size, however high the compression ratio is."""
    pending = b""
    while pending := pending or packed.read(_PIECE_BYTES):
        pending = pending.lstrip(b"\0")  # Zeros may pad the streams.
        if not pending:
            continue
        stream = _DECOMPRESSORS[kind]()
        while not stream.eof:
            if stream.needs_input and not pending:
                pending = packed.read(_PIECE_BYTES)
                if not pending:
                    raise ValueError("it ends in the middle of a stream")
            try:
                piece = stream.decompress(pending, _PIECE_BYTES)
            except (OSError, lzma.LZMAError) as error:
                raise ValueError(str(error)) from error
            pending = b""
            if piece:
                yield piece
        pending = stream.unused_data


class _Unpacked(io.RawIOBase):
    """The unpacked content as a file that can be rewound to its start, but cannot seek anywhere else."""

    def __init__(self, packed: BinaryIO, kind: str) -> None:
        self._packed = packed
        self._kind = kind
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
        self._pieces = _pieces(self._packed, self._kind)
        self._piece = b""
        self._position = 0
        return 0

    def readinto(self, buffer: Any) -> int:
        self._piece = self._piece or next(self._pieces, b"")
        size = min(len(buffer), len(self._piece))
        buffer[:size] = self._piece[:size]
        self._piece = self._piece[size:]
        self._position += size
        return size
