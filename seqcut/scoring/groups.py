"""The groups into which windows are sorted: those of ``--by``, and those that ``--against`` resamples."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seqcut.arrays import Array, offsets
from seqcut.messages.errors import UsageError
from seqcut.messages.wording import quote
from seqcut.options.phrases import WEEKDAYS
from seqcut.scoring.series_rows import Times
from seqcut.scoring.table import ForecastTable
from seqcut.time.step import DAY, HOUR, time_text, wall_clock, weekdays

WITHIN_WINDOWS = ("column", "step")  # These keys divide the cells of each window; all others divide the windows.
_CUTOFF_KEYS = ("cutoff", "hour", "weekday")
PERIOD = "period"  # the name of the grouping that ``by_periods`` makes
_MOST_PERIODS = 40
FEWEST_BLOCKS, _MOST_SHORT_BLOCKS, _MOST_BLOCKS = 2, 5, 10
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
    dependence: float = 1  # by how much the jackknife's variance falls short, since neighbouring groups err alike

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


def by_keys(keys: Sequence[str], folds: Sequence[ForecastTable]) -> Grouping:
    """Return the grouping that has a line for each combination of the values of the keys."""
    within: dict[str, Sequence[Any]] = {"column": folds[0].columns, "step": range(1, folds[0].length + 1)}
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


def _by_key(key: str, folds: Sequence[ForecastTable]) -> tuple[Sequence[Any], Array]:
    """Return the values that a key takes, and for each window of all folds the index of its value."""
    if key == "fold":
        return range(len(folds)), np.repeat(np.arange(len(folds)), [fold.count for fold in folds])
    if key == "series":
        if not all(fold.rows.names for fold in folds):
            raise UsageError("--by series needs series, and this dataset has one", "give --by cutoff, or drop it")
        return _by_series_value([fold.rows.names for fold in folds], folds)
    columns = [fold.rows.column_called(key) for fold in folds]
    if all(columns):
        values = [fold.rows.per_series[str(column)]() for fold, column in zip(folds, columns, strict=True)]
        return _by_series_value(values, folds)
    if key in _CUTOFF_KEYS:
        return _by_cutoff(key, folds)
    choices = ", ".join(["step", "series", "column", "fold", *_CUTOFF_KEYS, *map(quote, folds[0].rows.per_series)])
    raise UsageError(f"--by cannot be {quote(key)}", f"give --by one of {choices}, or a column of --static")


def _by_series_value(series_values: Sequence[Sequence[Any]], folds: Sequence[ForecastTable]) -> tuple[list[Any], Array]:
    """Return the distinct values, and for each window the index of the value of its series.

    ``series_values`` holds, for each fold, a value for each series.
    """
    numbers: dict[Any, int] = {}
    groups = [np.array([numbers.setdefault(value, len(numbers)) for value in of_fold]) for of_fold in series_values]
    by_window = [of_fold[fold.windows.series] for of_fold, fold in zip(groups, folds, strict=True)]
    return list(numbers), np.concatenate(by_window)


def _by_cutoff(key: str, folds: Sequence[ForecastTable]) -> tuple[Sequence[Any], Array]:
    """Return the cutoffs, hours or weekdays, as ``key`` says, and for each window the index of its value."""
    step = folds[0].rows.step
    time, offset = cutoff_times(folds)
    if key == "cutoff":
        _, firsts, numbers = np.unique(time, return_index=True, return_inverse=True)
        return time_text(time[firsts], None if offset is None else offset[firsts], step).tolist(), numbers
    if step.unit == "count":
        raise UsageError(f"--by {key} needs dates, and the rows have none", "give --by cutoff")
    wall = wall_clock(time, offset)
    if key == "hour":
        return range(24), wall % DAY // HOUR
    return WEEKDAYS, weekdays(wall)


def by_periods(folds: Sequence[ForecastTable]) -> Grouping:
    """Return the windows grouped by their cutoffs into a few periods, each named by its first time on the wall clock.

    A period is as long as some whole seasons where that leaves enough of them, so that it holds every hour alike.
    """
    rows, wall = folds[0].rows, wall_clock(*cutoff_times(folds))
    first, span, season = wall.min(), int(np.ptp(wall)), rows.season * rows.step.nominal
    length = 1
    if len(np.unique(wall)) > _MOST_PERIODS:
        length = span // _MOST_PERIODS + 1
        if 8 * season <= span:
            length = -(-length // season) * season
    periods, numbers = np.unique((wall - first) // length, return_inverse=True)
    starts = np.full(len(periods), wall.max())
    np.minimum.at(starts, numbers, wall)
    return _unnamed(numbers, folds)._replace(names={PERIOD: starts.tolist()})


def cutoff_times(folds: Sequence[ForecastTable]) -> Times:
    """Return the time of the last input of every window."""
    return Times.joined([fold.cutoffs for fold in folds])


def for_resampling(folds: Sequence[ForecastTable]) -> dict[str, Grouping]:
    """Return the groupings for the jackknife, whose groups are nearly independent of each other.

    They are blocks of time and sets of series, each only if the windows give enough of them. Series that share a
    calendar share their weather and their holidays, so without blocks of time they give no grouping at all.
    """
    by_time, by_series = _blocks_of_time(folds), _sets_of_series(folds)
    if by_time is None and _share_a_calendar(folds[0]):
        return {}
    return {name: each for name, each in (("blocks of time", by_time), ("sets of series", by_series)) if each}


def _unnamed(numbers: Array, folds: Sequence[ForecastTable]) -> Grouping:
    """Return the grouping in which the windows of all folds have these ``numbers``."""
    return Grouping(int(numbers.max()) + 1, np.split(numbers, np.cumsum([fold.count for fold in folds])[:-1]), {})


def _share_a_calendar(table: ForecastTable) -> bool:
    """Return whether the series lie at the same times, unlike recordings or series that each count their own rows."""
    if table.task and table.rows.axis.clock.kind != "dates":
        return table.task.opened.manifest.options.shares_borders
    return True


def _blocks_of_time(folds: Sequence[ForecastTable]) -> Grouping | None:
    """Return the windows grouped into blocks of time, or None if they span too short a time."""
    window, times = folds[0].design.window, cutoff_times(folds).instants
    cutoffs = np.unique(times)
    reach = window.lead + window.horizon or window.steps  # over so many rows, neighbouring windows err alike
    span = (cutoffs[-1] - cutoffs[0]) / folds[0].rows.step.nominal
    reaches = int(span / reach + 1)
    # A block should be long compared with the rows that its last windows share with the next block. A short split
    # makes do with a few shorter blocks, for which Student's t widens the interval.
    count = min(max(min(reaches // 2, _MOST_BLOCKS), min(reaches, _MOST_SHORT_BLOCKS)), len(cutoffs))
    if count < FEWEST_BLOCKS:
        return None
    block = np.searchsorted(cutoffs[len(cutoffs) * np.arange(1, count) // count], times, side="right")
    stride = span / (len(cutoffs) - 1)
    return _unnamed(block, folds)._replace(
        dependence=_dependence(count, (span + stride) / count, max(reach - stride, 0))
    )


def _dependence(blocks: int, length: float, overlap: float) -> float:
    """Return ``Grouping.dependence`` for blocks of ``length`` rows, in which windows ``overlap`` by some rows.

    If each row has a shock of its own, a window's error is a moving average, which gives the blocks this correlation.
    """
    correlation = overlap / max(6 * length - 2 * overlap, 2 * overlap)
    return (blocks + 2 * correlation * (blocks - 1)) / (blocks - 2 * correlation)


def _sets_of_series(folds: Sequence[ForecastTable]) -> Grouping | None:
    """Return the windows grouped into sets of series, or None if the series are too few."""
    scored, place = np.unique(
        _by_series_value([fold.rows.names or [""] for fold in folds], folds)[1], return_inverse=True
    )
    if len(scored) < _FEWEST_SERIES:
        return None
    # Neighbouring series go into the same set, since they are the likeliest to be alike.
    return _unnamed(place * min(len(scored), _MOST_BUCKETS) // len(scored), folds)
