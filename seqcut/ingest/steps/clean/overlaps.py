"""Files that overlap, such as two exports that share a day. A bin must count the readings of that day once.

Rows of one time are not always repeats: two sales may be alike, and two servers may log the same second. So a file
counts as overlapping another only if, in the stretch of time that both cover, most of their rows are the same.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, changes
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.ingest.steps.clean.clash import rows_of_whole_timestamps
from seqcut.ingest.steps.clean.lookalikes import refuse_lookalikes
from seqcut.ingest.steps.draft import TableInfo
from seqcut.options.table import TableOptions
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable

TAKE_OUT_THE_OVERLAP = "take the rows of the time that the files share out of one of them"


class _SharedStretches(NamedTuple):
    """The stretches of rows in which several files cover the same times of a series. Each field is (stretches,)."""

    first: Array  # the stretch's first row
    stop: Array  # the row just past its last
    file: Array  # the reference file, which begins sooner; all stretches of one reference file are judged together


class _PairedRows(NamedTuple):
    """The rows of a block that lie in a shared stretch, each paired with the identical rows of other files."""

    rows: Array
    reference_file: Array  # the reference file of the row's stretch
    is_in_other_file: Array  # whether another file has the same row
    original: Array  # the first of the identical rows, which may be the row itself

    @property
    def is_copy(self) -> Array:
        """Whether an earlier file has the same row."""
        return self.original != self.rows


def without_copies(
    table: LongTable, info: TableInfo, options: TableOptions, is_summed: bool, counts: Counter[str]
) -> tuple[LongTable, int | None]:
    """Return the sorted table without the rows that a file repeats from another file that it overlaps.

    If the overlapping files may contradict each other, the second result is the file and line of a row that only one of
    them has, packed as in ``LongTable.origin``. Otherwise it is None.

    ``is_summed`` is true if the bins sum or count a column. In that case a copy that differs from its original in an
    unused column raises an error, because it may be a separate reading.
    """
    files = len(info.origins.schemas)
    if files == 1:
        return table, None
    stretches = _shared_stretches(table)
    if not len(stretches.first):
        return table, None
    paired, at_equal_times, only_first, only_other, alike = passes.total(
        partial(_count_pairs, table, stretches, files), table.blocks()
    )
    overlaps = 2 * alike > paired + only_first + only_other
    if not overlaps.any():
        return table, None
    # One export may have a few more rows, such as a sale that was posted late. That contradicts nothing.
    both_have_extra_rows = (only_first > 0) & (only_other > 0)
    mostly_unequal_times = 2 * at_equal_times <= paired
    in_doubt = overlaps & (both_have_extra_rows | mostly_unequal_times)

    def originals(block: slice) -> Arrays:
        part = rows_of_whole_timestamps(table, block) or slice(0, 0)
        pairing = _pair_rows(table, stretches, part)
        keep = np.full(part.stop - part.start, True)
        keep[pairing.rows[pairing.is_copy & overlaps[pairing.reference_file]] - part.start] = False
        return table[part][keep].columns()

    def contradicting_origin(block: slice) -> int | None:
        pairing = _pair_rows(table, stretches, rows_of_whole_timestamps(table, block) or slice(0, 0))
        rows = pairing.rows[~pairing.is_in_other_file & in_doubt[pairing.reference_file]]
        return int(table.origin[rows].max()) if len(rows) else None

    def originals_and_copies(block: slice) -> Array:
        pairing = _pair_rows(table, stretches, rows_of_whole_timestamps(table, block) or slice(0, 0))
        return np.column_stack([pairing.original, pairing.rows])[pairing.is_copy & overlaps[pairing.reference_file]]

    if is_summed:
        refuse_lookalikes(table, info, options, originals_and_copies, TAKE_OUT_THE_OVERLAP)
    kept = LongTable(**passes.gathered(originals, table.blocks()))
    counts["identical_rows"] += len(table) - len(kept)
    if not in_doubt.any():
        return kept, None
    return kept, passes.first(contradicting_origin, table.blocks())


def _shared_stretches(table: LongTable) -> _SharedStretches:
    """Return the stretches of rows in which the spans of two files overlap within one series."""
    block_spans = [
        spans for spans in passes.each(partial(_file_spans, table), table.narrow_blocks()) if spans is not None
    ]
    _, file, first, stop = _merge_spans(*np.concatenate(block_spans, axis=1))
    order = np.argsort(first, kind="stable")
    file, first, stop = file[order], first[order], stop[order]
    # Compare each span with the preceding span that reaches furthest. Spans of different series never overlap.
    reach = np.maximum.accumulate(stop)
    furthest = np.maximum.accumulate(np.where(stop == reach, np.arange(len(stop)), 0))
    shared = _SharedStretches(first[1:], np.minimum(stop[1:], reach[:-1]), file[furthest[:-1]])
    first, stop, file = (field[shared.first < shared.stop] for field in shared)
    return _SharedStretches(first, np.maximum.accumulate(stop), file)


def _file_spans(table: LongTable, block: slice) -> Array | None:
    """Return the span of rows that each file covers in each series, among the times that begin in a block.

    The result has the shape (4, spans): the series, the file, the first row and the row past the last. A span includes
    all rows of its first and last time, whichever file they are from.
    """
    if not (part := rows_of_whole_timestamps(table, block)):
        return None
    is_new = changes(table.series[part], table.time[part])
    edges = np.append(numbers(part)[is_new], part.stop)
    moment = np.cumsum(is_new) - 1
    return _merge_spans(table.series[part], table.origin[part] >> LINE_BITS, edges[moment], edges[moment + 1])


def _merge_spans(series: Array, file: Array, first: Array, stop: Array) -> Array:
    """Merge spans, given in the order of their rows, into one for each series and file. The result is (4, spans)."""
    order = np.lexsort([file, series])
    is_new = changes(series[order], file[order])
    firsts, lasts = order[is_new], order[np.roll(is_new, -1)]
    return np.stack([series[firsts], file[firsts], first[firsts], stop[lasts]])


def _pair_rows(table: LongTable, stretches: _SharedStretches, part: slice, is_lenient: bool = False) -> _PairedRows:
    """Pair the rows in ``part`` with the identical rows of other files. ``part`` must not split the rows of a time.

    A row that one file has twice is paired twice only if another file has it twice too. With ``is_lenient``, the
    columns that have empty cells are ignored, because the older export may have lacked those values.
    """
    stretch = np.searchsorted(stretches.first, numbers(part), side="right") - 1
    is_shared = (stretch >= 0) & (numbers(part) < stretches.stop[stretch])
    rows = table[part][is_shared]
    file = rows.origin >> LINE_BITS
    moment = np.cumsum(changes(rows.series, rows.time))
    cells = np.where(np.isnan(rows.values), np.inf, rows.values)
    if is_lenient:
        is_complete = np.isfinite(cells).all(axis=0)
        if is_complete.any():
            cells = cells[:, is_complete]
    content = np.unique(np.column_stack([moment, cells]), axis=0, return_inverse=True)[1].reshape(-1)
    order = np.lexsort([file, content])
    place = np.arange(len(order))
    occurrence = np.empty_like(place)  # how many previous rows of the same file have the same content
    occurrence[order] = place - np.maximum.accumulate(np.where(changes(content[order], file[order]), place, 0))
    _, originals, pair, sizes = np.unique(
        content * len(occurrence) + occurrence, return_index=True, return_inverse=True, return_counts=True
    )
    shared = numbers(part)[is_shared]
    return _PairedRows(shared, stretches.file[stretch[is_shared]], sizes[pair] > 1, shared[originals[pair]])


def _count_pairs(table: LongTable, stretches: _SharedStretches, files: int, block: slice) -> Array:
    """Count, for each reference file, the rows of its stretches that another file has too, and those that none has.

    The result has the shape (5, files). It counts the paired rows; the rows of times at which all rows are paired; the
    unpaired rows of the reference file; the unpaired rows of other files; and the rows that are paired if columns with
    empty cells are ignored.
    """
    part = rows_of_whole_timestamps(table, block) or slice(0, 0)
    pairing = _pair_rows(table, stretches, part)
    is_alike = _pair_rows(table, stretches, part, is_lenient=True).is_in_other_file
    moment = np.cumsum(changes(table.series[pairing.rows], table.time[pairing.rows]))
    at_equal_time = np.bincount(moment, ~pairing.is_in_other_file)[moment] == 0
    is_in_reference = table.origin[pairing.rows] >> LINE_BITS == pairing.reference_file
    is_paired = pairing.is_in_other_file
    kinds = (is_paired, at_equal_time, ~is_paired & is_in_reference, ~is_paired & ~is_in_reference, is_alike)
    return np.stack([np.bincount(pairing.reference_file[kind], minlength=files) for kind in kinds])
