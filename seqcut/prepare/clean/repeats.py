"""Rows that share a timestamp: ``--duplicates``, and the bins of ``--resample``."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from seqcut.core import phrases
from seqcut.core.arrays import Array, Arrays, changes
from seqcut.core.axis import Axis, Clock
from seqcut.core.errors import UsageError
from seqcut.core.hints import add
from seqcut.core.report import warn
from seqcut.core.step import HOUR, Step
from seqcut.core.wording import listing, quote
from seqcut.prepare.clean.clash import clash, stop_of_moment, tell_leak
from seqcut.prepare.shape.value import Joined, TableInfo
from seqcut.prepare.table import passes, zones
from seqcut.prepare.table.bins import combined
from seqcut.prepare.table.blocks import LongTable, opens, with_previous
from seqcut.prepare.table.sorting import sort


def drop_duplicates(table: LongTable, info: TableInfo, clock: Clock, how: str, counts: Counter[str]) -> LongTable:
    """Return the sorted table with one row for each timestamp of a series, unless ``how`` is keep."""
    if how == "keep":
        return table
    repeats = passes.count(lambda part: ~opens(part, table.series, table.time), table.narrow_blocks())
    if not repeats:
        return table
    counts["identical_rows" if how == "error" else "duplicate_rows"] += repeats

    def first_clash(block: slice) -> tuple[int, int] | None:
        """Return a row that differs from the one before, and the first of their timestamp."""
        if part := _whole_moments(table, block):
            values, new = table.values[part], changes(table.series[part], table.time[part])
            same = ((values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))).all(axis=1)
            if (differs := ~same & ~new[1:]).any():
                row = int(differs.argmax()) + 1
                return part.start + row, part.start + int(np.flatnonzero(new[:row])[-1])
        return None

    if how == "error" and (rows := passes.first(first_clash, table.blocks())):
        raise clash(table, info, clock, *rows, repeats)
    if how in ("last", "mean") and (rows := passes.first(first_clash, table.blocks())):
        tell_leak(table, info, rows[1])
    hows = aggregates(table, info, ()) if how == "mean" else how
    return _by_moments(table, lambda block: _collapsed(block, hows))


def resample(
    table: LongTable, info: TableInfo, clock: Clock, step: Step, origin: int, agg: Sequence[str]
) -> tuple[LongTable, Axis]:
    """Return the rows gathered into bins that are counted from ``origin``, and their axis."""
    # Short bins keep the two halves of a repeated hour apart; longer ones follow the wall clock.
    if step.unit == "instant" and step.size > HOUR:
        step = Step("wall", step.size)

    def starts(part: slice) -> Array:
        wall = table.wall(part)
        start = step.floor(wall, origin)
        if step.on_wall:
            return start
        return table.time[part] - (wall - start)

    def in_instants(bins: LongTable) -> LongTable:
        if not step.on_wall or bins.offset is None:
            return bins
        time, offset = zones.from_wall_clock(bins.time, bins.offset, clock.zone)
        return replace(bins, time=time, offset=offset)

    binned = replace(table, time=passes.computed(starts, table.narrow_blocks()))
    binned = LongTable(**sort(binned.columns(), ["series", "time"]))
    hows = aggregates(table, info, agg)
    axis, summed = (
        Axis(clock, step, True, origin),
        (n for n, how in zip(info.roles.values, hows, strict=True) if how == "sum"),
    )
    if names := [name for name in info.own(tuple(summed)) if name not in info.roles.zeroed]:
        _tell_uneven_sums(
            _by_moments(binned, lambda block: in_instants(_counted(block, info, names))), info, axis, names
        )
    return _by_moments(binned, lambda block: in_instants(_collapsed(block, hows))), axis


def _counted(block: LongTable, info: TableInfo, names: list[str]) -> LongTable:
    """Return a row for each bin, whose values are how many readings it has in each of these columns."""
    observed = ~np.isnan(block.values[:, info.roles.places(names)])
    return _collapsed(replace(block, values=observed.astype(np.float64)), ["sum"] * len(names))


def _tell_uneven_sums(counts: LongTable, info: TableInfo, axis: Axis, names: list[str]) -> None:
    """Warn if neighbouring bins add up different numbers of readings, unless their lengths differ by as much."""

    def differs(block: slice) -> Array:
        rows = with_previous(block)
        time, offset = counts.times(rows)
        lengths = zones.later(time, offset, axis, np.ones(len(time), np.int64))[0] - time
        held = counts.values[rows]
        uneven = (np.diff(held, axis=0) != 0) & (np.diff(held / lengths[:, None], axis=0) != 0)
        marks = uneven.any(axis=1) & (np.diff(counts.series[rows]) == 0)
        if block.start:
            return marks
        return np.append(False, marks)

    if (row := passes.first_marked(differs, counts.blocks())) is not None:
        column = (counts.values[row] != counts.values[row - 1]).argmax()
        before, now = (f"{counts.values[r, column]:,.0f} for {counts.shown(r, axis.step)}" for r in (row - 1, row))
        warn(
            f"the sums of {quote(names[column])} have different numbers of rows"
            f"{info.series.mention(counts.series[row], 'in')}: {before}, and {now}",
            add(zero_fill=(names[column],)).when("an absent row means 0"),
        )


def _whole_moments(table: LongTable, block: slice) -> slice | None:
    """Return all the rows of the timestamps that begin in the block, or None if none does."""
    new = opens(block, table.series, table.time)
    if new.any():
        return slice(block.start + int(new.argmax()), stop_of_moment(table, block.stop - 1))
    return None


def _by_moments(table: LongTable, change: Callable[[LongTable], LongTable]) -> LongTable:
    """Return the table after a ``change`` that is made in blocks which never part the rows of one timestamp."""

    def changed(block: slice) -> Arrays | Iterator[Arrays]:
        if part := _whole_moments(table, block):
            return change(table[part]).columns()
        return iter(())

    return LongTable(**passes.gathered(changed, table.blocks()))


def _has_fractions(table: LongTable, place: int) -> bool:
    return passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks())


def _is_looked_up(other: Joined, info: TableInfo) -> bool:
    """Return whether a joined table is matched on nothing that varies among the input's own columns."""
    own = (name for name in other.keys if info.origins.schemas[0].find(name))
    return not (other.timed or other.gives_time) and all(name in info.roles.ids + info.roles.static for name in own)


