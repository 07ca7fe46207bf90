"""Faults that show within a single column: sentinel values, drift, and categories that training lacks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, blocks, changes, stretch_of_each
from seqcut.engine import passes
from seqcut.ingest.guess.wild_values import FEWEST_REPEATS, WildValue, find_wild_values
from seqcut.load.columns import StoredColumn
from seqcut.messages.hints import use, worded
from seqcut.messages.wording import counted, number_as_written, quote

FEWEST_ROWS = 20  # A series needs this many rows to show what is usual for it.
_MOST_SENTINELS = 3  # that are reported for one column
# The approximate range of the training values after scaling, for each kind of scaler.
_SCALED_RANGE = {"minmax": (0, 1), "maxabs": (-1, 1), "standard": (-3, 3), "robust": (-2.5, 2.5)}


class Finding(NamedTuple):
    """One likely fault: its kind, where it is, a description and a suggested fix."""

    kind: str
    column: str
    split: str
    message: str
    hint: str


def extremes(column: StoredColumn, split: str | None = None) -> tuple[Array, Array, Array]:
    """Return each series' lowest value, highest value and number of observed cells, in all rows or in one ``split``."""
    low, high, count = np.full((3, len(column.dataset.firsts)), np.nan)
    count[:] = 0
    for block in column.blocks():
        series = block.series
        cells = block.cells
        if split:
            cells = np.where(column.dataset.within(split, block), cells, np.nan)
        low[series] = np.fmin(low[series], np.fmin.reduceat(cells, block.edges))
        high[series] = np.fmax(high[series], np.fmax.reduceat(cells, block.edges))
        count[series] += block.reduced(np.add, ~np.isnan(cells))
    return low, high, count


