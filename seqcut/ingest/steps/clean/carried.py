"""``--missing ffill`` for a joined list of changes, which may have rows at times that the input lacks."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, opens
from seqcut.ingest.steps.draft import Draft, Joined
from seqcut.table.rows import LongTable
from seqcut.time.step import DAY

_LONGEST_REACH = 36_500 * DAY


def with_changes_between_rows(table: LongTable, draft: Draft) -> LongTable:
    """Return the table in which each empty known cell has the latest joined value since the row before it.

    A price that changes on a closed Sunday would otherwise be lost. The first row of a series looks back for
    ``--max-fill`` steps.
    """
    info, options = draft.info, draft.options
    carried = [carried_columns(other, draft) for other in info.joined]
    if not (draft.joins and any(carried)):
        return table
    columns = [name for other, names in zip(info.joined, carried, strict=True) if names for name in other.columns]
    find = draft.joins.finder_of_latest(draft.axis, columns)
    reach = min(options.max_fill * draft.axis.step.nominal, _LONGEST_REACH)

    def of_block(block: slice) -> Array:
        values, times = table.values[block].copy(), table.times(block)
        is_first = opens(block, table.series)
        before, offset = table.times(np.where(is_first, numbers(block), numbers(block) - 1))
        since = np.where(is_first, before - reach, before + 1), offset
        for other, names, match in zip(info.joined, carried, find(table.series[block], since, times), strict=True):
            if match and names:
                places, latest = info.roles.places(names), match.values[:, [other.columns.index(n) for n in names]]
                values[:, places] = np.where(np.isnan(values[:, places]), latest, values[:, places])
        return values

    return replace(table, values=passes.computed(of_block, table.blocks()))


def carried_columns(other: Joined, draft: Draft) -> list[str]:
    """Return the known columns that are carried forward, of a table whose rows hold for a day or less."""
    roles = draft.info.roles
    if draft.options.missing != "ffill" or draft.settings.is_recipe_of_an_early_release:
        return []
    if not other.timed or other.history or (other.step and other.step.nominal > DAY) or draft.clock.kind != "dates":
        return []
    is_combined = not draft.combining.by_column.keys().isdisjoint(other.columns)
    return [] if is_combined else [name for name in other.columns if name in roles.known and name not in roles.zeroed]
