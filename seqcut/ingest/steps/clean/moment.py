"""``apply --at``: reading the moment that the flag names, and emptying the cells that were unknown at that moment."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import rows_before, rows_of
from seqcut.engine.sorting import sort
from seqcut.engine.spill import collect
from seqcut.ingest.guess.holidays import holidays_of
from seqcut.ingest.steps.clean.open_times import later_for
from seqcut.ingest.steps.draft import Draft, Later, TableInfo
from seqcut.messages.errors import SeqcutError
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Clock, read_moment
from seqcut.time.step import DAY, SECOND, Step, time_text
from seqcut.time.zones import Times


def read_at(draft: Draft) -> Draft:
    """Note the instant that ``--at`` names, while the rows still have the offsets that they were written with."""
    future = draft.options.future
    if not future or not future.at:
        return draft
    return replace(draft, at=instant_of(future.at, draft.rows, draft.clock))


def cut_off_at_the_moment(draft: Draft) -> Draft:
    """Empty the cells that were unknown at the moment of ``--at``, and give each series a row at that moment."""
    if not draft.at:
        return draft
    _check_on_the_grid(draft, *draft.at)
    at = _on_an_open_day(draft, *draft.at)
    known = _as_known_at(draft.rows, draft.info, at[0])
    return replace(
        draft,
        at=at,
        rows=_with_row_at(
            known,
            *at,
            later_for(draft) if draft.options.gaps == "ignore" and draft.settings.opening_hours else None,
        ),
    )


def _on_an_open_day(draft: Draft, instant: int, offset: int | None) -> tuple[int, int | None]:
    """Return the moment, or the same time on the next open day if it falls on a weekend or a holiday."""
    table, step = draft.rows, draft.axis.step
    wall = np.array([instant + (offset or 0) * SECOND])
    if (step.unit, step.size) != ("business", 1):
        return instant, offset
    if passes.some(lambda block: table.wall(block) // DAY == wall // DAY, table.narrow_blocks()):
        return instant, offset
    holidays = holidays_of(table, step) if step.closed else ()
    while not step.is_usual_day(wall)[0] or step.positions(wall)[0] in holidays:
        wall = wall + DAY
    if offset is None:
        return int(wall[0]), None
    return instant_of(str(wall[0].astype("datetime64[us]")), table, draft.clock)


def _check_on_the_grid(draft: Draft, instant: int, offset: int | None) -> None:
    """Refuse a moment that lies between two steps, because the readings of its bin would be only partly known."""
    axis = draft.axis
    wall = np.array([instant + (offset or 0) * SECOND])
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
    """Return how far a moment lies past the previous point of the grid that the rows around it lie on.

    The moment is given both as an ``instant`` and on the ``wall`` clock. The result is the least over all series, so it
    is 0 if the moment lies on the grid of any series.
    """
    if step.unit == "business":
        step = Step("wall", DAY)
    if step.unit not in ("instant", "wall") or step.slack:
        return 0
    edges = table.series_edges()
    following = rows_at(table, instant)
    around = np.concatenate([np.maximum(following - 1, edges[:-1]), np.minimum(following, edges[1:] - 1)])
    elapsed = wall - table.wall(around) if step.on_wall else instant - table.time[around]
    return int((elapsed % step.size).min())


def instant_of(text: str, table: LongTable, clock: Clock, flag: str = "--at") -> tuple[int, int | None]:
    """Return the instant that ``text`` names, and the offset of the table's wall clock at that instant.

    The offset is None if the table's times have none. ``flag`` is the option that error messages name.
    """
    written, absolute = read_moment(text, flag, clock, zoned=table.offset is not None)
    time = np.array([written])
    if table.offset is None:
        return int(time[0]), None
    if clock.zone:
        if not absolute:
            time = zones.instants(time, clock.zone, skipped="shift_forward")
        return int(time[0]), int(zones.offsets(time, clock.zone)[0])
    offset = _nearest_offset(table, int(time[0]), absolute)
    if absolute:
        return int(time[0]), offset
    return int(time[0]) - offset * SECOND, offset


def _nearest_offset(table: LongTable, time: int, absolute: bool) -> int:
    """Return the offset of the row nearest to ``time``, which is an instant if ``absolute``, and else a wall time."""

    def nearest(block: slice) -> tuple[int, int]:
        assert table.offset is not None
        times = table.time[block] if absolute else table.wall(block)
        apart = np.abs(times - time)
        return int(apart.min()), int(table.offset[block][apart.argmin()])

    return passes.total(nearest, table.narrow_blocks(), min)[1]


def _as_known_at(table: LongTable, info: TableInfo, instant: int) -> LongTable:
    """Return the table in which the rows from ``instant`` on keep values only in the known and static columns."""
    unknown = [
        place for place, name in enumerate(info.roles.values) if name not in info.roles.known + info.roles.static
    ]

    def blanked(block: slice) -> Array:
        values = table.values[block].copy()
        values[np.flatnonzero(table.time[block] >= instant)[:, None], unknown] = np.nan
        return values

    return replace(table, values=passes.computed(blanked, table.blocks()))


def _with_row_at(table: LongTable, instant: int, offset: int | None, later: Later | None) -> LongTable:
    """Return the table with an empty row at ``instant`` in every series that has no row there.

    If a series ends well before the instant, the time between is then a gap like any other. Given ``later``, a
    series that is closed at the instant gets its row when it opens again.
    """
    nearest = np.minimum(rows_at(table, instant), table.series_edges()[1:] - 1)
    times: Times = np.full(len(nearest), instant), None if offset is None else np.full(len(nearest), offset)
    if later:
        times = later(np.arange(len(nearest)), times, np.zeros(len(nearest), np.int64))
    is_lacking = (table.time[nearest] < instant) | (table.time[nearest] > times[0])
    if not is_lacking.any():
        return table
    added = rows_of(table.columns(), nearest[is_lacking])
    added["time"][:] = times[0][is_lacking]
    added["values"][:] = np.nan
    if times[1] is not None:
        added["offset"][:] = times[1][is_lacking]
    columns = collect([*(table[block].columns() for block in table.blocks()), added])
    return LongTable(**sort(columns, ["series", "time"]))


def rows_at(table: LongTable, instant: int) -> Array:
    """Return each series' first row at or after an instant, or the row past the series' end if it has none."""
    edges = table.series_edges()
    return edges[:-1] + rows_before(table.time, edges, [instant])[:, 0]
