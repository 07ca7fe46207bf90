"""Rows that share a timestamp: ``--duplicates``, and the ways of combining such rows into one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.ingest.steps.clean.clash import clash, first_clash, whole_moments
from seqcut.ingest.steps.draft import Draft, Joined, TableInfo
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, choose, use
from seqcut.messages.wording import counted, listing, quote
from seqcut.options import phrases
from seqcut.options.table import Names, TableOptions
from seqcut.table.rows import LongTable
from seqcut.time.axis import Clock


def combined(values: Array, firsts: Array, how: str) -> Array:
    """Return ``how`` of the observed cells of each bin, or NaN where it has none. The bins begin at ``firsts``."""
    observed = ~np.isnan(values)
    if how in ("min", "max"):
        return (np.fmin if how == "min" else np.fmax).reduceat(values, firsts)
    counts = np.add.reduceat(observed, firsts, dtype=np.int64)
    if how == "count":
        return counts.astype(np.float64)
    if how in ("first", "last"):
        rows = np.where(observed, np.arange(len(values))[:, None], len(values) - 1 if how == "first" else 0)
        found = np.take_along_axis(values, (np.minimum if how == "first" else np.maximum).reduceat(rows, firsts), 0)
    else:
        with np.errstate(invalid="ignore", over="ignore"):
            found = np.add.reduceat(np.where(observed, values, 0), firsts) / (counts if how == "mean" else 1)
    return np.where(counts > 0, found, np.nan)


def drop_duplicate_rows(draft: Draft) -> Draft:
    """Leave one row for each time of a series, as ``--duplicates`` says."""
    if draft.clock.kind != "none":
        return replace(draft, rows=drop_duplicates(draft.rows, draft.info, draft.clock, draft.options, draft.counts))
    if draft.options.pivot:
        raise UsageError("--pivot merges the rows of one time, and there are no times", use("name them with", "time"))
    return draft


def drop_duplicates(
    table: LongTable, info: TableInfo, clock: Clock, options: TableOptions, counts: Counter[str]
) -> LongTable:
    """Return the sorted table with one row for each timestamp of a series, unless ``--duplicates`` is keep."""
    how = options.duplicates
    if how == "keep":
        return table
    if options.pivot:
        return by_moments(table, partial(_merged, info, aggregates(table, info, ()) if how == "mean" else how))
    repeats = passes.count(lambda part: ~opens(part, table.series, table.time), table.narrow_blocks())
    if not repeats:
        return table
    counts["identical_rows" if how == "error" else "duplicate_rows"] += repeats
    if how == "error" and (rows := first_clash(table)):
        raise clash(table, info, clock, *rows, repeats)
    hows = aggregates(table, info, ()) if how == "mean" else how
    return by_moments(table, lambda block: _one_row_each(block, hows))


def _merged(info: TableInfo, how: str | list[str], block: LongTable) -> LongTable:
    """Return one row for each timestamp, in which each column has its own reading."""
    if how == "error":
        firsts = np.flatnonzero(changes(block.series, block.time))
        low, high = (combined(block.values, firsts, end) for end in ("min", "max"))
        for moment, place in np.argwhere(low < high)[:1]:
            raise SeqcutError(
                f"{info.origins.where(block.origin[firsts[moment]])}: {quote(info.roles.values[place])} has several "
                f"values at that row's time ({counted(int((low < high).sum()), 'such cell')} or more)",
                add(id="COL").when("they are of different series"),
                choose("duplicates", "first", "last", "mean"),
            )
        how = "first"
    return _one_row_each(block, [how] * block.values.shape[1] if isinstance(how, str) else how)


def _one_row_each(block: LongTable, how: str | list[str]) -> LongTable:
    """Return the rows collapsed. Where all have one value it stays exactly that, which a mean of three may not."""
    kept = collapsed(block, how)
    if isinstance(how, str) or "mean" not in how:
        return kept
    firsts = np.flatnonzero(changes(block.series, block.time))
    low, high = (combined(block.values, firsts, end) for end in ("min", "max"))
    return replace(kept, values=np.where(low == high, low, kept.values))


def by_moments(table: LongTable, change: Callable[[LongTable], LongTable]) -> LongTable:
    """Return the table after a ``change`` that is made in blocks which never part the rows of one timestamp."""

    def changed(block: slice) -> Arrays | Iterator[Arrays]:
        if part := whole_moments(table, block):
            return change(table[part]).columns()
        return iter(())

    return LongTable(**passes.gathered(changed, table.blocks()))


def _has_fractions(table: LongTable, place: int) -> bool:
    return passes.some(lambda block: table.values[block, place] % 1 > 0, table.blocks())


def _is_looked_up(other: Joined, info: TableInfo) -> bool:
    """Return whether a joined table is matched on nothing that varies among the input's own columns."""
    own = (name for name in other.keys if info.origins.schemas[0].find(name))
    return not (other.timed or other.gives_time) and all(name in info.roles.ids + info.roles.static for name in own)


def aggregates(table: LongTable, info: TableInfo, agg: Sequence[str]) -> list[str]:
    """Return how each column of values is combined. Codes have no mean, nor have labels that are whole numbers."""
    roles, asked = info.roles, dict(map(phrases.aggregate, agg))
    labels = zip(roles.labels, roles.places(roles.labels), strict=True)
    whole = [name for name, place in labels if agg or not _has_fractions(table, place)]
    hows = dict.fromkeys(roles.values, asked.pop("", "mean"))
    # A value that many rows look up by a date or an id is the same value in each, and is not added up.
    hows |= {name: "mean" for other in info.joined if _is_looked_up(other, info) for name in other.columns}
    hows |= dict.fromkeys([*roles.coded, *roles.static, *whole], "last")
    for column, how in asked.items():
        name = found.name if (found := info.schema.find(column)) else column
        if name not in hows and not found:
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
    """Return the input's columns that a bin sums or counts, and that are wrong if a reading is lacking or repeated."""
    info = draft.info
    hows = zip(info.roles.values, aggregates(draft.rows, info, draft.options.agg), strict=True)
    return info.own(tuple(name for name, how in hows if how in ("sum", "count")))


def collapsed(block: LongTable, how: str | list[str]) -> LongTable:
    """Return one row of each timestamp, or their combination if ``how`` is given for each column."""
    values, new = block.values, changes(block.series, block.time)
    firsts = np.flatnonzero(new)
    kept = block[np.flatnonzero(np.roll(new, -1)) if how == "last" else firsts]
    # Rows that are mixed into one count as the latest split among them, and as trainable only if all are.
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
