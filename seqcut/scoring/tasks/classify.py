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
        self.columns, self.names = self.opened.manifest.columns.labels, self.opened.manifest.facts.classes

    @cached_property
    def classes(self) -> Array:
        """The labels that there are, in order."""
        facts, rows = self.opened.manifest.facts, self.windows.rows
        if self.names or facts.label_values:
            return np.array(facts.label_values or range(len(self.names or ())))
        found = distinct_labels(rows["row_labels" if "row_labels" in rows else "labels"], len(rows["labels"]))
        if self.columns[0] in facts.missing:
            return found[found != -1]
        return found

    @property
    def span(self) -> slice:
        return slice(self.design.window.last_input(0), self.design.window.moment(0))

    def shapes(self, found: Shape, time_major: bool | None) -> list[Shape]:
        count = self.windows.count
        return [(count, len(self.classes)), (count,), (count, 1)]

    def arranged(self, found: Array, time_major: bool | None, name: str) -> Array:
        found = found.reshape(len(found), 1, -1)
        if found.shape[2] > 1:
            return found
        if not (found % 1).any():
            return self.checked_labels(found, name)
        if len(self.classes) == 2 and ((found >= 0) & (found <= 1)).all():  # the chances of the second class
            return np.concatenate([1 - found, found], axis=2)
        hint = "give class numbers or a score for each class; for a quantity, split with --label-type number"
        raise SeqcutError(f"{name} holds fractions, and the labels are classes", hint)

    def checked_labels(self, found: Array, name: str) -> Array:
        """Return predicted labels, unless they cannot be meant as the dataset's."""
        if self.names and not np.isin(found, self.classes).all():
            hint = "give each window's class number, or its scores for all classes"
            raise SeqcutError(f"{name} holds values that are not class numbers below {len(self.names)}", hint)
        # They look like the result of an argmax, which counts the classes from 0.
        if not np.isin(found, self.classes).all() and np.isin(found, range(len(self.classes))).all():
            raise SeqcutError(
                f"{name} holds labels that the dataset lacks: its classes are {listing(self.classes.tolist())}",
                "they look like places among the classes: give the labels themselves, or the scores for all classes",
            )
        return found

    def actuals(self, part: Part) -> Actuals:
        return self.labels_of(part, -1)

    def written(self, actuals: Actuals, values: Array) -> Array:
        if values.shape[-1] > 1:
            return self.classes[values.argmax(axis=-1, keepdims=True)]
        return values

    def words(self, predicted: Array | None) -> list[str] | None:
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
        scored = np.concatenate([own.scored.reshape(-1) for own in actuals])
        actual = np.concatenate([own.values.reshape(-1) for own in actuals])[scored]
        groups = {by: np.concatenate(grouping.numbers)[scored] for by, grouping in groupings.items()}
        predicted = {
            name: np.concatenate(
                [model.point(own)[:, 0] for model, own in zip(each, actuals, strict=True) if model.point]
            )[scored]
            for name, each in models.items()
        }
        return self.tallied_classes(actual, predicted, groups, asked)

    def tallied_classes(self, actual: Array, predicted: Arrays, groups: Arrays, asked: ScoreOptions) -> Tallied:
        """Score cases. Each model has (cases, 1) labels or (cases, classes) scores."""
        ranked = {name for name, own in predicted.items() if _are_probabilities(own)}
        metrics = asked.chosen([*cases.OF_CLASSES, *(["auc_roc"] if ranked else [])])
        tallies = {}
        for name, own in predicted.items():
            said = (self.classes[own.argmax(axis=1)] if own.shape[1] > 1 else own[:, 0]).astype(np.int64)
            chances = own if name in ranked and "auc_roc" in metrics else None
            tallies[name] = cases.Cases(partial(self._measure, actual, said, chances), groups)
        return Tallied(tallies, metrics, {})

    def _measure(self, actual: Array, said: Array, chances: Array | None, chosen: Array | slice, groups: int) -> Scores:
        found = cases.of_classes(actual[chosen], said[chosen], self.names, groups)
        if chances is not None:
            found["auc_roc"] = cases.auc_of_classes(actual[chosen], chances[chosen], self.classes.tolist())
        return found


def _are_probabilities(scores: Array) -> bool:
    return scores.shape[1] > 1 and bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01))
