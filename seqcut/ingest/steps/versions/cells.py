"""``--as-of``: the versions of the cells of the cleaned table, from the input and from joined tables."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, offsets, ramps
from seqcut.engine import passes
from seqcut.engine.spill import collect
from seqcut.ingest.steps.draft import Draft, Find, Joined
from seqcut.ingest.steps.versions.history import checked_history
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.table.rows import LongTable
from seqcut.table.versions import NEVER, Versions


class _Mapped(NamedTuple):
    """The versions of one column, and for each row of the cleaned table the cell that it has there, or -1."""

    versions: Versions
    cells: Array


def collapse_versions(draft: Draft) -> Draft:
    """Leave one row for each series and time, and keep its history. A static column keeps its first value."""
    if not draft.has_versions:
        return draft
    roles = draft.info.roles
    # A joined value is the same on all versions of a row.
    history = checked_history(draft.rows, draft.info.origins, roles.values, draft.options.duplicates)
    static = {place: history.columns[place] for place in roles.places(roles.static)}
    latest = history.latest

    def with_first_static(block: slice) -> Array:
        values, cells = latest.values[block].copy(), np.arange(block.start, block.stop)
        for place, versions in static.items():
            values[:, place] = versions.known_at(cells, np.minimum(versions.first_known(cells), NEVER - 1) + 1)
        return values

    if not draft.options.pivot:  # There each word has a row of its own.
        draft.counts["identical_rows" if draft.options.duplicates == "error" else "duplicate_rows"] += history.repeats
    rows = replace(latest, values=passes.computed(with_first_static, latest.blocks())) if static else latest
    return replace(draft, rows=rows, history=history)


def first_issue(draft: Draft) -> int | None:
    """Return the time by which every table that has rows older than its first issue had been issued."""
    if draft.options.future and not draft.at:  # A forecast from the end of the newest data knows all that it holds.
        return None
    histories = filter(None, [draft.history, *(other.history for other in draft.info.joined)])
    return max((each.first_issue for each in histories if each.first_issue is not None), default=None)


def versions_of_cells(draft: Draft) -> dict[str, Versions]:
    """Return the versions of each column that has any, by the rows of the cleaned table."""
    table, info, own = draft.rows, draft.info, draft.history
    roles, sources = info.roles, dict[str, _Mapped]()
    if own:
        edges = np.pad(own.latest.series_edges(), (0, len(info.series)), "edge")
        cells = passes.computed(partial(_rows_in, own.latest, edges, table), table.narrow_blocks())
        sources |= {name: _Mapped(own.columns[roles.values.index(name)], cells) for name in info.own(roles.values)}
    for number, other in enumerate(info.joined):
        if other.history and draft.joins:
            find = draft.joins.finder(draft.axis, draft.combined_by)
            cells = passes.computed(partial(_matched_rows, find, number, other, table), table.blocks())
            sources |= {
                name: _Mapped(versions, cells)
                for name, versions in zip(other.columns, other.history.columns, strict=True)
            }
    return {name: _by_row(sources[name]) for name in roles.values if name in sources and name not in roles.static}


def _rows_in(latest: LongTable, edges: Array, table: LongTable, block: slice) -> Array:
    series, time = table.series[block], table.time[block]
    rows = bisect(latest.time, edges[series], edges[series + 1], time)
    return np.where((rows < edges[series + 1]) & (latest.time.take(rows, mode="clip") == time), rows, -1)


def _matched_rows(find: Find, number: int, other: Joined, table: LongTable, block: slice) -> Array:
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


def _by_row(source: _Mapped) -> Versions:
    (edges, times, values), cells = source

    def of_block(block: slice) -> Arrays:
        counts = np.where(cells[block] < 0, 0, edges[cells[block] + 1] - edges[cells[block]])
        picks = np.repeat(edges[cells[block]], counts) + ramps(counts)
        return {"counts": counts, "times": times[picks], "values": values[picks]}

    found = collect(passes.each(of_block, blocks(len(cells), 8)))
    return Versions(offsets(found["counts"]), found["times"], found["values"])
