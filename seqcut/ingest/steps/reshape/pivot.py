"""``--pivot``: making columns from a long table of measurements, in which one column names what each row measures.

Each distinct word in that column of names becomes a column, and each row gives its value to the column of its word. To
save memory, the words whose values are numbers are first read into a single shared column. ``widening.py`` later gives
each of them a column of its own.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.guess.pivot_words import word_finder
from seqcut.ingest.parsing.schema import Schema, TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import warn
from seqcut.messages.wording import listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.roles import Roles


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


_WORD = "\0word"  # the name of a column that no file has


@dataclass(frozen=True)
class SharedColumn:
    """The single column that holds the numbers of all pivoted words. A further column gives each row's word."""

    wide_roles: Roles
    words: Names  # the words whose values it holds; the column is named after the first

    @classmethod
    def of(cls, roles: Roles, schema: Schema) -> Self:
        """Return the shared column of a table with these roles. It has no words if nothing is pivoted."""
        pivoted = set(schema.pivoted).difference(roles.coded)
        return cls(roles, tuple(name for name in roles.inputs if name in pivoted))

    @property
    def columns_to_read(self) -> Names:
        """The columns of values that are read from the files."""
        unread = set(self.words[1:])
        return tuple(name for name in self.wide_roles.values if name not in unread)

    @cached_property
    def narrow_roles(self) -> Roles:
        """The roles of the table while the column is shared. The first column holds the number of each row's word."""
        if not self.words:
            return self.wide_roles
        inputs = tuple(name for name in self.columns_to_read if name not in self.wide_roles.labels)
        return replace(self.wide_roles, features=(_WORD, *inputs), targets=(), known=(), static=(), weight=())

    word_place = 0  # of the narrow column that holds the place of each row's word among the wide columns, or -1

    @property
    def value_place(self) -> int:
        return self.narrow_roles.values.index(self.words[0])

    @property
    def other_places(self) -> list[int]:
        """The places of the narrow table's other columns."""
        return [place for place in range(1, len(self.narrow_roles.values)) if place != self.value_place]

    @property
    def wide_places_of_others(self) -> list[int]:
        return self.wide_roles.places([self.narrow_roles.values[place] for place in self.other_places])

    @property
    def width(self) -> int:
        return len(self.wide_roles.values)


def with_values_by_word(data: TypedTable, name: str, schema: Schema, shared: SharedColumn) -> TypedTable:
    """Return the narrow table, in which each row keeps its value only in the column of its word.

    ``name`` is the column that holds each row's word. A row is left out if its word has no column that is in use.
    """
    table, values, key = data.table, data.wanted.values, data.wanted.keys.index(name)
    in_use = [word for word in schema.pivoted if word in shared.words or word in values]
    words = list(map(word_finder(in_use), data.key_words[name].to_pylist()))
    if not any(words):
        message = f"{quote(name)} holds none of {listing(list(schema.pivoted))}"
        raise SeqcutError(message, "check how its words are spelled")
    wide_places = dict(zip(shared.words, shared.wide_roles.places(shared.words), strict=True))
    wide_place = np.array([wide_places.get(word or "", -1) for word in words], np.float64)
    place = np.array([values.index(shared.words[0] if word in wide_places else word) if word else -1 for word in words])
    is_pivoted = np.isin(values, in_use)

    if (place < 0).any():
        all_keys = table.keys
        assert all_keys is not None
        table = table.where(lambda block: place[all_keys[block, key]] >= 0)

    def values_by_word(block: slice) -> Array:
        assert table.keys is not None
        codes, own = table.keys[block, key], table.values[block]
        cells = np.empty((len(codes), bool(shared.words) + len(values)))
        cells[:, -len(values) :] = own
        for column in np.flatnonzero(is_pivoted):
            cells[place.take(codes) != column, column - len(values)] = np.nan
        if shared.words:
            cells[:, shared.word_place] = wide_place.take(codes)
        return cells

    pivoted = replace(table, values=passes.computed(values_by_word, table.blocks()))
    wanted = replace(data.wanted, values=(_WORD, *values) if shared.words else values)
    counts = data.counts + Counter(unpivoted_rows=len(data.table) - len(pivoted))
    return replace(data, table=pivoted, wanted=wanted, counts=counts)


def report_unknown_words(data: TypedTable, name: str, known: Names) -> None:
    """Warn of the words in the column ``name`` of new data that the dataset's file did not have."""
    find = word_finder(known)
    if unknown := [word for word in data.key_words[name].to_pylist() if word and not find(word)]:
        warn(f"left out the rows whose {quote(name)} the dataset has no column for: {listing(unknown)}")
