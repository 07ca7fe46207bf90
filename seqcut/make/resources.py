"""Choosing where one job runs: on this machine, with a cluster's help, or on a cluster alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from seqcut.engine import threads as running
from seqcut.engine.executor import Executor
from seqcut.files.folder import Folder
from seqcut.make.request import Request
from seqcut.messages.notices import notice
from seqcut.read.sources import Inputs, Source
from seqcut.store import publish
from seqcut.store.memory import MemoryFolder

if TYPE_CHECKING:
    from seqcut.make.dask.cluster import Cluster


class Executors(NamedTuple):
    """The executors that write the two kinds of file."""

    rows: Executor  # storing the rows
    shards: Executor  # writing the shards


def _obstacle(tables: Sequence[Source], request: Request) -> str:
    """Return why workers cannot do the whole job, or an empty string if they can."""
    from seqcut.read.formats.kinds import is_converted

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


class Resources:
    """The threads and the cluster of one job. It connects when there is first work, and leaves when ``stack`` ends."""

    def __init__(self, tables: Inputs, request: Request, stack: ExitStack) -> None:
        options, execution = request.options, request.execution
        self._tables, self._options, self._execution, self._stack = tables, options, execution, stack
        self._long = [*tables.data, *filter(None, [tables.labels])]
        asked = bool(execution.scheduler and options.part_size)
        self._obstacle = _obstacle(self._long, request) if asked else ""
        self.on_workers = asked and not self._obstacle  # the whole job

    @cached_property
    def cluster(self) -> "Cluster":
        from seqcut.make.dask.cluster import connected
        from seqcut.make.dask.vetting import check_reading

        cluster, data = self._stack.enter_context(connected(self._execution.scheduler or "")), self._tables.data
        check_reading(cluster.ask, self._long if self.on_workers else [s for s in data if s.read_whole(len(data))])
        return cluster

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Executors]:
        """Yield the executors that write. Meanwhile the stages' passes run on this machine's threads or the cluster."""
        from seqcut.engine import passes

        with ExitStack() as stack:
            local = stack.enter_context(running.threads(self._execution.jobs))
            if not self._execution.scheduler:
                executors, runner = Executors(local, local), passes.PassRunner(local)
            elif self.on_workers and not dry_run:
                from seqcut.engine.workers import ClusterPassRunner

                cluster = self._writing_cluster(stack, folders[0])
                on_cluster = ClusterPassRunner(cluster, publish.stage(folders[0]), self._options.part_size or 0)
                stack.enter_context(on_cluster.clearing())
                executors, runner = Executors(cluster, cluster), on_cluster
            else:
                writes = self._options.shards and not dry_run
                cluster = self._writing_cluster(stack, folders[0] if writes else None)
                executors, runner = Executors(local, cluster), passes.PassRunner(local, parser=cluster)
                if self._options.part_size:
                    why = self._obstacle or "a dry run gives workers no place to write"
                    notice(f"the rows pass through this machine, since {why}")
            with passes.run_by(runner):
                yield executors

    def _writing_cluster(self, stack: ExitStack, folder: Folder | None) -> "Cluster":
        """Return the cluster, once its workers have shown that they can see the folder that they will write."""
        from seqcut.make.dask.vetting import check_writing

        stack.enter_context(self.cluster.writing())
        if folder:
            check_writing(self.cluster.ask, folder)
        return self.cluster
