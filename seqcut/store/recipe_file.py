"""An exported recipe: one JSON file that holds a manifest without any rows, the scaler, and a probe."""

import json
import os
from typing import NamedTuple

from seqcut.files.folder import Folder
from seqcut.messages.errors import SeqcutError, refusing_os_errors
from seqcut.messages.locations import is_url, parent_and_name
from seqcut.recipe.scaler import Scaler
from seqcut.store import manifest_file
from seqcut.store.manifest import Json, Manifest, checksum
from seqcut.version import __version__

FORMAT = "seqcut-recipe"
_HINT = "export it again with seqcut export, or copy it again"


class RecipeFile(NamedTuple):
    """The content of an exported recipe."""

    manifest: Manifest  # with no files and no splits
    scaler: Scaler
    probe: Json


def folder_and_name(location: str) -> tuple[Folder, str]:
    """Return the folder that holds a file, and the file's name in it."""
    if is_url(location):
        path = location
    else:
        path = os.path.realpath(os.path.expanduser(location))
    parent, name = parent_and_name(path)
    return Folder.at(parent), name


def content_of(manifest: Manifest, scaler: Scaler, probe: Json) -> Json:
    """Return the JSON content of the recipe file that is exported from a dataset."""
    content = {key: value for key, value in manifest.json.items() if key not in ("parts", "derived", "checksum")}
    content |= {"format": FORMAT, "seqcut_version": __version__, "files": [], "splits": {}}
    content |= {"scaler": scaler.to_json(), "probe": probe}
    return content | {"checksum": checksum(content)}


def read(location: str) -> RecipeFile:
    """Return the recipe in a file. Refuse a file that is damaged, is of a newer format, or is not a recipe."""
    folder, name = folder_and_name(location)
    with refusing_os_errors(f"read {location}", "check the path, and your access to it"), folder.reading(name) as file:
        start = file.read(64)
        text = start + file.read() if start.lstrip().startswith(b"{") else b"null"
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SeqcutError(f"{location} is damaged: it is not valid JSON: {error}", _HINT) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise SeqcutError(
            f"{location} is neither a dataset nor a recipe",
            "give a folder that seqcut wrote, or a file of seqcut export",
        )
    manifest_file.check_version(content, location)
    if content.get("checksum") != checksum(content):
        raise SeqcutError(f"{location} is damaged, or was changed after it was written: its checksum is wrong", _HINT)
    try:
        manifest = manifest_file.validated(content, location, _HINT)
        return RecipeFile(manifest, Scaler.from_json(content["scaler"], location), content["probe"])
    except KeyError as error:
        raise SeqcutError(f"{location} is damaged: it lacks {error}", _HINT) from None
