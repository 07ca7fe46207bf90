"""``apply`` guesses nothing that the dataset has settled, and says when it cannot forecast from the end."""

import random

import numpy as np
import pandas as pd
import pytest

import seqcut
from tests.helpers import PLAIN, hourly


def written_file(draw):
    """The lines of a file whose last rows alone do not show how it is written, and the options that it needs."""
    count, german = 90, draw.random() < 0.5
    numbers = [f"{1900 + 7 * n + (n == 3) / 2:,g}" for n in range(count)]
    numbers = [number.translate(str.maketrans(",.", ".,")) if german else number for number in numbers]
    dates = pd.date_range("2023-10-14", periods=count).strftime(draw.choice(["%d/%m/%Y", "%m/%d/%y", "%Y%m%d"]))
    table, options = pd.DataFrame({"date": dates, "v": numbers}), draw.choice([{}, {"zero_fill": "v"}])
    if options:
        table = table.iloc[[*range(60), *range(62, count, 3)]]
    return table.to_csv(sep=draw.choice("\t;|,"), index=False).splitlines(keepends=True), options


@pytest.mark.parametrize("seed", range(16))
def test_any_tail_of_the_input_gives_the_values_that_split_gave(cut, saved, seed):
    (header, *lines), options = written_file(random.Random(seed))
    dataset = cut("".join([header, *lines]), **PLAIN, **options)
    for rows in (3, 5, 11):
        tail = dataset.apply(saved("".join([header, *lines[-rows:]]))).arrays("test")
        for name in ("x", "y", "x_mark"):
            assert np.array_equal(tail[name], dataset.arrays()[name][-len(tail[name]) :])


def test_the_same_instants_in_utc_get_the_same_marks_or_a_refusal(cut):
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=200, freq="h", tz="Europe/Berlin"), "v": 1.5})
    in_utc, options = frame.assign(time=frame["time"].dt.tz_convert("UTC")), {"steps": 4, "marks": "int"}
    assert seqcut.split(frame, **options, out="d").apply(in_utc, last=True).arrays("test")["y_mark"][0, 0, 3] == 8
    with pytest.raises(seqcut.SeqcutError, match="--tz"):
        cut(frame, **options).apply(in_utc, last=True)  # The CSV has offsets, and no zone.


@pytest.mark.parametrize("mode", ["random", "sliding", "sequential"])
def test_with_labels_the_last_window_ends_at_the_end_and_from_counts_by_the_last_row(cut, mode):
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=60), "v": range(60), "kind": np.arange(60) % 2})
    options = {"steps": 6, "label_column": "kind", "scaler": "none"}
    padded = cut(frame, **options, min_steps=2, mode=mode)
    assert padded.apply(frame.tail(4), last=True).arrays("test")["x"][:, -1, 0].tolist() == [59]
    since = cut(frame, **options, mode="sliding").apply(frame, from_="2024-02-22")
    assert since.arrays("test")["x"][:, -1, 0].tolist() == list(range(52, 60))


def test_a_forecast_is_made_from_the_last_reading_or_refused(cut):
    frame = hourly(60)
    dataset, late = cut(frame, steps=3), frame.assign(b=frame["b"][:58])
    with pytest.raises(seqcut.SeqcutError, match='needs "b" at 2021-03-03 11:00:00, which is missing'):
        dataset.apply(late, last=True)
    assert dataset.apply(late, last=True, missing="ffill").cutoffs()["cutoff"][0] == frame["time"][59]


@pytest.mark.parametrize("freq", ["BME", "BMS", "ME"])
def test_months_go_on_as_they_were_dated(cut, freq):
    dates = pd.date_range("2022-01-01", periods=32, freq=freq)
    frame = pd.DataFrame({"date": dates[:26], "v": range(26)})
    new = cut(frame, steps=3, predict=6, split="1").apply(frame.tail(3), last=True)
    assert new.to_frame(np.zeros((1, 6, 1)))["time"].tolist() == dates[26:].tolist()


def test_a_column_that_chose_the_test_rows_of_a_wide_table_is_no_series_in_new_data(cut):
    frame = hourly(40).assign(part=np.arange(40) // 30)
    ds = cut(frame, steps=4, wide="columns", test_where="part=1")
    assert ds.apply(frame, last=True).manifest["ids"] == ds.manifest["ids"] == ["a", "b"]
