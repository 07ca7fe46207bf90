"""``--as-of``: collapsing a draft's versions into rows, and finding the versions of each cell after cleaning."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, changes, offsets, ramps
from seqcut.engine import passes
from seqcut.engine.spill import collect
from seqcut.ingest.steps.draft import Draft, Find, Joined
from seqcut.ingest.steps.versions.history import checked_history
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.table.rows import LongTable
from seqcut.table.versions import NEVER, Versions


class _VersionSource(NamedTuple):
    """The versions of one column, and where each row of the cleaned table is found among them."""

    versions: Versions
    cells: Array  # (rows,): the number of each row's cell in ``versions``, or -1 if it has none


def collapse_versions(draft: Draft) -> Draft:
    """Leave one row for each series and time, and keep the versions in ``Draft.history``.

    Each cell takes its latest value, except that a static column takes its first.
    """
    if not draft.rows.has_versions:
        return draft
    roles = draft.info.roles
    # A joined value is the same on all versions of a row.
    history = checked_history(draft.rows, draft.info.origins, roles.values, draft.options.duplicates)
    static = {place: history.columns[place] for place in roles.places(roles.static)}
    latest = history.latest

    def with_first_static(block: slice) -> Array:
        values, cells = latest.values[block].copy(), np.arange(block.start, block.stop)
        for place, versions in static.items():
            just_after_first = np.minimum(versions.first_known(cells), NEVER - 1) + 1
            values[:, place] = versions.known_at(cells, just_after_first)
        return values

    if not draft.options.pivot:  # Under --pivot each column comes on a row of its own, which is not a repeat.
        reason = "identical_rows" if draft.options.duplicates == "error" else "duplicate_rows"
        draft.counts[reason] += history.repeats
    rows = replace(latest, values=passes.computed(with_first_static, latest.blocks())) if static else latest
    return replace(draft, rows=rows, history=history)


def first_issue(draft: Draft) -> int | None:
    """Return the latest of the tables' first times of issue, or None if no table counts.

    A table counts only if it has rows that are older than its first time of issue.
    """
    if draft.options.future and not draft.at:  # A forecast from the end of the data may use every version.
        return None
    histories = filter(None, [draft.history, *(other.history for other in draft.info.joined)])
    return max((each.first_issue for each in histories if each.first_issue is not None), default=None)


def versions_of_cells(draft: Draft) -> dict[str, Versions]:
    """Return the versions of each column that has any, with one cell for each row of the cleaned table."""
    table, info, history = draft.rows, draft.info, draft.history
    roles = info.roles
    sources: dict[str, _VersionSource] = {}
    if history:
        edges = np.pad(history.latest.series_edges(), (0, len(info.series)), "edge")
        cells = passes.computed(partial(_rows_in_history, history.latest, edges, table), table.narrow_blocks())
        sources |= {
            name: _VersionSource(history.columns[roles.values.index(name)], cells)
            for name in info.from_input(roles.values)
        }
    for number, other in enumerate(info.joined):
        if other.history and draft.joins:
            find = draft.joins.finder(table, draft.axis, draft.combining)
            cells = passes.computed(partial(_matched_rows, find, number, other, table), table.blocks())
            sources |= {
                name: _VersionSource(versions, cells)
                for name, versions in zip(other.columns, other.history.columns, strict=True)
            }
    return {
        name: _versions_by_row(sources[name]) for name in roles.values if name in sources and name not in roles.static
    }


def _rows_in_history(latest: LongTable, edges: Array, table: LongTable, block: slice) -> Array:
    """Return, for each row of a block of ``table``, the row of ``latest`` with the same series and time, or -1.

    ``edges`` holds the first row of each series in ``latest``, and then its number of rows.
    """
    series, time = table.series[block], table.time[block]
    rows = bisect(latest.time, edges[series], edges[series + 1], time)
    return np.where((rows < edges[series + 1]) & (latest.time.take(rows, mode="clip") == time), rows, -1)


def _matched_rows(find: Find, number: int, other: Joined, table: LongTable, block: slice) -> Array:
    """Return, for each row of a block of ``table``, the matching row of the joined table ``other``, or -1.

    ``number`` is the place of ``other`` among the joined tables.
    """
    match = find(table.series[block], table.times(block))[number]
    if match is None:
        message = (
            f"{other.name} has versions, so it has to be matched on the time and on columns that are constant in "
            "a series"
        )
        raise SeqcutError(message, use("name those with", "id", "static"))
    if match.rows is None:
        message = f"{other.name} has versions, which cannot be combined into a longer step"
        raise SeqcutError(message, "give it the step of the input")
    return match.rows


def _versions_by_row(source: _VersionSource) -> Versions:
    """Return the source's versions rearranged so that cell ``i`` belongs to row ``i`` of the cleaned table."""
    (edges, times, values), cells = source

    def of_block(block: slice) -> Arrays:
        counts = np.where(cells[block] < 0, 0, edges[cells[block] + 1] - edges[cells[block]])
        picks = np.repeat(edges[cells[block]], counts) + ramps(counts)
        return {"counts": counts, "times": times[picks], "values": values[picks]}

    arrays = collect(passes.each(of_block, blocks(len(cells), 8)))
    return Versions(offsets(arrays["counts"]), arrays["times"], arrays["values"])


def in_order_of_issue(rows: LongTable) -> LongTable:
    """Return some sorted rows with the versions of each in the order of their issue, if there are versions."""
    if rows.as_of is None:
        return rows
    return rows[np.lexsort([rows.as_of, np.cumsum(changes(rows.series, rows.time))])]
