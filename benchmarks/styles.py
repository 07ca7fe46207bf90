"""The models of pytorch-forecasting, GluonTS and Darts, on their own loaders and on ours. It needs the peers."""

import itertools
import logging
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import pandas as pd
import pytorch_forecasting
import pytorch_lightning
import torch
from darts import TimeSeries
from darts.models import TiDEModel
from darts.utils.data import SequentialTorchTrainingDataset
from gluonts.dataset.pandas import PandasDataset
from gluonts.torch.model.d_linear import DLinearEstimator
from gluonts.torch.model.patch_tst import PatchTSTEstimator
from gluonts.torch.model.tide import TiDEEstimator
from loading import epoch
from measuring import Cost, medians, speed
from trees import daily

import seqcut

STEPS, PREDICT, BATCH_SIZE, SERIES, ROWS = 56, 14, 256, 200, 300
WARM_UP_STEPS, TIMED_STEPS = 3, 15
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}
STYLES = {"pytorch-forecasting": "pytorch-forecasting", "gluonts": "GluonTS", "darts": "Darts"}
_numbers = itertools.count()


class Job:
    """One CSV file of sales and prices, as each library reads it. Without ``known`` the prices are left out."""

    def __init__(self, folder: Path, series: int, known: bool) -> None:
        self.folder, self.path, self.known = folder, folder / "sales.csv", ["price"] * known
        frame = daily(series, ROWS)
        frame.assign(price=np.random.RandomState(1).normal(5, 1, len(frame)).round(2)).to_csv(self.path, index=False)
        self.batches = series * (ROWS - STEPS - PREDICT + 1) // BATCH_SIZE

    def dataset(self) -> seqcut.Dataset:
        windows = {"steps": STEPS, "predict": PREDICT, "batch_size": BATCH_SIZE, "mode": "sliding", "split": "1"}
        roles = {"id": "unique_id", "features": "y", "known": self.known or None, "marks": "none"}
        scaling = {"scaler": "standard", "scale_by": "series"}
        out = self.folder / f"dataset{next(_numbers)}"  # A dataset that is up to date would not be made again.
        return seqcut.split(self.path, out=out, shards=False, **windows, **roles, **scaling)

    def frame(self) -> pd.DataFrame:
        return pd.read_csv(self.path, parse_dates=["ds"], dtype={"y": "float32", "price": "float32"})

    def pytorch_forecasting(self) -> Any:
        frame = self.frame()
        dataset = pytorch_forecasting.TimeSeriesDataSet(
            frame.assign(row=frame.groupby("unique_id").cumcount()),
            time_idx="row",
            target="y",
            group_ids=["unique_id"],
            max_encoder_length=STEPS,
            max_prediction_length=PREDICT,
            time_varying_known_reals=self.known,
            time_varying_unknown_reals=["y"],
            target_normalizer=pytorch_forecasting.GroupNormalizer(groups=["unique_id"]),
        )
        return dataset.to_dataloader(batch_size=BATCH_SIZE)

    def gluonts(self, kind: Any = PatchTSTEstimator, **keywords: Any) -> tuple[Any, Any]:
        """Return the module, and the loader with its series cached, which is the library's faster setting."""
        sizes = {"prediction_length": PREDICT, "context_length": STEPS, "batch_size": BATCH_SIZE}
        sizes |= {"num_feat_dynamic_real": 1} if self.known else {}
        estimator = kind(num_batches_per_epoch=self.batches, **sizes, **keywords)
        columns = {"item_id": "unique_id", "timestamp": "ds", "target": "y", "feat_dynamic_real": self.known or None}
        series = PandasDataset.from_long_dataframe(self.frame(), freq="D", **columns)
        module, cached = estimator.create_lightning_module(), list(estimator.create_transformation()(series, True))
        return module, estimator.create_training_data_loader(cached, module)

    def darts(self) -> Any:
        of_column = partial(
            TimeSeries.from_group_dataframe, self.frame(), "unique_id", "ds", drop_group_cols="unique_id"
        )
        sizes = {"input_chunk_length": STEPS, "output_chunk_length": PREDICT}
        return SequentialTorchTrainingDataset(of_column(value_cols="y"), None, of_column(value_cols="price"), **sizes)

    def darts_batches(self) -> Iterable[Any]:
        def stacked(samples: list[Any]) -> list[Any]:
            names = ("past_target", "historic_future_covariates", "future_covariates", "future_target")
            return [torch.from_numpy(np.stack([getattr(sample, name) for sample in samples])) for name in names]

        return torch.utils.data.DataLoader(self.darts(), BATCH_SIZE, shuffle=True, collate_fn=stacked)


