"""Files as offices, meters and spreadsheets really write them, and formats that are refused by name."""

import datetime as dt
import functools
import gzip
import http.server
import json
import os
import pickle
import re
import threading
import time
import uuid
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import seqcut
from tests.helpers import PLAIN, assert_same, hourly


def rows_of(dataset):
    return np.load(Path(dataset.path, "rows/features.npy"))


def workbook(rows, formats=None, edit=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, shown in (formats or {}).items():
        for cell in book.active[column][1:]:
            cell.number_format = shown
    if edit:
        edit(book)
    book.save("book.xlsx")
    return Path("book.xlsx")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (b"% note\n@RELATION r\n@attribute a numeric\n@data\n1\n2\n", "ARFF"),
        (gzip.compress(b"@relation r\n@attribute t date\n@attribute a numeric\n@data\n1,'10:00'\n"), "ARFF"),
        (json.dumps({"data": [{"a": {"b": 1}}]}, indent=1).encode(), "JSON"),
        (b"[1, 2, 3, 4, 5]", "JSON"),
        (b"<!DOCTYPE html>\n<title>404</title>", "HTML"),
        (pickle.dumps([1, 2]), "pickle"),
    ],
    ids=range(7),
)
def test_a_foreign_format_is_refused_by_name(refusal, content, name):
    assert f" {name} file" in refusal(content, steps=2)


def test_numbers_of_sensors_are_a_header_and_an_ordinary_first_row_is_data(cut, caplog):
    rows = "".join(f"{60 + n % 7},{55 + n % 5}\n" for n in range(30))
    assert cut("773869,767541\n" + rows, **PLAIN).manifest["columns"]["features"] == ["773869", "767541"]
    assert len(rows_of(cut("61,58\n" + rows, **PLAIN))) == 31 and "--header" not in caplog.text
    with pytest.raises(seqcut.SeqcutError, match="--no-header"):
        cut("773869,58\n" + rows, **PLAIN)
    assert len(rows_of(cut("773869,58\n" + rows, **PLAIN, header=False))) == 31


@pytest.mark.parametrize(
    ("names", "spelling"),
    [("Data,Hora UTC", "%Y/%m/%d,%H%M UTC"), ("<DATE>,<TIME>", "%Y%m%d,%H%M%S"), ("time", "%Y%m%d:%H%M")],
)
def test_clocks_in_rare_spellings_are_found(cut, names, spelling):
    frame = hourly(60, "a")
    text = f"{names},a\n" + "".join(f"{t:{spelling}},{a}\n" for t, a in frame.to_numpy())
    assert_same(cut(text, **PLAIN).arrays(), cut(frame, **PLAIN).arrays())


def test_intervals_and_dotted_months_may_run_across_the_header(cut, caplog):
    names = ",".join(f"{hour:02}:00-{hour + 1:02}:00" for hour in range(24))
    days = "".join(f"2022-02-{day + 14}," + ",".join(str(24 * day + h) for h in range(24)) + "\n" for day in range(3))
    assert rows_of(cut(f"day,{names}\n{days}", **PLAIN, wide="rows")).ravel().tolist() == list(range(72))
    with pytest.raises(seqcut.SeqcutError, match="--wide rows"):
        cut(f"day,{names}\n{days}", **PLAIN)
    months = "name,code," + ",".join(str(float(f"2015.{month:02}")) for month in range(1, 13))
    train = cut(f"{months}\nu,0,{','.join('123456789123')}\n", **PLAIN, wide="rows").manifest["splits"]["train"]
    assert (train["first"], train["last"], train["possible_windows"]) == ("2015-01-01", "2015-12-01", 10)


