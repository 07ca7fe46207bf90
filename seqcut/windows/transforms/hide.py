"""``--hide``: the cells that a window withholds from a model, which is to fill them in."""

import math

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import order
from seqcut.windows.array_specs import IMPUTE
from seqcut.windows.design import WindowDesign
from seqcut.windows.transforms.base import Cutting, WindowTransform


class Hider(WindowTransform):
    """Hides cells in the windows of one epoch.

    The choice follows from the seed, the epoch, and a window's series and time. So it depends neither on the batch
    size nor on the order, and ``apply`` hides what val and test hide.
    """

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        design = self._design
        random = order.random_state(design.seed, order.Stream.HIDING, self._epoch + 1 if self._train else 0)
        self._of_time, self._of_series, self._of_cell = (order.fractions(random) for _ in range(3))
        self._categories = [
            place for place, name in enumerate(design.roles.features) if name in design.roles.categorical
        ]

    @staticmethod
    def is_wanted(design: WindowDesign) -> bool:
        return design.task == IMPUTE

    def apply(self, batch: Arrays, starts: Array) -> None:
        x, apart = batch["x"], self._layout.series_apart
        # The cells of a panel's window are numbered together, by step and then by series.
        times, series = (
            self._rows["time"][self._design.window.last_input(starts[::apart])],
            self._layout.series_of(starts[::apart]),
        )
        first_number = ((self._of_time(times) + self._of_series(series)) * 2**52).astype(np.int64)
        places = np.arange(apart * math.prod(x.shape[1:])).reshape(x.shape[1], apart, -1).swapaxes(0, 1)
        numbers = (first_number[:, None, None, None] + places).reshape(x.shape)
        hidden = (self._of_cell(numbers) < (self._design.hide or 0)) & batch["x_mask"]
        hidden[..., self._categories] = False  # A code is no quantity, so no error can be measured on it.
        batch["y"][:], batch["y_mask"] = x, hidden
        x[hidden] = 0
        batch["x_mask"] &= ~hidden
