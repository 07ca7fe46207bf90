"""Intervals: their two sides, the season, a model's own quantiles, whom they are for, and where they stop."""

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import hourly, panel, shared

HOURS = np.arange(9000) % 24


def banded(cut, values, model="seasonal", **options):
    frame = hourly(len(values), "a").assign(a=values)
    dataset = cut(frame, steps=48, predict=6, split="0.4,0.3,0.3", eval_stride=1, shards=False, **options)
    return dataset.to_frame(model, bands=dataset.calibrate(model))


def holds(lines, level=80):
    return lines["actual"].between(lines[f"prediction-lo-{level}"], lines[f"prediction-hi-{level}"])


def test_skewed_errors_miss_as_often_above_as_below(cut):
    lines = banded(cut, np.random.RandomState(0).lognormal(3, 0.6, 9000), "linear", log1p="a", not_na="all")
    for misses in (lines["actual"] < lines["prediction-lo-80"], lines["actual"] > lines["prediction-hi-80"]):
        assert 0.08 < misses.mean() < 0.12


def test_bands_follow_the_hour(cut):
    sun = np.maximum(np.sin((HOURS - 6) / 12 * np.pi), 0).round(6)
    lines = banded(cut, 100 * sun * np.random.RandomState(0).uniform(0.2, 1, 9000))
    hours = lines["time"].dt.hour
    assert holds(lines).groupby(hours).mean()[8:17].between(0.68, 0.9).all()
    assert lines.loc[hours == 0, "prediction-hi-95"].max() == 0


def test_the_bands_of_a_real_load_hold_at_every_hour(cut):
    dataset = cut(shared("data/ETTh1.csv"), features="HUFL", steps=96, predict=24, eval_stride=1, shards=False)
    lines = dataset.to_frame("linear", bands=dataset.calibrate("linear"))
    assert holds(lines).groupby(lines["time"].dt.hour).mean().between(0.66, 0.92).all()


def test_bands_stop_at_zero_only_where_nothing_has_been_negative(cut):
    wave = 6 + 3 * np.sin(HOURS * np.pi / 12) + np.random.RandomState(0).uniform(-2.9, 2.9, 9000)
    assert banded(cut, wave)["prediction-lo-95"].min() == 0
    for first_frost in (4000, 7000):  # in val, and in test
        lines = banded(cut, wave - np.maximum(np.arange(9000) - first_frost, 0) / 100)
        assert holds(lines[lines["actual"] < 0], 95).mean() > 0.9


def test_a_forecast_of_a_first_frost_is_not_held_at_zero(cut):
    dataset = cut(hourly(400, "a").assign(a=np.random.RandomState(0).uniform(1, 9, 400)), steps=24, scaler="none")
    bands = dataset.calibrate(np.full_like(dataset.arrays("val")["y"], 5))
    assert dataset.to_frame(np.full_like(dataset.arrays("test")["y"], -15), bands=bands)["prediction-hi-95"].max() < 0


@pytest.mark.parametrize("width", [0.2, 9])
def test_a_models_own_quantiles_are_widened_or_narrowed(cut, width):
    dataset = cut(
        hourly(4000, "a").assign(a=np.random.RandomState(0).normal(50, 2, 4000)),
        steps=48,
        split="0.2,0.4,0.4",
        scaler="none",
    )
    options = {"quantiles": "0.1,0.5,0.9", "units": "original"}
    quantiles = np.broadcast_to([50 - width, 50, 50 + width], (1600, 1, 1, 3))
    bands = dataset.calibrate(quantiles, **options)
    found = dataset.score(quantiles, bands=bands, **options)["predictions"]
    assert 0.76 < found["coverage_80"] < 0.84 and 0.93 < found["coverage_95"] < 0.97
    with pytest.raises(seqcut.SeqcutError, match="own quantiles"):
        dataset.score(quantiles[..., 1], bands=bands)


