"""The linear baseline: one least-squares map from a target's S inputs to its H outputs."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from seqcut.arrays import Array
from seqcut.engine.threads import interruptibly
from seqcut.messages.notices import progress

MAX_STEPS = 8192  # Its normal equations then take half a gigabyte.
# The fit takes the examples times the square of S, so both are bounded. An example is one target of one window.
_MOST_EXAMPLES, _MOST_WORK = 300_000, 4e11
_LARGEST_SVD = 1024
_GATHERED_CELLS = 1 << 25


def _design(inputs: Array) -> Array:
    """Return inputs less their last value. That leaves the last column 0, so it serves as the intercept."""
    design = inputs - inputs[..., -1:]
    design[..., -1] = 1
    return design


def most_examples(steps: int) -> int:
    """Return how many examples are enough for a fit."""
    return int(np.clip(_MOST_WORK / steps**2, 2 * steps, _MOST_EXAMPLES))


def cells_at_a_time(steps: int) -> int:
    """Return how many cells to gather at once. Adding to a large matrix costs as much as a thin product does."""
    return min(4 * steps**2, _GATHERED_CELLS)


def fit(examples: Iterable[tuple[Array, Array]], steps: int, horizon: int) -> Callable[[Array], Array]:
    """Return a function from inputs (..., S) to outputs (..., H), fitted on pairs of (examples, S) and (examples,
    H).
    """
    gram, moments, done = np.zeros((steps, steps)), np.zeros((steps, horizon)), 0
    for inputs, outputs in examples:
        progress("fitting linear", done := done + len(inputs))
        design = _design(inputs)
        gram += interruptibly(partial(np.matmul, design.T, design))
        moments += design.T @ (outputs - inputs[:, -1:])
    weights = interruptibly(partial(_solve, gram, moments))

    def predict(inputs: Array) -> Array:
        outputs = _design(inputs).reshape(-1, steps) @ weights
        return outputs.reshape(*inputs.shape[:-1], horizon) + inputs[..., -1:]

    return predict


def _solve(gram: Array, moments: Array) -> Array:
    if len(gram) <= _LARGEST_SVD:
        return np.linalg.lstsq(gram, moments)[0]
    # An SVD would take minutes. A trace of ridge serves the same end, where the inputs are not independent.
    gram.flat[:: len(gram) + 1] += 1e-10 * max(gram.trace() / len(gram), 1)
    return np.linalg.solve(gram, moments)
