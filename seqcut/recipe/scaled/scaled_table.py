"""``ScaledTable``: the scaled rows with the borders of the splits, before any window is cut from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.lazy import LazyArray
from seqcut.recipe.index import Index, Runs
from seqcut.table.cell_facts import CellFacts
from seqcut.time.axis import Gaps

_INDEXED = ("labels", "time", "utc_offset", "weights", "trainable", "moments", "train_ends", "first_issue")
_SEARCHED = ("version_edges", "version_times", "version_values")  # A search needs NumPy's own arrays.


class SplitRows(NamedTuple):
    """How many rows a split holds, and its first and last time as text."""

    rows: int
    first: str = ""
    last: str = ""


@dataclass(frozen=True)
class ScaledTable:
    """The arrays that windows are cut from, with their index and what cleaning found.

    docs/format.md lists the arrays. Unlike in a stored dataset, ``labels`` always holds the label of each row, and the
    masks are always present.
    """

    arrays: dict[str, LazyArray]
    index: Index
    gapless: Runs  # the runs as they would be if no cell were missing
    splits: dict[str, SplitRows]
    marks: list[str]  # the names of the columns of the array ``marks``
    left_out: dict[str, str]  # why each unused column is no feature: text, empty or index
    changes: dict[str, int]  # the rows and cells that cleaning changed, by reason
    missing: dict[str, int]  # the missing cells, by column
    unfilled: dict[str, int]  # the missing cells that make a row unusable, by column
    gaps: Gaps
    cells: CellFacts
    real: dict[str, LazyArray] = field(default_factory=dict)  # the cleaned rows in original units, and their versions
    forecast: bool = False  # whether each series ends with rows that lie beyond the data

    @property
    def series_rows(self) -> Array:
        """The number of rows of each series."""
        return np.diff(self.index.series.first_row, append=len(self.arrays["time"]))


def by_row(arrays: Mapping[str, LazyArray]) -> dict[str, Array]:
    """Return the arrays by which windows are chosen and weighted. They can be indexed with any row numbers."""
    searched = {name: arrays[name][:] for name in _SEARCHED if name in arrays}
    return searched | {name: cast(Array, arrays[name]) for name in _INDEXED if name in arrays}
