"""From a long table to a cleaned one."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.axis import Axis
from seqcut.core.hints import SERIES_BY_FILE, use
from seqcut.core.options import Cleaning
from seqcut.core.report import warn
from seqcut.core.step import COUNT
from seqcut.core.wording import listing
from seqcut.prepare.clean import cells, future
from seqcut.prepare.clean.gaps import treat_gaps
from seqcut.prepare.clean.ranges import check_ranges, with_logarithms
from seqcut.prepare.clean.static import spread_static
from seqcut.prepare.clean.steps import find_step
from seqcut.prepare.clean.value import CleanTable
from seqcut.prepare.shape.value import ShapedTable, TableInfo
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import LongTable, numbers, with_previous
from seqcut.prepare.table.sorting import sort


def clean(shaped: ShapedTable, options: Cleaning, saved: Axis | None, last: bool) -> CleanTable:
    """``saved`` is the axis of a dataset that is being applied, and ``last`` adds the rows to forecast."""
    info, counts = shaped.info, Counter(shaped.counts)
    check_ranges(shaped.table, info)
    table = _in_order(shaped, counts, last)
    table, axis = find_step(table, info, shaped.clock, options, saved, counts)
    _tell_coarser(info, axis)
    files = len(info.origins.schemas)
    if files > 1 and not (info.roles.ids or axis.regular) and 10 * counts["out_of_order_rows"] > len(table):
        warn(f"the times of {files:,} files overlap, so their rows are shuffled into one series", SERIES_BY_FILE)
    end = cells.last_row(table, info, last) if info.roles.zeroed else None
    table, gaps = treat_gaps(table, info, axis, options, counts, end)
    if end is not None:
        table = cells.with_zeros(table, info, counts, last)
    if last and options.predict:
        table = future.extend(table, info, axis, options, shaped.ahead)
    elif last:
        future.tell_stale(table, info, axis, table.series_edges()[1:] - 1)
    missing, sentinels = cells.survey(table := spread_static(table, info), info)
    counts["missing_cells"] = sum(missing.values())
    bin_of = (
        None
        if axis.origin is None
        else partial(axis.step.nearest if options.snap else axis.step.floor, origin=axis.origin)
    )
    return CleanTable(
        with_logarithms(table, info), info, axis, table.series_edges(), gaps, missing, sentinels, counts, bin_of
    )


def _tell_coarser(info: TableInfo, axis: Axis) -> None:
    for other in info.joined:
        features = [name for name in other.columns if name in info.roles.features]
        if features and other.step and other.step.nominal > axis.step.nominal:
            warn(
                f"{other.name} has a step of {other.step}, "
                f"so its {listing(features)} may sum up rows that are yet to come",
                use("give", known=tuple(features)).when("they are set in advance"),
            )


def _in_order(shaped: ShapedTable, counts: Counter[str], last: bool) -> LongTable:
    """Sorted by series and time. Without a time column, the rows of each series are counted."""
    timed, columns = shaped.clock.kind != "none", shaped.table.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = LongTable(**ordered)
    if shaped.info.schema.melt:
        table = cells.without_empty_ends(
            table, shaped.info, counts, keep_trailing=last and bool(shaped.info.roles.known)
        )
    if not timed:
        edges = table.series_edges()
        time = passes.computed(
            lambda block: (numbers(block) - edges[table.series[block]]) * COUNT, table.narrow_blocks()
        )
        return replace(table, time=time)

    def backward(block: slice) -> Array:
        rows = with_previous(block)
        return (np.diff(table.origin[rows]) < 0) & (np.diff(table.series[rows]) == 0)

    if ordered is not columns:
        counts["out_of_order_rows"] += passes.count(backward, table.narrow_blocks())
    return table
