"""--agg, --zero-fill, --snap and --holidays."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, assert_same, hourly


@pytest.mark.parametrize("how", ["mean", "sum", "min", "max", "first", "last"])
def test_aggregates_equal_those_of_pandas(cut, small_memory, how):
    small_memory(blocks=True)
    frame = hourly(200).assign(a=lambda f: f["a"].mask(f.index % 7 < 2))
    dataset = cut(frame, **PLAIN, resample="5h", agg=["max", f"A={how}"], zero_fill="a" if how == "sum" else None)
    expected = frame.set_index("time").resample("5h").agg({"a": how, "b": "max"})
    np.testing.assert_allclose(np.load(f"{dataset.path}/rows/features.npy"), expected)


def test_zeros_are_observed_fitted_and_reach_the_last_moment(cut, small_memory):
    small_memory(blocks=True)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta([0, 1, 40, 2, 3], "D")
    frame = pd.DataFrame({"time": days, "id": list("pppqq"), "sold": [4, np.nan, 6, 2, 8], "price": [1, 2, 3, 4, 5]})
    dataset = cut(frame, steps=2, split="1", id="id", zero_fill="sold", scaler="minmax")
    rows = dataset.inverse(np.load(f"{dataset.path}/rows/features.npy")).round(4)
    assert rows[:, 0].tolist() == [4, *[0] * 39, 6, 2, 8, *[0] * 37] and rows[:, 1].tolist() == [
        1,
        *[2] * 39,
        3,
        4,
        *[5] * 38,
    ]
    assert dataset.arrays()["y_mask"][..., 0].all() and dataset.arrays()["x"].min() == 0
    assert dataset.manifest["cleaning"].items() >= {"inserted_rows": 75, "zero_cells": 76}.items()
    assert set(dataset.apply(frame, last=True).to_frame(np.zeros((2, 1, 2)))["time"]) == {pd.Timestamp("2021-02-11")}


@pytest.mark.parametrize("step", ["20ms", "1s", "15min", "6h", "33333333ns"])
def test_snapped_stamps_give_the_tensors_of_exact_ones(cut, refusal, step):
    exact = hourly(400, freq=step).drop([100])
    off = np.random.RandomState(0).uniform(-0.1, 0.1, 399) * pd.Timedelta(step)
    jittery = exact.assign(time=exact["time"] + pd.to_timedelta(off))
    assert "--snap" in refusal(jittery, **PLAIN | {"steps": 9})
    dataset = cut(jittery, **PLAIN, snap=True, marks="none")
    assert_same(dataset.arrays(), cut(exact, **PLAIN, marks="none").arrays())
    assert_same(
        {"x": dataset.apply(jittery[-2:], last=True).arrays("test")["x"]},
        {"x": exact[["a", "b"]].to_numpy()[None, -2:]},
    )


@pytest.mark.parametrize(
    ("place", "days"), [("US", ["01-01", "01-18"]), ("DE-BY", ["01-01", "01-06"]), ("de", ["01-01"])]
)
def test_holidays_are_marked_also_in_the_future(cut, place, days):
    frame = hourly(30, start="2020-12-01", freq="D").assign(k=1.5)
    dataset = cut(frame[["time", "a"]], steps=2, predict=20, split="1", holidays=place)
    marks = dataset.apply(frame, last=True).arrays("test")["y_mark"][0, :, -1]
    assert pd.date_range("2020-12-31", periods=20)[marks == 1].strftime("%m-%d").tolist() == days
    assert dataset.manifest["columns"]["marks"][-2:] == ["dayofyear", "holiday"]


def test_an_unknown_region_lists_the_known_ones(refusal):
    assert '"BY"' in refusal(hourly(30), steps=2, holidays="DE-XX")
