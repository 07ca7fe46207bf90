"""A recut equals a fresh split, never changes its parent, and is refused where it could not be exact."""

import copy
import json
import random
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store.manifest import checksum
from tests.helpers import FARM, ROOT, SAMPLES, assert_same, contents, hourly, panel
from tests.windows.test_experiments import drawn_case


def assert_equal_datasets(found, expected):
    for split in expected.manifest["splits"]:
        for epoch in (0, 1):
            assert_same(found.arrays(split, epoch), expected.arrays(split, epoch))
    counted = [copy.deepcopy(dataset.manifest["splits"]) for dataset in (found, expected)]
    for epoch in (epoch for splits in counted for split in splits.values() for epoch in split["epochs"]):
        del epoch["shards"]
    assert counted[0] == counted[1]
    for key in ("cleaning", "columns", "arrays", "format_version"):
        assert found.manifest[key] == expected.manifest[key], key
    assert found.verify(deep=True)["problems"] == []


def other_windows(options, draw):
    steps = draw.randrange(2, 12)
    changes = {"steps": steps, "eval_from": draw.choice(["start", "end"]), "batch_size": 3, "seed": 5}
    if options["predict"]:
        changes |= {"predict": draw.randrange(1, 5), "label_len": draw.randrange(steps + 1)}
    else:
        changes["label_rule"] = draw.choice(["last", "majority", "max"])
    if "min_steps" in options or draw.random() < 0.3:
        changes["min_steps"] = draw.randrange(1, steps + 1)
    return changes | draw.choice([{}, {}, {"scale_by": "window"}])


@pytest.mark.parametrize("seed", range(24))
def test_a_recut_equals_a_fresh_split(cli, saved, small_memory, seed):
    (frame, options), draw = drawn_case(seed), random.Random(-seed)
    options |= draw.choice([{}, {"part_size": "2kB"}]) | draw.choice([{}, {"gaps": "fill"}, {"missing": "mean"}])
    if "origin" not in options:
        options["eval_stride"] = draw.randrange(1, 4)
    if options.get("gaps") == "fill":
        options["max_fill"] = options["steps"]
    if "fold_step" in options:
        options["folds"] = 2
    changes, path = other_windows(options, draw), saved(frame)
    if seed % 4 == 0:
        small_memory(blocks=True)

    def made(out, **flags):
        if count := flags.pop("folds", None):
            return seqcut.folds(path, count, out=out, **flags)
        return [seqcut.split(path, out=out, **flags)]

    try:
        parents = made("parent", **options)
    except seqcut.SeqcutError:
        options |= {"origin": None, "weight": None, "train_where": None, "eval_stride": 2}
        parents = made("parent", **options)
    before = contents("parent")
    try:
        fresh = made("fresh", **options | changes)
    except seqcut.SeqcutError:
        with pytest.raises(seqcut.SeqcutError, match=r"no window|too few|add up to 0"):
            [parent.recut(**changes) for parent in parents]
        return
    path.unlink()
    cli("recut", "parent", "-o", "child", *(f"--{name.replace('_', '-')}={value}" for name, value in changes.items()))
    for parent, expected in zip(parents, fresh, strict=True):
        assert_equal_datasets(parent.recut(**changes), expected)
    assert contents("parent") == before
    written, expected = (
        {p: data for p, data in contents(n).items() if "manifest" not in p} for n in ("child", "fresh")
    )
    assert written == expected


OTHER_RECIPES = {
    "scaler": ["robust", "standard", "maxabs", "none"],
    "scale_by": ["series", "window"],
    "log1p": ["a", "a,b"],
    "marks": ["int", "cyclic", "none"],
    "holidays": ["US"],
    "dtype": ["float32", "float64"],
    "split": ["0.5,0.2,0.3", "0.6,0,0.4", "rest,30,30"],
    "anchor": ["last"],
    "lead": [1],
}


