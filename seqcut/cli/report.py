"""``seqcut report``."""

from typing import Annotated, Any

from seqcut.cli import console, flags, predictions

EXAMPLES = ("seqcut report farm.seqcut", "seqcut report farm.seqcut predictions.npy forecast.csv -o models.html")


@flags.sharing(predictions.reading, predictions.summing, predictions.widening, predictions.scoring, predictions.logging)
def command(
    dataset: flags.DatasetOrFolds,
    files: predictions.Files = None,
    split: flags.SplitName = "test",
    out: Annotated[
        str, flags.option("--out", "-o", metavar="FILE.html", help="The file to write. Default: report.html.")
    ] = "report.html",
    series: Annotated[
        list[str] | None,
        flags.option(metavar="ID", help="Draw this series even if there are too many to draw all. Repeatable."),
    ] = None,
    force: flags.Force = False,
    **given: Any,
) -> None:
    """Write one HTML page about a dataset, and about any predictions for it."""
    from seqcut.load.folds import open_all
    from seqcut.report.page import write_report
    from seqcut.scoring.request import ScoreOptions

    with console.reporting():
        write_report(open_all(dataset), files, ScoreOptions(split, **given), series or (), out, force)
    console.written(out)
