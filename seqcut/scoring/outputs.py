"""Taking the outputs of other libraries' models as they come."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqcut.load.forecasts import Forecasts
from seqcut.load.units import as_array
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.task import Task


def unwrapped(given: Any) -> Any:
    """Return the predictions within the named tuples of pytorch-forecasting, and anything else as it is."""
    if isinstance(given, tuple) and hasattr(given, "output"):
        given = given.output
    if not (isinstance(given, tuple) and hasattr(given, "prediction")):
        return given
    # This is what the network itself gives. Quantiles are forecasts, but a single number need not be one.
    tensors = given.prediction if isinstance(given.prediction, list | tuple) else [given.prediction]
    if any(tensor.shape[-1] == 1 for tensor in tensors):
        raise UsageError(
            "the raw output of a model without quantiles may be no forecast: under PoissonLoss it is a logarithm",
            'give the result of loader.predict(model), or of model.predict(loader) without mode="raw"',
        )
    return given.prediction


def numbers_for(given: Any, task: Task) -> Any:
    """Return the numbers that a model's output holds for the windows of a task."""
    if isinstance(given, Forecasts):
        return given.values_for(task.opened, task.windows.split)
    return _targets_joined(given, task)


def _targets_joined(given: Any, task: Task) -> Any:
    """Return a list that has a tensor for each target as one array, and anything else as it is."""
    if not (isinstance(given, list | tuple) and task.design.predict and len(given) == len(task.columns) > 1):
        return given
    shapes = {tuple(tensor.shape) if hasattr(tensor, "detach") else () for tensor in given}
    count, horizon = task.windows.array_length, task.design.predict
    if len(shapes) > 1 or min(shapes)[:2] != (count, horizon):
        return given
    if count == horizon == len(given):
        message = f"the {count} tensors of the predictions could be one for each target, or one for each window"
        raise SeqcutError(message, "join them with torch.stack: along dim=2 for targets, and dim=0 for windows")
    return np.stack(list(map(as_array, given)), axis=2)


def options_for(given: Any, asked: ScoreOptions) -> ScoreOptions:
    """Return the options by which an array is read. ``Forecasts`` know their own units, axes and levels."""
    if not isinstance(given, Forecasts):
        return asked
    return replace(asked, units="scaled", quantiles=given.levels or None, samples=False, time_major=None)
