"""The ``.tsf`` files of the Monash archive: a header of attributes, then a line for each series.

The readers of ``.ts`` files and of JSON Lines share some of the functions here.
"""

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

_ALWAYS_ALLOWED_CELLS = 5_000_000
_MAX_CELLS_PER_VALUE = 20
_HINT = (
    "a .tsf file lists each @attribute, then @data, then a line for each series: its attributes and values, parted by :"
)


def as_table(chunks: Iterable[TextChunk], name: str) -> tuple[Any, Array]:
    """Return a ``.tsf`` file as a long table whose values are still text, and the file's ``rows_by_line``.

    The first date attribute and the @frequency make the time column. ``name`` names the file in messages.
    """
    header, data = header_and_data(chunks)
    attribute_types = {
        words[1]: words[2].lower() for words in header if len(words) == 3 and words[0].lower() == "@attribute"
    }
    if not attribute_types or not data:
        raise SeqcutError(f"{name} has no attributes, or no series below @data", _HINT)
    line_numbers = list(data)
    fields = pc.split_pattern(strings(data.values()), ":")
    wrong = to_numpy(pc.list_value_length(fields)) != len(attribute_types) + 1
    if wrong.any():
        where = f"{name}, line {line_numbers[wrong.argmax()]:,}"
        raise SeqcutError(f"{where} does not have {len(attribute_types)} attributes and the values", _HINT)
    *attributes, values = (pc.list_element(fields, place) for place in range(len(attribute_types) + 1))
    values = pc.split_pattern(values, ",")
    counts = to_numpy(pc.list_value_length(values))
    series = np.arange(len(counts)).repeat(counts)
    columns = {}
    frequency = setting(header, "@frequency")
    for (attribute, attribute_type), cells in zip(attribute_types.items(), attributes, strict=True):
        if attribute_type != "date":
            columns[attribute] = pa.DictionaryArray.from_arrays(to_arrow(series.astype(np.int32)), cells)
        elif frequency and "time" not in columns:
            step = _parse_frequency(frequency, name)
            starts = _start_times(cells, line_numbers, name)
            time = step.advance(starts[series], ramps(counts))
            columns["time"] = to_arrow(time).view(pa.timestamp("us"))
    return pa.table(columns | {"value": values.flatten()}), rows_by_line(line_numbers, counts)


def header_and_data(chunks: Iterable[TextChunk]) -> tuple[list[list[str]], dict[int, str]]:
    """Return the words of each line up to ``@data``, and the later lines by line number.

    Blank lines and comments below ``@data`` are left out.
    """
    lines = [line.strip() for line in b"".join(chunk.data for chunk in chunks).decode().split("\n")]
    header_lines = next((number for number, line in enumerate(lines, 1) if line.lower() == "@data"), 0)
    data = {
        number: line for number, line in enumerate(lines[header_lines:], header_lines + 1) if line[:1] not in ("", "#")
    }
    return [line.split() for line in lines[:header_lines]], data


def setting(header: list[list[str]], name: str) -> str:
    """Return the word that follows ``name`` in the header, in lower case, or an empty string."""
    return next((words[1].lower() for words in header if len(words) > 1 and words[0].lower() == name), "")


def rows_by_line(line_numbers: list[int] | Array, counts: Array) -> Array:
    """Return an array that holds, at each line number of a file, how many rows the lines up to that one make.

    The line ``line_numbers[i]`` makes ``counts[i]`` rows. Messages use the array to find the line of a row.
    """
    rows = np.zeros(line_numbers[-1] + 1, np.int64)
    rows[line_numbers] = counts
    return np.cumsum(rows)


def _start_times(cells: Any, line_numbers: list[int], name: str) -> Array:
    """Return the start time of each series, parsed from the ``cells`` of a date attribute."""
    start, bad = dates.parse(cells, dates.YEAR_FIRST)
    if bad.any():
        message = f"{name}, line {line_numbers[bad.argmax()]:,}: {quote(cells[bad.argmax()].as_py())} is not a date"
        raise SeqcutError(message, "write it as 2020-01-31 00-00-00")
    return start["time"]


def _parse_frequency(frequency: str, name: str) -> Step:
    """Return the time step that a @frequency such as ``10_minutes`` stands for."""
    try:
        return Step.parse(_STEPS.get(frequency, frequency.replace("_", " ")), "")
    except UsageError:
        hint = "write one such as 10_minutes, hourly, daily, weekly, monthly, quarterly or yearly"
        raise SeqcutError(f"{name} has the @frequency {quote(frequency)}, which is not known", hint) from None


def refuse_sparse(name: str, cells: int, given: int, hint: str) -> None:
    """Refuse a file whose table would be huge and almost empty.

    ``cells`` counts the cells that the table would have, and ``given`` counts the values that the file holds.
    """
    if cells > max(_ALWAYS_ALLOWED_CELLS, _MAX_CELLS_PER_VALUE * given):
        message = f"{name} would make a table of {cells:,} cells from {given:,} values"
        raise SeqcutError(f"{message}, over the limit of {_MAX_CELLS_PER_VALUE} cells for each", hint)
