"""Faults that showed only where features combine."""

import shutil

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import assert_same, hourly, panel


def test_the_scaler_does_not_see_the_rows_of_the_lead(cut):
    frame, options = hourly(80), {"steps": 4, "predict": 2, "split": "64,0,16"}
    spiked = frame.assign(a=frame["a"].mask(frame.index.isin([61, 63]), 1000))
    one, other = cut(frame, lead=3, **options), cut(spiked, lead=3, **options)
    assert one.arrays("test")["start"][0] == 57
    np.testing.assert_array_equal(one.arrays("test")["x"][0], other.arrays("test")["x"][0])
    assert_same(cut(spiked, **options).recut(lead=3).arrays("test"), other.arrays("test"))


def test_the_normal_label_is_the_commonest_of_all_rows(cut, saved):
    labelled = hourly(3000, start="2022").assign(state=np.where(np.arange(3000) < 400, "attack", "normal"))
    files = [saved(hourly(100), "train.csv"), saved(labelled, "test.csv")]
    dataset = cut(
        files, from_path="{part}.csv", test_where="part=test", label_column="state", label_rule="each", steps=5
    )
    assert {dataset.manifest["classes"][label] for label in dataset.arrays()["y"].ravel()} == {"normal"}


def test_a_fold_that_is_gone_is_not_passed_over(saved):
    seqcut.folds(saved(hourly(200)), 3, steps=4, split="rest,20,20", out="folds")
    shutil.rmtree("folds/fold-1")
    with pytest.raises(seqcut.SeqcutError, match="fold-1"):
        seqcut.score("folds")


def test_a_row_that_is_yet_to_be_issued_gives_the_same_window_live(cut):
    frame = hourly(80, "a")
    frame["issued"] = frame["time"] + pd.to_timedelta(np.where(frame.index == 69, 210, 30), "min")
    dataset, moment = cut(frame, as_of="issued", missing="ffill", steps=4, scaler="none"), frame["time"][70]
    live = dataset.apply(frame[frame["issued"] < moment], at=moment).arrays("test")["x"]
    np.testing.assert_allclose(live.ravel(), frame["a"][[66, 67, 68, 68]], rtol=1e-6)


def test_a_moment_keeps_the_static_values_of_later_rows_and_fills_as_the_dataset_does(cut):
    frame = panel({"p": 80, "q": 80}).assign(size=np.nan)
    frame.loc[[79, 80], "size"], frame.loc[70, "b"] = [5, 7], np.nan
    dataset = cut(frame, id="id", static="size", known="b", missing="ffill", steps=4, scaler="none")
    applied = dataset.apply(frame, at=frame["time"][70]).arrays("test")
    assert applied["static"].ravel().tolist() == [5, 7] and applied["y_mark"][0, 0, -1] == np.float32(frame["b"][69])


def test_new_cases_are_scaled_alike(cut, saved):
    head = "@problemName p\n@classLabel true a\n@data\n"
    dataset = cut(head + "1,2,3:a\n50,70,90:a\n", steps=3, scale_by="series", split="1")
    one, other = dataset.apply(saved(head + "5,6,7:a\n" * 2)).arrays("test")["x"]
    np.testing.assert_array_equal(one, other)


def test_a_small_share_of_a_mix_is_drawn_over_the_epochs(cut):
    dataset = cut(hourly(80), steps=3, mode="sliding")
    mixed, length = seqcut.mix([dataset, dataset], [300, 1]), len(dataset.windows())
    drawn = sum(batch["dataset"].sum() for epoch in range(60) for batch in mixed.batches(epoch=epoch))
    assert drawn == round(60 * 2 * length / 301)


def test_a_mix_whose_classes_differ_is_refused(cut):
    both = [cut(hourly(80).assign(kind=words * 40), steps=3, label_column="kind") for words in (["a", "b"], ["b", "c"])]
    with pytest.raises(seqcut.SeqcutError, match="the classes are"):
        seqcut.mix(both)


def test_ids_that_differ_by_an_apostrophe_survive_inverse(cut, cli, saved):
    dataset = cut(panel({"=a": 40, "'=a": 40}), id="id", steps=4)
    np.save("p.npy", dataset.arrays("test")["y"])
    assert dataset.score(saved(cli("inverse", dataset.path, "p.npy").out, "p.csv"))["p"]["mae"] < 1e-4


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("level", [0.1, 0.6, 0.9])
def test_equal_scores_of_a_row_tie_with_the_threshold(cut, kind, level):
    frame = hourly(400).assign(bad=np.arange(400) % 7 // 6)
    dataset = cut(frame, steps=10, label_column="bad", label_rule="each", eval_stride=1)
    y = dataset.arrays("test")["y"]
    assert dataset.score((level * y).astype(kind), threshold=level)["predictions"]["recall"] == 1
    assert dataset.score(np.full(y.shape, level, kind))["predictions"]["auc_roc"] == 0.5


def test_a_joined_time_of_issue_may_have_the_name_of_the_time(cut, saved):
    frame = hourly(60, "a")
    issued = pd.DataFrame({"time": frame["time"].repeat(3), "hours": [1, 2, 3] * 60, "wind": np.arange(180) * 1.5})
    options = {"join": saved(issued), "as_of": "time", "ahead": "hours", "known": "wind", "steps": 4}
    assert_same(cut(frame, **options).arrays(), cut(frame, time="time", **options).arrays())
