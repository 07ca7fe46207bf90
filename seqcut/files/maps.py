"""Mapping local files into memory, however many of them a process needs."""

import io
import mmap
import os
from typing import IO, Any
from weakref import WeakSet

Buffer = bytes | memoryview | mmap.mmap

# Each of Python's maps holds a file descriptor, of which macOS allows a process 256. Arrow's maps hold none, but a
# loader of one dataset starts sooner without importing Arrow. So only the first few maps are Python's.
_MOST_PYTHON_MAPS = 32
_python_maps: WeakSet[mmap.mmap] = WeakSet()


def memory_map(file: IO[bytes]) -> Buffer:
    """Return a read-only memory map of an open local file. The map stays valid after the file is closed."""
    if not os.fstat(file.fileno()).st_size:
        return b""
    if len(_python_maps) < _MOST_PYTHON_MAPS:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _python_maps.add(mapped)
        return mapped
    import pyarrow as pa

    with pa.memory_map(os.fsencode(file.name)) as opened:
        return memoryview(opened.read_buffer())


def as_file(data: Buffer) -> Any:
    """Return a file that reads from ``data`` without copying all of it."""
    if isinstance(data, mmap.mmap):
        return data
    if isinstance(data, bytes):
        return io.BytesIO(data)
    import pyarrow as pa

    return pa.BufferReader(data)
