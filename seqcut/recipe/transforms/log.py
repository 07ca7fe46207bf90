"""``--log1p``: log(1 + value), for columns whose sizes differ by orders of magnitude."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.hints import use
from seqcut.options.table import TableOptions
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.transforms.base import Staged, Transform


@dataclass(frozen=True)
class Log(Transform):
    """Takes the logarithm of some columns, and of all their versions."""

    kind = "log"
    shapes_later_fits = True
    columns: list[str]

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self | None:
        logged = staged.table.roles.logged
        return cls(list(logged)) if logged else None

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        names = tuple(name for name in self.columns if name in staged.table.roles.values)
        hint = use("leave the column out of", "log1p")
        staged.table.refuse_below(names, np.nextafter(-1, 0), "has no log(1 + value)", hint)
        return Staged.of(staged.table.mapped(names, np.log1p), staged.borders)

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        with np.errstate(over="ignore"):
            return np.where(np.isin(columns, self.columns), np.expm1(values), values)
