"""A second column of times, such as a time of issue. It has few distinct cells, so each of those is read once."""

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


def first_origins(data: TypedTable, name: str) -> Array:
    """Return, for each word of a key, the origin of the first row that has it."""
    table, keys, place = data.table, data.table.keys, data.wanted.keys.index(name)
    found = np.full(len(data.key_words[name]), np.iinfo(np.int64).max)
    for block in table.narrow_blocks() if keys is not None else ():
        assert keys is not None
        np.minimum.at(found, keys[block, place], table.origin[block])
    return found


def times_of_key(data: TypedTable, name: str, options: Reading) -> TypedTable:
    """Return a table that has a row for each word of a key, with that word as its time. Other text is refused."""
    markers = data.origins.schemas[0].markers
    words, origins = data.key_words[name], first_origins(data, name)
    sample = [word for word in words[:200].to_pylist() if word not in markers] or [""]
    schema = Schema("", [Column(0, name, False, sample, CellKinds(Counter(sample)))], markers)
    reader = TimeReader(schema, [name], options, lambda *_: Field(0, name, Style()))
    columns, bad = reader({0: words})
    if bad.any() and options.time_format:  # That format may be the other time's alone.
        return times_of_key(data, name, replace(options, time_format=None))
    if bad.any():
        first = np.flatnonzero(bad)[origins[bad].argmin()]
        message = (
            f"{data.origins.where(origins[first])}: {quote(words[first].as_py())} in column {quote(name)} is not a time"
        )
        raise SeqcutError(message, "give every row the time at which it became known, all written alike")
    table = LongTable(origins, np.empty((len(words), 0)), series=np.zeros(len(words), np.int32), **columns)
    writing = data.writing._replace(numeric_time=reader.kind == "numbers", zone=None)
    return replace(data, table=table, wanted=WantedColumns(time=(name,)), writing=writing, counts=Counter())
