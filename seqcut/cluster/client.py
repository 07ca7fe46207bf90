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
_MOST_BYTES_SENT_WITH_TASK = 1 << 14  # A larger pickled function is sent to the cluster only once.
_RECOUNT_SECONDS = 0.2  # how long a count of the cluster's threads is reused


class _Refused(NamedTuple):
    """The result of a task that met bad input. If the task raised the error, Dask would log it and retry the task."""

    error: SeqcutError


def _attempt(task: Task) -> Any:
    """Run a task on a worker, and return its result or its refusal.

    A refusal that comes from an ``OSError`` is raised instead, since a retry may succeed.
    """
    try:
        return task()
    except SeqcutError as error:
        if isinstance(error.__cause__ or error.__context__, OSError):
            raise
        return _Refused(error)


def _call(packed: bytes, *arguments: Any) -> Any:
    """Unpickle a function on a worker, and run it through ``_attempt``.

    Pickles are how Dask sends code to its workers. Nothing that is read from a file is ever unpickled.
    """
    return _attempt(partial(pickle.loads(packed), *arguments))


def _packed(function: Callable[..., Any]) -> bytes:
    """Return the function as a pickle, with a check that the worker has this release of seqcut."""
    return import_extra("distributed.protocol.pickle", "dask").cloudpickle.dumps(for_this_release(function))


def _unwrap(result: Any) -> Any:
    """Return a task's result, or raise the refusal that the task returned in its place."""
    if isinstance(result, _Refused):
        raise result.error
    return result


class _Pending:
    """A task that has been submitted to the cluster.

    Dask cannot stop a task that has begun, so its future stays in the set ``unfinished`` until the result is read.
    """

    def __init__(self, future: Any, unfinished: set[Any], refusing_losses: Callable[[], Any]) -> None:
        self._future = future
        self._unfinished = unfinished
        self._refusing_losses = refusing_losses
        unfinished.add(future)

    def result(self) -> Any:
        with self._refusing_losses():
            result = self._future.result()
        self._unfinished.discard(self._future)
        return _unwrap(result)

    def cancel(self) -> None:
        """Do nothing: the task is left to finish."""


class Cluster(PooledExecutor):
    """Runs tasks on the workers of one Dask scheduler."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._unfinished: set[Any] = set()
        self._threads = 0
        self._counted_at = -_RECOUNT_SECONDS

    @contextmanager
    def _refusing_losses(self) -> Iterator[None]:
        """Turn a lost scheduler, worker or connection into a refusal. Every call to the client is made in here."""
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
        if time.monotonic() - self._counted_at >= _RECOUNT_SECONDS:
            with self._refusing_losses():
                self._threads = max(1, sum(self._client.nthreads().values()))
                self._counted_at = time.monotonic()
        return self._threads

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> _Pending:
        with self._refusing_losses():
            future = self._client.submit(function, *arguments, pure=False, retries=_RETRIES)
        return _Pending(future, self._unfinished, self._refusing_losses)

    def submit(self, task: Task) -> _Pending:
        return self._submit(partial(_attempt, for_this_release(task)))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        packed = _packed(function)
        if len(packed) > _MOST_BYTES_SENT_WITH_TASK:
            # The pickle is made the result of a task. Unlike scattered data, Dask can restore that if a worker dies.
            with self._refusing_losses():
                packed = self._client.submit(partial(bytes, packed), pure=False)
        return self.in_order((self._submit(partial(_call_with_item, item), packed) for item in items), most)

    def shuffle(
        self,
        send: Callable[[Any], dict[int, bytes]],
        items: Sequence[Any],
        receive: Callable[[int, list[bytes]], Any],
        count: int,
    ) -> list[Any]:
        """Exchange messages of bytes between tasks, and return the results of the ``count`` receivers.

        ``send(item)`` returns messages by the number of their receiver. ``receive(number, messages)`` is called for
        each receiver, with its messages in the order of the items.
        """
        from seqcut.cluster import shuffle

        sender = partial(_call_or_raise, _packed(send))
        receiver = partial(_call, _packed(receive))
        graph = shuffle.graph(sender, items, receiver, count)
        with self._refusing_losses():
            futures = self._client.compute(graph, retries=_RETRIES)
        pending = [_Pending(future, self._unfinished, self._refusing_losses) for future in futures]
        return [task.result() for task in pending]

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """Yield None in place of an event, since an event cannot reach a task in another process."""
        yield None

    def everywhere(self, task: Task) -> None:
        with suppress(OSError, SeqcutError), self._refusing_losses():
            self._client.run(task, on_error="ignore")

    def ask(self, question: Task) -> dict[str, Any]:
        """Call a function on every worker, and return what it returns or raises there, by the worker's address.

        If a worker is lost before it answers, all workers are asked again.
        """
        for _ in range(1 + _RETRIES):
            with self._refusing_losses():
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
        """On exit, wait until no task is running, so that the tasks' files can be removed. Ctrl-C does not wait."""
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


def _call_with_item(item: Any, packed: bytes) -> Any:
    """Call a pickled function with one item.

    The item comes first so that ``partial`` can bind it. Dask would mistake a list among the arguments for a graph.
    """
    return _call(packed, item)


def _call_or_raise(packed: bytes, item: Any) -> Any:
    """Call a pickled function with one item. A refusal is raised on the worker, and not returned."""
    return _unwrap(_call(packed, item))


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
