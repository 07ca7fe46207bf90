"""Windows as they were known: hourly sites, with 48-hour forecasts that are issued every 6 hours."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from loading import epoch
from measuring import SEQCUT, Cost, call, medians, memory, process, speed

import seqcut

STEPS = PREDICT = 24
LOOPED_WINDOWS = 200
WINDOWS = {"id": "site", "known": "wind", "steps": STEPS, "predict": PREDICT, "mode": "sliding", "stride": 6}


def tables(folder: Path, sites: int, days: int) -> Path:
    path, random = folder / f"versions-{sites}x{days}", np.random.RandomState(0)
    if not (path / "load.csv").exists():
        path.mkdir(exist_ok=True)
        start, hour = np.datetime64("2021-01-01", "ms"), np.timedelta64(1, "h")
        site, issue, lead = np.indices((sites, 4 * days, 48)).reshape(3, -1)
        forecasts = pl.DataFrame(
            {"site": site, "issued": start + 6 * issue * hour, "time": start + (6 * issue + lead) * hour}
        )
        forecasts = forecasts.with_columns(wind=random.normal(8, 3, len(site)).round(2))
        latest = forecasts.unique(["site", "time"], keep="last", maintain_order=True).drop("issued")
        site, time = np.indices((sites, 24 * days)).reshape(2, -1)
        load = pl.DataFrame(
            {"site": site, "time": start + time * hour, "load": random.normal(50, 9, len(site)).round(2)}
        )
        for name, table in (("forecasts", forecasts), ("latest", latest), ("load", load)):
            table.write_csv(path / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def pandas_loop(forecasts: pd.DataFrame, moments: pd.DatetimeIndex) -> None:
    """One as-of filter for each window, on a table that holds only the window's own site."""
    for moment in moments:
        first, stop = moment - pd.Timedelta(hours=STEPS), moment + pd.Timedelta(hours=PREDICT)
        known = forecasts[(forecasts["issued"] < moment) & (forecasts["time"] >= first) & (forecasts["time"] < stop)]
        known.groupby("time")["wind"].last().to_numpy()


def run(folder: Path, fresh: Callable[[], Path], shrink: int, repeats: int) -> None:
    path, out = tables(folder, 100 // shrink, 1095 if shrink == 1 else 100), fresh()
    flags = [f"--{name}={value}" for name, value in WINDOWS.items()]
    ours = process(
        *SEQCUT,
        "split",
        path / "load.csv",
        "--join",
        path / "forecasts.csv",
        "--as-of=issued",
        *flags,
        "-qo",
        out / "known",
    )
    known = seqcut.open(out / "known")
    site = pl.scan_csv(path / "forecasts.csv", try_parse_dates=True).filter(pl.col("site") == 0).collect().to_pandas()
    looped = call(partial(pandas_loop, site, pd.date_range("2021-01-10", periods=LOOPED_WINDOWS, freq="6h")))
    windows = sum(split["epochs"][0]["windows"] for split in known.manifest["splits"].values())
    work = "21M forecast rows with `--as-of`"
    speed(work, ours, Cost(looped.seconds / LOOPED_WINDOWS * windows), "a pandas loop, extended from 200 windows", 10)
    memory(f"{work}: peak private memory", ours.private, (path / "forecasts.csv").stat().st_size, "the CSV's size")

    plain = seqcut.split(path / "load.csv", join=path / "latest.csv", **WINDOWS, shards=False, out=out / "plain")
    led = plain.recut(lead=12)
    costs = medians(repeats, known=epoch(known.batches), plain=epoch(plain.batches), led=epoch(led.batches))
    speed("an epoch with `--as-of`", costs["known"], costs["plain"], "without versions", 0.5)
    speed("an epoch with `--lead`", costs["led"], costs["plain"], "without it", 1)
