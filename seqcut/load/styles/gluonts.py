"""The style of GluonTS: batches as the Lightning modules of its estimators take them, and those modules."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gluonts.torch.distributions import (
    ImplicitQuantileNetworkOutput,
    NegativeBinomialOutput,
    PoissonOutput,
    QuantileOutput,
)
from gluonts.torch.model.estimator import PyTorchLightningEstimator

from seqcut.arrays import Array, Arrays
from seqcut.load.opened import OpenedDataset, Servable
from seqcut.load.styles.columns import Column, Stack, categorical, numeric, one_hot
from seqcut.load.styles.style import DECILES, FOR_OTHER_CATEGORIES, Levels, Style, own_levels
from seqcut.messages.errors import UsageError
from seqcut.messages.notices import notice
from seqcut.messages.wording import listing

_SERVED = "DLinear, PatchTST, TiDE and SimpleFeedForward are served"
_OF_ITS_OWN_TRAINING = ("batch_size", "num_batches_per_epoch", "trainer_kwargs", "train_sampler", "validation_sampler")
_ZERO = Column("", "none", 0)  # GluonTS gives a model one column of zeros where there is no column.


class GluonTS(Style):
    """The library's models forecast one target, so each target of a window becomes a window of its own."""

    name = "gluonts"

    def __init__(self, opened: Servable) -> None:
        super().__init__(opened)
        columns = self.columns
        self._target_places = [column.place for column in columns.targets]
        self._known = Stack(one_hot(columns.known) or [_ZERO])
        self._past = Stack(one_hot(columns.past))
        self._static_numbers = Stack(numeric(columns.static) or [_ZERO])
        self._static_codes = Stack(categorical(columns.static) or [_ZERO], np.int64)

    def check(self, dataset: OpenedDataset) -> None:
        super().check(dataset)
        design = dataset.design
        if design.missing == "keep" and (design.roles.known or len(design.roles.features) > len(design.targets)):
            what = "--missing keep beside other columns, since it has masks only for the targets"
            raise self.refusal(what, "use --missing ffill, mean or drop")

    def batch(self, batch: Arrays, is_fitted_on: bool) -> Any:
        future = self.forecast_rows(batch)
        past_shape, future_shape = batch["x"].shape[:2], future["y"].shape[:2]
        shared = {
            "past_time_feat": self._known(batch, past_shape),
            "future_time_feat": self._known(future, future_shape),
            "feat_static_real": self._static_numbers(batch, past_shape[:1]),
            "feat_static_cat": self._static_codes(batch, past_shape[:1]),
        }
        if self._past.width:
            shared["past_feat_dynamic_real"] = self._past(batch, past_shape)
        if (target_count := len(self._target_places)) > 1:
            shared = {name: array.repeat(target_count, axis=0) for name, array in shared.items()}
        own = self._targets("past", batch["x"], batch.get("x_mask"), self._target_places)
        own |= self._targets("future", future["y"], future.get("y_mask"), list(range(target_count)))
        return {name: torch.from_numpy(array) for name, array in (own | shared).items()}

    def _targets(self, when: str, values: Array, is_observed: Array | None, places: list[int]) -> Arrays:
        """Return the targets at these ``places`` and their mask, each as (windows * targets, rows)."""

        def as_windows(array: Array) -> Array:
            targets = array[..., places[0]] if len(places) == 1 else array.swapaxes(1, 2)[:, places]
            return targets.reshape(-1, array.shape[1]).astype(np.float32, copy=False)

        targets = as_windows(values)
        if is_observed is None:
            return {f"{when}_target": targets, f"{when}_observed_values": np.ones_like(targets)}
        targets[np.isnan(targets)] = 0
        return {f"{when}_target": targets, f"{when}_observed_values": as_windows(is_observed)}

    def module(self, estimator: Any, keywords: dict[str, Any]) -> Any:
        """Return the Lightning module of an ``estimator`` class, with the sizes of these batches."""
        if not (isinstance(estimator, type) and issubclass(estimator, PyTorchLightningEstimator)):
            raise UsageError("ds.gluonts takes the class of an estimator", "as in ds.gluonts(TiDEEstimator, lr=0.001)")
        cardinalities = [len(column.words or ()) + 1 for column in categorical(self.columns.static)]
        sizes = {
            "context_length": self.window.steps,
            "prediction_length": self.window.horizon,
            "num_feat_dynamic_real": self._known.width,
            "num_feat_static_real": len(numeric(self.columns.static)),
            "num_feat_static_cat": len(cardinalities),
            "cardinality": cardinalities or None,
        }
        if fixed := [name for name in keywords if name in sizes]:
            raise UsageError(f"the dataset decides {fixed[0]}", f"drop {fixed[0]}=")
        if unused := [name for name in keywords if name in _OF_ITS_OWN_TRAINING]:
            raise UsageError(f"{unused[0]} has no effect, since your loader and Trainer decide", f"drop {unused[0]}=")
        # The frequency only chooses calendar features, for which the dataset's marks stand in.
        defaults, taken = sizes | {"freq": "D"}, inspect.signature(estimator).parameters
        if "scaling" in taken and isinstance(taken["scaling"].default, str) and not self.has_unscaled_targets:
            defaults["scaling"] = None
        keywords = {name: value for name, value in defaults.items() if name in taken} | keywords
        module = estimator(**keywords).create_lightning_module()
        if "past_time_feat" in (inputs := _inputs_of(module)):
            # TiDE counts the calendar features that its own loader would add on top.
            keywords["num_feat_dynamic_real"] -= inputs["past_time_feat"][-1] - self._known.width
            module = estimator(**keywords).create_lightning_module()
        self._check_model(module)
        self._tell_of_unread_columns(module)
        return module

    def _check_model(self, module: Any) -> None:
        """Refuse a module unless a batch has each of its inputs, in the shape that it expects."""
        name, inputs, batch = _name_of(module), _inputs_of(module), self.blank_batch()
        if not inputs:
            raise self.refusal(name, f"give it the result of ds.gluonts; {_SERVED}")
        for key, shape in inputs.items():
            if key not in batch:
                raise self.refusal(f"{name}, which reads {key}", _SERVED)
            if shape != tuple(batch[key].shape[1:]):
                what = f"{name}, which reads {key} of shape {shape} where a window has {tuple(batch[key].shape[1:])}"
                raise self.refusal(what, f"make the model with ds.gluonts of the same columns; {FOR_OTHER_CATEGORIES}")
        if "feat_static_cat" in inputs:
            sizes = [part.num_embeddings for part in module.modules() if isinstance(part, torch.nn.Embedding)]
            for column, size in zip(categorical(self.columns.static), sizes, strict=False):
                self.check_embedding(column, size)
        if isinstance(output := module.model.distr_output, NegativeBinomialOutput | PoissonOutput):
            self.check_targets_are_counts(output)
        if isinstance(output, ImplicitQuantileNetworkOutput):
            raise self.refusal("a network that gives only random quantiles", "take QuantileOutput([0.1, 0.5, 0.9])")

    def _tell_of_unread_columns(self, module: Any) -> None:
        columns, inputs = self.columns, _inputs_of(module)
        by_key = {
            "past_feat_dynamic_real": [column.name for column in columns.past],
            "past_time_feat": self.opened.design.roles.known,
            "feat_static_cat": [column.name for column in columns.static],
        }
        if unread := [name for key, names in by_key.items() if key not in inputs for name in names]:
            notice(f"{_name_of(module)} does not read {listing(unread)}")

    def predictor(self, model: Any, asked: Levels | None) -> tuple[Levels, Callable[[Any], Any]]:
        self._check_model(model)
        output, inputs = model.model.distr_output, _inputs_of(model)
        has_own_levels = isinstance(output, QuantileOutput)
        levels = own_levels(output.quantiles, asked) if has_own_levels else asked or DECILES

        def predict(batch: Any) -> Any:
            arguments, loc, scale = model(**{key: batch[key].to(model.device) for key in inputs})
            if has_own_levels:
                quantiles = arguments[0] * scale[..., None] + loc[..., None]
            else:
                at_levels = torch.tensor(levels, device=model.device)[:, None, None]
                quantiles = output.distribution(arguments, loc=loc, scale=scale).icdf(at_levels).movedim(0, -1)
            return quantiles.unflatten(0, (-1, len(self._target_places))).swapaxes(1, 2)

        return levels, predict


def _name_of(module: Any) -> str:
    return type(module).__name__.removesuffix("LightningModule")


def _inputs_of(module: Any) -> dict[str, tuple[int, ...]]:
    """Return the shape of one window of each input of a Lightning module, or nothing if it does not describe them."""
    network: Any = getattr(module, "model", None)
    if not hasattr(network, "describe_inputs"):
        return {}
    return {key: tuple(shape[1:]) for key, shape in network.describe_inputs().shapes.items()}
