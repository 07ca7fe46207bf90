"""The even clock of ``ds.contexts``, and the way back from it to each window's rows."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import seqcut

TRADING_DAYS = pd.bdate_range("2024-01-01", periods=90).delete([15, 74, 81, 82])
HOURS = pd.date_range("2021-10-27", "2021-10-31 12:00", freq="h", tz="Europe/Berlin")
CALENDARS = {
    "holidays": TRADING_DAYS,
    "holidays in a zone": TRADING_DAYS.tz_localize("America/New_York"),
    "clocks go back": HOURS,
    "clocks go forward": pd.date_range("2021-03-24", "2021-03-28 12:00", freq="h", tz="Europe/Berlin"),
    "six days": pd.bdate_range("2024-01-01", periods=90, freq="C", weekmask="Mon Tue Wed Thu Fri Sat"),
    "mid-month": pd.date_range("2001-01-01", periods=90, freq="MS") + pd.Timedelta(days=14),
    "counter": np.arange(90) / 2,
}


def of_times(times, **options):
    table = pd.DataFrame({"time": times, "v": np.arange(len(times)) ** 2 / 8})
    usual = {"time": "time", "steps": 6, "predict": 3, "split": "rest,0,20", "eval_stride": 1, "out": "out"}
    return seqcut.split(table, **usual | options)


def true_forecasts(dataset, steps, real_times=None):
    """Return the values of some steps after each cutoff, dated as a library does, or else by ``real_times``."""
    past, tables = dataset.contexts()[0], []
    for window, time, value in past.groupby("window").tail(1).itertuples(index=False):
        rows = round((8 * value) ** 0.5) + np.array(steps)
        if real_times is None:
            times = pd.date_range(time, periods=1 + max(steps), freq=past.attrs["freq"])[list(steps)]
        else:
            rows = rows[rows < len(real_times)]
            times = real_times[rows]
        tables.append(pd.DataFrame({"window": window, "time": times, "mine": rows**2 / 8}))
    return pd.concat(tables).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("freq", "named", "zone"),
    [
        ("15min", "15min", "Asia/Tokyo"),
        ("D", "D", "Europe/Berlin"),
        ("W-WED", "7D", None),
        ("B", "B", None),
        ("MS", "MS", "Asia/Tokyo"),
        ("QE", "3ME", None),
        ("BMS", "BMS", None),
        ("BME", "BME", None),
    ],
)
def test_even_local_times_are_shown_as_they_are(freq, named, zone):
    times = pd.date_range("2001-01-01", periods=100, freq=freq, tz=zone)
    past, future = of_times(times).contexts()
    local = times.tz_localize(None)
    assert past["time"].tolist() == local[np.sqrt(8 * past["v"]).round().astype(int)].tolist()
    assert future["time"][-3:].tolist() == local[-3:].tolist() and past.attrs["freq"] == named


def test_uneven_times_are_counted_back_from_the_real_cutoff():
    dataset = of_times(TRADING_DAYS)
    for (_, times), cutoff in zip(
        dataset.contexts()[0].groupby("window")["time"], dataset.cutoffs()["cutoff"], strict=True
    ):
        assert times.tolist() == pd.bdate_range(end=cutoff, periods=6).tolist()


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("lead", [0, 2])
def test_a_table_on_either_clock_finds_its_rows(saved, calendar, lead):
    times = CALENDARS[calendar]
    dataset = of_times(times, lead=lead)
    for real_times in (None, times):
        for first in {1, lead + 1}:
            table = true_forecasts(dataset, range(first, lead + 4), real_times)
            for given in (table, saved(table)):
                assert dataset.score(given, metrics="mae")["mine"]["mae"] == 0


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize(
    "steps", [(1, 2), (1, 2, 3), (2, 3, 4), (1, 2, 4), (1, 2, 3, 4, 5), (0, 1, 2, 3, 4), (3, 4, 5)]
)
def test_other_steps_than_those_asked_for_are_right_or_refused(calendar, lead, steps):
    times = CALENDARS[calendar]
    dataset = of_times(times, lead=lead)
    for real_times in (None, times):
        try:
            scores = dataset.score(true_forecasts(dataset, steps, real_times), metrics="mae")
        except seqcut.SeqcutError as error:
            assert f"forecast exactly {lead + 3} steps" in error.hint or "with their zone" in error.hint
        else:
            assert scores["mine"]["mae"] == 0


def test_a_table_that_could_be_on_either_clock_is_refused():
    dataset = of_times(TRADING_DAYS[:77], lead=1, split="rest,0,3")  # The day after the only cutoff is a holiday.
    with pytest.raises(seqcut.SeqcutError, match="is another step of"):
        dataset.score(true_forecasts(dataset, (1, 2, 3), TRADING_DAYS))


def test_another_frequency_is_refused_with_the_right_one():
    dataset = of_times(TRADING_DAYS)
    table = true_forecasts(dataset, [1])
    daily = pd.concat(table.assign(time=table["time"] + pd.Timedelta(days=days)) for days in range(5))
    with pytest.raises(seqcut.SeqcutError, match=r'(?s)at none of the times of its window.*freq="B"'):
        dataset.score(daily)


def test_only_rows_beyond_the_lead_and_the_horizon_are_told_as_left_out(caplog):
    dataset = of_times(TRADING_DAYS, lead=2)
    dataset.score(true_forecasts(dataset, range(1, 7)))
    assert f"left out {len(dataset.cutoffs())} rows" in caplog.text


def test_windows_of_one_cutoff_stay_apart():
    dataset = of_times(HOURS[:60].insert(50, HOURS[50]), duplicates="keep", gaps="ignore")
    assert dataset.contexts()[0].groupby("window").size().eq(6).all()
    assert dataset.score(true_forecasts(dataset, (1, 2, 3)), metrics="mae")["mine"]["mae"] == 0


@pytest.mark.parametrize("calendar", ["holidays", "clocks go back", "counter"])
def test_cat_prints_the_same_clock(cli, calendar):
    dataset = of_times(CALENDARS[calendar])
    expected = dataset.contexts()[0]["time"].tolist()
    printed = pd.read_csv(io.StringIO(cli("cat", "out", "--contexts", "--to=csv").out), parse_dates=["time"])
    assert printed["time"].tolist() == expected
    assert [
        pd.Timestamp(json.loads(line)["time"]) for line in cli("cat", "out", "--contexts").out.splitlines()
    ] == expected


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/St_Johns"])
def test_one_offset_keeps_the_local_date(cut, zone):
    table = pd.DataFrame({"time": pd.date_range("2022-01-03", periods=50, tz=zone), "v": np.arange(50) ** 0.5})
    for dataset in (cut(table, steps=4), seqcut.split(table, steps=4, out="named")):
        for times in (dataset.rows()["time"], pd.read_feather(f"{dataset.path}/rows/table.arrow")["time"]):
            assert list(map(str, times)) == list(map(str, table["time"]))
