"""The simple forecasts that ``baseline`` and ``score`` set beside a model's."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.report import notice
from seqcut.core.step import DAY, HOUR, wall_clock
from seqcut.jobs.score import linear
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.load.opened import OpenedDataset

Model = Callable[[Array], Array]  # from inputs (windows, T, S) to outputs that broadcast against (windows, T, H)


def scored_split(opened: OpenedDataset, split: str, purpose: str) -> Forecasts:
    """A split that has true values."""
    scored = Forecasts(opened, split, purpose)
    if (opened.manifest.facts.forecast and opened.options.predict) or "y" not in opened.manifest.arrays:
        hint = "apply without --last, and with labels"
        raise SeqcutError(f"{opened.folder.name} has no true values to score against", hint)
    if opened.options.predict and not opened.options.origin and opened.step.nominal < DAY:
        _tell_one_hour(scored)
    return scored


def _tell_one_hour(scored: Forecasts) -> None:
    if scored.opened.manifest.axis.clock.kind != "dates":
        return
    hours, days = set(), set()
    for part in scored.parts():
        rows = scored.options.window.moment(part.rows)
        day, time = np.divmod(wall_clock(scored.rows["time"][rows], scored.rows.offsets(rows)), DAY)
        hours |= {int(time.min() // HOUR), int(time.max() // HOUR)}
        days |= {day.min(), day.max()}
        if len(hours) > 1:
            return
    if len(days) > 1:
        notice(
            f"all windows of {scored.split} start at one hour of the day, and forecast from {hours.pop():02}:00, "
            "so the scores hold for that hour alone; split with --jitter for all hours"
        )


def season_of(opened: OpenedDataset, season: int | None) -> int:
    """``--season``, or its default."""
    steps = opened.options.steps
    if season is None:
        season = min(opened.step.season, steps)
        if season < opened.step.season:
            notice(f"a season of {opened.step.season} rows is longer than a window, so seasonal tiles all its inputs")
    if not 1 <= season <= steps:
        raise UsageError(f"--season cannot be {season}", f"give 1 to {steps}, the input rows of a window")
    return season


def forecasters(opened: OpenedDataset, season: int, purpose: str) -> dict[str, Model]:
    """``repeat``, ``seasonal`` and, where it can be fitted, ``linear``."""
    tiled = opened.options.steps - season + np.arange(opened.options.predict) % season
    models: dict[str, Model] = {
        "repeat": lambda inputs: inputs[..., -1:],
        "seasonal": lambda inputs: inputs[..., tiled],
    }
    if fitted := linear.fit(opened, purpose):
        models["linear"] = fitted
    return models


def label_guesses(opened: OpenedDataset, purpose: str) -> dict[str, Array]:
    """The commonest class of training, or the mean of its labels."""
    if "train" not in opened.manifest.splits:
        return {}
    train = Forecasts(opened, "train", purpose, every_window=opened.options.drawn)
    parts = (part.labels for part in train.parts() if part.labels is not None)
    if not opened.manifest.facts.integer_label:
        return {"mean": np.sum([labels.sum(axis=0, dtype=np.float64) for labels in parts], axis=0) / train.count()}
    counts = Counter[int]()
    for labels in parts:
        counts.update(dict(zip(*(array.tolist() for array in np.unique(labels, return_counts=True)), strict=True)))
    return {"majority": np.array(max(sorted(counts), key=counts.__getitem__))}
