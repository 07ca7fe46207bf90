"""Finding the rows of a joined table by their keys and their time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, ramps
from seqcut.engine.sorting import Numbering
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis, Clock
from seqcut.time.period_ends import period_starts
from seqcut.time.step import WEEK, Step, wall_clock
from seqcut.time.zones import Times


class _SearchIndex(NamedTuple):
    """The rows of a joined table in the order of their keys and times, prepared for binary search."""

    distinct: Array  # the table's distinct times, sorted
    places: Array  # (rows,): each row's combination of keys and the rank of its time, packed into one sorted number
    until: Array  # (rows,): the time at which each row stops being valid
    is_repeat: Array  # (rows,): whether the previous row has the same keys and time
    rows: Array  # (rows,): the number of each row in the table


class KeyCombinations:
    """Numbers the combinations of values that occur in the key columns ``on`` of a table.

    The numbers start at 1. The number 0 stands for a combination that the table lacks.
    """

    def __init__(self, other: TypedTable, on: Names) -> None:
        self.table, self._on = other.table, on
        self._levels: list[tuple[Numbering, int]] = []
        # Each key subdivides the combinations of the previous keys, so the last numbering covers all keys.
        number = np.zeros(len(other.table), np.int64)
        for name in on:
            assert other.table.keys is not None
            size = len(other.key_words[name]) + 1
            pairs = number * size + other.table.keys[:, other.wanted.keys.index(name)] + 1
            numbering = Numbering(pairs.__getitem__, [slice(None)], (int(number.max()) + 1) * size)
            self._levels.append((numbering, size))
            number = numbering(pairs).astype(np.int64) + 1
        self.numbers = number  # (rows,): the number of each row's combination of keys

    @cached_property
    def in_order(self) -> Array:
        """The numbers of the table's rows, sorted by keys and then by time."""
        return np.lexsort([self.table.time, self.numbers])

    def number_of(self, codes: Mapping[str, Array], count: int) -> Array:
        """Return the number of each of ``count`` combinations of keys, or 0 where the table lacks the combination.

        ``codes`` has an array of length ``count`` for each key: the table's own codes plus 1, or 0 for an unknown
        value.
        """
        number = np.zeros(count, np.int64)
        for name, (numbering, size) in zip(self._on, self._levels, strict=True):
            number = numbering(number * size + codes[name]).astype(np.int64) + 1
        return number

    def as_series(self) -> LongTable:
        """Return the table sorted by its keys and times, with each combination of keys as a series."""
        return replace(self.table, series=self.numbers)[self.in_order]


