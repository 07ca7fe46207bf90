"""Files that overlap, such as two exports that share a day. A bin must count the readings of that day once.

Rows of one time are not always repeats: two sales may be alike, and two servers may log the same second. So files count
as overlapping only if one goes on from the other, and they hold the same rows at most of the times that they share.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes
from seqcut.engine import passes
from seqcut.engine.blocks import LongTable
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add
from seqcut.read.value import LINE_BITS
from seqcut.table.clean.clash import whole_moments
from seqcut.table.clean.repeats import by_moments
from seqcut.table.reshape.value import TableInfo


class _Comparison(NamedTuple):
    """How each row compares with the row that has its place among those of the same time in the first file."""

    is_copy: Array
    differs: Array
    moments: Array  # the first row of each time
    first_file: Array  # of each time
    last_file: Array


def without_overlaps(table: LongTable, info: TableInfo, counts: Counter[str]) -> LongTable:
    """Return the sorted table without the rows that a later file repeats from an earlier one."""
    files, series = len(info.origins.schemas), len(info.series)
    if files == 1:
        return table
    same, other, turns = passes.total(partial(_tally, table), table.blocks()).tolist()
    # Each further file begins once in a series and another ends once. A file may also be cut in the middle of a time.
    if turns > 2 * (files - 1) * series or same <= max(other, series):
        return table
    if (row := passes.first(partial(_first_difference, table), table.blocks())) is not None:
        raise SeqcutError(
            f"{info.origins.where(table.origin[row])}: the files overlap, and an earlier one has other values here",
            add(duplicates="last").when("the later file corrects them"),
            add(duplicates="keep").when("every row is a reading of its own"),
        )
    kept = by_moments(table, lambda rows: rows[~_compared(rows).is_copy])
    counts["identical_rows"] += len(table) - len(kept)
    return kept


def _compared(rows: LongTable) -> _Comparison:
    """Compare the rows of some whole times. Within a time they stand in the order of their files."""
    file, number = rows.origin >> LINE_BITS, np.arange(len(rows))
    opens_a_time, opens_a_file = changes(rows.series, rows.time), changes(rows.series, rows.time, file)
    first_of_time = np.maximum.accumulate(np.where(opens_a_time, number, 0))
    first_of_file = np.maximum.accumulate(np.where(opens_a_file, number, 0))
    twin = first_of_time + number - first_of_file
    has_twin = (file != file[first_of_time]) & (file[twin] == file[first_of_time])
    values, twins = rows.values, rows.values[twin]
    is_equal = ((values == twins) | (np.isnan(values) & np.isnan(twins))).all(axis=1)
    first_file, last_file = file[opens_a_time], file[np.roll(opens_a_time, -1)]
    return _Comparison(has_twin & is_equal, has_twin & ~is_equal, np.flatnonzero(opens_a_time), first_file, last_file)


def _tally(table: LongTable, block: slice) -> Array:
    """Count the shared times at which all files agree, the other shared times, and the changes of files."""
    if not (part := whole_moments(table, block)):
        return np.zeros(3, np.int64)
    rows = table[part]
    found, file = _compared(rows), rows.origin >> LINE_BITS
    sizes = np.diff(found.moments, append=len(rows))
    copies, files = (
        np.add.reduceat(marks, found.moments, dtype=np.int64)
        for marks in (found.is_copy, changes(rows.series, rows.time, file))
    )
    is_shared = files > 1
    agrees = is_shared & (copies * files == sizes * (files - 1))
    turns = changes(found.first_file, found.last_file) & ~changes(rows.series[found.moments])
    return np.array([agrees.sum(), (is_shared & ~agrees).sum(), turns.sum()])


def _first_difference(table: LongTable, block: slice) -> int | None:
    if (part := whole_moments(table, block)) and (differs := _compared(table[part]).differs).any():
        return part.start + int(differs.argmax())
    return None
