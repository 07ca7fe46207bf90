"""The arrays for cutting each window as its cells were known: the scaled versions, and the forecast times."""

import itertools
from functools import partial

import numpy as np

from seqcut.arrays import Array, blocks, offsets, stretch_of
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
    table: Table, borders: SplitBorders, row_arrays: RowArrays, means: Scaler | None
) -> dict[str, LazyArray]:
    """Return the arrays by name, or none if no column of a window has versions. docs/format.md describes them.

    ``means`` holds the fill values of ``--missing mean``.
    """
    names = table.cell_facts.versioned
    rows = table.rows
    count = len(rows)
    if not names:
        return {}
    by_column = [table.versions[name] for name in names]
    first_versions = offsets(np.array([len(versions.times) for versions in by_column]))
    edges = (
        versions.edges[block] + first
        for versions, first in zip(by_column, first_versions, strict=False)
        for block in blocks(count)
    )
    scaled = (
        row_arrays.scaled_cells(name, versions.values[block], rows.series[stretch_of(versions.edges, numbers(block))])
        for name, versions in zip(names, by_column, strict=True)
        for block in blocks(len(versions.values))
    )
    # One further version, which belongs to no cell, keeps the arrays from being empty.
    arrays = {
        "moments": passes.computed(partial(_moments, table), rows.narrow_blocks()),
        "train_ends": borders.train_ends,
        "version_edges": column_of(itertools.chain(edges, [first_versions[-1:]])),
        "version_times": column_of([*(versions.times for versions in by_column), np.array([NEVER])]),
        "version_values": column_of(
            itertools.chain(scaled, [row_arrays.scaled_cells(names[0], np.zeros(1), rows.series[:1])])
        ),
        "version_fills": np.stack([_fills(name, table, row_arrays, means) for name in names], axis=1),
    }
    if table.first_issue is not None:
        arrays["first_issue"] = np.array([table.first_issue])
    return {name: LazyArray.of(array) for name, array in arrays.items()}


def _moments(table: Table, block: slice) -> Array:
    """Return the forecast time of the window whose last input is each row of a block.

    That is the time of the next row. Before a gap, and at the end of a series, it is one step after the row.
    """
    rows = table.rows
    assert rows.opens is not None
    following = np.minimum(numbers(block) + 1, len(rows) - 1)
    one_step_on = zones.later(*rows.times(block), table.axis, np.ones(len(following), np.int64))[0]
    return np.where(rows.opens[following] | (following == numbers(block)), one_step_on, rows.time[following])


def _fills(name: str, table: Table, row_arrays: RowArrays, means: Scaler | None) -> Array:
    """Return each series' scaled stand-in for a cell of column ``name`` that has no version yet."""
    series = np.arange(len(table.series))
    value: Array | float = np.nan
    if name in table.roles.zeroed:
        value = 0
    elif name in table.roles.coded:
        value = len(table.words[name])  # the code of an unknown word
    elif means:
        value = means.table([name], table.series.ids)[0][:, 0]
    return row_arrays.scaled_cells(name, np.broadcast_to(value, len(series)).astype(np.float64), series)
