"""``--label-rule``: the label of the window that ends at each row."""

import numpy as np

from seqcut.arrays import Array, blocks, changes, offsets, owner
from seqcut.engine import passes
from seqcut.engine.blocks import numbers
from seqcut.recipe.index import Runs

AGGREGATING = ("max", "majority")


def of_windows(labels: Array, runs: Runs, steps: int, rule: str) -> Array:
    """Return, for each row, the label of the last ``steps`` rows of its run up to it. ``labels`` is (N,) or (N, k)."""
    aggregate = _largest if rule == "max" else _commonest
    run_firsts = np.append(0, runs.first_row)

    def of_block(block: slice) -> Array:
        around = slice(max(block.start - steps + 1, 0), block.stop)
        rows = numbers(around)
        first = np.clip(run_firsts[owner(run_firsts, rows)], np.maximum(rows - steps + 1, around.start), rows)
        return aggregate(labels[around], first - around.start)[block.start - around.start :]

    return passes.computed(of_block, blocks(len(labels)))


def _largest(labels: Array, first: Array) -> Array:
    """Return the largest label of rows ``[first[i], i]`` for each i.

    Each round doubles how far back a row has looked.
    """
    rows, reach, largest = np.arange(len(labels)), 1, labels
    result = labels.copy()
    while (longer := rows - first + 1 >= reach).any():
        # Two stretches of this reach, one from each end, cover a window of less than twice it.
        result[longer] = np.maximum(largest[longer], largest[first[longer] + reach - 1])
        largest, reach = np.maximum(largest, largest[np.maximum(rows - reach, 0)]), 2 * reach
    return result


def _commonest(labels: Array, first: Array) -> Array:
    """Return the commonest label of rows ``[first[i], i]`` for each i. A tie goes to the class that occurs last.

    Each row stands for its class in the windows where it is that class's last row. So the work grows with the classes
    that one window holds, and not with all that there are.
    """
    count, by_class = len(labels), np.argsort(labels, kind="stable")
    new_class = changes(labels[by_class])
    keys = np.cumsum(new_class) * count + by_class  # sorted
    next_of_class = np.where(np.roll(new_class, -1), count, np.roll(by_class, -1))
    ends = np.minimum(next_of_class, np.searchsorted(first, by_class, side="right"))
    edges, best = offsets(ends - by_class), np.zeros(count, np.int64)
    for block in blocks(int(edges[-1])):
        place = owner(edges, numbers(block))
        row = by_class[place]
        window = row + numbers(block) - edges[place]
        occurrences = place + 1 - np.searchsorted(keys, keys[place] - row + first[window])
        np.maximum.at(best, window, occurrences * count + row)
    return labels[best % count]