def test_bands_go_only_to_the_model_that_they_were_made_for(cut, caplog):
    dataset = cut(hourly(600, "a"), steps=24)
    val, test = (dataset.arrays(split)["y"] + 0.01 for split in ("val", "test"))
    bands = dataset.calibrate({"good_val": val})
    found = dataset.score({"poor": test, "good": test}, bands=bands)
    assert found["poor"]["width_80"] is None and found["good"]["width_80"]
    assert dataset.score(test, bands=bands) and '"predictions" is taken to be that model' in caplog.text
    for call in (
        lambda: dataset.score({"poor": test, "other": test}, bands=bands),
        lambda: dataset.to_frame("repeat", bands=bands),
        lambda: dataset.to_frame("repeat", bands=dataset.calibrate("linear")),
        lambda: dataset.to_frame(test, bands=dataset.calibrate("linear")),
    ):
        with pytest.raises(seqcut.SeqcutError, match="the bands were made for"):
            call()


def test_the_bands_of_a_sum_hold_for_that_sum_and_serve_no_other(cut):
    frame = panel(dict.fromkeys("pqrs", 2000))
    frame["a"] = (
        50 + np.tile(np.random.RandomState(0).normal(0, 3, 2000), 4) + np.random.RandomState(1).normal(size=8000)
    )
    dataset = cut(frame, id="id", features="a", steps=48, predict=4, split="0.2,0.4,0.4", eval_stride=1, shards=False)
    sums = {"total": "all", "cumulative": True}
    bands = dataset.calibrate("seasonal", **sums)
    by_step = dataset.score(bands=bands, **sums, by="step")["seasonal"]["by"]
    assert pd.DataFrame(by_step)["coverage_80"].between(0.74, 0.86).all()
    for other in ({}, {"total": "all"}, {"cumulative": True}, sums | {"total": "id"}):
        with pytest.raises(seqcut.SeqcutError, match="give --total all --cumulative here too"):
            dataset.to_frame("seasonal", bands=bands, **other)
    with pytest.raises(seqcut.SeqcutError, match="neither --total nor --cumulative"):
        dataset.score(bands=dataset.calibrate("seasonal"), **sums)


@pytest.mark.parametrize("claimed_spread", [0.5, 2, 4, 100])
def test_a_models_own_quantiles_hold_at_every_hour_however_wide_they_are(cut, claimed_spread):
    times = pd.date_range("2024-01-01", periods=12_000, freq="h")
    noise = np.random.RandomState(0).normal(size=len(times)) * np.where(times.hour // 8 == 1, 3, 1)
    dataset = cut(pd.DataFrame({"time": times, "v": 100 + noise}), steps=48, predict=1, eval_stride=1, shards=False)
    reading = {"quantiles": [0.1, 0.5, 0.9], "units": "original"}
    val, test = (
        np.zeros((*dataset.arrays(split)["y"].shape, 1)) + 100 + claimed_spread * np.array([-1.28, 0, 1.28])
        for split in ("val", "test")
    )
    lines = dataset.to_frame(test, bands=dataset.calibrate(val, 80, **reading), **reading)
    holds = lines["actual"].between(lines["prediction-lo-80"], lines["prediction-hi-80"])
    assert holds.groupby(lines["time"].dt.hour // 8 == 1).mean().between(0.74, 0.86).all()


@pytest.mark.parametrize("inputs", [1, 3, 8])
def test_the_bands_of_a_new_series_grow_with_its_size(cut, inputs):
    random, days = np.random.RandomState(0), pd.date_range("2024-01-01", periods=400)

    def sales(name, level, days):
        return pd.DataFrame({"time": days, "item": name, "sold": level * random.normal(1, 0.1, len(days))})

    old = pd.concat([sales("small", 10, days), sales("large", 10_000, days)])
    dataset = cut(old, id="item", steps=28, min_steps=1, predict=1, eval_stride=1, shards=False)
    new = pd.concat([sales(f"new {number}", 10_000, days[-inputs - 1 :]) for number in range(200)])
    lines = dataset.apply(new).to_frame("repeat", bands=dataset.calibrate("repeat"))
    assert 0.7 < holds(lines[lines["time"] == days[-1]]).mean() < 0.9
