"""Classification: predict the class of each window."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing
from seqcut.recipe.scaled.classes import distinct_labels
from seqcut.scoring import cases
from seqcut.scoring.groups import Grouping
from seqcut.scoring.request import ScoreOptions
from seqcut.scoring.tasks.task import Actuals, Model, Scores, Shape, Tallied, Task
from seqcut.scoring.windows import Part, ScoredWindows


class Classify(Task):
    """Predictions are (windows,) labels, or (windows, classes) scores whose column k is for the k-th class."""

    axes = "windows, classes"
    flags: tuple[str, ...] = ("plot",)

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
        train = type(self)(ScoredWindows(self.opened, "train", "score", every_window=self.design.drawn))
        counts = Counter[int]()
        for actuals in map(train.actuals, train.windows.walk()):
            labels, sizes = np.unique(actuals.values[actuals.scored], return_counts=True)
            counts.update(dict(zip(labels.tolist(), sizes.tolist(), strict=True)))
        commonest = max(sorted(counts), key=counts.__getitem__)
        return {"majority": Model(lambda actuals: np.full(actuals.values.shape, commonest))}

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
        with_probabilities = {name for name, values in predicted.items() if _are_probabilities(values)}
        metrics = asked.chosen([*cases.OF_CLASSES, *(["auc_roc"] if with_probabilities else [])])
        tallies = {}
        for name, values in predicted.items():
            labels = (self.classes[values.argmax(axis=1)] if values.shape[1] > 1 else values[:, 0]).astype(np.int64)
            probabilities = values if name in with_probabilities and "auc_roc" in metrics else None
            tallies[name] = cases.Cases(partial(self._measure, actual, labels, probabilities), groups)
        return Tallied(tallies, metrics, {})

    def _measure(
        self, actual: Array, labels: Array, probabilities: Array | None, chosen: Array | slice, group_count: int
    ) -> Scores:
        """Return the scores of one model's ``labels`` and any ``probabilities`` on the ``chosen`` cases."""
        scores = cases.of_classes(actual[chosen], labels[chosen], self.names, group_count)
        if probabilities is not None:
            scores["auc_roc"] = cases.auc_of_classes(actual[chosen], probabilities[chosen], self.classes.tolist())
        return scores


def _are_probabilities(scores: Array) -> bool:
    """Return whether (cases, classes) scores are never negative and add up to about 1 for each case."""
    return scores.shape[1] > 1 and bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01))
