"""A long table that is made wide, split over files or spread over joined tables gives the same tensors."""

import datetime
import random
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest

import seqcut
from tests.helpers import PLAIN, ROOT, SAMPLES, assert_same, hourly

OPTIONS = {"steps": 3, "predict": 2, "split": "0.8,0.2", "missing": "ffill"}


def long_table(seed):
    draw = random.Random(seed)
    parts = [
        hourly(draw.randrange(40, 60), ["value"], seed + n, f"2021-03-0{draw.randrange(1, 9)}", "D").assign(
            series=f"s{n}"
        )
        for n in (10, 2, 1)
    ]
    for part in parts:
        part.loc[draw.randrange(1, 39), "value"] = np.nan
    return pd.concat(parts, ignore_index=True)


def same(one, other):
    assert one.manifest["ids"] == other.manifest["ids"]
    for split in other.manifest["splits"]:
        assert_same(one.arrays(split), other.arrays(split))


@pytest.mark.parametrize("form", ["rows", "rows in two files", "columns", "folder", "glob", "polars", "arrow"])
@pytest.mark.parametrize("seed", [0, 1, *range(12, 18)])
def test_every_form_of_a_table_gives_the_tensors_of_the_long_one(cut, saved, small_memory, form, seed):
    long = long_table(seed)
    expected, wide = cut(long, **OPTIONS, id="series"), long.pivot(index="time", columns="series", values="value")
    if seed % 2:
        small_memory(blocks=True)
    across = wide.set_axis(wide.index.strftime("%d %b %Y")).T.reset_index()
    for name, rows in long.groupby("series"):
        Path("data", name).mkdir(parents=True)
        rows.drop(columns="series").to_csv(f"data/{name}/log.csv", index=False)
    Path("data/README.txt").write_text("Not data.")
    source, options = {
        "rows": lambda: (saved(across), {"wide": "rows"}),
        "rows in two files": lambda: (
            [saved(across[:1]), saved(across[1:].loc[:, : across[1:].count().loc[lambda n: n > 0].index[-1]])],
            {"wide": "rows"},
        ),
        "columns": lambda: (saved(wide.reset_index()), {"wide": "columns"}),
        "folder": lambda: ("data", {"from_path": "{series}/log.csv", "id": "series"}),
        "glob": lambda: ("data/**/*.csv", {"from_path": "data/{series}/*", "id": "series"}),
        "polars": lambda: (polars.from_pandas(long), {"id": "series"}),
        "arrow": lambda: (pa.table(long), {"id": "series"}),
    }[form]()
    dataset = seqcut.split(source, out="d", **OPTIONS, **options)
    same(dataset, expected)
    assert_same(dataset.apply(source).arrays("test"), expected.apply(long).arrays("test"))


@pytest.mark.parametrize("seed", range(24))
def test_a_join_takes_the_latest_row_that_is_not_stale_and_never_a_later_one(cut, saved, small_memory, seed):
    draw, long = random.Random(seed), long_table(seed)
    weeks = pd.date_range("2021-02-24 12:00", periods=11, freq="7D")
    prices = pd.DataFrame(
        [(week, f"s{n}", draw.random()) for week in weeks for n in (1, 2, 10) if draw.random() < 0.9],
        columns=["week", "series", "price"],
    )
    shops = pd.DataFrame(
        {"series": ["s2", "s1", "s10"], "area": [3.5, 1.5, 2.5], "opened": ["2021-04-01", "1999-01-01", "2005-06-01"]}
    )

    def price(row):
        age = row["time"] - prices["week"]
        return prices["price"][
            (prices["series"] == row["series"]) & (age >= pd.Timedelta(0)) & (age < pd.Timedelta(days=7))
        ].max()

    merged = long.assign(price=long.apply(price, axis=1)).merge(shops[["series", "area"]])
    options = OPTIONS | {"id": "series", "static": "area", "known": "price", "missing": "keep", "dtype": "float64"}
    expected = cut(merged, **options)
    if seed % 2:
        small_memory(blocks=True)
    same(
        cut(
            long.sample(frac=1, random_state=seed),
            **options,
            join=[saved(prices.sample(frac=1, random_state=seed)), saved(shops)],
        ),
        expected,
    )


