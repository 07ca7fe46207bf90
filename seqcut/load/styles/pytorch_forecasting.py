"""The style of pytorch-forecasting: the batches of a ``TimeSeriesDataSet``, and one for ``from_dataset``."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_forecasting import TimeSeriesDataSet
from pytorch_forecasting.data import MultiNormalizer, NaNLabelEncoder, TorchNormalizer
from pytorch_forecasting.metrics import (
    DistributionLoss,
    MultiLoss,
    NegativeBinomialDistributionLoss,
    PoissonLoss,
    QuantileLoss,
    TweedieLoss,
)
from pytorch_forecasting.models.base import AutoRegressiveBaseModel
from pytorch_forecasting.utils import move_to_device, to_list
from torch import from_numpy

from seqcut.arrays import Array, Arrays
from seqcut.load.opened import OpenedDataset, Servable
from seqcut.load.styles.columns import Column, Stack, categorical, numeric
from seqcut.load.styles.style import DECILES, Levels, Style, StyledWindows, own_levels
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice, warn

# No user's frame has these columns, so a model cannot be given one in original units by mistake.
_TIME, _SERIES = "seqcut row", "seqcut series"
_FEW_WINDOWS = 8  # In a small batch, so many more windows may lack a cell by chance.
_SAMPLE_PATHS = 100  # as the library's own predict draws


class _Description(TimeSeriesDataSet):
    """The roles, lengths and vocabularies of a seqcut dataset. Its rows are placeholders."""

    def to_dataloader(self, *arguments: Any, **keywords: Any) -> Any:
        raise UsageError(
            "ds.pytorch_forecasting() describes the columns, and holds none of the rows",
            'take the batches from ds.dataloader(split, style="pytorch-forecasting")',
        )


class _Windows(StyledWindows, TimeSeriesDataSet):
    """The windows of a loader. A model's ``predict`` takes a loader only if its dataset is a ``TimeSeriesDataSet``."""

    __repr__ = object.__repr__

    def x_to_index(self, x: dict[str, Any]) -> Any:
        """Return the lines of ``return_index=True``: each window's first forecast row, and its series."""
        datasets, series = self.style.opened.datasets, x["groups"][:, 0].cpu().numpy()
        ids = datasets[0].manifest.ids if len(datasets) == 1 else None
        names = [ids[number] for number in series] if ids else series
        return pd.DataFrame({"time_idx": x["decoder_time_idx"][:, 0].cpu(), "series": names})


