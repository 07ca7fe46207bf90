"""Words as numbers: from the codes given while reading to those of each column's vocabulary."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.words import matched, plain_word, ranked, recoded
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import warn
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.recipe.transforms.training import Training
from seqcut.table.table import Table


@dataclass(frozen=True)
class Codes(Transform):
    """Numbers the categories that training saw, and the classes."""

    kind = "codes"
    vocabularies: dict[str, list[str]]  # the words of each coded column, by their codes

    @classmethod
    def fit(cls, rows: Staged, options: TableOptions, earlier: Earlier) -> Self:
        roles, old = rows.cleaned.roles, earlier.find(cls)
        known = old.vocabularies if old else {}
        coded = (name for name in roles.values if name in roles.coded)
        return cls({name: _vocabulary(rows.cleaned, rows.training, name, known.get(name, [])) for name in coded})

    def apply(self, rows: Staged, options: TableOptions) -> Staged:
        tables = _code_tables(rows.cleaned, self.vocabularies)
        by_place = dict(zip(rows.cleaned.roles.places(list(tables)), tables.values(), strict=True))
        return replace(rows, steps=(*rows.steps, partial(_recode, by_place)))


def _recode(tables: dict[int, Array], cells: Array, places: list[int], series: Array) -> None:
    for number, place in enumerate(places):
        if place in tables:
            cells[number] = recoded(cells[number], tables[place])


def _code_tables(cleaned: Table, vocabularies: dict[str, list[str]]) -> dict[str, Array]:
    """Return, for each coded column, the number that each of its words becomes, and last that of an unknown word.

    Categories count from 1, and are 0 where training lacks them. Classes count from 0.
    """
    tables = {}
    for name in cleaned.roles.coded:
        seen = cleaned.words[name].to_pylist()
        ranks = np.append(matched(seen, vocabularies[name], numbers=True, any_case=True), -1)
        if name not in cleaned.roles.labels and seen and (ranks < 0).all():
            warn(f"training saw none of the categories in {quote(name)}, so all are coded 0: {listing(seen)}")
        tables[name] = ranks if name in cleaned.roles.labels else ranks + 1
        if name in cleaned.roles.labels and (ranks[:-1] < 0).any():
            _check_classes(cleaned, ranks, seen, vocabularies[name])
    return tables


def _check_classes(cleaned: Table, ranks: Array, seen: list[str], classes: list[str]) -> None:
    values = cleaned.rows.values
    row = passes.first_marked(lambda block: recoded(values[block, -1], ranks) < 0, cleaned.rows.blocks())
    if row is not None:
        raise SeqcutError(
            f"the label {quote(seen[int(values[row, -1])])} is not one of the classes {listing(classes)}",
            "correct it, or leave the labels out of the new data",
        )


def _vocabulary(cleaned: Table, training: Training, name: str, known: list[str]) -> list[str]:
    """Return the ``known`` words, and then the further categories that training saw. A label counts in all rows."""
    roles, words = cleaned.roles, cleaned.words[name]
    if name in roles.labels:
        training = Training(replace(cleaned.rows, trainable=None), cleaned.edges[1:], ())
    column, count = replace(training, places=roles.places([name])), len(words)

    def held(block: slice) -> Array:
        cells, marks = column.block(block)[1], np.zeros(count, bool)
        marks[cells[~np.isnan(cells)].astype(int)] = True
        return marks

    used = passes.total(held, cleaned.rows.blocks(), np.logical_or)
    # Files that are stacked may write one category in two ways.
    spellings = {plain_word(word): word for word in reversed(ranked(words, used)[0])}
    seen = sorted(spellings.values())
    return known + [
        word for word, place in zip(seen, matched(seen, known, numbers=True, any_case=True), strict=True) if place < 0
    ]
