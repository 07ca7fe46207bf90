"""The types that a command shares with ``build``: its request, the source of its tables, and the result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seqcut.engine.executor import Executor
from seqcut.files.folder import Folder
from seqcut.files.hashes import HASH
from seqcut.options.split import Execution, Options
from seqcut.store.manifest import Applied, Entry, Json, Manifest, Parent, Parted, SourceEntry

if TYPE_CHECKING:
    from seqcut.engine.executor import Executors
    from seqcut.make.view.view import View


@dataclass(frozen=True)
class Request:
    """The datasets to build, by output folder. Several are folds, whose options differ only in the borders."""

    wanted: dict[Folder, Options]
    execution: Execution
    asked: Json  # the given options whose defaults depend on other options, as the manifest saves them
    applied: Applied | None = None  # set by apply
    parents: Mapping[Folder, Parent] = field(default_factory=dict)  # set by recut and by split --like

    @property
    def options(self) -> Options:
        """The options of the first dataset."""
        return next(iter(self.wanted.values()))


class TableMaker(ABC):
    """Supplies the tables of a request, either from input files or from existing datasets."""

    @abstractmethod
    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        """Return the manifest entries of the files from which the rows of the dataset in ``folder`` come."""

    @abstractmethod
    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager["Executors"]:
        """Return a context within which tables can be made and written. It yields the executors that write."""

    @abstractmethod
    def views(self) -> Callable[[Folder], "View"]:
        """Do the work that all datasets share, and return a function that makes the view for an output folder."""

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return Executor()

    def reusable_files(self, folder: Folder, parts: Parted | None) -> dict[str, tuple[Folder, Entry]]:
        """Return the existing files that the dataset in ``folder`` may copy instead of writing them.

        The result maps a file's path to the folder that holds the file and its manifest entry. ``parts`` says how the
        new dataset divides its rows.
        """
        return {}


@dataclass(frozen=True)
class Built:
    """A dataset that was written, was found to be up to date, or was only described by a dry run."""

    folder: Folder
    manifest: Manifest
    execution: Execution
    up_to_date: bool = False
