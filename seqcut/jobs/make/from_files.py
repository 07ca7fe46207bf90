"""Making tables from input files: with a new recipe for ``split``, and with a saved one for ``apply``."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from seqcut.core.errors import SeqcutError
from seqcut.core.executor import Executor
from seqcut.core.hints import use
from seqcut.core.table_options import Since, TableOptions
from seqcut.jobs.make.inputs import Sources
from seqcut.jobs.make.request import Request, TableMaker
from seqcut.jobs.make.resources import Executors, Resources
from seqcut.prepare.read.sources import Source
from seqcut.store.folder import Folder
from seqcut.store.manifest import SourceEntry

if TYPE_CHECKING:
    from seqcut.core.recipe import Recipe
    from seqcut.core.scaler import Scaler
    from seqcut.cut.view import View
    from seqcut.prepare.clean.value import CleanTable


class _FromFiles(TableMaker):
    """The input files of one job, which stay open as long as ``stack``."""

    def __init__(self, inputs: list[Any], request: Request, stack: ExitStack) -> None:
        self._request, self._inputs = request, Sources(inputs, request.options, stack)
        self._resources = Resources(self._inputs.tables, request, stack)
        if self._resources.on_workers:
            self._inputs.hash_on(lambda: self._resources.cluster)
        else:
            self._inputs.hash_meanwhile(stack)

    def sources(self, folder: Folder) -> list[SourceEntry]:
        return self._inputs.entries()

    def checker(self) -> Executor:
        return self._resources.cluster if self._resources.on_workers else Executor()

    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager[Executors]:
        return self._resources.working(folders, dry_run)

    def _tidied(self, options: TableOptions, recipe: Recipe | None) -> CleanTable:
        from seqcut.prepare.pipeline import tidy

        try:
            return tidy(self._inputs.tables, options, recipe)
        finally:
            self._inputs.check_unchanged()


class Fitting(_FromFiles):
    """Reads and cleans the files once, and fits a recipe for each dataset."""

    def views(self) -> Callable[[Folder], View]:
        from seqcut.cut.view import cut
        from seqcut.prepare.pipeline import fit_and_transform

        scaler = _saved_scaler(self._inputs.scaler) if self._inputs.scaler else None
        cleaned = self._tidied(self._request.options.for_table(), None)

        def view(folder: Folder) -> View:
            options = self._request.wanted[folder]
            return cut(*fit_and_transform(cleaned, options.for_table(), scaler), options)

        return view


class Transforming(_FromFiles):
    """Puts the files through a recipe, and fits nothing."""

    def __init__(self, inputs: list[Any], request: Request, stack: ExitStack, recipe: Recipe) -> None:
        super().__init__(inputs, request, stack)
        self._recipe = recipe

    def views(self) -> Callable[[Folder], View]:
        from seqcut.cut.view import cut
        from seqcut.prepare.pipeline import transform

        assert self._request.applied
        applied = self._request.applied
        options = self._request.options.for_table(forecast=applied.last)
        cleaned = self._tidied(options, self._recipe)
        # A window that forecasts nothing lies wholly in its split, and is asked for by the time of its last row.
        window = self._request.options.window
        since = Since(applied.since, 0 if window.horizon else window.last_input(0)) if applied.since else None
        return lambda _: cut(*transform(cleaned, options, self._recipe, since), self._request.options)


def _saved_scaler(source: Source) -> Scaler:
    from seqcut.core.scaler import Scaler

    with source.raw() as file:
        try:
            saved = json.load(file)
        except ValueError as error:
            hint = use("give", "scaler_from").then("a scaler.json")
            raise SeqcutError(f"{source.name} is not JSON: {error}", hint) from None
    return Scaler.from_json(saved, source.name)
