"""Faults that one column shows by itself: a sentinel, drift, and categories that training lacks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.ingest.guess import sentinels
from seqcut.load.columns import StoredColumn
from seqcut.messages.wording import counted, quote

FEWEST_ROWS = 20  # to tell what is usual for a series
# What a scaler says of its training rows: about how far they reach, once scaled.
_SCALED_RANGE = {"minmax": (0, 1), "maxabs": (-1, 1), "standard": (-3, 3), "robust": (-2.5, 2.5)}


class Finding(NamedTuple):
    """One likely fault."""

    kind: str
    column: str
    split: str
    message: str
    hint: str


def extremes(column: StoredColumn, keep: str | None = None) -> tuple[Array, Array, Array]:
    """Return each series' lowest and highest value and its count: of all rows, or of one split."""
    low, high, count = np.full((3, len(column.dataset.firsts)), np.nan)
    count[:] = 0
    for block in column.blocks():
        cells, own = (
            np.where(column.dataset.within(keep, block), block.cells, np.nan) if keep else block.cells,
            block.series,
        )
        low[own] = np.fmin(low[own], np.fmin.reduceat(cells, block.edges))
        high[own] = np.fmax(high[own], np.fmax.reduceat(cells, block.edges))
        count[own] += block.reduced(np.add, ~np.isnan(cells))
    return low, high, count


