"""``seqcut export``."""

from typing import Annotated

from seqcut.cli import console, flags

EXAMPLES = ("seqcut export farm.seqcut -o recipe.json",)


def command(
    dataset: flags.DatasetPath,
    out: Annotated[str, flags.option("--out", "-o", metavar="FILE.json", help="The file to write.")],
    force: flags.Force = False,
) -> None:
    """Write all that apply needs as one small file, the recipe. It holds none of the rows."""
    from seqcut.load.exported import open_any
    from seqcut.make.export import export

    with console.reporting():
        export(open_any(dataset), out, force)
    console.written(out)
