"""Running tasks on threads or on a Dask cluster, with results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from seqcut.core.errors import SeqcutError, import_extra, refusing_os_errors
from seqcut.core.tasks import Run, Task


def _in_order(submit: Callable[[Task], Any], ahead: int, tasks: Iterable[Task]) -> Iterator[Any]:
    """Only ``ahead`` tasks wait at a time, which bounds the memory that they and their results hold."""
    waiting: deque[Any] = deque()
    try:
        for task in tasks:
            waiting.append(submit(task))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


@contextmanager
def threads(jobs: int | None) -> Iterator[Run]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ThreadPoolExecutor(jobs or cores)
    try:
        yield partial(_in_order, pool.submit, 2 * (jobs or cores))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Run]:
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
            yield partial(_in_order, partial(client.submit, pure=False), 2 * sum(client.nthreads().values()))
        except (TimeoutError, distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise SeqcutError(f"the cluster at {address} failed: {error}", "see the logs of its workers") from error
