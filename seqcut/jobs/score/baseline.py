"""``baseline``: the errors that a model has to beat."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, UsageError
from seqcut.core.report import notice, progress
from seqcut.jobs.score.forecasts import Forecasts
from seqcut.load.opened import Opened

Scores = dict[str, dict[str, float]]
MAX_LINEAR_STEPS = 8192  # Its normal equations then take half a gigabyte.


def baseline(location: str, split: str, season: int | None, path: str | None, time_major: bool | None) -> Scores:
    """The scores of each simple forecast, and of the predictions in ``path``."""
    opened = Opened.at(location)
    scored = Forecasts(opened, split, "baseline")
    if (opened.manifest.facts.forecast and opened.options.predict) or "y" not in opened.manifest.arrays:
        raise SeqcutError(f"{location} has no true values to score against", "apply without --last, and with labels")
    predictions = scored.predictions(path, time_major) if path else None
    train = Forecasts(opened, "train", "baseline") if "train" in opened.manifest.splits else None
    if opened.options.predict:
        return _forecast_scores(opened, scored, train, season, predictions)
    return _label_scores(opened, scored, train, predictions)


def _windows(values: Array, observed: Array, steps: int) -> tuple[Array, Array, Array]:
    """Inputs, outputs and which outputs count, each ``(windows, targets, rows)``."""
    values, observed = values.astype(np.float64).swapaxes(1, 2), observed.swapaxes(1, 2)
    inputs = values[..., :steps]
    if (kept_missing := np.isnan(inputs)).any():
        latest = np.maximum.accumulate(np.where(kept_missing, 0, np.arange(steps)), axis=2)
        first = np.argmin(kept_missing, axis=2, keepdims=True)
        inputs = np.nan_to_num(np.take_along_axis(inputs, np.maximum(latest, first), axis=2))
    return inputs, values[..., steps:], observed[..., steps:]


def _design(inputs: Array) -> Array:
    """Inputs less their last value. That leaves the last column 0, so it serves as the intercept."""
    design = inputs - inputs[..., -1:]
    design[..., -1] = 1
    return design


def _fit_linear(train: Forecasts, steps: int, predict: int) -> Callable[[Array], Array]:
    gram, moments = np.zeros((steps, steps)), np.zeros((steps, predict))
    for part in train.parts():
        progress("fitting linear", part.place.stop)
        inputs, outputs, observed = _windows(*train.targets(part), steps)
        whole = observed.all(axis=2)
        design = _design(inputs)[whole]
        gram += design.T @ design
        moments += design.T @ (outputs - inputs[..., -1:])[whole]
    weights = np.linalg.lstsq(gram, moments)[0]
    return lambda inputs: _design(inputs) @ weights + inputs[..., -1:]


def _forecast_scores(
    opened: Opened, scored: Forecasts, train: Forecasts | None, season: int | None, predictions: Array | None
) -> Scores:
    steps, predict = opened.options.steps, opened.options.predict
    if season is None:
        season = min(opened.step.season, steps)
        if season < opened.step.season:
            notice(f"a season of {opened.step.season} rows is longer than a window, so seasonal tiles all its inputs")
    if not 1 <= season <= steps:
        raise UsageError(f"--season cannot be {season}", f"give 1 to {steps}, the input rows of a window")
    tiled = steps - season + np.arange(predict) % season
    models: dict[str, Callable[[Array], Array]] = {
        "repeat": lambda inputs: inputs[..., -1:],
        "seasonal": lambda inputs: inputs[..., tiled],
    }
    if train and steps <= MAX_LINEAR_STEPS:
        models["linear"] = _fit_linear(train, steps, predict)
    else:
        notice(f"linear is left out: it needs a train split, and at most {MAX_LINEAR_STEPS:,} steps")
    errors = _Errors()
    for part in scored.parts():
        inputs, outputs, observed = _windows(*scored.targets(part), steps)
        for name, model in models.items():
            errors.add(name, (model(inputs) - outputs)[observed])
        if predictions is not None:
            errors.add("predictions", (predictions[part.place].swapaxes(1, 2) - outputs)[observed])
    return errors.scores()


def _label_scores(opened: Opened, scored: Forecasts, train: Forecasts | None, predictions: Array | None) -> Scores:
    def labels(forecasts: Forecasts) -> Array:
        return np.concatenate([part.labels for part in forecasts.parts() if part.labels is not None])

    truth, guesses = labels(scored), {}
    if train and truth.ndim == 1:
        classes, counts = np.unique(labels(train), return_counts=True)
        guesses["majority"] = classes[counts.argmax()]
    elif train:
        guesses["mean"] = labels(train).mean(axis=0, dtype=np.float64)
    if predictions is not None:
        guesses["predictions"] = predictions
    if not guesses:
        raise SeqcutError(f"{opened.folder.name} has no train split to guess labels from", "add --predictions FILE")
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
