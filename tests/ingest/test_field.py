"""Kinds of file as they are published. Each gives the table of a clean file, at once or after its first hint."""

import datetime as dt
import json
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest

import seqcut
from seqcut.cli.main import run
from tests.helpers import FARM, hourly, panel


def table(cut, source, **options):
    return cut(source, steps=2, split="1", **options).rows().drop(columns="split")


def test_a_midnight_that_ends_its_date_belongs_to_the_next(cut):
    frame = hourly(100, start="2021-03-01 01:00")
    dates = (frame["time"] - pd.Timedelta("1h")).dt.strftime("%Y-%m-%d ")
    assert table(cut, frame.assign(time=dates + frame["time"].dt.strftime("%H:%M"))).equals(table(cut, frame))
    assert table(cut, frame[::-1]).equals(table(cut, frame))


def test_series_that_each_begin_the_same_day_keep_their_midnight(cut):
    frame = panel({"p": 24, "q": 24, "r": 24})
    long = frame.melt(["id", "time"]).sort_values(["id", "time"], kind="stable")
    assert table(cut, long, id="id", pivot="variable=value").equals(table(cut, frame, id="id"))


@pytest.mark.parametrize("month", ["%m", "%B"])
def test_a_year_and_its_month_are_the_time_without_a_header(cut, month):
    frame = hourly(40, "a", freq="MS")
    parts = pd.DataFrame({"y": frame["time"].dt.year, "m": frame["time"].dt.strftime(month), "a": frame["a"]})
    assert table(cut, parts.to_csv(index=False, header=False)).values.tolist() == frame.values.tolist()


def test_stamps_that_slip_and_other_weekends_cost_no_window(cut):
    slipping = hourly(200, freq="5min")
    slipping.loc[::9, "time"] += pd.Timedelta("6s")
    days = hourly(200, freq="D").query("time.dt.day_of_week not in (4, 5)")
    for frame in (slipping, days):
        assert cut(frame, steps=10, split="1").manifest["splits"]["train"]["possible_windows"] == len(frame) - 10


def test_stamps_that_end_their_hour_lose_no_reading_when_clocks_go_back(cut):
    clocks = [f"2022-11-06 {hour}" for hour in ("00:00", "01:00", "02:00", "02:00 DST", "03:00", "04:00")]
    found = table(cut, pd.DataFrame({"time": clocks, "v": [5, 3, 8, 1, 9, 2]}), tz="America/New_York")
    assert found["v"].tolist() == [5, 3, 8, 1, 9, 2] and set(found["time"].diff()[1:]) == {pd.Timedelta("1h")}


def test_a_workbook_with_a_cover_and_with_dates_of_both_kinds(cut, refusal, tmp_path):
    frame, book = hourly(30, "a", start="2021-03-05", freq="D"), openpyxl.Workbook()
    book.active.append(["Published by the office"])
    sheet = book.create_sheet("Readings")
    sheet.append(["time", "a"])
    for time, value in frame.values:
        sheet.append([dt.date(*time.timetuple()[:3]) if time.day < 13 else f"{time:%d/%m/%Y}", value])
    book.save(path := tmp_path / "book.xlsx")
    assert '"Readings": choose one with --sheet' in refusal(path, steps=2)
    assert table(cut, path, sheet="Readings").equals(table(cut, frame))


def test_marks_and_remarks_cost_no_reading(cut):
    lines = [f"{2000 + n // 12} {n % 12 + 1} {n * 7 % 11}.5{'*' * (n % 5 == 0)}" for n in range(30)]
    text = (
        "Figures with a star are estimates made by the office.\nyear month rain\n" + "\n".join(lines) + " Provisional\n"
    )
    assert table(cut, text)["rain"].tolist() == [n * 7 % 11 + 0.5 for n in range(30)]


def test_a_second_table_is_never_more_rows(refusal):
    text = hourly(30).to_csv(index=False) + "\nDaily means\n" + hourly(3, start="2022", freq="D").to_csv(index=False)
    assert "line 33: another table begins" in refusal(text, steps=2, skip_bad_rows=True)


