"""``--label-rule``: the label of the window that ends at each row."""

import numpy as np

from seqcut.core.arrays import Array, blocks, owner
from seqcut.core.index import Runs
from seqcut.prepare.table import passes
from seqcut.prepare.table.blocks import numbers


def of_windows(labels: Array, runs: Runs, steps: int, rule: str) -> Array:
    """From each row's label, (N,) or (N, k), to that of its last ``steps`` rows within its run."""
    if rule not in _RULES or not len(runs.rows):
        return labels

    def of_block(block: slice) -> Array:
        around = slice(max(block.start - steps + 1, 0), block.stop)
        rows = numbers(around)
        first = np.clip(runs.first_row[owner(runs.first_row, rows)], np.maximum(rows - steps + 1, around.start), rows)
        return _RULES[rule](labels[around], first - around.start)[block.start - around.start :]

    return passes.computed(of_block, blocks(len(labels)))


def _largest(labels: Array, first: Array) -> Array:
    """Row i's window is rows ``[first[i], i]``. Each round doubles how far back a row has looked."""
    rows, reach, largest = np.arange(len(labels)), 1, labels
    result = labels.copy()
    while (longer := rows - first + 1 >= reach).any():
        # Two stretches of this reach, one from each end, cover a window of less than twice it.
        result[longer] = np.maximum(largest[longer], largest[first[longer] + reach - 1])
        largest, reach = np.maximum(largest, largest[np.maximum(rows - reach, 0)]), 2 * reach
    return result


def _commonest(labels: Array, first: Array) -> Array:
    """A tie goes to the class that occurs last."""
    rows, best, result = np.arange(len(labels)), np.full(len(labels), -1), labels.copy()
    for label in np.unique(labels):
        own = labels == label
        before = np.append(0, np.cumsum(own))
        score = (before[1:] - before[first]) * len(labels) + np.maximum.accumulate(np.where(own, rows, 0))
        result[score > best], best = label, np.maximum(score, best)
    return result


_RULES = {"max": _largest, "majority": _commonest}
