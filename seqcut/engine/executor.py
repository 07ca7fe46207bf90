"""The one interface through which work is run, whether in this thread, on a pool of threads or on a Dask cluster."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any, NamedTuple

Task = Callable[[], Any]


class Executor:
    """Runs tasks one after the other in the calling thread. Its subclasses run them side by side."""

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

    @contextmanager
    def abandoning(self) -> Iterator[Event | None]:
        """Yield an event that is set at the end, which tells a long task that nobody waits for it any more."""
        abandoned = Event()
        try:
            yield abandoned
        finally:
            abandoned.set()

    def everywhere(self, task: Task) -> None:
        """Run a task once in each process that runs tasks."""
        task()


class Executors(NamedTuple):
    """The executors that write the two kinds of file."""

    rows: Executor  # storing the rows
    shards: Executor  # writing the shards
