"""Time zones. pandas is imported only when a zone is named."""

from typing import Any

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import UsageError
from seqcut.core.hints import use
from seqcut.core.step import SECOND
from seqcut.core.wording import quote

NO_SUCH_TIME = np.iinfo(np.int64).min


def _index(time: Array) -> Any:
    import pandas as pd

    return pd.DatetimeIndex(np.ascontiguousarray(time).view("datetime64[us]"))


def check(zone: str) -> None:
    """Refuse a zone that does not exist."""
    try:
        offsets(np.zeros(1, np.int64), zone)
    except (KeyError, ValueError, OSError, IndexError):
        raise UsageError(
            f"there is no time zone {quote(zone)}", use("give a name such as", tz="Europe/Berlin")
        ) from None


def offsets(time: Array, zone: str) -> Array:
    """Seconds that the zone's clock is ahead of UTC at each instant."""
    wall = _index(time).tz_localize("UTC").tz_convert(zone).tz_localize(None).asi8
    return ((wall - time) // SECOND).astype(np.int32)


def instants(wall: Array, zone: str, later: bool = False, skipped: str = "NaT") -> Array:
    """The earlier or later instant at which the clock shows each time; ``NO_SUCH_TIME`` if it never does."""
    both = [
        _index(wall).tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent=skipped).as_unit("us").asi8
        for summer in (True, False)
    ]
    return np.maximum(*both) if later else np.minimum(*both)


def from_wall_clock(wall: Array, offset: Array, zone: str | None) -> tuple[Array, Array]:
    """Instants and their offsets: by the zone, or else by the offsets that the wall times came with."""
    if not zone:
        return wall - offset.astype(np.int64) * SECOND, offset
    time = instants(wall, zone, skipped="shift_forward")
    return time, offsets(time, zone)
