"""The arrays from which windows are cut as they were known: the scaled versions, and the times that they are held
to.
"""

import itertools
from functools import partial

import numpy as np

from seqcut.arrays import Array, blocks, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.lazy import LazyArray
from seqcut.engine.spill import column_of
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.scaled.arrays import RowArrays
from seqcut.recipe.scaler import Scaler
from seqcut.table.table import Table
from seqcut.table.versions import NEVER
from seqcut.time import zones


def arrays_of_versions(
    cleaned: Table, placed: SplitBorders, rows: RowArrays, means: Scaler | None
) -> dict[str, LazyArray]:
    """Return the arrays by name. docs/format.md describes them."""
    names, table, count = cleaned.cell_facts.versioned, cleaned.rows, len(cleaned.rows)
    if not names:
        return {}
    every = [cleaned.versions[name] for name in names]
    before = offsets(np.array([len(versions.times) for versions in every]))
    edges = (own.edges[block] + first for own, first in zip(every, before, strict=False) for block in blocks(count))
    scaled = (
        rows.scaled_cells(name, own.values[block], table.series[owner(own.edges, numbers(block))])
        for name, own in zip(names, every, strict=True)
        for block in blocks(len(own.values))
    )
    # One further version, which belongs to no cell, keeps the arrays from being empty.
    found = {
        "moments": passes.computed(partial(_moments, cleaned), table.narrow_blocks()),
        "train_ends": placed.train_ends,
        "version_edges": column_of(itertools.chain(edges, [before[-1:]])),
        "version_times": column_of([*(own.times for own in every), np.array([NEVER])]),
        "version_values": column_of(
            itertools.chain(scaled, [rows.scaled_cells(names[0], np.zeros(1), table.series[:1])])
        ),
        "version_fills": np.stack([_fills(name, cleaned, rows, means) for name in names], axis=1),
    }
    if cleaned.first_issue is not None:
        found["first_issue"] = np.array([cleaned.first_issue])
    return {name: LazyArray.of(array) for name, array in found.items()}


def _moments(cleaned: Table, block: slice) -> Array:
    """Return the moment of the window whose last input is each row: the time of the next row, or one step on."""
    table = cleaned.rows
    assert table.opens is not None
    following = np.minimum(numbers(block) + 1, len(table) - 1)
    one_step_on = zones.later(*table.times(block), cleaned.axis, np.ones(len(following), np.int64))[0]
    return np.where(table.opens[following] | (following == numbers(block)), one_step_on, table.time[following])


def _fills(name: str, cleaned: Table, rows: RowArrays, means: Scaler | None) -> Array:
    """Return what stands, in each series, for a cell that had no version yet."""
    series = np.arange(len(cleaned.series))
    value: Array | float = np.nan
    if name in cleaned.roles.zeroed:
        value = 0
    elif name in cleaned.roles.coded:
        value = len(cleaned.words[name])  # the code of an unknown word
    elif means:
        value = means.table([name], cleaned.series.ids)[0][:, 0]
    return rows.scaled_cells(name, np.broadcast_to(value, len(series)).astype(np.float64), series)
