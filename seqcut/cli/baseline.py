"""``seqcut baseline``."""

import sys
from typing import Annotated

import typer

from seqcut.cli import console, flags

EXAMPLES = ("seqcut baseline farm.seqcut --predictions predictions.npy",)


def command(
    dataset: flags.DatasetPath,
    split: flags.SplitName = "test",
    season: flags.Season = None,
    predictions: Annotated[str | None, typer.Option(metavar="FILE.npy", help="Score these too.")] = None,
    time_major: flags.TimeMajor = None,
    as_json: flags.AsJson = False,
) -> None:
    """Score simple forecasts that a model has to beat, in scaled units."""
    from seqcut.jobs.score.baseline import baseline
    from seqcut.load.exported import open_any

    with console.reporting():
        scores = baseline(open_any(dataset), split, season, predictions, time_major)
    if as_json:
        return console.result_json(scores)
    rows = [[split, *next(iter(scores.values()))]]
    rows += [[name, *(console.figure(value) for value in s.values())] for name, s in scores.items()]
    return console.result(console.table(rows, sys.stdout, right=(1, 2)))
