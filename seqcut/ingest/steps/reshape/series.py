"""Giving each series a number and an id, from the id columns of its rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, changes
from seqcut.arrow import pc, strings, to_arrow
from seqcut.engine import passes
from seqcut.engine.sorting import Numbering
from seqcut.engine.spellings import matched_ids
from seqcut.engine.words import natural_order
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.table.provenance import LINE_BITS
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.series import Series, escaped_cells


def number_series(data: TypedTable, roles: Roles, in_file_order: bool) -> tuple[LongTable, Series]:
    """Return the table with a series number for each row in place of its keys, and the ids and groups of the series.

    The series are numbered in the natural order of their ids, or by their first rows if ``in_file_order``.
    """
    table = data.table
    if not roles.ids or table.keys is None:
        return replace(table, keys=None), Series([], np.zeros(1, np.int64))
    number = table.series
    places = np.zeros((1, 0), np.int64)
    words = []
    # Each id column in turn divides the series found so far. ``places`` has the shape (series, id columns), and
    # holds the index of each series' text in ``words``.
    for name in roles.ids:
        order = natural_order(data.key_words[name])
        words.append(data.key_words[name].take(to_arrow(order)))
        key = list(data.key_words).index(name)
        number, pairs = _subdivided(number, len(places), table.keys, key, np.argsort(order))
        places = np.column_stack([places[pairs // len(order)], pairs % len(order)])
    if roles.grouped:
        group = np.cumsum(changes(places[:, 0])) - 1
    else:
        group = np.arange(len(places))
    ids = _joined_ids([column.take(to_arrow(place)) for column, place in zip(words, places.T, strict=True)])
    table = replace(table, series=number, keys=None)
    series = Series(ids, group)
    if in_file_order:
        return reordered(table, series, _first_origins(table, len(ids)))
    return table, series


def _first_origins(table: LongTable, count: int) -> Array:
    """Return where in the inputs each series first occurs."""

    def firsts(block: slice) -> tuple[Array, Array]:
        series, rows = np.unique(table.series[block], return_index=True)
        return series, table.origin[block][rows]

    first_origins = np.full(count, np.iinfo(np.int64).max)
    for series, origins in passes.each(firsts, table.narrow_blocks()):
        first_origins[series] = np.minimum(first_origins[series], origins)
    return first_origins


def reordered(table: LongTable, series: Series, ranks: Array) -> tuple[LongTable, Series]:
    """Return the table and its series, renumbered in the order of ``ranks``, which has an entry for each series."""
    if (np.diff(ranks) > 0).all():
        return table, series
    order = np.argsort(ranks)
    new_number = np.argsort(order).astype(np.int32)
    old_number = table.series
    table = replace(table, series=passes.computed(lambda block: new_number[old_number[block]], table.narrow_blocks()))
    # The groups are numbered by their first members.
    _, first_member, group = np.unique(series.group[order], return_index=True, return_inverse=True)
    return table, Series([series.ids[number] for number in order], np.argsort(np.argsort(first_member))[group])


def with_row_numbers(data: TypedTable, name: str) -> TypedTable:
    """Return a melted wide table in which the key column ``name`` numbers the files' lines, as each is a series."""
    table, keys = data.table, data.table.keys
    place = list(data.key_words).index(name)
    widths = np.array([len(schema.melt.columns) if schema.melt else 1 for schema in data.origins.schemas])
    assert keys is not None

    def lines(block: slice) -> Array:
        file, cell = np.divmod(table.origin[block], 1 << LINE_BITS)
        return (file << LINE_BITS) + cell // widths[file]

    all_lines = np.unique(
        np.concatenate(list(passes.each(lambda block: np.unique(lines(block)), table.narrow_blocks())))
    )

    def numbered(block: slice) -> Array:
        codes = keys[block].copy()
        codes[:, place] = np.searchsorted(all_lines, lines(block))
        return codes

    table = replace(table, keys=passes.computed(numbered, table.narrow_blocks()))
    return replace(data, table=table, key_words=data.key_words | {name: strings(map(str, range(len(all_lines))))})


def _subdivided(number: Array, count: int, keys: Array, key: int, ranks: Array) -> tuple[Array, Array]:
    """Divide ``count`` series further by column ``key`` of ``keys``. Return each row's new number, and the pairs.

    ``number`` is each row's series so far, and ``ranks`` is the sort position of each code of the key. Each new series
    is a pair of the two, stored as ``number * len(ranks) + rank``.
    """

    def pairs(block: slice) -> Array:
        rank = ranks.take(keys[block, key])
        if count == 1:
            return rank
        return number[block].astype(np.int64) * len(ranks) + rank

    place = Numbering(pairs, blocks(len(keys)), count * len(ranks))
    return passes.computed(lambda block: place(pairs(block)), blocks(len(keys))), place.found


def _joined_ids(parts: list[Any]) -> list[str]:
    """Return the id of each series. The texts of several id columns are escaped, and joined by slashes."""
    if len(parts) == 1:
        return parts[0].to_pylist()
    escaped = (pc.replace_substring_regex(part, r"[\\/]", r"\\\0") for part in parts)
    return pc.binary_join_element_wise(*escaped, strings(["/"])[0]).to_pylist()


def numbered_as(known: Sequence[str], table: LongTable, series: Series, columns: int) -> tuple[LongTable, Series]:
    """Return the table and its series, numbered in the order of the ``known`` ids, with any new series after them.

    An id also matches a known id that is written another way, such as 1 for 001, unless that is ambiguous.
    ``columns`` is the number of id columns.
    """
    numbers = _places_among(known, series.ids)
    new = np.flatnonzero(numbers < 0)
    if len(new):
        notice(f"the dataset does not know {counted(len(new), 'series')}: {listing([series.ids[n] for n in new])}")
    numbers[new] = len(known) + np.arange(len(new))
    ids = _in_known_spellings(known, series.ids) if len(new) and columns > 1 else series.ids
    every_id = [*known, *(ids[number] for number in new)]
    table, series = reordered(table, series, numbers)
    numbers = np.sort(numbers)
    return table, Series([every_id[number] for number in numbers], series.group, every_id, numbers, len(known))


def _in_known_spellings(known: Sequence[str], ids: list[str]) -> list[str]:
    """Return ids of several columns with each value spelled as in the ``known`` ids.

    A new visit of patient 7 would otherwise be another patient's than the known visits of 007.
    """
    columns: list[Sequence[str]] = list(zip(*map(escaped_cells, ids), strict=True))
    known_columns = zip(*map(escaped_cells, known), strict=False)
    for place, (cells, known_cells) in enumerate(zip(columns, known_columns, strict=False)):
        words, known_words = list(set(cells)), list(set(known_cells))
        matches = matched_ids(words, known_words).tolist()
        spellings = {word: known_words[match] for word, match in zip(words, matches, strict=True) if match >= 0}
        columns[place] = [spellings.get(cell, cell) for cell in cells]
    return ["/".join(cells) for cells in zip(*columns, strict=True)]


def _places_among(known: Sequence[str], ids: list[str]) -> Array:
    """Return the index of each id among the ``known`` ones, or -1. Report the ids that are written another way."""
    places = matched_ids(ids, known)
    respelled = [number for number, place in enumerate(places.tolist()) if place >= 0 and known[place] != ids[number]]
    if respelled:
        example = f"{quote(ids[respelled[0]])} for {quote(known[places[respelled[0]]])}"
        notice(f"took {counted(len(respelled), 'id')} for the dataset's own in another spelling, such as {example}")
    return places
