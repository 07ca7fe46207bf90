"""The LSTM in Lightning: ``lightning_fit.py DATASET``"""

import sys

import lightning
import torch
from forecaster import Forecaster

import seqcut


class Module(lightning.LightningModule):
    def __init__(self, ds: seqcut.Dataset) -> None:
        super().__init__()
        self.model = Forecaster(ds)

    def predict_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.model(batch["x"], batch["x_mark"])

    def training_step(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.nn.functional.mse_loss(self.predict_step(batch), batch["y"])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.003)


torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
module = Module(ds)
trainer = lightning.Trainer(
    max_epochs=24, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False
)
trainer.fit(module, ds.dataloader("train"))
predictions = torch.cat(trainer.predict(module, ds.dataloader("test")))
for name, scores in ds.score({"lstm": predictions}).items():
    print(f"{name}: rmse {scores['rmse']:.4f}")
