"""Elapsed time that is written as a clock does, such as 47:30 or 00:00:01.25. It is read as a count of seconds."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array
from seqcut.arrow import pc, to_numpy

# Python and Arrow read this alike. pandas and Python write "2 days 01:00:00" and "2 days, 1:00:00".
_PATTERN = (
    r"^(?P<sign>-?)(?:(?P<days>[0-9]{1,6}) days?,? )?(?P<first>[0-9]{1,7}):(?P<second>[0-5][0-9])"
    r"(?::(?P<third>[0-5][0-9]))?(?:[.,](?P<fraction>[0-9]{1,9}))?$"
)


def are_elapsed(cells: Sequence[str]) -> bool:
    """Return whether most of the cells are written as elapsed time."""
    return 2 * sum(map(bool, map(re.compile(_PATTERN).match, cells))) > len(cells)


def as_seconds(cells: Any) -> Array:
    """Return trimmed text cells as seconds, with NaN for a cell that is no elapsed time.

    Two fields are hours and minutes. If a fraction follows them, as in 12:30.5, they are minutes and seconds.
    """
    matches = pc.extract_regex(cells, _PATTERN)
    texts = dict(zip((field.name for field in matches.type), matches.flatten(), strict=True))
    lengths = {name: to_numpy(pc.binary_length(text), 0) for name, text in texts.items()}
    days, first, second, third, fraction = (
        to_numpy(pc.utf8_lpad(texts[name], 1, "0").cast(pa.float64()), np.nan)
        for name in ("days", "first", "second", "third", "fraction")
    )
    lacks_hours = (lengths["third"] == 0) & (lengths["fraction"] > 0)
    seconds = np.where(lacks_hours, 60 * first + second, 3600 * first + 60 * second + third)
    seconds += 86400 * days + fraction / 10.0 ** lengths["fraction"]
    return np.where(lengths["sign"] > 0, -seconds, seconds)
