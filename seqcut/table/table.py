"""The table: all that the two halves of the program share."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, add
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.table.cell_facts import CellFacts
from seqcut.table.provenance import Provenance
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.series import Series
from seqcut.table.settings import Settings
from seqcut.table.versions import Versions
from seqcut.time.axis import Axis, Gaps


@dataclass(frozen=True)
class Table:
    """The rows in original units, sorted by series and time. It knows no border, scaler or window."""

    rows: LongTable  # one for each step, with ``opens`` marking where a gap comes before a row
    settings: Settings  # with the roles and the axis
    series: Series
    edges: Array  # (series + 1,): the first row of each series, and the number of rows
    words: dict[str, Any]  # for each coded column, an Arrow array of what its codes stand for
    provenance: Provenance
    gaps: Gaps
    missing: dict[str, int]  # cells, for the columns that lack any
    left_out: dict[str, str]  # why each unused column is no feature: text, empty, constant or index
    counts: Counter[str]  # of all changes to the rows as they were written, by reason
    versions: dict[str, Versions]  # of the columns that have any; the rows hold the latest
    first_issue: int | None  # No window of val or test may have its moment before this time.
    unlabelled: Sequence[int] = ()  # the numbers of the files that have no labels, and whose rows count as normal

    @property
    def roles(self) -> Roles:
        """Which column does what."""
        assert self.settings.roles
        return self.settings.roles

    @property
    def axis(self) -> Axis:
        """The clock and the step of the rows."""
        assert self.settings.axis
        return self.settings.axis

    @property
    def cell_facts(self) -> CellFacts:
        """Which of the columns that a window shows have versions, and whether any cell lacks a value."""
        shown = self.roles.features + self.roles.targets + self.roles.known
        versioned = tuple(name for name in self.versions if name in shown)
        return CellFacts(versioned, has_holes=bool(self.missing or versioned))

    def where(self, row: int) -> str:
        """Return the file and the line of a row, for a message."""
        return self.provenance.of_row(self.rows.origin[row])

    def refuse_below(self, names: Names, least: float, problem: str, hint: Advice) -> None:
        """Refuse the first value of some columns that is less than ``least``, in any of its versions."""
        rows, places = self.rows, self.roles.places(names)

        def too_low(block: slice) -> Array:
            return np.asarray((rows.values[block][:, places] < least).any(axis=1))

        if names and (row := passes.first_marked(too_low, rows.blocks())) is not None:
            column = (rows.values[row][places] < least).argmax()
            name, value = names[column], rows.values[row, places[column]]
            raise SeqcutError(
                f"{self.provenance.of_cell(rows.origin[row], name, value)}: "
                f"{value:g} in column {quote(name)} {problem}",
                hint,
                add(na=f"{value:g}").when("it stands for a missing reading"),
            )
        for name in (name for name in names if name in self.versions):
            if (lowest := self.versions[name].values.min(initial=least)) < least:
                raise SeqcutError(f"a version of column {quote(name)} is {lowest:g}, which {problem}", hint)

    def mapped(self, names: Names, function: Callable[[Array], Array]) -> Self:
        """Return the table with a function applied to each value of some columns, in all of its versions."""
        rows, places = self.rows, self.roles.places(names)

        def of_block(block: slice) -> Array:
            values = rows.values[block].copy()
            values[:, places] = function(values[:, places])
            return values

        changed = {
            name: own._replace(values=function(own.values)) for name, own in self.versions.items() if name in names
        }
        values = passes.computed(of_block, rows.blocks())
        return replace(self, rows=replace(rows, values=values), versions=self.versions | changed)
