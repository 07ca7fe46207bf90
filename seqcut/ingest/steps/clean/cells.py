"""Cells and columns that hold no reading: idle columns, the empty ends of wide series, and missing cells."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, changes, count_by_column
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.ingest.guess.idle import has_default_features
from seqcut.ingest.steps.clean.moment import rows_at
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.hints import use
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing
from seqcut.options import phrases
from seqcut.options.table import Names
from seqcut.table.rows import LongTable

_IDLE_REASONS = {"constant": "the same in every row", "index": "counters, or parts of the time"}


def leave_out_idle_columns(draft: Draft) -> Draft:
    """Leave out the default features and targets that are constants or counters.

    A column stays if an option names it, and all stay if no feature would be left.
    """
    draft = replace(draft, in_file_order=None)  # Only the guess of the idle columns needed the unsorted rows.
    info, options = draft.info, draft.options
    roles, verdicts = info.roles, draft.settings.idle
    named = [*options.target, *roles.logged, *roles.zeroed, *dict(roles.delayed), *roles.weight]
    named += [phrases.aggregate(text)[0] for text in options.agg]
    kept = {column.name for column in map(info.schema.find, named) if column}
    kept.update(roles.coded)
    idle = {name: verdicts[name] for name in info.from_input(roles.features) if verdicts.get(name) and name not in kept}
    if not idle or len(idle) == len(roles.features) or not has_default_features(draft):
        return draft
    return _without_features(draft, idle)


def _without_features(draft: Draft, reasons: dict[str, str]) -> Draft:
    """Return the draft without the features in ``reasons``, and report why each is left out."""
    for reason, words in _IDLE_REASONS.items():
        if names := [name for name in reasons if reasons[name] == reason]:
            notice(f"left out as {words}: {listing(names)}", use("", "features").then("can name them"))
    rows, roles = draft.rows, draft.info.roles
    features = tuple(name for name in roles.features if name not in reasons)
    targets = tuple(name for name in roles.targets if name not in reasons)
    fewer = replace(roles, features=features, targets=targets)
    places = roles.places(fewer.values)
    values = passes.computed(lambda block: rows.values[block].take(places, axis=1), rows.blocks())
    info = replace(draft.info, roles=fewer, left_out=draft.info.left_out | reasons)
    return replace(draft, rows=replace(rows, values=values), info=info)


def leave_out_unknown_labels(draft: Draft) -> Draft:
    """Leave out the label columns of new data that has no label yet. A panel keeps them.

    Under ``--last`` and ``--at``, they are left out as soon as one series has no label at its last reading.
    """
    rows, roles = draft.rows, draft.info.roles
    if not draft.is_applied or not roles.labels or draft.options.panel:
        return draft
    places = roles.places(roles.labels)
    last = last_observed(rows, roles.places(draft.info.readings) if draft.options.future else places)
    has_none = np.isnan(rows.values[last][:, places]).all(axis=1)
    if draft.at:  # A series that has not begun gets no window.
        has_none &= rows.time[rows.series_edges()[:-1]] < draft.at[0]
    if not (has_none.any() if draft.options.future else has_none.all()):
        return draft
    where = "at the end of" if draft.options.future else "in"
    notice(f"left out {listing(roles.labels)}, which is empty {where} {counted(int(has_none.sum()), 'series')}")
    values = passes.computed(lambda block: rows.values[block][:, : len(roles.inputs)], rows.blocks())
    return replace(draft, rows=replace(rows, values=values), info=replace(draft.info, roles=roles.without_labels()))


def without_empty_ends(table: LongTable, info: TableInfo, counts: Counter[str], keep_trailing: bool) -> LongTable:
    """Return a table that was read from wide form without the empty rows at the start and the end of each series.

    With ``keep_trailing``, the empty rows at the end stay. The rows that are removed are recorded in ``counts``.
    """
    (name,) = info.schema.features
    edges = table.series_edges()
    if name not in info.roles.values:
        return table
    place = info.roles.values.index(name)
    if not np.isnan(table.values[np.concatenate([edges[:-1], edges[1:] - 1]), place]).any():
        return table

    def ends(block: slice) -> tuple[Array, Array, Array]:
        """Return the series that have a value in the block, and the first and the last such row of each."""
        rows = np.flatnonzero(~np.isnan(table.values[block, place]))
        series = table.series[block][rows]
        new = changes(series)
        return series[new], block.start + rows[new], block.start + rows[np.roll(new, -1)]

    first = np.full(len(edges) - 1, len(table))
    last = np.full(len(edges) - 1, -1)
    for series, low, high in passes.each(ends, table.blocks()):
        first[series] = np.minimum(first[series], low)
        last[series] = high
    # A series with no value at all keeps one row, and is then reported as too short.
    first = np.where(last < 0, edges[:-1], first)
    last = edges[1:] - 1 if keep_trailing else np.maximum(last, edges[:-1])

    def inner(block: slice) -> Array:
        rows, series = numbers(block), table.series[block]
        return (rows >= first[series]) & (rows <= last[series])

    kept = table.where(inner)
    counts["empty_cells"] += len(table) - len(kept)
    counts["melted_rows"] -= len(table) - len(kept)
    return kept


def last_row(draft: Draft) -> int:
    """Return a row at the table's latest time, or at the moment of ``--at`` if that is given.

    A table may end with rows that hold only the known values of the times to forecast. Such rows do not count.
    """
    table, roles = draft.rows, draft.info.roles
    if draft.at:
        return int(rows_at(table, draft.at[0])[0])
    places = roles.places(draft.info.readings)
    known_ahead = draft.options.may_list_coming_rows or bool(roles.known)

    def latest(block: slice) -> tuple[int, int]:
        observed = ~np.isnan(table.values[block][:, places]).all(axis=1) if known_ahead else True
        time = np.where(observed, table.time[block], np.iinfo(np.int64).min)
        return int(time.max()), block.start + int(time.argmax())

    return passes.total(latest, table.blocks(), max)[1]


def fill_zeros(draft: Draft) -> Draft:
    """Put 0 in the missing cells of the columns of ``--zero-fill``, up to the table's latest time."""
    if not (names := draft.info.roles.zeroed):
        return draft
    end = draft.at[0] - 1 if draft.at else draft.rows.time[last_row(draft)]  # The row at --at is yet to come.
    return replace(draft, rows=with_zeros(draft.rows, draft.info, names, draft.counts, end))


