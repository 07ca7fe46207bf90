"""``export``: a dataset's recipe as one file, with no row of its data."""

import json

from seqcut.files.names import NAME, SCALER
from seqcut.load.opened import OpenedDataset
from seqcut.make import probe
from seqcut.messages.errors import SeqcutError, UsageError, refusing_os_errors
from seqcut.messages.hints import add, use
from seqcut.store import recipe_file


def export(opened: OpenedDataset, path: str, force: bool) -> None:
    """Write the recipe. An earlier recipe at that path is replaced, but any other file only by ``force``."""
    folder, name = recipe_file.folder_and_name(path)
    if name in (NAME, SCALER):
        raise UsageError(
            f"{name} is the name of one of a dataset's own files", use("give another name, as in", out="recipe.json")
        )
    content = recipe_file.content_of(opened.manifest, opened.scaler, probe.made_for(opened))
    with refusing_os_errors(f"write {path}", use("give", "out").then("a file in a folder that you can write to")):
        if folder.is_file(name) and not force and recipe_file.FORMAT.encode() not in folder.read_range(name, 0, 64):
            raise SeqcutError(
                f"{path} exists, and is no recipe", add(force=True).then("to replace it"), use("choose another", "out")
            )
        with folder.writing(name) as file:
            file.write(json.dumps(content, allow_nan=False).encode() + b"\n")
