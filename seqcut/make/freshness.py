"""Deciding whether a folder already holds the requested dataset. This module imports neither NumPy nor pyarrow."""

from functools import partial

from msgspec import structs

from seqcut.files.folder import Folder
from seqcut.files.names import NAME
from seqcut.make.request import Request, TableMaker
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import flag_name
from seqcut.options.resolve import DEPENDENT, OVERRULING
from seqcut.options.split import FLAGS
from seqcut.store import publish
from seqcut.store.files import check_quickly
from seqcut.store.manifest import Manifest, Parent, SourceEntry
from seqcut.version import __version__


def up_to_date_manifest(folder: Folder, request: Request, maker: TableMaker, report: bool) -> Manifest | None:
    """Return the folder's manifest if its dataset is the requested one and is intact, or None if it must be built.

    A different dataset in the folder is refused, unless ``--force`` is given. If the requested dataset is there but is
    damaged, edited or from another release, then ``report`` asks for a notice that says so.
    """
    manifest = publish.existing(folder)
    if manifest is None:
        return None
    if difference := _difference(manifest, folder, request, maker):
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
        list(maker.checker().map(partial(check_quickly, folder), manifest.entries()))
    except SeqcutError as error:
        if report:
            notice(f"building the dataset again, because {error.message}")
        return None
    return manifest


def _difference(manifest: Manifest, folder: Folder, request: Request, maker: TableMaker) -> str:
    """Return how the dataset differs from the one that is asked for, or an empty string."""
    resolved = manifest.options.to_json()
    wanted = request.wanted[folder]
    for name, value in wanted.to_json().items():
        if manifest.seqcut_version != __version__ and name in (*DEPENDENT, "old_draws") and name not in wanted.given:
            continue  # Another release may have had another default, and its dataset is rebuilt anyway.
        saved = resolved[name]
        if value not in (saved, manifest.requested.get(name, saved)):
            if name in FLAGS:
                return f"its {flag_name(name)} differs"
            return "it is another fold"
    if option := _given_only_once(manifest, request):
        return f"its {flag_name(option)} differs"
    if manifest.applied != request.applied or _lineage(manifest.parent) != _lineage(request.parents.get(folder)):
        return "it was not made by the same command from the same dataset"
    sources = maker.sources(folder, manifest.sources[0].hash_name)
    return "" if _without_names(manifest.sources) == _without_names(sources) else "its input differs"


def _given_only_once(manifest: Manifest, request: Request) -> str | None:
    """Return an option that only one of two commands gave, where that matters although its value is the same."""
    names = list(OVERRULING) if manifest.seqcut_version == __version__ else []
    if manifest.facts.time["step"]["unit"] == "business":  # Holidays count as closed days only without --gaps.
        names.append("gaps")
    return next((name for name in names if (name in manifest.asked) != (name in request.asked)), None)


def _without_names(sources: list[SourceEntry]) -> list[SourceEntry]:
    return [structs.replace(source, name="") for source in sources]


def _lineage(parent: Parent | None) -> tuple[str, str] | None:
    """Return the parent's checksum and how the dataset was derived from it. These determine what was inherited."""
    return (parent.dataset, parent.how) if parent else None
