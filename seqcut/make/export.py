"""``export``: a dataset's recipe as one file, with no row of its data."""

import json

from seqcut.load.opened import OpenedDataset
from seqcut.make import probe
from seqcut.store import recipe_file
from seqcut.store.output_file import RECIPE, OutputFile, fingerprint


def export(opened: OpenedDataset, path: str, force: bool) -> None:
    """Write the recipe. It replaces a recipe of the same dataset, and any other file only by ``force``."""
    output = OutputFile(path, RECIPE, fingerprint([opened.manifest]), force)
    output.check()
    content = recipe_file.content_of(opened.manifest, opened.scaler, probe.made_for(opened))
    output.write(json.dumps(content, allow_nan=False).encode() + b"\n")
