"""The table as it was known when train ends. Nothing that is fitted or trained on may be any newer."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, bisect
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.options.table import Names, TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.table.table import Table
from seqcut.table.versions import NEVER


def first_moments(time: Array, edges: Array, stop: Array, lead: int, shared: bool) -> Array:
    """Return, for each series, the moment of its first window after train, or ``NEVER`` if it has no later row.

    The series lie between ``edges`` and train up to ``stop``. Under ``shared`` borders the earliest holds for all.
    """
    moments = np.where(stop < edges[1:], time.take(np.maximum(stop - lead, edges[:-1]), mode="clip"), NEVER)
    if shared:
        return np.full_like(moments, moments.min())
    return moments


def first_unknown_rows(time: Array, edges: Array, stop: Array, late: int, shared: bool) -> Array:
    """Return each series' first training row whose cell is unknown at the moment of the first window after train.

    The series lie between ``edges`` and train up to ``stop``, and ``late`` counts the rows of a delay and a lead.
    Under ``shared`` borders that also holds for a series which ends just before them.
    """
    goes_on, first = stop < edges[1:], np.maximum(stop - late, edges[:-1])
    is_long = goes_on & (stop - late >= edges[:-1])
    if not (late and shared and is_long.any()) or goes_on.all():
        return np.where(goes_on, first, stop)
    since = time.take(first[is_long]).max()
    return np.where(goes_on, first, bisect(time, edges[:-1], stop, since))


def as_known_in_training(cleaned: Table, placed: SplitBorders, names: Names, options: TableOptions) -> Table:
    """Return the table whose training rows hold, in the columns ``names``, only what was known when train ends.

    With a lead, the first window after train has its moment so many rows sooner.
    """
    table, roles, stop, ends = cleaned.rows, cleaned.roles, placed.rows("train")[1], placed.train_ends
    versioned = {name: versions for name, versions in cleaned.versions.items() if name in names}
    delayed = {name: rows for name, rows in roles.delayed if name in names}
    if options.lead:
        readings = (name for name in (*roles.features, *roles.targets) if name in names)
        delayed |= {name: delayed.get(name, 0) + options.lead for name in readings}
        ends = first_moments(table.time, cleaned.edges, stop, options.lead, options.shares_borders)
    if not (versioned or delayed):
        return cleaned
    unknown_from = {
        late: first_unknown_rows(table.time, cleaned.edges, stop, late, options.shares_borders)
        for late in set(delayed.values())
    }

    def of_block(block: slice) -> Array:
        values, rows, series = table.values[block].copy(), numbers(block), table.series[block]
        trains = rows < stop[series]
        for name, versions in versioned.items():
            known = versions.known_at(rows[trains], ends[series[trains]])
            values[trains, roles.values.index(name)] = np.nan_to_num(known) if name in roles.zeroed else known
        for name, late in delayed.items():
            values[trains & (rows >= unknown_from[late][series]), roles.values.index(name)] = np.nan
        return values

    known = replace(table, values=passes.computed(of_block, table.blocks()))
    lacking = passes.total(lambda block: known.absent(block).sum(axis=0), table.blocks()).tolist()
    return replace(cleaned, rows=known, missing={name: n for name, n in zip(roles.values, lacking, strict=True) if n})
