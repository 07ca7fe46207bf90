"""One shuffled epoch of sliding windows, 96 in and 48 + 96 out, in batches of 32."""

import importlib.util
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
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


def epoch(batches: Callable[[], Iterable[object]]) -> Callable[[], Cost]:
    return partial(call, lambda: deque(batches(), maxlen=0))


def run(source: Path, folder: Path, repeats: int) -> None:
    rows, shards = folder / "rows.seqcut", folder / "shards.seqcut"
    seqcut.split(source, preset="tslib-etth", steps=STEPS, predict=PREDICT, out=rows, force=True)
    shutil.copytree(rows, shards, ignore=shutil.ignore_patterns("rows"), dirs_exist_ok=True)
    values, marks = (np.load(rows / f"rows/{name}.npy")[:TRAIN_ROWS] for name in ("features", "marks"))
    per_item = PerItem(values.astype(np.float64), marks.astype(np.float64))
    keys = ("x", "y", "x_mark", "y_mark")
    # seqcut's epochs include opening the dataset and checking its files.
    costs = medians(
        repeats,
        peer=epoch(lambda: DataLoader(per_item, batch_size=32, shuffle=True)),
        rows=epoch(lambda: seqcut.open(rows).batches()),
        shards=epoch(lambda: seqcut.open(shards).batches()),
        dataloader=epoch(lambda: seqcut.open(rows).dataloader(keys=keys)),
    )
    for name, work in (
        ("rows", "an epoch of `batches` from rows"),
        ("shards", "an epoch of `batches` from NPZ shards"),
        ("dataloader", "an epoch of `ds.dataloader`"),
    ):
        speed(work, costs[name], costs["peer"], "per-item Dataset")
    _variants(source, folder, repeats)

    for module, name, peer in (
        ("tensorflow", "Keras `timeseries_dataset_from_array`", _keras),
        ("darts", "Darts", _darts),
    ):
        if importlib.util.find_spec(module):
            costs = medians(3, peer=epoch(peer(values, marks)), rows=epoch(lambda: seqcut.open(rows).batches()))
            speed("an epoch of `batches` from rows", costs["rows"], costs["peer"], name)


def _variants(source: Path, folder: Path, repeats: int) -> None:
    def made(name: str, **options: object) -> seqcut.Dataset:
        return seqcut.split(
            source, preset="tslib-etth", steps=STEPS, predict=PREDICT, shards=False, out=folder / name, **options
        )

    def cycle(dataset: seqcut.Dataset) -> Callable[[], Cost]:
        return epoch(lambda: (batch for number in range(4) for batch in dataset.batches(epoch=number)))

    tiled, jittered = (made(f"jitter-{jitter}", mode="random", stride=4, jitter=jitter) for jitter in (False, True))
    costs = medians(3 * repeats, jittered=cycle(jittered), tiled=cycle(tiled))
    speed("four epochs at stride 4: `--jitter`", costs["jittered"], costs["tiled"], "without it")
    plain, raw = made("plain"), made("raw", scaler="none")
    costs = medians(
        repeats,
        plain=epoch(plain.batches),
        copy=bare_copy(plain),
        padded=epoch(made("padded", min_steps=MIN_STEPS).batches),
        scaled=epoch(made("scaled", scale_by="window").batches),
        torch=epoch(lambda: map(scaled_in_torch, raw.dataloader())),
    )
    floor = "a bare copy", costs["copy"]
    speed("an epoch of plain batches", costs["plain"], costs["copy"], "a bare copy of each batch", 0.6)
    speed("an epoch with `--min-steps`", costs["padded"], costs["plain"], "plain batches", 0.6, floor)
    speed("an epoch with `--scale-by window`", costs["scaled"], costs["plain"], "plain batches", 0.2, floor)
    speed("an epoch with `--scale-by window`", costs["scaled"], costs["torch"], "the same scaling in torch", 2, floor)


def bare_copy(dataset: seqcut.Dataset) -> Callable[[], Cost]:
    """Copies one batch, which stays in the CPU's cache, as often as the epoch has batches."""
    batches = dataset.batches()
    batch = batches[0]
    return epoch(lambda: ({name: array.copy() for name, array in batch.items()} for _ in range(len(batches))))


