"""What all styles share: the datasets that none can serve, and the loader."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from seqcut.arrays import Arrays
from seqcut.load.batches import Transform
from seqcut.load.forecasts import Forecasts, Origin
from seqcut.load.opened import OpenedDataset, Servable
from seqcut.load.styles.columns import Column, Columns, categorical
from seqcut.load.torch.dataloader import Loader
from seqcut.load.torch.windows import EpochWindows
from seqcut.messages.errors import SeqcutError, UsageError
from seqcut.messages.wording import listing, quote
from seqcut.windows.array_specs import FORECAST, SINGLE

Levels = tuple[float, ...]
# A model has an input for each category of the dataset, or of any dataset of the mix, that it was made for.
FOR_OTHER_CATEGORIES = (
    "for rows with new words, predict with a dataset of ds.apply; "
    "if it was trained on a mix, predict with the loader of a mix too"
)
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class StyledWindows(EpochWindows):
    """An epoch whose batches are in a library's style."""

    def __init__(self, style: "Style", *arguments: Any) -> None:
        super().__init__(style.opened, *arguments)
        self.style = style
        self._is_fitted_on = self.split != "test"

    def finished(self, batch: Arrays) -> Any:
        if self._transform:
            self.style.check_transformed(batch)
            batch = {name: np.ascontiguousarray(batch[name]) for name in self.style.opened.arrays}
        return self.style.batch(batch, self._is_fitted_on)

    def for_prediction(self) -> Self:
        windows = copy.copy(self)
        windows._is_fitted_on = False
        if self._transform:
            windows._transform, windows._held = partial(_keeping_the_order, self._transform), {}
        return windows

    def window(self, epoch: int, position: int) -> Any:
        raise UsageError(f"the style {self.style.name} has whole batches, and no single windows", "iterate the loader")


def _keeping_the_order(transform: Transform, batch: Arrays, random: Any) -> Any:
    """Call a user's transform, and refuse one that moves windows, since forecasts are known only by their places."""
    before = {name: batch[name].copy() for name in ("start", "series", "dataset") if name in batch}
    result = transform(batch, random)
    for name, numbers in before.items():
        if isinstance(result, Mapping) and name in result:
            # A transform that shortens the inputs may move every start alike.
            is_in_order = np.shape(result[name]) == numbers.shape and np.ptp(result[name] - numbers) == 0
            if not is_in_order:
                message = "the transform changes the order or the number of the windows, so forecasts would be mixed up"
                raise UsageError(message, "predict with a loader that has no such transform")
    return result


class StyledLoader(Loader):
    """The loader of a style. It can also get a model's forecasts."""

    def predict(self, model: Any, quantiles: Sequence[float] | None = None) -> Forecasts:
        """Return the forecasts of a ``model`` for every window, to give to ``score``, ``report`` or ``to_frame``.

        A model that predicts a distribution gives the ``quantiles``, which default to 0.1, 0.2 and so on.
        """
        windows = self.dataset.for_prediction()
        asked = None if quantiles is None else tuple(map(float, quantiles))
        if asked is not None and not (asked and (np.diff([0, *asked, 1]) > 0).all()):
            raise UsageError(f"quantiles= cannot be {quote(quantiles)}", "give levels between 0 and 1 in rising order")
        levels, predict = windows.style.predictor(model, asked)
        was_training = model.training
        try:
            with torch.no_grad():
                model.eval()
                parts = [predict(windows.finished(batch)).float().cpu() for batch in windows.whole_epoch()]
        finally:
            model.train(was_training)
        values, origin = torch.cat(parts).numpy(), Origin.of(windows.style.opened, windows.split, windows.first_epoch)
        if not levels:
            return Forecasts(values, levels, origin)
        wanted = asked or levels
        return Forecasts(np.sort(values, axis=3)[..., list(map(levels.index, wanted))], wanted, origin)


