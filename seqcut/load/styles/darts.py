"""The style of Darts: batches as the Lightning modules of its models take them, and those modules."""

import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from darts.models.forecasting.pl_forecasting_module import PLForecastingModule
from darts.models.forecasting.torch_forecasting_model import TorchForecastingModel
from darts.utils.data import ModuleStage, TorchTrainingBatch, TorchTrainingDataset, TorchTrainingSample
from darts.utils.likelihood_models.torch import NegativeBinomialLikelihood, PoissonLikelihood, QuantileRegression
from pytorch_lightning import Trainer

from seqcut.arrays import Array, Arrays
from seqcut.load.opened import OpenedDataset, Servable
from seqcut.load.styles.columns import Stack, one_hot
from seqcut.load.styles.style import DECILES, FOR_OTHER_CATEGORIES, Levels, Style, own_levels
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing

_DRAWS = 500  # The quantiles of a distribution are those of so many draws.


class _OneSample(TorchTrainingDataset):
    """A dataset from which a model learns the shapes of its inputs."""

    def __init__(self, batch: TorchTrainingBatch) -> None:
        super().__init__()
        self._sample = TorchTrainingSample(**{name: tensor[0].numpy() for name, tensor in _tensors_of(batch).items()})

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> TorchTrainingSample:
        return self._sample


