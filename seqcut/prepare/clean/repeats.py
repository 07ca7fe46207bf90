"""Rows that share a timestamp: ``--duplicates``, and the bins of ``--resample``."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seqcut.core.arrays import Array, changes
from seqcut.core.axis import Axis, Clock
from seqcut.core.step import DAY, HOUR, Step
from seqcut.prepare.clean.clash import clash, stop_of_moment
from seqcut.prepare.shape.value import Legend, Roles
from seqcut.prepare.table import zones
from seqcut.prepare.table.blocks import Table, opens
from seqcut.prepare.table.sorting import sort
from seqcut.prepare.table.spill import column_of


def drop_duplicates(table: Table, legend: Legend, clock: Clock, how: str, counts: Counter[str]) -> Table:
    """The sorted table with one row for each timestamp of a series, unless ``how`` is keep."""
    if how == "keep":
        return table
    repeats = sum(int((~opens(part, table.series, table.time)).sum()) for part in table.narrow_blocks())
    if not repeats:
        return table
    counts["identical_rows" if how == "error" else "duplicate_rows"] += repeats
    for part in _whole_moments(table) if how == "error" else ():
        values, new = table.values[part], changes(table.series[part], table.time[part])
        same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
        if (differs := ~same & ~new[1:]).any():
            row = int(differs.argmax()) + 1
            first = int(np.flatnonzero(new[:row])[-1])
            raise clash(table, legend, clock, part.start + row, part.start + first, repeats)
    return Table.collect(_collapsed(table[part], legend.roles, how) for part in _whole_moments(table))


def resample(table: Table, legend: Legend, clock: Clock, step: Step, origin: int | None) -> tuple[Table, Axis]:
    """Average the rows into bins counted from ``origin``, by default the first midnight."""
    if origin is None:
        first = min(int(table.wall(part).min()) for part in table.narrow_blocks())
        origin = 0 if clock.kind == "counter" else first - first % DAY
    # Short bins keep the two halves of a repeated hour apart; longer ones follow the wall clock.
    if step.unit == "instant" and step.size > HOUR:
        step = Step("wall", step.size)

    def starts(part: slice) -> Array:
        wall = table.wall(part)
        start = step.floor(wall, origin)
        return start if step.on_wall else table.time[part] - (wall - start)

    def in_instants(bins: Table) -> Table:
        if not step.on_wall or bins.offset is None:
            return bins
        time, offset = zones.from_wall_clock(bins.time, bins.offset, clock.zone)
        return replace(bins, time=time, offset=offset)

    binned = replace(table, time=column_of(map(starts, table.narrow_blocks())))
    binned = Table(**sort(binned.columns(), ["series", "time"]))
    parts = (in_instants(_collapsed(binned[part], legend.roles, "mean")) for part in _whole_moments(binned))
    return Table.collect(parts), Axis(clock, step, True, origin)


def _whole_moments(table: Table) -> Iterator[slice]:
    """Blocks that never part the rows of one timestamp."""
    first = 0
    for part in table.blocks():
        if part.stop > first:
            stop = stop_of_moment(table, part.stop - 1)
            yield slice(first, stop)
            first = stop


def _collapsed(block: Table, roles: Roles, how: str) -> Table:
    values, new = block.values, changes(block.series, block.time)
    firsts = np.flatnonzero(new)
    kept = block[np.flatnonzero(np.roll(new, -1)) if how == "last" else firsts]
    if how != "mean":
        return kept
    # Codes and whole-number labels have no mean.
    exact = roles.places(roles.coded + roles.static + (roles.labels if roles.integer_label else ()))
    observed = ~np.isnan(values)
    with np.errstate(invalid="ignore", over="ignore"):
        means = np.add.reduceat(np.where(observed, values, 0), firsts)
        means /= np.add.reduceat(observed, firsts, dtype=np.int64)
    latest = np.maximum.reduceat(np.where(observed[:, exact], np.arange(len(new))[:, None], -1), firsts)
    means[:, exact] = np.where(latest < 0, np.nan, np.take_along_axis(values[:, exact], latest, 0))
    return replace(kept, values=means)
