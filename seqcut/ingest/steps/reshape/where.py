"""The flags that test a column's text: ``--where`` keeps rows, and the others mark them for a split."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.words import by_value, plain_word
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import listing, quote, suggestion
from seqcut.options.phrases import Condition, condition
from seqcut.options.table import TableOptions


def conditions(options: TableOptions) -> list[Condition]:
    """Return the conditions of all the ``-where`` flags."""
    given = [("--where", text) for text in options.where]
    given += [("--val-where", options.val_where or ""), ("--test-where", options.test_where or "")]
    return [condition(text, flag) for flag, text in [*given, ("--train-where", options.train_where or "")] if text]


def _holds(test: Condition, words: Any, as_text: bool, strict: bool) -> Array:
    """Return whether each of a column's words passes. Ids match ``as_text`` where that text occurs, so 007 is not 7."""
    seen: list[str] = words.to_pylist()
    values, found = [by_value(plain_word(word)) for word in seen], np.zeros(len(seen), bool)
    for wanted in [test.values] if test.values in seen else [part.strip() for part in test.values.split(",")]:
        if as_text and wanted in seen:
            found[seen.index(wanted)] = True
            continue
        found |= (same := np.array(values, object) == by_value(plain_word(wanted)))
        if strict and not same.any():
            raise SeqcutError(
                f"{test.flag}: {quote(wanted)} never occurs in column {quote(test.column)}",
                f"{suggestion(wanted, seen[:10_000])}it holds {listing(sorted(seen))}",
            )
    return found != test.negated


def apply(data: TypedTable, tests: Sequence[Condition], ids: Sequence[str], strict: bool) -> TypedTable:
    """Keep and mark the rows. New data is not ``strict``: it need not hold every value that the tests name."""
    table, keys = data.table, data.table.keys
    if not tests or keys is None:
        return data
    passing = [_holds(test, data.key_words[test.column], test.column in ids, strict) for test in tests]

    def marks(flag: str) -> Callable[[slice], Array] | None:
        own = [(list(data.key_words).index(t.column), p) for t, p in zip(tests, passing, strict=True) if t.flag == flag]
        if own:
            return lambda block: np.logical_and.reduce([p[keys[block, key]] for key, p in own])
        return None

    keep, val, test, trainable = map(marks, ("--where", "--val-where", "--test-where", "--train-where"))
    slices = table.narrow_blocks()
    if val and test and (row := passes.first_marked(lambda block: val(block) & test(block), slices)) is not None:
        where = data.origins.where(table.origin[row])
        raise SeqcutError(f"{where}: the row passes both --val-where and --test-where", "give them different rows")

    def sides(block: slice) -> Array:
        return np.add(val(block) if val else 0, 2 * test(block) if test else 0).astype(np.int8)

    table = replace(
        table,
        trainable=passes.computed(trainable, slices) if trainable else None,
        side=passes.computed(sides, slices) if val or test else None,
    )
    if keep is None or (kept := passes.count(keep, slices)) == len(table):
        return replace(data, table=table)
    if not kept:
        raise SeqcutError(
            "no row passes --where",
            use("all tests must hold, so join the values of one column with commas in one", "where"),
        )
    return replace(data, table=table.where(keep), counts=data.counts + Counter(filtered_rows=len(table) - kept))
