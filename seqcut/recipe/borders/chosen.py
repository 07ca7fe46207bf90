"""The borders where ``--val-where`` or ``--test-where`` has marked rows."""

from collections.abc import Callable

import numpy as np

from seqcut.arrays import Array, blocks, offsets, stretch_of
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, with_previous
from seqcut.engine.spill import column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.options.table import SPLITS, TableOptions
from seqcut.table.table import Table

_UNUSED = len(SPLITS)  # the split number of a tick that lies in no split


def marked_split_ends(
    table: Table,
    times: Array,
    edges: Array,
    tick: Array | None,
    options: TableOptions,
    divide: Callable[[Array, Array], Array],
) -> Array:
    """Return how many ticks into each timeline the three splits end, as ``(timelines, 3)``.

    ``times`` holds the time of each tick, ``edges`` the ticks between which each timeline lies, and ``tick`` the tick
    of each row under ``--group``. The ticks that no flag marks are divided among the remaining splits by ``divide``,
    which takes their times and edges and returns the same kind of result as this function.
    """
    side = _side_of_ticks(table, tick, len(times))
    slices = blocks(len(times))
    timelines = len(edges) - 1

    def tally(sides: Array) -> Array:
        """Return how many ticks of each timeline lie in each split and in none, as (timelines, 4)."""
        counts = passes.total(
            lambda block: np.bincount(stretch_of(edges, numbers(block)) * 4 + sides[block], minlength=4 * timelines),
            slices,
        )
        return counts.reshape(timelines, 4)

    unmarked_edges = offsets(tally(side)[:, 0])
    if not unmarked_edges[-1]:
        raise SeqcutError(
            "every row is in val or test, so none is left for train", "choose fewer rows with the -where flags"
        )
    unmarked_ends = unmarked_edges[:-1, None] + divide(
        passes.computed(lambda block: times[block][side[block] == 0], slices), unmarked_edges
    )
    remaining_splits = np.array(
        [n for n, name in enumerate(SPLITS) if name not in options.chosen] + [_UNUSED] * 3, np.int8
    )
    unmarked_before = offsets(np.array(list(passes.each(lambda block: np.count_nonzero(side[block] == 0), slices))))

    def splits_in_block(block: slice) -> Array:
        """Return the number of the split of each tick in a block, or ``_UNUSED``."""
        sides = side[block].copy()
        first = unmarked_before[block.start // slices[0].stop]
        unmarked = np.flatnonzero(sides == 0)
        timeline_ends = unmarked_ends[stretch_of(edges, block.start + unmarked)]
        sides[unmarked] = remaining_splits[(first + np.arange(len(unmarked))[:, None] >= timeline_ends).sum(axis=1)]
        return sides

    def goes_backwards(block: slice) -> Array:
        """Return a mask of the ticks that lie in an earlier split than the previous tick of their timeline."""
        rows = with_previous(block)
        is_backwards = (np.diff(sides[rows]) < 0) & (np.diff(stretch_of(edges, numbers(rows))) == 0)
        if block.start:
            return is_backwards
        return np.append(False, is_backwards)

    sides = passes.computed(splits_in_block, slices)
    if (at := passes.first_marked(goes_backwards, slices)) is not None:
        row = at if tick is None else int((tick == at).argmax())
        raise _out_of_order(table, row, *sides[at - 1 : at + 1])
    return np.cumsum(tally(sides)[:, :3], axis=1)


def _side_of_ticks(table: Table, tick: Array | None, ticks: int) -> Array:
    """Return ``LongTable.side`` for each tick, and refuse a group whose members disagree on it at some time."""
    rows, side = table.rows, table.rows.side
    assert side is not None
    if tick is None:
        return side
    sides = column_of(np.zeros(block.stop - block.start, np.int8) for block in blocks(ticks))
    for block in rows.narrow_blocks():
        np.maximum.at(sides, tick[block], side[block])
    for block in rows.narrow_blocks():
        if (differs := sides[tick[block]] != side[block]).any():
            where = table.provenance.of_row(rows.origin[block.start + differs.argmax()])
            message = f"{where}: another member of its group is in another split at that time"
            raise SeqcutError(message, "choose whole groups, or stretches of time, with the -where flags")
    return sides


def _out_of_order(table: Table, row: int, previous: int, split: int) -> SeqcutError:
    """Return the error for a row of split number ``split`` that follows a row of the later split ``previous``."""
    rows = table.rows
    where = f"{table.where(row)}: a row of {SPLITS[split]}{table.series.mention(rows.series[row], 'in')}"
    if previous == _UNUSED:
        return SeqcutError(
            f"{where} follows rows that --split leaves unused",
            use("give", "split").then("fractions, or one count and rest"),
        )
    return SeqcutError(
        f"{where} comes after rows of {SPLITS[previous]}, which would leak its future",
        use("hold out whole series, named by", "id"),
        "hold out the end of each, and give files with no time column in order",
    )
