"""``--scale-by window``: each window is scaled by what its own observed inputs show."""

import numpy as np

from seqcut.core.arrays import Array

_EPSILON = np.finfo(np.float64).eps


def statistics(inputs: Array, observed: Array | None, kind: str, least: Array | None) -> tuple[Array, Array]:
    """Return centers and scales, each (windows, columns), of float64 ``inputs`` (steps, windows, columns).

    Time comes first because NumPy is slow along a short last axis. A window's figures do not depend on the others.
    No scale is under the ``least``, or the forecast rows of a window that is nearly flat would be huge.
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
    return center if observed is None else np.nan_to_num(center), scale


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
    ordered, count = np.sort(inputs, axis=0), np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
    below, weight = np.divmod(np.array([0.25, 0.5, 0.75])[:, None, None] * (count - 1), 1)
    low, high = (np.take_along_axis(ordered, below.astype(int) + up, 0) for up in (0, weight > 0))
    first, median, third = low + (high - low) * weight
    return median, third - first


_KINDS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs}
