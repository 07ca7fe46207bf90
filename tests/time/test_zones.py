import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, hourly


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Asia/Shanghai", "2013-01-01"),
        ("Asia/Manila", "2013-01-01"),
        ("Asia/Kolkata", "2013-01-01"),
        ("Europe/Dublin", "2013-10-26 20:00"),
        ("America/Chicago", "2013-11-02 20:00"),
        ("Europe/Moscow", "2012-01-01"),
    ],
)
def test_an_abbreviation_that_the_zone_uses_means_that_zone(cut, zone, start):
    time = pd.date_range(start, periods=12, freq="h", tz=zone)
    dataset = cut(hourly(12).assign(time=time.strftime("%Y-%m-%d %H:%M:%S %Z")), **PLAIN, tz=zone)
    assert np.load(f"{dataset.path}/rows/time.npy").tolist() == time.as_unit("us").asi8.tolist()


def test_an_abbreviation_that_several_places_use_is_not_guessed_in_silence(cut, refusal, caplog):
    def stamped(name):
        return hourly(9).assign(at=lambda f: f.pop("time").astype(str) + f" {name}")

    assert "--tz Asia/Kolkata" in refusal(stamped("IST"), **PLAIN)
    cut(stamped("CST"), **PLAIN)
    assert "CST is read as UTC-6" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        [f"2013-01-0{day} 00:00:00+01:00" for day in range(1, 9)] + [bad]
        for bad in ("2013-01-09 00:00:00+99:00", "2013-01-09 00:00:00+23:00", "2013-01-09 00:00:00+01:75")
    ]
    + [[f"2021-W{week}" for week in range(45, 54)]],
)
def test_an_offset_or_a_week_that_does_not_exist_is_refused(refusal, cells):
    assert f'line 10: "{cells[-1]}"' in refusal(hourly(9).assign(time=cells), **PLAIN)


@pytest.mark.parametrize("rate", [256, 30, 44.1])
@pytest.mark.parametrize("form", ["dates", "milliseconds", "seconds"])
def test_the_rounded_stamps_of_an_exact_rate_have_no_gaps_but_the_true_one(cut, cli, rate, form):
    seconds = np.delete(np.arange(900), [500, 501]) / rate
    time = pd.Timestamp("2021-01-01") + pd.to_timedelta(seconds, "s")
    frame = hourly(898).assign(time={"seconds": seconds, "dates": time, "milliseconds": time.round("ms")}[form])
    dataset = cut(frame, **PLAIN)
    assert dataset.manifest["cleaning"] == {"gaps": 1} and len(dataset.windows()) == 894
    cli("verify", dataset.path, "--deep")
    assert len(cut(frame, **PLAIN, gaps="fill").windows()) == 898


def test_stamps_that_wander_are_not_taken_for_rounded_ones(cut):
    steps = np.where(np.arange(900) % 300 < 250, 10, 11)
    dataset = cut(hourly(900).assign(time=pd.Timestamp("2021-01-01") + pd.to_timedelta(steps.cumsum(), "ms")), **PLAIN)
    assert dataset.manifest["cleaning"]["gaps"] == 150


def test_whole_labels_are_never_averaged(cut):
    dataset = cut(hourly(12).assign(b=[0.0, 1.0] * 6), **PLAIN, label_column="b", resample="2h")
    assert set(dataset.arrays()["y"].flat) == {1}


def test_a_negative_offset_after_the_minutes_is_not_their_seconds(cut):
    dataset = cut(hourly(9).assign(time=[f"13/01/2021 {hour:02}:00-05:00" for hour in range(9)]), **PLAIN)
    assert dataset.manifest["splits"]["train"]["first"] == "2021-01-13 00:00:00-05:00"
