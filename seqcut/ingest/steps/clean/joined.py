"""Giving the rows their joined values again, once cleaning has moved or added rows."""

from collections import Counter
from dataclasses import replace

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine import passes
from seqcut.ingest.steps.clean.repeats import aggregates
from seqcut.ingest.steps.draft import Draft, Find, Joined, TableInfo
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable
from seqcut.time import zones
from seqcut.time.axis import Axis


def look_up_joined_values(draft: Draft) -> Draft:
    """Give each row the joined values of its final time. Rows that have not moved have theirs already."""
    table, info, options, counts = draft.rows, draft.info, draft.options, draft.counts
    combined_by = combining(table, info, draft.axis, options, applying=draft.is_applied)
    recounted: list[int | None] = [None] * len(info.joined)
    has_new_rows = options.resample or options.snap or counts["inserted_rows"] or counts["absent_rows"]
    if draft.joins and (combined_by or has_new_rows):
        find = draft.joins.finder(draft.axis, combined_by)
        table, recounted = on_the_axis(table, info, find, binned=bool(options.resample))
    for other, count in zip(info.joined, recounted, strict=True):
        unmatched, among = other.unmatched if count is None else (count, len(table))
        tell_unmatched(other, unmatched, among, counts)
    return replace(draft, rows=table, combined_by=combined_by)


def lag_coarser_features(draft: Draft) -> Draft:
    """Give each feature from a coarser table the value of the last completed period."""
    info = draft.info
    if not draft.is_applied:
        info = replace(info, roles=replace(info.roles, lagged=coarser_features(info, draft.axis)))
    if not (draft.joins and info.roles.lagged):
        return draft
    find = draft.joins.finder(draft.axis, draft.combined_by)
    return replace(draft, rows=from_ended_periods(draft.rows, info, draft.axis, find), info=info)


def combining(table: LongTable, info: TableInfo, axis: Axis, options: TableOptions, applying: bool) -> dict[str, str]:
    """Return how each column of a joined table is combined, where that table has several rows to a step."""
    columns = [name for other in info.joined if _is_finer(other, axis, options) for name in other.columns]
    if not columns:
        if options.agg and not options.resample:
            raise UsageError("--agg says how to combine rows, and no joined table is finer than the input", drop("agg"))
        return {}
    asked = {name.casefold() for name, _ in map(phrases.aggregate, options.agg)}
    unsaid = [name for name in columns if name.casefold() not in asked and name not in info.roles.coded]
    if unsaid and not options.resample and "" not in asked:
        if applying:  # The dataset said no --agg, so it took the row at the start of each step.
            return {}
        other = next(other for other in info.joined if unsaid[0] in other.columns)
        raise SeqcutError(
            f"{other.name} has a step of {other.step}, so it has several values of {quote(unsaid[0])} for "
            f"each {axis.step}",
            use("say how to combine them, as in", agg=f"{unsaid[0]}=mean"),
            use("take the one at the start of each step with", agg="first"),
        )
    hows = dict(zip(info.roles.values, aggregates(table, info, options.agg), strict=True))
    return {name: hows[name] for name in columns}


def _is_finer(other: Joined, axis: Axis, options: TableOptions) -> bool:
    if not other.timed or axis.clock.kind == "none":
        return False
    if other.step is None:
        return bool(options.resample)
    return axis.regular and other.step.nominal < axis.step.nominal


def on_the_axis(table: LongTable, info: TableInfo, find: Find, binned: bool) -> tuple[LongTable, list[int | None]]:
    """Return the table with the joined values of each row's own moment, and how many rows each table does not match.

    Where rows were ``binned``, a table that is not matched by time has been combined with them, and fills only holes.
    """
    places = [info.roles.places(other.columns) for other in info.joined]
    replaces = [other.timed or not binned for other in info.joined]

    def of_block(block: slice) -> Arrays:
        values, lacking = table.values[block].copy(), np.zeros((block.stop - block.start, len(places)), bool)
        for number, match in enumerate(find(table.series[block], table.times(block))):
            if match:
                own = values[:, places[number]]
                values[:, places[number]] = np.where(replaces[number] | np.isnan(own), match.values, own)
                lacking[:, number] = ~match.found
        return {"values": values, "lacking": lacking}

    found = passes.gathered(of_block, table.blocks())
    counts = passes.total(lambda block: found["lacking"][block].sum(axis=0), table.blocks()).tolist()
    reached = find(table.series[:1], table.times(slice(0, 1)))
    recounted = [
        count if match and anew else None for count, match, anew in zip(counts, reached, replaces, strict=True)
    ]
    return replace(table, values=found["values"]), recounted


def tell_unmatched(other: Joined, count: int, rows: int, counts: Counter[str]) -> None:
    """Count the rows that have no match in a joined table, and refuse a table that matches none of all ``rows``."""
    if count >= rows:
        raise SeqcutError(
            f"no row has a match in {other.name} on {listing(other.keys)}",
            "check that they are written alike in both",
            use("change it in one file with", "rename").when("a name is shared by chance"),
        )
    if count:
        notice(f"{counted(count, 'row')} without a match in {other.name}")
        counts["unmatched_rows"] += count


def coarser_features(info: TableInfo, axis: Axis) -> Names:
    """Return the features of tables whose rows each stand for several steps, and so may sum up rows yet to come."""
    found: list[str] = []
    for other in info.joined:
        features = [name for name in other.columns if name in info.roles.features]
        if features and other.timed and not other.history and other.step and other.step.nominal > axis.step.nominal:
            notice(
                f"{other.name} has a step of {other.step}, so {listing(features)} come from the last completed period",
                use("give", known=(*info.roles.known, *features)).when("they are set in advance"),
            )
            found += features
    return tuple(found)


def from_ended_periods(table: LongTable, info: TableInfo, axis: Axis, find: Find) -> LongTable:
    """Return the table in which each lagged feature has the value of the period before the one that holds its row."""

    def of_block(block: slice) -> Array:
        values = table.values[block].copy()
        for number, other in enumerate(info.joined):
            if not (names := [name for name in other.columns if name in info.roles.lagged]):
                continue
            if other.step is None:
                raise SeqcutError(f"{other.name} has too few rows to show its step", "give more of its rows")
            period = replace(axis, step=other.step, anchor=None)
            match = find(table.series[block], zones.later(*table.times(block), period, np.full(len(values), -1)))[
                number
            ]
            if match is None:
                message = f"{other.name} is matched on columns that change, so its earlier periods cannot be found"
                raise SeqcutError(message, use("give", known=tuple(names)).when("they are set in advance"))
            values[:, info.roles.places(names)] = match.values[:, [other.columns.index(name) for name in names]]
        return values

    return replace(table, values=passes.computed(of_block, table.blocks()))