def test_a_feature_of_a_coarser_table_comes_from_the_last_period_that_has_ended(cut, saved):
    totals = hourly(9, ["total"], freq="D").rename(columns={"time": "date"})
    path, days, by_hour = saved(hourly(200)), saved(totals), totals["total"].repeat(24).tolist()
    assert cut(path, steps=5, join=days, known="total").rows()["total"].tolist() == by_hour[:200]
    dataset = cut(path, steps=5, join=days)
    for each in (dataset, dataset.apply(path)):
        np.testing.assert_equal(each.rows()["total"].tolist(), [np.nan] * 24 + by_hour[:176])


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("series,c\ns1,1\ns2,2\ns1,3\n", "other.csv, line 2 and {}other.csv, line 4"),
        ("series,c\ns1,1\ns2,2\ns10,oops\n", 'other.csv, line 4: "oops" in column "c"'),
        ("series,c\ns1,1\ns2,-7\n", 'other.csv, line 3: -7 in column "c"'),
        ("shop,c\ns1,1\ns2,2\n", "--rename OLD=NEW"),
        ("series,c\nt1,1\nt2,2\n", "no row has a match"),
    ],
)
def test_a_fault_of_a_joined_table_is_named_there(refusal, saved, tmp_path, other, expected):
    message = refusal(
        long_table(0), **OPTIONS, id="series", join=saved(other, "other.csv"), log1p="c" if "-7" in other else None
    )
    assert expected.format(f"{tmp_path}/") in message


def test_the_retail_set_is_cut_in_one_command_and_served_through_its_joins(cli, cut):
    Path("sample_data").symlink_to(SAMPLES)
    cli("split", "sample_data/retail/sales.csv", "--config", ROOT / "configs/retail.toml", "-o", "d")
    sales, calendar, prices = (
        pd.read_csv(SAMPLES / "retail" / f"{name}.csv") for name in ("sales", "calendar", "prices")
    )
    grid = sales[["item", "store"]].merge(calendar, how="cross").merge(prices)
    long = grid.merge(sales.melt(["item", "store"], var_name="d", value_name="sales"), how="left")
    saved = seqcut.open("d").manifest["options"]
    options = {
        name: saved[name]
        for name in (
            "steps",
            "predict",
            "id",
            "known",
            "static",
            "categorical",
            "split",
            "jitter",
            "log1p",
            "scaler",
            "features",
        )
    }
    expected = cut(long.dropna(subset="sales"), **options)
    same(seqcut.open("d"), expected)
    cli("apply", "d", "sample_data/retail/sales.csv", "--last", "-o", "next")
    assert_same(seqcut.open("next").arrays("test"), expected.apply(long, last=True).arrays("test"))


def test_a_changed_join_or_a_new_file_makes_the_dataset_out_of_date(cli, saved):
    Path("data/1").mkdir(parents=True)
    saved(hourly(50), "data/1/a.csv")
    saved("n,c\n1,1\n2,5\n", "data/other.csv")
    command = [
        "split",
        "data",
        "--from-path={n}/a.csv",
        "--id=n",
        "--join=data/other.csv",
        "--steps=5",
        "-o",
        "data/out",
    ]
    for change in (
        lambda: saved("n,c\n1,1\n2,6\n", "data/other.csv"),
        lambda: Path("data/1").rename("data/2"),
        lambda: Path("data/1").mkdir() or saved(hourly(50), "data/1/a.csv"),
    ):
        cli(*command, "--force")
        assert "up to date" in cli(*command).err
        change()
        assert "its input differs" in cli(*command, status=1).err


def test_a_folder_of_jittery_recordings_becomes_labelled_windows_within_its_files(cli):
    Path("sample_data").symlink_to(SAMPLES)
    cli(
        "split",
        "sample_data/motion",
        "--config",
        ROOT / "configs/motion.toml",
        "-o",
        "d",
        "--mode=sliding",
        "--split=1",
        "--fail-on-warning",
    )
    dataset, sizes = seqcut.open("d"), [len(pd.read_csv(path)) for path in sorted(SAMPLES.glob("motion/*/*.csv"))]
    arrays, manifest = dataset.arrays(), dataset.manifest
    assert (
        np.bincount(arrays["series"]).tolist() == [size - 25 + 1 for size in sizes]
        and manifest["time"]["step"]["size"] == 40_000
    )
    assert [manifest["classes"][y] for y in arrays["y"]] == [
        manifest["ids"][series].split("/")[1] for series in arrays["series"]
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            "id,2001,2002,2003,2004\nA,1,2,3,4\nB,5,oops,7,8\nC,1,2,3,4\n",
            {"wide": "rows"},
            'line 3: "oops" in column "2002"',
        ),
        ("id,d_1,d_2,d_3\nA,1,2,3\nB,5,-2,7\n", {"wide": "rows", "log1p": "value"}, 'line 3, under "d_2": -2'),
        ("id,kind,d_1,d_2,d_3\nA,u,1,2,3\nA,v,5,6,7\nB,u,1,3,3\nB,v,5,4,7\n", {"wide": "rows"}, "add --id id,kind"),
        ("id,Jan 2020,Feb 2020,Mar 2020\nA,1,2,3\nB,5,6,7\n", {}, "--wide rows"),
        ("a,b\n1,2\n3,4\n5,6\n", {"wide": "rows"}, "--wide columns"),
        ("a,b\n1,2\n3,4\n5,6\n", {"rename": "a=b"}, 'two columns named "b"'),
        ("a,b\n1,2\n3,4\n5,6\n", {"rename": "c=d"}, 'no table has a column "c"'),
        ("a,b\n1,2\n3,4\n5,6\n", {"where": "a=2"}, '"2" never occurs in column "a"\nhint: it holds "1", "3", "5"'),
        ("a,b\n1,2\n3,4\n5,6\n", {"from_path": "{name}.tsv"}, "does not match"),
        ("a,b\n1,2\n3,4\n5,6\n", {"sheet": "one"}, "drop --sheet"),
    ],
)
def test_what_cannot_be_reshaped_is_named(refusal, text, options, expected):
    assert expected in refusal(text, **PLAIN, **options)


