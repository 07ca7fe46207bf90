"""``--hide``: hiding random cells of each window, for a model to impute."""

import math

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import order
from seqcut.windows.array_specs import IMPUTE
from seqcut.windows.design import WindowDesign
from seqcut.windows.transforms.base import Cutting, WindowTransform


class Hider(WindowTransform):
    """Hides cells in the windows of one epoch.

    Which cells are hidden depends only on the seed, the epoch, and a window's series and time, and not on the batch
    size or the order. So ``seqcut apply`` hides the same cells as val and test do.
    """

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        design = self._design
        random = order.random_state(design.seed, order.Stream.HIDING, self._epoch + 1 if self._train else 0)
        self._time_fraction, self._series_fraction, self._cell_fraction = (order.fractions(random) for _ in range(3))
        self._categorical = [
            place for place, name in enumerate(design.roles.features) if name in design.roles.categorical
        ]

    @staticmethod
    def is_wanted(design: WindowDesign) -> bool:
        return design.task == IMPUTE

    def apply(self, batch: Arrays, starts: Array) -> None:
        x = batch["x"]
        series_count = self._layout.series_axis_length
        # The cells of a panel's window are numbered together, by step and then by series.
        times = self._rows["time"][self._design.window.last_input(starts[::series_count])]
        series = self._layout.series_of(starts[::series_count])
        first_number = ((self._time_fraction(times) + self._series_fraction(series)) * 2**52).astype(np.int64)
        places = np.arange(series_count * math.prod(x.shape[1:])).reshape(x.shape[1], series_count, -1).swapaxes(0, 1)
        numbers = (first_number[:, None, None, None] + places).reshape(x.shape)
        hidden = (self._cell_fraction(numbers) < (self._design.hide or 0)) & batch["x_mask"]
        hidden[..., self._categorical] = False  # No error can be measured on the code of a category.
        batch["y"][:] = x
        batch["y_mask"] = hidden
        x[hidden] = 0
        batch["x_mask"] &= ~hidden
