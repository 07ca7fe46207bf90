"""The joined values of any series at any moment, for rows whose time was settled only after they had been read."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from seqcut.arrays import Array, Arrays, blocks, changes, offsets
from seqcut.engine import passes
from seqcut.ingest.parsing.schema import TypedTable
from seqcut.ingest.steps.clean.repeats import combined
from seqcut.ingest.steps.draft import Find, Joined, Match
from seqcut.ingest.steps.join.lookup import Times
from seqcut.ingest.steps.join.rows import Join
from seqcut.ingest.steps.versions.history import History
from seqcut.options.table import Names
from seqcut.table.roles import Roles
from seqcut.time import zones
from seqcut.time.axis import Axis


class Rejoiner:
    """Looks rows up in the joined tables by their time, and by those keys that hold for all of a series."""

    def __init__(
        self,
        joins: Sequence[Join],
        histories: list[History | None],
        data: TypedTable,
        series: Array,
        count: int,
        roles: Roles,
    ) -> None:
        """``series`` holds the number, below ``count``, of each row of ``data``."""
        self._joins, self._roles = joins, roles
        self.tables = list(map(_described, joins, histories))
        self._rows: tuple[Array | None, Array] | None = data.table.keys, series
        self._names, self._count = list(data.key_words), count

    @cached_property
    def _constant_keys(self) -> Arrays:
        """The code in each series of every key that changes in none."""
        assert self._rows
        (keys, series), self._rows = self._rows, None
        if keys is None:
            return {}

        def where_they_change(block: slice) -> tuple[Array, Array]:
            rows = changes(series[block], *keys[block].T)
            return series[block][rows], keys[block][rows]

        low, high = (
            np.full((self._count, keys.shape[1]), np.iinfo(np.int32).max),
            np.full((self._count, keys.shape[1]), -1),
        )
        for own, codes in passes.each(where_they_change, blocks(len(series), keys.shape[1])):
            np.minimum.at(low, own, codes)
            np.maximum.at(high, own, codes)
        return {name: low[:, n] for n, name in enumerate(self._names) if (low[:, n] >= high[:, n]).all()}

    def finder(self, axis: Axis, hows: Mapping[str, str], beyond: bool = False) -> Find:
        """Return a function from series and times to what each joined table that can be reached gives for them.

        The columns in ``hows`` are combined over all the rows of one step. A key that has been constant so far may
        change ``beyond`` the data, so there only ids and static columns lead to a table.
        """
        lasting = self._roles.ids + self._roles.static
        keys = {name: codes for name, codes in self._constant_keys.items() if name in lasting or not beyond}
        joins, zeroed = self._joins, self._roles.zeroed
        return lambda series, times: _found(joins, {n: c[series] for n, c in keys.items()}, times, axis, hows, zeroed)


def _described(join: Join, history: History | None) -> Joined:
    other, link = join.other, join.link
    return Joined(
        name=join.name,
        columns=other.wanted.values,
        keys=link.on + link.time,
        step=join.settings.step,
        timed=bool(link.time),
        gives_time=link.gives_time,
        unmatched=join.unmatched,
        table=other.table,
        origins=other.origins,
        history=history,
    )


def _found(
    joins: Sequence[Join], keys: Arrays, times: Times, axis: Axis, hows: Mapping[str, str], zeroed: Names
) -> list[Match | None]:
    found: list[Match | None] = []
    for join in joins:
        if join.link.gives_time:
            rows, twice = join.rows_by_date(keys, times)
        elif set(join.link.on) <= set(keys):
            rows, twice = join.rows(keys, times)
        else:
            found.append(None)
            continue
        if twice.any():
            raise join.two_matches("a row of the table", rows[twice.argmax()])
        match = Match(join.take(rows, keys), rows >= 0, rows)
        if join.link.time and any(name in hows for name in join.other.wanted.values):
            match = _combined_over_the_step(join, keys, times, axis, hows, zeroed)
        found.append(match)
    return found


def _combined_over_the_step(
    join: Join, keys: Arrays, times: Times, axis: Axis, hows: Mapping[str, str], zeroed: Names
) -> Match:
    stops = zones.later(*times, axis, np.ones(len(times[0]), np.int64))
    rows, counts, twice = join.lookup.between(join.codes(keys, join.link.on), times, stops)
    if twice.any():
        raise join.two_matches("a row of the table", rows[twice.argmax()])
    names, firsts = join.other.wanted.values, offsets(counts)[:-1][counts > 0]
    values = np.full((len(counts), len(names)), np.nan)
    for place, name in enumerate(names) if len(rows) else ():
        cells = join.other.table.values[rows, place, None]
        values[counts > 0, place] = combined(np.nan_to_num(cells) if name in zeroed else cells, firsts, hows[name])[
            :, 0
        ]
    return Match(values, counts > 0)
