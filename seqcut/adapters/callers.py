"""Which trainer is asking for batches.

Trainers deal out or average batches in ways that they do not tell a dataset. Only the call stack shows them.
"""

import inspect
from typing import Any

_LIGHTNING_EVALUATION = ("lightning.pytorch.loops.evaluation_loop", "pytorch_lightning.loops.evaluation_loop")


def _caller(*modules: str) -> Any:
    """Return the outermost object whose method, in one of these modules, has led to this call, or None."""
    frame, found = inspect.currentframe(), None
    while frame:
        if frame.f_globals.get("__name__") in modules:
            found = frame.f_locals.get("self", found)
        frame = frame.f_back
    return found


def accelerate_loader() -> Any:
    """Return the loader that Accelerate has prepared, if that is asking. A forked worker inherits the answer."""
    return _caller("accelerate.data_loader")


def lightning_evaluates() -> bool:
    """Return whether Lightning's loop of validation or test is asking."""
    return _caller(*_LIGHTNING_EVALUATION) is not None
