"""``--na COL=NUMBER``: a number that stands for a missing reading in one column, and may be a reading in others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.spellings import by_value
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import UsageError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable


def _markers(options: TableOptions) -> list[tuple[str, float]]:
    return list(filter(None, map(phrases.marker_of_a_column, options.na)))


def blank_marked_cells(draft: Draft) -> Draft:
    """Empty the cells that hold their column's marker. A marker of a column that has no numbers is refused."""
    roles = draft.info.roles
    for name, number in [] if draft.is_applied else _markers(draft.options):
        if draft.info.schema.need(name, "--na").name in roles.coded:
            message = f"--na can name only a column of numbers, and {quote(name)} holds categories"
            raise UsageError(message, use("give", na=f"{number:g}"))
    return replace(draft, rows=without_marked_cells(draft.rows, roles.values, draft.info.words, draft.options))


def without_marked_cells(
    table: LongTable, columns: Names, words: Mapping[str, Any], options: TableOptions
) -> LongTable:
    """Return the table with NaN in each cell that holds its column's marker.

    ``columns`` names the table's values. A column of classes holds the places of its ``words``.
    """
    marked = [
        (place, _as_stored(number, words.get(column)))
        for name, number in _markers(options)
        for place, column in enumerate(columns)
        if column == name or (name not in columns and column.strip().casefold() == name.casefold())
    ]

    def blanked(block: slice) -> Array:
        values = table.values[block].copy()
        for place, stored in marked:
            values[np.isin(values[:, place], stored), place] = np.nan
        return values

    return replace(table, values=passes.computed(blanked, table.blocks())) if marked else table


def _as_stored(number: float, words: Any) -> list[float]:
    """Return the values by which a column holds a number: itself, or the codes of those ``words`` that spell it."""
    if words is None:
        return [number]
    return [code for code, word in enumerate(words.to_pylist()) if by_value(word) == number]
