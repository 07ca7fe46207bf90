"""Measuring the few lowest and highest values of each series, from which ``wild_values.py`` judges them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, grouped, ramps, spans
from seqcut.engine import passes

DEPTH = 4  # so many distinct values are measured at each end
FEWEST_READINGS = 20  # Fewer do not show what is usual.
_LARGEST_SMALL_COUNT = 30
_SAMPLED_ROWS = 32  # of each series in a block, at the least
_LONGEST_STRIDE = 64
_COLUMNS_AT_ONCE = 32  # are measured in one pass, which keeps a few values of each for every block
_SERIES_BITS = 32  # A key has a series in so many bits, and a column above them.

# Gives the cells of a block of rows as (rows, columns), and the series of each row. The series do not decrease.
Read = Callable[[slice], tuple[Array, Array]]


class OuterValues(NamedTuple):
    """The outermost distinct values of one column in some series."""

    series: Array  # (series,)
    values: Array  # (series, 2 * DEPTH): in rising order, and then NaN if a series has fewer distinct values
    counts: Array  # (series, 2 * DEPTH): how many cells hold each
    readings: Array  # (series,): the number of cells that hold any value


class Survey(NamedTuple):
    """The result of a first, quick pass over all columns."""

    low: Array  # (columns,): NaN for an empty column
    high: Array
    suspects: Array  # (pairs, 2): each column and series that may hold a value which stands apart


def survey(read: Read, blocks: Sequence[slice], is_telling: Callable[[Array], Array], least_ratio: float) -> Survey:
    """Return the range of each column, and the series whose outer values have to be measured.

    Those are the series with an extreme value that ``is_telling``, and those whose range is over ``least_ratio`` times
    as wide as the inner part of a sample of their values.
    """

    def of_block(block: slice) -> Survey:
        # The row before the block shows a jump that falls on the block's edge.
        cells, series = read(slice(max(block.start - 1, 0), block.stop))
        cells, starts = np.ascontiguousarray(cells.T), np.flatnonzero(changes(series))
        low, high = np.fmin.reduceat(cells, starts, axis=1), np.fmax.reduceat(cells, starts, axis=1)
        is_suspect = is_telling(low) | is_telling(high)
        is_open = (low < high) & ~_are_small_counts(low, high)
        if (columns := np.flatnonzero(is_open.any(axis=1))).size:
            inner_width = _inner_widths(cells, columns, starts)
            is_wide = np.where(inner_width > 0, (high - low)[columns] > least_ratio * inner_width, True)
            is_suspect[columns] |= is_open[columns] & is_wide
        is_suspect[:, 1:-1] &= np.diff(starts)[1:] > FEWEST_READINGS  # The first and the last may go on elsewhere.
        column, piece = np.nonzero(is_suspect)
        suspects = np.column_stack([column, series[starts[piece]]])
        return Survey(np.fmin.reduce(low, axis=1), np.fmax.reduce(high, axis=1), suspects)

    def merged(one: Survey, other: Survey) -> Survey:
        suspects = np.concatenate([one.suspects, other.suspects])
        return Survey(np.fmin(one.low, other.low), np.fmax(one.high, other.high), suspects)

    return passes.total(of_block, blocks, merged)


def _are_small_counts(low: Array, high: Array) -> Array:
    """Return which ranges run between small whole numbers, as those of flags and of rare sales do."""
    return (low >= 0) & (high <= _LARGEST_SMALL_COUNT) & (low == np.floor(low)) & (high == np.floor(high))


def _inner_widths(cells: Array, columns: Array, starts: Array) -> Array:
    """Return the range that a sample of each series has without its outermost values, or NaN if it has few values.

    ``cells`` has the shape (all columns, rows), and the result the shape (``columns``, series).
    """
    stride = int(np.clip(cells.shape[1] // len(starts) // _SAMPLED_ROWS, 1, _LONGEST_STRIDE))
    # An odd stride meets every hour of the day in turn, or at least every eighth.
    is_sampled = np.zeros(cells.shape[1], bool)
    is_sampled[:: stride | 1] = is_sampled[starts] = True
    rows = np.flatnonzero(is_sampled)
    values, _ = _peeled(cells[np.ix_(columns, rows)], np.searchsorted(rows, starts))
    return values[-1] - values[-2]


def _peeled(cells: Array, starts: Array, weights: Array | None = None) -> tuple[Array, Array | None]:
    """Take the lowest and the highest value out of each stretch of ``cells`` in turn, ``DEPTH`` times.

    Return those values along a new first axis and, if ``weights`` are given, the total weight of the cells of each.
    """
    lengths = np.diff(starts, append=cells.shape[-1])
    values, counts = [], []
    for outermost in (np.fmin, np.fmax) * DEPTH:
        values.append(outermost.reduceat(cells, starts, axis=-1))
        is_taken = cells == values[-1].repeat(lengths, axis=-1)
        cells = np.where(is_taken, np.nan, cells)
        if weights is not None:
            counts.append(np.add.reduceat(is_taken * weights, starts, axis=-1))
    return np.stack(values), np.stack(counts) if counts else None


def outer_values(read: Read, blocks: Sequence[slice], wanted: Array) -> dict[int, OuterValues]:
    """Return the outer values of some series by column. ``wanted`` has a column and a series in each row."""
    keys = np.unique(wanted[:, 0].astype(np.int64) << _SERIES_BITS | wanted[:, 1])
    columns = np.unique(keys >> _SERIES_BITS)
    found = {}
    for some in spans(len(columns), _COLUMNS_AT_ONCE):
        outer = _outer_values_by_key(read, blocks, keys[np.isin(keys >> _SERIES_BITS, columns[some])])
        for column, rows in grouped(outer.series >> _SERIES_BITS):
            own = OuterValues(*(each[rows] for each in outer))
            found[column] = own._replace(series=own.series % (1 << _SERIES_BITS))
    return found


def _outer_values_by_key(read: Read, blocks: Sequence[slice], keys: Array) -> OuterValues:
    """Return the outer values for some sorted keys, each of a column and a series. The keys stand in ``series``."""
    columns, wanted_series = np.divmod(keys, 1 << _SERIES_BITS)

    def of_block(block: slice) -> OuterValues | None:
        cells, series = read(block)
        firsts, stops = (np.searchsorted(series, wanted_series, side) for side in ("left", "right"))
        if not (sizes := stops - firsts).any():
            return None
        rows = firsts.repeat(sizes) + ramps(sizes)
        return _measured(cells[rows, columns.repeat(sizes)], keys.repeat(sizes), np.ones(len(rows), np.int64))

    pieces = OuterValues(*map(np.concatenate, zip(*filter(None, passes.each(of_block, blocks)), strict=True)))
    order = np.argsort(pieces.series, kind="stable")
    pieces = OuterValues(*(each[order] for each in pieces))
    whole = _measured(pieces.values.ravel(), pieces.series.repeat(2 * DEPTH), pieces.counts.ravel())
    return whole._replace(readings=np.add.reduceat(pieces.readings, np.flatnonzero(changes(pieces.series))))


def _measured(cells: Array, series: Array, weights: Array) -> OuterValues:
    """Return the outer values of each stretch of cells that has one ``series``. Each cell counts ``weights`` times."""
    starts = np.flatnonzero(changes(series))
    values, counts = _peeled(cells, starts, weights)
    assert counts is not None
    order = np.argsort(values, axis=0)
    values, counts = (np.take_along_axis(each, order, axis=0).T for each in (values, counts))
    return OuterValues(series[starts], values, counts, np.add.reduceat(weights * ~np.isnan(cells), starts))
