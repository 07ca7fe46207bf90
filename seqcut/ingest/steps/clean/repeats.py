"""Rows that share a timestamp: ``--duplicates``, and the ways of combining such rows into one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.steps.clean.clash import clash, first_clash, rows_of_whole_timestamps
from seqcut.ingest.steps.draft import Draft, Joined, TableInfo
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose, use
from seqcut.messages.wording import counted, listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names
from seqcut.table.rows import LongTable


def combined(values: Array, firsts: Array, how: str) -> Array:
    """Return the aggregate ``how``, such as "mean", of the observed cells of each bin, as (bins, columns).

    ``values`` has the shape (rows, columns), and ``firsts`` holds each bin's first row. A bin without an observed cell
    gives NaN, or 0 for "count".
    """
    observed = ~np.isnan(values)
    if how == "min":
        return np.fmin.reduceat(values, firsts)
    if how == "max":
        return np.fmax.reduceat(values, firsts)
    counts = np.add.reduceat(observed, firsts, dtype=np.int64)
    if how == "count":
        return counts.astype(np.float64)
    if how == "first":
        rows = np.where(observed, np.arange(len(values))[:, None], len(values) - 1)
        result = np.take_along_axis(values, np.minimum.reduceat(rows, firsts), 0)
    elif how == "last":
        rows = np.where(observed, np.arange(len(values))[:, None], 0)
        result = np.take_along_axis(values, np.maximum.reduceat(rows, firsts), 0)
    else:
        divisor = counts if how == "mean" else 1
        with np.errstate(invalid="ignore", over="ignore"):
            result = np.add.reduceat(np.where(observed, values, 0), firsts) / divisor
    return np.where(counts > 0, result, np.nan)


def drop_duplicate_rows(draft: Draft) -> Draft:
    """Leave one row for each time of a series, as ``--duplicates`` says."""
    if draft.clock.kind != "none":
        return replace(draft, rows=drop_duplicates(draft))
    if draft.options.pivot:
        raise UsageError("--pivot merges the rows of one time, and there are no times", use("name them with", "time"))
    return draft


def drop_duplicates(draft: Draft) -> LongTable:
    """Return the sorted table with one row for each timestamp of a series, unless ``--duplicates`` is keep."""
    table, info, clock, options, counts = draft.rows, draft.info, draft.clock, draft.options, draft.counts
    how = options.duplicates
    if how == "keep":
        return table
    repeats = passes.count(lambda part: ~opens(part, table.series, table.time), table.narrow_blocks())
    if not repeats:
        return table
    hows = aggregates(draft, ()) if how == "mean" else how
    if options.pivot:
        return map_whole_timestamps(table, partial(_merge_pivoted_rows, info, hows))
    if how == "error":
        counts["identical_rows"] += repeats
        if rows := first_clash(table):
            raise clash(table, info, clock, *rows, repeats)
    else:
        counts["duplicate_rows"] += repeats
    return map_whole_timestamps(table, lambda block: _one_row_each(block, hows))


def _merge_pivoted_rows(info: TableInfo, how: str | list[str], block: LongTable) -> LongTable:
    """Return one row for each timestamp, in which each column takes its value from whichever row has one.

    ``how`` is the value of ``--duplicates``, or an aggregate for each column. It applies where a column has several
    values at one time.
    """
    if how == "error":
        firsts = np.flatnonzero(changes(block.series, block.time))
        low, high = (combined(block.values, firsts, end) for end in ("min", "max"))
        differs = low < high
        if differs.any():
            moment, place = np.argwhere(differs)[0]
            name = info.roles.values[place]
            raise SeqcutError(
                f"{info.provenance.of_cell(block.origin[firsts[moment]], name, high[moment, place])}: {quote(name)} "
                f"has several values at that row's time ({counted(int(differs.sum()), 'such cell')} or more)",
                add(id=(*info.roles.ids, "COL")).when("they are of different series"),
                choose("duplicates", "first", "last", "mean"),
            )
        how = "first"
    if isinstance(how, str):
        how = [how] * block.values.shape[1]
    return _one_row_each(block, how)


def _one_row_each(block: LongTable, how: str | list[str]) -> LongTable:
    """Return one row for each timestamp, as ``collapsed`` does.

    Where all rows of a timestamp have the same value, exactly that value is kept. Their mean could differ by rounding.
    """
    kept = collapsed(block, how)
    if isinstance(how, str) or "mean" not in how:
        return kept
    firsts = np.flatnonzero(changes(block.series, block.time))
    low, high = (combined(block.values, firsts, end) for end in ("min", "max"))
    return replace(kept, values=np.where(low == high, low, kept.values))


def map_whole_timestamps(table: LongTable, change: Callable[[LongTable], LongTable]) -> LongTable:
    """Return the table with ``change`` applied to each block. The rows of one series and time share a block."""

    def changed(block: slice) -> Arrays | Iterator[Arrays]:
        if part := rows_of_whole_timestamps(table, block):
            return change(table[part]).columns()
        return iter(())

    return LongTable(**passes.gathered(changed, table.blocks()))


def _is_looked_up(other: Joined, info: TableInfo) -> bool:
    """Return whether a joined table is matched neither on the time nor on an input column that varies in a series.

    Many rows then share one of its values.
    """
    if other.timed or other.gives_time:
        return False
    input_keys = (name for name in other.keys if info.origins.schemas[0].find(name))
    return all(name in info.roles.ids + info.roles.static for name in input_keys)


def aggregates(draft: Draft, agg: Sequence[str]) -> list[str]:
    """Return the aggregate of each column of values, given the texts of ``--agg``.

    The default is the mean. Categorical and static columns take their last value instead. So do labels, if they are
    whole numbers or ``--agg`` is given.
    """
    info, roles = draft.info, draft.info.roles
    asked = dict(map(phrases.aggregate, agg))
    discrete_labels = [name for name in roles.labels if agg or draft.settings.label_aggregates.get(name) != "mean"]
    hows = dict.fromkeys(roles.values, asked.pop("", "mean"))
    # A value that many rows look up by a date or an id is the same value in each, and is not added up.
    hows |= {name: "mean" for other in info.joined if _is_looked_up(other, info) for name in other.columns}
    hows |= dict.fromkeys([*roles.coded, *roles.static, *discrete_labels], "last")
    for column, how in asked.items():
        in_schema = info.schema.find(column)
        name = in_schema.name if in_schema else column
        if name not in hows and not in_schema:
            raise UsageError(
                f"--agg names no column: {quote(column)}", f"the columns in use are {listing(roles.values)}"
            )
        if name in roles.coded + roles.static + roles.labels and how not in ("first", "last"):
            raise UsageError(
                f"{quote(name)} is a label, a category or static, so it has no {how}", "give it first or last"
            )
        hows[name] = how
    return [hows[name] for name in roles.values]


def summed_columns(draft: Draft) -> Names:
    """Return the input's columns that a bin sums or counts. A missing or repeated reading makes their result wrong."""
    info = draft.info
    hows = zip(info.roles.values, aggregates(draft, draft.options.agg), strict=True)
    return info.from_input(tuple(name for name, how in hows if how in ("sum", "count")))


