"""``baseline``: the errors that a model has to beat."""

from collections import Counter
from typing import Any

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError
from seqcut.jobs.score import predictions as given_predictions
from seqcut.jobs.score import simple
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.load.opened import OpenedDataset

Scores = dict[str, dict[str, float]]


def baseline(opened: OpenedDataset, split: str, season: int | None, given: Any, time_major: bool | None) -> Scores:
    """The scores, in scaled units, of each simple forecast and of the predictions that are ``given``."""
    scored = simple.scored_split(opened, split, "baseline")
    predictions = None if given is None else given_predictions.load(scored, given, time_major, finite=False)
    if not opened.options.predict:
        return _label_scores(scored, predictions)
    models, errors = simple.forecasters(opened, simple.season_of(opened, season), "baseline"), _Errors()
    for part in scored.parts():
        targets = scored.targets(part)
        inputs, outputs = targets.inputs, targets.outputs.astype(np.float64)
        for name, model in models.items():
            errors.add(name, (model(inputs).swapaxes(1, 2) - outputs)[targets.scored])
        if predictions is not None:
            errors.add("predictions", (predictions[part.place] - outputs)[targets.scored])
    return errors.scores()


def _label_scores(scored: Forecasts, predictions: Array | None) -> Scores:
    truth = np.concatenate([part.labels for part in scored.parts() if part.labels is not None])
    guesses = simple.label_guesses(scored.opened, "baseline")
    if predictions is not None:
        guesses["predictions"] = predictions
    if not guesses:
        message = f"{scored.opened.folder.name} has no train split to guess labels from"
        raise SeqcutError(message, "add --predictions FILE")
    if truth.ndim == 1:
        return {name: {"accuracy": float((guess == truth).mean())} for name, guess in guesses.items()}
    errors = _Errors()
    for name, guess in guesses.items():
        errors.add(name, guess - truth.astype(np.float64))
    return errors.scores()


class _Errors:
    def __init__(self) -> None:
        self._sums: dict[str, Array] = {}
        self._counts = Counter[str]()

    def add(self, name: str, errors: Array) -> None:
        with np.errstate(over="ignore"):
            self._sums[name] = self._sums.get(name, 0) + np.array([np.square(errors).sum(), np.abs(errors).sum()])
        self._counts[name] += errors.size
        if not np.isfinite(self._sums[name]).all():
            raise SeqcutError(f"the errors of {name} are not finite", "look for NaN or infinity in the model's output")

    def scores(self) -> Scores:
        if not self._counts.total():
            raise SeqcutError("no forecast cell of this split was observed", "choose another --split")
        means = {name: sums / self._counts[name] for name, sums in self._sums.items()}
        return {name: {"mse": float(mse), "mae": float(mae)} for name, (mse, mae) in means.items()}
