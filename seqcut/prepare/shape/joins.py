"""``--join``: each row takes the columns of at most one row of each joined table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.core.arrays import Array, Arrays
from seqcut.core.axis import Clock
from seqcut.core.errors import SeqcutError
from seqcut.core.hints import add, use
from seqcut.core.report import notice
from seqcut.core.roles import Names, Roles
from seqcut.core.step import Step, wall_clock
from seqcut.core.wording import counted, listing, quote
from seqcut.prepare.read.value import TypedTable
from seqcut.prepare.shape.links import Link
from seqcut.prepare.shape.value import Joined
from seqcut.prepare.table import passes, spacing
from seqcut.prepare.table.blocks import LongTable
from seqcut.prepare.table.pairs import Numbering
from seqcut.prepare.table.words import matched
from seqcut.store.arrow import strings

Times = tuple[Array, Array | None]


class _Lookup:
    """Finds a table's rows by some of its keys and, if ``timed``, by time. Key codes count from 1; 0 matches none."""

    def __init__(self, other: TypedTable, on: Names, timed: bool, clock: Clock) -> None:
        self._other, self._levels, self._clock = other, list[tuple[Numbering, int]](), clock
        table, self._on = other.table, on
        number = np.zeros(len(table), np.int64)
        for name in on:
            assert table.keys is not None
            size = len(other.key_words[name]) + 1
            pairs = number * size + table.keys[:, other.wanted.keys.index(name)] + 1
            self._levels.append(
                (numbering := Numbering(pairs.__getitem__, [slice(None)], (int(number.max()) + 1) * size), size)
            )
            number = numbering(pairs).astype(np.int64) + 1
        self._number, self._timed = number, timed
        self._sorted: dict[tuple[bool, bool], tuple[Array, Array, Array, Array]] = {}

    @cached_property
    def _in_order(self) -> Array:
        return np.lexsort([self._other.table.time, self._number])

    @cached_property
    def step(self) -> Step | None:
        """Within its keys; where each has one row, across them."""
        if not self._timed or self._clock.kind != "dates":
            return None
        table = replace(self._other.table, series=self._number)[self._in_order]
        return spacing.infer(table)[0] or spacing.infer(LongTable.of_times(np.unique(table.wall(slice(None)))))[0]

    @cached_property
    def _by_number(self) -> tuple[Array, Array]:
        rows = np.full(int(self._number.max()) + 1, -1)
        rows[self._number] = np.arange(len(self._number))
        return rows, np.append(np.bincount(self._number)[self._number] > 1, False)

    def _by_time(self, on_wall: bool, exact: bool) -> tuple[Array, Array, Array, Array]:
        """In sorted order: the distinct times, each row's key, when it grows too old, and whether it has a twin."""
        if (on_wall, exact) not in (held := self._sorted):
            time, offset = self._other.table.times(self._in_order)
            wall, step = wall_clock(time, offset), None if exact else self.step
            time = wall if on_wall else time
            until = time + 1 if step is None else time + step.advance(wall, np.ones_like(wall)) - wall
            distinct = np.unique(time)
            keys = self._number[self._in_order] * (len(distinct) + 1) + np.searchsorted(distinct, time, side="right")
            held[on_wall, exact] = distinct, keys, until, np.append(False, np.diff(keys) == 0)
        return held[on_wall, exact]

    def __call__(self, codes: Mapping[str, Array], times: Times, exact: bool = False) -> tuple[Array, Array]:
        """The row that each takes, or -1; and whether another row would do as well."""
        number = np.zeros(len(times[0]), np.int64)
        for name, (numbering, size) in zip(self._on, self._levels, strict=True):
            number = numbering(number * size + codes[name]).astype(np.int64) + 1
        if not self._timed:
            rows = self._by_number[0].take(number)
            return rows, self._by_number[1].take(rows)
        # Where only one of the two knows its zone, their clocks are compared.
        on_wall = (times[1] is None) != (self._other.table.offset is None)
        time, (distinct, keys, until, twin) = wall_clock(*times) if on_wall else times[0], self._by_time(on_wall, exact)
        width = len(distinct) + 1
        at = np.searchsorted(keys, number * width + np.searchsorted(distinct, time, side="right"), side="right") - 1
        found = (at >= 0) & (keys[at] // width == number) & (time < until[at])
        return np.where(found, self._in_order[at], -1), found & twin[at]

    def twin_of(self, row: int) -> int:
        time = self._other.table.time
        same = np.flatnonzero((self._number == self._number[row]) & ((time == time[row]) | (not self._timed)))
        return int(same[same != row][0])


class Join:
    """One joined table."""

    def __init__(self, other: TypedTable, link: Link, clock: Clock, words: Mapping[str, Any], ids: Names) -> None:
        """``words`` are those of the keys of the tables before it."""
        self.other, self.link, self.clock = other, link, clock
        self.name = other.origins.schemas[0].name
        self._lookup = _Lookup(other, link.on, bool(link.time), clock)
        self.about = Joined(self.name, other.wanted.values, self._lookup.step, other.table, other.origins)
        # From the codes of the long table to those of this one, plus 1. The last entry serves the code -1.
        self._codes = {
            name: np.append(
                matched(words[name].to_pylist(), other.key_words[name].to_pylist(), numbers=name not in ids) + 1, 0
            )
            for name in link.on
        }
        self._back = {
            name: matched(other.key_words[name].to_pylist(), words[name].to_pylist(), numbers=True)
            for name in link.on
            if link.gives_time
        }
        self.keys = tuple(name for name in other.wanted.keys if name not in link.on)
        # Each ends with what a row takes that has no match.
        self._values = np.vstack([other.table.values, np.full((1, len(other.wanted.values)), np.nan)])
        keys = other.table.keys
        self._keys = {
            n: np.append(keys[:, other.wanted.keys.index(n)], np.int32(-1)) for n in self.keys if keys is not None
        }

    def rows(self, keys: Arrays, times: Times) -> tuple[Array, Array]:
        return self._lookup({name: codes.take(keys[name]) for name, codes in self._codes.items()}, times)

    def rows_ahead(self, keys: Arrays, times: Times) -> Array:
        """For moments beyond the input, whose own keys may be unknown. A calendar is then entered by its dates."""
        if self.link.gives_time:
            on = tuple(name for name in self.link.on if (keys[name] >= 0).all())
            codes = {name: self._codes[name].take(keys[name]) for name in on}
            rows, twice = _Lookup(self.other, on, True, self.clock)(codes, times, exact=True)
            # The key by which the input entered it may lead on to further tables.
            for name in set(self.link.on).difference(on):
                assert self.other.table.keys is not None
                own = self.other.table.keys[rows, self.other.wanted.keys.index(name)]
                keys[name] = np.where(rows < 0, -1, self._back[name][own])
        else:
            rows, twice = self.rows(keys, times)
        if twice.any():
            raise self.two_matches("a row to forecast", rows[twice.argmax()])
        return rows

    def take(self, rows: Array, keys: Arrays) -> Array:
        """The values of these rows. Their further keys are added to ``keys``."""
        keys |= {name: codes.take(rows) for name, codes in self._keys.items()}
        return self._values.take(rows, axis=0)

    def two_matches(self, what: str, row: int) -> SeqcutError:
        table, origins = self.other.table, self.other.origins
        both = " and ".join(origins.where(table.origin[r]) for r in sorted((row, self._lookup.twin_of(row))))
        return SeqcutError(
            f"{what} matches two rows on {listing(self.link.on + self.link.time)}: {both}",
            f"leave one row for each in {self.name}",
            use("make the column that tells them apart a shared one with", "rename"),
        )


def joined(
    data: TypedTable, others: Sequence[tuple[TypedTable, Link, Clock]], roles: Roles, kept: Names, skip_bad: bool
) -> tuple[TypedTable, list[Join]]:
    """The long table, with all its values in their final order, and the keys that are to be ``kept``."""
    words, joins = dict(data.key_words), list[Join]()
    for other, link, clock in others:
        # A calendar knows keys, such as the days to come, that the input does not have yet.
        words |= {
            name: _with(words[name], other.key_words[name])
            for name in link.on
            if link.gives_time and name not in roles.ids
        }
        with passes.in_this_thread():
            joins.append(Join(other, link, clock, words, roles.ids))
        # A row that has no match has a blank key.
        words |= {name: _with(other.key_words[name], strings([""])) for name in joins[-1].keys}
    blanks = {name: words[name].to_pylist().index("") for join in joins for name in join.keys}
    table = data.table

    def of_block(block: slice) -> Arrays:
        keys = {name: table.keys[block, place] for place, name in enumerate(data.wanted.keys) if table.keys is not None}
        values, times = np.empty((block.stop - block.start, len(roles.values))), table.times(block)
        values[:, roles.places(data.wanted.values)] = table.values[block]
        found = {"values": values, "unmatched": np.empty((len(values), len(joins)), bool, order="F")}
        for number, join in enumerate(joins):
            rows, twice = join.rows(keys, times)
            if twice.any():
                raise join.two_matches(data.origins.where(table.origin[block][twice.argmax()]), rows[twice.argmax()])
            found["unmatched"][:, number] = rows < 0
            if join.link.gives_time or (roles.ids and set(roles.ids) <= set(join.keys)):
                found["placed"] = found.get("placed", True) & (rows >= 0)
                if not skip_bad and not found["placed"].all():
                    raise _unplaced(data, table.origin[block][rows.argmin()], join)
            if join.link.gives_time:
                times = join.other.table.times(rows)
                found |= {"time": times[0]} | ({} if times[1] is None else {"offset": times[1]})
            values[:, roles.places(join.other.wanted.values)] = join.take(rows, keys)
        if kept:
            found["keys"] = np.stack(
                [np.where(keys[n] < 0, blanks[n], keys[n]) if n in blanks else keys[n] for n in kept], axis=1
            )
        return found

    columns = passes.gathered(of_block, table.blocks())
    placed, lacking, slices = columns.pop("placed", None), columns.pop("unmatched"), table.narrow_blocks()
    unmatched = passes.total(lambda block: np.array([np.count_nonzero(marks) for marks in lacking[block].T]), slices)
    result = LongTable(**replace(table, keys=None).columns() | columns)
    if placed is not None and 0 < passes.count(placed.__getitem__, slices) < len(table):
        result = result.where(placed.__getitem__)
    for join, count in zip(joins, unmatched.tolist(), strict=True):
        if count == len(table):
            hint = use("change it in one file with", "rename").when("a name is shared by chance")
            raise SeqcutError(
                f"no row has a match in {join.name} on {listing(join.link.on + join.link.time)}",
                "check that they are written alike in both",
                hint,
            )
        if count:
            notice(f"{counted(count, 'row')} without a match in {join.name}")
    counts = sum((other.counts for other, _, _ in others), data.counts)
    counts += Counter(unmatched_rows=int(unmatched.sum()), bad_rows=len(table) - len(result))
    coded = {name: words for other, _, _ in others for name, words in other.words.items()}
    wanted = replace(data.wanted, keys=kept, values=roles.values)
    key_words = {name: words[name] for name in kept}
    return replace(
        data, table=result, wanted=wanted, words=data.words | coded, key_words=key_words, counts=counts
    ), joins


def _with(words: Any, more: Any) -> Any:
    """The words with the same codes as before, and then those of ``more`` that they lack."""
    return pa.concat_arrays([words, more]).dictionary_encode().dictionary


def _unplaced(data: TypedTable, origin: int, join: Join) -> SeqcutError:
    return SeqcutError(
        f"{data.origins.where(origin)}: {quote(data.origins.cell(origin, join.link.on))} has no match in {join.name}, "
        f"which gives each row its {'time' if join.link.gives_time else 'id'}",
        f"add it to {join.name}",
        add(skip_bad_rows=True),
    )


def ahead(joins: Sequence[Join], keys: Arrays, series: Array, times: Times) -> Arrays:
    """The joined values, by column, of moments beyond the input. ``keys``: those that each series keeps for good."""
    known = {name: np.full(len(series), -1) for join in joins for name in join.link.on}
    known |= {name: codes[series] for name, codes in keys.items()}
    found: Arrays = {}
    for join in joins:
        values = join.take(join.rows_ahead(known, times), known)
        found |= dict(zip(join.other.wanted.values, values.T, strict=True))
    return found
