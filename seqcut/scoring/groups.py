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

WITHIN_WINDOWS = ("column", "step")  # These divide the cells of a window, and not the windows.
_OF_CUTOFFS = ("cutoff", "hour", "weekday")
FEWEST_BLOCKS, _MOST_BLOCKS = 5, 10
_MANY_SERIES, _MOST_BUCKETS = 10, 20
_MOST_LINES = 5_000_000


class Grouping(NamedTuple):
    """A way to divide the windows, and perhaps the cells of each."""

    size: int  # how many groups of windows there are
    numbers: Sequence[Array]  # for each fold, the group of each window
    names: dict[str, Sequence[Any]]  # for each key, what it says of each group, or of each column or step

    @property
    def shape(self) -> tuple[int, int, int]:
        """How many groups, columns and steps it tells apart. Its lines are numbered in that order."""
        columns, steps = (len(self.names.get(key, [0])) for key in WITHIN_WINDOWS)
        return self.size, columns, steps

    def line_names(self, lines: Sequence[int]) -> list[dict[str, Any]]:
        """Return what each key says of some lines."""
        group, *within = np.unravel_index(np.array(lines, np.int64), self.shape)
        places = dict(zip(WITHIN_WINDOWS, within, strict=True))
        cells = (np.array(names, object)[places.get(key, group)] for key, names in self.names.items())
        return [dict(zip(self.names, line, strict=True)) for line in zip(*cells, strict=True)]


def by_keys(keys: Sequence[str], folds: Sequence[ScoredWindows], columns: list[str], steps: int) -> Grouping:
    """Return the grouping that has a line for each combination of the keys."""
    within: dict[str, Sequence[Any]] = {"column": columns, "step": range(1, steps + 1)}
    edges = offsets(np.array([fold.count for fold in folds]))
    parts = {key: _by_key(key, folds) for key in keys if key not in within}
    numbers, firsts = np.zeros(edges[-1], np.int64), np.zeros(1, np.int64)
    for names, own in parts.values():
        _, firsts, numbers = np.unique(numbers * len(names) + own, return_index=True, return_inverse=True)
    said = within | {key: np.array(names, object)[own[firsts]].tolist() for key, (names, own) in parts.items()}
    grouping = Grouping(len(firsts), np.split(numbers, edges[1:-1]), {key: said[key] for key in keys})
    if (lines := math.prod(grouping.shape)) > _MOST_LINES:
        raise UsageError(f"--by would give {lines:,} lines, over the limit of {_MOST_LINES:,}", "give fewer keys")
    return grouping


def _by_key(key: str, folds: Sequence[ScoredWindows]) -> tuple[Sequence[Any], Array]:
    """Return the values that a key takes, and the number of the one that each window of all folds has."""
    if key == "fold":
        return range(len(folds)), np.repeat(np.arange(len(folds)), [fold.count for fold in folds])
    if key == "series":
        if not all(fold.names for fold in folds):
            raise UsageError("--by series needs series, and this dataset has one", "give --by cutoff, or drop it")
        return _by_a_fact_of_series([fold.names for fold in folds], folds)
    facts = [facts_of_series(fold.opened, key) for fold in folds]
    if all(facts):
        return _by_a_fact_of_series(facts, folds)
    if key in _OF_CUTOFFS:
        return _by_cutoff(key, folds)
    choices = ", ".join(
        ["step", "series", "column", "fold", *_OF_CUTOFFS, *map(quote, lasting_columns(folds[0].opened))]
    )
    raise UsageError(f"--by cannot be {quote(key)}", f"give --by one of {choices}, or a column of --static")


def _by_a_fact_of_series(facts: Sequence[Sequence[Any]], folds: Sequence[ScoredWindows]) -> tuple[list[Any], Array]:
    numbers: dict[Any, int] = {}
    groups = [np.array([numbers.setdefault(fact, len(numbers)) for fact in own]) for own in facts]
    return list(numbers), np.concatenate([own[fold.whole.series] for own, fold in zip(groups, folds, strict=True)])


def _by_cutoff(key: str, folds: Sequence[ScoredWindows]) -> tuple[Sequence[Any], Array]:
    step, (time, offset) = folds[0].opened.step, cutoff_times(folds)
    if key == "cutoff":
        _, firsts, numbers = np.unique(time, return_index=True, return_inverse=True)
        return time_text(time[firsts], None if offset is None else offset[firsts], step).tolist(), numbers
    if step.unit == "count":
        raise UsageError(f"--by {key} needs dates, and the rows have none", "give --by cutoff")
    wall = wall_clock(time, offset)
    if key == "hour":
        return range(24), wall % DAY // HOUR
    return WEEKDAYS, (wall // DAY + 3) % 7


def cutoff_times(folds: Sequence[ScoredWindows]) -> tuple[Array, Array | None]:
    """Return the time of the last input of every window, and the offset of the wall clock then."""
    times = np.concatenate([fold.cutoffs(fold.whole) for fold in folds])
    if "utc_offset" not in folds[0].rows:
        return times, None
    lasts = (fold.rows["utc_offset"][fold.design.window.last_input(fold.whole.rows)] for fold in folds)
    return times, np.concatenate(list(lasts))


def lasting_columns(opened: OpenedDataset) -> list[str]:
    """Return the id columns and the static ones, which have one value for each series."""
    design = opened.design
    return list(dict.fromkeys(design.roles.ids + design.roles.static))


def facts_of_series(opened: OpenedDataset, column: str) -> list[Any]:
    """Return what an id column or a static one says of each series. Any other column says nothing."""
    manifest, ids = opened.manifest, [*opened.design.roles.ids]
    name = next((name for name in lasting_columns(opened) if name.casefold() == column.casefold()), None)
    if name is None:
        return []
    if name in ids:
        return [id_cells(each, len(ids))[ids.index(name)] for each in manifest.ids]
    values = opened.real("score")["static"][:, manifest.columns.static.index(name)]
    if words := manifest.facts.vocabularies.get(name):
        return np.array(["not in training", *words], object)[np.nan_to_num(values).astype(int)].tolist()
    return np.where(np.isnan(values), np.array(None), values).tolist()


def for_resampling(folds: Sequence[ScoredWindows], reach: int) -> dict[str, Grouping]:
    """Return the groupings whose groups can pass for independent. One window predicts over ``reach`` rows."""
    found, times = {}, cutoff_times(folds)[0]
    cutoffs, edges = np.unique(times), offsets(np.array([fold.count for fold in folds]))[1:-1]
    rows = (cutoffs[-1] - cutoffs[0]) / folds[0].opened.step.nominal + reach
    # A block has to be long beside the rows that its last windows share with the next block.
    count = min(_MOST_BLOCKS, len(cutoffs), int(rows // (2 * reach)))
    if count >= FEWEST_BLOCKS:
        block = np.searchsorted(cutoffs[len(cutoffs) * np.arange(1, count) // count], times, side="right")
        found["blocks of time"] = Grouping(count, np.split(block, edges), {})
    series = _by_a_fact_of_series([fold.names or [""] for fold in folds], folds)[1]
    scored, place = np.unique(series, return_inverse=True)
    if len(scored) >= _MANY_SERIES:
        buckets = min(len(scored), _MOST_BUCKETS)
        # Neighbours go together, since they are the likeliest to be alike.
        found["sets of series"] = Grouping(buckets, np.split(place * buckets // len(scored), edges), {})
    return found
