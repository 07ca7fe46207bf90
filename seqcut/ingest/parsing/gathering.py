"""Gathering converted rows into the columns of one table, with one set of codes for its words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine.words import Words, recoded
from seqcut.ingest.formats.chunks import Chunk
from seqcut.ingest.parsing.convert import ConvertedRows, Converter
from seqcut.ingest.parsing.schema import WantedColumns
from seqcut.messages.errors import SeqcutError
from seqcut.table.provenance import LINE_BITS


class InputReader(NamedTuple):
    """How one input is converted."""

    number: int
    converter: Converter
    borrowed: bool  # its layout, from another input

    def blocks(self, chunks: Iterable[Chunk]) -> Iterable[ConvertedRows] | None:
        """None if a borrowed layout does not fit."""
        if not self.borrowed:
            return map(self.converter, chunks)
        try:
            return list(map(self.converter, chunks))
        except SeqcutError:
            return None


class Recoding(NamedTuple):
    """By the place of a column: from the codes of some rows to those of the whole table, where they differ."""

    keys: dict[int, Array]
    values: dict[int, Array]

    def __call__(self, columns: Arrays) -> Arrays:
        for place, codes in self.keys.items():
            keys = columns["keys"] = np.require(columns["keys"], requirements="W")
            keys[:, place] = codes.take(keys[:, place])
        for place, codes in self.values.items():
            values = columns["values"] = np.require(columns["values"], requirements="W")
            values[:, place] = recoded(values[:, place], codes)
        return columns


class Gathering:
    """What the blocks have shown so far."""

    def __init__(self, wanted: WantedColumns, packs: bool) -> None:
        self._wanted, self._packs = wanted, packs
        self._words = {name: Words() for name in wanted.values if name in wanted.coded + wanted.integers}
        self._key_words = {name: Words() for name in wanted.keys}
        self._watched: dict[str, Counter[str]] = {}
        self.counts = Counter[str]()
        self.misfits: list[int] = []

    def columns(self, number: int, blocks: Iterable[ConvertedRows] | None) -> Iterator[Arrays]:
        """Yield the blocks of one input, in the codes of the whole table."""
        if blocks is None:
            self.misfits.append(number)
        for block in blocks or ():
            recoding = self.add(block)
            if columns := block.columns:
                columns["origin"] = columns.pop("line") + (number << LINE_BITS)
                if self._packs:
                    columns.setdefault("packed", np.zeros(len(columns["origin"]), np.int32))
                yield recoding(columns)

    def add(self, block: ConvertedRows) -> Recoding:
        """Take in all that a block holds but its columns."""
        self.counts.update(block.left_out)
        for name, cells in block.watched.items():
            self._watched.setdefault(name, Counter()).update(cells)

        def codes(own: dict[str, Words], given: dict[str, Any], names: tuple[str, ...]) -> dict[int, Array]:
            found = {names.index(name): words.codes(given[name]) for name, words in own.items() if name in given}
            return {place: table for place, table in found.items() if not np.array_equal(table, np.arange(len(table)))}

        wanted = self._wanted
        return Recoding(
            codes(self._key_words, block.key_words, wanted.keys), codes(self._words, block.words, wanted.values)
        )

    def summary(self) -> ConvertedRows:
        """Return all blocks as one that has no columns."""
        words, key_words = ({name: w.seen() for name, w in own.items()} for own in (self._words, self._key_words))
        return ConvertedRows({}, words, key_words, self._watched, self.counts)
