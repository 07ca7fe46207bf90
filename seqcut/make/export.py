"""``export``: write a dataset's recipe as one file, which holds no row of the data."""

import json

from seqcut.load.opened import OpenedDataset
from seqcut.make import probe
from seqcut.store import recipe_file
from seqcut.store.output_file import RECIPE, OutputFile, fingerprint


def export(opened: OpenedDataset, path: str, force: bool) -> None:
    """Write the recipe to ``path``.

    An existing recipe of the same dataset is replaced. Any other file is replaced only if ``force`` is true.
    """
    output = OutputFile(path, RECIPE, fingerprint([opened.manifest]), force)
    output.check()
    content = recipe_file.content_of(opened.manifest, opened.scaler, probe.make_probe(opened))
    output.write(json.dumps(content, allow_nan=False).encode() + b"\n")
