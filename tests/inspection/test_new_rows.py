"""``check`` finds new rows in other units and a known column that leaks by its holes, and is otherwise quiet."""

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import FARM, SAMPLES, panel, shared
from tests.inspection.test_check import clean_series


def found(dataset, kind):
    return [each["column"] for each in dataset.check()["findings"] if each["kind"] == kind]


@pytest.fixture(scope="module")
def air():
    hour = np.arange(17_520)
    noise = np.random.default_rng(0).normal(size=(2, len(hour)))
    degrees = 13 - 15 * np.cos(hour / 1394.2) + 5 * np.sin(hour / 3.82) + noise[0]
    times = pd.date_range("2022-01-01", periods=len(hour), freq="h")
    return pd.DataFrame({"time": times, "temp": degrees, "soil": 17 + 9 * np.cos(hour / 1394.2) + noise[1]}).round(1)


@pytest.mark.parametrize("changed_rows", [4, 168, 336])
@pytest.mark.parametrize("scaler", ["minmax", "none"])
def test_a_change_of_units_or_of_columns_within_the_range_of_a_year_is_found(air, changed_rows, scaler):
    seqcut.split(air[:-336], steps=24, scaler=scaler, shards=False, out="d").export("recipe.json")
    recipe, new = seqcut.open("recipe.json"), air[-336:]
    is_changed = np.arange(336) >= 336 - changed_rows
    fahrenheit = new.assign(temp=np.where(is_changed, new["temp"] * 1.8 + 32, new["temp"]))
    swapped = new.copy()
    swapped.loc[is_changed, ["temp", "soil"]] = new.loc[is_changed, ["soil", "temp"]].to_numpy()
    for options in ({}, {"last": True}):
        assert not recipe.apply(new, **options).check()["findings"]
        assert found(recipe.apply(fahrenheit, **options), "drift") == ["temp"]
        assert found(recipe.apply(swapped, **options), "drift") == ["temp", "soil"]


@pytest.mark.parametrize("name", ["farm", "ETTh1", "stores", "retail"])
def test_the_last_weeks_of_the_samples_are_no_drift(name):
    if name == "stores":
        frame = pd.read_csv(SAMPLES / "stores.csv")[["date", "store", "sales"]]
        time, options = "date", {"id": "store", "missing": "keep"}
    elif name == "retail":
        wide = pd.read_csv(SAMPLES / "retail/sales.csv", index_col=["item", "store"])
        frame = wide.set_axis(pd.date_range("2023-01-02", periods=wide.shape[1], name="date"), axis=1).stack()
        frame, time, options = frame.reset_index(name="sales"), "date", {"id": "item,store", "missing": "keep"}
    else:
        frame, options = pd.read_csv(FARM if name == "farm" else shared("data/ETTh1.csv")), {}
        time = frame.columns[0]
    days_left = (pd.to_datetime(frame[time]).max() - pd.to_datetime(frame[time])).dt.days
    for weeks in (1, 2, 4, 8):
        for known in (frame, frame[days_left >= 7 * weeks]):
            dataset = seqcut.split(known, steps=5, shards=False, out="d", force=True, **options)
            assert not found(dataset.apply(frame[days_left < 7 * weeks]), "drift")


@pytest.mark.parametrize("seed", range(6))
def test_the_next_rows_of_a_steady_series_are_no_drift(seed):
    columns = clean_series(np.random.RandomState(seed), 3000)
    trending = ("walk", "twin of the walk", "smooth", "ramp", "growth", "coarse")
    frame = pd.DataFrame(columns, pd.date_range("2024-01-01", periods=3000, freq="h")).drop(columns=list(trending))
    dataset = seqcut.split(frame[:-200], steps=24, shards=False, out="d")
    assert not found(dataset.apply(frame[-200:]), "drift")


@pytest.mark.parametrize("options", [{"missing": "keep"}, {"missing": "ffill"}, {"zero_fill": "price"}])
def test_a_known_column_that_is_missing_just_when_nothing_sold_is_a_leak(options):
    random, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=700)
    sold, price = random.poisson(0.6, 700), random.uniform(1, 2, 700).round(2)
    is_closed = days.dayofweek == 6
    for qty, is_absent, leaks in (
        (sold, sold == 0, ["price"]),
        (sold, random.random(700) < 0.3, []),
        (np.where(is_closed, 0, sold + 1), is_closed, []),
        (np.where(np.arange(700) < 90, 0, sold + 1), np.arange(700) < 90, []),
    ):
        frame = pd.DataFrame({"day": days, "qty": qty, "price": np.where(is_absent, np.nan, price)})
        assert found(seqcut.split(frame, known="price", steps=7, out="d", force=True, **options), "leak") == leaks


@pytest.mark.parametrize(("factor", "drifts"), [(1, []), (1 / 12, ["sales"]), (0, ["sales"])])
def test_amounts_that_shrink_to_a_fraction_are_found(factor, drifts):
    days, random = pd.date_range("2024-01-01", periods=200), np.random.default_rng(0)
    frame = pd.concat(pd.DataFrame({"day": days, "item": n, "sales": random.poisson(n, 200)}) for n in (1, 8, 30, 120))
    dataset = seqcut.split(frame[frame["day"] < days[-28]], id="item", steps=7, scaler="standard", out="d")
    new = frame[frame["day"] >= days[-28]]
    assert found(dataset.apply(new.assign(sales=new["sales"] * factor)), "drift") == drifts


def test_the_inputs_of_a_forecast_are_checked_series_by_series(cut):
    frame = panel(dict.fromkeys("pqrstu", 300))
    dataset, new = cut(frame, id="id", steps=24, scale_by="series"), frame.groupby("id").tail(48)
    assert not dataset.apply(new, last=True).check()["findings"]
    changed = new.assign(a=new["a"].where(new["id"] != "q", 10 * new["a"] + 1e4))
    findings = dataset.apply(changed, last=True, not_na="all").check(ignore="sentinel")["findings"]
    assert [(each["kind"], each["column"]) for each in findings] == [("drift", "a")]