class PytorchForecasting(Style):
    """The library lays the static, the known and the other columns side by side, with numbers and codes apart."""

    name, windows = "pytorch-forecasting", _Windows
    takes_fewer_inputs = True

    def __init__(self, opened: Servable) -> None:
        super().__init__(opened)
        columns = self.columns
        self._unknown = sorted([*columns.targets, *columns.past], key=lambda column: column.place)
        self._every_column = every_column = [*columns.static, *columns.known, *self._unknown]
        self._names = dict(zip(((each.array, each.place) for each in every_column), _names(every_column), strict=True))
        self._numbers, self._codes = Stack(numeric(every_column)), Stack(categorical(every_column), np.int64)
        self._target_places = [numeric(every_column).index(column) for column in columns.targets]
        self._fewest_steps = min(each.design.min_steps or self.window.steps for each in opened.datasets)
        self._has_warned = False

    def check(self, dataset: OpenedDataset) -> None:
        super().check(dataset)
        if dataset.design.missing == "keep":
            raise self.refusal("--missing keep, since it has no mask for inputs", "use --missing ffill, mean or drop")

    def description(self) -> TimeSeriesDataSet:
        """Return the dataset for ``from_dataset``. It scales nothing, since the batches are scaled already."""
        columns, window, every_column = self.columns, self.window, self._every_column
        rows = {_TIME: range(window.steps + window.horizon), _SERIES: 0}
        rows |= dict.fromkeys(self._named(numeric(every_column)), 0.0)
        rows |= dict.fromkeys(self._named(categorical(every_column)), "")
        targets = self._named(columns.targets)
        # ``center`` changes no value here. It tells a loss for counts whether it may be used.
        identities = [TorchNormalizer("identity", center=not self.has_unscaled_targets) for _ in targets]
        coded = categorical(every_column)
        return _Description(
            pd.DataFrame(rows),
            time_idx=_TIME,
            group_ids=[_SERIES],
            target=targets if len(targets) > 1 else targets[0],
            max_encoder_length=window.steps,
            min_encoder_length=self._fewest_steps,
            max_prediction_length=window.horizon,
            static_categoricals=self._named(categorical(columns.static)),
            static_reals=self._named(numeric(columns.static)),
            time_varying_known_categoricals=self._named(categorical(columns.known)),
            time_varying_known_reals=self._named(numeric(columns.known)),
            time_varying_unknown_categoricals=self._named(categorical(self._unknown)),
            time_varying_unknown_reals=self._named(numeric(self._unknown)),
            add_encoder_length=False,
            target_normalizer=MultiNormalizer(identities) if len(targets) > 1 else identities[0],
            categorical_encoders=dict(zip(self._named(coded), map(_encoder, coded), strict=True)),
            scalers={name: None for name in self._named(numeric(every_column)) if name not in targets},
        )

    def _named(self, columns: Sequence[Column]) -> list[str]:
        return [self._names[column.array, column.place] for column in columns]

    def batch(self, batch: Arrays, is_fitted_on: bool) -> Any:
        count, steps = batch["x"].shape[:2]
        static = {"static": batch["static"][:, None]} if "static" in batch else {}
        past, future = batch | static, self.forecast_rows(batch) | static
        horizon = future["y"].shape[1]
        numbers, codes = self._numbers(past, (count, steps)), self._codes(past, (count, steps))
        lengths = np.full(count, steps)
        if self._fewest_steps < self.window.steps:
            lengths = self._lengths(batch["x_mask"])
            numbers, codes = _padded_at_the_end(numbers, lengths), _padded_at_the_end(codes, lengths)
        coming_numbers = self._numbers(future, (count, horizon))
        y = future["y"].astype(np.float32, copy=False)
        if is_fitted_on:  # An autoregressive model learns each step from the true one before it.
            for target, place in enumerate(self._target_places):
                coming_numbers[..., place] = y[..., target]
        center_and_scale = np.zeros((count, 2), np.float32)
        center_and_scale[:, 1] = 1
        first_forecast = self.window.first_forecast(batch["start"])
        x = {
            "encoder_cat": from_numpy(codes),
            "encoder_cont": from_numpy(numbers),
            "encoder_target": _by_target([numbers[..., place] for place in self._target_places]),
            "encoder_lengths": from_numpy(lengths),
            "decoder_cat": from_numpy(self._codes(future, (count, horizon))),
            "decoder_cont": from_numpy(coming_numbers),
            "decoder_target": _by_target([y[..., target] for target in range(y.shape[2])]),
            "decoder_lengths": from_numpy(np.full(count, horizon)),
            "decoder_time_idx": from_numpy(first_forecast[:, None] + np.arange(horizon)),
            "groups": from_numpy(batch["series"][:, None] if "series" in batch else np.zeros((count, 1), np.int64)),
            "target_scale": _by_target([center_and_scale] * y.shape[2]),
        }
        return x, (x["decoder_target"], self._weights(future["y_mask"]) if "y_mask" in future else None)

    def _weights(self, is_observed: Array) -> Any:
        """Return 1 for each window whose forecast cells were all observed, and 0 for the others.

        The library's MASE, which N-HiTS, N-BEATS and DeepAR use by default, misreads a weight for each row.
        """
        is_whole: Any = is_observed.all(axis=(1, 2))
        if not self._has_warned and len(is_whole) > 2 * is_whole.sum() + _FEW_WINDOWS:
            self._has_warned = True
            warn(
                f"{np.sum(~is_whole):,} of a batch's {len(is_whole):,} windows have a filled cell in y, "
                "and so no weight in the loss",
                "to learn from filled cells too, let a transform= set y_mask to True",
            )
        return from_numpy(is_whole.astype(np.float32))

    def _lengths(self, is_observed: Array) -> Array:
        """Return how many inputs each window has, from its first row that holds an observed cell."""
        has_begun = np.logical_or.accumulate(is_observed.any(axis=2), axis=1)
        return np.clip(has_begun.sum(axis=1), self._fewest_steps, is_observed.shape[1])

    def _check_model(self, model: Any) -> None:
        """Refuse a model that was not made for these columns, and a loss for counts on scaled targets."""
        if not hasattr(model, "dataset_parameters"):
            raise self.refusal(
                f"a {type(model).__name__}", "make the model with from_dataset(ds.pytorch_forecasting())"
            )
        coded, sizes = categorical(self._every_column), model.hparams.get("embedding_sizes") or {}
        for column, name in zip(coded, self._named(coded), strict=True):
            if name in sizes:
                self.check_embedding(column, sizes[name][0])
        for loss in _losses_of(model):
            if isinstance(loss, NegativeBinomialDistributionLoss | PoissonLoss | TweedieLoss):
                self.check_targets_are_counts(loss)

    def predictor(self, model: Any, asked: Levels | None) -> tuple[Levels, Callable[[Any], Any]]:
        self._check_model(model)
        losses = _losses_of(model)
        if all(isinstance(loss, DistributionLoss) for loss in losses):
            levels = asked or DECILES
        else:
            of_targets = {tuple(loss.quantiles) if isinstance(loss, QuantileLoss) else () for loss in losses}
            if len(of_targets) > 1:
                notice("the targets have different quantile levels, so only their point forecasts are returned")
            levels = own_levels(of_targets.pop() if len(of_targets) == 1 else (), asked)
        # Such a model has to draw paths, or it would read the forecast rows' targets.
        draws_paths = isinstance(model, AutoRegressiveBaseModel) and isinstance(losses[0], DistributionLoss)
        keywords = {"n_samples": _SAMPLE_PATHS} if draws_paths else {}

        def predict(batch: Any) -> Any:
            output = model(move_to_device(batch[0], model.device), **keywords)
            if levels:
                predicted = model.to_quantiles(output, use_metric=not draws_paths, quantiles=list(levels))
            else:
                predicted = model.to_prediction(output)
            return torch.stack(to_list(predicted), dim=2)

        return levels, predict


