"""The scores of predicted classes. They are computed from all cases at once, since a curve needs them ranked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, grouped
from seqcut.scoring.tasks.task import Scores

OF_CLASSES = ("accuracy", "balanced_accuracy", "macro_f1")
OF_RANKS, AT_A_THRESHOLD = ("auc_roc", "auc_pr"), ("precision", "recall", "f1")
_MOST_CONFUSION_CELLS = 1_000_000  # in all groups together


@dataclass(frozen=True)
class Cases:
    """One model's cases, which are windows or rows. It is a ``Tally``."""

    # From a choice among the cases, and the number of groups that are being measured, to their scores.
    measure: Callable[[Array | slice, int], Scores]
    groups: Arrays  # for each grouping, the group of each case

    def scores(self) -> Scores:
        return self.measure(slice(None), 1)

    def within(self, grouping: str) -> dict[int, Scores]:
        groups = list(grouped(self.groups[grouping]))
        return {number: self.measure(cases, len(groups)) for number, cases in groups}

    def without(self, grouping: str) -> list[Scores]:
        groups = self.groups[grouping]
        return [self.measure(groups != number, 1) for number in np.unique(groups)]


def of_classes(actual: Array, said: Array, names: list[str] | None, groups: int) -> Scores:
    """Return the scores of predicted labels. ``confusion`` has a row for each actual one of ``classes``."""
    labels, places = np.unique(np.concatenate([actual, said, np.arange(len(names or ()))]), return_inverse=True)
    actual, said, count = places[: len(actual)], places[len(actual) : 2 * len(actual)], len(labels)
    right, held, given = (np.bincount(which, minlength=count) for which in (actual[actual == said], actual, said))
    confusion = None
    if groups * count**2 <= _MOST_CONFUSION_CELLS:
        confusion = np.bincount(actual * count + said, minlength=count**2).reshape(count, count).tolist()
    return {
        "accuracy": float(right.sum() / held.sum()),
        "balanced_accuracy": float((right[held > 0] / held[held > 0]).mean()),
        "macro_f1": float((2 * right[held + given > 0] / (held + given)[held + given > 0]).mean()),
        "classes": names or labels.tolist(),
        "confusion": confusion,
    }


def auc_of_classes(actual: Array, chances: Array, classes: Sequence[Any]) -> float | None:
    """Return the mean area under the ROC curve of each class against the rest. ``chances`` is (cases, classes)."""
    from sklearn.metrics import roc_auc_score

    if len(held := np.unique(actual)) < 2:
        return None
    columns = [(label, place) for place, label in enumerate(classes) if label in held]
    return float(np.mean([roc_auc_score(actual == label, chances[:, place]) for label, place in columns]))


def of_anomalies(actual: Array, scores: Array, threshold: float | None) -> Scores:
    """Return the scores of numbers that are higher for the cases where ``actual`` is true."""
    from sklearn import metrics

    found: Scores = {
        "auc_roc": float(metrics.roc_auc_score(actual, scores)) if 0 < actual.sum() < len(actual) else None,
        "auc_pr": float(metrics.average_precision_score(actual, scores)) if actual.any() else None,
    }
    if threshold is None:
        return found
    alarms = scores >= threshold
    if not (actual.any() or alarms.any()):  # Nothing was to be found and nothing was, which is no score of 0.
        return found | dict.fromkeys(AT_A_THRESHOLD)
    at = metrics.precision_recall_fscore_support(actual, alarms, average="binary", zero_division=0)
    return found | dict(zip(AT_A_THRESHOLD, map(float, at[:3]), strict=True))
