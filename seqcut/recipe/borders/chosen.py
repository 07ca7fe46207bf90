"""The borders where ``--val-where`` or ``--test-where`` has marked rows."""

from collections.abc import Callable

import numpy as np

from seqcut.arrays import Array, blocks, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers, with_previous
from seqcut.engine.spill import column_of
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.options.table import SPLITS, TableOptions
from seqcut.table.table import Table

_UNUSED = len(SPLITS)


def borders(
    cleaned: Table,
    times: Array,
    edges: Array,
    tick: Array | None,
    options: TableOptions,
    divide: Callable[[Array, Array], Array],
) -> Array:
    """Return how many ticks into each timeline the splits end: ``(timelines, 3)``.

    ``divide`` gives those of the rest.
    """
    side, slices, count = _by_tick(cleaned, tick, len(times)), blocks(len(times)), len(edges) - 1

    def tally(sides: Array) -> Array:
        """Return how many ticks of each timeline lie in each split and in none, as (timelines, 4)."""
        counts = passes.total(
            lambda p: np.bincount(owner(edges, numbers(p)) * 4 + sides[p], minlength=4 * count), slices
        )
        return counts.reshape(count, 4)

    rest = offsets(tally(side)[:, 0])
    if not rest[-1]:
        raise SeqcutError(
            "every row is in val or test, so none is left for train", "choose fewer rows with the -where flags"
        )
    ends = rest[:-1, None] + divide(passes.computed(lambda block: times[block][side[block] == 0], slices), rest)
    others = np.array([n for n, name in enumerate(SPLITS) if name not in options.chosen] + [_UNUSED] * 3, np.int8)
    before = offsets(np.array(list(passes.each(lambda block: np.count_nonzero(side[block] == 0), slices))))

    def divided(block: slice) -> Array:
        sides, first = side[block].copy(), before[block.start // slices[0].stop]
        free = np.flatnonzero(sides == 0)
        own = ends[owner(edges, block.start + free)]
        sides[free] = others[(first + np.arange(len(free))[:, None] >= own).sum(axis=1)]
        return sides

    def falls(block: slice) -> Array:
        rows = with_previous(block)
        found = (np.diff(sides[rows]) < 0) & (np.diff(owner(edges, numbers(rows))) == 0)
        if block.start:
            return found
        return np.append(False, found)

    sides = passes.computed(divided, slices)
    if (at := passes.first_marked(falls, slices)) is not None:
        raise _out_of_order(cleaned, at if tick is None else int((tick == at).argmax()), *sides[at - 1 : at + 1])
    return np.cumsum(tally(sides)[:, :3], axis=1)


def _by_tick(cleaned: Table, tick: Array | None, ticks: int) -> Array:
    table, side = cleaned.rows, cleaned.rows.side
    assert side is not None
    if tick is None:
        return side
    sides = column_of(np.zeros(block.stop - block.start, np.int8) for block in blocks(ticks))
    for block in table.narrow_blocks():
        np.maximum.at(sides, tick[block], side[block])
    for block in table.narrow_blocks():
        if (differs := sides[tick[block]] != side[block]).any():
            where = cleaned.provenance.of_row(table.origin[block.start + differs.argmax()])
            message = f"{where}: another member of its group is in another split at that time"
            raise SeqcutError(message, "choose whole groups, or stretches of time, with the -where flags")
    return sides


def _out_of_order(cleaned: Table, row: int, earlier: int, later: int) -> SeqcutError:
    table = cleaned.rows
    where = f"{cleaned.where(row)}: a row of {SPLITS[later]}{cleaned.series.mention(table.series[row], 'in')}"
    if earlier == _UNUSED:
        return SeqcutError(
            f"{where} follows rows that --split leaves unused",
            use("give", "split").then("fractions, or one count and rest"),
        )
    return SeqcutError(
        f"{where} comes after rows of {SPLITS[earlier]}, which would leak its future",
        use("hold out whole series, named by", "id"),
        "hold out the end of each, and give files with no time column in order",
    )