def aggregates(table: LongTable, info: TableInfo, agg: Sequence[str]) -> list[str]:
    """Return how each column of values is combined. Codes have no mean, nor have labels that are whole numbers."""
    roles, asked = info.roles, dict(map(phrases.aggregate, agg))
    labels = zip(roles.labels, roles.places(roles.labels), strict=True)
    whole = [name for name, place in labels if agg or not _has_fractions(table, place)]
    hows = dict.fromkeys(roles.values, asked.pop("", "mean"))
    # A value that many rows look up by a date or an id is the same value in each, and is not added up.
    hows |= {name: "mean" for other in info.joined if _is_looked_up(other, info) for name in other.columns}
    hows |= dict.fromkeys([*roles.coded, *roles.static, *whole], "last")
    for column, how in asked.items():
        name = found.name if (found := info.schema.find(column)) else column
        if name not in hows and not found:
            raise UsageError(
                f"--agg names no column: {quote(column)}", f"the columns in use are {listing(roles.values)}"
            )
        if name in roles.coded + roles.static + roles.labels and how not in ("first", "last"):
            raise UsageError(
                f"{quote(name)} is a label, a category or static, so it has no {how}", "give it first or last"
            )
        hows[name] = how
    return [hows[name] for name in roles.values]


def _collapsed(block: LongTable, how: str | list[str]) -> LongTable:
    """Return one row of each timestamp, or their combination if ``how`` is given for each column."""
    values, new = block.values, changes(block.series, block.time)
    firsts = np.flatnonzero(new)
    kept = block[np.flatnonzero(np.roll(new, -1)) if how == "last" else firsts]
    # Rows that are mixed into one count as the latest split among them, and as trainable only if all are.
    if block.side is not None:
        kept = replace(kept, side=np.maximum.reduceat(block.side, firsts))
    if block.trainable is not None:
        kept = replace(kept, trainable=np.logical_and.reduceat(block.trainable, firsts))
    if isinstance(how, str):
        return kept
    result = np.empty_like(kept.values)
    for name in set(how):
        places = np.flatnonzero(np.array(how) == name)
        result[:, places] = combined(values.take(places, axis=1), firsts, name)
    return replace(kept, values=result)
