"""The groups into which windows are sorted: those of ``--by``, and those that ``--against`` resamples."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.load.opened import OpenedDataset
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote
from seqcut.options.phrases import WEEKDAYS
from seqcut.scoring.windows import ScoredWindows
from seqcut.table.series import id_cells
from seqcut.time.step import DAY, HOUR, time_text, wall_clock

WITHIN_WINDOWS = ("column", "step")  # These keys divide the cells of each window; all others divide the windows.
_CUTOFF_KEYS = ("cutoff", "hour", "weekday")
FEWEST_BLOCKS, _MOST_BLOCKS = 5, 10
_FEWEST_SERIES = 10  # With fewer, the jackknife does not leave out sets of series.
_MOST_BUCKETS = 20
_MOST_LINES = 5_000_000


class Grouping(NamedTuple):
    """A division of the windows into groups, and perhaps of the cells of each window by column or by step.

    A line is one combination of group, column and step. It becomes one line of the table of scores.
    """

    size: int  # how many groups of windows there are
    numbers: Sequence[Array]  # for each fold, the group of each window
    names: dict[str, Sequence[Any]]  # for each key, its value in each group, or the names of the columns or steps

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of groups, columns and steps, with 1 for an undivided axis. Lines are numbered in that order."""
        columns, steps = (len(self.names.get(key, [0])) for key in WITHIN_WINDOWS)
        return self.size, columns, steps

    def line_names(self, lines: Sequence[int]) -> list[dict[str, Any]]:
        """Return the value of every key for each of some lines, which are given by their numbers."""
        group, *within = np.unravel_index(np.array(lines, np.int64), self.shape)
        places = dict(zip(WITHIN_WINDOWS, within, strict=True))
        cells = (np.array(names, object)[places.get(key, group)] for key, names in self.names.items())
        return [dict(zip(self.names, line, strict=True)) for line in zip(*cells, strict=True)]


def by_keys(keys: Sequence[str], folds: Sequence[ScoredWindows], columns: list[str], steps: int) -> Grouping:
    """Return the grouping that has a line for each combination of the values of the keys.

    ``columns`` names the predicted columns, and ``steps`` counts the predicted rows of a window.
    """
    within: dict[str, Sequence[Any]] = {"column": columns, "step": range(1, steps + 1)}
    edges = offsets(np.array([fold.count for fold in folds]))
    window_keys = {key: _by_key(key, folds) for key in keys if key not in within}
    numbers, firsts = np.zeros(edges[-1], np.int64), np.zeros(1, np.int64)
    for names, codes in window_keys.values():
        _, firsts, numbers = np.unique(numbers * len(names) + codes, return_index=True, return_inverse=True)
    key_values = within | {
        key: np.array(names, object)[codes[firsts]].tolist() for key, (names, codes) in window_keys.items()
    }
    grouping = Grouping(len(firsts), np.split(numbers, edges[1:-1]), {key: key_values[key] for key in keys})
    if (lines := math.prod(grouping.shape)) > _MOST_LINES:
        raise UsageError(f"--by would give {lines:,} lines, over the limit of {_MOST_LINES:,}", "give fewer keys")
    return grouping


def _by_key(key: str, folds: Sequence[ScoredWindows]) -> tuple[Sequence[Any], Array]:
    """Return the values that a key takes, and for each window of all folds the index of its value."""
    if key == "fold":
        return range(len(folds)), np.repeat(np.arange(len(folds)), [fold.count for fold in folds])
    if key == "series":
        if not all(fold.names for fold in folds):
            raise UsageError("--by series needs series, and this dataset has one", "give --by cutoff, or drop it")
        return _by_series_value([fold.names for fold in folds], folds)
    series_values = [values_by_series(fold.opened, key) for fold in folds]
    if all(series_values):
        return _by_series_value(series_values, folds)
    if key in _CUTOFF_KEYS:
        return _by_cutoff(key, folds)
    choices = ", ".join(
        ["step", "series", "column", "fold", *_CUTOFF_KEYS, *map(quote, per_series_columns(folds[0].opened))]
    )
    raise UsageError(f"--by cannot be {quote(key)}", f"give --by one of {choices}, or a column of --static")


