"""The table while it is being cleaned, and the form that each step of cleaning has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

from seqcut.arrays import Array
from seqcut.ingest.parsing.schema import FileFormat, Origins, Schema
from seqcut.ingest.steps.versions.history import History
from seqcut.options.table import Names, TableOptions
from seqcut.table.provenance import Provenance
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.series import Series
from seqcut.table.settings import Settings
from seqcut.time.axis import Axis, Clock, Gaps
from seqcut.time.step import Step


class Joined(NamedTuple):
    """What later stages know of a joined table."""

    name: str
    columns: Names  # the values that it gives
    keys: Names  # the columns on which it is matched
    step: Step | None  # for how long a row holds, if it has dates and is no table of events
    timed: bool  # whether it is matched by its time
    gives_time: bool
    unmatched: tuple[int, int]  # how many rows had no match as they were read, and how many there were
    table: LongTable
    origins: Origins
    history: History | None  # under --as-of


class Match(NamedTuple):
    """What one joined table gives some rows."""

    values: Array  # (rows, its columns)
    found: Array  # (rows,)
    rows: Array | None = None  # of the joined table, unless several were combined


# From the series and times of some rows to a match in each joined table, or None where it cannot be reached.
Find = Callable[[Array, tuple[Array, Array | None]], list[Match | None]]


class Finders(Protocol):
    """See ``Rejoiner.finder``."""

    def finder(self, axis: Axis, hows: Mapping[str, str], beyond: bool = False) -> Find: ...


@dataclass(frozen=True)
class TableInfo:
    """What a table's numbers stand for. It holds through all later stages."""

    roles: Roles
    series: Series
    words: dict[str, Any]  # for each coded column, an Arrow array of what its codes stand for
    left_out: dict[str, str]  # column: text, empty or index
    origins: Origins
    writing: FileFormat
    schema: Schema  # all the columns, with those that were joined
    joined: list[Joined]
    unlabelled: Sequence[int] = ()  # the numbers of the files whose rows count as normal for want of labels

    def own(self, names: Names) -> Names:
        """Return those of these columns that come from the input, and not from a joined table."""
        return tuple(name for name in names if not any(name in other.columns for other in self.joined))

    @property
    def readings(self) -> Names:
        """The features and targets whose values show that a row has happened.

        A word may be set in advance, and a joined table may reach further than the input, so those count last.
        """
        roles = self.roles
        measured = tuple(dict.fromkeys([*(name for name in roles.features if name not in roles.coded), *roles.targets]))
        return self.own(measured) or measured or roles.features

    @property
    def provenance(self) -> Provenance:
        """What leads from a row back to its file."""
        return _FilePlaces(self.origins, self.joined)


class _FilePlaces(NamedTuple):
    """Names a row by its file and its line."""

    origins: Origins
    joined: list[Joined]

    @property
    def file_names(self) -> list[str]:
        return [schema.name for schema in self.origins.schemas]

    def of_row(self, origin: int) -> str:
        return self.origins.where(origin)

    def of_cell(self, origin: int, column: str, value: float) -> str:
        """Return the file and line of a value. That of a joined column is the first that holds it."""
        for other in (other for other in self.joined if column in other.columns):
            if (same := other.table.values[:, other.columns.index(column)] == value).any():
                return other.origins.where(other.table.origin[same.argmax()])
        return self.origins.where(origin)


@dataclass(frozen=True)
class Draft:
    """One long table on its way through the steps of cleaning. At first its rows are in the order of the files."""

    rows: LongTable
    info: TableInfo
    clock: Clock
    options: TableOptions
    settings: Settings  # those that were saved, and those that have been guessed since
    counts: Counter[str]  # of all changes so far, by reason; each step adds its own
    joins: Finders | None
    # What a step leaves for later ones.
    in_file_order: LongTable | None = None
    history: History | None = None  # the versions of the input's own cells
    unmatched_origin: int | None = None  # a row that one of two overlapping files has, and the other contradicts
    at: tuple[int, int | None] | None = None  # the instant of --at, and the wall clock's offset at it
    last_listed: Array | None = None  # (series,): the time up to which the input speaks of each series
    gaps: Gaps = field(default_factory=Gaps)
    combined_by: dict[str, str] = field(default_factory=dict)  # the aggregate of each column of a finer joined table

    @property
    def is_applied(self) -> bool:
        """Whether these are new rows for an existing recipe, which has settled the roles of the columns."""
        return self.settings.roles is not None

    @property
    def axis(self) -> Axis:
        """The clock and the step, once the step has been found."""
        assert self.settings.axis
        return self.settings.axis

    @property
    def has_versions(self) -> bool:
        """Whether the rows of one time are still the versions of one row."""
        return self.rows.as_of is not None

    @property
    def has_partial_rows(self) -> bool:
        """Whether the rows of one time are pieces of one row, as pivoted readings and versions are."""
        return bool(self.options.pivot) or self.has_versions

    def with_settings(self, **changes: Any) -> Self:
        """Return the draft with other values for some settings."""
        return replace(self, settings=replace(self.settings, **changes))


@dataclass(frozen=True)
class Guess:
    """A step that fills one setting. It changes no row.

    If the setting has been saved already, ``guess`` is not called. Then ``reuse`` may hold the saved value against the
    new rows, and complete it for columns or series that it does not know.
    """

    setting: str
    guess: Callable[[Draft], Any]
    reuse: Callable[[Draft], Any] | None = None

    def __call__(self, draft: Draft) -> Draft:
        if not getattr(draft.settings, self.setting):
            return draft.with_settings(**{self.setting: self.guess(draft)})
        if self.reuse:
            return draft.with_settings(**{self.setting: self.reuse(draft)})
        return draft
