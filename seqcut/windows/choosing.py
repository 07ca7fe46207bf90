"""The options that look at the rows to choose among the starts, or to weigh them.

``rows`` holds arrays by their names in ``rows/``. What is worked out here is stored, and ``verify`` works it out again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, owner
from seqcut.options import phrases
from seqcut.options.table import SPLITS
from seqcut.recipe.index import Index
from seqcut.time.step import DAY, SECOND, Step, wall_clock
from seqcut.windows.design import WindowDesign
from seqcut.windows.layouts import Located, layout_of
from seqcut.windows.samplers import Tiled
from seqcut.windows.starts import Stretches, within_runs
from seqcut.windows.transforms.as_known import AsKnown
from seqcut.windows.transforms.base import Cutting

NOT_YET_KNOWN = "not_yet_known"
NamedArrays = Mapping[str, Array]
Each = Callable[[Callable[[slice], Any], Sequence[slice]], Iterable[Any]]  # as ``map``


def chooses(design: WindowDesign) -> bool:
    """Return whether the options look at the rows to tell where windows may start."""
    return bool(design.origin or design.trains_on_marked_rows or design.label_rule == "pure" or design.late_columns)


def _over_all(
    allowed: Stretches, index: Index, design: WindowDesign, function: Callable[[Array, Located], Any], each: Each = map
) -> Iterable[Any]:
    """Yield ``function(ticks, located)`` for each block of the allowed windows."""
    every, locate = Tiled(allowed, 1, 0), layout_of(index, design)

    def of_block(block: slice) -> Any:
        ticks = every.at(np.arange(block.start, block.stop))[0]
        return function(ticks, locate(ticks))

    return each(of_block, blocks(every.count, locate.most_members))


def _kept(
    allowed: Stretches, index: Index, design: WindowDesign, test: Callable[[Located], Array], each: Each
) -> Stretches:
    """Return those of the allowed starts whose windows pass the test."""

    def passing(ticks: Array, located: Located) -> tuple[Array, Array, Array]:
        keep = test(located)
        ticks, timeline = ticks[keep], located.timeline[keep]
        firsts = np.flatnonzero(changes(ticks - np.arange(len(ticks)), timeline))
        return ticks[firsts], np.diff(firsts, append=len(ticks)), timeline[firsts]

    found = [[allowed.first[:0]] * 3, *_over_all(allowed, index, design, passing, each)]
    # Stretches that the end of a block has parted are joined again.
    first, size, timeline = map(np.concatenate, zip(*found, strict=True))
    firsts = np.flatnonzero(changes(first - offsets(size)[:-1], timeline))
    return Stretches(first[firsts], np.add.reduceat(size, firsts) if len(firsts) else size)


def _none_within(marks: Callable[[slice], Array], first: Array, stop: Array) -> Array:
    """Return whether each range of rows ``[first, stop)`` is free of marked rows."""
    low = int(first.min())
    before = offsets(marks(slice(low, int(stop.max()))))
    return before[stop - low] == before[first - low]


def chosen(
    index: Index, design: WindowDesign, step: Step, rows: NamedArrays, split: str, each: Each = map
) -> tuple[Stretches, dict[str, int]]:
    """Return the starts that the split may use, and how many windows were left out, by reason."""
    locate, window = layout_of(index, design), design.window

    def pure(found: Located) -> Array:
        first, labels = found.rows + locate.padding(found.rows), rows["labels"]

        def differs_from_next(block: slice) -> Array:
            return labels[block] != labels[block.start + 1 : block.stop + 1]

        return found.in_all_members(_none_within(differs_from_next, first, window.last_input(found.rows)))

    def trainable(found: Located) -> Array:
        first, stop = found.rows + locate.padding(found.rows), window.stop(found.rows)
        return found.in_all_members(_none_within(lambda block: ~rows["trainable"][block], first, stop))

    def on_time(found: Located) -> Array:
        if window.horizon:
            at = window.first_forecast(found.leaders)
        else:
            at = found.leaders + locate.padding(found.leaders)
        wall = wall_clock(rows["time"][at], rows["utc_offset"][at] if "utc_offset" in rows else None)
        day, second = phrases.origin(design.origin or "")
        # Rows within a day reach Monday at its midnight.
        if second is None and step.nominal < DAY:
            second = 0
        if day is None:
            keep = np.ones(len(wall), bool)
        else:
            keep = (wall // DAY + 3) % 7 == day
        if second is None:
            return keep
        return keep & (wall % DAY == second * SECOND)

    def known(found: Located) -> Array:
        parts = blocks(len(found.rows), window.length)
        return found.in_all_members(~np.concatenate([knowledge.lacks_a_version(found.rows[part]) for part in parts]))

    def already_out(found: Located) -> Array:
        return found.in_all_members(~knowledge.forecasts_the_unpublished(found.rows))

    knowledge = AsKnown(Cutting(rows, locate, design, train=split == "train"))
    allowed, left_out = within_runs(index, design, split), {}
    if design.delays and split == "train":
        published = _kept(allowed, index, design, already_out, each)
        # If that left train empty, its windows stay, and the cells that were not yet out are carried and masked.
        if published.windows:
            left_out[NOT_YET_KNOWN], allowed = allowed.windows - published.windows, published
    for reason, test, asked in (
        (NOT_YET_KNOWN, known, design.late_columns),
        ("mixed_windows", pure, design.label_rule == "pure"),
        ("untrainable_windows", trainable, design.trains_on_marked_rows and split == "train"),
    ):
        if asked:
            before, allowed = allowed.windows, _kept(allowed, index, design, test, each)
            left_out[reason] = left_out.get(reason, 0) + before - allowed.windows
    if design.origin == "end":
        last = allowed.first + allowed.size - 1
        last = last[np.roll(changes(owner(index.timelines.first, window.last_input(last))), -1)]
        allowed = Stretches(last, np.ones_like(last))
    elif design.origin:
        allowed = _kept(allowed, index, design, on_time, each)
    return allowed, left_out


def to_array(stretches: Mapping[str, Stretches]) -> Array:
    """Return ``rows/starts.npy``: for each stretch, the number of its split, its first tick and its size."""
    tables = ([np.full(len(s.first), SPLITS.index(split)), *s] for split, s in stretches.items())
    return np.concatenate([np.stack(table, axis=1) for table in tables]).astype(np.int64)


def from_array(stored: Array) -> dict[str, Stretches]:
    """Return the stretches of each split that ``rows/starts.npy`` holds."""
    return {split: Stretches(*stored[stored[:, 0] == number, 1:].T) for number, split in enumerate(SPLITS)}


def shares(allowed: Stretches, index: Index, design: WindowDesign, rows: NamedArrays) -> Iterator[Array]:
    """Yield ``rows/shares.npy`` in blocks. It is the running total of the weights of all training windows."""

    window = design.window

    def kinds(found: Located) -> Array:
        if design.balance == "series":
            return found.timeline
        return rows["labels"][window.last_input(found.leaders)]

    if design.balance:
        tallies = list(_over_all(allowed, index, design, lambda _, found: np.unique(kinds(found), return_counts=True)))
        distinct, which = np.unique(np.concatenate([tally[0] for tally in tallies]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([tally[1] for tally in tallies]))
    total = 0.0
    for found in _over_all(allowed, index, design, lambda _, found: found):
        if design.balance:
            weights = 1 / counts[np.searchsorted(distinct, kinds(found))]
        else:
            if window.horizon:
                weighed = window.first_forecast(found.rows)
            else:
                weighed = window.last_input(found.rows)
            weights = rows["weights"][weighed]
            if window.horizon and not design.old_draws:
                weights = weights * _none_within(
                    lambda block: rows["weights"][block] == 0, weighed, window.stop(found.rows)
                )
        running = np.cumsum(np.append(total, weights))[1:]
        total = running[-1]
        yield running
