"""``--join``: each row, as it was read, takes the columns of at most one row of each joined table.

This happens before cleaning, because a joined table may give the rows their time, ids or further keys. If cleaning then
moves or adds rows, ``rejoin.py`` looks their values up again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from seqcut.arrays import Array, Arrays, changes
from seqcut.arrow import strings
from seqcut.engine import passes
from seqcut.engine.spellings import garbled, matched, matched_ids
from seqcut.ingest.guess.joined_steps import join_settings, refuse_another_joined_step, refuse_other_joined_stamps
from seqcut.ingest.guess.joins import Link, saved_join_settings
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.join.ends import Ends
from seqcut.ingest.steps.join.lookup import KeyCombinations, Lookup
from seqcut.ingest.steps.join.static_keys import with_static_keys_in_every_row
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable, is_dated_by_period_ends
from seqcut.table.settings import Settings
from seqcut.time.axis import Clock
from seqcut.time.dates import is_date
from seqcut.time.numbers import EPOCHS
from seqcut.time.step import DAY, HOUR, WEEK
from seqcut.time.zones import Times


class Join:
    """One joined table, prepared for looking up the input's rows in it."""

    def __init__(
        self,
        other: TypedTable,
        link: Link,
        clock: Clock,
        words: Mapping[str, Any],
        ids: Names,
        settings: Settings,
    ) -> None:
        """Prepare the table ``other``, which is matched as ``link`` says.

        ``words`` gives the text of each code, for the keys of the input and of the tables joined before this one.
        ``ids`` names the keys that are ids. What the ``settings`` lack of this table is guessed.
        """
        self.other, self.link, self.clock = other, link, clock
        self.name = other.origins.schemas[0].name
        saved = saved_join_settings(other.origins.schemas[0], settings.joins)
        combinations = self.combinations = KeyCombinations(other, link.on)
        wanted = other.wanted
        columns = tuple(dict.fromkeys(wanted.time + wanted.keys + wanted.values))
        dated = self._dated_series(combinations)
        if saved:
            settings_of_rows = saved
            refuse_another_joined_step(self.name, saved, dated)
            refuse_other_joined_stamps(self.name, saved, dated if other.writing.has_rows else None)
        else:
            settings_of_rows = join_settings(columns, wanted.time, wanted.values, clock, dated)
        self.had_no_offsets = bool(saved and saved.has_no_offsets)
        has_no_offsets = dated is not None and dated.offset is None and clock.numbers not in EPOCHS
        self.settings = structs.replace(
            settings_of_rows,
            columns=columns,
            time=wanted.time,
            keys=link.on,
            sep=other.writing.sep,
            has_no_offsets=has_no_offsets,
        )
        # In the early releases, each row held from its time until the next step.
        self.holds_until_the_next_step = settings.is_of_an_early_release
        by_end = not self.holds_until_the_next_step and is_dated_by_period_ends(other.table, self.settings.step)
        self.lookup = Lookup(combinations, bool(link.time), clock, self.settings.step, by_end, link.by_wall_clock)
        self._calendar_lookups: dict[Names, Lookup] = {}
        self.unmatched = 0, 0  # see Joined.unmatched
        for name in link.on:
            _refuse_other_encodings(words[name], other.key_words[name], other)
        # For each key, a map from the input's codes to this table's codes plus 1. The code -1 selects the last entry.
        self._from_input_codes = {
            name: np.append(_matched_keys(words[name], other.key_words[name], name in ids) + 1, 0) for name in link.on
        }
        # A calendar also needs the reverse map, to give an added row the key that belongs to its date.
        self._to_input_codes = {
            name: matched(other.key_words[name].to_pylist(), words[name].to_pylist(), numbers=True)
            for name in link.on
            if link.gives_time
        }
        # The further keys that this table gives the rows.
        self.keys = tuple(name for name in other.wanted.keys if name not in link.on)
        # The values and the keys end with an extra, empty row. The row number -1, which means no match, selects it.
        self._values = np.vstack([other.table.values, np.full((1, len(other.wanted.values)), np.nan)])
        keys = other.table.keys
        self._keys = {
            n: np.append(keys[:, other.wanted.keys.index(n)], np.int32(-1)) for n in self.keys if keys is not None
        }

    @property
    def whole_days(self) -> int:
        """How many days each row stands for, beginning with its date. It is 0 unless they are plain days, or weeks."""
        step = self.settings.step
        if not step or self.lookup.is_dated_by_end or self.holds_until_the_next_step:
            return 0
        if step.unit == "wall" and step.size >= WEEK:
            return step.size // DAY
        return int(self.settings.has_plain_dates and step.nominal < 2 * DAY)

    @cached_property
    def ends(self) -> Ends | None:
        """Where the table begins and ends, or None if it has pauses, so that no row need be due there."""
        step = self.settings.step
        if not (step and self.settings.never_pauses):
            return None
        names = self.other.wanted.values
        # The early releases took the values that a column had.
        intermittent = names if self.holds_until_the_next_step else self.settings.intermittent
        return Ends(self.combinations, step, [name in intermittent for name in names])

    def _dated_series(self, combinations: KeyCombinations) -> LongTable | None:
        """Return the rows as sorted series, if they have dates. The rows of a calendar count as one series."""
        if self.clock.kind != "dates" or not (self.link.time or self.link.gives_time):
            return None
        if self.link.gives_time:
            combinations = KeyCombinations(self.other, ())
        return combinations.as_series()

    def copies(self) -> Array:
        """Return which rows only repeat another, as where two exports overlap. Two equal events are two events."""
        table, in_order = self.other.table, self.combinations.in_order
        is_copy = np.zeros(len(table), bool)
        if self.link.time and not self.settings.step:
            return is_copy
        (repeats,) = (~changes(self.combinations.numbers[in_order], table.time[in_order])).nonzero()
        later, earlier = table[in_order[repeats]], table[in_order[repeats - 1]]
        is_equal = np.isclose(later.values, earlier.values, rtol=0, atol=0, equal_nan=True).all(axis=1)
        if later.keys is not None:
            is_equal &= (later.keys == earlier.keys).all(axis=1)
        is_copy[in_order[repeats[is_equal]]] = True
        return is_copy

    def codes(self, keys: Arrays, on: Names) -> Arrays:
        """Translate the keys named in ``on`` from the input's codes to the codes that ``Lookup`` takes."""
        return {name: self._from_input_codes[name].take(keys[name]) for name in on}

    def rows(self, keys: Arrays, times: Times) -> tuple[Array, Array]:
        """Return the row that matches each combination of keys and time, or -1, and whether a second row does too."""
        return self.lookup(self.codes(keys, self.link.on), times)

    def rows_by_date(self, keys: Arrays, times: Times) -> tuple[Array, Array]:
        """Return the matching rows of a calendar as ``rows`` does, for times whose calendar key is not known.

        The calendar's key is added to ``keys``, because further tables may be matched on it.
        """
        on = tuple(name for name in self.link.on if name in keys)
        if on not in self._calendar_lookups:
            self._calendar_lookups[on] = Lookup(KeyCombinations(self.other, on), True, self.clock)
        rows, is_ambiguous = self._calendar_lookups[on](self.codes(keys, on), times, exact=True)
        for name in set(self.link.on).difference(on):
            assert self.other.table.keys is not None
            calendar_codes = self.other.table.keys[rows, self.other.wanted.keys.index(name)]
            keys[name] = np.where(rows < 0, -1, self._to_input_codes[name][calendar_codes])
        return rows, is_ambiguous

    def take(self, rows: Array, keys: Arrays) -> Array:
        """Return the values of some rows of this table, and add the further keys of those rows to ``keys``."""
        keys |= {name: codes.take(rows) for name, codes in self._keys.items() if name not in keys}
        return self._values.take(rows, axis=0)

    def ambiguity_error(self, subject: str, row: int) -> SeqcutError:
        """Return the error for a ``row`` of this table that has the same keys and time as another row.

        ``subject`` names the input row that matches both.
        """
        table, origins = self.other.table, self.other.origins
        pair = [row, self.lookup.duplicate_of(row)]
        both = " and ".join(origins.where(table.origin[each]) for each in sorted(pair))
        names = self.link.on + self.link.time
        times_given = self.other.wanted.time[:1] if self.link.gives_time else ()
        cells = origins.cells(table.origin[pair])[1]
        # If the two rows differ in a column of dates, they may be versions of one row.
        issued = [name for name, texts in cells.items() if len(set(texts)) > 1 and all(map(is_date, texts))]
        is_at_night = bool(self.link.time) and table.offset is None and 0 < table.time[row] % DAY < 4 * HOUR
        key = listing([origins.cell(table.origin[row], [name]) for name in names])
        return SeqcutError(
            f"{subject} matches two rows on {listing(names)}, which both have {key}: {both}",
            *(add(as_of=name).when("they are versions, and it says when each became known") for name in issued[:1]),
            *(add(rename=f"OLD={name}").when("the input has a time column too") for name in times_given),
            use("name the zone, as in", tz="Europe/Berlin").when("the clocks went back") if is_at_night else "",
            f"leave one row for each in {self.name}",
            use("make the column that tells them apart a shared one with", "rename"),
        )


