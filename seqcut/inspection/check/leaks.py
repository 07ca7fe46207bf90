"""Finding columns that give away what is to be predicted. A sample of the rows is enough to show such a leak."""

import itertools
from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np

from seqcut.arrays import Array, changes, stretch_of
from seqcut.inspection.check.faults import Finding
from seqcut.load.columns import DatasetRows, StoredColumn
from seqcut.messages.notices import notice
from seqcut.messages.wording import argument, counted, quote

_MOST_ROWS = 20_000
_FEWEST_ROWS = 200
_MOST_WORK = 3e9  # multiplications, in correlating the inputs with the targets
_FEWEST_PAIRS = 30  # of observed values, for a correlation to count

# Limits of the search for inputs that are computed from a target.
_NEIGHBOURS = 32  # rows of the target on either side
_MOST_REACH = 200  # further rows back, for known columns
_MOST_TARGETS = 20

# A column is nearly equal to a target if it leaves less than this share of the target's variance unexplained.
_NEARLY_EQUAL = 0.01


def _correlation_terms(columns: list[StoredColumn], rows: slice, series: Array) -> Array:
    """Return the terms that ``_unexplained`` sums, with the shape ``(rows, 3 * columns)``.

    The three parts are the values less the mean of their series, the squares of those, and a 1 for each observed cell.
    All three are 0 where a cell is missing. ``series`` gives the series of each row.
    """
    values = np.stack([column.cells(rows) for column in columns], axis=1)
    observed = ~np.isnan(values)
    edges = np.flatnonzero(changes(series))
    values[~observed] = 0
    means = np.add.reduceat(values, edges) / np.maximum(np.add.reduceat(observed, edges, dtype=int), 1)
    values = (values - means.repeat(np.diff(edges, append=len(series)), axis=0)) * observed
    return np.hstack([values, values**2, observed])


