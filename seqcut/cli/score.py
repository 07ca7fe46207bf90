"""``seqcut score``."""

import sys
from typing import Annotated, Any

import typer

from seqcut.cli import console, flags
from seqcut.messages.errors import UsageError

EXAMPLES = (
    "seqcut score farm.seqcut predictions.npy --by step --plot score.png",
    "seqcut score farm.seqcut forecast.csv --against seasonal --metrics mae,mase --to markdown",
)
_SHOWN_CLASSES = 20
_FILES = "Tables with a row for each forecast, or .npy arrays in the order of ds.arrays(split)."


def command(
    dataset: flags.DatasetOrFolds,
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE...]", help=_FILES)] = None,
    split: flags.SplitName = "test",
    season: flags.Season = None,
    units: flags.Units = None,
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Score in scaled units, as the long-horizon papers do.")
    ] = False,
    metrics: Annotated[str | None, typer.Option(metavar="NAMES", help="Only these scores, such as mae,mse.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also for each step, series, column, fold or static value.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Give each difference from this model, with a 95% interval.")
    ] = None,
    threshold: Annotated[str | None, typer.Option(metavar="V", help="Rows that score V or more are anomalies.")] = None,
    quantiles: flags.Quantiles = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE.png", help="Draw the forecasts, classes or anomalies.")
    ] = None,
    time_major: flags.TimeMajor = None,
    to: Annotated[str | None, typer.Option(metavar="NAME", help="Print the table as markdown, latex or csv.")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Score predictions and simple models, in original units."""
    from seqcut.load.folds import open_all
    from seqcut.scoring import tables
    from seqcut.scoring.request import ScoreOptions
    from seqcut.scoring.score import score

    if to and as_json:
        raise UsageError("--to and --json both say how to print", "drop one")
    write = tables.writer(to) if to else None
    with console.reporting():
        asked = ScoreOptions(split, season, time_major, units, by, quantiles, plot, against, metrics, scaled, threshold)
        scored = score(open_all(dataset), files or [], asked)
    if as_json:
        return console.result_json(scored.report)
    if write:
        return console.result(write(scored))
    rows, names = tables.table(scored, corner=split)
    parts = [console.table(rows, sys.stdout, right=range(names, len(rows[0])))]
    for name, scores in scored.report.items():
        if name != "majority" and 0 < len(scores.get("classes", ())) <= _SHOWN_CLASSES:
            parts.append(_confusion(name, scores))
    return console.result("\n\n".join(parts))


def _confusion(name: str, scores: dict[str, Any]) -> str:
    rows = [
        [f"was {actual}", *(f"{n:,}" for n in counts)]
        for actual, counts in zip(scores["classes"], scores["confusion"], strict=True)
    ]
    return console.table([[f"{name} says", *scores["classes"]], *rows], sys.stdout, right=range(1, len(rows) + 1))
