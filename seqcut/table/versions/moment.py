"""``apply --at``: a table as it was known at one moment."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, rows_before, rows_of
from seqcut.engine.sorting import sort
from seqcut.engine.spill import collect
from seqcut.table.reshape.value import TableInfo
from seqcut.time import zones
from seqcut.time.axis import Clock, read_moment
from seqcut.time.step import SECOND


def instant_of(text: str, table: LongTable, clock: Clock, flag: str = "--at") -> tuple[int, int | None]:
    """Return the instant that a flag names, and the offset of the table's wall clock at it."""
    written, absolute = read_moment(text, flag, clock, zoned=table.offset is not None)
    time = np.array([written])
    if table.offset is None:
        return int(time[0]), None
    if clock.zone:
        if not absolute:
            time = zones.instants(time, clock.zone, skipped="shift_forward")
        return int(time[0]), int(zones.offsets(time, clock.zone)[0])
    offset = _nearest_offset(table, int(time[0]), absolute)
    return int(time[0]) - (0 if absolute else offset * SECOND), offset


def _nearest_offset(table: LongTable, time: int, absolute: bool) -> int:
    """Return the offset of the row that lies nearest to an instant, or to a time on the wall clock."""

    def nearest(block: slice) -> tuple[int, int]:
        assert table.offset is not None
        apart = np.abs((table.time[block] if absolute else table.wall(block)) - time)
        return int(apart.min()), int(table.offset[block][apart.argmin()])

    return passes.total(nearest, table.narrow_blocks(), min)[1]


def as_known_at(table: LongTable, info: TableInfo, instant: int) -> LongTable:
    """Return the table in which rows from an instant on hold only their time, and what else is known in advance."""
    unknown = [
        place for place, name in enumerate(info.roles.values) if name not in info.roles.known + info.roles.static
    ]

    def blanked(block: slice) -> Array:
        values = table.values[block].copy()
        values[np.flatnonzero(table.time[block] >= instant)[:, None], unknown] = np.nan
        return values

    return replace(table, values=passes.computed(blanked, table.blocks()))


def with_row_at(table: LongTable, instant: int, offset: int | None) -> LongTable:
    """Return the table with a row at the instant in every series. What lies between is then a gap like any other."""
    nearest = np.minimum(rows_at(table, instant), table.series_edges()[1:] - 1)
    if not len(lacking := nearest[table.time[nearest] != instant]):
        return table
    added = rows_of(table.columns(), lacking)
    added["time"][:], added["values"][:] = instant, np.nan
    if offset is not None:
        added["offset"][:] = offset
    columns = collect([*(table[block].columns() for block in table.blocks()), added])
    return LongTable(**sort(columns, ["series", "time"]))


def rows_at(table: LongTable, instant: int) -> Array:
    """Return each series' first row at or after an instant."""
    edges = table.series_edges()
    return edges[:-1] + rows_before(table.time, edges, [instant])[:, 0]
