"""``--pivot`` and ``--agg count``, against pandas."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, assert_same, panel

WIDE = panel({"p": 60, "q": 50}).rename(columns={"a": "lab 10", "b": "lab 9"})[["id", "time", "lab 9", "lab 10"]]
LONG = WIDE.melt(["id", "time"], var_name="item").sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "options", [{}, {"resample": "2h"}, {"resample": "2h", "agg": "lab 9=max"}, {"features": "lab 10"}]
)
@pytest.mark.parametrize("small", [False, True])
def test_a_long_table_gives_what_its_wide_form_does(cut, small_memory, options, small):
    if small:
        small_memory(blocks=True)
    options = options | {"id": "id", "steps": 3, "split": "1"}
    pivoted, wide = cut(LONG, pivot="item=value", **options), cut(WIDE, **options)
    assert pivoted.manifest["columns"]["features"] == wide.manifest["columns"]["features"]
    assert_same(pivoted.arrays(), wide.arrays())


def test_at_serving_the_columns_are_the_datasets(cut):
    dataset = cut(LONG, pivot="item=value", id="id", steps=3, missing="keep")
    new = LONG.replace({"item": {"lab 9": "other"}})
    x = dataset.apply(new, last=True).arrays("test")["x"]
    np.testing.assert_array_equal(x[..., 1], dataset.apply(LONG, last=True).arrays("test")["x"][..., 1])
    assert np.isnan(x[..., 0]).all()


def test_versions_of_a_long_table(cut):
    def issued(frame):
        return frame.assign(issued=frame["time"] + pd.Timedelta("30min"))

    revised = issued(LONG).assign(value=lambda f: f["value"] + 1, issued=lambda f: f["issued"] + pd.Timedelta("1h"))
    wide = issued(WIDE).assign(issued=lambda f: f["issued"] + pd.Timedelta("1h"))
    wide[["lab 9", "lab 10"]] += 1
    options = {"id": "id", "steps": 3, "as_of": "issued", "time": "time"}
    found = cut(pd.concat([issued(LONG), revised]), pivot="item=value", **options)
    assert_same(found.arrays("test"), cut(pd.concat([issued(WIDE), wide]), **options).arrays("test"))


def test_two_readings_of_one_cell_are_refused_or_chosen_from(cut, refusal):
    doubled, options = pd.concat([LONG, LONG[:1].assign(value=-5.0)]), {"pivot": "item=value", "id": "id", "steps": 3}
    assert "several values" in refusal(doubled, **options)
    assert (cut(doubled, duplicates="last", **options).rows()[LONG["item"].iloc[0]] == -5).sum() == 1


@pytest.mark.parametrize("columns", [["time", "page"], ["time", "amount"]])
def test_events_are_counted_and_an_empty_bin_is_0(cut, columns):
    seconds = np.sort(np.random.RandomState(0).randint(60 * 3600, size=90))
    log = pd.DataFrame(
        {"time": pd.Timestamp("2021-03-01") + pd.to_timedelta(seconds, "s"), "page": "/", "amount": seconds % 97 / 4}
    )
    dataset = cut(log[columns], resample="h", agg="count", steps=3)
    expected = log.resample("h", on="time").size().tolist()
    assert 0 in expected and dataset.rows().iloc[:, -1].tolist() == expected
    assert dataset.apply(log[columns]).rows().iloc[:, -1].tolist() == expected


def test_counting_without_bins_and_counting_with_other_gaps_each_have_their_own_hint(refusal):
    log = vitals()[["time"]]
    assert "--gaps" not in refusal(log, agg="count", gaps="ignore", steps=3)
    assert "--resample" not in refusal(log, agg="count", gaps="ignore", resample="h", steps=3)


def vitals(units=None):
    """Return 40 hours of two words in long form, one word after the other."""
    wide = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=40, freq="h")})
    wide = wide.assign(hr=70 + np.arange(40) % 9, temp=37 + np.arange(40) % 7 / 10)
    long = wide.melt("time", var_name="item")
    return long.assign(unit=long["item"].map(units)) if units else long


def test_a_word_in_two_units_is_refused_but_not_in_two_spellings_of_one(cut, refusal):
    frame = vitals({"hr": "bpm", "temp": "C"})
    frame.loc[:9, "unit"] = "/min"
    dataset = cut(frame, **PLAIN, pivot="item=value")
    frame.loc[70:, ["unit", "value"]] = "F", 98.6
    assert '"temp" in two units' in refusal(frame, **PLAIN, pivot="item=value")
    assert cut(frame, **PLAIN, pivot="item=value", exclude="unit", not_na="98.6").rows()["temp"].max() == 98.6
    with pytest.raises(seqcut.SeqcutError, match='"temp" in "F"'):
        dataset.apply(frame.groupby("item").tail(3), last=True)


def test_words_match_in_any_case_and_an_unknown_one_is_named(cut, caplog):
    frame = vitals()
    dataset = cut(frame, **PLAIN, pivot="item=value")
    frame.loc[30:39, "item"] = "HR"
    assert cut(frame, **PLAIN, pivot="item=value").arrays()["x"].tolist() == dataset.arrays()["x"].tolist()
    served = dataset.apply(pd.concat([frame, frame[:3].assign(item="pulse")]))
    assert served.arrays("test")["x"].tolist() == dataset.arrays()["x"].tolist()
    assert '"pulse"' in caplog.text and served.manifest["cleaning"]["unpivoted_rows"] == 3


def test_a_message_names_the_line_of_a_pivoted_cell(refusal):
    frame = vitals()
    frame.loc[55, "value"] = -9999
    assert 'line 57: -9999 in column "temp"' in refusal(frame, **PLAIN, pivot="item=value")


def test_no_step_holds_a_cell_for_each_row_and_word(cut):
    times = pd.date_range("2024-01-01", periods=100, freq="h")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 300)).round(2), times).add_prefix("w")
    long = wide.rename_axis("time").reset_index().melt("time", var_name="item")
    tracemalloc.start()
    dataset = cut(long, **PLAIN, pivot="item=value", shards=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < len(long) * 300 * 8 / 2 and dataset.rows()[wide.columns].to_numpy().tolist() == wide.to_numpy().tolist()
    )
