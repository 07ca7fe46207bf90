"""``seqcut apply``."""

from typing import Annotated, Any

import typer

from seqcut.cli import console, flags, summary
from seqcut.options.split import APPLY_OPTIONS

EXAMPLES = ("seqcut apply farm.seqcut farm.csv --last -o tomorrow.seqcut",)


@flags.taking(APPLY_OPTIONS)
def command(
    dataset: flags.DatasetPath,
    inputs: flags.InputPaths,
    *,
    last: Annotated[bool, typer.Option("--last", help="One window per series, to forecast beyond its end.")] = False,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Only the windows that forecast from this moment on.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="One window per series, as it was known then.")] = None,
    **given: Any,
) -> None:
    """Put new data through a dataset's columns, scaler and options, as one test split."""
    from seqcut.load.exported import open_any
    from seqcut.make.apply import apply

    with console.reporting():
        built = apply(open_any(dataset), inputs, last, since, at, given)
    summary.show(built)
