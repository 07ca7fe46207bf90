"""The units of the words of ``--pivot``, where a column such as ``unit`` gives them. 37 °C and 98.6 °F must not mix."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import Schema, TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.options.table import Names, TableOptions

_UNIT_NAME = re.compile(r"(?i).*(units?|uom|einheit|unité|unidad)([ _]?(name|code|of[ _]measure(ment)?))?")
# Two spellings of one unit, or two wards of a hospital, have readings of nearly the same size.
_LEAST_RATIO_OF_UNITS = 1.3


def unit_column(schema: Schema, taken: Collection[str], options: TableOptions) -> str | None:
    """Return the input's column of text that is named like one of units, unless it is ``taken`` or excluded."""
    excluded = {column.name for column in map(schema.find, options.exclude) if column}
    for column in schema.columns:
        is_free = column.name not in taken and column.name not in excluded
        if is_free and _UNIT_NAME.fullmatch(column.name) and not (column.tally.numeric or column.tally.empty):
            return column.name
    return None


def units_of_words(
    data: TypedTable,
    name: str,
    words: Names,
    places: tuple[int, int],
    saved: Mapping[str, str],
    options: TableOptions,
) -> dict[str, str]:
    """Return the unit of each word that has only one. Refuse a word in two units, or in another than was ``saved``.

    ``name`` is the column of units. ``places`` are those of the readings and of their place in ``words``, among the
    table's values.
    """
    units = [text.strip() for text in data.key_words[name].to_pylist()]
    pairs, counts, sizes = _sizes_by_word_and_unit(data, data.wanted.keys.index(name), len(units), places)
    by_word: dict[str, dict[str, float]] = {}
    for pair, size in zip(pairs.tolist(), (sizes / counts).tolist(), strict=True):
        if unit := units[pair % len(units)]:
            by_word.setdefault(words[pair // len(units)], {})[unit] = size
    file = data.origins.schemas[0].name
    not_units = add(exclude=(*options.exclude, name)).when(f"{quote(name)} holds no units")
    for word, size_of in by_word.items():
        small, large = min(size_of, key=size_of.__getitem__), max(size_of, key=size_of.__getitem__)
        if small.casefold() != large.casefold() and size_of[large] > _LEAST_RATIO_OF_UNITS * size_of[small]:
            raise SeqcutError(
                f"{file} gives {quote(word)} in two units, by its column {quote(name)}: about {size_of[small]:.3g} "
                f"in {quote(small)}, and about {size_of[large]:.3g} in {quote(large)}",
                "convert the readings to one unit, or give each unit a word of its own",
                not_units,
            )
        if word in saved and saved[word].casefold() not in map(str.casefold, size_of):
            raise SeqcutError(
                f"{file} gives {quote(word)} in {quote(small)}, and the dataset's file gave it in {quote(saved[word])}",
                f"export it in {quote(saved[word])}",
                f"leave the column {quote(name)} out of the file if both mean the same",
            )
    return {word: next(iter(size_of)) for word, size_of in by_word.items() if len(size_of) == 1}


def _sizes_by_word_and_unit(data: TypedTable, key: int, units: int, places: tuple[int, int]) -> tuple[Array, ...]:
    """Return each pair of a word and a unit as one number, with the count and the absolute sum of its readings."""
    table = data.table

    def summed(pairs: Array, counts: Array, sizes: Array) -> tuple[Array, ...]:
        distinct, which = np.unique(pairs, return_inverse=True)
        return distinct, np.bincount(which, counts), np.bincount(which, sizes)

    def of_block(block: slice) -> tuple[Array, ...]:
        assert table.keys is not None
        value, word = table.values[block][:, places].T
        rows = np.flatnonzero(~np.isnan(value) & (word >= 0))
        pairs = word[rows].astype(np.int64) * units + table.keys[block, key][rows]
        return summed(pairs, np.ones(len(rows)), np.abs(value[rows]))

    return summed(*map(np.concatenate, zip(*passes.each(of_block, table.blocks()), strict=True)))
