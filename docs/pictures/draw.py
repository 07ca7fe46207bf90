"""Draws the pictures in the docs from seqcut's own output: ``make pictures``."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from lightgbm import LGBMRegressor
from playwright.sync_api import sync_playwright

import seqcut
from seqcut.charts.dataset import bars_of_windows
from seqcut.charts.picture import Picture
from seqcut.store.output_file import WINDOWS_PICTURE

HERE = Path(__file__).parent
ROWS, STEPS, PREDICT, LANES = 64, 6, 2, 3


def modes(scratch: Path) -> None:
    charts = []
    for mode in ("random", "sliding", "sequential"):
        options = {"steps": STEPS, "predict": PREDICT, "batch_size": LANES, "split": "1", "shuffle": "none"}
        dataset = seqcut.split(pd.DataFrame({"v": range(ROWS)}), mode=mode, out=scratch / mode, **options)
        if mode == "random":
            lines = {f"epoch {epoch}": dataset.arrays(epoch=epoch)["start"] for epoch in range(3)}
        elif mode == "sliding":
            lines = {f"window {start}": start[None] for start in dataset.arrays()["start"][[0, 1, 2, -1]]}
        else:
            lines = {f"batch {number}": batch["start"] for number, batch in enumerate(dataset.batches())}
        title = f"--mode {mode} --steps {STEPS} --predict {PREDICT} --batch-size {LANES}"
        charts.append(bars_of_windows(title, {name: starts.tolist() for name, starts in lines.items()}, STEPS, PREDICT))
    picture = Picture([[chart] for chart in charts], WINDOWS_PICTURE, dataset.manifest["checksum"])
    picture.save(HERE / "modes.png", force=True)


def report(scratch: Path) -> None:
    with contextlib.chdir(HERE.parent.parent):
        dataset = seqcut.split("sample_data/retail/sales.csv", config="configs/retail.toml", out=scratch / "retail")
    model = LGBMRegressor(verbose=-1).fit(*dataset.table("train"))
    dataset.report(scratch / "report.html", {"LightGBM": model.predict(dataset.table("test")[0])})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 1625})
        page.goto((scratch / "report.html").as_uri())
        page.wait_for_selector("body.ready")
        page.screenshot(path=HERE / "report.png")


def tomorrow(scratch: Path) -> None:
    """Run the first guide, which ends by saving this picture."""
    (scratch / "sample_data").symlink_to(HERE.parent.parent / "sample_data")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "KERAS_BACKEND": "torch"}
    guide = (HERE.parent / "guides/forecast.md").read_text()
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", guide):
        subprocess.run([language, "-c", code], cwd=scratch, env=environment, check=True)
    shutil.copyfile(scratch / "tomorrow.png", HERE / "tomorrow.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        modes(Path(folder))
        report(Path(folder))
        tomorrow(Path(folder))