class Style(ABC):
    """Turns batches into what the models of one library take."""

    name: str
    windows: type[StyledWindows] = StyledWindows
    takes_fewer_inputs = False  # whether its models take a window that has fewer rows of inputs than --steps

    def __init__(self, opened: Servable) -> None:
        self.opened, self.window = opened, opened.design.window
        for dataset in opened.datasets:
            self.check(dataset)
        if len({tuple(column.place for column in Columns.of(each).targets) for each in opened.datasets}) > 1:
            raise self.refusal(
                "datasets whose targets lie at different places", "give each the same order of --features"
            )
        self.columns = Columns.of(opened)

    def loader(
        self, split: str, epoch: int, batch_size: int | None, transform: Transform | None, keywords: dict[str, Any]
    ) -> StyledLoader:
        """Return the loader of a split. The ``keywords`` are torch's."""
        return StyledLoader(self.windows(self, split, None, epoch, batch_size, False, transform), **keywords)

    def refusal(self, what: str, hint: str) -> SeqcutError:
        """Return the error for something that the style cannot serve."""
        return SeqcutError(f"the style {self.name} cannot serve {what}", hint)

    def check(self, dataset: OpenedDataset) -> None:
        """Refuse a dataset that the style cannot serve."""
        design = dataset.design
        if design.task != FORECAST or not design.predict or design.mode == "rows":
            raise self.refusal("a dataset that forecasts nothing", "split with --steps and --predict")
        if design.layout != SINGLE:
            raise self.refusal(
                f"--{design.layout}, since its models read one series", f"split without --{design.layout}"
            )
        if unread := [name for name in design.targets if name not in design.roles.features]:
            raise self.refusal(f"targets that are no inputs: {listing(unread)}", "name them in --features too")

    def check_transformed(self, batch: Any) -> None:
        """Refuse the result of a user's transform unless it still has the dataset's arrays and columns."""
        for name, spec in self.opened.arrays.items():
            is_kept = isinstance(batch, Mapping) and isinstance(batch.get(name), np.ndarray)
            if not is_kept or (spec.shape and batch[name].shape[-1] != spec.shape[-1]):
                raise UsageError(
                    f"the style {self.name} needs {name} with all its columns, and the transform does not return that",
                    "change the arrays of the batch in place, and return the batch",
                )
        steps = batch["x"].shape[1] if self.takes_fewer_inputs else self.window.steps
        for name, spec in self.opened.arrays.items():
            if len(spec.shape) < 2:
                continue
            rows = steps if name.startswith("x") else spec.shape[0]
            if (returned := batch[name].shape[1]) != rows:
                raise UsageError(
                    f"the style {self.name} needs {rows} rows in {name}, and the transform returns {returned}",
                    "cut every array of the inputs alike"
                    if self.takes_fewer_inputs
                    else "keep the length of the windows",
                )
        self._check_codes(batch)

    def _check_codes(self, batch: Arrays) -> None:
        """Refuse the result of a user's transform if a categorical column holds a number that is no word's code."""
        known_ahead = [column._replace(array="y_mark") for column in self.columns.known]
        for column in categorical([*self.columns.past, *self.columns.known, *known_ahead, *self.columns.static]):
            codes = batch[column.array][..., column.place]
            if not np.array_equal(codes, codes.round().clip(0, len(column.words or ()))):
                raise UsageError(
                    f"the transform turns the codes of {quote(column.name)} into numbers that stand for no category",
                    f"leave {column.array}[..., {column.place}] as it is",
                )

    def check_embedding(self, column: Column, size: int) -> None:
        """Refuse a model whose embedding of a categorical column, which has ``size`` codes, lacks some of its words."""
        if unknown := (column.words or ())[size - 1 :]:
            raise self.refusal(
                f"a model that has no code for {listing(unknown)} in {quote(column.name)}",
                "for rows with new words, predict with a dataset of ds.apply, or else make the model from this one",
            )

    @property
    def has_unscaled_targets(self) -> bool:
        """Whether the targets are as the files had them."""
        return not any(
            dataset.manifest.options.scaler != "none"
            or set(dataset.scaler.log1p).intersection(dataset.design.targets)
            or dataset.design.anchor
            for dataset in self.opened.datasets
        )

    def check_targets_are_counts(self, distribution: object) -> None:
        """Refuse a model's ``distribution`` of counts, or its loss for counts, if the targets are scaled."""
        if not self.has_unscaled_targets:
            raise self.refusal(
                f"{type(distribution).__name__} on scaled targets, which are no counts",
                "split with --scaler none, and without --log1p or --anchor",
            )

    def blank_batch(self) -> Any:
        """Return a batch of one window of zeros, which shows a model the shapes."""
        arrays = {name: np.zeros((1, *spec.shape), spec.dtype) for name, spec in self.opened.arrays.items()}
        return self.batch(arrays, is_fitted_on=True)

    def forecast_rows(self, batch: Arrays) -> Arrays:
        """Return the arrays that cover the forecast rows, without the rows of ``--label-len``.

        The marks come under the name of those of the inputs, so that one list of columns serves for both.
        """
        names = {"y": "y", "y_mask": "y_mask", "x_mark": "y_mark"}
        return {name: batch[source][:, self.window.overlap :] for name, source in names.items() if source in batch}

    @abstractmethod
    def batch(self, batch: Arrays, is_fitted_on: bool) -> Any:
        """Return a batch in this style. Unless the model ``is_fitted_on`` it, no input holds a value of ``y``."""

    @abstractmethod
    def predictor(self, model: Any, asked: Levels | None) -> tuple[Levels, Callable[[Any], Any]]:
        """Return the quantile levels, and a function from a batch to a tensor like ``Forecasts.values``."""


def own_levels(own: Sequence[float], asked: Levels | None) -> Levels:
    """Return the levels that a model was trained for, which are none for a point forecast. Refuse to give others."""
    levels = tuple(sorted(map(float, own)))
    if not set(asked or ()) <= set(levels):
        predicts = f"the quantiles {listing(list(map(str, levels)), 12)}" if levels else "no quantiles"
        raise UsageError(f"the model predicts {predicts}", "drop quantiles=, or train it with a loss for those")
    return levels
