"""What the times of a table show of the clock on which they were written."""

import numpy as np

from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.time.axis import Clock
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import DAY

Offsets = tuple[int, int]  # the least and the greatest offset from UTC, in seconds
UTC = 0, 0


def range_of_offsets(data: TypedTable) -> Offsets | None:
    """Return the least and the greatest offset of the rows from UTC, or None if they have no offsets."""
    if (offset := data.table.offset) is None:
        return None
    found = passes.total(lambda block: np.unique(offset[block]), data.table.narrow_blocks(), np.union1d)
    return int(found[0]), int(found[-1])


def offsets_on(clock: Clock, written: Offsets | None) -> Offsets | None:
    """Return the offsets of some times, given those that were ``written``. Epoch times count in UTC."""
    return UTC if clock.numbers in EPOCHS else written


def has_times_of_day(data: TypedTable) -> bool:
    """Return whether some time is not a midnight. Plain dates mean the same days on any clock."""
    return passes.some(lambda block: data.table.time[block] % DAY != 0, data.table.narrow_blocks())
