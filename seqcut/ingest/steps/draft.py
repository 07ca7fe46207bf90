"""``Draft``, the table while it is being cleaned, and the types that the steps of cleaning share."""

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
from seqcut.time.zones import Times


class Joined(NamedTuple):
    """What the steps of cleaning need to know about one joined table."""

    name: str
    columns: Names  # the value columns that the table adds
    keys: Names  # the columns on which the table is matched
    step: Step | None  # for how long a row is valid; None if the table has no dates or lists events
    is_sparse: bool  # whether the table lists events or changes, and so has no row for most steps
    timed: bool  # whether the table is matched on its time column
    gives_time: bool  # whether the table is a calendar, from which the input's rows take their time
    unmatched: tuple[int, int]  # before cleaning: the input's rows without a match, and all the input's rows
    table: LongTable
    as_series: Callable[[], LongTable]  # gives the table sorted, with each combination of its keys as a series
    origins: Origins
    history: History | None  # the versions of the table's cells, under --as-of


class Match(NamedTuple):
    """The result of looking up some rows in one joined table."""

    values: Array  # (rows, columns of the joined table)
    found: Array  # (rows,): whether each row has a match
    rows: Array | None = None  # (rows,): the matching row of the joined table, or -1; None if rows were combined


# A function that takes the series and the times of some rows, and returns one Match for each joined table.
# It returns None for a table that is matched on a key which the series and the time do not determine.
Find = Callable[[Array, tuple[Array, Array | None]], list[Match | None]]
# From the series of some rows, earlier times and their own, to one joined table's latest values within those spans.
FindLatest = Callable[[Array, Times, Times], Array | None]


# From the origin of a row that --pivot has merged, a column and a value, to the origin of that value's own row.
FindPivoted = Callable[[int, str, float], int]


@dataclass(frozen=True)
class Combining:
    """How the several rows that a finer joined table has for one row of the input are combined."""

    by_column: Mapping[str, str] = field(default_factory=dict)  # the aggregate of each of their columns
    is_dated_by_end: bool = False  # whether an input row's step ends with its date, and does not begin with it


class Finders(Protocol):
    """Makes the functions that look rows up in the joined tables. ``Rejoiner`` implements it."""

    def finder(self, table: LongTable, axis: Axis, combining: Combining, beyond: bool = False) -> Find: ...

    def finder_of_latest(self, axis: Axis, number: int) -> FindLatest: ...

    def among(self, numbers: Array, count: int) -> Self: ...


@dataclass(frozen=True)
class TableInfo:
    """What the numbers in a long table stand for: its columns, its series and the files that it came from."""

    roles: Roles
    series: Series
    words: dict[str, Any]  # for each coded column, an Arrow array with the text of each code
    left_out: dict[str, str]  # for each column that is left out, the reason, such as "text" or "index"
    origins: Origins
    writing: FileFormat
    schema: Schema  # all the columns, including the joined ones
    joined: list[Joined]
    unlabelled: Sequence[int] = ()  # the numbers of the files that have no labels, whose rows count as normal
    find_pivoted: FindPivoted | None = None

    def from_input(self, names: Names) -> Names:
        """Return the columns among ``names`` that come from the input, and not from a joined table."""
        return tuple(name for name in names if not any(name in other.columns for other in self.joined))

    @property
    def readings(self) -> Names:
        """The features and targets whose values show that a row has been observed.

        A categorical feature may be set in advance, and a joined table may reach further than the input. Such columns
        are therefore used only if there are no others.
        """
        roles = self.roles
        numeric = [name for name in roles.features if name not in roles.coded]
        measured = tuple(dict.fromkeys([*numeric, *roles.targets]))
        return self.from_input(measured) or measured or roles.features

    @property
    def provenance(self) -> Provenance:
        """An object that names the file and the line of a row or a cell, for messages."""
        return _FilePlaces(self.origins, self.joined, self.find_pivoted)


class _FilePlaces(NamedTuple):
    """Names a row by its file and its line."""

    origins: Origins
    joined: list[Joined]
    find_pivoted: FindPivoted | None

    @property
    def file_names(self) -> list[str]:
        return [schema.name for schema in self.origins.schemas]

    def of_row(self, origin: int) -> str:
        return self.origins.where(origin)

    def of_cell(self, origin: int, column: str, value: float) -> str:
        """Return the file and line of a value.

        For a joined column, that is the first row of the joined table that holds the value.
        """
        for other in self.joined:
            if column not in other.columns:
                continue
            holds_value = other.table.values[:, other.columns.index(column)] == value
            if holds_value.any():
                return other.origins.where(other.table.origin[holds_value.argmax()])
        return self.origins.where(self.find_pivoted(origin, column, value) if self.find_pivoted else origin)


@dataclass(frozen=True)
class Draft:
    """One long table on its way through the steps of cleaning. At first its rows are in the order of the files."""

    rows: LongTable
    info: TableInfo
    clock: Clock
    options: TableOptions
    settings: Settings  # the saved settings, completed by the guesses made so far
    counts: Counter[str]  # the changes made so far, by reason; the steps update this counter in place
    joins: Finders | None
    # Each of the remaining fields is set by one step, for use by later steps.
    in_file_order: LongTable | None = None  # the rows before sorting, kept until the idle columns are left out
    trained_ranges: dict[str, list[float]] = field(default_factory=dict)  # the ranges that the saved settings had
    history: History | None = None  # the versions of the input's own cells
    unmatched_origin: int | None = None  # a row that one of two overlapping files has, and the other contradicts
    at: tuple[int, int | None] | None = None  # the instant of --at, and the wall clock's offset at it
    last_listed: Array | None = None  # (series,): the last time for which the input lists each series
    last_read: Array | None = None  # (series,): the last bin that had readings, even if too few for its sum
    last_stamps: Times | None = None  # (series,): those of the last rows, before they were gathered into bins
    gaps: Gaps = field(default_factory=Gaps)
    combining: Combining = field(default_factory=Combining)

    @property
    def is_applied(self) -> bool:
        """Whether these are new rows for an existing dataset, whose settings already fix the roles of the columns."""
        return self.settings.roles is not None

    @property
    def follows_a_dataset(self) -> bool:
        """Whether the settings are those of an existing dataset, as under ``apply`` and ``--like``."""
        return self.is_applied or self.settings.spelling is not None

    @property
    def axis(self) -> Axis:
        """The clock and the step, once the step has been found."""
        assert self.settings.axis
        return self.settings.axis

    @property
    def has_partial_rows(self) -> bool:
        """Whether the rows of one time are pieces of one row, as pivoted readings and versions are."""
        return bool(self.options.pivot) or self.rows.has_versions

    def with_settings(self, **changes: Any) -> Self:
        """Return the draft with other values for some settings."""
        return replace(self, settings=replace(self.settings, **changes))


@dataclass(frozen=True)
class Guess:
    """A step that fills one setting. It changes no row.

    ``setting`` names a field of ``Settings``. If the field is empty, ``guess`` computes its value. Otherwise ``reuse``,
    if given, checks the saved value against the new rows and completes it for new columns or series.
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


CleaningStep = Callable[[Draft], Draft]


# From the series and the times of some rows, and numbers of steps, to the times that lie so many steps later.
Later = Callable[[Array, Times, Array], Times]
