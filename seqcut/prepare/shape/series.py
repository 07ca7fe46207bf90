"""Numbering the series in the order of their ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.core.arrays import Array, blocks, changes
from seqcut.core.roles import Roles
from seqcut.prepare.read.value import TypedTable
from seqcut.prepare.shape.value import Series
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable
from seqcut.prepare.table.pairs import Numbering
from seqcut.prepare.table.words import matched
from seqcut.store.arrow import pc, strings, to_arrow, to_numpy


def number_series(data: TypedTable, roles: Roles) -> tuple[LongTable, Series]:
    """The table with ``series`` in place of its keys."""
    table = data.table
    if not roles.ids or table.keys is None:
        return replace(table, keys=None), Series([], np.zeros(1, np.int64))
    number, places = table.series, np.zeros((1, 0), np.int64)
    words = []
    # Each id column in turn divides the series found so far. ``places`` holds their words, as (series, columns).
    for name in roles.ids:
        order = to_numpy(pc.sort_indices(data.key_words[name]))
        words.append(data.key_words[name].take(to_arrow(order)))
        key = list(data.key_words).index(name)
        number, pairs = _divided(number, len(places), table.keys, key, np.argsort(order))
        places = np.column_stack([places[pairs // len(order)], pairs % len(order)])
    group = np.cumsum(changes(places[:, 0])) - 1 if roles.grouped else np.arange(len(places))
    ids = _joined([column.take(to_arrow(place)) for column, place in zip(words, places.T, strict=True)])
    return replace(table, series=number, keys=None), Series(ids, group)


def _divided(number: Array, count: int, keys: Array, key: int, ranks: Array) -> tuple[Array, Array]:
    """Each row's place among the distinct pairs of a number and a rank, and those pairs."""

    def pairs(block: slice) -> Array:
        own = ranks.take(keys[block, key])
        return own if count == 1 else number[block].astype(np.int64) * len(ranks) + own

    place = Numbering(pairs, blocks(len(keys)), count * len(ranks))
    return passes.computed(lambda block: place(pairs(block)), blocks(len(keys))), place.found


def _joined(parts: list[Any]) -> list[str]:
    if len(parts) == 1:
        return parts[0].to_pylist()
    escaped = (pc.replace_substring_regex(part, r"[\\/]", r"\\\0") for part in parts)
    return pc.binary_join_element_wise(*escaped, strings(["/"])[0]).to_pylist()


def respelled(series: Series, known: Sequence[str]) -> Series:
    """New data keeps the ids of a dataset where it writes them another way, such as 1.0 for 1."""
    places = matched(series.ids, known)
    ids = [name if place < 0 else known[place] for name, place in zip(series.ids, places.tolist(), strict=True)]
    return replace(series, ids=ids) if len(set(ids)) == len(ids) else series
