"""The LSTM in the Hugging Face Trainer: ``trainer_fit.py DATASET``"""

import sys
import tempfile

import torch
from forecaster import Forecaster
from torch import Tensor
from transformers import Trainer, TrainingArguments

import seqcut


class Model(Forecaster):
    def forward(self, x: Tensor, x_mark: Tensor, labels: Tensor) -> dict[str, Tensor]:
        forecast = super().forward(x, x_mark)
        return {"loss": torch.nn.functional.mse_loss(forecast, labels), "forecast": forecast}


torch.manual_seed(0)
ds = seqcut.open(sys.argv[1])
keys = {"x": "x", "x_mark": "x_mark", "labels": "y"}
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder,
        num_train_epochs=24,
        learning_rate=0.005,
        per_device_train_batch_size=ds.manifest["options"]["batch_size"],
        train_sampling_strategy="sequential",  # seqcut has shuffled already.
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = Trainer(Model(ds), arguments, train_dataset=ds.dataloader("train", keys).dataset)
    trainer.train()
    predictions = trainer.predict(ds.dataloader("test", keys).dataset).predictions
for name, scores in ds.score({"lstm": predictions}).items():
    print(f"{name}: rmse {scores['rmse']:.4f}")
