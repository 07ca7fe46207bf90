"""``seqcut score``."""

import sys
from typing import Annotated, Any

import typer

from seqcut.cli import console, flags

EXAMPLES = ("seqcut score farm.seqcut predictions.npy --by step --plot score.png",)
_NO_FIGURES = ("by", "classes", "confusion", "series_left_out")
_SHOWN_CLASSES = 20


def command(
    dataset: flags.DatasetPath,
    predictions: Annotated[
        list[str] | None, typer.Argument(metavar="[PRED.npy...]", help="(n, H, T), in the order of ds.arrays(split).")
    ] = None,
    split: flags.SplitName = "test",
    season: flags.Season = None,
    unscaled: Annotated[bool, typer.Option("--unscaled", help="The predictions are in original units.")] = False,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Also for each step, series or column.")] = None,
    quantiles: flags.Quantiles = None,
    plot: Annotated[str | None, typer.Option(metavar="FILE.png", help="Draw forecasts, and the error by step.")] = None,
    time_major: flags.TimeMajor = None,
    as_json: flags.AsJson = False,
) -> None:
    """Score predictions and simple forecasts, in original units."""
    from seqcut.jobs.score.score import ScoreOptions, score
    from seqcut.load.exported import open_any

    with console.reporting():
        asked = ScoreOptions(split, season, time_major, unscaled, by, quantiles, plot)
        scored = score(open_any(dataset), predictions or None, asked)
    if as_json:
        return console.result_json(scored.report)
    keys = [key for key in next(iter(scored.report.values())) if key not in _NO_FIGURES]
    group = by or ("column" if scored.columns else None)
    rows: list[list[Any]] = [[split, *([group] if group else []), *keys]]
    for name, scores in scored.report.items():
        for entry in [scores, *scores.get("by", scored.columns.get(name, []))]:
            rows.append(
                [name, *([entry.get(group, "all")] if group else []), *(console.figure(entry[key]) for key in keys)]
            )
    tables = [console.table(rows, sys.stdout, right=range(len(rows[0]) - len(keys), len(rows[0])))]
    tables += [
        _confusion(name, s)
        for name, s in scored.report.items()
        if name != "majority" and 0 < len(s.get("classes", ())) <= _SHOWN_CLASSES
    ]
    return console.result("\n\n".join(tables))


def _confusion(name: str, scores: dict[str, Any]) -> str:
    rows = [
        [f"was {actual}", *(f"{n:,}" for n in counts)]
        for actual, counts in zip(scores["classes"], scores["confusion"], strict=True)
    ]
    return console.table([[f"{name} says", *scores["classes"]], *rows], sys.stdout, right=range(1, len(rows) + 1))
