import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import preprocessing

from tests.helpers import PLAIN, contents, hourly, panel

PEERS = {
    "minmax": preprocessing.MinMaxScaler,
    "standard": preprocessing.StandardScaler,
    "robust": preprocessing.RobustScaler,
    "maxabs": preprocessing.MaxAbsScaler,
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", PEERS)
def test_every_scaler_equals_scikit_learn_on_observed_training_cells(cut, small_memory, kind, seed):
    if seed % 2:
        small_memory(blocks=True)
    random = np.random.RandomState(seed)
    frame = hourly(random.randint(40, 200), seed=seed).assign(flat=0.1, zero=0.0)
    frame["b"] = (frame["b"] - 30) * 10.0 ** random.randint(-6, 9)
    frame.loc[random.randint(len(frame), size=15), "a"] = np.nan
    values = frame.drop(columns="time").to_numpy()
    peer = PEERS[kind]().fit(values[: int(0.7 * len(frame))])

    dataset = cut(frame, **PLAIN | {"scaler": kind, "split": "0.7,0.3", "missing": "keep", "features": "a,b,flat,zero"})
    rows = np.load(f"{dataset.path}/rows/features.npy")
    np.testing.assert_allclose(rows, peer.transform(values), atol=1e-10)
    np.testing.assert_allclose(dataset.inverse(rows), values)
    rebuilt = dataset.scaler.to_sklearn()
    assert type(rebuilt) is PEERS[kind]
    np.testing.assert_allclose(rebuilt.transform(values), rows, atol=1e-10)
    saved = json.loads(Path(dataset.path, "scaler.json").read_text())
    assert saved["kind"] == kind and saved["columns"]["zero"] == {"center": 0, "scale": 1}


@pytest.mark.parametrize("kind", PEERS)
def test_scaling_by_series_equals_a_scikit_learn_scaler_for_each(cut, small_memory, kind):
    small_memory(blocks=True)
    frame = panel({"p": 40, "q": 91, "r": 65})
    options = {"scaler": kind, "id": "id", "scale_by": "series", "split": "0.7,0.3", "split_by": "each"}
    dataset = cut(frame, **PLAIN | options)
    rows = np.load(f"{dataset.path}/rows/features.npy")
    for name, series in frame.groupby("id"):
        values = series[["a", "b"]].to_numpy()
        expected = PEERS[kind]().fit(values[: int(0.7 * len(values))]).transform(values)
        np.testing.assert_allclose(rows[series.index], expected, atol=1e-12)
        np.testing.assert_allclose(dataset.scaler.to_sklearn(series=name).transform(values), expected, atol=1e-12)


@pytest.mark.parametrize("missing", ["drop", "ffill", "mean"])
@pytest.mark.parametrize("kind", PEERS)
def test_val_and_test_values_change_no_byte_of_the_scaler_or_a_train_shard(cut, kind, missing):
    frame = hourly(200).assign(kind=["u", "v"] * 100)
    frame.loc[[30, 31, 139], "a"] = np.nan
    other = frame.copy()
    other.loc[140:, ["a", "b"]] *= -1000
    other.loc[140:, "kind"] = "new"
    options = {"steps": 5, "predict": 3, "scaler": kind, "missing": missing, "categorical": "kind", "epochs": 2}
    one, two = (contents(cut(data, **options).path) for data in (frame, other))
    assert {path for path in one if one[path] == two[path] and not path.startswith("rows")} == {
        "scaler.json",
        "train/epoch-000/shard-00000.npz",
        "train/epoch-001/shard-00000.npz",
    }


def test_a_saved_scaler_is_matched_by_name(cut, refusal):
    first = cut(hourly(100), steps=2, scaler="standard")
    other = hourly(60, "ba", seed=3, start="2022-01-01")
    second = cut(other, **PLAIN | {"scaler": "standard"}, like=first.path, features="b,a")
    expected = first.scaler.to_sklearn(["b", "a"]).transform(other[["b", "a"]].to_numpy())
    np.testing.assert_allclose(second.arrays()["x"][:, 0], expected[:-2])
    assert 'no column "b"' in refusal(hourly(60, "ac"), like=first.path)


@pytest.mark.parametrize("content", ["[]", "{", '{"kind": "minmax", "columns": {"a": {"center": 0, "scale": 0}}}'])
def test_a_broken_scaler_file_is_named(cut, refusal, content):
    first = cut(hourly(60, "a"), steps=2)
    Path(first.path, "scaler.json").write_text(content)
    assert "scaler.json" in refusal(hourly(60, "a"), like=first.path)


def test_a_value_that_overflows_is_refused(cut, refusal):
    frame = hourly(100)
    frame.loc[95, "b"] = 1e300
    message = refusal(frame, steps=2, not_na="1e300")
    assert "line 97" in message and '"b"' in message and "--dtype float64" in message
    assert np.isfinite(cut(frame, steps=2, not_na="1e300", dtype="float64").arrays("test")["y"]).all()


def test_a_column_with_no_training_value_is_refused(refusal):
    frame = hourly(100)
    frame.loc[:80, "b"] = np.nan
    assert 'no training row has a value in "b"' in refusal(frame, steps=2)


@pytest.mark.parametrize(
    ("labels", "classes", "codes"),
    [
        (["Yes", "no", "yes", "No", "YES"], ["No", "YES"], [1, 0, 1, 0, 1]),
        (["yes", "no", "yes", "no", "Yes"], ["no", "Yes"], [1, 0, 1, 0, 1]),
        (list("aAbAa"), list("Aab"), [1, 0, 2, 0, 1]),
        (["AFib", "normal", "Normal", "AFib", "normal"], ["AFib", "Normal"], [0, 1, 1, 0, 1]),
        (["I", "ii", "II", "iii", "III"], ["I", "II", "III"], [0, 1, 1, 2, 2]),
        (["AA", "Aa", "aa", "NoCall", "AA"], ["AA", "Aa", "NoCall", "aa"], [0, 1, 3, 2, 0]),
        (["AaBb", "aabb", "none", "aabb", "AaBb"], ["AaBb", "aabb", "none"], [0, 1, 2, 1, 0]),
    ],
)
def test_a_label_is_one_class_in_any_letter_case_unless_the_case_has_a_meaning(cut, labels, classes, codes):
    rows = hourly(20).assign(label=labels * 4)
    dataset = cut(rows, label_column="label", mode="rows", split="1")
    assert dataset.manifest["classes"] == classes
    assert dataset.apply(rows).arrays("test")["y"].tolist() == codes * 4
