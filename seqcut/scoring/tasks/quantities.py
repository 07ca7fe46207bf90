"""The common code of the tasks that predict quantities: forecasting, imputation and regression."""

from collections.abc import Callable

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.recipe.scaler import shortest_inverse
from seqcut.scoring.request import Levels
from seqcut.scoring.table import Actuals, Model, unscale
from seqcut.scoring.tasks.task import Task
from seqcut.scoring.unit_check import look_original


class QuantityTask(Task):
    """A task that predicts numbers, and is scored by error metrics."""

    def for_output(self, actuals: Actuals, values: Array) -> Array:
        return shortest_inverse(values if values.dtype.kind == "f" else values.astype(np.float64), actuals.units)

    def check_scaled(self, predicted: Array, levels: Levels, name: str) -> None:
        parts = list(self.windows.parts())
        sampled = [self.actuals(parts[number]) for number in {0, len(parts) // 2, len(parts) - 1}]
        ranges = self.opened.manifest.facts.recipe.get("ranges") or {}
        bounds = np.array([ranges.get(column, [np.nan, np.nan]) for column in self.columns], np.float64).T
        if look_original(predicted, levels, sampled, bounds):
            raise SeqcutError(
                f"{name} lies far nearer to the data if it is in original units, and predictions are expected scaled",
                add(units="original").when("it is"),
                add(units="scaled").when("it is not"),
            )

    def by_series(self, predicted: Array, count: int) -> Array:
        """Return the predictions for ``count`` windows as (windows, rows, columns).

        Each series of a panel becomes a separate window.
        """
        series = self.windows.panel_width
        width = len(self.columns)
        return predicted.reshape(count, -1, series, width).swapaxes(1, 2).reshape(count * series, -1, width)

    @staticmethod
    def baseline(predict: Callable[[Array], Array]) -> Model:
        """Wrap a function as a ``Model``. It maps ``Actuals.shown`` to scaled predictions (windows, columns, rows)."""

        def point(actuals: Actuals) -> Array:
            assert actuals.shown
            return unscale(predict(actuals.shown()).swapaxes(1, 2), actuals.shown_in or actuals.units, np.float64)

        return Model(point, real=True)
