"""``--resample``: gathering readings into bins.

Most tables are *regular*: each series has one reading for each step of a grid. There a second reading of one time is a
repeat, and a sum that lacks a reading is wrong. The rows of any other table are *events*, and all of them count.
"""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers, opens, rows_of
from seqcut.engine.sorting import sort
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.options.table import Names, TableOptions
from seqcut.table.clean import cells, spacing, unfinished
from seqcut.table.clean.clash import clash, whole_moments
from seqcut.table.clean.lookalikes import refuse_lookalikes
from seqcut.table.clean.overlaps import TAKE_OUT_THE_OVERLAP, without_copies
from seqcut.table.clean.repeats import aggregates, by_moments, collapsed, combined, drop_duplicates
from seqcut.table.reshape.roles import counted_columns
from seqcut.table.reshape.value import TableInfo
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import HOUR, SECOND, Step

_LEAST_REGULAR_SHARE = 0.8  # of the readings, which have to follow the one before by a step


def resample(
    table: LongTable,
    info: TableInfo,
    clock: Clock,
    step: Step,
    origin: int,
    options: TableOptions,
    counts: Counter[str],
) -> tuple[LongTable, Axis]:
    """Return the rows gathered into bins that are counted from ``origin``, and their axis."""
    # Short bins keep the two halves of a repeated hour apart; longer ones follow the wall clock.
    if step.unit == "instant" and step.size > HOUR:
        step = Step("wall", step.size)
    axis, hows = Axis(clock, step, True, origin), aggregates(table, info, options.agg)
    summed = info.own(tuple(name for name, how in zip(info.roles.values, hows, strict=True) if how in ("sum", "count")))
    table, grid = _readings(table, info, clock, summed, options, counts)
    counts["resampled_rows"] += len(table)
    if grid or not options.pivot:  # Among pivoted events, a word has no cell at the time of another word's event.
        table = _with_zeros(table, info, options, counts)

    def starts(part: slice) -> Array:
        wall = table.wall(part)
        start = step.floor(wall, origin)
        if step.on_wall:
            return start
        return table.time[part] - (wall - start)

    def gathered(rows: LongTable) -> LongTable:
        bins = _without_empty_counts(collapsed(rows, hows), hows)
        if not step.on_wall or bins.offset is None:
            return bins
        time, offset = zones.from_wall_clock(bins.time, bins.offset, clock.zone)
        return replace(bins, time=time, offset=offset)

    binned = replace(table, time=passes.computed(starts, table.narrow_blocks()))
    if step.on_wall and table.offset is not None and not clock.zone and (options.panel or info.roles.grouped):
        binned = replace(binned, offset=_shared_offsets(table, binned.time))
    binned = LongTable(**sort(binned.columns(), ["series", "time"]))
    bins = by_moments(binned, gathered)
    is_partial_first = np.zeros(len(info.series), bool)
    if summed and grid:
        readings = by_moments(binned, lambda block: _counted(block, info.roles.places(summed)))
        rates = _rates(table, len(info.series), grid)
        bins, is_partial_first = _without_partial_sums(bins, readings, summed, info, axis, grid, rates)
    ends = unfinished.Readings(table, bins, info, axis, grid).ends(goes_on=bool(options.future and options.future.at))
    whole = unfinished.without_partial_ends(bins, is_partial_first, ends)
    counts["partial_bins"] += len(bins) - len(whole)
    return whole, axis


def _shared_offsets(table: LongTable, starts: Array) -> Array:
    """Return, for each row, the offset of the earliest reading that any series has in its bin.

    A series that begins just after a clock change would otherwise give that bin another instant than the others do.
    """

    def firsts(block: slice) -> Arrays:
        assert table.offset is not None
        columns = {"start": starts[block], "time": table.time[block], "offset": table.offset[block]}
        return rows_of(columns, changes(table.series[block], starts[block]))

    earliest = sort(passes.gathered(firsts, table.narrow_blocks()), ["start", "time"])
    bins, offsets = earliest["start"][:], earliest["offset"][:]
    return passes.computed(lambda block: offsets[np.searchsorted(bins, starts[block])], table.narrow_blocks())


