"""Two classes: the positive one, ``auc_pr`` and ``--threshold``, against scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import seqcut


def stays(common, rare):
    """Of 200 series, a fifth have the rare label. Those are so long that they hold most of the rows."""
    ids = np.repeat(range(200), np.where(np.arange(200) % 5, 4, 24))
    frame = pd.DataFrame({"id": ids, "v": np.random.RandomState(0).normal(size=len(ids))})
    return frame.assign(t=frame.groupby("id").cumcount(), outcome=np.where(ids % 5, common, rare))


@pytest.fixture
def labelled(cut):
    def split(frame):
        return cut(frame, id="id", time="t", label_column="outcome", steps=4, origin="end", split="0.5,0,0.5")

    return split


def predicted(dataset, positive):
    """Return which test windows are positive, their probabilities of that, and the probabilities of both classes."""
    y = dataset.arrays("test")["y"].ravel()
    names = dataset.manifest.get("classes")
    actual = y == (names.index(positive) if names else positive)
    chance = (np.random.RandomState(1).randint(1, 12, len(y)) + 4 * actual) / 16
    is_second = y[actual][0] == y.max()
    return actual, chance, np.c_[1 - chance, chance] if is_second else np.c_[chance, 1 - chance]


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [(0, 1, 1), (1, 0, 1), ("ok", "fault", "fault"), ("alive", "dead", "dead"), ("Yes", "No", "Yes"), (7, 3, 3)],
)
def test_the_scores_of_the_positive_class_equal_scikit_learns(labelled, caplog, common, rare, positive):
    dataset = labelled(stays(common, rare))
    actual, chance, both = predicted(dataset, positive)
    said = chance >= 0.375
    assert (chance == 0.375).any()
    expected = {
        "accuracy": metrics.accuracy_score(actual, said),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, said),
        "macro_f1": metrics.f1_score(actual, said, average="macro"),
        "auc_roc": metrics.roc_auc_score(actual, chance),
        "auc_pr": metrics.average_precision_score(actual, chance),
        "precision": metrics.precision_score(actual, said),
        "recall": metrics.recall_score(actual, said),
        "f1": metrics.f1_score(actual, said),
    }
    for given in (both, both[:, 1], both.astype(np.float32)):
        found = dataset.score(given, threshold=0.375)["predictions"]
        assert {name: found[name] for name in expected} == pytest.approx(expected)
        assert found["positive"] == positive and np.trace(found["confusion"]) == (actual == said).sum()
    plain = dataset.score(both)["predictions"]
    assert plain["auc_pr"] == pytest.approx(expected["auc_pr"]) and "f1" not in plain
    assert (f'"{positive}" is the positive class' in caplog.text) == (positive != 1)


def test_a_label_is_certain_whatever_the_threshold(labelled):
    dataset = labelled(stays(0, 1))
    actual, chance, _ = predicted(dataset, 1)
    for threshold in (0.1, 1):
        found = dataset.score((chance > 0.5) * 1, threshold=threshold)
        assert found["predictions"]["f1"] == pytest.approx(metrics.f1_score(actual, chance > 0.5))
        assert found["majority"]["recall"] == 0 and "auc_pr" not in found["predictions"]


def test_a_threshold_that_cannot_be_honoured_is_refused(labelled):
    dataset = labelled(stays(0, 1))
    both = predicted(dataset, 1)[2]
    for given, threshold, said in ((np.log(both), 0.5, "softmax"), (both, 50, "up to 1"), (both, 0, "above 0")):
        with pytest.raises(seqcut.SeqcutError, match=said):
            dataset.score(given, threshold=threshold)
    three = labelled(stays(0, 1).assign(outcome=lambda frame: frame["id"] % 3))
    with pytest.raises(seqcut.SeqcutError, match="two classes, and the dataset has 3"):
        three.score(threshold=0.5)
    assert "auc_pr" not in three.score(np.full((len(three.arrays("test")["y"]), 3), 1 / 3))["predictions"]


def test_the_threshold_holds_beside_the_other_flags(labelled, cli):
    dataset = labelled(stays("ok", "fault"))
    actual, chance, both = predicted(dataset, "fault")
    np.save("model.npy", both)
    command = [dataset.path, "model.npy", "--threshold", 0.3]
    flags = ["--metrics", "recall,auc_pr", "--against", "majority", "--by", "series", "--worst", 3]
    found = json.loads(cli("score", *command, *flags, "--json").out)["model"]
    recall = metrics.recall_score(actual, chance >= 0.3)
    assert found["recall"] == found["against"]["recall"]["difference"] == pytest.approx(recall)
    assert len(found["by"]) == 3
    assert "precision" in cli("score", *command, "--plot", "confusion.png").out
    cli("report", *command, "--metrics", "auc_pr,f1", "-o", "report.html")
    assert "AUC-PR" in Path("report.html").read_text()
    cli("score", *command[:-1], "high", status=2)