def collapsed(block: LongTable, how: str | list[str]) -> LongTable:
    """Return one row for each series and timestamp.

    If ``how`` is a list with an aggregate for each column, the rows of a timestamp are combined. If it is "last", the
    last row is kept, and with any other string the first.
    """
    values = block.values
    new = changes(block.series, block.time)
    firsts = np.flatnonzero(new)
    chosen = np.flatnonzero(np.roll(new, -1)) if how == "last" else firsts
    kept = block[chosen]
    # The merged row belongs to the latest split among its rows, and is trainable only if all of them are.
    if block.side is not None:
        kept = replace(kept, side=np.maximum.reduceat(block.side, firsts))
    if block.trainable is not None:
        kept = replace(kept, trainable=np.logical_and.reduceat(block.trainable, firsts))
    if isinstance(how, str):
        return kept
    result = np.empty_like(kept.values)
    for name in set(how):
        places = np.flatnonzero(np.array(how) == name)
        result[:, places] = combined(values.take(places, axis=1), firsts, name)
    return replace(kept, values=result)


def without_an_aggregate(columns: Sequence[str], agg: Sequence[str]) -> list[str]:
    """Return those of some ``columns`` for which the texts of ``--agg`` ask for no aggregate."""
    asked = {name.casefold() for name, _ in map(phrases.aggregate, agg)}
    return [] if "" in asked else [name for name in columns if name.casefold() not in asked]


def refuse_mean_of_absent_zeros(draft: Draft, columns: Sequence[str]) -> None:
    """Refuse to average those of some ``columns`` by default in which an absent row means 0."""
    unasked = [name for name in without_an_aggregate(columns, draft.options.agg) if name in draft.info.roles.zeroed]
    if unasked and not draft.follows_a_dataset:
        raise SeqcutError(
            f"an absent row means 0 in {quote(unasked[0])}, and a bin's mean would count only the rows that are there",
            add(agg=f"{unasked[0]}=sum"),
            add(agg=f"{unasked[0]}=mean").when("that mean is wanted"),
        )
