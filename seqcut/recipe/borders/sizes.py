"""Turning the fractions or the counts of ``--split`` into the positions at which the splits end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.options.table import REST


def split_ends(sizes: Array, split: Sequence[Any], unit: str = "rows", from_the_end: bool = False) -> Array:
    """Return where train, val and test end in stretches of the given ``sizes``, as (sizes, 3).

    ``unit`` is what the sizes count, for messages. With ``from_the_end``, the counts of ``split`` are counted back from
    the end of each stretch.
    """
    if from_the_end:
        _check_counts(np.minimum(sizes, sum(split)), split, unit)
        return np.maximum(sizes[:, None] - sum(split) + np.cumsum(split), 0)
    if REST in split:
        return _around_the_rest(sizes, split, unit)
    if isinstance(split[0], int):
        _check_counts(sizes, split, unit)
        return np.minimum(np.cumsum(split), sizes[:, None])
    train, val, test = split
    test_start = sizes - (test * sizes).astype(np.int64)
    if val:
        val_start = np.minimum((train * sizes).astype(np.int64), test_start)
    else:
        val_start = test_start
    return np.stack([val_start, test_start, sizes], axis=1)


def _around_the_rest(sizes: Array, split: Sequence[Any], unit: str) -> Array:
    """Return the borders where the counts before ``rest`` are taken from the start, and those after it from the end."""
    place = split.index(REST)
    counts = np.array([0 if part == REST else part for part in split])
    if counts.sum() >= sizes.max():
        shown = ",".join(map(str, split))
        message = f"--split {shown} leaves no rest: it takes {counts.sum():,} {unit}, and there are {sizes.max():,}"
        raise SeqcutError(message, use("lower the counts in", "split"))
    ends = np.minimum(np.cumsum(counts), sizes[:, None])
    ends[:, place:] = np.maximum(
        sizes[:, None] - (counts.sum() - np.cumsum(counts)[place:]), ends[:, place : place + 1]
    )
    return ends


def _check_counts(sizes: Array, counts: Sequence[float], unit: str) -> None:
    """Refuse counts that look like percentages or exceed the longest stretch, and report what they leave unused."""
    total, longest = sum(counts), int(sizes.max())
    shown = ",".join(map(str, counts))
    if total == 100 and longest > 100 and max(counts) < 100:
        fractions = ",".join(f"{count / 100:g}" for count in counts)
        raise SeqcutError(
            f"--split {shown} looks like percentages, but would use only 100 of {longest:,} {unit}",
            use("give fractions:", split=fractions),
        )
    if total > longest:
        raise SeqcutError(
            f"--split {shown} needs {total:,} {unit}, and there are {longest:,}",
            use("lower the counts in", "split"),
            use("give fractions such as", split="0.7,0.1,0.2"),
        )
    if unused := int(np.maximum(sizes - total, 0).sum()):
        notice(f"--split {shown} leaves {unused:,} {unit} unused")
