"""``recut``: other windows from the table of a dataset, without its input files."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from seqcut.engine import passes, threads
from seqcut.engine.executor import Executors
from seqcut.engine.spill import without_spilling
from seqcut.files.folder import Folder, fold_folder
from seqcut.files.hashes import HASH
from seqcut.load.folds import holds_folds, open_all
from seqcut.load.opened import OpenedDataset
from seqcut.make import folds, like
from seqcut.make.build import build
from seqcut.make.refit import MOVING_BORDERS, SPLIT_AGAIN, changed_options, fitted_anew
from seqcut.make.request import Built, Request, TableMaker
from seqcut.make.stored_table import table_of
from seqcut.make.view import coverage
from seqcut.make.view.view import View, cut
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice, offering
from seqcut.options.conflicts import table_option
from seqcut.options.declare import flags
from seqcut.options.inherit import as_given, inheriting
from seqcut.options.resolve import OF_FOLDS, asked, execution, resolve
from seqcut.options.split import RECUT_OPTIONS, Options
from seqcut.options.values import normalise
from seqcut.options.window import Windows
from seqcut.store import publish
from seqcut.store.files import load_file
from seqcut.store.manifest import Entry, Json, Parent, Parted, SourceEntry
from seqcut.store.memory import MemoryFolder
from seqcut.windows.array_specs import LABEL_ROWS

_SETTLED_BY_APPLY = ("split_by", "gaps", "missing", "duplicates", "max_fill")


def recut_folder(location: str, given: Mapping[str, Any]) -> list[Built]:
    """Write the dataset in a folder, or each of its folds, with other windows."""
    values, parents = _checked(given), open_all(location)
    out, how = values.get("out", ""), execution(values)
    if not out and not how.dry_run:
        raise UsageError("recut needs a folder for the new dataset", add(out="DIR"))
    _refuse_overlap(out, location)
    if not holds_folds(location):
        return _recut({Folder.at(out): parents[0]}, values)
    left_over = [] if how.dry_run else folds.surplus(out, len(parents), how)
    built = _recut({fold_folder(out, number): parent for number, parent in enumerate(parents)}, values)
    for folder in left_over:
        publish.discard(folder)
    return built


def recut(parent: OpenedDataset, given: Mapping[str, Any]) -> OpenedDataset:
    """Return the dataset with other windows. Without an ``out`` it lives in memory, and shares the parent's rows."""
    values = _checked(given)
    if out := values.get("out"):
        _refuse_overlap(out, parent.folder.name)
        (built,) = _recut({Folder.at(out): parent}, values)
        return OpenedDataset(built.folder, built.manifest)
    with without_spilling():
        (built,) = _recut({MemoryFolder(): parent}, {"shards": False} | values)
    return OpenedDataset(built.folder, built.manifest, parent)


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    values = normalise(given)
    if fixed := [name for name in values if name not in RECUT_OPTIONS]:
        raise table_option(fixed[0])
    return values


def _refuse_overlap(out: str, parent: str) -> None:
    inner, outer = (os.path.realpath(os.path.expanduser(name.removeprefix("file://"))) for name in (out, parent))
    if out and os.path.join(inner, "").startswith(os.path.join(outer, "")):
        raise UsageError("--out lies in the dataset that is being recut", use("choose another", "out"))


def _recut(parents: dict[Folder, OpenedDataset], values: dict[str, Any]) -> list[Built]:
    with offering(RECUT_OPTIONS, SPLIT_AGAIN):
        asked_of = {folder: _options(parent, values) for folder, parent in parents.items()}
        request = Request(
            wanted={folder: options for folder, (options, _) in asked_of.items()},
            execution=execution(values),
            asked=next(iter(asked_of.values()))[1],
            parents={
                folder: Parent(each.manifest.checksum, "recut", like.saved_by(each)) for folder, each in parents.items()
            },
        )
        return build(request, _FromDatasets(parents, request))


def _options(parent: OpenedDataset, given: dict[str, Any]) -> tuple[Options, Json]:
    """Return the options of the new dataset, and the manifest's ``asked``."""
    old = parent.manifest.requested_options
    inherited = as_given(old, parent.manifest.asked)
    if parent.manifest.applied:  # What apply settled for its rows follows no option any more.
        inherited |= {name: getattr(old, name) for name in _SETTLED_BY_APPLY}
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
    """Return the options of the fold that has the parent's number. If the parent is no fold, they stay as they are."""
    old = parent.manifest.options
    if count:
        return folds.of(options, count, step)[folds.number_of(old, count, step)]
    # Up to release 0.4.0, a fold saved where it lies, but not --folds and --fold-step.
    if old.fold_of_series:
        number, count = old.fold_of_series
        return folds.of(options, count, None)[number]
    if (old.fold_ends_sooner or old.fixed_span) and (options.split != old.split or options.deals):
        raise SeqcutError(
            f"{parent.folder.name} cannot be recut with other borders: an earlier release did not save --fold-step",
            "run seqcut split on its input again, with --folds",
        )
    return replace(options, fold_ends_sooner=old.fold_ends_sooner, fixed_span=old.fixed_span)


class _FromDatasets(TableMaker):
    """The tables of datasets that exist, by the folder of the dataset that each is to give."""

    def __init__(self, parents: dict[Folder, OpenedDataset], request: Request) -> None:
        self._parents, self._request = parents, request

    def sources(self, folder: Folder, hash_name: str = HASH) -> list[SourceEntry]:
        return self._parents[folder].manifest.sources

    @contextmanager
    def working(self, folders: list[Folder], dry_run: bool) -> Iterator[Executors]:
        with threads.threads(self._request.execution.jobs) as executor, passes.run_by(passes.PassRunner(executor)):
            yield Executors(executor, executor)

    def views(self) -> Callable[[Folder], View]:
        return lambda folder: _view(self._parents[folder], self._request.wanted[folder])

    def stored(self, folder: Folder, parts: Parted | None) -> dict[str, tuple[Folder, Entry]]:
        parent = self._parents[folder]
        if not isinstance(folder, MemoryFolder):  # Damage must not be copied, nor be given a new checksum.
            for entry in parent.manifest.files:
                load_file(parent.folder, entry)
        if (parts and parts.rows) != (parent.manifest.parts and parent.manifest.parts.rows):
            return {}
        return {entry.path: (parent.folder, entry) for entry in parent.manifest.files}


def _view(parent: OpenedDataset, options: Options) -> View:
    if parent.manifest.facts.forecast:
        why = "apply --last made it for one window, and its last rows are those that this window forecasts"
        raise SeqcutError(f"{parent.folder.name} cannot be recut exactly: {why}", SPLIT_AGAIN)
    changed = changed_options(parent, options)
    table, recipe = fitted_anew(parent, options, changed) if changed else (table_of(parent), parent.recipe)
    view = cut(table, recipe, options)
    if MOVING_BORDERS.isdisjoint(changed):
        _tell_other_forecasts(parent, view)
    return view


def _tell_other_forecasts(parent: OpenedDataset, view: View) -> None:
    """Give a notice if val or test cannot be compared with the parent's, since they forecast other rows."""
    old = parent.planner("recut")
    moved = [s for s in view.splits if s != "train" and not coverage.same_forecasts(old, view.planner, s)]
    if not moved:
        return
    notice(
        f"{' and '.join(moved)} would forecast other rows than in {parent.folder.name}, so their scores do not compare",
        "compare the forecasts that both have, or recut from the longest window",
    )
