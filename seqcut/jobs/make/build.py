"""Deciding whether a dataset has to be built, and building it. Deciding imports neither NumPy nor pyarrow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from threading import Event
from typing import TYPE_CHECKING, Any

from seqcut.core.declare import spelled
from seqcut.core.errors import SeqcutError
from seqcut.core.options import Execution, Options
from seqcut.core.report import listener, notice
from seqcut.core.version import __version__
from seqcut.jobs.make import running
from seqcut.prepare.read.sources import Inputs, Source, open_source
from seqcut.store import manifest_file, publish
from seqcut.store.files import check_quickly
from seqcut.store.folder import Folder
from seqcut.store.manifest import NAME, Applied, Input, Manifest, Split

if TYPE_CHECKING:
    from seqcut.prepare.pipeline import Saved


@dataclass(frozen=True)
class Request:
    """A dataset that is wanted."""

    inputs: list[Any]
    options: Options
    execution: Execution
    out: str
    saved: Callable[[Source | None], "Saved"]  # given the file of --scaler-from
    applied: Applied | None = None


@dataclass(frozen=True)
class Built:
    """A dataset that was written, found up to date, or only described."""

    folder: Folder
    manifest: Manifest
    execution: Execution
    up_to_date: bool = False


class _Inputs:
    def __init__(self, request: Request, stack: ExitStack) -> None:
        self.data = [open_source(given, stack) for given in request.inputs]
        paths = {"labels": request.options.label_file, "scaler": request.options.scaler_from}
        self.others = {role: open_source(path, stack) for role, path in paths.items() if path}
        # Hashing runs beside the parsing, and must not keep a refused job waiting.
        pool, abandoned = ThreadPoolExecutor(1), Event()
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(abandoned.set)
        sources = [*(("data", source) for source in self.data), *self.others.items()]
        self._hashes = [(role, pool.submit(s.fingerprint, abandoned)) for role, s in sources]

    def entries(self) -> list[Input]:
        return [hashed.result()._replace(role=None if role == "data" else role) for role, hashed in self._hashes]


def build(request: Request) -> Built:
    """Build the dataset, unless its folder already holds it."""
    folder, execution = Folder.at(request.out), request.execution
    with ExitStack() as stack:
        if execution.quiet:
            stack.callback(listener.reset, listener.set(None))
        inputs = _Inputs(request, stack)
        if execution.dry_run:
            return Built(folder, _make(request, inputs, None), execution)
        # Looking first, without the lock, leaves a dataset that is up to date untouched, even a read-only one.
        if not publish.has_leftovers(folder) and (current := _current(folder, request, inputs)):
            return current
        with publish.claimed(folder):
            if current := _current(folder, request, inputs, tell=True):
                return current
            return Built(folder, _make(request, inputs, folder), execution)


def _current(folder: Folder, request: Request, inputs: _Inputs, tell: bool = False) -> Built | None:
    """The dataset in the folder, if it is the one asked for and is intact."""
    manifest = publish.existing(folder)
    if manifest is None:
        return None
    if difference := _difference(manifest, request, inputs):
        if request.execution.force:
            return None
        raise SeqcutError(
            f"{folder.name} holds another dataset: {difference}",
            "add --force to replace it, or choose another --out",
        )
    try:
        if manifest.seqcut_version != __version__ or manifest.edited:
            raise SeqcutError(f"{folder.shown(NAME)} is not as this release of seqcut writes it")
        for entry in manifest.entries():
            check_quickly(folder, entry)
    except SeqcutError as error:
        if tell:
            notice(f"building the dataset again, because {error.message}")
        return None
    _check_strict(manifest.splits, request.execution)
    return Built(folder, manifest, request.execution, up_to_date=True)


def _difference(manifest: Manifest, request: Request, inputs: _Inputs) -> str:
    resolved = manifest.options.to_json()
    for name, value in request.options.to_json().items():
        saved = resolved[name]
        if value not in (saved, manifest.requested.get(name, saved)):
            return f"its {spelled(name)} differs"
    if manifest.applied != request.applied:
        return "it was not made by the same command from the same dataset"
    old, new = ([(s.sha256, s.role) for s in found] for found in (manifest.sources, inputs.entries()))
    return "" if old == new else "its input differs"


def _check_strict(splits: dict[str, Split], execution: Execution) -> None:
    gap = sum(split.lost_windows.gap for split in splits.values())
    missing = sum(split.lost_windows.missing for split in splits.values())
    if execution.strict and gap + missing:
        raise SeqcutError(
            f"--strict: {gap:,} windows are lost to gaps, and {missing:,} to missing cells",
            "mend the data, fill it with --gaps fill or --missing ffill, or drop --strict",
        )


def _make(request: Request, inputs: _Inputs, folder: Folder | None) -> Manifest:
    """Build in the folder's staging area; with no folder, only describe what would be built."""
    from seqcut.jobs.make import write
    from seqcut.prepare.pipeline import finish, tidy

    execution = request.execution
    with ExitStack() as stack:
        local = stack.enter_context(running.threads(execution.jobs))
        run = stack.enter_context(running.cluster(execution.scheduler)) if execution.scheduler else local
        saved, tables = request.saved(inputs.others.get("scaler")), Inputs(inputs.data, inputs.others.get("labels"))
        prepared = finish(tidy(tables, request.options, run, saved), request.options, saved)
        _check_strict(prepared.splits, execution)
        writer = write.Writer(prepared)
        if folder:
            publish.check_room(folder, writer.least_bytes())
        asked, resolved = request.options.to_json(), prepared.options.to_json()
        manifest = Manifest(
            seqcut_version=__version__,
            sources=[],
            options=prepared.options,
            requested={name: value for name, value in asked.items() if value != resolved[name]},
            applied=request.applied,
            arrays=writer.arrays,
            facts=prepared.facts,
            files=[],
            splits=writer.splits,
        )
        if folder is None:
            return replace(manifest, sources=inputs.entries(), estimated_bytes=writer.estimated_bytes())
        publish.check_clashes(folder, writer.paths())
        staging = publish.stage(folder)
        files, splits = writer.write(staging, local, run)
        manifest = replace(manifest, sources=inputs.entries(), files=files, splits=splits)
        manifest_file.write(staging, manifest)
        return manifest
