"""A job with ``--scheduler``. The cluster parses and writes shards, or with ``--part-size`` does the whole job."""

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

    if own := next((source for source in tables if not source.shared or is_converted(source)), None):
        return f"workers cannot read {own.name} in parts"
    options, last = request.options, request.applied and request.applied.forecasts
    whole = {"--group": options.group, "--balance": options.balance, "--weight": options.weight, "--last": last}
    whole |= {"--as-of": options.as_of}
    if flag := next((flag for flag, given in whole.items() if given), None):
        return f"{flag} needs the rows in one place"
    if isinstance(next(iter(request.wanted)), MemoryFolder):
        return "the dataset is held in memory"
    return ""


class ClusterResources:
    """The cluster of one job. It connects when there is first work, and leaves when ``stack`` ends.

    What the workers cannot do is left to the ``local`` resources.
    """

    def __init__(self, request: "Request", tables: Inputs, stack: ExitStack, local: "LocalResources") -> None:
        self._options, self._execution = request.options, request.execution
        self._tables, self._stack, self._local = tables, stack, local
        self._large_files = [*tables.data, *filter(None, [tables.labels])]
        self._obstacle = _obstacle(self._large_files, request) if self._options.part_size else ""
        self._does_whole_job = bool(self._options.part_size) and not self._obstacle
        self._runner: passes.PassRunner | None = None

    @cached_property
    def _cluster(self) -> "Cluster":
        from seqcut.cluster.client import connected

        cluster, data = self._stack.enter_context(connected(self._execution.scheduler or "")), self._tables.data
        small_files = [source for source in data if source.read_whole(len(data))]
        check_reading(cluster.ask, self._large_files if self._does_whole_job else small_files)
        return cluster

    def start_hashing(self, pieces: list[Piece]) -> Callable[[], Hashes]:
        """Return a function that gives the hash of each piece. Workers begin on them only when it is first called."""
        if not self._does_whole_job:
            return self._local.start_hashing(pieces)
        return cache(partial(self._hashed, pieces))

    def _hashed(self, pieces: list[Piece]) -> Hashes:
        """Have the workers hash the data and the labels. The joined tables come last, and are hashed here."""
        joined = sum(any(piece.source is each for each in self._tables.joined) for piece in pieces)
        large = pieces[: len(pieces) - joined]
        ends = itertools.accumulate(piece.most_bytes or piece.source.size for piece in large)
        by_task = groupby(zip(ends, large, strict=True), lambda pair: (pair[0] - 1) // _HASHED_BYTES_PER_TASK)
        progress("hashing")
        results = self._cluster.map(hashed, [[piece for _, piece in own] for _, own in by_task])
        hashes = [*itertools.chain.from_iterable(results), *hashed(pieces[len(large) :])]
        for piece in pieces:
            piece.source.check_unchanged()
        return hashes

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return self._cluster if self._does_whole_job else self._local.checker()

    def row_reader(self) -> "RowReader":
        """Return what reads the rows of the large files, within ``working``."""
        from seqcut.cluster.passes import ClusterPassRunner
        from seqcut.cluster.reading import ClusterRowReader

        if isinstance(self._runner, ClusterPassRunner):
            return ClusterRowReader(self._runner)
        return self._local.row_reader()

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Executors]:
        """Yield the executors that write. Meanwhile the passes over the table run on the cluster if they can."""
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
                executors, self._runner = Executors(local, cluster), passes.PassRunner(local, parser=cluster)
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
