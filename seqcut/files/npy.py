"""NumPy's ``.npy`` layout, written in pieces and read without a copy."""

import io
import math
import os
import threading
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from seqcut.arrays import Array

# NumPy reads a header with ``ast``, which fails in Python 3.11 if two threads are in it at once.
# Each process has its own lock, since a fork may inherit one that is held.
_header_locks: dict[int, threading.Lock] = {}


@lru_cache(maxsize=64)
def header(shape: tuple[int, ...], dtype: "np.dtype[Any]") -> bytes:
    """Return the ``.npy`` header for an array of this shape and type. Its length is a multiple of 64 bytes."""
    text = io.BytesIO()
    fields = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": tuple(map(int, shape))}
    npy_format.write_array_header_1_0(text, fields)
    return text.getvalue()


def raw(array: Array) -> Array:
    """Return an array's bytes, in C order."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


@lru_cache(maxsize=64)
def described(start: bytes) -> tuple[tuple[int, ...], bool, "np.dtype[Any]", int]:
    """Parse a ``.npy`` header. Return the shape, whether the order is Fortran's, the type, and the values' offset."""
    file = io.BytesIO(start)
    npy_format.read_magic(file)
    with _header_locks.setdefault(os.getpid(), threading.Lock()):
        return *npy_format.read_array_header_1_0(file), file.tell()


def view(data: Any) -> Array:
    """Return a read-only array over the bytes of a ``.npy`` file. Object arrays, which need pickle, are refused."""
    header_bytes = 10 + int.from_bytes(data[8:10], "little")
    shape, fortran_order, dtype, offset = described(bytes(data[:header_bytes]))
    flat = np.frombuffer(data, dtype, math.prod(shape), offset)
    return flat.reshape(shape, order="F" if fortran_order else "C")
