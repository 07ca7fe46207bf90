"""``--log1p``: log(1 + value), for columns whose sizes differ by orders of magnitude."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options.table import TableOptions
from seqcut.recipe.transforms.base import Earlier, Staged, Transform
from seqcut.table.clean.ranges import refuse_below


@dataclass(frozen=True)
class Log(Transform):
    """Takes the logarithm of some columns, and of all their versions."""

    kind, shapes_later_fits = "log", True
    columns: list[str]

    @classmethod
    def fit(cls, rows: Staged, options: TableOptions, earlier: Earlier) -> Self | None:
        logged = rows.cleaned.info.roles.logged
        return cls(list(logged)) if logged else None

    def apply(self, rows: Staged, options: TableOptions) -> Staged:
        cleaned, table = rows.cleaned, rows.cleaned.table
        names = tuple(name for name in self.columns if name in cleaned.info.roles.values)
        places, hint = cleaned.info.roles.places(names), use("leave the column out of", "log1p")
        refuse_below(table, cleaned.info, names, np.nextafter(-1, 0), "has no log(1 + value)", hint)

        def logged(block: slice) -> Array:
            values = table.values[block].copy()
            values[:, places] = np.log1p(values[:, places])
            return values

        versions = dict(cleaned.versions)
        for name in set(versions).intersection(names):
            if (cells := versions[name].values).min(initial=0) <= -1:
                raise SeqcutError(f"a version of column {quote(name)} is {cells.min():g}, which has no logarithm", hint)
            versions[name] = versions[name]._replace(values=np.log1p(cells))
        with_logs = replace(table, values=passes.computed(logged, table.blocks()))
        return Staged.of(replace(cleaned, table=with_logs, versions=versions), rows.placed)

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        with np.errstate(over="ignore"):
            return np.where(np.isin(columns, self.columns), np.expm1(values), values)
