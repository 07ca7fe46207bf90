"""What a command that writes datasets asks for, and what it gets back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from seqcut.core.executor import Executor
from seqcut.core.options import Execution, Options
from seqcut.core.record import record
from seqcut.store.folder import Folder
from seqcut.store.manifest import Applied, Json, Manifest, SourceEntry

if TYPE_CHECKING:
    from seqcut.core.recipe import Recipe
    from seqcut.core.table import Table
    from seqcut.jobs.make.resources import Executors


@record
class Request:
    """The datasets that are wanted. The options of several differ only in where the borders lie."""

    wanted: dict[Folder, Options]
    execution: Execution
    asked: Json | None  # see Manifest
    applied: Applied | None = None
    recut_from: str | None = None

    @property
    def options(self) -> Options:
        """The options of the first dataset."""
        return next(iter(self.wanted.values()))


class TableMaker(Protocol):
    """Where the tables of a request come from: input files, or a dataset that exists."""

    def sources(self) -> list[SourceEntry]:
        """Return the files that the rows were read from."""

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""

    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager["Executors"]:
        """Return a context within which tables can be made and written."""

    def tables(self) -> Callable[[Options], tuple["Table", "Recipe"]]:
        """Do the work that all datasets share, and return a function that makes the table of each."""


@record
class Built:
    """A dataset that was written, found up to date, or only described."""

    folder: Folder
    manifest: Manifest
    execution: Execution
    up_to_date: bool = False
