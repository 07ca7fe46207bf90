"""``Table``, the one value that ``ingest`` hands to the code that fits, cuts and stores a dataset."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array, count_by_column
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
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
    """The cleaned rows in original units, sorted by series and time, before any splitting or scaling."""

    rows: LongTable  # one for each step, with ``opens`` marking where a gap comes before a row
    settings: Settings  # with the roles and the axis
    series: Series
    edges: Array  # (series + 1,): the first row of each series, and the number of rows
    words: dict[str, Any]  # for each coded column, an Arrow array of what its codes stand for
    provenance: Provenance
    gaps: Gaps
    missing: dict[str, int]  # the number of missing cells in each column that has any
    left_out: dict[str, str]  # why each unused column is no feature: text, empty, constant or index
    counts: Counter[str]  # how often reading and cleaning changed the input, by kind of change
    versions: dict[str, Versions]  # by column, for the columns that have any; ``rows`` holds the latest version
    first_issue: int | None  # No window of val or test may have a forecast time before this time.
    unlabelled: Sequence[int] = ()  # the numbers of the files that have no labels, and whose rows count as normal

    @property
    def roles(self) -> Roles:
        """The role of each column."""
        assert self.settings.roles
        return self.settings.roles

    @property
    def axis(self) -> Axis:
        """The clock and the step of the rows."""
        assert self.settings.axis
        return self.settings.axis

    @property
    def cell_facts(self) -> CellFacts:
        """Which of the columns that a window shows have versions, and whether a cell may lack a value."""
        shown = self.roles.features + self.roles.targets + self.roles.known
        versioned = tuple(name for name in self.versions if name in shown)
        return CellFacts(versioned, has_holes=bool(self.missing or versioned))

    def where(self, row: int) -> str:
        """Return the file and the line of a row, for a message."""
        return self.provenance.of_row(self.rows.origin[row])

    def refuse_below(self, names: Names, least: float, problem: str, hint: Advice) -> None:
        """Refuse the table if a value in the named columns, or any version of one, is less than ``least``.

        ``problem`` completes the message after the value and its column, as in "is a negative weight".
        """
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
                add(na=self.settings.marker_for(name, value)).when("it stands for a missing reading"),
            )
        for name in names:
            if name not in self.versions:
                continue
            if (lowest := self.versions[name].values.min(initial=least)) < least:
                raise SeqcutError(f"a version of column {quote(name)} is {lowest:g}, which {problem}", hint)

    def mapped(self, names: Names, function: Callable[[Array], Array]) -> Self:
        """Return the table with a function applied to every value of the named columns, and to every version."""
        rows, places = self.rows, self.roles.places(names)

        def mapped_block(block: slice) -> Array:
            values = rows.values[block].copy()
            values[:, places] = function(values[:, places])
            return values

        changed = {
            name: versions._replace(values=function(versions.values))
            for name, versions in self.versions.items()
            if name in names
        }
        values = passes.computed(mapped_block, rows.blocks())
        return replace(self, rows=replace(rows, values=values), versions=self.versions | changed)

    def as_known_at(self, times: Array, stops: Array, names: Names) -> Self:
        """Return the table in which some columns hold the versions that were known at a time, in the earlier rows.

        ``times`` and ``stops`` are (series,). The rows of a series from its stop on keep their latest versions.
        """
        rows, roles = self.rows, self.roles
        revised = {name: own for name, own in self.versions.items() if name in names}

        def known_values(block: slice) -> Array:
            values, series = rows.values[block].copy(), rows.series[block]
            is_earlier = numbers(block) < stops[series]
            for name, versions in revised.items():
                known = versions.known_at(numbers(block)[is_earlier], times[series[is_earlier]])
                values[is_earlier, roles.values.index(name)] = np.nan_to_num(known) if name in roles.zeroed else known
            return values

        return self.with_values(known_values) if revised else self

    def with_values(self, of_block: Callable[[slice], Array]) -> Self:
        """Return the table with the values that a function gives for each block, and missing cells recounted."""
        rows = replace(self.rows, values=passes.computed(of_block, self.rows.blocks()))
        lacking = passes.total(lambda block: count_by_column(rows.absent(block)), rows.blocks()).tolist()
        missing = {name: count for name, count in zip(self.roles.values, lacking, strict=True) if count}
        return replace(self, rows=rows, missing=missing)
