"""One shuffled epoch of sliding windows, 96 in and 48 + 96 out, in batches of 32."""

import importlib.util
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Cost, call, medians, speed
from torch.utils.data import DataLoader, Dataset

import seqcut

STEPS, LABEL_LEN, PREDICT, TRAIN_ROWS, MIN_STEPS = 96, 48, 96, 8640, 24


class PerItem(Dataset):
    """Slices one window a call from float64 rows, as the loaders of research repositories do."""

    def __init__(self, values: np.ndarray, marks: np.ndarray) -> None:
        self.values, self.marks = values, marks

    def __len__(self) -> int:
        return len(self.values) - STEPS - PREDICT + 1

    def __getitem__(self, start: int) -> tuple[np.ndarray, ...]:
        past, future = slice(start, start + STEPS), slice(start + STEPS - LABEL_LEN, start + STEPS + PREDICT)
        return self.values[past], self.values[future], self.marks[past], self.marks[future]


class PerItemScaled(PerItem):
    """Scales each window by its own inputs."""

    def __getitem__(self, start: int) -> tuple[np.ndarray, ...]:
        x, y, *marks = super().__getitem__(start)
        center, scale = x.mean(axis=0), x.std(axis=0)
        scale[scale == 0] = 1
        return (x - center) / scale, (y - center) / scale, *marks, center, scale


class PerItemPadded(PerItem):
    """Also has the windows that begin before the first row, with masks."""

    def __len__(self) -> int:
        return super().__len__() + STEPS - MIN_STEPS

    def __getitem__(self, number: int) -> tuple[np.ndarray, ...]:
        start = number - (STEPS - MIN_STEPS)
        rows = slice(max(start, 0), start + STEPS + PREDICT)
        values, marks = (
            np.zeros((STEPS + PREDICT, self.values.shape[1])),
            np.zeros((STEPS + PREDICT, self.marks.shape[1])),
        )
        mask, own = np.zeros(values.shape, bool), slice(max(-start, 0), None)
        values[own], marks[own], mask[own] = self.values[rows], self.marks[rows], True
        return tuple(a[part] for a in (values, marks, mask) for part in (slice(STEPS), slice(STEPS - LABEL_LEN, None)))


def epoch(batches: Callable[[], Iterable[object]]) -> Callable[[], Cost]:
    return partial(call, lambda: deque(batches(), maxlen=0))


def run(source: Path, folder: Path, repeats: int) -> None:
    rows, shards = folder / "rows.seqcut", folder / "shards.seqcut"
    seqcut.split(source, preset="tslib-etth", steps=STEPS, predict=PREDICT, out=rows, force=True)
    shutil.copytree(rows, shards, ignore=shutil.ignore_patterns("rows"), dirs_exist_ok=True)
    values, marks = (np.load(rows / f"rows/{name}.npy")[:TRAIN_ROWS] for name in ("features", "marks"))
    per_item = PerItem(values.astype(np.float64), marks.astype(np.float64))
    keys = ("x", "y", "x_mark", "y_mark")
    # seqcut's epochs include opening the dataset and checking its files, but for "again".
    opened = seqcut.open(shards)
    costs = medians(
        repeats,
        peer=epoch(lambda: DataLoader(per_item, batch_size=32, shuffle=True)),
        rows=epoch(lambda: seqcut.open(rows).batches()),
        shards=epoch(lambda: seqcut.open(shards).batches()),
        again=epoch(opened.batches),
        torch=epoch(lambda: DataLoader(seqcut.open(rows).torch(keys=keys), batch_size=None)),
        dataloader=epoch(lambda: seqcut.open(rows).dataloader(keys=keys)),
    )
    speed("an epoch: `batches` from rows", costs["rows"], costs["peer"], "per-item Dataset")
    speed("an epoch: `batches` from NPZ shards", costs["shards"], costs["peer"], "per-item Dataset")
    speed("the same, once the shards have been checked", costs["again"], costs["peer"], "per-item Dataset")
    speed("an epoch: `ds.torch` in a DataLoader", costs["torch"], costs["peer"], "per-item Dataset")
    speed("an epoch: `ds.dataloader`", costs["dataloader"], costs["peer"], "per-item Dataset")
    _variants(source, folder, per_item, repeats)

    for module, name, peer in (
        ("tensorflow", "Keras `timeseries_dataset_from_array`", _keras),
        ("darts", "Darts", _darts),
    ):
        if importlib.util.find_spec(module):
            costs = medians(3, peer=epoch(peer(values, marks)), rows=epoch(lambda: seqcut.open(rows).batches()))
            speed("an epoch: `batches` from rows", costs["rows"], costs["peer"], name)