def sentinel(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding for each value that lies far from the others, and recurs or is spelled like a sentinel."""
    dataset = column.dataset
    parts = blocks(len(dataset.rows["time"]))

    def read(part: slice) -> tuple[Array, Array]:
        return column.cells(part)[:, None], stretch_of_each(dataset.firsts, part)

    def first_row_of(wild: WildValue) -> int:
        def holds(part: slice) -> Array:
            cells, series = read(part)
            return (cells[:, 0] == wild.value) & (wild.series is None or series == wild.series)

        return passes.first_marked(holds, parts) or 0

    found = find_wild_values(read, parts, [0], len(dataset.firsts) > 1, trained={}).wild
    by_value = {wild.value: wild for wild in reversed(found) if wild.is_sentinel or wild.cells >= FEWEST_REPEATS}
    for wild in sorted(by_value.values(), key=lambda wild: -wild.cells)[:_MOST_SENTINELS]:
        row, text = first_row_of(wild), number_as_written(wild.value)
        message = (
            f"{quote(column.name)} holds {text} {counted(wild.cells, 'time')}, first at {dataset.at(row)}, "
            f"and otherwise {_range_text(*wild.others)}"
        )
        marker = dataset.opened.recipe.settings.marker_for(column.name, wild.value)
        yield Finding("sentinel", column.name, dataset.split_of(row), message, worded([use("", na=marker)]))


def _range_text(low: float, high: float) -> str:
    return f"{low:.6g} to {high:.6g}"


def trained_range(column: StoredColumn) -> tuple[Array, Array] | None:
    """Return the lowest and the highest training value of each series, or None if they are unknown.

    A series with few or constant training values gets the range of all series together. A dataset without a training
    split has only its scaler to estimate the range from.
    """
    opened = column.dataset.opened
    if "train" not in column.dataset.spans:
        if column.name not in opened.scaler.columns or opened.scaler.kind not in _SCALED_RANGE:
            return None
        units = opened.scaler.units([column.name], opened.manifest.ids)
        ends = units.to_original(np.array(_SCALED_RANGE[opened.scaler.kind], float)[:, None, None])[..., 0]
        low, high = np.broadcast_to(ends, (2, len(column.dataset.firsts)))
        return low, high
    low, high, count = extremes(column, "train")
    has_usable_range = (count >= FEWEST_ROWS) & (high > low)
    return np.where(has_usable_range, low, np.fmin.reduce(low)), np.where(has_usable_range, high, np.fmax.reduce(high))


class _SplitRange(NamedTuple):
    """How the values of one split compare with the training range. Each array has one entry per series."""

    low: Array
    high: Array
    observed: Array  # the number of cells that have a value
    outside: Array  # the number of cells outside the training range
    well_outside: Array  # the number that miss that range by more than half its width
    far_outside: Array  # the number that miss that range by more than three times its width


def drift(column: StoredColumn, low: Array, high: Array) -> Iterator[Finding]:
    """Yield a finding for each split whose values have left the training range, or fill only a sliver of it.

    ``low`` and ``high`` are the training range of each series.
    """
    dataset = column.dataset
    for split, values in _compare_splits(column, low, high).items():
        width = values.high - values.low
        narrowed = (values.observed >= FEWEST_ROWS) & (width > 0) & (200 * width < high - low)
        if not _has_drifted(values, narrowed):
            continue
        worst = int(np.argmax(values.outside + values.well_outside + narrowed))
        ids = dataset.opened.manifest.ids
        of_series = f" of series {quote(ids[worst])}" if ids else ""
        about = "" if "train" in dataset.spans else "about "
        message = (
            f"{quote(column.name)}{of_series} runs from {_range_text(values.low[worst], values.high[worst])} "
            f"in {split}, and from {about}{_range_text(low[worst], high[worst])} in training"
        )
        yield Finding("drift", column.name, split, message, "check its units; for a real trend, try --anchor last")


def _compare_splits(column: StoredColumn, low: Array, high: Array) -> dict[str, _SplitRange]:
    """Compare each split other than train with the training range ``[low, high]``, in one pass over the column."""
    dataset = column.dataset
    splits = [split for split in dataset.spans if split != "train"]
    counts = {split: np.zeros((4, len(low))) for split in splits}
    ranges = {split: np.full((2, len(low)), np.nan) for split in splits}
    for block in column.blocks():
        series = block.series
        for split in splits:
            # The split of a forecast holds only the rows to come, so its inputs are judged instead.
            inside = dataset.within(split, block) | bool(dataset.opened.manifest.facts.forecast)
            if not inside.any():
                continue
            cells = np.where(inside, block.cells, np.nan)
            excess = np.maximum(block.spread(low) - cells, cells - block.spread(high))
            width = block.spread(high - low)
            counts[split][:, series] += [
                block.reduced(np.add, terms)
                for terms in (~np.isnan(cells), excess > 0, excess > width / 2, excess > 3 * width)
            ]
            for side, ufunc in enumerate((np.fmin, np.fmax)):
                ranges[split][side, series] = ufunc(ranges[split][side, series], ufunc.reduceat(cells, block.edges))
    return {split: _SplitRange(*ranges[split], *counts[split]) for split in splits}


def _has_drifted(values: _SplitRange, narrowed: Array) -> bool:
    """Return whether a split differs enough from training to be reported.

    ``narrowed`` marks the series whose range in the split is a tiny fraction of their training range.
    """
    total = values.observed.sum()
    mostly_outside = 2 * values.outside.sum() > max(total, 2 * FEWEST_ROWS)
    often_well_outside = 20 * values.well_outside.sum() > total
    a_series_moved = ((2 * values.far_outside > values.observed) & (values.far_outside >= 3)).any()
    mostly_narrowed = 2 * values.observed[narrowed].sum() > total
    return bool(mostly_outside or often_well_outside or a_series_moved or mostly_narrowed)


def sudden_drop(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding if a series suddenly falls to a fraction of its size for good, as when its unit changes."""
    dataset = column.dataset
    all_series = np.arange(len(dataset.firsts))
    stops = np.append(dataset.firsts[1:], len(dataset.rows["time"]))
    small = np.fmax(*(np.abs(end) for end in extremes(column)[:2])) / 8
    last_large = dataset.firsts - 1  # each series' last row whose value is not small
    longest_lull = np.zeros(len(all_series), np.int64)  # the most rows from one such row to the next
    for block in column.blocks():
        series = np.broadcast_to(block.spread(all_series), len(block.cells))
        (rows,) = (np.abs(block.cells) > small[series]).nonzero()
        series, rows = series[rows], block.first + rows
        previous_large = np.where(changes(series), last_large[series], np.roll(rows, 1))
        np.maximum.at(longest_lull, series, rows - previous_large)
        np.maximum.at(last_large, series, rows)
    lasting = stops - last_large > np.maximum(3 * longest_lull, FEWEST_ROWS)
    (series,) = (lasting & (last_large - dataset.firsts >= FEWEST_ROWS)).nonzero()
    rows = last_large[series, None] + 1 + np.arange(-FEWEST_ROWS, FEWEST_ROWS)
    sizes = np.nan_to_num(np.abs(column.cells(rows.reshape(-1)).reshape(rows.shape)))
    before, after = (np.median(half, axis=1) for half in np.split(sizes, 2, axis=1))
    # Sales that end are no fault. They fall to 0, but a stored 0 may come back as a tiny number after unscaling.
    sudden = (before > 6 * after) & (after > 1e-5 * before)
    if sudden.any():
        worst = int(sudden.argmax())
        row = rows[worst, FEWEST_ROWS]
        message = (
            f"{quote(column.name)} falls from about {before[worst]:.3g} to about {after[worst]:.3g} "
            f"at {dataset.at(row)}, and stays that small"
        )
        yield Finding("drift", column.name, dataset.split_of(row), message, "check whether its unit changes there")


def unseen_categories(column: StoredColumn) -> Iterator[Finding]:
    """Yield a finding for each split that has categories which training lacks, and which are therefore coded 0."""
    dataset = column.dataset
    for split in dataset.spans:
        hits = [
            block.first + np.flatnonzero((block.cells == 0) & dataset.within(split, block)) for block in column.blocks()
        ]
        rows = np.concatenate(hits)
        if split != "train" and len(rows):
            yield unseen_finding(column.name, split, f"{counted(len(rows), 'row')}, first at {dataset.at(rows[0])}")


def unseen_finding(name: str, split: str, where: str) -> Finding:
    """Return the finding for an unseen category in the column ``name``. ``where`` names the rows or the series."""
    message = f"{quote(name)} has a category that training lacks in {where}"
    return Finding("unseen", name, split, message, "check the spelling, or give train more rows with --split")
