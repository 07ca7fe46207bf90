import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import seqcut
from seqcut.time import dates
from tests.helpers import PLAIN, assert_same


def table(cells, header="date"):
    return f"{header},v\n" + "".join(f'"{cell}",{row}\n' for row, cell in enumerate(cells))


def times(dataset):
    return np.load(f"{dataset.path}/rows/time.npy").view("datetime64[us]").tolist()


def hours(dataset):
    return dataset.arrays()["x_mark"][:, 0, 3].tolist()


@pytest.mark.parametrize(
    ("freq", "spelling"),
    [
        *[
            ("7h", spelling)
            for spelling in (
                "%Y-%m-%dT%H:%M:%SZ",
                "%Y-%m-%d %H:%M:%S UTC",
                "%Y-%m-%d %H:%M:%S.000000000",
                "%Y-%m-%d %H",
                "%Y/%m/%d %H:%M",
                "%d.%m.%Y %H:%M",
                "%d/%m/%y %H.%M.%S",
                "%-m/%-d/%Y %-I:%M %p",
                "%m-%d-%y %I:%M:%S%p",
                "%a, %d %b %Y %H:%M:%S +0000",
                "%a %b %e %H:%M:%S %Y",
                "%B %-d, %Y at %-I %p",
                "%d-%b-%y %H:%M",
                "%Y%m%dT%H%M%S",
                "%Y%m%d%H",
                "%Y%m%d%H%M%S",
            )
        ],
        ("250ms", "%Y-%m-%d %H:%M:%S,%f"),
        *[("D", s) for s in ("%Y%m%d", "%d %B %Y", "%A, %B %d, %Y", "%y-%m-%d", "%d/%m/%y", "%Y年%-m月%-d日")],
        *[("MS", s) for s in ("%Y-%m", "%m/%Y", "%b %Y", "%b-%y", "%YM%m", "%Y%m", "%d/%m/%Y", "%m/%d/%Y")],
        ("W-MON", "%G-W%V"),
    ],
)
def test_dates_as_people_write_them(cut, freq, spelling):
    index = pd.date_range("2020-12-05", periods=40, freq=freq)
    dataset = cut(table(time.strftime(spelling) for time in index), **PLAIN)
    assert times(dataset) == list(index)
    assert len(dataset.windows()) == 38


@pytest.mark.parametrize(
    ("cells", "first", "options"),
    [
        (["2020Q3", "2020Q4", "2021Q1"], "2020-07-01", {}),
        (["1. März 2021", "1. April 2021", "1. Mai 2021"], "2021-03-01", {}),
        (["Nov-49", "Dec-49", "Jan-50"], "1949-11-01", {}),
        (["30/12/68", "31/12/68", "01/01/69"], "1968-12-30", {}),
        (["30/12/99", "31/12/99", "01/01/00"], "1999-12-30", {}),
        (["2021-01-01 23:00", "2021-01-01 24:00", "2021-01-02 01:00"], "2021-01-01 23:00", {}),
        (["2021-01-01", "2021-01-01 00:00:00.5", "2021-01-01 00:00:01"], "2021-01-01", {}),
        ([1_600_000_000 + 60 * n for n in range(3)], "2020-09-13 12:26:40", {}),
        ([1_600_000_000_000 + 50 * n for n in range(3)], "2020-09-13 12:26:40", {}),
        ([1_600_000_000 * 10**9 + 1000 * n for n in range(3)], "2020-09-13 12:26:40", {}),
        ([0, 60, 120], "1970-01-01", {"time_format": "epoch-s"}),
        ([44197.04167, 44197.08333, 44197.125], "2021-01-01 01:00", {"time_format": "excel"}),
        (["2021#032", "2021#033", "2021#034"], "2021-02-01", {"time_format": "%Y#%j"}),
        (["010221", "020221", "030221"], "2021-02-01", {"time_format": "%d%m%y"}),
        (["03/04/2022 00:00", "03/04/2022 01:00", "03/04/2022 02:00"], "2022-04-03", {"dayfirst": True}),
        (["03/04/2022 00:00", "03/04/2022 01:00", "03/04/2022 02:00"], "2022-03-04", {"monthfirst": True}),
        (["2021-01-02", "2021-01-03", "2021-01-04"], "2021-01-02", {"dayfirst": True}),
    ],
)
def test_three_consecutive_dates(cut, cells, first, options):
    dataset = cut(table(cells), **PLAIN, **options)
    assert times(dataset)[0] == pd.Timestamp(first)
    assert dataset.arrays()["x"].ravel().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"05/06/2022 0{hour}:00" for hour in range(4)], ["line 2", "05/06/2022 00:00", "--dayfirst"]),
        (["12/01/2021", "13/01/2021", "14/01/2021", "01/15/2021"], ["line 5", "01/15/2021"]),
        (["2021-02-27", "2021-02-28", "2021-02-29", "2021-03-01"], ["line 4", "2021-02-29"]),
        ([*range(20210220, 20210230)], ["line 11", "20210229"]),
        (["2021-01-01 00:00Z", "2021-01-01 01:00Z", "2021-01-01 02:00", "2021-01-01 03:00Z"], ["line 4"]),
        (["day 1 of 2021", "day 2 of 2021", "day 3 of 2021"], ["--time-format"]),
    ],
)
def test_dates_that_cannot_be_settled_are_named(refusal, cells, expected):
    message = refusal(table(cells), **PLAIN)
    assert all(part in message for part in expected), message


def test_one_late_row_settles_the_order_of_a_long_column(cut, small_memory):
    small_memory()
    index = pd.date_range("2021-03-01", "2021-03-13", freq="15min")
    assert times(cut(table(index.strftime("%d/%m/%Y %H:%M")), **PLAIN)) == list(index)


