"""What the stages know of threads and clusters."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Task = Callable[[], Any]
# Runs tasks somewhere, and yields their results in order.
Run = Callable[[Iterable[Task]], Iterator[Any]]
