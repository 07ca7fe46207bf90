"""JSON Lines: an object on each line, which is a row or, as GluonTS writes it, a whole series."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json

from seqcut.arrays import Array, ramps
from seqcut.arrow import pc, to_arrow, to_numpy, whole
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import quote
from seqcut.read.csv.text import TextChunk
from seqcut.read.formats import foreign
from seqcut.read.formats.tsf import rows_by_line
from seqcut.read.layout import as_text
from seqcut.read.sources import Source
from seqcut.time import dates
from seqcut.time.step import Step

_FLATTEN = "pandas.json_normalize([json.loads(line) for line in open({})])"


def read(chunks: Iterable[TextChunk], source: Source) -> tuple[Any, list[int]]:
    """Return a table with a row for each object, and the number of the line on which each stands."""
    data = b"".join(chunk.data for chunk in chunks)
    table = _parsed(data, source, [])
    # Arrow would turn dates into UTC and forget their offsets, so they are read again as text.
    if dated := [pa.field(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
        table = _parsed(data, source, dated).select(table.column_names)
    if any(_is_nested(field.type) for field in table.schema):
        raise foreign.refusal(source, "a nested JSON", _FLATTEN)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    filled = np.flatnonzero(np.diff(ends, prepend=-1) > 2) + 1
    return table, (filled if len(filled) == len(table) else np.arange(len(table)) + 1).tolist()


def _parsed(data: bytes, source: Source, fields: list[Any]) -> Any:
    reading = json.ReadOptions(use_threads=False, block_size=min(len(data) + 1, 1 << 30))
    try:
        return json.read_json(pa.BufferReader(data), reading, json.ParseOptions(explicit_schema=pa.schema(fields)))
    except pa.ArrowInvalid as error:
        hint = "write one object on each line, and give each key values of one type; rows count from 0 here"
        raise SeqcutError(f"{source.name} is not valid JSON Lines: {error}", hint) from None


def _is_nested(kind: Any) -> bool:
    return bool(pa.types.is_nested(kind.value_type if pa.types.is_list(kind) else kind))


def as_series(table: Any, lines: list[int], source: Source, freq: str | None) -> tuple[Any, Array, Array]:
    """Return a long table of lines that each have a ``start`` and a list, the line of each row, and
    ``rows_by_line``.
    """
    lists = [field.name for field in table.schema if pa.types.is_list(field.type)]
    if "start" not in table.column_names or "target" not in lists:
        raise foreign.refusal(source, "a nested JSON", _FLATTEN)
    if not freq:
        message = f"{source.name} gives the start of each series, but not its step"
        raise SeqcutError(message, use("give the step, as in", freq="D"))
    counts = to_numpy(pc.list_value_length(table["target"]))
    series, columns = np.arange(len(counts)).repeat(counts), {}
    for name in table.column_names:
        if name == "start":
            start, bad = dates.parse(as_text(whole(table[name])), dates.YEAR_FIRST)
            if bad.any():
                message = f"{source.name}, line {lines[bad.argmax()]:,}: the start is not a date"
                raise SeqcutError(message, "write it as 2020-01-31 00:00:00")
            time = Step.parse(freq, "--freq").advance(start["time"][series], ramps(counts))
            columns["time"] = to_arrow(time).view(pa.timestamp("us"))
        elif name not in lists:
            columns[name] = whole(table[name]).take(to_arrow(series))
        elif np.array_equal(to_numpy(pc.list_value_length(table[name])), counts):
            columns[name] = whole(table[name]).flatten()
        else:
            notice(f"left out {quote(name)}, whose lists are not as long as those of the target")
    return pa.table(columns), series, rows_by_line(lines, counts)
