"""Running tasks on a Dask cluster."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from seqcut.cluster.vetting import check_versions, for_this_release
from seqcut.engine.executor import Task
from seqcut.engine.threads import PooledExecutor
from seqcut.messages.errors import SeqcutError, import_extra, refusing_os_errors

_RETRIES = 2
_SENT_WITH_EACH_TASK = 1 << 14  # bytes
_RECOUNT_SECONDS = 0.2


class _Refused(NamedTuple):
    """What a task returns for bad input. Raised there, it would be tried again and logged."""

    error: SeqcutError


def _attempt(task: Task) -> Any:
    try:
        return task()
    except SeqcutError as error:
        if isinstance(error.__cause__ or error.__context__, OSError):
            raise
        return _Refused(error)


def _call(packed: bytes, *arguments: Any) -> Any:
    """Dask's wire carries code as pickles. Nothing that is read from a file is ever unpickled."""
    return _attempt(partial(pickle.loads(packed), *arguments))


def _packed(function: Callable[..., Any]) -> bytes:
    return import_extra("distributed.protocol.pickle", "dask").cloudpickle.dumps(for_this_release(function))


def _accepted(result: Any) -> Any:
    if isinstance(result, _Refused):
        raise result.error
    return result


class _Pending:
    """A task on the cluster. Dask cannot stop one that has begun, so it stays among ``unfinished`` until it is read."""

    def __init__(self, future: Any, unfinished: set[Any], failing: Callable[[], Any]) -> None:
        self._future, self._unfinished, self._failing = future, unfinished, failing
        unfinished.add(future)

    def result(self) -> Any:
        with self._failing():
            found = self._future.result()
        self._unfinished.discard(self._future)
        return _accepted(found)

    def cancel(self) -> None:
        """It is left to finish."""


class Cluster(PooledExecutor):
    """Runs tasks on the workers of one Dask scheduler."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._unfinished: set[Any] = set()
        self._threads, self._counted = 0, -_RECOUNT_SECONDS

    @contextmanager
    def failing(self) -> Iterator[None]:
        """Turn the loss of the cluster into a refusal. Every call to the client is made within this."""
        distributed = import_extra("distributed", "dask")
        losses = distributed.KilledWorker, distributed.client.FutureCancelledError, distributed.comm.CommClosedError
        try:
            yield
        except Exception as error:
            if self._client.status != "running":
                raise SeqcutError(f"lost the scheduler at {self._address}", "see its log, and run again") from error
            if isinstance(error, (TimeoutError, *losses)):
                message = f"the cluster at {self._address} failed: {error}"
                raise SeqcutError(message, "see the logs of its workers") from error
            raise

    def threads(self) -> int:
        if time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            with self.failing():
                self._threads, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._threads

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> _Pending:
        with self.failing():
            future = self._client.submit(function, *arguments, pure=False, retries=_RETRIES)
        return _Pending(future, self._unfinished, self.failing)

    def submit(self, task: Task) -> _Pending:
        return self._submit(partial(_attempt, for_this_release(task)))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        packed = _packed(function)
        if len(packed) > _SENT_WITH_EACH_TASK:
            # As the result of a task, and not scattered, it outlives the worker that holds it.
            with self.failing():
                packed = self._client.submit(partial(bytes, packed), pure=False)
        return self.in_order((self._submit(partial(_with_item, item), packed) for item in items), most)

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
        from seqcut.cluster import shuffle

        graph = shuffle.graph(partial(_raising, _packed(send)), items, partial(_call, _packed(receive)), count)
        with self.failing():
            futures = self._client.compute(graph, retries=_RETRIES)
        pending = [_Pending(future, self._unfinished, self.failing) for future in futures]
        return [task.result() for task in pending]

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """Yield no event, since none can reach a task in another process."""
        yield None

    def everywhere(self, task: Task) -> None:
        with suppress(OSError, SeqcutError), self.failing():
            self._client.run(task, on_error="ignore")

    def ask(self, question: Task) -> dict[str, Any]:
        """Return, by worker, what a function returns or raises there. If one is lost meanwhile, all are asked again."""
        for _ in range(1 + _RETRIES):
            with self.failing():
                # An adaptive cluster starts a worker only once there is a task for it.
                self._waking = self._client.submit(int, pure=False)
                self._client.wait_for_workers(1, timeout=60)
                answers = self._client.run(question, on_error="return")
            silent = [worker for worker, answer in answers.items() if isinstance(answer, OSError)]
            if not silent:
                return answers
        raise SeqcutError(f"the worker at {silent[0]} does not answer its scheduler", "see its log, or stop it")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wait at the end until no task is at work, so that their files can be cleared. Ctrl-C does not wait."""
        try:
            yield
        except Exception:
            self.wait_for_unread()
            raise
        self.wait_for_unread()

    def wait_for_unread(self) -> None:
        """Wait for the tasks whose results nobody has read. None of them runs again, even if its worker dies."""
        while self._unfinished:
            with suppress(Exception):
                self._unfinished.pop().exception()


def _with_item(item: Any, packed: bytes) -> Any:
    """Call a packed function with one item. The item is bound beforehand, since Dask would take a list for a graph."""
    return _call(packed, item)


def _raising(packed: bytes, item: Any) -> Any:
    return _accepted(_call(packed, item))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler, and yield its cluster once it has a worker and all its workers have this release."""
    distributed = import_extra("distributed", "dask")
    hint = "start a scheduler and workers, and give --scheduler its address, such as tcp://HOST:8786"
    try:
        with refusing_os_errors(f"reach the scheduler at {address}", hint):
            client = distributed.Client(address, timeout=10, set_as_default=False)
    except TypeError as error:
        if not address.startswith("tls:"):
            raise
        hint = "name the certificates in Dask's configuration, under distributed.comm.tls"
        raise SeqcutError(f"cannot reach {address} without TLS certificates", hint) from error
    except ValueError as error:
        raise SeqcutError(f"{address} is not a scheduler's address: {error}", hint) from None
    with client:
        cluster = Cluster(client, address)
        check_versions(cluster.ask)
        yield cluster
