"""What is added up of a model's forecasts. The median of a sum is not the sum of medians, so paths are added first."""

import numpy as np

from seqcut.arrays import Array
from seqcut.scoring.table import Actuals, Model, Predict, converted, in_original_units


def summands(model: Model, actuals: Actuals) -> Array:
    """Return a model's paths in original units, as (windows, rows, columns, paths). A point forecast is one path."""
    if model.paths:
        return converted(model.paths(actuals), model.real, actuals).astype(np.float64, copy=False)
    return in_original_units(model, actuals)[..., None]


def model_of_sums(model: Model, sums: Predict) -> Model:
    """Return the model whose paths are the ``sums`` of what ``summands`` gave for another."""
    if not model.paths:
        return model._replace(point=lambda actuals: sums(actuals)[..., 0], real=True)

    def quantiles(actuals: Actuals) -> Array:
        return np.moveaxis(np.quantile(sums(actuals), model.levels, axis=3), 0, 3)

    return model._replace(
        point=lambda actuals: np.median(sums(actuals), axis=3),
        quantiles=quantiles if model.levels else None,
        paths=sums,
        real=True,
    )


def add_at(sums: Array, places: Array, terms: Array) -> None:
    """Add each of the ``terms`` to its place along the first axis of ``sums``, as ``np.add.at`` does but faster."""
    width = sums[0].size
    np.add.at(sums.reshape(-1), (places[:, None] * width + np.arange(width)).ravel(), terms.ravel())
