"""The interface of a transform, and the value that passes from one to the next."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from seqcut.arrays import Array, Arrays
from seqcut.options.table import TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.transforms.training import Training
from seqcut.table.table import Table

if TYPE_CHECKING:
    from seqcut.recipe.transforms.marks import Calendar

# It changes cells (columns, rows) in place, given the places of those columns among the values, and each row's series.
CellStep = Callable[[Array, list[int], Array], None]


class Filled(NamedTuple):
    """The values under ``--missing``. Those of the cleaned table still show which were observed."""

    values: Array  # (N, columns)
    usable: Array | None  # (N,): the rows that a window may hold; None if all
    unfilled: dict[str, int]  # the missing cells of the other rows, by column
    counts: Counter[str]
    means: Scaler | None = None  # if those are what fills


@dataclass(frozen=True)
class Staged:
    """A table on its way through the transforms. What works cell by cell waits until the rows are written."""

    cleaned: Table
    placed: SplitBorders
    filled: Filled
    steps: tuple[CellStep, ...] = ()
    calendar: Calendar | None = None
    by_series: Arrays = field(default_factory=dict)  # further arrays to store, with an entry for each series

    @classmethod
    def of(cls, cleaned: Table, placed: SplitBorders) -> Staged:
        """Return a table to which nothing has been done yet."""
        return cls(cleaned, placed, Filled(cleaned.rows.values, None, {}, Counter()))

    @property
    def training(self) -> Training:
        """The training rows."""
        return Training(self.cleaned.rows, self.placed.rows("train")[1], ())


class Transform(ABC):
    """One step from real values to tensors. It is fitted on training rows, and saved with the recipe."""

    kind: ClassVar[str]  # its name in the manifest
    shapes_later_fits: ClassVar[bool] = False  # whether those after it are fitted on what it gives

    @classmethod
    @abstractmethod
    def fit(cls, rows: Staged, options: TableOptions, earlier: Earlier) -> Self | None:
        """Return the transform that the training rows give, or None if the options ask for none."""

    @abstractmethod
    def apply(self, rows: Staged, options: TableOptions) -> Staged:
        """Return the table after this step."""

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        """Return values (rows, columns) as they were before this step. ``ids`` names each row's series, or is empty."""
        return values

    def to_json(self) -> dict[str, Any]:
        """Return what has to be saved of it."""
        return dict(vars(self))

    @classmethod
    def from_json(cls, saved: dict[str, Any], scaler: Scaler) -> Self:
        """Return the transform that was saved. The dataset's ``scaler`` has a file of its own."""
        return cls(**saved)
