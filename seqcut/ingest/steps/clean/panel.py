"""``--panel``: every series gets a row at every time that any series has."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, Arrays, bisect, blocks
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, rows_of
from seqcut.engine.sorting import distinct
from seqcut.ingest.steps.draft import Draft, TableInfo
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, drop, use
from seqcut.messages.wording import counted, listing
from seqcut.table.rows import LongTable
from seqcut.table.series import Series

# Aligning is refused if the rows that it would add exceed both of these limits.
_MOST_ROWS_PER_READ_ROW = 20
_ALWAYS_ALLOWED_ROWS = 1_000_000


def series_share_their_times(draft: Draft) -> bool:
    """Return whether a window holds several series, whose rows then have to agree on each instant."""
    return draft.options.panel or draft.info.roles.grouped


def align_series(draft: Draft) -> Draft:
    """Under ``--panel``, give every series the same times."""
    if not draft.options.panel:
        return draft
    rows, info = _aligned(draft.rows, draft.info, draft.counts, draft.is_applied)
    joins = draft.joins
    if joins and draft.info.series.numbers is not None and len(info.series) > len(draft.info.series):
        joins = joins.among(draft.info.series.numbers, len(info.series))
    return replace(draft, rows=rows, info=info, joins=joins)


def _aligned(table: LongTable, info: TableInfo, counts: Counter[str], applying: bool) -> tuple[LongTable, TableInfo]:
    """Return the table in which all series have the same times, and its updated description.

    ``applying`` is true for new data for an existing dataset. Then a new series is refused, and a series of the dataset
    that the new data lacks gets empty rows.
    """
    if not info.series.ids:
        raise UsageError("--panel puts series side by side, and none are named", add(id="COL"), add(wide="columns"))
    unknown = (info.series.every_id or [])[info.series.known :]
    if applying and unknown:
        raise SeqcutError(f"the panel has no place for the series {listing(unknown)}", "leave their rows out")
    times = distinct({"time": table.time})["time"][:]
    ids = info.series.every_id or info.series.ids
    added = len(ids) * len(times) - len(table)
    if not added:
        return table, info
    if added > max(_MOST_ROWS_PER_READ_ROW * len(table), _ALWAYS_ALLOWED_ROWS):
        raise SeqcutError(
            f"the series share no time axis: {counted(len(ids), 'series')} have {len(times):,} different times "
            f"in {len(table):,} rows",
            use("bring them to one with", resample="STEP"),
            drop("panel"),
        )
    counts["absent_rows"] += added
    if info.series.numbers is None:
        series_numbers = np.arange(len(ids))
    else:
        series_numbers = info.series.numbers
    groups = np.arange(len(ids))
    series = Series(ids, groups, info.series.every_id, None, info.series.known)
    return _with_all_rows(table, times, series_numbers, len(ids)), replace(info, series=series)


def _with_all_rows(table: LongTable, times: Array, series_numbers: Array, count: int) -> LongTable:
    """Return a table of ``count`` series that each have a row at each of ``times``. The added rows are empty.

    ``series_numbers`` gives the number that each series of ``table`` has in the result.
    """
    edges = table.series_edges()[np.searchsorted(series_numbers, np.arange(count + 1))]
    # A new row takes its offset, its split and its place in the files from a row of another series at its time.
    stand_in = np.zeros(len(times), np.int64)
    for block in table.narrow_blocks():
        stand_in[np.searchsorted(times, table.time[block])] = numbers(block)

    def of_block(block: slice) -> Arrays:
        series, time_index = np.divmod(numbers(block), len(times))
        row = bisect(table.time, edges[series], edges[series + 1], times[time_index])
        present = (row < edges[series + 1]) & (table.time[np.minimum(row, len(table) - 1)] == times[time_index])
        rows = rows_of(table.columns(), np.where(present, row, stand_in[time_index]))
        rows["values"][~present] = np.nan
        return rows | {"series": series.astype(np.int32)}

    return LongTable(**passes.gathered(of_block, blocks(count * len(times), table.values.shape[1])))
