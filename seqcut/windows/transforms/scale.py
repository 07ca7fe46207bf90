"""``--scale-by window``: scaling each window by the statistics of its observed inputs. Padding is zeroed here too."""

from functools import cache
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.recipe.scaler import Units
from seqcut.windows.design import WindowDesign
from seqcut.windows.transforms.base import Cutting, Items, WindowTransform

_EPSILON = np.finfo(np.float64).eps


def statistics(inputs: Array, observed: Array | None, kind: str, least: Array | None) -> tuple[Array, Array]:
    """Return centers and scales, each (windows, columns), of float64 ``inputs`` (steps, windows, columns).

    Time comes first because NumPy is slow along a short last axis. A window's statistics do not depend on the other
    windows. ``least`` is a lower bound on the scales, without which the forecast rows of a nearly flat window would be
    huge.
    """
    if kind == "none":
        return np.zeros(inputs.shape[1:]), np.ones(inputs.shape[1:])
    if inputs[0].size == 1:  # NumPy would add up a lone column in another order.
        doubled = None if observed is None else observed.repeat(2, axis=1)
        twice = statistics(inputs.repeat(2, axis=1), doubled, kind, least)
        return twice[0][:1], twice[1][:1]
    if observed is not None:
        inputs = np.where(observed, inputs, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        center, scale = _KINDS[kind](inputs, observed)
    # Rounding gives equal values a spread of a few units in their last place.
    if kind == "standard":
        flat = ~(scale > len(inputs) * _EPSILON * np.abs(center))
    else:
        flat = ~(scale >= 10 * _EPSILON)
    scale[flat] = 1 if least is None else 0
    if least is not None:
        np.maximum(scale, least, out=scale)
    if observed is not None:
        center = np.nan_to_num(center)
    return center, scale


def _minmax(inputs: Array, observed: Array | None) -> tuple[Array, Array]:
    low = np.fmin.reduce(inputs)
    return low, np.fmax.reduce(inputs) - low


def _maxabs(inputs: Array, observed: Array | None) -> tuple[Array, Array]:
    return np.zeros(inputs.shape[1:]), np.fmax.reduce(np.abs(inputs))


def _standard(inputs: Array, observed: Array | None) -> tuple[Array, Array]:
    def mean(values: Array) -> Array:
        if observed is None:
            return np.add.reduce(values) / len(values)
        return np.add.reduce(np.where(observed, values, 0)) / observed.sum(axis=0)

    center = mean(inputs)
    deviations = inputs - center
    return center, np.sqrt(mean(np.square(deviations, out=deviations)))


def _robust(inputs: Array, observed: Array | None) -> tuple[Array, Array]:
    """Return the median and the interquartile range, ignoring NaN."""
    ordered = np.sort(inputs, axis=0)
    count = np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
    below, weight = np.divmod(np.array([0.25, 0.5, 0.75])[:, None, None] * (count - 1), 1)
    low, high = (np.take_along_axis(ordered, below.astype(int) + up, 0) for up in (0, weight > 0))
    first, median, third = low + (high - low) * weight
    return median, third - first


_KINDS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs}


def _swapped(array: Array, dtype: "np.dtype[Any]") -> Array:
    """Return a copy of an array with its first two axes swapped. For speed, the last axis moves as a single item."""
    array = np.ascontiguousarray(array, dtype)
    items = array.view(f"V{array.shape[2] * dtype.itemsize}").swapaxes(0, 1)
    return items.copy().view(dtype)


@cache
def _steps_in_a_row(steps: int) -> int:
    """Return how many steps to treat as one row while scaling: the largest divisor of ``steps`` up to 24."""
    return max(divisor for divisor in range(1, 25) if steps % divisor == 0)


class WindowScaler(WindowTransform):
    """Scales each window's ``x`` and ``y``, which were cut from unscaled rows, by its own observed inputs."""

    changes_units = True

    def __init__(self, cutting: Cutting) -> None:
        super().__init__(cutting)
        design = self._design
        self._dtype = np.dtype(design.dtype)
        self._categorical = [
            place for place, name in enumerate(design.roles.features) if name in design.roles.categorical
        ]
        self._targets = [design.roles.features.index(name) for name in design.targets]

    @staticmethod
    def is_wanted(design: WindowDesign) -> bool:
        return design.window_scaler is not None

    def _fitted(self, batch: Arrays, starts: Array) -> tuple[Array, Array]:
        """Return the center and the scale of each window's columns."""
        inputs = _swapped(batch["x"], batch["x"].dtype)
        observed = _swapped(batch["x_mask"], np.dtype(bool)) if "x_mask" in batch else None
        least = self._rows["least_scales"][self._layout.series_of(starts)] if "least_scales" in self._rows else None
        center, scale = statistics(inputs, observed, self._design.window_scaler or "none", least)
        if self._categorical:
            center[:, self._categorical], scale[:, self._categorical] = 0, 1
        return center, scale

    def _scaled(self, values: Array, center: Array, scale: Array) -> Array:
        """Return ``values`` (windows, steps, columns) scaled. The array that is passed in may be overwritten.

        Several steps are treated as one row, since NumPy is slow on short rows.
        """
        together = _steps_in_a_row(values.shape[1])
        rows = values.reshape(len(values), -1, together * values.shape[2])
        center, scale = (
            statistic[:, None].repeat(together, axis=1).reshape(len(values), 1, -1) for statistic in (center, scale)
        )
        rows -= center
        with np.errstate(over="ignore"):
            return np.divide(rows, scale, out=np.empty(rows.shape, self._dtype)).reshape(values.shape)

    def apply(self, batch: Arrays, starts: Array) -> None:
        center, scale = self._fitted(batch, starts)
        batch["x"] = self._scaled(batch["x"], center, scale)
        if self._design.predict:
            center, scale = center.take(self._targets, axis=1), scale.take(self._targets, axis=1)
            batch["y"] = self._scaled(batch["y"], center, scale)
            if "future" in self._rows:  # The forecast rows lie beyond the data.
                batch["y"][:, self._design.window.overlap :] = 0
            batch |= {"y_center": center.astype(self._dtype), "y_scale": scale.astype(self._dtype)}

    def items(self, items: Items) -> Items:
        items = items | {"x": (self._dtype, items["x"][1])}
        if not self._design.predict:
            return items
        per_target = self._dtype, (len(self._targets),)
        return items | {"y": (self._dtype, items["y"][1]), "y_center": per_target, "y_scale": per_target}

    def units(self, units: Units, batch: Arrays, starts: Array) -> Units:
        center, scale = (statistic[:, None, self._targets] for statistic in self._fitted(batch, starts))
        return Units(center, scale, units.logged)


def blank(windows: Arrays, padding: Array, design: WindowDesign) -> None:
    """Set the first ``padding`` (windows,) rows of each window to 0, in every array that covers those rows."""
    (padded,) = padding.nonzero()
    window, row = (np.arange(design.steps) < padding[padded, None]).nonzero()
    window = padded[window]
    for name, array in windows.items():
        spec = design.arrays[name]
        if spec.has_steps:
            first = spec.rows(design.window)[0].start
            covered = row >= first if first else slice(None)
            sharing = -(-len(padding) // len(array))  # All series of a panel share one item of the calendar's marks.
            array[window[covered] // sharing, row[covered] - first] = 0
