"""Building the datasets of a request, and publishing them once all are whole."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seqcut.files.folder import Folder
from seqcut.make import freshness
from seqcut.make.request import Built, Request, TableMaker
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import drop, lower, use
from seqcut.messages.locations import base_name
from seqcut.messages.notices import counting_warnings, listener
from seqcut.store import publish
from seqcut.store.manifest import Entry, Manifest, Split
from seqcut.store.memory import MemoryFolder
from seqcut.version import __version__

if TYPE_CHECKING:
    from seqcut.make.view.view import View
    from seqcut.make.write import Writer


def build(request: Request, maker: TableMaker) -> list[Built]:
    """Return the datasets, after building those that their folders do not hold yet."""
    execution, folders = request.execution, list(request.wanted)
    published = not execution.dry_run and not isinstance(folders[0], MemoryFolder)
    found: dict[Folder, Manifest | None] = dict.fromkeys(folders)
    with ExitStack() as stack:
        if execution.quiet:
            stack.callback(listener.reset, listener.set(None))
        # Looking first, without the lock, leaves a dataset that is up to date untouched, even a read-only one.
        if published and not any(map(publish.has_leftovers, folders)):
            found = {folder: freshness.current(folder, request, maker, tell=False) for folder in folders}
        if published and not all(found.values()):
            for folder in folders:
                stack.enter_context(publish.claimed(folder))
            found = {folder: freshness.current(folder, request, maker, tell=True) for folder in folders}
        current = {folder: manifest for folder, manifest in found.items() if manifest}
        _check_current(current, request, maker)
        lacking = [folder for folder in folders if folder not in current]
        manifests = current | (_make(request, maker, lacking) if lacking else {})
        return [Built(folder, manifests[folder], execution, up_to_date=folder in current) for folder in folders]


def _check_current(current: dict[Folder, Manifest], request: Request, maker: TableMaker) -> None:
    """Hold datasets that are up to date to ``--strict`` and ``--fail-on-warning``, as new ones would be."""
    for manifest in current.values():
        _check_strict(manifest.splits, manifest.facts.cleaning, len(manifest.ids), request)
    if current and request.execution.fail_on_warning:
        # Only making them again tells whether they would warn.
        _make(replace(request, execution=replace(request.execution, dry_run=True)), maker, list(current))


def _check_strict(splits: dict[str, Split], changes: dict[str, int], series: int, request: Request) -> None:
    execution, fills = request.execution, (request.options.gaps, request.options.missing) == ("fill", "ffill")
    gap = sum(split.lost_windows.gap for split in splits.values())
    missing = sum(split.lost_windows.missing for split in splits.values())
    if execution.strict and gap + missing:
        raise SeqcutError(
            f"--strict: {gap:,} windows are lost to gaps, and {missing:,} to missing cells",
            "mend the data",
            use("try a larger", "max_fill") if fills else use("fill it with", gaps="fill", missing="ffill"),
            drop("strict"),
        )
    if execution.strict and (unknown := sum(split.lost_windows.not_yet_known or 0 for split in splits.values())):
        raise SeqcutError(f"--strict: {unknown:,} windows are lost to cells that were not yet known", drop("strict"))
    if execution.strict and (short := changes.get("short_series")):
        raise SeqcutError(f"--strict: {short:,} of {series:,} series have no window", lower("steps"), drop("strict"))


def _make(request: Request, maker: TableMaker, folders: list[Folder]) -> dict[Folder, Manifest]:
    """Build the datasets in their folders' staging areas. In a dry run, only describe what would be built."""
    from seqcut.make.write import Writer

    with maker.working(folders, request.execution.dry_run) as executors:
        writers = {folder: Writer(view) for folder, view in _views(request, maker, folders).items()}
        if request.execution.dry_run:
            return {
                folder: _manifest(request, maker, folder, writer, files=[], estimated_bytes=writer.estimated_bytes())
                for folder, writer in writers.items()
            }
        publish.check_room(folders[0], sum(writer.least_bytes() for writer in writers.values()))
        for folder, writer in writers.items():
            publish.check_clashes(folder, writer.paths())
        staged, manifests = {folder: publish.stage(folder) for folder in folders}, {}
        twins: dict[str, tuple[Folder, Entry]] = {}
        for folder, writer in writers.items():
            files = writer.write_rows(staged[folder], executors.rows, maker.stored(folder, writer.parts) or twins)
            writer.write_shards(staged[folder], executors.shards, files)
            manifests[folder] = _manifest(request, maker, folder, writer, files=files)
    publish.seal(staged, manifests)
    return manifests


def _views(request: Request, maker: TableMaker, folders: list[Folder]) -> dict[Folder, "View"]:
    views = {}
    with counting_warnings() as warnings:
        view_of = maker.views()
        for folder in folders:
            with _naming_the_fold(folder, request):
                view = views[folder] = view_of(folder)
            _check_strict(view.splits, view.changes, len(view.recipe.ids), request)
    if warnings and request.execution.fail_on_warning:
        raise SeqcutError(f"--fail-on-warning: {warnings[0]}", "heed the warning above", drop("fail_on_warning"))
    return views


@contextmanager
def _naming_the_fold(folder: Folder, request: Request) -> Iterator[None]:
    try:
        yield
    except SeqcutError as error:
        if len(request.wanted) == 1:
            raise
        raise type(error)(f"{base_name(folder.name)}: {error.message}", *error.advice, lower("folds")) from None


def _manifest(request: Request, maker: TableMaker, folder: Folder, writer: "Writer", **written: Any) -> Manifest:
    wanted, resolved = request.wanted[folder].to_json(), writer.options.to_json()
    return Manifest(
        seqcut_version=__version__,
        sources=maker.sources(folder),
        options=writer.options,
        design=writer.design,
        requested={name: value for name, value in wanted.items() if value != resolved[name]},
        asked=request.asked,
        applied=request.applied,
        parent=request.parents.get(folder),
        arrays=writer.arrays,
        parts=writer.parts,
        facts=writer.facts,
        splits=writer.splits,
        **written,
    )
