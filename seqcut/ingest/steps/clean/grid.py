"""Fitting the rows to the time axis: ``--snap`` moves them onto its grid, and absent business days are counted."""

from dataclasses import replace

from seqcut.arrays import Array, Arrays
from seqcut.engine import passes
from seqcut.engine.sorting import sort
from seqcut.ingest.guess.axis import closed_days
from seqcut.ingest.steps.draft import Draft
from seqcut.table.rows import LongTable
from seqcut.time import zones


def snap_rows(draft: Draft) -> Draft:
    """Move each row's time to the nearest point of the grid, and sort the rows again."""
    table = draft.rows
    step, origin = draft.axis.step, draft.axis.origin
    zone = draft.clock.zone
    assert origin is not None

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


def count_closed_days(draft: Draft) -> Draft:
    """Count the absent business days that are taken for holidays."""
    if draft.axis.step.closed:
        draft.counts["closed_days"] += closed_days(draft.rows, draft.axis.step)
    return draft
