"""From scaled values back to original units."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from seqcut.arrays import Array
from seqcut.load.batches import TimeMajor
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import SeqcutError
from seqcut.messages.wording import listing, quote
from seqcut.recipe.scaler import Units


def _column_names(opened: OpenedDataset, columns: Sequence[str] | str | None, default: list[str]) -> list[str]:
    """Return the dataset's names for the requested ``columns``, or for ``default`` if none are requested.

    A name that has no exact match may differ in letter case and in surrounding spaces.
    """
    roles = opened.manifest.columns
    known = list(dict.fromkeys(roles.features + roles.targets + roles.marks + roles.static))
    spellings = {name.casefold(): name for name in known} | {name: name for name in known}
    names = []
    if isinstance(columns, str):
        columns = [columns]
    for name in default if columns is None else columns:
        if name not in spellings and name.strip().casefold() not in spellings:
            raise SeqcutError(f"the dataset has no column {quote(name)}", f"its columns are {listing(known)}")
        names.append(spellings.get(name) or spellings[name.strip().casefold()])
    return names


def _series_numbers(opened: OpenedDataset, series: Any) -> Array:
    """Return the numbers of series that are given by id or by number, and refuse any that the dataset lacks."""
    ids = opened.manifest.ids
    series = as_array(series)
    if series.dtype.kind in "OUT":
        numbers = dict(zip(ids, range(len(ids)), strict=True))
        distinct, which = np.unique(series, return_inverse=True)
        if unknown := [name for name in distinct if name not in numbers]:
            raise SeqcutError(f"the dataset has no series {quote(unknown[0])}", f"its ids are {listing(ids)}")
        return np.array([numbers[name] for name in distinct])[which]
    if series.dtype.kind not in "iu" or ((series < 0) | (series >= len(ids))).any():
        raise SeqcutError(f"series must be ids, or numbers below {len(ids):,}", 'pass batch["series"]')
    return series


def as_array(values: Any) -> Array:
    """Return the values as a NumPy array. They may be a tensor, also of bfloat16, which NumPy itself lacks."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
    array = np.asarray(values)
    if array.dtype.name == "bfloat16":  # TensorFlow and JAX add this type to NumPy, but not as a kind of float.
        return array.astype(np.float32)
    return array


def inverse(
    opened: OpenedDataset, y: Any, series: Any, columns: Sequence[str] | str | None, batch: Any, time_major: bool | None
) -> Array:
    """Return ``y`` (..., columns) in original units, as float64. The arguments are those of ``ds.inverse``."""
    roles = opened.manifest.columns
    y = as_array(y)
    if columns is None and _is_flat(opened, y, batch):
        by_window = y.reshape(-1, opened.design.predict, len(roles.targets))
        return inverse(opened, by_window, series, None, batch, False).reshape(y.shape)
    if columns is None and not roles.targets and roles.labels:
        raise SeqcutError("y holds labels, which are not scaled", "use it as it is; for x, pass its columns")
    names = _column_names(opened, columns, roles.targets or roles.features)
    axis = int(_is_time_major(opened, batch) if time_major is None else time_major)
    if len(names) == 1 and _lacks_the_last_axis(opened, y, axis):
        return inverse(opened, y[..., None], series, names, batch, bool(axis))[..., 0]
    if y.shape[-1:] != (len(names),):
        raise SeqcutError(
            f"the last axis of shape {y.shape} is not the {len(names)} columns {listing(names)}",
            "add that axis, or say which columns it holds with columns=",
        )
    units = opened.scaler.units(names, opened.manifest.ids)
    if opened.design.anchor and set(names) & set(roles.targets):
        y = y + _anchors(opened, y, names, batch, axis)
    if opened.design.window_scaler is not None and set(names) & set(roles.features):
        return _inverse_by_window(opened, y, names, batch, units, axis)
    return _inverse_by_series(opened, y, names, series, batch, units, axis)


