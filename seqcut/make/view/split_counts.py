"""Counting the series, the windows of each class and the rows without a forecast in each split."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from seqcut.arrays import Array, blocks, stretch_of
from seqcut.engine import passes
from seqcut.make.view.coverage import forecast_rows
from seqcut.messages.hints import LABEL_CHANGES, Fix, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted
from seqcut.options.table import Borders
from seqcut.recipe.recipe import Recipe
from seqcut.recipe.scaled.scaled_table import ScaledTable
from seqcut.store.manifest import Split
from seqcut.windows.array_specs import LABEL_ROWS
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import layout_of
from seqcut.windows.plan import Plan
from seqcut.windows.planner import Planner
from seqcut.windows.starts import by_run

_MOST_CLASSES = 1000  # Integers with more values than this are hardly classes.


def with_counts(
    splits: dict[str, Split],
    scaled: ScaledTable,
    recipe: Recipe,
    borders: Borders,
    planner: Planner,
    labels: Array | None,
) -> dict[str, Split]:
    """Return the splits with ``unforecast_rows``, ``series`` and ``classes`` filled in, where those apply.

    Warn if a split lacks many of the series.
    """
    completed = {}
    for name, split in splits.items():
        if planner.design.predict:
            split = structs.replace(split, unforecast_rows=split.rows - forecast_rows(planner, name))
        if recipe.ids:
            split = structs.replace(split, series=_count_series(planner, name))
        if labels is not None and recipe.roles.integer_label:
            classes = _by_class_name(_count_classes(labels, planner, name), recipe.classes)
            split = structs.replace(split, classes=classes)
        completed[name] = split
    if recipe.ids and borders.shares_borders:
        _warn_of_left_out_series(completed, scaled, borders, planner)
    return completed


def _by_class_name(counts: Counter[int], classes: list[str] | None) -> dict[str, int] | None:
    """Return the counts by class name instead of by label code, or None if there are too many classes."""
    if len(counts) > _MOST_CLASSES:
        return None
    return {
        classes[label] if classes else str(label): counts[label]
        for label in sorted(counts)
        if label >= 0 or not classes
    }


def _count_series(planner: Planner, split: str) -> int:
    """Return how many series have a window in the split."""
    index, design = planner.index, planner.design
    if design.has_series_axis:
        return len(index.series.first_row)
    first, stop = by_run(index, design, split)
    series = np.unique(index.runs.series[first < stop])
    timelines = stretch_of(index.timelines.first, design.window.last_input(planner.stretches(split).first))
    return int(np.isin(index.series.timeline[series], timelines).sum())


def _count_classes(labels: Array, planner: Planner, split: str) -> Counter[int]:
    """Return how many windows of the split's first epoch have each label.

    Under ``--label-rule each``, the windows' rows are counted instead.
    """
    design = planner.design
    layout = layout_of(planner.index, design)

    def count_block(plan: Plan, block: slice) -> Counter[int]:
        located = layout(plan.starts(block.start, block.stop)[0])
        rows = design.window.last_input(layout.labelled(located))
        if design.task == LABEL_ROWS:
            rows = located.rows[:, None] + np.arange(design.steps)
            rows = rows[rows >= layout.run_start(located.rows)[:, None]]
        codes, sizes = np.unique(labels[rows], return_counts=True)
        return Counter(dict(zip(codes.tolist(), sizes.tolist(), strict=True)))

    def add_counts(counts: Counter[int], more: Counter[int]) -> Counter[int]:
        counts.update(more)
        return counts

    plan = planner.plan(split)
    # The windows are counted in row order, so that a block of windows reads only one block of labels.
    in_order = planner.with_design(replace(design, shuffle="none", drop_last=False)).plan(split)
    width = layout.most_members * (design.steps if design.task == LABEL_ROWS else 1)
    counts = passes.total(partial(count_block, in_order), blocks(in_order.windows, width), add_counts)
    if plan.dropped:
        return counts - count_block(plan, slice(plan.windows, in_order.windows))
    return counts


def _warn_of_left_out_series(splits: dict[str, Split], scaled: ScaledTable, borders: Borders, planner: Planner) -> None:
    """Warn if a split lacks over a tenth of the series, which have no rows in its period or too few for a window."""
    index, design = planner.index, planner.design
    series_count = int(np.count_nonzero(scaled.series_rows))
    name = min(splits, key=lambda name: splits[name].series or 0)
    lacking = series_count - (splits[name].series or 0)
    if 10 * lacking <= series_count:
        return
    first, stop = (edge[index.series.timeline] for edge in index.timelines.span(name))
    short = scaled.series_rows < design.window.length
    outside_period = int(((stop - first < (design.predict or 1)) & ~short).sum())
    advice = []
    if outside_period and len(splits) > 1:
        condition = ", given fractions or counts" if borders.by_date else ""
        within_each = use("", split_by="each").then(f"draws the borders within each series{condition}")
        advice.append(within_each.when(LABEL_CHANGES) if design.roles.labels else within_each)
    if lacking > outside_period:
        advice += _advice_for_short_series(scaled, design)
    warn(f"{name} leaves out {lacking:,} of {counted(series_count, 'series')}", *advice)


def _advice_for_short_series(scaled: ScaledTable, design: WindowDesign) -> list[Fix]:
    """Return the hints that may give a window to series whose unbroken stretches are too short."""
    advice = []
    if scaled.changes.get("gaps"):
        advice.append(use("", gaps="ignore").then("lets windows cross the gaps, such as the closed days of one series"))
    if (design.min_steps or design.steps) > 1 and not design.has_members:
        advice.append(use("a lower" if design.min_steps else "", "min_steps").then("pads those that are too short"))
    return advice
