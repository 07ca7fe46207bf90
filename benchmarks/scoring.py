"""Scoring a long table of forecasts, as a library's cross-validation returns it, and as a log."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Cost, call, medians, memory, speed
from utilsforecast import evaluation, losses

import seqcut

HORIZON, WINDOWS, METRICS = 24, 42, ("mae", "rmse", "smape", "mase")


def forecasts(series: int, out: Path) -> tuple[seqcut.Dataset, pd.DataFrame, pd.DataFrame]:
    """The dataset, the forecasts of two models, and the training rows."""
    random, rows = np.random.RandomState(0), HORIZON * (WINDOWS + 8)
    time = np.tile(pd.date_range("2024-01-01", periods=rows, freq="h"), series)
    ids = pd.Series([f"series {number}" for number in range(series)]).repeat(rows).to_numpy()
    frame = pd.DataFrame({"unique_id": ids, "ds": time, "y": random.normal(50, 9, len(time)).round(2)})
    split = f"rest,0,{HORIZON * WINDOWS}"
    windows = {"steps": 24, "predict": HORIZON, "eval_stride": HORIZON}
    dataset = seqcut.split(frame, id="unique_id", **windows, split=split, shards=False, out=out)
    is_test = np.tile(np.arange(rows) >= 8 * HORIZON, series)
    table = frame[is_test].reset_index(drop=True)
    table["cutoff"] = table["ds"].dt.floor("D") - pd.Timedelta(hours=1)
    return dataset, table.assign(one=table["y"] + random.normal(size=len(table)), two=50.5), frame[~is_test]


def theirs(table: pd.DataFrame, train: pd.DataFrame) -> None:
    metrics = [partial(losses.mase, seasonality=24) if name == "mase" else getattr(losses, name) for name in METRICS]
    # With the cutoffs it would score each by itself, which takes far longer.
    evaluation.evaluate(table.drop(columns="cutoff"), metrics, train_df=train, agg_fn="mean")


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def jobs(dataset: seqcut.Dataset, table: pd.DataFrame, train: pd.DataFrame) -> dict[str, Callable[[], object]]:
    """The ways to score the same forecasts, by their titles."""
    score = partial(dataset.score, metrics=METRICS)
    arrays = {name: table[name].to_numpy().reshape(-1, HORIZON) for name in ("one", "two")}
    actuals = pd.concat([train, table[train.columns]])
    return {
        "keyed rows": partial(score, table),
        "arrays": partial(score, arrays, units="original"),
        "`--total all --cumulative`": partial(score, arrays, units="original", total="all", cumulative=True),
        "a log, with its actual rows": partial(score, table.drop(columns="y"), actuals=actuals),
    }


def run(out: Path, shrink: int, repeats: int) -> None:
    dataset, table, train = forecasts(10_000 // shrink, out / "large")
    large, small = jobs(dataset, table, train), jobs(*forecasts(1000 // shrink, out / "small"))
    costs = medians(repeats, ours=partial(call, large["keyed rows"]), peer=partial(call, partial(theirs, table, train)))
    speed("`score` of 10M keyed rows of two models", costs["ours"], costs["peer"], "utilsforecast", 1)
    for title, job in large.items():
        costs = medians(repeats, large=partial(call, job), small=partial(call, small[title]))
        speed(f"those 10M as {title}", costs["large"], Cost(10 * costs["small"].seconds), "ten times 1M")
        memory("the same: peak memory of NumPy", peak_bytes(job), 10 * peak_bytes(small[title]), "ten times 1M")
