"""``seqcut score``."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from seqcut.cli import console, flags, predictions
from seqcut.messages.errors import UsageError

if TYPE_CHECKING:
    from seqcut.scoring.score import Scored

EXAMPLES = (
    "seqcut score farm.seqcut predictions.npy --by step --plot score.png",
    "seqcut score farm.seqcut forecast.csv --against seasonal --metrics mae,mase --to markdown",
    "seqcut score farm.seqcut forecast.csv --actuals farm.csv --fail-above mae=1000",
)
_SHOWN_CLASSES = 20  # A confusion matrix of more classes is not printed.


@flags.sharing(
    predictions.reading,
    predictions.summing,
    predictions.widening,
    predictions.scoring,
    predictions.gating,
    predictions.logging,
)
def command(
    dataset: flags.DatasetOrFolds,
    files: predictions.Files = None,
    split: flags.SplitName = "test",
    plot: Annotated[
        str | None, flags.option(metavar="FILE.png", help="Also save a picture of the forecasts, classes or anomalies.")
    ] = None,
    force: flags.ForcePlot = False,
    to: Annotated[str | None, flags.option(metavar="NAME", help="Print all scores as markdown, latex or csv.")] = None,
    as_json: flags.AsJson = False,
    **given: Any,
) -> None:
    """Score predictions beside simple baselines, in original units."""
    from seqcut.charts.scores import score_and_plot
    from seqcut.load.folds import open_all
    from seqcut.scoring import gate, tables
    from seqcut.scoring.request import ScoreOptions

    if to and as_json:
        raise UsageError("--to and --json both say how to print", "drop one")
    if to and to.lower() == "frame":
        raise UsageError("--to frame is for Python", "give --to markdown, latex or csv")
    write = tables.writer(to) if to else None
    asked = ScoreOptions(split, plot=plot, force=force, **given)
    limits = gate.limits_of(asked)
    with console.reporting():
        scored = score_and_plot(open_all(dataset), files, asked)
    if scored is None:
        return console.result_json({}) if as_json else console.written(str(plot))
    breaches = gate.breaches(scored, limits)
    if as_json:
        console.result_json(scored.report)
    else:
        console.result(write(scored) if write else _for_the_terminal(scored, [limit.metric for limit in limits]))
    gate.fail_on(breaches)


def _for_the_terminal(scored: "Scored", limited: list[str]) -> str:
    """Return the table of the main scores and of those that are ``limited``, and any confusion matrices."""
    from seqcut.scoring import tables

    corner = scored.asked.split if scored.asked.actuals is None else "model"
    rows, names = tables.table(scored, corner, tables.main_metrics(scored, also=limited))
    parts = [console.table(rows, sys.stdout, right=range(names, len(rows[0])))]
    for name, scores in scored.report.items():
        if name != "majority" and 0 < len(scores.get("classes", ())) <= _SHOWN_CLASSES:
            parts.append(_confusion_table(name, scores))
    return "\n\n".join(parts)


def _confusion_table(name: str, scores: dict[str, Any]) -> str:
    rows = [
        [f"was {actual}", *(f"{n:,}" for n in counts)]
        for actual, counts in zip(scores["classes"], scores["confusion"], strict=True)
    ]
    return console.table([[f"{name} says", *scores["classes"]], *rows], sys.stdout, right=range(1, len(rows) + 1))
