"""The settings: all that was guessed about what a table means.

They are saved with the recipe. ``apply``, ``recut`` and ``--like`` hand them to ``ingest``, which then guesses only
what they leave open. So tonight's file is understood as the training file was, however little it shows by itself.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Final, Literal, NamedTuple, Self

import msgspec

from seqcut.messages.wording import number_as_written
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.time.axis import Axis, Clock
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import Step

EVENTS: Final = "events"
_SMALLEST_SHARED_CODE = 999  # A logger writes such a code in all its columns, at the end of their ranges.

# Times of the week at which no row comes, such as nights. Each is a start and a stop on the wall clock, in microseconds
# from Monday at 00:00.
Pauses = tuple[tuple[int, int], ...]


class Spelling(NamedTuple):
    """How a dataset's input was written, where a few of its rows might not show it."""

    sep: str | None
    marks: dict[str, str]  # by column: the decimal mark, and then any thousands mark
    local_offsets: bool  # whether times had offsets, and never that of UTC
    multiplied: Sequence[str] = ()  # the columns in which K, M and B multiply


class Schedule(msgspec.Struct, frozen=True, omit_defaults=True):
    """When one series has its readings."""

    pauses: Pauses = ()
    step: Step | None = None  # between two readings, if that is not the step of the other series


class Schedules(msgspec.Struct, frozen=True, omit_defaults=True):
    """When each series has its readings."""

    usual: Schedule = Schedule()
    others: tuple[tuple[Schedule, Names], ...] = ()  # each with the ids of the series that follow it


class DueReadings(msgspec.Struct, frozen=True, omit_defaults=True):
    """Which readings a bin of ``--resample`` needs to be whole."""

    rows: Schedules = Schedules()
    columns: dict[str, Schedules] = msgspec.field(default_factory=dict)  # for those that are measured at other times
    examined: Names = ()  # all columns that were looked at; those that ``columns`` lacks follow the rows
    young: Names = ()  # the series that were too short to show how their weekdays differ; --like looks at them again
    # Events have no schedule. A bin usually has several of them in so many microseconds before its end, which are given
    # for a bin that begins on each weekday. So the last bin is unfinished if a longer time follows the last event.
    longest_silences: tuple[int | None, ...] = ()
    longest_waits: tuple[int | None, ...] = ()  # likewise, from the start of the first bin to the first event


class OpeningHours(msgspec.Struct, frozen=True, omit_defaults=True):
    """The times at which a table has rows. Under ``--gaps ignore`` the rows to forecast keep to them."""

    pauses: Pauses = ()  # From the stop of each, the rows come one step apart. A table that never closes has none.
    unseen_weekdays: tuple[int, ...] = ()  # which may be open or closed, since the table is shorter than a week
    others: tuple[tuple[Pauses, Names], ...] = ()  # each with the ids of the series that have these hours


