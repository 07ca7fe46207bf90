"""Draws the pictures in the docs from seqcut's own output: ``make pictures``."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import seqcut

HERE = Path(__file__).parent
ROWS, STEPS, PREDICT, LANES = 64, 6, 2, 3


def modes(scratch: Path) -> None:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    for axes, mode in zip(figure.subplots(3, sharex=True), ("random", "sliding", "sequential"), strict=True):
        options = {"steps": STEPS, "predict": PREDICT, "batch_size": LANES, "split": "1", "shuffle": "none"}
        dataset = seqcut.split(pd.DataFrame({"v": range(ROWS)}), mode=mode, out=scratch / mode, **options)
        if mode == "random":
            lines = {f"epoch {epoch}": dataset.arrays(epoch=epoch)["start"] for epoch in range(3)}
        elif mode == "sliding":
            lines = {f"window {start}": [start] for start in dataset.arrays()["start"][[0, 1, 2, -1]]}
        else:
            lines = {f"batch {number}": batch["start"] for number, batch in enumerate(dataset.batches())}
        for height, starts in enumerate(lines.values()):
            axes.broken_barh([(s, STEPS) for s in starts], (height - 0.35, 0.35), fc="#3b75af", ec="w", label="x")
            axes.broken_barh([(s + STEPS, PREDICT) for s in starts], (height, 0.35), fc="#d1495b", ec="w", label="y")
        axes.set_yticks(range(len(lines)), list(lines))
        axes.invert_yaxis()
        axes.set_title(mode, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlim=(0, ROWS), xlabel=f"row, with --steps {STEPS} --predict {PREDICT} --batch-size {LANES}")
    figure.legend(axes.collections[:2], ["x", "y"], ncols=2, frameon=False, loc="upper right")
    figure.savefig(HERE / "modes.png", dpi=100)


def report(scratch: Path) -> None:
    with contextlib.chdir(HERE.parent.parent):
        dataset = seqcut.split("sample_data/retail/sales.csv", config="configs/retail.toml", out=scratch / "retail")
    model = LGBMRegressor(verbose=-1).fit(*dataset.table("train"))
    dataset.report(scratch / "report.html", {"LightGBM": model.predict(dataset.table("test")[0])})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 1090})
        page.goto((scratch / "report.html").as_uri())
        page.screenshot(path=HERE / "report.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        modes(Path(folder))
        report(Path(folder))