def _readings(
    table: LongTable, info: TableInfo, clock: Clock, summed: Names, options: TableOptions, counts: Counter[str]
) -> tuple[LongTable, Step | None]:
    """Return the rows that count in their bins, and their step if the table is regular."""
    doubtful = None
    if options.duplicates == "error":
        table, doubtful = without_copies(table, info, options, bool(summed), counts)
    else:
        table = drop_duplicates(table, info, clock, options, counts)
    if pivoted := [name for name in info.schema.pivoted if name in info.roles.values]:
        table = by_moments(table, partial(_with_words_side_by_side, info.roles.places(pivoted)))
    grid, fitting = spacing.infer(table, clock.kind == "counter")
    if not grid or fitting < _LEAST_REGULAR_SHARE * (len(table) - len(info.series)):
        if doubtful is not None:
            raise SeqcutError(
                f"{info.origins.where(doubtful)}: the files overlap, and the other one lacks this row or differs in it",
                TAKE_OUT_THE_OVERLAP,
                add(duplicates="keep").when("no row repeats another"),
            )
        return table, None
    repeats = passes.count(lambda block: ~opens(block, table.series, table.time), table.narrow_blocks())
    if not repeats or options.duplicates == "keep":
        return table, grid
    # Two values of one time may be averaged, unless one file corrects another.
    must_agree = info.roles.places(summed if doubtful is None else info.roles.values)
    if rows := passes.first(partial(_first_clash, table, must_agree), table.blocks()):
        error = clash(table, info, clock, *rows, repeats)
        error.advise([*error.advice, add(duplicates="keep").when("each is a reading of its own")])
        raise error
    if summed:
        refuse_lookalikes(table, info, options, partial(_repeats_in, table), add(duplicates="first").when("it is one"))
    kept = by_moments(table, _without_identical_readings)
    counts["identical_rows"] += len(table) - len(kept)
    return kept, grid


def _with_zeros(table: LongTable, info: TableInfo, options: TableOptions, counts: Counter[str]) -> LongTable:
    """Return the readings with 0 in the empty cells of ``--zero-fill``, which a bin's mean has to count."""
    counted = counted_columns(info.roles, info.schema, options)
    if not (names := tuple(name for name in info.own(info.roles.zeroed) if name not in counted)):
        return table
    last = cells.last_row(table, info, known_ahead=bool(options.future and info.roles.known))
    return cells.with_zeros(table, info, names, counts, last)


def _with_words_side_by_side(pivoted: list[int], rows: LongTable) -> LongTable:
    """Return the rows of ``--pivot`` as a wide file has them: each word's readings of one time fill its first rows.

    The other columns may be written again on the row of each word. A row that is left with only such cells goes.
    """
    is_new = changes(rows.series, rows.time)
    moment = np.cumsum(is_new) - 1
    order = np.argsort(2 * moment[:, None] + np.isnan(rows.values), axis=0, kind="stable")
    values = np.take_along_axis(rows.values, order, axis=0)
    says_more = ~np.isnan(values) & (values != values[is_new][moment])
    says_more[:, pivoted] = ~np.isnan(values[:, pivoted])
    return replace(rows, values=values)[is_new | says_more.any(axis=1)]


def _repeats_in(table: LongTable, block: slice) -> Array:
    """Return each row that has the time of the one before, together with that one, as (pairs, 2)."""
    return numbers(block)[~opens(block, table.series, table.time), None] + np.array([-1, 0])


def _differ(values: Array, firsts: Array) -> Array:
    """Return, as (times, columns), where the rows of one time have several values."""
    return combined(values, firsts, "min") < combined(values, firsts, "max")


def _first_clash(table: LongTable, places: list[int], block: slice) -> tuple[int, int] | None:
    """Return the last and the first row of a time at which one of some columns has several values."""
    if not places or not (part := whole_moments(table, block)):
        return None
    firsts = np.flatnonzero(changes(table.series[part], table.time[part]))
    if not (differs := _differ(table.values[part][:, places], firsts).any(axis=1)).any():
        return None
    edges, moment = part.start + np.append(firsts, part.stop - part.start), differs.argmax()
    return int(edges[moment + 1]) - 1, int(edges[moment])


