"""Deciding whether a folder already holds the dataset that is asked for. It imports neither NumPy nor pyarrow."""

from functools import partial

from msgspec import structs

from seqcut.files.folder import Folder
from seqcut.files.names import NAME
from seqcut.make.request import Request, TableMaker
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import add, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import spelled
from seqcut.options.resolve import DEPENDENT
from seqcut.options.split import FLAGS
from seqcut.store import publish
from seqcut.store.files import check_quickly
from seqcut.store.manifest import Manifest, Parent
from seqcut.version import __version__


def current(folder: Folder, request: Request, maker: TableMaker, tell: bool) -> Manifest | None:
    """Return the manifest in the folder if its dataset is the one asked for and is intact. ``tell`` says why not."""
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
        if tell:
            notice(f"building the dataset again, because {error.message}")
        return None
    return manifest


def _difference(manifest: Manifest, folder: Folder, request: Request, maker: TableMaker) -> str:
    """Return how the dataset differs from the one that is asked for, or an empty string."""
    resolved = manifest.options.to_json()
    wanted = request.wanted[folder]
    for name, value in wanted.to_json().items():
        if manifest.seqcut_version != __version__ and name in (*DEPENDENT, "old_draws") and name not in wanted.said:
            continue  # That release may have had another default, and its dataset is built again anyway.
        saved = resolved[name]
        if value not in (saved, manifest.requested.get(name, saved)):
            if name in FLAGS:
                return f"its {spelled(name)} differs"
            return "it is another fold"
    # Only the default of --gaps takes holidays for closed days.
    if manifest.facts.time["step"]["unit"] == "business" and ("gaps" in manifest.asked) != ("gaps" in request.asked):
        return "its --gaps differs"
    if manifest.applied != request.applied or _lineage(manifest.parent) != _lineage(request.parents.get(folder)):
        return "it was not made by the same command from the same dataset"
    both = manifest.sources, maker.sources(folder, manifest.sources[0].hash_name)
    old, new = ([structs.replace(source, name="") for source in found] for found in both)
    return "" if old == new else "its input differs"


def _lineage(parent: Parent | None) -> tuple[str, str] | None:
    """Return which dataset is the parent, and how. What was kept of it follows from that."""
    return (parent.dataset, parent.how) if parent else None
