"""The table as it was known when train ends. Nothing that is fitted or trained on may be any newer."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.options.table import Names
from seqcut.recipe.borders.placed import SplitBorders
from seqcut.table.clean.value import CleanTable
from seqcut.table.versions.lookup import NEVER


def train_ends(cleaned: CleanTable, placed: SplitBorders, shared: bool) -> Array:
    """Return, for each series, the time of its first row after train, or ``NEVER`` if it has none.

    Where the series have ``shared`` borders, the earliest of those times holds for all.
    """
    stop = placed.rows("train")[1]
    ends = np.where(stop < cleaned.edges[1:], cleaned.table.time.take(stop, mode="clip"), NEVER)
    if shared:
        return np.full_like(ends, ends.min())
    return ends


def as_known_in_training(cleaned: CleanTable, placed: SplitBorders, names: Names, lead: int = 0) -> CleanTable:
    """Return the table whose training rows hold, in the columns ``names``, only what was known when train ends.

    With a ``lead``, the first window after train has its moment so many rows sooner.
    """
    table, roles, stop, ends = cleaned.table, cleaned.info.roles, placed.rows("train")[1], placed.train_ends
    versioned = {name: versions for name, versions in cleaned.versions.items() if name in names}
    delayed = {name: rows for name, rows in roles.delayed if name in names}
    if lead:
        delayed |= {name: delayed.get(name, 0) + lead for name in (*roles.features, *roles.targets)}
    if not (versioned or delayed):
        return cleaned

    def of_block(block: slice) -> Array:
        values, rows, series = table.values[block].copy(), numbers(block), table.series[block]
        trains = rows < stop[series]
        for name, versions in versioned.items():
            known = versions.known_at(rows[trains], ends[series[trains]])
            values[trains, roles.values.index(name)] = np.nan_to_num(known) if name in roles.zeroed else known
        for name, late in delayed.items():
            goes_on = stop[series] < cleaned.edges[series + 1]
            values[trains & goes_on & (rows >= stop[series] - late), roles.values.index(name)] = np.nan
        return values

    known = replace(table, values=passes.computed(of_block, table.blocks()))
    lacking = passes.total(lambda block: known.absent(block).sum(axis=0), table.blocks()).tolist()
    return replace(cleaned, table=known, missing={name: n for name, n in zip(roles.values, lacking, strict=True) if n})
