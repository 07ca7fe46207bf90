"""What a command that writes datasets asks for, and what it gets back."""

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
    """The datasets that are wanted. The options of several differ only in where the borders lie."""

    wanted: dict[Folder, Options]
    execution: Execution
    asked: Json  # see Manifest
    applied: Applied | None = None
    parents: Mapping[Folder, Parent] = field(default_factory=dict)

    @property
    def options(self) -> Options:
        """The options of the first dataset."""
        return next(iter(self.wanted.values()))


class TableMaker(ABC):
    """Where the tables of a request come from: input files, or a dataset that exists."""

    @abstractmethod
    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        """Return the files that the rows of one dataset were read from."""

    @abstractmethod
    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager["Executors"]:
        """Return a context within which tables can be made and written."""

    @abstractmethod
    def views(self) -> Callable[[Folder], "View"]:
        """Do the work that all datasets share, and return a function that makes each of them."""

    def checker(self) -> Executor:
        """Return the executor that checks the files of a dataset that may be up to date."""
        return Executor()

    def stored(self, folder: Folder, parts: Parted | None) -> dict[str, tuple[Folder, Entry]]:
        """Return, by path, where files of ``rows/`` lie that one dataset may copy."""
        return {}


@dataclass(frozen=True)
class Built:
    """A dataset that was written, found up to date, or only described."""

    folder: Folder
    manifest: Manifest
    execution: Execution
    up_to_date: bool = False
