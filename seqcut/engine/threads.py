"""Running tasks in parallel, with results in order."""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from seqcut.engine.executor import Executor, Task


class PooledExecutor(Executor, ABC):
    """Runs tasks in parallel. About two tasks per thread are under way, which bounds the memory of their results."""

    @abstractmethod
    def submit(self, task: Task) -> Any:
        """Start a task, and return its future."""

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        return self.in_order(map(self.submit, tasks), None)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        return self.in_order((self.submit(partial(function, item)) for item in items), most)

    def in_order(self, futures: Iterable[Any], most: int | None) -> Iterator[Any]:
        """Yield the futures' results in order.

        ``futures`` should start each task only when it is advanced. It is advanced only while few results are unread:
        fewer than ``most``, and at most two per thread.
        """
        waiting: deque[Any] = deque()
        try:
            for future in futures:
                waiting.append(future)
                if len(waiting) == most or len(waiting) > 2 * self.threads():
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()


class _ThreadExecutor(PooledExecutor):
    def __init__(self, pool: ThreadPoolExecutor, count: int) -> None:
        self._pool = pool
        self._count = count

    def threads(self) -> int:
        return self._count

    def submit(self, task: Task) -> Any:
        return self._pool.submit(task)


@contextmanager
def threads(jobs: int | None) -> Iterator[Executor]:
    """Yield an executor that runs tasks on ``jobs`` threads, by default one for each core."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    if jobs == 1:
        yield Executor()
        return
    pool = ThreadPoolExecutor(jobs or cores)
    try:
        yield _ThreadExecutor(pool, jobs or cores)
    finally:
        pool.shutdown(cancel_futures=True)


def on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Yield ``function(item)`` for each item in order, while the next few are computed on other threads."""
    with threads(None) as executor:
        yield from executor.map(function, items)


def call_behind(function: Callable[[Any], Any], items: Iterable[Any]) -> None:
    """Call a function with each item in order, on one other thread, while this one makes the next items."""
    with ThreadPoolExecutor(1) as pool:
        for _ in _ThreadExecutor(pool, 1).map(function, items):
            pass


def interruptibly(task: Task) -> Any:
    """Run a task on another thread, and return its result.

    Use this for a long call into compiled code, which on the main thread would keep Ctrl-C waiting.
    """
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future.result()
