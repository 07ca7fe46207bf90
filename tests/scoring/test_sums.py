"""Totals and cumulative sums, against pandas."""

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import close, hourly

DAYS = pd.date_range("2024-01-01", periods=120)
OPTIONS = {"id": "store,item", "steps": 14, "predict": 7, "split": "rest,28,28", "log1p": "sold"}
VALUES = ["prediction", "actual"]


def sales(early=0):
    frames = []
    for number, (store, item) in enumerate((store, item) for store in ("north", "south") for item in "ab"):
        sold = np.random.RandomState(number).poisson(9 * (number + 1) + DAYS.day_of_week)
        rows = pd.DataFrame({"time": DAYS, "store": store, "item": item, "sold": sold})
        frames.append(rows[: len(DAYS) - early * (number == 0)])
    return pd.concat(frames, ignore_index=True)


def by_store(frame):
    return frame.assign(series=frame["series"].str.partition("/")[0])


@pytest.mark.parametrize("total", [None, "store"])
@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("is_forecast", [False, True])
def test_inverse_adds_up_as_pandas_does(cut, total, cumulative, is_forecast):
    dataset = cut(sales(), **OPTIONS, eval_stride=2)
    dataset = dataset.apply(sales(), last=True) if is_forecast else dataset
    predicted = dataset.arrays("test")["x"][:, -7:] + 0.01
    lines = dataset.to_frame(predicted)
    expected = (by_store(lines) if total else lines).groupby(["series", "cutoff", "time"])[VALUES].sum(min_count=1)
    expected = expected.groupby(["series", "cutoff"]).cumsum() if cumulative else expected
    found = dataset.to_frame(predicted, total=total, cumulative=cumulative).set_index(["series", "cutoff", "time"])
    pd.testing.assert_frame_equal(found[VALUES], expected, rtol=1e-6)


def test_cumulative_sums_have_the_scale_of_such_sums(cut):
    dataset = cut(sales(), **OPTIONS)
    sums, history = dataset.to_frame("repeat", cumulative=True), sales().query("time < @DAYS[92]")
    by_series = {f"{store}/{item}": own["sold"] for (store, item), own in history.groupby(["store", "item"])}
    days = (sums["time"] - sums["since"]).dt.days + 1
    scale = [
        by_series[name].rolling(k).sum().diff(7).abs().mean() for name, k in zip(sums["series"], days, strict=True)
    ]
    errors, found = (sums["prediction"] - sums["actual"]).abs(), dataset.score(cumulative=True)["repeat"]
    assert [found["mae"], found["mase"]] == close([errors.mean(), (errors / scale).mean()])


def test_a_cumulative_sum_is_scored_only_up_to_its_first_missing_step(cut):
    rows = sales()
    rows.loc[116, "sold"] = np.nan
    sums = cut(rows, **OPTIONS, missing="ffill").to_frame("repeat", cumulative=True)
    assert sums.loc[sums["actual"].isna(), "time"].tolist() == DAYS[116:].tolist()


def test_paths_are_added_before_their_median_is_taken(cut):
    dataset = cut(sales(), **OPTIONS)
    paths = np.random.RandomState(0).gamma(0.5, 40, (16, 7, 1, 21))
    summed = paths.reshape(2, 2, 4, 7, 21).sum(axis=1).cumsum(axis=2).reshape(-1, 21)
    options = {"samples": True, "units": "original", "quantiles": "0.1,0.9", "total": "store", "cumulative": True}
    found = dataset.to_frame(paths, **options)
    np.testing.assert_allclose(found[["q0.1", "prediction", "q0.9"]].T, np.quantile(summed, [0.1, 0.5, 0.9], axis=1))
    covered = found["actual"].between(found["q0.1"], found["q0.9"]).mean()
    assert dataset.score(paths, **options)["predictions"]["coverage_80"] == close(covered)


@pytest.mark.parametrize("sums", [{"total": "all"}, {"cumulative": True}])
def test_quantiles_and_scaled_values_are_never_added(cut, sums):
    dataset = cut(sales(), **OPTIONS)
    quantiles = dataset.arrays("test")["y"][..., None] + [-0.1, 0, 0.1]
    for call in (dataset.score, dataset.to_frame, dataset.calibrate):
        with pytest.raises(seqcut.SeqcutError, match="cannot be added"):
            call(quantiles, quantiles="0.1,0.5,0.9", **sums)
    with pytest.raises(seqcut.SeqcutError, match="--scaled"):
        dataset.score(scaled=True, **sums)


def test_series_whose_windows_lie_a_day_apart_are_added_by_time(cut):
    dataset = cut(sales(early=1), **OPTIONS, eval_stride=7)
    lines = by_store(dataset.to_frame("seasonal"))
    expected = lines.groupby(["series", "time"]).agg({"prediction": "sum", "actual": "sum", "column": "count"})
    has_rows = sales(early=1).groupby(["store", "time"]).size().reindex(expected.index)
    found = dataset.to_frame("seasonal", total="store").set_index(["series", "time"]).sort_index()
    pd.testing.assert_frame_equal(found[VALUES], expected.loc[expected["column"] == has_rows, VALUES], rtol=1e-6)
    scores = dataset.score({"copy": dataset.to_frame("seasonal")}, total="store")
    assert scores["copy"] == close(scores["seasonal"]) and len(found) == 7 * 3 + 1 + 28


@pytest.mark.parametrize("early", [2, 30])
def test_tomorrows_total_has_the_latest_cutoff_and_names_a_series_that_it_lacks(cut, caplog, early):
    served = cut(sales(), **OPTIONS).apply(sales(early), last=True)
    lines = by_store(served.to_frame("repeat")).query("time > @DAYS[-1]")
    caplog.clear()
    found = served.to_frame("repeat", total="store")
    assert found["prediction"].tolist() == close(lines.groupby(["series", "time"])["prediction"].sum().tolist())
    assert set(found["cutoff"]) == {DAYS[-1]} and '"north/a"' in caplog.text


def test_series_that_never_share_a_moment_are_not_added(cut):
    rows = sales()
    rows["time"] += pd.to_timedelta(np.where(rows["item"] == "a", 0, 6), unit="h")
    with pytest.raises(seqcut.SeqcutError, match="--resample"):
        cut(rows, **OPTIONS).score(total="store")


def test_the_total_of_one_series_counts_a_repeated_time_that_a_window_forecasts_only_once(cut, caplog):
    frame = hourly(100, "a")
    dataset = cut(
        pd.concat([frame, frame[95:96].assign(a=1.0)]).sort_values("time"), steps=4, predict=1, preset="tslib"
    )
    assert dataset.score(total="all")["repeat"]["mae"] > 0
    assert "left out 2 of" in caplog.text and "for which some row has no forecast" in caplog.text
