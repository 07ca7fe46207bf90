"""NPZ shards. Every field of the zip is fixed, and each array is aligned to 64 bytes so that it can be mapped."""

import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from seqcut.arrays import Array, Arrays, spans
from seqcut.files import npy
from seqcut.files.maps import Buffer, as_file
from seqcut.store.files import Sink
from seqcut.windows.views import Picked

_PIECE_BYTES = 1 << 19  # how many bytes of an array are cut and written at a time
_UNIX = 3  # the zip format's code for the system that made a file
_PADDING_FIELD = 0xD935  # the id of the extra field that holds the padding
_HEADER_BYTES = 54  # a member's header without its name, but with the zip64 field and the head of the padding field


def write(sink: Sink, arrays: Mapping[str, Array | Picked], compress: bool) -> None:
    """Write a shard with a member for each array, cutting a piece at a time."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(sink, "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            # Only a member that is opened by name takes the archive's level of compression.
            member = f"{name}.npy" if compress else _aligned(f"{name}.npy", sink.tell())
            with archive.open(member, "w", force_zip64=True) as file:
                for piece in _pieces(array):
                    file.write(piece)
        for written in archive.infolist():
            written.create_system, written.external_attr = _UNIX, 0o100644 << 16


def _aligned(name: str, position: int) -> zipfile.ZipInfo:
    """Return the header of a member that is written at ``position``, padded so that its data is aligned."""
    member = zipfile.ZipInfo(name)
    padding = -(position + _HEADER_BYTES + len(name)) % 64
    member.extra = struct.pack("<2H", _PADDING_FIELD, padding) + bytes(padding)
    return member


def _pieces(array: Array | Picked) -> Iterator[Any]:
    """Yield the bytes of an array's ``.npy`` file: the header, and then the data a piece at a time."""
    first = array[:1]
    yield npy.header((len(array), *first.shape[1:]), first.dtype)
    for part in spans(len(array), max(1, _PIECE_BYTES // first.nbytes)):
        yield npy.raw(array[part])


def read(data: Buffer) -> Arrays:
    """Return a shard's arrays, read-only. Arrays that are not compressed are views of ``data``."""
    arrays = {}
    for member in zipfile.ZipFile(as_file(data)).infolist():
        # The local header's extra field differs from the directory's.
        start = member.header_offset + 30 + sum(struct.unpack_from("<2H", data, member.header_offset + 26))
        stored = memoryview(data)[start : start + member.compress_size]
        content = zlib.decompress(stored, -15, member.file_size) if member.compress_type else stored
        arrays[member.filename.removesuffix(".npy")] = npy.view(content)
    return arrays
