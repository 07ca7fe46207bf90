"""The threads on which one job runs. Here alone it is chosen whether a cluster takes their place."""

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

_HASHED_APART_BYTES = 1 << 20


class LocalResources:
    """Runs a job on the threads of this machine, which are let go when ``stack`` ends."""

    def __init__(self, jobs: int | None, stack: ExitStack) -> None:
        self._jobs, self._stack = jobs, stack

    def start_hashing(self, pieces: list[Piece]) -> Callable[[], Hashes]:
        """Begin to hash on a thread, unless the files are small, and return a function that gives the hashes."""
        sources = [piece.source for piece in pieces]
        if not any(each.size > _HASHED_APART_BYTES or (each.frame is None and each.location) for each in sources):
            return partial(hashed_and_checked, pieces)
        abandoned = Event()
        future = self._stack.enter_context(ThreadPoolExecutor(1)).submit(hashed_and_checked, pieces, abandoned)
        self._stack.callback(abandoned.set)  # Hashing must not keep a refused job waiting.
        return future.result

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return Executor()

    def row_reader(self) -> "RowReader":
        """Return what reads the rows of the input files."""
        from seqcut.ingest.parsing.reader import RowReader

        return RowReader()

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Executors]:
        """Yield the executors that write. Meanwhile the passes over the table run on the same threads."""
        from seqcut.engine import passes

        with threads(self._jobs) as executor, passes.run_by(passes.PassRunner(executor)):
            yield Executors(executor, executor)


def resources_for(request: Request, tables: Inputs, stack: ExitStack) -> "LocalResources | ClusterResources":
    """Return the resources that the request asks for."""
    local = LocalResources(request.execution.jobs, stack)
    if not request.execution.scheduler:
        return local
    from seqcut.cluster.resources import ClusterResources

    return ClusterResources(request, tables, stack, local)
