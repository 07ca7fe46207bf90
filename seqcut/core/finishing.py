"""What is done to windows once they are cut: scaling each by itself, and blanking the rows before its run."""

from typing import Any

import numpy as np

from seqcut.core import window_scaling
from seqcut.core.arrays import Array, Arrays
from seqcut.core.options import Options
from seqcut.core.scaler import Units
from seqcut.core.window_transform import Cutting, Items, WindowTransform


def _swapped(array: Array, dtype: "np.dtype[Any]") -> Array:
    """Return a copy of an array with its first two axes swapped, moving each row of the last as one item."""
    array = np.ascontiguousarray(array, dtype)
    items = array.view(f"V{array.shape[2] * dtype.itemsize}").swapaxes(0, 1)
    return items.copy().view(dtype)


class WindowScaler(WindowTransform):
    """Scales each window's ``x`` and ``y``, which were cut from unscaled rows, by its own observed inputs."""

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        options, self._dtype = self._options, np.dtype(self._options.dtype)
        self._codes = [place for place, name in enumerate(options.features) if name in options.categorical]
        self._targets = [options.features.index(name) for name in options.target]

    @staticmethod
    def is_wanted(options: Options) -> bool:
        return options.scale_by == "window"

    def _fitted(self, batch: Arrays, starts: Array) -> tuple[Array, Array, Array]:
        """Return the inputs as (steps, windows, columns), and the center and the scale of each window's columns."""
        inputs = _swapped(batch["x"], batch["x"].dtype)
        observed = _swapped(batch["x_mask"], np.dtype(bool)) if "x_mask" in batch else None
        least = self._rows["least_scales"][self._layout.series_of(starts)] if "least_scales" in self._rows else None
        center, scale = window_scaling.statistics(inputs, observed, self._options.scaler, least)
        if self._codes:
            center[:, self._codes], scale[:, self._codes] = 0, 1
        return inputs, center, scale

    def _scaled(self, values: Array, center: Array, scale: Array) -> Array:
        values -= center
        values /= scale
        with np.errstate(over="ignore"):
            return _swapped(values, self._dtype)

    def apply(self, batch: Arrays, starts: Array) -> None:
        inputs, center, scale = self._fitted(batch, starts)
        batch["x"] = self._scaled(inputs, center, scale)
        if self._options.predict:
            center, scale = center.take(self._targets, axis=1), scale.take(self._targets, axis=1)
            batch["y"] = self._scaled(_swapped(batch["y"], batch["y"].dtype), center, scale)
            if "future" in self._rows:  # The forecast rows lie beyond the data.
                batch["y"][:, self._options.window.overlap :] = 0
            batch |= {"y_center": center.astype(self._dtype), "y_scale": scale.astype(self._dtype)}

    def items(self, items: Items) -> Items:
        items = items | {"x": (self._dtype, items["x"][1])}
        if not self._options.predict:
            return items
        figures = self._dtype, (len(self._targets),)
        return items | {"y": (self._dtype, items["y"][1]), "y_center": figures, "y_scale": figures}

    def units(self, units: Units, batch: Arrays, starts: Array) -> Units:
        center, scale = (figures[:, None, self._targets] for figures in self._fitted(batch, starts)[1:])
        return Units(center, scale, units.logged)


def blank(windows: Arrays, padding: Array, options: Options) -> None:
    """Set the first ``padding`` (windows,) rows of each window to 0, in every array that covers those rows."""
    (padded,) = padding.nonzero()
    window, row = (np.arange(options.steps) < padding[padded, None]).nonzero()
    window = padded[window]
    for name, array in windows.items():
        if (spec := options.arrays[name]).has_steps:
            first = spec.rows(options.window)[0].start
            covered = row >= first if first else slice(None)
            array[window[covered], row[covered] - first] = 0