class Darts(Style):
    """The library's models take only numbers, so each category is a column of 0 and 1."""

    name = "darts"

    def __init__(self, opened: Servable) -> None:
        super().__init__(opened)
        self._targets, self._past, self._known, self._static = (Stack(one_hot(each)) for each in self.columns)

    def check(self, dataset: OpenedDataset) -> None:
        super().check(dataset)
        if dataset.design.missing == "keep":
            raise self.refusal("--missing keep, since it has no mask for inputs", "use --missing ffill, mean or drop")
        if dataset.design.window.padding:
            raise self.refusal("--min-steps, since it has no mask for inputs", "split without --min-steps")

    def batch(self, batch: Arrays, is_fitted_on: bool) -> TorchTrainingBatch:
        future = self.forecast_rows(batch)
        past_shape, future_shape = batch["x"].shape[:2], future["y"].shape[:2]
        return TorchTrainingBatch(
            past_target=_tensor(self._targets(batch, past_shape)),
            past_covariates=_tensor(self._past(batch, past_shape)),
            historic_future_covariates=_tensor(self._known(batch, past_shape)),
            future_covariates=_tensor(self._known(future, future_shape)),
            static_covariates=_tensor(self._static(batch, past_shape[:1])[:, None]),
            sample_weight=_tensor(future["y_mask"]) if "y_mask" in future else None,
            future_target=_tensor(future["y"]),
        )

    def module(self, model: Any) -> Any:
        """Return the Lightning module of a Darts ``model``, built for these batches and not yet trained."""
        if not isinstance(model, TorchForecastingModel):
            raise UsageError("ds.darts takes a torch model of Darts", "as in ds.darts(TiDEModel(28, 7))")
        if model.model_created:  # Darts would go on with the same weights, which may have seen this dataset's test.
            raise UsageError(
                "this model has been built before, and may be trained",
                "give model.untrained_model() to begin anew, or go on training model.model",
            )
        self._check_model(model)
        self._check_keywords(model)
        if self.columns.static and not model.considers_static_covariates:
            notice(f"{type(model).__name__} does not read {listing([column.name for column in self.columns.static])}")
        sample = _OneSample(self.blank_batch())
        # Darts builds a model's module when it is first fitted, so it is fitted for no epoch.
        silent = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
        with warnings.catch_warnings(action="ignore"):
            model.fit_from_dataset(
                sample, sample, Trainer(max_epochs=0, num_sanity_val_steps=0, accelerator="cpu", **silent)
            )
        return model.model

    def _check_model(self, model: Any) -> None:
        name, columns, window = type(model).__name__, self.columns, self.window
        if name in ("RNNModel", "TCNModel"):
            raise self.refusal(f"{name}, which learns from shifted inputs", "take another model, such as BlockRNNModel")
        if (model.input_chunk_length, model.output_chunk_length) != (window.steps, window.horizon):
            raise self.refusal(
                f"a model that reads {model.input_chunk_length} rows and forecasts {model.output_chunk_length}",
                f"give it input_chunk_length={window.steps} and output_chunk_length={window.horizon}",
            )
        for is_supported, given, hint in (
            (model.supports_future_covariates, columns.known, "split with --marks none, and without --known"),
            (model.supports_past_covariates, columns.past, "split with only the targets as --features"),
            (model.supports_static_covariates, columns.static, "split without --static"),
        ):
            if given and not is_supported:
                raise self.refusal(f"{name}, which cannot read {listing([column.name for column in given])}", hint)

    def _check_keywords(self, model: Any) -> None:
        """Refuse the keywords of a model that only Darts' own loader would follow."""
        if model.add_encoders:
            raise self.refusal("add_encoders=, since the dataset gives the columns", "choose them with --marks")
        if model.model_params.get("categorical_embedding_sizes"):
            what = "categorical_embedding_sizes=, since each category is a column of 0 and 1"
            raise self.refusal(what, "drop that keyword")
        if (shift := model.output_chunk_shift) not in (0, self.window.lead):
            what = f"output_chunk_shift={shift} on windows with a lead of {self.window.lead}"
            raise self.refusal(what, f"give it output_chunk_shift={self.window.lead}, or split with --lead {shift}")
        if isinstance(model.likelihood, NegativeBinomialLikelihood | PoissonLikelihood):
            self.check_targets_are_counts(model.likelihood)

    def _check_shapes(self, module: Any) -> None:
        """Refuse a module that was built for windows of another shape."""
        shapes = {name: tuple(tensor.shape[1:]) for name, tensor in _tensors_of(self.blank_batch()).items()}
        for name, shape in module.train_sample_shape.items():
            if name != "sample_weight" and shape != shapes.get(name):
                what = f"a model that reads {name} of shape {shape} where a window has {shapes.get(name)}"
                raise self.refusal(what, f"make the model with ds.darts of the same columns; {FOR_OTHER_CATEGORIES}")

    def predictor(self, model: Any, asked: Levels | None) -> tuple[Levels, Callable[[Any], Any]]:
        if not isinstance(model, PLForecastingModule):
            raise self.refusal(f"a {type(model).__name__}", "give it the result of ds.darts")
        self._check_shapes(model)
        likelihood = model.likelihood
        is_distribution = likelihood is not None and not isinstance(likelihood, QuantileRegression)
        levels = (
            (asked or DECILES) if is_distribution else own_levels(likelihood.quantiles if likelihood else (), asked)
        )

        def predict(batch: TorchTrainingBatch) -> Any:
            tensors = {name: tensor.to(model.device) for name, tensor in _tensors_of(batch).items()}
            inputs = TorchTrainingBatch(**tensors | {"future_target": None}).to_module_input(ModuleStage.PREDICT)
            parameters = model(inputs).prediction  # (windows, rows, targets, parameters)
            if not is_distribution:
                return parameters if levels else parameters[..., 0]
            draws = torch.stack([likelihood.sample(parameters) for _ in range(_DRAWS)], dim=3).float().cpu()
            return torch.from_numpy(np.moveaxis(np.quantile(draws.numpy(), levels, axis=3), 0, 3))

        return levels, predict


def _tensor(array: Array) -> Any:
    """Return an array as a tensor of float32, or None if it has no columns."""
    return torch.from_numpy(np.ascontiguousarray(array, np.float32)) if array.shape[-1] else None


def _tensors_of(batch: TorchTrainingBatch) -> dict[str, Any]:
    """Return the tensors that a batch has, by their names."""
    return {field.name: tensor for field in fields(batch) if (tensor := getattr(batch, field.name)) is not None}
