"""Deciding whether a dataset has to be built, and building it. Deciding imports neither NumPy nor pyarrow."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any

from seqcut.core.errors import SeqcutError
from seqcut.core.options import Execution, Options, spelled
from seqcut.core.report import listener, notice
from seqcut.core.version import __version__
from seqcut.jobs import running
from seqcut.prepare.sources import Source, open_source
from seqcut.store import manifest as manifests
from seqcut.store import publish
from seqcut.store.files import Entry, check_quickly
from seqcut.store.folder import Folder
from seqcut.store.manifest import Manifest

if TYPE_CHECKING:
    from seqcut.prepare.pipeline import Fitted


@dataclass(frozen=True)
class Request:
    inputs: list[Any]
    options: Options
    execution: Execution
    out: str
    fitted: Callable[[Source | None], "Fitted"]  # given the file of --scaler-from
    applied: dict[str, Any] | None = None  # for apply: the dataset's checksum, and --last


@dataclass(frozen=True)
class Built:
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

    def entries(self) -> list[Entry]:
        return [hashed.result() | ({} if role == "data" else {"role": role}) for role, hashed in self._hashes]


def build(request: Request) -> Built:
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
        if manifest["seqcut_version"] != __version__ or manifests.is_edited(manifest):
            raise SeqcutError(f"{folder.shown(manifests.NAME)} is not as this release of seqcut writes it")
        for entry in manifests.entries(manifest):
            check_quickly(folder, entry)
    except SeqcutError as error:
        if tell:
            notice(f"building the dataset again, because {error}")
        return None
    _check_strict(manifest["splits"], request.execution)
    return Built(folder, manifest, request.execution, up_to_date=True)


def _difference(manifest: Manifest, request: Request, inputs: _Inputs) -> str:
    resolved = manifest["options"]
    defaults = Options().to_json()
    for name, value in request.options.to_json().items():
        saved = resolved.get(name, defaults[name])
        if value not in (saved, manifest["requested"].get(name, saved)):
            return f"its {spelled(name)} differs"
    if manifest["applied"] != request.applied:
        return "it was not made by the same command from the same dataset"
    old, new = ([(s["sha256"], s.get("role")) for s in found] for found in (manifest["sources"], inputs.entries()))
    return "" if old == new else "its input differs"


def _check_strict(splits: dict[str, Any], execution: Execution) -> None:
    gap, missing = (sum(about["lost_windows"][why] for about in splits.values()) for why in ("gap", "missing"))
    if execution.strict and gap + missing:
        raise SeqcutError(
            f"--strict: {gap:,} windows are lost to gaps, and {missing:,} to missing cells",
            "mend the data, fill it with --gaps fill or --missing ffill, or drop --strict",
        )


def _make(request: Request, inputs: _Inputs, folder: Folder | None) -> Manifest:
    """Build in the folder's staging area; with no folder, only describe what would be built."""
    from seqcut.jobs import write
    from seqcut.prepare.pipeline import prepare

    execution = request.execution
    with ExitStack() as stack:
        local = stack.enter_context(running.threads(execution.jobs))
        run = stack.enter_context(running.cluster(execution.scheduler)) if execution.scheduler else local
        fitted = request.fitted(inputs.others.get("scaler"))
        last = bool(request.applied and request.applied["last"])
        prepared = prepare(inputs.data, inputs.others.get("labels"), request.options, run, fitted, last)
        _check_strict(prepared.splits, execution)
        writer = write.Writer(prepared)
        asked, resolved = request.options.to_json(), prepared.options.to_json()
        content = {
            "seqcut_version": __version__,
            "sources": inputs.entries(),
            "options": resolved,
            "requested": {name: value for name, value in asked.items() if value != resolved[name]},
            "applied": request.applied,
            "arrays": writer.arrays,
            **prepared.facts,
        }
        if folder is None:
            return manifests.sealed(content | writer.describe())
        publish.check_room(folder, writer.least_bytes())
        publish.check_clashes(folder, writer.paths())
        staging = publish.stage(folder)
        manifest = manifests.sealed(content | writer.write(staging, local, run))
        manifests.write(staging, manifest)
        return manifest
