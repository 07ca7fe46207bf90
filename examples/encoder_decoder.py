"""A Transformer with the Time-Series-Library's ``forward``, sized by the manifest: ``encoder_decoder.py DATASET``"""

import sys

import torch
from torch import Tensor, nn

import seqcut


class Model(nn.Module):
    def __init__(self, features: int, targets: int, marks: int, width: int = 16) -> None:
        super().__init__()
        self.embed_past, self.embed_future = nn.Linear(features + marks, width), nn.Linear(targets + marks, width)
        self.transformer = nn.Transformer(width, 2, 1, 1, 2 * width, dropout=0, batch_first=True)
        self.head = nn.Linear(width, targets)

    def forward(self, x_enc: Tensor, x_mark_enc: Tensor, x_dec: Tensor, x_mark_dec: Tensor) -> Tensor:
        past = self.embed_past(torch.cat([x_enc, x_mark_enc], dim=-1))
        future = self.embed_future(torch.cat([x_dec, x_mark_dec], dim=-1))
        return self.head(self.transformer(past, future))


torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
columns, label_len = ds.manifest["columns"], ds.manifest["options"]["label_len"]
model = Model(len(columns["features"]), len(columns["targets"]), len(columns["marks"]))
optimizer = torch.optim.Adam(model.parameters(), lr=0.003)

train = ds.dataloader("train", keys=("x", "y", "x_mark", "y_mark"))
for epoch in range(3):
    total = 0.0
    for x, y, x_mark, y_mark in train:
        forecast = model(x, x_mark, seqcut.decoder_input(y, label_len), y_mark)
        loss = nn.functional.mse_loss(forecast[:, label_len:], y[:, label_len:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(f"epoch {epoch}: loss {total / len(train):.5f}")
