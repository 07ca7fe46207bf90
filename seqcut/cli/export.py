"""``seqcut export``."""

from typing import Annotated

import typer

from seqcut.cli import console, flags

EXAMPLES = ("seqcut export farm.seqcut -o recipe.json",)


def command(
    dataset: flags.DatasetPath,
    out: Annotated[str, typer.Option("--out", "-o", metavar="FILE.json", help="The file to write.")],
    force: flags.Force = False,
) -> None:
    """Write a dataset's recipe as one file, which can apply and invert but holds no rows."""
    from seqcut.load.exported import open_any
    from seqcut.make.export import export

    with console.reporting():
        export(open_any(dataset), out, force)
    console.written(out)
