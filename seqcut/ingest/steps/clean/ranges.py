"""Recording the range of each column, refusing sentinels such as -9999, and warning of other wild values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, changes, long_blocks
from seqcut.engine import passes
from seqcut.ingest.guess.wild_values import WildValue, find_wild_values
from seqcut.ingest.parsing.numbers import missing_numbers
from seqcut.ingest.steps.draft import Draft, Joined
from seqcut.messages.errors import SentinelError
from seqcut.messages.hints import add
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, number_as_written, quote
from seqcut.options.table import Reading
from seqcut.table.rows import LongTable, is_dated_by_period_ends
from seqcut.time.period_ends import period_starts


def check_ranges(draft: Draft) -> Draft:
    """Save the range of each numeric column in the settings, and report the first wild value of each column."""
    ranges, wild = _ranges_and_wild_values(draft.rows, draft.info.roles.values, draft, draft.settings.ranges)
    draft = replace(draft, trained_ranges=draft.settings.ranges).with_settings(ranges=ranges)
    for each in wild:
        _report(each, draft)
    return draft


def check_combined_rows(draft: Draft) -> Draft:
    """Do as ``check_ranges`` does for the rows of finer joined tables, in whose mean a sentinel would hide."""
    for other in draft.info.joined:
        if set(other.columns).isdisjoint(draft.combining.by_column) or not len(
            rows := _rows_that_are_used(other, draft)
        ):
            continue
        with passes.in_this_thread():
            ranges, wild = _ranges_and_wild_values(rows, other.columns, draft, draft.trained_ranges)
        reported = draft.settings.ranges
        for each in wild:
            name = other.columns[each.column]
            if each.is_sentinel or each.value not in reported.get(name, ()):
                _report(each._replace(column=draft.info.roles.values.index(name), series=None), draft)
        draft = draft.with_settings(ranges=reported | ranges)
    return draft


def _rows_that_are_used(other: Joined, draft: Draft) -> LongTable:
    """Return a finer table's rows within the time of the input, with each combination of its keys as a series.

    Only a known column is read in the rows to forecast.
    """
    table, step, rows = draft.rows, draft.axis.step, other.as_series()
    edges = table.series_edges()
    ends = np.append(table.wall(edges[:-1]), table.wall(edges[1:] - 1))
    if is_dated_by_period_ends(table, step):
        ends = period_starts(ends, step)
    wall, stop = rows.wall(slice(None)), step.advance(ends.max(keepdims=True), np.ones(1, np.int64))
    rows = rows[np.flatnonzero((wall >= ends.min()) & (wall < stop))]
    if table.future is None or not (coming := np.flatnonzero(table.future[:])).size:
        return rows
    is_unread = ~np.isin(other.columns, draft.info.roles.known)
    is_coming = rows.wall(slice(None)) >= table.wall(coming[changes(table.series[coming])]).max()
    return replace(rows, values=np.where(is_coming[:, None] & is_unread, np.nan, rows.values))


def refuse_sentinels_to_come(draft: Draft) -> Draft:
    """Refuse a sentinel among the known values that joined tables have given the rows to forecast."""
    roles = draft.info.roles
    joined = [name for other in draft.info.joined for name in other.columns if name in roles.known]
    if draft.rows.future is None or not joined:
        return draft
    coming = draft.rows.values[np.flatnonzero(draft.rows.future[:])]
    only_joined = [name if name in joined else "" for name in roles.values]
    for each in _ranges_and_wild_values(draft.rows, only_joined, draft, draft.settings.ranges)[1]:
        past = draft.settings.ranges.get(roles.values[each.column], ())
        # Bins and filled zeros may make a value look wild that passed when it was read.
        is_new = each.value in coming[:, each.column] and not (past and past[0] <= each.value <= past[1])
        if each.is_sentinel and is_new:
            _report(each, draft)
    return draft


def _ranges_and_wild_values(
    table: LongTable, columns: Sequence[str], draft: Draft, saved: Mapping[str, list[float]]
) -> tuple[dict[str, list[float]], list[WildValue]]:
    """Return the range of each numeric column, and its first wild value that no flag accepts.

    ``columns`` names the table's values, and a column without a name is passed over. Values within the ``saved`` range
    of their column count as usual.
    """
    names = {place: name for place, name in enumerate(columns) if name and name not in draft.info.roles.coded}
    trained = {place: (saved[name][0], saved[name][1]) for place, name in names.items() if name in saved}

    def read(block: slice) -> tuple[Array, Array]:
        return table.values[block], table.series[block]

    slices, has_several_series = long_blocks(len(table), len(columns)), table.series[:1] != table.series[-1:]
    ranges, wild = find_wild_values(read, slices, list(names), bool(has_several_series[0]), trained)
    real = missing_numbers(Reading(na=draft.options.not_na))
    first_of_column: dict[int, WildValue] = {}
    for each in wild:
        if each.value not in real and "all" not in draft.options.not_na:
            first_of_column.setdefault(each.column, each)
    return {names[place]: list(ends) for place, ends in ranges.items()}, list(first_of_column.values())


def _report(wild: WildValue, draft: Draft) -> None:
    """Refuse a sentinel, and warn of a value that is only doubtful."""
    table, info, options = draft.rows, draft.info, draft.options
    name, text = info.roles.values[wild.column], number_as_written(wild.value)

    def holds(block: slice) -> Array:
        is_in_series = wild.series is None or table.series[block] == wild.series
        return (table.values[block, wild.column] == wild.value) & is_in_series

    row = passes.first_marked(holds, table.blocks()) or 0
    cells, marker = _cells_that_hold(wild, draft), draft.settings.marker_for(name, wild.value)
    verdict = "looks like a missing reading" if wild.is_sentinel else "lies far from the other readings"
    of_series = "" if wild.series is None else f" in series {quote(info.series.ids[wild.series])}"
    message = (
        f"{info.provenance.of_cell(table.origin[row], name, wild.value)}: {text} in column {quote(name)} {verdict}, "
        f"among values of {wild.others[0]:.6g} to {wild.others[1]:.6g}{of_series} "
        f"({counted(cells, 'cell')} of that column)"
    )
    as_missing = add(na=marker).when("it is one" if wild.is_sentinel else "it is a fault")
    advice = as_missing, add(not_na=text).when("it is a real reading")
    # A preset copies a loader that takes every number as it is.
    if not wild.is_sentinel or "preset" in options.given:
        return warn(message, *advice)
    raise SentinelError(message, *advice, value=marker, cells=cells)


def _cells_that_hold(wild: WildValue, draft: Draft) -> int:
    """Count the cells of a wild value's column that hold it, in the file that gives the column."""
    name, table, place = draft.info.roles.values[wild.column], draft.rows, wild.column
    for other in draft.info.joined:
        if name in other.columns:
            return int(np.count_nonzero(other.table.values[:, other.columns.index(name)] == wild.value))
    return passes.count(lambda block: table.values[block, place] == wild.value, table.blocks())
