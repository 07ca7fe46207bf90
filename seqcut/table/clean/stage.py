"""From a long table to a cleaned one."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable, numbers, with_previous
from seqcut.engine.sorting import sort
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import listing
from seqcut.options.table import TableOptions
from seqcut.table.clean import cells, deal, future, panel
from seqcut.table.clean.clash import refuse_mixed_rows
from seqcut.table.clean.gaps import treat_gaps
from seqcut.table.clean.idle import without_idle_columns
from seqcut.table.clean.ranges import extremes, refuse_below, refuse_sentinels
from seqcut.table.clean.static import spread_static
from seqcut.table.clean.steps import find_step, snapped
from seqcut.table.clean.value import CleanTable
from seqcut.table.earlier import Precedent
from seqcut.table.join import settled as joined
from seqcut.table.reshape.value import ShapedTable, TableInfo
from seqcut.table.versions import cells as versions
from seqcut.table.versions import moment
from seqcut.time.axis import Axis
from seqcut.time.step import COUNT, SECOND, Step, time_text


def clean(shaped: ShapedTable, options: TableOptions, earlier: Precedent) -> CleanTable:
    """Return the rows sorted and one step apart, with the step of an ``earlier`` table if there is one."""
    info, counts = shaped.info, Counter(shaped.counts)
    # Rows at the end of new data may give nothing but the known values of the moments to forecast.
    known_ahead = bool(options.future and info.roles.known)
    table = _in_order(shaped, options, counts)
    if not earlier.roles:
        table, info = without_idle_columns(table, shaped.table, info, shaped.clock, options)
        shaped = replace(shaped, info=info)
    ends = zip(info.roles.inputs, extremes(table).T.tolist(), strict=False)
    ranges = {name: own for name, own in ends if name not in info.roles.coded and not np.isnan(own[0])}
    refuse_sentinels(table, info, ranges, options, earlier)
    if not (earlier.roles or options.independent_rows or options.pivot or options.counts or "preset" in options.said):
        refuse_mixed_rows(table, info, options)
    if options.future and options.future.at:
        at = moment.instant_of(options.future.at, table, shaped.clock)
    else:
        at = None
    if table.as_of is not None and options.snap:  # The versions of a row have to meet before they are gathered.
        table, grid = snapped(table, shaped.clock, options, earlier.axis, counts)
        earlier = earlier._replace(axis=grid)
    if table.as_of is not None:
        table, history = versions.collapsed(table, info, options)
        if not options.pivot:  # There each word has a row of its own.
            counts["identical_rows" if options.duplicates == "error" else "duplicate_rows"] += history.repeats
    else:
        table, history = (table, None)
    table, axis = find_step(table, info, shaped.clock, options, earlier, counts)
    last_listed = future.last_listed_times(table, info, options) if options.future else None
    if at:
        _check_on_the_grid(at, axis, options)
        if options.gaps == "error" and not options.panel:  # The row at the moment may follow a series' end.
            treat_gaps(table, info, axis, options, Counter(), None)
            options = replace(options, gaps="break")
        table = moment.with_row_at(moment.as_known_at(table, info, at[0]), *at)
    if options.panel:
        table, info = panel.aligned(table, info, counts, applying=earlier.roles is not None)
        _refuse_joining_the_absent(shaped, info)

    def last_row() -> int:
        if at:
            return int(moment.rows_at(table, at[0])[0])
        return cells.last_row(table, info, known_ahead)

    table, gaps = treat_gaps(table, info, axis, options, counts, last_row() if info.roles.zeroed else None)
    hows = joined.combining(table, info, axis, options, applying=earlier.roles is not None)
    table = _with_joined(table, shaped, axis, options, hows, counts)
    if not earlier.roles:
        info = replace(info, roles=replace(info.roles, lagged=joined.coarser_features(info, axis)))
    if shaped.joins and info.roles.lagged:
        table = joined.from_ended_periods(table, info, axis, shaped.joins.finder(axis, hows))
    if info.roles.zeroed:
        table = cells.with_zeros(table, info, info.roles.zeroed, counts, last_row())
    if last_listed is not None:
        if shaped.joins:
            ahead = shaped.joins.finder(axis, hows, beyond=True)
        else:
            ahead = None
        table = spread_static(table, info)  # The rows that give a static value may be about to be cut off.
        rows_at = moment.rows_at(table, at[0]) if at else None
        table = future.extend(table, info, axis, options, ahead, rows_at, last_listed)
    table = spread_static(table, info)
    refuse_below(
        table, info, info.roles.weight, 0, "is a negative weight", use("give", "weight").then("another column")
    )

    missing = cells.missing_cells(table, info)
    counts["missing_cells"] = sum(missing.values())
    if shaped.joins and options.as_of:
        find = shaped.joins.finder(axis, hows)
    else:
        find = None
    return CleanTable(
        table=table,
        info=info,
        axis=axis,
        edges=table.series_edges(),
        gaps=gaps,
        missing=missing,
        ranges=ranges,
        counts=counts,
        bin_of=axis.bin_of(options.snap),
        versions=versions.of_table(table, info, history, find),
        # All that the newest data holds is known when a forecast is made from its end.
        first_issue=None if options.future and not at else versions.first_issue(info, history),
    )


def _check_on_the_grid(at: tuple[int, int | None], axis: Axis, options: TableOptions) -> None:
    """Refuse a moment within a bin, whose readings would be partly known and partly not."""
    wall = np.array([at[0] + (at[1] or 0) * SECOND])
    if (bin_of := axis.bin_of(options.snap)) and bin_of(wall) != wall:
        start = time_text(bin_of(wall), None, axis.step)[0]
        raise SeqcutError(f"--at lies between two steps of {axis.step}", f"give a time on the grid, such as {start}")


def _refuse_joining_the_absent(shaped: ShapedTable, aligned: TableInfo) -> None:
    """Refuse a panel that has joined tables and lacks a whole series, which then has no keys to be matched on."""
    if shaped.joins and (absent := sorted(set(aligned.series.ids) - set(shaped.info.series.ids))):
        raise SeqcutError(f"the panel's series {listing(absent)} have no rows", "give each series at least one row")


def _with_joined(
    table: LongTable, shaped: ShapedTable, axis: Axis, options: TableOptions, hows: dict[str, str], counts: Counter[str]
) -> LongTable:
    """Return the table with the joined values of its final rows. Rows that have not moved have theirs already."""
    info = shaped.info
    recounted: list[int | None] = [None] * len(info.joined)
    if shaped.joins and (hows or options.resample or options.snap or counts["inserted_rows"] or counts["absent_rows"]):
        table, recounted = joined.on_the_axis(table, info, shaped.joins.finder(axis, hows), bool(options.resample))
    for other, count in zip(info.joined, recounted, strict=True):
        if count is None:
            joined.tell_unmatched(other, *other.unmatched, counts)
        else:
            joined.tell_unmatched(other, count, len(table), counts)
    return table


def _in_order(shaped: ShapedTable, options: TableOptions, counts: Counter[str]) -> LongTable:
    """Return the table sorted by series and time. Without a time column, the rows of each series are counted."""
    timed, columns = bool(shaped.info.roles.time), shaped.table.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = LongTable(**ordered)
    if shaped.info.schema.melt and options.start:  # An empty cell at the top has its time too.
        table, timed = _with_counted_times(table, options), True
    if shaped.info.schema.melt:
        table = cells.without_empty_ends(table, shaped.info, counts, keep_trailing=options.keeps_empty_ends)
    if deal.are_dealt(table, shaped.info, options):
        return deal.dealt(_with_counted_times(table, options), shaped.info, options.split_seed)
    if not timed:
        return _with_counted_times(table, options)

    def backward(block: slice) -> Array:
        rows = with_previous(block)
        return (np.diff(table.origin[rows]) < 0) & (np.diff(table.series[rows]) == 0)

    if ordered is not columns and table.as_of is None:
        counts["out_of_order_rows"] += passes.count(backward, table.narrow_blocks())
    return table


def _with_counted_times(table: LongTable, options: TableOptions) -> LongTable:
    """Return the table in which each series counts its rows from 0, or in steps of ``--freq`` from ``--start``."""
    edges, step, first = table.series_edges(), Step("count", COUNT), 0
    if options.start:
        step = Step.parse(options.freq or "", "--freq")
        first = int(np.datetime64(options.start, "us").astype(np.int64))

    def times(block: slice) -> Array:
        count = numbers(block) - edges[table.series[block]]
        return step.advance(np.full(len(count), first), count)

    return replace(table, time=passes.computed(times, table.narrow_blocks()))
