"""The LSTM that lstm.py, lightning_fit.py and trainer_fit.py train."""

import torch
from torch import Tensor, nn

import seqcut


class Forecaster(nn.Module):
    """A linear map of each target's own past, corrected by an LSTM that sees all columns and the time marks.

    Both work on changes from the last input, so a level that training never saw does no harm.
    """

    def __init__(self, ds: seqcut.Dataset, width: int = 48) -> None:
        super().__init__()
        columns, arrays = ds.manifest["columns"], ds.manifest["arrays"]
        (steps, features), (predict, targets) = arrays["x"]["shape"], arrays["y"]["shape"]
        self.targets = [columns["features"].index(name) for name in columns["targets"]]
        self.linear = nn.Linear(steps, predict)
        self.lstm = nn.LSTM(features + len(columns["marks"]), width, batch_first=True)
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(width, predict * targets), nn.Unflatten(1, (predict, targets))
        )

    def forward(self, x: Tensor, x_mark: Tensor) -> Tensor:
        changes = x - x[:, -1:]
        state = self.lstm(torch.cat([changes, x_mark], dim=-1))[0][:, -1]
        return x[:, -1:, self.targets] + self.linear(changes[..., self.targets].mT).mT + self.head(state)
