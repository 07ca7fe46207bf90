"""What the stages know of threads and clusters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

Task = Callable[[], Any]


class Run(Protocol):
    """Somewhere to run tasks."""

    remote: bool  # in other processes

    def __call__(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """The results, in order."""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        """The results, in order, of a task for each item; at ``most`` so many are under way.

        A cluster is sent the function only once, and each task gets a copy of its own.
        """

    def everywhere(self, task: Task) -> None:
        """Run a task once in each process that runs tasks."""


class Shuffling(Run, Protocol):
    """A cluster."""

    def threads(self) -> int:
        """As many as it has now."""

    def settle(self) -> None:
        """Wait for the tasks whose results nobody has read. None of them runs again, even if its worker dies."""

    def shuffle(
        self,
        send: Callable[[Any], dict[int, bytes]],
        items: Sequence[Any],
        receive: Callable[[int, list[bytes]], Any],
        count: int,
    ) -> list[Any]:
        """Each item sends parcels to some of ``count`` numbers. Each number receives its own in the items' order."""