def _refuse_other_encodings(words: Any, own_words: Any, other: TypedTable) -> None:
    """Refuse a joined table whose keys are the input's ``words``, but for one of the two being in UTF-8."""
    if not (encoding := other.origins.files[0].options.encoding):
        return
    texts, own_texts = words.to_pylist(), own_words.to_pylist()
    if pair := garbled(own_texts, texts, encoding) or garbled(texts, own_texts, encoding):
        raise SeqcutError(
            f"{other.origins.schemas[0].name} and the input have different encodings, so {quote(pair[1])} is read as "
            f"{quote(pair[0])} in one of them",
            "save both in one encoding",
        )


def _matched_keys(words: Any, known: Any, are_ids: bool) -> Array:
    """Return the index of each of a key's words among the ``known`` ones, or -1. 7 and 007 may be two ids."""
    texts, known_texts = words.to_pylist(), known.to_pylist()
    places = matched_ids(texts, known_texts)
    if are_ids or (places >= 0).all():
        return places
    return np.where(places >= 0, places, matched(texts, known_texts, numbers=True))


def joined(
    data: TypedTable,
    others: Sequence[tuple[TypedTable, Link, Clock]],
    roles: Roles,
    kept: Names,
    skip_bad: bool,
    settings: Settings,
) -> tuple[TypedTable, list[Join]]:
    """Return the input with the columns of the ``others`` added, and a ``Join`` for each of those tables.

    The values are in the order of ``roles.values``, and only the keys named in ``kept`` remain. A row that lacks a
    match in a table which gives it its time or id is refused, or left out if ``skip_bad`` is true. What the
    ``settings`` lack of the joined tables is guessed.
    """
    data = with_static_keys_in_every_row(data, roles)
    joins, words = _prepare_joins(data, others, roles, settings)
    blank_codes = {name: words[name].to_pylist().index("") for join in joins for name in join.keys}
    join_block = partial(_join_block, data, joins, roles, kept, blank_codes, skip_bad)
    columns = passes.gathered(join_block, data.table.blocks())
    _count_unmatched(joins, columns.pop("unmatched"), data.table)
    table = _with_joined_columns(data.table, columns)
    counts = sum((other.counts for other, _, _ in others), data.counts)
    counts += Counter(bad_rows=len(data.table) - len(table))
    joined_words = {name: texts for other, _, _ in others for name, texts in other.words.items()}
    result = replace(
        data,
        table=table,
        wanted=replace(data.wanted, keys=kept, values=roles.values),
        words=data.words | joined_words,
        key_words={name: words[name] for name in kept},
        counts=counts,
    )
    return result, joins


