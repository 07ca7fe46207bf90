"""Following the changes of the clocks in a table whose times have offsets, but no named zone."""

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.ingest.steps.draft import Later
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.step import wall_clock


def later_as_the_rows_show(table: LongTable, axis: Axis) -> Later | None:
    """Return a function that gives later times the offset which the table's rows have then on the wall clock.

    Without a zone, nothing else shows that the clocks changed within a gap or a bin. It is None if it is not
    needed, or if the series lie in several zones.
    """
    if table.offset is None or axis.clock.zone or not axis.step.on_wall:
        return None

    def clock_readings(block: slice) -> Array:
        assert table.offset is not None
        return np.unique(np.column_stack([table.wall(block), table.offset[block]]), axis=0)

    def merged(one: Array, other: Array) -> Array:
        return np.unique(np.concatenate([one, other]), axis=0)

    walls, known_offsets = passes.total(clock_readings, table.narrow_blocks(), merged).T
    if not np.diff(walls).all():
        return None

    def later(series: Array, times: zones.Times, steps: Array) -> zones.Times:
        assert times[1] is not None
        wall = wall_clock(*zones.later(*times, axis, steps))
        place = np.minimum(np.searchsorted(walls, wall), len(walls) - 1)
        offset = np.where(walls[place] == wall, known_offsets[place], times[1]).astype(np.int32)
        return zones.from_wall_clock(wall, offset, None)

    return later
