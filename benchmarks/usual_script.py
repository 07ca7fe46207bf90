"""What people write instead: ``usual_script.py INPUT.csv OUT.npz``. It makes the same four arrays as seqcut."""

import sys

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

STEPS = PREDICT = 24

frame = pd.read_csv(sys.argv[1], parse_dates=["time"])
time, values = frame["time"].dt, frame.drop(columns="time").to_numpy()
val, test = int(0.7 * len(frame)), len(frame) - int(0.2 * len(frame))
values = MinMaxScaler().fit(values[:val]).transform(values).astype(np.float32)
marks = [time.hour / 23, time.day_of_week / 6, (time.day - 1) / 30, (time.day_of_year - 1) / 365]
if frame["time"][1] - frame["time"][0] < pd.Timedelta(hours=1):
    marks.insert(0, time.minute / 59)
marks = (np.stack(marks, axis=1) - 0.5).astype(np.float32)

arrays = {}
for split, first, stop in (("train", STEPS, val), ("val", val, test), ("test", test, len(frame))):
    cutoffs = np.arange(first, stop - PREDICT + 1, STEPS)
    if split == "train":
        np.random.shuffle(cutoffs)
    for suffix, rows in (("", values), ("_mark", marks)):
        arrays[f"{split}_x{suffix}"] = np.stack([rows[t - STEPS : t] for t in cutoffs])
        arrays[f"{split}_y{suffix}"] = np.stack([rows[t : t + PREDICT] for t in cutoffs])
np.savez(sys.argv[2], **arrays)
