"""Static columns: a value may be given on any of its series' rows, and then holds for all."""

from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array, changes
from seqcut.core.errors import SeqcutError, quote
from seqcut.prepare.shape.value import Legend
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import Table


def spread_static(table: Table, legend: Legend) -> Table:
    """The table with each series' static values on all its rows."""
    roles = legend.roles
    places = roles.places(roles.static)
    found = [_values(table, legend, name, place) for name, place in zip(roles.static, places, strict=True)]
    if not any(lacking for _, lacking in found):
        return table
    static = np.stack([values for values, _ in found], axis=1)

    def spread(part: slice) -> Array:
        values = table.values[part].copy()
        values[:, places] = static[table.series[part]]
        return values

    return replace(table, values=passes.computed(spread, table.blocks()))


def _values(table: Table, legend: Legend, name: str, place: int) -> tuple[Array, bool]:
    """The column's value in each series, and whether any row lacks it."""

    def firsts(part: slice) -> tuple[Array, Array, bool]:
        own, cells = table.series[part], table.values[part, place]
        given = np.flatnonzero(~np.isnan(cells))
        rows = given[changes(own[given])]
        return own[rows], cells[rows], len(given) < len(cells)

    def differs(part: slice) -> Array:
        cells = table.values[part, place]
        return ~np.isnan(cells) & (cells != value[table.series[part]])

    value, lacking = np.full(len(legend.series), np.nan), False
    for series, cells, lacks in passes.each(firsts, table.blocks()):
        value[series] = np.where(np.isnan(value[series]), cells, value[series])
        lacking |= lacks
    if (row := passes.first_marked(differs, table.blocks())) is not None:
        origin = table.origin[row]
        raise SeqcutError(
            f"{legend.where(origin, name, table.values[row, place])}: the static column {quote(name)} changes to "
            f"{quote(legend.origins.cell(origin, [name]) or 'another value')}"
            f"{legend.series.mention(table.series[row], 'in')}",
            "make it one of the --features or --known, or check --id",
        )
    return value, lacking