def step(fit: Callable[[Any], object], library: Any = lightning) -> Cost:
    """Return the time from one training step's end to the next one's, under the ``Trainer`` that ``fit`` is given."""
    ends = []

    class Clock(library.Callback):
        def on_train_batch_end(self, *arguments: Any) -> None:
            ends.append(time.perf_counter())

    fit(library.Trainer(max_steps=WARM_UP_STEPS + TIMED_STEPS, accelerator="cpu", callbacks=[Clock()], **QUIET))
    return Cost((ends[-1] - ends[WARM_UP_STEPS - 1]) / TIMED_STEPS)


def fitting(model: Any, loader: Any, library: Any = lightning) -> Callable[[], Cost]:
    return partial(step, lambda trainer: trainer.fit(model, loader), library)


def loaders(job: Job, repeats: int) -> None:
    own = {
        "pytorch-forecasting": job.pytorch_forecasting,
        "gluonts": lambda: job.gluonts(patch_len=8)[1],
        "darts": job.darts_batches,
    }
    for style, name in STYLES.items():
        ours = epoch(lambda style=style: job.dataset().dataloader(style=style))
        costs = medians(repeats, ours=ours, own=epoch(own[style]))
        speed(f"from a CSV to an epoch for {name}", costs["ours"], costs["own"], "its own loader")


def cost_of_a_style(job: Job, repeats: int) -> None:
    dataset = job.dataset().recut(marks="timef")
    by_style = {style: dataset.dataloader(style=style) for style in (None, *STYLES)}
    costs = medians(3 * repeats, **{str(style): epoch(partial(iter, loader)) for style, loader in by_style.items()})
    for style, name in STYLES.items():
        speed(f"an epoch in the style of {name}", costs[style], costs["None"], "our plain batches", 0.5)


def steps_of_pytorch_forecasting(with_prices: Job, sales_alone: Job, repeats: int) -> None:
    for name, job, kind, keywords, goal in (
        ("N-HiTS with 128 units", with_prices, pytorch_forecasting.NHiTS, {"hidden_size": 128}, 4),
        ("N-BEATS", sales_alone, pytorch_forecasting.NBeats, {}, None),
        ("TFT", with_prices, pytorch_forecasting.TemporalFusionTransformer, {}, 1.5),
        ("DeepAR", with_prices, pytorch_forecasting.DeepAR, {}, None),
    ):
        dataset, own = job.dataset(), job.pytorch_forecasting()
        model = kind.from_dataset(dataset.pytorch_forecasting(), **keywords)
        costs = medians(
            repeats,
            ours=fitting(model, dataset.dataloader(style="pytorch-forecasting")),
            own=fitting(kind.from_dataset(own.dataset, **keywords), own),
        )
        speed(f"a training step of {name}", costs["ours"], costs["own"], "on pytorch-forecasting's loader", goal)


def steps_of_gluonts(with_prices: Job, sales_alone: Job, repeats: int) -> None:
    for name, job, kind, keywords, goal in (
        ("DLinear", sales_alone, DLinearEstimator, {}, 1.5),
        ("PatchTST", with_prices, PatchTSTEstimator, {"patch_len": 8}, None),
        ("GluonTS' TiDE", with_prices, TiDEEstimator, {"freq": "D"}, None),
    ):
        # TiDE's own loader adds seven calendar features, and cyclic marks are six. Both sides scale each window.
        dataset = job.dataset().recut(marks="cyclic") if kind is TiDEEstimator else job.dataset()
        model = dataset.gluonts(kind, scaling="mean", **keywords)
        costs = medians(
            repeats,
            ours=fitting(model, dataset.dataloader(style="gluonts")),
            own=fitting(*job.gluonts(kind, **keywords)),
        )
        speed(f"a training step of {name}", costs["ours"], costs["own"], "on GluonTS' loader", goal)


def steps_of_darts(job: Job, repeats: int) -> None:
    dataset, own, model = job.dataset(), job.darts(), partial(TiDEModel, STEPS, PREDICT, batch_size=BATCH_SIZE)
    costs = medians(
        repeats,
        ours=fitting(dataset.darts(model()), dataset.dataloader(style="darts"), pytorch_lightning),
        own=partial(step, lambda trainer: model().fit_from_dataset(own, trainer=trainer), pytorch_lightning),
    )
    speed("a training step of Darts' TiDE", costs["ours"], costs["own"], "on Darts' loader")


def run(folder: Path, shrink: int, repeats: int) -> None:
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    jobs = [Job(folder, max(SERIES // shrink, 3), known) for known in (True, False)]
    with warnings.catch_warnings(action="ignore"):
        loaders(jobs[0], min(repeats, 3))
        cost_of_a_style(jobs[0], repeats)
        steps_of_pytorch_forecasting(*jobs, repeats)
        steps_of_gluonts(*jobs, repeats)
        steps_of_darts(jobs[0], repeats)
