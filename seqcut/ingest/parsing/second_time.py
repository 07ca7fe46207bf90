"""Parsing a second column of times, such as the time at which a forecast was issued.

The column is read as a key. It has few distinct cells, and each of them is parsed once.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.ingest.parsing.fields import Field
from seqcut.ingest.parsing.numbers import CellKinds, Style
from seqcut.ingest.parsing.schema import Column, Schema, TypedTable, WantedColumns
from seqcut.ingest.parsing.times import TimeReader
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import quote
from seqcut.options.table import Reading
from seqcut.table.rows import LongTable


def _first_origins(data: TypedTable, name: str) -> Array:
    """Return, for each distinct text of the key column ``name``, the origin of the first row that has it."""
    table = data.table
    keys = table.keys
    place = data.wanted.keys.index(name)
    origins = np.full(len(data.key_words[name]), np.iinfo(np.int64).max)
    if keys is None:
        return origins
    for block in table.narrow_blocks():
        np.minimum.at(origins, keys[block, place], table.origin[block])
    return origins


def times_of_key(data: TypedTable, name: str, options: Reading) -> TypedTable:
    """Return a table with a row for each distinct text of the key column ``name``, parsed as that row's time.

    A text that is not a time is refused.
    """
    markers = data.origins.schemas[0].markers
    words = data.key_words[name]
    origins = _first_origins(data, name)
    sample = [word for word in words[:200].to_pylist() if word not in markers] or [""]
    schema = Schema("", [Column(0, name, False, sample, CellKinds(Counter(sample)))], markers)
    reader = TimeReader(schema, [name], options, lambda *_: Field(0, name, Style()))
    columns, bad = reader({0: words})
    if bad.any() and options.time_format:  # --time-format may describe only the main time column.
        return times_of_key(data, name, replace(options, time_format=None))
    if bad.any():
        first = np.flatnonzero(bad)[origins[bad].argmin()]
        message = (
            f"{data.origins.where(origins[first])}: {quote(words[first].as_py())} in column {quote(name)} is not a time"
        )
        raise SeqcutError(message, "give every row the time at which it became known, all written alike")
    table = LongTable(origins, np.empty((len(words), 0)), series=np.zeros(len(words), np.int32), **columns)
    writing = data.writing._replace(numeric_time=reader.kind == "numbers", zone=None)
    writing = writing._replace(elapsed_clock=reader.is_elapsed, number_of_day=None)
    return replace(data, table=table, wanted=WantedColumns(time=(name,)), writing=writing, counts=Counter())
