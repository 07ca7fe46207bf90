"""The charts of single series hold what ``to_frame`` gives, and a page says which of them it leaves out."""

import re

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.report import drawn_series
from tests.helpers import hourly, panel
from tests.report.pages import Page, predicted

KEYS = ["series", "cutoff", "column", "time"]


def assert_drawn(page, lines):
    """The page draws these lines of ``to_frame``, and no other forecast."""
    lines = lines.rename(columns={"prediction-lo-80": "low", "prediction-hi-80": "high"}).assign(
        series=lines.get("series", "")
    )
    for name in ("cutoff", "time"):
        lines[name] = lines[name].dt.tz_localize(None)
    drawn = page.drawn_forecasts().dropna(subset="prediction")
    found, expected = (
        each.astype({"series": str, "column": str}).sort_values(KEYS, kind="stable") for each in (drawn, lines)
    )
    for name in KEYS:
        assert found[name].tolist() == expected[name].tolist(), name
    for name in set(drawn) - set(KEYS):
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-4, atol=1e-6, err_msg=name)


def rows():
    frame = panel({"p": 300, "q": 300, "r": 260}, starts=[0, 0, 40]).drop(range(270, 274))
    return frame.assign(store=np.where(frame["id"] == "p", "north", "south"))


CUTS = {
    "plain": {},
    "a lead and two targets": {"lead": 2, "target": "a,b"},
    "scaled by window": {"scale_by": "window", "anchor": "last"},
    "padded": {"min_steps": 3, "eval_stride": 1},
    "one step": {"predict": 1},
    "a panel": {"panel": True, "missing": "keep"},
    "ignored gaps": {"gaps": "ignore"},
    "a zone": {"tz": "Asia/Tokyo"},
}
SUMS = [{}, {"total": "store"}, {"cumulative": True}]


@pytest.mark.parametrize(("options", "sums"), [(each, {}) for each in CUTS] + [("plain", each) for each in SUMS[1:]])
def test_forecasts_and_bands_are_drawn_as_they_are(cut, options, sums):
    dataset = cut(rows(), **{"id": "id", "static": "store", "target": "a", "steps": 12, "predict": 3} | CUTS[options])
    asked = sums | {"units": "scaled", "bands": dataset.calibrate(predicted(dataset, 0.1, "val"), 80, **sums)}
    model = predicted(dataset, 0.1)
    assert_drawn(Page.of(dataset, model, **asked), dataset.to_frame(model, **asked))


def test_scaled_scores_have_charts_in_original_units(cut):
    dataset = cut(hourly(300), steps=12, predict=3)
    assert_drawn(Page.of(dataset, model := predicted(dataset, 0.1), scaled=True), dataset.to_frame(model))


def test_only_the_hidden_cells_are_drawn_as_predicted(cut):
    dataset = cut(rows(), id="id", features="a,b", steps=12, hide=0.3)
    lines = dataset.to_frame(model := predicted(dataset, 0.1))
    assert_drawn(Page.of(dataset, model), lines.dropna(subset="actual"))


def test_the_forecasts_of_all_folds_are_drawn(saved, cli):
    folds = seqcut.folds(saved(rows()), 3, id="id", features="a", steps=8, predict=2, split="rest,0,10", out="folds")
    models = [predicted(fold, 0.1) for fold in folds]
    np.save("net.npy", np.concatenate(models))
    cli("report", "folds", "net.npy")
    assert_drawn(Page(), pd.concat(map(seqcut.Dataset.to_frame, folds, models)))


def test_a_log_is_drawn_with_its_pending_steps(cut):
    frame = panel(dict.fromkeys("pq", 300))
    dataset = cut(frame.groupby("id").head(250), id="id", target="a", steps=24, predict=6)
    nights = [dataset.apply(frame.groupby("id").head(count), last=True) for count in (280, 297)]
    log = pd.concat([night.to_frame(np.full((2, 6, 1), 0.3), units="scaled") for night in nights])
    arrived = frame.set_index(["id", "time"])["a"].reindex(pd.MultiIndex.from_frame(log[["series", "time"]]))
    assert_drawn(Page.of(dataset, {"net": log}, actuals=frame), log.assign(actual=arrived.to_numpy()))


def test_what_comes_next_is_drawn(cut):
    coming = cut(rows(), id="id", features="a", steps=12, predict=3).apply(rows(), last=True)
    model = np.random.RandomState(0).rand(3, 3, 1)
    assert_drawn(Page.of(coming, model, units="scaled"), coming.to_frame(model, units="scaled"))


def test_the_charts_open_at_the_worst_window_of_the_worst_series(cut):
    dataset = cut(rows(), id="id", features="a", steps=12, predict=3, scale_by="series")
    model = predicted(dataset, 0.01)
    model[20] += 0.5
    (series, drawing), *_ = Page.of(dataset, model).drawings.items()
    assert [series, pd.Timestamp(drawing["windows"][drawing["window"]])] == dataset.cutoffs("test").iloc[20].tolist()


@pytest.fixture
def many(cut, monkeypatch):
    """Sixty series on a page that has room for few. The last is the largest."""
    monkeypatch.setattr(drawn_series, "PAGE_NUMBERS", 6000)
    frames = [hourly(100, "a", seed).assign(id=f"s{seed}", a=lambda rows, n=seed: rows["a"] + n) for seed in range(60)]
    return cut(pd.concat(frames), id="id", steps=8, predict=2, scale_by="series", shards=False)


def test_of_too_many_series_the_worst_the_largest_and_the_asked_are_drawn(many):
    model, series = predicted(many, 0.01), many.cutoffs("test")["series"]
    model[series == "s7"] += 0.3
    page = Page.of(many, model, series=["S30", "s31,s32"])
    assert list(page.drawings)[:4] == ["s30", "s31", "s32", "s7"] and "s59" in page.drawings
    assert len(page.data["explorers"][0]["rows"]) == 60 > 2 * len(page.drawings)
    assert f"{len(page.drawings)} of the 60 series have charts: the worst and the largest, and those" in page.text
    kept, possible = map(int, re.search(r"Their charts have (\d+) of (\d+) windows", page.text).groups())
    assert kept == sum(len(each["windows"]) for each in page.drawings.values()) < possible
    assert len(page.drawings["s30"]["windows"]) == (series == "s30").sum()
    with pytest.raises(seqcut.SeqcutError, match='no series "s60"'):
        Page.of(many, model, series="s60")


def test_without_predictions_any_series_can_be_looked_up(many, cli):
    cli("report", many.path, "--series", "s42")
    page = Page()
    assert len(page.table("each column")) == 60 and next(iter(page.drawings)) == "s42"
    (record,) = page.data["shared"][page.drawings["s42"]["charts"][0]["data"]]
    assert [len(line["value"]) for line in record["lines"]] == [70, 10, 20]
    np.testing.assert_allclose(
        np.concatenate([line["value"] for line in record["lines"]]), hourly(100, "a", 42)["a"] + 42
    )
