"""An LSTM on random windows: ``lstm.py DATASET [NEW_DATASET PREDICTIONS.npy]...``

It trains on DATASET, then saves its predictions for the test split of each NEW_DATASET.
"""

import sys

import numpy as np
import torch
from forecaster import Forecaster

import seqcut

EPOCHS = 48

torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
model = Forecaster(ds)
optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)

train = ds.dataloader("train", keys=("x", "x_mark", "y"))
for _ in range(EPOCHS):
    for x, x_mark, y in train:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x, x_mark), y).backward()
        optimizer.step()
    schedule.step()

model.eval()
with torch.no_grad():
    for folder, path in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        batches = seqcut.open(folder).dataloader("test", keys=("x", "x_mark"))
        np.save(path, torch.cat([model(x, x_mark) for x, x_mark in batches]).numpy())
