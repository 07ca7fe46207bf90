"""Fitting on the observed cells of training rows: scalers and vocabularies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqcut.core.arrays import Array, changes
from seqcut.core.errors import SeqcutError, listing, quote
from seqcut.core.scaler import Scaler
from seqcut.prepare.read import Reading, recoded
from seqcut.prepare.table import Table, collect, row_blocks, rows_of, sort

_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Training:
    """The training rows of some columns, as one group or as a group per series."""

    table: Table
    stops: Array  # the row at which each series' training rows stop
    places: Sequence[int]
    by_series: bool = False

    @property
    def groups(self) -> int:
        return len(self.stops) if self.by_series else 1

    def blocks(self) -> Iterator[tuple[Array, Array]]:
        """Each row's group, and the cells as ``(columns, rows)``, the layout in which NumPy reduces quickly."""
        for part in row_blocks(self.table):
            series, values = self.table["series"][part], self.table["values"][part]
            if series[0] == series[-1]:
                rows: slice | Array = slice(max(0, self.stops[series[0]] - part.start))
            else:
                rows = np.flatnonzero(np.arange(part.start, part.stop) < self.stops[series])
            block = rows_of({"series": series, "values": values}, rows)
            if count := len(block["series"]):
                group = block["series"] if self.by_series else np.broadcast_to(0, count)
                yield group, np.ascontiguousarray(block["values"].T[self.places])

    def reduce(self, *reductions: tuple[np.ufunc, Callable[[Array, Array], Array]]) -> list[Array]:
        """Each ufunc over its function of (groups, cells), as ``(groups, columns)``."""
        totals = [np.full((self.groups, len(self.places)), 0.0 if f is np.add else np.nan) for f, _ in reductions]
        for group, cells in self.blocks():
            firsts = np.flatnonzero(changes(group)) if self.by_series else np.zeros(1, int)
            for total, (ufunc, terms) in zip(totals, reductions, strict=True):
                partial = ufunc.reduceat(terms(group, cells), firsts, axis=1, dtype=np.float64).T
                total[group[firsts]] = ufunc(total[group[firsts]], partial)
        return totals


def _extremes(training: Training) -> list[Array]:
    return training.reduce((np.fmin, lambda _, cells: cells), (np.fmax, lambda _, cells: cells))


def _minmax(training: Training) -> tuple[Array, Array]:
    low, high = _extremes(training)
    return low, high - low


def _maxabs(training: Training) -> tuple[Array, Array]:
    largest = np.abs(_extremes(training)).max(axis=0)
    return largest * 0, largest


def _standard(training: Training) -> tuple[Array, Array]:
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


def _quartiles(training: Training) -> Array:
    """Of one column, as ``(3, groups)``."""
    parts = ({"group": g[ok], "cell": c[0, ok]} for g, c in training.blocks() if (ok := ~np.isnan(c[0])).any())
    table = collect(parts if training.groups > 1 else ({"cell": part["cell"]} for part in parts))
    if not table:
        return np.full((3, training.groups), np.nan)
    if training.groups == 1:
        return np.percentile(table["cell"], [25, 50, 75], overwrite_input=True)[:, None]
    table = sort(table, ["group", "cell"])
    edges = np.searchsorted(table["group"], np.arange(training.groups + 1, dtype=table["group"].dtype))
    sizes = np.diff(edges)
    below, weight = np.divmod(np.array([[0.25], [0.5], [0.75]]) * (sizes - 1), 1)
    low, high = (table["cell"].take(edges[:-1] + below.astype(int) + up, mode="clip") for up in (0, weight > 0))
    return np.where(sizes > 0, low + (high - low) * weight, np.nan)


def _robust(training: Training) -> tuple[Array, Array]:
    columns = (Training(training.table, training.stops, [p], training.by_series) for p in training.places)
    low, median, high = np.stack(list(map(_quartiles, columns)), axis=2)
    return median, high - low


def _none(training: Training) -> tuple[Array, Array]:
    shape = training.groups, len(training.places)
    return np.zeros(shape), np.ones(shape)


_SCALERS = {"minmax": _minmax, "standard": _standard, "robust": _robust, "maxabs": _maxabs, "none": _none}


def fit_scaler(reading: Reading, stops: Array, kind: str, ids: Sequence[str]) -> Scaler:
    """``ids`` asks for a scaler per series too. Series with no training row get no entry."""
    roles = reading.roles
    columns = roles.scaled

    def fitted(by_series: bool) -> tuple[Array, Array]:
        training = Training(reading.table, stops, roles.places(columns), by_series)
        with np.errstate(all="ignore"):
            center, scale = (_SCALERS[kind] if columns else _none)(training)
        return center, scale if kind == "standard" else np.where(scale < 10 * _EPSILON, 1, scale)

    center, scale = fitted(False)
    if unseen := [name for name, value in zip(columns, center[0], strict=True) if np.isnan(value)]:
        raise SeqcutError(
            f"no training row has a value in {listing(unseen)}, so there is nothing to fit",
            "leave the column out with --exclude, or give train more rows with --split",
        )
    names: tuple[str, ...] = ()
    if ids and kind != "none":
        own_center, own_scale = fitted(True)
        # Scaled by its own series, a static column would be 0 everywhere.
        shared = np.isnan(own_center) | np.isin(columns, roles.static)
        seen = ~shared.all(axis=1)
        names = tuple(np.array(ids, object)[seen])
        center = np.vstack([center, np.where(shared, center, own_center)[seen]])
        scale = np.vstack([scale, np.where(shared, scale, own_scale)[seen]])
    if not (finite := np.isfinite([center, scale]).all(axis=(0, 1))).all():
        raise SeqcutError(
            f"the values in column {quote(columns[finite.argmin()])} are too large to scale",
            "if they stand for missing readings, declare them with --na",
        )
    return Scaler(kind, columns, names, center, scale)


def code_words(reading: Reading, stops: Array, saved: dict[str, list[str]] | None) -> dict[str, list[str]]:
    """Replace the codes given while reading by those of each column's vocabulary, and return the vocabularies.

    Categories count from 1, in the order of those seen in training. Classes count from 0, over all rows.
    """
    table, roles, vocabularies = reading.table, reading.roles, {}
    for place, name in enumerate(roles.values):
        if name not in roles.coded:
            continue
        words, is_label = reading.words[place], name in roles.labels
        if saved is None:
            used = np.zeros(len(words.seen), bool)
            for _, cells in Training(table, stops + is_label * len(table["time"]), [place]).blocks():
                used[cells[~np.isnan(cells)].astype(int)] = True
            vocabularies[name], ranks = words.ranked(used)
        else:
            vocabularies[name] = saved[name]
            known, seen = {word: rank for rank, word in enumerate(saved[name])}, words.seen.to_pylist()
            ranks = np.array([known.get(word, -1) for word in seen], int)
            if is_label and (ranks < 0).any():
                raise SeqcutError(
                    f"the label {quote(seen[ranks.argmin()])} is not one of the classes {listing(saved[name])}",
                    "correct it, or leave the labels out of the new data",
                )
        for part in row_blocks(table):
            table["values"][part, place] = recoded(table["values"][part, place], ranks + (not is_label))
    return vocabularies
