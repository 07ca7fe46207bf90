"""NPZ shards.

``zipfile`` cannot write these quickly: its CRC is several times slower than zlib-ng's. Writing the few
records here also fixes every byte of them, and aligns each array to 64 bytes so that it can be mapped.
"""

import io
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from zlib_ng.zlib_ng import crc32, crc32_combine

from seqcut.core.arrays import Array, Arrays, spans
from seqcut.core.gather import Picked
from seqcut.store import npy
from seqcut.store.files import Sink
from seqcut.store.folder import Buffer

_PIECE = 1 << 19
_ZIP64, _UNIX, _SIZES_FOLLOW, _JANUARY_1980, _SEE_ZIP64, _PADDING = 45, 3 << 8, 8, 33, 0xFFFFFFFF, 0xD935


def write(sink: Sink, arrays: Mapping[str, Array | Picked], compress: bool) -> None:
    directory = b"".join(_member(sink, f"{name}.npy".encode(), array, compress) for name, array in arrays.items())
    start, count = sink.tell(), len(arrays)
    end = struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, _ZIP64, _ZIP64, 0, 0, count, count, len(directory), start)
    end += struct.pack("<4sLQL", b"PK\6\7", 0, start + len(directory), 1)
    end += struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, count, count, len(directory), min(start, _SEE_ZIP64), 0)
    sink.write(directory + end)


def _pieces(array: Array | Picked) -> Iterator[Any]:
    first = array[:1]
    yield npy.header((len(array), *first.shape[1:]), first.dtype)
    for part in spans(len(array), max(1, _PIECE // first.nbytes)):
        yield npy.raw(array[part])


def _store(sink: Sink, pieces: Iterator[Any]) -> tuple[int, int]:
    """Write the pieces, and return their CRC and size."""
    before, size = sink.crc, sum(map(sink.write, pieces))
    # CRCs are linear, so the sink's own, less the part that earlier bytes contribute, spares a second pass.
    return sink.crc ^ crc32_combine(before, 0, size), size


def _deflate(sink: Sink, pieces: Iterator[Any]) -> tuple[int, int]:
    deflate, crc, size = zlib.compressobj(1, wbits=-15), 0, 0
    for piece in pieces:
        crc, size = crc32(piece, crc), size + len(piece)
        sink.write(deflate.compress(piece))
    sink.write(deflate.flush())
    return crc, size


def _member(sink: Sink, name: bytes, array: Array | Picked, compress: bool) -> bytes:
    """Write one array, and return its record for the zip directory."""
    at = sink.tell()
    common = struct.pack("<5H", _ZIP64, _SIZES_FOLLOW, zipfile.ZIP_DEFLATED * compress, 0, _JANUARY_1980)
    padding = -(at + 54 + len(name)) % 64
    extra = struct.pack("<2H2Q2H", 1, 16, 0, 0, _PADDING, padding) + bytes(padding)
    sink.write(b"PK\3\4" + common + struct.pack("<3L2H", 0, _SEE_ZIP64, _SEE_ZIP64, len(name), len(extra)))
    sink.write(name + extra)

    data_start = sink.tell()
    crc, size = (_deflate if compress else _store)(sink, _pieces(array))
    stored = sink.tell() - data_start
    sink.write(struct.pack("<4sL2Q", b"PK\7\x08", crc, stored, size))

    record = b"PK\1\2" + struct.pack("<H", _UNIX | _ZIP64) + common
    record += struct.pack("<3L5H2L", crc, _SEE_ZIP64, _SEE_ZIP64, len(name), 28, 0, 0, 0, 0o100644 << 16, _SEE_ZIP64)
    return record + name + struct.pack("<2H3Q", 1, 24, size, stored, at)


def read(data: Buffer) -> Arrays:
    """Read-only arrays; those that are not compressed are views of ``data``."""
    file: Any = data if isinstance(data, mmap.mmap) else io.BytesIO(data)
    arrays = {}
    for member in zipfile.ZipFile(file).infolist():
        # The local header's extra field differs from the directory's.
        start = member.header_offset + 30 + sum(struct.unpack_from("<2H", data, member.header_offset + 26))
        stored = memoryview(data)[start : start + member.compress_size]
        content = zlib.decompress(stored, -15, member.file_size) if member.compress_type else stored
        arrays[member.filename.removesuffix(".npy")] = npy.view(content)
    return arrays