class Lookup:
    """Finds the rows of a joined table by their keys and, if ``timed`` is true, by their time.

    A row is valid for one ``step`` from its time on. Without a step, a row matches only its exact time.
    """

    def __init__(
        self,
        keys: KeyCombinations,
        timed: bool,
        clock: Clock,
        step: Step | None = None,
        is_dated_by_end: bool = False,
        by_wall_clock: bool = False,
    ) -> None:
        self._keys = keys
        self._table = keys.table
        self._timed = timed
        self._clock = clock
        self._step = step
        self.is_dated_by_end = is_dated_by_end  # whether a row's step ends with its date, and does not begin with it
        self._by_wall_clock = by_wall_clock or is_dated_by_end
        self._indexes: dict[tuple[bool, bool], _SearchIndex] = {}

    def __call__(self, codes: Mapping[str, Array], times: Times, exact: bool = False) -> tuple[Array, Array]:
        """Return the row that matches each combination of keys and time, or -1, and whether a second row matches too.

        With ``exact``, a row matches only its exact time, even if the table has a step.
        """
        number = self._keys.number_of(codes, len(times[0]))
        if not self._timed:
            row_of_combination, has_duplicate = self._rows_by_combination
            rows = row_of_combination.take(number)
            return rows, has_duplicate.take(rows)
        time, (distinct, places, until, is_repeat, rows) = self._on_one_clock(times, exact)
        width = len(distinct) + 1
        wanted = number * width + np.searchsorted(distinct, time, side="right")
        at = np.searchsorted(places, wanted, side="right") - 1
        # A time of the repeated hour that has no offset gets the earlier of its two rows, which cannot be its future.
        at -= (at > 0) & (places[at] == places.take(at - 1, mode="clip")) & ~is_repeat[at]
        found = (at >= 0) & (places[at] // width == number) & (time < until[at])
        return np.where(found, rows[at], -1), found & is_repeat[at]

    def between(self, codes: Mapping[str, Array], first: Times, stop: Times) -> tuple[Array, Array, Array]:
        """Find the rows whose time lies in each interval from ``first`` up to, but not including, ``stop``.

        Return the rows of all intervals in one array, the number of rows in each interval, and for each returned row
        whether it repeats the keys and time of another.
        """
        start, end, index = self._places_between(codes, first, stop)
        counts = end - start
        at = np.repeat(start, counts) + ramps(counts)
        return index.rows[at], counts, index.is_repeat[at]

    def latest(self, codes: Mapping[str, Array], first: Times, stop: Times) -> tuple[Array, Array]:
        """Return the last row that ``between`` finds in each interval, or -1, and whether a second row matches too."""
        start, end, index = self._places_between(codes, first, stop)
        return np.where(start < end, index.rows[end - 1], -1), (start < end) & index.is_repeat[end - 1]

    def _places_between(
        self, codes: Mapping[str, Array], first: Times, stop: Times
    ) -> tuple[Array, Array, _SearchIndex]:
        """Return where the rows of each interval begin and stop in the search index, and that index."""
        number = self._keys.number_of(codes, len(first[0]))
        ends = []
        for times in (first, stop):
            time, index = self._on_one_clock(times, exact=True)
            wanted = number * (len(index.distinct) + 1) + np.searchsorted(index.distinct, time)
            ends.append(np.searchsorted(index.places, wanted, side="right"))
        return ends[0], ends[1], index

    def duplicate_of(self, row: int) -> int:
        """Return another row that has the same keys as ``row`` and, in a timed table, the same time."""
        is_same = self._keys.numbers == self._keys.numbers[row]
        if self._timed:
            is_same &= self._table.time == self._table.time[row]
        same = np.flatnonzero(is_same)
        return int(same[same != row][0])

    @cached_property
    def _rows_by_combination(self) -> tuple[Array, Array]:
        """The row of each combination of keys, or -1, and for each row whether another row has the same keys.

        The second array ends with an extra False, which the row number -1 selects.
        """
        rows = np.full(int(self._keys.numbers.max()) + 1, -1)
        rows[self._keys.numbers] = np.arange(len(self._keys.numbers))
        return rows, np.append(np.bincount(self._keys.numbers)[self._keys.numbers] > 1, False)

    def compares_instants(self, times: Times) -> bool:
        """Return whether ``times`` are compared with the table's as instants, and not as the wall clock shows them."""
        return times[1] is not None and self._table.offset is not None and not self._by_wall_clock

    def _on_one_clock(self, times: Times, exact: bool) -> tuple[Array, _SearchIndex]:
        """Return ``times`` and the table's search index, both on the same clock."""
        on_wall = not self.compares_instants(times)
        if (on_wall, exact) not in self._indexes:
            self._indexes[on_wall, exact] = self._build_index(on_wall, None if exact else self._step)
        time = wall_clock(*times) if on_wall else times[0]
        return time, self._indexes[on_wall, exact]

    def _build_index(self, on_wall: bool, step: Step | None) -> _SearchIndex:
        """Return the search index, on the wall clock if ``on_wall`` is true. Each row is valid for one ``step``."""
        time, offset = self._table.times(self._keys.in_order)
        if on_wall:
            time, offset = wall_clock(time, offset), None
        if step and self.is_dated_by_end:
            time = period_starts(time, step)
        distinct = np.unique(time)
        numbers = self._keys.numbers[self._keys.in_order]
        places = numbers * (len(distinct) + 1) + np.searchsorted(distinct, time, side="right")
        until = time + 1
        if step:
            until = zones.later(time, offset, Axis(self._clock, step, True, None), np.ones_like(time))[0]
            # Without a zone, only the next row shows that a day had 25 hours.
            distances = step.distances(time, offset)
            is_next = distances == step.size
            if step.unit == "wall" and step.size > 2 * WEEK:  # A retail calendar has periods of four and of five weeks.
                is_next |= distances == step.size + WEEK
            followed = np.flatnonzero(is_next & (np.diff(numbers) == 0))
            until[followed] = np.maximum(until[followed], time[followed + 1])
        # The hour that the clocks repeat has two rows at one time on the wall clock, which differ in their offsets.
        order = np.argsort(places, kind="stable")
        rows, offsets = self._keys.in_order[order], self._table.offset
        is_new = changes(places[order], offsets[rows]) if on_wall and offsets is not None else changes(places[order])
        return _SearchIndex(distinct, places[order], until[order], ~is_new, rows)
