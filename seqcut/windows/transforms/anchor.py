"""``--anchor``: ``y`` as its difference from a naive forecast, for series that leave their training range."""

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.recipe.scaler import Units
from seqcut.windows import naive
from seqcut.windows.design import WindowDesign
from seqcut.windows.transforms.base import Cutting, Items, WindowTransform


class Anchor(WindowTransform):
    """Subtracts the naive forecast from ``y``, and each target's last observed input from its column of ``x``."""

    changes_units = True

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        self._targets = [self._design.roles.features.index(name) for name in self._design.targets]

    @staticmethod
    def is_wanted(design: WindowDesign) -> bool:
        return design.anchor is not None

    def _anchors(self, batch: Arrays, starts: Array) -> tuple[Array, Array]:
        """Return the last inputs (windows, 1, targets), and the naive forecast (windows, horizon, targets)."""
        window = self._design.window
        season = self._design.season if self._design.anchor == "season" else 1
        observed = batch["x_mask"][..., self._targets] if "x_mask" in batch else None
        inputs = naive.carried(batch["x"][..., self._targets], observed, self._layout.padding(starts))
        places = naive.seasonal_places(self._rows, starts, window, season or 1, self._design.cells.anchor_period)
        return inputs[:, -1:], naive.at_places(inputs, places)

    def apply(self, batch: Arrays, starts: Array) -> None:
        last, forecast = self._anchors(batch, starts)
        overlap = self._design.window.overlap
        batch["x"][..., self._targets] -= last
        batch["y_anchor"] = np.concatenate([last.repeat(overlap, axis=1), forecast], axis=1)
        batch["y"] -= batch["y_anchor"]
        if "future" in self._rows:  # The forecast rows lie beyond the data.
            batch["y"][:, overlap:] = 0

    def items(self, items: Items) -> Items:
        return items | {"y_anchor": items["y"]}

    def units(self, units: Units, batch: Arrays, starts: Array) -> Units:
        return units._replace(anchor=self._anchors(batch, starts)[1].astype(np.float64))
