"""The linear baseline: one least-squares map from a target's S inputs to its H outputs."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from seqcut.arrays import Array
from seqcut.engine.threads import interruptibly
from seqcut.messages.notices import progress

MAX_STEPS = 8192  # The normal equations for this many steps take half a gigabyte.
# The work of a fit is the number of examples times the square of S, so both the examples and the work are bounded.
# An example is one target of one window.
_MOST_EXAMPLES, _MOST_WORK = 300_000, 4e11
_LARGEST_SVD = 1024
_MOST_STEPS_ON_ONE_THREAD = 256  # On smaller matrices, the threads of BLAS mostly wait for each other.
_GATHERED_CELLS, _KEPT_CELLS = 1 << 25, 1 << 24


class Examples(NamedTuple):
    """Some examples. Those of one target in one series form a group."""

    inputs: Array  # (examples, S)
    outputs: Array  # (examples, H)
    group: Array  # (examples,)


def _design_matrix(inputs: Array, has_intercept: bool) -> Array:
    """Return the inputs minus their last value. The last column would be 0, so it can be the intercept's 1."""
    design = inputs - inputs[..., -1:]
    design[..., -1] = has_intercept
    return design


def sizes(examples: Iterable[Examples], groups: int) -> Array:
    """Return, for each group, the root of the mean squared change from one row of its examples to the next."""
    counts, squares = np.zeros((2, groups))
    for inputs, outputs, group in examples:
        differences = np.diff(np.hstack([inputs, outputs]))
        counts += np.bincount(group, minlength=groups)
        squares += np.bincount(group, np.einsum("ij,ij->i", differences, differences) / differences.shape[1], groups)
    return np.sqrt(squares / np.maximum(counts, 1))


def most_examples(steps: int) -> int:
    """Return how many examples are enough for a fit."""
    return int(np.clip(_MOST_WORK / steps**2, 2 * steps, _MOST_EXAMPLES))


def can_keep_examples(steps: int, horizon: int) -> bool:
    """Return whether all examples of a fit may be held in memory at once."""
    return most_examples(steps) * (steps + horizon) <= _KEPT_CELLS


def cells_at_a_time(steps: int) -> int:
    """Return how many cells to gather for one update of the normal equations.

    Adding to a large matrix costs as much as multiplying a few examples, so many steps call for many examples at once.
    """
    return min(4 * steps**2, _GATHERED_CELLS)


def fit(
    examples: Iterable[Examples], steps: int, horizon: int, group_sizes: Array | None = None
) -> Callable[[Array], Array]:
    """Return the least-squares function from inputs (..., S) to outputs (..., H), for S ``steps`` and H ``horizon``.

    Given ``group_sizes``, each example is divided by the size of its group, so that the largest series does not decide
    the map. No one intercept would suit all sizes, so there is none then.
    """
    gram, moments = np.zeros((steps, steps)), np.zeros((steps, horizon))
    done, has_intercept = 0, group_sizes is None
    with threadpool_limits(1 if steps <= _MOST_STEPS_ON_ONE_THREAD else None, "blas"):
        for inputs, outputs, group in examples:
            done += len(inputs)
            progress("fitting linear", done)
            design, changes = _design_matrix(inputs, has_intercept), outputs - inputs[:, -1:]
            if group_sizes is not None:
                size = np.where(group_sizes > 0, group_sizes, 1)[group, None]
                design, changes = design / size, changes / size
            gram += interruptibly(partial(np.matmul, design.T, design))
            moments += design.T @ changes
        weights = interruptibly(partial(_solve, gram, moments))

    def predict(inputs: Array) -> Array:
        outputs = _design_matrix(inputs, has_intercept).reshape(-1, steps) @ weights
        return outputs.reshape(*inputs.shape[:-1], horizon) + inputs[..., -1:]

    return predict


def _solve(gram: Array, moments: Array) -> Array:
    """Return the weights that solve the normal equations, even if ``gram`` is singular. It may change ``gram``."""
    if len(gram) <= _LARGEST_SVD:
        return np.linalg.lstsq(gram, moments)[0]
    # An SVD would take minutes. A tiny ridge penalty also copes with inputs that are linearly dependent.
    gram.flat[:: len(gram) + 1] += 1e-10 * max(gram.trace() / len(gram), 1)
    return np.linalg.solve(gram, moments)