def _by_series_value(series_values: Sequence[Sequence[Any]], folds: Sequence[ScoredWindows]) -> tuple[list[Any], Array]:
    """Return the distinct values, and for each window the index of the value of its series.

    ``series_values`` holds, for each fold, a value for each series.
    """
    numbers: dict[Any, int] = {}
    groups = [np.array([numbers.setdefault(value, len(numbers)) for value in of_fold]) for of_fold in series_values]
    by_window = [of_fold[fold.whole.series] for of_fold, fold in zip(groups, folds, strict=True)]
    return list(numbers), np.concatenate(by_window)


def _by_cutoff(key: str, folds: Sequence[ScoredWindows]) -> tuple[Sequence[Any], Array]:
    """Return the cutoffs, hours or weekdays, as ``key`` says, and for each window the index of its value."""
    step = folds[0].opened.step
    time, offset = cutoff_times(folds)
    if key == "cutoff":
        _, firsts, numbers = np.unique(time, return_index=True, return_inverse=True)
        return time_text(time[firsts], None if offset is None else offset[firsts], step).tolist(), numbers
    if step.unit == "count":
        raise UsageError(f"--by {key} needs dates, and the rows have none", "give --by cutoff")
    wall = wall_clock(time, offset)
    if key == "hour":
        return range(24), wall % DAY // HOUR
    return WEEKDAYS, (wall // DAY + 3) % 7  # Day 0, 1 January 1970, was a Thursday.


def cutoff_times(folds: Sequence[ScoredWindows]) -> tuple[Array, Array | None]:
    """Return the time of the last input of every window, and its UTC offset if the times have a zone."""
    times = np.concatenate([fold.cutoffs(fold.whole) for fold in folds])
    if "utc_offset" not in folds[0].rows:
        return times, None
    lasts = (fold.rows["utc_offset"][fold.design.window.last_input(fold.whole.rows)] for fold in folds)
    return times, np.concatenate(list(lasts))


def per_series_columns(opened: OpenedDataset) -> list[str]:
    """Return the id columns and the static ones, which have one value for each series."""
    design = opened.design
    return list(dict.fromkeys(design.roles.ids + design.roles.static))


def values_by_series(opened: OpenedDataset, column: str) -> list[Any]:
    """Return the value that an id column or a static column has in each series. Any other column gives no values."""
    manifest = opened.manifest
    ids = [*opened.design.roles.ids]
    name = next((name for name in per_series_columns(opened) if name.casefold() == column.casefold()), None)
    if name is None:
        return []
    if name in ids:
        return [id_cells(series_id, len(ids))[ids.index(name)] for series_id in manifest.ids]
    values = opened.real("score")["static"][:, manifest.columns.static.index(name)]
    if words := manifest.facts.vocabularies.get(name):
        return np.array(["not in training", *words], object)[np.nan_to_num(values).astype(int)].tolist()
    return np.where(np.isnan(values), np.array(None), values).tolist()


def for_resampling(folds: Sequence[ScoredWindows], reach: int) -> dict[str, Grouping]:
    """Return the groupings for the jackknife, whose groups are nearly independent of each other.

    They are blocks of time and sets of series, each only if the windows give enough of them. ``reach`` is the number of
    rows over which the errors of neighbouring windows are correlated.
    """
    groupings = {}
    times = cutoff_times(folds)[0]
    cutoffs = np.unique(times)
    edges = offsets(np.array([fold.count for fold in folds]))[1:-1]
    rows = (cutoffs[-1] - cutoffs[0]) / folds[0].opened.step.nominal + reach
    # A block has to be long compared with the rows that its last windows share with the next block.
    count = min(_MOST_BLOCKS, len(cutoffs), int(rows // (2 * reach)))
    if count >= FEWEST_BLOCKS:
        block = np.searchsorted(cutoffs[len(cutoffs) * np.arange(1, count) // count], times, side="right")
        groupings["blocks of time"] = Grouping(count, np.split(block, edges), {})
    series = _by_series_value([fold.names or [""] for fold in folds], folds)[1]
    scored, place = np.unique(series, return_inverse=True)
    if len(scored) >= _FEWEST_SERIES:
        buckets = min(len(scored), _MOST_BUCKETS)
        # Neighbouring series go into the same set, since they are the likeliest to be alike.
        groupings["sets of series"] = Grouping(buckets, np.split(place * buckets // len(scored), edges), {})
    return groupings
