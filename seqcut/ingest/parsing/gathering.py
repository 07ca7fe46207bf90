"""Gathering blocks of converted rows into one table, in which the same text has the same code in every block."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine.spellings import recoded
from seqcut.engine.words import Words
from seqcut.ingest.formats.chunks import Chunk
from seqcut.ingest.parsing.convert import ConvertedRows, Converter
from seqcut.ingest.parsing.schema import WantedColumns
from seqcut.messages.errors import SeqcutError
from seqcut.table.provenance import LINE_BITS


class InputReader(NamedTuple):
    """How one input is converted."""

    number: int  # the input's position among all inputs
    converter: Converter
    borrowed: bool  # whether the input's layout was copied from another input

    def blocks(self, chunks: Iterable[Chunk]) -> Iterable[ConvertedRows] | None:
        """Return the converted chunks, or None if the layout is borrowed and fails to convert one of them."""
        if not self.borrowed:
            return map(self.converter, chunks)
        try:
            return list(map(self.converter, chunks))
        except SeqcutError:
            return None


class Recoding(NamedTuple):
    """Arrays that map a block's codes to the whole table's, by column position. Unchanged columns are left out."""

    keys: dict[int, Array]
    values: dict[int, Array]

    def __call__(self, columns: Arrays) -> Arrays:
        """Replace a block's codes by the whole table's, in place, and return its columns."""
        for place, codes in self.keys.items():
            keys = columns["keys"] = np.require(columns["keys"], requirements="W")
            keys[:, place] = codes.take(keys[:, place])
        for place, codes in self.values.items():
            values = columns["values"] = np.require(columns["values"], requirements="W")
            values[:, place] = recoded(values[:, place], codes)
        return columns


class Gathering:
    """Accumulates the words, the watched cells and the counts of the blocks of one table.

    ``packs`` says that some input may have packed dates, so that every block needs a ``packed`` column.
    """

    def __init__(self, wanted: WantedColumns, packs: bool) -> None:
        self._wanted = wanted
        self._packs = packs
        self._words = {name: Words() for name in wanted.values if name in wanted.coded + wanted.integers}
        self._key_words = {name: Words() for name in wanted.keys}
        self._watched: dict[str, Counter[str]] = {}
        self.counts = Counter[str]()  # how many lines or cells were left out, by reason
        self.mismatched_inputs: list[int] = []  # the numbers of the inputs that a borrowed layout did not fit

    def columns(self, number: int, blocks: Iterable[ConvertedRows] | None) -> Iterator[Arrays]:
        """Yield the columns of each block of input ``number``, with the codes of the whole table.

        ``blocks`` is None if a borrowed layout did not fit the input, which is then recorded in ``mismatched_inputs``.
        """
        if blocks is None:
            self.mismatched_inputs.append(number)
        for block in blocks or ():
            recoding = self.add(block)
            if columns := block.columns:
                columns["origin"] = columns.pop("line") + (number << LINE_BITS)
                if self._packs:
                    columns.setdefault("packed", np.zeros(len(columns["origin"]), np.int32))
                yield recoding(columns)

    def add(self, block: ConvertedRows) -> Recoding:
        """Record a block's counts, watched cells and words, and return how to recode its columns."""
        self.counts.update(block.left_out)
        for name, cells in block.watched.items():
            self._watched.setdefault(name, Counter()).update(cells)
        return Recoding(
            keys=_merge_words(self._key_words, block.key_words, self._wanted.keys),
            values=_merge_words(self._words, block.words, self._wanted.values),
        )

    def summary(self) -> ConvertedRows:
        """Return the words, watched cells and counts of all blocks so far, as one block that has no columns."""
        words = {name: vocabulary.seen() for name, vocabulary in self._words.items()}
        key_words = {name: vocabulary.seen() for name, vocabulary in self._key_words.items()}
        return ConvertedRows({}, words, key_words, self._watched, self.counts)


def _merge_words(
    table_words: dict[str, Words], block_words: dict[str, Any], names: tuple[str, ...]
) -> dict[int, Array]:
    """Add a block's words to the table's, and return the table's code for each of the block's codes.

    The result is keyed by a column's position in ``names``, and leaves out the columns whose codes do not change.
    """
    mappings = {
        names.index(name): words.codes(block_words[name]) for name, words in table_words.items() if name in block_words
    }
    return {place: codes for place, codes in mappings.items() if not np.array_equal(codes, np.arange(len(codes)))}
