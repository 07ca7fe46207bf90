"""Scoring a long table of forecasts, as a library's cross-validation returns it."""

import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import call, medians, memory, speed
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


def peak_bytes(dataset: seqcut.Dataset, table: pd.DataFrame) -> int:
    tracemalloc.start()
    dataset.score(table, metrics=METRICS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(out: Path, shrink: int, repeats: int) -> None:
    dataset, table, train = forecasts(10_000 // shrink, out / "large")
    costs = medians(
        repeats,
        ours=partial(call, partial(dataset.score, table, metrics=METRICS)),
        peer=partial(call, partial(theirs, table, train)),
    )
    speed("`score` of 10M keyed rows of two models", costs["ours"], costs["peer"], "utilsforecast", 1)
    small = peak_bytes(*forecasts(2000 // shrink, out / "small")[:2])
    memory("the same: peak memory of NumPy", peak_bytes(dataset, table), 5 * small, "5 times that for 2M rows")
