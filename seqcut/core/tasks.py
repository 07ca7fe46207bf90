"""What the stages know of threads and clusters."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

Task = Callable[[], Any]


class Run(Protocol):
    """Somewhere to run tasks."""

    def __call__(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """The results, in order."""

    def everywhere(self, task: Task) -> None:
        """Run a task once in each process that runs tasks."""
