"""What an expert writes for one known, clean file: ``expert_script.py INPUT.csv OUT.npz``. It checks nothing."""

import sys

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

STEPS = PREDICT = 24

# With the format spelled out, this is five times as fast as letting read_csv parse the dates.
frame = pl.read_csv(sys.argv[1]).with_columns(pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False))
val, test = int(0.7 * len(frame)), len(frame) - int(0.2 * len(frame))
cells, time = pl.exclude("time"), pl.col("time").dt
low, high = cells.head(val).min(), cells.head(val).max()
values = frame.select(((cells - low) / (high - low)).cast(pl.Float32)).to_numpy(order="c")
fields = {"hour": (time.hour(), 23), "weekday": (time.weekday() - 1, 6), "day": (time.day() - 1, 30)}
fields["dayofyear"] = time.ordinal_day() - 1, 365
if (frame["time"][1] - frame["time"][0]).total_seconds() < 3600:
    fields = {"minute": (time.minute(), 59)} | fields
marks = frame.select(**{name: f.cast(pl.Float32) / top - 0.5 for name, (f, top) in fields.items()}).to_numpy(order="c")
del frame

arrays = {}
for split, first, stop in (("train", STEPS, val), ("val", val, test), ("test", test, len(values))):
    cutoffs = np.arange(first, stop - PREDICT + 1, STEPS)
    if split == "train":
        np.random.shuffle(cutoffs)
    for suffix, rows in (("", values), ("_mark", marks)):
        windows = sliding_window_view(rows, STEPS, axis=0).swapaxes(1, 2)
        arrays[f"{split}_x{suffix}"], arrays[f"{split}_y{suffix}"] = windows[cutoffs - STEPS], windows[cutoffs]
np.savez(sys.argv[2], **arrays)
