"""The linear baseline: one least-squares map from a target's S inputs to its H outputs."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.threads import interruptibly
from seqcut.messages.notices import progress

MAX_STEPS = 8192  # The normal equations for this many steps take half a gigabyte.
# The work of a fit is the number of examples times the square of S, so both the examples and the work are bounded.
# An example is one target of one window.
_MOST_EXAMPLES, _MOST_WORK = 300_000, 4e11
_LARGEST_SVD = 1024
_GATHERED_CELLS = 1 << 25


def _design_matrix(inputs: Array) -> Array:
    """Return the inputs minus their last value. The last column would be 0, so it is set to 1 for the intercept."""
    design = inputs - inputs[..., -1:]
    design[..., -1] = 1
    return design


def most_examples(steps: int) -> int:
    """Return how many examples are enough for a fit."""
    return int(np.clip(_MOST_WORK / steps**2, 2 * steps, _MOST_EXAMPLES))


def cells_at_a_time(steps: int) -> int:
    """Return how many cells to gather for one update of the normal equations.

    Adding to a large matrix costs as much as multiplying a few examples, so many steps call for many examples at once.
    """
    return min(4 * steps**2, _GATHERED_CELLS)


def fit(examples: Iterable[tuple[Array, Array]], steps: int, horizon: int) -> Callable[[Array], Array]:
    """Return the least-squares function from inputs (..., S) to outputs (..., H).

    ``examples`` yields pairs of inputs (examples, S) and outputs (examples, H). S is ``steps`` and H is ``horizon``.
    """
    gram, moments = np.zeros((steps, steps)), np.zeros((steps, horizon))
    done = 0
    for inputs, outputs in examples:
        done += len(inputs)
        progress("fitting linear", done)
        design = _design_matrix(inputs)
        gram += interruptibly(partial(np.matmul, design.T, design))
        moments += design.T @ (outputs - inputs[:, -1:])
    weights = interruptibly(partial(_solve, gram, moments))

    def predict(inputs: Array) -> Array:
        outputs = _design_matrix(inputs).reshape(-1, steps) @ weights
        return outputs.reshape(*inputs.shape[:-1], horizon) + inputs[..., -1:]

    return predict


def _solve(gram: Array, moments: Array) -> Array:
    """Return the weights that solve the normal equations, even if ``gram`` is singular. It may change ``gram``."""
    if len(gram) <= _LARGEST_SVD:
        return np.linalg.lstsq(gram, moments)[0]
    # An SVD would take minutes. A tiny ridge penalty also copes with inputs that are linearly dependent.
    gram.flat[:: len(gram) + 1] += 1e-10 * max(gram.trace() / len(gram), 1)
    return np.linalg.solve(gram, moments)
