"""How many series, and how many windows of each class, the splits hold."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from seqcut.arrays import Array, blocks, owner
from seqcut.engine import passes
from seqcut.make.view.coverage import forecast_rows
from seqcut.messages.hints import use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.options.table import Borders
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.store.manifest import Split
from seqcut.windows.array_specs import LABEL_ROWS
from seqcut.windows.layouts import layout_of
from seqcut.windows.plan import Plan
from seqcut.windows.planner import Planner
from seqcut.windows.starts import by_run

_MOST_CLASSES = 1000  # Integers with more values than this are hardly classes.


def with_counts(
    splits: dict[str, Split],
    table: ScaledTable,
    recipe: Recipe,
    borders: Borders,
    planner: Planner,
    labels: Array | None,
) -> dict[str, Split]:
    """Return the splits with their ``series`` and ``classes``, where those apply."""
    found = {}
    for name, split in splits.items():
        if planner.design.predict:
            split = structs.replace(split, unforecast_rows=split.rows - forecast_rows(planner, name))
        if recipe.ids:
            split = structs.replace(split, series=_series(planner, name))
        if labels is not None and recipe.roles.integer_label:
            split = structs.replace(split, classes=_named(_classes(labels, planner, name), recipe.classes))
        found[name] = split
    if recipe.ids and borders.shares_borders:
        _tell_left_out(found, table, borders, planner)
    return found


def _named(counts: Counter[int], classes: list[str] | None) -> dict[str, int] | None:
    if len(counts) > _MOST_CLASSES:
        return None
    return {
        classes[label] if classes else str(label): counts[label]
        for label in sorted(counts)
        if label >= 0 or not classes
    }


def _series(planner: Planner, split: str) -> int:
    """Return how many series have a window in the split."""
    index, design = planner.index, planner.design
    if design.has_series_axis:
        return len(index.series.first_row)
    first, stop = by_run(index, design, split)
    series = np.unique(index.runs.series[first < stop])
    timelines = owner(index.timelines.first, design.window.last_input(planner.stretches(split).first))
    return int(np.isin(index.series.timeline[series], timelines).sum())


def _classes(labels: Array, planner: Planner, split: str) -> Counter[int]:
    """Return how many windows of the split's first epoch have each label. Under ``each`` their rows are counted."""
    design, locate = planner.design, layout_of(planner.index, planner.design)

    def counted(plan: Plan, block: slice) -> Counter[int]:
        located = locate(plan.starts(block.start, block.stop)[0])
        rows = design.window.last_input(locate.labelled(located))
        if design.task == LABEL_ROWS:
            rows = located.rows[:, None] + np.arange(design.steps)
            rows = rows[rows >= locate.run_start(located.rows)[:, None]]
        found, sizes = np.unique(labels[rows], return_counts=True)
        return Counter(dict(zip(found.tolist(), sizes.tolist(), strict=True)))

    def added(counts: Counter[int], more: Counter[int]) -> Counter[int]:
        counts.update(more)
        return counts

    # Counted in the order of the rows, so that a block of windows reads only one of labels.
    plan, in_order = planner.plan(split), planner.under(replace(design, shuffle="none", drop_last=False)).plan(split)
    width = locate.most_members * (design.steps if design.task == LABEL_ROWS else 1)
    counts = passes.total(partial(counted, in_order), blocks(in_order.windows, width), added)
    if plan.dropped:
        return counts - counted(plan, slice(plan.windows, in_order.windows))
    return counts


def _tell_left_out(splits: dict[str, Split], table: ScaledTable, borders: Borders, planner: Planner) -> None:
    """Warn if a split lacks many series, which either have no rows at its time or too few for a window."""
    index, design, count = planner.index, planner.design, int(np.count_nonzero(table.series_rows))
    name = min(splits, key=lambda name: splits[name].series or 0)
    if 10 * (lacking := count - (splits[name].series or 0)) <= count:
        return
    first, stop = (edge[index.series.timeline] for edge in index.timelines.span(name))
    short = table.series_rows < design.window.length
    elsewhere = int(((stop - first < (design.predict or 1)) & ~short).sum())
    advice = []
    if elsewhere and len(splits) > 1:
        condition = ", given fractions or counts" if borders.by_date else ""
        advice.append(use("", split_by="each").then(f"draws the borders within each series{condition}"))
    if lacking > elsewhere and design.steps > 1 and not design.has_members:
        advice.append(use("a lower" if design.min_steps else "", "min_steps").then("pads those that are too short"))
    warn(f"{name} leaves out {lacking:,} of {counted(count, 'series')}", *advice)