def _unexplained(early: Array, late: Array, series: Array, lag: int, pairwise: bool = True) -> Array:
    """Return 1 - r² between the columns of ``early`` and the columns of ``late`` taken ``lag`` rows later.

    Both come from ``_correlation_terms``. The result has the shape ``(early columns, late columns)``. Without
    ``pairwise``, only columns at the same position are compared, and the result has one axis. It is 1 where there are
    too few pairs of values, or no variance.
    """
    same_series = series[: max(len(series) - lag, 0)] == series[lag:]
    one = early[: len(same_series)] * same_series[:, None]
    other = late[lag:]
    if pairwise:
        sums = (one.T @ other).reshape(3, early.shape[1] // 3, 3, -1).transpose(0, 2, 1, 3)
    else:
        sums = np.einsum("nik,njk->ijk", *(a.reshape(len(a), 3, early.shape[1] // 3) for a in (one, other)))
    count, sum_x, sum_y = sums[2, 2], sums[0, 2], sums[2, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        covariation = sums[0, 0] - sum_x * sum_y / count
        variation_x = sums[1, 2] - sum_x**2 / count
        variation_y = sums[2, 1] - sum_y**2 / count
        explained = covariation**2 / (variation_x * variation_y)
    return np.where((count >= _FEWEST_PAIRS) & np.isfinite(explained), np.maximum(1 - explained, 0), 1)


def of_forecasts(dataset: DatasetRows, columns: list[StoredColumn]) -> Iterator[Finding]:
    """Yield a finding for each input that predicts a target far better than the target's own past does."""
    design = dataset.opened.design
    targets = _numeric(columns, design.targets)
    inputs = _numeric(columns, design.roles.features + design.roles.known)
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
    series = stretch_of(dataset.firsts, np.arange(part.stop))
    fits = _lagged_fits(dataset, inputs, targets, series, reach)
    # A window shows a known column up to its last forecast row, and a feature up to its last input row.
    latest = np.array([-reach if _is_known(column) else 0 for column in inputs])
    cells = np.stack([column.cells(part) for column in inputs], axis=1)
    computed_from = {
        target.name: _computed_from_future(target.cells(part), cells, series, latest)
        for target in list(itertools.compress(targets, fits.testable))[:_MOST_TARGETS]
    }
    for place, column in enumerate(inputs):
        how = _describe_copy(column, place, targets, fits) or _describe_computed(column, place, computed_from)
        how = how or _describe_absence(column, cells[:, place], targets, series)
        if how:
            yield _leak(column, how)


def _numeric(columns: list[StoredColumn], names: Container[str]) -> list[StoredColumn]:
    """Return the columns that are among ``names`` and are not categorical."""
    return [column for column in columns if column.name in names and not column.coded]


def _is_known(column: StoredColumn) -> bool:
    """Return whether the column is declared to be known in advance."""
    return column.name in column.dataset.opened.design.roles.known


class _LaggedFits(NamedTuple):
    """The share of each target's variance that is left unexplained by single columns."""

    by_own_past: Array  # (targets,): by the target itself, at its best lag
    by_inputs: Array  # (lags, inputs, targets): by each input, 0 or more rows before the target
    testable: Array  # (targets,): whether a close fit to the target is evidence of a leak


def _lagged_fits(
    dataset: DatasetRows, inputs: list[StoredColumn], targets: list[StoredColumn], series: Array, reach: int
) -> _LaggedFits:
    """Correlate each target with its own past, and with each input up to ``reach`` rows earlier.

    Only the first rows of the dataset are used. ``series`` gives the series of each of those rows.
    """
    part = slice(0, len(series))
    input_terms = _correlation_terms(inputs, part, series)
    target_terms = _correlation_terms(targets, part, series)
    longest_lag = max(min(dataset.opened.design.steps, 48), reach, min(dataset.opened.step.season, 400))
    by_own_past = np.min(
        [_unexplained(target_terms, target_terms, series, lag, pairwise=False) for lag in range(1, longest_lag + 1)],
        axis=0,
    )
    by_inputs = np.stack([_unexplained(input_terms, target_terms, series, lag) for lag in range(reach + 1)])
    # A target that hardly ever moves, or follows a formula, matches other columns by chance.
    moves = np.count_nonzero(np.diff(target_terms[:, : len(targets)], axis=0), axis=0)
    testable = (by_own_past > 1e-9) & (moves >= _FEWEST_PAIRS)
    return _LaggedFits(by_own_past, by_inputs, testable)


def _describe_copy(column: StoredColumn, place: int, targets: list[StoredColumn], fits: _LaggedFits) -> str | None:
    """Return the words of a finding if the input at ``place`` nearly equals a value that is to be forecast."""
    if _is_known(column):
        unexplained = fits.by_inputs[:1, place]
        without_leak = fits.by_own_past
    else:
        unexplained = fits.by_inputs[1:, place]
        without_leak = np.minimum(fits.by_own_past, fits.by_inputs[0, place])
    close = (unexplained < _NEARLY_EQUAL) & (4 * unexplained < without_leak) & fits.testable
    if not close.any():
        return None
    lag, target = np.unravel_index(np.where(close, unexplained, 1).argmin(), unexplained.shape)
    if _is_known(column):
        when = "at the same time, and is given as known"
    else:
        when = f"{counted(int(lag) + 1, 'row')} later"
    return f"all but equals the target {quote(targets[target].name)} {when}"


def _describe_computed(column: StoredColumn, place: int, computed_from: dict[str, Array]) -> str | None:
    """Return the words of a finding if the input at ``place`` is computed from future values of another column.

    ``computed_from`` holds the result of ``_computed_from_future`` for each target.
    """
    for name, leaking in computed_from.items():
        if leaking[place] and name != column.name:
            return f"is made of values of the target {quote(name)}, some of which a window has to forecast"
    return None


def _describe_absence(column: StoredColumn, cells: Array, targets: list[StoredColumn], series: Array) -> str | None:
    """Return the words of a finding if a known column is missing just when a target has one certain value.

    A price that is worked out from receipts is an example. It is no leak if the calendar or the row before says as
    much, as for a shop's closed days.
    """
    opened = column.dataset.opened
    is_absent = np.isnan(cells) | ((cells == 0) & (column.name in opened.design.roles.zeroed))
    if not _is_known(column) or not is_absent.any():
        return None
    if any(_mostly_repeats(is_absent, series, lag) for lag in (1, opened.step.season)):
        return None
    for target in targets[:_MOST_TARGETS]:
        values = target.cells(slice(0, len(cells)))
        without, beside = (values[rows & ~np.isnan(values)] for rows in (is_absent, ~is_absent))
        if min(len(without), len(beside)) < _FEWEST_PAIRS:
            continue
        value = np.median(without)
        if np.mean(without != value) < _NEARLY_EQUAL and np.mean(beside == value) < _NEARLY_EQUAL:
            return f"is missing just when the target {quote(target.name)} is {value:g}, and is given as known"
    return None


def _mostly_repeats(flags: Array, series: Array, lag: int) -> bool:
    """Return whether the flag of ``lag`` rows before predicts a flag with a quarter of the errors of a blind guess."""
    rows = lag + np.flatnonzero(series[lag:] == series[: max(len(series) - lag, 0)])
    blind_errors = 2 * flags.mean() * (1 - flags.mean())
    return len(rows) >= _FEWEST_PAIRS and bool(4 * np.mean(flags[rows] != flags[rows - lag]) < blind_errors)


def _leak(column: StoredColumn, how: str) -> Finding:
    """Return the finding for a leaking column. ``how`` completes the sentence "it ..." of the message."""
    if _is_known(column):
        hint = "take it out of --known"
    elif column.coded:
        hint = "take it out of --categorical, and of any other flag that names it"
    else:
        hint = f"--exclude {argument([column.name])}"
    message = f"{quote(column.name)} is a leak: it {how}"
    return Finding("leak", column.name, next(iter(column.dataset.spans)), message, hint)


def _computed_from_future(target: Array, inputs: Array, series: Array, latest: Array) -> Array:
    """Return which columns of ``inputs`` are a linear function of nearby target values, including future ones.

    A centred rolling mean is an example. ``latest`` gives for each column the newest target row that the column may
    use without leaking, relative to the column's own row.
    """
    ahead = min(_NEIGHBOURS, len(target) // 40)
    back = min(-int(latest.min()), _MOST_REACH, len(target) // 10) + ahead
    nearby = np.lib.stride_tricks.sliding_window_view(target, back + ahead + 1)
    values = inputs[back : len(inputs) - ahead]
    complete = (series[: len(nearby)] == series[back + ahead :]) & ~np.isnan(nearby).any(axis=1)
    # The first rows of a lag or a rolling mean are empty, or else filled with something else.
    mostly_observed = np.isnan(values).mean(axis=0) < 0.5
    complete &= ~np.isnan(values[:, mostly_observed]).any(axis=1)
    if complete.sum() < 4 * nearby.shape[1]:
        return np.zeros(inputs.shape[1], bool)
    nearby, values = (cells[complete] - cells[complete].mean(axis=0) for cells in (nearby, np.nan_to_num(values)))
    gram = nearby.T @ nearby
    products = nearby.T @ values
    variation = np.square(values).sum(axis=0)

    def residual(last: int) -> Array:
        """Return each column's sum of squared residuals when it is regressed on the target up to the row ``last``."""
        used = slice(max(back + last + 1, 0))
        return variation - (np.linalg.lstsq(gram[used, used], products[used])[0] * products[used]).sum(axis=0)

    with_future = residual(ahead)
    residuals = {last: residual(last) for last in set(latest.tolist())}
    without_future = np.array([residuals[last][place] for place, last in enumerate(latest.tolist())])
    return (with_future < _NEARLY_EQUAL * variation) & (without_future > 10 * with_future + 1e-7 * variation)


def of_labels(dataset: DatasetRows, columns: list[StoredColumn]) -> Iterator[Finding]:
    """Yield a finding for each column that gives the label away."""
    count = len(dataset.rows["time"])
    rows = np.unique(np.linspace(0, count - 1, min(count, _MOST_ROWS)).astype(int))
    labels = np.array(dataset.rows["labels"][rows])
    for column in columns:
        values = column.cells(rows)
        for label in labels.reshape(len(rows), -1).T:
            if _shows_the_label(values, label, column.coded):
                yield _leak(column, "gives the label away")
                break


def of_static_columns(dataset: DatasetRows) -> Iterator[Finding]:
    """Yield a finding for each static column that gives away the label with which each series ends."""
    opened = dataset.opened
    stops = np.append(dataset.firsts[1:], len(dataset.rows["time"]))
    (series,) = (stops > dataset.firsts).nonzero()
    labels = np.array(dataset.rows["labels"][stops[series] - 1]).reshape(len(series), -1)
    for place, name in enumerate(opened.manifest.columns.static):
        values, is_coded = opened.real("check")["static"][series, place], name in opened.design.roles.categorical
        for label in labels.T:
            if _shows_the_label(values, label, is_coded):
                message = f"{quote(name)} is a leak: it gives the label away"
                yield Finding("leak", name, next(iter(dataset.spans)), message, "take it out of --static")
                break


def _shows_the_label(values: Array, label: Array, coded: bool) -> bool:
    """Return whether a column gives the label away by its values, or by where it is 0 or empty, as a refund is."""
    is_labelled = ~np.isnan(label)
    observed = ~np.isnan(values) & is_labelled
    if observed.sum() >= _FEWEST_PAIRS and _gives_away(values[observed], label[observed], coded):
        return True
    if len(np.unique(label)) > 2:  # A missing class is stored as -1, which may also be one of two classes.
        is_labelled &= label != -1
    has_an_amount = (np.nan_to_num(values) != 0).astype(np.int64)
    return bool(is_labelled.sum() >= _FEWEST_PAIRS) and _gives_away(
        has_an_amount[is_labelled], label[is_labelled], True
    )


def _gives_away(values: Array, label: Array, coded: bool) -> bool:
    """Return whether ``values`` alone predict ``label`` almost perfectly. ``coded`` says that they are categories."""
    if not np.ptp(values) or not np.ptp(label):
        return False
    classes, class_of_row = np.unique(label, return_inverse=True)
    label_is_quantity = label.dtype.kind == "f" or 10 * len(classes) > len(label)
    if label_is_quantity:
        return not coded and 1 - np.corrcoef(values, label)[0, 1] ** 2 < _NEARLY_EQUAL / 2
    sizes = np.bincount(class_of_row)
    if not coded:
        class_means = np.bincount(class_of_row, values) / sizes
        return bool(np.var(values - class_means[class_of_row]) < _NEARLY_EQUAL * values.var())
    pairs, counts = np.unique(np.stack([values, class_of_row]), axis=1, return_counts=True)
    # Predict the commonest class of each category, and compare the errors with those of the commonest class overall.
    correct = np.maximum.reduceat(counts, np.flatnonzero(changes(pairs[0])))
    few_categories = 10 * len(correct) <= len(label)
    errors = len(label) - correct.sum()
    majority_errors = len(label) - sizes.max()
    return bool(few_categories and errors < _NEARLY_EQUAL * majority_errors)
