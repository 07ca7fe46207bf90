"""The recipe: all that was learnt from a table, and that turns new rows into model inputs and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from seqcut.core.axis import Axis
from seqcut.core.roles import Roles
from seqcut.core.scaler import Scaler


class Spelling(NamedTuple):
    """How a dataset's input was written, where a few of its rows might not show it."""

    sep: str | None
    marks: dict[str, str]  # by column: the decimal mark, and then any thousands mark
    local_offsets: bool  # whether times had offsets, and never that of UTC
    multiplied: Sequence[str] = ()  # the columns in which K, M and B multiply


class Precedent(NamedTuple):
    """What an earlier dataset settles about reading a table. What it leaves as None is worked out from the table."""

    roles: Roles | None = None
    axis: Axis | None = None
    ids: Sequence[str] = ()
    spelling: Spelling | None = None
    ranges: Mapping[str, Sequence[float]] | None = None


class TrainedTimes(NamedTuple):
    """The first and last time at which each series was trained or fitted on. A list of one time serves all series."""

    first: list[int]
    last: list[int]  # It lies before the first where a series had no training row.


@dataclass(frozen=True)
class Recipe:
    """``split`` fits a recipe and transforms its rows with it. ``apply`` only transforms."""

    roles: Roles
    axis: Axis
    ids: list[str]  # the series, by their numbers; empty without --id
    scaler: Scaler
    means: Scaler | None  # for --missing mean: each mean is a center
    vocabularies: dict[str, list[str]]  # the words of each coded column, by their codes
    spelling: Spelling | None  # Release 0.2.0 saved none.
    holidays: dict[str, list[int]]  # by year: the days since 1970 that --holidays marks
    trained: TrainedTimes | None = None
    label_values: list[int] | None = None  # the classes in order, where the labels are whole numbers
    ranges: dict[str, list[float]] = field(default_factory=dict)  # the lowest and highest value of each column

    @property
    def precedent(self) -> Precedent:
        """All that it settles about reading new data."""
        return Precedent(self.roles, self.axis, self.ids, self.spelling, self.ranges)

    def for_new_data(self) -> "Recipe":
        """Return the recipe without the column of weights, which only training needs."""
        roles = replace(self.roles, weight=())
        logged, zeroed = (tuple(n for n in names if n in roles.inputs) for names in (roles.logged, roles.zeroed))
        return replace(self, roles=replace(roles, logged=logged, zeroed=zeroed), trained=None)

    @property
    def classes(self) -> list[str] | None:
        """The names of the classes, if the label is text."""
        if self.roles.labels:
            return self.vocabularies.get(self.roles.labels[0])
        return None


class Kept(NamedTuple):
    """What a new dataset takes over in place of fitting it."""

    like: Recipe | None = None  # of --like: its codes stay, and what it lacks is added
    refit: bool = False  # whether the scaler and fill values of that recipe are fitted anew
