"""From one dataset to the next: numbers, codes and scales keep their meaning, in training and in serving."""

import json
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store.manifest import checksum
from tests.helpers import ROOT, SAMPLES, assert_same, hourly, panel
from tests.windows.test_experiments import drawn_case

SHOPS = {"id": "id", "steps": 4, "predict": 2, "static": "region", "scale_by": "series", "split": "rest,10,10"}


def shops(rows, **regions):
    frames = [hourly(rows, seed=ord(name)).assign(id=name, region=region) for name, region in regions.items()]
    return pd.concat(frame.assign(a=frame["a"] * ord(frame["id"][0])) for frame in frames)


def scaler_of(dataset):
    return json.loads(Path(dataset.path, "scaler.json").read_text())


@pytest.mark.parametrize("source", ["", "/manifest.json", "recipe.json"])
def test_like_keeps_numbers_codes_and_scales_and_appends_newcomers(cut, source):
    old = cut(shops(60, m="north", p="south", q="south"), **SHOPS)
    old.export("recipe.json")
    new = cut(
        shops(80, a="east", m="north", q="south").assign(later=1.5),
        like=source if source == "recipe.json" else old.path + source,
    )
    assert new.manifest["ids"] == ["m", "p", "q", "a"] and new.manifest["columns"]["features"] == ["a", "b"]
    assert new.manifest["vocabularies"] == {"region": ["north", "south", "east"]}
    test, before, after = new.arrays("test"), scaler_of(old), scaler_of(new)
    assert dict(zip(test["series"], test["static"][:, 0], strict=True)) == {0: 1, 2: 2, 3: 3}
    own = shops(80, a="east")["a"][:60]
    assert after["series"].pop("a")["a"] == {"center": own.min(), "scale": own.max() - own.min()} and after == before
    assert new.verify(deep=True)["ok"] and new.check(["drift"]) == {"findings": []} and new.score(by="series")


def test_refit_fits_anew_and_flags_outrank_the_parent(cut):
    old, frame = cut(shops(60, m="north", q="south"), **SHOPS), shops(90, a="east", q="south")
    new = cut(frame, like=old.path, refit=True, steps=8)
    assert new.manifest["ids"] == ["m", "q", "a"] and new.manifest["options"]["stride"] == 8
    assert scaler_of(new)["series"]["q"] == scaler_of(cut(frame, **SHOPS))["series"]["q"]


def test_a_new_member_of_an_old_group_is_appended(cut):
    def scenes(*members):
        return pd.concat(hourly(30).assign(scene=name[0], who=name[1], a=n) for n, name in enumerate(members))

    options = {
        "group": "scene",
        "id": "who",
        "steps": 3,
        "split": "1",
        "scaler": "none",
        "shuffle": "none",
        "offset": 0,
    }
    new = cut(scenes("s1", "s2", "t1"), like=cut(scenes("s1", "t1"), **options).path)
    batch = new.windows()[0]
    assert new.manifest["ids"] == ["s/1", "t/1", "s/2"]
    assert (batch["series"].tolist(), batch["x"][0, :, 0].tolist()) == ([0, 2], [0, 1]) and new.verify(deep=True)["ok"]


def test_rows_that_were_trained_on_may_not_be_held_out_unless_the_model_is_new(cut, refusal):
    old = cut(frame := shops(60, m="north", q="south"), **SHOPS)
    cut(shops(70, m="north", q="south"), like=old.path)
    said = refusal(frame, like=old.path, split="rest,13,10")
    assert "6 rows that the dataset of --like trained" in said
    cut(frame, like=old.path, split=re.search(r"--split (\S+);", said)[1])
    cut(frame, like=old.path, split="rest,13,10", refit=True)
    kept = ROOT / "tests/format2/gappy"
    assert "7 rows that the dataset" in refusal(ROOT / "tests/format2/gappy.csv", like=kept, split="40,14,14")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda frame: frame.drop(columns="b"), '"b"'),
        (lambda frame: frame.assign(b="many"), '"b"'),
        (lambda frame: frame.assign(region=3), '"region"'),
        (lambda frame: frame.iloc[::2], "step of 2 hours"),
    ],
)
def test_like_refuses_other_columns_or_another_step(cut, refusal, change, named):
    old = cut(frame := shops(90, m="north"), **SHOPS, gaps="fill")
    assert named in refusal(change(frame), like=old.path, out="new") and not Path("new").exists()


def test_the_flag_that_reused_a_scaler_leads_to_like(cli):
    assert "--like" in cli("split", "in.csv", "--scaler-from", "old", status=2).err


def test_apply_numbers_series_as_the_dataset_does(cut, cli):
    dataset = cut(shops(60, m="north", p="south", q="south"), **SHOPS)
    frame = shops(9, a="south", p="south")
    new = dataset.apply(frame, out="new")
    batch = new.arrays("test")
    assert new.manifest["ids"] == ["m", "p", "q", "a"] and sorted(set(batch["series"])) == [1, 3]
    np.testing.assert_allclose(dataset.inverse(batch["x"], batch=batch)[-1], frame[["a", "b"]][3:7], rtol=1e-4)
    assert new.verify(deep=True)["ok"] and set(new.to_frame(batch["y"])["series"]) == {"a", "p"}
    assert "2 series" in cli("inspect", "new").out and "findings" in new.check()


