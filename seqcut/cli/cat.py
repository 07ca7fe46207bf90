"""``seqcut cat``."""

from typing import Annotated

from seqcut.cli import console, flags

EXAMPLES = (
    "seqcut cat farm.seqcut --split test --unscaled | head -1",
    "seqcut cat farm.seqcut --rows --to csv > rows.csv",
)


def command(
    dataset: flags.DatasetPath,
    split: Annotated[
        str | None, flags.option(metavar="NAME", help="Which split to print: train (default), val or test.")
    ] = None,
    epoch: Annotated[int, flags.option(metavar="N", help="The training epoch. Default: 0.")] = 0,
    to: Annotated[
        str, flags.option(metavar="NAME", help="The format: jsonl (default), csv or arrow (an IPC stream).")
    ] = "jsonl",
    unscaled: Annotated[bool, flags.option("--unscaled", help="Print the values in original units.")] = False,
    rows: Annotated[
        bool, flags.option("--rows", help="Print the cleaned rows in place of windows: all, or those of --split.")
    ] = False,
    contexts: Annotated[
        bool,
        flags.option(
            "--contexts", help="Print the inputs of each window as a long table. The default split is then test."
        ),
    ] = False,
    as_of: Annotated[
        str | None,
        flags.option(
            metavar="TIME",
            help="With --rows, print the values as they were known then. latest gives their last versions.",
        ),
    ] = None,
) -> None:
    """Print the windows of a split, or the cleaned rows."""
    from seqcut.inspection.cat import cat

    with console.reporting(quiet=True):
        console.write(cat(dataset, split, epoch, to, unscaled, rows, contexts, as_of))
