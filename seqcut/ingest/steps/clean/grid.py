"""Fitting the rows to the time axis: ``--snap`` moves them onto its grid, and empty rows off it are left out."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.engine.sorting import sort
from seqcut.ingest.guess.holidays import holidays_of
from seqcut.ingest.steps.clean.empty_rows import (
    are_empty,
    rows_on_the_axis,
    rows_with_a_step_of_their_own,
    rows_with_readings,
)
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable
from seqcut.time import zones


def snap_rows(draft: Draft) -> Draft:
    """Move each row's time to the nearest point of the grid, if a grid fits, and sort the rows again."""
    table = draft.rows
    step, origin = draft.axis.step, draft.axis.origin
    zone = draft.clock.zone
    if origin is None:  # No grid fits the stamps.
        return draft

    def moved(block: slice) -> Arrays:
        time, offset = table.times(block)
        wall = table.wall(block)
        point = step.nearest(wall, origin)
        if offset is None:
            return {"time": point}
        if step.on_wall:
            time, offset = zones.from_wall_clock(point, offset, zone)
        else:
            time = time + point - wall
        return {"time": time, "offset": zones.offsets(time, zone) if zone else offset}

    def is_off_the_grid(block: slice) -> Array:
        wall = table.wall(block)
        return step.nearest(wall, origin) != wall

    draft.counts["snapped_rows"] += passes.count(is_off_the_grid, table.narrow_blocks())
    on_grid = table.columns() | passes.gathered(moved, table.narrow_blocks())
    return replace(draft, rows=LongTable(**sort(on_grid, ["series", "time"])))


def leave_out_empty_rows_off_the_axis(draft: Draft) -> Draft:
    """Leave out the rows that hold no reading and lie between the steps of a regular table."""
    if draft.clock.kind == "none" or not draft.axis.regular:
        return draft
    return _with_fewer_rows(draft, rows_on_the_axis(draft, draft.axis.step))


def leave_out_empty_rows_beside_readings(draft: Draft) -> Draft:
    """Leave out the empty rows that ``--snap`` might move onto a row that has a reading.

    The rows of a pivoted table, and versions, all stay.
    """
    if draft.has_partial_rows:  # Such a row may give a known value to the row that it is moved onto.
        return draft
    return _with_fewer_rows(draft, rows_with_a_step_of_their_own(draft, draft.axis.step))


def leave_out_empty_holidays(draft: Draft) -> Draft:
    """Leave out the rows of the business days on which no series has a reading, if those are holidays."""
    table, step = draft.rows, draft.axis.step
    if draft.settings.empty_days != "holidays" or not step.closed:
        return draft
    if (read := rows_with_readings(draft)) is table:
        return draft
    holidays, edges = holidays_of(read, step, draft.at), table.series_edges()

    def stays(block: slice) -> Array:
        is_holiday = np.isin(step.positions(table.wall(block)), holidays) & are_empty(draft, block)
        return ~is_holiday | np.isin(numbers(block), edges[:-1])  # No series may lose all its rows.

    return _with_fewer_rows(draft, table.where(stays))


def _with_fewer_rows(draft: Draft, rows: LongTable) -> Draft:
    draft.counts["empty_rows"] += len(draft.rows) - len(rows)
    return replace(draft, rows=rows)


def count_closed_days(draft: Draft) -> Draft:
    """Count the absent business days that are taken for holidays."""
    if draft.axis.step.closed:
        draft.counts["closed_days"] += len(holidays_of(draft.rows, draft.axis.step))
    return draft
