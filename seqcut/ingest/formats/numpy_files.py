"""``.npy`` and ``.npz`` files, as (time), (time, column) or (time, series, column). Nothing is ever unpickled."""

import math
import zipfile
import zlib
from contextlib import ExitStack
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy_format

from seqcut.arrays import Array
from seqcut.arrow import to_arrow
from seqcut.ingest.formats.sources import Source
from seqcut.ingest.parsing.layout import MAX_COLUMNS
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import listing, quote, size_text, suggestion

MAX_UNPACKED_BYTES = 1 << 29  # The array is held in memory.
SERIES = "series"

_MAX_HEADER_BYTES = 1 << 20


def read_array(source: Source, key: str | None) -> Array:
    """Return the array of a ``.npy`` file, or the one that ``key`` chooses from a ``.npz`` file."""
    try:
        with ExitStack() as stack:
            if source.kind != "zip":
                return _read_npy(stack.enter_context(source.opened()), source)
            archive = zipfile.ZipFile(stack.enter_context(source.raw()))
            return _read_npy(stack.enter_context(archive.open(_choose_member(archive, source.name, key))), source)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SeqcutError(f"{source.name} is a truncated or damaged NumPy file: {error}", "save it again") from None


def _choose_member(archive: zipfile.ZipFile, name: str, key: str | None) -> str:
    """Return the file name of the array ``key`` in a ``.npz`` archive, or of its only array if ``key`` is None."""
    keys = [member.removesuffix(".npy") for member in archive.namelist()]
    if key is None and len(keys) > 1:
        raise SeqcutError(f"{name} holds several arrays: {listing(keys)}", use("choose one, as in", key=keys[0]))
    if key is not None and key not in keys:
        raise SeqcutError(f"{name} has no array {quote(key)}", f"{suggestion(key, keys)}it has {listing(keys)}")
    return f"{key or keys[0]}.npy"


def _read_npy(file: IO[bytes], source: Source) -> Array:
    """Return the array in an open ``.npy`` file. Pickled objects and oversized arrays are refused before loading."""
    is_format_1 = npy_format.read_magic(file) == (1, 0)
    read_header = npy_format.read_array_header_1_0 if is_format_1 else npy_format.read_array_header_2_0
    shape, _, dtype = read_header(file, max_header_size=_MAX_HEADER_BYTES)
    if dtype.hasobject:
        message = f"{source.name} holds pickled Python objects, which seqcut never loads"
        raise SeqcutError(message, "save an array of numbers, as np.save(PATH, array.astype(float)) does")
    size = math.prod(shape) * dtype.itemsize
    if size > max(MAX_UNPACKED_BYTES, source.size):
        message = f"{source.name} unpacks to {size_text(size)}, over the limit of {size_text(MAX_UNPACKED_BYTES)}"
        raise SeqcutError(message, "save it uncompressed with np.save, or as Parquet")
    file.seek(0)
    return npy_format.read_array(file, allow_pickle=False, max_header_size=_MAX_HEADER_BYTES)


def as_table(array: Array, name: str) -> tuple[Any, Array | None]:
    """Return the array as a long table, and the series of each row, which is None unless the array has three axes."""
    if array.dtype.names and array.ndim == 1:
        fields = {
            field: pa.array(_in_arrow_dtype(array[field], f"{name}: {quote(field)}")) for field in array.dtype.names
        }
        return pa.table(fields), None
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3 or not array.size:
        raise SeqcutError(
            f"{name} holds {array.dtype} of shape {array.shape}",
            "give numbers of shape (time, column) or (time, series, column)",
        )
    if array.shape[-1] > MAX_COLUMNS and array.ndim > 1:
        message = f"{name} has {array.shape[-1]:,} columns, over the limit of {MAX_COLUMNS:,}"
        raise SeqcutError(message, "save it with time as its first axis")
    if array.ndim == 3:
        series = np.arange(array.shape[1]).repeat(len(array))
    else:
        series = None
    by_column = array.T if array.ndim > 1 else array[None]
    columns = {
        f"c{number}": to_arrow(_in_arrow_dtype(cells.reshape(-1), name)) for number, cells in enumerate(by_column)
    }
    return pa.table(columns), series


def _in_arrow_dtype(array: Array, name: str) -> Array:
    """Return an array in a type that Arrow can compute with."""
    kind = array.dtype.kind
    if kind not in "fiubMSU" or array.ndim > 1:
        raise SeqcutError(
            f"{name} holds {array.dtype} of shape {array.shape}", "give each field one number, date or word"
        )
    if kind == "u" and array.max(initial=0) >= 2**63:
        raise SeqcutError(f"{name} holds whole numbers from 2^63 on", "save readings as float64, and ids as text")
    if kind == "f" and array.itemsize != 4:
        return array.astype(np.float64, copy=False)
    wanted: Any = {"b": np.int64, "u": np.int64, "M": "datetime64[us]"}.get(kind, array.dtype.newbyteorder("="))
    return array.astype(wanted, copy=False)
