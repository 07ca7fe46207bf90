"""Rows that share a timestamp: ``--duplicates``, and the bins of ``--resample``."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers, opens
from seqcut.engine.sorting import sort
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose
from seqcut.messages.wording import counted, listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.clean import spacing
from seqcut.table.clean.clash import clash, first_clash, whole_moments
from seqcut.table.reshape.value import Joined, TableInfo
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import HOUR, Step


def combined(values: Array, firsts: Array, how: str) -> Array:
    """Return ``how`` of the observed cells of each bin, or NaN where it has none. The bins begin at ``firsts``."""
    observed = ~np.isnan(values)
    if how in ("min", "max"):
        return (np.fmin if how == "min" else np.fmax).reduceat(values, firsts)
    counts = np.add.reduceat(observed, firsts, dtype=np.int64)
    if how == "count":
        return counts.astype(np.float64)
    if how in ("first", "last"):
        rows = np.where(observed, np.arange(len(values))[:, None], len(values) - 1 if how == "first" else 0)
        found = np.take_along_axis(values, (np.minimum if how == "first" else np.maximum).reduceat(rows, firsts), 0)
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            found = np.add.reduceat(np.where(observed, values, 0), firsts) / (counts if how == "mean" else 1)
    return np.where(counts > 0, found, np.nan)


def drop_duplicates(
    table: LongTable, info: TableInfo, clock: Clock, options: TableOptions, counts: Counter[str]
) -> LongTable:
    """Return the sorted table with one row for each timestamp of a series, unless ``--duplicates`` is keep."""
    how = options.duplicates
    if options.pivot:
        return _by_moments(table, partial(_merged, info, aggregates(table, info, ()) if how == "mean" else how))
    if how == "keep":
        return table
    repeats = passes.count(lambda part: ~opens(part, table.series, table.time), table.narrow_blocks())
    if not repeats:
        return table
    counts["identical_rows" if how == "error" else "duplicate_rows"] += repeats
    if how == "error" and (rows := first_clash(table)):
        raise clash(table, info, clock, *rows, repeats)
    hows = aggregates(table, info, ()) if how == "mean" else how
    return _by_moments(table, lambda block: _collapsed(block, hows))


def _merged(info: TableInfo, how: str | list[str], block: LongTable) -> LongTable:
    """Return one row for each timestamp, in which each column has its own reading."""
    if how == "error":
        firsts = np.flatnonzero(changes(block.series, block.time))
        low, high = (combined(block.values, firsts, end) for end in ("min", "max"))
        for moment, place in np.argwhere(low < high)[:1]:
            raise SeqcutError(
                f"{info.origins.where(block.origin[firsts[moment]])}: {quote(info.roles.values[place])} has several "
                f"values at that row's time ({counted(int((low < high).sum()), 'such cell')} or more)",
                add(id="COL").when("they are of different series"),
                choose("duplicates", "first", "last", "mean"),
            )
        how = "first"
    return _collapsed(block, [how] * block.values.shape[1] if isinstance(how, str) else how)


def resample(
    table: LongTable, info: TableInfo, clock: Clock, step: Step, origin: int, agg: Sequence[str], counts: Counter[str]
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
    axis = Axis(clock, step, True, origin)
    bins = _by_moments(binned, lambda block: in_instants(_collapsed(block, hows)))
    summed = info.own(tuple(name for name, how in zip(info.roles.values, hows, strict=True) if how in ("sum", "count")))
    if summed and (grid := _grid_of(table, clock)):
        readings = _by_moments(binned, lambda block: _counted(block, info.roles.places(summed))).values
        bins = _without_partial_sums(bins, readings, summed, info, axis, grid, counts)
    return bins, axis


def _grid_of(table: LongTable, clock: Clock) -> Step | None:
    """Return the step of readings that keep to a grid. Events have none, so no sum of them is known to lack any."""
    step, fitting = spacing.infer(table, clock.kind == "counter")
    pairs = len(table) - len(table.series_edges()) + 1
    if step and fitting >= 0.8 * pairs and spacing.all_on_grid(table, step):
        return step
    return None


def _counted(block: LongTable, places: list[int]) -> LongTable:
    """Return a row for each bin, whose values are how many readings it has in each of these columns."""
    observed = ~np.isnan(block.values[:, places])
    return _collapsed(replace(block, values=observed.astype(np.float64)), ["sum"] * len(places))


def _without_partial_sums(
    bins: LongTable, readings: Array, summed: Names, info: TableInfo, axis: Axis, grid: Step, counts: Counter[str]
) -> LongTable:
    """Return the bins with no sum that lacks readings. Such a bin is left out at the end of a series."""
    edges, places = bins.series_edges(), info.roles.places(summed)
    zeroed = np.isin(summed, info.roles.zeroed)
    ends = passes.total(lambda block: [bins.time[block].min(), bins.time[block].max()], bins.narrow_blocks())

    def room(block: slice) -> Array:
        """Return how many readings each bin can hold, as (bins, 1)."""
        stops = zones.later(*bins.times(block), axis, np.ones(block.stop - block.start, np.int64))
        return (grid.positions(*stops) - grid.positions(*bins.times(block)))[:, None] / (grid.period or grid.size)

    # A shop that closes at night never fills its day, so the fullest bin shows what is whole.
    fullest = passes.total(lambda block: (readings[block] / np.maximum(room(block), 1)).max(), bins.blocks(), max)

    def lacking(block: slice) -> Array:
        return readings[block] < np.floor(room(block) * min(fullest, 1) + 1e-6)

    def unfinished(block: slice) -> Array:
        """Return which bins lack readings because their series begins or ends within them."""
        rows, series = numbers(block), bins.series[block]
        of_series = (rows == edges[series]) | (rows == edges[series + 1] - 1)
        of_table = np.isin(bins.time[block], [min(ends), max(ends)])
        at_an_end = np.where(zeroed, of_table[:, None], of_series[:, None])
        return (lacking(block) & at_an_end).all(axis=1) & (np.diff(edges)[series] > 2)

    def blanked(block: slice) -> Array:
        values = bins.values[block].copy()
        if grid.unit != "business":  # There a week with a holiday is whole.
            values[:, places] = np.where(lacking(block) & ~zeroed, np.nan, values[:, places])
        return values

    whole = replace(bins, values=passes.computed(blanked, bins.blocks())).where(lambda block: ~unfinished(block))
    counts["partial_bins"] += len(bins) - len(whole)
    return whole


def _by_moments(table: LongTable, change: Callable[[LongTable], LongTable]) -> LongTable:
    """Return the table after a ``change`` that is made in blocks which never part the rows of one timestamp."""

    def changed(block: slice) -> Arrays | Iterator[Arrays]:
        if part := whole_moments(table, block):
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
