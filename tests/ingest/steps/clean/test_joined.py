"""Joined values belong to a row's settled time, and cleaning steps come in an order that keeps each of them right."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, hourly

RAW = PLAIN | {"marks": "none"}


def days(count, start="2024-01-01"):
    return pd.date_range(start, periods=count)


def hours(count, start="2024-01-01", **more):
    return pd.date_range(start, periods=count, freq="h", **more)


def stored(dataset, name="features"):
    return np.load(Path(dataset.path, f"rows/{name}.npy"))


@pytest.fixture
def joining(cut, saved):
    return lambda main, other, **options: cut(pd.DataFrame(main), join=saved(pd.DataFrame(other)), **RAW | options)


@pytest.mark.parametrize(
    "dates", ["01-01 01-15 02-19 03-29 04-01", "01-01 01-08", "01-01 03-01 04-01", "01-01 01-15 01-29"]
)
def test_a_table_of_events_matches_only_their_days(joining, dates):
    events = {"date": [f"2024-{date}" for date in dates.split()], "holiday": 1}
    found = joining({"date": days(120), "v": 1}, events, zero_fill="holiday", known="holiday")
    assert days(120)[stored(found, "marks")[:, 0] == 1].strftime("%m-%d").tolist() == dates.split()


@pytest.mark.parametrize("filling", [{"zero_fill": "v"}, {"gaps": "fill"}])
def test_inserted_rows_have_their_own_joined_values(joining, filling):
    main = pd.DataFrame({"date": days(20), "v": 1, "region": "north"}).drop([4, 5])
    found = joining(main, {"date": days(20), "region": "north", "price": range(20)}, known="price", **filling)
    assert stored(found, "marks")[:, 0].tolist() == list(range(20))


def test_a_stamp_that_is_early_takes_the_hour_that_it_is_snapped_to(joining):
    main = {"time": hours(20) + pd.to_timedelta([0, -2, 3, -1, 2] * 4, "s"), "v": 1}
    found = joining(main, {"time": hours(20), "price": range(20)}, known="price", snap=True)
    assert stored(found, "marks")[:, 0].tolist() == list(range(20))


@pytest.mark.parametrize(
    ("options", "expected"), [({"agg": "rain=sum"}, 276), ({"resample": "D"}, 11.5), ({"agg": "first"}, 0)]
)
def test_a_finer_table_is_combined_or_refused(joining, options, expected):
    tables = {"date": days(9), "v": 1}, {"time": hours(216), "rain": np.arange(216) % 24}
    assert stored(joining(*tables, **options))[:, 1].tolist() == [expected] * 9
    with pytest.raises(Exception, match="--agg rain=mean"):
        joining(*tables)


def test_a_sum_does_not_multiply_a_joined_price(joining):
    main, options = {"time": hours(96), "v": 1, "shop": "u"}, {"resample": "D", "agg": "sum", "id": "shop"}
    assert stored(joining(main, {"date": days(4), "price": 3}, **options)).tolist() == [[24, 3]] * 4
    assert stored(joining(main, {"shop": ["u"], "size": 7}, **options)).tolist() == [[24, 7]] * 4


def test_a_joined_day_lasts_until_midnight_also_when_it_has_25_hours(joining):
    main = {"time": hours(120, "2024-10-25", tz="UTC"), "v": 1}
    found = joining(main, {"date": days(8, "2024-10-24"), "p": range(8)}, known="p", tz="Europe/Berlin")
    assert (stored(found, "marks") == 3).sum() == 25 and not found.manifest["cleaning"]


def test_two_matches_name_the_key(joining):
    with pytest.raises(Exception, match='both have "u"'):
        joining({"time": hours(9), "v": 1, "shop": "u"}, {"shop": ["u", "u"], "size": [1, 2]})


def test_logarithms_are_checked_after_the_bins_and_zeros_are_set_before(cut, refusal):
    frame = pd.DataFrame({"time": hours(96), "v": np.where(np.arange(96) // 24 == 2, -0.5, 1)})
    assert "-12 in column" in refusal(frame, **RAW, resample="D", agg="sum", log1p="v")
    frame["v"] = np.where(np.arange(96) % 2, np.nan, 2)
    assert stored(cut(frame, **RAW, resample="D", zero_fill="v")).ravel().tolist() == [1] * 4


def test_a_value_that_is_kept_out_of_training_is_not_carried_into_it(cut):
    row = np.arange(60)
    frame = pd.DataFrame({"v": np.select([row // 10 == 2, row == 30], [1000, np.nan], 1), "bad": row // 10 == 2})
    assert cut(frame, **RAW, train_where="bad=False", missing="ffill").arrays()["x"].max() == 1


def test_a_sum_that_lacks_readings_is_missing_and_an_unfinished_bin_is_left_out(cut):
    frame = pd.DataFrame({"date": days(155), "v": 1}).drop(40)
    options = RAW | {"resample": "M", "agg": "sum"}
    dataset = cut(frame, **options, missing="keep")
    np.testing.assert_equal(dataset.rows()["v"].to_numpy(), [31, np.nan, 31, 30, 31])
    assert dataset.manifest["cleaning"]["partial_bins"] == 1
    assert cut(frame, **options, zero_fill="v").rows()["v"].tolist() == [31, 28, 31, 30, 31]


def test_series_of_another_step_are_named(cut, caplog):
    frames = [hourly(200).assign(id="u"), hourly(40, freq="15min").assign(id="v"), hourly(9, freq="D").assign(id="w")]
    with pytest.raises(seqcut.SeqcutError, match='15 minutes in "v", and 1 day in "w"'):
        cut(pd.concat(frames), **RAW, id="id")
    cut(pd.concat(frames), **RAW, id="id", gaps="break")
    assert '15 minutes in "v", and 1 day in "w"' in caplog.text and "--snap" not in caplog.text


def test_a_steady_rate_that_is_off_a_round_one_has_no_gap(cut):
    frame = pd.DataFrame({"time": 1700000000014060 + np.arange(300) * 10060 + np.arange(300) % 3, "v": range(300)})
    dataset = cut(frame.assign(seconds_elapsed=np.arange(300) * 0.01006), **RAW, snap=True)
    assert "gaps" not in dataset.manifest["cleaning"] and dataset.manifest["columns"]["features"] == ["v"]


def test_members_come_in_natural_order(cut):
    members = pd.concat(hourly(9).assign(scene="s", who=who) for who in (10, 2))
    assert cut(members, **RAW, group="scene", id="who").manifest["ids"] == ["s/2", "s/10"]


def test_series_are_dealt_by_their_first_id_unless_all_are_named(saved):
    path = saved(pd.concat(hourly(9).assign(person=p, task=t) for p in "uvw" for t in "xyz"))

    def persons(dataset, split):
        return {dataset.manifest["ids"][number][0] for number in dataset.arrays(split)["series"]}

    options = {"steps": 2, "id": "person,task", "split_by": "series"}
    for fold in seqcut.folds(path, 3, **options, out="by person"):
        assert len(persons(fold, "test")) == 1 and not persons(fold, "test") & persons(fold, "train")
    with pytest.raises(seqcut.SeqcutError, match="--split-by person,task"):
        seqcut.folds(path, 4, **options, out="too many")
    assert len(seqcut.folds(path, 4, **options | {"split_by": "person,task"}, out="by both")) == 4


def test_rows_that_no_window_forecasts_are_counted(cli, saved):
    said = cli(
        "split",
        saved(pd.DataFrame({"v": range(20)})),
        "--steps=3",
        "--predict=3",
        "--split=12,0,8",
        "--eval-stride=3",
        "--json",
    )
    assert '"unforecast_rows": 2' in said.out and "rows not forecast" in said.err


def test_a_region_that_has_a_name_is_found_in_any_letter_case(cut):
    frame = pd.DataFrame({"date": days(365, "2021-01-01"), "v": 1})
    town, country = (cut(frame, **PLAIN, holidays=place).arrays()["x_mark"] for place in ("it-cesena", "IT"))
    differs = (town != country)[:, 0].any(axis=1)
    assert frame["date"][np.flatnonzero(differs)].astype(str).tolist() == ["2021-06-24"]


def test_holidays_are_saved_and_years_without_any_are_named(cut, caplog, monkeypatch):
    frame = pd.DataFrame({"date": days(400, "2021-01-01"), "v": 1})
    dataset = cut(frame, **PLAIN, holidays="DE-BY")
    monkeypatch.setattr("seqcut.recipe.transforms.marks._holidays", lambda place, year: [])
    assert (dataset.apply(frame).arrays("test")["x_mark"] == dataset.arrays()["x_mark"]).all()
    with pytest.raises(seqcut.SeqcutError, match="are known for 2021 to 2022"):
        cut(frame, **PLAIN, holidays="ES")


def readings(first, last, zone=None, **columns):
    times = pd.date_range(first, last, freq="h", tz=zone)
    return pd.DataFrame({"time": times} | {name: np.arange(len(times)) % size + 0.5 for name, size in columns.items()})


@pytest.mark.parametrize("written_in", ["Europe/Berlin", "UTC"])
def test_a_joined_day_follows_the_changes_of_the_clocks_without_a_zone(cut, saved, written_in):
    table = readings("2023-03-20", "2023-11-02 23:00", "Europe/Berlin", kwh=5, rain=7)
    rain = saved(table[["time", "rain"]].assign(time=table["time"].dt.tz_convert(written_in)))
    rows = cut(table[["time", "kwh"]], **PLAIN, join=rain, resample="D", agg="sum").rows()
    assert rows["rain"].tolist() == table.resample("D", on="time")["rain"].sum().tolist()


def test_a_day_in_which_a_finer_joined_table_begins_or_ends_has_no_mean(cut, saved):
    table = readings("2023-01-01", "2023-01-09 23:00", kwh=5, temp=24)
    options = {"join": saved(table[["time", "temp"]][3:-20]), "resample": "D", "missing": "keep"}
    found = cut(table[["time", "kwh"]], **PLAIN, **options).rows()["temp"]
    np.testing.assert_array_equal(found, [np.nan, *[12] * 7, np.nan])


@pytest.mark.parametrize("order", [1, -1])
def test_a_joined_table_of_another_step_than_the_datasets_is_refused(cut, saved, order):
    table = readings("2023-01-01", "2023-01-30 23:00", kwh=5, rain=7)
    trained, served = [
        saved(table[["time", "rain"]]),
        saved(table.resample("D", on="time")["rain"].sum().reset_index()),
    ][::order]
    dataset = cut(table[["time", "kwh"]], **PLAIN, join=trained)
    with pytest.raises(seqcut.SeqcutError, match="and in the dataset's joined table it was"):
        dataset.apply(table[["time", "kwh"]], join=served, last=True)


@pytest.mark.parametrize("dated", ["ME", "BME", "QE", "MS"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_month_takes_its_own_days_by_whichever_day_it_is_dated(cut, saved, dated, zone):
    daily = pd.DataFrame({"time": pd.date_range("2015-01-01", "2023-12-31", tz=zone)})
    daily["spend"] = np.random.RandomState(0).poisson(9, len(daily))
    sums = daily.groupby(daily["time"].dt.tz_localize(None).dt.to_period("Q" if dated == "QE" else "M"))["spend"].sum()
    times = pd.date_range("2015-01-01", periods=len(sums), freq=dated, tz=zone)
    sales = pd.DataFrame({"time": times, "sales": np.sin(np.arange(len(times)))})
    dataset = cut(sales, join=saved(daily), agg="spend=sum", target="sales", steps=2, scaler="none")
    assert dataset.rows()["spend"].tolist() == sums.tolist()
    assert dataset.apply(sales[-2:], last=True).arrays("test")["x"][0, :, 1].tolist() == sums[-2:].tolist()


def test_a_joined_month_may_be_dated_by_its_last_business_day(cut, saved):
    plans = pd.DataFrame({"time": pd.date_range("2023-01-01", periods=12, freq="BME"), "plan": np.arange(12) + 1.5})
    daily = pd.DataFrame({"time": pd.date_range("2023-01-01", "2023-12-31"), "sales": np.sin(np.arange(365))})
    rows = cut(daily, join=saved(plans), known="plan", steps=2).rows()
    assert rows["plan"].tolist() == (rows["time"].dt.month + 0.5).tolist()


def test_a_frame_in_place_of_a_joined_file_is_refused(cut):
    for given in (hourly(9), [hourly(9)]):
        with pytest.raises(seqcut.SeqcutError, match="takes a path, and no frame"):
            cut(hourly(9), join=given, steps=2)


@pytest.mark.parametrize(("times", "options"), [(days(30), {}), (hours(30 * 24), {"agg": "rain=sum"})])
def test_rows_that_two_exports_share_count_once(joining, times, options):
    main, weather = {"time": days(30), "a": range(30)}, pd.DataFrame({"time": times, "rain": np.arange(len(times)) % 7})
    overlapping = pd.concat([weather[:20], weather[12:]])
    found, expected = (stored(joining(main, each, steps=2, **options)) for each in (overlapping, weather))
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(seqcut.SeqcutError, match="matches two rows"):
        joining(main, pd.concat([weather, weather[3:4].assign(rain=99)]), steps=2, **options)


@pytest.mark.parametrize(("freq", "length"), [("D", 24), ("W", 168), ("B", 24)])
def test_a_row_of_the_last_minute_of_a_day_gets_the_hours_that_it_ends(joining, freq, length):
    dates = pd.date_range("2024-01-07", periods=12, freq=freq)
    main = {"date": dates + pd.Timedelta("23:59:00"), "v": range(12)}
    found = joining(main, {"date": hours(2400), "hour": range(2400)}, agg="min", features="v,hour")
    assert stored(found)[:, 1].tolist() == (dates.day_of_year * 24 - length).tolist()


def test_a_row_of_the_evening_does_not_get_the_hours_of_the_next_day(joining):
    main, other = {"date": days(12) + pd.Timedelta("18h"), "v": range(12)}, {"date": hours(400), "hour": range(400)}
    with pytest.raises(seqcut.SeqcutError, match=r"before or after that time(?s:.*)--resample"):
        joining(main, other, agg="hour=max", features="v,hour")
    found = joining(main, other, agg="hour=max", features="v,hour", resample="1 day")
    assert stored(found)[:, 1].tolist() == list(range(23, 12 * 24, 24))


@pytest.mark.parametrize("has_epochs", ["main", "other"])
def test_epoch_times_are_matched_with_local_ones_as_instants(joining, has_epochs):
    times = hours(100, "2024-10-25", tz="Europe/Berlin")
    columns = {name: times.astype(str) for name in ("main", "other")} | {has_epochs: times.as_unit("s").asi8}
    main, other = {"time": columns["main"], "v": np.arange(100) % 7}, {"time": columns["other"], "w": range(100)}
    assert stored(joining(main, other, features="v,w"))[:, 1].tolist() == list(range(100))


@pytest.mark.parametrize("freq", ["h", "15min"])
def test_a_plain_date_gets_all_hours_of_the_day_on_which_the_clocks_go_back(joining, freq):
    times = pd.date_range("2024-10-20", "2024-11-02", freq=freq, tz="Europe/Berlin")
    other = pd.DataFrame({"date": times.astype(str), "w": np.arange(len(times)) % 11})
    found = joining({"date": days(12, "2024-10-20"), "v": range(12)}, other, agg="w=sum", features="v,w")
    assert stored(found)[:, 1].tolist() == other.groupby(times.date)["w"].sum().tolist()[:12]


def test_a_repeated_hour_without_an_offset_gets_the_earlier_of_its_rows(joining):
    other = {"time": hours(73, "2024-10-26", tz="Europe/Berlin").astype(str), "w": range(73)}
    found = joining({"time": hours(72, "2024-10-26"), "v": np.arange(72) % 7}, other, features="v,w")
    assert stored(found)[:, 1].tolist() == [*range(27), *range(28, 73)]


def test_plain_dates_beside_hours_in_utc_get_a_warning(joining, caplog):
    other = {"date": hours(300, tz="UTC").astype(str), "w": np.arange(300) % 11}
    joining({"date": days(12), "v": range(12)}, other, agg="w=sum", features="v,w")
    assert "says that it is in UTC" in caplog.text


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin"])
@pytest.mark.parametrize("as_epochs", [False, True])
def test_midnights_in_utc_are_plain_dates_in_any_zone(joining, zone, as_epochs):
    def in_utc(dates):
        return dates.as_unit("ms").asi8 if as_epochs else dates.strftime("%Y-%m-%dT%H:%M:%SZ")

    months = pd.date_range("2023-12-01", periods=6, freq="MS")
    main, other = (
        {"date": in_utc(days(100)), "v": np.arange(100) % 7},
        {"date": in_utc(months), "month": months.month % 12},
    )
    found = joining(main, other, tz=zone, features="v,month")
    assert found.rows()["time"].tolist() == days(100).tz_localize(zone).tolist()
    assert stored(found)[:, 1].tolist() == (days(100).month - 1).tolist()


def test_a_week_counts_for_the_month_in_which_it_ends(joining):
    months, mondays = (
        pd.date_range("2024-01-01", periods=12, freq="MS"),
        pd.date_range("2023-12-04", periods=60, freq="7D"),
    )
    found = joining(
        {"date": months, "v": range(12)}, {"date": mondays, "week": range(60)}, agg="max", features="v,week"
    )
    last_ended = np.searchsorted(mondays + pd.Timedelta(days=7), months + pd.offsets.MonthBegin(), side="right") - 1
    assert stored(found)[:, 1].tolist() == last_ended.tolist()


def test_a_period_of_five_weeks_is_not_read_before_it_has_ended(joining):
    starts = pd.Timestamp("2023-11-05") + pd.to_timedelta(np.cumsum([0, *[28, 28, 35] * 5]), "D")
    found = joining({"date": days(300), "v": np.arange(300) % 7}, {"date": starts, "p": range(16)}, features="v,p")
    assert stored(found)[:, 1].tolist() == (np.searchsorted(starts, days(300), side="right") - 2).tolist()


@pytest.mark.parametrize("weekday", ["FRI", "SUN"])
def test_a_week_that_is_dated_by_its_last_day_gets_none_after_it(joining, caplog, weekday):
    visits = pd.Series(np.arange(140.0) ** 2, days(140))
    weeks = visits.resample(f"W-{weekday}").sum()[1:-2]
    tables = {"date": weeks.index, "v": 1}, {"date": visits.index, "visits": visits.to_numpy()}
    assert stored(joining(*tables, agg="sum"))[:, 1].tolist() == weeks.tolist()
    assert "up to that day; if it is the first day of the week, add --resample 1W" in caplog.text
    from_the_date = [visits[date:][:7].sum() for date in weeks.index]
    assert stored(joining(*tables, agg="sum", resample="1W"))[:, 1].tolist() == from_the_date


def test_a_month_that_is_dated_in_its_middle_gets_its_own_days(joining):
    middles = pd.date_range("2024-01-01", periods=10, freq="MS") + pd.Timedelta(days=14)
    found = joining({"date": middles, "v": 1}, {"date": days(366), "month": days(366).month}, agg="max")
    assert stored(found)[:, 1].tolist() == list(range(1, 11))


def test_weeks_that_are_now_dated_on_another_day_are_refused_beside_a_join(joining):
    weeks = pd.DataFrame({"date": days(210)[::7], "v": 1})
    dataset = joining(weeks, {"date": days(210)[::7], "price": range(30)})
    with pytest.raises(seqcut.SeqcutError, match="dated on a Sunday, and the dataset's were dated on a Monday"):
        dataset.apply(weeks.assign(date=weeks["date"] + pd.Timedelta(days=6)))


def test_a_day_that_is_a_midnight_in_utc_does_not_end_in_the_local_evening(joining):
    main = {"time": hours(96, "2024-01-02", tz="America/New_York"), "v": 1}
    found = joining(main, {"date": days(9).tz_localize("UTC"), "total": days(9).day})
    assert stored(found)[:, 1].tolist() == np.repeat([1, 2, 3, 4], 24).tolist()


def test_the_days_to_forecast_keep_their_prices_when_the_clocks_go_back(joining):
    dates = pd.date_range("2024-10-01", periods=31, tz="Europe/Berlin")
    rows = pd.DataFrame({"date": dates[:25], "v": 1})
    dataset = joining(rows, {"date": dates, "price": dates.day}, known="price", predict=5)
    assert dataset.apply(rows, last=True).arrays("test")["y_mark"].ravel().tolist() == [26, 27, 28, 29, 30]


def test_events_that_are_stamped_at_the_end_of_their_days_match_those(joining):
    events = {"date": [f"2024-01-{day:02} 23:59:59" for day in (3, 4, 11, 20, 26)], "holiday": 1}
    found = joining({"date": days(30), "v": 1}, events, zero_fill="holiday", known="holiday")
    assert days(30)[stored(found, "marks")[:, 0] == 1].day.tolist() == [3, 4, 11, 20, 26]


@pytest.mark.parametrize(
    ("shops", "numbers"), [("p", [0, 9, 12, 22, 29, 32, 37, 40, 43]), ("pq", [0, 2, 5, 8]), ("p", [1, 4, 5, 6, 8, 11])]
)
def test_events_that_lie_evenly_by_chance_last_one_day(joining, shops, numbers):
    main = [{"date": day, "shop": shop, "v": 1} for shop in shops for day in days(50)]
    events = [{"date": day, "shop": shop, "promo": 1} for shop in shops for day in days(50)[numbers]]
    found = joining(main, events, id="shop", zero_fill="promo", known="promo")
    assert np.flatnonzero(stored(found, "marks")[:50, 0]).tolist() == numbers


def test_a_flag_that_is_filled_with_zeros_invents_no_readings(joining):
    main = [{"date": day, "shop": shop, "v": day.day} for shop in "pq" for day in days(120)]
    main = pd.DataFrame(main).drop([*range(20, 50), *range(180, 240)])
    holidays = {"date": days(120)[[3, 4, 40, 100]], "holiday": 1}
    found = joining(main, holidays, id="shop", known="holiday", zero_fill="holiday", steps=7)
    assert stored(found)[:, 0].tolist() == main["v"].tolist()


def test_a_joined_table_that_has_long_ended_is_named_where_nothing_limits_the_filling(joining, caplog):
    main, weather = {"date": days(120), "v": 1}, pd.DataFrame({"date": days(120), "temp": range(120)})
    joining(main, weather[:-2], target="v", zero_fill="v", steps=7)
    assert "ends at" not in caplog.text
    joining(main, weather[:60], target="v", zero_fill="v", steps=7)
    assert 'ends at 2024-02-29, and all later rows get its last "temp"' in caplog.text


def test_holidays_on_which_no_row_lies_are_offered_zeros(joining):
    open_days, closed = pd.DataFrame({"date": pd.bdate_range("2024-01-01", periods=40), "v": 1}), [7, 22, 23]
    tables = open_days.drop(closed), {"date": open_days["date"][closed], "holiday": 1}
    with pytest.raises(seqcut.SeqcutError, match="--zero-fill holiday,v"):
        joining(*tables, known="holiday")
    assert np.flatnonzero(stored(joining(*tables, known="holiday", zero_fill="holiday,v"), "marks")).tolist() == closed


def test_the_hint_to_combine_a_finer_table_covers_all_its_columns(joining):
    tables = {"date": days(9), "v": 1}, {"time": hours(216), "rain": np.arange(216) % 24, "sun": np.arange(216) % 2}
    with pytest.raises(seqcut.SeqcutError, match="all columns alike, as in --agg mean"):
        joining(*tables)
    assert stored(joining(*tables, agg="mean"))[0].tolist() == [1, 11.5, 0.5]


def test_the_coming_rows_are_not_tested_as_zeros(cut):
    rows = pd.DataFrame({"date": days(60), "price": np.arange(60) % 3, "sold": [*range(1, 51), *[None] * 10]})
    dataset = cut(rows, known="price", zero_fill="sold", steps=3, split="rest,5,5", scaler="none")
    assert dataset.arrays("test")["y"].ravel().tolist() == [46, 47, 48, 49, 50]


def test_a_change_of_a_closed_day_or_from_before_the_file_is_carried(joining):
    open_days = days(120)[days(120).day_of_week < 6]
    changes = pd.Series([2.0, 2.9, 2.6, 3.1], pd.to_datetime(["2023-12-20", "2024-02-11", "2024-03-06", "2024-04-14"]))
    rows, expected = pd.DataFrame({"date": open_days, "v": 1}), changes.reindex(open_days, method="ffill")
    prices = {"date": changes.index, "price": changes.to_numpy()}
    dataset = joining(rows, prices, known="price", missing="ffill", max_fill=60, predict=3, dtype="float64")
    assert stored(dataset, "marks")[:, 0].tolist() == expected.tolist()
    short = rows[rows["date"].between("2024-04-08", "2024-04-12")]
    assert dataset.apply(short, last=True, missing="ffill").arrays("test")["y_mark"].ravel().tolist() == [2.6, 3.1, 3.1]


def test_a_list_of_holidays_is_offered_zeros_first(joining):
    with pytest.raises(seqcut.SeqcutError) as caught:
        joining({"date": days(120), "v": 1}, {"date": days(120)[[3, 4, 40, 100]], "holiday": 1}, known="holiday")
    assert caught.value.hint.startswith(
        "if no row means 0, as in a list of holidays, give --zero-fill holiday; if each"
    )


def test_absent_zeros_are_not_left_out_of_a_mean_unless_that_is_asked_for(joining):
    holidays = {"date": days(70)[[3, 4, 40]], "holiday": 1}
    rows = pd.DataFrame({"date": days(70), "v": 7})
    with pytest.raises(seqcut.SeqcutError, match="--agg holiday=sum"):
        joining(rows, holidays, resample="W", zero_fill="holiday")
    with pytest.raises(seqcut.SeqcutError, match="--agg v=sum"):
        joining(rows.drop([9, 30]), holidays, resample="W", zero_fill="v,holiday", agg="holiday=sum")
    found = joining(rows.drop([9, 30]), holidays, resample="W", zero_fill="v,holiday", agg="sum")
    assert stored(found)[:2].tolist() == [[49, 2], [42, 0]]


def test_months_that_are_now_dated_by_their_first_days_get_only_their_own(joining):
    daily = {"date": days(500), "month": days(500).month}
    ends = pd.date_range("2024-01-01", periods=14, freq="BME")
    dataset = joining({"date": ends, "v": 1}, daily, agg="max", known="month", steps=2)
    served = dataset.apply(pd.DataFrame({"date": pd.date_range("2024-04-01", periods=3, freq="MS"), "v": 1}), last=True)
    assert [served.arrays("test")[name].ravel().tolist() for name in ("x_mark", "y_mark")] == [[5, 6], [7]]


def test_independent_rows_are_served_with_the_joins_that_they_were_trained_on(joining):
    weeks = pd.DataFrame({"date": days(420)[6::7], "v": np.arange(60) % 5, "kind": [0, 1] * 30})
    daily = {"date": days(440), "day": np.arange(440) + 0.5}
    dataset = joining(weeks, daily, agg="max", mode="rows", steps=1, label_column="kind", features="v,day", predict=0)
    assert stored(dataset)[:, 1].tolist() == (np.arange(6, 420, 7) + 0.5).tolist()
    assert np.array_equal(dataset.apply(weeks).arrays("test")["x"], stored(dataset))


def test_a_series_whose_weeks_have_a_weekday_of_their_own_is_served_alone(joining):
    rows = pd.concat(pd.DataFrame({"date": days(140)[day::7], "shop": n, "v": 1}) for n, day in enumerate([0, 0, 2]))
    dataset = joining(rows, {"date": days(160), "day": np.arange(160) + 0.5}, id="shop", agg="max")
    assert dataset.apply(rows[rows["shop"] == 2], last=True).arrays("test")["series"].tolist() == [2]


def test_two_prices_of_a_day_that_no_row_needs_do_no_harm(joining):
    prices = {"date": ["2023-12-30", "2023-12-30", "2024-01-01", "2024-01-11"], "price": [8, 9, 1, 2]}
    found = joining({"date": days(20), "v": 1}, prices, known="price", missing="ffill", max_fill=50)
    assert stored(found, "marks")[:, 0].tolist() == [1] * 10 + [2] * 10


@pytest.mark.parametrize("agg", ["mean", "max", "last"])
def test_a_day_in_which_a_joined_column_stops_has_no_value(joining, agg):
    weather = pd.DataFrame({"date": hours(240), "temp": np.arange(240.0), "wind": np.arange(240.0)})
    weather.loc[222:, "temp"] = weather.loc[:143, "temp"] = np.nan
    found = stored(joining({"date": days(10), "v": range(10)}, weather, agg=agg, features="temp,wind", missing="keep"))
    expected = weather.groupby(weather.index // 24)[["temp", "wind"]].agg(agg).to_numpy(copy=True)
    expected[-1, 0] = np.nan
    np.testing.assert_array_equal(found, expected)


def test_a_joined_column_that_is_empty_each_night_has_its_last_day(joining):
    sun = pd.DataFrame({"date": hours(240), "sun": np.arange(240.0), "wind": np.arange(240.0)})
    sun["sun"] = sun["sun"].where(sun["date"].dt.hour.between(6, 18))
    found = stored(joining({"date": days(10), "v": range(10)}, sun, agg="mean", features="sun"))
    assert found[:, 0].tolist() == [24 * day + 12 for day in range(10)]


def test_rows_that_get_the_month_before_are_not_said_to_lack_a_match(joining):
    index = {"date": pd.date_range("2024-01-01", periods=4, freq="MS"), "index": [5, 7, 6, 9]}
    found = joining({"date": days(112, "2024-01-30"), "v": np.arange(112) % 5}, index, features="index", missing="keep")
    assert np.isnan(stored(found)).sum() == found.manifest["cleaning"]["unmatched_rows"] == 2


def test_changes_that_all_fall_on_mondays_reach_the_first_row(joining):
    mondays = pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 1, 2, 5, 6, 7, 8, 11], "W")
    prices = pd.DataFrame({"date": mondays, "price": np.arange(8.0) + 10})
    sales = pd.DataFrame({"date": days(60, "2024-01-25"), "v": np.arange(60) % 5})
    found = joining(sales, prices, known="price", missing="ffill", max_fill=30)
    expected = prices.set_index("date")["price"].asof(sales["date"])
    assert stored(found, "marks")[:, 0].tolist() == expected.tolist()


@pytest.mark.parametrize("filling", [{"zero_fill": "v"}, {"missing": "ffill"}, {"missing": "mean"}])
def test_a_list_of_holidays_is_not_filled_with_holidays(joining, filling):
    holidays = {"date": ["2024-01-01", "2024-01-06", "2024-02-19"], "holiday": 1}
    with pytest.raises(seqcut.SeqcutError, match="is 1 in all rows") as caught:
        joining({"date": days(60), "v": np.arange(60) % 5}, holidays, known="holiday", **filling)
    assert re.search("--zero-fill (v,)?holiday", caught.value.hint)


@pytest.mark.parametrize("options", [{}, {"zero_fill": "holiday"}, {"zero_fill": "v"}])
def test_a_list_of_the_names_of_holidays_is_told_to_have_numbers(joining, options):
    holidays = {"date": ["2024-01-01", "2024-01-06", "2024-02-19"], "holiday": ["New Year", "Epiphany", "Carnival"]}
    with pytest.raises(seqcut.SeqcutError) as caught:
        joining({"date": days(60), "v": np.arange(60) % 5}, holidays, known="holiday", steps=7, **options)
    assert "write 1 in place of each word" in caught.value.hint


def test_a_week_that_is_stamped_in_the_morning_gets_its_own_days(joining):
    weeks = pd.date_range("2024-01-01 06:00", periods=8, freq="7D")
    daily = {"date": days(70), "w": np.arange(70)}
    found = stored(joining({"date": weeks, "v": np.arange(8) % 3}, daily, agg="max", features="w"))
    assert found[:, 0].tolist() == [7 * week + 6 for week in range(8)]


def test_a_joined_table_that_is_now_in_utc_gets_a_warning(cut, saved, caplog):
    sales = pd.DataFrame({"date": days(20, "2024-01-01").strftime("%Y-%m-%dT00:00:00Z"), "v": np.arange(20) % 3})
    weather = pd.DataFrame({"date": hours(480), "w": np.arange(480) % 7})
    path = saved(weather)
    dataset = cut(sales, join=path, agg="mean", **RAW)
    dataset.apply(sales)
    assert "had no offsets" not in caplog.text
    weather.assign(date=hours(480, tz="UTC")).to_csv(path, index=False)
    dataset.apply(sales)
    assert "had no offsets" in caplog.text
    cut(sales, like=dataset.path).apply(sales, fail_on_warning=True)


@pytest.mark.parametrize(("old", "new"), [("%m/%d/%Y", "%d.%m.%Y"), ("%d.%m.%Y", "%m/%d/%Y")])
@pytest.mark.parametrize("changed", ["input", "events"])
def test_a_single_day_in_another_form_of_date_is_not_taken_for_the_old_order(cut, saved, old, new, changed):
    def tables(times, dates, form, joined_form):
        rows = pd.DataFrame({"date": times.strftime(f"{form} %H:%M"), "v": np.arange(len(times)) % 5})
        return rows, pd.DataFrame({"date": pd.to_datetime(dates).strftime(joined_form), "event": 1})

    rows, events = tables(hours(720), ["2024-01-02", "2024-01-03", "2024-01-20"], old, old)
    path = saved(events)
    dataset = cut(rows, join=path, known="event", zero_fill="event", **RAW)
    forms = (new, "%Y-%m-%d") if changed == "input" else ("%Y-%m-%d", new)
    rows, events = tables(hours(12, "2024-02-05"), ["2024-02-05"], *forms)
    events.to_csv(path, index=False)
    with pytest.raises(seqcut.SeqcutError, match="the dataset's dates were"):
        dataset.apply(rows, last=True)
    assert dataset.apply(rows, last=True, dayfirst=new.startswith("%d")).arrays("test")["x_mark"].all()


@pytest.mark.parametrize("hours_with_a_value", ["by day", "a few"])
def test_a_joined_column_that_was_often_empty_is_served_from_a_short_file(cut, saved, hours_with_a_value):
    sales = pd.DataFrame({"date": days(30), "v": np.arange(30) % 3})
    weather = pd.DataFrame({"date": hours(720), "w": np.arange(720.0), "wind": np.arange(720) % 7})
    has_value = (
        weather["date"].dt.hour.between(6, 18) if hours_with_a_value == "by day" else weather["w"].between(699, 702)
    )
    weather["w"] = weather["w"].where(has_value)
    path = saved(weather)
    dataset = cut(sales, join=path, agg="max", features="w,wind", target="v", missing="keep", **RAW | {"steps": 2})
    weather[-48:].to_csv(path, index=False)
    assert dataset.apply(sales[-2:], last=True).arrays("test")["x"][0, -1, 0] == weather["w"].max()


def test_a_monthly_table_of_known_values_that_is_out_of_date_is_refused(cut, saved):
    prices = saved(pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6, freq="MS"), "price": range(6)}))
    dataset = cut(
        pd.DataFrame({"date": days(150), "v": np.arange(150) % 3}), join=prices, known="price", zero_fill="v", **RAW
    )
    with pytest.raises(seqcut.SeqcutError, match="no row has a match"):
        dataset.apply(pd.DataFrame({"date": days(20, "2024-10-01"), "v": np.arange(20) % 3}))


def test_a_constant_beside_other_joined_columns_is_no_list_of_holidays(joining):
    weather = pd.DataFrame({"date": days(60), "temp": np.arange(60) % 9, "quality": 1}).drop(30)
    found = joining({"date": days(60), "v": np.arange(60) % 5}, weather, missing="ffill", features="temp,quality")
    assert stored(found)[30].tolist() == [2, 1]


def test_joined_months_may_change_the_separator_of_their_dates(cut, saved):
    sales = pd.DataFrame({"date": days(150), "v": np.arange(150) % 3})
    months = pd.date_range("2023-01-01", periods=18, freq="MS")
    path = saved(pd.DataFrame({"date": months.strftime("%d/%m/%Y"), "price": range(18)}))
    dataset = cut(sales, join=path, known="price", **RAW)
    expected = dataset.apply(sales).arrays("test")["x_mark"]
    pd.DataFrame({"date": months.strftime("%d.%m.%Y"), "price": range(18)})[12:].to_csv(path, index=False)
    assert np.array_equal(dataset.apply(sales).arrays("test")["x_mark"], expected)


@pytest.mark.parametrize("dating", ["resampled", "on Mondays", "on Sundays"])
@pytest.mark.parametrize("agg", ["last", "mean"])
def test_weeks_without_a_change_get_the_latest_price(cut, refusal, saved, dating, agg):
    prices = pd.Series([10, 6, 10, 11.0], pd.to_datetime(["2023-12-06", "2024-03-12", "2024-03-15", "2024-05-23"]))
    path = saved(prices.rename_axis("date").rename("price").reset_index())
    dates = {"resampled": days(210), "on Mondays": days(210)[::7], "on Sundays": days(210)[6::7]}[dating]
    sales = pd.DataFrame({"date": dates, "v": np.arange(len(dates)) % 5})
    options = RAW | {"join": path, "known": "price", "missing": "ffill", "max_fill": 60}
    options |= {"resample": "W"} if dating == "resampled" else {}
    assert "--agg price=last" in refusal(sales, **options)
    dataset = cut(sales, **options, agg=f"price={agg}")
    expected = prices.asof(days(210)[6::7]).to_numpy(copy=True)
    expected[10] = 10 if agg == "last" else 8
    assert stored(dataset, "marks")[:, 0].tolist() == expected.tolist()
    served = dataset.apply(sales[sales["date"] >= "2024-06-03"], last=True, missing="ffill").arrays("test")
    assert (served["x_mark"] == 11).all() and (served["y_mark"] == 11).all()


def test_a_list_of_promotions_on_most_days_is_not_filled_with_promotions(joining):
    promotions = pd.DataFrame({"date": days(60), "promo": 1, "off": np.arange(60) % 4})[np.arange(60) % 5 < 3]
    with pytest.raises(seqcut.SeqcutError, match="is 1 in all rows"):
        joining({"date": days(60), "v": np.arange(60) % 5}, promotions, known="promo,off", missing="ffill")


def test_a_month_without_a_change_is_served(cut, saved):
    prices = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=7, freq="MS"), "price": range(7)}).drop(3)
    sales = pd.DataFrame({"date": days(240), "v": np.arange(240) % 3})
    dataset = cut(sales, join=saved(prices), known="price", missing="ffill", max_fill=100, **RAW)
    assert (dataset.apply(sales[-14:]).arrays("test")["x_mark"] == 6).all()


def test_many_readings_at_irregular_times_are_no_list_of_changes(joining):
    minutes = np.sort(np.random.default_rng(0).choice(20 * 1440, 700, replace=False))
    weather = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min"), "temp": minutes % 9})
    found = joining({"date": hours(480), "v": np.arange(480) % 5}, weather, known="temp", resample="D", missing="ffill")
    np.testing.assert_allclose(stored(found, "marks")[:, 0], weather.groupby(minutes // 1440)["temp"].mean(), rtol=1e-6)


@pytest.mark.parametrize("stamp", ["00:00", "08:01"])
def test_a_feature_gets_the_changes_of_closed_days_and_none_early(joining, stamp):
    times = pd.to_datetime(["2024-01-01 00:00", f"2024-01-14 {stamp}", f"2024-01-24 {stamp}", f"2024-02-18 {stamp}"])
    prices = pd.Series([2.0, 2.5, 2.2, 3.0], times, name="price").rename_axis("date")
    dates = pd.bdate_range("2024-01-01", periods=50)
    sales = {"date": dates, "v": np.arange(50) % 7}
    found = joining(sales, prices.reset_index(), target="v", features="price", missing="ffill", max_fill=50)
    np.testing.assert_allclose(stored(found)[:, 0], prices.asof(dates), rtol=1e-6)


def test_the_hint_to_carry_a_known_value_says_what_else_it_changes(cut, saved):
    sales = pd.DataFrame({"date": days(60), "v": np.arange(60) % 7})
    dataset = cut(sales, join=saved(sales.rename(columns={"v": "price"})), known="price", missing="mean", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="has no value for") as caught:
        dataset.apply(sales, last=True)
    assert "replaces the dataset's mean in all columns" in caught.value.hint


def test_a_joined_column_that_comes_in_spells_keeps_the_last_day_of_each(joining):
    snow = pd.DataFrame({"date": hours(1440), "snow": np.arange(1440.0)})
    snow["snow"] = snow["snow"].where(snow["snow"] % 480 < 130)
    found = stored(
        joining({"date": days(60), "v": np.arange(60) % 5}, snow, agg="max", features="snow", missing="keep")
    )
    np.testing.assert_array_equal(found[:, 0], snow.groupby(snow.index // 24)["snow"].max())


def test_a_change_on_most_days_at_any_time_is_still_a_list_of_changes(joining):
    minutes = np.sort(np.random.default_rng(0).choice(20 * 1440, 16, replace=False))
    prices = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min"), "price": range(16)})
    with pytest.raises(seqcut.SeqcutError, match="only now and then"):
        joining({"date": hours(480), "v": np.arange(480) % 5}, prices, known="price", resample="D", missing="ffill")


def test_a_list_of_words_is_carried_forward_if_that_is_asked_for(joining):
    tariffs = {"date": ["2024-01-01", "2024-01-06", "2024-02-19"], "tariff": ["a", "b", "c"]}
    found = joining({"date": days(60), "v": np.arange(60) % 5}, tariffs, known="tariff", zero_fill="v", missing="ffill")
    assert stored(found, "marks")[:, 0].tolist() == [1] * 5 + [2] * 44 + [3] * 11


def test_a_constant_of_a_table_with_many_holes_is_offered_to_be_left_out(joining):
    weather = pd.DataFrame({"date": days(60), "temp": np.arange(60) % 9, "station": 1}).drop(range(20, 30))
    with pytest.raises(seqcut.SeqcutError, match="is 1 in all rows") as caught:
        joining({"date": days(60), "v": np.arange(60) % 5}, weather, missing="ffill")
    assert "--exclude station" in caught.value.hint


def test_a_column_that_only_one_station_has_may_stop_early_too(joining):
    weather = pd.DataFrame({"site": np.repeat(list("abc"), 240), "date": np.tile(hours(240), 3), "wind": 2.0})
    weather["rain"] = pd.Series(np.arange(222) % 24)
    sales = {"site": "a", "date": days(10), "v": np.arange(10) % 3}
    found = stored(joining(sales, weather, id="site", agg="mean", features="rain", missing="keep"))
    np.testing.assert_array_equal(found[:, 0], [11.5] * 9 + [np.nan])
