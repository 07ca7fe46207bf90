"""Lines by several keys, totals, weights and intervals, against pandas."""

import json

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import close, hourly

RANDOM = np.random.RandomState(0)


def sales(late=0):
    days, frames = pd.date_range("2021-01-04", periods=120), []
    for number, (store, item) in enumerate((store, item) for store in ("north", "south") for item in "abc"):
        sold = np.random.RandomState(number).poisson((number + 1) * (5 + days.day_of_week))
        frame = pd.DataFrame({"time": days, "store": store, "item": item, "sold": sold, "price": 1.5 + number})
        frames.append(frame.assign(area=100 + number % 2)[late if number == 0 else 0 :])
    return pd.concat(frames, ignore_index=True)


OPTIONS = {"id": "store,item", "features": "sold", "known": "price", "static": "area", "steps": 14, "predict": 3}


@pytest.fixture
def shop(cut):
    dataset = cut(sales(), split="rest,20,20", log1p="sold", **OPTIONS)
    predicted = dataset.arrays("test")["y"] + RANDOM.normal(0, 0.05, dataset.arrays("test")["y"].shape)
    return dataset, predicted, errors(dataset, predicted)


def errors(dataset, predicted):
    frame = dataset.to_frame(predicted)
    frame[["store", "item"]] = frame["series"].str.split("/", expand=True)
    frame["step"], frame["weekday"] = (frame["time"] - frame["cutoff"]).dt.days, frame["cutoff"].dt.day_name()
    return frame.assign(error=(frame["prediction"] - frame["actual"]).abs(), hour=0)


@pytest.mark.parametrize(
    "by", [["store", "step"], ["step", "item"], ["weekday", "series", "column"], ["cutoff"], ["hour"]]
)
def test_lines_by_several_keys(shop, cli, by):
    dataset, predicted, frame = shop
    np.save("p.npy", predicted)
    lines = json.loads(cli("score", dataset.path, "p.npy", "--json", *(f"--by={key}" for key in by)).out)["p"]["by"]
    expected = frame.astype({"cutoff": str}).groupby(by)["error"].mean()
    found = {tuple(line[key] for key in by) if by[1:] else line[by[0]]: line["mae"] for line in lines}
    assert found == close(expected.to_dict())


def test_the_worst_lines_as_a_frame(shop):
    dataset, predicted, _ = shop
    every = dataset.score(predicted, by="series", to="frame").query("model == 'predictions' and series != 'all'")
    worst = dataset.score(predicted, worst=2, metrics="mae")["predictions"]["by"]
    assert [line["series"] for line in worst] == every.nlargest(2, "mase")["series"].tolist()


@pytest.mark.parametrize("total", ["store", "area", "all", "store,item"])
def test_totals_against_pandas(shop, total):
    dataset, predicted, frame = shop
    keys, rows = [] if total == "all" else total.split(","), sales()
    frame = frame.merge(rows[["store", "item", "area"]].drop_duplicates())
    sums = frame.groupby([*keys, "cutoff", "time"])[["prediction", "actual"]].sum().reset_index().assign(one=1)
    history = rows.assign(one=1).groupby([*keys, "one", "time"])["sold"].sum()
    by_total = history.groupby([*keys, "one"])
    scale = by_total.apply(lambda own: own[:100].diff(7).abs().mean()).rename("scale").reset_index()
    sums = sums.merge(scale).merge(by_total.shift(7).rename("seasonal").reset_index())
    found = dataset.score(predicted, total=total)
    for name, column in (("predictions", "prediction"), ("seasonal", "seasonal")):
        error = (sums[column] - sums["actual"]).abs()
        assert [found[name]["mae"], found[name]["mase"]] == close([error.mean(), (error / sums["scale"]).mean()])
    assert "linear" in found


def test_a_total_is_left_out_while_one_of_its_series_has_no_forecast(cut, caplog):
    dataset = cut(sales(late=95), split="rest,0,20", eval_stride=1, **OPTIONS)
    found = dataset.score(dataset.arrays("test")["y"], total="store", by="store")["predictions"]
    assert found["mae"] < 1e-4 and "left out 27 of 108 steps of totals" in caplog.text
    assert [line["store"] for line in found["by"]] == ["north", "south"]


def test_totals_of_folds_and_of_val(saved):
    folds = seqcut.folds(saved(sales()), 2, split="rest,10,10", out="folds", **OPTIONS)
    for split in ("val", "test"):
        found = seqcut.score(folds, {"m": [fold.arrays(split)["y"] for fold in folds]}, split, total="all", by="fold")
        assert found["m"]["mae"] < 1e-3 and len(found["repeat"]["by"]) == 2


def test_weights_are_the_sums_of_the_last_rows(shop):
    dataset, predicted, _ = shop
    lines = dataset.score(predicted, by="series")["predictions"]["by"]
    weights = sales().groupby(["store", "item"])["sold"].apply(lambda own: own[97:100].sum())
    expected = np.average([line["mase"] for line in lines], weights=weights)
    assert dataset.score(predicted, weight_by="sold")["predictions"]["mase"] == close(float(expected))


def test_a_baselines_forecasts_can_be_had(shop, cli, saved):
    dataset = shop[0]
    for name in ("repeat", "seasonal", "linear"):
        scores = dataset.score({"mine": dataset.to_frame(name)})
        assert scores["mine"] == close(scores[name])
    assert dataset.score(saved(cli("inverse", dataset.path, "seasonal").out, "s.csv"))["s"] == close(scores["seasonal"])