def _losses_of(model: Any) -> list[Any]:
    """Return a model's loss for each target."""
    return list(model.loss) if isinstance(model.loss, MultiLoss) else [model.loss]


def _names(columns: Sequence[Column]) -> list[str]:
    """Return distinct names for the columns that a ``ModuleDict`` takes: it forbids dots and its own attributes."""
    taken, names = {*dir(torch.nn.ModuleDict()), _TIME, _SERIES, ""}, []
    for column in columns:
        name = column.name.replace(".", "_")
        while name in taken:
            name += "_"
        taken.add(name)
        names.append(name)
    return names


def _encoder(column: Column) -> NaNLabelEncoder:
    """Return a fitted encoder that has the column's codes. The empty word has the 0 of a category that is unknown."""
    encoder = NaNLabelEncoder(add_nan=True)
    encoder.classes_ = {word: code for code, word in enumerate(["", *(column.words or ())])}
    encoder.classes_vector_ = np.array(list(encoder.classes_))
    return encoder


def _by_target(arrays: Sequence[Array]) -> Any:
    """Return a tensor if there is one target, and otherwise a list with one for each."""
    return from_numpy(arrays[0]) if len(arrays) == 1 else list(map(from_numpy, arrays))


def _padded_at_the_end(inputs: Array, lengths: Array) -> Array:
    """Return the last ``lengths`` rows of each window at its start, in an array that is as long as the longest."""
    steps = inputs.shape[1]
    for length in np.unique(lengths[lengths < steps]).tolist():
        windows = lengths == length
        inputs[windows, :length] = inputs[windows, steps - length :]
        inputs[windows, length:] = 0
    return inputs[:, : lengths.max()]
