"""``apply --at``: a table as it was known at one moment."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import rows_before, rows_of
from seqcut.engine.sorting import sort
from seqcut.engine.spill import collect
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Clock, read_moment
from seqcut.time.step import SECOND, Step, time_text


def read_at(draft: Draft) -> Draft:
    """Note the instant that ``--at`` names, while the rows still have the offsets that they were written with."""
    if not (future := draft.options.future) or not future.at:
        return draft
    return replace(draft, at=instant_of(future.at, draft.rows, draft.clock))


def cut_off_at_the_moment(draft: Draft) -> Draft:
    """Empty the cells that were unknown at the moment of ``--at``, and give each series a row at that moment."""
    if not draft.at:
        return draft
    _check_on_the_grid(draft, *draft.at)
    known = as_known_at(draft.rows, draft.info, draft.at[0])
    return replace(draft, rows=with_row_at(known, *draft.at))


def _check_on_the_grid(draft: Draft, instant: int, offset: int | None) -> None:
    """Refuse a moment that lies between two steps. The readings of its bin would be partly known and partly not."""
    axis, wall = draft.axis, np.array([instant + (offset or 0) * SECOND])
    if bin_of := axis.bin_of(draft.options.snap):
        on_the_grid = bin_of(wall)
    elif axis.regular and draft.options.gaps != "ignore":
        on_the_grid = wall - _time_past_a_step(draft.rows, axis.step, instant, int(wall[0]))
    else:
        return
    if on_the_grid != wall:
        start = time_text(on_the_grid, None, axis.step)[0]
        raise SeqcutError(f"--at lies between two steps of {axis.step}", f"give a time on the grid, such as {start}")


def _time_past_a_step(table: LongTable, step: Step, instant: int, wall: int) -> int:
    """Return how far a moment lies past the grid of the rows around it. It is 0 if any series has it on its grid."""
    if step.unit not in ("instant", "wall") or step.slack:
        return 0
    edges, following = table.series_edges(), rows_at(table, instant)
    around = np.concatenate([np.maximum(following - 1, edges[:-1]), np.minimum(following, edges[1:] - 1)])
    past = (wall - table.wall(around) if step.on_wall else instant - table.time[around]) % step.size
    return int(past.min())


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
