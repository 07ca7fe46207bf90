"""``--join``: each row, as it was read, takes the columns of at most one row of each joined table.

That gives rows their time, ids and keys. Where cleaning then moves or adds rows, ``rejoin.py`` looks their values up
anew.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from seqcut.arrays import Array, Arrays
from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.engine.words import matched
from seqcut.ingest.guess.joins import Link, settings_of, step_of_joined_rows
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.join.lookup import KeyCombinations, Lookup, Times
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.wording import listing, quote
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.table.settings import JoinSettings
from seqcut.time.axis import Clock
from seqcut.time.dates import is_date
from seqcut.time.step import Step


class Join:
    """One joined table."""

    def __init__(
        self,
        other: TypedTable,
        link: Link,
        clock: Clock,
        words: Mapping[str, Any],
        ids: Names,
        saved: JoinSettings | None,
    ) -> None:
        """``words`` are those of the keys of the tables before it."""
        self.other, self.link, self.clock = other, link, clock
        self.name = other.origins.schemas[0].name
        combinations, wanted = KeyCombinations(other, link.on), other.wanted
        columns = tuple(dict.fromkeys(wanted.time + wanted.keys + wanted.values))
        self.settings = JoinSettings(columns, wanted.time, saved.step if saved else self._guessed_step(combinations))
        self.lookup = Lookup(combinations, bool(link.time), clock, self.settings.step)
        self._by_dates: dict[Names, Lookup] = {}
        self.unmatched = 0, 0  # see Joined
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

    def _guessed_step(self, combinations: KeyCombinations) -> Step | None:
        """Return for how long a row holds. The rows of a calendar count as one series, whatever their keys."""
        if self.clock.kind != "dates" or not (self.link.time or self.link.gives_time):
            return None
        if self.link.gives_time:
            combinations = KeyCombinations(self.other, ())
        return step_of_joined_rows(combinations.as_series())

    def codes(self, keys: Arrays, on: Names) -> Arrays:
        """Return some of the long table's keys in this table's codes."""
        return {name: self._codes[name].take(keys[name]) for name in on}

    def rows(self, keys: Arrays, times: Times) -> tuple[Array, Array]:
        """Return the row that each of these takes, or -1, and whether another would do as well."""
        return self.lookup(self.codes(keys, self.link.on), times)

    def rows_by_date(self, keys: Arrays, times: Times) -> tuple[Array, Array]:
        """Return the rows of a calendar as ``rows`` does, for moments whose key in it is not known.

        That key, which may lead on to further tables, is added to ``keys``.
        """
        on = tuple(name for name in self.link.on if name in keys)
        if on not in self._by_dates:
            self._by_dates[on] = Lookup(KeyCombinations(self.other, on), True, self.clock)
        rows, twice = self._by_dates[on](self.codes(keys, on), times, exact=True)
        for name in set(self.link.on).difference(on):
            assert self.other.table.keys is not None
            own = self.other.table.keys[rows, self.other.wanted.keys.index(name)]
            keys[name] = np.where(rows < 0, -1, self._back[name][own])
        return rows, twice

    def take(self, rows: Array, keys: Arrays) -> Array:
        """Return the values of these rows, and add their further keys to ``keys``."""
        keys |= {name: codes.take(rows) for name, codes in self._keys.items() if name not in keys}
        return self._values.take(rows, axis=0)

    def two_matches(self, what: str, row: int) -> SeqcutError:
        """Return the refusal of a ``row`` that has a twin, both of which ``what`` would take."""
        table, origins = self.other.table, self.other.origins
        both = " and ".join(origins.where(table.origin[r]) for r in sorted((row, self.lookup.twin_of(row))))
        names = self.link.on + self.link.time
        cells = origins.cells(table.origin[[row, self.lookup.twin_of(row)]])[1]
        issued = [name for name, both in cells.items() if len(set(both)) > 1 and all(map(is_date, both))]
        key = listing([origins.cell(table.origin[row], [name]) for name in names])
        return SeqcutError(
            f"{what} matches two rows on {listing(names)}, which both have {key}: {both}",
            *(add(as_of=name).when("they are versions, and it says when each became known") for name in issued[:1]),
            f"leave one row for each in {self.name}",
            use("make the column that tells them apart a shared one with", "rename"),
        )


def joined(
    data: TypedTable,
    others: Sequence[tuple[TypedTable, Link, Clock]],
    roles: Roles,
    kept: Names,
    skip_bad: bool,
    saved: Sequence[JoinSettings],
) -> tuple[TypedTable, list[Join]]:
    """Return the long table, with its values in their final order and the keys that are ``kept``, and the joins."""
    words, joins = dict(data.key_words), list[Join]()
    for other, link, clock in others:
        # A calendar knows keys, such as the days to come, that the input does not have yet.
        words |= {
            name: _with(words[name], other.key_words[name])
            for name in link.on
            if link.gives_time and name not in roles.ids
        }
        with passes.in_this_thread():
            joins.append(Join(other, link, clock, words, roles.ids, settings_of(other.origins.schemas[0], saved)))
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
        join.unmatched = count, len(table)
    counts = sum((other.counts for other, _, _ in others), data.counts)
    counts += Counter(bad_rows=len(table) - len(result))
    coded = {name: words for other, _, _ in others for name, words in other.words.items()}
    wanted = replace(data.wanted, keys=kept, values=roles.values)
    key_words = {name: words[name] for name in kept}
    return replace(
        data, table=result, wanted=wanted, words=data.words | coded, key_words=key_words, counts=counts
    ), joins


def _with(words: Any, more: Any) -> Any:
    """Return the words with the same codes as before, and then those of ``more`` that they lack."""
    return pa.concat_arrays([words, more]).dictionary_encode().dictionary


def _unplaced(data: TypedTable, origin: int, join: Join) -> SeqcutError:
    return SeqcutError(
        f"{data.origins.where(origin)}: {quote(data.origins.cell(origin, join.link.on))} has no match in {join.name}, "
        f"which gives each row its {'time' if join.link.gives_time else 'id'}",
        f"add it to {join.name}",
        add(skip_bad_rows=True),
    )
