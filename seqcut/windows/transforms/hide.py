"""``--hide``: the cells that a window withholds from a model, which is to fill them in."""

import math

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import order
from seqcut.options.split import Options
from seqcut.windows.array_specs import IMPUTE
from seqcut.windows.transforms.base import Cutting, WindowTransform


class Hider(WindowTransform):
    """Hides cells in the windows of one epoch.

    The choice follows from the seed, the epoch, and a window's series and time. So it depends neither on the batch
    size nor on the order, and ``apply`` hides what val and test hide.
    """

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        options, plan = self._options, self._plan
        random = order.random_state(options.seed, order.Stream.HIDING, plan.epoch + 1 if plan.train else 0)
        self._of_time, self._of_series, self._of_cell = (order.fractions(random) for _ in range(3))
        self._categories = [place for place, name in enumerate(options.features) if name in options.categorical]

    @staticmethod
    def is_wanted(options: Options) -> bool:
        return options.task == IMPUTE

    def apply(self, batch: Arrays, starts: Array) -> None:
        x, apart = batch["x"], self._layout.series_apart
        # The cells of a panel's window are numbered together, by step and then by series.
        times, series = (
            self._rows["time"][self._options.window.last_input(starts[::apart])],
            self._layout.series_of(starts[::apart]),
        )
        first_number = ((self._of_time(times) + self._of_series(series)) * 2**52).astype(np.int64)
        places = np.arange(apart * math.prod(x.shape[1:])).reshape(x.shape[1], apart, -1).swapaxes(0, 1)
        numbers = (first_number[:, None, None, None] + places).reshape(x.shape)
        hidden = (self._of_cell(numbers) < (self._options.hide or 0)) & batch["x_mask"]
        hidden[..., self._categories] = False  # A code is no quantity, so no error can be measured on it.
        batch["y"][:], batch["y_mask"] = x, hidden
        x[hidden] = 0
        batch["x_mask"] &= ~hidden
