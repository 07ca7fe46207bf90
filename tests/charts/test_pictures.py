"""The pictures of ``--plot`` and ``ds.plot``, and how lines are thinned and rounded for a chart."""

import html
import io
import re
from pathlib import Path

import numpy as np
import pytest

import seqcut
from seqcut.charts.lines import MOST_SPANS, peaks, rounded, stretches
from seqcut.charts.look import wrapped
from tests.helpers import hourly
from tests.report.pages import AWKWARD, EVIL, predicted, shops


def texts_of(path):
    return [
        html.unescape(re.sub("<[^>]*>", "", text)) for text in re.findall("<text.*?</text>", Path(path).read_text())
    ]


def test_thinning_keeps_the_peaks():
    values = np.random.RandomState(0).normal(size=100_000)
    values[[777, 55_555, 3]] = 50, -50, np.nan
    assert {777, 55_555} <= set(peaks(values, 200)) and len(peaks(values, 200)) <= 200


def test_of_many_marked_stretches_none_is_lost():
    is_marked = np.random.RandomState(0).rand(20_000) < 0.05
    firsts, lasts = stretches(is_marked)
    shaded = np.concatenate(list(map(np.arange, firsts, lasts + 1)))
    assert len(firsts) == MOST_SPANS and set(np.flatnonzero(is_marked)) <= set(shaded)
    assert [ends.tolist() for ends in stretches(np.array([1, 0, 0, 1, 1], bool))] == [[0, 3], [0, 4]]
    assert [len(ends) for ends in stretches(np.zeros(5, bool))] == [0, 0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.23456789, 1e7 / 3, 0], [1.2346, 3333333, 0]),
        ([101325.01234, 101325.51234], [101325.01234, 101325.51234]),
        ([0.1 + 0.2, 0.3], [0.3, 0.3]),
        ([1.234567e-9, -2e-9], [1.2346e-9, -2e-9]),
    ],
)
def test_rounding_keeps_what_a_chart_shows(values, expected):
    assert rounded(np.array(values)) == expected


def test_long_names_that_differ_only_in_their_end_stay_apart():
    assert wrapped("x" * 200 + "1", 20) != wrapped("x" * 200 + "2", 20)
    assert wrapped("東京" * 10, 20) == ["東京" * 5] * 2 and wrapped("a\nb", 20) == ["a\\nb"]


def test_a_notebook_shows_the_picture_of_a_dataset_and_it_can_be_saved(cut):
    picture = shops(cut).plot("c", "B")
    assert picture._repr_png_().startswith(b"\x89PNG")
    picture.save("windows.svg")
    assert {"b of series c", "train", "val", "test", "inputs (x)"} <= set(texts_of("windows.svg"))
    Path("mine.svg").write_text("<svg/>")
    with pytest.raises(seqcut.SeqcutError, match="does not look like a picture"):
        picture.save("mine.svg")


def test_names_stay_text_in_a_picture(cut):
    dataset = shops(cut)
    dataset.score({EVIL: predicted(dataset, 0.1), AWKWARD: predicted(dataset, 0.2)}, plot="score.svg")
    texts = {re.sub(r"\s", "", text) for text in texts_of("score.svg")}
    assert "<script" not in Path("score.svg").read_text() and {re.sub(r"\s", "", AWKWARD), EVIL} <= texts


@pytest.mark.framework
def test_a_png_with_its_mark_is_a_sound_one(cut):
    from PIL import Image

    cut(hourly(100), steps=5).plot().save("windows.png")
    image = Image.open(io.BytesIO(Path("windows.png").read_bytes()))
    assert image.text["Software"].startswith("seqcut picture of the windows") and image.width > 1300


def test_tomorrows_forecast_is_drawn_but_not_scored(cut, cli):
    coming = cut(hourly(200, "a"), steps=24, predict=3).apply(hourly(200, "a"), last=True, out="coming")
    np.save("net.npy", np.full((1, 3, 1), 0.5))
    assert cli("score", coming.path, "net.npy", "--plot", "tomorrow.svg").out == "tomorrow.svg\n"
    assert {"a after 2021-03-09 07:00:00", "net", "actual"} <= set(texts_of("tomorrow.svg"))
    assert "no true values" in cli("score", coming.path, "net.npy", status=1).err
    assert "is for scores" in cli("score", coming.path, "net.npy", "--plot=a.svg", "--fail-above=mae=1", status=2).err
