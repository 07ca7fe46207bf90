"""The files in which the field's archives come: .ts, UCR rows, NumPy arrays and JSON Lines."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.helpers import PLAIN, assert_same, hourly

HEADER = "# A note\n@problemName P\n@timeStamps false\n@classLabel true up down\n@data\n"


def rows_of(dataset):
    return np.load(Path(dataset.path, "rows/features.npy"))


def test_ts_cases_are_series_with_their_class_also_when_ragged_or_missing(cut, saved, refusal):
    dataset = cut(saved(HEADER + "1,2,3:4,?,6:up\n7,8:9:down\n" * 6, "p.ts"), **PLAIN, missing="keep")
    np.testing.assert_equal(rows_of(dataset)[:5], [[1, 4], [2, np.nan], [3, 6], [7, 9], [8, np.nan]])
    assert dataset.manifest["ids"] == list(map(str, range(12))) and dataset.manifest["classes"] == ["down", "up"]
    assert dataset.arrays()["y"][:3].tolist() == [1, 1, 0]
    assert "line 7 has 2 fields" in refusal(saved(HEADER + "1,2:3,4:up\n1,2:up\n", "q.ts"), steps=2)
    assert 'line 7: "x"' in refusal(saved(HEADER + "1,2:3,4:up\n1,x:3,4:up\n", "r.ts"), steps=2)


@pytest.mark.parametrize("ending", ["ts", "tsv"])
def test_a_train_file_and_a_test_file_keep_their_split(cut, saved, ending):
    def file(part, first):
        cases = [(n % 2 + 1, [first + n] * 6) for n in range(4)]
        if ending == "ts":
            text = HEADER.replace("up down", "1 2") + "".join(
                f"{','.join(map(str, values))}:{label}\n" for label, values in cases
            )
        else:
            text = "".join("\t".join(map(str, [label, *values])) + "\n" for label, values in cases)
        return saved(text, f"P_{part}.{ending}")

    options = {"steps": 6, "from_path": f"P_{{part}}.{ending}", "test_where": "part=TEST", "scaler": "none"}
    dataset = cut([file("TRAIN", 10), file("TEST", 20)], **options, shuffle="none")
    assert [dataset.arrays(split)["x"][:, 0, 0].tolist() for split in ("train", "test")] == [
        [10, 11, 12, 13],
        [20, 21, 22, 23],
    ]
    assert dataset.arrays("test")["y"].tolist() == [1, 2, 1, 2]


def test_the_rows_of_a_wide_table_without_ids_are_numbered(cut):
    assert cut("".join(f"{n}.5,2,3,4,5\n" for n in range(11)), **PLAIN, wide="rows").manifest["ids"][-2:] == ["9", "10"]


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", "u1"])
def test_numpy_arrays_are_tables_with_times_from_start(cut, dtype):
    frame = hourly(30).assign(a=range(30), b=range(30, 60))
    np.save("a.npy", np.asfortranarray(frame[["a", "b"]].to_numpy(dtype)))
    assert_same(cut(Path("a.npy"), **PLAIN, start="2021-03-01", freq="h").arrays(), cut(frame, **PLAIN).arrays())


def test_an_npz_of_sensors_keeps_their_order_and_needs_a_key(cut, refusal):
    np.savez_compressed("a.npz", data=(values := np.arange(5 * 12 * 2).reshape(5, 12, 2)), other=[1])
    assert "--key data" in refusal(Path("a.npz"), steps=2)
    dataset = cut(Path("a.npz"), **PLAIN, key="data")
    assert dataset.manifest["ids"] == list(map(str, range(12)))
    assert np.array_equal(rows_of(dataset), values.swapaxes(0, 1).reshape(-1, 2))


def test_pickled_huge_and_cut_arrays_are_refused(refusal, saved):
    np.save("a.npy", np.array([{}, {}]))
    assert "pickled" in refusal(Path("a.npy"), steps=2)
    with zipfile.ZipFile("b.npz", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 2)})
    assert "over the limit" in refusal(Path("b.npz"), steps=2)
    np.save("c.npy", np.zeros(99))
    assert "truncated" in refusal(saved(Path("c.npy").read_bytes()[:-8], "c.npy"), steps=2)


def test_json_lines_equal_the_csv(cut, saved, refusal):
    frame = hourly(30).assign(time=pd.date_range("2021-03-01", periods=30, freq="h", tz="Asia/Tokyo").astype(str))
    text = "".join(json.dumps(row) + "\n" for row in frame.to_dict("records"))
    assert_same(cut(saved(text, "a.jsonl"), **PLAIN).arrays(), cut(frame, **PLAIN).arrays())
    message = refusal(text + '{"a": ', steps=2)
    assert "line 31 is not valid JSON" in message and "--skip-bad-rows to leave out 1 of 31 rows" in message
    spoiled = "Export of today\n\n" + text.replace("\n", "\n# restart\n", 1) + '{"a": '
    dataset = cut(saved(spoiled, "a.jsonl"), **PLAIN, skip_bad_rows=True)
    assert_same(dataset.arrays(), cut(frame, **PLAIN).arrays())
    assert dataset.manifest["cleaning"] == {"title_lines": 1, "comment_lines": 1, "bad_rows": 1}


def test_nested_values_of_json_lines_become_columns_in_the_order_of_their_keys(cut, refusal):
    rows = [{"z": n % 7, "gps": {"lon": n % 5, "lat": n % 3}, "force": [n % 4, n % 6], "note": "ok"} for n in range(30)]
    rows[20]["note"] = {"code": 4}
    dataset = cut("".join(json.dumps(row) + "\n" for row in rows), **PLAIN)
    assert dataset.manifest["columns"]["features"] == ["z", "gps.lon", "gps.lat", "force.0", "force.1"]
    assert rows_of(dataset).tolist() == [[n % 7, n % 5, n % 3, n % 4, n % 6] for n in range(30)]
    assert "json_normalize" in refusal((json.dumps({"values": list(range(500))}) + "\n") * 2, steps=2)


def test_a_word_among_the_booleans_of_json_lines_is_named_with_its_line(refusal):
    text = "".join(json.dumps({"v": n % 7, "open": "maybe" if n == 250 else n % 3 > 0}) + "\n" for n in range(300))
    assert re.search('line 251.*"maybe".*"open"|line 251.*"open".*"maybe"', refusal(text, steps=2))


def test_a_file_of_blank_lines_does_not_stop_a_folder(cut, saved):
    files = [saved("\n"), saved(hourly(30)), saved("")]
    assert_same(cut(files, **PLAIN).arrays(), cut(hourly(30), **PLAIN).arrays())


@pytest.mark.parametrize(
    "cells",
    [
        lambda number: {"id": 2**63 + number % 2},
        lambda number: {"id": 10**11 + number % 2 + 0.0},
        lambda number: {"id": number % 2, "a": 0.5 if number == 150 else number},
        lambda number: {"a": "NA" if number == 150 else number / 4},
        lambda number: {"a": None if number < 120 else number / 4},
        lambda number: {"a": float("nan") if number == 150 else number / 4},
        lambda number: {"late": number} if number > 120 else {},
        lambda number: {"open": number % 3 > 0, "sky": ("sun", "rain", "2021-03-01")[number % 3]},
        lambda number: {"time": 1_600_000_000 + 60 * number},
        lambda number: {"time": 20210101 + number % 20 + number // 20 * 100},
        lambda number: {"time": f"2021-03-01T{number // 60:02}:{number % 60:02}:00+09:00"},
    ],
)
def test_json_lines_read_alike_with_and_without_a_blank_line(cut, saved, cells):
    rows = [{"time": number, "a": number % 7 / 4, "b": number % 5} | cells(number) for number in range(200)]
    text, options = "".join(json.dumps(row) + "\n" for row in rows), {"steps": 2, "split": "1", "gaps": "ignore"}
    options |= {"missing": "keep"} | ({"id": "id"} if "id" in rows[0] else {})
    plain, with_a_blank = (cut(saved(each, "a.jsonl"), **options) for each in (text, text.replace("\n", "\n\n", 1)))
    assert_same(plain.arrays(), with_a_blank.arrays())
    for key in ("ids", "columns", "vocabularies", "time"):
        assert plain.manifest[key] == with_a_blank.manifest[key]


@pytest.mark.parametrize("line", ["null", "[1]", '{"a": 1} {"a": 2}', '{"a": {"b": 1}}', '{"a": "x"}'])
def test_a_late_line_of_another_kind_is_refused(refusal, saved, line):
    text = "".join(json.dumps({"a": number % 7}) + "\n" for number in range(200))
    assert "a.jsonl" in refusal(saved(f"{text}{line}\n{text}", "a.jsonl"), steps=2)


@pytest.mark.parametrize("first_respelled", [50, 190])
def test_a_key_that_changes_its_case_is_refused_and_two_keys_of_one_line_are_not(cut, refusal, saved, first_respelled):
    rows = [{"time": number, "load" if number < first_respelled else "Load": number % 7} for number in range(200)]
    message = refusal(saved("".join(json.dumps(row) + "\n" for row in rows), "a.jsonl"), steps=2)
    assert f'line {first_respelled + 1} has the key "Load", where other lines have "load"' in message
    both = "".join(json.dumps({"load": number % 7, "Load": number % 5}) + "\n" for number in range(200))
    assert cut(saved(both, "b.jsonl"), steps=2).manifest["columns"]["features"] == ["load", "Load"]


def test_lines_of_start_and_target_are_series(cut, refusal):
    text = "".join(json.dumps({"start": f"2021-0{n}-01", "target": [n, 2, 3]}) + "\n" for n in (1, 2))
    assert "--freq" in refusal(text, steps=2)
    dataset = cut(text, **PLAIN, freq="M")
    assert (rows_of(dataset).ravel().tolist(), dataset.manifest["splits"]["train"]["last"]) == (
        [1, 2, 3, 2, 2, 3],
        "2021-04-01",
    )


def test_a_key_is_refused_where_there_is_no_array_to_choose(refusal):
    np.save("a.npy", np.arange(50.0))
    for source in (Path("a.npy"), hourly(50)):
        assert "drop --key" in refusal(source, steps=2, key="data")
