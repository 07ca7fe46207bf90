"""Categories and classes as numbers. The codes that the parser gave to words are mapped to a fitted vocabulary."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.spellings import forms_of_classes, matched, plain_word, recoded
from seqcut.engine.words import ranked
from seqcut.messages.errors import SeqcutError
from seqcut.messages.notices import notice, warn
from seqcut.messages.wording import listing, quote
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.recipe.transforms.training import Training
from seqcut.table.table import Table


@dataclass(frozen=True)
class Codes(Transform):
    """Gives a number to each category that training saw, and to each class."""

    kind = "codes"
    vocabularies: dict[str, list[str]]  # the words of each coded column, by their codes

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self:
        roles = staged.table.roles
        old = earlier.find(cls)
        known = old.vocabularies if old else {}
        coded = (name for name in roles.values if name in roles.coded)
        return cls({name: _vocabulary(staged.table, staged.training, name, known.get(name, [])) for name in coded})

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        tables = _code_tables(staged.table, self.vocabularies)
        by_place = dict(zip(staged.table.roles.places(list(tables)), tables.values(), strict=True))
        return replace(staged, steps=(*staged.steps, partial(_recode, by_place)))


def _recode(tables: dict[int, Array], cells: Array, places: list[int], series: Array) -> None:
    """Replace the codes in ``cells`` in place, as a ``CellStep``. ``tables`` holds the new codes by column index."""
    for number, place in enumerate(places):
        if place in tables:
            cells[number] = recoded(cells[number], tables[place])


def _code_tables(table: Table, vocabularies: dict[str, list[str]]) -> dict[str, Array]:
    """Return, for each coded column, the number that each of its words becomes, and then the number of an unknown word.

    Categories count from 1, and a category that training did not see becomes 0. Classes count from 0.
    """
    tables = {}
    for name in table.roles.coded:
        seen = table.words[name].to_pylist()
        ranks = np.append(matched(seen, vocabularies[name], numbers=True, any_case=True), -1)
        if name not in table.roles.labels and seen and (ranks < 0).all():
            warn(f"training saw none of the categories in {quote(name)}, so all are coded 0: {listing(seen)}")
        tables[name] = ranks if name in table.roles.labels else ranks + 1
        if name in table.roles.labels and (ranks[:-1] < 0).any():
            _check_classes(table, ranks, seen, vocabularies[name])
    return tables


def _check_classes(table: Table, ranks: Array, seen: list[str], classes: list[str]) -> None:
    """Refuse the first row whose label is not among the ``classes``.

    ``seen`` holds the words of the label column, and ``ranks`` the index of each in ``classes``, or -1.
    """
    values = table.rows.values
    row = passes.first_marked(lambda block: recoded(values[block, -1], ranks) < 0, table.rows.blocks())
    if row is not None:
        raise SeqcutError(
            f"the label {quote(seen[int(values[row, -1])])} is not one of the classes {listing(classes)}",
            "correct it, or leave the labels out of the new data",
        )


def _vocabulary(table: Table, training: Training, name: str, known: list[str]) -> list[str]:
    """Return the ``known`` words of a column, followed by its other words that occur in the training rows.

    For a label, the words of all rows count.
    """
    roles, words = table.roles, table.words[name]
    if name in roles.labels:
        training = Training(replace(table.rows, trainable=None), table.edges[1:], ())
    column = replace(training, places=roles.places([name]))
    count = len(words)

    def words_in_block(block: slice) -> Array:
        _, cells = column.block(block)
        occurs = np.zeros(count, bool)
        occurs[cells[~np.isnan(cells)].astype(int)] = True
        return occurs

    used = passes.total(words_in_block, table.rows.blocks(), np.logical_or)
    # Files that are stacked may write one category in two ways.
    spellings = {plain_word(word): word for word in reversed(ranked(words, used)[0])}
    seen = sorted(spellings.values())
    if name in roles.labels:
        seen = _one_spelling_of_each_class(seen, known)
    places = matched(seen, known, numbers=True, any_case=True)
    new = [word for word, place in zip(seen, places, strict=True) if place < 0]
    if known and new and name in roles.labels:
        notice(f"the dataset does not know the classes {listing(new)}, so they follow its own {listing(known)}")
    return known + new


def _one_spelling_of_each_class(words: list[str], known: list[str]) -> list[str]:
    """Return the sorted ``words`` without those that repeat an earlier one in another letter case, as yes does Yes.

    The case has a meaning if nothing else tells the classes apart.
    """
    forms = dict(zip(words, forms_of_classes(words), strict=True))
    firsts = {forms[word]: word for word in reversed(words)}
    others = [word for word in words if firsts[forms[word]] != word]
    if not others or len(firsts) == 1:
        return words
    if not set(others) <= set(known):
        notice(f"took labels that differ only in letter case for one class: {listing(others)}")
    return sorted(firsts.values(), key=str.casefold)
