"""Trains on a dataset and saves the starts of every batch: ``trainers.py FRAMEWORK DATASET RANKS``.

Each framework makes a whole run, and one that resumes it from the middle of epoch 1.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

import torch

import seqcut

EPOCHS, STOP = 3, 2  # batches into epoch 1
seen = defaultdict(list)


def loss_of(layer, x, y):
    return (layer(x[:, -1]) - y[:, 0]).square().mean()


def save():
    Path(f"seen-{os.environ.get('RANK', 0)}.json").write_text(json.dumps(seen))


def plain_rank(rank, ranks, train, resumed, val):
    """The loaders were built, and pickled, before the ranks existed."""
    os.environ["RANK"] = str(rank)
    torch.distributed.init_process_group("gloo", rank=rank, world_size=ranks)
    for epoch in range(EPOCHS):
        for number, batch in enumerate(train, 1):
            seen["whole"].append(batch["start"].tolist())
            if (epoch, number) == (1, STOP):
                resumed.load_state_dict(json.loads(json.dumps(train.state_dict())))
    seen["resumed"] = [batch["start"].tolist() for _ in range(2) for batch in resumed]
    seen["val"] = [start for batch in val for start in batch["start"].tolist()]

    save()


def spawn(ds, ranks):
    loaders = ds.dataloader(num_workers=1, persistent_workers=True), ds.dataloader(), ds.dataloader("val")
    torch.multiprocessing.spawn(plain_rank, (ranks, *loaders), ranks)


def lightning(ds, ranks):
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self, run):
            super().__init__()
            self.layer, self.run = torch.nn.Linear(2, 2), run

        def training_step(self, batch):
            seen[self.run].append(batch["start"].tolist())
            return loss_of(self.layer, batch["x"], batch["y"])

        def validation_step(self, batch):
            self.log("one", torch.tensor(1.0), sync_dist=True, batch_size=len(batch["x"]), on_step=True, on_epoch=True)
            if self.run == "whole" and self.current_epoch == 1:
                seen["val"] += batch["start"].tolist()

        def predict_step(self, batch):
            seen["predicted"] += batch["start"].tolist()

        def predict_dataloader(self):
            return ds.dataloader("val")

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    def fit(run, checkpoint=None, **more):
        quiet = dict.fromkeys(("logger", "enable_progress_bar", "enable_model_summary"), False)
        trainer = lightning.Trainer(accelerator="cpu", devices=ranks, max_epochs=EPOCHS, **quiet, **more)
        trainer.fit(Model(run), ds.dataloader(), ds.dataloader("val"), ckpt_path=checkpoint)
        return trainer

    every_step = lightning.pytorch.callbacks.ModelCheckpoint("saved", "{step}", every_n_train_steps=1, save_top_k=-1)

    class Writer(lightning.pytorch.callbacks.BasePredictionWriter):
        def write_on_epoch_end(self, trainer, model, predictions, batch_indices):
            seen["positions"] += [position for batch in batch_indices[0] for position in batch]

    trainer = fit("whole", callbacks=[every_step, Writer("epoch")])
    for size in (8, 16, 64):  # These make an even and an odd number of batches, and fewer than there are ranks.
        scores = trainer.validate(Model("scored"), ds.dataloader("val", batch_size=size), verbose=False)
        seen["means"].append(scores[0]["one_epoch"])
    trainer.predict(Model("whole"))
    trainer.predict(Model("whole"), ds.dataloader("val"))
    steps = len(seen["whole"]) // EPOCHS
    fit("resumed", f"saved/step={steps + STOP}.ckpt", enable_checkpointing=False)
    fit("resumed at an end", f"saved/step={steps}.ckpt", enable_checkpointing=False)
    fit("limited", limit_train_batches=2, enable_checkpointing=False)
    save()


def accelerate(ds, ranks):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    train, resumed, val = accelerator.prepare(ds.dataloader(num_workers=1), ds.dataloader(), ds.dataloader("val"))
    seen["whole"] = [batch["start"].tolist() for _ in range(EPOCHS) for batch in train]
    resumed.set_epoch(1)
    seen["resumed"] = [batch["start"].tolist() for batch in accelerator.skip_first_batches(resumed, STOP)]
    resumed.set_epoch(2)
    seen["resumed"] += [batch["start"].tolist() for batch in resumed]

    gathered = [start for batch in val for start in accelerator.gather_for_metrics(batch["start"]).tolist()]
    seen["val"] = gathered * accelerator.is_main_process
    save()


def trainer(ds, ranks):
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Module):
        def __init__(self, run):
            super().__init__()
            self.layer, self.run = torch.nn.Linear(2, 2), run

        def forward(self, x, y, start):
            if self.training:
                seen[self.run].append(start.tolist())
            return {"loss": loss_of(self.layer, x, y), "start": start}

    def fit(run, checkpoint=None, size=8, **more):
        sizes = dict.fromkeys(("per_device_train_batch_size", "per_device_eval_batch_size"), size)
        arguments = TrainingArguments(
            "saved", num_train_epochs=EPOCHS, use_cpu=True, disable_tqdm=True, **sizes, **more
        )
        fitted = Trainer(Model(run), arguments, train_dataset=ds.dataloader().dataset)
        fitted.train(checkpoint)
        return fitted

    fitted = fit("whole", train_sampling_strategy="sequential", save_steps=1)
    predicted = fitted.predict(ds.dataloader("val").dataset).predictions[-1].tolist()
    seen["val"] = predicted * fitted.is_world_process_zero()
    fit(
        "resumed",
        f"saved/checkpoint-{len(seen['whole']) // EPOCHS + STOP}",
        train_sampling_strategy="sequential",
        save_strategy="no",
    )
    fit("shuffled", save_strategy="no")
    fit("dropping", size=10, dataloader_drop_last=True, save_strategy="no")
    save()


if __name__ == "__main__":
    globals()[sys.argv[1]](seqcut.open(sys.argv[2]), int(sys.argv[3]))
