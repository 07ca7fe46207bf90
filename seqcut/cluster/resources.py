"""The resources of a job that is given ``--scheduler``.

The cluster parses the inputs and writes the shards. With ``--part-size`` it does the whole job.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

from seqcut.cluster.vetting import check_reading, check_writing
from seqcut.engine import passes
from seqcut.engine.executor import Executor, Executors
from seqcut.engine.threads import threads
from seqcut.files.folder import Folder
from seqcut.ingest.formats.sources import Inputs, Source
from seqcut.ingest.hashing import Hashes, Piece, hashed
from seqcut.messages.notices import notice, progress
from seqcut.messages.wording import flag_name
from seqcut.store import publish
from seqcut.store.memory import MemoryFolder

if TYPE_CHECKING:
    from seqcut.cluster.client import Cluster
    from seqcut.ingest.parsing.reader import RowReader
    from seqcut.make.request import Request
    from seqcut.make.resources import LocalResources

_HASHED_BYTES_PER_TASK = 1 << 28


def _obstacle(tables: Sequence[Source], request: "Request") -> str:
    """Return why workers cannot do the whole job, or an empty string if they can."""
    from seqcut.ingest.formats.kinds import is_converted

    for source in tables:
        if not source.shared or is_converted(source):
            return f"workers cannot read {source.name} in parts"
    if flag := request.options.needs_all_rows_at_once:
        return f"{flag_name(flag)} needs the rows in one place"
    if request.applied and request.applied.forecasts:
        return "--last needs the rows in one place"
    if isinstance(next(iter(request.wanted)), MemoryFolder):
        return "the dataset is held in memory"
    return ""


class ClusterResources:
    """The cluster of one job. The connection is made on first use, and closed when ``stack`` is closed.

    What the workers cannot do is left to the ``local`` resources.
    """

    def __init__(self, request: "Request", tables: Inputs, stack: ExitStack, local: "LocalResources") -> None:
        self._options = request.options
        self._execution = request.execution
        self._tables = tables
        self._stack = stack
        self._local = local
        self._large_files = [*tables.data, *filter(None, [tables.labels])]
        self._obstacle = _obstacle(self._large_files, request) if self._options.part_size else ""
        self._does_whole_job = bool(self._options.part_size) and not self._obstacle
        self._runner: passes.PassRunner | None = None

    @cached_property
    def _cluster(self) -> "Cluster":
        """The connected cluster, whose workers have shown that they can read the files that they will be given."""
        from seqcut.cluster.client import connected

        cluster = self._stack.enter_context(connected(self._execution.scheduler or ""))
        data = self._tables.data
        small_files = [source for source in data if source.is_read_by_one_task(len(data))]
        check_reading(cluster.ask, self._large_files if self._does_whole_job else small_files)
        return cluster

    def start_hashing(self, pieces: list[Piece]) -> Callable[[], Hashes]:
        """Return a function that gives the hash of each piece. Workers start only when the function is called."""
        if not self._does_whole_job:
            return self._local.start_hashing(pieces)
        return cache(partial(self._hash_on_workers, pieces))

    def _hash_on_workers(self, pieces: list[Piece]) -> Hashes:
        """Have the workers hash the data and the labels. The joined tables come last, and are hashed locally."""
        joined_count = sum(any(piece.source is each for each in self._tables.joined) for piece in pieces)
        large = pieces[: len(pieces) - joined_count]
        ends = itertools.accumulate(piece.most_bytes or piece.source.size for piece in large)
        by_task = groupby(zip(ends, large, strict=True), lambda pair: (pair[0] - 1) // _HASHED_BYTES_PER_TASK)
        progress("hashing")
        results = self._cluster.map(hashed, [[piece for _, piece in group] for _, group in by_task])
        hashes = [*itertools.chain.from_iterable(results), *hashed(pieces[len(large) :])]
        for piece in pieces:
            piece.source.check_unchanged()
        return hashes

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return self._cluster if self._does_whole_job else self._local.checker()

    def row_reader(self) -> "RowReader":
        """Return the reader for the rows of the large files. Call this inside the context of ``working``."""
        from seqcut.cluster.passes import ClusterPassRunner
        from seqcut.cluster.reading import ClusterRowReader

        if isinstance(self._runner, ClusterPassRunner):
            return ClusterRowReader(self._runner)
        return self._local.row_reader()

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Executors]:
        """Yield the executors that write the dataset. In this context, passes run on the cluster if they can."""
        from seqcut.cluster.passes import ClusterPassRunner

        with ExitStack() as stack:
            local = stack.enter_context(threads(self._execution.jobs))
            if self._does_whole_job and not dry_run:
                cluster = self._writing_cluster(stack, folders[0])
                self._runner = ClusterPassRunner(cluster, publish.stage(folders[0]), self._options.part_size or 0)
                stack.enter_context(self._runner.clearing())
                executors = Executors(cluster, cluster)
            else:
                writes = self._options.shards and not dry_run
                cluster = self._writing_cluster(stack, folders[0] if writes else None)
                executors = Executors(local, cluster)
                self._runner = passes.PassRunner(local, parser=cluster)
                if self._options.part_size:
                    why = self._obstacle or "a dry run gives workers no place to write"
                    notice(f"the rows pass through this machine, since {why}")
            with passes.run_by(self._runner):
                yield executors

    def _writing_cluster(self, stack: ExitStack, folder: Folder | None) -> "Cluster":
        """Return the cluster, once its workers have shown that they can see the folder that they will write."""
        stack.enter_context(self._cluster.writing())
        if folder:
            check_writing(self._cluster.ask, folder)
        return self._cluster