@pytest.mark.parametrize("seed", range(24))
def test_a_recut_with_another_recipe_equals_a_fresh_split(cut, saved, small_memory, seed):
    draw = random.Random(seed)
    frame = panel({"p": 200, "q": 200, "r": 200}, seed)
    frame[["a", "b"]] = frame[["a", "b"]].abs()
    frame.loc[draw.sample(list(frame.index), 3), "a"] = np.nan
    path = saved(frame.drop(draw.sample(list(frame.index), 3)))
    options = {"id": "id", "steps": 5, "predict": 2}
    options |= draw.choice([{}, {"panel": True}, {"known": "b"}, {"delay": "a=1"}, {"part_size": "2kB"}])
    options |= draw.choice([{}, {"gaps": "fill"}, {"missing": "mean"}, {"missing": "keep"}])
    first, second = (
        {name: draw.choice(OTHER_RECIPES[name]) for name in draw.sample(list(OTHER_RECIPES), count)} for count in (1, 3)
    )
    if seed % 4 == 0:
        small_memory(blocks=True)
    parent, fresh = cut(path, **options | first), cut(path, **options | first | second)
    path.unlink()
    assert_equal_datasets(parent.recut(**second), fresh)
    written = parent.recut(**second, out="child")
    assert_equal_datasets(written, fresh)
    assert Path("child/scaler.json").read_bytes() == Path(fresh.path, "scaler.json").read_bytes()


def test_the_farm_takes_another_scaler_and_other_borders_without_its_csv(cli, saved):
    path, changes = saved(FARM.read_bytes(), "farm.csv"), ["--scaler=robust", "--split=0.5,0.2,0.3"]
    cli("split", path, "--steps=24", "--predict=24")
    cli("split", path, "--steps=24", "--predict=24", *changes, "-o", "fresh")
    path.unlink()
    cli("recut", "farm.seqcut", *changes, "-o", "recut")
    found, expected = ({p: data for p, data in contents(n).items() if "manifest" not in p} for n in ("recut", "fresh"))
    assert found == expected


def test_groups_are_recut_and_a_recut_is_recut_again(cut):
    options = {"config": ROOT / "configs/scenes.toml", "eval_stride": 2, "max_fill": 1}
    parent = cut(SAMPLES / "scenes.csv", **options)
    assert_equal_datasets(parent.recut(steps=9).recut(steps=3), cut(SAMPLES / "scenes.csv", **options, steps=3))


def test_a_default_follows_the_new_window_and_what_was_asked_for_stays(cut):
    frame = hourly(400)
    for asked, stride in (({}, 12), ({"stride": 6}, 6)):
        options = cut(frame, steps=6, predict=5, **asked).recut(steps=12, predict=12).manifest["options"]
        assert (options["stride"], options["eval_stride"], options["max_fill"]) == (stride, 11, 12)
    assert cut(frame, steps=6, preset="tslib").recut(steps=12).manifest["options"]["label_len"] == 6
    assert cut(frame, steps=6, mode="sequential").recut(steps=12).manifest["options"]["eval_stride"] == 12


def test_a_shorter_horizon_brings_its_own_evaluation_stride(cut):
    assert len(cut(hourly(2000), steps=24, predict=24).recut(predict=1).arrays("test")["x"]) == 400


@pytest.mark.parametrize("dropped", [[], ["time"]])
def test_a_sweep_over_the_window_keeps_its_forecasts(cut, dropped):
    frame = hourly(600).drop(columns=dropped)
    for window in ({"steps": 5}, {"steps": 23}, {"steps": 46}, {"steps": 46, "stride": 4}):
        starts = cut(frame, predict=24, **window).arrays("test")["start"]
        assert list(starts + window["steps"]) == [484, 507, 530, 553, 576]


def test_windows_without_a_forecast_gain_one_and_lose_it_again(cut):
    frame, options = hourly(200).assign(kind=["u", "v"] * 100), {"steps": 4, "categorical": "kind", "eval_stride": 2}
    bare, ahead = cut(frame, **options, predict=0), cut(frame, **options, predict=2)
    assert_equal_datasets(bare.recut(predict=2), ahead)
    assert_equal_datasets(ahead.recut(predict=0), bare)


def test_an_inherited_option_that_cannot_be_turned_off_yields_with_a_notice(cut, caplog):
    found = cut(hourly(400), steps=6, jitter=True).recut(mode="sliding")
    assert not found.manifest["options"]["jitter"] and "--jitter is left out" in caplog.text


