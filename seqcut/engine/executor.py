"""The one interface through which work is run, whether in this thread, on a pool of threads or on a Dask cluster."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any, NamedTuple

Task = Callable[[], Any]


class Executor:
    """Runs tasks one after the other in the calling thread. Subclasses run tasks in parallel."""

    def threads(self) -> int:
        """Return how many tasks can run at once. On a cluster the number may change during a job."""
        return 1

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Run the tasks, and yield their results in order."""
        return map(operator.call, tasks)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        """Yield ``function(item)`` for each item, in order. ``most`` limits the number of calls that are under way.

        On a cluster the function is pickled only once, and each task unpickles a separate copy.
        """
        return map(function, items)

    @contextmanager
    def abandoning(self) -> Iterator[Event | None]:
        """Yield an event that is set when the context exits. A long task can poll the event to stop early."""
        abandoned = Event()
        try:
            yield abandoned
        finally:
            abandoned.set()

    def everywhere(self, task: Task) -> None:
        """Run a task once in each process that runs tasks."""
        task()


class Executors(NamedTuple):
    """The executors that write a dataset's files."""

    rows: Executor  # stores the rows
    shards: Executor  # writes the shards
