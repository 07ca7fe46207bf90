"""The arrays that a dataset derives from its table equal those that it would have stored."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store import derived
from tests.helpers import assert_same, hourly


@pytest.fixture
def deriving(monkeypatch):
    return lambda: monkeypatch.setattr(derived, "DERIVED_BYTES", range(1, 1 << 28))


@pytest.fixture
def shops():
    rows = [hourly(90).assign(shop=name, price=np.arange(90) % 5 * size) for name, size in (("p", 1.5), ("q", 40.0))]
    frame = pd.concat(rows, ignore_index=True).assign(kind=["x", "y", "z"] * 60)
    return frame.assign(b=frame["b"].drop([7, 120]))


ALL = {"features", "marks", "time"}
CASES = [
    ({}, ALL),
    ({"target": "a", "known": "price", "scale_by": "series", "scaler": "standard"}, ALL | {"targets"}),
    ({"missing": "keep", "marks": "int", "tz": "Asia/Kolkata", "dtype": "float64"}, ALL | {"features_mask"}),
    ({"scale_by": "window", "mark_freq": "D"}, ALL),
    ({"panel": True, "known": "price"}, ALL | {"features_mask"}),
    ({"missing": "ffill"}, {"features_mask", "marks", "time"}),
    ({"log1p": "price", "marks": "cyclic"}, {"time"}),
    ({"categorical": "kind", "target": "a", "holidays": "US"}, {"targets", "time"}),
    ({"part_size": 3000}, set()),
]


@pytest.mark.parametrize(("options", "names"), CASES)
@pytest.mark.parametrize("is_held", [True, False])
def test_derived_arrays_equal_stored_ones(cut, shops, deriving, monkeypatch, options, names, is_held):
    options = {"id": "shop", "steps": 4, "predict": 2} | options
    stored = cut(shops, **options)
    deriving()
    if not is_held:
        monkeypatch.setattr(derived, "MOST_HELD_BYTES", -1)
    dataset = cut(shops, **options)
    assert set(dataset.manifest.get("derived", ())) == names
    assert not any(Path(dataset.path, f"rows/{name}.npy").exists() for name in names)
    assert dataset.manifest["splits"] == stored.manifest["splits"]  # which hold the hashes of the shards
    assert dataset.verify(deep=True)["problems"] == []
    for one, other in ((dataset, stored), (dataset.recut(steps=3), stored.recut(steps=3))):
        assert_same(one.arrays("train", 1), other.arrays("train", 1))
        assert json.dumps(one.score()) == json.dumps(other.score())
    assert_same(pickle.loads(pickle.dumps(dataset)).arrays("val"), stored.arrays("val"))


def test_a_recut_with_other_marks_or_another_scaler_does_not_take_its_parents_arrays(cut, shops, deriving):
    deriving()
    parent = cut(shops, id="shop", steps=4)
    parent.arrays()
    for change in ({"marks": "int"}, {"scaler": "robust"}, {"dtype": "float64"}, {"mark_freq": "D"}):
        assert_same(parent.recut(**change).arrays(), cut(shops, id="shop", steps=4, **change).arrays())


def test_a_value_that_overflows_is_refused_though_its_array_is_not_written(refusal, deriving):
    deriving()
    frame = hourly(100).assign(a=lambda rows: rows["a"].mask(rows.index == 95, 1e200))
    assert "too large for float32" in refusal(frame, steps=4, shards=False, not_na="all")


def test_a_damaged_table_gives_no_batch(cut, deriving):
    deriving()
    table = Path(cut(hourly(100), steps=4, shards=False).path, "rows/table.arrow")
    content = bytearray(table.read_bytes())
    content[len(content) // 2] ^= 1
    table.write_bytes(content)
    with pytest.raises(seqcut.SeqcutError, match=r"table\.arrow is damaged"):
        seqcut.open(table.parents[1]).arrays()
