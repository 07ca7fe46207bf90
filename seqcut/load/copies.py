"""Recognising rows by their values, to tell whether a dataset trained on them."""

from collections.abc import Callable, Sequence

import numpy as np

from seqcut.arrays import Array, blocks, ramps
from seqcut.load.columns import DatasetRows
from seqcut.load.opened import OpenedDataset

_ODD = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it spreads a change over all the higher bits.
_TIMES_THE_CHANCE = 3

Cells = Callable[[str, slice], Array]  # from a column's name and some rows, to the cells in original units
Spans = tuple[Array, Array]  # the first row of some stretch of each series, and its stop


def stored_cells(opened: OpenedDataset) -> Cells:
    """Return the function that reads a dataset's columns."""
    columns = {column.name: column for column in DatasetRows(opened).columns()}
    return lambda name, rows: columns[name].cells(rows)


def count_of_trained_rows(trained: OpenedDataset, names: Sequence[str], cells: Cells, rows: Spans) -> int:
    """Return how many of some other ``rows`` equal a training row of a dataset, or 0 if chance explains that many.

    The rows are compared in the numeric features that are among ``names``.
    """
    roles = trained.design.roles
    names = [name for name in roles.features if name in names and name not in roles.coded]
    if not names or "train" not in trained.manifest.splits or not (rows[0] < rows[1]).any():
        return 0
    own, others = (
        _hashes_within(stored_cells(trained), names, trained.split_rows("train")),
        _hashes_within(cells, names, rows),
    )
    distinct = np.unique(own)
    count = int(np.isin(others, distinct).sum())
    # A row that is new is about as likely to have a twin in train as a training row is.
    chance = 2 * (1 - len(distinct) / len(own))
    return count if count > _TIMES_THE_CHANCE * chance * len(others) else 0


def _hashes_within(cells: Cells, names: Sequence[str], rows: Spans) -> Array:
    first, stop = rows
    start = int(first.min())
    return _hashes(cells, names, slice(start, int(stop.max())))[
        np.repeat(first - start, stop - first) + ramps(stop - first)
    ]


def _hashes(cells: Cells, names: Sequence[str], rows: slice) -> Array:
    """Return a number for each row that is the same for rows with the same cells."""
    hashes = np.zeros(rows.stop - rows.start, np.uint64)
    for part in blocks(len(hashes)):
        for name in names:
            column = cells(name, slice(rows.start + part.start, rows.start + part.stop))
            bits = np.nan_to_num(column + 0.0, nan=np.inf).view(np.uint64)  # Adding 0 turns -0 into 0.
            hashes[part] = (hashes[part] ^ bits ^ (bits >> np.uint64(32))) * _ODD
    return hashes
