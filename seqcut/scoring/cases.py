"""The scores of predicted classes and anomalies.

A case is one labelled window or row. The scores are computed from all cases at once, since the ROC and precision-recall
curves need the cases ranked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcut.arrays import Array, Arrays, grouped
from seqcut.scoring.tallies import Scores

OF_CLASSES = ("accuracy", "balanced_accuracy", "macro_f1")
OF_RANKS = ("auc_roc", "auc_pr")
AT_A_THRESHOLD = ("precision", "recall", "f1")
_MOST_CONFUSION_CELLS = 1_000_000  # in all groups together


@dataclass(frozen=True)
class Cases:
    """The ``Tally`` of one model's predicted classes or anomaly scores."""

    # Returns the scores of the cases that an index selects. Its second argument is the number of groups that are being
    # scored, which limits the size of their confusion matrices.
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


def of_classes(actual: Array, predicted: Array, names: list[str] | None, group_count: int) -> Scores:
    """Return the scores of predicted labels, given the actual ones and any ``names`` of the classes.

    The ``confusion`` matrix has a row for each actual class and a column for each predicted class. It is None if
    ``group_count`` such matrices would be too large.
    """
    labels, places = np.unique(np.concatenate([actual, predicted, np.arange(len(names or ()))]), return_inverse=True)
    actual, predicted = places[: len(actual)], places[len(actual) : 2 * len(actual)]
    count = len(labels)
    correct = np.bincount(actual[actual == predicted], minlength=count)
    actual_counts = np.bincount(actual, minlength=count)
    predicted_counts = np.bincount(predicted, minlength=count)
    both_counts = actual_counts + predicted_counts
    confusion = None
    if group_count * count**2 <= _MOST_CONFUSION_CELLS:
        confusion = np.bincount(actual * count + predicted, minlength=count**2).reshape(count, count).tolist()
    return {
        "accuracy": float(correct.sum() / actual_counts.sum()),
        "balanced_accuracy": float((correct[actual_counts > 0] / actual_counts[actual_counts > 0]).mean()),
        "macro_f1": float((2 * correct[both_counts > 0] / both_counts[both_counts > 0]).mean()),
        "classes": names or labels.tolist(),
        "confusion": confusion,
    }


def auc_of_classes(actual: Array, probabilities: Array, classes: Sequence[Any]) -> float | None:
    """Return the mean area under the ROC curve of each class against the rest, or None if only one class occurs.

    ``probabilities`` is (cases, classes).
    """
    from sklearn.metrics import roc_auc_score

    present = np.unique(actual)
    if len(present) < 2:
        return None
    columns = [(label, place) for place, label in enumerate(classes) if label in present]
    return float(np.mean([roc_auc_score(actual == label, probabilities[:, place]) for label, place in columns]))


def of_anomalies(actual: Array, scores: Array, threshold: float | None) -> Scores:
    """Return the metrics of anomaly ``scores``, which should be higher for the cases where ``actual`` is true.

    With a ``threshold``, each score that reaches it is an alarm, and precision, recall and F1 are added.
    """
    from sklearn import metrics

    areas: Scores = {
        "auc_roc": float(metrics.roc_auc_score(actual, scores)) if 0 < actual.sum() < len(actual) else None,
        "auc_pr": float(metrics.average_precision_score(actual, scores)) if actual.any() else None,
    }
    if threshold is None:
        return areas
    alarms = scores >= threshold
    if not (actual.any() or alarms.any()):
        # With no anomaly and no alarm the model made no mistake, so these metrics are undefined rather than 0.
        return areas | dict.fromkeys(AT_A_THRESHOLD)
    at_threshold = metrics.precision_recall_fscore_support(actual, alarms, average="binary", zero_division=0)
    return areas | dict(zip(AT_A_THRESHOLD, map(float, at_threshold[:3]), strict=True))


def alarm_counts(actual: Array, scores: Array, thresholds: Array) -> tuple[Array, Array]:
    """Return how many anomalies and how many normal cases have a score that reaches each of the ``thresholds``."""
    caught, false = (np.sort(scores[own]) for own in (actual, ~actual))
    thresholds = thresholds.astype(scores.dtype) if scores.dtype.kind == "f" else thresholds
    return len(caught) - np.searchsorted(caught, thresholds), len(false) - np.searchsorted(false, thresholds)
