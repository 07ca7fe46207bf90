"""The ``.tsf`` files of the Monash archive: a header of attributes, then a line for each series."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array, ramps
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.step import Step
from seqcut.core.wording import quote
from seqcut.prepare.read.text import TextChunk
from seqcut.prepare.spelling import dates
from seqcut.store.arrow import pc, strings, to_arrow, to_numpy

_STEPS = {"minutely": "min", "half_hourly": "30min", "secondly": "s"}
_HINT = (
    "a .tsf file lists each @attribute, then @data, then a line for each series: its attributes and values, parted by :"
)


def as_table(chunks: Iterable[TextChunk], name: str) -> tuple[Any, Array]:
    """A long table whose values are still text, and for each line of the file the rows up to its end."""
    lines = b"".join(chunk.data for chunk in chunks).decode().split("\n")
    begins = next((number for number, line in enumerate(lines, 1) if line.strip().lower() == "@data"), 0)
    header = [line.split() for line in lines[:begins]]
    kinds = {words[1]: words[2].lower() for words in header if len(words) == 3 and words[0].lower() == "@attribute"}
    numbers = [n for n, line in enumerate(lines[begins:], begins + 1) if line.strip() and not line.startswith("#")]
    if not kinds or not numbers:
        raise SeqcutError(f"{name} has no attributes, or no series below @data", _HINT)
    fields = pc.split_pattern(strings(lines[number - 1].strip() for number in numbers), ":")
    if (wrong := to_numpy(pc.list_value_length(fields)) != len(kinds) + 1).any():
        raise SeqcutError(
            f"{name}, line {numbers[wrong.argmax()]:,} does not have {len(kinds)} attributes and the values", _HINT
        )

    *attributes, values = (pc.list_element(fields, place) for place in range(len(kinds) + 1))
    values = pc.split_pattern(values, ",")
    counts = to_numpy(pc.list_value_length(values))
    series, columns = np.arange(len(counts)).repeat(counts), {}
    frequency = next(
        (words[1].lower() for words in header if len(words) == 2 and words[0].lower() == "@frequency"), None
    )
    for (attribute, kind), cells in zip(kinds.items(), attributes, strict=True):
        if kind != "date":
            columns[attribute] = pa.DictionaryArray.from_arrays(to_arrow(series.astype(np.int32)), cells)
        elif frequency and "time" not in columns:
            start, bad = dates.parse(cells, dates.YEAR_FIRST)
            if bad.any():
                where = f"{name}, line {numbers[bad.argmax()]:,}"
                raise SeqcutError(
                    f"{where}: {quote(cells[bad.argmax()].as_py())} is not a date", "write it as 2020-01-31 00-00-00"
                )
            time = _step(frequency, name).advance(start["time"][series], ramps(counts))
            columns["time"] = to_arrow(time).view(pa.timestamp("us"))
    rows = np.zeros(len(lines) + 1, np.int64)
    rows[numbers] = counts
    return pa.table(columns | {"value": values.flatten()}), np.cumsum(rows)


def _step(frequency: str, name: str) -> Step:
    try:
        return Step.parse(_STEPS.get(frequency, frequency.replace("_", " ")), "")
    except UsageError:
        hint = "write one such as 10_minutes, hourly, daily, weekly, monthly, quarterly or yearly"
        raise SeqcutError(f"{name} has the @frequency {quote(frequency)}, which is not known", hint) from None
