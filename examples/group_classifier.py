"""An LSTM over every member of a ragged batch, pooled by ``start_end``: ``group_classifier.py DATASET``"""

import sys

import torch
from torch import Tensor, nn

import seqcut


class Classifier(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(features, 32), nn.Linear(32, classes)

    def forward(self, x: Tensor, start_end: Tensor) -> Tensor:
        members = self.lstm(x)[0][-1]  # x is (steps, members, features)
        sizes = start_end[:, 1] - start_end[:, 0]
        sums = members.new_zeros(len(sizes), 32).index_add(0, torch.repeat_interleave(sizes), members)
        return self.head(sums / sizes[:, None])


torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
model = Classifier(len(ds.manifest["columns"]["features"]), len(ds.manifest["classes"]))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

keys = ("x", "start_end", "y")
train = ds.dataloader("train", keys=keys)
for _ in range(20):
    for x, start_end, y in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x, start_end), y).backward()
        optimizer.step()

right = torch.cat([model(x, start_end).argmax(1) == y for x, start_end, y in ds.dataloader("test", keys=keys)])
print(f"test accuracy {right.float().mean():.2f}")