def test_apply_may_fill_the_holes_of_live_data(cut):
    frame = hourly(60).assign(price=range(60))
    dataset = cut(frame, steps=4, predict=2, known="price", scaler="none", marks="none")
    live = frame.assign(a=frame["a"][:58], b=frame["b"][:58])
    with pytest.raises(seqcut.SeqcutError, match="--gaps fill"):
        dataset.apply(live.drop(56), last=True)
    assert dataset.apply(live.drop(56), last=True, gaps="fill").arrays("test")["x_mask"][0, :, 0].tolist() == [
        1,
        1,
        0,
        1,
    ]
    with pytest.raises(seqcut.SeqcutError, match="--missing ffill"):
        dataset.apply(live[:59], last=True)
    assert dataset.apply(live[:59], last=True, missing="ffill").arrays("test")["y_mark"].ravel().tolist() == [58, 58]


def test_a_moment_that_training_never_had_brings_a_warning(cut, caplog):
    dataset = cut(frame := hourly(400), steps=4, origin="10:00")
    dataset.apply(frame, at="2021-03-05 10:00")
    assert "--origin" not in caplog.text
    dataset.apply(frame, last=True)
    assert "only windows at --origin 10:00" in caplog.text


@pytest.mark.parametrize("seed", range(30))
def test_the_window_at_a_moment_is_the_datasets_own_whatever_came_later(cut, seed):
    (frame, drawn), draw = drawn_case(seed), random.Random(seed)
    kept = "id features steps scaler predict label_len label_column label_rule target min_steps log1p scale_by missing"
    options = {name: drawn[name] for name in kept.split() if name in drawn} | {"mode": "sliding", "split": "1"}
    options |= draw.choice([{}, {"gaps": "fill"}, {"zero_fill": "b"}, {"known": "w"}, {"tz": "Asia/Tokyo"}])
    if "gaps" in options and options["predict"]:
        frame = frame.drop(frame.index[3::7])
    options.setdefault("missing", "ffill" if "gaps" in options else "drop")  # It accepts the loss of windows.
    dataset = cut(frame, **options)
    dataset.export("recipe.json")
    recipe, windows = seqcut.open("recipe.json"), dataset.windows()
    assert recipe.verify()["problems"] == []
    for window in (windows[draw.randrange(len(windows))] for _ in range(3)):
        first = frame[frame["id"] == dataset.manifest["ids"][window["series"]]]["time"].min()
        times = np.load(Path(dataset.path, "rows/time.npy"))[
            np.load(Path(dataset.path, "rows/series.npy"))[window["series"], 0] :
        ]
        moment = first + pd.Timedelta(
            microseconds=int(times[window["start"] + options["steps"] - 1] - times[0]), hours=1
        )
        whole = frame
        # A hole in another series would be refused.
        frame = frame[frame["id"] == dataset.manifest["ids"][window["series"]]]
        later = frame["time"] >= moment
        changed = frame.assign(a=frame["a"].mask(later, 7.0), b=frame["b"].mask(later, np.nan))
        served = [
            recipe.apply(f, at=moment).arrays("test") for f in (frame, changed if "known" in options else frame[~later])
        ]
        frame = whole
        own = [
            {name: array[batch["series"] == window["series"]][0] for name, array in batch.items()} for batch in served
        ]
        assert_same(own[0], own[1])
        for name, array in window.items():
            rows = slice(options["label_len"]) if options["predict"] and name in ("y", "y_mask") else ...
            assert own[0][name][rows].tobytes() == array[rows].tobytes(), name


@pytest.mark.parametrize(
    ("name", "config"),
    [("retail/sales.csv", "retail"), ("scenes.csv", "scenes"), ("plots.csv", "plots"), ("motion", "motion")],
)
def test_an_exported_recipe_serves_as_its_dataset_does_and_holds_no_row(cli, name, config):
    Path("sample_data").symlink_to(SAMPLES)
    dataset = seqcut.split(SAMPLES / name, config=ROOT / f"configs/{config}.toml", out="d")
    assert cli("export", "d", "-o", "recipe.json").out == "recipe.json\n" and "ok" in cli("verify", "recipe.json").out
    expected = dataset.apply(SAMPLES / name).arrays("test")
    shutil.rmtree("d")
    assert_same(seqcut.open("recipe.json").apply(SAMPLES / name).arrays("test"), expected)
    assert "holds no rows" in cli("cat", "recipe.json", status=1).err


def resealed(content):
    content["scaler"]["columns"]["a"]["center"] += 1
    return json.dumps(content | {"checksum": checksum(content)})


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda content: json.dumps(content)[:-9], "damaged"),
        (lambda content: json.dumps(content | {"ids": ["x"]}), "checksum"),
        (lambda content: json.dumps(content | {"format_version": 99}), "newer release"),
        (lambda content: "time,a\n", "neither a dataset nor a recipe"),
        (resealed, "gives another x"),
    ],
)
def test_a_recipe_that_is_not_as_it_was_exported_is_refused(cli, cut, edit, said):
    cut(panel({"p": 60}), id="id", steps=4).export(path := Path("recipe.json"))
    path.write_text(edit(json.loads(path.read_text())))
    assert said in cli("verify", path, status=1).err


def test_rows_without_a_time_are_dealt_as_in_the_earlier_dataset(cut):
    frame = hourly(60).drop(columns="time").assign(kind=["u"] * 30 + ["v"] * 30)
    old = cut(frame, mode="rows", label_column="kind")
    assert_same(cut(frame, like=old.path).arrays("test"), old.arrays("test"))
