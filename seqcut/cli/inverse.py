"""``seqcut inverse``."""

from typing import Annotated

import typer

from seqcut.cli import console, flags

EXAMPLES = ("seqcut inverse farm.seqcut predictions.npy > forecast.csv",)


def command(
    dataset: flags.DatasetPath,
    predictions: Annotated[
        str,
        typer.Argument(metavar="PRED.npy", help="(n, H, T), in the order of ds.arrays(split)."),
    ],
    split: flags.SplitName = "test",
    time_major: flags.TimeMajor = None,
    quantiles: flags.Quantiles = None,
    units: flags.Units = None,
) -> None:
    """Print predictions as CSV, with timestamps and in original units."""
    from seqcut.load.exported import open_any
    from seqcut.scoring.inverse import inverse

    with console.reporting(quiet=True):
        console.write(inverse(open_any(dataset), predictions, split, time_major, quantiles, units).csv())
