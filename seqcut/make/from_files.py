"""The table makers that read input files. ``split`` fits a new recipe, and ``apply`` uses a saved one."""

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
    """Supplies a table from the input files of one job. The files stay open until ``stack`` closes."""

    def __init__(self, inputs: list[Any], request: Request, stack: ExitStack) -> None:
        self._request = request
        self._inputs = Sources(inputs, request.options, stack)
        self._resources = resources_for(request, self._inputs.tables, stack)
        self._inputs.hash_with(self._resources.start_hashing)

    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        return self._inputs.entries(hash_name)

    def checker(self) -> Executor:
        return self._resources.checker()

    def working(self, folders: list[Folder], dry_run: bool) -> AbstractContextManager[Executors]:
        return self._resources.working(folders, dry_run)

    def _read_table(self, options: TableOptions, settings: Settings | None) -> Table:
        """Read the files into one table. What the ``settings`` leave open is guessed."""
        from seqcut.ingest.pipeline import ingest

        try:
            return ingest(self._inputs.tables, options, settings, self._resources.row_reader()).table
        finally:
            self._inputs.check_unchanged()


class Fitting(_FromFiles):
    """Reads and cleans the files once, and fits a recipe for each dataset."""

    def __init__(
        self,
        inputs: list[Any],
        request: Request,
        stack: ExitStack,
        settings: Settings | None,
        earlier: Earlier | None,
        parent: OpenedDataset | None,
    ) -> None:
        """``settings`` and ``earlier`` come from the ``parent`` of ``--like``. All are None without one."""
        super().__init__(inputs, request, stack)
        self._settings = settings
        self._earlier = earlier
        self._parent = parent

    def views(self) -> Callable[[Folder], View]:
        from seqcut.make.pipeline import fit_and_transform
        from seqcut.make.subjects import warn_of_parted_subjects
        from seqcut.make.view.trend import report_trend
        from seqcut.make.view.view import cut

        table = self._read_table(self._request.options.for_table(), self._settings)

        def make_view(folder: Folder) -> View:
            options = self._request.wanted[folder]
            scaled, recipe = fit_and_transform(table, options.for_table(), self._earlier)
            if self._parent and self._earlier and self._earlier.trained(table):
                from seqcut.make.seen_rows import check_held_out_rows

                check_held_out_rows(self._parent, table, scaled)
            warn_of_parted_subjects(table, scaled.index.timelines, options.panel)
            view = cut(scaled, recipe, options)
            report_trend(table, scaled.index, view.planner.design)
            return view

        return make_view


class Transforming(_FromFiles):
    """Reads the files and transforms them with the recipe of the ``parent`` dataset. Nothing is fitted."""

    def __init__(
        self, inputs: list[Any], request: Request, stack: ExitStack, parent: OpenedDataset, carries_forward: bool
    ) -> None:
        """``carries_forward`` allows a known column's last value to be carried into the rows to forecast."""
        super().__init__(inputs, request, stack)
        self._parent = parent
        self._carries_forward = carries_forward

    def views(self) -> Callable[[Folder], View]:
        return self._view

    def _view(self, _: Folder) -> View:
        from seqcut.make.pipeline import transform
        from seqcut.make.seen_rows import times_trained_on
        from seqcut.make.view.starts import warn_of_other_origin
        from seqcut.make.view.view import cut

        assert self._request.applied
        applied = self._request.applied
        options = self._request.options
        recipe = self._parent.recipe.for_new_data()
        window = options.window
        table_options = options.for_table()
        if applied.forecasts:
            future = Extension(
                rows=window.length - window.steps,
                history=window.steps,
                lead=window.lead,
                at=applied.at,
                least=window.steps - window.padding,
                carries=self._carries_forward,
            )
            table_options = replace(table_options, future=future)
        # A window that forecasts nothing lies wholly in its split, and is asked for by the time of its last row.
        history = 0 if window.horizon else window.last_input(0)
        since = Since(applied.since, history) if applied.since else None
        settings = recipe.settings.without_schedule() if "resample" in options.given else recipe.settings
        table = self._read_table(table_options, settings)
        scaled, new_recipe = transform(table, table_options, recipe, since)
        can_be_scored = not (applied.forecasts and window.horizon)
        new_recipe = replace(new_recipe, trained=times_trained_on(self._parent, table, can_be_scored))
        view = cut(scaled, new_recipe, options, self._parent.design.cells)
        origin = self._parent.design.origin
        if applied.forecasts and origin is not None and origin != "end":
            warn_of_other_origin(view.planner, view.scaled, view.recipe.axis, origin)
        return view
