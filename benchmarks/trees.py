"""The flat table, contexts, a transform and the report."""

import importlib.util
import shutil
import tracemalloc
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from loading import epoch
from measuring import SEQCUT, Cost, call, medians, memory, process, speed

import seqcut

LAGS, ROLLING, STATISTICS = (1, 2, 3, 7, 14), (7, 28), ("mean", "std", "min", "max")


def daily(series: int, rows: int) -> pd.DataFrame:
    ids = pd.Series([f"series {number}" for number in range(series)]).repeat(rows).to_numpy()
    time = np.tile(pd.date_range("2020-01-01", periods=rows), series)
    return pd.DataFrame({"unique_id": ids, "ds": time, "y": np.random.RandomState(0).normal(50, 9, len(ids)).round(2)})


def with_pandas(frame: pd.DataFrame) -> pd.DataFrame:
    by_series = frame.groupby("unique_id", sort=False)["y"]
    columns = {f"lag{lag}": by_series.shift(lag) for lag in LAGS}
    before = columns["lag1"].groupby(frame["unique_id"], sort=False)
    for length in ROLLING:
        rolling = before.rolling(length)
        columns |= {f"{name}{length}": getattr(rolling, name)().to_numpy() for name in STATISTICS}
    return frame.assign(**columns).dropna()


def with_mlforecast(frame: pd.DataFrame) -> pd.DataFrame:
    from mlforecast import MLForecast, lag_transforms

    rolling = [getattr(lag_transforms, f"Rolling{name.title()}")(length) for length in ROLLING for name in STATISTICS]
    return MLForecast([], "D", lags=list(LAGS), lag_transforms={1: rolling}).preprocess(frame)


def table(out: Path, shrink: int, repeats: int) -> None:
    frames = [daily(series // shrink, 1500) for series in (200, 2000)]
    options = {"id": "unique_id", "steps": 28, "lags": LAGS, "rolling": ROLLING, "split": "1", "shards": False}
    small, large = (seqcut.split(frame, out=out / str(len(frame)), **options) for frame in frames)
    peers = {"pandas' shift and rolling": with_pandas}
    if importlib.util.find_spec("mlforecast"):
        peers["mlforecast"] = with_mlforecast
    calls = {"ours": small.table, "large": large.table} | {
        name: partial(peer, frames[0]) for name, peer in peers.items()
    }
    costs = medians(repeats, **{name: partial(call, own) for name, own in calls.items()})
    for name in peers:
        speed("`ds.table` of 200 series x 1,500 rows", costs["ours"], costs[name], name, 1)
    speed("`ds.table` of 2,000 series", costs["large"], Cost(10 * costs["ours"].seconds), "10 times 200 series", 1)
    tracemalloc.start()
    inputs, outputs = large.table()
    peak, size = tracemalloc.get_traced_memory()[1], inputs.memory_usage().sum() + outputs.nbytes
    tracemalloc.stop()
    memory("the same: peak memory", peak, 2 * size, "twice the table")


def in_a_loop(frame: pd.DataFrame, cutoffs: pd.DataFrame) -> pd.DataFrame:
    by_series, parts = dict(iter(frame.groupby("unique_id"))), []
    for series, cutoff in cutoffs.itertuples(index=False):
        own = by_series[series]
        parts.append(own[own["ds"] <= cutoff].tail(96).assign(window=f"{series} after {cutoff}"))
    return pd.concat(parts)


def contexts(out: Path, shrink: int, repeats: int) -> None:
    frames = [daily(series // shrink or 1, 1000) for series in (100, 1000)]
    options = {"id": "unique_id", "steps": 96, "predict": 10, "shards": False}
    small, large = (seqcut.split(frame, out=out / str(len(frame)), **options) for frame in frames)
    calls = {"ours": small.contexts, "large": large.contexts, "loop": partial(in_a_loop, frames[0], small.cutoffs())}
    costs = medians(repeats, **{name: partial(call, own) for name, own in calls.items()})
    speed("`ds.contexts` of 2,000 windows", costs["ours"], costs["loop"], "a pandas loop", 10)
    speed("`ds.contexts` of 20,000 windows", costs["large"], Cost(10 * costs["ours"].seconds), "10 times 2,000", 1)
    sliding = small.recut(mode="sliding")
    for size in (32, 1024):
        batches = partial(sliding.batches, batch_size=size)
        costs = medians(
            3 * repeats, plain=epoch(batches), idle=epoch(partial(batches, transform=lambda batch, rng: batch))
        )
        speed(f"batches of {size} with a `transform` that does nothing", costs["idle"], costs["plain"], "none", 0.95)


def report(out: Path, shrink: int, repeats: int) -> None:
    options = {"id": "unique_id", "steps": 56, "predict": 28, "split": "rest,28,28", "shards": False}
    dataset = seqcut.split(daily(30_000 // shrink, 400), out=out / "many", **options)
    np.save(predictions := out / "model.npy", dataset.arrays("test")["y"] + 0.1)
    costs = medians(
        repeats,
        score=partial(process, *SEQCUT, "score", dataset.path, predictions),
        check=partial(process, *SEQCUT, "check", dataset.path, "--ignore=sentinel,stuck,drift"),
        report=partial(process, *SEQCUT, "report", dataset.path, predictions, "-o", out / "report.html"),
    )
    both = Cost(costs["score"].seconds + costs["check"].seconds)
    speed("`report` of 30,000 series", costs["report"], both, "`score` and `check`", 0.5)
    memory("its page", (out / "report.html").stat().st_size, 10e6, "the most that is wanted")
    if program := shutil.which("chromium"):
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=program)
            ready = medians(repeats, page=lambda: call(partial(opened, browser.new_page(), out / "report.html")))
        speed("that page in Chromium, until all is drawn", ready["page"], Cost(3), "the most that is wanted", 1)


def opened(page: Any, path: Path) -> None:
    page.goto(path.as_uri())
    page.wait_for_selector("body.ready")
