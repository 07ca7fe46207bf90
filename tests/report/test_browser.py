"""The report in Chromium, used as a reader would use it."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import seqcut
from seqcut.report import drawn_series
from tests.helpers import hourly
from tests.report.pages import AWKWARD, EVIL

pytestmark = pytest.mark.framework

PHONE, LAPTOP = 390, 1280
JAPANESE = "東京都千代田区丸の内一丁目の店舗における毎時の電力使用量"
LONG = "a_series_whose_name_goes_on_and_on_" * 3
MODELS = [EVIL, AWKWARD, "lightgbm_tuned_v1", "lightgbm_tuned_v2", JAPANESE]
SERIES = [EVIL, AWKWARD, JAPANESE, f"{LONG}1", f"{LONG}2", *(f"shop {number}" for number in range(300))]

# Lists the texts of charts that leave their picture, and the pictures and cells that leave the page or are cut.
MISFITS = """() => {
  const misfits = [], width = document.documentElement.clientWidth;
  for (const svg of document.querySelectorAll("figure svg")) {
    const frame = svg.getBoundingClientRect();
    if (frame.right > width + 1) misfits.push("a picture");
    for (const text of svg.querySelectorAll("text")) {
      const box = text.getBoundingClientRect();
      if (getComputedStyle(text).opacity == 0 || !box.width) continue;
      const beyond = [frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom];
      if (Math.max(...beyond) > 1) misfits.push(text.textContent);
    }
  }
  for (const cell of document.querySelectorAll("td, th"))
    if (cell.getBoundingClientRect().right > width || cell.scrollWidth > cell.clientWidth + 1)
      misfits.push(cell.textContent);
  return document.documentElement.scrollWidth > width ? [...misfits, "the page"] : misfits;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """A page for each kind of task, and the forecasts of the best model."""
    folder, random = tmp_path_factory.mktemp("pages"), np.random.RandomState(0)

    def made(name, frame, **options):
        return seqcut.split(frame, out=folder / name, shards=False, **options)

    def noisy(dataset, noise, split="test"):
        y = dataset.arrays(split)["y"]
        return y + random.normal(0, noise, y.shape)

    frame = pd.concat([hourly(120, "a", seed).assign(id=name) for seed, name in enumerate(SERIES)])
    frame["a"] *= 1e6
    dataset = made("forecasts", frame.rename(columns={"a": AWKWARD}), id="id", steps=24, predict=6)
    models = {name: noisy(dataset, 0.02 * rank) for rank, name in enumerate(MODELS, 1)}
    bands = dataset.calibrate({EVIL: noisy(dataset, 0.02, "val")})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawn_series, "PAGE_NUMBERS", 40_000)
        dataset.report(folder / "forecasts.html", models, bands=bands, series=SERIES[:6])
    lines = dataset.to_frame(models[EVIL], bands=bands)

    classes = np.array(["WALKING_DOWNSTAIRS", JAPANESE, EVIL, LONG, *(f"class {number}" for number in range(11))])
    for name, count in (("classes", 15), ("few classes", 4)):
        dataset = made(
            name, hourly(3000).assign(kind=classes[np.arange(3000) // 10 % count]), steps=5, label_column="kind"
        )
        y = dataset.arrays("test")["y"]
        dataset.report(folder / f"{name}.html", {LONG: np.where(random.rand(len(y)) < 0.7, y, random.permutation(y))})
    faults = hourly(900).assign(fault=np.arange(900) % 37 // 33)
    dataset = made("faults", faults, steps=5, label_column="fault", label_rule="each")
    dataset.report(folder / "faults.html", {JAPANESE: noisy(dataset, 0.3)}, threshold=0.5)
    dataset = made("holes", hourly(400).drop(columns="time"), steps=12, hide=0.3)
    dataset.report(folder / "holes.html", noisy(dataset, 0.1)[..., None] + [-0.1, 0, 0.1], quantiles="0.1,0.5,0.9")
    dataset = made("sizes", hourly(400).assign(size=np.arange(400) % 37 / 2), steps=8, label_column="size")
    dataset.report(folder / "sizes.html", noisy(dataset, 1))
    coming = made("coming", hourly(400, "a"), steps=24, predict=1).apply(hourly(400, "a"), last=True)
    coming.report(folder / "coming.html", np.array([[0.4, 0.5, 0.6]]), quantiles="0.1,0.5,0.9", units="scaled")
    return folder, lines


@pytest.fixture
def opened(browser, pages):
    """Opens a page, and checks in the end that it sent no request and had nothing to complain of."""
    requests, problems, contexts = [], [], []

    def open_page(name="forecasts", width=LAPTOP, has_scripts=True):
        size = {"width": width, "height": 900}
        contexts.append(
            browser.new_context(viewport=size, java_script_enabled=has_scripts, timezone_id="America/Denver")
        )
        page = contexts[-1].new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: problems.append(what))
        page.goto((pages[0] / f"{name}.html").as_uri())
        if has_scripts:
            page.wait_for_selector("body.ready")
        return page

    yield open_page
    assert (len(requests), problems) == (len(contexts), [])
    for context in contexts:
        context.close()


def names(explorer):
    return explorer.locator("tbody td:first-child").all_text_contents()


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
@pytest.mark.parametrize("name", ["forecasts", "classes", "few classes", "faults", "holes", "sizes", "coming"])
def test_all_is_drawn_and_nothing_leaves_its_picture_or_the_page(opened, name, width):
    page = opened(name, width)
    assert page.locator("figure svg").count() == page.locator("figure").count() >= 4
    assert page.evaluate(MISFITS) == [] and page.locator("script").count() == 3
    for chart in page.locator("figure svg .role-frame.root > g > path.background").all():
        assert chart.bounding_box()["width"] >= 150


def test_the_test_of_fit_finds_a_text_that_is_cut(opened):
    page = opened("coming")
    page.evaluate("document.querySelector('figure svg text').textContent = 'wide '.repeat(99)")
    assert len(page.evaluate(MISFITS)) == 1


def test_each_model_has_its_whole_name_and_its_own_colour_and_bands_have_a_legend(opened):
    chart = opened().locator(".explorer figure").first
    labels = [re.sub(r"\s", "", text) for text in chart.locator(".role-legend-label text").all_text_contents()]
    assert {re.sub(r"\s", "", name) for name in [*MODELS, "actual", "80% band", "95% band"]} < set(labels)
    colours = chart.locator(".mark-line path").evaluate_all("paths => paths.map(path => path.getAttribute('stroke'))")
    assert len(set(colours)) == len(colours) == len(MODELS) + 2


@pytest.mark.parametrize("width", [PHONE, LAPTOP])
def test_a_reader_finds_a_series_chooses_a_cutoff_and_reads_a_value(opened, pages, width):
    page = opened(width=width)
    explorer, lines = page.locator(".explorer").first, pages[1]
    assert len(names(explorer)) == 200 and "first 200 of 305" in explorer.locator(".count").inner_text()
    explorer.get_by_role("searchbox").fill("GOES_on")
    assert sorted(names(explorer)) == [f"{LONG}1", f"{LONG}2"]
    explorer.get_by_role("button", name=f"{LONG}2").click()
    assert explorer.locator("figcaption").first.inner_text() == f"{AWKWARD} of series {LONG}2"
    explorer.get_by_role("slider").fill("0")
    explorer.get_by_role("button", name="Later").click()
    cutoff, expected = list(lines[lines["series"] == f"{LONG}2"].groupby("cutoff"))[1]
    assert explorer.locator("output").inner_text() == str(cutoff)
    dot = explorer.locator("figure").first.locator(".mark-symbol.role-mark path").nth(-2)
    dot.evaluate("dot => dot.scrollIntoView({block: 'center'})")
    box = dot.bounding_box()  # hover() would aim at the middle of only that part of the box which is on the screen.
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    shown = dict(
        zip(
            *(page.locator(f"#vg-tooltip-element .{part}").all_text_contents() for part in ("key", "value")),
            strict=True,
        )
    )
    assert shown["line"] == EVIL and shown["when"] == f"{expected['time'].iloc[-2]:%a %Y-%m-%d %H:%M}"
    assert float(shown["value"].replace(",", "")) == pytest.approx(expected["prediction"].iloc[-2], rel=1e-4)


def test_a_series_without_a_chart_has_its_scores_and_says_so(opened):
    explorer = opened().locator(".explorer").first
    name = explorer.locator("tbody td:first-child:not(:has(button))").last.inner_text()
    explorer.get_by_role("searchbox").fill(name)
    assert names(explorer)[0] == name and f"This page has no chart of {name}." in explorer.inner_text()
    explorer.get_by_role("searchbox").fill("no such shop")
    assert names(explorer) == [] and "No name in this table" in explorer.inner_text()


def test_the_table_sorts_all_series_and_not_only_those_in_sight(opened, pages):
    explorer = opened().locator(".explorer").first
    sizes = pages[1]["actual"].abs().groupby(pages[1]["series"], observed=True).mean()
    for is_rising in (True, False):
        explorer.get_by_role("button", name="mean size of the actual values").click()
        assert sizes[names(explorer)].tolist() == pytest.approx(sizes.sort_values(ascending=is_rising)[:200].tolist())


def test_a_span_can_be_enlarged_and_another_cutoff_is_shown_whole(opened):
    from playwright.sync_api import expect

    page = opened()
    chart = page.locator(".explorer figure").first

    def ticks():
        return sorted(chart.locator(".role-axis-label").first.locator("text").all_text_contents())

    page.get_by_role("slider").fill("0")
    before, whole = ticks(), chart.locator(".role-axis-label").first.text_content()
    chart.locator("svg").hover(position={"x": 300, "y": 20})
    page.keyboard.down("Control")
    page.mouse.wheel(0, -1500)
    expect(chart.locator(".role-axis-label").first).not_to_have_text(whole)
    page.keyboard.up("Control")
    for button in ("Later", "Earlier"):
        page.get_by_role("button", name=button).click()
    assert ticks() == before and len(before) > 2


def test_without_javascript_the_verdict_and_the_tables_read(opened):
    page = opened(width=PHONE, has_scripts=False)
    assert page.locator(".answer").inner_text().startswith(f"{EVIL} is best")
    assert page.locator(".explorer tbody tr:visible").count() == 200 and page.locator("table:visible").count() >= 4
    assert page.locator("input:visible, figure:visible").count() == 0


def test_in_print_no_text_is_tiny_and_no_heading_ends_a_sheet(opened):
    if not shutil.which("pdftohtml"):
        pytest.skip("Poppler's pdftohtml is not installed")
    page = opened()
    page.pdf(path="report.pdf", format="A4", margin=dict.fromkeys(("top", "left", "right", "bottom"), "1cm"))
    printed = subprocess.check_output(["pdftohtml", "-xml", "-zoom", "1", "-i", "-stdout", "report.pdf"], text=True)
    assert min(map(int, re.findall(r'<fontspec id="\d+" size="(\d+)"', printed))) >= 8
    above_charts = page.locator("section:has(figure) > :is(h2, p)").all_text_contents()
    for sheet in printed.split("</page>")[:-1]:
        _, last = max((int(top), text) for top, text in re.findall(r'<text top="(\d+)"[^>]*>(?:<b>)?([^<]*)', sheet))
        assert len(last) < 12 or not any(text.endswith(last.strip()) for text in above_charts), json.dumps(last)
