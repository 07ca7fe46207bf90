"""The column of ``--as-of``. It has few distinct cells, so it is read as a key, and each of its words is read once."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.blocks import LongTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import quote
from seqcut.options.table import TableOptions
from seqcut.read.fields import Field
from seqcut.read.numbers import CellKinds, Style
from seqcut.read.times import TimeReader
from seqcut.read.value import Column, Schema, TypedTable, WantedColumns


def first_origins(data: TypedTable, name: str) -> Array:
    """Return, for each word of a key, the origin of the first row that has it."""
    table, keys, place = data.table, data.table.keys, data.wanted.keys.index(name)
    found = np.full(len(data.key_words[name]), np.iinfo(np.int64).max)
    for block in table.narrow_blocks() if keys is not None else ():
        assert keys is not None
        np.minimum.at(found, keys[block, place], table.origin[block])
    return found


def with_issues(data: TypedTable, options: TableOptions) -> TypedTable:
    """Return the table with its ``issues``. A cell that is no time is refused."""
    name, markers = data.wanted.as_of[0], data.origins.schemas[0].markers
    words, origins = data.key_words[name], first_origins(data, name)
    sample = [word for word in words[:200].to_pylist() if word not in markers] or [""]
    schema = Schema("", [Column(0, name, False, sample, CellKinds(Counter(sample)))], markers)
    reader = TimeReader(schema, [name], options, lambda *_: Field(0, name, Style()))
    columns, bad = reader({0: words})
    if bad.any() and options.time_format:  # That format may be the other time's alone.
        return with_issues(data, replace(options, time_format=None))
    if bad.any():
        first = np.flatnonzero(bad)[origins[bad].argmin()]
        message = (
            f"{data.origins.where(origins[first])}: {quote(words[first].as_py())} in column {quote(name)} is not a time"
        )
        raise SeqcutError(message, "give every row the time at which it became known, all written alike")
    table = LongTable(origins, np.empty((len(words), 0)), series=np.zeros(len(words), np.int32), **columns)
    writing = data.writing._replace(numeric_time=reader.kind == "numbers", zone=None)
    issues = replace(data, table=table, wanted=WantedColumns(time=(name,)), writing=writing, counts=Counter())
    return replace(data, issues=issues)
