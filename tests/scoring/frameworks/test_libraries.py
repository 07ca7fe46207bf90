"""The libraries of the guides, on the awkward tables of the laws."""

import os
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from chronos import BaseChronosPipeline
from chronos.df_utils import make_future_df
from hypothesis import strategies as st
from lightgbm import LGBMRegressor

import seqcut
from tests.laws import harness
from tests.laws.cases import cases
from tests.laws.harness import law, may_be_refused

KEYS = {"id_column": "window", "timestamp_column": "time"}


@pytest.fixture(autouse=True)
def with_few_examples(monkeypatch):
    monkeypatch.setattr(harness, "EXAMPLES", int(os.environ.get("SEQCUT_LAW_EXAMPLES", 40)))


class Counting(BaseChronosPipeline):
    """Forecasts the last input that is a number, plus the number of the step. So each step can be told again."""

    def predict_quantiles(self, inputs, prediction_length, quantile_levels, **_):
        lasts = torch.stack([torch.cat([each.new_zeros(1), each[~each.isnan()]])[-1] for each in inputs])
        point = lasts[:, None] + torch.arange(1, prediction_length + 1)
        return point[..., None].repeat(1, 1, len(quantile_levels)), point


def with_chronos(past, future, target, steps):
    pd.testing.assert_frame_equal(
        make_future_df(past, steps, past.attrs["freq"], **KEYS), future[["window", "time"]], check_dtype=False
    )
    table = Counting(None).predict_df(past, target=target, prediction_length=steps, freq=past.attrs["freq"], **KEYS)
    return table[["window", "time", "target_name", "predictions"]]


def with_statsforecast(past, future, target, steps):
    from statsforecast import StatsForecast
    from statsforecast.models import Naive

    inputs = past[["window", "time"]].assign(y=past.groupby("window")[target].ffill().fillna(0))
    library = StatsForecast([Naive(alias="predictions")], freq=past.attrs["freq"])
    table = library.forecast(h=steps, df=inputs, id_col="window", time_col="time")
    table["predictions"] += table.groupby("window").cumcount() + 1
    return table.assign(target_name=target)


def forecasts_find_their_way_back(library, case, pick):
    with may_be_refused():
        dataset = case.split()
        split = list(dataset.manifest["splits"])[::-1][pick % len(dataset.manifest["splits"])]
        past, future = dataset.contexts(split)
    options, targets = dataset.manifest["options"], dataset.manifest["columns"]["targets"]
    if not set(targets) <= set(past) - set(options["categorical"]):
        return
    lead, predict = options["lead"], options["predict"]
    for _, times in pd.concat([past, future]).groupby("window")["time"]:
        assert times.tolist() == pd.date_range(times.iloc[0], periods=len(times), freq=past.attrs["freq"]).tolist()
    table = pd.concat(library(past, future, target, lead + predict) for target in targets)
    found = dataset.to_frame(table.sample(frac=1, random_state=0), split)
    repeat = dataset.to_frame("repeat", split)["prediction"]
    steps = lead + 1 + np.arange(len(found)) // len(targets) % predict
    assert found["prediction"].notna().all()
    # The baseline repeats the last observed input, and so passes over a mean or a hole.
    if options["missing"] != "mean" and past[targets].notna().all(axis=None):
        np.testing.assert_allclose(found["prediction"] - steps, repeat, rtol=1e-5, atol=1e-5)


def cases_without(*names):
    always = st.sampled_from([(), ("lead", "known"), ("gaps",), ("missing",)])
    return always.flatmap(cases).filter(lambda case: case.options.keys().isdisjoint(names))


def with_a_horizon(case):
    return case.with_options(predict=case.options.get("predict") or None)


FORECASTS = cases_without("label_column", "hide").map(with_a_horizon), st.integers(0, 2)
test_chronos_forecasts_every_context = law(forecasts_find_their_way_back, st.just(with_chronos), *FORECASTS)
test_statsforecast_forecasts_every_context = pytest.mark.peers(
    law(forecasts_find_their_way_back, st.just(with_statsforecast), *FORECASTS)
)


def lightgbm_takes_the_table(case):
    with may_be_refused():
        dataset = case.split()
        X, y = dataset.table("train")
    if y is None:
        return
    splits = list(dataset.manifest["splits"])
    X_val, y_val = dataset.table(splits[len(splits) // 2], observed=True)
    y, y_val = pd.DataFrame(y), pd.DataFrame(y_val)
    assert y.notna().all(axis=None) and y_val.notna().all(axis=None)
    if len(X) < 2 or not len(X_val):  # LightGBM needs more rows.
        return
    model = LGBMRegressor(n_estimators=2, min_child_samples=1, n_jobs=1, verbose=-1)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y.iloc[:, 0], eval_set=[(X_val, y_val.iloc[:, 0])])
    predicted = model.predict(dataset.table(splits[-1], observed=False)[0])
    if dataset.manifest["options"]["predict"] and splits[-1] != "train":  # Train's table has more than one epoch.
        predicted = np.tile(predicted[:, None], y.shape[1])
        assert dataset.to_frame(predicted, splits[-1], units="scaled")["prediction"].notna().all()


test_lightgbm_fits_and_predicts_every_table = law(lightgbm_takes_the_table, cases_without("panel", "group", "hide"))


def test_lightgbm_takes_any_names():
    names = ["Load [MW]", "Load (MW)", "Load_(MW)", 'a:"b"', "a,{b}<", "two\nlines"]
    values = np.random.RandomState(0).normal(size=(60, len(names)))
    dataset = seqcut.split(pd.DataFrame(values, columns=names), time="none", steps=2, target=names[0], out="out")
    X, y = dataset.table()
    assert len(LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1).fit(X, y).predict(X)) == len(X)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2021-10-20", periods=300, freq="h", tz="Europe/Berlin"),
        pd.date_range("2021-01-01", periods=100, freq="D", tz="America/New_York"),
        pd.bdate_range("2021-01-01", periods=100).delete([20, 85, 93]),
        pd.bdate_range("2021-01-01", periods=100, freq="C", weekmask="Mon Tue Wed Thu Fri Sat"),
        pd.date_range("2001-01-01", periods=100, freq="MS") + pd.Timedelta(days=14),
        pd.date_range("2001-01-01", periods=100, freq="SMS"),
        pd.date_range("2001-01-01", periods=100, freq="BME"),
        pd.date_range("1991-01-01", periods=100, freq="QE"),
        pd.date_range("1901-01-01", periods=100, freq="YS"),
        np.arange(100) / 4,
    ],
)
def test_chronos_infers_the_step_of_any_calendar(times):
    table = pd.DataFrame({"time": times, "v": np.sin(np.arange(len(times)))})
    dataset = seqcut.split(table, time="time", steps=8, predict=3, eval_stride=1, out="out")
    forecasts = Counting(None).predict_df(dataset.contexts()[0], target="v", prediction_length=3, **KEYS)
    found, repeat = (dataset.to_frame(each)["prediction"].to_numpy().reshape(-1, 3) for each in (forecasts, "repeat"))
    np.testing.assert_allclose(found, repeat + np.arange(1, 4), rtol=1e-5)
