"""Looking up joined values by series and time, for rows that cleaning moved or added after the first join."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, changes, offsets
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.clean.repeats import combined
from seqcut.ingest.steps.clock_changes import later_as_the_rows_show
from seqcut.ingest.steps.draft import Combining, Find, FindLatest, Joined, Match
from seqcut.ingest.steps.join.rows import Join
from seqcut.ingest.steps.versions.history import History
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis
from seqcut.time.period_ends import period_starts
from seqcut.time.step import DAY, HOUR, Step, wall_clock
from seqcut.time.zones import Times


class Rejoiner:
    """Looks rows up in the joined tables by their time, and by the keys that are constant within each series."""

    def __init__(
        self,
        joins: Sequence[Join],
        histories: list[History | None],
        data: TypedTable,
        series: Array,
        count: int,
        roles: Roles,
    ) -> None:
        """``series`` holds the series number of each row of ``data``, and ``count`` is the number of series."""
        self._joins = joins
        self._roles = roles
        self.tables = list(map(_describe, joins, histories))
        self._rows: tuple[Array | None, Array] | None = data.table.keys, series
        self._key_names = list(data.key_words)
        self._series_count = count

    @cached_property
    def _constant_keys(self) -> Arrays:
        """For each key that is constant within every series, an array with the key's code in each series."""
        assert self._rows
        keys, series = self._rows
        self._rows = None  # The result is cached, so these large arrays are not needed again.
        if keys is None:
            return {}

        def rows_with_changes(block: slice) -> tuple[Array, Array]:
            rows = changes(series[block], *keys[block].T)
            return series[block][rows], keys[block][rows]

        shape = self._series_count, keys.shape[1]
        low = np.full(shape, np.iinfo(np.int32).max)
        high = np.full(shape, -1)
        for block_series, codes in passes.each(rows_with_changes, blocks(len(series), keys.shape[1])):
            np.minimum.at(low, block_series, codes)
            np.maximum.at(high, block_series, codes)
        return {name: low[:, n] for n, name in enumerate(self._key_names) if (low[:, n] >= high[:, n]).all()}

    def among(self, numbers: Array, count: int) -> Self:
        """Return the lookups for ``count`` series, among which the present ones have these ``numbers``."""
        place = np.full(count, -1)
        place[numbers] = np.arange(len(numbers))
        keys = {name: np.append(codes, -1)[place] for name, codes in self._constant_keys.items()}
        renumbered = copy.copy(self)
        renumbered._constant_keys = keys
        return renumbered

    def finder(self, table: LongTable, axis: Axis, combining: Combining, beyond: bool = False) -> Find:
        """Return a function that looks rows up in each joined table, given their series and times.

        ``table`` holds the cleaned rows, which show when the clocks change. Set ``beyond`` to look up times past the
        end of the data. A key that has been constant so far may change there, so only ids and static columns are then
        used.
        """
        always_constant = self._roles.ids + self._roles.static
        keys = {name: codes for name, codes in self._constant_keys.items() if name in always_constant or not beyond}
        joins, zeroed, combined_by = self._joins, self._roles.zeroed, combining.by_column
        is_binned = axis.origin is not None
        if (axis.step.unit, axis.step.size) == ("business", 1) and not (
            is_binned or joins[0].holds_until_the_next_step
        ):
            axis = replace(axis, step=Step("wall", DAY))  # The hours of a weekend belong to no row.
        later = later_as_the_rows_show(table, axis) if combined_by and axis.step.on_wall else None

        def find(series: Array, times: Times) -> list[Match | None]:
            spans = None
            if combining.is_dated_by_end:
                spans = _periods_that_end_with(times, axis)
            elif combined_by:
                one_step = np.ones(len(series), np.int64)
                spans = times, later(series, times, one_step) if later else zones.later(*times, axis, one_step)
            keys_of_rows = {name: codes[series] for name, codes in keys.items()}
            return _find_matches(joins, keys_of_rows, times, spans, axis, combined_by, zeroed)

        return find

    def finder_of_latest(self, axis: Axis, number: int) -> FindLatest:
        """Return a function that finds the values of the latest row of one joined table within spans of time."""
        join = self._joins[number]

        def find(series: Array, since: Times, times: Times) -> Array | None:
            keys = {name: codes[series] for name, codes in self._constant_keys.items()}
            _find_matches(self._joins[:number], keys, times, None, axis, {}, ())  # Earlier tables may add keys.
            if not set(join.link.on) <= set(keys):
                return None
            rows, is_ambiguous = join.lookup.latest(join.codes(keys, join.link.on), since, (times[0] + 1, times[1]))
            if is_ambiguous.any():
                raise join.ambiguity_error("a row that takes the latest value", rows[is_ambiguous.argmax()])
            return join.take(rows, keys)

        return find


