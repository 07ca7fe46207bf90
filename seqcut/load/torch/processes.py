"""What the PyTorch adapters know of other processes: the ranks, and memory that is shared with workers."""

import os
import sys
from typing import Any
from weakref import WeakSet

import torch
from torch import distributed
from torch.utils.data import get_worker_info


def _joined() -> tuple[int, int] | None:
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def accelerated_loader() -> Any:
    """Return the loader that Accelerate is iterating on several ranks, if any. A forked worker inherits it."""
    if _joined() and (accelerate := sys.modules.get("accelerate")):
        return accelerate.state.GradientState().active_dataloader
    return None


class Ranks:
    """This process's rank and the number of ranks, looked up each time, since a loader may be older than they."""

    def __init__(self, inherited: tuple[int, int] | None = None) -> None:
        self._inherited = inherited

    def __call__(self) -> tuple[int, int]:
        return _joined() or (self._inherited if get_worker_info() else None) or (0, 1)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        # A spawned worker is not in the process group, so it is told its parent's place.
        return Ranks, (_joined(),)


_ALIVE: "WeakSet[SharedCounts]" = WeakSet()
if hasattr(os, "register_at_fork"):
    # A rank must have made them its own before its workers inherit them.
    os.register_at_fork(before=lambda: [counts() for counts in _ALIVE])


class SharedCounts:
    """Integers that a process shares with its workers, persistent ones too, but never with another rank."""

    def __init__(self, *values: int) -> None:
        self._tensor, self._process = torch.tensor(values).share_memory_(), os.getpid()
        _ALIVE.add(self)

    def __call__(self) -> Any:
        """Return the integers, as a NumPy array that may be written to."""
        if get_worker_info() is None and (self._process != os.getpid() or not self._tensor.is_shared()):
            self._tensor, self._process = self._tensor.clone().share_memory_(), os.getpid()
        return self._tensor.numpy()

    def __getstate__(self) -> dict[str, Any]:
        self()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _ALIVE.add(self)
