"""``apply`` on data that is not quite like the training data."""

import os
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import assert_same, assert_same_batches, hourly, panel


@pytest.mark.parametrize(
    ("then", "now"), [(["1", "2"], ["1.0", "2.0"]), (["01", "02"], ["1", "2"]), (["True", "False"], ["true", "false"])]
)
@pytest.mark.parametrize("role", ["categorical", "label_column"])
def test_a_category_is_known_however_it_is_written(cut, cli, saved, then, now, role):
    frames = [hourly(60).assign(kind=words * 30) for words in (then, now)]
    dataset = cut(frames[0], steps=3, **{"categorical": "kind", role: "kind"})
    for name, frame in zip("ab", frames, strict=True):
        cli("apply", dataset.path, saved(frame), "-o", name)
    assert_same(seqcut.open("b").arrays("test"), seqcut.open("a").arrays("test"))


def test_an_id_keeps_its_scaler_when_it_gains_a_decimal_point(cut, cli, saved):
    frame = panel({1: 40, 2: 40})
    dataset = cut(frame, steps=3, id="id", scale_by="series")
    for name, rows in {"a": frame, "b": frame.astype({"id": float})}.items():
        cli("apply", dataset.path, saved(rows), "-o", name)
    assert_same(seqcut.open("b").arrays("test"), seqcut.open("a").arrays("test"))


def test_categories_that_are_all_new_bring_a_warning(cut, cli, saved):
    dataset = cut(hourly(60).assign(kind="u"), steps=3, categorical="kind")
    assert "warning: training saw none" in cli("apply", dataset.path, saved(hourly(9).assign(kind="v")), "-o", "a").err


def test_a_series_that_ended_early_is_named(cut, cli, saved):
    frame = panel({"gone": 40, "here": 90})
    plain, known = cut(frame, steps=3, id="id"), cut(frame, steps=3, id="id", known="b")
    assert re.search(
        r'warning: .* ends? earlier.*"gone"', cli("apply", plain.path, saved(frame), "--last", "-o", "a").err
    )
    frame.loc[frame.index[-1], "a"] = np.nan
    assert 'have ended or have not begun: "gone"' in cli("apply", known.path, saved(frame), "--last", "-o", "b").err
    assert seqcut.open("b").arrays("test")["series"].tolist() == [1]


def test_strict_fails_where_a_series_has_no_window(cut, refusal):
    frame = panel({"p": 90, "q": 2})
    assert "1 of 2 series have no window" in refusal(frame, steps=3, id="id", strict=True)
    cut(frame, steps=3, id="id", out="d")
    assert "--strict" in refusal(frame, steps=3, id="id", strict=True, out="d")


