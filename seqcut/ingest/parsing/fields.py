"""One column of one chunk, from cells to numbers or codes."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import cast, pc, strings, to_arrow, to_numpy
from seqcut.ingest.formats.csv.records import Repeated
from seqcut.ingest.parsing import numbers
from seqcut.ingest.parsing.layout import as_text
from seqcut.ingest.parsing.numbers import Style


class Field(NamedTuple):
    """A column to convert."""

    position: int
    name: str
    style: Style | None = None  # None for text


class ConvertedColumn(NamedTuple):
    """Each field but ``words`` has an entry for each cell."""

    values: Array  # numbers, or codes
    bad: Array | None = None
    words: Any = None  # what the codes stand for


def once_each(cells: Any, convert: Callable[[Any], ConvertedColumn]) -> ConvertedColumn:
    """Convert a column; if its cells are repeats of a few, just those."""
    if not isinstance(cells, Repeated):
        return convert(cells)
    values, bad, words = convert(cells.cells)
    return ConvertedColumn(
        values.take(cells.picks), bad.take(cells.picks) if bad is not None and bad.any() else None, words
    )


def as_numbers(cells: Any, style: Style, markers: Sequence[str], sentinels: Sequence[float]) -> ConvertedColumn:
    """float64, with NaN for what is missing or infinite."""
    bad = None
    if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        return ConvertedColumn(np.full(len(cells), np.nan), np.ones(len(cells), bool))
    if pa.types.is_string(cells.type):
        values, bad = numbers.convert(numbers.without_missing(cells, markers), style)
    else:
        values = to_numpy(cast(cells, pa.float64(), safe=False), np.nan)
    if sentinels:
        missing = np.isinf(values) | np.isin(values, sentinels)
    else:
        missing = np.isinf(values)
    return ConvertedColumn(np.where(missing, np.nan, values) if missing.any() else values, bad)


def as_integers(cells: Any, style: Style, markers: Sequence[str], sentinels: Sequence[float]) -> ConvertedColumn:
    """Float codes. As floats themselves, integers past 2**53 would be rounded."""
    coded = cells.dictionary_encode()
    values, bad, _ = as_numbers(coded.dictionary, style, markers, sentinels)
    large, bad = np.abs(values) >= 2**53, np.nan_to_num(values) % 1 != 0 if bad is None else bad.copy()
    words = np.where(large, 0, np.nan_to_num(values)).astype(np.int64).astype(str).astype(object)
    if large.any():
        written = as_text(coded.dictionary).filter(to_arrow(large)).to_pylist()
    else:
        written = []
    words[large] = [("-" if v < 0 else "") + re.sub(r"\D", "", w) for v, w in zip(values[large], written, strict=True)]
    bad[large] |= np.array([not -(2**63) <= int(word) < 2**63 for word in words[large]], bool)
    codes = to_numpy(coded.indices, -1)
    known = np.append(~np.isnan(values), False)[codes]
    return ConvertedColumn(np.where(known, codes, np.nan), np.append(bad, False)[codes], strings(words))


def as_categories(cells: Any, blanks: Sequence[str]) -> ConvertedColumn:
    """Float codes, with NaN for blanks."""
    coded = numbers.without_missing(as_text(cells), blanks).dictionary_encode()
    return ConvertedColumn(to_numpy(coded.indices.cast(pa.float64()), np.nan), None, coded.dictionary)


def as_keys(cells: Any) -> ConvertedColumn:
    """Return the cells as integer codes. A blank is a word too, and counts as ``bad``."""
    if not pa.types.is_string(cells.type) and pa.types.is_primitive(cells.type) and not cells.null_count:
        coded = cells.dictionary_encode()  # Only the distinct values need to be written out.
        return ConvertedColumn(to_numpy(coded.indices), None, as_text(coded.dictionary))
    cells = as_text(cells)
    coded = (pc.fill_null(cells, strings([""])[0]) if cells.null_count else cells).dictionary_encode()
    codes, words = to_numpy(coded.indices), pc.utf8_trim_whitespace(coded.dictionary)
    blank = to_numpy(pc.binary_length(words)) == 0
    return ConvertedColumn(codes, blank[codes] if blank.any() else None, words)
