"""Filtering and weighting a split's windows by what their rows contain, as for ``--origin`` or ``--weight``.

Throughout, ``rows`` holds the arrays of ``rows/`` by name. The results are stored with the dataset, and ``verify``
computes them again to compare.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, stretch_of
from seqcut.options import phrases
from seqcut.options.table import SPLITS
from seqcut.recipe.index import Index
from seqcut.time.step import DAY, SECOND, Step, wall_clock, weekdays
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import Layout, Located, layout_of
from seqcut.windows.samplers import Tiled
from seqcut.windows.spec import WindowSpec
from seqcut.windows.starts import Stretches, within_runs
from seqcut.windows.transforms.as_known import AsKnown
from seqcut.windows.transforms.base import Cutting

NOT_YET_KNOWN = "not_yet_known"
NamedArrays = Mapping[str, Array]
Each = Callable[[Callable[[slice], Any], Sequence[slice]], Iterable[Any]]  # a function that works like ``map``


def chooses(design: WindowDesign) -> bool:
    """Return whether the design allows or forbids a window's start according to the contents of the rows."""
    return bool(design.origin or design.trains_on_marked_rows or design.label_rule == "pure" or design.late_columns)


def _map_blocks(
    allowed: Stretches, index: Index, design: WindowDesign, function: Callable[[Array, Located], Any], each: Each = map
) -> Iterable[Any]:
    """Yield ``function(ticks, located)`` for each block of the allowed windows. ``each`` maps over the blocks."""
    all_starts, layout = Tiled(allowed, 1, 0), layout_of(index, design)

    def apply_to_block(block: slice) -> Any:
        ticks = all_starts.at(np.arange(block.start, block.stop))[0]
        return function(ticks, layout(ticks))

    return each(apply_to_block, blocks(all_starts.count, layout.most_members))


def _filtered(
    allowed: Stretches, index: Index, design: WindowDesign, test: Callable[[Located], Array], each: Each
) -> Stretches:
    """Return the allowed starts whose windows pass ``test``, which gives a truth value for each window."""

    def passing(ticks: Array, located: Located) -> tuple[Array, Array, Array]:
        """Return the first tick, the size and the timeline of each stretch of starts that pass within one block."""
        keep = test(located)
        ticks, timeline = ticks[keep], located.timeline[keep]
        firsts = np.flatnonzero(changes(ticks - np.arange(len(ticks)), timeline))
        return ticks[firsts], np.diff(firsts, append=len(ticks)), timeline[firsts]

    by_block = [[allowed.first[:0]] * 3, *_map_blocks(allowed, index, design, passing, each)]
    # Stretches that were cut in two by the end of a block are joined again.
    first, size, timeline = map(np.concatenate, zip(*by_block, strict=True))
    firsts = np.flatnonzero(changes(first - offsets(size)[:-1], timeline))
    return Stretches(first[firsts], np.add.reduceat(size, firsts) if len(firsts) else size)


def _none_within(flags: Callable[[slice], Array], first: Array, stop: Array) -> Array:
    """Return whether each range of rows ``[first, stop)`` is free of flagged rows.

    ``flags`` returns a truth value for each row of a slice.
    """
    low = int(first.min())
    flagged_before = offsets(flags(slice(low, int(stop.max()))))
    return flagged_before[stop - low] == flagged_before[first - low]


def _has_one_label(rows: NamedArrays, layout: Layout, window: WindowSpec, located: Located) -> Array:
    """Return whether all input rows of each window have the same label."""
    first = located.rows + layout.padding(located.rows)
    labels = rows["labels"]

    def differs_from_next(block: slice) -> Array:
        return labels[block] != labels[block.start + 1 : block.stop + 1]

    return located.in_all_members(_none_within(differs_from_next, first, window.last_input(located.rows)))


def _is_trainable(rows: NamedArrays, layout: Layout, window: WindowSpec, located: Located) -> Array:
    """Return whether ``--train-where`` selects every row of each window."""
    first = located.rows + layout.padding(located.rows)
    stop = window.stop(located.rows)
    return located.in_all_members(_none_within(lambda block: ~rows["trainable"][block], first, stop))


def _is_at_origin(rows: NamedArrays, layout: Layout, design: WindowDesign, step: Step, located: Located) -> Array:
    """Return whether each window falls on the weekday and the time of day that ``--origin`` names.

    The row that counts is the first forecast row or, if nothing is forecast, the first input row that is not padding.
    """
    if design.window.horizon:
        origins = design.window.first_forecast(located.leaders)
    else:
        origins = located.leaders + layout.padding(located.leaders)
    wall = wall_clock(rows["time"][origins], rows["utc_offset"][origins] if "utc_offset" in rows else None)
    day, second = phrases.origin(design.origin or "")
    # With several rows a day, a weekday alone means that day at 00:00.
    if second is None and step.nominal < DAY:
        second = 0
    if day is None:
        keep = np.ones(len(wall), bool)
    else:
        keep = weekdays(wall) == day
    if second is None:
        return keep
    return keep & (wall % DAY == second * SECOND)


