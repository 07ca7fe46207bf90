"""The interface that every task offers to ``score`` and ``inverse``."""

from abc import ABC, abstractmethod

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.scoring.request import Levels, ScoreOptions
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.windows import ScoredWindows
from seqcut.windows.array_specs import SERIES
from seqcut.windows.views import OverhangingView

Shape = tuple[int, ...]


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
    def length(self) -> int:
        """How many rows of a window are predicted."""
        return self.span.stop - self.span.start

    @abstractmethod
    def actuals(self, part: Part) -> Actuals:
        """Return the true values of some windows."""

    def inputs(self, part: Part) -> tuple[Array, Array]:
        """Return the inputs of the targets as (windows, S, T), and which were observed. Only a forecast has targets."""
        nothing = np.empty((len(part.rows), self.design.steps, 0))
        return nothing, nothing.astype(bool)

    def labels_of(self, part: Part, unknown: float) -> Actuals:
        """Return the labels of some windows as their actual values, which are never scaled.

        New data may have no labels. Then every value is ``unknown``, and none is scored.
        """
        rows = self.opened.real(self.windows.purpose)
        shape = (len(part.rows), self.length, len(self.columns))
        if "labels" not in rows:
            return Actuals.unscaled(part, np.full(shape, unknown), np.zeros(shape, bool))
        labels = OverhangingView(rows["labels"], self.span.start, self.length)[part.rows]
        labels = labels.reshape(shape)
        facts = self.opened.manifest.facts
        # Only a panel has windows whose label is missing.
        absent = (labels == -1 if facts.integer_label else np.isnan(labels)) & (self.columns[0] in facts.missing)
        return Actuals.unscaled(part, labels, ~absent)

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
    def for_output(self, actuals: Actuals, values: Array) -> Array:
        """Return predicted or actual values as ``inverse`` writes them: in original units, or as class numbers."""

    def class_names(self, predicted: Array | None) -> list[str] | None:
        """Return the class names that the numbers from ``for_output`` stand for, or None if they are plain numbers.

        The answer is about ``predicted``, or about the actual values if ``predicted`` is None.
        """
        return None