def test_a_row_with_a_bad_date_can_be_skipped(cut):
    dataset = cut(table(["now", "14/01/2021", "13/01/2021", "01/15/2021", "15/01/2021"]), **PLAIN, skip_bad_rows=True)
    assert dataset.arrays()["x"].ravel().tolist() == [2, 1]
    assert dataset.manifest["cleaning"]["bad_rows"] == 2


def test_a_counter_has_gaps_and_no_marks(cut, caplog):
    dataset = cut(table([44197, 44198, 44199, 44201, 44202], "time"), **PLAIN)
    assert list(dataset.arrays()) == ["x", "y", "start"] and len(dataset.windows()) == 1
    assert "--time-format excel" in caplog.text
    assert len(cut(table([n / 10 for n in range(30)], "time"), **PLAIN).windows()) == 28


@pytest.mark.parametrize(
    ("header", "spelling", "flag"),
    [
        ("Date,Time", "%d.%m.%Y,%H.%M.%S", "date,time"),
        ("date,hour", "%Y-%m-%d,%-H", "date,hour"),
        ("date,hhmm", "%Y%m%d,%-H%M", "date,hhmm"),
        ("day,month,year,hour", "%-d,%-m,%Y,%-H", "day,month,year,hour"),
        ("y,m,d,h,min", "%Y,%-m,%-d,%-H,%-M", "y,m,d,h,min"),
    ],
)
def test_several_columns_join_into_one_time(cut, header, spelling, flag):
    index = pd.date_range("2020-12-31 20:00", periods=20, freq="h")
    dataset = cut(f"{header},v\n" + "".join(f"{t.strftime(spelling)},1\n" for t in index), **PLAIN, time=flag)
    assert times(dataset) == list(index) and dataset.manifest["columns"]["features"] == ["v"]


AUTUMN = pd.date_range("2021-11-07 03:00", periods=7, freq="h", tz="UTC").tz_convert("America/New_York")
NAIVE = list(AUTUMN.strftime("%Y-%m-%d %H:%M"))


def test_a_clock_change_is_no_gap_and_marks_follow_the_wall_clock(cut):
    options = PLAIN | {"marks": "int"}
    datasets = [
        cut(table(time.isoformat() for time in AUTUMN), **options),
        cut(table(AUTUMN.strftime("%m/%d/%Y %H:%M %Z")), **options, monthfirst=True),
        cut(table(NAIVE), **options, tz="America/New_York"),
        cut(table(int(time.timestamp()) for time in AUTUMN), **options, tz="America/New_York"),
        seqcut.split(pd.DataFrame({"when": AUTUMN, "v": range(7)}), out="frame", **options),
    ]
    for dataset in datasets:
        assert hours(dataset) == [23, 0, 1, 1, 2]
        assert times(dataset) == list(AUTUMN.tz_convert(None))
        assert dataset.arrays()["x"][:, 0, 0].tolist() == [0, 1, 2, 3, 4]


def test_the_repeated_hour_follows_the_direction_of_the_file_in_each_series(cut):
    rows = [f"{time},{name},{row}\n" for row, time in enumerate(NAIVE) for name in "pq"]
    for ordered in (rows, rows[::-1]):
        dataset = cut("time,id,v\n" + "".join(ordered), **PLAIN, id="id", tz="America/New_York")
        assert dataset.arrays()["x"][:, 0, 0].tolist() == [0, 1, 2, 3, 4] * 2


def test_naive_times_over_a_clock_change(cut, refusal):
    assert "hint: if clocks went back that night, name the zone with --tz" in refusal(table(NAIVE), **PLAIN)
    lone = cut(table(NAIVE[:3]), **PLAIN, tz="America/New_York")
    assert times(lone) == list(AUTUMN[:3].tz_convert(None))
    spring = table(f"2021-03-14 0{hour}:00" for hour in range(5))
    assert 'line 4: "2021-03-14 02:00" does not exist' in refusal(spring, **PLAIN, tz="America/New_York")


def test_local_midnights_are_daily_across_a_clock_change(cut):
    index = pd.date_range("2021-03-24", periods=9, freq="D", tz="Europe/Berlin")
    assert len(cut(table(index), **PLAIN).windows()) == 7
    filled = cut(table(index.delete([4, 5])), **PLAIN, gaps="fill", tz="Europe/Berlin")
    assert times(filled) == list(index.tz_convert(None))


@pytest.mark.parametrize("seed", range(40))
def test_dates_read_by_halves_equal_those_read_one_by_one(monkeypatch, seed):
    draw = random.Random(seed)
    day = draw.choice(["%d.%m.%Y", "%m/%d/%y", "%Y/%m/%d", "%-d-%-m-%Y,", "%d. %m. %Y"])
    clock = draw.choice(["%H:%M", "%-I:%M %p", "%H:%M:%S.%f", "%H.%M.%S", "%Hh%M"])
    cells = list(pd.date_range("1999-12-01", periods=60, freq="431min").strftime(f"{day} {clock}"))
    form = dates.detect(cells)[0]
    date, time = cells[9].split(" ", 1)
    cells[draw.choice([0, 30])] = draw.choice(
        [
            cells[9],
            cells[9],
            date,
            f"{date} 24:00",
            f"{date} 25:00",
            f" {cells[9]}",
            f"31.31.31 {time}",
            f"{date}T10 15",
        ]
    )
    expected, bad = dates.parse(pa.array(cells), form)
    monkeypatch.setattr(dates, "MANY_CELLS", 1)
    found, found_bad = dates.parse(pa.array(cells), form)
    assert_same(found | {"bad": found_bad}, expected | {"bad": bad})