def scaled_in_torch(batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    center, scale = batch["x"].mean(dim=1, keepdim=True), batch["x"].std(dim=1, keepdim=True, correction=0)
    scale[scale == 0] = 1
    return batch | {name: (batch[name] - center) / scale for name in ("x", "y")}


def panel(folder: Path, rows: int, repeats: int) -> None:
    """207 sensors, at 12 rows in and 12 out."""
    np.save(folder / "speeds.npy", np.random.RandomState(0).normal(60, 9, (rows, 207, 1)).astype(np.float32))
    options = {"panel": True, "steps": 12, "predict": 12, "mode": "sliding", "start": "2012-03-01", "freq": "5min"}
    dataset = seqcut.split(folder / "speeds.npy", **options, shards=False, out=folder / "panel")
    values, starts, ahead = np.load(folder / "speeds.npy"), dataset.arrays()["start"][:, None], np.arange(12)

    def by_hand() -> Iterable[object]:
        for first in range(0, len(starts), 32):
            yield values[starts[first : first + 32] + ahead], values[starts[first : first + 32] + 12 + ahead]

    costs = medians(repeats, ours=epoch(dataset.batches), peer=epoch(by_hand), copy=bare_copy(dataset))
    speed(
        "an epoch of a panel of 207 sensors",
        costs["ours"],
        costs["peer"],
        "indexing one array",
        0.8,
        ("a bare copy", costs["copy"]),
    )


def mixed(source: Path, folder: Path, repeats: int) -> None:
    for steps in (24, STEPS):
        options = {"steps": steps, "predict": steps, "mode": "sliding", "shards": False}
        datasets = [seqcut.split(source, **options, seed=seed, out=folder / f"{steps}-{seed}") for seed in range(4)]
        apart = epoch(lambda datasets=datasets: (batch for dataset in datasets for batch in dataset.batches()))
        costs = medians(repeats, mixed=epoch(seqcut.mix(datasets).batches), apart=apart)
        speed(
            f"an epoch of a `mix` of 4, at {steps} in and out", costs["mixed"], costs["apart"], "their own epochs", 0.8
        )


def in_parts(source: Path, folder: Path, repeats: int) -> None:
    """Random windows of 24 and 24, so that nearly every window of a batch lies in another part."""
    options = {"steps": 24, "predict": 24, "shards": False}
    whole = seqcut.split(source, **options, out=folder / "whole")
    # A part holds the table and every array, so only a dataset in parts shows how many bytes there are to divide.
    in_one_part = seqcut.split(source, **options, dry_run=True, part_size="1000GB").manifest["estimated_bytes"]
    parted = seqcut.split(source, **options, out=folder / "parted", part_size=in_one_part // 100)
    costs = medians(repeats, whole=epoch(whole.batches), parted=epoch(parted.batches), copy=_bare_gathering(parted))
    floor = "gathering and scattering alone", costs["copy"]
    speed("an epoch of 5M rows in about 100 parts", costs["parted"], costs["whole"], "stored whole", 0.5, floor)


def _bare_gathering(dataset: seqcut.Dataset) -> Callable[[], Cost]:
    """NumPy copies out of one file at a time, so each window is gathered from its part and then scattered to its place.

    This does only that, for as many random windows as an epoch has. They are grouped by part beforehand.
    """
    random, at_once, windows = np.random.default_rng(0), 4096, len(dataset.windows("train"))
    parts = sorted(Path(dataset.path, "rows").glob("part-*"))
    parts = parts[: max(len(parts) * 7 // 10, 1)]

    def as_items(path: Path) -> np.ndarray:
        rows = np.load(path, mmap_mode="r")
        return np.ndarray(len(rows) - 23, f"V{24 * rows.strides[0]}", rows, strides=rows.strides[:1])

    arrays = [[as_items(part / f"{name}.npy") for part in parts] for name in ("features", "marks")]
    groups = np.array_split(random.permutation(at_once), len(parts))
    takes = [
        [(places, random.integers(len(arrays[0][0]) - 24, size=len(places))) for places in groups]
        for _ in range(windows // at_once)
    ]

    def gather() -> None:
        for take, by_part, first in product(takes, arrays, (0, 24)):
            batch = np.empty(at_once, by_part[0].dtype)
            for items, (places, starts) in zip(by_part, take, strict=True):
                batch[places] = items[first:][starts]

    return partial(call, gather)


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
