"""``seqcut baseline``."""

import sys
from typing import Annotated

import typer

from seqcut.cli import console, flags

EXAMPLES = ("seqcut baseline farm.seqcut --predictions predictions.npy",)


def command(
    dataset: flags.DatasetOrFolds,
    split: flags.SplitName = "test",
    season: flags.Season = None,
    predictions: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Score these too. Repeatable.")] = None,
    time_major: flags.TimeMajor = None,
    as_json: flags.AsJson = False,
) -> None:
    """Score simple forecasts that a model has to beat, in scaled units."""
    from seqcut.jobs.score.baseline import baseline, units_of
    from seqcut.jobs.score.tables import figure
    from seqcut.load.folds import open_all

    with console.reporting():
        datasets = open_all(dataset)
        scores = baseline(datasets, predictions or None, split, season, time_major)
    if units := units_of(datasets[0]):
        console.labelled("notice", units)
    if as_json:
        return console.result_json(scores)
    rows = [[split, *next(iter(scores.values()))]]
    rows += [[name, *(figure(value) for value in s.values())] for name, s in scores.items()]
    return console.result(console.table(rows, sys.stdout, right=range(1, len(rows[0]))))
