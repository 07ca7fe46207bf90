"""A GRU that carries its state along sequential lanes: ``stateful_rnn.py DATASET``"""

import sys

import torch
from torch import nn

import seqcut

torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
arrays, lanes = ds.manifest["arrays"], ds.manifest["options"]["batch_size"]
gru = nn.GRU(arrays["x"]["shape"][-1], 32, batch_first=True)
head = nn.Linear(32, arrays["y"]["shape"][0] * arrays["y"]["shape"][1])
optimizer = torch.optim.Adam([*gru.parameters(), *head.parameters()], lr=0.01)

train = ds.dataloader("train", keys=("x", "y", "reset"))
for epoch in range(3):
    state, total = torch.zeros(1, lanes, 32), 0.0
    for x, y, reset in train:
        # A lane starts afresh after a gap, and the last batch may have only the first lanes.
        state = state[:, : len(x)].detach().masked_fill(reset[None, :, None], 0)
        outputs, state = gru(x, state)
        loss = nn.functional.mse_loss(head(outputs[:, -1]).view_as(y), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(f"epoch {epoch}: loss {total / len(train):.5f}")
