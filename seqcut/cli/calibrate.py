"""``seqcut calibrate``."""

from typing import Annotated, Any

from seqcut.cli import console, flags, predictions
from seqcut.messages.errors import UsageError

EXAMPLES = ("seqcut calibrate farm.seqcut seasonal --level 80,95 -o bands.json",)


@flags.sharing(predictions.reading, predictions.summing)
def command(
    dataset: flags.DatasetPath,
    file: predictions.File,
    level: Annotated[
        str,
        flags.option(
            metavar="PERCENTS", help="The share of the actual values that each interval should hold. Default: 80,95."
        ),
    ] = "80,95",
    out: Annotated[
        str, flags.option("--out", "-o", metavar="FILE.json", help="The file to write. Default: bands.json.")
    ] = "bands.json",
    force: flags.Force = False,
    **given: Any,
) -> None:
    """Make prediction intervals from a model's errors on val."""
    from seqcut.load.exported import open_any
    from seqcut.load.folds import holds_folds
    from seqcut.scoring.calibrate import write_bands
    from seqcut.scoring.request import ScoreOptions

    with console.reporting():
        if holds_folds(dataset):
            raise UsageError(f"calibrate takes one dataset, and {dataset} holds folds", "name one fold's folder")
        write_bands(open_any(dataset), file, level, ScoreOptions("val", **given), out, force)
    console.written(out)