def _inverse_by_series(
    opened: OpenedDataset, y: Array, names: list[str], series: Any, batch: Any, units: Units, axis: int
) -> Array:
    """Undo the dataset's scaler, which may differ from series to series. The windows of ``y`` lie along ``axis``."""
    may_be_new_series = isinstance(batch, Mapping) and not opened.design.has_series_axis
    if not opened.scaler.ids or (len(opened.manifest.ids) <= 1 and not may_be_new_series):
        return units.of(0).to_original(y)
    if opened.design.has_series_axis and series is None:
        if y.shape[-2:-1] != (len(opened.manifest.ids),):
            message = f"shape {y.shape} lacks the panel's {len(opened.manifest.ids):,} series before its last axis"
            raise SeqcutError(message, "give (..., series, columns), or name one series with series=")
        return units.to_original(y)
    from_batch = series is None and isinstance(batch, Mapping)
    if from_batch:
        series = batch.get("series")
    if series is None:
        raise SeqcutError("this dataset is scaled by series, and none is given", 'pass series=batch["series"]')
    if from_batch:
        # In new data, unknown series are numbered after the dataset's series, and use the scaler of all series.
        units = opened.scaler.units(names, [*opened.manifest.ids, ""])
        numbers = np.minimum(as_array(series), len(opened.manifest.ids))
    else:
        numbers = _series_numbers(opened, series)
    return units.of(_along_window_axis(numbers, y, axis) if numbers.ndim else numbers).to_original(y)


def _is_flat(opened: OpenedDataset, y: Array, batch: Any) -> bool:
    """Return whether ``y`` has a row for each window and step, as ``ds.table`` has."""
    horizon = opened.design.predict
    targets = len(opened.manifest.columns.targets)
    row_shape = (targets,) if y.ndim > 1 or targets > 1 else ()
    if not horizon or opened.design.why_no_table or y.shape[1:] != row_shape:
        return False
    if isinstance(batch, Mapping) and np.ndim(batch.get("start", 0)) == 1:
        return y.shape[:1] == (len(batch["start"]) * horizon,)
    return y.ndim == 1 and len(y) % horizon == 0


def _lacks_the_last_axis(opened: OpenedDataset, y: Array, axis: int) -> bool:
    """Return whether ``y`` holds several windows of one column without a column axis. Windows lie along ``axis``."""
    if "y" not in opened.arrays or not opened.design.arrays["y"].has_steps:
        return False
    if y.ndim < 2 or y.shape[-1] == 1:
        return False
    rows, *row_shape = opened.arrays["y"].shape
    return y.shape[1 - axis] in (rows, opened.design.predict) and list(y.shape[2:]) == row_shape[:-1]


def _anchors(opened: OpenedDataset, y: Array, names: list[str], batch: Any, axis: int) -> Array:
    """Return the values that ``--anchor`` subtracted from ``y``, in the shape of ``y``.

    ``y`` may lack the rows of ``--label-len``. Its windows lie along ``axis``.
    """
    targets = opened.manifest.columns.targets
    if not (isinstance(batch, Mapping) and "y_anchor" in batch and set(names) <= set(targets)):
        raise SeqcutError("this dataset's targets are anchored", "pass the targets alone, and batch= with y_anchor")
    anchors = as_array(batch["y_anchor"])[..., list(map(targets.index, names))].astype(np.float64)
    is_one_window = anchors.ndim == len(opened.arrays["y_anchor"].shape)
    step_axis = 0 if is_one_window else 1 - axis
    if anchors.size != y.size:
        anchors = anchors.take(range(-opened.design.predict, 0), axis=step_axis)
    if anchors.squeeze().shape != y.squeeze().shape:  # An axis of length 1 may be left out.
        message = f"shape {y.shape} is not that of the batch's forecast rows, {anchors.shape}"
        raise SeqcutError(message, "pass the batch that y is from; for x, use seqcut cat --unscaled")
    return anchors.reshape(y.shape)


def _is_time_major(opened: OpenedDataset, batch: Any) -> bool:
    """Return whether the arrays of a batch have their time axis first. With groups, they always do."""
    if isinstance(batch, TimeMajor) or opened.design.has_members:
        return True
    # A copy of a batch is a plain dict. The shape of x then shows the order, unless it has as many windows as steps.
    shape = tuple(batch["x"].shape) if isinstance(batch, Mapping) and "x" in batch else ()
    return len(shape) > 2 and shape[0] == opened.design.steps != shape[1]