def test_tiled_from_the_end_a_longer_window_only_loses_early_forecasts(cut, caplog):
    frame = hourly(600).drop([430, 500])

    def moments(dataset):
        return set(dataset.arrays("test")["start"] + dataset.manifest["options"]["steps"])

    parent = cut(frame, steps=5, predict=4, eval_stride=4, eval_from="start")
    assert not moments(parent.recut(steps=7)) <= moments(parent) and "scores do not compare" in caplog.text
    parent = cut(frame, steps=5, predict=4, eval_stride=4)
    assert moments(parent.recut(steps=15)) < moments(parent)
    assert max(moments(parent)) + 4 == len(frame)


def test_the_same_forecasts_bring_no_notice(cli):
    cli("split", FARM, "--steps=24", "--predict=24")
    assert "--eval-from" not in cli("recut", "farm.seqcut", "--steps=48", "-o", "longer").err
    assert "up to date" in cli("recut", "farm.seqcut", "--steps=48", "-o", "longer").err


def test_in_memory_it_writes_nothing_and_notices_a_parent_that_was_replaced(cut, tmp_path):
    parent = cut(hourly(300), steps=4)
    before, child = contents(tmp_path), parent.recut(steps=8)
    assert contents(tmp_path) == before
    cut(hourly(300, seed=1), steps=4, out=parent.path, force=True)
    with pytest.raises(seqcut.SeqcutError, match="checksum"):
        child.arrays()


@pytest.mark.parametrize("flags", ["--weight a", "--gaps fill", "--resample 2h", "--target a"])
def test_a_table_option_is_refused(cli, cut, flags):
    parent = cut(hourly(99).assign(id="u"), steps=4, id="id")
    assert "split --like" in cli("recut", parent.path, "-o", "new", *flags.split(), status=2).err
    assert not Path("new").exists()


def test_the_parent_is_no_place_for_the_result_and_its_damage_is_not_copied(cli, cut):
    parent = cut(hourly(99), steps=4, shards=False)
    for out in (parent.path, f"{parent.path}/inside"):
        cli("recut", parent.path, "-o", out, "--steps=5", "--force", status=2)
    marks = Path(parent.path, "rows/marks.npy")
    marks.write_bytes(marks.read_bytes()[:-1] + b"!")
    assert "damaged" in cli("recut", parent.path, "-o", "new", "--steps=5", status=1).err


def test_what_cannot_be_exact_is_refused(cut):
    precise = pd.DataFrame({"a": np.random.RandomState(0).normal(size=99)})
    with pytest.raises(seqcut.SeqcutError, match="--last"):
        cut(precise, steps=4).apply(precise, last=True).recut(steps=3)


@pytest.mark.parametrize("kind", ["format2/gappy", "format3/labelled"])
def test_a_dataset_of_release_0_2_is_not_recut_but_made_again_like_itself(cut, kind):
    old = seqcut.open(ROOT / "tests" / kind)
    with pytest.raises(seqcut.SeqcutError, match="split --like"):
        old.recut(steps=5)
    assert cut(ROOT / "tests/format2/gappy.csv", like=old.path, steps=5).verify(deep=True)["ok"]


def forecast_rows(dataset):
    starts = dataset.arrays("test")["start"] + dataset.manifest["options"]["steps"]
    return int(starts.min()), int(starts.max()) + 1


