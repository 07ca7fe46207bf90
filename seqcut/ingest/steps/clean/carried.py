"""``--missing ffill`` for a joined list of changes, which may have rows at times that the input lacks."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.steps.draft import Draft, FindLatest, Joined
from seqcut.table.rows import LongTable
from seqcut.time.step import DAY

_LONGEST_REACH = 36_500 * DAY


def with_changes_between_rows(table: LongTable, draft: Draft) -> LongTable:
    """Return the table in which each empty known cell has the latest joined value since the row before it.

    A price that changes on a closed Sunday would otherwise be lost. The first row of a series looks back for
    ``--max-fill`` steps. If a joined row holds for longer than a day, none is lost later, so only the first rows look.
    """
    for number, other in enumerate(draft.info.joined):
        if draft.joins and (names := carried_columns(other, draft)):
            table = _with_latest_values(table, draft, other, names, draft.joins.finder_of_latest(draft.axis, number))
    return table


def _with_latest_values(table: LongTable, draft: Draft, other: Joined, names: list[str], find: FindLatest) -> LongTable:
    """Do the work of ``with_changes_between_rows`` for the columns ``names`` of one joined table."""
    places, joined_places = draft.info.roles.places(names), [other.columns.index(name) for name in names]
    reach = min(draft.options.max_fill * draft.axis.step.nominal, _LONGEST_REACH)
    lasts_longer = bool(other.step and other.step.nominal > DAY)

    def of_block(block: slice) -> Array:
        values = table.values[block].copy()
        is_empty = np.isnan(values[:, places]).any(axis=1)
        empty = np.flatnonzero(is_empty & opens(block, table.series) if lasts_longer else is_empty)
        if not len(empty):
            return values
        rows, is_first = block.start + empty, opens(block, table.series)[empty]
        before, offset = table.times(np.where(is_first, rows, rows - 1))
        since = np.where(is_first, before - reach, before + 1), offset
        if (latest := find(table.series[block][empty], since, table.times(rows))) is not None:
            cells = empty[:, None], places
            values[cells] = np.where(np.isnan(values[cells]), latest[:, joined_places], values[cells])
        return values

    return replace(table, values=passes.computed(of_block, table.blocks()))


def carried_columns(other: Joined, draft: Draft) -> list[str]:
    """Return the known columns of a joined table that are carried forward."""
    roles = draft.info.roles
    if draft.options.missing != "ffill" or draft.settings.is_of_an_early_release:
        return []
    if not other.timed or other.history or draft.clock.kind != "dates":
        return []
    is_combined = not draft.combining.by_column.keys().isdisjoint(other.columns)
    return [] if is_combined else [name for name in other.columns if name in roles.known and name not in roles.zeroed]
