"""``--missing ffill`` for a joined list of changes, which may have rows at times that the input lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.steps.clean.repeats import without_an_aggregate
from seqcut.ingest.steps.draft import Draft, FindLatest, Joined
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.time.step import DAY

_LONGEST_REACH = 36_500 * DAY
_TOTALS = "sum", "count"


def with_changes_between_rows(table: LongTable, draft: Draft, columns: Names) -> LongTable:
    """Return the table in which each empty cell of some ``columns`` has the latest joined value since the row before.

    A price that changes on a closed Sunday would otherwise be lost. The first row of a series looks back for
    ``--max-fill`` steps. If a joined row holds for longer than a day, none is lost later, so only the first rows look.
    """
    for number, other in enumerate(draft.info.joined):
        if draft.joins and (names := [name for name in carried_columns(other, draft) if name in columns]):
            table = _with_latest_values(table, draft, other, names, draft.joins.finder_of_latest(draft.axis, number))
    return table


def _with_latest_values(table: LongTable, draft: Draft, other: Joined, names: list[str], find: FindLatest) -> LongTable:
    """Do the work of ``with_changes_between_rows`` for the columns ``names`` of one joined table."""
    places, joined_places = draft.info.roles.places(names), [other.columns.index(name) for name in names]
    reach = min(draft.options.max_fill * draft.axis.step.nominal, _LONGEST_REACH)
    is_combined = names[0] in draft.combining.by_column
    only_first_rows = not is_combined and bool(other.step and other.step.nominal > DAY)
    # The row before may hold a mean of several changes, so its own step is searched too.
    overlap = draft.axis.step.nominal if is_combined else 0

    def of_block(block: slice) -> Array:
        values = table.values[block].copy()
        is_empty = np.isnan(values[:, places]).any(axis=1)
        empty = np.flatnonzero(is_empty & opens(block, table.series) if only_first_rows else is_empty)
        if not len(empty):
            return values
        rows, is_first = block.start + empty, opens(block, table.series)[empty]
        before, offset = table.times(np.where(is_first, rows, rows - 1))
        since = np.where(is_first, before - reach, before + 1 - overlap), offset
        if (latest := find(table.series[block][empty], since, table.times(rows))) is not None:
            cells = empty[:, None], places
            values[cells] = np.where(np.isnan(values[cells]), latest[:, joined_places], values[cells])
        return values

    return replace(table, values=passes.computed(of_block, table.blocks()))


def carried_columns(other: Joined, draft: Draft) -> list[str]:
    """Return the columns of a joined table that are carried forward: the known ones, and the features of a list."""
    roles = draft.info.roles
    if draft.options.missing != "ffill" or draft.settings.is_of_an_early_release:
        return []
    if not other.timed or other.history or draft.clock.kind != "dates":
        return []
    combined_by = draft.combining.by_column
    carried = roles.known + (roles.features if _lists_changes_of_features(other, draft) else ())
    names = [name for name in other.columns if name in carried and name not in roles.zeroed]
    # Where the rows of a step are combined, only a list of changes says what holds in a step that has none.
    return [name for name in names if name not in combined_by or (other.is_sparse and combined_by[name] not in _TOTALS)]


def _lists_changes_of_features(other: Joined, draft: Draft) -> bool:
    """Return whether a table lists changes, and its features are neither combined nor taken from earlier periods."""
    is_coarser = other.step and other.step.nominal > draft.axis.step.nominal
    return other.is_sparse and not is_coarser and draft.combining.by_column.keys().isdisjoint(other.columns)


def refuse_mean_of_changes(draft: Draft, columns: Sequence[str]) -> None:
    """Refuse to average those of some ``columns`` by default that a table lists only when they change."""
    unasked = set() if draft.follows_a_dataset else set(without_an_aggregate(columns, draft.options.agg))
    numbers = [name for name in draft.info.roles.known if name not in draft.info.roles.coded]
    for other in draft.info.joined:
        names = [name for name in carried_columns(other, draft) if name in unasked & set(numbers)]
        if names and other.is_sparse:
            raise SeqcutError(
                f"{other.name} lists {quote(names[0])} only now and then, so a mean of its rows would not count "
                "how long each value holds",
                add(agg=f"{names[0]}=last").then("for the value at the end of each step"),
            )
