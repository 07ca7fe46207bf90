"""What is done to windows once they are cut: scaling each by itself, and blanking the rows before its run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqcut.core import window_scaling
from seqcut.core.arrays import Array, Arrays
from seqcut.core.locate import Locator
from seqcut.core.options import Options


def _window_first(array: Array, dtype: "np.dtype[Any]") -> Array:
    """Turn (steps, windows, columns) into (windows, steps, columns), moving each row as one item."""
    array = np.ascontiguousarray(array, dtype)
    items = array.view(f"V{array.shape[2] * dtype.itemsize}").swapaxes(0, 1)
    return items.copy().view(dtype)


class WindowScaler:
    """Cuts ``x`` and ``y`` from unscaled rows, and scales each window by its own inputs."""

    def __init__(self, rows: Mapping[str, Array], locator: Locator, options: Options) -> None:
        self._rows, self._locator, self._options, self._dtype = rows, locator, options, np.dtype(options.dtype)
        self._codes = [place for place, name in enumerate(options.features) if name in options.categorical]
        self._targets = [options.features.index(name) for name in options.target]

    def statistics(self, starts: Array) -> tuple[Array, Array]:
        """Return the targets' centers and scales, each (windows, T), in float64."""
        center, scale = self._fitted(starts)[1:]
        return center[:, self._targets], scale[:, self._targets]

    def _cut(self, name: str, starts: Array, span: slice) -> Array:
        return self._rows[name].take(starts + np.arange(span.start, span.stop)[:, None], axis=0, mode="clip")

    def _fitted(self, starts: Array) -> tuple[Array, Array, Array]:
        options = self._options
        inputs = self._cut("features", starts, options.window.inputs)
        observed = self._cut("features_mask", starts, options.window.inputs) if options.masked else None
        if options.window.padding and observed is not None:
            observed[np.arange(options.steps)[:, None] < self._locator.padding(starts)] = False
        center, scale = window_scaling.statistics(inputs, observed, options.scaler)
        if self._codes:
            center[:, self._codes], scale[:, self._codes] = 0, 1
        return inputs, center, scale

    def _scaled(self, values: Array, center: Array, scale: Array) -> Array:
        values -= center
        values /= scale
        with np.errstate(over="ignore"):
            return _window_first(values, self._dtype)

    def __call__(self, starts: Array) -> Arrays:
        options, (inputs, center, scale) = self._options, self._fitted(starts)
        batch = {"x": self._scaled(inputs, center, scale)}
        if options.predict:
            name = "targets" if "targets" in self._rows else "features"
            center, scale = center.take(self._targets, axis=1), scale.take(self._targets, axis=1)
            batch["y"] = self._scaled(self._cut(name, starts, options.window.outputs), center, scale)
            if "future" in self._rows:
                batch["y"][:, options.label_len :] = 0
            batch |= {"y_center": center.astype(self._dtype), "y_scale": scale.astype(self._dtype)}
        return batch


def blank(windows: Arrays, padding: Array, options: Options) -> None:
    """Set the first ``padding`` (windows,) rows of each window to 0, in every array that covers those rows."""
    (padded,) = padding.nonzero()
    window, row = (np.arange(options.steps) < padding[padded, None]).nonzero()
    window = padded[window]
    for name, array in windows.items():
        if (spec := options.arrays[name]).has_steps:
            first = spec.rows(options.window).start
            covered = row >= first if first else slice(None)
            array[window[covered], row[covered] - first] = 0