def _periods_that_end_with(times: Times, axis: Axis) -> tuple[Times, Times]:
    """Return the start and the stop of the step that each time ends."""
    offset, start = times[1], period_starts(wall_clock(*times), axis.step)
    stop = axis.step.advance(start, np.ones_like(start))
    if offset is None or not axis.clock.zone:  # A row's own offset need not be that of its period's start.
        return (start, None), (stop, None)
    return zones.from_wall_clock(start, offset, axis.clock.zone), zones.from_wall_clock(stop, offset, axis.clock.zone)


def _describe(join: Join, history: History | None) -> Joined:
    """Return what the steps of cleaning need to know about a joined table."""
    other, link = join.other, join.link
    return Joined(
        name=join.name,
        columns=other.wanted.values,
        keys=link.on + link.time,
        step=join.settings.step,
        is_sparse=join.settings.is_sparse,
        timed=bool(link.time),
        gives_time=link.gives_time,
        unmatched=join.unmatched,
        table=other.table,
        as_series=join.combinations.as_series,
        origins=other.origins,
        history=history,
    )


def _find_matches(
    joins: Sequence[Join],
    keys: Arrays,
    times: Times,
    spans: tuple[Times, Times] | None,
    axis: Axis,
    combined_by: Mapping[str, str],
    zeroed: Names,
) -> list[Match | None]:
    """Return the match in each joined table, or None for a table that needs a key which is not in ``keys``.

    Each table adds its further keys to ``keys``, so that later tables can be matched on them. ``spans`` says when the
    step of each time begins and ends, if any column is combined over it.
    """
    matches: list[Match | None] = []
    for join in joins:
        if join.link.gives_time:
            rows, is_ambiguous = join.rows_by_date(keys, times)
        elif set(join.link.on) <= set(keys):
            rows, is_ambiguous = join.rows(keys, times)
        else:
            matches.append(None)
            continue
        if is_ambiguous.any():
            raise join.ambiguity_error("a row of the table", rows[is_ambiguous.argmax()])
        match = Match(join.take(rows, keys), rows >= 0, rows)
        if spans and join.link.time and any(name in combined_by for name in join.other.wanted.values):
            match = _combined_over_the_step(join, keys, *spans, axis, combined_by, zeroed)
        matches.append(match)
    return matches


def _combined_over_the_step(
    join: Join, keys: Arrays, times: Times, stops: Times, axis: Axis, combined_by: Mapping[str, str], zeroed: Names
) -> Match:
    """Return, for each of ``times``, the aggregate of the joined rows in the step that starts at that time.

    Missing cells of the ``zeroed`` columns count as 0. A sum that lacks readings is missing, and so is any aggregate of
    a step in which the joined table begins, or in which the column ends.
    """
    if join.whole_days:  # A day or a week that runs on into the next step belongs to that one, whose values it shows.
        earlier = join.whole_days * DAY - DAY // 2  # Half a day allows for a change of the clocks.
        times, stops = (times[0] - earlier, times[1]), (stops[0] - earlier, stops[1])
    rows, counts, is_ambiguous = join.lookup.between(join.codes(keys, join.link.on), times, stops)
    if is_ambiguous.any():
        raise join.ambiguity_error("a row of the table", rows[is_ambiguous.argmax()])
    names = join.other.wanted.values
    has_rows = counts > 0
    values = np.full((len(counts), len(names)), np.nan)
    if not len(rows):
        return Match(values, has_rows)
    firsts = offsets(counts)[:-1][has_rows]
    for place, name in enumerate(names):
        cells = join.other.table.values[rows, place, None]
        if name in zeroed:
            cells = np.nan_to_num(cells)
        values[has_rows, place] = combined(cells, firsts, combined_by[name])[:, 0]
        if combined_by[name] == "sum" and name not in zeroed and join.settings.never_pauses and join.settings.step:
            # Without a zone, the day on which the clocks go forward cannot be told from one that lacks an hour.
            may_be_shorter = HOUR if join.other.table.offset is not None and not axis.clock.zone else 0
            due = (stops[0] - times[0] - may_be_shorter) // join.settings.step.size
            values[has_rows, place] = np.where(
                combined(cells, firsts, "count")[:, 0] < due[has_rows], np.nan, values[has_rows, place]
            )
    if join.ends:
        is_partial = join.ends.lie_within(rows, counts, times, stops, join.lookup.compares_instants(times))
        must_be_whole = np.array([name not in zeroed and combined_by[name] != "first" for name in names])
        values[is_partial & must_be_whole] = np.nan
    return Match(values, has_rows)
