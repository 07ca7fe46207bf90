"""From scaled values back to original units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seqcut.core.arrays import Array
from seqcut.core.errors import SeqcutError, listing, quote
from seqcut.load.opened import Opened


def _columns(opened: Opened, columns: Sequence[str] | str | None, default: list[str]) -> list[str]:
    roles = opened.manifest.columns
    known = list(dict.fromkeys(roles.features + roles.targets + roles.marks + roles.static))
    loose = {name.casefold(): name for name in known} | {name: name for name in known}
    found = []
    for name in default if columns is None else [columns] if isinstance(columns, str) else columns:
        if name not in loose and name.strip().casefold() not in loose:
            raise SeqcutError(f"the dataset has no column {quote(name)}", f"its columns are {listing(known)}")
        found.append(loose.get(name) or loose[name.strip().casefold()])
    return found


def _series_numbers(opened: Opened, series: Any) -> Array:
    ids, series = opened.manifest.ids, _as_array(series)
    if series.dtype.kind in "OUT":
        numbers = dict(zip(ids, range(len(ids)), strict=True))
        distinct, which = np.unique(series, return_inverse=True)
        if unknown := [name for name in distinct if name not in numbers]:
            raise SeqcutError(f"the dataset has no series {quote(unknown[0])}", f"its ids are {listing(ids)}")
        return np.array([numbers[name] for name in distinct])[which]
    if series.dtype.kind not in "iu" or ((series < 0) | (series >= len(ids))).any():
        raise SeqcutError(f"series must be ids, or numbers below {len(ids):,}", 'pass batch["series"]')
    return series


def _as_array(values: Any) -> Array:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def inverse(opened: Opened, y: Any, series: Any, columns: Sequence[str] | str | None) -> Array:
    """``y`` (..., columns) in original units, as float64."""
    roles, y = opened.manifest.columns, _as_array(y)
    if columns is None and not roles.targets and roles.labels:
        raise SeqcutError("y holds labels, which are not scaled", "use it as it is; for x, pass its columns")
    names = _columns(opened, columns, roles.targets or roles.features)
    if y.shape[-1:] != (len(names),):
        raise SeqcutError(
            f"the last axis of shape {y.shape} is not the {len(names)} columns {listing(names)}",
            "add that axis, or say which columns it holds with columns=",
        )
    center, scale = opened.scaler.table(names, opened.manifest.ids)
    if len(center) == 1:
        return y * scale[0] + center[0]
    if series is None:
        raise SeqcutError("this dataset is scaled by series, and none is given", 'pass series=batch["series"]')
    numbers = _series_numbers(opened, series)
    if numbers.ndim:
        # Batches of groups are time-major; any other batch may be.
        axes = [axis for axis in range(y.ndim - 1) if y.shape[axis : axis + 1] == numbers.shape]
        if not axes:
            message = f"series of shape {numbers.shape} matches no axis of shape {y.shape}"
            raise SeqcutError(message, "pass the series array of the same batch")
        axis = axes[-1] if opened.options.group else axes[0]
        numbers = numbers.reshape([-1 if other == axis else 1 for other in range(y.ndim - 1)])
    return y * scale[numbers] + center[numbers]


def shortest_inverse(scaled: Array, center: Array, scale: Array) -> Array:
    """Original units with the fewest decimals that scale back to the same bits: 12.3, not 12.2999997."""
    exact = scaled.astype(np.float64) * scale + center
    result, unsettled = exact.copy(), np.isfinite(exact)
    with np.errstate(over="ignore", invalid="ignore"):
        for decimals in range(16):
            rounded = exact.round(decimals)
            fits = unsettled & (((rounded - center) / scale).astype(scaled.dtype) == scaled)
            np.copyto(result, rounded + 0.0, where=fits)
            if not (unsettled := unsettled & ~fits).any():
                break
    return result


class FittedScaler:
    """``ds.scaler``. The numbers themselves are in ``scaler.json``."""

    def __init__(self, opened: Opened) -> None:
        self._opened = opened

    @property
    def kind(self) -> str:
        return self._opened.scaler.kind

    def to_sklearn(self, columns: Sequence[str] | None = None, series: str | None = None) -> Any:
        """The fitted scikit-learn scaler of ``columns`` (default: the features), for all series or for one id."""
        from sklearn import preprocessing

        opened = self._opened
        names = _columns(opened, columns, opened.manifest.columns.features)
        ids = [] if series is None else [opened.manifest.ids[_series_numbers(opened, series)]]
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
        return scaler
