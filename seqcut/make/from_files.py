"""Making tables from input files: with a new recipe for ``split``, and with a saved one for ``apply``."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seqcut.engine.executor import Executor, Executors
from seqcut.files.folder import Folder
from seqcut.files.hashes import HASH
from seqcut.make.inputs import Sources
from seqcut.make.request import Request, TableMaker
from seqcut.make.resources import resources_for
from seqcut.options.table import Extension, Since, TableOptions
from seqcut.store.manifest import SourceEntry

if TYPE_CHECKING:
    from seqcut.load.opened import OpenedDataset
    from seqcut.make.view.view import View
    from seqcut.recipe.earlier import Earlier
    from seqcut.table.settings import Settings
    from seqcut.table.table import Table


class _FromFiles(TableMaker):
    """The input files of one job, which stay open as long as ``stack``."""

    def __init__(self, inputs: list[Any], request: Request, stack: ExitStack) -> None:
        self._request, self._inputs = request, Sources(inputs, request.options, stack)
        self._resources = resources_for(request, self._inputs.tables, stack)
        self._inputs.hash_with(self._resources.start_hashing)

    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        return self._inputs.entries(hash_name)

    def checker(self) -> Executor:
        return self._resources.checker()

    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager[Executors]:
        return self._resources.working(folders, dry_run)

    def _table(self, options: TableOptions, settings: Settings | None) -> Table:
        """Read the files into one table. What the ``settings`` leave open is guessed."""
        from seqcut.ingest.pipeline import ingest

        try:
            return ingest(self._inputs.tables, options, settings, self._resources.row_reader()).table
        finally:
            self._inputs.check_unchanged()


class Fitting(_FromFiles):
    """Reads and cleans the files once, and fits a recipe for each dataset."""

    def __init__(
        self, inputs: list[Any], request: Request, stack: ExitStack, settings: Settings | None, earlier: Earlier | None
    ) -> None:
        super().__init__(inputs, request, stack)
        self._settings, self._earlier = settings, earlier

    def views(self) -> Callable[[Folder], View]:
        from seqcut.make.pipeline import fit_and_transform
        from seqcut.make.view.trend import tell_trend
        from seqcut.make.view.view import cut

        cleaned = self._table(self._request.options.for_table(), self._settings)

        def view(folder: Folder) -> View:
            options = self._request.wanted[folder]
            table, recipe = fit_and_transform(cleaned, options.for_table(), self._earlier)
            made = cut(table, recipe, options)
            tell_trend(cleaned, table.index, made.planner.design)
            return made

        return view


class Transforming(_FromFiles):
    """Puts the files through the recipe of a dataset, and fits nothing."""

    def __init__(
        self, inputs: list[Any], request: Request, stack: ExitStack, parent: OpenedDataset, carries: bool
    ) -> None:
        """``carries`` lets a known value be carried forward into the rows to forecast."""
        super().__init__(inputs, request, stack)
        self._parent, self._carries = parent, carries

    def views(self) -> Callable[[Folder], View]:
        return self._view

    def _view(self, _: Folder) -> View:
        from seqcut.make.pipeline import transform
        from seqcut.make.view.starts import tell_other_origin
        from seqcut.make.view.view import cut

        assert self._request.applied
        applied, options, recipe = self._request.applied, self._request.options, self._parent.recipe.for_new_data()
        window, for_table = options.window, options.for_table()
        if applied.forecasts:
            future = Extension(
                rows=window.length - window.steps,
                history=window.steps,
                lead=window.lead,
                at=applied.at,
                least=window.steps - window.padding,
                carries=self._carries,
            )
            for_table = replace(for_table, future=future)
        # A window that forecasts nothing lies wholly in its split, and is asked for by the time of its last row.
        history = 0 if window.horizon else window.last_input(0)
        since = Since(applied.since, history) if applied.since else None
        # Giving --resample again says that the new readings come at other times than those of the dataset.
        settings = recipe.settings.without_those_of(options.said & {"resample"})
        cleaned = self._table(for_table, replace(settings, axis=recipe.axis))
        view = cut(*transform(cleaned, for_table, recipe, since), options, self._parent.design.zeroes_holes)
        if applied.forecasts and (origin := self._parent.design.origin) not in (None, "end"):
            tell_other_origin(view.planner, view.table, view.recipe.axis, origin or "")
        return view
