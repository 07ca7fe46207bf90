"""The interface of a transform, and the value that passes from one to the next."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from seqcut.arrays import Array, Arrays
from seqcut.options.table import TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.transforms.training import Training
from seqcut.table.table import Table
from seqcut.time.calendar import Calendar

# A function that changes cells in place. Its arguments are the cells as (columns, rows), the indices of those columns
# in the table's values, and the series of each row.
CellStep = Callable[[Array, list[int], Array], None]


class Filled(NamedTuple):
    """The values after ``--missing`` is applied. The table keeps its NaNs, which show the cells that were missing."""

    values: Array  # (N, columns)
    usable: Array | None  # (N,): the rows that a window may hold; None if all
    unfilled: dict[str, int]  # the number of missing cells that make a row unusable, by column
    counts: Counter[str]  # the filled cells and the unusable rows, for the manifest
    means: Scaler | None = None  # the fill values of --missing mean, as the centers of a scaler


@dataclass(frozen=True)
class Staged:
    """A table on its way through the transforms.

    Changes that work cell by cell are collected in ``steps``, and are made only when the rows are written.
    """

    table: Table
    borders: SplitBorders
    filled: Filled
    steps: tuple[CellStep, ...] = ()
    calendar: Calendar | None = None
    by_series: Arrays = field(default_factory=dict)  # further arrays to store, with an entry for each series

    @classmethod
    def of(cls, table: Table, borders: SplitBorders) -> Staged:
        """Return a table to which nothing has been done yet."""
        return cls(table, borders, Filled(table.rows.values, None, {}, Counter()))

    @property
    def training(self) -> Training:
        """The training rows, with no columns selected yet."""
        return Training(self.table.rows, self.borders.rows("train")[1], ())


class Transform(ABC):
    """One step from real values to tensors. It is fitted on training rows, and saved with the recipe."""

    kind: ClassVar[str]  # the name of the transform in the manifest
    shapes_later_fits: ClassVar[bool] = False  # whether later transforms are fitted on the output of this one

    @classmethod
    @abstractmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self | None:
        """Return the transform that the training rows give, or None if the options ask for none."""

    @abstractmethod
    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        """Return the table after this step."""

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        """Return values (rows, columns) as they were before this step. ``ids`` names each row's series, or is empty."""
        return values

    def to_json(self) -> dict[str, Any]:
        """Return the fields of the transform that the manifest saves."""
        return dict(vars(self))

    @classmethod
    def from_json(cls, saved: dict[str, Any], scaler: Scaler) -> Self:
        """Return the transform that ``to_json`` saved. ``scaler`` is the dataset's, which is saved separately."""
        return cls(**saved)