def _along_window_axis(numbers: Array, y: Array, axis: int) -> Array:
    """Return ``numbers`` (windows,), reshaped to broadcast against all but the last axis of ``y``.

    The windows lie along ``axis``, unless ``y`` has no time axis.
    """
    axis = min(axis, y.ndim - 2)
    if y.shape[axis : axis + 1] != numbers.shape or axis < 0:
        message = f"there are {len(numbers):,} windows, and axis {max(axis, 0)} of shape {y.shape} should count them"
        raise SeqcutError(message, "pass the batch that y is from; if its time axis comes first, pass time_major=True")
    return numbers.reshape([-1 if other == axis else 1 for other in range(y.ndim - 1)])


def _inverse_by_window(opened: OpenedDataset, y: Array, names: list[str], batch: Any, units: Units, axis: int) -> Array:
    """Undo ``--scale-by window`` with the batch's ``y_center`` and ``y_scale``. The windows lie along ``axis``."""
    targets = opened.manifest.columns.targets
    if lacking := [name for name in names if name not in targets]:
        message = f"{quote(lacking[0])} is scaled by each window, and batches tell how only for targets"
        raise SeqcutError(message, "make it a --target, or use seqcut cat --unscaled")
    if not (isinstance(batch, Mapping) and "y_center" in batch and "y_scale" in batch):
        raise SeqcutError(
            "this dataset is scaled by window", "pass batch=, a dict with that batch's y_center and y_scale"
        )
    center, scale = (as_array(batch[key])[..., list(map(targets.index, names))] for key in ("y_center", "y_scale"))
    axes_of_one_window = len(opened.arrays["y_center"].shape)
    if center.ndim > axes_of_one_window:
        windows = _along_window_axis(np.arange(len(center)), y[..., 0] if axes_of_one_window > 1 else y, axis)
        center, scale = center[windows], scale[windows]
    return Units(center.astype(np.float64), scale.astype(np.float64), units.logged).to_original(y)


class FittedScaler:
    """What ``ds.scaler`` is: the scaler that ``scaler.json`` holds."""

    def __init__(self, opened: OpenedDataset) -> None:
        self._opened = opened

    @property
    def kind(self) -> str:
        """The name that was given to ``--scaler``, such as "minmax"."""
        return self._opened.scaler.kind

    def to_sklearn(self, columns: Sequence[str] | None = None, series: str | None = None) -> Any:
        """Return the same scaler as a fitted object of scikit-learn.

        ``columns`` are the features by default. ``series`` chooses the scaler of one id. Under ``--log1p``, the result
        is a pipeline of the logarithm and the scaler.
        """
        from sklearn import preprocessing

        opened = self._opened
        names = _column_names(opened, columns, opened.manifest.columns.features)
        if series is None:
            ids = []
        else:
            ids = [opened.manifest.ids[_series_numbers(opened, series)]]
        if opened.design.window_scaler is not None and set(names) & set(opened.manifest.columns.features):
            raise SeqcutError(
                "the features are scaled by each window, so no one scaler serves", "use ds.inverse(y, batch=batch)"
            )
        center, scale = (row[0] for row in opened.scaler.table(names, ids))
        # Fitting on two rows that have this center and scale sets every attribute, as a real fit would.
        around = [center - scale, center + scale]
        scaler, rows, exact = {
            "minmax": (
                preprocessing.MinMaxScaler(),
                [center, center + scale],
                {"scale_": 1 / scale, "min_": -center / scale},
            ),
            "standard": (preprocessing.StandardScaler(), around, {"mean_": center, "scale_": scale}),
            "robust": (preprocessing.RobustScaler(), around, {"center_": center, "scale_": scale}),
            "maxabs": (preprocessing.MaxAbsScaler(), around, {"scale_": scale}),
            "none": (preprocessing.StandardScaler(), around, {"mean_": center, "scale_": scale}),
        }[self.kind]
        vars(scaler.fit(np.array(rows))).update(exact)
        logged = opened.scaler.units(names).logged
        if not logged.any():
            return scaler
        from sklearn.pipeline import make_pipeline

        logs = Units(np.zeros(len(names)), np.ones(len(names)), logged)
        forth, back = (partial(_on_array, way) for way in (logs.to_scaled, logs.to_original))
        return make_pipeline(
            preprocessing.FunctionTransformer(forth, back, check_inverse=False).fit(np.array(rows)), scaler
        )


def _on_array(function: Callable[[Array], Array], values: Any) -> Array:
    """Call ``function`` on the values as a float64 array. scikit-learn may pass a data frame or a list."""
    return function(np.asarray(values, np.float64))
