"""Converting the cells of one column of one chunk to numbers or codes."""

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
    """The result of converting a column. ``values`` and ``bad`` have an entry for each cell."""

    values: Array  # numbers, or codes
    bad: Array | None = None  # true where a cell could not be converted; may be None if all could
    words: Any = None  # the text of each code


def convert_column(cells: Any, convert: Callable[[Any], ConvertedColumn]) -> ConvertedColumn:
    """Apply ``convert`` to a column. For a ``Repeated`` column, convert each stored cell once and expand the result."""
    if not isinstance(cells, Repeated):
        return convert(cells)
    values, bad, words = convert(cells.cells)
    bad_rows = bad.take(cells.picks) if bad is not None and bad.any() else None
    return ConvertedColumn(values.take(cells.picks), bad_rows, words)


def as_numbers(cells: Any, style: Style, markers: Sequence[str], sentinels: Sequence[float]) -> ConvertedColumn:
    """Return the cells as float64, with NaN for those that are missing or infinite.

    ``markers`` are the texts that stand for a missing value, and ``sentinels`` are the numbers that do.
    """
    bad = None
    if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
        return ConvertedColumn(np.full(len(cells), np.nan), np.ones(len(cells), bool))
    if pa.types.is_string(cells.type):
        values, bad = numbers.convert(numbers.without_missing(cells, markers), style)
    else:
        values = to_numpy(cast(cells, pa.float64(), safe=False), np.nan)
    if sentinels and pa.types.is_float32(cells.type):  # Such a column holds only the nearest number to a sentinel.
        sentinels = to_numpy(cast(to_arrow(np.array(sentinels)), pa.float32(), safe=False), np.nan).tolist()
    if sentinels:
        missing = np.isinf(values) | np.isin(values, sentinels)
    else:
        missing = np.isinf(values)
    return ConvertedColumn(np.where(missing, np.nan, values) if missing.any() else values, bad)


def as_integers(cells: Any, style: Style, markers: Sequence[str], sentinels: Sequence[float]) -> ConvertedColumn:
    """Return integers as float codes, with the digits of each integer in ``words`` and NaN for missing cells.

    Codes keep the integers exact: stored as floats, those past 2**53 would be rounded.
    """
    coded = cells.dictionary_encode()
    values, bad, _ = as_numbers(coded.dictionary, style, markers, sentinels)
    large = np.abs(values) >= 2**53
    if bad is None:
        bad = np.nan_to_num(values) % 1 != 0
    else:
        bad = bad.copy()
    words = np.where(large, 0, np.nan_to_num(values)).astype(np.int64).astype(str).astype(object)
    if large.any():
        written = as_text(coded.dictionary).filter(to_arrow(large)).to_pylist()
    else:
        written = []
    words[large] = [_exact_digits(value, text) for value, text in zip(values[large], written, strict=True)]
    bad[large] |= np.array([not -(2**63) <= int(word) < 2**63 for word in words[large]], bool)
    codes = to_numpy(coded.indices, -1)
    known = np.append(~np.isnan(values), False)[codes]
    return ConvertedColumn(np.where(known, codes, np.nan), np.append(bad, False)[codes], strings(words))


def _exact_digits(value: float, text: str) -> str:
    """Return a large integer with all the digits that its text has, which the float ``value`` may have rounded.

    The text may have thousands marks and a fraction of zeros. One with an exponent has no more digits than the float.
    """
    rounded = str(int(np.clip(value, -1e19, 1e19)))
    digits = re.sub(r"\D", "", text).lstrip("0")
    for length in (len(rounded.lstrip("-")), len(rounded.lstrip("-")) - 1):  # Rounding may have added a digit.
        exact = int(np.sign(value)) * int(digits[:length] or 0)
        if float(exact) == value and "e" not in text.lower():
            return str(exact)
    return rounded


def as_categories(cells: Any, blanks: Sequence[str]) -> ConvertedColumn:
    """Return text cells as float codes, with NaN for the cells that are among ``blanks``."""
    coded = numbers.without_missing(as_text(cells), blanks).dictionary_encode()
    return ConvertedColumn(to_numpy(coded.indices.cast(pa.float64()), np.nan), None, coded.dictionary)


def as_keys(cells: Any) -> ConvertedColumn:
    """Return the cells as integer codes. A blank cell gets a code too, and is marked in ``bad``."""
    if not pa.types.is_string(cells.type) and pa.types.is_primitive(cells.type) and not cells.null_count:
        coded = cells.dictionary_encode()  # Only the distinct values need to be converted to text.
        return ConvertedColumn(to_numpy(coded.indices), None, as_text(coded.dictionary))
    cells = as_text(cells)
    if cells.null_count:
        cells = pc.fill_null(cells, strings([""])[0])
    coded = cells.dictionary_encode()
    codes = to_numpy(coded.indices)
    words = pc.utf8_trim_whitespace(coded.dictionary)
    blank = to_numpy(pc.binary_length(words)) == 0
    return ConvertedColumn(codes, blank[codes] if blank.any() else None, words)