def test_where_matches_numbers_by_value_and_ids_by_their_text(cut):
    frame = pd.concat(hourly(5).assign(id=name, level=level) for name, level in [("007", 1.0), ("7", 2.5), ("x", 1.0)])
    for where, ids in {
        "level=1": ["007", "x"],
        "id=7": ["7"],
        "id!=007,x": ["7"],
        ("level=1.00", "id!=x"): ["007"],
    }.items():
        manifest = cut(frame, **PLAIN, id="id", where=where).manifest
        assert (manifest["ids"], manifest["columns"]["features"]) == (
            ids,
            ["a", "b"] + ["level"] * ("level" not in str(where)),
        )
        assert manifest["cleaning"] == {"filtered_rows": 15 - 5 * len(ids)}


def workbook(rows, far=None):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    if far:
        sheet[far] = 1
    book.save("book.xlsx")
    return Path("book.xlsx")


def test_a_sheet_is_read_as_its_csv_is_and_names_its_own_cells(cut, refusal):
    frame = hourly(30).assign(id=7)
    rows = [["Report"], [], list(frame), *frame.to_numpy().tolist()]
    same(cut(workbook(rows), **PLAIN, sheet="data", id="id"), cut(frame, **PLAIN, id="id"))
    rows[9][1] = "oops"
    assert 'book.xlsx, sheet "Data", line 10: "oops" in column "a"' in refusal(workbook(rows), **PLAIN, sheet="Data")
    assert '"Notes", "Data"' in refusal(workbook(rows), **PLAIN, sheet="Other")


def test_a_workbook_that_unpacks_to_a_huge_size_is_refused(refusal):
    assert "over the limit" in refusal(
        workbook([[datetime.date(2020, 1, 1), 1]], far="XFD1048576"), **PLAIN, sheet="Data"
    )
    with zipfile.ZipFile("big.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        cell = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
        archive.writestr("content.xml", f'<table:table ><table:table-row table:number-rows-repeated="999999">{cell}')
    assert "over the limit" in refusal(Path("big.ods"), **PLAIN)


def test_a_tsf_file_gives_its_series_their_dates(cut, saved, refusal):
    head = (
        "# A comment\n@attribute series_name string\n@attribute start_timestamp date\n@frequency half_hourly\n@data\n"
    )
    dataset = cut(saved(head + "T1:2020-01-01 00-00-01:1,2,3,?,5\nT2:2021-01-01 12-00-00:6,7,8\n", "a.tsf"), **PLAIN)
    assert dataset.to_frame(dataset.arrays()["y"], "train")[["series", "time", "actual"]].astype(
        str
    ).to_numpy().tolist() == [
        ["T1", "2020-01-01 01:00:01", "3.0"],
        ["T2", "2021-01-01 13:00:00", "8.0"],
    ]
    assert 'b.tsf, line 7: "x"' in refusal(
        saved(head + "T1:2020-01-01 00-00-00:1,2,3\nT2:2021-01-01 12-00-00:6,x,8\n", "b.tsf"), **PLAIN
    )


def test_rows_mode_reads_a_column_whose_suffix_is_said_to_be_a_unit():
    pd.DataFrame({"heat": [f"{280 + n}.5 K" for n in range(40)], "b": np.arange(40) / 2}).to_csv("a.csv", index=False)
    dataset = seqcut.split("a.csv", mode="rows", suffix="heat=unit")
    assert dataset.manifest["columns"]["features"] == ["heat", "b"]
