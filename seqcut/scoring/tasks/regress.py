"""Regression: predict one or more numbers for each window."""

import numpy as np

from seqcut.arrays import Array
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.tasks.quantities import QuantityTask
from seqcut.scoring.tasks.task import Shape
from seqcut.scoring.windows import ScoredWindows


class Regress(QuantityTask):
    """Predictions are (windows, labels), and are never scaled."""

    axes = "windows, labels"
    divided_by = ("column",)

    def __init__(self, windows: ScoredWindows) -> None:
        super().__init__(windows)
        self.columns = self.opened.manifest.columns.labels

    @property
    def span(self) -> slice:
        return slice(self.design.window.last_input(0), self.design.window.moment(0))

    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        count = self.windows.count
        if len(self.columns) == 1:
            return [(count, 1), (count,)]
        return [(count, len(self.columns))]

    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        return predicted.reshape(len(predicted), 1, -1)

    def actuals(self, part: Part) -> Actuals:
        return self.labels_of(part, np.nan)

    def for_output(self, actuals: Actuals, values: Array) -> Array:
        return values

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        if "train" not in self.opened.manifest.splits:
            return {}
        train = Regress(ScoredWindows(self.opened, "train", "score", every_window=self.design.drawn))
        parts = map(train.actuals, train.windows.walk())
        sums = [(np.nansum(actuals.values, axis=0, dtype=np.float64), actuals.scored.sum(axis=0)) for actuals in parts]
        mean = np.divide(*np.sum(sums, axis=0))
        return {"mean": Model(lambda _: mean[None], real=True)}
