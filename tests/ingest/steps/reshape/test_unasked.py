"""What is found without a flag, each beside its near misses."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, SAMPLES, hourly


def table(header, spelling, index):
    return f"{header},v\n" + "".join(f"{t.strftime(spelling)},{n}.5\n" for n, t in enumerate(index))


@pytest.mark.parametrize(
    ("header", "spelling", "freq"),
    [
        ("YEAR,MO,DY,HR", "%Y,%-m,%-d,%-H", "h"),
        ("Day,Month,Year", "%d,%b,%Y", "D"),
        ("yy,MM,DD,hh,mm", "%y,%m,%d,%H,%M", "30min"),
        ("Year,Month", "%Y,%B", "MS"),
        ("year,doy,hhmm", "%Y,%-j,%-H%M", "30min"),
        ("Year,Day of Year", "%Y,%-j", "D"),
        ("year,week", "%G,%-V", "W-MON"),
        ("Date,Hour", "%d.%m.%Y,%-H", "h"),
        ("Date,Time", "%Y-%m-%d,%I:%M %p", "h"),
        ("DATE,TIME", "%Y%m%d,%-H%M%S", "90s"),
        ("MESS_DATUM", "%Y%m%d%H", "h"),
        ("key", "%Y%m%d", "D"),
        ("_time", "%s", "h"),
        ("Open time", "%s000", "min"),
        ("Period", "%Y-%m-%d %H:%M - %Y-%m-%d 23:59", "h"),
        ("Period", "%Y-%m-%dT%H:%M/2030-01-01T00:00", "h"),
        ("Slot", "%d/%m/%Y %H:%M-%H:59", "h"),
    ],
)
def test_a_time_is_found_and_announced(cut, caplog, monkeypatch, header, spelling, freq):
    index = pd.date_range("2020-12-31 00:00", periods=40, freq=freq)
    text = (
        table(header, spelling, index)
        if "%s" not in spelling
        else f"{header},v\n" + "".join(f"{t.value // 10**9}{spelling[2:]},1.5\n" for t in index)
    )
    dataset = cut(text, **PLAIN)
    assert np.load(f"{dataset.path}/rows/time.npy").tolist() == index.as_unit("us").asi8.tolist()
    assert dataset.manifest["columns"]["features"] == ["v"] and header.split(",")[0] in caplog.text
    assert cut(text, **PLAIN, time="none").manifest["time"]["kind"] == "none"


RANDOM = np.random.RandomState(0)


@pytest.mark.parametrize(
    "columns",
    [
        {"year": RANDOM.randint(1990, 2020, 60), "month": RANDOM.randint(1, 13, 60)},
        {"year": [2020] * 60, "month": np.repeat([1, 2], 30)},
        {"year": np.arange(1960, 2020), "week": np.arange(60) + 60},
        {"month": np.arange(60) % 12 + 1, "day": np.arange(60) % 28 + 1},
        {"population": 1_400_000_000 + 1000 * np.arange(60)},
        {"serial": RANDOM.randint(20_200_101, 20_200_129, 60)},
        {"Time (s)": RANDOM.uniform(50, 60, 60)},
        {"T": np.linspace(10, 30, 60)},
        {"record": RANDOM.randint(100, size=60)},
        {"2019": [1.5] * 60, "2020": [2.5] * 60},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_a_near_miss_is_no_time(cut, columns):
    manifest = cut(pd.DataFrame(columns).assign(v=1.5), **PLAIN).manifest
    unread = [name for name, why in manifest["columns"]["left_out"].items() if why != "constant"]
    assert set(unread) <= {"serial"} and manifest["time"]["kind"] == "none"


def test_a_flag_or_rows_mode_keeps_a_column_from_any_guess(cut):
    frame = pd.DataFrame({"year": 2020, "doy": np.arange(1, 30), "RECORD": np.arange(29), "size": "5K", "v": 1.5})
    assert cut(frame, **PLAIN, suffix="size=multiplier").manifest["columns"]["features"] == ["size", "v"]
    assert cut(frame, mode="rows").manifest["columns"]["features"] == ["year", "doy", "v"]
    assert cut(frame, **PLAIN, features="doy,RECORD").manifest["time"]["kind"] == "none"
    daily = hourly(30, freq="D").assign(hour=RANDOM.randint(24, size=30))
    assert cut(daily, **PLAIN).manifest["columns"]["features"] == ["a", "b", "hour"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.1M", "950K", "-2B", "7"], [1_100_000, 950_000, -2e9, 7]),
        (["12.5 kg", "13 kg", "9kg", "8 kg"], [12.5, 13, 9, 8]),
        (["290 K", "291 K", "292 K", "293 K"], [290, 291, 292, 293]),
        (["21°C", "-3°C", "4°C", "5°C"], [21, -3, 4, 5]),
        (["12 kg", "13 XL", "9 kg", "8 kg"], None),
        (["1A", "2A", "3A", "4A"], None),
        (["12B", "13B", "14B", "15B"], None),
        (["1st", "2nd", "3rd", "4th"], None),
    ],
)
def test_a_multiplier_or_one_shared_unit_makes_a_number(cut, cells, values):
    arrays = cut(pd.DataFrame({"v": 1.5, "cell": cells}), **PLAIN | {"steps": 4, "predict": 0}).arrays()
    assert arrays["x"][0, :, 1:].T.tolist() == ([values] if values else [])


def test_a_multiplier_that_comes_late_is_not_missed(cut):
    assert cut("v\n" + "7\n" * 900 + "2K\n", **PLAIN).arrays()["y"][-1].item() == 2000


@pytest.mark.parametrize(
    ("dates", "gaps"),
    [
        (pd.date_range("2023-01-01", periods=12, freq="SMS"), 0),
        (pd.date_range("2023-01-01", periods=12, freq="SME"), 0),
        (pd.date_range("2023-01-01", periods=12, freq="SMS").delete(4), 1),
        (pd.bdate_range("2023-01-01", periods=30, freq="C", weekmask="1111011"), 0),
        (pd.date_range("2023-01-02", periods=12).delete(6), 1),
    ],
)
def test_rarer_calendars_are_steps_and_go_on_into_the_future(cut, dates, gaps):
    frame = hourly(len(dates)).assign(time=dates)
    dataset = cut(frame, **PLAIN)
    assert dataset.manifest["cleaning"].get("gaps", 0) == gaps and dataset.verify(deep=True)["ok"]
    for stop in (-1, -2, -3):
        assert dataset.apply(frame[:stop], last=True).to_frame(np.zeros((1, 1, 2)))["time"][0] == dates[stop]


@pytest.mark.parametrize(("others", "told"), [((0, 30), True), ((-2000, 2000), False), ((-990, 0), False)])
def test_a_sentinel_is_refused_unless_it_is_said_to_be_real(cut, refusal, others, told):
    frame = pd.DataFrame({"v": [-999, *np.linspace(*others, 20)]})
    assert not told or "--na -999" in refusal(frame, **PLAIN)
    assert cut(frame, **PLAIN, not_na="-999" if told else None).arrays()["x"][0, 0, 0] == -999


def test_numbered_columns_that_outnumber_the_rows_are_refused(cut, refusal):
    frame = pd.DataFrame(RANDOM.uniform(size=(20, 9))).add_prefix("V")
    cut(frame, **PLAIN)
    assert "--wide rows" in refusal(frame[:5], **PLAIN)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("motion", "--from-path '{folder}/{file}.csv' --id folder,file --snap"),
        ("engines.txt", "--id c0 --time c1"),
        ("retail/sales.csv", "--wide rows --id item,store"),
        ("farm.csv", "farm.csv --steps 24 --predict 24"),
    ],
)
def test_inspect_suggests_what_an_expert_would_write(cli, source, flags):
    command = json.loads(cli("inspect", SAMPLES / source, "--json").out)["command"]
    assert flags in command
    cli(*shlex.split(command)[1:], "--fail-on-warning", "--no-shards")


@pytest.mark.parametrize("first", [0, 1])
def test_a_flag_that_is_1_or_empty_is_a_feature_whichever_row_comes_first(cut, first):
    frame = hourly(60).assign(promo=np.where(np.arange(60) % 9 == first, 1, np.nan), version=3.0)
    frame.loc[0, ["a", "b", "version"]] = np.nan if first else frame.loc[0, ["a", "b", "version"]]
    assert cut(frame, steps=4, missing="keep").manifest["columns"]["features"] == ["a", "b", "promo"]


@pytest.mark.parametrize(
    ("begins", "first_values", "is_kept"), [(0, 37, True), (5, 0, True), (0, 0, False), (5, 5, False)]
)
def test_a_counter_is_a_feature_only_if_the_series_differ_in_it(cut, begins, first_values, is_kept):
    series = (hourly(40, seed=n).assign(id=n, age=np.arange(40) + first_values * n) for n in range(3))
    frame = pd.concat(series).assign(time=lambda rows: rows["time"] + pd.to_timedelta(begins * rows["id"], "h"))
    assert ("age" in cut(frame, **PLAIN, id="id").manifest["columns"]["features"]) == is_kept


def test_independent_rows_may_be_sorted_by_a_feature(cut):
    frame = (
        hourly(50).drop(columns="time").assign(age=np.arange(18, 68), line=np.arange(50), case_id=np.arange(70, 120))
    )
    assert cut(frame, mode="rows", label_column="b").manifest["columns"]["features"] == ["a", "age"]
