"""Static columns: a value may be given on any row of a series, and then applies to all rows of that series."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.table.rows import LongTable


def spread_static_values(draft: Draft) -> Draft:
    """Put each series' static values on all its rows."""
    return replace(draft, rows=_with_static_values(draft.rows, draft.info))


def _with_static_values(table: LongTable, info: TableInfo) -> LongTable:
    """Return the table with each series' static values on all its rows."""
    roles = info.roles
    places = roles.places(roles.static)
    columns = [_value_per_series(table, info, name, place) for name, place in zip(roles.static, places, strict=True)]
    if not any(lacking for _, lacking in columns):
        return table
    static = np.stack([values for values, _ in columns], axis=1)

    def spread(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, places] = static[table.series[block]]
        return values

    return replace(table, values=passes.computed(spread, table.blocks()))


def _value_per_series(table: LongTable, info: TableInfo, name: str, place: int) -> tuple[Array, bool]:
    """Return a static column's value in each series, and whether any row lacks the value.

    ``place`` is the column's position among the values. A value that changes within a series is refused.
    """

    def firsts(block: slice) -> tuple[Array, Array, bool]:
        """Return the series that have a value in the block, the first value of each, and whether a cell is empty."""
        series, cells = table.series[block], table.values[block, place]
        given = np.flatnonzero(~np.isnan(cells))
        rows = given[changes(series[given])]
        return series[rows], cells[rows], len(given) < len(cells)

    def differs(block: slice) -> Array:
        cells = table.values[block, place]
        return ~np.isnan(cells) & (cells != value[table.series[block]])

    value = np.full(len(info.series), np.nan)
    lacking = False
    for series, cells, lacks in passes.each(firsts, table.blocks()):
        value[series] = np.where(np.isnan(value[series]), cells, value[series])
        lacking |= lacks
    if (row := passes.first_marked(differs, table.blocks())) is not None:
        origin = table.origin[row]
        raise SeqcutError(
            f"{info.provenance.of_cell(origin, name, table.values[row, place])}: "
            f"the static column {quote(name)} "
            f"changes to {quote(info.origins.cell(origin, [name]) or 'another value')}"
            f"{info.series.mention(table.series[row], 'in')}",
            use("make it one of the", "features", "known"),
            use("check", "id"),
        )
    return value, lacking
