"""``baseline``: the errors that a model has to beat, in scaled units."""

import os
from collections.abc import Sequence
from typing import Any

from seqcut.core.array_specs import LABEL_ROWS, LABEL_WINDOWS
from seqcut.jobs.score.request import ScoreOptions
from seqcut.jobs.score.score import score
from seqcut.load.opened import OpenedDataset

_UNITS = {
    "standard": "in standard deviations of the training rows, as the long-horizon papers report them",
    "none": "in original units, since the dataset has no scaler",
}


def baseline(
    datasets: Sequence[OpenedDataset], given: Any, split: str, season: int | None, time_major: bool | None
) -> dict[str, dict[str, float]]:
    """Return the main scores of each simple model, and of the predictions that are ``given``."""
    if isinstance(given, list | tuple) and len(given) == 1 and isinstance(given[0], str | os.PathLike):
        given = given[0]
    if isinstance(given, str | os.PathLike) and os.fspath(given).lower().endswith(".npy"):
        given = {"predictions": given}
    first = datasets[0]
    metrics: list[str] | None = ["accuracy"] if first.manifest.facts.integer_label else ["mse", "mae"]
    if first.options.task == LABEL_ROWS:
        metrics = None
    found = score(
        datasets, given, ScoreOptions(split, season, time_major, metrics=metrics, scaled=True, purpose="baseline")
    )
    return {name: {metric: scores[metric] for metric in found.metrics} for name, scores in found.report.items()}


def units_of(opened: OpenedDataset) -> str | None:
    """Return a sentence on the units of a dataset's baseline errors, or None if it has labels, which are not scaled."""
    options = opened.options
    if options.task in (LABEL_WINDOWS, LABEL_ROWS):
        return None
    if options.scaler in _UNITS and options.scale_by == "all" and not options.log1p:
        return f"errors are {_UNITS[options.scaler]}"
    scope = {"all": "", "series": " by series", "window": " by window"}[options.scale_by]
    return (
        f"errors are in the units of the {options.scaler} scaler{scope}, so they do not compare with the papers', "
        "which use --scaler standard; seqcut score gives original units"
    )
