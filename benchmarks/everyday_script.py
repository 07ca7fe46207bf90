"""What an expert writes for each everyday job: ``everyday_script.py JOB INPUT OUT.npy``.

It scales the rows by the range of the first 70%, and saves them. It checks nothing, and does not sync.
"""

import sys

import numpy as np
import polars as pl

job, source, out = sys.argv[1:]
time = pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)

if job == "parquet":
    frame = pl.read_parquet(source)
elif job == "json":
    frame = pl.read_ndjson(source).with_columns(time)
elif job == "files":
    frame = pl.read_csv(f"{source}/*.csv").with_columns(time).sort("time")
else:
    frame = pl.read_csv(source).with_columns(time)

if job == "pivot":
    frame = frame.pivot("item", index="time", values="value")
elif job == "ffill":
    frame = frame.fill_null(strategy="forward")
elif job == "resample":
    frame = frame.group_by_dynamic("time", every="1h").agg(pl.exclude("time").mean())
elif job == "series":
    frame = frame.sort("id", "time")

cells = pl.exclude("time", "id")
if job == "series":
    train = frame.filter(pl.col("time") < pl.col("time").quantile(0.7))
else:
    train = frame.head(len(frame) * 7 // 10)
low, high = (train.select(edge).to_numpy() for edge in (cells.min(), cells.max()))
np.save(out, ((frame.select(cells).to_numpy(order="c") - low) / (high - low)).astype(np.float32))