def _variants(source: Path, folder: Path, per_item: PerItem, repeats: int) -> None:
    def made(name: str, **options: object) -> seqcut.Dataset:
        return seqcut.split(
            source, preset="tslib-etth", steps=STEPS, predict=PREDICT, shards=False, out=folder / name, **options
        )

    def cycle(dataset: seqcut.Dataset) -> Callable[[], Cost]:
        return epoch(lambda: (batch for number in range(4) for batch in dataset.batches(epoch=number)))

    tiled, jittered = (made(f"jitter-{jitter}", mode="random", stride=4, jitter=jitter) for jitter in (False, True))
    costs = medians(3 * repeats, jittered=cycle(jittered), tiled=cycle(tiled))
    speed("four epochs at stride 4: `--jitter`", costs["jittered"], costs["tiled"], "without it")
    plain = epoch(made("plain").batches)
    for flag, options, peer in (
        ("--min-steps", {"min_steps": MIN_STEPS}, PerItemPadded),
        ("--scale-by window", {"scale_by": "window"}, PerItemScaled),
    ):
        loader = DataLoader(peer(per_item.values, per_item.marks), batch_size=32, shuffle=True)
        costs = medians(
            repeats, ours=epoch(made(peer.__name__, **options).batches), plain=plain, peer=epoch(loader.__iter__)
        )
        speed(f"an epoch: `{flag}`", costs["ours"], costs["plain"], "plain batches")
        speed(f"an epoch: `{flag}`", costs["ours"], costs["peer"], "per-item Dataset that does the same")


def in_parts(source: Path, folder: Path, repeats: int) -> None:
    """Random windows of 24 and 24, so that nearly every window of a batch lies in another part."""
    options = {"steps": 24, "predict": 24, "shards": False}
    whole = seqcut.split(source, **options, out=folder / "whole")
    parted = seqcut.split(source, **options, out=folder / "parted", part_size=source.stat().st_size // 100)
    costs = medians(repeats, whole=epoch(whole.batches), parted=epoch(parted.batches))
    speed("an epoch of 5M rows in about 100 parts", costs["parted"], costs["whole"], "stored whole")


def _keras(values: np.ndarray, marks: np.ndarray) -> Callable[[], Iterable[object]]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    import keras

    both = np.hstack([values, marks])
    windows = keras.utils.timeseries_dataset_from_array(both, None, STEPS + PREDICT, batch_size=32, shuffle=True)
    return lambda: windows


def _darts(values: np.ndarray, marks: np.ndarray) -> Callable[[], Iterable[object]]:
    """The dataset and the collate function that Darts 0.48 gives its own trainer."""
    from darts import TimeSeries
    from darts.utils.data import SequentialTorchTrainingDataset
    from darts.utils.data.torch_datasets.utils import _batch_collate_fn_train

    series, covariates = (TimeSeries.from_dataframe(pd.DataFrame(rows).add_prefix("v")) for rows in (values, marks))
    windows = SequentialTorchTrainingDataset(
        series, future_covariates=covariates, input_chunk_length=STEPS, output_chunk_length=PREDICT
    )
    return lambda: DataLoader(windows, batch_size=32, shuffle=True, collate_fn=_batch_collate_fn_train)
