"""Building the datasets of a request, and publishing them once all of them are written."""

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
    """Return the datasets of the request, after building each one that is not already up to date in its folder."""
    execution = request.execution
    folders = list(request.wanted)
    publishes = not execution.dry_run and not isinstance(folders[0], MemoryFolder)
    existing: dict[Folder, Manifest | None] = dict.fromkeys(folders)
    with ExitStack() as stack:
        if execution.quiet:
            stack.callback(listener.reset, listener.set(None))
        # Looking first, without the lock, leaves a dataset that is up to date untouched, even a read-only one.
        if publishes and not any(map(publish.has_leftovers, folders)):
            existing = {
                folder: freshness.up_to_date_manifest(folder, request, maker, report=False) for folder in folders
            }
        if publishes and not all(existing.values()):
            for folder in folders:
                stack.enter_context(publish.claimed(folder))
            existing = {
                folder: freshness.up_to_date_manifest(folder, request, maker, report=True) for folder in folders
            }
        up_to_date = {folder: manifest for folder, manifest in existing.items() if manifest}
        _check_up_to_date(up_to_date, request, maker)
        to_build = [folder for folder in folders if folder not in up_to_date]
        manifests = up_to_date | (_make(request, maker, to_build) if to_build else {})
        return [Built(folder, manifests[folder], execution, up_to_date=folder in up_to_date) for folder in folders]


def _check_up_to_date(up_to_date: dict[Folder, Manifest], request: Request, maker: TableMaker) -> None:
    """Apply ``--strict`` and ``--fail-on-warning`` to datasets that are up to date, as if they were new."""
    for manifest in up_to_date.values():
        _check_strict(manifest.splits, manifest.facts.cleaning, len(manifest.ids), request)
    if up_to_date and request.execution.fail_on_warning:
        # Only a dry run shows whether making these datasets gives a warning.
        _make(replace(request, execution=replace(request.execution, dry_run=True)), maker, list(up_to_date))


def _check_strict(splits: dict[str, Split], changes: dict[str, int], series_count: int, request: Request) -> None:
    """Under ``--strict``, refuse a dataset that loses windows or has a series without a window."""
    if not request.execution.strict:
        return
    fills = (request.options.gaps, request.options.missing) == ("fill", "ffill")
    gap = sum(split.lost_windows.gap for split in splits.values())
    missing = sum(split.lost_windows.missing for split in splits.values())
    if gap + missing:
        raise SeqcutError(
            f"--strict: {gap:,} windows are lost to gaps, and {missing:,} to missing cells",
            "mend the data",
            use("try a larger", "max_fill") if fills else use("fill it with", gaps="fill", missing="ffill"),
            drop("strict"),
        )
    if unknown := sum(split.lost_windows.not_yet_known or 0 for split in splits.values()):
        raise SeqcutError(f"--strict: {unknown:,} windows are lost to cells that were not yet known", drop("strict"))
    if short := changes.get("short_series"):
        raise SeqcutError(
            f"--strict: {short:,} of {series_count:,} series have no window", lower("steps"), drop("strict")
        )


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
        staged = {folder: publish.stage(folder) for folder in folders}
        manifests = {}
        shared_files: dict[str, tuple[Folder, Entry]] = {}  # written for one fold, and the same in the others
        for folder, writer in writers.items():
            reusable = maker.reusable_files(folder, writer.parts) or shared_files
            files = writer.write_rows(staged[folder], executors.rows, reusable)
            writer.write_shards(staged[folder], executors.shards, files)
            manifests[folder] = _manifest(request, maker, folder, writer, files=files)
    publish.seal(staged, manifests)
    return manifests


def _views(request: Request, maker: TableMaker, folders: list[Folder]) -> dict[Folder, "View"]:
    """Return the view for each folder, after applying ``--strict`` and ``--fail-on-warning``."""
    views = {}
    with counting_warnings() as warnings:
        make_view = maker.views()
        for folder in folders:
            with _naming_the_fold_in_errors(folder, request):
                view = make_view(folder)
            views[folder] = view
            _check_strict(view.splits, view.changes, len(view.recipe.ids), request)
    if warnings and request.execution.fail_on_warning:
        raise SeqcutError(f"--fail-on-warning: {warnings[0]}", "heed the warning above", drop("fail_on_warning"))
    return views


@contextmanager
def _naming_the_fold_in_errors(folder: Folder, request: Request) -> Iterator[None]:
    """If the request has several folds, put the fold's name before the message of any refusal in this context."""
    try:
        yield
    except SeqcutError as error:
        if len(request.wanted) == 1:
            raise
        raise type(error)(f"{base_name(folder.name)}: {error.message}", *error.advice, lower("folds")) from None


def _manifest(request: Request, maker: TableMaker, folder: Folder, writer: "Writer", **written: Any) -> Manifest:
    """Return the manifest of one dataset. ``written`` holds its ``files``, and in a dry run its estimated size."""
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
        derived=writer.derivation.arrays,
        facts=writer.facts,
        splits=writer.splits,
        **written,
    )