def with_zeros(table: LongTable, info: TableInfo, names: Names, counts: Counter[str], end: int) -> LongTable:
    """Return the table with 0 in the missing cells of the columns ``names``, up to the time ``end``."""
    places = info.roles.places(names)

    def empty(block: slice) -> Array:
        return np.isnan(table.values[block][:, places]) & (table.time[block] <= end)[:, None]

    def filled(block: slice) -> Array:
        values = table.values[block].copy()
        values[:, places] = np.where(empty(block), 0, values[:, places])
        return values

    counts["zero_cells"] += passes.count(empty, table.blocks())
    return replace(table, values=passes.computed(filled, table.blocks()))


def missing_cells(table: LongTable, info: TableInfo) -> dict[str, int]:
    """Return the number of missing cells in each column that has any."""

    def counted(block: slice) -> Array:
        if np.isnan(table.values[block].min()):
            return count_by_column(table.absent(block))
        return np.zeros(len(info.roles.values), np.int64)

    counts = passes.total(counted, table.blocks()).tolist()
    return {name: count for name, count in zip(info.roles.values, counts, strict=True) if count}


def last_observed(table: LongTable, places: list[int]) -> Array:
    """Return each series' last row with a value in any of the columns at ``places``, or its first row if none has."""
    last = table.series_edges()[:-1]
    for block in table.blocks():
        rows = block.start + np.flatnonzero(~np.isnan(table.values[block][:, places]).all(axis=1))
        np.maximum.at(last, table.series[rows], rows)
    return last


def first_rows_with_a_reading(table: LongTable, info: TableInfo) -> Array:
    """Return each series' first row that has a reading, or its last row if none has."""
    places, edges = info.roles.places(info.readings), table.series_edges()
    if not np.isnan(table.values[edges[:-1]][:, places]).all(axis=1).any():
        return edges[:-1]

    def of_block(block: slice) -> tuple[Array, Array]:
        rows = np.flatnonzero(~np.isnan(table.values[block][:, places]).all(axis=1))
        rows = rows[changes(table.series[block][rows])]
        return table.series[block][rows], block.start + rows

    first = edges[1:] - 1
    for series, rows in passes.each(of_block, table.blocks()):
        first[series] = np.minimum(first[series], rows)
    return first
