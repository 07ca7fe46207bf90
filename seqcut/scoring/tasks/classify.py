"""Classification: predict the class of each window."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.engine.spellings import by_value
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.hints import drop
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing, quote
from seqcut.recipe.scaled.classes import distinct_labels
from seqcut.scoring import cases
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import ScoreOptions, threshold_of
from seqcut.scoring.table import Actuals, Model, Part
from seqcut.scoring.tallies import Scores, Tallied
from seqcut.scoring.tasks.task import Shape, Task
from seqcut.scoring.windows import ScoredWindows

_NORMAL_NAMES = ("false", "no", "negative", "normal")  # Like the class 0, such a class is never the positive one.


class Classify(Task):
    """Predictions are (windows,) labels, or (windows, classes) scores whose column k is for the k-th class."""

    axes = "windows, classes"
    flags: tuple[str, ...] = ("plot", "threshold")

    def __init__(self, windows: ScoredWindows) -> None:
        super().__init__(windows)
        self.columns = self.opened.manifest.columns.labels
        self.names = self.opened.manifest.facts.classes

    @cached_property
    def classes(self) -> Array:
        """The label of each class, in order. Classes that have names are labelled by their numbers."""
        facts = self.opened.manifest.facts
        rows = self.windows.rows
        if self.names or facts.label_values:
            return np.array(facts.label_values or range(len(self.names or ())))
        labels = distinct_labels(rows["row_labels" if "row_labels" in rows else "labels"], len(rows["labels"]))
        if self.columns[0] in facts.missing:
            return labels[labels != -1]
        return labels

    @property
    def span(self) -> slice:
        return slice(self.design.window.last_input(0), self.design.window.moment(0))

    def shapes(self, given_shape: Shape, time_major: bool | None) -> list[Shape]:
        count = self.windows.count
        return [(count, len(self.classes)), (count,), (count, 1)]

    def arranged(self, predicted: Array, time_major: bool | None, name: str) -> Array:
        predicted = predicted.reshape(len(predicted), 1, -1)
        if predicted.shape[2] > 1:
            return predicted
        if not (predicted % 1).any():
            return self.checked_labels(predicted, name)
        if len(self.classes) == 2 and ((predicted >= 0) & (predicted <= 1)).all():
            # Each number is the probability of the second class.
            return np.concatenate([1 - predicted, predicted], axis=2)
        hint = "give class numbers or a score for each class; for a quantity, split with --label-type number"
        raise SeqcutError(f"{name} holds fractions, and the labels are classes", hint)

    def checked_labels(self, predicted: Array, name: str) -> Array:
        """Return predicted labels unchanged. Labels that plainly do not stand for the dataset's classes are refused."""
        if self.names and not np.isin(predicted, self.classes).all():
            hint = "give each window's class number, or its scores for all classes"
            raise SeqcutError(f"{name} holds values that are not class numbers below {len(self.names)}", hint)
        # Such labels look like the result of an argmax, which counts the classes from 0.
        if not np.isin(predicted, self.classes).all() and np.isin(predicted, range(len(self.classes))).all():
            raise SeqcutError(
                f"{name} holds labels that the dataset lacks: its classes are {listing(self.classes.tolist())}",
                "they look like places among the classes: give the labels themselves, or the scores for all classes",
            )
        return predicted

    def actuals(self, part: Part) -> Actuals:
        return self.labels_of(part, -1)

    def for_output(self, actuals: Actuals, values: Array) -> Array:
        if values.shape[-1] > 1:
            return self.classes[values.argmax(axis=-1, keepdims=True)]
        return values

    def class_names(self, predicted: Array | None) -> list[str] | None:
        return self.names

    def baselines(self, asked: ScoreOptions) -> dict[str, Model]:
        if "train" not in self.opened.manifest.splits:
            return {}
        commonest = self._commonest_label
        return {"majority": Model(lambda actuals: np.full(actuals.values.shape, commonest))}

    @cached_property
    def _commonest_label(self) -> int:
        """The commonest label in train, or in the scored split if there is no train. Of a tie it is the lowest."""
        task = self
        if "train" in self.opened.manifest.splits:
            task = type(self)(ScoredWindows(self.opened, "train", "score", every_window=self.design.drawn))
        counts = Counter[int]()
        for actuals in map(task.actuals, task.windows.walk()):
            labels, sizes = np.unique(actuals.values[actuals.scored], return_counts=True)
            counts.update(dict(zip(labels.tolist(), sizes.tolist(), strict=True)))
        return max(sorted(counts), key=counts.__getitem__)

    def named_normal_class(self) -> int | None:
        """Return the index of the class whose name says that nothing happened, such as 0 or "no", or else None."""
        for place, name in enumerate(self.names or map(str, self.classes)):
            if by_value(name) == 0 or name.casefold() in _NORMAL_NAMES:
                return place
        return None

    def _positive_class(self) -> int:
        """Return the index of the positive one of two classes: the one that is not named as normal, or the rarer."""
        normal = self.named_normal_class()
        if normal is not None:
            return 1 - normal
        return 0 if self.classes[1] == self._commonest_label else 1

    def tallied(
        self, folds: Sequence[Any], models: dict[str, list[Model]], groupings: dict[str, Grouping], asked: ScoreOptions
    ) -> Tallied:
        if any(fold.names != self.names for fold in folds):
            raise SeqcutError("the datasets have different classes", "make the later ones with split --like the first")
        actuals = [fold.actuals(fold.windows.whole) for fold in folds]
        scored = np.concatenate([of_fold.scored.reshape(-1) for of_fold in actuals])
        actual = np.concatenate([of_fold.values.reshape(-1) for of_fold in actuals])[scored]
        groups = {by: np.concatenate(grouping.numbers)[scored] for by, grouping in groupings.items()}
        predicted = {
            name: np.concatenate(
                [model.point(of_fold)[:, 0] for model, of_fold in zip(by_fold, actuals, strict=True) if model.point]
            )[scored]
            for name, by_fold in models.items()
        }
        return self.tallied_classes(actual, predicted, groups, asked)

    def tallied_classes(self, actual: Array, predicted: Arrays, groups: Arrays, asked: ScoreOptions) -> Tallied:
        """Score predicted classes against the ``actual`` label of each case.

        ``predicted`` holds each model's (cases, 1) labels or (cases, classes) scores. ``groups`` holds the group of
        each case in each grouping.
        """
        threshold = self._checked_threshold(asked, predicted)
        probabilities = {name: values for name, values in predicted.items() if _are_probabilities(values)}
        offered = list(cases.OF_CLASSES)
        if probabilities:
            offered += cases.OF_RANKS if len(self.classes) == 2 else ["auc_roc"]
        if threshold is not None:
            offered += cases.AT_A_THRESHOLD
        metrics = asked.chosen(offered)
        positive = None
        if threshold is not None or "auc_pr" in metrics:
            positive = self._positive_class()
        tallies = {}
        for name, values in predicted.items():
            labels = self._labels(values, positive, threshold)
            measure = partial(self._measure, actual, labels, probabilities.get(name), positive, metrics)
            tallies[name] = cases.Cases(measure, groups)
        return Tallied(tallies, metrics, {} if positive is None else {"positive": self._announced(positive)})

    def _checked_threshold(self, asked: ScoreOptions, predicted: Arrays) -> float | None:
        """Return any ``--threshold``. Refuse it unless it is a probability that can decide between two classes."""
        threshold = threshold_of(asked.threshold)
        if threshold is None:
            return None
        if len(self.classes) != 2:
            message = f"--threshold decides between two classes, and the dataset has {len(self.classes)}"
            raise UsageError(message, drop("threshold"))
        if not 0 < threshold <= 1:
            hint = "give a probability above 0 and up to 1, as in --threshold 0.5"
            raise UsageError(f"--threshold cannot be {quote(asked.threshold)}", hint)
        for name, values in predicted.items():
            if values.shape[1] > 1 and not _are_probabilities(values):
                message = f"--threshold is a probability, and the scores of {quote(name)} are no probabilities"
                raise UsageError(message, "give the softmax of the scores", drop("threshold"))
        return threshold

    def _labels(self, values: Array, positive: int | None, threshold: float | None) -> Array:
        """Return the label that a model gives each case. A predicted label is certain, so no threshold changes it."""
        if values.shape[1] == 1:
            return values[:, 0].astype(np.int64)
        if positive is None or threshold is None:
            places = values.argmax(axis=1)
        else:
            places = np.where(values[:, positive] >= threshold, positive, 1 - positive)
        return self.classes[places].astype(np.int64)

    def _announced(self, positive: int) -> str | int:
        """Return the name or the label of the positive class, and give a notice of it unless it is the usual 1."""
        names: list[Any] = self.names or self.classes.astype(np.int64).tolist()
        if {by_value(str(name)) for name in names} != {0, 1}:
            notice(f"{quote(names[positive])} is the positive class, whose probability auc_pr and --threshold go by")
        return names[positive]

    def _measure(
        self,
        actual: Array,
        labels: Array,
        probabilities: Array | None,
        positive: int | None,
        metrics: list[str],
        chosen: Array | slice,
        group_count: int,
    ) -> Scores:
        """Return the scores of one model's ``labels`` and any ``probabilities`` on the ``chosen`` cases."""
        scores = cases.of_classes(actual[chosen], labels[chosen], self.names, group_count)
        if probabilities is not None and "auc_roc" in metrics:
            scores["auc_roc"] = cases.auc_of_classes(actual[chosen], probabilities[chosen], self.classes.tolist())
        if positive is None:
            return scores
        is_positive = actual[chosen] == self.classes[positive]
        if probabilities is not None and "auc_pr" in metrics:
            scores["auc_pr"] = cases.of_anomalies(is_positive, probabilities[chosen, positive], None)["auc_pr"]
        if set(metrics) & set(cases.AT_A_THRESHOLD):
            is_called_positive = labels[chosen] == self.classes[positive]
            of_decisions = cases.of_anomalies(is_positive, is_called_positive, threshold=1)
            scores |= {name: of_decisions[name] for name in cases.AT_A_THRESHOLD}
        return scores


def _are_probabilities(scores: Array) -> bool:
    """Return whether (cases, classes) scores are never negative and add up to about 1 for each case."""
    return scores.shape[1] > 1 and bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01))
