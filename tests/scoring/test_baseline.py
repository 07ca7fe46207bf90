import json
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tests.helpers import FARM, SEQCUT, hourly

SCALED = ["score", "--scaled", "--metrics", "mse,mae"]


def scores(errors):
    return pytest.approx({"mse": np.mean(errors**2), "mae": np.mean(np.abs(errors))}, rel=1e-6)


@pytest.mark.parametrize("missing", ["drop", "ffill"])
def test_baselines_equal_their_definitions_on_observed_cells(cut, cli, missing):
    frame = hourly(900)
    frame.loc[[100, 800], "a"] = np.nan
    dataset = cut(frame, steps=30, predict=26, mode="sliding", missing=missing, dtype="float64")
    train, test = (
        {name: a.swapaxes(1, 2).reshape(-1, a.shape[1]) for name, a in dataset.arrays(split).items() if a.ndim == 3}
        for split in ("train", "test")
    )
    whole = train["y_mask"].all(axis=1) if missing == "ffill" else slice(None)
    linear = LinearRegression().fit((train["x"] - train["x"][:, -1:])[whole], (train["y"] - train["x"][:, -1:])[whole])
    x, observed = test["x"], test.get("y_mask", ...)
    np.save("mine.npy", np.full_like(dataset.arrays("test")["y"], 0.5))
    guesses = {
        "repeat": x[:, -1:],
        "seasonal": np.tile(x[:, -24:], 2)[:, :26],
        "linear": linear.predict(x - x[:, -1:]) + x[:, -1:],
        "mine": 0.5,
    }
    found = json.loads(cli(*SCALED, dataset.path, "--json", "mine.npy").out)
    assert found == {name: scores((guess - test["y"])[observed]) for name, guess in guesses.items()}


def test_a_target_need_not_be_a_feature_and_kept_holes_give_finite_scores(cut, cli):
    frame = hourly(300).assign(b=np.arange(300.0))
    frame.loc[[50, 280], "b"] = np.nan
    dataset = cut(frame, steps=4, features="a", target="b", scaler="none", missing="keep")
    found = json.loads(cli(*SCALED, dataset.path, "--json", "--season", 2).out)
    assert found["repeat"] == scores(np.array([1] * 58 + [2]))
    assert "seasonal is left out" in cli(*SCALED, dataset.path, "--season", 5).err
    cli(*SCALED, dataset.path, "--season", 0, status=2)


def test_labels_are_scored_against_the_commonest_class_or_the_mean(cut, cli):
    frame = hourly(10).assign(kind=list("uvvvvvvuuv"), size=[1.0] * 7 + [2.5, 3.0, 5.0])
    options = {"mode": "rows", "split": "0.7,0,0.3", "features": "a"}
    classes, sizes = (cut(frame, label_column=name, **options).path for name in ("kind", "size"))
    found = json.loads(cli("score", classes, "--json").out)
    assert list(found) == ["majority"] and found["majority"]["accuracy"] == 1 / 3
    assert json.loads(cli(*SCALED, sizes, "--json").out) == {"mean": scores(np.array([1.5, 2, 4]))}


def test_the_linear_model_learns_a_sine_whatever_the_stride(cut, cli):
    dataset = cut(hourly(2000, "a").assign(a=np.sin(np.arange(2000) * np.pi / 12)), steps=24, predict=24, eval_stride=7)
    assert json.loads(cli(*SCALED, dataset.path, "--json").out)["linear"]["mse"] < 1e-10


def test_long_windows_are_solved_without_an_svd_to_the_same_scores(cut, cli, monkeypatch):
    dataset = cut(hourly(900), steps=30, predict=4)
    exact = json.loads(cli(*SCALED, dataset.path, "--json").out)["linear"]
    monkeypatch.setattr("seqcut.scoring.linear._LARGEST_SVD", 1)
    assert json.loads(cli(*SCALED, dataset.path, "--json").out)["linear"] == pytest.approx(exact, rel=1e-6)


@pytest.mark.slow
def test_the_longest_fit_gives_way_to_sigterm(cut):
    dataset = cut(FARM, steps=8192, shards=False)
    with subprocess.Popen([*SEQCUT, *SCALED, dataset.path]) as job:
        time.sleep(6)
        job.terminate()
        try:
            assert job.wait(20) in (0, 143)
        finally:
            job.kill()


def test_linear_is_fitted_in_each_series_own_scale(cut):
    hours, random = np.arange(400), np.random.default_rng(0)
    sizes = {"small": 1, "large": 1e4}
    waves = (size * (np.sin(hours / 4) + hours / 100 + random.normal(0, 0.1, 400)) for size in sizes.values())
    frame = pd.concat(hourly(400, "").assign(id=name, v=wave) for name, wave in zip(sizes, waves, strict=True))
    scores = [
        cut(frame, id="id", steps=30, predict=6, dtype="float64", **options).score(metrics="mase")
        for options in ({}, {"scale_by": "series"}, {"scaler": "none"})
    ]
    assert scores[0]["linear"]["mase"] < scores[0]["seasonal"]["mase"] / 1.5
    assert [each["linear"]["mase"] for each in scores] == pytest.approx([scores[0]["linear"]["mase"]] * 3)


def test_a_history_shorter_than_a_season_is_scaled_by_its_changes_from_row_to_row(cut, caplog):
    frame = hourly(45, "a", freq="7D")
    scores = cut(frame, steps=4, split="rest,0,5").score(metrics="mae,mase")["repeat"]
    assert scores["mase"] == pytest.approx(scores["mae"] / frame["a"][:40].diff().abs().mean())
    assert "from row to row" in caplog.text
