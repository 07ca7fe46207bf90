"""Every guess is saved as a setting, and a later file is understood by it however little that file shows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut

DAILY_SUMS = {"steps": 2, "resample": "D", "agg": "sum", "scaler": "none", "dtype": "float64"}
CLOSING = np.array([17, 17, 17, 20, 17, 13, 12])  # on each weekday


def shop(weeks=8, closing=CLOSING, opening=9):
    """Return hourly sales from a Monday on."""
    times = pd.date_range("2024-01-01", periods=weeks * 168, freq="h")
    times = times[(times.hour >= opening) & (times.hour < closing[times.day_of_week])]
    return pd.DataFrame({"time": times, "sales": 1.0 + np.arange(len(times)) * 7 % 11})


def daily(frame):
    return frame.groupby(frame["time"].dt.floor("D"))["sales"].sum()


def served(dataset, frame, **options):
    return dataset.apply(frame, last=True, **options).arrays("test")["x"][..., 0].tolist()


def test_short_saturdays_and_one_late_evening_leave_every_sum_whole():
    late = pd.DataFrame({"time": pd.to_datetime(["2024-01-16 17:00"]), "sales": [5.0]})
    frame = pd.concat([shop(), late])
    assert seqcut.split(frame, **DAILY_SUMS, out="d").rows()["sales"].tolist() == daily(frame).tolist()


@pytest.mark.parametrize("lost", ["2024-01-18 19:00", "2024-01-20 09:00", "2024-01-23 12:00"])
def test_a_day_that_lacks_one_of_its_own_hours_has_no_sum(lost):
    frame = shop()
    sums = seqcut.split(frame[frame["time"] != lost], **DAILY_SUMS, missing="keep", out="d").rows()
    assert sums.loc[sums["sales"].isna(), "time"].tolist() == [pd.Timestamp(lost).floor("D")]


@pytest.mark.parametrize(
    ("now", "last_whole_day"),
    [("2024-02-22 16:00", "2024-02-21"), ("2024-02-22 19:00", "2024-02-22"), ("2024-02-24 12:00", "2024-02-24")],
)
def test_a_file_of_a_few_days_ends_with_its_last_whole_one(now, last_whole_day):
    frame = shop()
    seqcut.split(frame, **DAILY_SUMS, out="d").export("recipe.json")
    live = frame[frame["time"].between("2024-02-20", now)]
    assert served(seqcut.open("recipe.json"), live) == [daily(frame)[:last_whole_day][-2:].tolist()]


def test_each_series_keeps_its_own_hours_and_a_new_one_shows_its_own():
    early, late, new = shop(), shop(closing=CLOSING + 2), shop(opening=11, closing=CLOSING + 4)
    frame = pd.concat([early.assign(shop="a"), early.assign(shop="b"), late.assign(shop="c")])
    dataset = seqcut.split(frame, **DAILY_SUMS, id="shop", out="d")
    live = pd.concat([frame, new.assign(shop="d")]).query("time <= '2024-02-23 16:00'")
    until = ("2024-02-23", "2024-02-23", "2024-02-22", "2024-02-22")
    expected = [daily(own)[:day][-2:].tolist() for own, day in zip((early, early, late, new), until, strict=True)]
    assert served(dataset, live) == expected


def test_a_column_that_is_empty_at_night_has_a_schedule_of_its_own():
    times = pd.date_range("2024-01-01", periods=20 * 24, freq="h")
    frame = pd.DataFrame({"time": times, "sales": np.where((times.hour >= 9) & (times.hour < 17), times.day, np.nan)})
    frame["power"] = np.sin(np.arange(len(frame)))
    assert seqcut.split(frame, **DAILY_SUMS, out="d").rows()["sales"].tolist() == daily(frame).tolist()


def test_a_night_in_which_the_clocks_change_costs_a_closed_shop_nothing():
    times = pd.date_range("2024-10-07", "2024-11-17 23:00", freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times, "sales": 1.0 * times.day})[(times.hour >= 9) & (times.hour < 17)]
    assert seqcut.split(frame, **DAILY_SUMS, out="d").rows()["sales"].tolist() == daily(frame).tolist()


def test_readings_at_a_slower_rate_lack_some_unless_resample_is_given_again(caplog):
    frame = shop(closing=np.full(7, 24), opening=0)
    dataset, slower = seqcut.split(frame, **DAILY_SUMS, out="d"), frame[::2]
    with pytest.raises(seqcut.SeqcutError):
        served(dataset, slower)
    assert "--resample D" in caplog.text
    assert served(dataset, slower, resample="D") == [daily(slower)[-2:].tolist()]
    assert seqcut.split(slower, like="d", resample="D", out="e").rows()["sales"].tolist() == daily(slower).tolist()


def test_a_few_days_of_events_end_as_the_training_file_shows():
    seconds = np.sort(np.random.default_rng(0).integers(0, 30 * 86_400, 6000))
    frame = pd.DataFrame(
        {"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"), "sales": seconds % 7 + 1.0}
    )
    dataset = seqcut.split(frame, **DAILY_SUMS | {"steps": 1}, out="d")
    assert served(dataset, frame[frame["time"].between("2024-01-20", "2024-01-21 18:00")]) == [
        [daily(frame)["2024-01-20"]]
    ]
    with pytest.raises(seqcut.SeqcutError):
        served(dataset, frame[frame["time"].between("2024-01-21", "2024-01-21 18:00")])


def test_like_keeps_a_feature_that_stands_still_tonight_and_leaves_out_one_that_stood_still_then():
    frame = shop(closing=np.full(7, 24), opening=0).assign(other=lambda rows: rows["sales"] ** 2)
    seqcut.split(frame.assign(promo=frame["sales"] // 9, version=3), steps=2, out="then")
    tonight = frame.assign(promo=1, version=frame["sales"] // 9)
    dataset = seqcut.split(tonight, like="then", exclude="other", out="now")
    assert dataset.manifest["columns"]["features"] == ["sales", "promo"]


def test_like_keeps_taking_holes_for_holidays():
    days = pd.bdate_range("2024-01-01", periods=200)
    frame = pd.DataFrame({"time": days, "price": np.sin(np.arange(200))})
    seqcut.split(frame.drop(index=[30, 90]), steps=3, out="then")
    dataset = seqcut.split(frame[frame.index % 9 != 4], like="then", refit=True, out="now")
    assert dataset.manifest["cleaning"] == {"closed_days": 22}


def test_like_keeps_the_column_of_a_pivoted_word_that_is_absent_tonight():
    frame = shop(closing=np.full(7, 24), opening=0)
    both = pd.concat([frame.assign(name="a"), frame.assign(name="b")])
    seqcut.split(both, pivot="name=sales", steps=2, missing="keep", out="then")
    x = seqcut.split(both[both["name"] == "a"], like="then", out="now").arrays("test")["x"]
    assert np.isfinite(x[..., 0]).all() and np.isnan(x[..., 1]).all()


def test_one_row_of_a_joined_table_holds_as_long_as_its_rows_did_in_training():
    days = pd.DataFrame({"time": pd.date_range("2023-01-01", "2023-12-31"), "sales": np.sin(np.arange(365))})
    rates = pd.DataFrame({"time": pd.date_range("2023-01-01", periods=12, freq="MS"), "rate": np.arange(12) + 0.5})
    rates.to_csv("rates.csv", index=False)
    dataset = seqcut.split(days, join="rates.csv", known="rate", steps=3, scaler="none", out="d")
    rates[-1:].to_csv("rates.csv", index=False)
    marks = dataset.apply(days[-15:-5], last=True).arrays("test")["y_mark"]
    assert marks[0, :, -1].tolist() == [11.5]


def test_a_short_file_ends_its_date_with_midnight_as_the_training_file_did():
    times = pd.date_range("2024-01-01 01:00", periods=240, freq="h")
    written = (times - pd.Timedelta(minutes=1)).strftime("%Y-%m-%d ") + times.strftime("%H:%M")
    frame = pd.DataFrame({"time": written, "sales": np.sin(np.arange(240))})
    frame.to_csv("all.csv", index=False)
    frame[-28:-20].to_csv("live.csv", index=False)
    dataset = seqcut.split("all.csv", steps=8, scaler="none", dtype="float64", out="d")
    assert served(dataset, "live.csv") == [frame["sales"][-28:-20].tolist()]
    frame[-28:-20].sort_values("time").to_csv("sorted.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match="ended its date"):
        served(dataset, "sorted.csv")
    frame[-28:-20].replace({"time": {" 00:00": " 24:00"}}, regex=True).sort_values("time").to_csv("24.csv", index=False)
    dataset.export("recipe.json")
    assert served(seqcut.open("recipe.json"), "24.csv") == [frame["sales"][-28:-20].tolist()]


def test_a_moment_between_two_rows_is_refused_with_one_that_works():
    frame = shop(closing=np.full(7, 24), opening=0)
    dataset = seqcut.split(frame, steps=2, out="d")
    with pytest.raises(seqcut.SeqcutError, match="between two steps") as refusal:
        dataset.apply(frame, at="2024-02-01 10:30")
    assert len(dataset.apply(frame, at=refusal.value.hint.rpartition("such as ")[2]).arrays("test")["x"]) == 1


def test_coming_times_keep_to_each_weekdays_own_hours():
    frame = shop()
    dataset = seqcut.split(frame, steps=2, predict=2, gaps="ignore", out="d")
    live = frame[frame["time"].between("2024-02-24", "2024-02-24 11:00")]
    coming = dataset.apply(live, last=True).to_frame("repeat")["time"]
    assert list(map(str, coming)) == ["2024-02-24 12:00:00", "2024-02-25 09:00:00"]


def test_inspect_shows_the_settings(cli):
    Path("shop.csv").write_text(shop().assign(version=2).to_csv(index=False, sep=";"))
    seqcut.split("shop.csv", **DAILY_SUMS, out="d")
    lines = [" ".join(line.split()) for line in cli("inspect", "d").out.splitlines()]
    hours = "Mon-Wed 09:00-17:00, Thu 09:00-20:00, Fri 09:00-17:00, Sat 09:00-13:00, Sun 09:00-12:00"
    assert {f"readings every 1 hour, {hours}", 'separator ";"', 'constant columns "version"'} <= set(lines)


def test_coming_times_keep_to_a_market_that_opens_at_half_past_and_ignore_one_late_evening():
    frame = shop(closing=np.array([16, 16, 16, 16, 16, 0, 0]))
    frame.loc[frame["time"].dt.hour == 9, "time"] += pd.Timedelta(minutes=30)
    late = pd.DataFrame({"time": pd.to_datetime(["2024-01-19 16:00"]), "sales": [5.0]})
    dataset = seqcut.split(pd.concat([frame, late]), steps=2, predict=3, gaps="ignore", out="d")
    coming = dataset.apply(frame[-7:], last=True).to_frame("repeat")["time"]
    assert list(map(str, coming)) == ["2024-02-26 09:30:00", "2024-02-26 10:00:00", "2024-02-26 11:00:00"]


def test_a_monthly_series_among_daily_ones_needs_each_month_of_its_quarter():
    days, months = (pd.date_range("2021-01-01", "2023-12-31", freq=step) for step in ("D", "MS"))
    frame = pd.concat(
        [pd.DataFrame({"time": times, "id": name}) for name, times in (("a", days), ("b", months.delete(4)))]
    )
    frame["sales"] = 1.0 + frame["time"].dt.month
    rows = seqcut.split(frame, **DAILY_SUMS | {"resample": "Q"}, id="id", missing="keep", out="d").rows()
    assert rows.loc[rows["sales"].isna(), ["series", "time"]].to_numpy().tolist() == [["b", pd.Timestamp("2021-04-01")]]


def test_like_learns_the_schedule_of_a_new_column():
    frame = shop(closing=np.full(7, 24), opening=0)
    frame["visitors"] = frame["sales"].where(frame["time"].dt.hour.between(9, 16))
    seqcut.split(frame, **DAILY_SUMS, features="sales", out="then")
    rows = seqcut.split(frame, like="then", features="sales,visitors", out="now").rows()
    assert rows["visitors"].tolist() == daily(frame.assign(sales=frame["visitors"])).tolist()


def test_a_month_that_is_begun_late_is_left_out_also_of_two():
    days = pd.bdate_range("2022-01-03", "2025-02-28")
    frame = pd.DataFrame({"time": days, "sales": 1.0 + days.day % 3})
    dataset = seqcut.split(frame, **DAILY_SUMS | {"resample": "M"}, out="d")
    with pytest.raises(seqcut.SeqcutError, match="2 observed rows"):
        served(dataset, frame[frame["time"] >= "2025-01-20"])


def test_a_day_that_lacks_an_hour_has_still_happened():
    frame = shop(closing=np.full(7, 24), opening=0)
    dataset = seqcut.split(frame, **DAILY_SUMS, out="d")
    live = frame[frame["time"] != "2024-02-25 05:00"]
    with pytest.raises(seqcut.SeqcutError, match="2024-02-25, which is missing"):
        served(dataset, live)
    assert served(dataset, live, missing="ffill") == [[daily(frame)["2024-02-24"]] * 2]


def test_a_young_shop_has_the_usual_hours_only_if_its_own_agree_and_like_looks_again():
    old, other = shop(12), shop(12, closing=np.array([15, 15, 15, 15, 15, 12, 12]), opening=7)
    frames = {
        "a": old,
        "b": old,
        "alike": old[old["time"] >= "2024-02-15"],
        "other": other[other["time"] >= "2024-02-10"],
    }
    frame = pd.concat([own.assign(shop=name) for name, own in frames.items()])
    options = DAILY_SUMS | {"id": "shop", "missing": "keep", "split": "1,0,0"}
    rows = seqcut.split(frame[frame["time"] < "2024-02-26"], **options, out="then").rows()
    assert rows["sales"].notna().all()
    lost = frame[(frame["time"] != "2024-03-05 08:00") & (frame["time"] != "2024-03-07 19:00")]
    rows = seqcut.split(lost, like="then", out="now").rows()
    assert rows.loc[rows["sales"].isna(), "series"].tolist() == ["a", "alike", "b", "other"]


def test_a_new_shop_is_served_by_its_own_hours_from_a_short_file():
    dataset = seqcut.split(shop().assign(shop="a"), **DAILY_SUMS, id="shop", missing="ffill", out="d")
    new = shop(1, closing=np.full(7, 16), opening=10)
    assert served(dataset, new.assign(shop="b")) == [daily(new)[-2:].tolist()]


def test_zeros_do_not_finish_the_day_of_the_one_shop_that_is_open():
    on_weekdays = shop(closing=np.array([17] * 6 + [0]))
    frame = pd.concat([on_weekdays.assign(shop="a"), on_weekdays.assign(shop="b"), shop().assign(shop="c")])
    dataset = seqcut.split(
        frame[frame["time"] <= "2024-02-25 10:00"], **DAILY_SUMS, id="shop", zero_fill="sales", out="d"
    )
    assert dataset.rows()["time"].max() == pd.Timestamp("2024-02-24")


@pytest.mark.parametrize("kind", ["two rates", "late stamps"])
def test_meters_are_no_events_and_a_day_that_lacks_half_its_readings_has_no_sum(kind):
    def meter(name, step):
        times = pd.date_range("2024-01-01", "2024-01-30 23:59", freq=step)
        if kind == "late stamps":
            times += pd.to_timedelta(np.random.default_rng(0).integers(0, 20, len(times)), "s")
        frame = pd.DataFrame({"time": times, "meter": name, "sales": 1.0 + times.day})
        return frame[(times.day != 10) | (times.hour < 12)]

    frame = pd.concat([meter("a", "h"), meter("b", "30min" if kind == "two rates" else "h")])
    rows = seqcut.split(frame, **DAILY_SUMS, id="meter", missing="keep", out="d").rows()
    assert rows.loc[rows["sales"].isna(), "time"].tolist() == [pd.Timestamp("2024-01-10")] * 2


@pytest.mark.parametrize(
    ("options", "coming"), [({}, "2024-02-27 10:00"), ({"resample": "D", "agg": "sum"}, "2024-02-27")]
)
def test_coming_times_keep_to_each_shops_own_hours(options, coming):
    own = shop(closing=np.array([0, 15, 15, 15, 15, 15, 0]), opening=10).assign(shop="c")
    frame = pd.concat([shop().assign(shop="a"), shop().assign(shop="b"), own])
    dataset = seqcut.split(frame, steps=2, id="shop", gaps="ignore", **options, out="d")
    assert dataset.apply(own[-20:], last=True).to_frame("repeat")["time"].tolist() == [pd.Timestamp(coming)]


def receipts(hours):
    """Return sales that come by chance within the hours of a shop."""
    starts = hours["time"].repeat(12)
    seconds = np.random.default_rng(1).integers(0, 3600, len(starts))
    return pd.DataFrame({"time": starts + pd.to_timedelta(seconds, "s"), "sales": 1.0 + seconds % 5}).sort_values(
        "time"
    )


def test_the_receipts_of_a_short_saturday_or_of_a_shop_that_closes_early_are_a_whole_day():
    early, late = receipts(shop()).assign(shop="early"), receipts(shop(closing=CLOSING + 4)).assign(shop="late")
    dataset = seqcut.split(pd.concat([early, late]), **DAILY_SUMS, id="shop", out="d")
    live = pd.concat([early, late]).query("'2024-02-21' <= time < '2024-02-25'")
    assert served(dataset, live) == [daily(own)[:"2024-02-24"][-2:].tolist() for own in (early, late)]
    assert served(dataset, early.query("'2024-02-19' <= time < '2024-02-22'")) == [
        daily(early)[:"2024-02-21"][-2:].tolist()
    ]


def test_a_file_without_any_promotion_is_served():
    days = pd.DataFrame({"time": pd.date_range("2023-01-01", periods=200), "sales": np.sin(np.arange(200))})
    days[["time"]][[day % 17 in (3, 9) and day < 150 for day in range(200)]].assign(promo=1.5).to_csv(
        "promos.csv", index=False
    )
    dataset = seqcut.split(days, join="promos.csv", known="promo", zero_fill="promo", steps=3, scaler="none", out="d")
    assert dataset.apply(days[-5:], last=True).arrays("test")["y_mark"][0, :, -1].tolist() == [0]


def test_a_closed_day_before_the_unfinished_one_is_a_zero():
    frame = shop(closing=np.array([17] * 6 + [0]))
    dataset = seqcut.split(frame, **DAILY_SUMS, zero_fill="sales", out="d")
    live = frame[frame["time"].between("2024-02-14", "2024-02-19 11:00")]
    assert served(dataset, live) == [[daily(frame)["2024-02-17"], 0]]


def test_a_meter_that_is_read_more_often_changes_no_other_meters_schedule():
    hourly = shop(closing=np.full(7, 24), opening=0)
    quarters = pd.DataFrame({"time": pd.date_range("2024-02-20", "2024-02-25 23:45", freq="15min"), "sales": 2.0})
    dataset = seqcut.split(pd.concat([hourly.assign(meter=name) for name in "ab"]), **DAILY_SUMS, id="meter", out="d")
    live = pd.concat([hourly[-72:].assign(meter="a"), quarters[:-2].assign(meter="b"), quarters.assign(meter="new")])
    assert served(dataset, live) == [daily(hourly)[-2:].tolist(), [192, 192], [192, 192]]
    assert dataset.apply(live, last=True).to_frame("repeat")["time"].dt.day.tolist() == [26, 25, 26]


def test_a_month_that_ends_on_a_holiday_is_whole_once_the_next_has_begun():
    days = pd.bdate_range("2022-01-03", "2024-03-28")
    frame = pd.DataFrame({"time": days, "sales": 1.0 + days.day % 3})
    dataset = seqcut.split(frame, **DAILY_SUMS | {"resample": "M"}, out="d")
    expected = [frame.groupby(frame["time"].dt.to_period("M"))["sales"].sum()[-2:].tolist()]
    listed = pd.concat([frame, pd.DataFrame({"time": [pd.Timestamp("2024-04-01")]})])
    assert dataset.apply(listed, at="2024-04-01").arrays("test")["x"][..., 0].tolist() == expected
    assert served(dataset, listed) == expected
    with pytest.raises(seqcut.SeqcutError, match="no window"):  # The last day may be no holiday, and merely late.
        dataset.apply(frame, at="2024-04-01")


@pytest.fixture
def days():
    return pd.DataFrame({"time": pd.date_range("2023-01-01", "2023-12-20"), "sales": np.sin(np.arange(354))})


@pytest.mark.parametrize("dated", ["MS", "ME"])
def test_a_monthly_row_holds_for_its_own_month_and_serves_a_few_days_of_the_next(days, dated):
    months = pd.DataFrame({"time": pd.date_range("2022-12-01", periods=13, freq=dated), "rate": np.arange(13) + 0.5})
    months.assign(plan=months["rate"] * 2).to_csv("months.csv", index=False)
    rows = seqcut.split(days, join="months.csv", known="plan", target="sales", steps=3, out="d").rows()
    assert rows["plan"].tolist() == (2 * rows["time"].dt.month + 1).tolist()
    assert rows["rate"].tolist() == (rows["time"].dt.month - 0.5).tolist()
    months[:-1].to_csv("months.csv", index=False)
    dataset = seqcut.split(days, join="months.csv", target="sales", steps=3, scaler="none", out="e")
    assert dataset.apply(days[-5:], last=True).arrays("test")["x"][0, :, 1].tolist() == [11.5] * 3


def test_changes_that_fall_in_successive_months_are_no_monthly_table(days):
    dates = pd.to_datetime(["2023-01-01", "2023-02-13", "2023-03-01", "2023-04-09", "2023-05-20", "2023-07-10"])
    changes = pd.DataFrame({"time": dates, "price": np.arange(6) + 0.5})
    changes.to_csv("prices.csv", index=False)
    rows = seqcut.split(days, join="prices.csv", missing="ffill", max_fill=400, steps=3, out="d").rows()
    assert rows.set_index("time")["price"].dropna()[dates].tolist() == changes["price"].tolist()


def test_the_sum_of_a_finer_joined_table_needs_all_its_rows(days):
    hours = pd.date_range("2023-01-01", "2023-12-20 09:00", freq="h").drop(pd.Timestamp("2023-03-04 05:00"))
    pd.DataFrame({"time": hours, "rain": 0.5 + hours.hour % 2}).to_csv("rain.csv", index=False)
    rows = seqcut.split(days, join="rain.csv", agg="rain=sum", missing="keep", steps=3, out="d").rows()
    assert rows.loc[rows["rain"] != 24, "time"].astype(str).tolist() == ["2023-03-04", "2023-12-20"]
    assert rows["rain"].isna().sum() == 2


def test_a_joined_table_keeps_its_order_of_day_and_month(days):
    prices = pd.DataFrame({"time": days["time"].dt.strftime("%d/%m/%Y"), "price": np.arange(354) % 5 + 0.5})
    prices.to_csv("prices.csv", index=False)
    dataset = seqcut.split(days, join="prices.csv", target="sales", steps=3, scaler="none", out="d")
    prices[90:95].to_csv("prices.csv", index=False)
    assert dataset.apply(days[90:95], last=True).arrays("test")["x"][0, :, 1].tolist() == [2.5, 3.5, 4.5]


def test_a_shop_keeps_its_own_closed_day_among_business_days_also_at_a_closed_moment():
    dates = pd.date_range("2024-01-02", "2024-05-25")
    open_days = {"a": dates[dates.day_of_week < 6], "b": dates[dates.day_of_week.isin(range(1, 6))]}
    frame = pd.concat(
        pd.DataFrame({"time": own, "shop": name, "sales": np.sin(own.day)}) for name, own in open_days.items()
    )
    dataset = seqcut.split(frame, id="shop", steps=3, predict=2, gaps="ignore", out="d")
    for when in ({"last": True}, {"at": "2024-05-27"}):
        assert dataset.apply(frame, **when).to_frame("repeat")["time"].dt.day.tolist() == [27, 28, 28, 29]


def test_a_moment_at_night_forecasts_the_next_open_hours():
    frame = shop()
    dataset = seqcut.split(frame, steps=2, predict=2, gaps="ignore", out="d")
    for live in (frame, frame[frame["time"] < "2024-02-20"]):
        coming = dataset.apply(live, at="2024-02-20 03:00").to_frame("repeat")["time"]
        assert list(map(str, coming)) == ["2024-02-20 09:00:00", "2024-02-20 10:00:00"]


def test_another_unit_is_refused(days):
    sold = np.arange(len(days)) % 9 + 1
    dataset = seqcut.split(days.assign(sales=[f"{each} kWh" for each in sold]), steps=2, scaler="none", out="d")
    assert served(dataset, days.assign(sales=[f"{each} KWH" for each in sold])) == [sold[-2:].tolist()]
    with pytest.raises(seqcut.SeqcutError, match='"MWh", and the dataset\'s file gave it in "kWh"'):
        served(dataset, days.assign(sales=[f"{each / 1000} MWh" for each in sold]))


@pytest.mark.parametrize("are_events", [False, True])
def test_a_file_that_begins_within_a_bin_does_not_serve_that_bin(are_events):
    frame = receipts(shop()) if are_events else shop()
    dataset = seqcut.split(frame, **DAILY_SUMS | {"agg": "sum" if are_events else "mean"}, out="d")
    assert served(dataset, frame[frame["time"] >= "2024-02-24"]) == served(dataset, frame)
    with pytest.raises(seqcut.SeqcutError, match="2 observed rows"):
        served(dataset, frame[frame["time"] >= "2024-02-24 11:00"])


def test_a_short_day_with_a_lunch_break_is_no_table_of_events():
    frame = shop().query("time.dt.hour != 11")
    frame = frame[frame["time"] != pd.Timestamp("2024-02-06 14:00")]
    rows = seqcut.split(frame, **DAILY_SUMS, missing="keep", out="d").rows()
    assert rows.loc[rows["sales"].isna(), "time"].tolist() == [pd.Timestamp("2024-02-06")]


def test_a_monthly_table_may_come_to_be_dated_by_its_ends(days):
    def write(dated):
        pd.DataFrame({"time": pd.date_range("2023-01-01", periods=12, freq=dated), "plan": np.arange(12) + 1.5}).to_csv(
            "months.csv", index=False
        )

    write("MS")
    dataset = seqcut.split(days, join="months.csv", known="plan", steps=3, scaler="none", out="d")
    write("ME")
    assert dataset.apply(days, at="2023-05-15").arrays("test")["y_mark"][0, :, -1].tolist() == [5.5]


def test_a_late_count_is_forecast_from_the_unfinished_bin(days):
    dataset = seqcut.split(days, steps=3, resample="2D", agg="count", delay="sales=1", out="d")
    live = days[:101].assign(sales=days["sales"][:98])
    assert dataset.apply(live, last=True).to_frame("repeat")["time"].tolist() == [days["time"][100]]


def test_like_learns_the_open_days_of_a_new_shop_and_resample_those_of_all():
    six_days, five_days = shop(closing=np.array([17] * 6 + [0])), shop(closing=np.array([17] * 5 + [0, 0]))
    options = DAILY_SUMS | {"id": "shop", "gaps": "ignore", "split": "1,0,0"}
    then = seqcut.split(six_days.assign(shop="a"), **options, out="then")
    now = seqcut.split(pd.concat([six_days.assign(shop="a"), five_days.assign(shop="b")]), like="then", out="now")
    for served_by in (
        now.apply(five_days[-24:].assign(shop="b"), last=True),
        then.apply(five_days.assign(shop="a"), last=True, resample="D"),
    ):
        assert served_by.to_frame("repeat")["time"].tolist() == [pd.Timestamp("2024-02-26")]


@pytest.mark.parametrize("faster_from", ["2024-02-10", "2024-02-24"])
def test_neither_a_faster_rate_nor_a_reading_sent_again_hides_a_hole(faster_from):
    times = pd.date_range("2024-01-01", "2024-02-25 23:45", freq="15min")
    times = times[(times.minute == 0) | (times >= faster_from)].append(pd.to_datetime(["2024-01-09 03:00:20"]))
    times = times[(times != "2024-01-09 19:00") & ((times < "2024-02-24 06:00") | (times > "2024-02-24 17:00"))]
    frame = pd.DataFrame({"time": times, "sales": 1.0 + times.day})
    rows = seqcut.split(frame, **DAILY_SUMS, missing="keep", out="d").rows()
    assert rows.loc[rows["sales"].isna(), "time"].astype(str).tolist() == ["2024-01-09", "2024-02-24"]


def test_hours_that_shift_for_the_summer_keep_their_sums():
    local = shop(26, closing=np.full(7, 17))
    frame = local.assign(time=local["time"].dt.tz_localize("Europe/Berlin").dt.tz_convert(None))
    sums = seqcut.split(frame, **DAILY_SUMS, out="d").rows()["sales"].tolist()
    assert len(sums) >= len(daily(frame)) - 2 and not np.isnan(sums).any()


def test_coming_days_take_the_offset_of_the_last_reading():
    times = pd.date_range("2024-09-20", "2024-10-27 23:00", freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times.astype(str), "sales": 1.0 + times.day})
    coming = seqcut.split(frame, **DAILY_SUMS, out="d").apply(frame, last=True).to_frame("repeat")["time"]
    assert coming.tolist() == [pd.Timestamp("2024-10-28 00:00+01:00")]


def test_a_slower_column_or_series_of_a_wide_table_keeps_its_sums():
    times = pd.date_range("2024-01-01", "2024-02-25 23:45", freq="15min")
    frame = pd.DataFrame({"time": times, "fast": 1.0 + times.day, "slow": np.where(times.minute, np.nan, times.day)})
    expected = frame.resample("D", on="time").sum()
    assert seqcut.split(frame, **DAILY_SUMS, out="d").rows()["slow"].tolist() == expected["slow"].tolist()
    rows = seqcut.split(frame, **DAILY_SUMS, wide="columns", out="e").rows()
    assert rows["value"].tolist() == [*expected["fast"], *expected["slow"]]


@pytest.mark.parametrize(
    ("first", "later", "value"), [("1.234,5", "1.382", 1382), ("0,950", "1,382", 1.382), ("3.5M", "2K", 2000)]
)
@pytest.mark.parametrize("sep", [",", ";", None])
def test_a_short_joined_table_is_read_as_the_long_one_was_whatever_the_input(first, later, value, sep):
    days = pd.date_range("2024-01-01", periods=60)
    sales = pd.DataFrame({"time": days[:-3], "sales": np.arange(57) * 7 % 11})
    if sep:
        sales.to_csv("sales.csv", sep=sep, index=False)
    source = "sales.csv" if sep else sales
    prices = pd.DataFrame({"time": days, "price": [first] + [later] * 59})
    prices.to_csv("prices.csv", index=False)
    dataset = seqcut.split(source, join="prices.csv", known="price", steps=2, scaler="none", marks="none", out="d")
    prices.tail(9).to_csv("prices.csv", index=False)
    assert dataset.apply(source, last=True).arrays("test")["y_mark"].item() == pytest.approx(value)


def test_a_first_bin_that_is_begun_late_is_not_served_though_it_is_the_only_one():
    minutes = np.random.default_rng(0).integers([0, 540], [60, 1140], (6000, 2)) @ [1440, 1]
    sales = pd.DataFrame({"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(minutes), "min"), "sales": 2.0})
    dataset = seqcut.split(sales, **DAILY_SUMS | {"steps": 1}, out="d")
    assert served(dataset, sales[sales["time"] >= "2024-02-29"]) == [[daily(sales).iloc[-1]]]
    with pytest.raises(seqcut.SeqcutError):
        served(dataset, sales[sales["time"] >= "2024-02-29 15:00"])


@pytest.mark.parametrize("gained", [{"source": "till"}, {"promo": 7}])
def test_a_join_keeps_its_keys_and_its_columns_when_the_files_gain_others(gained):
    days = pd.date_range("2024-01-01", periods=60)
    sales = pd.DataFrame({"time": days[:58], "sales": np.arange(58) * 7 % 11})
    promotions = pd.DataFrame({"time": days[[3, 9, 10, 25, 47, 58]], "promo": 1})
    promotions.to_csv("promo.csv", index=False)
    options = {"known": "promo", "zero_fill": "promo", "steps": 2, "predict": 2, "scaler": "none", "marks": "none"}
    dataset = seqcut.split(sales, join="promo.csv", **options, out="d")
    promotions.assign(source="office").to_csv("promo.csv", index=False)
    assert dataset.apply(sales.assign(**gained), last=True).arrays("test")["y_mark"].ravel().tolist() == [1, 0]
    assert seqcut.split(sales.assign(**gained), like="d", out="again").rows()["promo"].sum() == 5


def test_numbers_that_read_both_ways_are_refused_once_the_separator_has_changed():
    frame = pd.DataFrame({"time": pd.date_range("2023-01-01", periods=60), "v": np.arange(60) % 7 / 4 + 1.125})
    frame.loc[0, "v"] = 1.5
    frame.to_csv("old.csv", sep=";", decimal=",", index=False)
    frame[-2:].to_csv("new.csv", sep="\t", index=False)
    dataset = seqcut.split("old.csv", steps=2, scaler="none", out="d")
    with pytest.raises(seqcut.SeqcutError, match="may have decimals or thousands"):
        served(dataset, "new.csv")
    assert served(dataset, "new.csv", decimal=".") == [frame["v"][-2:].tolist()]


def test_a_known_column_that_stops_within_a_bin_has_no_value_there():
    times = pd.date_range("2024-01-01", periods=24 * 42, freq="h")
    frame = pd.DataFrame({"time": times, "load": np.sin(np.arange(len(times))), "heat": times.hour + times.day / 100})
    dataset = seqcut.split(frame, resample="D", known="heat", steps=2, predict=2, out="d")
    coming = frame.assign(load=frame["load"].mask(times >= "2024-02-10"))
    assert dataset.apply(coming, last=True).arrays("test")["y_mark"].shape[:2] == (1, 2)
    for end in ("2024-02-11 00:00", "2024-02-11 02:00"):
        with pytest.raises(seqcut.SeqcutError, match='"heat" has no value for 2024-02-11'):
            dataset.apply(coming[times <= end], last=True)
    with pytest.raises(seqcut.SeqcutError) as refused:
        dataset.apply(frame, last=True, missing="ffill", max_fill=1)
    assert "a larger --max-fill" in refused.value.hint


def test_a_label_alone_does_not_finish_a_bin():
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=101), "a": np.arange(101.0) % 7, "cost": 0.5})
    frame["cost"] += frame.index % 30
    dataset = seqcut.split(frame[:100], steps=2, resample="2D", missing="ffill", label_column="cost", out="d")
    live = frame.assign(a=frame["a"][:100])
    assert dataset.apply(live, last=True).cutoffs()["cutoff"].tolist() == [frame["time"][98]]
