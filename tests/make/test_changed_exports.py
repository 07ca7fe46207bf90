"""The export changes between training and serving. New rows are then read as they are meant, or refused."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import hourly

RAW = {"steps": 3, "predict": 1, "scaler": "none", "dtype": "float64", "marks": "none", "out": "d"}
DAYS = pd.date_range("2024-01-01", periods=60)
SALES = 1000 + np.arange(60) * 37 % 900


def shops(sales=SALES):
    return pd.concat([pd.DataFrame({"date": DAYS, "shop": shop, "sales": sales}) for shop in ("Köln", "Ulm")])


def written(frame, path="new.csv", **how):
    frame.to_csv(path, index=False, **how)
    return path


def served(dataset, path, name="x", **options):
    return dataset.apply(path, **options or {"last": True}).arrays("test")[name][0, :, 0].tolist()


@pytest.mark.parametrize(("sep", "mark"), [(";", ","), (",", "."), ("\t", ".")])
@pytest.mark.parametrize("small_rows", [0, 57])
def test_thousands_are_not_read_as_decimals_where_the_dataset_had_whole_numbers(sep, mark, small_rows):
    sales = np.where(np.arange(60) < small_rows, 900 + np.arange(60), 1007 + np.arange(60) * 10)
    dataset = seqcut.split(written(shops()), id="shop", **RAW)
    grouped = written(shops([f"{each:,}".replace(",", mark) for each in sales]), sep=sep)
    with pytest.raises(seqcut.SeqcutError, match=f"decimals or thousands(?s:.*)--thousands {mark}"):
        served(dataset, grouped)
    assert served(dataset, grouped, last=True, thousands=mark) == sales[-3:].tolist()
    assert served(dataset, grouped, last=True, decimal=mark) == (sales[-3:] / 1000).tolist()


def test_small_fractions_that_cannot_be_thousands_are_served():
    dataset = seqcut.split(written(shops()), id="shop", **RAW)
    assert served(dataset, written(shops([*[1000] * 59, 1.5]))) == [1000, 1000, 1.5]
    assert served(dataset, written(shops([*[1000] * 59, 987.125]))) == [1000, 1000, 987.125]


def test_the_datasets_marks_give_way_to_those_of_a_new_export():
    sales = 1000.25 + np.arange(60)
    german = written(shops(sales), sep=";", decimal=",")
    dataset = seqcut.split(german, id="shop", decimal=",", thousands=".", **RAW)
    for options in ({}, {"decimal": "."}):
        assert served(dataset, written(shops(sales)), last=True, **options) == sales[-3:].tolist()


@pytest.mark.parametrize("column", ["date", "shop", "sales"])
def test_a_renamed_column_is_named_again_beside_the_datasets_own_renames(column):
    promotions = written(shops().drop(columns="sales").assign(offer=np.arange(120) % 3), "offers.csv")
    dataset = seqcut.split(written(shops()), id="shop", join=promotions, rename="offer=promo", **RAW)
    renamed = written(shops().rename(columns={column: "other"}))
    with pytest.raises(seqcut.SeqcutError, match=f"--rename OLD={column}"):
        served(dataset, renamed)
    assert served(dataset, renamed, last=True, rename=f"other={column}") == shops()["sales"][-3:].tolist()


def test_a_saved_separator_that_no_longer_fits_is_named():
    dataset = seqcut.split(written(shops(), sep=";"), id="shop", sep=";", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="give another --sep"):
        served(dataset, written(shops()))


def test_a_series_is_not_taken_for_a_new_one_when_the_file_becomes_utf8():
    dataset = seqcut.split(written(shops(), encoding="cp1252"), id="shop", encoding="cp1252", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="--encoding utf-8"):
        served(dataset, written(shops()))
    assert dataset.apply("new.csv", last=True, encoding="utf-8").manifest["ids"] == ["Köln", "Ulm"]


def test_a_file_that_has_stopped_is_not_served_as_zeros():
    dataset = seqcut.split(written(shops()), id="shop", zero_fill="sales", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="last reading is of 2024-02-29"):
        served(dataset, "new.csv", at="2024-03-03")
    closed = pd.concat([shops(), pd.DataFrame({"date": [pd.Timestamp("2024-03-02")], "shop": "Ulm", "sales": 0})])
    assert served(dataset, written(closed), at="2024-03-03") == [shops()["sales"].iloc[-1], 0, 0]


def test_a_silence_like_the_earlier_ones_is_served_as_zeros():
    weekdays = shops().query("date.dt.day_of_week < 5 and date < '2024-02-24'")
    dataset = seqcut.split(written(weekdays), id="shop", zero_fill="sales", freq="D", **RAW)
    assert served(dataset, "new.csv", at="2024-02-26") == [weekdays["sales"].iloc[-1], 0, 0]


def test_a_joined_table_may_come_to_be_stamped_at_the_end_of_its_days():
    prices = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=70), "price": np.arange(70) % 9})
    dataset = seqcut.split(written(shops()), id="shop", join=written(prices, "prices.csv"), known="price", **RAW)
    written(prices.assign(date=prices["date"] + pd.Timedelta("23:59:59")), "prices.csv")
    assert served(dataset, "new.csv", "y_mark") == [60 % 9]


def test_a_filter_holds_when_its_word_comes_in_capitals():
    receipts = pd.concat([shops().assign(kind="Sale"), shops()[::2].assign(kind="Void")])
    dataset = seqcut.split(written(receipts), id="shop", where="kind!=Void", resample="D", agg="sum", **RAW)
    assert served(dataset, written(receipts.assign(kind=receipts["kind"].str.upper()))) == SALES[-3:].tolist()


def test_a_share_is_not_taken_for_a_percentage_nor_one_currency_for_another():
    numbers = np.arange(60) % 6 * 5
    percentages, shares = shops([f"{each}%" for each in numbers]), shops(numbers / 100)
    dollars, euros = (shops([f"{sign}{each}" for each in SALES]) for sign in "$€")
    for old, new, words in (percentages, shares, "25%"), (shares, percentages, "0.25"), (dollars, euros, "€"):
        dataset = seqcut.split(written(old), id="shop", force=True, **RAW)
        with pytest.raises(seqcut.SeqcutError, match=words):
            served(dataset, written(new))
    dataset = seqcut.split(written(percentages), id="shop", force=True, **RAW)
    assert served(dataset, written(shops(numbers))) == [15, 20, 25]


def test_a_further_marker_is_added_to_those_of_the_dataset():
    dataset = seqcut.split(written(shops([-999, *SALES[1:]])), id="shop", na="-999", **RAW)
    assert served(dataset, written(shops([-999, -9999, *SALES[2:]])), last=True, na="-9999") == SALES[-3:].tolist()


@pytest.mark.parametrize("encodings", [("cp1252", "utf-8"), ("utf-8", "cp1252")])
def test_keys_in_two_encodings_are_refused(encodings):
    offers = written(shops().rename(columns={"sales": "offer"}), "offers.csv", encoding=encodings[0])
    with pytest.raises(seqcut.SeqcutError, match="different encodings"):
        seqcut.split(written(shops(), encoding=encodings[1]), id="shop", join=offers, encoding="cp1252", **RAW)


@pytest.mark.parametrize("role", [{"features": "sales,temp"}, {"known": "temp"}])
def test_a_sentinel_in_a_finer_joined_table_is_refused_only_where_it_would_be_read(role):
    weather = hourly(70 * 24, ["temp"], start="2023-12-28").rename(columns={"time": "date"})
    options = {"id": "shop", "join": "weather.csv", "agg": "temp=mean", "force": True} | role | RAW

    def with_sentinel(time):
        written(weather.assign(temp=weather["temp"].mask(weather["date"] == time, -999)), "weather.csv")

    for time in ("2024-01-01 05:00", "2024-02-29 23:00"):
        with_sentinel(time)
        with pytest.raises(seqcut.SeqcutError, match=r"weather.csv, line [\d,]+: -999"):
            seqcut.split(written(shops()), **options)
    for time in ("2023-12-31 23:00", "2024-03-01 05:00"):
        with_sentinel(time)
        dataset = seqcut.split("new.csv", **options)
    with pytest.raises(seqcut.SeqcutError, match="-999") if "known" in role else nullcontext():
        assert served(dataset, "new.csv") == SALES[-3:].tolist()


OFFERS = pd.DataFrame({"date": DAYS[[4, 17, 39, 58]], "shop": ["Köln", "Ulm", "Köln", "Ulm"], "offer": 1})
WITH_OFFERS = {"id": "shop", "join": "offers.csv", "known": "offer", "zero_fill": "offer"} | RAW


@pytest.mark.parametrize("column", ["date", "shop"])
def test_a_joined_table_is_not_matched_on_fewer_columns_than_before(column):
    written(OFFERS, "offers.csv")
    dataset = seqcut.split(written(shops()), **WITH_OFFERS)
    written(OFFERS.rename(columns={column: "other"}), "offers.csv")
    with pytest.raises(seqcut.SeqcutError, match=f"--rename OLD={column}"):
        served(dataset, "new.csv")
    with pytest.raises(seqcut.SeqcutError, match=f"--rename OLD={column}"):
        seqcut.split("new.csv", like="d", out="next")
    assert served(dataset, "new.csv", "x_mark", last=True, rename=f"other={column}") == [0, 0, 0]


def test_joined_dates_that_gain_a_time_of_day_do_not_move_to_the_next_day():
    written(OFFERS, "offers.csv")
    dataset = seqcut.split(written(shops()), **WITH_OFFERS)
    written(OFFERS.assign(date=OFFERS["date"] + pd.Timedelta("8h")), "offers.csv")
    with pytest.raises(seqcut.SeqcutError, match="had only dates"):
        served(dataset, "new.csv")


def test_days_that_gain_a_time_of_day_keep_their_hours_of_a_finer_table():
    weather = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=1500, freq="h"), "hour": range(1500)})
    dataset = seqcut.split(written(shops()), id="shop", join=written(weather, "w.csv"), agg="min", known="hour", **RAW)
    written(shops().assign(date=lambda frame: frame["date"] + pd.Timedelta("6h")))
    with pytest.raises(seqcut.SeqcutError, match="--resample"):
        served(dataset, "new.csv")
    assert served(dataset, "new.csv", "y_mark", last=True, resample="1 day") == [60 * 24]


def test_the_time_may_come_to_be_in_two_columns():
    frame = hourly(60, "a")
    dataset = seqcut.split(written(frame), **RAW)
    written(frame.assign(day=frame["time"].dt.date, clock=frame["time"].dt.time).drop(columns="time"))
    with pytest.raises(seqcut.SeqcutError, match="--time DATE,TIME"):
        served(dataset, "new.csv")
    applied = dataset.apply("new.csv", time="day,clock", out="new")
    assert applied.rows()["time"].tolist() == frame["time"].tolist()
    assert served(applied, "new.csv") == frame["a"][-3:].tolist()


def test_actual_rows_may_have_other_names_and_another_encoding():
    dataset = seqcut.split(written(shops()), id="shop", **RAW)
    log = dataset.apply("new.csv", at="2024-02-20").to_frame("repeat")
    written(shops().rename(columns={"sales": "revenue"}), encoding="cp1252")
    scores = dataset.score({"log": log}, actuals="new.csv", rename="revenue=sales", encoding="cp1252")
    assert scores["log"]["mae"] == abs(SALES[50] - SALES[49])


def test_check_finds_another_unit_in_a_month_that_the_dataset_lacks():
    dataset = seqcut.split(shops(), id="shop", **RAW)
    for factor, findings in (3, []), (1000, ["drift"]):
        autumn = shops(factor * SALES).assign(date=lambda frame: frame["date"] + pd.Timedelta(days=240))
        assert [each["kind"] for each in dataset.apply(autumn, last=True).check()["findings"]] == findings


@pytest.mark.parametrize("rows", [7, 21, 56])
def test_closed_days_may_come_to_be_listed_with_zeros(rows, caplog):
    frame = shops()[lambda frame: frame["date"] < "2024-02-27"]
    is_sunday = frame["date"].dt.day_of_week == 6
    dataset = seqcut.split(frame[~is_sunday], id="shop", **RAW)
    is_recent = frame["date"] > frame["date"].max() - pd.Timedelta(days=rows)
    assert (
        served(dataset, frame.assign(sales=frame["sales"].mask(is_sunday, 0))[is_recent])
        == SALES[[53, 54, 56]].tolist()
    )
    with pytest.raises(seqcut.SeqcutError, match="skips") if rows == 56 else nullcontext():
        served(dataset, frame[is_recent])
    assert ("each counts as a step" in caplog.text) == (rows < 56)


def test_the_part_of_a_day_with_which_a_file_has_stopped_is_not_served_as_a_whole_one(caplog):
    frame = hourly(40 * 24, "a")
    dataset = seqcut.split(frame, resample="D", agg="sum", zero_fill="a", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="last reading is of 2021-04-09 05:00"):
        served(dataset, frame[:-18], at="2021-04-10")
    assert served(dataset, frame, at="2021-04-10")[-1] == pytest.approx(frame["a"][-24:].sum())
    assert "to 0" not in caplog.text


def test_a_series_that_is_filled_up_to_the_moment_is_named(caplog):
    dataset = seqcut.split(shops(), id="shop", gaps="fill", **RAW)
    served(dataset, shops(), at="2024-03-01")
    assert "stop short" not in caplog.text
    served(dataset, shops()[:-2], at="2024-03-01")
    assert 'stop short of --at, the oldest at 2024-02-27: "Ulm"' in caplog.text


def test_regular_events_get_a_warning_whose_advice_keeps_them_to_their_days(caplog):
    paydays = pd.DataFrame({"date": DAYS[::14], "offer": 1})
    written(paydays, "offers.csv")
    seqcut.split(shops(), **WITH_OFFERS)
    assert "add a row with a 0 for the day after each" in caplog.text
    written(pd.concat([paydays, pd.DataFrame({"date": DAYS[1::14], "offer": 0})]), "offers.csv")
    rows = seqcut.split(shops(), **WITH_OFFERS, force=True).rows()
    assert rows["time"][rows["offer"] == 1].unique().tolist() == DAYS[::14].tolist()


def open_from_nine(until, start):
    frame = hourly(60 * 24, "a", start=start)
    return frame[frame["time"].dt.hour.between(9, until)]


def test_a_repeated_resample_builds_the_dataset_again(caplog):
    dataset = seqcut.split(written(open_from_nine(19, "2024-01-01")), resample="D", agg="sum", missing="keep", **RAW)
    shorter = open_from_nine(17, "2024-03-01")
    written(shorter)
    for make in (partial(dataset.apply, last=True, out="applied"), partial(seqcut.split, like="d", out="next")):
        caplog.clear()
        make("new.csv")
        assert "add --resample D" in caplog.text
        sums = make("new.csv", resample="D", force=True).rows()["a"].dropna()
        assert sums.tolist() == pytest.approx(shorter.groupby(shorter["time"].dt.date)["a"].sum().tolist())


def test_the_last_of_some_totals_is_not_taken_for_a_day_of_events_that_has_just_begun():
    seconds = np.sort(np.random.default_rng(0).integers(60 * 86400, size=3000))
    events = pd.DataFrame({"date": DAYS[0] + pd.to_timedelta(seconds, "s"), "sales": seconds % 7 + 1})
    dataset = seqcut.split(events, resample="D", agg="sum", **RAW)
    totals = events.resample("D", on="date").sum().reset_index()
    with pytest.raises(seqcut.SeqcutError, match="now totals, add --resample D"):
        served(dataset, totals)
    assert served(dataset, totals, last=True, resample="D") == totals["sales"][-3:].tolist()


def test_a_series_without_any_row_is_named(caplog):
    served(seqcut.split(shops(), id="shop", **RAW), shops()[:60])
    assert 'no row of 1 series of the dataset: "Ulm"' in caplog.text


def test_joined_weeks_that_are_dated_by_their_last_day_are_not_shifted():
    prices = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=10, freq="7D"), "price": range(10)})
    dataset = seqcut.split(written(shops()), id="shop", join=written(prices, "prices.csv"), known="price", **RAW)
    written(prices.assign(date=prices["date"] + pd.Timedelta(days=6)), "prices.csv")
    with pytest.raises(seqcut.SeqcutError, match="dated on a Sunday"):
        served(dataset, "new.csv")
    written(prices.assign(date=prices["date"] + pd.Timedelta("6 days 23:59:00")), "prices.csv")
    assert served(dataset, "new.csv", "y_mark") == [8]


@pytest.mark.parametrize("path", ["new.csv", "weather.csv"])
def test_a_table_that_loses_the_offset_of_utc_gets_a_warning(path, caplog):
    tables = {"new.csv": hourly(99, "a"), "weather.csv": hourly(120, "b", start="2021-02-28 14:00")}
    for name, table in tables.items():
        written(table.assign(time=table["time"].dt.tz_localize("UTC")), name)
    dataset = seqcut.split("new.csv", join="weather.csv", tz="Europe/Berlin", **RAW)
    served(dataset, "new.csv")
    assert "was in UTC" not in caplog.text
    written(tables[path], path)
    served(dataset, "new.csv")
    assert f"the times of {path} have no offset" in caplog.text


def test_saturday_night_needs_no_weather_of_a_closed_sunday():
    frame = shops().query("date.dt.day_of_week < 6 and date < '2024-02-25'")
    weather = hourly(55 * 24, ["temp"], start="2024-01-01").rename(columns={"time": "date"})
    dataset = seqcut.split(frame, id="shop", join=written(weather, "w.csv"), agg="mean", features="temp,sales", **RAW)
    assert served(dataset, frame)[-1] == pytest.approx(weather["temp"][-24:].mean())


@pytest.mark.parametrize("change", ["capitals", "blanks"])
def test_a_join_on_a_static_column_survives_capitals_and_blanks(change):
    frame = shops().assign(region=lambda frame: frame["shop"].map({"Köln": "West", "Ulm": "South"}))
    written(
        pd.DataFrame({"date": ["2024-01-06", "2024-02-28", "2024-03-01"], "region": "West", "offer": 1}), "offers.csv"
    )
    dataset = seqcut.split(written(frame), static="region", **WITH_OFFERS)
    regions = {"capitals": frame["region"].str.upper(), "blanks": frame["region"].where(frame["date"] == DAYS[0])}
    written(frame.assign(region=regions[change]))
    assert served(dataset, "new.csv", "x_mark") + served(dataset, "new.csv", "y_mark") == [0, 1, 0, 1]


@pytest.mark.parametrize("step", ["D", "B"])
def test_bins_of_new_rows_keep_the_datasets_step_and_its_weekend(step):
    frame = shops().query("date.dt.day_of_week < 6 and date < '2024-02-25'")
    dataset = seqcut.split(frame, id="shop", **RAW)
    hours = pd.concat([frame.assign(date=frame["date"] + pd.Timedelta(hours=hour)) for hour in (9, 10, 11)])
    tomorrow = dataset.apply(hours, last=True, resample=step).to_frame("repeat")
    assert tomorrow[["time", "prediction"]].iloc[0].tolist() == [pd.Timestamp("2024-02-26"), SALES[54]]
    with pytest.raises(seqcut.SeqcutError, match="the dataset's is 1 day"):
        seqcut.split(shops(), id="shop", force=True, **RAW).apply(shops(), resample="W" if step == "D" else "B")


@pytest.mark.parametrize("words", [("0", "1"), ("no", "yes"), ("N", "Y")])
def test_a_filter_holds_when_true_is_spelled_in_another_way(words):
    receipts = pd.concat([shops().assign(void=False), shops()[::2].assign(void=True)])
    dataset = seqcut.split(written(receipts), id="shop", where="void!=True", resample="D", agg="sum", **RAW)
    respelled = receipts.assign(void=receipts["void"].map(dict(zip((False, True), words, strict=True))))
    assert served(dataset, written(respelled)) == SALES[-3:].tolist()


@pytest.mark.parametrize("cells", [["953", "998", "1.024"], ["1.953", "1.998", "1.024"]])
def test_thousands_are_not_read_as_decimals_where_the_dataset_had_large_fractions(cells):
    dataset = seqcut.split(written(shops(SALES + 0.25), sep=";"), id="shop", **RAW)
    with pytest.raises(seqcut.SeqcutError, match="decimals or thousands"):
        served(dataset, written(shops(cells * 20), sep=";"))


def test_a_shop_that_has_closed_stops_no_other_where_gaps_are_ignored():
    frame = shops().assign(offer=np.arange(120) % 3)[:-25]
    dataset = seqcut.split(frame, id="shop", known="offer", gaps="ignore", split="1", **RAW)
    assert dataset.apply(frame, at="2024-02-20").arrays("test")["x"][..., 0].tolist() == [SALES[47:50].tolist()]


def test_readings_that_are_declared_late_are_no_sign_of_a_file_that_has_stopped():
    dataset = seqcut.split(shops(), id="shop", zero_fill="sales", delay="sales=2", **RAW)
    live = shops(np.append(SALES[:-2], [np.nan] * 2))
    assert served(dataset, live, at="2024-03-01") == served(dataset, shops(), at="2024-03-01")


def test_a_joined_table_that_matches_no_row_before_the_moment_is_refused():
    prices = shops().rename(columns={"sales": "price"})
    dataset = seqcut.split(shops(), id="shop", join=written(prices, "p.csv"), resample="D", missing="keep", **RAW)
    written(prices.assign(shop=prices["shop"] + " Mitte"), "p.csv")
    with pytest.raises(seqcut.SeqcutError, match="no row has a match"):
        served(dataset, shops(), at="2024-03-01")


def test_joined_dates_that_cannot_be_read_are_not_matched_as_words():
    def in_serials(frame):
        return frame.assign(date=(frame["date"] - pd.Timestamp("1899-12-30")).dt.days)

    written(OFFERS, "offers.csv")
    dataset = seqcut.split(written(in_serials(shops())), time="date", time_format="excel", **WITH_OFFERS)
    written(in_serials(OFFERS), "offers.csv")
    again = partial(seqcut.split, time="date", time_format="excel", force=True, **WITH_OFFERS)
    for make in (dataset.apply, again):
        with pytest.raises(seqcut.SeqcutError, match=r'offers.csv: "date" holds no dates'):
            make("new.csv")


def test_a_series_that_is_too_short_is_not_said_to_be_forecast(caplog):
    served(seqcut.split(shops(), id="shop", **RAW), shops()[:62])
    assert "too short" in caplog.text and "from its own end" not in caplog.text


@pytest.mark.parametrize("options", [{}, {"tz": "UTC"}])
def test_a_time_that_has_moved_its_date_into_another_column_is_told_the_flag(cut, options):
    rows = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=90, freq="h"), "v": np.arange(90) % 7})
    dataset = cut(rows, steps=4, **options)
    apart = rows.assign(date=rows["time"].dt.strftime("%Y-%m-%d"), time=rows["time"].dt.strftime("%H:%M"))
    with pytest.raises(seqcut.SeqcutError, match="--time date,time"):
        dataset.apply(apart, last=True)
    expected = dataset.apply(rows, last=True).arrays("test")["x_mark"]
    assert np.array_equal(dataset.apply(apart, last=True, time="date,time").arrays("test")["x_mark"], expected)


def test_a_fill_value_is_missing_in_a_column_of_single_precision_too(cut):
    rows = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=90, freq="h"), "v": np.arange(90.0) % 7})
    rows.loc[40, "v"] = 9.96921e36
    dataset = cut(rows, steps=4, na="9.96921e36")
    assert dataset.apply(rows.astype({"v": "float32"})).manifest["missing"] == {"v": 1}


def test_one_file_whose_day_and_month_have_changed_places_is_refused(cut, refusal, saved):
    def export(first, count, form):
        dates = pd.date_range(first, periods=count).strftime(form)
        return saved(pd.DataFrame({"date": dates, "v": np.arange(count) % 5}))

    earlier = export("2024-09-01", 91, "%d/%m/%Y")
    message = refusal([earlier, export("2024-12-01", 6, "%m/%d/%Y")], steps=4)
    assert 'the other files are day first, and those like "12/01/2024" seem month first' in message
    assert cut([earlier, export("2024-12-01", 6, "%d/%m/%Y")], steps=4).manifest["cleaning"] == {}


@pytest.mark.parametrize("options", [{}, {"resample": "2D"}])
def test_dates_in_utc_that_have_become_local_midnights_do_not_move_to_the_day_before(cut, options):
    days = pd.date_range("2024-01-01", periods=60)
    rows = pd.DataFrame({"time": days.tz_localize("UTC"), "v": np.arange(60) % 7})
    dataset = cut(rows, steps=4, **options)
    moved = rows.assign(time=days.tz_localize("Europe/Berlin").tz_convert("UTC"))
    with pytest.raises(seqcut.SeqcutError, match="were plain dates"):
        dataset.apply(moved, last=True)
    expected = dataset.apply(rows, last=True).arrays("test")["y_mark"]
    assert np.array_equal(dataset.apply(moved, last=True, tz="Europe/Berlin").arrays("test")["y_mark"], expected)
