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
    """A table that had versions."""

    latest: LongTable  # a row for each series and time, with each cell's latest value
    columns: list[Versions]  # for each column of values, the versions of those rows
    first_issue: int | None  # the first time of issue, if some rows lie before it
    repeats: int  # the rows that have the series, the time and the time of issue of another


class TwoValues(Exception):
    """One version of a cell has two values. Its arguments are the origins of both rows, and the column."""


def history_of(table: LongTable, duplicates: str) -> History:
    """Return the history of a table with ``as_of``. ``duplicates`` may choose between two values of one version."""
    assert table.as_of is not None
    as_of = table.as_of
    earliest = passes.total(lambda block: int(as_of[block].min()), table.narrow_blocks(), min)
    columns = sort(table.columns(), ["series", "time"])
    table, count, repeats = LongTable(**columns), 0, 0

    def of_block(rows: slice) -> tuple[LongTable, list[Arrays], int]:
        return _of_whole_moments(table[rows], earliest, duplicates)

    def latest_rows() -> Iterator[Arrays]:
        nonlocal count, repeats
        for latest, versions, repeated in passes.each(of_block, _whole_moments(table)):
            repeats += repeated
            count += int(np.count_nonzero(latest.time < earliest))
            yield latest.columns() | {
                f"{name} {n}": cells for n, own in enumerate(versions) for name, cells in own.items()
            }

    found = collect(latest_rows())
    versions = [
        Versions(offsets(found.pop(f"counts {n}")), found.pop(f"times {n}"), found.pop(f"values {n}"))
        for n in range(table.values.shape[1])
    ]
    return History(LongTable(**found), versions, earliest if count else None, repeats)


def _whole_moments(table: LongTable) -> list[slice]:
    """Return blocks of a sorted table that never part the rows of one series and time."""
    firsts = []
    for block in table.blocks():
        if (new := opens(block, table.series, table.time)).any():
            firsts.append(block.start + int(new.argmax()))
    return list(map(slice, firsts, [*firsts[1:], len(table)]))


def _of_whole_moments(block: LongTable, earliest: int, duplicates: str) -> tuple[LongTable, list[Arrays], int]:
    assert block.as_of is not None
    new = changes(block.series, block.time)
    row = np.cumsum(new) - 1
    if ((np.diff(block.as_of) < 0) & ~new[1:]).any():
        block = block[np.lexsort([block.as_of, row])]
    latest = replace(block[np.flatnonzero(new)], as_of=None)
    values, versions = np.full(latest.values.shape, np.nan), []
    for column in range(latest.values.shape[1]):
        rows, times, cells = _changed_versions(block, row, column, duplicates)
        # History from before the first issue is taken to have been known as it happened.
        older = changes(rows) & (latest.time[rows] < earliest)
        times[older] = latest.time[rows[older]]
        last = np.roll(changes(rows), -1)
        values[rows[last], column] = cells[last]
        versions.append({"counts": np.bincount(rows, minlength=len(latest)), "times": times, "values": cells})
    assert block.as_of is not None
    return replace(latest, values=values), versions, int(np.count_nonzero(~changes(row, block.as_of)))


def _changed_versions(block: LongTable, row: Array, column: int, duplicates: str) -> tuple[Array, Array, Array]:
    """Return the row, the time and the value of each version of a column that differs from the one before."""
    assert block.as_of is not None
    given = np.flatnonzero(~np.isnan(block.values[:, column]))
    rows, times, cells = row[given], block.as_of[given], block.values[given, column]
    new = changes(rows, times)
    if duplicates not in ("first", "last") and (clash := changes(cells) & ~new).any():
        pair = given[clash.argmax() - 1 :][:2]
        raise TwoValues(*block.origin[pair], column)
    one_each = np.roll(new, -1) if duplicates == "last" else new
    rows, times, cells = rows[one_each], times[one_each], cells[one_each]
    changed = changes(rows, cells)
    return rows[changed], times[changed], cells[changed]


def checked_history(table: LongTable, origins: Origins, names: Names, duplicates: str) -> History:
    """Return the history of a table whose values are the columns ``names``. Two values of one version are refused."""
    try:
        history = history_of(table, duplicates)
    except TwoValues as clash:
        one, other, name = *clash.args[:2], names[clash.args[2]]
        raise SeqcutError(
            f"{origins.where(other)}: {quote(origins.cell(other, [name]))} in column {quote(name)} is the same version "
            f"as {quote(origins.cell(one, [name]))} in {origins.where(one)}",
            "leave one value for each time and time of issue",
            use("tell their series apart with", "id"),
            use("choose between them with", duplicates=["first", "last"]),
        ) from None
    return history
