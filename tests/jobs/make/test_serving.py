"""``apply`` on data that is not quite like the training data."""

import re

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import assert_same, hourly, panel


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


def test_a_series_that_ended_early_is_named_and_blocks_no_other(cut, cli, saved):
    frame = panel({"gone": 40, "here": 90})
    plain, known = cut(frame, steps=3, id="id"), cut(frame, steps=3, id="id", known="b")
    assert re.search(
        r'warning: .* end earlier.*"gone"', cli("apply", plain.path, saved(frame), "--last", "-o", "a").err
    )
    frame.loc[frame.index[-1], "a"] = np.nan
    assert re.search(
        r'warning: left out 1 series.*"gone"', cli("apply", known.path, saved(frame), "--last", "-o", "b").err
    )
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
