"""The model of docs/guides/serve.md: a linear forecast, shifted by embeddings of the series and of one category."""

import torch
from torch import Tensor, nn

import seqcut


class Model(nn.Module):
    """Its sizes come from the manifest, so a dataset or an exported recipe will do."""

    def __init__(self, ds: seqcut.Dataset) -> None:
        super().__init__()
        steps, predict = (ds.manifest["arrays"][name]["shape"][0] for name in ("x", "y"))
        (categories,) = ds.manifest["vocabularies"].values()
        self.linear = nn.Linear(steps, predict)
        self.series = nn.Embedding(len(ds.manifest["ids"]), predict)
        self.category = nn.Embedding(1 + len(categories), predict)  # Code 0 is for one that training did not see.
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        shift = self.series(batch["series"]) + self.category(batch["static"][:, 0].long())
        return self.linear(batch["x"][..., 0]) + shift


def train(model: Model, ds: seqcut.Dataset, epochs: int) -> None:
    optimizer, batches = torch.optim.Adam(model.parameters(), lr=0.003), ds.dataloader("train")
    for _ in range(epochs):
        for batch in batches:
            optimizer.zero_grad()
            nn.functional.l1_loss(model(batch), batch["y"][..., 0]).backward()
            optimizer.step()
