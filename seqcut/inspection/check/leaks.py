"""Columns that give away what is to be predicted. A stretch of the rows is enough to show it."""

import itertools
from collections.abc import Iterator

import numpy as np

from seqcut.arrays import Array, changes, owner
from seqcut.inspection.check.faults import Finding
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.messages.notices import notice
from seqcut.messages.wording import argument, counted, quote

_MOST_ROWS, _FEWEST_ROWS, _MOST_WORK = 20_000, 200, 3e9
_FEWEST_PAIRS = 30

_NEIGHBOURS, _MOST_REACH, _MOST_TARGETS = 32, 200, 20
# The share of a target's variance that a column may leave unexplained, and still be all but equal to it.
_ALL_BUT_EQUAL = 0.01


def _centred(columns: list[StoredColumn], rows: slice, series: Array) -> Array:
    """Return (rows, 3 * columns): the original values less each series' mean, their squares, and 1 where observed."""
    values = np.stack([c.cells(rows) for c in columns], axis=1)
    known, edges = ~np.isnan(values), np.flatnonzero(changes(series))
    values[~known] = 0
    means = np.add.reduceat(values, edges) / np.maximum(np.add.reduceat(known, edges, dtype=int), 1)
    values = (values - means.repeat(np.diff(edges, append=len(series)), axis=0)) * known
    return np.hstack([values, values**2, known])


