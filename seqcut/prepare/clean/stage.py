"""From a long table to a steady one."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.core.axis import Axis
from seqcut.core.options import Cleaning
from seqcut.core.step import COUNT
from seqcut.prepare.clean import future
from seqcut.prepare.clean.gaps import treat_gaps
from seqcut.prepare.clean.static import spread_static
from seqcut.prepare.clean.steps import find_step
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.shape.value import Legend, Shaped
from seqcut.prepare.table.blocks import Table, numbers, with_previous
from seqcut.prepare.table.sorting import sort
from seqcut.prepare.table.spill import column_of


def clean(shaped: Shaped, options: Cleaning, saved: Axis | None, last: bool) -> Steady:
    """``saved`` is the axis of a dataset that is being applied, and ``last`` adds the rows to forecast."""
    legend, counts = shaped.legend, Counter(shaped.counts)
    table = _in_order(shaped, counts)
    table, axis = find_step(table, legend, shaped.clock, options, saved, counts)
    table, gaps = treat_gaps(table, legend, axis, options, counts)
    if last and options.predict:
        table = future.extend(table, legend, axis, options)
    table = spread_static(table, legend)
    missing = _count_missing(table, legend)
    counts["missing_cells"] = sum(missing.values())
    return Steady(table, legend, axis, table.series_edges(), gaps, missing, counts)


def _in_order(shaped: Shaped, counts: Counter[str]) -> Table:
    """Sorted by series and time. Without a time column, the rows of each series are counted."""
    timed, columns = shaped.clock.kind != "none", shaped.table.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = Table(**ordered)
    if not timed:
        edges = table.series_edges()
        places = (numbers(part) - edges[table.series[part]] for part in table.narrow_blocks())
        return replace(table, time=column_of(place * COUNT for place in places))
    for rows in map(with_previous, table.narrow_blocks()) if ordered is not columns else ():
        backward = (np.diff(table.origin[rows]) < 0) & (np.diff(table.series[rows]) == 0)
        counts["out_of_order_rows"] += int(backward.sum())
    return table


def _count_missing(table: Table, legend: Legend) -> dict[str, int]:
    counts = np.zeros(len(legend.roles.values), np.int64)
    for part in table.blocks():
        if (absent := table.absent(part)).any():
            counts += absent.sum(axis=0)
    return {name: count for name, count in zip(legend.roles.values, counts.tolist(), strict=True) if count}
