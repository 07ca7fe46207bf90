"""The linear baseline: one least-squares map from a target's S inputs to its H outputs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.report import notice, progress
from seqcut.jobs.make.running import interruptibly
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.load.opened import OpenedDataset

MAX_STEPS = 8192  # Its normal equations then take half a gigabyte.
# The fit takes the examples times the square of S, so both are bounded. An example is one target of one window.
_MOST_EXAMPLES, _MOST_WORK = 300_000, 4e11
_LARGEST_SVD = 1024
_GATHERED_CELLS = 1 << 25


def _design(inputs: Array) -> Array:
    """Inputs less their last value. That leaves the last column 0, so it serves as the intercept."""
    design = inputs - inputs[..., -1:]
    design[..., -1] = 1
    return design


def fit(opened: OpenedDataset, purpose: str) -> Callable[[Array], Array] | None:
    """A function from inputs (..., S) to outputs (..., H), fitted on training windows of every phase."""
    steps, predict = opened.options.steps, opened.options.predict
    if "train" not in opened.manifest.splits or steps > MAX_STEPS:
        notice(f"linear is left out: it needs a train split, and at most {MAX_STEPS:,} steps")
        return None
    train = Forecasts(opened, "train", purpose, every_window=True)
    examples = int(np.clip(_MOST_WORK / steps**2, 2 * steps, _MOST_EXAMPLES))
    gram, moments = np.zeros((steps, steps)), np.zeros((steps, predict))
    # Adding to a large matrix costs as much as a thin product does, so long windows come in large parts.
    for part in train.parts(examples, cells=min(4 * steps**2, _GATHERED_CELLS)):
        progress("fitting linear", part.place.stop)
        targets = train.targets(part)
        inputs, outputs, whole = targets.inputs, targets.outputs.swapaxes(1, 2), targets.scored.all(axis=1)
        design = _design(inputs)[whole]
        gram += interruptibly(partial(np.matmul, design.T, design))
        moments += design.T @ (outputs - inputs[..., -1:])[whole]
    weights = interruptibly(partial(_solve, gram, moments))
    return lambda inputs: _design(inputs) @ weights + inputs[..., -1:]


def _solve(gram: Array, moments: Array) -> Array:
    if len(gram) <= _LARGEST_SVD:
        return np.linalg.lstsq(gram, moments)[0]
    # An SVD would take minutes. A trace of ridge serves the same end, where the inputs are not independent.
    gram.flat[:: len(gram) + 1] += 1e-10 * max(gram.trace() / len(gram), 1)
    return np.linalg.solve(gram, moments)
