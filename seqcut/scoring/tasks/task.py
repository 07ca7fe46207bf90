"""The interface that every task offers to ``score`` and ``inverse``, and the values that pass through it."""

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
    """One model's results, from which its scores on all windows or on groups of them are computed.

    The methods take a grouping by its name.
    """

    def scores(self) -> Scores:
        """Return the scores on all windows. A score that is not defined is None."""

    def within(self, grouping: str) -> dict[int, Scores]:
        """Return the scores within each group that has anything to score, by the group's number."""

    def without(self, grouping: str) -> list[Scores]:
        """Return, for each group that has anything to score, the scores on all the other groups."""


Shape = tuple[int, ...]


@dataclass(frozen=True)
class Actuals:
    """The true values that a model has to predict for a part of the windows."""

    part: Part
    values: Array  # (windows, rows, columns), scaled as in the batches
    scored: Array  # in the same shape: whether each value counts
    units: Units  # the scaling of the values, which broadcasts against them
    real: Array  # the values in original units, as the table holds them
    shown: Callable[[], Array] | None = None  # returns the inputs that a baseline may see, in a form that the task sets
    shown_in: Units | None = None  # the scaling of those inputs, if it differs from ``units``


class Model(NamedTuple):
    """One model's predictions for one fold.

    ``point`` and ``quantiles`` take the ``Actuals`` of some windows, and return predictions that broadcast against
    them.
    """

    point: Callable[[Actuals], Array] | None
    quantiles: Callable[[Actuals], Array] | None = None  # with one more axis, for the levels
    levels: Levels = ()
    real: bool = False  # whether the predictions are in original units
    prepare: Callable[[], object] = tuple  # does any slow work before threads ask for predictions; by default none


class Tallied(NamedTuple):
    """The tallies of all models by name, and the metrics to report."""

    tallies: Mapping[str, Tally]
    metrics: list[str]
    remarks: Scores  # further keys of every model's entry
    # For anomaly detection: whether each scored row is an anomaly, and each model's anomaly score for each row.
    anomalies: tuple[Array, Arrays] | None = None


class Task(ABC):
    """The prediction problem that one split of one dataset poses."""

    axes: str  # the names of the axes of the predictions, for messages
    columns: list[str]  # the columns that are predicted
    flags: tuple[str, ...] = ()  # which of the task-specific options this task uses
    divided_by: tuple[str, ...] = ()  # which of the keys step and column --by may name

    def __init__(self, windows: ScoredWindows) -> None:
        self.windows = windows
        self.opened = windows.opened
        self.design = windows.design

    @property
    @abstractmethod
    def span(self) -> slice:
        """The rows of a window that are predicted."""

    @property
    def reach(self) -> int:
        """The number of rows over which the errors of neighbouring windows are correlated."""
        return (self.design.window.lead + self.design.window.horizon) or self.design.steps

    @property
    def length(self) -> int:
        """How many rows of a window are predicted."""
        return self.span.stop - self.span.start

    @abstractmethod
    def actuals(self, part: Part) -> Actuals:
        """Return the true values of some windows."""

    def labels_of(self, part: Part, unknown: float) -> Actuals:
        """Return the labels of some windows as their actual values, which are never scaled.

        New data may have no labels. Then every value is ``unknown``, and none is scored.
        """
        rows = self.opened.real(self.windows.purpose)
        width = len(self.columns)
        shape = (len(part.rows), self.length, width)
        units = Units(np.zeros(width), np.ones(width), np.zeros(width, bool))
        if "labels" not in rows:
            return Actuals(part, np.full(shape, unknown), np.zeros(shape, bool), units, np.full(shape, unknown))
        labels = OverhangingView(rows["labels"], self.span.start, self.length)[part.rows]
        labels = labels.reshape(shape)
        facts = self.opened.manifest.facts
        # Only a panel has windows whose label is missing.
        absent = (labels == -1 if facts.integer_label else np.isnan(labels)) & (self.columns[0] in facts.missing)
        return Actuals(part, labels, ~absent, units, labels)

    def with_series_as_windows(self, predicted: Array) -> Array:
        """Return a panel's predicted labels with each series as a separate window. Other predictions are unchanged."""
        count = self.windows.array_length
        series_count = self.windows.panel_width
        spec = self.design.arrays["y"]
        if SERIES not in spec.axes or spec.columns != "labels":
            return predicted
        axis = spec.axes.index(SERIES)
        if predicted.shape[:1] != (count,) or predicted.shape[axis : axis + 1] != (series_count,):
            message = (
                f"the predictions have shape {predicted.shape}, "
                f"and a panel's have its {series_count:,} series on axis {axis}"
            )
            raise SeqcutError(message, f'predict every window in the order of ds.arrays("{self.windows.split}")')
        predicted = np.moveaxis(predicted, axis, 1)
        return predicted.reshape(count * series_count, *predicted.shape[2:])

    def is_time_major(self, time_major: bool | None) -> bool:
        """Return whether predictions have their rows first: as the user says, or else as the batches have them."""
        if time_major is None:
            return bool(self.design.has_members)
        return time_major

    @abstractmethod
    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        """Return the shapes that an array of predictions may have, the usual one first.

        ``given_shape`` is the shape that the array has. A task may refuse it as ambiguous.
        """

    @abstractmethod
    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        """Return predictions that have one of the ``shapes`` as (windows, rows, columns). ``name`` is for messages."""

    def check_scaled(self, predicted: Array, levels: Levels, name: str) -> None:  # noqa: B027
        """Refuse arranged predictions that should be scaled but plainly are not. ``levels`` are those of quantiles."""

    @abstractmethod
    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        """Return the simple models that any other has to beat."""

    @abstractmethod
    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        """Score the models on all ``folds``, of which this task is the first. Each model has an entry for each fold."""

    @abstractmethod
    def for_output(self, actuals: Actuals, values: Array) -> Array:
        """Return predicted or actual values as ``inverse`` writes them: in original units, or as class numbers."""

    def class_names(self, predicted: Array | None) -> list[str] | None:
        """Return the class names that the numbers from ``for_output`` stand for, or None if they are plain numbers.

        The answer is about ``predicted``, or about the actual values if ``predicted`` is None.
        """
        return None
