"""Putting the rows in the order of their series and times."""

from dataclasses import replace

import numpy as np

from seqcut.arrays import Array
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, with_previous
from seqcut.engine.sorting import sort
from seqcut.ingest.steps.clean import cells
from seqcut.ingest.steps.clean.unsortable import refuse_unsortable_rows
from seqcut.ingest.steps.draft import Draft
from seqcut.options.table import TableOptions
from seqcut.table.rows import LongTable
from seqcut.table.shuffling import are_to_be_shuffled, shuffled
from seqcut.time.step import COUNT, Step


def sort_rows(draft: Draft) -> Draft:
    """Sort the rows by series and time. Without a time column, the rows of each series are numbered instead."""
    return replace(draft, rows=_in_order(draft), in_file_order=draft.rows)


def _in_order(draft: Draft) -> LongTable:
    """Return the rows sorted, or shuffled if the options ask for that, and count the rows that were out of order."""
    options, counts = draft.options, draft.counts
    timed = bool(draft.info.roles.time)
    columns = draft.rows.columns()
    ordered = sort(columns, ["series", "time"] if timed else ["series"])
    table = LongTable(**ordered)
    if draft.info.schema.melt and options.start:  # Empty cells at a series' start take up time too.
        table = _with_counted_times(table, options)
        timed = True
    if draft.info.schema.melt:
        table = cells.without_empty_ends(table, draft.info, counts, keep_trailing=options.keeps_empty_ends)
    if are_to_be_shuffled(table, draft.info.roles, options):
        return shuffled(_with_counted_times(table, options), draft.info.roles, options.split_seed)
    if not timed:
        return _with_counted_times(table, options)

    def was_out_of_order(block: slice) -> Array:
        rows = with_previous(block)
        return (np.diff(table.origin[rows]) < 0) & (np.diff(table.series[rows]) == 0)

    if ordered is not columns and not draft.rows.has_versions:
        counts["out_of_order_rows"] += passes.count(was_out_of_order, table.narrow_blocks())
        if counts["out_of_order_rows"]:
            refuse_unsortable_rows(draft)
    return table


def _with_counted_times(table: LongTable, options: TableOptions) -> LongTable:
    """Return the table in which each series counts its rows from 0, or in steps of ``--freq`` from ``--start``."""
    edges = table.series_edges()
    step = Step("count", COUNT)
    first = 0
    if options.start:
        step = Step.parse(options.freq or "", "--freq")
        first = int(np.datetime64(options.start, "us").astype(np.int64))

    def times(block: slice) -> Array:
        count = numbers(block) - edges[table.series[block]]
        return step.advance(np.full(len(count), first), count)

    return replace(table, time=passes.computed(times, table.narrow_blocks()))
