import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, assert_same, hourly, panel, process

GAPPED = hourly(30, freq="D").drop([10, 11])


def made(frame, **options):
    return seqcut.split(frame, out=f"d{id(frame)}", force=True, **PLAIN | options)


@pytest.mark.parametrize(
    "index",
    [
        GAPPED["time"].dt.date.tolist(),
        GAPPED["time"].astype(str).tolist(),
        pd.PeriodIndex(GAPPED["time"].to_numpy(), freq="D"),
        (GAPPED["time"] - GAPPED["time"][0]).to_numpy(),
        GAPPED.index / 10,
    ],
)
def test_an_unnamed_index_of_times_shows_the_gaps(index):
    found = made(GAPPED[["a", "b"]].set_axis(index), marks="none")
    assert_same(found.arrays(), made(GAPPED, marks="none").arrays())


def test_dates_in_the_index_outrank_numbers_named_time():
    dataset = made(GAPPED.set_index("time").rename_axis(None).assign(time=1.5))
    assert dataset.manifest["columns"]["features"] == ["a", "b", "time"] and dataset.manifest["cleaning"] == {"gaps": 1}


@pytest.mark.parametrize("as_parquet", [False, True])
@pytest.mark.parametrize("form", ["unnamed", "half named", "row numbers"])
def test_the_unnamed_levels_of_a_multiindex_name_the_series(form, as_parquet):
    long = panel({7: 9, 8: 9}, starts=[0, 9])
    frame = long.set_index(["id", "time"]).rename_axis([None, "time" if form == "half named" else None])
    if form == "row numbers":
        frame = pd.concat({name: rows.drop(columns="id") for name, rows in long.groupby("id")})
    if as_parquet:
        frame.to_parquet("frame.parquet")
    assert_same(made("frame.parquet" if as_parquet else frame).arrays(), made(long, id="id").arrays())


def test_row_numbers_and_an_index_that_repeats_a_column_are_no_features():
    for frame in (GAPPED, GAPPED.set_index("time", drop=False)):
        assert made(frame).manifest["columns"].items() >= {"features": ["a", "b"], "left_out": {}}.items()


@pytest.mark.parametrize("freq", ["M", "Q", "D"])
@pytest.mark.slow
def test_periods_in_parquet_are_the_time(cli, freq):
    frame = hourly(12).assign(time=pd.period_range("2020-01", periods=12, freq=freq))
    frame.to_parquet("periods.parquet")
    assert_same(made("periods.parquet").arrays(), made(frame).arrays())
    assert process("split", "periods.parquet", "--steps=2", "--split=1").returncode == 0
    assert seqcut.open("periods.seqcut").manifest["columns"]["features"] == ["a", "b"]


@pytest.mark.parametrize("where", ["name", "id"])
def test_a_lone_surrogate_is_refused_by_its_column(where):
    frame = hourly(9).assign(id=pd.Series(["\udcff" if where == "id" else "p"] * 9, dtype=object))
    frame.columns = pd.Index(["time", "a", "b\udcff" if where == "name" else "b", "id"], dtype=object)
    with pytest.raises(seqcut.SeqcutError, match="not valid Unicode"):
        made(frame, id="id")


@pytest.mark.parametrize("as_text", [False, True])
def test_integer_labels_are_exact_past_the_reach_of_floats(cut, as_text):
    labels = np.array([2**53 + 1, -(2**62) - 1, 3, 2**63 - 1])
    frame = pd.DataFrame({"a": [1.5] * 4, "label": labels})
    options = {"mode": "rows", "steps": 1, "label_column": "label"}
    dataset = cut(frame, **PLAIN | options) if as_text else made(frame, **options)
    assert dataset.arrays()["y"].tolist() == labels.tolist()
