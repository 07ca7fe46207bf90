"""``recut``: cut other windows from the table that a dataset has stored, without reading its input files.

The existing dataset is called the parent.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from seqcut.engine import passes, threads
from seqcut.engine.executor import Executors
from seqcut.engine.spill import without_spilling
from seqcut.files.folder import Folder, fold_folder, local_path
from seqcut.files.hashes import HASH
from seqcut.load.folds import holds_folds, open_all
from seqcut.load.opened import OpenedDataset
from seqcut.make import folds, like
from seqcut.make.build import build
from seqcut.make.refit import MOVING_BORDERS, SPLIT_AGAIN, changed_options, fit_again
from seqcut.make.request import Built, Request, TableMaker
from seqcut.make.stored_table import stored_scaled_table
from seqcut.make.view import coverage
from seqcut.make.view.view import View, cut
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice, offering
from seqcut.options.conflicts import table_option
from seqcut.options.declare import flags
from seqcut.options.inherit import as_given, inheriting
from seqcut.options.resolve import OF_FOLDS, asked, execution, for_memory, resolve
from seqcut.options.split import RECUT_OPTIONS, Options
from seqcut.options.values import normalise
from seqcut.options.window import Windows
from seqcut.store import publish
from seqcut.store.files import load_file
from seqcut.store.manifest import Entry, Json, Parent, Parted, SourceEntry
from seqcut.store.memory import MemoryFolder
from seqcut.windows.array_specs import LABEL_ROWS

_FIXED_BY_APPLY = ("split_by", "gaps", "missing", "duplicates", "max_fill")


def recut_folder(location: str, given: Mapping[str, Any]) -> list[Built]:
    """Recut the dataset at ``location``, or each of its folds, with the ``given`` options. Write the result."""
    values = _checked_values(given)
    parents = open_all(location)
    out = values.get("out", "")
    run_options = execution(values)
    if not out and not run_options.dry_run:
        raise UsageError("recut needs a folder for the new dataset", add(out="DIR"))
    _refuse_out_inside_parent(out, location)
    if not holds_folds(location):
        return _recut({Folder.at(out): parents[0]}, values)
    surplus = [] if run_options.dry_run else folds.surplus_folders(out, len(parents), run_options)
    built = _recut({fold_folder(out, number): parent for number, parent in enumerate(parents)}, values)
    for folder in surplus:
        publish.discard(folder)
    return built


def recut(parent: OpenedDataset, given: Mapping[str, Any]) -> OpenedDataset:
    """Return the ``parent`` dataset recut with the ``given`` options.

    Without an ``out`` among those options, the new dataset is kept in memory and shares the parent's rows.
    """
    values = _checked_values(given)
    if out := values.get("out"):
        _refuse_out_inside_parent(out, parent.folder.name)
        (built,) = _recut({Folder.at(out): parent}, values)
        return OpenedDataset(built.folder, built.manifest)
    with without_spilling():
        (built,) = _recut({MemoryFolder(): parent}, for_memory(values))
    return OpenedDataset(built.folder, built.manifest, parent)


def _checked_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given options in normal form. Refuse any option that ``recut`` cannot change."""
    values = normalise(given)
    if fixed := [name for name in values if name not in RECUT_OPTIONS]:
        raise table_option(fixed[0])
    return values


def _refuse_out_inside_parent(out: str, parent: str) -> None:
    inner, outer = local_path(out), local_path(parent)
    if out and os.path.join(inner, "").startswith(os.path.join(outer, "")):
        raise UsageError("--out lies in the dataset that is being recut", use("choose another", "out"))


def _recut(parents: dict[Folder, OpenedDataset], values: dict[str, Any]) -> list[Built]:
    """Build one dataset for each entry of ``parents``, which maps an output folder to the dataset to recut."""
    with offering(RECUT_OPTIONS, SPLIT_AGAIN):
        wanted, asked_by_folder = {}, {}
        for folder, parent in parents.items():
            wanted[folder], asked_by_folder[folder] = _recut_options(parent, values)
        request = Request(
            wanted=wanted,
            execution=execution(values),
            asked=next(iter(asked_by_folder.values())),
            parents={
                folder: Parent(parent.manifest.checksum, "recut", like.saved_like_recipe(parent))
                for folder, parent in parents.items()
            },
        )
        return build(request, _FromDatasets(parents, request))


