"""From a long table to a cleaned one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.axis import Axis
from seqcut.core.hints import SERIES_BY_FILE, use
from seqcut.core.report import warn
from seqcut.core.step import COUNT
from seqcut.core.table_options import TableOptions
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


def clean(shaped: ShapedTable, options: TableOptions, saved: Axis | None) -> CleanTable:
    """Return the rows sorted and one step apart. ``saved`` is the axis of a dataset that is being applied."""
    info, counts = shaped.info, Counter(shaped.counts)
    # Rows at the end of new data may give nothing but the known values of the moments to forecast.
    known_ahead = bool(options.future and info.roles.known)
    check_ranges(shaped.table, info)
    table = _in_order(shaped, counts, known_ahead)
    table, axis = find_step(table, info, shaped.clock, options, saved, counts)
    _tell_coarser(info, axis)
    _tell_shuffled_files(table, info, axis, counts)

    end = cells.last_row(table, info, known_ahead) if info.roles.zeroed else None
    table, gaps = treat_gaps(table, info, axis, options, counts, end)
    if end is not None:
        table = cells.with_zeros(table, info, counts, known_ahead)
    if options.future:
        table = future.extend(table, info, axis, options, shaped.ahead)
    table = spread_static(table, info)

    missing, sentinels = cells.survey(table, info)
    counts["missing_cells"] = sum(missing.values())
    table = with_logarithms(table, info)
    return CleanTable(table, info, axis, table.series_edges(), gaps, missing, sentinels, counts, _bin_of(axis, options))


def _bin_of(axis: Axis, options: TableOptions) -> Callable[[Array], Array] | None:
    """Return the function from a wall time to the point of the grid that it was moved to, if rows were moved."""
    if axis.origin is None:
        return None
    return partial(axis.step.nearest if options.snap else axis.step.floor, origin=axis.origin)


def _tell_shuffled_files(table: LongTable, info: TableInfo, axis: Axis, counts: Counter[str]) -> None:
    files = len(info.origins.schemas)
    if files > 1 and not (info.roles.ids or axis.regular) and 10 * counts["out_of_order_rows"] > len(table):
        warn(f"the times of {files:,} files overlap, so their rows are shuffled into one series", SERIES_BY_FILE)


def _tell_coarser(info: TableInfo, axis: Axis) -> None:
    for other in info.joined:
        features = [name for name in other.columns if name in info.roles.features]
        if features and other.step and other.step.nominal > axis.step.nominal:
            warn(
                f"{other.name} has a step of {other.step}, "
                f"so its {listing(features)} may sum up rows that are yet to come",
                use("give", known=tuple(features)).when("they are set in advance"),
            )


def _in_order(shaped: ShapedTable, counts: Counter[str], known_ahead: bool) -> LongTable:
    """Sorted by series and time. Without a time column, the rows of each series are counted."""
    timed, columns = shaped.clock.kind != "none", shaped.table.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = LongTable(**ordered)
    if shaped.info.schema.melt:
        table = cells.without_empty_ends(table, shaped.info, counts, keep_trailing=known_ahead)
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
