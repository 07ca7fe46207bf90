"""Anomaly detection and segmentation: predict something for each row of a window."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np

from seqcut.arrays import Array, Arrays, blocks
from seqcut.engine.spellings import by_value
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.scoring import cases
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import ScoreOptions, threshold_of
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.tallies import Scores, Tallied
from seqcut.scoring.tasks.classify import Classify
from seqcut.scoring.tasks.task import Shape


class _Covered(NamedTuple):
    """The rows that lie in at least one window, in order."""

    rows: Array
    windows: Array  # for each row, how many windows hold it
    holder: Array  # for each row, the index of one window that holds it


class LabelRows(Classify):
    """A task with a label for each row. Each row counts once, with the mean of the predictions of its windows.

    Predictions are (windows, S) anomaly scores, which are higher for an anomaly; (windows, S) labels, where there are
    more than two classes; or (windows, S, classes) scores.
    """

    axes = "windows, rows"
    flags = ("plot", "threshold")

    @property
    def span(self) -> slice:
        return self.design.window.inputs

    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        shape = (self.windows.count, self.length)
        if self.is_time_major(time_major):
            shape = shape[::-1]
        return [shape, (*shape, 1), (*shape, len(self.classes))]

    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        if self.is_time_major(time_major):
            predicted = predicted.swapaxes(0, 1)
        predicted = predicted.reshape(*predicted.shape[:2], -1)
        if predicted.shape[2] == 1 and not self._are_anomaly_scores(predicted):
            return self.checked_labels(predicted, name)
        return predicted

    def _are_anomaly_scores(self, predicted: Array) -> bool:
        """Return whether predictions are one number for each row that says how anomalous it is."""
        return predicted.shape[-1] == 1 and (len(self.classes) <= 2 or bool((predicted % 1).any()))

    def actuals(self, part: Part) -> Actuals:
        actuals = self.labels_of(part, -1)
        actuals.scored[np.arange(self.length) < self.windows.cutter.layout.padding(part.rows)[:, None]] = False
        return actuals

    def class_names(self, predicted: Array | None) -> list[str] | None:
        if predicted is not None and self._are_anomaly_scores(predicted):
            return None
        return self.names

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        self.windows.report_uncovered_rows()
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
            holder[actuals.part.rows[window] + step] = cast(slice, actuals.part.place).start + window
        rows = np.flatnonzero(counts)
        return _Covered(rows, counts[rows], holder[rows])

    def by_row(self, model: Model, as_votes: bool) -> Array:
        """Return the mean of a model's predictions for each covered row.

        With ``as_votes``, each predicted label is a vote for its class, and the result holds each class's share of
        votes.
        """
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
        scores_anomalies = any(
            by_fold[0].point and self._are_anomaly_scores(by_fold[0].point(first)) for by_fold in models.values()
        )
        if asked.threshold is not None:
            scores_anomalies = True
        predicted = {
            name: np.concatenate(
                [fold.by_row(model, not scores_anomalies) for fold, model in zip(folds, by_fold, strict=True)]
            )
            for name, by_fold in models.items()
        }
        if scores_anomalies:
            return self._tallied_anomalies(actual, predicted, groups, asked)
        # Shares of votes are not probabilities, so they are turned back into labels.
        for name, by_fold in models.items():
            if by_fold[0].point and by_fold[0].point(first).shape[2] == 1:
                predicted[name] = self.classes[predicted[name].argmax(axis=1, keepdims=True)]
        return self.tallied_classes(actual, predicted, groups, asked)

    def _tallied_anomalies(self, actual: Array, predicted: Arrays, groups: Arrays, asked: ScoreOptions) -> Tallied:
        """Score the models as anomaly detectors, for which every class but the normal one is an anomaly.

        If a model scores each class, its anomaly score is the sum of its scores for the anomalous classes.
        """
        threshold = threshold_of_rows(asked)
        normal = self._normal_class()
        anomalous = actual != self.classes[normal]
        if not anomalous.any() or anomalous.all():
            notice(f"{'all' if anomalous.any() else 'none'} of the scored rows are anomalies, so there is no auc_roc")
        anomaly_scores = {
            name: values[:, 0] if values.shape[1] == 1 else np.delete(values, normal, axis=1).sum(axis=1)
            for name, values in predicted.items()
        }

        def measure(scores: Array, chosen: Array | slice, _: int) -> Scores:
            return cases.of_anomalies(anomalous[chosen], scores[chosen], threshold)

        metrics = asked.chosen([*cases.OF_RANKS, *(() if threshold is None else cases.AT_A_THRESHOLD)])
        tallies = {name: cases.Cases(partial(measure, values), groups) for name, values in anomaly_scores.items()}
        return Tallied(tallies, metrics, {}, (anomalous, anomaly_scores))

    def _normal_class(self) -> int:
        """Return the index of the normal class: the one that is named as such, or else the commonest."""
        names = self.names or list(map(str, self.classes))
        values = list(map(by_value, names))
        normal = self.named_normal_class()
        if normal is None:
            labels = self.windows.rows["labels"]
            counts = sum(
                (labels[block][:, None] == self.classes).sum(axis=0) for block in blocks(len(labels), len(names))
            )
            normal = int(np.argmax(counts))
        if not set(values) <= {0, 1}:
            others = names[:normal] + names[normal + 1 :]
            notice(f"{quote(names[normal])} counts as normal, and a higher number as more like {listing(others)}")
        return normal


def threshold_of_rows(asked: ScoreOptions) -> float | None:
    """Return ``--threshold`` as a number, rounded as the mean scores are, or None if it was not given."""
    threshold = threshold_of(asked.threshold)
    if threshold is None:
        return None
    return float(_rounded(np.array(threshold)))


def _rounded(values: Array) -> Array:
    """Return numbers rounded to 40 significant bits, so that the mean of equal scores equals that score."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2.0**40), exponent - 40)
