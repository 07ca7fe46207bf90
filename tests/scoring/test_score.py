import io
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import seqcut
from tests.helpers import hourly, panel

LEVELS = [0.1, 0.5, 0.8]


def case(cut, seed):
    """A dataset, its tidy test cells with the changes of their series, and predictions in original units."""
    draw = random.Random(seed)
    frame = panel({"p": 90, "q": 70, "r": 80}, seed).assign(team="t")
    frame[["a", "b"]] = frame[["a", "b"]].abs().mask(np.random.RandomState(seed).uniform(size=(240, 2)) < 0.2, 0)
    frame.loc[draw.sample(range(240), 9), "a"] = np.nan
    frame.loc[160:225, "b"] = 5  # r never changes before its test rows.
    maybe = {"log1p": "a", "scale_by": draw.choice(["series", "window"]), "label_len": 2, "min_steps": 2}
    options = {name: value for name, value in maybe.items() if draw.random() < 0.5} | {
        "missing": draw.choice(["ffill", "keep"])
    }
    dataset = cut(frame, id="id", steps=6, predict=3, split="rest,0,14", split_by="each", **options)
    arrays, cells = dataset.arrays("test"), []
    for window, (series, start) in enumerate(zip(arrays["series"], arrays["start"], strict=True)):
        rows = frame[frame["id"] == "pqr"[series]]
        for step in range(3):
            for column in "ab":
                change = rows[column][:-14].diff(2)
                cells.append(
                    (
                        window,
                        "pqr"[series],
                        step + 1,
                        column,
                        rows[column].iloc[start + 6 + step],
                        change.abs().mean(),
                        (change**2).mean(),
                    )
                )
    cells = pd.DataFrame(cells, columns=["window", "series", "step", "column", "actual", "a", "b"])
    scaled = np.sort(np.random.RandomState(seed).uniform(0, 1, (len(arrays["x"]), 3, 2, 3)))
    original = np.stack([dataset.inverse(scaled[..., level], batch=arrays) for level in range(3)], axis=3)
    return dataset, cells.assign(**dict(zip("lmh", original.reshape(-1, 3).T, strict=True))), scaled, original


def naive_scores(cells):
    cells = cells.dropna(subset="actual")
    error, scalable = cells["actual"] - cells["m"], cells["a"] > 0
    pinball = [
        metrics.mean_pinball_loss(cells["actual"], cells[q], alpha=p) for q, p in zip("lmh", LEVELS, strict=True)
    ]
    loss = (
        sum(
            2 * abs((cells["actual"] - cells[q]) * ((cells["actual"] <= cells[q]) - p))
            for q, p in zip("lmh", LEVELS, strict=True)
        )
        / 3
    )
    scores = {
        "mae": metrics.mean_absolute_error(cells["actual"], cells["m"]),
        "rmse": metrics.root_mean_squared_error(cells["actual"], cells["m"]),
        "smape": (2 * error.abs() / (cells["actual"].abs() + cells["m"].abs())).fillna(0).mean(),
        "wape": error.abs().sum() / cells["actual"].abs().sum(),
        "mase": (error.abs() / cells["a"])[scalable].mean(),
        "rmsse": (error**2 / cells["b"])[scalable].mean() ** 0.5,
        "mse": metrics.mean_squared_error(cells["actual"], cells["m"]),
        "bias": -error.mean(),
        "mape": (error / cells["actual"])[cells["actual"] != 0].abs().mean(),
        "wql": 2 * np.mean(pinball) / cells["actual"].abs().mean(),
        "sql": (loss / cells["a"])[scalable].mean(),
        "coverage": cells["actual"].between(cells["l"], cells["h"]).mean(),
    }
    return {key: pytest.approx(value, rel=1e-4) for key, value in scores.items()}


@pytest.mark.parametrize("seed", range(30))
def test_every_score_equals_a_naive_loop(cut, small_memory, seed):
    dataset, cells, scaled, original = case(cut, seed)
    if seed % 2:
        small_memory(blocks=True)
    by, unscaled = ["step", "series", "column"][seed % 3], seed % 4 == 0
    found = dataset.score(
        original if unscaled else scaled, season=2, quantiles=LEVELS, by=by, units="original" if unscaled else "scaled"
    )
    groups = [{by: name} | naive_scores(group) for name, group in cells.groupby(by)]
    assert found["predictions"] == naive_scores(cells) | {"by": groups, "series_left_out": 1}
    assert list(found) == ["repeat", "seasonal", "linear", "predictions"] and found["repeat"]["wql"] is None
    frame = dataset.to_frame(scaled, quantiles=LEVELS, units="scaled")
    np.testing.assert_allclose(
        frame[["actual", "q0.1", "prediction", "q0.8"]], cells[["actual", *"lmh"]], rtol=1e-4, atol=1e-4
    )


@pytest.mark.framework
def test_scaled_scores_equal_those_of_utilsforecast(cut):
    from utilsforecast import losses

    frame = panel({"p": 90, "q": 70})
    dataset = cut(frame, id="id", target="a", steps=24, predict=12, split="rest,0,12", split_by="each", dtype="float64")
    names = {"series": "unique_id", "id": "unique_id", "time": "ds", "actual": "y", "a": "y"}
    guess = dataset.arrays("test")["y"] * 0.9
    test, train = (
        dataset.to_frame(guess).drop(columns="cutoff").rename(columns=names),
        frame.groupby("id").head(-12).rename(columns=names),
    )
    for key in ("mase", "rmsse"):
        expected = getattr(losses, key)(test, ["prediction"], 24, train)["prediction"].tolist()
        assert [row[key] for row in dataset.score(guess, by="series")["predictions"]["by"]] == pytest.approx(expected)


