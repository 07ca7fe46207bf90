"""``--label-rule max`` and ``majority``: computing the label of the window that ends at each row."""

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, stretch_of
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.recipe.index import Runs

AGGREGATING = ("max", "majority")


def window_labels(labels: Array, runs: Runs, steps: int, rule: str) -> Array:
    """Return, for each row, the label of the window that ends at that row. ``labels`` is (N,) or (N, k).

    The window is the last ``steps`` rows, or fewer at the start of a run. ``rule`` is ``max`` or ``majority``.
    """
    aggregate = _largest if rule == "max" else _commonest
    run_firsts = np.append(0, runs.first_row)

    def labels_of_block(block: slice) -> Array:
        around = slice(max(block.start - steps + 1, 0), block.stop)
        rows = numbers(around)
        first = np.clip(run_firsts[stretch_of(run_firsts, rows)], np.maximum(rows - steps + 1, around.start), rows)
        return aggregate(labels[around], first - around.start)[block.start - around.start :]

    return passes.computed(labels_of_block, blocks(len(labels)))


def _largest(labels: Array, first: Array) -> Array:
    """Return the largest label of rows ``[first[i], i]`` for each i.

    Each round doubles the number of rows over which the running maximum is taken.
    """
    rows = np.arange(len(labels))
    reach = 1
    largest = labels  # for each row, the largest of the last `reach` labels
    result = labels.copy()
    while (longer := rows - first + 1 >= reach).any():
        # Two stretches of `reach` rows, one from each end, cover any window of fewer than 2 * reach rows.
        result[longer] = np.maximum(largest[longer], largest[first[longer] + reach - 1])
        largest = np.maximum(largest, largest[np.maximum(rows - reach, 0)])
        reach *= 2
    return result


def _commonest(labels: Array, first: Array) -> Array:
    """Return the commonest label of rows ``[first[i], i]`` for each i. A tie goes to the class that occurs last.

    In each window, a class is counted only at its last row there. So the work grows with the number of classes in one
    window, and not with the number of classes in all.
    """
    count = len(labels)
    by_class = np.argsort(labels, kind="stable")
    new_class = changes(labels[by_class])
    keys = np.cumsum(new_class) * count + by_class  # sorted
    next_of_class = np.where(np.roll(new_class, -1), count, np.roll(by_class, -1))
    ends = np.minimum(next_of_class, np.searchsorted(first, by_class, side="right"))
    edges = offsets(ends - by_class)
    best = np.zeros(count, np.int64)  # for each window, the largest value of occurrences * count + row
    for block in blocks(int(edges[-1])):
        place = stretch_of(edges, numbers(block))
        row = by_class[place]
        window = row + numbers(block) - edges[place]
        occurrences = place + 1 - np.searchsorted(keys, keys[place] - row + first[window])
        np.maximum.at(best, window, occurrences * count + row)
    return labels[best % count]