def _recut_options(parent: OpenedDataset, given: dict[str, Any]) -> tuple[Options, Json]:
    """Return the parent's options overridden by the ``given`` ones, and the new manifest's ``asked`` entry."""
    old = parent.manifest.requested_options
    inherited = as_given(old, parent.manifest.asked)
    if parent.manifest.applied:
        # apply has already prepared the rows with these values, so they must not follow a change of other options.
        inherited |= {name: getattr(old, name) for name in _FIXED_BY_APPLY}
    values = inheriting(inherited, given, yielding=flags(Windows) | {"weight": None})
    if not parent.manifest.applied:
        values |= {name: value for name, value in parent.manifest.asked.items() if name in OF_FOLDS}
    options = _as_the_same_fold(parent, resolve(values)[0], values.get("folds"), values.get("fold_step"))
    if (options.mode == "rows") != (old.mode == "rows"):
        raise table_option("mode", "to or from rows")
    if options.weight and options.weight.casefold() != (parent.manifest.options.weight or "").casefold():
        raise table_option("weight", "to a column that was not stored")
    if options.task == LABEL_ROWS and not parent.manifest.facts.integer_label:
        raise table_option("label_type", "to class")
    return options, asked(values)


def _as_the_same_fold(parent: OpenedDataset, options: Options, count: int | None, step: int | None) -> Options:
    """Return the options for the fold with the parent's number, or unchanged options if the parent is no fold.

    ``count`` and ``step`` are the values of ``--folds`` and ``--fold-step``.
    """
    old = parent.manifest.options
    if count:
        return folds.options_per_fold(options, count, step)[folds.fold_number(old, count, step)]
    # Up to release 0.4.0, a fold saved its position, but not --folds and --fold-step.
    if old.fold_of_series:
        number, count = old.fold_of_series
        return folds.options_per_fold(options, count, None)[number]
    if (old.fold_ends_sooner or old.fixed_span) and (options.split != old.split or options.splits_whole_series):
        raise SeqcutError(
            f"{parent.folder.name} cannot be recut with other borders: an earlier release did not save --fold-step",
            "run seqcut split on its input again, with --folds",
        )
    return replace(options, fold_ends_sooner=old.fold_ends_sooner, fixed_span=old.fixed_span)


class _FromDatasets(TableMaker):
    """Supplies tables from existing datasets. ``parents`` maps each output folder to the dataset to recut."""

    def __init__(self, parents: dict[Folder, OpenedDataset], request: Request) -> None:
        self._parents = parents
        self._request = request

    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        return self._parents[folder].manifest.sources

    @contextmanager
    def working(self, folders: list[Folder], dry_run: bool) -> Iterator[Executors]:
        with threads.threads(self._request.execution.jobs) as executor, passes.run_by(passes.PassRunner(executor)):
            yield Executors(executor, executor)

    def views(self) -> Callable[[Folder], View]:
        return lambda folder: _recut_view(self._parents[folder], self._request.wanted[folder])

    def reusable_files(self, folder: Folder, parts: Parted | None) -> dict[str, tuple[Folder, Entry]]:
        parent = self._parents[folder]
        if not isinstance(folder, MemoryFolder):  # Damage must not be copied, nor be given a new checksum.
            for entry in parent.manifest.files:
                load_file(parent.folder, entry)
        if _rows_per_part(parts) != _rows_per_part(parent.manifest.parts):
            return {}
        return {entry.path: (parent.folder, entry) for entry in parent.manifest.files}


def _rows_per_part(parts: Parted | None) -> int | None:
    return parts.rows if parts else None


def _recut_view(parent: OpenedDataset, options: Options) -> View:
    """Return the windows of the parent's table. The recipe is fitted again only if a changed option needs that."""
    if parent.manifest.facts.forecast:
        why = "apply --last made it for one window, and its last rows are those that this window forecasts"
        raise SeqcutError(f"{parent.folder.name} cannot be recut exactly: {why}", SPLIT_AGAIN)
    changed = changed_options(parent, options)
    if changed:
        scaled, recipe = fit_again(parent, options, changed)
    else:
        scaled, recipe = stored_scaled_table(parent), parent.recipe
    view = cut(scaled, recipe, options)
    if MOVING_BORDERS.isdisjoint(changed):
        _report_changed_forecasts(parent, view)
    return view


def _report_changed_forecasts(parent: OpenedDataset, view: View) -> None:
    """Give a notice if val or test forecasts other rows than in the parent, since the scores then do not compare."""
    parent_planner = parent.planner("recut")
    held_out = [split for split in view.splits if split != "train"]
    moved = [split for split in held_out if not coverage.same_forecasts(parent_planner, view.planner, split)]
    if not moved:
        return
    notice(
        f"{' and '.join(moved)} would forecast other rows than in {parent.folder.name}, "
        "or from other cutoffs, so their scores do not compare",
        "compare the forecasts that both have",
        "recut from the longest window" if view.options.steps > parent.design.steps else "",
    )
