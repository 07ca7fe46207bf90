"""Running tasks side by side, with results in order."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from seqcut.core.tasks import Run, Task


@dataclass(frozen=True)
class Runner:
    """Only ``ahead()`` tasks wait at a time, which bounds the memory that they and their results hold."""

    submit: Callable[[Task], Any]
    ahead: Callable[[], int]
    broadcast: Callable[[Task], Any] = operator.call

    def __call__(self, tasks: Iterable[Task]) -> Iterator[Any]:
        waiting: deque[Any] = deque()
        try:
            for task in tasks:
                waiting.append(self.submit(task))
                if len(waiting) > self.ahead():
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()

    def everywhere(self, task: Task) -> None:
        self.broadcast(task)


class _Here:
    def __call__(self, tasks: Iterable[Task]) -> Iterator[Any]:
        return map(operator.call, tasks)

    def everywhere(self, task: Task) -> None:
        task()


@contextmanager
def threads(jobs: int | None) -> Iterator[Run]:
    """Run tasks on ``jobs`` threads, by default one for each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if jobs == 1:
        yield _Here()
        return
    pool = ThreadPoolExecutor(jobs or cores)
    try:
        yield Runner(pool.submit, lambda: 2 * (jobs or cores))
    finally:
        pool.shutdown(cancel_futures=True)


def interruptibly(task: Task) -> Any:
    """The result of a long call into compiled code. Made on the main thread, it would keep signals waiting."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future.result()
