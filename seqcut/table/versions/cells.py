"""``--as-of``: the versions of the cells of the cleaned table, from the input and from joined tables."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks, offsets, ramps
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable
from seqcut.engine.spill import collect
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.options.table import TableOptions
from seqcut.table.reshape.value import Find, Joined, TableInfo, told_history
from seqcut.table.versions.history import History
from seqcut.table.versions.lookup import NEVER, Versions


class _Mapped(NamedTuple):
    """The versions of one column, and for each row of the cleaned table the cell that it has there, or -1."""

    versions: Versions
    cells: Array


def collapsed(table: LongTable, info: TableInfo, options: TableOptions) -> tuple[LongTable, History]:
    """Return the input with one row for each series and time, and its history.

    A static column keeps its first value.
    """
    roles = info.roles
    # A joined value is the same on all versions of a row.
    history = told_history(table, info.origins, roles.values, options.duplicates)
    static = {place: history.columns[place] for place in roles.places(roles.static)}
    latest = history.latest

    def with_first_static(block: slice) -> Array:
        values, cells = latest.values[block].copy(), np.arange(block.start, block.stop)
        for place, versions in static.items():
            values[:, place] = versions.known_at(cells, np.minimum(versions.first_known(cells), NEVER - 1) + 1)
        return values

    return replace(latest, values=passes.computed(with_first_static, latest.blocks())) if static else latest, history


def first_issue(info: TableInfo, own: History | None) -> int | None:
    """Return the time by which every table that has rows older than its first issue had been issued."""
    histories = filter(None, [own, *(other.history for other in info.joined)])
    return max((each.first_issue for each in histories if each.first_issue is not None), default=None)


def of_table(table: LongTable, info: TableInfo, own: History | None, find: Find | None) -> dict[str, Versions]:
    """Return the versions of each column that has any, by the rows of the cleaned table."""
    roles, sources = info.roles, dict[str, _Mapped]()
    if own:
        edges = np.pad(own.latest.series_edges(), (0, len(info.series)), "edge")
        cells = passes.computed(partial(_rows_in, own.latest, edges, table), table.narrow_blocks())
        sources |= {name: _Mapped(own.columns[roles.values.index(name)], cells) for name in info.own(roles.values)}
    for number, other in enumerate(info.joined):
        if other.history and find:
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