class Usual(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a column's readings were like, so that ``check`` can tell new ones that are not."""

    # The least, the mean and the most in each month of the year. The mean is 0 where most readings are not positive.
    by_month: tuple[tuple[float, float, float] | None, ...] = ()
    largest_jump: float = 0  # from one row to the next, in a table of one series


class JoinSettings(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one table of ``--join`` was understood."""

    columns: Names  # that were read from it, by which it is known again
    time: Names  # its own time columns, if its dates say when a row holds
    step: Step | None  # for how long a row holds; None for a table of events
    clock: Clock  # how its times were read
    never_pauses: bool = False  # whether a row is due at every step, so that a sum needs them all
    keys: Names | None = None  # the columns that it is matched on, besides the time
    sep: str | None = None  # under which its numbers had the marks that ``Spelling`` lists
    has_plain_dates: bool = False  # whether its rows stood for days or longer, and had no time of day
    weekday: int | None = None  # on which all its rows were dated, if they stood for weeks; Monday is 0
    has_no_offsets: bool = False  # whether nothing said on which clock its times were
    intermittent: Names = ()  # the columns that are often empty, as at night, although the table never pauses
    is_sparse: bool = False  # whether most steps between its rows have no row, as in a list of events or changes

    @property
    def own_columns(self) -> Names:
        """The columns that the table adds."""
        return tuple(name for name in self.columns if name not in (*self.time, *(self.keys or ())))


@dataclass(frozen=True)
class Settings:
    """The result of each guess. A setting is None, or empty, while it has not been guessed."""

    roles: Roles | None = None
    axis: Axis | None = None
    ids: list[str] = field(default_factory=list)  # the series, by their numbers; empty without --id
    spelling: Spelling | None = None
    ranges: dict[str, list[float]] = field(default_factory=dict)  # the lowest and highest value of each column
    # Why a column of numbers is no feature unless a flag names it: it is a "constant" or an "index". For a column that
    # was examined and holds readings, the reason is an empty string.
    idle: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # that went with the numbers of a column, such as kWh or %
    usual: dict[str, Usual] = field(default_factory=dict)
    # The least and the greatest offset from UTC, in seconds, if the times had offsets and no zone was named.
    offsets: tuple[int, int] | None = None
    tables_in_utc: tuple[int, ...] = ()  # whose times were written in UTC although a zone was named; the input is 0
    pivot_words: Names = ()
    empty_days: Literal["holidays", "missing"] | None = None  # what business days are on which all rows are empty
    label_aggregates: dict[str, str] = field(default_factory=dict)  # "mean" or "last", where rows are combined
    reading_step: Step | Literal["events"] | None = None  # between the rows that --resample gathers
    due_readings: DueReadings | None = None
    opening_hours: OpeningHours | None = None
    joins: tuple[JoinSettings, ...] = ()
    has_plain_dates: bool = False  # whether days in UTC, or beside a finer joined table, had no time of day
    weekdays: Names = ()  # on which weeks were dated that were matched with a joined table, the commonest first
    # Whether these come from release 0.4.0 or before, whose way to match dates the recipe's model has learnt.
    is_of_an_early_release: bool = False

    @property
    def is_utc(self) -> bool:
        """Whether all times were written in UTC, so that marks and bins follow that clock."""
        return self.offsets == (0, 0)

    @property
    def has_wall_times(self) -> bool:
        """Whether the times have neither an offset nor a zone, so that they do not say which instant they mean."""
        assert self.axis
        clock = self.axis.clock
        has_offsets = self.offsets or (self.spelling and self.spelling.local_offsets)
        return clock.kind == "dates" and not (has_offsets or clock.zone or clock.numbers in EPOCHS)

    def without_guesses_depending_on(self, options: Collection[str]) -> Self:
        """Return the settings less those that have to be guessed again if these options change."""
        stale = [name for name, depends_on in _DEPENDING_ON.items() if not set(depends_on).isdisjoint(options)]
        return replace(self, **{name: getattr(Settings(), name) for name in stale})

    def without_schedule(self) -> Self:
        """Return the settings without the schedule of the readings, which a repeated ``--resample`` guesses again."""
        return replace(self, reading_step=None, due_readings=None, opening_hours=None)

    def for_retraining(self) -> Self:
        """Return the settings for ``--like``, under which the options may give the columns other roles."""
        readings = dict.fromkeys(self.roles.features if self.roles else (), "")
        return replace(self, roles=None, idle=readings | self.idle, is_of_an_early_release=False)

    def marker_for(self, column: str, value: float) -> str:
        """Return the value of ``--na`` that empties some cells of a column, and no sound cell of any other."""

        def may_be_a_reading(low: float, high: float) -> bool:
            is_the_same_code = value in (low, high) and abs(value) >= _SMALLEST_SHARED_CODE
            return low <= value <= high and not is_the_same_code

        text = number_as_written(value)
        if any(may_be_a_reading(*ends) for name, ends in self.ranges.items() if name != column):
            return f"{column}={text}"
        return text

    def to_json(self) -> dict[str, Any]:
        """Return the settings as keys of the manifest's ``recipe``. The axis and the ids have places of their own."""
        content = {"roles": self.roles, "spelling": self.spelling and self.spelling._asdict(), "ranges": self.ranges}
        further = {name: getattr(self, name) for name in _UNDER_THE_KEY_SETTINGS}
        further["idle"] = {name: reason for name, reason in self.idle.items() if reason}
        if further := {name: value for name, value in further.items() if value}:
            content["settings"] = further
        return msgspec.to_builtins(content)

    @classmethod
    def from_json(cls, recipe: Mapping[str, Any], axis: Axis, ids: list[str]) -> Self:
        """Return the settings that the ``recipe`` of a manifest holds."""
        saved = msgspec.convert(recipe.get("settings", {}) | {"roles": recipe["roles"]}, cls)
        spelling = recipe["spelling"] and Spelling(**recipe["spelling"])
        return replace(saved, axis=axis, ids=ids, spelling=spelling, ranges=recipe["ranges"])


_UNDER_THE_KEY_SETTINGS = [
    each.name for each in fields(Settings) if each.name not in ("roles", "axis", "ids", "spelling", "ranges")
]

# The options that a guess took into account. Where one of them changes, that setting is guessed again.
_DEPENDING_ON = {
    "axis": ("freq", "resample", "snap", "time", "start"),
    "empty_days": ("freq", "time", "gaps", "missing"),
    "offsets": ("time", "tz"),
    "tables_in_utc": ("time", "tz"),
    "pivot_words": ("pivot", "where"),
    "reading_step": ("resample", "time", "id"),
    "due_readings": ("resample", "time", "id", "tz", "agg", "zero_fill"),
    "opening_hours": ("freq", "resample", "snap", "time", "tz", "gaps"),
    "joins": ("time", "id"),
    "has_plain_dates": ("time", "tz", "freq", "resample"),
    "weekdays": ("time", "tz", "freq", "resample"),
}
