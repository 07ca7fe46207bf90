"""``seqcut cat``."""

from typing import Annotated

import typer

from seqcut.cli import console, flags

EXAMPLES = (
    "seqcut cat farm.seqcut --split test --unscaled | head -1",
    "seqcut cat farm.seqcut --rows --to csv > rows.csv",
)


def command(
    dataset: flags.DatasetPath,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="train (default), val or test.")] = None,
    epoch: Annotated[int, typer.Option(metavar="N", help="The training epoch. Default: 0.")] = 0,
    to: Annotated[str, typer.Option(metavar="NAME", help="jsonl (default), csv or arrow (an IPC stream).")] = "jsonl",
    unscaled: Annotated[bool, typer.Option("--unscaled", help="In original units.")] = False,
    rows: Annotated[
        bool, typer.Option("--rows", help="Not windows, but the cleaned rows of all splits, or of one.")
    ] = False,
    contexts: Annotated[
        bool, typer.Option("--contexts", help="The inputs of each window (default: of test) as a long table.")
    ] = False,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --rows: the values as they were known then, or latest.")
    ] = None,
) -> None:
    """Stream a split's windows, or the rows, to stdout."""
    from seqcut.inspection.cat import cat

    with console.reporting(quiet=True):
        console.write(cat(dataset, split, epoch, to, unscaled, rows, contexts, as_of))