def _has_needed_cells(as_known: AsKnown, window: WindowSpec, located: Located) -> Array:
    """Return whether every cell that each window needs was known in time, or can be filled."""
    parts = blocks(len(located.rows), window.length)
    return located.in_all_members(~np.concatenate([as_known.lacks_a_version(located.rows[part]) for part in parts]))


def _forecasts_published_cells(as_known: AsKnown, located: Located) -> Array:
    """Return whether all delayed cells that each window forecasts are published by the end of train."""
    return located.in_all_members(~as_known.forecasts_the_unpublished(located.rows))


def _last_of_each_timeline(allowed: Stretches, index: Index, window: WindowSpec) -> Stretches:
    """Return only the last allowed start of each timeline."""
    last = allowed.first + allowed.size - 1
    timeline = stretch_of(index.timelines.first, window.last_input(last))
    last = last[np.roll(changes(timeline), -1)]
    return Stretches(last, np.ones_like(last))


def at_origin(
    index: Index, design: WindowDesign, step: Step, rows: NamedArrays, split: str, each: Each = map
) -> Stretches:
    """Return the starts that fit the runs, and fall at the time of ``--origin`` if it names one. No other is lost."""
    allowed = within_runs(index, design, split)
    if design.origin in (None, "end"):
        return allowed
    is_on_time = partial(_is_at_origin, rows, layout_of(index, design), design, step)
    return _filtered(allowed, index, design, is_on_time, each)


def chosen(
    index: Index, design: WindowDesign, step: Step, rows: NamedArrays, split: str, each: Each = map
) -> tuple[Stretches, dict[str, int]]:
    """Return the starts that the split may use, and how many windows were left out, by reason.

    ``each`` maps a function over blocks of windows, and may do so in parallel.
    """
    layout = layout_of(index, design)
    window = design.window
    train = split == "train"
    as_known = AsKnown(Cutting(rows, layout, design, train=train))
    allowed = at_origin(index, design, step, rows, split, each)
    left_out = {}
    if design.delays and train:
        published = _filtered(allowed, index, design, partial(_forecasts_published_cells, as_known), each)
        # If that would leave train empty, all its windows stay. Their unpublished cells are filled forward and masked.
        if published.windows:
            left_out[NOT_YET_KNOWN] = allowed.windows - published.windows
            allowed = published
    for reason, test, applies in (
        (NOT_YET_KNOWN, partial(_has_needed_cells, as_known, window), design.late_columns),
        ("mixed_windows", partial(_has_one_label, rows, layout, window), design.label_rule == "pure"),
        ("untrainable_windows", partial(_is_trainable, rows, layout, window), design.trains_on_marked_rows and train),
    ):
        if applies:
            before = allowed.windows
            allowed = _filtered(allowed, index, design, test, each)
            left_out[reason] = left_out.get(reason, 0) + before - allowed.windows
    if design.origin == "end":
        allowed = _last_of_each_timeline(allowed, index, window)
    return allowed, left_out


def to_array(stretches: Mapping[str, Stretches]) -> Array:
    """Return ``rows/starts.npy``: for each stretch, the number of its split, its first tick and its size."""
    tables = ([np.full(len(s.first), SPLITS.index(split)), *s] for split, s in stretches.items())
    return np.concatenate([np.stack(table, axis=1) for table in tables]).astype(np.int64)


def from_array(stored: Array) -> dict[str, Stretches]:
    """Return the stretches of each split that ``rows/starts.npy`` holds."""
    return {split: Stretches(*stored[stored[:, 0] == number, 1:].T) for number, split in enumerate(SPLITS)}


def shares(allowed: Stretches, index: Index, design: WindowDesign, rows: NamedArrays) -> Iterator[Array]:
    """Yield ``rows/shares.npy`` in blocks: the running total of the weights of all training windows."""

    window = design.window

    def categories(located: Located) -> Array:
        """Return the category by which ``--balance`` counts each window: its timeline or its label."""
        if design.balance == "series":
            return located.timeline
        return rows["labels"][window.last_input(located.leaders)]

    if design.balance:
        tallies = list(
            _map_blocks(allowed, index, design, lambda _, located: np.unique(categories(located), return_counts=True))
        )
        distinct, which = np.unique(np.concatenate([tally[0] for tally in tallies]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([tally[1] for tally in tallies]))
    total = 0.0
    for located in _map_blocks(allowed, index, design, lambda _, located: located):
        if design.balance:
            weights = 1 / counts[np.searchsorted(distinct, categories(located))]
        else:
            if window.horizon:
                weight_rows = window.first_forecast(located.rows)
            else:
                weight_rows = window.last_input(located.rows)
            weights = rows["weights"][weight_rows]
            if window.horizon and not design.old_draws:
                weights = weights * _none_within(
                    lambda block: rows["weights"][block] == 0, weight_rows, window.stop(located.rows)
                )
        running = np.cumsum(np.append(total, weights))[1:]
        total = running[-1]
        yield running
