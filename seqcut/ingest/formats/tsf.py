"""The ``.tsf`` files of the Monash archive: a header of attributes, then a line for each series."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, ramps
from seqcut.arrow import pc, strings, to_arrow, to_numpy
from seqcut.ingest.formats.csv.text import TextChunk
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import quote
from seqcut.time import dates
from seqcut.time.step import Step

_STEPS = {"minutely": "min", "half_hourly": "30min", "secondly": "s"}

_MOST_CELLS, _MOST_CELLS_PER_VALUE = 5_000_000, 20
_HINT = (
    "a .tsf file lists each @attribute, then @data, then a line for each series: its attributes and values, parted by :"
)


def as_table(chunks: Iterable[TextChunk], name: str) -> tuple[Any, Array]:
    """Return a long table whose values are still text, and for each line of the file the rows up to its end."""
    header, data = header_and_data(chunks)
    kinds = {words[1]: words[2].lower() for words in header if len(words) == 3 and words[0].lower() == "@attribute"}
    if not kinds or not data:
        raise SeqcutError(f"{name} has no attributes, or no series below @data", _HINT)
    numbers, fields = list(data), pc.split_pattern(strings(data.values()), ":")
    if (wrong := to_numpy(pc.list_value_length(fields)) != len(kinds) + 1).any():
        where = f"{name}, line {numbers[wrong.argmax()]:,}"
        raise SeqcutError(f"{where} does not have {len(kinds)} attributes and the values", _HINT)
    *attributes, values = (pc.list_element(fields, place) for place in range(len(kinds) + 1))
    values = pc.split_pattern(values, ",")
    counts = to_numpy(pc.list_value_length(values))
    series, columns = np.arange(len(counts)).repeat(counts), {}
    for (attribute, kind), cells in zip(kinds.items(), attributes, strict=True):
        if kind != "date":
            columns[attribute] = pa.DictionaryArray.from_arrays(to_arrow(series.astype(np.int32)), cells)
        elif (frequency := setting(header, "@frequency")) and "time" not in columns:
            time = _step(frequency, name).advance(_starts(cells, numbers, name)[series], ramps(counts))
            columns["time"] = to_arrow(time).view(pa.timestamp("us"))
    return pa.table(columns | {"value": values.flatten()}), rows_by_line(numbers, counts)


def header_and_data(chunks: Iterable[TextChunk]) -> tuple[list[list[str]], dict[int, str]]:
    """Return the words of each line up to ``@data``, and the lines after it by their numbers."""
    lines = [line.strip() for line in b"".join(chunk.data for chunk in chunks).decode().split("\n")]
    begins = next((number for number, line in enumerate(lines, 1) if line.lower() == "@data"), 0)
    data = {number: line for number, line in enumerate(lines[begins:], begins + 1) if line[:1] not in ("", "#")}
    return [line.split() for line in lines[:begins]], data


def setting(header: list[list[str]], name: str) -> str:
    """Return the word that follows ``name`` in the header, in lower case, or an empty string."""
    return next((words[1].lower() for words in header if len(words) > 1 and words[0].lower() == name), "")


def rows_by_line(numbers: list[int], counts: Array) -> Array:
    """Return, for each line of a file, the rows up to its end. The lines of these ``numbers`` give ``counts`` rows."""
    rows = np.zeros(numbers[-1] + 1, np.int64)
    rows[numbers] = counts
    return np.cumsum(rows)


def _starts(cells: Any, numbers: list[int], name: str) -> Array:
    start, bad = dates.parse(cells, dates.YEAR_FIRST)
    if bad.any():
        message = f"{name}, line {numbers[bad.argmax()]:,}: {quote(cells[bad.argmax()].as_py())} is not a date"
        raise SeqcutError(message, "write it as 2020-01-31 00-00-00")
    return start["time"]


def _step(frequency: str, name: str) -> Step:
    try:
        return Step.parse(_STEPS.get(frequency, frequency.replace("_", " ")), "")
    except UsageError:
        hint = "write one such as 10_minutes, hourly, daily, weekly, monthly, quarterly or yearly"
        raise SeqcutError(f"{name} has the @frequency {quote(frequency)}, which is not known", hint) from None


def refuse_sparse(name: str, cells: int, given: int, hint: str) -> None:
    """Refuse a file whose few ``given`` values would make a huge table of so many ``cells``."""
    if cells > max(_MOST_CELLS, _MOST_CELLS_PER_VALUE * given):
        message = f"{name} would make a table of {cells:,} cells from {given:,} values"
        raise SeqcutError(f"{message}, over the limit of {_MOST_CELLS_PER_VALUE} cells for each", hint)
