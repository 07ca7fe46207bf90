"""Converting between NumPy and Arrow through their buffers, since pyarrow's own conversions import pandas."""

import importlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, offsets


class _Compute:
    """``pyarrow.compute``, imported on first use. A clean file needs none of it, and the import is slow."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("pyarrow.compute"), name)


pc = _Compute()


def cast(column: Any, kind: Any, safe: bool = True) -> Any:
    """Return a column as another type. Unlike Arrow's own cast, it imports nothing if the type is right already."""
    if column.type == kind:
        return column
    return column.cast(kind, safe=safe)


def to_arrow(array: Array) -> Any:
    """Return a NumPy array as an Arrow column, which is a tensor column if the array has more than one axis."""
    flat = np.ascontiguousarray(array).reshape(-1)
    data = np.packbits(flat, bitorder="little") if flat.dtype == bool else flat
    values = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [None, pa.py_buffer(data)])
    if array.ndim == 1:
        return values
    lists = pa.FixedSizeListArray.from_arrays(values, math.prod(array.shape[1:]))
    return pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(values.type, array.shape[1:]), lists)


def to_lists(array: Array) -> Any:
    """Return an array as ``to_arrow`` does, but with a level of fixed-size lists for each further axis."""
    column = to_arrow(array.reshape(-1))
    for size in reversed(array.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def strings(texts: Iterable[str]) -> Any:
    """Return an Arrow array of text."""
    encoded = [text.encode() for text in texts]
    edges = offsets(np.fromiter(map(len, encoded), np.int64)).astype(np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(edges), pa.py_buffer(b"".join(encoded)))


def whole(column: Any) -> Any:
    """Return an Arrow column as one contiguous array, by combining its chunks if it has several."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return column.combine_chunks()


def to_numpy(column: Any, null: float = 0) -> Array:
    """Return an Arrow column of numbers, booleans or tensors as a NumPy array, which may be read-only.

    ``null`` is the value that takes the place of a missing number or boolean.
    """
    column = whole(column)
    if isinstance(column.type, pa.FixedShapeTensorType):
        return to_numpy(column.storage.flatten()).reshape(len(column), *column.type.shape)
    if pa.types.is_fixed_size_list(column.type):
        inner = to_numpy(column.flatten())
        return inner.reshape(len(column), column.type.list_size, *inner.shape[1:])
    validity, data = column.buffers()
    part = slice(column.offset, column.offset + len(column))
    if pa.types.is_boolean(column.type):
        values = _bits(data, part)
    else:
        kind = "f" if pa.types.is_floating(column.type) else "i"
        values = np.frombuffer(data or b"", f"{kind}{column.type.byte_width}", part.stop)[part]
    if column.null_count:
        return np.where(_bits(validity, part), values, values.dtype.type(null))
    return values


def _bits(buffer: Any, part: slice) -> Array:
    """Return a slice of an Arrow bitmap as booleans."""
    return np.unpackbits(np.frombuffer(buffer or b"", np.uint8), bitorder="little")[part].view(bool)
