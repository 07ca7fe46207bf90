"""What an expert writes in place of a command: ``command_script.py JOB INPUT.csv DATASET OUT``. It checks nothing."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

STEPS = PREDICT = 24

job, source, dataset, out = sys.argv[1:]
scaler = json.loads(Path(dataset, "scaler.json").read_text())["columns"]
center, scale = (np.array([column[key] for column in scaler.values()]) for key in ("center", "scale"))

if job == "apply":
    frame = pl.read_csv(source).with_columns(pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False))
    last = frame.sort("id", "time").group_by("id", maintain_order=True).tail(STEPS).select(list(scaler))
    np.save(out, ((last.to_numpy() - center) / scale).astype(np.float32).reshape(-1, STEPS, len(scaler)))
    sys.exit()

table = pl.read_ipc(f"{dataset}/rows/table.arrow").drop("seqcut:opens")
if job == "rows":
    table.write_csv(out, datetime_format="%Y-%m-%d %H:%M:%S")
elif job == "check":
    cells, is_train = pl.col(list(scaler)), pl.col("time") < pl.col("time").quantile(0.7)
    facts = [cells.min().name.suffix("_min"), cells.max().name.suffix("_max"), cells.mean().name.suffix("_mean")]
    table.group_by("series", is_train).agg(*facts, (cells.diff() == 0).sum().name.suffix("_still")).write_csv(out)
elif job == "inverse":
    shards = [np.load(path) for path in sorted(Path(dataset, "test").glob("*.npz"))]
    start, series = (np.concatenate([shard[name] for shard in shards]) for name in ("start", "series"))
    cutoffs = series * (len(table) // (series.max() + 1)) + start + STEPS - 1
    rows = table[(cutoffs[:, None] + 1 + np.arange(PREDICT)).ravel()]
    rows = rows.with_columns(cutoff=table["time"].gather(cutoffs.repeat(PREDICT)))
    long = rows.unpivot(index=["series", "cutoff", "time"], variable_name="column", value_name="actual")
    predictions = (np.load(f"{dataset}.npy") * scale + center).reshape(-1, len(scaler)).T.ravel()
    long.with_columns(prediction=predictions).write_csv(out, datetime_format="%Y-%m-%d %H:%M:%S")
