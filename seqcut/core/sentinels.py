"""The numbers that loggers write in place of a missing reading."""

import numpy as np

from seqcut.core.arrays import Array

# All nines, with or without a decimal point, and the ends of 16- and 32-bit integers.
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(4) if whole + part > 2]
NEGATIVE = np.array([-99.0, *(-nines for nines in _NINES), -32767, -32768, -(2**31)])
_ALL = np.array([*NEGATIVE, *_NINES, 32767, 65535, 2**31 - 1, 2**32 - 1])


def looks_like_sentinel(values: Array) -> Array:
    """Return whether each value is one that loggers write for a missing reading, also after rounding to float32."""
    return np.isclose(values[..., None], _ALL, rtol=3e-7, atol=0).any(axis=-1)
