import csv
import io
import json

import numpy as np
import pyarrow as pa
import pytest

import seqcut
from tests.helpers import hourly, panel

FRAME = panel({'=HYPERLINK("x")': 40, "@sum,\nmore": 40, "-5": 40}).rename(columns={"a": "+a"}).assign(team="t")
FRAME.loc[35, "b"] = np.nan
OPTIONS = {"id": "id", "steps": 3, "predict": 2, "missing": "keep", "scale_by": "series"}


def strict_json(line):
    return json.loads(line, parse_constant=pytest.fail)


def test_jsonl_is_valid_json_and_holds_every_array(cut, cli, small_memory):
    dataset = cut(FRAME, **OPTIONS)
    small_memory(blocks=True)
    for split, epoch in (("train", 2), ("test", 0)):
        lines = list(map(strict_json, cli("cat", dataset.path, "--split", split, "--epoch", epoch).out.splitlines()))
        for name, array in dataset.arrays(split, epoch).items():
            np.testing.assert_array_equal(np.array([line[name] for line in lines], array.dtype), array)
        assert [line["id"] for line in lines] == [dataset.manifest["ids"][line["series"]] for line in lines]
    assert any(None in row for line in lines for row in line["x"])


def test_csv_holds_the_files_own_values_and_no_formula(cut, cli, small_memory):
    dataset = cut(FRAME, **OPTIONS)
    small_memory(blocks=True)
    rows = list(csv.DictReader(io.StringIO(cli("cat", dataset.path, "--to", "csv", "--unscaled").out)))
    assert {row["id"] for row in rows} == {'\'=HYPERLINK("x")', "'@sum,\nmore", "-5"}
    for row in rows:
        values = FRAME[FRAME["id"] == row["id"].removeprefix("'")]["+a"].tolist()[int(row["start"]) :]
        assert [float(row[key]) for key in ("x[0].+a", "x[2].+a", "y[1].+a")] == [values[0], values[2], values[4]]
    np.save("p.npy", dataset.arrays("test")["y"])
    tidy = list(csv.DictReader(io.StringIO(cli("inverse", dataset.path, "p.npy").out)))
    assert {row["column"] for row in tidy} == {"'+a", "b"} and {row["series"][0] for row in tidy} == {"'", "-"}


def test_arrow_streams_tensors_with_a_row_per_member(cut, cli, small_memory):
    dataset = cut(FRAME, **OPTIONS, group="team")
    small_memory(blocks=True)
    table = pa.ipc.open_stream(cli("cat", dataset.path, "--to", "arrow").raw).read_all()
    arrays = dataset.arrays()
    assert np.array_equal(table["x"].combine_chunks().to_numpy_ndarray(), arrays["x"].swapaxes(0, 1))
    assert table["sample"].to_pylist() == np.repeat(range(len(arrays["start"])), 3).tolist()


@pytest.mark.parametrize("table", ["--rows", "--contexts"])
def test_an_epoch_is_refused_for_a_table_that_has_none(cli, cut, table):
    assert "drop --epoch" in cli("cat", cut(hourly(60), steps=4).path, table, "--epoch", 1, status=2).err


def test_the_rows_to_forecast_have_no_value_in_real_units(cli):
    frame = hourly(60, "a")
    seqcut.split(frame, steps=3, predict=2, label_len=1, out="d").apply(frame, last=True, out="tomorrow")
    window = json.loads(cli("cat", "tomorrow", "--split", "test", "--unscaled").out)
    assert window["y"] == [[frame["a"].iloc[-1]], [None], [None]]
