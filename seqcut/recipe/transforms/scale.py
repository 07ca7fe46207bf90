"""``--scaler``: fitting the center and scale of each kind on the training rows, and applying them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from seqcut.arrays import Array, Arrays, offsets
from seqcut.engine import passes
from seqcut.engine.sorting import sort
from seqcut.messages.errors import SeqcutError
from seqcut.messages.hints import Advice, use
from seqcut.messages.notices import notice
from seqcut.messages.wording import counted, listing, quote
from seqcut.options.table import Names, TableOptions
from seqcut.recipe.borders.split_borders import SplitBorders
from seqcut.recipe.earlier import Earlier
from seqcut.recipe.scaler import Scaler
from seqcut.recipe.transforms.base import Staged, Transform
from seqcut.recipe.transforms.training import Training
from seqcut.table.table import Table

_EPSILON = np.finfo(np.float64).eps

# Under --scale-by window, the scale of a window is at least this share of the training scale of its series.
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Scale(Transform):
    """Scales the columns by statistics of the training rows.

    Under ``--scale-by window`` the features are scaled later, within each window. For them, this transform only gives a
    lower bound on the scale of a window.
    """

    kind = "scale"
    scaler: Scaler
    of_series: Scaler | None = None  # under --scale-by window: each series' training scales of the features

    @classmethod
    def fit(cls, staged: Staged, options: TableOptions, earlier: Earlier) -> Self:
        roles = staged.table.roles
        old = earlier.fitted(cls)
        kept_series = earlier.series_fitted_on(options.window_rows)
        fit = partial(fitted_scaler, staged, kind=options.scaler, kept_series=kept_series)
        scaler = fit(roles.scaled, by_series=options.scale_by == "series", old=old.scaler if old else None)
        scaler = replace(scaler, log1p=roles.logged)
        if not roles.by_window or options.scaler == "none":
            return cls(scaler)
        old_of_series = old.of_series if old else None
        if "train" not in staged.borders.splits and not old_of_series:
            return cls(scaler)
        numeric_features = tuple(name for name in roles.features if name not in roles.coded)
        return cls(scaler, fit(numeric_features, by_series=True, old=old_of_series))

    def apply(self, staged: Staged, options: TableOptions) -> Staged:
        table = staged.table
        _check_scaler(self.scaler, table)
        centers, scales = self.scaler.table(table.roles.values, table.series.ids)
        # A kept scaler may know a column that is a code or a label here.
        unscaled = ~np.isin(table.roles.values, table.roles.scaled)
        centers[:, unscaled], scales[:, unscaled] = 0, 1
        staged = replace(staged, steps=(*staged.steps, partial(_scale, centers.T, scales.T)))
        if not self.of_series:
            return staged
        least = _LEAST_SHARE * self.of_series.table(table.roles.features, table.series.ids)[1]
        return replace(staged, by_series={"least_scales": np.broadcast_to(least, (len(table.series), least.shape[1]))})

    def invert(self, values: Array, columns: Sequence[str], ids: Sequence[str]) -> Array:
        center, scale = self.scaler.table(columns, ids)
        return values * scale + center

    def to_json(self) -> dict[str, Any]:
        return {"of_series": self.of_series and self.of_series.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any], scaler: Scaler) -> Self:
        return cls(scaler, saved["of_series"] and Scaler.from_json(saved["of_series"], "the scales of the recipe"))


def _scale(centers: Array, scales: Array, cells: Array, places: list[int], series: Array) -> None:
    """Scale ``cells`` in place, as a ``CellStep``. ``centers`` and ``scales`` are (columns, series) or (columns, 1)."""
    entries = series if centers.shape[1] > 1 else [0]
    with np.errstate(over="ignore"):
        cells -= centers[places].take(entries, axis=1)
        cells /= scales[places].take(entries, axis=1)


def _extremes(training: Training) -> list[Array]:
    """Return the minimum and the maximum of the observed cells, each as (groups, columns)."""
    return training.reduce((np.fmin, lambda _, cells: cells), (np.fmax, lambda _, cells: cells))


def _minmax(training: Training) -> tuple[Array, Array]:
    """Return the minimum as the center, and the range as the scale."""
    low, high = _extremes(training)
    return low, high - low


def _maxabs(training: Training) -> tuple[Array, Array]:
    """Return 0 as the center, and the largest absolute value as the scale."""
    largest = np.abs(_extremes(training)).max(axis=0)
    return largest * 0, largest


def _standard(training: Training) -> tuple[Array, Array]:
    """Return the mean as the center, and the standard deviation as the scale. A constant column gets the scale 1."""

    def observed(cells: Array) -> Array:
        return np.where(np.isnan(cells), 0, cells)

    count, total = training.reduce((np.add, lambda _, c: ~np.isnan(c)), (np.add, lambda _, c: observed(c)))
    mean = total / count

    def squares(group: Array, cells: Array) -> Array:
        return observed(cells - (mean[group] if training.by_series else mean).T) ** 2

    variance = training.reduce((np.add, squares))[0] / count
    # scikit-learn's bound on the variance that rounding alone gives a constant column.
    constant = variance <= count * _EPSILON * variance + (count * mean * _EPSILON) ** 2
    return mean, np.where(constant & np.isfinite(variance), 1, np.sqrt(variance))


def _ranked(training: Training, ranks: Array) -> Array:
    """Return the observed cells of one column that have the given ``ranks`` when sorted by group and then by value."""

    def observed(block: slice) -> Arrays:
        group, (cells,) = training.block(block)
        given = ~np.isnan(cells)
        # Adding 0 leaves no -0.0, whose place among the zeros would depend on the way of sorting.
        cells = cells[given] + 0
        if training.groups > 1:
            return {"group": group[given], "cell": cells}
        return {"cell": cells}

    columns = passes.gathered(observed, training.rows.blocks())
    if training.groups == 1 and isinstance(columns["cell"], np.ndarray):
        columns["cell"].partition(ranks.reshape(-1))
        return columns["cell"][ranks]
    return sort(columns, list(columns))["cell"].take(ranks, mode="clip")


def _quartiles(training: Training, sizes: Array) -> Array:
    """Return the quartiles of one column as (3, groups), given how many cells each group has."""
    if not sizes.any():
        return np.full((3, training.groups), np.nan)
    below, weight = np.divmod(np.array([[0.25], [0.5], [0.75]]) * (sizes - 1), 1)
    rank = offsets(sizes)[:-1] + below.astype(int)
    low, high = _ranked(training, np.stack([rank, rank + (weight > 0)]))
    between = low + (high - low) * weight
    if training.groups == 1:  # This rounds as np.percentile does, which scikit-learn calls.
        between = np.where(weight < 0.5, between, high - (high - low) * (1 - weight))
    return np.where(sizes > 0, between, np.nan)


def _robust(training: Training) -> tuple[Array, Array]:
    """Return the median as the center, and the interquartile range as the scale."""
    sizes = training.reduce((np.add, lambda _, cells: ~np.isnan(cells)))[0].astype(np.int64)
    columns = (replace(training, places=[p]) for p in training.places)
    low, median, high = np.stack(list(map(_quartiles, columns, sizes.T)), axis=2)
    return median, high - low


def _none(training: Training) -> tuple[Array, Array]:
    """Return centers of 0 and scales of 1, which change nothing."""
    shape = training.groups, len(training.places)
    return np.zeros(shape), np.ones(shape)


_SCALERS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs, "none": _none}


def statistics(training: Training, kind: str) -> tuple[Array, Array]:
    """Return centers and scales, each (groups, columns). They are NaN where there is no value to fit on."""
    fit = _SCALERS[kind] if training.places else _none
    with np.errstate(all="ignore"):
        center, scale = fit(training)
    if kind == "standard":  # ``_standard`` has already given constant columns the scale 1.
        return center, scale
    return center, np.where(scale < 10 * _EPSILON, 1, scale)


def fitted_scaler(
    staged: Staged, columns: Names, kind: str, by_series: bool, old: Scaler | None, kept_series: Collection[str]
) -> Scaler:
    """Fit a scaler of one ``kind`` on the training rows. Columns that an ``old`` scaler has keep their statistics.

    With ``by_series``, each series that has training rows also gets separate statistics. Such a series keeps its
    ``old`` ones instead only if it is among the ``kept_series``.
    """
    roles = staged.table.roles
    ids = staged.table.series.ids if by_series else []
    if kind != "none" and not old and np.array_equal(*staged.borders.rows("train")):
        raise _nothing_to_fit_on(len(staged.table.rows), staged.borders)
    training = replace(staged.training, places=roles.places(columns))
    center, scale = statistics(training, kind)
    if old:
        center, scale = np.where(np.isin(columns, old.columns), old.table(columns), (center, scale))
    if unseen := [name for name, value in zip(columns, center[0], strict=True) if np.isnan(value)]:
        raise SeqcutError(
            f"no training row has a value in {listing(unseen)}, so there is nothing to fit",
            use("leave the column out with", "exclude"),
            use("give train more rows with", "split"),
        )
    names: tuple[str, ...] = ()
    if ids and kind != "none":
        series_center, series_scale = statistics(replace(training, by_series=True), kind)
        # Scaled by its own series, a static column would be 0 everywhere.
        shared = np.isnan(series_center) | np.isin(columns, roles.static)
        seen = ~shared.all(axis=1)
        names = tuple(np.array(ids, object)[seen])
        center = np.vstack([center, np.where(shared, center, series_center)[seen]])
        scale = np.vstack([scale, np.where(shared, scale, series_scale)[seen]])
    finite = np.isfinite([center, scale]).all(axis=(0, 1))
    if not finite.all():
        raise SeqcutError(
            f"the values in column {quote(columns[finite.argmin()])} are too large to scale",
            use("declare them with", "na").when("they stand for missing readings"),
        )
    fitted = Scaler(kind, columns, names, center, scale)
    if old and ids:
        return _with_series_kept(fitted, old, kept_series)
    return fitted


def _nothing_to_fit_on(rows: int, borders: SplitBorders) -> SeqcutError:
    """Return the error for a table of ``rows`` rows of which none is in train."""
    reuse: Advice = "" if "train" in borders.splits else use("keep the scaler of another dataset with", "like")
    return SeqcutError(
        f"train has no window and no row to fit on: there {'is' if rows == 1 else 'are'} "
        f"{counted(rows, 'row')}, and --split gives it none",
        use("give train rows with", "split"),
        reuse,
    )


def _with_series_kept(fitted: Scaler, old: Scaler, kept_series: Collection[str]) -> Scaler:
    """Return ``fitted`` with the ``old`` statistics of the ``kept_series``, and of the series that ``fitted`` lacks."""
    ids = (*old.ids, *(name for name in fitted.ids if name not in old.rows))
    every = ["", *ids]  # No series has a blank id, so a blank stands for the shared row.
    keeps = [name not in fitted.rows or (name in old.rows and name in kept_series) for name in every]
    stays = np.isin(fitted.columns, old.columns) & np.array(keeps)[:, None]
    center, scale = np.where(stays, old.table(fitted.columns, every), fitted.table(fitted.columns, every))
    return replace(fitted, ids=ids, center=center, scale=scale)


def _check_scaler(scaler: Scaler, table: Table) -> None:
    """Refuse a table with a column that the scaler lacks, and report the series that have no separate statistics."""
    fitted = set(scaler.columns)
    if lacking := [name for name in table.roles.scaled if name not in fitted]:
        raise SeqcutError(
            f"the saved scaler has no column {quote(lacking[0])}",
            use(f"choose among {listing(scaler.columns, len(scaler.columns))} with", "features"),
        )
    if scaler.ids and (unseen := sorted(name for name in table.series.ids if name not in scaler.rows)):
        notice(f"{counted(len(unseen), 'series')} not seen in training, and scaled like all: {listing(unseen)}")
