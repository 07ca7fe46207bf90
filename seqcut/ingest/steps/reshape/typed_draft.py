"""The state that the steps of reshaping pass on, while they turn the inputs into one long table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from seqcut.ingest.guess.joins import Link
from seqcut.ingest.parsing.schema import RawTables, TypedTable
from seqcut.ingest.steps.reshape.design import Design
from seqcut.ingest.steps.versions.history import History
from seqcut.options.table import TableOptions
from seqcut.table.roles import Roles
from seqcut.table.settings import Settings
from seqcut.time.axis import Clock

if TYPE_CHECKING:
    from seqcut.ingest.steps.join.rows import Join


class JoinedInput(NamedTuple):
    """One table of ``--join``, once its times have been read."""

    data: TypedTable
    link: Link
    clock: Clock
    history: History | None = None  # the versions of its cells


@dataclass(frozen=True)
class TypedDraft:
    """The typed columns of the inputs on their way through the steps of reshaping."""

    raw: RawTables[Design]  # the tables as they were read
    options: TableOptions
    settings: Settings
    data: TypedTable
    roles: Roles
    left_out: dict[str, str]  # why each unused column is no feature
    # What a step leaves for later ones.
    unlabelled: Sequence[int] = ()  # the numbers of the files that have no labels
    clock: Clock = field(default_factory=lambda: Clock("none"))
    others: Sequence[JoinedInput] = ()  # the tables of --join
    joins: Sequence["Join"] = ()

    @property
    def design(self) -> Design:
        """The roles and the choice of columns, as decided from the headers and first rows."""
        return self.raw.design

    @property
    def saved_clock(self) -> Clock | None:
        """How the times of the existing dataset were read, if there is such a dataset."""
        return self.settings.axis.clock if self.settings.axis else None