def as_release_0_4_saved_it(dataset, *unsaved):
    """Return the dataset without some keys of its manifest, each given as (part, key)."""
    manifest = dataset.manifest
    for part, key in unsaved:
        del manifest[part][key]
    Path(dataset.path, "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))
    return seqcut.open(dataset.path)


@pytest.mark.parametrize("before", ["100,10,20", "rest,10,20"])
@pytest.mark.parametrize(("step", "ends"), [(None, [220, 260, 300]), (20, [260, 280, 300]), (7, [286, 293, 300])])
def test_folds_are_spaced_by_the_new_split_unless_their_step_was_given(cli, before, step, ends):
    parents = seqcut.folds(hourly(300), 3, steps=4, split=before, fold_step=step, out="parents")
    cli("recut", "parents", "--split=100,10,40", "-o", "new")
    for number, (parent, end) in enumerate(zip(parents, ends, strict=True)):
        for fold in (seqcut.open(f"new/fold-{number}"), parent.recut(steps=5).recut(split="100,10,40")):
            assert forecast_rows(fold) == (end - 40, end) and fold.manifest["splits"]["train"]["rows"] == 100


def test_folds_by_time_become_folds_of_series(cli):
    seqcut.folds(panel(dict.fromkeys("pqrstu", 40)), 3, id="id", steps=4, split="rest,0,5", out="parents")
    cli("recut", "parents", "--split-by=series", "--split=1", "-o", "new")
    tested = [set(seqcut.open(f"new/fold-{number}").arrays("test")["series"]) for number in range(3)]
    assert sorted(series for fold in tested for series in fold) == list(range(6))


def test_a_fold_that_did_not_save_its_step_keeps_its_borders(cut):
    fold = seqcut.folds(hourly(300), 3, steps=4, split="100,10,20", out="parents")[0]
    fold = as_release_0_4_saved_it(fold, ("asked", "folds"))
    assert forecast_rows(fold.recut(steps=5, scaler="robust")) == (240, 260)
    with pytest.raises(seqcut.SeqcutError, match="did not save --fold-step"):
        fold.recut(split="100,10,40")


def test_another_seed_deals_the_series_again(cut):
    frame, options = panel(dict.fromkeys("pqrstuvwxy", 20)), {"id": "id", "steps": 4, "split_by": "series"}
    parent = cut(frame, **options)
    assert set(parent.recut(seed=1).arrays("test")["series"]) != set(parent.arrays("test")["series"])
    assert_equal_datasets(parent.recut(seed=1), cut(frame, **options, seed=1))


@pytest.mark.parametrize(
    ("before", "changes"),
    [({}, {"seed": 1}), ({}, {"split": "1"}), ({}, {"split_by": "time"}), ({"split": "1"}, {"split": "0.5,0.2,0.3"})],
)
def test_rows_without_a_time_are_dealt_again(cut, before, changes):
    frame = hourly(60).drop(columns="time").assign(kind=["v", "u", "u"] * 20)
    options = {"mode": "rows", "label_column": "kind"} | before
    found, expected = cut(frame, **options).recut(**changes, out="new"), cut(frame, **options | changes)
    assert_equal_datasets(found, expected)
    assert found.rows().equals(expected.rows())


def two_seasons():
    """Return a table, and a longer one with larger values, a new series and a new class that both sort first."""
    early = panel({"p": 60, "q": 60}).assign(kind=["m", "z"] * 60)
    late = panel({"a": 90, "p": 90, "q": 90}, 1).assign(kind=["m", "z", "a"] * 90)
    return early, late.assign(a=late["a"] * 2), {"id": "id", "steps": 4, "label_column": "kind", "split_by": "time"}


@pytest.mark.parametrize(
    "links",
    [
        [{"marks": "cyclic"}],
        [{"steps": 5}, {"dtype": "float64"}, {"split": "0.6,0.2,0.2"}],
        [{"steps": 5}, {"scaler": "robust"}],
        [{"scaler": "robust"}, {"steps": 5}, {"scaler": "minmax"}],
    ],
)
@pytest.mark.parametrize("scale_by", ["all", "series"])
def test_what_like_kept_stays_through_a_chain_of_recuts(cut, links, scale_by):
    early, late, options = two_seasons()
    first = cut(early, **options, scale_by=scale_by)
    found, changes = cut(late, like=first.path), {}
    for link in links:
        found, changes = found.recut(**link), changes | link
    assert found.manifest["classes"] == ["m", "z", "a"] and found.manifest["ids"] == ["p", "q", "a"]
    assert_equal_datasets(found, cut(late, like=first.path, **changes))


def test_a_series_that_was_fitted_on_less_than_the_new_window_is_fitted_anew(cut):
    first, late = cut(panel({"p": 20}), id="id", steps=2, scale_by="series"), panel({"p": 200}, 1)
    assert_equal_datasets(cut(late, like=first.path).recut(steps=16), cut(late, like=first.path, steps=16))


def test_a_recut_may_not_hold_out_what_the_dataset_of_like_trained_on(cut):
    made = cut(hourly(120), like=cut(hourly(100), steps=4).path)
    with pytest.raises(seqcut.SeqcutError, match="10 rows that the dataset of --like trained"):
        made.recut(split="0.5,0.2,0.3")


def test_a_dataset_that_did_not_save_what_like_kept_keeps_its_own_recipe_and_borders(cut):
    early, late, options = two_seasons()
    first = cut(early, **options)
    old = as_release_0_4_saved_it(cut(late, like=first.path), ("parent", "like")).recut(steps=5)
    assert_equal_datasets(old.recut(marks="int"), cut(late, like=first.path, steps=5, marks="int"))
    with pytest.raises(seqcut.SeqcutError, match="did not save what --like kept"):
        old.recut(split="0.6,0.2,0.2")


@pytest.mark.parametrize(("before", "after"), [(3, 8), (8, 3)])
def test_the_longest_filled_hole_follows_the_new_window(cut, before, after):
    frame = hourly(300).drop(index=[20, 21, *range(100, 120)])
    frame.loc[50:54, "a"] = np.nan
    found = cut(frame, steps=before, gaps="fill").recut(steps=after)
    assert found.manifest["cleaning"]["filled_cells"] == (9 if after == 8 else 4)
    assert_equal_datasets(found, cut(frame, steps=after, gaps="fill"))


@pytest.mark.parametrize(("before", "after"), [(4, 5), (5, 4)])
def test_a_window_that_would_fill_other_gaps_is_refused_unless_the_limit_stays(cut, before, after):
    frame = hourly(300).drop(index=range(50, 55))
    parent = cut(frame, steps=before, gaps="fill")
    with pytest.raises(seqcut.SeqcutError, match=f"add --max-fill {before} "):
        parent.recut(steps=after)
    kept = {"steps": after, "max_fill": before}
    assert_equal_datasets(parent.recut(**kept), cut(frame, gaps="fill", **kept))


def test_new_data_is_recut_as_apply_filled_it(cut):
    frame, live = hourly(200), hourly(60, seed=1).drop(index=[30])
    found = cut(frame, steps=4).apply(live, gaps="fill").recut(steps=6)
    assert_same(found.arrays("test"), cut(frame, steps=6).apply(live, gaps="fill").arrays("test"))


@pytest.mark.parametrize(("before", "after"), [("flat", "up"), ("up", "flat")])
def test_a_recut_that_would_change_which_columns_are_idle_is_refused(cut, before, after):
    frame = hourly(100).assign(flat=2.5, up=lambda rows: rows["a"].abs())
    with pytest.raises(seqcut.SeqcutError, match=r'another --log1p: .*"flat"'):
        cut(frame, steps=4, log1p=before).recut(log1p=after)


def test_a_recut_does_not_move_rows_without_labels_into_test(saved):
    frame = hourly(200).assign(fault=np.arange(200) % 7 // 5)
    files = [saved(frame[:100].drop(columns="fault"), "normal.csv"), saved(frame[100:], "faults.csv")]
    parent = seqcut.split(files, steps=5, label_column="fault", label_rule="each", out="d").recut(scaler="robust")
    with pytest.raises(seqcut.SeqcutError, match="a file had no labels"):
        parent.recut(split="0.2,0.1,0.7")


def test_a_preset_accepts_no_loss_in_a_recut_or_under_like(cut):
    frame = hourly(600)
    frame.loc[::30, "a"] = np.nan
    dataset = cut(frame, steps=3, preset="tslib")
    for route in (partial(cut, frame, preset="tslib"), partial(cut, frame, like=dataset.path), dataset.recut):
        with pytest.raises(seqcut.SeqcutError, match="windows are lost"):
            route(steps=20, predict=3)


@pytest.mark.parametrize("option", [{"format": "parquet"}, {"compress": True}])
def test_a_dataset_in_memory_takes_no_options_for_shards(option):
    dataset = seqcut.split(hourly(300), steps=4, out="d")
    for call in (dataset.recut, partial(dataset.apply, hourly(300))):
        with pytest.raises(seqcut.SeqcutError, match="in memory has none"):
            call(**option)