def _unexplained(early: Array, late: Array, series: Array, lag: int, pairwise: bool = True) -> Array:
    """1 - r² between each early column and each late one ``lag`` rows on; or, unless ``pairwise``, its own."""
    same = series[: max(len(series) - lag, 0)] == series[lag:]
    one, other = early[: len(same)] * same[:, None], late[lag:]
    if pairwise:
        sums = (one.T @ other).reshape(3, early.shape[1] // 3, 3, -1).transpose(0, 2, 1, 3)
    else:
        sums = np.einsum("nik,njk->ijk", *(a.reshape(len(a), 3, early.shape[1] // 3) for a in (one, other)))
    count, x, y = sums[2, 2], sums[0, 2], sums[2, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        explained = (sums[0, 0] - x * y / count) ** 2 / ((sums[1, 2] - x**2 / count) * (sums[2, 1] - y**2 / count))
    return np.where((count >= _FEWEST_PAIRS) & np.isfinite(explained), np.maximum(1 - explained, 0), 1)


def of_forecasts(dataset: DatasetRows, columns: list[StoredColumn]) -> Iterator[Finding]:
    """Yield a finding for each input that foretells a target far better than the target's own past does."""
    design = dataset.opened.design
    targets = [c for c in columns if c.name in design.targets and not c.coded]
    inputs = [c for c in columns if c.name in design.roles.features + design.roles.known and not c.coded]
    if not targets or not inputs:
        return
    reach = design.window.length - design.steps
    rows = int(min(_MOST_ROWS, _MOST_WORK / (9 * len(inputs) * len(targets) * (reach + 1))))
    if rows < _FEWEST_ROWS:
        notice(
            f"leaks are not looked for among {len(inputs):,} columns and {design.predict:,} steps; "
            "choose fewer with --target"
        )
        return
    part = slice(0, min(rows + reach, len(dataset.rows["time"])))
    series = owner(dataset.firsts, np.arange(part.stop))
    early, late = _centred(inputs, part, series), _centred(targets, part, series)
    lags = range(1, max(min(design.steps, 48), reach, min(dataset.opened.step.season, 400)) + 1)
    own = np.min([_unexplained(late, late, series, lag, pairwise=False) for lag in lags], axis=0)
    ahead = np.stack([_unexplained(early, late, series, lag) for lag in range(reach + 1)])
    # A target that hardly ever moves, or follows a formula, matches other columns by chance.
    telling = (own > 1e-9) & (np.count_nonzero(np.diff(late[:, : len(targets)], axis=0), axis=0) >= _FEWEST_PAIRS)
    # A known column is shown up to the last forecast row, and a feature up to the last input.
    latest = np.array([-reach if column.name in design.roles.known else 0 for column in inputs])
    cells = np.stack([column.cells(part) for column in inputs], axis=1)
    made_of = {
        target.name: _made_of_the_future(target.cells(part), cells, series, latest)
        for target in list(itertools.compress(targets, telling))[:_MOST_TARGETS]
    }
    for place, column in enumerate(inputs):
        known = column.name in design.roles.known
        left = ahead[:1, place] if known else ahead[1:, place]
        close = (left < _ALL_BUT_EQUAL) & (4 * left < (own if known else np.minimum(own, ahead[0, place]))) & telling
        if close.any():
            lag, target = np.unravel_index(np.where(close, left, 1).argmin(), left.shape)
            if known:
                when = "at the same time, and is given as known"
            else:
                when = f"{counted(int(lag) + 1, 'row')} later"
            yield _leak(column, f"all but equals the target {quote(targets[target].name)} {when}")
        elif name := next((name for name, own in made_of.items() if own[place] and name != column.name), None):
            yield _leak(
                column, f"is made of values of the target {quote(name)}, some of which a window has to forecast"
            )


def _leak(column: StoredColumn, how: str) -> Finding:
    if column.name in column.dataset.opened.design.roles.known:
        hint = "take it out of --known"
    else:
        hint = f"--exclude {argument([column.name])}"
    message = f"{quote(column.name)} is a leak: it {how}"
    return Finding("leak", column.name, next(iter(column.dataset.spans)), message, hint)


def _made_of_the_future(target: Array, inputs: Array, series: Array, latest: Array) -> Array:
    """Return which ``inputs`` the neighbouring values of a target explain, but only with some that are too new.

    ``latest`` is, for each column, the last of those values that it may be made of, counted from its own row.
    """
    near = min(_NEIGHBOURS, len(target) // 40)
    back = min(-int(latest.min()), _MOST_REACH, len(target) // 10) + near
    around = np.lib.stride_tricks.sliding_window_view(target, back + near + 1)
    own = inputs[back : len(inputs) - near]
    whole = (series[: len(around)] == series[back + near :]) & ~np.isnan(around).any(axis=1)
    # The first rows of a lag or a rolling mean are empty, or else filled with something else.
    whole &= ~np.isnan(own[:, np.isnan(own).mean(axis=0) < 0.5]).any(axis=1)
    if whole.sum() < 4 * around.shape[1]:
        return np.zeros(inputs.shape[1], bool)
    around, own = (cells[whole] - cells[whole].mean(axis=0) for cells in (around, np.nan_to_num(own)))
    gram, moments, spread = around.T @ around, around.T @ own, np.square(own).sum(axis=0)

    def unexplained(last: int) -> Array:
        used = slice(max(back + last + 1, 0))
        return spread - (np.linalg.lstsq(gram[used, used], moments[used])[0] * moments[used]).sum(axis=0)

    of_all, of_allowed = unexplained(near), {last: unexplained(last) for last in set(latest.tolist())}
    fairly = np.array([of_allowed[last][place] for place, last in enumerate(latest.tolist())])
    return (of_all < _ALL_BUT_EQUAL * spread) & (fairly > 10 * of_all + 1e-7 * spread)


def of_labels(dataset: DatasetRows, columns: list[StoredColumn]) -> Iterator[Finding]:
    """Yield a finding for each column that gives the label away."""
    count = len(dataset.rows["time"])
    rows = np.unique(np.linspace(0, count - 1, min(count, _MOST_ROWS)).astype(int))
    labels = np.array(dataset.rows["labels"][rows])
    for column in columns:
        values = column.cells(rows)
        for label in labels.reshape(len(rows), -1).T:
            known = ~np.isnan(values) & ~np.isnan(label)
            if known.sum() >= _FEWEST_PAIRS and _gives_away(values[known], label[known], column.coded):
                yield _leak(column, "gives the label away")
                break


def _gives_away(values: Array, label: Array, coded: bool) -> bool:
    if not np.ptp(values) or not np.ptp(label):
        return False
    classes, which = np.unique(label, return_inverse=True)
    if label.dtype.kind == "f" or 10 * len(classes) > len(label):
        return not coded and 1 - np.corrcoef(values, label)[0, 1] ** 2 < _ALL_BUT_EQUAL / 2
    sizes = np.bincount(which)
    if not coded:
        return bool(np.var(values - (np.bincount(which, values) / sizes)[which]) < _ALL_BUT_EQUAL * values.var())
    pairs, counts = np.unique(np.stack([values, which]), axis=1, return_counts=True)
    right = np.maximum.reduceat(counts, np.flatnonzero(changes(pairs[0])))
    return bool(
        10 * len(right) <= len(label) and len(label) - right.sum() < _ALL_BUT_EQUAL * (len(label) - sizes.max())
    )
