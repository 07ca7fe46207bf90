"""The borders where ``--val-where`` or ``--test-where`` has marked rows."""

from collections.abc import Callable

import numpy as np

from seqcut.core.arrays import Array, blocks, offsets, owner
from seqcut.core.errors import SeqcutError
from seqcut.core.options import SPLITS, Borders
from seqcut.prepare.clean.value import Steady
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import numbers, with_previous
from seqcut.prepare.table.spill import column_of

_UNUSED = len(SPLITS)


def borders(
    steady: Steady,
    times: Array,
    edges: Array,
    tick: Array | None,
    options: Borders,
    divide: Callable[[Array, Array], Array],
) -> Array:
    """How many ticks into each timeline the splits end: ``(timelines, 3)``. ``divide`` gives those of the rest."""
    side, parts, count = _by_tick(steady, tick, len(times)), blocks(len(times)), len(edges) - 1

    def tally(sides: Array) -> Array:
        """``(timelines, splits and unused)``."""
        counts = passes.total(
            lambda p: np.bincount(owner(edges, numbers(p)) * 4 + sides[p], minlength=4 * count), parts
        )
        return counts.reshape(count, 4)

    rest = offsets(tally(side)[:, 0])
    if not rest[-1]:
        raise SeqcutError(
            "every row is in val or test, so none is left for train", "choose fewer rows with the -where flags"
        )
    ends = rest[:-1, None] + divide(passes.computed(lambda part: times[part][side[part] == 0], parts), rest)
    others = np.array([n for n, name in enumerate(SPLITS) if name not in options.chosen] + [_UNUSED] * 3, np.int8)
    before = offsets(np.array(list(passes.each(lambda part: np.count_nonzero(side[part] == 0), parts))))

    def divided(part: slice) -> Array:
        sides, first = side[part].copy(), before[part.start // parts[0].stop]
        free = np.flatnonzero(sides == 0)
        own = ends[owner(edges, part.start + free)]
        sides[free] = others[(first + np.arange(len(free))[:, None] >= own).sum(axis=1)]
        return sides

    def falls(part: slice) -> Array:
        rows = with_previous(part)
        found = (np.diff(sides[rows]) < 0) & (np.diff(owner(edges, numbers(rows))) == 0)
        return found if part.start else np.append(False, found)

    sides = passes.computed(divided, parts)
    if (at := passes.first_marked(falls, parts)) is not None:
        raise _out_of_order(steady, at if tick is None else int((tick == at).argmax()), *sides[at - 1 : at + 1])
    return np.cumsum(tally(sides)[:, :3], axis=1)


def _by_tick(steady: Steady, tick: Array | None, ticks: int) -> Array:
    table, side = steady.table, steady.table.side
    assert side is not None
    if tick is None:
        return side
    sides = column_of(np.zeros(part.stop - part.start, np.int8) for part in blocks(ticks))
    for part in table.narrow_blocks():
        np.maximum.at(sides, tick[part], side[part])
    for part in table.narrow_blocks():
        if (differs := sides[tick[part]] != side[part]).any():
            where = steady.legend.origins.where(table.origin[part.start + differs.argmax()])
            message = f"{where}: another member of its group is in another split at that time"
            raise SeqcutError(message, "choose whole groups, or stretches of time, with the -where flags")
    return sides


def _out_of_order(steady: Steady, row: int, earlier: int, later: int) -> SeqcutError:
    legend, table = steady.legend, steady.table
    where = (
        f"{legend.origins.where(table.origin[row])}: "
        f"a row of {SPLITS[later]}{legend.series.mention(table.series[row], 'in')}"
    )
    if earlier == _UNUSED:
        return SeqcutError(
            f"{where} follows rows that --split leaves unused", "give --split fractions, or one count and rest"
        )
    return SeqcutError(
        f"{where} comes after rows of {SPLITS[earlier]}, which would leak its future",
        "hold out whole series, named by --id, or the end of each; files with no time column must be given in order",
    )
