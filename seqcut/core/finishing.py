"""What is done to windows once they are cut: scaling each by itself, and blanking the rows before its run."""

from typing import Any

import numpy as np

from seqcut.core import window_scaling
from seqcut.core.arrays import Array, Arrays
from seqcut.core.options import Options


def _swapped(array: Array, dtype: "np.dtype[Any]") -> Array:
    """Return a copy of an array with its first two axes swapped, moving each row of the last as one item."""
    array = np.ascontiguousarray(array, dtype)
    items = array.view(f"V{array.shape[2] * dtype.itemsize}").swapaxes(0, 1)
    return items.copy().view(dtype)


class WindowScaler:
    """Scales each window's ``x`` and ``y``, which were cut from unscaled rows, by its own observed inputs."""

    def __init__(self, options: Options, blank_future: bool) -> None:
        """``blank_future`` says that the forecast rows lie beyond the data, and are to be 0."""
        self._options, self._dtype, self._blank_future = options, np.dtype(options.dtype), blank_future
        self._codes = [place for place, name in enumerate(options.features) if name in options.categorical]
        self._targets = [options.features.index(name) for name in options.target]
        plain = not (options.masked or options.versioned or options.lead or blank_future)
        self.works_on_rows = plain and options.target == options.features  # whether ``of_rows`` may be used

    def statistics(self, batch: Arrays) -> tuple[Array, Array]:
        """Return the targets' centers and scales for an unscaled batch, each (windows, T), in float64."""
        center, scale = self._fitted(batch)[1:]
        return center[:, self._targets], scale[:, self._targets]

    def _fitted(self, batch: Arrays) -> tuple[Array, Array, Array]:
        inputs = _swapped(batch["x"], batch["x"].dtype)
        if "x_mask" in batch:
            observed = _swapped(batch["x_mask"], np.dtype(bool))
        else:
            observed = None
        return inputs, *self._statistics(inputs, observed)

    def _statistics(self, inputs: Array, observed: Array | None) -> tuple[Array, Array]:
        center, scale = window_scaling.statistics(inputs, observed, self._options.scaler)
        if self._codes:
            center[:, self._codes], scale[:, self._codes] = 0, 1
        return center, scale

    def _scaled(self, values: Array, center: Array, scale: Array) -> Array:
        values -= center
        values /= scale
        with np.errstate(over="ignore"):
            return _swapped(values, self._dtype)

    def of_rows(self, rows: Array, starts: Array) -> Arrays:
        """Return what ``__call__`` does, for windows of unmasked ``rows`` whose targets are their features.

        ``x`` and ``y`` then share their rows, so those are gathered and scaled only once.
        """
        window = self._options.window
        values = rows.take(np.arange(window.length)[:, None] + starts, axis=0)
        center, scale = self._statistics(values[window.inputs], None)
        values -= center
        values /= scale
        with np.errstate(over="ignore"):
            scaled = values.astype(self._dtype)
        (outputs,) = window.outputs
        return {
            "x": _swapped(scaled[window.inputs], self._dtype),
            "y": _swapped(scaled[outputs], self._dtype),
            "y_center": center.astype(self._dtype),
            "y_scale": scale.astype(self._dtype),
        }

    def __call__(self, batch: Arrays) -> Arrays:
        """Return the scaled ``x`` and ``y`` of an unscaled batch, and the figures that ``y`` was scaled by."""
        options, (inputs, center, scale) = self._options, self._fitted(batch)
        scaled = {"x": self._scaled(inputs, center, scale)}
        if options.predict:
            center, scale = center.take(self._targets, axis=1), scale.take(self._targets, axis=1)
            scaled["y"] = self._scaled(_swapped(batch["y"], batch["y"].dtype), center, scale)
            if self._blank_future:
                scaled["y"][:, options.window.overlap :] = 0
            scaled |= {"y_center": center.astype(self._dtype), "y_scale": scale.astype(self._dtype)}
        return scaled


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
