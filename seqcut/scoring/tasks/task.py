"""What every task offers to ``score`` and ``inverse``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.messages.errors import SeqcutError
from seqcut.recipe.scaler import Units
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import Levels, ScoreOptions
from seqcut.scoring.windows import Part, ScoredWindows
from seqcut.windows.array_specs import SERIES
from seqcut.windows.views import OverhangingView

Scores = dict[str, Any]


class Tally(Protocol):
    """It gives a model's scores on all windows, and on parts of them. Groupings are known by their names."""

    def scores(self) -> Scores:
        """Return the scores on all windows. A score that is not defined is None."""

    def within(self, grouping: str) -> dict[int, Scores]:
        """Return the scores within each group that has anything to score, by the group's number."""

    def without(self, grouping: str) -> list[Scores]:
        """Return, for each such group, the scores on all the others."""


Shape = tuple[int, ...]


@dataclass(frozen=True)
class Actuals:
    """What a part of the windows has to predict, scaled as in its batches."""

    part: Part
    values: Array  # (windows, rows, columns)
    scored: Array  # the same: which of them count
    units: Units  # which broadcast against them
    real: Array  # the values in original units, as the table holds them
    shown: Callable[[], Array] | None = None  # gives what a baseline may see, in a form that its task chooses
    shown_in: Units | None = None  # the units of that, where they are not those of the values


class Model(NamedTuple):
    """One model's predictions for one fold. Each function gives what broadcasts against the actual values."""

    point: Callable[[Actuals], Array] | None
    quantiles: Callable[[Actuals], Array] | None = None  # with one more axis, for the levels
    levels: Levels = ()
    real: bool = False  # whether they are in original units
    prepare: Callable[[], object] = tuple  # does any long work once, before threads ask for predictions


class Tallied(NamedTuple):
    """All models, scored."""

    tallies: Mapping[str, Tally]
    metrics: list[str]
    remarks: Scores  # further keys of every model's entry
    anomalies: tuple[Array, Arrays] | None = None  # which rows are labelled as such, and each model's number for them


class Task(ABC):
    """One split of one dataset, as something to predict."""

    axes: str  # of its predictions, in words
    columns: list[str]  # that are predicted
    flags: tuple[str, ...] = ()  # those options that only some tasks have, and that it has a use for
    divided_by: tuple[str, ...] = ()  # those of step and column that --by may name

    def __init__(self, windows: ScoredWindows) -> None:
        self.windows, self.opened, self.design = windows, windows.opened, windows.design

    @property
    @abstractmethod
    def span(self) -> slice:
        """The rows of a window that are predicted."""

    @property
    def reach(self) -> int:
        """Over how many rows one window's errors are tied to those of the next."""
        return self.design.window.lead + self.design.window.horizon or self.design.steps

    @property
    def length(self) -> int:
        """How many rows of a window are predicted."""
        return self.span.stop - self.span.start

    @abstractmethod
    def actuals(self, part: Part) -> Actuals:
        """Return the true values of some windows."""

    def labels_of(self, part: Part, unknown: float) -> Actuals:
        """Return actuals that are labels, and so are not scaled. New data may have none: then all are ``unknown``."""
        rows, width = self.opened.real(self.windows.purpose), len(self.columns)
        shape, units = (
            (len(part.rows), self.length, width),
            Units(np.zeros(width), np.ones(width), np.zeros(width, bool)),
        )
        if "labels" not in rows:
            return Actuals(part, np.full(shape, unknown), np.zeros(shape, bool), units, np.full(shape, unknown))
        labels = OverhangingView(rows["labels"], self.span.start, self.length)[part.rows]
        labels, facts = labels.reshape(shape), self.opened.manifest.facts
        # Only a panel has windows whose label is missing.
        absent = (labels == -1 if facts.integer_label else np.isnan(labels)) & (self.columns[0] in facts.missing)
        return Actuals(part, labels, ~absent, units, labels)

    def by_member(self, found: Array) -> Array:
        """Return the predicted labels of a panel, which have an axis of series, with each series as a window."""
        count, apart = self.windows.array_length, self.windows.panel_width
        spec = self.design.arrays["y"]
        if SERIES not in spec.axes or spec.columns != "labels":
            return found
        axis = spec.axes.index(SERIES)
        if found.shape[:1] != (count,) or found.shape[axis : axis + 1] != (apart,):
            message = (
                f"the predictions have shape {found.shape}, and a panel's have its {apart:,} series on axis {axis}"
            )
            raise SeqcutError(message, f'predict every window in the order of ds.arrays("{self.windows.split}")')
        found = np.moveaxis(found, axis, 1)
        return found.reshape(count * apart, *found.shape[2:])

    def is_time_major(self, time_major: bool | None) -> bool:
        """Return whether predictions have their rows first: as the user says, or else as the batches have them."""
        if time_major is None:
            return bool(self.design.has_members)
        return time_major

    @abstractmethod
    def shapes(self, found: Shape, time_major: bool | None) -> list[Shape]:
        """Return the shapes that an array of predictions may have, the usual one first."""

    @abstractmethod
    def arranged(self, found: Array, time_major: bool | None, name: str) -> Array:
        """Return an array of such a shape as (windows, rows, columns). ``name`` is for messages."""

    def check_scaled(self, predicted: Array, levels: Levels, name: str) -> None:  # noqa: B027
        """Refuse arranged predictions that are taken to be scaled, but plainly are not. Quantiles have ``levels``."""

    @abstractmethod
    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        """Return the simple models that any other has to beat."""

    @abstractmethod
    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        """Score the models on all ``folds``, of which this is the first. Each model has an entry for each fold."""

    @abstractmethod
    def written(self, actuals: Actuals, values: Array) -> Array:
        """Return predicted or actual values as ``inverse`` writes them: in original units, or as class numbers."""

    def words(self, predicted: Array | None) -> list[str] | None:
        """Return what the written numbers stand for: those of these predictions, or for None the actual ones."""
        return None
