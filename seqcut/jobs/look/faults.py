"""Faults that one column shows by itself: a sentinel, a stuck reading, drift, and categories that training lacks."""

from collections.abc import Iterator

import numpy as np

from seqcut.core.arrays import Array, changes, owner
from seqcut.core.sentinels import looks_like_sentinel
from seqcut.core.wording import counted, quote
from seqcut.jobs.look.findings import Finding, StoredColumn

_FEWEST_ROWS = 20  # to tell what is usual for a series
_SHORTEST_STUCK, _SHORTEST_NOTED = 12, 4
# What a scaler says of its training rows: about how far they reach, once scaled.
_SCALED_RANGE = {"minmax": (0, 1), "maxabs": (-1, 1), "standard": (-3, 3), "robust": (-2.5, 2.5)}


def _extremes(column: StoredColumn, keep: str | None = None) -> tuple[Array, Array, Array]:
    """Each series' lowest and highest value and its count: of all rows, or of one split."""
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
    """The lowest or highest value of a series, if it lies far from all the others."""
    low, high, count = _extremes(column)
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
    ends = [column.original(values, every) for values in (low, inner[0], inner[1], high)]
    for side, (value, near, far) in enumerate(((ends[0], ends[1], ends[3]), (ends[3], ends[2], ends[0]))):
        span = np.abs(far - near)
        # Among sales of 0 and 1, a dozen is not far out.
        counts = np.isclose([near, far], np.rint([near, far]), atol=1e-4).all(axis=0) & (span > 0.5)
        with np.errstate(invalid="ignore", divide="ignore"):
            apart = np.abs(value - near) / np.where(counts, np.maximum(span, 5), span)
        # A rare spike may stand far out too, but it seldom recurs exactly, and is seldom all nines.
        usual, rare = looks_like_sentinel(value), 20 * repeats[side] <= count
        odd = (usual & ((apart > 2) | ((value < 0) & (near >= 0)))) | (
            (repeats[side] >= 3)
            & (apart > 10)
            & (rare | (value != 0))
            & np.isfinite(apart)
            & (2 * repeats[side] < count)
        )
        if (odd := odd & (count - repeats[side] >= _FEWEST_ROWS)).any():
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


def _repeats(column: StoredColumn) -> tuple[Array, Array, Array]:
    """The first rows and the sizes of the longer stretches of one value, and how often each series changes."""
    firsts, sizes, moves, begun = [], [], np.zeros(len(column.dataset.firsts)), 0
    last = np.full(1, np.nan)
    for block in column.blocks():
        opens = block.cells != np.concatenate([last.astype(block.cells.dtype), block.cells[:-1]])
        opens[block.edges[column.dataset.firsts[block.series] >= block.first]] = True
        moves[block.series] += block.reduced(np.add, opens & ~np.isnan(block.cells))
        starts = np.append(begun, block.first + np.flatnonzero(opens))
        size, begun, last, end = np.diff(starts), starts[-1], block.cells[-1:], block.first + len(block.cells)
        firsts.append(starts[:-1][size >= _SHORTEST_NOTED])
        sizes.append(size[size >= _SHORTEST_NOTED])
    return np.concatenate([*firsts, [begun]]), np.concatenate([*sizes, [end - begun]]), moves


def stuck(column: StoredColumn) -> Iterator[Finding]:
    """The longest stretch of one value in a series that mostly moves, if it is three times the next longest."""
    dataset, (first, size, moves) = column.dataset, _repeats(column)
    series = owner(dataset.firsts, first)
    order = np.lexsort([-size, series])
    first, size, series = first[order], size[order], series[order]
    longest = changes(series)
    runner_up = np.where(np.roll(longest, -1), 0, np.roll(size, -1)).clip(_SHORTEST_NOTED)
    stops = np.append(dataset.firsts[1:], len(dataset.rows["time"]))
    others = (stops - dataset.firsts)[series] - size
    odd = (
        longest
        & (size >= _SHORTEST_STUCK)
        & (size >= 3 * runner_up)
        & (moves[series] >= np.maximum(0.3 * others, _FEWEST_ROWS))
    )
    first, size, series, runner_up = first[odd], size[odd], series[odd], runner_up[odd]
    value = column.original(column.cells(first), series)
    if len(first):
        # A gauge may well rest at its ceiling for a while, as humidity does at 100.
        at_ceiling = column.cells(first) == _extremes(column)[1][series]
        size = np.where(at_ceiling & (size < 10 * runner_up), 0, size)
    if (value == 0).any():
        # Nothing sold before a launch or after the end, or for a while among other zeros, is no fault.
        zero = column.units.of(np.arange(len(stops))).forth(np.zeros((len(stops), 1)))[:, 0]
        zeros = np.zeros(len(stops))
        for block in column.blocks():
            zeros[block.series] += block.reduced(np.add, block.cells == block.spread(zero).astype(block.cells.dtype))
        at_an_end = (first == dataset.firsts[series]) | (first + size == stops[series])
        often = 100 * (zeros[series] - size) > (stops - dataset.firsts)[series]
        size = np.where((value == 0) & (at_an_end | often), 0, size)
    if size.any():
        worst, more = int(size.argmax()), np.count_nonzero(size) - 1
        message = (
            f"{quote(column.name)} stays at {value[worst]:.6g} for {size[worst]:,} rows "
            f"from {dataset.at(first[worst])}, and elsewhere for at most {runner_up[worst]:,}"
            + (f"; so do {more:,} more series" if more else "")
        )
        hint = "blank those cells if the sensor was frozen, or leave the column out with --exclude"
        yield Finding("stuck", column.name, dataset.split_of(first[worst]), message, hint)


