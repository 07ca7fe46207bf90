"""Panels, hidden cells and a label for each row, against plain loops."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, assert_same, hourly, panel, shared


def sensors(seed=0, rows=60, holes=0.0):
    """Three series in an order that is not sorted."""
    frame = panel({"z": rows, "10": rows, "9": rows}, seed).sort_values("time", kind="stable")
    draw = np.random.RandomState(seed)
    inner = frame["time"].between(frame["time"].min(), frame["time"].max(), inclusive="neither")
    frame["a"] = frame["a"].mask(inner & (draw.rand(len(frame)) < holes))
    return frame[~(inner & (draw.rand(len(frame)) < holes))]


@pytest.mark.parametrize("seed", range(8))
def test_a_panel_holds_all_series_side_by_side(cut, small_memory, seed):
    draw, frame = random.Random(seed), sensors(seed, holes=0.1 * (seed % 2))
    frame = frame[frame["time"] != frame["time"].min() + pd.Timedelta(hours=20)]
    steps, predict, lead = draw.randrange(2, 6), draw.randrange(1, 4), draw.randrange(2)
    window = {"steps": steps, "predict": predict, "lead": lead, "label_len": draw.randrange(steps)}
    if seed % 3 == 0:
        small_memory(blocks=True)
    options = PLAIN | {"id": "id", "panel": True, "target": "b,a", "format": draw.choice(["npz", "parquet"])}
    ds = cut(frame, **options | window)
    assert ds.manifest["ids"] == ["z", "10", "9"]
    times = sorted(set(frame["time"]))
    cube = frame.set_index(["time", "id"]).reindex(pd.MultiIndex.from_product([times, ["z", "10", "9"]]))
    cube, length = cube.to_numpy().reshape(len(times), 3, 2), steps + lead + predict
    starts = [
        n for n in range(len(times) - length + 1) if times[n + length - 1] - times[n] < pd.Timedelta(hours=length)
    ]
    outputs = [*range(steps - window["label_len"], steps), *range(steps + lead, length)]
    expected = {
        "x": np.array([cube[n : n + steps] for n in starts]),
        "y": np.array([cube[n : n + length][outputs][..., ::-1] for n in starts]),
    }
    found = ds.arrays()
    for name, array in expected.items():
        np.testing.assert_array_equal(found[name], np.nan_to_num(array))
        np.testing.assert_array_equal(found.get(f"{name}_mask", True), ~np.isnan(array))
    assert ("x_mask" in found) == bool(seed % 2) and "series" not in found
    assert found["x_mark"].shape == (len(starts), steps, 4)
    assert ds.verify(deep=True)["ok"]
    other = cut(frame, **options | {"steps": 3, "predict": 2})
    assert_same(other.recut(**window).arrays(), found)


@pytest.mark.parametrize(
    "more",
    [
        {"known": "b"},
        {"label_column": "fault", "predict": 0, "label_type": "class"},
        {"label_column": "fault", "predict": 0, "label_rule": "each"},
        {"scale_by": "window"},
        {"delay": "a=1"},
        {"as_of": "issued"},
        {"part_size": "1kB"},
    ],
    ids=lambda more: "-".join(more),
)
def test_each_series_of_a_panel_has_the_windows_that_it_has_alone(cut, more):
    frame = sensors().assign(fault=lambda f: (f.index % 7 == 0) * 1)
    if "as_of" in more:
        frame = pd.concat(
            frame.assign(issued=frame["time"] + pd.Timedelta(hours=n), a=frame["a"] + n) for n in (0.5, 2)
        )
    options = PLAIN | {"id": "id", "features": "a", "steps": 4, "predict": 2, "scaler": "standard"} | more
    together, apart = cut(frame, **options, panel=True), cut(frame, **options)
    found, alone = together.arrays(), apart.arrays()
    assert found.keys() >= alone.keys() - {"series"}
    assert together.verify(deep=True)["ok"]
    for place, name in enumerate(together.manifest["ids"]):
        own = alone["series"] == apart.manifest["ids"].index(name)
        for key in alone.keys() & {"x", "y", "x_mask", "y_mask", "y_center", "y_scale"}:
            axis = found[key].shape.index(3, 1)
            np.testing.assert_allclose(found[key].take(place, axis), alone[key][own], err_msg=key)


def test_a_panel_is_served_and_inverted_like_its_dataset(cut, cli):
    frame = sensors(holes=0.05).assign(size=lambda f: f["id"].str.len())
    options = {"steps": 4, "predict": 2, "id": "id", "panel": True, "scale_by": "series", "static": "size"}
    ds = cut(frame, **options, eval_stride=1)
    test = ds.arrays("test")
    assert test["static"].shape == (len(test["x"]), 3, 1)
    moment = frame["time"].min() + pd.Timedelta(hours=int(test["start"][3]) + 4)
    served = ds.apply(frame.sort_values("id"), at=moment).arrays("test")
    for name in ("x", "x_mask", "x_mark", "y_mark", "static"):
        np.testing.assert_array_equal(served[name][0], test[name][3])
    lacking = ds.apply(frame[frame["id"] != "10"], last=True).arrays("test")
    assert lacking["x"].shape == (1, 4, 3, 2) and not lacking["x_mask"][0, :, 1].any()
    with pytest.raises(seqcut.SeqcutError, match='no place for the series "new"'):
        ds.apply(frame.replace({"id": {"9": "new"}}))
    real = json.loads(cli("cat", ds.path, "--split", "test", "--unscaled").out.splitlines()[3])
    row = frame[frame["time"] == moment].set_index("id")["b"]
    assert {name: real["y"][0][ds.manifest["ids"].index(name)][1] for name in row.index} == row.to_dict()
    np.testing.assert_allclose(ds.inverse(test["y"])[3], real["y"], rtol=1e-5)
    assert "x[0].10.b" in cli("cat", ds.path, "--to", "csv").out.splitlines()[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"id": None}, "none are named"),
        ({"split_by": "series"}, "--split-by cannot part them"),
        ({"test_where": "id=9"}, "share their borders"),
    ],
)
def test_what_a_panel_cannot_do_is_refused(refusal, options, said):
    frame = sensors() if options.get("id", 1) else hourly(50)
    assert said in refusal(frame, **{"steps": 4, "id": "id", "panel": True} | options)


@pytest.mark.parametrize("more", [{}, {"panel": True}, {"min_steps": 3}, {"format": "parquet"}, {"part_size": "2kB"}])
def test_hidden_cells_are_observed_cells_and_change_only_in_training(cut, more):
    frame = sensors(rows=300, holes=0.05)
    options = {"steps": 8, "id": "id", "gaps": "fill", "mode": "sliding", "shuffle": "none"} | more
    ds, whole = cut(frame, **options, hide=0.25), cut(frame, **options, predict=0)
    for split in ("train", "test"):
        found, plain = ds.arrays(split), whole.arrays(split)
        np.testing.assert_array_equal(found["y"], plain["x"])
        np.testing.assert_array_equal(found["x"], np.where(found["y_mask"], 0, plain["x"]))
        np.testing.assert_array_equal(found["x_mask"] ^ found["y_mask"], plain["x_mask"])
        assert not (found["x_mask"] & found["y_mask"]).any()
        assert found["y_mask"].sum() / plain["x_mask"].sum() == pytest.approx(0.25, abs=0.03)
        assert (ds.arrays(split, 1)["y_mask"] != found["y_mask"]).any() == (split == "train")
        np.testing.assert_array_equal(np.concatenate([b["x"] for b in ds.batches(split, batch_size=7)]), found["x"])
    assert ds.verify(deep=True)["ok"]
    assert_same(whole.recut(hide=0.25).arrays(epoch=2), ds.arrays(epoch=2))
    np.testing.assert_array_equal(ds.apply(frame, last=True).arrays("test")["x"][-1], ds.arrays("test")["x"][-1])
    assert not ds.apply(frame, hide=0).arrays("test")["y_mask"].any()


@pytest.mark.parametrize("options", [{"hide": 0}, {"hide": 1}, {"hide": "many"}, {"hide": 0.2, "predict": 2}])
def test_a_share_that_cannot_be_hidden_is_refused(refusal, options):
    assert "--hide" in refusal(hourly(50), steps=4, **options)


@pytest.mark.parametrize("more", [{}, {"format": "parquet"}, {"format": "parquet-lists"}, {"part_size": "1kB"}])
def test_each_row_has_its_label_and_lies_in_its_split(cut, cli, more):
    frame = hourly(100).assign(a=np.arange(100.0), fault=np.arange(100) % 7 // 5)
    options = PLAIN | {"steps": 5, "split": "60,0,40", "label_column": "fault"} | more
    ds = cut(frame, **options, label_rule="each")
    for split, starts in (("train", range(56)), ("test", range(60, 96))):
        assert ds.arrays(split)["y"].tolist() == [frame["fault"][n : n + 5].tolist() for n in starts]
    assert ds.verify(deep=True)["ok"]
    assert_same(cut(frame, **options, label_rule="max").recut(label_rule="each").arrays(), ds.arrays())
    assert ds.apply(frame, last=True).arrays("test")["y"].tolist() == [frame["fault"][95:].tolist()]
    assert "y" not in ds.apply(frame.drop(columns="fault")).arrays("test")
    assert "y[4].fault" in cli("cat", ds.path, "--to", "csv").out.splitlines()[0]


@pytest.mark.parametrize("words", [("0", "1"), ("0.0", "1.0"), ("Normal", "Attack")])
@pytest.mark.parametrize("own_file", [False, True])
def test_a_file_of_normal_running_needs_no_labels(saved, caplog, words, own_file):
    frame, faults = hourly(100), np.arange(40) % 7 // 5
    labels = pd.DataFrame({"fault": np.array(words)[faults]}, index=range(60, 100))
    files = [saved(frame[:60], "train.csv"), saved(frame[60:] if own_file else frame[60:].join(labels), "test.csv")]
    source = (
        {"label_file": saved(frame[60:][["time"]].join(labels), "labels.csv")}
        if own_file
        else {"label_column": "fault"}
    )
    parts = {"from_path": "{part}.csv", "test_where": "part=test"}
    ds = seqcut.split(files, steps=10, label_rule="each", eval_stride=10, out="out", **parts, **source)
    names = np.array(ds.manifest["classes"] or ["0", "1"])
    assert set(names[ds.arrays()["y"]].ravel()) == {words[0]}
    assert names[ds.arrays("test")["y"]].ravel().tolist() == labels["fault"].tolist()
    assert "are all taken as normal" in caplog.text


def test_the_preset_without_a_horizon_gives_the_windows_of_the_imputation_loader(cut):
    ds = cut(shared("data/ETTh1.csv"), steps=96, predict=0, preset="tslib-etth", shards=False)
    assert [len(ds.windows(split)) for split in ("train", "val", "test")] == [8545, 2881, 2881]
    assert ds.windows("test")[0]["start"] == 8640 + 2880 - 96 and ds.verify(deep=True)["ok"]
    assert len(ds.recut(steps=48, hide=0.5).windows("test")) == 2881
