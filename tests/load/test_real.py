"""Rows in original units, where float32 cannot hold them."""

import json

import numpy as np
import pandas as pd
import pytest

OPTIONS = {"id": "id", "time": "t", "steps": 4, "scaler": "standard", "dtype": "float32", "split": "0.5,0,0.5"}
HOLES = [31, 32, 33, 37]


def giant_and_dwarf():
    """One scaler serves both series, so float32 keeps no digit of the dwarf's changes."""
    steps = np.arange(40)
    giant = pd.DataFrame({"id": "giant", "t": steps, "v": 9e7 + 1e5 * (steps % 7)})
    dwarf = pd.DataFrame({"id": "dwarf", "t": steps, "v": (2.07 + 0.01 * steps).round(2)})
    dwarf.loc[HOLES, "v"] = np.nan
    return pd.concat([giant, dwarf], ignore_index=True)


@pytest.mark.parametrize("more", [{}, {"part_size": "2KB"}, {"log1p": "v"}])
def test_a_carried_cell_is_the_value_that_was_carried(cut, cli, small_memory, more):
    small_memory(blocks=True)
    frame = giant_and_dwarf()
    ds = cut(frame, missing="ffill", eval_stride=1, **OPTIONS, **more)
    expected = frame.ffill().query("id == 'dwarf'")["v"].tolist()
    assert ds.rows().query("series == 'dwarf'")["v"].tolist() == expected
    windows = map(json.loads, cli("cat", ds.path, "--split=test", "--unscaled").out.splitlines())
    for window in (window for window in windows if window["id"] == "dwarf"):
        assert np.ravel(window["x"]).tolist() == expected[window["start"] :][:4]


def test_a_cell_that_a_mean_filled_is_that_mean(cut):
    frame = giant_and_dwarf().assign(w=lambda rows: rows["v"] + 0.123456789)
    filled = cut(frame, missing="mean", **OPTIONS).rows().query("series == 'dwarf' and time in @HOLES")
    assert filled["w"].tolist() == pytest.approx([frame.query("t < 20")["w"].mean()] * 4, rel=1e-14)


def test_baselines_for_hidden_cells_see_the_files_values(cut):
    ds = cut(giant_and_dwarf().dropna().query("t < 30"), hide=0.3, **OPTIONS | {"steps": 12})
    dwarf = next(line for line in ds.score(by="series")["repeat"]["by"] if line["series"] == "dwarf")
    assert 0.0099 < dwarf["mae"] < 0.05


@pytest.mark.parametrize("rule", ["last", "max"])
def test_large_labels_are_scored_with_all_their_digits(cut, cli, rule):
    frame = pd.DataFrame({"t": range(60), "v": np.arange(60) % 5, "price": 7e7 + 0.37 * (np.arange(60) * 7 % 11)})
    ds = cut(frame, time="t", steps=3, min_steps=1, eval_stride=1, label_column="price", label_rule=rule)
    prices = frame["price"].rolling(3 if rule == "max" else 1, min_periods=1).max()
    expected = prices[ds.cutoffs()["cutoff"].astype(int)].to_numpy()
    assert ds.score(expected)["predictions"]["mae"] == 0
    assert ds.score(expected, scaled=True)["predictions"]["mae"] == 0
    assert ds.to_frame(expected)["actual"].tolist() == expected.tolist()
    windows = map(json.loads, cli("cat", ds.path, "--split=test", "--unscaled").out.splitlines())
    assert [window["y"][0] for window in windows] == expected.tolist()


def test_a_panels_rows_show_what_was_carried_as_its_windows_do(cut):
    frame = giant_and_dwarf()
    assert cut(frame, panel=True, missing="ffill", **OPTIONS).rows()["v"].tolist() == frame["v"].ffill().tolist()


def test_the_files_values_are_perfect_in_scaled_units_too(cut):
    frame = giant_and_dwarf().ffill()
    ds = cut(frame, **OPTIONS)
    found = ds.score(frame.rename(columns={"v": "prediction"}), scaled=True)["predictions"]
    assert found["mae"] == found["mase"] == 0