def _prepare_joins(
    data: TypedTable, others: Sequence[tuple[TypedTable, Link, Clock]], roles: Roles, settings: Settings
) -> tuple[list[Join], dict[str, Any]]:
    """Return a ``Join`` for each table, and the text of each code for every key of the input and of those tables."""
    words = dict(data.key_words)
    joins: list[Join] = []
    for other, link, clock in others:
        if link.gives_time:
            # A calendar has keys, such as the days to come, that the input does not have yet.
            for name in link.on:
                if name not in roles.ids:
                    words[name] = _with_more_words(words[name], other.key_words[name])
        with passes.in_this_thread():
            join = Join(other, link, clock, words, roles.ids, settings)
            if (is_copy := join.copies()).any():
                notice(f"{join.name} has {counted(int(is_copy.sum()), 'row')} twice, and each counts once")
                join = Join(replace(other, table=other.table[~is_copy]), link, clock, words, roles.ids, settings)
        joins.append(join)
        # A row that has no match gets a blank key.
        words |= {name: _with_more_words(other.key_words[name], strings([""])) for name in join.keys}
    return joins, words


def _join_block(
    data: TypedTable,
    joins: Sequence[Join],
    roles: Roles,
    kept: Names,
    blank_codes: Mapping[str, int],
    skip_bad: bool,
    block: slice,
) -> Arrays:
    """Return the columns of ``LongTable`` that joining changes, for one block of the input, and up to two masks.

    The mask ``unmatched``, of shape (rows, joins), marks where a row has no match. If a joined table gives the rows
    their time or id, the mask ``placed`` marks the rows that have received them.
    """
    table = data.table
    keys = {name: table.keys[block, place] for place, name in enumerate(data.wanted.keys) if table.keys is not None}
    times = table.times(block)
    values = np.empty((block.stop - block.start, len(roles.values)))
    values[:, roles.places(data.wanted.values)] = table.values[block]
    columns = {"values": values, "unmatched": np.empty((len(values), len(joins)), bool, order="F")}
    for number, join in enumerate(joins):
        rows, is_ambiguous = join.rows(keys, times)
        if is_ambiguous.any():
            first = is_ambiguous.argmax()
            raise join.ambiguity_error(data.origins.where(table.origin[block][first]), rows[first])
        columns["unmatched"][:, number] = rows < 0
        gives_ids = roles.ids and set(roles.ids) <= set(join.keys)
        if join.link.gives_time or gives_ids:
            columns["placed"] = columns.get("placed", True) & (rows >= 0)
            if not skip_bad and not columns["placed"].all():
                raise _no_time_or_id_error(data, table.origin[block][rows.argmin()], join)
        if join.link.gives_time:
            times = join.other.table.times(rows)
            columns["time"] = times[0]
            if times[1] is not None:
                columns["offset"] = times[1]
        values[:, roles.places(join.other.wanted.values)] = join.take(rows, keys)
    if kept:
        columns["keys"] = _stacked_keys(keys, kept, blank_codes)
    return columns


