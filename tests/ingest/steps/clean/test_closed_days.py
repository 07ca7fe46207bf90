"""A closed day is one that no series has, a row with no reading is an absent row, and a season follows the clock."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.store.manifest import checksum
from tests.helpers import PLAIN, assert_same, close

DAYS = pd.bdate_range("2024-01-01", periods=200)


def share(name="A", without=()):
    """Return a series of business days in which each value is the number of its day."""
    return pd.DataFrame({"day": DAYS, "share": name, "v": np.arange(200) + 0.5}).drop(index=list(without))


def skips(dataset, split="train"):
    """Return the pairs of days that follow each other in a window, but not in the calendar."""
    x = dataset.arrays(split)["x"][..., 0].astype(int)
    return {(a, b) for a, b in zip(x[:, :-1].ravel(), x[:, 1:].ravel(), strict=True) if b != a + 1}


@pytest.mark.parametrize("in_blocks", [False, True])
def test_windows_cross_the_days_that_no_series_has_and_no_others(cut, small_memory, in_blocks):
    small_memory(blocks=in_blocks)
    frame = pd.concat([share("A", [20, 50, 51]), share("B", [20, 50, 51, 52, 100, 101]), share("C", [20, 50, 51])])
    dataset = cut(frame, **PLAIN, id="share")
    assert skips(dataset) == {(19, 21), (49, 52)} and dataset.verify(deep=True)["ok"]
    assert dataset.manifest["cleaning"] == {"gaps": 2, "closed_days": 3}
    assert skips(dataset.recut(steps=3, out="again")) == {(19, 21), (49, 52)}
    # The recipe knows that the others traded, also if a later file holds only that share.
    dataset.export("recipe.json")
    assert skips(seqcut.open("recipe.json").apply(frame[frame["share"] == "B"]), "test") == {(19, 21)}


def test_a_series_that_stopped_days_ago_has_no_window_at_a_later_moment(cut):
    frame = pd.concat([share("A", [20]), share("B", [20, *range(147, 200)])])
    served = cut(frame, **PLAIN, id="share").apply(frame, at=DAYS[150])
    assert served.arrays("test")["x"].ravel().tolist() == [148.5, 149.5]


def test_new_rows_may_hold_a_few_holidays_but_not_any_holes(cut):
    dataset = cut(share(without=[20]), **PLAIN | {"steps": 4})
    easter = share(without=[196, 197])[-4:]
    assert dataset.apply(easter, last=True).arrays("test")["x"].ravel().tolist() == [194.5, 195.5, 198.5, 199.5]
    with pytest.raises(seqcut.SeqcutError, match="gap"):
        dataset.apply(share().iloc[[*range(140, 170), 175, 181, 187, 193, 199]], last=True)


@pytest.mark.parametrize("weekends", [False, True])
def test_a_closed_day_may_be_an_empty_row_or_no_row(cut, weekends):
    absent = share(without=[20, 50, 51]).drop(columns="share")
    listed = absent.set_index("day").reindex(pd.date_range(DAYS[0], DAYS[-1]) if weekends else DAYS)
    listed = listed.rename_axis("day").reset_index()
    expected, dataset = cut(absent, **PLAIN), cut(listed, **PLAIN)
    assert_same(dataset.arrays(), expected.arrays())
    assert dataset.manifest["cleaning"]["empty_rows"] == len(listed) - len(absent)
    tonight = listed[listed["day"].between(DAYS[49], DAYS[52])]
    for options in ({}, {"missing": "ffill"}):
        assert dataset.apply(tonight, last=True, **options).arrays("test")["x"].ravel().tolist() == [49.5, 52.5]


def test_an_empty_day_is_missing_if_another_series_has_it_or_if_it_is_to_be_filled(cut):
    blank = share().assign(v=lambda frame: frame["v"].mask(frame.index == 20))
    assert not skips(cut(pd.concat([blank, share("B")]), **PLAIN, id="share"))
    assert cut(blank, **PLAIN, missing="ffill").rows()["v"][19:22].tolist() == [19.5, 19.5, 21.5]


@pytest.mark.parametrize("missing", ["drop", "ffill"])
def test_a_note_between_two_readings_makes_no_gap(cut, missing):
    times = pd.date_range("2024-01-01", periods=60, freq="30min")
    readings = pd.DataFrame({"at": times, "v": np.where(np.arange(60) == 9, np.nan, np.sin(np.arange(60)))})
    notes = pd.DataFrame({"at": times[[0, 30, 30, 59]] + pd.to_timedelta([-3, 7, 9, 4], "min"), "lid": "open"})
    logged, options = pd.concat([readings, notes]).sort_values("at"), PLAIN | {"missing": missing}
    dataset = cut(logged, **options)
    assert_same(dataset.arrays(), cut(readings, **options).arrays())
    expected = dataset.apply(readings.tail(2), last=True).arrays("test")
    assert_same(dataset.apply(logged.tail(3), last=True).arrays("test"), expected)


@pytest.mark.parametrize("week", ["Mon Tue Wed Thu Fri", "Tue Wed Thu Fri Sat", "Mon Tue Wed Thu Fri Sat"])
@pytest.mark.parametrize("options", [{}, {"gaps": "fill"}])
def test_a_sunday_that_is_open_once_costs_no_window(cut, week, options):
    days = pd.bdate_range("2024-01-01", periods=150, freq="C", weekmask=week).union(pd.to_datetime(["2024-03-10"]))
    dataset = cut(pd.DataFrame({"day": days, "v": np.sin(np.arange(151))}), **PLAIN, **options)
    assert len(dataset.arrays()["x"]) == 149 and dataset.verify(deep=True)["ok"]


def test_a_logger_that_drifts_has_a_gap_only_where_it_paused(cut):
    waits = np.repeat([20, 24, 21, 23], 40).astype(float)
    waits[70] = 40
    frame = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(waits.cumsum(), "s")})
    frame["v"] = np.arange(160) + 0.5
    dataset = cut(frame, **PLAIN, snap=True)
    assert dataset.manifest["cleaning"] == {"gaps": 1} and len(dataset.arrays()["x"]) == 156
    assert dataset.apply(frame.tail(2), last=True).arrays("test")["x"].ravel().tolist() == [158.5, 159.5]


def test_a_bin_whose_start_the_clocks_skip_stays_on_the_grid(cut):
    times = pd.date_range("2024-03-29", "2024-04-02", freq="h", tz="Europe/Berlin", inclusive="left")
    frame = pd.DataFrame({"time": times, "kwh": np.arange(len(times)) % 7 + 1})
    dataset = cut(frame, **PLAIN, tz="Europe/Berlin", resample="2h", agg="sum")
    expected = frame.groupby(times.tz_localize(None).floor("2h"))["kwh"].sum()
    assert dataset.rows()["kwh"].tolist() == expected.tolist() and len(dataset.arrays()["x"]) == len(expected) - 2
    assert dataset.apply(frame[:48], last=True).arrays("test")["x"].ravel().tolist() == expected[22:24].tolist()


def weekly_pattern():
    days = DAYS.delete(range(10, 200, 23))
    return pd.DataFrame({"time": days, "v": 100 + 20.0 * days.dayofweek}), {"steps": 12, "predict": 7}


def daily_pattern(**options):
    hours = pd.date_range("2024-01-01", periods=24 * 60, freq="h")
    hours = hours[(hours.hour >= 9) & (hours.hour < 18)]
    return pd.DataFrame({"time": hours, "v": 10.0 * hours.hour}), {
        "steps": 27,
        "predict": 9,
        "gaps": "ignore",
    } | options


@pytest.mark.parametrize("case", [weekly_pattern(), daily_pattern(), daily_pattern(season=9)])
def test_a_season_follows_the_clock_over_closed_times(cut, case):
    frame, options = case
    dataset = cut(frame, **options, scaler="none")
    assert dataset.score(metrics="mae")["seasonal"]["mae"] == 0
    X, y = dataset.table("test")
    assert X["v_season"].tolist() == y.tolist()
    anchored = cut(frame, **options, anchor="season")
    assert not anchored.arrays("train")["y"].any() and not anchored.apply(frame).arrays("test")["y"].any()
    assert anchored.verify(deep=True)["ok"]


def test_an_anchored_dataset_that_saved_no_period_keeps_counting_rows(cut):
    frame, options = weekly_pattern()
    path = Path(cut(frame, **options, anchor="season", scaler="none", shards=False).path)
    manifest = json.loads((path / "manifest.json").read_text())
    del manifest["options"]["anchor_period"]
    (path / "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum(manifest)}))
    for arrays in (seqcut.open(path).arrays("test"), seqcut.open(path).apply(frame).arrays("test")):
        inputs = arrays["x"] + arrays["y_anchor"][:, 4:5]
        assert arrays["y"].any() and (arrays["y_anchor"][:, :5] == inputs[:, -5:]).all()


def test_days_without_sales_are_offered_zeros_first(cut, refusal):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "sold": random.poisson(1, 200)})
    frame = frame[frame["sold"] > 0]
    assert refusal(frame, steps=7).split("hint:")[1].split(";")[0].endswith("--zero-fill sold")
    assert "--zero-fill" not in refusal(frame.assign(sold=frame["sold"] - 5.5), steps=7)


def test_a_split_that_loses_most_of_its_windows_is_refused_by_name(cut, refusal):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["v", "side"])
    frame.loc[810:980, "side"] = np.nan
    assert "windows of test are lost" in (message := refusal(frame, steps=4)) and "--exclude side" in message
    assert cut(frame, steps=4, missing="drop").manifest["splits"]["test"]["lost_windows"]["missing"] == 175


def test_zeros_after_a_clock_change_get_the_offset_that_the_other_series_show(cut):
    days = pd.date_range("2024-03-25", periods=14, tz="Europe/Berlin")
    frame = pd.concat(pd.DataFrame({"day": days[:rows], "shop": rows, "v": np.arange(rows) % 3}) for rows in (3, 14))
    times = cut(frame, **PLAIN, id="shop", zero_fill="v").rows()["time"]
    assert times.tolist() == [*days, *days]


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize(
    ("at", "first"), [("2024-03-09", 52), ("2024-03-10", 52), ("2024-03-11", 52), ("2024-03-03", 45)]
)
def test_a_moment_on_a_closed_day_stands_for_the_next_open_one(cut, at, first, blank):
    frame = share(without=[50, 51]).drop(columns="share")
    if blank:
        frame = frame.set_index("day").reindex(DAYS).rename_axis("day").reset_index()
    dataset = cut(frame, **PLAIN, predict=2)
    assert_same(dataset.apply(frame, at=at).arrays("test"), dataset.apply(frame, at=DAYS[first]).arrays("test"))
    as_it_stood = dataset.apply(frame[frame["day"] < DAYS[52]], at=DAYS[52])
    assert as_it_stood.arrays("test")["x"].ravel().tolist() == [48.5, 49.5]
    with pytest.raises(seqcut.SeqcutError, match="between two steps"):
        dataset.apply(frame, at=f"{at} 09:30")


def test_rows_of_every_day_are_refused_for_business_days(cut, refusal):
    daily = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=40), "v": np.sin(np.arange(40))})
    assert "--freq D" in refusal(daily, **PLAIN, freq="B")
    with pytest.raises(seqcut.SeqcutError, match="skips"):
        cut(share(), **PLAIN).apply(daily)


def logger(scatter):
    late = np.random.default_rng(0).integers(0, scatter + 1, 600)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(600 * np.arange(600) + late, "s")
    return pd.DataFrame({"at": times, "v": np.arange(600) % 7 + 0.5})


def test_stamps_that_are_all_a_little_late_make_no_gap(cut):
    assert len(cut(logger(2), **PLAIN).arrays()["x"]) == 598


def test_notes_are_not_snapped_onto_readings(cut):
    readings = logger(60)
    notes = pd.DataFrame({"at": readings["at"][[7, 90, 300]] + pd.to_timedelta([20, 290, 500], "s"), "lid": "open"})
    assert_same(
        cut(pd.concat([readings, notes]), **PLAIN, snap=True).arrays(), cut(readings, **PLAIN, snap=True).arrays()
    )


def test_a_logger_whose_stamps_scatter_has_no_partial_sums(cut):
    frame = logger(90)
    dataset = cut(frame.drop(index=[61, 62]), **PLAIN, resample="h", agg="sum", missing="keep")
    assert np.flatnonzero(dataset.rows()["v"].isna()).tolist() == [10]
    assert dataset.apply(frame[:-4], last=True).arrays("test")["x"][0, -1, 0] == frame["v"][588:594].sum()


def traded_days():
    days = pd.bdate_range("2023-01-02", periods=120).delete([20, 53])
    return pd.DataFrame({"time": days, "v": 100.0 + np.arange(len(days)) % 7})


def test_a_sum_lacks_the_days_on_which_only_other_series_traded(cut):
    days = traded_days()
    frame = pd.concat([days.assign(id="a"), days.drop([6, 7]).assign(id="halted")])
    sums = cut(frame, **PLAIN, id="id", resample="W", agg="sum", missing="keep").rows()
    assert sums.loc[sums["v"].isna(), ["series", "time"]].values.tolist() == [["halted", pd.Timestamp("2023-01-09")]]


def test_empty_weekends_and_holidays_change_no_weekly_sum(cut):
    padded = traded_days().set_index("time").asfreq("D").reset_index()
    found = cut(padded, **PLAIN, resample="W", agg="sum").rows()["v"]
    assert found.tolist() == traded_days().resample("W", on="time")["v"].sum().tolist()


def test_holidays_stay_closed_in_daily_bins_and_beside_a_zero_filled_feature(cut):
    days = traded_days()
    bars = pd.concat([days.assign(time=days["time"] + pd.Timedelta(hours=hour)) for hour in (10, 11, 12, 13)])
    expected = cut(days, **PLAIN).arrays()["x"]
    assert np.array_equal(cut(bars, **PLAIN, resample="B").arrays()["x"], expected)
    paying = days.assign(dividend=np.where(days.index % 20, np.nan, 0.4))
    assert np.array_equal(cut(paying, **PLAIN, target="v", zero_fill="dividend").arrays()["x"][..., :1], expected)


def test_a_later_moment_does_not_make_a_week_of_three_days_whole(cut):
    dataset, days = cut(traded_days(), **PLAIN, resample="W", agg="sum"), traded_days()
    with pytest.raises(seqcut.SeqcutError):
        dataset.apply(days[days["time"] <= "2023-05-17"], at="2023-05-22")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize(
    ("freq", "field", "options"),
    [
        ("B", "day_of_week", {"zero_fill": "v"}),
        ("B", "day_of_week", {"gaps": "break"}),
        ("MS", "month", {}),
        ("D", "day_of_week", {}),
    ],
)
def test_a_season_of_days_or_months_is_not_moved_by_a_change_of_the_clocks(cut, zone, freq, field, options):
    times = pd.date_range("2001-01-01", periods=400, freq=freq)
    rows = pd.DataFrame({"time": times, "v": 100 + 10.0 * getattr(times, field)})
    dataset = cut(rows, steps=20, predict=5, mode="sliding", tz=zone, anchor="season", scaler="none", **options)
    assert not dataset.arrays("train")["y"].any()
    assert dataset.score()["seasonal"]["mae"] == 0


def test_a_series_with_a_further_closed_day_is_offered_to_ignore_gaps(cut, caplog):
    days = pd.date_range("2024-01-01", periods=200)
    rows = pd.DataFrame([{"time": day, "shop": shop, "v": day.day} for shop in "pq" for day in days])
    rows = rows[(rows["shop"] == "p") | (rows["time"].dt.day_of_week > 0)]
    cut(rows, id="shop", steps=12, predict=7, min_steps=1, gaps="break")
    assert "--gaps ignore lets windows cross" in caplog.text and "--min-steps" not in caplog.text


def six_day_weeks(open_sunday):
    days = pd.date_range("2024-01-01", "2024-06-29")
    days = days[days.day_of_week < 6]
    rows = [pd.DataFrame({"time": days, "shop": shop, "sold": 100 + 10 * days.day_of_week}) for shop in "pq"]
    return pd.concat([*rows, pd.DataFrame({"time": [pd.Timestamp(open_sunday)], "shop": "p", "sold": 77})])


def test_a_last_sunday_of_one_shop_gives_the_others_no_monday(cut):
    rows = six_day_weeks("2024-06-30")
    dataset = cut(rows[rows["time"] < "2024-06"], id="shop", zero_fill="sold", steps=12, predict=6)
    lines = dataset.apply(rows, last=True).to_frame("repeat").groupby("series").first()
    assert lines["time"].tolist() == [pd.Timestamp("2024-07-01")] * 2 and lines["prediction"].tolist() == close(
        [77, 150]
    )


def test_an_open_sunday_does_not_move_the_season_where_no_day_is_a_holiday(cut):
    rows = six_day_weeks("2024-06-23")
    dataset = cut(rows[rows["time"] < "2024-06"], id="shop", zero_fill="sold", steps=12, predict=6)
    lines = dataset.apply(rows, at="2024-06-24").to_frame("seasonal")
    assert lines["prediction"].tolist() == close([100, 110, 120, 130, 140, 150] * 2)


def test_coming_rows_that_hold_a_feature_get_a_warning(cut, caplog):
    rows = pd.DataFrame(
        {"time": pd.date_range("2024-01-01", periods=90), "sold": 5.0, "temp": 1.5, "promo": [0, 1] * 45}
    )
    dataset = cut(rows, target="sold", known="promo", zero_fill="sold", steps=7, predict=3)
    rows.loc[85:, ["sold", "temp"]] = np.nan
    dataset.apply(rows, last=True)
    assert "count as observed" not in caplog.text
    rows.loc[85, "temp"] = 2.5
    dataset.apply(rows, last=True)
    assert 'the last rows have no "sold", but count as observed, since they have "temp"' in caplog.text
