"""Choosing where windows may start and how far apart they lie, as far as that depends on the rows."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.lazy import LazyArray
from seqcut.engine.spill import column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import lower, use
from seqcut.messages.notices import warn
from seqcut.messages.wording import quote
from seqcut.options.resolve import tiling_stride
from seqcut.options.window import Windows
from seqcut.recipe.index import Index
from seqcut.recipe.scaled.scaled_table import ScaledTable, by_row
from seqcut.time.axis import Axis
from seqcut.windows import choosing
from seqcut.windows.choosing import NamedArrays
from seqcut.windows.design import WindowDesign
from seqcut.windows.planner import Planner
from seqcut.windows.starts import Stretches, within_runs


class Starts(NamedTuple):
    """The result of ``choose_starts``."""

    planner: Planner
    arrays: dict[str, LazyArray]  # the arrays that the choice adds to rows/
    left_out: dict[str, int]  # the number of windows that were left out, by reason
    not_yet_known: dict[str, int]  # the number of windows that need an unpublished cell, by split


def eval_stride(windows: Windows, axis: Axis) -> int:
    """Return ``--eval-stride``, or its default for rows on this axis.

    The default shares no factor with the calendar's cycle, so that the windows of val and test start at every hour and
    weekday. Without dates the horizon takes the place of that cycle, or ``--steps`` if nothing is forecast.
    """
    if windows.eval_stride:
        return windows.eval_stride
    if axis.clock.kind == "dates":
        cycle = axis.step.cycle
    else:
        cycle = windows.predict or windows.steps
    strides = range(tiling_stride(windows.mode, windows.stride, windows.predict), 0, -1)
    return next(stride for stride in strides if math.gcd(stride, cycle) == 1)


def choose_starts(index: Index, rows: NamedArrays, design: WindowDesign, axis: Axis, splits: Iterable[str]) -> Starts:
    """Return where windows may start, after applying the options that depend on the rows, such as ``--origin``."""
    index = index.with_runs_of(design.window.shortest_run)
    if design.origin not in (None, "end") and axis.clock.kind != "dates":
        raise SeqcutError(
            "--origin names a time, and the rows have no dates",
            use("give", origin="end"),
            use("name the dates with", "time"),
        )
    chosen: dict[str, Stretches] = {}
    arrays = {}
    left_out_in_all: dict[str, int] = {}
    not_yet_known: dict[str, int] = {}
    if choosing.chooses(design):
        for split in splits:
            chosen[split], left_out = choosing.chosen(index, design, axis.step, rows, split, passes.each)
            if design.late_columns:
                not_yet_known[split] = left_out.pop(choosing.NOT_YET_KNOWN, 0)
            left_out_in_all |= {reason: left_out_in_all.get(reason, 0) + count for reason, count in left_out.items()}
            possible = sum(left_out.values())
            if not possible and not not_yet_known.get(split):  # Unknown cells are reported with the other losses.
                possible = within_runs(index, design, split).windows
            if possible and not chosen[split].windows:
                raise _none_chosen(split, possible, left_out, design)
        arrays["starts"] = LazyArray.of(choosing.to_array(chosen))
    shares = _training_shares(index, rows, design, chosen) if design.drawn else None
    if shares is not None:
        arrays["shares"] = LazyArray.of(shares)
    return Starts(Planner(index, design, chosen, shares), arrays, left_out_in_all, not_yet_known)


def _training_shares(
    index: Index, rows: NamedArrays, design: WindowDesign, chosen: dict[str, Stretches]
) -> Array | None:
    """Return the cumulative weights by which training windows are drawn, or None if train has no window."""
    train = chosen.get("train") or within_runs(index, design, "train")
    if not train.windows:
        return None
    shares = column_of(choosing.shares(train, index, design, rows))
    if not 0 < shares[-1] < math.inf:
        message = f"the weights in {quote(design.roles.weight[0])} add up to {shares[-1]:g} over the training windows"
        raise SeqcutError(message, use("name another column with", "weight"))
    return shares


def _none_chosen(split: str, possible: int, left_out: dict[str, int], design: WindowDesign) -> SeqcutError:
    """Return the error for a split whose ``possible`` windows were all left out by the options."""
    start = f"{split} has no window: of {possible:,}, none"
    if left_out.get("mixed_windows") == possible:
        return SeqcutError(f"{start} has one label throughout", use("choose", label_rule="majority"), lower("steps"))
    if sum(left_out.values()) == possible:
        return SeqcutError(
            f"{start} lies wholly in rows that pass --train-where", lower("steps"), use("widen", "train_where")
        )
    return SeqcutError(
        f"{start} falls at --origin {design.origin}",
        use("give", "origin").then("a time that the rows have on their wall clock"),
        use("give that split more rows with", "split"),
    )


def warn_of_other_origin(planner: Planner, scaled: ScaledTable, axis: Axis, origin: str) -> None:
    """Warn if windows of new data do not fall at ``origin``, the time of every window in the applied dataset."""
    design = replace(planner.design, origin=origin)
    on_time, _ = choosing.chosen(planner.index, design, axis.step, by_row(scaled.arrays), "test")
    all_starts = planner.stretches("test")
    if on_time.windows < all_starts.windows:
        warn(
            f"the dataset has only windows at --origin {origin}, and {all_starts.windows - on_time.windows:,} of these "
            f"{all_starts.windows:,} fall at another time, which a model has never seen",
            "choose the moment with --at",
        )
