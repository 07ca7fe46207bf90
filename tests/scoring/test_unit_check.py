"""Telling scaled predictions from those in original units."""

import numpy as np
import pandas as pd
import pytest

import seqcut


def hours(values):
    return pd.DataFrame({"time": pd.date_range("2022-05-02", periods=len(values), freq="h"), "v": values})


@pytest.mark.parametrize("more", [{}, {"scaler": "standard"}, {"scale_by": "window"}, {"anchor": "last"}])
def test_wind_may_rise_after_a_calm_day(cut, more):
    wind = np.r_[np.random.RandomState(0).uniform(0, 1800, 300).round(), np.zeros(24), 400, 1100, 1700]
    ds = cut(hours(wind), steps=12, predict=3, **more)
    rising = ds.arrays("test")["y"][-1:]
    tomorrow = ds.apply(hours(wind[:-3]), last=True)
    assert tomorrow.to_frame(rising)["prediction"].tolist() == pytest.approx([400, 1100, 1700])
    with pytest.raises(seqcut.SeqcutError, match="original units"):
        tomorrow.to_frame(wind[-3:].reshape(1, 3, 1))


def test_tomorrows_small_values_are_not_taken_for_scaled_ones(cut):
    rates = 0.005 + 0.004 * np.sin(np.arange(300) / 60)
    tomorrow = cut(hours(rates), steps=6, predict=2).apply(hours(rates[:100]), last=True)
    with pytest.raises(seqcut.SeqcutError, match="original units"):
        tomorrow.to_frame(rates[100:102].reshape(1, 2, 1))


def test_the_upper_quantile_of_rare_events_may_lie_far_from_most_values(cut):
    ds = cut(hours(40.0 * (np.arange(1200) % 12 == 0)), steps=24, predict=4, eval_stride=1)
    quantiles = np.zeros((*ds.arrays("test")["y"].shape, 3)) + np.array([0, 0, 1])
    assert ds.score(quantiles, quantiles="0.05,0.5,0.95")["predictions"]["coverage"] == 1
    with pytest.raises(seqcut.SeqcutError, match="original units"):
        ds.score(40 * quantiles, quantiles="0.05,0.5,0.95")
