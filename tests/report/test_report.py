"""The report: its figures are those of ``score``, and a real browser shows it."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.charts.canvas import peaks
from seqcut.scoring.tables import figure
from tests.helpers import hourly, panel

EVIL = "<script>alert('$x$')</script>"


def predicted(dataset, noise, split="test"):
    y = dataset.arrays(split)["y"]
    return y + np.random.RandomState(0).normal(0, noise, y.shape)


@pytest.fixture
def shops(cut):
    frame = panel({EVIL: 600, "b": 600, "c": 600}).rename(columns={"a": "<b>a</b>"})
    return cut(frame.drop(range(200, 230)), id="id", target="<b>a</b>", steps=24, predict=6, scale_by="series")


def text_of(path):
    return html.unescape(re.sub(r"<[^>]*>", " ", Path(path).read_text()))


def test_the_figures_are_those_of_score(shops):
    models = {"good": predicted(shops, 0.02), "poor": predicted(shops, 0.5)}
    shops.report("r.html", models)
    text, scores = text_of("r.html"), shops.score(models, against="linear", by="series")
    assert re.search(
        r"good is best: its MASE of .* of linear, the best baseline, and that is unlikely to be chance", text
    )
    for name, own in scores.items():
        figures = [
            figure(own[metric]) for metric in ("mase", "mae", "rmse", "smape", "wape", "rmsse", "mse", "bias", "mape")
        ]
        if name != "linear":
            figures[1:1] = ["{} [{}, {}]".format(*map(figure, own["against"]["mase"].values()))]
        assert re.search(rf"{name}( \(baseline\))? +{' +'.join(map(re.escape, figures))}", text)
    assert all(f"{line['series']}: MASE {figure(line['mase'])}" in text for line in scores["good"]["by"])
    assert re.search(r"good +0 +3 +0%", text) and re.search(r"poor +3 +3 +100%", text)


def test_a_model_that_loses_and_intervals_that_fail_are_told(shops):
    shops.report("r.html", predicted(shops, 0.5), bands=shops.calibrate(predicted(shops, 0.1, "val"), [80]))
    assert "No model beats the linear baseline" in text_of("r.html")
    assert re.search(r"80% intervals of predictions held [12]\d% .* too narrow", text_of("r.html"))


def test_without_predictions_it_gives_a_command_that_makes_the_dataset(cut, cli, saved):
    path = saved(hourly(400).drop(range(50, 60)), "my farm.csv")
    dataset = cut(path, steps=8, predict=2, lags="1,3", split="rest,30,30", jitter=False, target="a")
    assert cli("report", dataset.path).out == "report.html\n"
    assert "9 of 379 windows were lost" in text_of("report.html")
    command = html.unescape(re.search("<pre>seqcut (.*)</pre>", Path("report.html").read_text())[1])
    assert seqcut.open(cli(*shlex.split(command)).out.strip()).manifest["options"] == dataset.manifest["options"]


LABELLED = hourly(600).assign(kind=np.arange(600) // 20 % 5 // 4, size=np.arange(600) % 37 / 2)
TASKS = {
    "classes": (LABELLED, {"label_column": "kind"}, "confused"),
    "anomalies": (LABELLED, {"label_column": "kind", "label_rule": "each"}, "where the anomalies are"),
    "regression": (LABELLED, {"label_column": "size"}, "Over time"),
    "imputation": (hourly(600), {"hide": 0.3}, "By step"),
    "panel": (
        panel({"p": 300, "q": 300}),
        {"id": "id", "panel": True, "predict": 2},
        "series of predictions are the worst",
    ),
    "no time": (hourly(600).drop(columns="time"), {}, "forecasts of predictions are the worst"),
}


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_every_task_has_a_report(cut, task):
    frame, options, expected = TASKS[task]
    dataset = cut(frame, steps=8, **options)
    dataset.report("r.html", dataset.arrays("test")["y"])
    assert "predictions is best" in text_of("r.html") and expected in text_of("r.html")


@pytest.mark.slow
def test_folds_quantiles_and_totals_have_a_report(saved, cli):
    folds = seqcut.folds(
        saved(panel({"p": 300, "q": 300})), 3, id="id", steps=8, predict=2, split="rest,0,20", out="folds"
    )
    y = np.concatenate([predicted(fold, 0.1) for fold in folds])
    np.save("point.npy", y)
    np.save("bounds.npy", y[..., None] + [-0.1, 0.1])
    cli("report", "folds", "bounds.npy", "--quantiles=0.1,0.9")
    assert "80% intervals of bounds" in text_of("report.html") and "By fold" in text_of("report.html")
    cli("report", "folds", "point.npy", "--total=all", "--by=step")
    assert "point is best" in text_of("report.html")


def test_thinning_keeps_the_peaks():
    values = np.random.RandomState(0).normal(size=100_000)
    values[[777, 55_555, 3]] = 50, -50, np.nan
    assert {777, 55_555} <= set(peaks(values, 200)) and len(peaks(values, 200)) <= 200


def test_a_notebook_shows_a_summary_and_a_figure(shops):
    assert pd.Series(["&lt;b&gt;a", "<td>train</td>"]).map(shops._repr_html_().__contains__).all()
    assert shops.plot("c", "b").axes[0].get_title(loc="left") == "b of series c"


@pytest.mark.framework
@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_real_browser(shops, width):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    shops.report(path := Path("r.html").resolve(), {EVIL: predicted(shops, 0.1)})
    requests, problems = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: problems.append(what))
        page.goto(path.as_uri())
        assert (requests, problems, page.locator("script, b").count()) == ([path.as_uri()], [], 0)
        assert page.locator(".answer").inner_text().startswith(f"{EVIL} is best")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        charts = page.locator("figure svg").all()
        assert len(charts) == page.locator("figure").count() >= 12
        for chart in charts:
            assert chart.bounding_box()["width"] > 300 and chart.locator("path[clip-path], use").count()
            assert chart.locator("text").first.bounding_box()["height"] >= 9


def test_the_best_bias_is_the_one_nearest_to_zero(cut):
    dataset = cut(hourly(600, "a"), steps=24, predict=4)
    y = dataset.arrays("test")["y"]
    dataset.report("bias.html", {"good": y + 1e-6, "low": y - 0.4}, metrics="bias", units="scaled")
    assert "good is best" in Path("bias.html").read_text()


def test_sparse_sales_are_not_best_forecast_by_nothing(cut):
    dataset = cut(hourly(3000, "a").assign(a=np.random.RandomState(0).poisson(0.3, 3000)), steps=24, predict=4)
    shape = dataset.arrays("test")["y"].shape
    dataset.report("sparse.html", {"zeros": np.zeros(shape), "rate": np.full(shape, 0.3)}, units="original")
    assert "rate is best: its RMSSE" in Path("sparse.html").read_text()
