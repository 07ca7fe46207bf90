"""Adapting the options that describe a dataset's particular input files, such as ``--sheet``, to new files."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from seqcut.files.folder import Folder
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import use
from seqcut.messages.locations import base_name, is_url, parent_and_name, within
from seqcut.options.split import Options
from seqcut.options.table import Names


def changes_for_other_files(
    saved: Options, given: Mapping[str, Any], inputs: list[Any], dataset: str, optional: Collection[str] = ()
) -> dict[str, Any]:
    """Return the changes that a dataset's ``saved`` options need before they can be used to read new ``inputs``.

    ``given`` holds the options that the user gave for the new inputs, and ``dataset`` is the dataset's location.
    The joined files that are ``optional`` are left out if they cannot be found.
    """
    paths = [item for item in inputs if isinstance(item, str)]
    changes: dict[str, Any] = {"start": None}
    if "decimal" in given or "thousands" in given:  # The two flags describe one way of writing numbers.
        changes |= {"decimal": None, "thousands": None}
    if saved.key and not all(path.endswith(".npz") or os.path.isdir(path) for path in paths):
        changes["key"] = None
    if saved.sheet and not all(re.search(r"(?i)\.(xls[xmb]?|ods)$", path) or os.path.isdir(path) for path in paths):
        changes["sheet"] = None
    if saved.join and "join" not in given:
        changes["join"] = _joined_paths(saved.join, optional, inputs, dataset)
    return changes


def _joined_paths(names: Names, optional: Collection[str], inputs: list[Any], dataset: str) -> Names:
    """Return the paths of the files that the dataset joined. One that cannot be found is refused, unless optional."""
    paths = []
    for name in names:
        if path := _find_joined(base_name(name), inputs, dataset):
            paths.append(path)
        elif name not in optional:
            raise SeqcutError(
                f"the dataset joins {base_name(name)}, which is neither beside the input nor here",
                use("name each joined file with", join="FILE"),
            )
    return tuple(paths)


def _find_joined(name: str, inputs: list[Any], dataset: str) -> str | None:
    """Return the path of the file called ``name`` that the dataset joined, or None.

    A manifest holds only the name. The file is looked for in the first input (if that is a folder), beside that input,
    in the working directory and beside the dataset.
    """
    first = inputs[0] if isinstance(inputs[0], str) else ""
    folders = [first, parent_and_name(first.rstrip("/"))[0], "", os.path.dirname(dataset.rstrip("/"))]
    for folder in folders:
        if _exists_in(folder, name):
            return within(folder, name) if folder else name
    return None


def _exists_in(folder: str, name: str) -> bool:
    if is_url(folder):
        with suppress(OSError, SeqcutError):  # A server may refuse every path but the one that was signed.
            return Folder.at(folder).is_file(name)
        return False
    return os.path.exists(os.path.join(folder, name))
