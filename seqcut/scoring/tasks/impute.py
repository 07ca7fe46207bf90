"""Imputation: fill in the cells that ``--hide`` took out of a window."""

import numpy as np

from seqcut.arrays import Array
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Shape
from seqcut.scoring.windows import ScoredWindows


class Impute(QuantityTask):
    """Predictions are whole windows, of which only the hidden cells count.

    A baseline is shown (windows, F, S), with NaN for all that was hidden or never observed.
    """

    flags = ("quantiles", "samples")
    divided_by = ("step", "column")

    def __init__(self, windows: ScoredWindows) -> None:
        super().__init__(windows)
        self.columns = self.opened.manifest.columns.features
        self.axes = f"windows, rows, {'series, ' if self.design.has_series_axis else ''}features"
        self._units = self.opened.scaler.units(self.columns, self.opened.manifest.ids)

    @property
    def span(self) -> slice:
        return self.design.window.inputs

    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        count = self.windows.array_length
        steps, *item = self.opened.arrays["y"].shape
        if self.is_time_major(time_major):
            return [(steps, count, *item)]
        shapes = [(count, steps, *item)]
        if item[-1] == 1:  # The axis of a single feature may be left out.
            shapes.append((count, steps, *item[:-1]))
        return shapes

    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        if self.is_time_major(time_major):
            predicted = predicted.swapaxes(0, 1)
        return self.by_series(predicted, len(predicted))

    def actuals(self, part: Part) -> Actuals:
        cutter = self.windows.cutter
        batch = cutter.transformed(part.rows)
        real = self.windows.real.as_known(part.rows)["x"]
        units = cutter.units(self._units.of(part.series[:, None]), part.rows)
        shown = np.where(batch["x_mask"], units.to_scaled(real), np.nan).swapaxes(1, 2)
        return Actuals(part, batch["y"], batch["y_mask"], units, real, lambda: shown)

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        self.windows.report_uncovered_rows()
        return {"mean": self.baseline(_mean), "repeat": self.baseline(_repeat), "linear": self.baseline(_linear)}


def _mean(shown: Array) -> Array:
    """Return the mean of each column's visible cells in each window, or 0 if no cell is visible."""
    count = (~np.isnan(shown)).sum(axis=2, keepdims=True)
    return np.nansum(shown, axis=2, keepdims=True) / np.maximum(count, 1)


def _neighbours(shown: Array) -> tuple[Array, Array]:
    """Return the nearest visible row at or before each cell, and at or after it.

    Where one side has no visible row, the row of the other side is used.
    """
    steps = shown.shape[2]
    known = ~np.isnan(shown)
    before = np.maximum.accumulate(np.where(known, np.arange(steps), -1), axis=2)
    after = np.minimum.accumulate(np.where(known, np.arange(steps), steps)[..., ::-1], axis=2)[..., ::-1]
    before, after = np.where(before < 0, after, before), np.where(after == steps, before, after)
    return before.clip(0, steps - 1), after.clip(0, steps - 1)


def _repeat(shown: Array) -> Array:
    """Fill each hidden cell with the last visible value, or with the next one at the start of a window."""
    return np.nan_to_num(np.take_along_axis(shown, _neighbours(shown)[0], axis=2))


def _linear(shown: Array) -> Array:
    """Fill each hidden cell by linear interpolation between the nearest visible values."""
    before, after = _neighbours(shown)
    low, high = (np.take_along_axis(shown, rows, axis=2) for rows in (before, after))
    return np.nan_to_num(low + (high - low) * (np.arange(shown.shape[2]) - before) / np.maximum(after - before, 1))
