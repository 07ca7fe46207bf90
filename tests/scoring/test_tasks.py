"""The scores of each task against scikit-learn and plain loops."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import seqcut
from tests.helpers import close, hourly, panel


def cycle(rows=600):
    return hourly(rows, "a").assign(a=lambda f: f.index % 24 * 10 + f.index / 24)


@pytest.mark.parametrize("steps", [6, 48])
@pytest.mark.parametrize("holes", ["absent", "empty", "ignored", "filled"])
def test_mase_compares_rows_a_season_apart_in_time(cut, small_memory, steps, holes):
    frame, lost = cycle(), [row for row in range(1, 400) if row % 70 < 5]
    frame = frame.assign(a=frame["a"].drop(index=lost)) if holes == "empty" else frame.drop(index=lost)
    gaps = {"ignored": "ignore", "filled": "fill"}.get(holes)
    ds = cut(frame, steps=steps, predict=4, split="rest,0,100", scaler="none", gaps=gaps or "break")
    small_memory(blocks=True)
    found = ds.score(ds.arrays("test")["y"] + 3)
    assert found["predictions"]["mase"] == pytest.approx(3, rel=1e-4) and ("seasonal" in found) == (steps == 48)


def test_baselines_follow_a_lead_and_see_only_what_was_known(cut):
    ds = cut(cycle(), steps=48, predict=24, lead=14, scaler="none")
    found = ds.score(by="step")["seasonal"]["by"]
    assert [round(entry["mae"], 3) for entry in found] == [1] * 10 + [2] * 14
    late = cut(hourly(200, "a").assign(a=np.arange(200)), steps=6, delay="a=2", scaler="none")
    assert late.score()["repeat"]["mae"] == 3 and late.score()["linear"]["mae"] < 1e-6
    times = pd.date_range("2024-01-01", periods=60, freq="D")
    versions = [(time, time + pd.Timedelta(hours=late), value) for time in times for late, value in ((1, 5), (50, 9))]
    revised = cut(pd.DataFrame(versions, columns=["day", "issued", "v"]), steps=4, as_of="issued", scaler="none")
    assert revised.score()["repeat"]["bias"] == -4


def test_predictions_in_the_other_units_are_refused(cut, cli):
    ds = cut(hourly(300), steps=4)
    y = ds.arrays("test")["y"]
    np.save("scaled.npy", y + 0.01)
    np.save("real.npy", ds.inverse(y + 0.01))
    for command in ("score", "inverse"):
        assert "--units original" in cli(command, ds.path, "real.npy", status=1).err
        cli(command, ds.path, "real.npy", "--units=scaled")
    assert ds.score("real.npy", units="original")["real"] == close(ds.score("scaled.npy")["scaled"])
    assert np.allclose(ds.to_frame("real.npy", units="original")["prediction"], ds.to_frame("scaled.npy")["prediction"])
    tomorrow = ds.apply(hourly(300), last=True)
    with pytest.raises(seqcut.SeqcutError, match="original units"):
        tomorrow.to_frame(np.full((1, 1, 2), 20.0))
    assert "units of the minmax scaler" in cli("score", ds.path, "--scaled").err


@pytest.mark.parametrize("labels", [(1, 2, 3), (-1, 1), (0, 5, 10)])
def test_column_k_is_the_kth_class_whatever_the_labels(cut, labels):
    frame = hourly(200).assign(kind=np.resize(labels, 200))
    ds = cut(frame, steps=1, label_column="kind")
    for scored in (ds, ds.apply(frame[-1:])):
        perfect = (scored.arrays("test")["y"][:, None] == labels) * 1.0
        assert scored.score(perfect)["predictions"]["accuracy"] == 1
        assert scored.to_frame(perfect)["prediction"].tolist() == scored.arrays("test")["y"].tolist()
    with pytest.raises(seqcut.SeqcutError, match=rf"test needs \(40, {len(labels)}\)"):
        ds.score(np.zeros((40, len(labels) + 1)))
    chances = np.random.RandomState(0).dirichlet(np.ones(len(labels)), 40)
    expected = metrics.roc_auc_score(
        ds.arrays("test")["y"], chances[:, 1] if len(labels) == 2 else chances, multi_class="ovr"
    )
    assert ds.score(chances)["predictions"]["auc_roc"] == pytest.approx(expected)


def test_labels_are_judged_by_their_values_however_they_are_written(cut, refusal):
    frame = hourly(50).assign(kind=np.arange(50) % 2 * 1.0)
    ds = cut(frame, steps=2, label_column="kind")
    assert ds.manifest["label_values"] == [0, 1] and ds.arrays()["y"].dtype == np.int64
    assert set(ds.apply(frame).arrays("test")["y"]) == {0, 1}
    assert "--label-type number" in refusal(frame.assign(kind=range(50)), steps=2, label_column="kind")
    assert not cut(frame.assign(kind=np.arange(50) / 2), steps=2, label_column="kind").manifest["integer_label"]


@pytest.mark.parametrize("stride", [1, 7, 12])
@pytest.mark.parametrize("labels", [(0, 1), ("ok", "fault")])
def test_each_row_counts_once_with_the_mean_of_its_windows(cut, caplog, stride, labels):
    faults = np.arange(300) % 37 < 4
    frame = hourly(300).assign(state=np.array(labels)[faults * 1])
    ds = cut(frame, steps=10, label_column="state", label_rule="each", eval_stride=stride, split="200,0,100")
    rows = ds.arrays("test")["start"][:, None] + np.arange(10)
    scores = np.random.RandomState(0).rand(*rows.shape) + 0.3 * faults[rows]
    mean = pd.Series(scores.ravel()).groupby(rows.ravel()).mean()
    truth, found = faults[mean.index], ds.score(scores, threshold=0.7)
    assert found["predictions"] == pytest.approx(
        {
            "auc_roc": metrics.roc_auc_score(truth, mean),
            "auc_pr": metrics.average_precision_score(truth, mean),
            "precision": metrics.precision_score(truth, mean >= 0.7),
            "recall": metrics.recall_score(truth, mean >= 0.7),
            "f1": metrics.f1_score(truth, mean >= 0.7),
        }
    )
    assert found["majority"]["auc_roc"] == 0.5
    assert (len(mean) < 100) == (f"{100 - len(mean)} of the 100 rows of test lie in no" in caplog.text) == (stride > 10)


def test_rows_of_several_classes_are_scored_as_classes(cut):
    kinds = np.arange(300) // 9 % 3 + 1
    ds = cut(hourly(300).assign(kind=kinds), steps=10, label_column="kind", label_rule="each", eval_stride=5)
    y = ds.arrays("test")["y"]
    assert ds.score(y)["predictions"]["accuracy"] == 1
    chances = np.random.RandomState(0).dirichlet(np.ones(3), 300)
    found = ds.score(chances[ds.arrays("test")["start"][:, None] + np.arange(10)])["predictions"]
    assert found["confusion"] == metrics.confusion_matrix(kinds[240:], chances[240:].argmax(axis=1) + 1).tolist()


@pytest.mark.parametrize("more", [{}, {"panel": True}])
def test_imputation_counts_only_the_hidden_cells(cut, more):
    ds = cut(panel({"p": 200, "q": 200}), id="id", steps=12, hide=0.3, scale_by="series", dtype="float64", **more)
    test = ds.arrays("test")
    y, hidden = np.moveaxis(ds.inverse(test["y"], batch=test), 1, 0), np.moveaxis(test["y_mask"], 1, 0)
    whole, shown = pd.DataFrame(y.reshape(12, -1)), pd.DataFrame(np.where(hidden, np.nan, y).reshape(12, -1))
    guesses = {
        "mean": shown.fillna(shown.mean()),
        "repeat": shown.ffill().bfill(),
        "linear": shown.interpolate(limit_direction="both"),
    }
    found = ds.score(np.where(test["y_mask"], test["y"], 0.5))
    for name, guess in guesses.items():
        assert found[name]["mae"] == pytest.approx((guess - whole).abs().to_numpy()[shown.isna()].mean())
    assert found["predictions"]["mae"] == pytest.approx(0, abs=1e-12) and list(ds.score()) == list(guesses)


def test_a_panel_scores_as_its_series_do(cut):
    frame, options = (
        panel({"p": 200, "q": 200, "r": 200}),
        {"id": "id", "steps": 24, "predict": 4, "scale_by": "series"},
    )
    together, apart = cut(frame, **options, panel=True), cut(frame, **options)
    found, expected = (ds.score(ds.arrays("test")["y"] * 0.9, by="series") for ds in (together, apart))
    assert found == close(expected)
    served = together.apply(frame, last=True)
    assert served.to_frame(np.zeros((1, 4, 3, 2)))["series"].tolist() == [*"p" * 8, *"q" * 8, *"r" * 8]


@pytest.mark.framework
@pytest.mark.parametrize(("rule", "drawn"), [("last", "predicted"), ("each", "faulty rows")])
def test_classes_and_anomalies_have_their_pictures(cut, rule, drawn):
    ds = cut(hourly(300).assign(fault=np.arange(300) % 37 // 30), steps=5, label_column="fault", label_rule=rule)
    ds.score(ds.arrays("test")["y"], plot="a.svg")
    assert drawn in Path("a.svg").read_text()


def test_a_series_with_no_anomaly_and_no_alarm_has_no_precision(cut):
    frame = pd.concat([hourly(60, "a").assign(id=name, fault=0) for name in ("faulty", "quiet")], ignore_index=True)
    frame.loc[[10, 55], "fault"] = 1
    ds = cut(frame, id="id", steps=4, label_column="fault", label_rule="each", split_by="time")
    faulty, quiet = ds.score(ds.arrays("test")["y"], threshold=0.5, by="series")["predictions"]["by"]
    assert [faulty[name] for name in ("precision", "recall", "f1")] == [1, 1, 1]
    assert [quiet[name] for name in ("precision", "recall", "f1")] == [None, None, None]