def _without_identical_readings(rows: LongTable) -> LongTable:
    """Return the rows with one for each time at which they all say the same."""
    is_new = changes(rows.series, rows.time)
    firsts, moment = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    agree = ~np.any(_differ(rows.values, firsts)[moment], axis=1)
    merged = np.where(agree[:, None], combined(rows.values, firsts, "first")[moment], rows.values)
    return replace(rows, values=merged)[is_new | ~agree]


def _without_empty_counts(bins: LongTable, hows: list[str]) -> LongTable:
    """Return the bins with no count where there is no reading. Up to the table's last moment, it later becomes 0."""
    is_count = np.array(hows) == "count"
    if not is_count.any():
        return bins
    return replace(bins, values=np.where(is_count & (bins.values == 0), np.nan, bins.values))


def _counted(block: LongTable, places: list[int]) -> LongTable:
    """Return a row for each bin, whose values are how many readings it has in each of these columns.

    Its offset is that of the bin's last reading.
    """
    observed = ~np.isnan(block.values[:, places])
    counted = collapsed(replace(block, values=observed.astype(np.float64)), ["sum"] * len(places))
    return replace(counted, offset=collapsed(block, "last").offset)


def _rates(table: LongTable, series: int, grid: Step) -> Array:
    """Return how many readings each series has for one step of the grid. A few may keep to a step of their own."""
    rates = np.ones(series)
    if series > 1:
        for own, numbers_of_series in spacing.other_steps(table, grid, series).items():
            rates[numbers_of_series] = grid.nominal / own.nominal
    return rates


def _without_partial_sums(
    bins: LongTable, counted: LongTable, summed: Names, info: TableInfo, axis: Axis, grid: Step, rates: Array
) -> tuple[LongTable, Array]:
    """Return the bins with no sum that lacks readings, and which series begin in the middle of their first bin."""
    edges, places, readings = bins.series_edges(), info.roles.places(summed), counted.values
    zeroed = np.isin(summed, info.roles.zeroed)
    start_of_table = passes.total(lambda block: bins.time[block].min(), bins.narrow_blocks(), min)

    def room(block: slice) -> Array:
        """Return how many readings each bin can hold, as (bins, 1)."""
        stop, offset = zones.later(*bins.times(block), axis, np.ones(block.stop - block.start, np.int64))
        if offset is not None and counted.offset is not None and axis.step.on_wall and not axis.clock.zone:
            # With no zone to ask, the last reading shows whether the clocks have changed within the bin.
            stop, offset = stop + (offset - counted.offset[block]).astype(np.int64) * SECOND, counted.offset[block]
        steps = (grid.positions(stop, offset) - grid.positions(*bins.times(block))) / (grid.period or grid.size)
        return (steps * rates[bins.series[block]])[:, None]

    # A shop that closes at night never fills its day, so the fullest bin shows what is whole.
    fullest = passes.total(lambda block: (readings[block] / np.maximum(room(block), 1)).max(), bins.blocks(), max)

    def lacking(block: slice) -> Array:
        return readings[block] < np.floor(room(block) * min(fullest, 1) + 1e-6)

    def begin_within(block: slice) -> Array:
        """Return the series whose first bin lies in the block and lacks readings in all the summed columns."""
        series = bins.series[block]
        # Where an absent row is 0, a series that begins late lacks nothing.
        may_lack = ~zeroed | (bins.time[block] == start_of_table)[:, None]
        return series[(numbers(block) == edges[series]) & (lacking(block) & may_lack).all(axis=1)]

    def blanked(block: slice) -> Array:
        values = bins.values[block].copy()
        if grid.unit != "business":  # There a week with a holiday is whole.
            values[:, places] = np.where(lacking(block) & ~zeroed, np.nan, values[:, places])
        return values

    is_partial_first = np.isin(np.arange(len(edges) - 1), np.concatenate([*passes.each(begin_within, bins.blocks())]))
    return replace(bins, values=passes.computed(blanked, bins.blocks())), is_partial_first
