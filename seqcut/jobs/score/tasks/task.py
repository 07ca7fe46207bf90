"""What every task offers to ``score`` and ``inverse``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.scaler import Units
from seqcut.core.views import OverhangingView
from seqcut.jobs.score.groups import Grouping
from seqcut.jobs.score.request import Levels, ScoreOptions
from seqcut.jobs.score.tally import Scores, Tally
from seqcut.jobs.score.windows import Part, ScoredWindows

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Actuals:
    """What a part of the windows has to predict, scaled as in its batches."""

    part: Part
    values: Array  # (windows, rows, columns)
    scored: Array  # the same: which of them count
    units: Units  # which broadcast against them
    shown: Callable[[], Array] | None = None  # gives what a baseline may see, in a form that its task chooses


class Model(NamedTuple):
    """One model's predictions for one fold. Each function gives what broadcasts against the actual values."""

    point: Callable[[Actuals], Array] | None
    quantiles: Callable[[Actuals], Array] | None = None  # with one more axis, for the levels
    levels: Levels = ()
    real: bool = False  # whether they are in original units


class Tallied(NamedTuple):
    """All models, scored."""

    tallies: Mapping[str, Tally]
    metrics: list[str]
    remarks: Scores  # further keys of every model's entry


class Task(ABC):
    """One split of one dataset, as something to predict."""

    axes: str  # of its predictions, in words
    columns: list[str]  # that are predicted
    flags: tuple[str, ...] = ()  # those of quantiles, threshold and plot that it has a use for
    divided_by: tuple[str, ...] = ()  # those of step and column that --by may name

    def __init__(self, windows: ScoredWindows) -> None:
        self.windows, self.opened, self.options = windows, windows.opened, windows.options

    @property
    @abstractmethod
    def span(self) -> slice:
        """The rows of a window that are predicted."""

    @property
    def reach(self) -> int:
        """Over how many rows one window's errors are tied to those of the next."""
        return self.options.window.lead + self.options.window.horizon or self.options.steps

    @property
    def length(self) -> int:
        """How many rows of a window are predicted."""
        return self.span.stop - self.span.start

    @abstractmethod
    def actuals(self, part: Part) -> Actuals:
        """Return the true values of some windows."""

    def labels_of(self, part: Part, unknown: float) -> Actuals:
        """Return actuals that are labels, and so are not scaled. New data may have none: then all are ``unknown``."""
        rows, width = self.windows.rows, len(self.columns)
        shape, units = (
            (len(part.rows), self.length, width),
            Units(np.zeros(width), np.ones(width), np.zeros(width, bool)),
        )
        if "labels" not in rows:
            return Actuals(part, np.full(shape, unknown), np.zeros(shape, bool), units)
        labels = OverhangingView(rows["labels"], self.span.start, self.length)[part.rows]
        return Actuals(part, labels.reshape(shape), np.ones(shape, bool), units)

    def is_time_major(self, time_major: bool | None) -> bool:
        """Return whether predictions have their rows first: as the user says, or else as the batches have them."""
        if time_major is None:
            return bool(self.options.group)
        return time_major

    @abstractmethod
    def shapes(self, found: Shape, time_major: bool | None) -> list[Shape]:
        """Return the shapes that an array of predictions may have, the usual one first."""

    @abstractmethod
    def arranged(self, found: Array, time_major: bool | None, name: str) -> Array:
        """Return an array of such a shape as (windows, rows, columns). ``name`` is for messages."""

    def check_scaled(self, predicted: Array, name: str) -> None:  # noqa: B027
        """Refuse arranged predictions that are taken to be scaled, but plainly are not."""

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
