"""Reading and writing ``manifest.json``, and the names of the files that it lists."""

import json
import re

import msgspec

from seqcut.files.folder import Folder
from seqcut.files.names import NAME, SCALER, STAGING
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.wording import quote
from seqcut.store.files import DAMAGE_HINT, damaged
from seqcut.store.manifest import FORMAT_VERSION, Json, Manifest
from seqcut.store.memory import MemoryFolder

# Only paths of these forms are ever read or deleted, whatever an edited manifest lists.
_DATASET_PATH = re.compile(
    r"scaler\.json|rows/(part-\d+/)?[a-z_]+\.(npy|arrow)|(train(/epoch-\d+)?|val|test)/shard-\d+\.(npz|parquet)"
)


def shard_path(split: str, epoch: int, number: int, suffix: str) -> str:
    """Return the path of a shard within its dataset."""
    folder = f"train/epoch-{epoch:03}" if split == "train" else split
    return f"{folder}/shard-{number:05}.{suffix.partition('-')[0]}"


def write(folder: Folder, manifest: Manifest) -> None:
    """Write the manifest. A manifest makes its folder a dataset, so it must be the last file written."""
    indent = None if isinstance(folder, MemoryFolder) else 1  # Indenting is slow, and is for people.
    with folder.writing(NAME) as file:
        file.write(json.dumps(manifest.json, indent=indent, allow_nan=False).encode() + b"\n")


def _way_to_a_dataset(folder: Folder) -> str:
    """Return the hint for a folder that has no manifest."""
    if folder.is_file(f"{STAGING}/{NAME}"):
        return "a run was interrupted here; run seqcut split again to finish it"
    if folder.is_file(f"fold-0/{NAME}"):
        return f"it holds folds, so give one of them, such as {folder.shown('fold-0')}"
    return "give the folder that seqcut split printed"


def read(folder: Folder, path: str = NAME) -> Manifest:
    """Return a folder's manifest. Refuse one that is of a newer format, is malformed, or lists paths of other files."""
    with refusing_os_errors(f"read {folder.shown(path)}", "check the path, and your access to it"):
        if not folder.is_file(path):
            raise SeqcutError(f"{folder.name} is not a dataset: it has no {NAME}", _way_to_a_dataset(folder))
        text = folder.read(path)
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(folder, path, f"is not valid JSON: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != "seqcut":
        raise SeqcutError(f"{folder.shown(path)} is not a seqcut manifest", "give a folder that seqcut wrote")
    check_version(manifest, folder.shown(path))
    typed = validated(manifest, folder.shown(path), DAMAGE_HINT)
    if not typed.splits or SCALER not in (entry.path for entry in typed.files):
        raise damaged(folder, path, f"lists no split, or no {SCALER}")
    for entry in typed.entries():
        if not _DATASET_PATH.fullmatch(entry.path):
            raise damaged(folder, path, f"lists {quote(entry.path)}, a path outside the dataset")
    return typed


def check_version(content: Json, name: str) -> None:
    """Refuse a manifest or a recipe of a format that is newer than this release."""
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SeqcutError(
            f"{name} has format_version {version}; this seqcut reads up to {FORMAT_VERSION}",
            "upgrade seqcut to a newer release",
        )


def validated(content: Json, name: str, hint: str) -> Manifest:
    """Return the content of a manifest or a recipe as a ``Manifest``, and refuse content that breaks the schema."""
    try:
        return Manifest.from_json(content)
    except msgspec.ValidationError as error:
        raise SeqcutError(f"{name} breaks the schema: {error}", hint) from None
    except (KeyError, TypeError, AttributeError) as error:  # An older format is upgraded before it is checked.
        raise SeqcutError(f"{name} breaks the schema: {error!r}", hint) from None
