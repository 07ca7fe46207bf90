"""Opening an exported recipe in the place of its dataset."""

import os
from typing import Any

from seqcut.files.names import NAME
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.locations import base_name, is_url, parent_and_name
from seqcut.store import recipe_file
from seqcut.store.manifest import Split
from seqcut.store.memory import MemoryFolder
from seqcut.store.rows import StoredRows


class OpenedRecipe(OpenedDataset):
    """An exported recipe. It can be applied and can invert predictions like its dataset, but has no rows or splits."""

    def __init__(self, location: str) -> None:
        exported = recipe_file.read(location)
        super().__init__(MemoryFolder(location), exported.manifest)
        self.scaler = exported.scaler
        self.probe = exported.probe
        self.has_rows = False

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenedRecipe, (self.folder.location,)

    def rows(self, purpose: str) -> StoredRows:
        raise self._no_rows_error()

    def split(self, split: str) -> Split:
        raise self._no_rows_error()

    def _no_rows_error(self) -> SeqcutError:
        message = f"{self.folder.name} is an exported recipe, which holds no rows"
        hint = "apply it to new data, or give the dataset that it was exported from; score takes it with --actuals"
        return SeqcutError(message, hint)


def names_a_file(location: str) -> bool:
    """Return whether a path or a URL leads to one file, and so not to a dataset's folder."""
    if is_url(location):
        # A signed URL has the name before its query, and a link to a download may have it at the end of the query.
        return base_name(location).lower().endswith(".json") or location.lower().endswith(".json")
    return os.path.isfile(os.path.expanduser(location)) or (location.endswith(".json") and not os.path.isdir(location))


def open_any(given: "str | os.PathLike[str]") -> OpenedDataset:
    """Open a dataset, by its folder or by its manifest, or an exported recipe."""
    location = os.fspath(given)
    if not names_a_file(location):
        return OpenedDataset.at(location)
    parent, name = parent_and_name(location)
    if name == NAME:
        return OpenedDataset.at(parent or ".")
    return OpenedRecipe(location)
