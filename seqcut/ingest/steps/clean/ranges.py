"""Recording the range of each column, refusing sentinels such as -9999, and warning of other wild values."""

from collections.abc import Sequence

import numpy as np

from seqcut.arrays import Array, long_blocks
from seqcut.engine import passes
from seqcut.ingest.guess.wild_values import WildValue, find_wild_values
from seqcut.ingest.parsing.numbers import missing_numbers
from seqcut.ingest.steps.draft import Draft
from seqcut.messages.errors import SentinelError
from seqcut.messages.hints import add
from seqcut.messages.notices import warn
from seqcut.messages.wording import counted, number_as_written, quote
from seqcut.options.table import Reading


def check_ranges(draft: Draft) -> Draft:
    """Save the range of each numeric column in the settings, and report the first wild value of each column."""
    ranges, wild = _ranges_and_wild_values(draft, draft.info.roles.values)
    draft = draft.with_settings(ranges=ranges)
    for each in wild:
        _report(each, draft)
    return draft


def refuse_sentinels_to_come(draft: Draft) -> Draft:
    """Refuse a sentinel among the known values that joined tables have given the rows to forecast."""
    joined = [name for other in draft.info.joined for name in other.columns if name in draft.info.roles.known]
    if draft.rows.future is None or not joined:
        return draft
    coming = draft.rows.values[np.flatnonzero(draft.rows.future[:])]
    for each in _ranges_and_wild_values(draft, joined)[1]:
        past = draft.settings.ranges.get(draft.info.roles.values[each.column], ())
        # Bins and filled zeros may make a value look wild that passed when it was read.
        is_new = each.value in coming[:, each.column] and not (past and past[0] <= each.value <= past[1])
        if each.is_sentinel and is_new:
            _report(each, draft)
    return draft


def _ranges_and_wild_values(draft: Draft, columns: Sequence[str]) -> tuple[dict[str, list[float]], list[WildValue]]:
    """Return the range of each numeric one of some columns, and its first wild value that no flag accepts."""
    table, roles, saved = draft.rows, draft.info.roles, draft.settings.ranges
    numeric = set(columns).difference(roles.coded)
    names = {place: name for place, name in enumerate(roles.values) if name in numeric}
    trained = {place: (saved[name][0], saved[name][1]) for place, name in names.items() if name in saved}

    def read(block: slice) -> tuple[Array, Array]:
        return table.values[block], table.series[block]

    slices = long_blocks(len(table), len(roles.values))
    ranges, wild = find_wild_values(read, slices, list(names), len(draft.info.series) > 1, trained)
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
