"""Anomaly detection and segmentation: predict something for each row of a window."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, Arrays, blocks
from seqcut.engine.words import by_value
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.scoring import cases
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.classify import Classify
from seqcut.scoring.tasks.task import Actuals, Model, Scores, Shape, Tallied
from seqcut.scoring.windows import Part


class _Covered(NamedTuple):
    """The rows that some window holds, in order."""

    rows: Array
    windows: Array  # for each, how many hold it
    holder: Array  # for each, one window that holds it


class LabelRows(Classify):
    """Predictions are (windows, S) numbers that are higher for an anomaly, (windows, S) labels where there are more
    than two classes, or (windows, S, classes) scores. Each row counts once, with the mean of what its windows say.
    """

    axes, flags = "windows, rows", ("plot", "threshold")

    @property
    def span(self) -> slice:
        return self.design.window.inputs

    def shapes(self, found: Shape, time_major: bool | None) -> list[Shape]:
        shape = (self.windows.count, self.length)
        if self.is_time_major(time_major):
            shape = shape[::-1]
        return [shape, (*shape, 1), (*shape, len(self.classes))]

    def arranged(self, found: Array, time_major: bool | None, name: str) -> Array:
        if self.is_time_major(time_major):
            found = found.swapaxes(0, 1)
        found = found.reshape(*found.shape[:2], -1)
        if found.shape[2] == 1 and not self._are_ranks(found):
            return self.checked_labels(found, name)
        return found

    def _are_ranks(self, predicted: Array) -> bool:
        """Return whether predictions are one number for each row that says how anomalous it is."""
        return predicted.shape[-1] == 1 and (len(self.classes) <= 2 or bool((predicted % 1).any()))

    def actuals(self, part: Part) -> Actuals:
        found = self.labels_of(part, -1)
        found.scored[np.arange(self.length) < self.windows.cutter.layout.padding(part.rows)[:, None]] = False
        return found

    def words(self, predicted: Array | None) -> list[str] | None:
        if predicted is not None and self._are_ranks(predicted):
            return None
        return self.names

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        self.windows.tell_uncovered()
        if len(self.classes) > 2:
            return super().baselines(asked)
        return {"majority": Model(lambda actuals: np.zeros(actuals.values.shape))}

    @cached_property
    def covered(self) -> _Covered:
        """The rows to score."""
        counts, holder = np.zeros((2, len(self.windows.rows["time"])), np.int64)
        for actuals in map(self.actuals, self.windows.parts()):
            window, step = actuals.scored[..., 0].nonzero()
            np.add.at(counts, actuals.part.rows[window] + step, 1)
            holder[actuals.part.rows[window] + step] = actuals.part.place.start + window
        rows = np.flatnonzero(counts)
        return _Covered(rows, counts[rows], holder[rows])

    def by_row(self, model: Model, as_votes: bool) -> Array:
        """Return the mean of a model's predictions for each covered row. Labels may count ``as_votes`` for classes."""
        assert model.point
        sums = None
        for actuals in map(self.actuals, self.windows.parts()):
            window, step = actuals.scored[..., 0].nonzero()
            predicted = model.point(actuals)[window, step]
            if as_votes and predicted.shape[1] == 1:
                predicted = predicted == self.classes
            if sums is None:
                sums = np.zeros((len(self.covered.rows), predicted.shape[1]))
            np.add.at(
                sums, np.searchsorted(self.covered.rows, actuals.part.rows[window] + step), predicted.astype(float)
            )
        assert sums is not None
        means = sums / self.covered.windows[:, None]
        return means.astype(np.float32) if predicted.dtype == np.float32 else _rounded(means)

    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        actual = np.concatenate([fold.windows.rows["labels"][fold.covered.rows] for fold in folds])
        groups = {
            by: np.concatenate(
                [numbers[fold.covered.holder] for numbers, fold in zip(grouping.numbers, folds, strict=True)]
            )
            for by, grouping in groupings.items()
        }
        first = self.actuals(next(self.windows.parts()))
        ranks = any(each[0].point and self._are_ranks(each[0].point(first)) for each in models.values())
        ranks = ranks or asked.threshold is not None
        predicted = {
            name: np.concatenate([fold.by_row(model, not ranks) for fold, model in zip(folds, each, strict=True)])
            for name, each in models.items()
        }
        if ranks:
            return self._tallied_anomalies(actual, predicted, groups, asked)
        for name, each in models.items():  # Shares of votes are no probabilities.
            if each[0].point and each[0].point(first).shape[2] == 1:
                predicted[name] = self.classes[predicted[name].argmax(axis=1, keepdims=True)]
        return self.tallied_classes(actual, predicted, groups, asked)

    def _tallied_anomalies(self, actual: Array, predicted: Arrays, groups: Arrays, asked: ScoreOptions) -> Tallied:
        threshold, normal = _threshold(asked), self._normal_class()
        anomalous = actual != self.classes[normal]
        if not anomalous.any() or anomalous.all():
            notice(f"{'all' if anomalous.any() else 'none'} of the scored rows are anomalies, so there is no auc_roc")
        ranks = {
            name: own[:, 0] if own.shape[1] == 1 else np.delete(own, normal, axis=1).sum(axis=1)
            for name, own in predicted.items()
        }

        def measure(scores: Array, chosen: Array | slice, _: int) -> Scores:
            return cases.of_anomalies(anomalous[chosen], scores[chosen], threshold)

        metrics = asked.chosen([*cases.OF_RANKS, *(() if threshold is None else cases.AT_A_THRESHOLD)])
        tallies = {name: cases.Cases(partial(measure, own), groups) for name, own in ranks.items()}
        return Tallied(tallies, metrics, {}, (anomalous, ranks))

    def _normal_class(self) -> int:
        """Return the place of the class that is no anomaly: the label 0, or else the commonest."""
        names = self.names or list(map(str, self.classes))
        values = list(map(by_value, names))
        if 0 in values:
            normal = values.index(0)
        else:
            labels = self.windows.rows["labels"]
            counts = sum(
                (labels[block][:, None] == self.classes).sum(axis=0) for block in blocks(len(labels), len(names))
            )
            normal = int(np.argmax(counts))
        if not set(values) <= {0, 1}:
            others = names[:normal] + names[normal + 1 :]
            notice(f"{quote(names[normal])} counts as normal, and a higher number as more like {listing(others)}")
        return normal


def _threshold(asked: ScoreOptions) -> float | None:
    try:
        threshold = None if asked.threshold is None else float(asked.threshold)
    except ValueError:
        threshold = math.nan
    if threshold is not None and not math.isfinite(threshold):
        raise UsageError(
            f"--threshold cannot be {quote(asked.threshold)}", "give the number from which a row is an anomaly"
        )
    return threshold and float(_rounded(np.array(threshold)))


def _rounded(values: Array) -> Array:
    """Return numbers without their last bits, so that the mean of equal scores ties with that score again."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2.0**40), exponent - 40)