def sentinel(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding if the lowest or highest value of a series lies far from all the others."""
    low, high, count = extremes(column)
    inner, repeats = np.full((2, len(low)), np.nan), np.zeros((2, len(low)))
    for block in column.blocks():
        own = block.series
        for side, (extreme, nearest) in enumerate(((low, np.fmin), (high, np.fmax))):
            same = block.cells == block.spread(extreme).astype(block.cells.dtype)
            inner[side, own] = nearest(
                inner[side, own], nearest.reduceat(np.where(same, np.nan, block.cells), block.edges)
            )
            repeats[side, own] += block.reduced(np.add, same)
    every = np.arange(len(low))
    ends = low, inner[0], inner[1], high
    for side, (value, near, far) in enumerate(((ends[0], ends[1], ends[3]), (ends[3], ends[2], ends[0]))):
        others = np.minimum(near, far), np.maximum(near, far)
        apart = sentinels.ranges_apart(value, *others)
        # A rare spike may stand far out too, but it seldom recurs exactly, and is seldom all nines.
        rare = 20 * repeats[side] <= count
        odd = sentinels.are_sentinels(value, *others, count - repeats[side]) | (
            (repeats[side] >= 3)
            & (apart > 10)
            & (rare | (value != 0))
            & np.isfinite(apart)
            & (2 * repeats[side] < count)
        )
        if (odd := odd & (count - repeats[side] >= FEWEST_ROWS)).any():
            series = int(odd.argmax())
            found, scaled = value[series], (low, high)[side][series]
            row = next(
                b.first + int(hit.argmax())
                for b in column.blocks()
                if (hit := (b.cells == scaled) & (b.spread(every) == series)).any()
            )
            times = counted(int(repeats[side][value == found].sum()), "time")
            rest = " to ".join(f"{end:.6g}" for end in sorted((near[series], far[series])))
            message = (
                f"{quote(column.name)} holds {found:.10g} {times}, first at {column.dataset.at(row)}, "
                f"and otherwise {rest}"
            )
            yield Finding("sentinel", column.name, column.dataset.split_of(row), message, f"--na {found:.10g}")


def trained_range(column: StoredColumn) -> tuple[Array, Array] | None:
    """Return how far training reached in each series. New data has only the scaler to tell."""
    opened = column.dataset.opened
    if "train" not in column.dataset.spans:
        if column.name not in opened.scaler.columns or opened.scaler.kind not in _SCALED_RANGE:
            return None
        units = opened.scaler.units([column.name], opened.manifest.ids)
        ends = units.back(np.array(_SCALED_RANGE[opened.scaler.kind], float)[:, None, None])[..., 0]
        low, high = np.broadcast_to(ends, (2, len(column.dataset.firsts)))
        return low, high
    low, high, count = extremes(column, "train")
    own = (count >= FEWEST_ROWS) & (high > low)
    return np.where(own, low, np.fmin.reduce(low)), np.where(own, high, np.fmax.reduce(high))


def drift(column: StoredColumn, low: Array, high: Array) -> Iterator[Finding]:
    """Yield a finding for a split that has shrunk, or left the training range: mostly, or in part and by far."""
    dataset = column.dataset
    splits = [split for split in dataset.spans if split != "train"]
    sums = {split: np.zeros((4, len(low))) for split in splits}
    reach = {split: np.full((2, len(low)), np.nan) for split in splits}
    for block in column.blocks():
        for split in splits:
            if not (inside := dataset.within(split, block)).any():
                continue
            cells, own = np.where(inside, block.cells, np.nan), block.series
            beyond = np.maximum(block.spread(low) - cells, cells - block.spread(high))
            width = block.spread(high - low)
            sums[split][:, own] += [
                block.reduced(np.add, terms)
                for terms in (~np.isnan(cells), beyond > 0, beyond > width / 2, beyond > 3 * width)
            ]
            for side, ufunc in enumerate((np.fmin, np.fmax)):
                reach[split][side, own] = ufunc(reach[split][side, own], ufunc.reduceat(cells, block.edges))
    for split in splits:
        (count, past, outside, far), spread = sums[split], reach[split][1] - reach[split][0]
        shrunk = (count >= FEWEST_ROWS) & (spread > 0) & (200 * spread < high - low)
        moved = (2 * far > count) & (far >= 3)
        mostly_past = 2 * past.sum() > max(count.sum(), 2 * FEWEST_ROWS)
        if mostly_past or 20 * outside.sum() > count.sum() or moved.any() or 2 * count[shrunk].sum() > count.sum():
            worst = np.argmax(past + outside + shrunk, keepdims=True)
            now, then = (" to ".join(f"{end[worst[0]]:.6g}" for end in ends) for ends in (reach[split], (low, high)))
            if dataset.opened.manifest.ids:
                whose = f" of series {quote(dataset.opened.manifest.ids[worst[0]])}"
            else:
                whose = ""
            message = (
                f"{quote(column.name)}{whose} runs from {now} in {split}, "
                f"and from {'' if 'train' in dataset.spans else 'about '}{then} in training"
            )
            yield Finding("drift", column.name, split, message, "check its units; for a real trend, try --anchor last")


def shrunk(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding if a series suddenly falls to a fraction of its size for good, as when its unit changes."""
    dataset = column.dataset
    every, stops = np.arange(len(dataset.firsts)), np.append(dataset.firsts[1:], len(dataset.rows["time"]))
    small = np.fmax(*(np.abs(end) for end in extremes(column)[:2])) / 8
    last_large, longest_lull = dataset.firsts - 1, np.zeros(len(every), np.int64)
    for block in column.blocks():
        series = np.broadcast_to(block.spread(every), len(block.cells))
        (rows,) = (np.abs(block.cells) > small[series]).nonzero()
        series, rows = series[rows], block.first + rows
        np.maximum.at(longest_lull, series, rows - np.where(changes(series), last_large[series], np.roll(rows, 1)))
        np.maximum.at(last_large, series, rows)
    lasting = stops - last_large > np.maximum(3 * longest_lull, FEWEST_ROWS)
    (series,) = (lasting & (last_large - dataset.firsts >= FEWEST_ROWS)).nonzero()
    rows = last_large[series, None] + 1 + np.arange(-FEWEST_ROWS, FEWEST_ROWS)
    sizes = np.nan_to_num(np.abs(column.cells(rows.reshape(-1)).reshape(rows.shape)))
    before, after = (np.median(half, axis=1) for half in np.split(sizes, 2, axis=1))
    # Sales that end are no fault. They are 0, which the stored cells give back only nearly.
    if (sudden := (before > 6 * after) & (after > 1e-5 * before)).any():
        worst = int(sudden.argmax())
        row = rows[worst, FEWEST_ROWS]
        message = (
            f"{quote(column.name)} falls from about {before[worst]:.3g} to about {after[worst]:.3g} "
            f"at {dataset.at(row)}, and stays that small"
        )
        yield Finding("drift", column.name, dataset.split_of(row), message, "check whether its unit changes there")


def unseen(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding for each split that has categories which training lacks, and which are therefore coded 0."""
    for split in column.dataset.spans:
        hits = [b.first + np.flatnonzero((b.cells == 0) & column.dataset.within(split, b)) for b in column.blocks()]
        if split != "train" and len(rows := np.concatenate(hits)):
            yield unseen_category(
                column.name, split, f"{counted(len(rows), 'row')}, first at {column.dataset.at(rows[0])}"
            )


def unseen_category(name: str, split: str, where: str) -> Finding:
    """Return the finding for rows or series whose category is coded 0."""
    message = f"{quote(name)} has a category that training lacks in {where}"
    return Finding("unseen", name, split, message, "check the spelling, or give train more rows with --split")
