"""Writing a result that is one file: a recipe, bands, a report or a picture.

Each such file says which dataset it was made for. Without ``--force`` it replaces only a file of its own kind that was
made for the same dataset, and it never replaces one of a dataset's own files.
"""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from seqcut.files import streams
from seqcut.files.folder import Folder, local_path
from seqcut.files.local_file import check_place
from seqcut.files.names import NAME, SCALER
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.hints import add, use
from seqcut.messages.locations import is_url
from seqcut.store import manifest_file, recipe_file
from seqcut.store.manifest import Manifest, checksum

_END_BYTES = 1 << 16  # A mark lies within this many bytes of the start of its file or, in a PDF, of the end.
_DATASET_DEPTH = 3  # as in train/epoch-000/shard-00000.npz


class Kind(NamedTuple):
    """One kind of result."""

    noun: str
    option: str  # the option that names the file
    mark: str = ""  # the text in such a file that comes before the fingerprint of its dataset
    begins_with_mark: bool = False  # If true, a file that has the mark further in does not count as this kind.


RECIPE = Kind("a recipe", "out")  # A recipe needs no mark, since it holds its dataset's manifest.
BANDS = Kind("a file of bands", "out", '{"format": "seqcut-bands", "dataset": "', begins_with_mark=True)
REPORT = Kind("a report", "out", "<!doctype html>\n<!-- seqcut report of ", begins_with_mark=True)
WINDOWS_PICTURE = Kind("a picture of the windows", "plot", "seqcut picture of the windows of ")
SCORES_PICTURE = Kind("a picture of the scores", "plot", "seqcut picture of the scores of ")


def fingerprint(manifests: Sequence[Manifest]) -> str:
    """Return a hash of the inputs and the options of a dataset, or of all its folds.

    The hash stays the same when the dataset is moved, exported, or built again from the same input with the same
    options.
    """
    made = [
        [fingerprint_of_input(each), each.options_json, each.json.get("applied"), each.json.get("parent")]
        for each in manifests
    ]
    return checksum({"datasets": made})


def fingerprint_of_input(manifest: Manifest) -> str:
    """Return a hash of the content of the files that a dataset was made from."""
    return checksum({"sources": [[source.digest, source.from_path] for source in manifest.sources]})


@dataclass(frozen=True)
class OutputFile:
    """The path or URL that a result is to be written to. A link stands for the file that it leads to."""

    path: str
    kind: Kind
    dataset: str | None  # the fingerprint of the result's dataset, or None if it is not known yet
    force: bool

    @property
    def mark(self) -> str:
        """The text that the file must contain, so that a later run can recognise its kind and its dataset."""
        return f"{self.kind.mark}{self.dataset}"

    def check(self) -> None:
        """Refuse a path at which writing would lose something or has to fail. Call it before any long work."""
        if streams.is_stream(self.path):
            return
        folder, name = recipe_file.folder_and_name(self.path)
        with self._refusing_os_errors():
            if name in (NAME, SCALER) or _is_listed_by_a_dataset(folder, name):
                message = f"{self.path} is, or is named like, one of a dataset's own files"
                raise UsageError(message, use("choose another", self.kind.option))
            if not folder.remote:
                check_place(os.path.join(local_path(folder.name), name))
            size = folder.size(name)
            # An empty file, such as mktemp makes, holds nothing that could be lost.
            if size and not self.force:
                self._check_replaceable(self._dataset_of_existing(folder, name, size))

    def write(self, content: bytes) -> None:
        """Write the file whole or not at all. The path is checked again, since the work may have taken long."""
        self.check()
        with self._refusing_os_errors():
            if streams.is_stream(self.path):
                streams.write(self.path, content)
                return
            folder, name = recipe_file.folder_and_name(self.path)
            with folder.writing(name) as file:
                file.write(content)

    def _refusing_os_errors(self) -> AbstractContextManager[None]:
        hint = use("give", self.kind.option).then("a file in a folder that you can write to")
        return refusing_os_errors(f"write {self.path}", hint)

    def _dataset_of_existing(self, folder: Folder, name: str, size: int) -> str | None:
        """Return the fingerprint of the existing file's dataset, or None if the file is not a result of this kind."""
        start = folder.read_range(name, 0, min(size, _END_BYTES))
        if self.kind == RECIPE:
            return _dataset_of_recipe(self.path, start)
        # In a picture, the bytes that follow the fingerprint may look like further digits.
        mark = re.compile(re.escape(self.kind.mark.encode()) + rb"([0-9a-f]{32})")
        if self.kind.begins_with_mark:
            match = mark.match(start)
        else:
            match = mark.search(start) or mark.search(folder.read_range(name, max(0, size - _END_BYTES), size))
        return match[1].decode() if match else None

    def _check_replaceable(self, made_for: str | None) -> None:
        """Refuse to replace a file that is of another kind, or whose fingerprint ``made_for`` is of another dataset."""
        replace_it = add(force=True).then("to replace it")
        go_elsewhere = use("choose another", self.kind.option)
        if made_for is None:
            message = f"{self.path} exists, and does not look like {self.kind.noun} that seqcut wrote"
            raise SeqcutError(message, go_elsewhere, replace_it)
        if self.dataset not in (None, made_for):
            message = f"{self.path} exists, and is {self.kind.noun} for another dataset or an earlier state of this one"
            raise SeqcutError(message, replace_it, go_elsewhere)


def _dataset_of_recipe(path: str, start: bytes) -> str | None:
    """Return the fingerprint of the dataset that a file was exported from, or None if it is not a valid recipe.

    ``start`` holds the file's first bytes.
    """
    if recipe_file.FORMAT.encode() in start:
        with suppress(SeqcutError):
            return fingerprint([recipe_file.read(path).manifest])
    return None


def _is_listed_by_a_dataset(folder: Folder, name: str) -> bool:
    """Return whether a file exists, and a manifest in one of the folders above it lists it."""
    if not folder.is_file(name):
        return False
    location, path = folder.name, name
    for _ in range(_DATASET_DEPTH):
        with suppress(SeqcutError):  # That folder holds no dataset.
            if any(entry.path == path for entry in manifest_file.read(Folder.at(location)).entries()):
                return True
        location, above = os.path.split(location)
        path = f"{above}/{path}"
        if folder.remote and not is_url(location):
            break
    return False
