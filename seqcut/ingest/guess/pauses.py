"""The pauses of a series: the times of the week that its gaps cover again and again.

One late evening changes nothing, and neither does one lost morning.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import with_previous
from seqcut.table.rows import LongTable
from seqcut.table.settings import Pauses
from seqcut.time.step import DAY, MONDAY, WEEK

FEWEST_WEEKS = 4  # It takes so many weeks to be sure how the weekdays differ.
# A pause has no reading in half of the weeks, or of the days. Then hours that shift for the summer keep their length.
_LEAST_PAUSED_SHARE = 1 / 2
_FEW_CYCLES, _LEAST_PAUSED_SHARE_OF_FEW = 8, 2 / 3  # Among a few weeks or days, holes more easily meet by chance.


def pauses_of_each(table: LongTable, intervals: Array, spans: Array) -> dict[int, Pauses]:
    """Return the pauses of each series that has any. Both arrays are (series,), in microseconds.

    A series of only a few weeks also pauses at the times of the day that most of its days lack.
    """
    gaps, found = _gaps(table, intervals), defaultdict[int, list[tuple[int, int]]](list)
    firsts = table.wall(table.series_edges()[:-1])
    for series, start, stop in _often_covered(gaps, firsts, spans, WEEK):
        found[series].append((start, stop))
    of_young_series = (spans < FEWEST_WEEKS * WEEK)[gaps[0]]
    for series, start, stop in _often_covered(gaps[:, of_young_series], firsts, spans, DAY):
        found[series] += [(day + start, day + stop) for day in range(0, WEEK, DAY)]
    return {series: _merged(sorted(own)) for series, own in found.items()}


def _gaps(table: LongTable, intervals: Array) -> Array:
    """Return the series of each gap, the time at which its first absent reading was due, and its length: (3, gaps)."""

    def of_block(block: slice) -> Array:
        series, wall = table.series[with_previous(block)], table.wall(with_previous(block))
        interval = intervals[series[1:]]
        lengths = np.diff(wall) - interval
        is_gap = (np.diff(series) == 0) & (2 * lengths > interval)
        return np.stack([series[1:][is_gap], (wall[:-1] + interval)[is_gap], lengths[is_gap]])

    return np.concatenate(list(passes.each(of_block, table.narrow_blocks())), axis=1)


def _often_covered(gaps: Array, firsts: Array, spans: Array, cycle: int) -> Iterator[tuple[int, int, int]]:
    """Yield the series, the start and the stop of each time of the day or the week that gaps usually cover.

    Each series begins at its time in ``firsts``, and lasts for its time in ``spans``.
    """
    series, starts, lengths = gaps
    # The whole cycles within a long outage say nothing about the usual hours.
    lost, lengths = np.divmod(lengths, cycle)
    cycles = spans / cycle - np.bincount(series, lost, len(spans))
    seen = np.round(cycles)
    share = np.where(seen < _FEW_CYCLES, _LEAST_PAUSED_SHARE_OF_FEW, _LEAST_PAUSED_SHARE)
    fewest = np.where(cycles < 2, np.inf, np.maximum(np.ceil(share * seen), 2))

    # Each series has a stretch of its own on one line. A gap that runs past the end of its cycle goes on at the start.
    base, first = series * 2 * cycle, (starts - MONDAY) % cycle
    overhang = np.maximum(first + lengths - cycle, 0)
    wraps = overhang > 0
    begins = np.sort(np.append(base + first, base[wraps]))
    ends = np.sort(np.append(base + first + lengths - overhang, (base + overhang)[wraps]))
    points = np.union1d(begins[changes(begins)], ends[changes(ends)])
    covering = np.searchsorted(begins, points, side="right") - np.searchsorted(ends, points, side="right")
    own = points // (2 * cycle)
    is_paused = covering >= fewest[own]
    # Two holes meet by chance too easily to outvote a third day that has the reading.
    occurrences = np.floor(cycles[own] - (points - (firsts[own] - MONDAY)) % cycle / cycle) + 1
    is_paused &= covering >= np.minimum(occurrences, 3)
    for start, stop in points[np.diff(is_paused, prepend=False)].reshape(-1, 2).tolist():
        number, start_in_cycle = divmod(start, 2 * cycle)
        yield number, start_in_cycle, start_in_cycle + stop - start


def _merged(pauses: list[tuple[int, int]]) -> Pauses:
    """Return sorted pauses in which those that touch or overlap have become one."""
    merged = pauses[:1]
    for start, stop in pauses[1:]:
        if start <= merged[-1][1]:
            earlier = merged.pop()
            start, stop = earlier[0], max(earlier[1], stop)
        merged.append((start, stop))
    return tuple(merged)
