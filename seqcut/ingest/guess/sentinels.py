"""Recognising sentinels: numbers such as -9999 that loggers write for a missing reading. All commands use this rule."""

import numpy as np

from seqcut.arrays import Array

FEWEST_READINGS = 20  # Fewer do not show what is usual for a column.
# One digit over and over, with or without a decimal point, and the ends of 16- and 32-bit integers.
_REPEATED = [
    float(digit * whole + "." + digit * part)
    for digit, fewest in (("9", 3), ("8", 4), ("7", 4))
    for whole in range(2, 10)
    for part in range(4)
    if whole + part >= fewest
]
_LIMITS = [-99, -32767, -32768, -(2**31), 32767, 65535, 2**31 - 1, 2**32 - 1]
CODES = np.array([*_REPEATED, *(-value for value in _REPEATED), *_LIMITS])


def widths_outside_range(value: Array, low: Array, high: Array) -> Array:
    """Return how far each value lies outside the range from ``low`` to ``high``, in multiples of that range's width."""
    span = high - low
    # Among sales of 0 and 1, a dozen is not far out.
    are_counts = (low % 1 == 0) & (high % 1 == 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.maximum(low - value, value - high) / np.where(are_counts, np.maximum(span, 5), span)


def are_sentinels(value: Array, low: Array, high: Array, readings: Array) -> Array:
    """Return whether each value is one of ``CODES`` and stands apart from the other readings of its column.

    ``low`` and ``high`` are the extremes of the other readings, and ``readings`` is their number. A value stands apart
    if it lies far outside that range, or if it is negative and no other reading is.
    """
    far = (widths_outside_range(value, low, high) > 2) & ((readings >= FEWEST_READINGS) | (value < 0))
    return np.isin(value, CODES) & (far | ((value < 0) & (low >= 0)))