def test_each_interval_has_its_coverage_and_width_and_models_share_their_levels(shop, caplog):
    dataset, _, frame = shop
    table = frame[["series", "cutoff", "time"]].assign(a=frame["prediction"], b=frame["prediction"])
    for name, level, width in (("a", 80, 2), ("b", 80, 2), ("b", 95, 5)):
        table[f"{name}-lo-{level}"], table[f"{name}-hi-{level}"] = table[name] - width, table[name] + width
    found = dataset.score(table)
    assert found["a"]["wql"] == found["b"]["wql"] and "that all models have: 0.1, 0.9" in caplog.text
    assert [found["b"][name] for name in ("coverage_80", "coverage_95", "width_95")] == close(
        [(frame["error"] <= 2).mean(), (frame["error"] <= 5).mean(), 10.0]
    )
    assert found["a"]["coverage_95"] is None
    with pytest.raises(seqcut.SeqcutError, match="cannot be added"):
        dataset.score(table, total="store")


def test_quantiles_that_cross_are_sorted_in_arrays_and_tables(shop, caplog):
    dataset, predicted, _ = shop
    sound, levels = predicted[..., None] + [-0.1, 0, 0.1], [0.1, 0.5, 0.9]
    crossed, table = sound.copy(), dataset.to_frame(sound, quantiles=levels).drop(columns="prediction")
    crossed[0] = crossed[0, ..., ::-1]
    table.loc[:2, ["q0.1", "q0.9"]] = table.loc[:2, ["q0.9", "q0.1"]].to_numpy()
    expected = dataset.score(sound, quantiles=levels)["predictions"]
    assert dataset.score(crossed, quantiles=levels)["predictions"] == expected
    assert dataset.score(table)["predictions"] == close(expected) and caplog.text.count("cross in 3 of") == 2
    with pytest.raises(seqcut.SeqcutError, match="swapped"):
        dataset.score(sound[..., ::-1], quantiles=levels)


def test_sample_paths_are_scored_by_their_median_and_quantiles(shop):
    dataset, predicted, _ = shop
    paths = predicted[..., None] + RANDOM.normal(0, 0.1, (*predicted.shape, 21))
    quantiles = np.moveaxis(np.quantile(paths, [0.1, 0.9], axis=3), 0, 3)
    found = dataset.score(paths, samples=True, quantiles="0.1,0.9")["predictions"]
    assert found["mae"] == dataset.score(np.median(paths, axis=3))["predictions"]["mae"]
    assert found["wql"] == dataset.score(quantiles, quantiles="0.1,0.9")["predictions"]["wql"]


SERIES = {
    "growing": lambda random, t: np.exp(t / 900) * (10 + np.sin(t * np.pi / 12) + random.normal(size=len(t))),
    "shifting": lambda random, t: 10 + (t > 3400) * 50 + random.normal(size=len(t)),
    "mostly zeros": lambda random, t: random.poisson(0.3, len(t)) * random.uniform(1, 2, len(t)),
}


@pytest.mark.parametrize("kind", SERIES)
@pytest.mark.parametrize("seed", range(4))
def test_bands_cover_what_they_promise(cut, kind, seed):
    frame = hourly(4000, "a").assign(a=SERIES[kind](np.random.RandomState(seed), np.arange(4000)))
    dataset = cut(frame, steps=72, predict=6, split="0.5,0.25,0.25", eval_stride=1)
    found = dataset.score(bands=dataset.calibrate("seasonal"))["seasonal"]
    assert 0.74 <= found["coverage_80"] <= 0.86 and 0.91 <= found["coverage_95"] <= 0.98
    assert dataset.to_frame("seasonal", bands=dataset.calibrate("seasonal"))["prediction-lo-95"].min() >= 0


def test_bands_are_the_errors_at_the_finite_sample_rank(cut):
    dataset = cut(hourly(200, "a"), steps=4, predict=2, scaler="none", dtype="float64", eval_stride=1)
    val, test = dataset.arrays("val"), dataset.arrays("test")

    def scale(batch):
        return np.abs(np.diff(batch["x"], axis=1)).mean(axis=1, keepdims=True)

    factors = np.sort((val["y"] - 20) / scale(val), axis=0)[int(np.ceil(0.9 * (len(val["y"]) + 1))) - 1]
    bands = dataset.calibrate(np.full_like(val["y"], 20), levels=[80])
    frame = dataset.to_frame(np.full_like(test["y"], 20), bands=bands)
    np.testing.assert_allclose(frame["prediction-hi-80"], (20 + factors * scale(test)).ravel())


def test_bands_serve_tomorrow_and_no_other_recipe(cut, cli, saved):
    dataset, path = cut(sales(), split="rest,20,20", scale_by="series", **OPTIONS | {"known": None}), saved(sales())
    cli("calibrate", dataset.path, "repeat", "--level=80", "-o", "bands.json")
    dataset.export("recipe.json")
    cli("apply", "recipe.json", path, "--last", "-o", "tomorrow")
    header = cli("inverse", "tomorrow", "repeat", "--bands=bands.json").out.splitlines()[0]
    assert header.endswith("prediction,actual,prediction-lo-80,prediction-hi-80")
    with pytest.raises(seqcut.SeqcutError, match="another recipe"):
        dataset.recut(steps=10).score(bands="bands.json")
    assert "needs 99 windows" in cli("calibrate", dataset.path, "repeat", "--level=99", status=1).err
