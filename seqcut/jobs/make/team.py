"""Who does the work of one job: this machine, with a cluster's help, or a cluster alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from seqcut.core.options import Execution, Options
from seqcut.core.report import notice
from seqcut.core.tasks import Run
from seqcut.jobs.make import running
from seqcut.prepare.read.sources import Inputs, Source
from seqcut.store import publish
from seqcut.store.folder import Folder

if TYPE_CHECKING:
    from seqcut.jobs.make.cluster import Cluster


class Runs(NamedTuple):
    """Where two kinds of task run."""

    rows: Run  # storing the rows
    rest: Run  # parsing, and writing shards


def _obstacle(tables: Sequence[Source], options: Options, last: bool, in_memory: bool) -> str:
    """Why workers cannot do the whole job, if they cannot."""
    from seqcut.prepare.read.kinds import is_converted

    if own := next((source for source in tables if not source.shared or is_converted(source)), None):
        return f"workers cannot read {own.name} in parts"
    whole = {"--group": options.group, "--balance": options.balance, "--weight": options.weight, "--last": last}
    if flag := next((flag for flag, given in whole.items() if given), None):
        return f"{flag} needs the rows in one place"
    return "the dataset is held in memory" if in_memory else ""


class Team:
    """It connects to the cluster when there is first work for it, and stays connected for as long as ``stack``."""

    def __init__(
        self, tables: Inputs, options: Options, execution: Execution, last: bool, in_memory: bool, stack: ExitStack
    ) -> None:
        self._tables, self._options, self._execution, self._stack = tables, options, execution, stack
        self._long = [*tables.data, *filter(None, [tables.labels])]
        asked = bool(execution.scheduler and options.part_size)
        self._obstacle = _obstacle(self._long, options, last, in_memory) if asked else ""
        self.on_workers = asked and not self._obstacle  # the whole job

    @cached_property
    def cluster(self) -> "Cluster":
        from seqcut.jobs.make.cluster import connected
        from seqcut.jobs.make.vetting import check_reading

        cluster, data = self._stack.enter_context(connected(self._execution.scheduler or "")), self._tables.data
        check_reading(cluster.ask, self._long if self.on_workers else [s for s in data if s.read_whole(len(data))])
        return cluster

    @contextmanager
    def working(self, folders: Sequence[Folder], dry_run: bool) -> Iterator[Runs]:
        """Meanwhile the stages' passes over the rows run on the team."""
        from seqcut.prepare.table import passes

        with ExitStack() as stack:
            local = stack.enter_context(running.threads(self._execution.jobs))
            runs, crew = Runs(local, local), passes.Crew(local.map)
            if self._execution.scheduler:
                from seqcut.jobs.make.vetting import check_writing

                cluster, whole = self.cluster, self.on_workers and not dry_run
                stack.enter_context(cluster.writing())
                if whole or (self._options.shards and not dry_run):
                    check_writing(cluster.ask, folders[0])
                runs = Runs(cluster if whole else local, cluster)
                if whole:
                    from seqcut.prepare.table.workers import Workers

                    crew = Workers(cluster, publish.stage(folders[0]), self._options.part_size or 0)
                    stack.enter_context(crew.clearing())
                elif self._options.part_size:
                    why = self._obstacle or "a dry run gives workers no place to write"
                    notice(f"the rows pass through this machine, since {why}")
            with passes.run_by(crew):
                yield runs
