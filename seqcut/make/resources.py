"""The threads on which a job runs. This is the only module that chooses between them and a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from seqcut.engine.executor import Executor, Executors
from seqcut.engine.threads import threads
from seqcut.files.folder import Folder
from seqcut.ingest.formats.sources import Inputs
from seqcut.ingest.hashing import Hashes, Piece, hashed_and_checked
from seqcut.make.request import Request

if TYPE_CHECKING:
    from seqcut.cluster.resources import ClusterResources
    from seqcut.ingest.parsing.reader import RowReader

_BACKGROUND_HASH_BYTES = 1 << 20  # A larger input is hashed on a separate thread.


class LocalResources:
    """Runs a job on the threads of this machine. The thread that hashes is stopped when ``stack`` closes."""

    def __init__(self, jobs: int | None, stack: ExitStack) -> None:
        self._jobs = jobs
        self._stack = stack

    def start_hashing(self, pieces: list[Piece]) -> Callable[[], Hashes]:
        """Return a function that gives the hashes of the pieces.

        If an input is large or is a file at a path or URL, hashing starts at once on a thread, and the function waits
        for it. Otherwise the function does the hashing when it is called.
        """
        sources = [piece.source for piece in pieces]
        if not any(each.size > _BACKGROUND_HASH_BYTES or (each.frame is None and each.location) for each in sources):
            return partial(hashed_and_checked, pieces)
        abandoned = Event()
        future = self._stack.enter_context(ThreadPoolExecutor(1)).submit(hashed_and_checked, pieces, abandoned)
        self._stack.callback(abandoned.set)  # Hashing must not keep a refused job waiting.
        return future.result

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return Executor()

    def row_reader(self) -> "RowReader":
        """Return the reader for the rows of the input files."""
        from seqcut.ingest.parsing.reader import RowReader

        return RowReader()

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Executors]:
        """Yield the executors that write the dataset. Within the context, passes over the table use their threads."""
        from seqcut.engine import passes

        with threads(self._jobs) as executor, passes.run_by(passes.PassRunner(executor)):
            yield Executors(executor, executor)


def resources_for(request: Request, tables: Inputs, stack: ExitStack) -> "LocalResources | ClusterResources":
    """Return the resources of a cluster if the request names a scheduler, and those of this machine otherwise."""
    local = LocalResources(request.execution.jobs, stack)
    if not request.execution.scheduler:
        return local
    from seqcut.cluster.resources import ClusterResources

    return ClusterResources(request, tables, stack, local)