@pytest.mark.parametrize(
    "frame",
    [
        hourly(3),
        hourly(40).iloc[np.arange(40) % 3 > 0],
        hourly(40).assign(a=["oops"] + [1] * 39),
        hourly(40).assign(a=[1, np.nan] * 20),
        hourly(40).assign(a=1e300),
        pd.concat([hourly(40).assign(shop="p"), hourly(40, seed=1).assign(shop="q")]),
        hourly(40).assign(time="soon"),
    ],
)
def test_apply_names_only_flags_that_it_has(cut, cli, saved, frame):
    dataset = cut(hourly(90), steps=4)
    named = re.findall(r"--[a-z-]+", cli("apply", dataset.path, saved(frame), "-o", "a", status=1).err)
    assert set(named) <= set(re.findall(r"--[a-z-]+", cli("apply", "--help").out))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale_by": "series", "scaler": "robust", "marks": "cyclic", "holidays": "US"},
        {"scale_by": "window", "log1p": "a", "label_len": 2, "min_steps": 2},
        {"missing": "mean", "embargo": 2, "origin": "05:00"},
        {"label_column": "kind", "label_rule": "pure", "split_by": "time", "predict": 0, "balance": "class"},
        {"group": "kind", "tz": "Asia/Tokyo", "static": "level"},
        {"time": "none", "train_where": "level=3", "weight": "level"},
        {"resample": "2h", "agg": "sum"},
    ],
)
def test_the_last_rows_give_the_x_that_training_cut_from_them(cut, options):
    frame = panel({"p": 200, "q": 200}).assign(kind="u", level=3, a=lambda f: f["a"].abs())
    spacing = {} if "origin" in options else {"mode": "sliding"}
    dataset = cut(frame, **{"id": "id", "steps": 6, "predict": 3} | spacing | options)
    window, rows = dataset.windows("test")[-1], 2 if "resample" in options else 1
    new = frame[frame.index % 200 // rows - window["start"] < 6].groupby("id").tail(6 * rows)
    served = dataset.apply(new.drop(columns="kind" if "label_column" in options else []), last=True).windows("test")[-1]
    names = [name for name in window if name.startswith(("x", "y_center", "y_mark", "static"))]
    assert_same({name: served[name] for name in names}, {name: window[name] for name in names})
    assert "y" not in served or not served["y"][-3:].any()


@pytest.mark.slow
def test_serving_writes_no_file_and_is_safe_from_threads(cut, small_memory, monkeypatch):
    dataset, frames = cut(hourly(200), steps=6), [hourly(30, seed=seed) for seed in range(40)]
    expected = [dataset.apply(frame, last=True).arrays("test") for frame in frames]
    small_memory()
    written, watching = [], [True]
    sys.addaudithook(
        lambda event, a: watching and event == "open" and a[2] & (os.O_WRONLY | os.O_RDWR) and written.append(a[0])
    )
    with ThreadPoolExecutor(8) as pool:
        served = list(pool.map(lambda frame: dataset.apply(frame, last=True), frames))
    watching.clear()
    assert not written
    assert_same_batches((one.arrays("test") for one in served), expected)
    assert_same(pickle.loads(pickle.dumps(served[0].windows("test")))[0], served[0].windows("test")[0])
    assert served[0].verify(deep=True)["ok"]


def test_from_keeps_the_windows_that_forecast_from_a_moment_on(cut, cli, saved):
    frame = hourly(100)
    dataset = cut(frame, steps=6, predict=2)
    cli("apply", dataset.path, saved(frame), "--from", "2021-03-04T01:00", "-o", "a")
    for applied in (seqcut.open("a"), dataset.apply(frame, from_=frame["time"][73])):
        assert applied.arrays("test")["start"].tolist() == list(range(67, 93))
        assert applied.score(season=1)["repeat"]["mase"] > 0
    assert "not made by the same command" in cli("apply", dataset.path, saved(frame), "-o", "a", status=1).err


@pytest.mark.parametrize("scaler", ["minmax", "standard"])
@pytest.mark.parametrize("last_inputs", [[0] * 4, [300, 100, 1, 0.3]])
def test_tomorrow_may_differ_from_a_last_input_that_looks_like_a_scaled_value(cut, scaler, last_inputs):
    frame = hourly(200, "a").assign(a=lambda f: f["a"].abs() * 10)
    frame.loc[196:, "a"] = last_inputs
    tomorrow = cut(frame, steps=4, predict=2, scaler=scaler).apply(frame, last=True)
    zero, one = tomorrow.inverse(np.array([[[0.0], [1.0]]])).ravel()
    assert tomorrow.to_frame(np.full((1, 2, 1), (15 - zero) / (one - zero)))["prediction"].tolist() == pytest.approx(
        [15] * 2
    )
    with pytest.raises(seqcut.SeqcutError, match="original units"):
        tomorrow.to_frame(np.full((1, 2, 1), 15.0))


@pytest.mark.parametrize("missing", ["drop", "error", "keep"])
@pytest.mark.parametrize("steps", [1, 3])
def test_a_series_that_has_ended_gets_no_window_of_labels_and_stops_no_other(cut, missing, steps):
    frame = pd.concat([hourly(60).assign(id="lasting"), hourly(20).assign(id="ended")])
    dataset = cut(frame, id="id", steps=steps, predict=0, missing=missing)
    served = dataset.apply(frame, at=frame["time"].iloc[50])
    assert [served.manifest["ids"][number] for number in served.arrays("test")["series"]] == ["lasting"]


@pytest.mark.parametrize("hole", ["cells", "rows"])
def test_the_hint_to_fill_covers_the_holes_of_every_series(cut, cli, saved, hole):
    frame = pd.concat([hourly(80).assign(id=name) for name in "ab"], ignore_index=True)
    dataset = cut(frame, steps=12, predict=2, id="id")
    lacking = [75, *range(150, 155)]
    spoiled = frame.drop(lacking) if hole == "rows" else frame.assign(a=frame["a"].drop(lacking))
    arguments = "apply", dataset.path, saved(spoiled), "--last", "--dry-run"
    flags = re.search(r"fill it with (.*?--max-fill 5)", cli(*arguments, status=1).err)[1]
    cli(*arguments, *flags.split())


@pytest.mark.parametrize(("trained", "served"), [(["001", "002"], ["1", "2"]), (["A", "B"], ["a", "b"])])
def test_ids_in_another_spelling_are_the_same_series(cut, saved, trained, served):
    first, later = (pd.concat([hourly(80).assign(id=name) for name in names]) for names in (trained, served))
    dataset = cut(first, steps=6, predict=2, id="id")
    assert dataset.apply(saved(later), last=True).arrays("test")["series"].tolist() == [0, 1]
    with pytest.raises(seqcut.SeqcutError, match="trained on"):
        dataset.apply(saved(later)).score()
    both = dataset.apply(saved(pd.concat([first, later])), last=True)
    assert sorted(both.manifest["ids"]) == sorted(trained + served)


def test_coming_rows_are_not_taken_for_sums_that_lack_readings(cut, cli, saved):
    times = pd.date_range("2024-01-01", periods=800, freq="30min")
    frame = pd.DataFrame({"time": times, "kwh": np.arange(800) % 11 + 1.0, "price": np.arange(800) % 7})
    dataset = cut(frame, steps=24, predict=6, target="kwh", known="price", resample="1h", agg="kwh=sum")
    coming = frame.assign(kwh=frame["kwh"][:-12])
    cli("apply", dataset.path, saved(coming), "--last", "--fail-on-warning", "--dry-run")


def test_a_panel_of_one_input_row_is_served():
    shops = {"time": np.repeat(pd.date_range("2024-01-01", periods=40), 3), "shop": list("abc") * 40}
    frame = pd.DataFrame(shops | {"a": np.arange(120) % 7, "kind": np.arange(120) // 3 % 2})
    options = {"id": "shop", "panel": True, "label_column": "kind", "steps": 1, "scaler": "none"}
    dataset = seqcut.split(frame, **options, out="d")
    assert dataset.apply(frame[-3:], last=True).arrays("test")["x"].ravel().tolist() == frame["a"][-3:].tolist()
