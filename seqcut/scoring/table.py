"""The table of forecasts, on which scores, totals, bands, charts and ``inverse`` all work.

However predictions come, they become one long table: series, cutoff, time, column, the actual value, and each model's
forecast. The table is never held whole. It is read a few windows at a time, as arrays of (windows, rows, columns).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from seqcut.arrays import Array, spans
from seqcut.messages.errors import SeqcutError
from seqcut.recipe.scaler import Units
from seqcut.scoring.request import Levels
from seqcut.scoring.series_rows import SeriesRows, Times
from seqcut.time.step import time_text
from seqcut.windows.design import WindowDesign

if TYPE_CHECKING:
    from seqcut.scoring.tasks.task import Task


SINCE = "since"  # the header under which ``inverse`` gives the first time of a cumulative sum


@dataclass(frozen=True)
class Part:
    """Some windows. Each member of a group and each series of a panel counts as a separate window."""

    place: slice | Array  # where these windows lie among all those for which the models have predictions
    rows: Array  # the first row of each window
    series: Array  # the series number of each window

    def __getitem__(self, chosen: slice | Array) -> "Part":
        """Return some windows of a part that holds all windows, or whose ``place`` is an array."""
        place = chosen if isinstance(self.place, slice) else self.place[chosen]
        return Part(place, self.rows[chosen], self.series[chosen])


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
    summed_from: "Actuals | None" = None  # for cumulative sums, the values of the single steps

    @classmethod
    def unscaled(cls, part: Part, values: Array, scored: Array) -> Self:
        """Return actual values that have no scaled form, as labels and sums have not."""
        width = values.shape[2]
        return cls(part, values, scored, Units(np.zeros(width), np.ones(width), np.zeros(width, bool)), values)


Predict = Callable[[Actuals], Array]


class Model(NamedTuple):
    """One model's columns of the table. Each takes some ``Actuals``, and gives what broadcasts against them."""

    point: Predict | None
    quantiles: Predict | None = None  # with one more axis, for the levels
    levels: Levels = ()
    real: bool = False  # whether the predictions are in original units
    paths: Predict | None = None  # with one more axis, for the samples from which the point and quantiles are taken
    prepare: Callable[[], object] = tuple  # does any slow work before threads ask for predictions; by default none
    is_baseline: bool = False
    has_bands: bool = False  # whether its quantiles are headed as those that ``inverse --bands`` prints
    counts: Mapping[str, int] | None = None  # for a log: how many of its forecasts are scored, pending and unobserved


@dataclass(frozen=True)
class ForecastTable:
    """The windows of one split or of some logs, with their actual values and the predictions of each model."""

    name: str  # of the dataset or recipe, for messages
    design: WindowDesign
    rows: SeriesRows  # the rows that the windows lie in
    columns: list[str]  # the columns that are predicted
    length: int  # how many rows of a window are predicted
    windows: Part
    cutoffs: Times  # of each window: the time of its last input
    windows_at_a_time: int
    actuals: Callable[[Part], Actuals]
    predicted_rows: Callable[[Part], Array]  # gives (windows, rows), with -1 where the table has no such line
    inputs: Callable[
        [Part], tuple[Array, Array]
    ]  # gives a forecast's inputs as (windows, S, T), and which are observed
    history_stops: Array  # for each series, the row before which its history lies
    models: Mapping[str, Model]  # the baselines first
    task: "Task | None"  # None for logs, which are no split of a dataset
    total: tuple[str, ...] = ()  # the columns by which the series have been added up, or "all"
    omission: str = ""  # what the totals leave out, in the words of a notice
    is_cumulative: bool = False
    # For totals: gives what ``inputs`` does, but only of the series that are added to each window.
    summed_inputs: Callable[[Part], tuple[Array, Array]] | None = None
    # For logs that are to be added up: the series and the time of each forecast that has no row.
    without_rows: tuple[Array, Times] | None = None

    @property
    def count(self) -> int:
        """How many windows there are."""
        return len(self.windows.rows)

    def positions(self) -> Iterator[slice]:
        """Yield the positions of all windows, a block at a time."""
        return iter(spans(self.count, self.windows_at_a_time))

    def parts(self) -> Iterator[Part]:
        """Yield all windows, a block at a time."""
        return map(self.windows.__getitem__, self.positions())

    def inputs_of_forecasts(self, part: Part) -> tuple[Array, Array]:
        """Return the inputs from which some forecasts were made. A series that has ended is no part of a total's."""
        return (self.summed_inputs or self.inputs)(part)

    def only(self, positions: Array) -> Self:
        """Return the table with only some of its windows."""
        return replace(self, windows=self.windows[positions], cutoffs=self.cutoffs.of(positions))

    def title_of(self, position: int) -> str:
        """Return the words that name the series and the cutoff of one window."""
        cutoff = time_text(*self.cutoffs.of(slice(position, position + 1)), self.rows.step)[0]
        series = [self.rows.names[self.windows.series[position]]] if self.rows.names else []
        return " ".join([*series, "after", cutoff])


def unscale(scaled: Array, units: Units, dtype: np.dtype | type) -> Array:
    """Return scaled values (windows, rows, columns) in original units.

    A value that equals the scaled 0, once both are rounded to ``dtype``, becomes exactly 0.
    """
    zero = units.to_scaled(np.zeros(len(units.logged))).astype(dtype)
    values = units.to_original(scaled)
    values[np.broadcast_to(scaled.astype(dtype, copy=False) == zero, values.shape)] = 0
    return values


def converted(predicted: Array, real: bool, actuals: Actuals, scaled: bool = False) -> Array:
    """Return predictions (windows, rows, columns) in original units, or in the ``scaled`` ones.

    ``real`` says that they come in original units. Any last axis of quantiles or paths is kept.
    """
    if real != scaled:
        return predicted
    if predicted.ndim == 4:
        return np.stack([converted(level, real, actuals, scaled) for level in np.moveaxis(predicted, 3, 0)], axis=3)
    if scaled:
        # The actual values were rounded to this type too, and a perfect prediction has to equal them.
        return actuals.units.to_scaled(predicted).astype(actuals.values.dtype)
    return unscale(predicted, actuals.units, actuals.values.dtype)


def in_original_units(model: Model, actuals: Actuals) -> Array:
    """Return a model's point predictions for some windows in original units, shaped as the actual values."""
    if model.point is None:
        raise SeqcutError("these predictions have quantiles, but no median", "add the level 0.5, or a point forecast")
    predicted = converted(model.point(actuals), model.real, actuals)
    return np.broadcast_to(predicted.astype(np.float64, copy=False), actuals.real.shape)