def trained_range(column: StoredColumn) -> tuple[Array, Array] | None:
    """How far training reached in each series, scaled. New data has only the scaler to tell."""
    opened = column.dataset.opened
    if "train" not in column.dataset.spans:
        if column.name not in opened.scaler.columns or opened.scaler.kind not in _SCALED_RANGE:
            return None
        low, high = (np.full(len(column.dataset.firsts), float(end)) for end in _SCALED_RANGE[opened.scaler.kind])
        return low, high
    low, high, count = _extremes(column, "train")
    own = (count >= _FEWEST_ROWS) & (high > low)
    return np.where(own, low, np.fmin.reduce(low)), np.where(own, high, np.fmax.reduce(high))


def drift(column: StoredColumn, low: Array, high: Array) -> Iterator[Finding]:
    """Many rows half a training range beyond it, most of one series three ranges beyond, or a shrunken spread."""
    dataset = column.dataset
    splits = [split for split in dataset.spans if split != "train"]
    sums = {split: np.zeros((3, len(low))) for split in splits}
    reach = {split: np.full((2, len(low)), np.nan) for split in splits}
    for block in column.blocks():
        for split in splits:
            if not (inside := dataset.within(split, block)).any():
                continue
            cells, own = np.where(inside, block.cells, np.nan), block.series
            beyond = np.maximum(block.spread(low) - cells, cells - block.spread(high))
            width = block.spread(high - low)
            sums[split][:, own] += [
                block.reduced(np.add, terms) for terms in (~np.isnan(cells), beyond > width / 2, beyond > 3 * width)
            ]
            for side, ufunc in enumerate((np.fmin, np.fmax)):
                reach[split][side, own] = ufunc(reach[split][side, own], ufunc.reduceat(cells, block.edges))
    for split in splits:
        (count, outside, far), spread = sums[split], reach[split][1] - reach[split][0]
        shrunk = (count >= _FEWEST_ROWS) & (spread > 0) & (200 * spread < high - low)
        moved = (2 * far > count) & (far >= 3)
        if 20 * outside.sum() > count.sum() or moved.any() or 2 * count[shrunk].sum() > count.sum():
            worst = np.argmax(outside + shrunk, keepdims=True)
            now, then = (
                " to ".join(f"{column.original(end[worst], worst)[0]:.6g}" for end in ends)
                for ends in (reach[split], (low, high))
            )
            whose = f" of series {quote(dataset.opened.manifest.ids[worst[0]])}" if dataset.opened.manifest.ids else ""
            message = (
                f"{quote(column.name)}{whose} runs from {now} in {split}, "
                f"and from {'' if 'train' in dataset.spans else 'about '}{then} in training"
            )
            yield Finding(
                "drift", column.name, split, message, "check its units; for a real trend, try --scale-by window"
            )


def unseen(column: StoredColumn) -> Iterator[Finding]:
    """Categories are coded 0 where training lacks them."""
    for split in column.dataset.spans:
        hits = [b.first + np.flatnonzero((b.cells == 0) & column.dataset.within(split, b)) for b in column.blocks()]
        if split != "train" and len(rows := np.concatenate(hits)):
            yield unseen_category(
                column.name, split, f"{counted(len(rows), 'row')}, first at {column.dataset.at(rows[0])}"
            )


def unseen_category(name: str, split: str, where: str) -> Finding:
    """The finding for rows or series whose category is coded 0."""
    message = f"{quote(name)} has a category that training lacks in {where}"
    return Finding("unseen", name, split, message, "check the spelling, or give train more rows with --split")