def test_status_letters_are_taken_off_and_a_colon_is_missing(cut, caplog):
    cells = ["1.5", "2.5 p", ":", "4.5 ep", ": c", "6.5", "7.5", "8.5"]
    found = rows_of(cut("a,b\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells)), **PLAIN))
    np.testing.assert_equal(found[:, 0], [1.5, 2.5, np.nan, 4.5, np.nan, 6.5, 7.5, 8.5])
    assert "status letters" in caplog.text


@pytest.mark.parametrize(
    "notes", ['"架空の数値です。"\n', "\nT2m: 2-m air (degree)\nInt: 1 is rebuilt\nMade up, 2020\n"]
)
def test_notes_below_the_table_are_left_out(cut, notes):
    frame = hourly(40)
    assert_same(cut(frame.to_csv(index=False) + notes, **PLAIN).arrays(), cut(frame, **PLAIN).arrays())


def test_two_rows_of_names_both_name_a_column_and_the_old_names_still_find_it(cut):
    text = "Price,Close,Close,Low,Low\nTicker,AAA,BBB,AAA,BBB\nDate,,,,\n" + hourly(30, "abcd").to_csv(
        index=False, header=False
    )
    assert cut(text, **PLAIN).manifest["columns"]["features"] == ["Close AAA", "Close BBB", "Low AAA", "Low BBB"]
    assert cut(text, **PLAIN, features="Close.1").manifest["columns"]["features"] == ["Close BBB"]


@pytest.mark.parametrize(("name", "encoding"), [("수위", "cp949"), ("Größe", "cp1252"), ("Ток", "cp1251")])
def test_no_encoding_is_guessed_and_apply_takes_the_datasets(cut, refusal, saved, name, encoding):
    path = saved(hourly(30, [name]).to_csv(index=False).encode(encoding))
    assert re.search(r"(?s)line 1 is not utf-8.*--encoding cp1252", refusal(path, **PLAIN))
    assert cut(path, **PLAIN, encoding=encoding).apply(path).manifest["columns"]["features"] == [name]


def test_words_among_the_static_columns_are_categories(cut, refusal):
    frame = hourly(30).assign(region="north")
    assert cut(frame, **PLAIN, static="region").manifest["vocabularies"] == {"region": ["north"]}
    message = refusal(frame, **PLAIN, features="a,region")
    assert "--categorical region" in message and "--na" not in message


def test_hours_that_were_filled_down_keep_their_hour(cut):
    serials = np.cumsum([44197.0] + [1 / 24] * 3000).tolist()
    path = workbook([["t", "v"], *([t, n % 24] for n, t in enumerate(serials))], {"A": "yyyy-mm-dd hh:mm"})
    arrays = cut(path, **PLAIN, marks="int").arrays()
    assert (arrays["x_mark"][..., 3] == arrays["x"][..., 0]).all()


def test_text_cells_with_commas_and_true_numbers_share_a_sheet(cut):
    path = workbook([["v", "w", "n"], *([f"3,{700 + n}", "1,5", 1.125] for n in range(9))])
    assert rows_of(cut(path, **PLAIN))[0].tolist() == [3.7, 1.5, 1.125]


def test_merged_ids_durations_midnights_and_hidden_sheets(cut):
    stacked = pd.concat({"u": hourly(9), "v": hourly(9)}, names=["id"]).droplevel(1).set_index("time", append=True)
    stacked.to_excel("merged.xlsx")
    assert cut(Path("merged.xlsx"), **PLAIN, id="id").manifest["ids"] == ["u", "v"]
    durations = workbook([["Elapsed", "v"], *([dt.timedelta(hours=n), n] for n in range(60) if n != 40)])
    assert cut(durations, **PLAIN, time="Elapsed").manifest["cleaning"] == {"gaps": 1}
    rows = [[dt.date(2021, 1, 1 + n // 24), (n % 24 + 1) / 24, n] for n in range(48)]
    dataset = cut(workbook([["date", "clock", "v"], *rows], {"B": "h:mm"}), **PLAIN, time="date,clock")
    assert dataset.manifest["splits"]["train"]["last"] == "2021-01-03 00:00:00" and not dataset.manifest["cleaning"]

    def hide(book):
        book.active.sheet_state, shown = "hidden", book.create_sheet("data")
        for row in (["v"], [7], [8], [9]):
            shown.append(row)
        book.active = 1

    assert rows_of(cut(workbook([["v"], [1], [2], [3]], edit=hide), **PLAIN)).ravel().tolist() == [7, 8, 9]


def test_hive_folders_are_columns_empty_parts_are_passed_over_and_delta_is_refused(cut, refusal):
    hourly(20).assign(store=np.repeat(["A b", "C"], 10)).to_parquet("table", partition_cols=["store"])
    hourly(0).to_parquet("table/0.parquet")
    assert cut(Path("table"), **PLAIN, id="store").manifest["ids"] == ["A b", "C"]
    os.mkdir("table/_delta_log")
    assert "Delta table" in refusal(Path("table"), **PLAIN)


def test_uuids_and_polars_categories_are_ids(cut):
    one = uuid.UUID(int=2**127)
    pq.write_table(pa.table(hourly(9)).append_column("id", pa.array([one.bytes] * 9, pa.uuid())), "a.parquet")
    assert cut(Path("a.parquet"), **PLAIN, id="id").manifest["ids"] == [str(one)]
    for kind in (pl.Categorical, pl.Enum(["u"])):
        frame = pl.from_pandas(hourly(9)).with_columns(id=pl.lit("u", kind))
        assert cut(frame, **PLAIN, id="id").manifest["ids"] == ["u"]


@pytest.mark.parametrize("zoned", [True, False])
def test_summer_time_goes_on_after_2037(zoned):
    times = pd.date_range("2040-07-01", periods=30, freq="h")
    frame = pd.DataFrame({"t": (times - pd.Timedelta(hours=2)).tz_localize("UTC").tz_convert("Europe/Berlin"), "v": 1})
    dataset = seqcut.split(
        frame if zoned else frame.assign(t=times), **PLAIN, out="d", tz=None if zoned else "Europe/Berlin"
    )
    assert dataset.manifest["splits"]["train"]["first"] == "2040-07-01 00:00:00+02:00"


class Awkward(http.server.SimpleHTTPRequestHandler):
    """It tells no sizes, is busy the first time that a file is asked for, and sends slowly."""

    def log_message(self, *_):
        pass

    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.asked.count(self.path) == 1 and ("val" in self.path or "csv" in self.path):
            return self.send_error(503)
        time.sleep(0.3 if "csv" in self.path else 0)
        return super().do_GET()


@pytest.mark.slow
def test_an_awkward_web_server_gives_the_same_dataset(cut, saved, monkeypatch):
    import aiohttp

    monkeypatch.setattr("aiohttp.client.DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.1))
    local = cut(saved(hourly(99), "a.csv"), steps=4, out="local")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Awkward, directory=".")) as server:
        server.asked, url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert_same(seqcut.open(f"{url}/local").arrays("val"), local.arrays("val"))
            fetched = seqcut.split(f"{url}/a.csv?sig=a%2Fb&until=00%3A00", steps=4, out="fetched")
        finally:
            server.shutdown()
    assert server.asked[-1] == "/a.csv?sig=a%2Fb&until=00%3A00"
    assert_same(fetched.arrays(), local.arrays())


def test_a_member_of_a_zip_and_the_folder_of_a_scaler(cut):
    hourly(30).to_csv("a.csv.zip", index=False)
    first = seqcut.split(f"zip://a.csv::{os.path.abspath('a.csv.zip')}", steps=2, out="d")
    assert_same(cut(hourly(30), steps=2, like="d").arrays(), first.arrays())


@pytest.mark.parametrize("pattern", ["logs/*/year=2020/*.csv", "logs/*/*/x.csv", "logs/*/*/*.csv"])
def test_a_glob_keeps_the_partitions_below_its_first_star(cut, pattern):
    for store in "AB":
        Path(f"logs/store={store}/year=2020").mkdir(parents=True)
        hourly(20).to_csv(f"logs/store={store}/year=2020/x.csv", index=False)
    assert seqcut.split(pattern, **PLAIN, id="store", out="d").manifest["ids"] == ["A", "B"]
