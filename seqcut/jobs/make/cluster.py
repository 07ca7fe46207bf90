"""Running tasks on a Dask cluster, once its workers have shown that they can do the job."""

import pickle
import pkgutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from seqcut.core.errors import SeqcutError, import_extra, refusing_os_errors
from seqcut.core.tasks import Task
from seqcut.core.version import __version__
from seqcut.jobs.make.running import Runner
from seqcut.prepare.read.sources import Source
from seqcut.store import publish
from seqcut.store.folder import Folder

_SHARE = "mount it at the same path on every machine, or use a URL and give the workers its credentials"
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
    return import_extra("distributed.protocol.pickle", "dask").cloudpickle.dumps(function)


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


class Cluster(Runner):
    """The workers of one scheduler."""

    remote = True

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._unfinished: set[Any] = set()
        self._threads, self._counted = 0, -_RECOUNT_SECONDS

    @contextmanager
    def failing(self) -> Iterator[None]:
        distributed = import_extra("distributed", "dask")
        try:
            yield
        except (
            TimeoutError,
            distributed.KilledWorker,
            distributed.client.FutureCancelledError,
            distributed.comm.CommClosedError,
        ) as error:
            message = f"the cluster at {self._address} failed: {error}"
            raise SeqcutError(message, "see the logs of its workers") from error

    def threads(self) -> int:
        if time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            with self.failing():
                self._threads, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._threads

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> _Pending:
        future = self._client.submit(function, *arguments, pure=False, retries=_RETRIES)
        return _Pending(future, self._unfinished, self.failing)

    def submit(self, task: Task) -> _Pending:
        return self._submit(partial(_attempt, task))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> Iterator[Any]:
        packed = _packed(function)
        if len(packed) > _SENT_WITH_EACH_TASK:
            # As the result of a task, and not scattered, it outlives the worker that holds it.
            packed = self._client.submit(partial(bytes, packed), pure=False)
        return self.in_order((self._submit(partial(_with_item, item), packed) for item in items), most)

    def shuffle(
        self,
        send: Callable[[Any], dict[int, bytes]],
        items: Sequence[Any],
        receive: Callable[[int, list[bytes]], Any],
        count: int,
    ) -> list[Any]:
        from seqcut.jobs.make import shuffle

        graph = shuffle.graph(partial(_raising, _packed(send)), items, partial(_call, _packed(receive)), count)
        pending = [_Pending(f, self._unfinished, self.failing) for f in self._client.compute(graph, retries=_RETRIES)]
        return [task.result() for task in pending]

    def everywhere(self, task: Task) -> None:
        with suppress(OSError):
            self._client.run(task, on_error="ignore")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """At its end no task is still at work, so that what they wrote can be cleared away. Ctrl-C does not wait."""
        try:
            yield
        except Exception:
            self._wait()
            raise
        self._wait()

    def _wait(self) -> None:
        while self._unfinished:
            with suppress(Exception):
                self._unfinished.pop().exception()

    def check_versions(self) -> None:
        # Any other release of seqcut might lack a function of this one, so the standard library is asked.
        asked = {"seqcut:__version__": __version__, "sys:implementation.cache_tag": sys.implementation.cache_tag}
        for (name, own), what in zip(asked.items(), ("seqcut", "Python"), strict=True):
            for worker, version in self._client.run(pkgutil.resolve_name, name, on_error="return").items():
                if version != own:
                    has = f"{what} {version}" if isinstance(version, str) else f"no {what}"
                    raise SeqcutError(
                        f"the worker at {worker} has {has}, and this is {what} {own}",
                        f"install the same {what} on every machine, and restart the workers",
                    )

    def check_reading(self, sources: Sequence[Source]) -> None:
        """One file of each folder stands for the rest."""
        for source in {s.path.rpartition("/")[0]: s for s in reversed(sources)}.values():
            self._check_sight(source.name, partial(_opens, source))

    def check_writing(self, folder: Folder) -> None:
        # The worker may have a folder of that name on a disk of its own.
        staging, mark = publish.stage(folder), f"mark-{uuid.uuid4().hex}"
        with staging.writing(mark) as file:
            file.write(b"\n")
        self._check_sight(folder.name, partial(staging.is_file, mark))

    def _check_sight(self, name: str, sees: Callable[[], bool]) -> None:
        for worker, seen in self._client.run(sees, on_error="return").items():
            if seen is not True:
                raise SeqcutError(f"the worker at {worker} cannot see {name}", _SHARE)


def _with_item(item: Any, packed: bytes) -> Any:
    """The item is bound beforehand, since Dask would take a tuple or a list for a part of its graph."""
    return _call(packed, item)


def _raising(packed: bytes, item: Any) -> Any:
    return _accepted(_call(packed, item))


def _opens(source: Source) -> bool:
    with source.raw() as file:
        return file.seek(0, 2) == source.size


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """The cluster of a scheduler, once it has a worker and all its workers have this release."""
    distributed = import_extra("distributed", "dask")
    hint = "start a scheduler and workers, and give --scheduler its address, such as tcp://HOST:8786"
    try:
        with refusing_os_errors(f"reach the scheduler at {address}", hint):
            client = distributed.Client(address, timeout=10, set_as_default=False)
    except ValueError as error:
        raise SeqcutError(f"{address} is not a scheduler's address: {error}", hint) from None
    with client:
        cluster = Cluster(client, address)
        with cluster.failing():
            client.wait_for_workers(1, timeout=60)
            cluster.check_versions()
        yield cluster
