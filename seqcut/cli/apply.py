"""``seqcut apply``."""

from typing import Annotated, Any

import typer

from seqcut.cli import console, flags, summary
from seqcut.core.options import APPLY_OPTIONS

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
    **given: Any,
) -> None:
    """Put new data through a dataset's columns, scaler and options, as one test split."""
    from seqcut.jobs.make.apply import apply
    from seqcut.load.opened import OpenedDataset

    with console.reporting():
        built = apply(OpenedDataset.at(dataset), inputs, last, since, given)
    summary.show(built)
