"""The one interface through which work is run, whether in this thread, on a pool of threads or on a Dask cluster."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Task = Callable[[], Any]


class Executor:
    """Runs tasks one after the other in the calling thread. Its subclasses run them side by side."""

    remote = False  # whether the tasks run in other processes

    def threads(self) -> int:
        """Return how many tasks can run at once just now."""
        return 1

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Run the tasks, and yield their results in order."""
        return map(operator.call, tasks)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        """Yield ``function(item)`` for each item, in order, with at ``most`` so many calls under way.

        A cluster is sent the function only once, and each task gets a copy of its own.
        """
        return map(function, items)

    def everywhere(self, task: Task) -> None:
        """Run a task once in each process that runs tasks."""
        task()


class RemoteExecutor(Executor, ABC):
    """An executor whose tasks run in other processes."""

    remote = True

    @abstractmethod
    def settle(self) -> None:
        """Wait for the tasks whose results nobody has read. None of them runs again, even if its worker dies."""

    @abstractmethod
    def shuffle(
        self,
        send: Callable[[Any], dict[int, bytes]],
        items: Sequence[Any],
        receive: Callable[[int, list[bytes]], Any],
        count: int,
    ) -> list[Any]:
        """Exchange parcels of bytes between tasks, and return what each of ``count`` receivers makes of its own.

        ``send(item)`` returns parcels by the number of their receiver, who gets them in the order of the items.
        """
