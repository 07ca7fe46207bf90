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
    """Return a function that gives later times the offset which the table's rows have then.

    Without a zone, nothing else shows that the clocks changed within a gap or a bin. It is None if it is not
    needed, or if the series lie in several zones.
    """
    if table.offset is None or axis.clock.zone:
        return None

    def on_the_grid(times: zones.Times) -> Array:
        """Return times as the step counts them: on the wall clock for days, and as instants for hours."""
        return wall_clock(*times) if axis.step.on_wall else times[0]

    def times_by_offset(block: slice) -> dict[int, Array]:
        assert table.offset is not None
        times, offsets = on_the_grid(table.times(block)), table.offset[block]
        return {offset: np.unique(times[offsets == offset]) for offset in np.unique(offsets).tolist()}

    def merged(one: dict[int, Array], other: dict[int, Array]) -> dict[int, Array]:
        return one | other | {offset: np.union1d(one[offset], other[offset]) for offset in one.keys() & other.keys()}

    seen = passes.total(times_by_offset, table.narrow_blocks(), merged)
    known_times = np.concatenate(list(seen.values()))
    order = np.argsort(known_times)
    known_times, known_offsets = known_times[order], np.repeat(list(seen), list(map(len, seen.values())))[order]
    if not np.diff(known_times).all():
        return None

    def later(series: Array, times: zones.Times, steps: Array) -> zones.Times:
        assert times[1] is not None
        wanted = on_the_grid(zones.later(*times, axis, steps))
        place = np.minimum(np.searchsorted(known_times, wanted), len(known_times) - 1)
        offset = np.where(known_times[place] == wanted, known_offsets[place], times[1]).astype(np.int32)
        return zones.from_wall_clock(wanted, offset, None) if axis.step.on_wall else (wanted, offset)

    return later
