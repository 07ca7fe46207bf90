"""Running tasks on a Dask cluster, once its workers have shown that they can do the job."""

import pkgutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from seqcut.core.errors import SeqcutError, import_extra, refusing_os_errors
from seqcut.core.tasks import Run
from seqcut.core.version import __version__
from seqcut.jobs.make.running import Runner
from seqcut.prepare.read.sources import Source
from seqcut.store import publish
from seqcut.store.folder import Folder

_SHARE = "mount it at the same path on every machine, or use a URL and give the workers its credentials"


@contextmanager
def cluster(address: str, reads: Sequence[Source], writes: Sequence[Folder]) -> Iterator[Run]:
    """Run tasks on the workers of a scheduler. They will open ``reads`` themselves, and write to ``writes``."""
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
            _check_workers(client, reads, writes)
            yield Runner(
                partial(client.submit, pure=False),
                lambda: 2 * sum(client.nthreads().values()),
                partial(client.run, on_error="ignore"),
            )
        except (TimeoutError, distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise SeqcutError(f"the cluster at {address} failed: {error}", "see the logs of its workers") from error


def _check_workers(client: Any, reads: Sequence[Source], writes: Sequence[Folder]) -> None:
    # Any other release of seqcut might lack a function of this one, so the standard library is asked.
    versions = client.run(pkgutil.resolve_name, "seqcut:__version__", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            has = f"seqcut {version}" if isinstance(version, str) else "no seqcut"
            raise SeqcutError(
                f"the worker at {worker} has {has}, and this is seqcut {__version__}",
                "install the same seqcut on every machine, and restart the workers",
            )
    sights = {source.name: partial(_opens, source) for source in reads[:1]}
    for folder in writes[:1]:
        # The worker may have a folder of that name on a disk of its own.
        staging, mark = publish.stage(folder), f"mark-{uuid.uuid4().hex}"
        with staging.writing(mark) as file:
            file.write(b"\n")
        sights[folder.name] = partial(staging.is_file, mark)
    for name, sees in sights.items():
        for worker, seen in client.run(sees, on_error="return").items():
            if seen is not True:
                raise SeqcutError(f"the worker at {worker} cannot see {name}", _SHARE)


def _opens(source: Source) -> bool:
    with source.raw():
        return True
