"""Running tasks on threads or on a Dask cluster, with results in order."""

import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from seqcut.core.errors import SeqcutError, import_extra, refusing_os_errors
from seqcut.core.tasks import Run, Task


@dataclass(frozen=True)
class _Runner:
    submit: Callable[[Task], Any]
    ahead: int  # Only so many tasks wait at a time, which bounds the memory that they and their results hold.
    broadcast: Callable[[Task], Any] = operator.call

    def __call__(self, tasks: Iterable[Task]) -> Iterator[Any]:
        waiting: deque[Any] = deque()
        try:
            for task in tasks:
                waiting.append(self.submit(task))
                if len(waiting) > self.ahead:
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
        yield _Runner(pool.submit, 2 * (jobs or cores))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Run]:
    """Run tasks on the workers of a Dask scheduler."""
    distributed = import_extra("distributed", "dask")
    hint = "start a scheduler and workers, and give --scheduler its address, such as tcp://HOST:8786"
    try:
        with refusing_os_errors(f"reach the scheduler at {address}", hint):
            client = distributed.Client(address, timeout=10, set_as_default=False)
    except ValueError as error:
        raise SeqcutError(f"{address} is not a scheduler's address: {error}", hint) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            ahead = 2 * sum(client.nthreads().values())
            yield _Runner(partial(client.submit, pure=False), ahead, partial(client.run, on_error="ignore"))
        except (TimeoutError, distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise SeqcutError(f"the cluster at {address} failed: {error}", "see the logs of its workers") from error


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
