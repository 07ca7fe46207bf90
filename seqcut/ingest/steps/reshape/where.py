"""Choosing rows by the text in a column.

``--where`` keeps rows. ``--train-where``, ``--val-where`` and ``--test-where`` mark rows for a split.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.spellings import by_value, plain_word
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.phrases import Condition
from seqcut.table.rows import LongTable

RowMask = Callable[[slice], Array]  # returns which rows of a block pass a flag's conditions


def _passing_words(test: Condition, words: Any, as_text: bool, strict: bool) -> Array:
    """Return a mask of the ``words``, the distinct texts of a column, that pass the ``test``.

    Numbers are compared by value. With ``as_text``, which is for ids, a text that occurs exactly matches only itself,
    so that 007 is not 7. A value that never occurs is refused if ``strict``, and is otherwise matched more loosely.
    """
    seen: list[str] = words.to_pylist()
    values = [by_value(plain_word(word)) for word in seen]
    matches = np.zeros(len(seen), bool)
    if test.values in seen:  # A word may contain commas.
        listed = [test.values]
    else:
        listed = [part.strip() for part in test.values.split(",")]
    for wanted in listed:
        if as_text and wanted in seen:
            matches[seen.index(wanted)] = True
            continue
        same = np.array(values, object) == by_value(plain_word(wanted))
        if not (strict or same.any()):
            same = np.array([_meaning(word) == _meaning(wanted) for word in seen], bool)
        if test.negated and not (strict or same.any()):
            notice(
                f"{test.flag}: no new row has {quote(wanted)} in column {quote(test.column)}, "
                f"which holds {listing(seen)}"
            )
        matches |= same
        if strict and not same.any():
            raise SeqcutError(
                f"{test.flag}: {quote(wanted)} never occurs in column {quote(test.column)}",
                f"{suggestion(wanted, seen[:10_000])}it holds {listing(sorted(seen))}",
            )
    return matches != test.negated


def _meaning(word: str) -> str:
    """Return what stays of a word when an export changes its letter case, or its way of writing true and false."""
    word = plain_word(word).casefold()
    return {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}.get(word, word)


def filter_and_mark(data: TypedTable, tests: Sequence[Condition], ids: Sequence[str], strict: bool) -> TypedTable:
    """Return the rows that pass ``--where``, marked with the splits that the other ``tests`` give them.

    ``ids`` names the id columns. If ``strict``, every value that a test names must occur. New data need not hold all.
    """
    keys = data.table.keys
    if not tests or keys is None:
        return data
    passing = [_passing_words(test, data.key_words[test.column], test.column in ids, strict) for test in tests]

    def mask_of(flag: str) -> RowMask | None:
        of_flag = [
            (list(data.key_words).index(test.column), word_passes)
            for test, word_passes in zip(tests, passing, strict=True)
            if test.flag == flag
        ]
        if of_flag:
            return lambda block: np.logical_and.reduce([word_passes[keys[block, key]] for key, word_passes in of_flag])
        return None

    table = _marked_for_splits(data, mask_of("--train-where"), mask_of("--val-where"), mask_of("--test-where"))
    marked = replace(data, table=table)
    if keep := mask_of("--where"):
        return _filtered(marked, keep)
    return marked


def _marked_for_splits(data: TypedTable, train: RowMask | None, val: RowMask | None, test: RowMask | None) -> LongTable:
    """Return the rows with ``trainable`` and ``side`` set from the masks. Refuse a row that is in both val and test."""
    table = data.table
    slices = table.narrow_blocks()
    if val and test:
        row = passes.first_marked(lambda block: val(block) & test(block), slices)
        if row is not None:
            where = data.origins.where(table.origin[row])
            raise SeqcutError(f"{where}: the row passes both --val-where and --test-where", "give them different rows")

    def sides(block: slice) -> Array:
        val_side = val(block) if val else 0
        test_side = 2 * test(block) if test else 0
        return np.add(val_side, test_side).astype(np.int8)

    return replace(
        table,
        trainable=passes.computed(train, slices) if train else None,
        side=passes.computed(sides, slices) if val or test else None,
    )


def _filtered(data: TypedTable, keep: RowMask) -> TypedTable:
    """Return the rows that ``keep`` passes, and count the others as filtered. Refuse a filter that leaves no row."""
    table = data.table
    kept = passes.count(keep, table.narrow_blocks())
    if kept == len(table):
        return data
    if not kept:
        raise SeqcutError(
            "no row passes --where",
            use("all tests must hold, so join the values of one column with commas in one", "where"),
        )
    return replace(data, table=table.where(keep), counts=data.counts + Counter(filtered_rows=len(table) - kept))
