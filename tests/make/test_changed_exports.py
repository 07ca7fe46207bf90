"""The export changes between training and serving. New rows are then read as they are meant, or refused."""

import numpy as np
import pandas as pd
import pytest

import seqcut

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
    with pytest.raises(seqcut.SeqcutError, match="last 2 rows before --at"):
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
