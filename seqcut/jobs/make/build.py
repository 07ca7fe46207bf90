"""Deciding whether a dataset has to be built, and building it. Deciding imports neither NumPy nor pyarrow."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from seqcut.core.errors import SeqcutError
from seqcut.core.hints import add, drop, lower, use
from seqcut.core.locations import base_name
from seqcut.core.options import FLAGS, Execution, Options
from seqcut.core.record import record
from seqcut.core.report import counting_warnings, listener, notice
from seqcut.core.version import __version__
from seqcut.core.wording import spelled
from seqcut.jobs.make.inputs import Sources
from seqcut.jobs.make.resources import Resources
from seqcut.prepare.read.sources import Source
from seqcut.store import publish
from seqcut.store.files import check_quickly
from seqcut.store.folder import Folder
from seqcut.store.manifest import NAME, Applied, Entry, Facts, Manifest, Split
from seqcut.store.memory import MemoryFolder

if TYPE_CHECKING:
    from seqcut.prepare.describe import Prepared
    from seqcut.prepare.pipeline import Saved


@record
class Request:
    """The datasets that are wanted of some inputs. Their options differ only in where the borders lie."""

    inputs: list[Any]
    wanted: dict[Folder, Options]
    execution: Execution
    saved: Callable[[Source | None], "Saved"]  # given the file of --scaler-from
    applied: Applied | None = None

    @property
    def options(self) -> Options:
        return next(iter(self.wanted.values()))


@record
class Built:
    """A dataset that was written, found up to date, or only described."""

    folder: Folder
    manifest: Manifest
    execution: Execution
    up_to_date: bool = False


def build(request: Request) -> list[Built]:
    """Build the datasets, but for those that their folders already hold. None is published until all are whole."""
    execution, folders = request.execution, list(request.wanted)
    with ExitStack() as stack:
        if execution.quiet:
            stack.callback(listener.reset, listener.set(None))
        inputs = Sources(request.inputs, request.options, stack)
        last, in_memory = bool(request.applied and request.applied.last), isinstance(folders[0], MemoryFolder)
        resources = Resources(inputs.tables, request.options, execution, last, in_memory, stack)
        if resources.on_workers:
            inputs.hash_on(lambda: resources.cluster)
        else:
            inputs.hash_meanwhile(stack)
        found: dict[Folder, Built | None] = dict.fromkeys(folders)
        # Looking first, without the lock, leaves a dataset that is up to date untouched, even a read-only one.
        published = not execution.dry_run and not in_memory
        if published and not any(map(publish.has_leftovers, folders)):
            found = {folder: _current(folder, request, inputs, resources) for folder in folders}
        if published and not all(found.values()):
            for folder in folders:
                stack.enter_context(publish.claimed(folder))
            found = {folder: _current(folder, request, inputs, resources, tell=True) for folder in folders}
        lacking = [folder for folder in folders if not found[folder]]
        made = _make(request, inputs, resources, lacking) if lacking else {}
        return [found[folder] or Built(folder, made[folder], execution) for folder in folders]


def _current(
    folder: Folder, request: Request, inputs: Sources, resources: Resources, tell: bool = False
) -> Built | None:
    """The dataset in the folder, if it is the one asked for and is intact."""
    manifest = publish.existing(folder)
    if manifest is None:
        return None
    if difference := _difference(manifest, request.wanted[folder], request, inputs):
        if request.execution.force:
            return None
        raise SeqcutError(
            f"{folder.name} holds another dataset: {difference}",
            add(force=True).then("to replace it"),
            use("choose another", "out"),
        )
    try:
        if manifest.seqcut_version != __version__ or manifest.edited:
            raise SeqcutError(f"{folder.shown(NAME)} is not as this release of seqcut writes it")
        list(
            (resources.cluster.map if resources.on_workers else map)(partial(check_quickly, folder), manifest.entries())
        )
    except SeqcutError as error:
        if tell:
            notice(f"building the dataset again, because {error.message}")
        return None
    _check_strict(manifest.splits, manifest.facts, request.execution)
    if request.execution.fail_on_warning:
        # Only preparing it again tells whether it would warn.
        _make(replace(request, execution=replace(request.execution, dry_run=True)), inputs, resources, [folder])
    return Built(folder, manifest, request.execution, up_to_date=True)


def _difference(manifest: Manifest, options: Options, request: Request, inputs: Sources) -> str:
    resolved = manifest.options.to_json(whole=True)
    for name, value in options.to_json(whole=True).items():
        saved = resolved[name]
        if value not in (saved, manifest.requested.get(name, saved)):
            return f"its {spelled(name)} differs" if name in FLAGS else "it is another fold"
    if manifest.applied != request.applied:
        return "it was not made by the same command from the same dataset"
    old, new = ([s._replace(name="") for s in found] for found in (manifest.sources, inputs.entries()))
    return "" if old == new else "its input differs"


def _check_strict(splits: dict[str, Split], facts: Facts, execution: Execution) -> None:
    gap = sum(split.lost_windows.gap for split in splits.values())
    missing = sum(split.lost_windows.missing for split in splits.values())
    if execution.strict and gap + missing:
        raise SeqcutError(
            f"--strict: {gap:,} windows are lost to gaps, and {missing:,} to missing cells",
            "mend the data",
            use("fill it with", gaps="fill", missing="ffill"),
            drop("strict"),
        )
    if execution.strict and (short := facts.cleaning.get("short_series")):
        raise SeqcutError(
            f"--strict: {short:,} of {len(facts.ids):,} series have no window", lower("steps"), drop("strict")
        )


def _make(request: Request, inputs: Sources, resources: Resources, folders: list[Folder]) -> dict[Folder, Manifest]:
    """Build in the folders' staging areas; in a dry run, only describe what would be built."""
    from seqcut.jobs.make.write import Writer

    execution = request.execution
    with resources.working(folders, execution.dry_run) as executors:
        with counting_warnings() as warnings:
            prepared = _prepare(request, inputs, folders)
        if warnings and execution.fail_on_warning:
            raise SeqcutError(
                f"--fail-on-warning: {warnings[0]}",
                "heed the warning above",
                drop("fail_on_warning"),
            )
        writers = {folder: Writer(dataset) for folder, dataset in prepared.items()}

        def described(folder: Folder, **known: Any) -> Manifest:
            dataset, asked = prepared[folder], request.wanted[folder].to_json(whole=True)
            resolved = dataset.options.to_json(whole=True)
            return Manifest(
                seqcut_version=__version__,
                sources=inputs.entries(),
                options=dataset.options,
                requested={name: value for name, value in asked.items() if value != resolved[name]},
                applied=request.applied,
                arrays=writers[folder].arrays,
                parts=writers[folder].parts,
                facts=dataset.facts,
                **known,
            )

        if execution.dry_run:
            return {
                f: described(f, files=[], splits=w.splits, estimated_bytes=w.estimated_bytes())
                for f, w in writers.items()
            }
        publish.check_room(folders[0], sum(writer.least_bytes() for writer in writers.values()))
        for folder, writer in writers.items():
            publish.check_clashes(folder, writer.paths())
        staged, manifests = {folder: publish.stage(folder) for folder in folders}, {}
        twins: dict[str, tuple[Folder, Entry]] = {}
        for folder, writer in writers.items():
            files = writer.write_rows(staged[folder], executors.rows, twins)
            splits = writer.write_shards(staged[folder], executors.shards, files)
            manifests[folder] = described(folder, files=files, splits=splits)
    publish.seal(staged, manifests)
    return manifests


def _prepare(request: Request, inputs: Sources, folders: list[Folder]) -> dict[Folder, "Prepared"]:
    from seqcut.prepare.pipeline import finish, tidy

    saved, prepared = request.saved(inputs.scaler), {}
    try:
        cleaned = tidy(inputs.tables, request.options, saved)
    finally:
        inputs.check_unchanged()
    for folder in folders:
        try:
            prepared[folder] = finish(cleaned, request.wanted[folder], saved)
        except SeqcutError as error:
            if len(request.wanted) == 1:
                raise
            raise type(error)(f"{base_name(folder.name)}: {error.message}", *error.advice, lower("folds")) from None
        _check_strict(prepared[folder].splits, prepared[folder].facts, request.execution)
    return prepared
