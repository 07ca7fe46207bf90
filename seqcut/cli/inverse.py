"""``seqcut inverse``."""

from typing import Any

from seqcut.cli import console, flags, predictions

EXAMPLES = ("seqcut inverse farm.seqcut predictions.npy > forecast.csv",)


@flags.sharing(predictions.reading, predictions.summing, predictions.widening)
def command(dataset: flags.DatasetPath, file: predictions.File, split: flags.SplitName = "test", **given: Any) -> None:
    """Print predictions as CSV, with timestamps and in original units."""
    from seqcut.load.exported import open_any
    from seqcut.scoring.inverse import inverse
    from seqcut.scoring.request import ScoreOptions

    with console.reporting(quiet=True):
        console.write(inverse(open_any(dataset), file, ScoreOptions(split, **given)).csv())
