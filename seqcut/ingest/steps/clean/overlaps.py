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
from seqcut.ingest.steps.clean.clash import whole_moments
from seqcut.ingest.steps.clean.lookalikes import refuse_lookalikes
from seqcut.ingest.steps.draft import TableInfo
from seqcut.options.table import TableOptions
from seqcut.table.provenance import LINE_BITS
from seqcut.table.rows import LongTable

TAKE_OUT_THE_OVERLAP = "take the rows of the time that the files share out of one of them"


class Stretches(NamedTuple):
    """The stretches of rows that lie within the span of their series in several files. Each field is (stretches,)."""

    first: Array
    stop: Array
    file: Array  # that begins soonest, and by which the stretch is judged together with those of the other series


class _Matched(NamedTuple):
    """Those rows of a block that lie in a stretch."""

    rows: Array
    judged_with: Array  # the file of the row's stretch
    has_twin: Array  # whether another file has the same row
    original: Array  # the first such row, which may be itself

    @property
    def is_copy(self) -> Array:
        """Whether an earlier file has the same row."""
        return self.original != self.rows


def without_copies(
    table: LongTable, info: TableInfo, options: TableOptions, is_summed: bool, counts: Counter[str]
) -> tuple[LongTable, int | None]:
    """Return the sorted table without the rows that a file repeats from another that it overlaps.

    If such files may contradict each other, the origin of a row that only one of them has comes second.
    """
    files = len(info.origins.schemas)
    if files == 1 or not len((stretches := _shared_stretches(table)).first):
        return table, None
    twins, at_equal_times, only_first, only_other, alike = passes.total(
        partial(_tally, table, stretches, files), table.blocks()
    )
    overlaps = 2 * alike > twins + only_first + only_other
    if not overlaps.any():
        return table, None
    # One export may have a few more rows, such as a sale that was posted late. That contradicts nothing.
    in_doubt = overlaps & (((only_first > 0) & (only_other > 0)) | (2 * at_equal_times <= twins))

    def originals(block: slice) -> Arrays:
        part = whole_moments(table, block) or slice(0, 0)
        found, keep = _matched(table, stretches, part), np.full(part.stop - part.start, True)
        keep[found.rows[found.is_copy & overlaps[found.judged_with]] - part.start] = False
        return table[part][keep].columns()

    def doubtful(block: slice) -> int | None:
        found = _matched(table, stretches, whole_moments(table, block) or slice(0, 0))
        rows = found.rows[~found.has_twin & in_doubt[found.judged_with]]
        return int(table.origin[rows].max()) if len(rows) else None

    def pairs(block: slice) -> Array:
        found = _matched(table, stretches, whole_moments(table, block) or slice(0, 0))
        return np.column_stack([found.original, found.rows])[found.is_copy & overlaps[found.judged_with]]

    if is_summed:
        refuse_lookalikes(table, info, options, pairs, TAKE_OUT_THE_OVERLAP)
    kept = LongTable(**passes.gathered(originals, table.blocks()))
    counts["identical_rows"] += len(table) - len(kept)
    return kept, passes.first(doubtful, table.blocks()) if in_doubt.any() else None


def _shared_stretches(table: LongTable) -> Stretches:
    found = [spans for spans in passes.each(partial(_spans, table), table.narrow_blocks()) if spans is not None]
    _, file, first, stop = _joined_spans(*np.concatenate(found, axis=1))
    order = np.argsort(first, kind="stable")
    file, first, stop = file[order], first[order], stop[order]
    # Each span shares rows with the one before it that reaches furthest. Spans of other series end before it begins.
    reach = np.maximum.accumulate(stop)
    furthest = np.maximum.accumulate(np.where(stop == reach, np.arange(len(stop)), 0))
    shared = Stretches(first[1:], np.minimum(stop[1:], reach[:-1]), file[furthest[:-1]])
    first, stop, file = (field[shared.first < shared.stop] for field in shared)
    return Stretches(first, np.maximum.accumulate(stop), file)


def _spans(table: LongTable, block: slice) -> Array | None:
    """Return the series, the file, the first row and the stop of each file's whole times in a block, as (4, spans)."""
    if not (part := whole_moments(table, block)):
        return None
    is_new = changes(table.series[part], table.time[part])
    edges, moment = np.append(numbers(part)[is_new], part.stop), np.cumsum(is_new) - 1
    return _joined_spans(table.series[part], table.origin[part] >> LINE_BITS, edges[moment], edges[moment + 1])


def _joined_spans(series: Array, file: Array, first: Array, stop: Array) -> Array:
    """Return one span for each series and file, given several in the order of their rows."""
    order = np.lexsort([file, series])
    is_new = changes(series[order], file[order])
    firsts, lasts = order[is_new], order[np.roll(is_new, -1)]
    return np.stack([series[firsts], file[firsts], first[firsts], stop[lasts]])


def _matched(table: LongTable, stretches: Stretches, part: slice, is_lenient: bool = False) -> _Matched:
    """Pair off the rows of some whole times. A row that one file has twice needs two twins in another.

    If it ``is_lenient``, the columns that have empty cells are passed over. The earlier export may have lacked them.
    """
    stretch = np.searchsorted(stretches.first, numbers(part), side="right") - 1
    is_shared = (stretch >= 0) & (numbers(part) < stretches.stop[stretch])
    rows = table[part][is_shared]
    file, moment = rows.origin >> LINE_BITS, np.cumsum(changes(rows.series, rows.time))
    cells = np.where(np.isnan(rows.values), np.inf, rows.values)
    if is_lenient and (is_complete := np.isfinite(cells).all(axis=0)).any():
        cells = cells[:, is_complete]
    content = np.unique(np.column_stack([moment, cells]), axis=0, return_inverse=True)[1].reshape(-1)
    order = np.lexsort([file, content])
    place = np.arange(len(order))
    turn = np.empty_like(place)  # how many rows of its own file before it have the same content
    turn[order] = place - np.maximum.accumulate(np.where(changes(content[order], file[order]), place, 0))
    _, originals, pair, sizes = np.unique(
        content * len(turn) + turn, return_index=True, return_inverse=True, return_counts=True
    )
    shared = numbers(part)[is_shared]
    return _Matched(shared, stretches.file[stretch[is_shared]], sizes[pair] > 1, shared[originals[pair]])


def _tally(table: LongTable, stretches: Stretches, files: int, block: slice) -> Array:
    """Count, for each file that stretches are judged with, the rows that have a twin and those that have none.

    The result is (5, files): rows with a twin; those of them at a time where all rows have one; rows without one, in
    that file and in the others; and rows that have a twin but for empty cells.
    """
    part = whole_moments(table, block) or slice(0, 0)
    found, is_alike = _matched(table, stretches, part), _matched(table, stretches, part, is_lenient=True).has_twin
    moment = np.cumsum(changes(table.series[found.rows], table.time[found.rows]))
    at_equal_time = np.bincount(moment, ~found.has_twin)[moment] == 0
    is_own = table.origin[found.rows] >> LINE_BITS == found.judged_with
    kinds = (found.has_twin, at_equal_time, ~found.has_twin & is_own, ~found.has_twin & ~is_own, is_alike)
    return np.stack([np.bincount(found.judged_with[kind], minlength=files) for kind in kinds])
