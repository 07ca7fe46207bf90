"""``--hide``: the cells that a window withholds from a model, which is to fill them in."""

import math

import numpy as np

from seqcut.core import order
from seqcut.core.arrays import Array, Arrays
from seqcut.core.options import Options
from seqcut.core.plan import Plan


class Hider:
    """Hides cells in the windows of one epoch.

    The choice follows from the seed, the epoch, and a window's series and time. So it depends neither on the batch
    size nor on the order, and ``apply`` hides what val and test hide.
    """

    def __init__(self, options: Options, plan: Plan) -> None:
        self._share = options.hide or 0.0
        random = order.random_state(options.seed, order.Stream.HIDING, plan.epoch + 1 if plan.train else 0)
        self._of_time, self._of_series, self._of_cell = (order.fractions(random) for _ in range(3))
        self._categories = [place for place, name in enumerate(options.features) if name in options.categorical]

    def __call__(self, batch: Arrays, times: Array, series: Array) -> None:
        """Change a batch in place. ``times`` are those of the windows' last rows."""
        x = batch["x"]
        first_number = ((self._of_time(times) + self._of_series(series)) * 2**52).astype(np.int64)
        numbers = first_number[:, None] + np.arange(math.prod(x.shape[1:]))
        hidden = (self._of_cell(numbers) < self._share).reshape(x.shape) & batch["x_mask"]
        hidden[..., self._categories] = False  # A code is no quantity, so no error can be measured on it.
        batch["y"][:], batch["y_mask"] = x, hidden
        x[hidden] = 0
        batch["x_mask"] &= ~hidden
