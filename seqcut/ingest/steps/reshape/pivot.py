"""``--pivot``: making columns from a long table of measurements, in which one column names what each row measures.

Each distinct word in that column of names becomes a column, and all these columns read the same cells of values. A row
then keeps its value only in the column of its word. Cleaning later merges the rows of one time, as it merges
duplicates.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Arrays
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import Schema, Schemas, Selection, TypedTable, WantedColumns
from seqcut.ingest.steps.reshape import columns
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable


class WordsPlan(NamedTuple):
    """A plan that reads only the column of names."""

    data: Selection
    joined: list[Selection]
    labels: None = None


def plan_for_words(options: TableOptions, schemas: Schemas) -> WordsPlan:
    """Return the plan for a first pass over the input, which finds the words in the column of names."""
    files = [columns.reshaped(schema, options, applying=False) for schema in schemas.data]
    name = files[0].need(phrases.pivot(options.pivot)[0], "--pivot").name
    return WordsPlan(Selection(files, WantedColumns(keys=(name,))), [])


def with_columns(schema: Schema, options: TableOptions, words: Sequence[str]) -> Schema:
    """Return the schema with a column for each word, in place of the column of values."""
    value = schema.need(phrases.pivot(options.pivot)[1], "--pivot")
    others = [column for column in schema.columns if column is not value]
    if taken := {column.name for column in others}.intersection(words):
        message = f"--pivot makes a column {quote(min(taken))}, and {schema.name} has one"
        raise SeqcutError(message, use("give the file's own another name with", rename=f"{min(taken)}=NEW"))
    return replace(
        schema, columns=others + [replace(value, name=word, alias=None) for word in words], pivoted=tuple(words)
    )


def with_values_by_word(data: TypedTable, name: str, words: Sequence[str]) -> TypedTable:
    """Return the table in which each row keeps its value only in the column of its word.

    ``name`` is the column that holds each row's word. A row is dropped if its word is not among the ``words`` whose
    columns were read.
    """
    table, values = data.table, data.wanted.values
    key = data.wanted.keys.index(name)
    used = {word: values.index(word) for word in words if word in values}
    place_of = np.array([used.get(word, -1) for word in data.key_words[name].to_pylist()])
    is_pivoted = np.isin(range(len(values)), list(used.values()))

    def pivoted_rows(block: slice) -> Arrays:
        assert table.keys is not None
        places = place_of[table.keys[block, key]]
        rows, places = table[block][places >= 0], places[places >= 0]
        is_other = is_pivoted & (np.arange(len(values)) != places[:, None])
        return replace(rows, values=np.where(is_other, np.nan, rows.values)).columns()

    if (place_of < 0).all():
        raise SeqcutError(f"{quote(name)} holds none of {listing(list(words))}", "check how its words are spelled")
    return replace(data, table=LongTable(**passes.gathered(pivoted_rows, table.blocks())))