@pytest.mark.parametrize(
    ("bad", "offered"), [([7], True), ([7, 90, 300], True), (range(50, 55), False), (range(5, 400, 9), False)]
)
def test_skipping_rows_is_offered_with_its_cost_and_never_for_a_block_or_many(refusal, bad, offered):
    lines = hourly(400).to_csv(index=False).splitlines()
    message = refusal("\n".join(line + ",1" * (number in bad) for number, line in enumerate(lines)), steps=2)
    assert ("--skip-bad-rows" in message) == (f"leave out {len(bad)} of 400 rows" in message) == offered


def test_an_anchor_of_bins_that_is_not_honoured_is_refused(refusal):
    assert "a Monday" in refusal(hourly(900), steps=2, resample="W-FRI")


def test_coming_times_keep_to_the_opening_hours(cut):
    frame = hourly(24 * 19).query("time.dt.day_of_week < 5 and 10 <= time.dt.hour < 16")
    dataset = cut(frame, steps=4, predict=2, gaps="ignore")
    coming = dataset.apply(frame, last=True).to_frame(np.zeros((1, 2, 2)), units="scaled")["time"].unique()
    assert list(map(str, coming)) == ["2021-03-22 10:00:00", "2021-03-22 11:00:00"]
    of_three_days = dataset.apply(frame[-18:], last=True).to_frame(np.zeros((1, 2, 2)), units="scaled")["time"].unique()
    assert list(of_three_days) == list(coming)


def test_coming_times_are_refused_where_no_file_shows_the_weekend(cut):
    frame = hourly(24 * 19).query("time.dt.day_of_week < 5 and 10 <= time.dt.hour < 16")[-18:]
    dataset = cut(frame, steps=4, predict=2, gaps="ignore", split="1,0,0")
    with pytest.raises(seqcut.SeqcutError, match="at least a week"):
        dataset.apply(frame, last=True)


