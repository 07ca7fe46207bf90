"""The options of a dataset that are about its very input files, and so may not suit new ones."""

import os
import re
from collections.abc import Mapping
from typing import Any

from seqcut.files.folder import Folder
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.locations import base_name, is_url
from seqcut.options.split import Options


def for_other_files(saved: Options, given: Mapping[str, Any], inputs: list[Any], dataset: str) -> dict[str, Any]:
    """Return the options that have to change before new ``inputs`` can be read as those of a ``dataset`` were."""
    paths, changes = [item for item in inputs if isinstance(item, str)], dict[str, Any](start=None)
    if saved.key and not all(path.endswith(".npz") or os.path.isdir(path) for path in paths):
        changes["key"] = None
    if saved.sheet and not all(re.search(r"(?i)\.(xls[xmb]?|ods)$", path) or os.path.isdir(path) for path in paths):
        changes["sheet"] = None
    if saved.join and "join" not in given:
        changes["join"] = tuple(_find_joined(base_name(name), inputs, dataset) for name in saved.join)
    return changes


def _find_joined(name: str, inputs: list[Any], dataset: str) -> str:
    """Return the path of a joined file.

    A manifest holds only its name, so it is looked for beside the input, in the working directory and beside the
    dataset.
    """
    first = inputs[0] if isinstance(inputs[0], str) else ""
    folders = [first, os.path.dirname(first.rstrip("/")), "", os.path.dirname(dataset.rstrip("/"))]
    for folder in folders:
        if Folder.at(folder or ".").is_file(name) if is_url(folder) else os.path.exists(os.path.join(folder, name)):
            return f"{folder}/{name}" if folder else name
    raise SeqcutError(
        f"the dataset joins {name}, which is neither beside the input nor here",
        use("name each joined file with", join="FILE"),
    )
