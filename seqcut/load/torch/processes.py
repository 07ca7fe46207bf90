"""What the PyTorch adapters know of other processes: the ranks, and memory that is shared with workers."""

import os
import sys
from typing import Any
from weakref import WeakSet

import torch
from torch import distributed
from torch.utils.data import get_worker_info


def _rank_in_group() -> tuple[int, int] | None:
    """Return this process's rank and the number of ranks, or None if the process is not in a process group."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def accelerated_loader() -> Any:
    """Return the loader that Accelerate is iterating on several ranks, if any. A forked worker inherits it."""
    if not _rank_in_group():
        return None
    if accelerate := sys.modules.get("accelerate"):
        return accelerate.state.GradientState().active_dataloader
    return None


class Ranks:
    """A callable that returns this process's rank and the number of ranks.

    They are looked up on every call, since a loader may be created before the process group.
    """

    def __init__(self, inherited: tuple[int, int] | None = None) -> None:
        self._inherited = inherited

    def __call__(self) -> tuple[int, int]:
        if rank_in_group := _rank_in_group():
            return rank_in_group
        if get_worker_info() and self._inherited:
            return self._inherited
        return 0, 1

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        # A spawned worker is not in the process group, so it receives its parent's rank and number of ranks.
        return Ranks, (_rank_in_group(),)


_ALIVE: "WeakSet[SharedCounts]" = WeakSet()
if hasattr(os, "register_at_fork"):
    # A rank must have a private copy of the counts before its workers inherit them, and calling the counts makes one.
    os.register_at_fork(before=lambda: [counts() for counts in _ALIVE])


class SharedCounts:
    """Integers that a process shares with its workers, persistent ones too, but never with another rank."""

    def __init__(self, *values: int) -> None:
        self._tensor = torch.tensor(values).share_memory_()
        self._process = os.getpid()
        _ALIVE.add(self)

    def __call__(self) -> Any:
        """Return the integers as a writable NumPy array. A rank that inherited them first makes a private copy."""
        if get_worker_info() is None and (self._process != os.getpid() or not self._tensor.is_shared()):
            self._tensor = self._tensor.clone().share_memory_()
            self._process = os.getpid()
        return self._tensor.numpy()

    def __getstate__(self) -> dict[str, Any]:
        self()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _ALIVE.add(self)