def lines_of(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


@pytest.mark.parametrize(
    ("start", "freq", "first"),
    [
        ("1999", "Y", "1999-01-01"),
        ("2001Q2", "Q", "2001-04-01"),
        ("2021-01-04/2021-01-10", "W", "2021-01-04"),
        ("2021-01-03", "B", "2021-01-04"),
    ],
)
def test_the_files_that_gluonts_writes(cut, start, freq, first):
    line = {"start": start, "target": [1.5, "Nan", float("nan"), 4, 2], "feat_dynamic_real": [[5, 1, 7, 3, 9]]}
    text = lines_of(*(line | {"item_id": 2**63 + n, "feat_static_cat": [n]} for n in range(2)))
    found = table(cut, text, freq=freq, missing="keep", known="feat_dynamic_real_0", static="feat_static_cat_0")
    assert found["series"].unique().tolist() == [str(2**63), str(2**63 + 1)] and found["time"][0] == pd.Timestamp(first)
    np.testing.assert_array_equal(found["target"][:5], [1.5, np.nan, np.nan, 4, 2])
    assert found["feat_dynamic_real_0"][:5].tolist() == [5, 1, 7, 3, 9]


def test_a_test_file_of_gluonts_beside_its_training_file_is_refused(saved, refusal):
    files = [saved(lines_of(*[{"start": "2020-01-01", "target": list(range(n))}] * 2), f"{n}.json") for n in (20, 25)]
    assert "repeat those of" in refusal(files, steps=2, freq="D")


def test_small_files_that_would_make_huge_tables_are_refused(refusal):
    assert "over the limit" in refusal(lines_of(*({f"k{n}": 1} for n in range(3000))), steps=2)
    assert "over the limit" in refusal("@problemName p\n@data\n" + "1," * 9000 + "1" + ":1" * 900 + "\n", steps=2)


def test_the_classes_of_a_ts_file_are_those_of_its_header(cut, refusal):
    head = "@problemName p\n  @classLabel\ttrue Up 2k\n@data\n"
    assert cut(head + "1,2,4:up\n3,1,2:2K\n5,1,2:UP\n", steps=3, split="1").manifest["classes"] == ["2k", "Up"]
    assert '"u" is none of the classes' in refusal(head + "1,2,4:up\n3,1,2:u\n", steps=3)


@pytest.mark.parametrize("kind", ["u8", "c8", "(2,)f4"])
def test_numpy_types_that_cannot_be_read_are_refused(refusal, tmp_path, kind):
    np.save(path := tmp_path / "a.npy", np.full(9, 2**63, [("v", kind)]))
    assert '"v" holds' in refusal(path, steps=2)


def with_cell(frame, row, text):
    return frame.astype({"temperature": object}).assign(
        temperature=lambda f: f["temperature"].mask(f.index == row, text)
    )


def with_a_start_and_a_rate(frame, row):
    return "1600000000.0\n4.0\n" + frame[["temperature"]].to_csv(index=False, header=False), frame


def with_a_torn_line(frame, row):
    lines = frame.to_csv(index=False).splitlines()
    lines[row + 1] = lines[row + 1][:12]
    return "\n".join(lines) + "\n", frame.drop(row)


def with_every_other_row_empty(frame, row):
    between = frame[["time"]].assign(time=frame["time"] + pd.Timedelta("30min"))
    return pd.concat([frame, between[:-1]]).sort_values("time"), frame


# Each gives what is saved, and the rows that it stands for.
SPOILINGS = {
    "start and rate": with_a_start_and_a_rate,
    "torn line": with_a_torn_line,
    "every other row empty": with_every_other_row_empty,
    "sentinel": lambda frame, row: (with_cell(frame, row, "8888"), with_cell(frame, row, np.nan)),
    "stray word": lambda frame, row: (with_cell(frame, row, "offline"), with_cell(frame, row, np.nan)),
    "two sites": lambda frame, row: (
        pd.concat([frame.assign(site="a"), frame.assign(site="b", rain=1.5)]),
        pd.concat([frame] * 2),
    ),
    "windows text": lambda frame, row: (
        frame.rename(columns={"humidity": "hümidity"}).to_csv(index=False).encode("cp1252"),
        frame,
    ),
    "spreadsheet": lambda frame, row: (
        frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        frame,
    ),
}


@pytest.mark.parametrize("spoiling", SPOILINGS)
@pytest.mark.parametrize("seed", range(4))
def test_following_the_first_hint_ends_in_the_right_table(saved, capsys, spoiling, seed):
    random, farm = np.random.RandomState(seed), pd.read_csv(FARM, nrows=3000)
    farm = farm.rename(columns={farm.columns[0]: "time"}).astype({"time": "datetime64[us]"})
    content, expected = SPOILINGS[spoiling](
        farm[random.randint(2000) :][:500].reset_index(drop=True), random.randint(9, 490)
    )
    command = ["split", str(saved(content)), "--steps=4", "--out=out"]
    while run(command):
        hint = capsys.readouterr().err.split("hint: ")[1]
        assert hint.count(";") < 3 and len(command) < 10
        command += shlex.split(re.search(r'--[a-z-]+( (?!to )("[^"]*"|[^\s;]+))?', hint)[0])
    found = seqcut.open("out").rows()
    np.testing.assert_array_equal(found.get("temperature", found.get("c0")), expected["temperature"].astype(float))


def test_a_few_midnights_after_a_row_of_their_date_stay_where_they_are_in_a_shuffled_file(cut):
    frame = hourly(40, freq="6h")
    # Two midnights follow a row of their own date. The others follow one of a distant date.
    midnights, others = [0, 8, 12, 16, 24, 28, 32, 36], [row for row in range(40) if row % 4 and row not in (7, 23)]
    shuffled = frame.iloc[[*midnights, *others, 7, 4, 23, 20]]
    assert cut(shuffled, steps=2).rows()["a"].tolist() == frame["a"].tolist()


def test_a_shuffled_file_keeps_its_midnights_also_if_each_follows_a_row_of_its_date(cut):
    rows = hourly(72)
    others = [row for row in np.random.RandomState(10).permutation(72) if row not in (23, 24, 25, 48, 49, 1, 2)]
    order = [1, 2, 25, 24, *others[:30], 49, 48, *others[30:], 23]
    assert np.sign(np.diff(order)).sum() > 0
    shuffled, plain = (cut(each, steps=3).arrays("test")["x"] for each in (rows.iloc[order], rows))
    assert np.array_equal(shuffled, plain)
