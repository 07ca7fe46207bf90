"""An LSTM on random windows: ``lstm.py DATASET [NEW_DATASET PREDICTIONS.npy]...``

It trains on DATASET, then saves its predictions for the test split of each NEW_DATASET.
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import seqcut


class Forecaster(nn.Module):
    def __init__(self, inputs: int, y_shape: list[int]) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, 48, batch_first=True)
        self.head = nn.Sequential(nn.Linear(48, y_shape[0] * y_shape[1]), nn.Unflatten(1, y_shape))

    def forward(self, x: torch.Tensor, x_mark: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(torch.cat([x, x_mark], dim=-1))[0][:, -1])


torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
shapes = {name: array["shape"] for name, array in ds.manifest["arrays"].items()}
model = Forecaster(shapes["x"][-1] + shapes["x_mark"][-1], shapes["y"])
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 24)

train = ds.torch("train", keys=("x", "x_mark", "y"))
for epoch in range(24):
    train.set_epoch(epoch)
    for x, x_mark, y in DataLoader(train, batch_size=None):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x, x_mark), y).backward()
        optimizer.step()
    schedule.step()

with torch.no_grad():
    for folder, path in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        batches = seqcut.open(folder).torch("test", keys=("x", "x_mark"))
        np.save(path, torch.cat([model(x, x_mark) for x, x_mark in batches]).numpy())
