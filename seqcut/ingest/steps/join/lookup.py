"""Finding the rows of a joined table by their keys and their time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, ramps
from seqcut.engine.sorting import Numbering
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.step import Step, wall_clock

Times = tuple[Array, Array | None]  # instants, and the wall clock's offsets


class _Sorted(NamedTuple):
    """The rows of the table, in the order of their keys and times."""

    distinct: Array  # times
    places: Array  # each row's keys and the rank of its time, as one rising number
    until: Array  # when each row stops holding
    has_twin: Array  # whether the row before it has the same keys and time


class KeyCombinations:
    """Numbers the combinations of the keys ``on`` that a table has. They count from 1, and 0 matches no row."""

    def __init__(self, other: TypedTable, on: Names) -> None:
        self.table, self._on = other.table, on
        self._levels: list[tuple[Numbering, int]] = []
        # Each key in turn divides the combinations of those before it. The last numbering is that of all keys.
        number = np.zeros(len(other.table), np.int64)
        for name in on:
            assert other.table.keys is not None
            size = len(other.key_words[name]) + 1
            pairs = number * size + other.table.keys[:, other.wanted.keys.index(name)] + 1
            numbering = Numbering(pairs.__getitem__, [slice(None)], (int(number.max()) + 1) * size)
            self._levels.append((numbering, size))
            number = numbering(pairs).astype(np.int64) + 1
        self.numbers = number  # of each row's combination of keys

    @cached_property
    def in_order(self) -> Array:
        """The table's rows, sorted by their keys and times."""
        return np.lexsort([self.table.time, self.numbers])

    def number_of(self, codes: Mapping[str, Array], count: int) -> Array:
        """Return the number of each of ``count`` combinations of keys, or 0 where the table lacks it."""
        number = np.zeros(count, np.int64)
        for name, (numbering, size) in zip(self._on, self._levels, strict=True):
            number = numbering(number * size + codes[name]).astype(np.int64) + 1
        return number

    def as_series(self) -> LongTable:
        """Return the table sorted by its keys and times, with each combination of keys as a series."""
        return replace(self.table, series=self.numbers)[self.in_order]


class Lookup:
    """Finds the rows of a joined table by their keys and, if it is ``timed``, by their time."""

    def __init__(self, keys: KeyCombinations, timed: bool, clock: Clock, step: Step | None = None) -> None:
        """A row holds for one ``step``, or without one only at its own moment."""
        self._keys, self._table, self._timed, self._clock, self._step = keys, keys.table, timed, clock, step
        self._sorted: dict[tuple[bool, bool], _Sorted] = {}

    def __call__(self, codes: Mapping[str, Array], times: Times, exact: bool = False) -> tuple[Array, Array]:
        """Return the row that holds for each moment, or -1, and whether another row would do as well."""
        number = self._keys.number_of(codes, len(times[0]))
        if not self._timed:
            rows = self._by_number[0].take(number)
            return rows, self._by_number[1].take(rows)
        time, (distinct, places, until, has_twin) = self._comparable(times, exact)
        width = len(distinct) + 1
        at = np.searchsorted(places, number * width + np.searchsorted(distinct, time, side="right"), side="right") - 1
        found = (at >= 0) & (places[at] // width == number) & (time < until[at])
        return np.where(found, self._keys.in_order[at], -1), found & has_twin[at]

    def between(self, codes: Mapping[str, Array], first: Times, stop: Times) -> tuple[Array, Array, Array]:
        """Return the rows from each ``first`` moment up to its ``stop``, end to end, how many each has, and twins."""
        number, ends = self._keys.number_of(codes, len(first[0])), []
        for times in (first, stop):
            time, (distinct, places, _, has_twin) = self._comparable(times, exact=True)
            ends.append(
                np.searchsorted(places, number * (len(distinct) + 1) + np.searchsorted(distinct, time), "right")
            )
        counts = ends[1] - ends[0]
        at = np.repeat(ends[0], counts) + ramps(counts)
        return self._keys.in_order[at], counts, has_twin[at]

    def twin_of(self, row: int) -> int:
        """Return another row with the same keys and time."""
        time = self._table.time
        same = np.flatnonzero(
            (self._keys.numbers == self._keys.numbers[row]) & ((time == time[row]) | (not self._timed))
        )
        return int(same[same != row][0])

    @cached_property
    def _by_number(self) -> tuple[Array, Array]:
        """The row of each combination of keys, and for each row whether another has the same."""
        rows = np.full(int(self._keys.numbers.max()) + 1, -1)
        rows[self._keys.numbers] = np.arange(len(self._keys.numbers))
        return rows, np.append(np.bincount(self._keys.numbers)[self._keys.numbers] > 1, False)

    def _comparable(self, times: Times, exact: bool) -> tuple[Array, _Sorted]:
        """Return some times and the table on one clock. Where only one of them has a zone, that is the wall clock."""
        on_wall = (times[1] is None) != (self._table.offset is None)
        if (on_wall, exact) not in self._sorted:
            self._sorted[on_wall, exact] = self._sort(on_wall, None if exact else self._step)
        return wall_clock(*times) if on_wall else times[0], self._sorted[on_wall, exact]

    def _sort(self, on_wall: bool, step: Step | None) -> _Sorted:
        time, offset = self._table.times(self._keys.in_order)
        if on_wall:
            time, offset = wall_clock(time, offset), None
        distinct, numbers = np.unique(time), self._keys.numbers[self._keys.in_order]
        places = numbers * (len(distinct) + 1) + np.searchsorted(distinct, time, side="right")
        until = time + 1
        if step:
            until = zones.later(time, offset, Axis(self._clock, step, True, None), np.ones_like(time))[0]
            # Without a zone, only the next row shows that a day had 25 hours.
            followed = np.flatnonzero((step.distances(time, offset) == step.size) & (np.diff(numbers) == 0))
            until[followed] = np.maximum(until[followed], time[followed + 1])
        return _Sorted(distinct, places, until, np.append(False, np.diff(places) == 0))