def _stacked_keys(keys: Arrays, names: Names, blank_codes: Mapping[str, int]) -> Array:
    """Return the named keys as (rows, names). Where a row had no match, a joined key gets its code for blank text."""
    columns = []
    for name in names:
        codes = keys[name]
        if name in blank_codes:
            codes = np.where(codes < 0, blank_codes[name], codes)
        columns.append(codes)
    return np.stack(columns, axis=1)


def _count_unmatched(joins: Sequence[Join], is_unmatched: Array, table: LongTable) -> None:
    """Record in each join how many rows of ``table`` have no match, given a mask of shape (rows, joins)."""

    def count_in_block(block: slice) -> Array:
        return np.array([np.count_nonzero(marks) for marks in is_unmatched[block].T])

    counts = passes.total(count_in_block, table.narrow_blocks())
    for join, count in zip(joins, counts.tolist(), strict=True):
        join.unmatched = count, len(table)


def _with_joined_columns(table: LongTable, columns: Arrays) -> LongTable:
    """Return the table with the ``columns`` from ``_join_block``, and without the rows that got no time or id.

    If no row got them, all rows stay, so that cleaning can refuse the joined table that matches nothing.
    """
    placed = columns.pop("placed", None)
    result = LongTable(**replace(table, keys=None).columns() | columns)
    if placed is not None and 0 < passes.count(placed.__getitem__, table.narrow_blocks()) < len(table):
        return result.where(placed.__getitem__)
    return result


def _with_more_words(words: Any, more: Any) -> Any:
    """Return ``words`` followed by the new words in ``more``. The existing words keep their codes."""
    return pa.concat_arrays([words, more]).dictionary_encode().dictionary


def _no_time_or_id_error(data: TypedTable, origin: int, join: Join) -> SeqcutError:
    """Return the error for a row that has no match in the table which should give it its time or its id."""
    return SeqcutError(
        f"{data.origins.where(origin)}: {quote(data.origins.cell(origin, join.link.on))} has no match in {join.name}, "
        f"which gives each row its {'time' if join.link.gives_time else 'id'}",
        f"add it to {join.name}",
        add(skip_bad_rows=True),
    )
