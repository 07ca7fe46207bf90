"""Headers of several rows or another separator, and numbers in several units."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, hourly


def rows(sep, width=2, count=30):
    values = np.random.RandomState(0).normal(size=(count, width)).round(2).astype(str)
    return "".join(sep.join([f"2022-01-{day + 1:02}", *values[day]]) + "\n" for day in range(count))


def features(dataset):
    return dataset.manifest["columns"]["features"]


@pytest.mark.parametrize(
    ("above", "sep"),
    [
        ("day wind rain\n", "\t"),
        ("Station log\n\n# day   wind   rain\n", "\t"),
        ("day wind rain\nUTC m/s mm\n", "\t"),
        ("day,wind,rain\n", ";"),
        ("day;wind;rain\n", ","),
        ("day,wind,rain\n", " "),
    ],
)
def test_a_line_with_one_word_for_each_column_names_them(cut, saved, above, sep):
    dataset = cut(above + rows(sep), **PLAIN)
    assert features(dataset) == ["wind", "rain"]
    assert features(dataset.apply(saved(above + rows(sep, count=3)))) == ["wind", "rain"]
    assert features(cut(above + rows(sep), **PLAIN, features="c2")) == ["rain"]


@pytest.mark.parametrize("title", ["Daily station log", "Daily log,,", "Log of 2022"])
def test_a_title_names_no_columns(cut, title):
    assert features(cut(f"{title}\n{rows(',')}", **PLAIN)) == ["c1", "c2"]


@pytest.mark.parametrize(
    ("above", "names"),
    [
        ("day,wind,wind,rain,rain\n,,flag,,flag\n", ["wind", "wind flag", "rain", "rain flag"]),
        ("day,wind,,rain,\n,mean,flag,mean,flag\n", ["wind mean", "wind flag", "rain mean", "rain flag"]),
        ("day,wind,wind,rain,heat\n,m/s,km/h,mm,°C\n", ["wind m/s", "wind km/h", "rain", "heat"]),
        ("day,wind,wind,wind,wind\n,,,gust,gust\n,,flag,,flag\n", ["wind", "wind flag", "wind gust", "wind gust flag"]),
        ("day,wind,wind,rain,heat\n,m/s,m/s,mm,°C\n", ["wind", "wind.1", "rain", "heat"]),
    ],
)
def test_a_row_that_tells_repeated_names_apart_belongs_to_them(cut, saved, above, names):
    dataset = cut(above + rows(",", 4), **PLAIN)
    assert features(dataset) == names
    assert features(dataset.apply(saved(above + rows(",", 4, count=3)))) == names


@pytest.mark.parametrize(
    ("cells", "base", "values"),
    [
        (["5 kg", "700 g", "1.1 kg", "0"], "g", [5000, 700, 1100, 0]),
        (["2.5MWh", "950kWh", "-3kWh", "1,200.5 kWh"], "Wh", [2.5e6, 950e3, -3000, 1_200_500]),
        (["250 ms", "2 s", "1.5 min", "40 ms"], "s", [0.25, 2, 90, 0.04]),
        (["512 MB", "2 GB", "1 TB", "900 MB"], "bytes", [512e6, 2e9, 1e12, 900e6]),
    ],
)
def test_mixed_units_are_refused_until_they_are_converted_or_left_out(cut, refusal, saved, cells, base, values):
    frame = hourly(40, "a").assign(load=cells * 10)
    message = refusal(frame, **PLAIN)
    assert f"--suffix load=multiplier to read them all in {base}" in message and "--exclude load" in message
    assert "different units" in refusal(frame, **PLAIN, suffix="load=unit")
    assert features(cut(frame, **PLAIN, exclude="load")) == ["a"]
    assert features(cut(frame, **PLAIN, categorical="load")) == ["a", "load"]
    dataset = cut(frame, **PLAIN, suffix="load=multiplier", not_na="all")
    assert dataset.rows()["load"].tolist() == values * 10
    assert dataset.apply(saved(frame[:3].assign(load=cells[1]))).rows()["load"].tolist() == [values[1]] * 3


def test_another_unit_far_down_is_not_called_missing(refusal):
    frame = hourly(900, "a").assign(load=[f"{n % 30} kg" for n in range(899)] + ["700 g"])
    assert "--suffix load=multiplier" in refusal(frame, **PLAIN)


@pytest.mark.parametrize("stray", ["3 m", "3"])
def test_a_number_that_cannot_be_converted_is_named(refusal, stray):
    frame = hourly(41, "a").assign(load=["5 kg", "700 g"] * 20 + [stray])
    assert f'line 42: "{stray}"' in refusal(frame, **PLAIN, suffix="load=multiplier")


def test_temperatures_are_not_converted(refusal):
    message = refusal(hourly(40, "a").assign(heat=["37 °C", "98.6 °F"] * 20), **PLAIN)
    assert "write them in one unit" in message and "--suffix" not in message


def test_a_later_file_may_repeat_one_number_with_its_unit(cut, saved):
    dataset = cut(hourly(40, "a").assign(load=["5 kg", "7 kg"] * 20), **PLAIN)
    assert dataset.apply(saved(hourly(3, "a").assign(load="5 kg"))).rows()["load"].tolist() == [5, 5, 5]


@pytest.mark.parametrize(
    "cells",
    [
        ["3 XL", "2 L", "small", "1 m"],
        ["12 Elm St", "4 Oak Rd", "7 High St", "9 Mill Ln"],
        ["500 g", "1 l", "6 pack", "2 kg"],
        ["12A", "7B", "3A", "14B"],
        ["5 kg", "700 g", "heavy", "light"],
    ],
)
def test_text_that_begins_with_a_number_is_left_out(cut, cells):
    assert features(cut(pd.DataFrame({"a": np.sin(range(40)), "note": cells * 10}), **PLAIN)) == ["a"]


def test_mixed_units_are_refused_among_independent_rows_too(cut, refusal):
    frame, options = hourly(40, "ab").assign(load=["5 kg", "700 g"] * 20), {"mode": "rows", "label_column": "b"}
    assert "--suffix load=multiplier" in refusal(frame, **options)
    assert features(cut(frame, **options, suffix="load=multiplier")) == ["a", "load"]


@pytest.mark.parametrize("late", [1, 3])
def test_a_wide_files_first_series_may_begin_late_and_is_no_row_of_units(cut, late):
    days = pd.date_range("2024-01-01", periods=300).strftime("%Y-%m-%d")
    wide = pd.DataFrame(hourly(300, "abcdef").iloc[:, 1:].T.values, columns=days)
    wide.iloc[:late, :200] = None
    wide.insert(0, "shop", list("uvwxyz"))
    rows = cut(wide, wide="rows", id="shop", **PLAIN).rows()
    assert rows.groupby("series").size().tolist() == [100] * late + [300] * (6 - late)


@pytest.mark.parametrize("forms", [("{} kg", "{} lb"), ("${}", "€{}"), ("{} °C", "{} °F"), ("{} kg", "{} g")])
def test_files_in_different_units_are_refused(forms):
    for number, form in enumerate(forms):
        part = hourly(80, "a")[40 * number :][:40]
        part.assign(a=part["a"].abs().map(form.format)).to_csv(f"{number}.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match=r"in 0.csv, and in .* in 1.csv") as refusal:
        seqcut.split(["0.csv", "1.csv"], steps=2, out="d")
    if forms[1] == "{} g":
        assert "--suffix a=multiplier" in refusal.value.hint
        found = seqcut.split(["0.csv", "1.csv"], steps=2, out="d", suffix="a=multiplier").rows()["a"]
        assert found.tolist() == pytest.approx((hourly(80, "a")["a"].abs() * ([1000] * 40 + [1] * 40)).tolist())


def test_a_header_in_another_order_is_not_skipped_as_a_bad_row():
    frame = hourly(80)
    Path("two.csv").write_text(frame[:40].to_csv(index=False) + frame[40:][["time", "b", "a"]].to_csv(index=False))
    with pytest.raises(seqcut.SeqcutError, match="line 42: the header comes again"):
        seqcut.split("two.csv", steps=2, skip_bad_rows=True)


def test_a_bad_cell_of_a_pivoted_table_is_named_by_its_own_column():
    long = hourly(40).melt("time", var_name="item").astype({"value": object})
    long.loc[60, "value"] = "oops"
    long.to_csv("long.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match='line 62: "oops" in column "value"'):
        seqcut.split("long.csv", steps=2, pivot="item=value")


def test_files_that_were_put_end_to_end_with_their_byte_order_marks_are_one_table():
    frame = hourly(80)
    Path("two.csv").write_bytes(
        b"".join(part.to_csv(index=False).encode("utf-8-sig") for part in (frame[:40], frame[40:]))
    )
    assert seqcut.split("two.csv", steps=2).rows()["a"].tolist() == frame["a"].tolist()


def test_a_pivoted_cell_with_two_values_is_named_by_one_of_its_own_lines():
    long = hourly(40).melt("time", var_name="item")
    pd.concat([long, long.iloc[[60]].assign(value=1.5)]).to_csv("long.csv", index=False)
    with pytest.raises(seqcut.SeqcutError, match=r'line (62|82): "b" has several values'):
        seqcut.split("long.csv", steps=2, pivot="item=value")


@pytest.mark.parametrize("sep", [";", "\t", "|"])
def test_decimal_commas_at_both_ends_of_a_line_of_words_are_no_separators(sep):
    frame = hourly(60).assign(shop="north", sky="sun", part="train")[["a", "part", "shop", "time", "sky", "b"]]
    frame.to_csv("german.csv", index=False, sep=sep, decimal=",")
    assert seqcut.split("german.csv", steps=2).rows()["b"].tolist() == frame["b"].tolist()