def test_a_zero_forecast_of_a_zero_has_no_error_after_scaling(cut):
    dataset = cut(hourly(100, "a").assign(a=lambda f: f["a"].mask(f.index > 60, 0)), steps=4, scaler="standard")
    scores = dataset.score(np.zeros((20, 1, 1)), units="original")
    assert scores["predictions"]["smape"] == scores["repeat"]["smape"] == 0 and scores["repeat"]["wape"] is None


def test_groups_are_scored_as_their_series_are(cut):
    frame = panel({"p": 90, "q": 70, "r": 80}, starts=[0, 20, 5]).assign(team="t")
    grouped, plain = (
        cut(frame, id="id", steps=4, split="0.8,0,0.2", **more).score()["repeat"] for more in ({"group": "team"}, {})
    )
    assert grouped == pytest.approx(plain)


def test_class_scores_equal_those_of_scikit_learn(cut, cli):
    random = np.random.RandomState(0)
    dataset = cut(
        hourly(300).assign(kind=random.choice(list("uvw"), 300, p=[0.6, 0.3, 0.1])), mode="rows", label_column="kind"
    )
    truth, chances = dataset.arrays("test")["y"], random.uniform(size=(60, 3))
    np.save("net.npy", chances)
    found, said = json.loads(cli("score", dataset.path, "net.npy", "--json").out), chances.argmax(axis=1)
    assert found["net"] == {
        "accuracy": pytest.approx(metrics.accuracy_score(truth, said)),
        "balanced_accuracy": pytest.approx(metrics.balanced_accuracy_score(truth, said)),
        "macro_f1": pytest.approx(metrics.f1_score(truth, said, average="macro")),
        "classes": list("uvw"),
        "confusion": metrics.confusion_matrix(truth, said).tolist(),
    }
    assert found["majority"]["accuracy"] == (truth == 0).mean() and "was w" in cli("score", dataset.path, "net.npy").out


def test_a_quantity_is_scored_against_its_mean(cut):
    dataset = cut(
        hourly(10).assign(life=range(10)), mode="rows", label_column="life", label_type="number", split="0.8,0,0.2"
    )
    scores = dataset.score({"mine": [8.5, 9.5]})
    assert (scores["mean"]["mae"], scores["mine"]["rmse"], scores["mine"]["mase"]) == (5, 0.5, None)


@pytest.mark.parametrize(
    ("array", "flags", "expected"),
    [
        (np.zeros((19, 2, 2)), [], "test needs (10, 2, 2)"),
        (np.zeros((10, 2, 2, 3)), [], "--quantiles"),
        (np.zeros((10, 2, 2, 3)), ["--quantiles=0.1,0.9"], "test needs (10, 2, 2, 2)"),
        (np.where(np.arange(40).reshape(10, 2, 2) == 13, np.nan, 0), [], "nan at [3, 0, 1]"),
        (np.zeros((10, 2, 2, 2)) + np.array([1, 0]), ["--quantiles=0.1,0.9"], "cross in 40 of 40 forecasts"),
        (np.full((10, 2, 2), 1e200), [], "too large"),
    ],
)
def test_wrong_predictions_are_told_what_was_expected(cut, cli, array, flags, expected):
    np.save("p.npy", array)
    assert (
        expected
        in cli(
            "score",
            cut(hourly(100), steps=4, predict=2, eval_stride=2).path,
            "p.npy",
            "--units=scaled",
            *flags,
            status=1,
        ).err
    )


@pytest.mark.parametrize("time", [None, "counter", "zoned"])
def test_the_frame_is_what_inverse_prints_with_types(cut, cli, time):
    frame = panel({"007": 60, "7": 60})
    frame["time"] = {
        None: frame["time"],
        "counter": frame.index % 60,
        "zoned": frame["time"].dt.tz_localize("Asia/Tokyo"),
    }[time]
    dataset = cut(frame, id="id", steps=4, predict=2, dtype="float64")
    np.save("p.npy", np.stack([dataset.arrays("test")["y"]] * 2, axis=3))
    text = cli("inverse", dataset.path, "p.npy", "--quantiles=0.5,0.9").out
    printed, found = (
        pd.read_csv(io.StringIO(text), dtype={"series": str}),
        dataset.to_frame("p.npy", quantiles="0.5,0.9"),
    )
    for name in ("cutoff", "time") if time != "counter" else ():
        printed[name] = pd.to_datetime(printed[name], utc=bool(time))
    assert list(found) == ["series", "cutoff", "time", "column", "prediction", "actual", "q0.5", "q0.9"]
    assert (found == printed).all(axis=None)


@pytest.mark.framework
def test_the_plot_is_drawn(cut):
    dataset, _, scaled, _ = case(cut, 0)
    dataset.score({"_$odd$": scaled}, quantiles=LEVELS, plot="score.png")
    assert Path("score.png").read_bytes().startswith(b"\x89PNG")


def test_each_command_prints_what_its_call_returns(cut, cli, saved):
    dataset = cut(path := saved(hourly(200)), steps=5)
    calls = {"score": dataset.score, "verify": dataset.verify, "check": dataset.check}
    for name, call in calls.items():
        assert json.loads(cli(name, dataset.path, "--json").out) == call()
    assert json.loads(cli("inspect", path, "--json").out) == seqcut.inspect(path)
    assert seqcut.inspect(hourly(200))["rows"] == 200 and seqcut.inspect(dataset.path) == dataset.manifest


@pytest.mark.parametrize("empty", [[], (), {}])
def test_an_empty_collection_of_predictions_is_not_taken_for_none(cut, empty):
    with pytest.raises(seqcut.SeqcutError, match="the predictions are an empty"):
        cut(hourly(300), steps=8, predict=2).score(empty)
