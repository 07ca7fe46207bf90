"""From a long table to a steady one."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.axis import Axis
from seqcut.core.errors import argument, listing
from seqcut.core.options import Cleaning
from seqcut.core.report import warn
from seqcut.core.step import COUNT
from seqcut.prepare.clean import cells, future
from seqcut.prepare.clean.gaps import treat_gaps
from seqcut.prepare.clean.ranges import check_ranges, with_logarithms
from seqcut.prepare.clean.static import spread_static
from seqcut.prepare.clean.steps import find_step
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.shape.value import Legend, Shaped
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import Table, numbers, with_previous
from seqcut.prepare.table.sorting import sort


def clean(shaped: Shaped, options: Cleaning, saved: Axis | None, last: bool) -> Steady:
    """``saved`` is the axis of a dataset that is being applied, and ``last`` adds the rows to forecast."""
    legend, counts = shaped.legend, Counter(shaped.counts)
    check_ranges(shaped.table, legend)
    table = _in_order(shaped, counts, last)
    table, axis = find_step(table, legend, shaped.clock, options, saved, counts)
    _tell_coarser(legend, axis)
    files = len(legend.origins.headings)
    if files > 1 and not (legend.roles.ids or axis.regular) and 10 * counts["out_of_order_rows"] > len(table):
        warn(
            f"the times of {files:,} files overlap, so their rows are shuffled into one series; "
            'if each is a series, add --from-path "{name}" --id name'
        )
    end = cells.last_row(table, legend, last) if legend.roles.zeroed else None
    table, gaps = treat_gaps(table, legend, axis, options, counts, end)
    if end is not None:
        table = cells.with_zeros(table, legend, counts, last)
    if last and options.predict:
        table = future.extend(table, legend, axis, options, shaped.ahead)
    elif last:
        future.tell_stale(table, legend, axis, table.series_edges()[1:] - 1)
    missing, sentinels = cells.survey(table := spread_static(table, legend), legend)
    counts["missing_cells"] = sum(missing.values())
    bin_of = (
        None
        if axis.origin is None
        else partial(axis.step.nearest if options.snap else axis.step.floor, origin=axis.origin)
    )
    return Steady(
        with_logarithms(table, legend), legend, axis, table.series_edges(), gaps, missing, sentinels, counts, bin_of
    )


def _tell_coarser(legend: Legend, axis: Axis) -> None:
    for other in legend.joined:
        features = [name for name in other.columns if name in legend.roles.features]
        if features and other.step and other.step.nominal > axis.step.nominal:
            warn(
                f"{other.name} has a step of {other.step}, "
                f"so its {listing(features)} may sum up rows that are yet to come; "
                f"if they are set in advance, give --known {argument(features)}"
            )


def _in_order(shaped: Shaped, counts: Counter[str], last: bool) -> Table:
    """Sorted by series and time. Without a time column, the rows of each series are counted."""
    timed, columns = shaped.clock.kind != "none", shaped.table.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = Table(**ordered)
    if shaped.legend.heading.melt:
        table = cells.without_empty_ends(
            table, shaped.legend, counts, keep_trailing=last and bool(shaped.legend.roles.known)
        )
    if not timed:
        edges = table.series_edges()
        time = passes.computed(lambda part: (numbers(part) - edges[table.series[part]]) * COUNT, table.narrow_blocks())
        return replace(table, time=time)

    def backward(part: slice) -> Array:
        rows = with_previous(part)
        return (np.diff(table.origin[rows]) < 0) & (np.diff(table.series[rows]) == 0)

    if ordered is not columns:
        counts["out_of_order_rows"] += passes.count(backward, table.narrow_blocks())
    return table
