"""Turning rows that are versions into one row for each series and time, and the history of each cell."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, changes, offsets
from seqcut.engine import passes
from seqcut.engine.blocks import opens
from seqcut.engine.sorting import sort
from seqcut.engine.spill import collect
from seqcut.ingest.parsing.schema import Origins
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.wording import quote
from seqcut.options.table import Names
from seqcut.table.rows import LongTable
from seqcut.table.versions import Versions


class History(NamedTuple):
    """A table whose rows were versions, reduced to its latest values and the versions of each cell."""

    latest: LongTable  # a row for each series and time, with each cell's latest value
    columns: list[Versions]  # for each column of values, the versions of the cells of ``latest``
    first_issue: int | None  # the first time of issue, or None if no row is older than that
    repeats: int  # how many rows repeat the series, the time and the time of issue of another row


class _ConflictingValuesError(Exception):
    """One version of a cell has two values. The arguments are the origins of both rows, and the column's number."""


def _history_of(table: LongTable, duplicates: str) -> History:
    """Return the history of a table that has ``as_of``.

    If one version has two values, ``duplicates`` must be "first" or "last" to choose between them.
    """
    assert table.as_of is not None
    as_of = table.as_of
    earliest = passes.total(lambda block: int(as_of[block].min()), table.narrow_blocks(), min)
    columns = sort(table.columns(), ["series", "time"])
    table = LongTable(**columns)
    older_rows = 0
    repeats = 0

    def of_block(rows: slice) -> tuple[LongTable, list[Arrays], int]:
        return _history_of_block(table[rows], earliest, duplicates)

    def latest_rows() -> Iterator[Arrays]:
        """Yield the latest rows of each block, together with the arrays of each column's versions."""
        nonlocal older_rows, repeats
        for latest, versions, repeated in passes.each(of_block, _blocks_of_whole_times(table)):
            repeats += repeated
            older_rows += int(np.count_nonzero(latest.time < earliest))
            yield latest.columns() | {
                f"{name} {n}": cells for n, of_column in enumerate(versions) for name, cells in of_column.items()
            }

    arrays = collect(latest_rows())
    versions = [
        Versions(offsets(arrays.pop(f"counts {n}")), arrays.pop(f"times {n}"), arrays.pop(f"values {n}"))
        for n in range(table.values.shape[1])
    ]
    return History(LongTable(**arrays), versions, earliest if older_rows else None, repeats)


def _blocks_of_whole_times(table: LongTable) -> list[slice]:
    """Return blocks of a sorted table that keep the rows of each series and time together."""
    firsts = []
    for block in table.blocks():
        if (new := opens(block, table.series, table.time)).any():
            firsts.append(block.start + int(new.argmax()))
    return list(map(slice, firsts, [*firsts[1:], len(table)]))


def _history_of_block(block: LongTable, earliest: int, duplicates: str) -> tuple[LongTable, list[Arrays], int]:
    """Return a block's latest rows, the arrays of each column's versions, and the number of repeated rows.

    ``earliest`` is the first time of issue in the whole table.
    """
    assert block.as_of is not None
    is_new_time = changes(block.series, block.time)
    latest_row = np.cumsum(is_new_time) - 1
    if ((np.diff(block.as_of) < 0) & ~is_new_time[1:]).any():
        block = block[np.lexsort([block.as_of, latest_row])]
    latest = replace(block[np.flatnonzero(is_new_time)], as_of=None)
    values = np.full(latest.values.shape, np.nan)
    versions = []
    for column in range(latest.values.shape[1]):
        rows, times, cells = _changed_versions(block, latest_row, column, duplicates)
        # For a row that is older than the first issue, the first version counts as known at the row's own time.
        older = changes(rows) & (latest.time[rows] < earliest)
        times[older] = latest.time[rows[older]]
        last = np.roll(changes(rows), -1)
        values[rows[last], column] = cells[last]
        versions.append({"counts": np.bincount(rows, minlength=len(latest)), "times": times, "values": cells})
    assert block.as_of is not None
    repeats = int(np.count_nonzero(~changes(latest_row, block.as_of)))
    return replace(latest, values=values), versions, repeats


def _changed_versions(block: LongTable, latest_row: Array, column: int, duplicates: str) -> tuple[Array, Array, Array]:
    """Return the row, the time of issue and the value of each version that changes a cell of one column.

    ``latest_row`` gives, for each row of the block, the number of the row that it is a version of.
    """
    assert block.as_of is not None
    given = np.flatnonzero(~np.isnan(block.values[:, column]))
    rows, times, cells = latest_row[given], block.as_of[given], block.values[given, column]
    is_new_version = changes(rows, times)
    if duplicates not in ("first", "last"):
        conflicts = changes(cells) & ~is_new_version
        if conflicts.any():
            second = conflicts.argmax()
            raise _ConflictingValuesError(*block.origin[given[second - 1 : second + 1]], column)
    one_each = np.roll(is_new_version, -1) if duplicates == "last" else is_new_version
    rows, times, cells = rows[one_each], times[one_each], cells[one_each]
    changed = changes(rows, cells)
    return rows[changed], times[changed], cells[changed]


def checked_history(table: LongTable, origins: Origins, names: Names, duplicates: str) -> History:
    """Return the history of a table whose values are the columns ``names``.

    Two values for one version of a cell are refused, unless ``duplicates`` is "first" or "last".
    """
    try:
        history = _history_of(table, duplicates)
    except _ConflictingValuesError as clash:
        one, other, column = clash.args
        name = names[column]
        raise SeqcutError(
            f"{origins.where(other)}: {quote(origins.cell(other, [name]))} in column {quote(name)} is the same version "
            f"as {quote(origins.cell(one, [name]))} in {origins.where(one)}",
            "leave one value for each time and time of issue",
            use("tell their series apart with", "id"),
            use("choose between them with", duplicates=["first", "last"]),
        ) from None
    return history
